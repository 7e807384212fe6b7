"""Amounts as the targets of a regressor, and back.

Each species is learnt as its amount, its logarithm or its inverse, whichever is smoothest. The first suits an
amount that falls to zero, and the last one that piles up before a saturated step.
"""

from typing import NamedTuple

import numpy as np

from crnfast.deterministic.surrogate._decoding import decode
from crnfast.deterministic.surrogate.kernel import left_out_errors
from crnfast.model.definition import Floats

# A species whose least amount is below this share of its greatest counts as reaching zero.
VANISHING = 1e-14
# No estimate passes the amounts of the training by more than this factor.
REACH = 100


class Coding(NamedTuple):
    """A target is the Box-Cox transform of `amount / unit` with `power`, over `scale`. Its mean is zero."""

    power: Floats
    unit: Floats
    scale: Floats
    least: Floats  # Above zero unless the species was always absent, so that totals can scale it.
    most: Floats

    @classmethod
    def of(cls, points: Floats, states: Floats) -> "Coding":
        least, most = states.min(0), states.max(0)
        vanishes = least <= VANISHING * most
        positive = np.where(vanishes, 1, states)
        ratios = positive / np.exp(np.log(positive).mean(0))
        errors = [
            left_out_errors(points, np.log(ratios), np.ones(ratios.shape)),
            left_out_errors(points, ratios, ratios),
            left_out_errors(points, 1 / ratios, 1 / ratios),
        ]
        best = np.where(vanishes, 1, np.argmin(errors, 0))
        means = [np.exp(np.log(positive).mean(0)), states.mean(0), 1 / (1 / positive).mean(0)]
        coding = cls(
            np.array([0.0, 1, -1])[best],
            np.where(most > 0, np.choose(best, means), 1),
            np.ones(()),
            np.maximum(least / REACH, VANISHING / REACH * most),
            REACH * most,
        )
        return coding._replace(scale=np.array(coding.encode(states).std(0).max() or 1.0))

    def encode(self, states: Floats) -> Floats:
        ratios = states.clip(self.least, self.most) / self.unit
        with np.errstate(divide="ignore"):
            targets = np.where(self.power == 0, np.log(ratios), self.power * (ratios**self.power - 1))
        return np.asarray(np.where(self.most > 0, targets, 0) / self.scale)

    def decode(self, targets: Floats, states: Floats) -> None:
        decode(np.ascontiguousarray(targets), states, *self)
