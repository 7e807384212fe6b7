"""Models with Hill and Michaelis-Menten laws, in a form that crnfast and each peer can be given."""

import random
from typing import NamedTuple

import crnfast as cf


class LawModel(NamedTuple):
    """Each reaction is its reactants and products, with spaces between names, and a rate or a law."""

    initial: dict[str, int]
    reactions: list[tuple[str, str, float | str]]

    @property
    def species(self) -> list[str]:
        return list(dict.fromkeys(" ".join(f"{left} {right}" for left, right, _ in self.reactions).split()))

    def network(self) -> cf.Network:
        return cf.Network(
            [
                cf.Reaction(
                    f"{' + '.join(left.split()) or 0} -> {' + '.join(right.split()) or 0}",
                    **{"law" if isinstance(kinetics, str) else "rate": kinetics},
                )
                for left, right, kinetics in self.reactions
            ],
            initial=self.initial,
        )

    def sbml(self) -> str:
        """Written without crnfast, so that the peers are an independent check."""
        import libsbml

        document = libsbml.SBMLDocument(2, 4)
        model = document.createModel()
        cell = model.createCompartment()
        cell.setId("cell")
        cell.setSize(1)
        for name in self.species:
            species = model.createSpecies()
            species.setId(name)
            species.setCompartment("cell")
            species.setInitialAmount(self.initial.get(name, 0))
            species.setHasOnlySubstanceUnits(True)
        for i, (left, right, kinetics) in enumerate(self.reactions):
            reaction = model.createReaction()
            reaction.setId(f"r{i}")
            reaction.setReversible(False)
            for name in left.split():
                reaction.createReactant().setSpecies(name)
            for name in right.split():
                reaction.createProduct().setSpecies(name)
            law = kinetics if isinstance(kinetics, str) else "*".join([repr(kinetics), *left.split()])
            reaction.createKineticLaw().setMath(libsbml.parseL3Formula(law))
        return libsbml.writeSBMLToString(document)


def toggle() -> LawModel:
    """Two proteins that repress each other, with exponents that are not whole."""
    made = [("", own, f"2 + 30 / (1 + ({other} / 12)^2.5)") for own, other in ("UV", "VU")]
    return LawModel({"U": 20}, [*made, ("U", "", 1.0), ("V", "", 1.0)])


def repressilator() -> LawModel:
    reactions: list[tuple[str, str, float | str]] = []
    for i in range(3):
        reactions += [
            ("", f"M{i}", f"0.03 + 30 * 40^2 / (40^2 + P{(i - 1) % 3}^2)"),
            (f"M{i}", f"M{i} P{i}", 6.9),
            (f"M{i}", "", 0.35),
            (f"P{i}", "", 0.07),
        ]
    return LawModel({"M0": 20}, reactions)


def cycle() -> LawModel:
    """A kinase and a phosphatase near saturation."""
    return LawModel({"S": 100}, [("S", "P", "10 * S / (20 + S)"), ("P", "S", "9 * P / (15 + P)")])


def cascade() -> LawModel:
    """Three such cycles with thousands of molecules, each driven by the one before."""
    reactions: list[tuple[str, str, float | str]] = []
    for i in range(3):
        kinase = f"0.4 * P{i - 1}" if i else "400"
        reactions += [
            (f"S{i}", f"P{i}", f"{kinase} * S{i} / (600 + S{i})"),
            (f"P{i}", f"S{i}", f"420 * P{i} / (600 + P{i})"),
        ]
    return LawModel({f"{form}{i}": 1000 for form in "SP" for i in range(3)}, reactions)


def pathway() -> LawModel:
    """Eight enzymes in a row with few molecules, whose end product inhibits the inflow."""
    steps = [(f"X{i}", f"X{i + 1}" * (i < 7), f"{20 + i} * X{i} / ({5 + i} + X{i})") for i in range(8)]
    return LawModel({}, [("", "X0", "18 / (1 + (X7 / 15)^4)"), *steps])


def genes(n_genes: int = 100) -> LawModel:
    """Each protein is activated by one other and repressed by a second."""
    rng = random.Random(n_genes)
    reactions: list[tuple[str, str, float | str]] = []
    for i in range(n_genes):
        a, r = (f"P{j}" for j in rng.sample(range(n_genes), 2))
        reactions += [
            ("", f"P{i}", f"5 + 80 * {a}^2 / (400 + {a}^2) / (1 + ({r} / 30)^2)"),
            (f"P{i}", "", 1.0),
        ]
    return LawModel({f"P{i}": 30 for i in range(n_genes)}, reactions)


MODELS = {make.__name__: make() for make in (toggle, repressilator, cycle, cascade, pathway, genes)}
