"""The examples of Craciun, Pantea and Rempala, with indices from 0, and larger ones like them."""

from itertools import product

import numpy as np

import crnfast as cf

SPECIES = ["A0", "A1", "A2", "A3"]
EXAMPLE_1 = np.array([[-1, 2, 0, 0], [-1, 1, 1, 0], [-1, 0, 0, 2], [-1, 0, 2, 0], [-1, 1, 0, 1]])
FIRST_PRODUCTS = [
    (0, 1, 1),
    (1, 0, 0),
    (1, 1, 0),
    (0, 0, 2),
    (0, 1, 0),
    (0, 0, 1),
    (2, 0, 0),
    (0, 2, 0),
    (1, 0, 1),
]
TRUE = (0, 1, 2, 3)


def vectors(m):
    """The first four are true, and the first five are the paper's second example."""
    others = sorted(product(range(8), repeat=3), key=lambda each: (sum(each), each))
    products = FIRST_PRODUCTS + [each for each in others if each not in FIRST_PRODUCTS]
    return np.array([(-1, *each) for each in products[:m]])


def equations(m):
    sides = [
        " + ".join(f"{n} {name}" for n, name in zip(row, SPECIES, strict=True) if n > 0) for row in vectors(m)
    ]
    return [f"A0 -> {side or 0}".replace(" 1 ", " ") for side in sides]


def points(seed, n=50, n_true=4, noise=0.0, scales=1.0):
    random = np.random.default_rng(seed)
    rates = random.gamma(1.5, scales, size=(n, n_true)) + random.normal(0, noise, (n, n_true))
    return rates @ vectors(n_true)


def network(reactions, **initial):
    """Each reaction has a parameter of its own, and the species are in sorted order."""
    reactions = [cf.Reaction(text, f"k{j}") for j, text in enumerate(reactions)]
    species = {*initial, *(name for each in reactions for name in (*each.reactants, *each.products))}
    return cf.Network(
        reactions, parameters={each.rate: 1 for each in reactions}, initial=initial, species=sorted(species)
    )


TIMES = np.linspace(0, 1, 20)
ONE_SOURCE = network(equations(4), A0=1000)
TWO_SOURCES = network(["A -> B", "A -> 2 C", "A + B -> C", "A + B -> 2 B"], A=10_000, B=500)
TWO_SOURCE_SCALES = (1, 1, 1.5e-4, 3e-4)


def experiments(model, seed, n=50, scales=1.0, times=TIMES):
    """The true rate constants, and an ensemble with one exact run for each row of them."""
    rates = np.random.default_rng(seed).gamma(1.5, scales, (n, len(model.parameters)))
    parameters = dict(zip(model.parameters, rates.T, strict=True))
    return rates, cf.ensemble(model, runs=n, times=times, parameters=parameters, seed=seed, threads=1)
