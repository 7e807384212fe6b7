"""Random rule sets that use most of what BNGL has, and a comparison of their next event with a network's."""

import random
import warnings

import numpy as np

import crnfast as cf
from crnfast.errors import TruncationWarning
from crnfast.io.bngl import read_bngl
from crnfast.rules import RuleModel

TYPES = {"A": ["x", "y", "p"], "B": ["x", "x", "p"], "C": ["x", "y"]}
HEAD = "begin molecule types\nA(x,y~0~1,p~0~1)\nB(x,x,p~0~1)\nC(x,y)\nend molecule types\n"
STATEFUL = {("A", "y"), ("A", "p"), ("B", "p")}


class Molecule:
    """Each site is a list of its name, its state and its bond."""

    def __init__(self, rng, whole=False):
        self.name, self.tag = rng.choice(list(TYPES)), ""
        self.sites = [[name, "", ""] for name in TYPES[self.name] if whole or rng.random() < 0.6]
        for site in self.sites:
            if (self.name, site[0]) in STATEFUL and (whole or rng.random() < 0.6):
                site[1] = rng.choice("01")

    def __str__(self):
        sites = [
            name + "~" * bool(state) + state + "!" * bool(bond) + bond for name, state, bond in self.sites
        ]
        return f"{self.name}{self.tag}({','.join(sites)})"


def free_sites(molecules):
    return [site for each in molecules for site in each.sites if not site[2] and site[0] != "p"]


def bind(rng, these, those):
    a, b = free_sites(these), free_sites(those)
    if a and b and (one := rng.choice(a)) is not (other := rng.choice(b)):
        one[2] = other[2] = str(rng.getrandbits(24))


def pattern(rng):
    molecules = [Molecule(rng)]
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        new = Molecule(rng)
        if free_sites(molecules) and free_sites([new]) and rng.random() < 0.9:
            bind(rng, molecules, [new])
            molecules.append(new)
        elif rng.random() < 0.3:
            molecules.append(new)
    for site in free_sites(molecules):
        site[2] = rng.choice(["", "", "", "", "", "+", "?"])
    return molecules


def pieces(molecules):
    groups = []
    for each in molecules:
        bonds = {site[2] for site in each.sites if site[2].isdigit()}
        joined = [group for group in groups if bonds & {site[2] for other in group for site in other.sites}]
        groups = [group for group in groups if group not in joined] + [
            [m for g in joined for m in g] + [each]
        ]
    return groups


def text_of(patterns):
    return " + ".join(".".join(map(str, each)) for each in patterns) or "0"


def rule(rng):
    reactants = [pattern(rng) for _ in range(rng.choice([1, 1, 2]))]
    molecules = [each for reactant in reactants for each in reactant]
    for i, each in enumerate(molecules):
        each.tag = f"%m{i}"
    before, options = text_of(reactants), ""
    if len(reactants) == 2 and rng.random() < 0.8:
        bind(rng, *reactants)
    for edit in rng.choices(
        ["state", "unbind", "bind", "create", "delete"], [4, 5, 1, 0.5, 0.5], k=rng.choice([0, 1, 1, 2])
    ):
        sites = [site for each in molecules for site in each.sites]
        if edit == "state" and (stated := [site for site in sites if site[1]]):
            site = rng.choice(stated)
            site[1] = "10"[int(site[1])]
        elif edit == "bind":
            bind(rng, molecules, molecules)
        elif edit == "create":
            molecules.append(Molecule(rng, whole=True))
            bind(rng, molecules[-1:], molecules[:-1])
        elif edit == "unbind" or (edit == "delete" and molecules):
            gone = molecules.pop(rng.randrange(len(molecules))).sites if edit == "delete" else []
            options = rng.choice(["", "DeleteMolecules"]) if gone else options
            bonds = [site[2] for site in gone or sites if site[2].isdigit()]
            for site in sites if bonds else ():
                if site[2] in (bonds if edit == "delete" else bonds[:1]):
                    site[2] = ""
    products = pieces(molecules) if rng.random() < 0.8 else [molecules] * bool(molecules)
    rate = rng.choice(
        ["1", "1", "1", "2", "global()", "local(m0)", "mixed(m0)", "local(c)", "mixed(c)", "3 TotalRate"]
    )
    if "(c)" in rate:
        before = "%c::" + before
    elif rng.random() < 0.1:
        verb, sides = rng.choice(["include", "exclude"]), ["reactants", "products"][: 1 + bool(products)]
        options += f" {verb}_{rng.choice(sides)}(1,C())"
    return f"{before} -> {text_of(products)} {rate} {options}"


def random_model(seed, molecularity="strict", amount=6):
    rng = random.Random(seed)
    observables = [
        f"{rng.choice(['Molecules', 'Molecules', 'Species'])} O{i} {text_of([pattern(rng)])}"
        for i in range(6)
    ]
    blocks = {
        "seed species": [f"A(x,y~0,p~0) {amount}", f"B(x,x,p~1) {amount}", f"C(x,y) {amount}"],
        "observables": [*observables, "Species Pairs B()==2", "Molecules On A(p~1) B(p~1)"],
        "functions": ["global() 1/(1+O0)", "local(z) 0.5+O1(z)+On(z)", "mixed(z) 1/(1+On(z)+O2)"],
        "reaction rules": [
            "A(x) + B(x) <-> A(x!1).B(x!1) 0.2, 0.5",
            "B(x) + C(x) <-> B(x!1).C(x!1) 0.2, 0.5",
            "A(y) + C(y) <-> A(y!1).C(y!1) 0.2, 0.5",
            "A(p~0) <-> A(p~1) 0.3, 0.3",
            *(rule(rng) for _ in range(8)),
        ],
    }
    text = HEAD + "".join(
        "\n".join([f"begin {name}", *lines, f"end {name}\n"]) for name, lines in blocks.items()
    )
    return RuleModel(read_bngl(text, f"random{seed}.bngl")._replace(molecularity=molecularity)), text


def next_events(model, start, runs):
    """For each of many runs, the wait for one event, the observables after it, and its rule."""
    rows = cf.ensemble(
        model, runs, max_events=1, start=start, seed=1, threads=1, outputs=list(model.observables)
    )
    return np.column_stack([rows.t_final - rows.times[0], rows.values[:, -1]])


def one_step_network(model, text, complexes):
    """All that can happen next, as BioNetGen's rules of generation have it."""
    seeds = "".join(f"{name} {amount}\n" for name, amount in complexes.items())
    head, rest = text.split("begin seed species\n")
    rest = rest[rest.index("end seed species") :]
    source = f"{head}begin seed species\n{seeds}{rest}generate_network({{max_iter=>1}})"
    with warnings.catch_warnings(action="ignore", category=TruncationWarning):
        return cf.rules.as_network(RuleModel(read_bngl(source, "step.bngl")), discrete=True)


def differences(a, b):
    """Between the means of their columns, in standard errors."""
    errors = np.sqrt(a.var(axis=0) / len(a) + b.var(axis=0) / len(b))
    return np.abs(a.mean(axis=0) - b.mean(axis=0)) / np.maximum(errors, 1e-9)
