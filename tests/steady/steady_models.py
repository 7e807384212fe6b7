"""Models whose steady states are known."""

import numpy as np

import crnfast as cf


def chain(length):
    """A regulated chain of saturating steps, with the conserved pool a + b."""
    last = f"m{length - 1}"
    reactions = [
        cf.Reaction("0 -> m0", rate="J"),
        cf.Reaction("m0 + b -> m1 + a", law=f"2 * m0 / (0.4 + m0) * b / (0.3 + b) / (1 + ({last} / 0.6)^2)"),
        *[cf.Reaction(f"m{i} -> m{i + 1}", law=f"2.5 * m{i} / (0.4 + m{i})") for i in range(1, length - 1)],
        cf.Reaction("a -> b", law="2 * ox * a / (0.4 + a)"),
        cf.Reaction(f"{last} -> 0", law=f"2 * {last} / (0.4 + {last})"),
    ]
    initial = {**{f"m{i}": 0.5 for i in range(length)}, "a": "T / 2", "b": "T / 2"}
    return cf.Network(
        reactions, parameters={"J": 0.3, "ox": 1, "T": 1.5}, initial=initial, species=list(initial)
    )


def chain_state(length, inflow, ox, total):
    """The closed form, with NaN where there is no steady state."""
    inflow, ox, total = np.broadcast_arrays(inflow, ox, total)
    with np.errstate(all="ignore"):
        end, a = 0.4 * inflow / (2 - inflow), 0.4 * inflow / (2 * ox - inflow)
        q = inflow * (1 + (end / 0.6) ** 2) / 2 * (0.3 + total - a) / (total - a)
        middle = [0.4 * inflow / (2.5 - inflow)] * (length - 2)
        state = np.stack([0.4 * q / (1 - q), *middle, end, a, total - a], -1)
    return np.where(((state >= 0) & np.isfinite(state)).all(-1, keepdims=True), state, np.nan)


def largest_inflow(ox, total):
    low, high = np.zeros(np.shape(ox)), np.minimum(2 * ox, 2)
    for _ in range(60):
        middle = (low + high) / 2
        is_feasible = np.isfinite(chain_state(2, middle, ox, total)[..., 0])
        low, high = np.where(is_feasible, middle, low), np.where(is_feasible, high, middle)
    return low


def equations(parameters=None, **rates):
    """A model with these rates of change."""
    reactions = [cf.Reaction(f"0 -> {name}", law=law) for name, law in rates.items()]
    return cf.Network(reactions, parameters=parameters, species=list(rates))


def mass_action(reactions, **options):
    return cf.Network([cf.Reaction(text, rate=rate) for text, rate in reactions.items()], **options)


def brusselator():
    """Its root (1, b) is stable for b < 2."""
    reactions = {"0 <-> x": (1, 1), "x -> y": "b", "2 x + y -> 3 x": 1}
    return mass_action(reactions, parameters={"b": 3}, initial={"x": 1, "y": 1})


def toggle():
    return equations({"k": 4}, u="k / (1 + v^2) - u", v="k / (1 + u^2) - v")
