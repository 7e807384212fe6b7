"""Complexes, deficiency, detailed balance and siphons."""

import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

import crnfast as cf
from crnfast.errors import TooLargeError, UnsupportedError


def structure_of(*equations, **options):
    return cf.Network(
        [cf.Reaction(each, rate=(1, 1) if "<" in each else 1) for each in equations], **options
    ).structure


def test_an_enzyme():
    enzyme = structure_of("E + S <-> C", "C -> P + E")
    assert enzyme.complexes == ({"E": 1, "S": 1}, {"C": 1}, {"E": 1, "P": 1})
    assert (enzyme.linkage_classes, enzyme.strong_linkage_classes) == (((0, 1, 2),), ((0, 1), (2,)))
    assert (enzyme.rank, enzyme.deficiency, enzyme.weakly_reversible) == (2, 0, False)
    assert enzyme.minimal_siphons() == (("E", "C"), ("S", "C"))
    assert enzyme.siphon_test().critical == (("S", "C"),) and not enzyme.siphon_test()
    assert "deficiency 0, not weakly reversible" in repr(enzyme)


def test_cycles_inflows_and_fixed_species():
    cycle = structure_of("A -> B", "B -> C", "C -> A")
    assert cycle.weakly_reversible and not cycle.reversible and not cycle.is_detailed_balanced()
    assert cycle.siphon_test()
    schloegl = structure_of("A + 2 X <-> 3 X", "B <-> X", fixed=["A", "B"], initial={"A": 2, "B": 3})
    assert schloegl.complexes == ({"X": 2}, {"X": 3}, {}, {"X": 1})
    assert (schloegl.deficiency, schloegl.minimal_siphons(), schloegl.is_detailed_balanced()) == (
        1,
        (),
        False,
    )
    assert structure_of(
        "A + 2 X <-> 3 X", "B <-> X", fixed=["A", "B"], initial={"A": 2, "B": 2}
    ).is_detailed_balanced()
    empty = structure_of(species=["A"])
    assert (empty.deficiency, empty.minimal_siphons(), empty.siphon_test().passed) == (0, (("A",),), True)


def test_detailed_balance_follows_the_constants():
    reactions = [("A <-> B", (2, 1)), ("B <-> C", (3, 1)), ("C <-> A", (1, "k")), ("A -> C", 2)]
    triangle = cf.Network(itertools.starmap(cf.Reaction, reactions), parameters={"k": 4}).structure
    assert triangle.is_detailed_balanced() and not triangle.is_detailed_balanced({"k": 4.00001})
    with pytest.raises(UnsupportedError, match="mass action"):
        cf.Network([cf.Reaction("A -> B", law="A / (1 + A)")]).structure.is_detailed_balanced()


@pytest.mark.parametrize("seed", range(25))
def test_siphons_agree_with_a_search_of_all_subsets(seed):
    random, names = np.random.default_rng(seed), list("ABCDEFG")
    sides = [
        [random.choice(names, random.integers(1, 3)).tolist() for _ in "lr"] for _ in range(4 + seed % 7)
    ]
    network = cf.Network(
        [cf.Reaction(" -> ".join(map(" + ".join, each)), 1) for each in sides], species=names
    )
    minimal = []
    for subset in (each for size in range(1, 8) for each in itertools.combinations(names, size)):
        is_siphon = all(set(left) & set(subset) or not set(right) & set(subset) for left, right in sides)
        if is_siphon and not any(set(each) <= set(subset) for each in minimal):
            minimal.append(subset)
    changes = np.c_[network.stoichiometry.toarray(), np.ones(7)]
    critical = [
        each
        for each in minimal
        if not linprog(
            np.zeros(len(each)), A_eq=changes[np.isin(names, each)].T, b_eq=[0] * len(sides) + [1]
        ).success
    ]
    test = network.structure.siphon_test()
    assert (list(test.siphons), list(test.critical)) == (minimal, critical)


def test_limits_and_ctrl_c(interrupted):
    ring = "[cf.Reaction(f'A{i} + B{i} -> A{(i + 1) % 40} + B{(i + 1) % 40}', 1) for i in range(40)]"
    structure = cf.Network(eval(ring)).structure
    with pytest.raises(TooLargeError, match="limit of 10 siphons; raise max_siphons"):
        structure.minimal_siphons(max_siphons=10)
    with pytest.raises(TooLargeError, match="raise max_seconds"):
        structure.siphon_test(max_seconds=0.01)
    assert b"KeyboardInterrupt" in interrupted(f"cf.Network({ring}).structure.minimal_siphons()")
