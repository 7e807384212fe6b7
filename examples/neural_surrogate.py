"""A small neural network as the regressor of a surrogate, next to the default one.

The model and the network's shape are those of the Cajal project's notebook "Regulated Steady State:
Amortizing the Solve, Not Learning the Kinetics": 3-96-96 with SiLU, trained by full-batch Adam on 300
conditions, with 80 held out. Give a number of epochs to train for less than its 3,000.
"""

import sys
from itertools import pairwise

import numpy as np

import crnfast as cf

RANGES = {"J": (0.15, 0.65), "ox": (0.5, 2), "a + b": (0.7, 2.2)}


def regulated_chain():
    """Eight metabolites. The last inhibits the first step, which turns the cofactor b into a."""
    reactions = [
        cf.Reaction("0 -> m0", rate="J"),
        cf.Reaction("m0 + b -> m1 + a", law="2 * m0 / (0.4 + m0) * b / (0.3 + b) / (1 + (m7 / 0.6)^2)"),
        *[cf.Reaction(f"m{i} -> m{i + 1}", law=f"2.5 * m{i} / (0.4 + m{i})") for i in range(1, 7)],
        cf.Reaction("a -> b", law="2 * ox * a / (0.4 + a)"),
        cf.Reaction("m7 -> 0", law="2 * m7 / (0.4 + m7)"),
    ]
    initial = {**{f"m{i}": 0.5 for i in range(8)}, "a": 0.75, "b": 0.75}
    return cf.Network(reactions, parameters={"J": 0.3, "ox": 1}, initial=initial)


class NeuralNetwork:
    """Needs no positive output layer: the surrogate keeps amounts nonnegative and totals exact."""

    def __init__(self, epochs, hidden=(96, 96), step=2e-3):
        self.epochs, self.hidden, self.step = epochs, hidden, step

    def fit(self, points, targets):
        rng = np.random.default_rng(0)
        sizes = [points.shape[1], *self.hidden, targets.shape[1]]
        # The last row of each layer is its bias.
        self.layers = [rng.uniform(-1, 1, (n + 1, m)) / np.sqrt(n) for n, m in pairwise(sizes)]
        moments = [np.zeros((2, *layer.shape)) for layer in self.layers]
        for epoch in range(1, self.epochs + 1):
            for layer, (mean, square), slope in zip(
                self.layers, moments, self.slopes(points, targets), strict=True
            ):
                mean += 0.1 * (slope - mean)
                square += 0.001 * (slope**2 - square)
                layer -= self.step * mean / (1 - 0.9**epoch) / (np.sqrt(square / (1 - 0.999**epoch)) + 1e-8)
        return self

    def predict(self, points):
        return self.forward(points)[0]

    def forward(self, values):
        """The output, then the input of each layer, then the slope of each activation."""
        inputs, gains = [values], []
        for layer in self.layers[:-1]:
            sums = inputs[-1] @ layer[:-1] + layer[-1]
            gate = 1 / (1 + np.exp(-sums))
            inputs.append(sums * gate)
            gains.append(gate + inputs[-1] * (1 - gate))
        return inputs[-1] @ self.layers[-1][:-1] + self.layers[-1][-1], inputs, gains

    def slopes(self, points, targets):
        """The gradient of the mean squared error, for each layer."""
        output, inputs, gains = self.forward(points)
        error, slopes = 2 * (output - targets) / targets.size, []
        for layer in reversed(self.layers):
            slopes.insert(0, np.vstack([inputs.pop().T @ error, error.sum(0)]))
            if gains:
                error = error @ layer[:-1].T * gains.pop()
        return slopes


if __name__ == "__main__":
    epochs = int(sys.argv[1]) if len(sys.argv) > 1 else 3000
    for name, regressor in {"neural network": NeuralNetwork(epochs), "default": None}.items():
        surrogate = cf.Surrogate.fit(
            regulated_chain(), RANGES, n_solves=380, held_out=80 / 380, regressor=regressor, seed=1
        )
        print(f"{name}: flux error {surrogate.error.flux:.4%} on {surrogate.error.n_conditions} conditions")
