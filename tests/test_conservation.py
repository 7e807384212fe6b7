import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.optimize import linprog

import crnfast as cf
from crnfast.errors import TooLargeError


def network(*equations, **options):
    return cf.Network([cf.Reaction(equation, rate=1) for equation in equations], **options)


def random_network(rng, n_species, n_reactions, most):
    def side():
        chosen = rng.choice(n_species, rng.integers(1, 3), replace=False)
        return " + ".join(f"{rng.integers(1, most + 1)} x{i}" for i in chosen)

    equations = [f"{side()} -> {side()}" for _ in range(n_reactions)]
    return network(*equations, species=[f"x{i}" for i in range(n_species)])


def nonnegative_dimension(s):
    """The dimension of the cone of nonnegative laws, from the species that some such law holds."""
    held = [
        linprog(-unit, A_eq=s.T, b_eq=np.zeros(s.shape[1]), bounds=(0, 1)).fun < -1e-9
        for unit in np.eye(len(s))
    ]
    return null_space(s[held].T).shape[1] if any(held) else 0


@pytest.mark.parametrize(
    ("equations", "laws"),
    [
        (["0 -> A"], []),
        (["A + B -> C"], [[1, 0, 1], [0, 1, 1]]),
        (["C -> A + B"], [[1, 1, 0], [1, 0, 1]]),
        (["2 A -> 3 B"], [[3, 2]]),
        (["A + B -> 0"], [[1, -1]]),
        (["E + S -> E + P"], [[1, 0, 0], [0, 1, 1]]),
        (["E + S -> C", "C -> E + P"], [[1, 0, 1, 0], [0, 1, 1, 1]]),
    ],
)
def test_known_laws(equations, laws):
    assert network(*equations).conservation_laws.tolist() == laws


def test_fixed_species_are_in_no_law():
    model = network("A + F -> B", fixed=["F"])
    assert model.conservation_laws.tolist() == [[1, 0, 1]]
    assert sorted([*model.reduction.independent, *model.reduction.dependent]) == [0, 2]


@pytest.mark.parametrize("seed", range(40))
def test_laws_are_a_basis_with_the_most_nonnegative_rows(seed):
    rng = np.random.default_rng(seed)
    model = random_network(rng, 9, rng.integers(2, 9), most=1 + seed % 3)
    s, laws = model.stoichiometry.toarray(), model.conservation_laws
    assert not (laws @ s).any()
    assert len(laws) == 9 - np.linalg.matrix_rank(s)
    assert not len(laws) or np.linalg.matrix_rank(laws) == len(laws)
    assert (np.gcd.reduce(laws, axis=1) == 1).all()
    assert (laws >= 0).all(axis=1).sum() == nonnegative_dimension(s)

    independent, dependent, link, echelon = model.reduction
    assert np.allclose(s[dependent] + link @ s[independent], 0)
    assert (echelon[:, dependent].toarray() == np.eye(len(laws))).all()


def test_a_large_tangled_network():
    model = random_network(np.random.default_rng(1), 200, 190, most=2)
    s = model.stoichiometry.toarray()
    assert len(model.reduction.dependent) == 200 - np.linalg.matrix_rank(s)
    laws = model.reduction.laws.toarray()
    assert (abs(laws @ s) <= 1e-12 * (abs(laws) @ abs(s))).all()


def test_weights_past_64_bits_are_refused():
    model = network(*[f"2 x{i} -> x{i + 1}" for i in range(70)])
    assert model.reduction.laws.max() / model.reduction.laws.data.min() == 2.0**70
    with pytest.raises(TooLargeError, match="weight above"):
        model.conservation_laws  # noqa: B018


def test_the_laws_of_a_rule_network_count_its_molecules(reference_data):
    model = cf.load(reference_data / "benchmarks/egfr_net.net")
    assert model.conservation_laws.shape == (5, 356)
    assert model.conservation_laws.min() == 0
    assert not (model.conservation_laws @ model.stoichiometry).any()
