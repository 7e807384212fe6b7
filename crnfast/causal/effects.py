"""The effects of an intervention, with their intervals and their words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crnfast.errors import ArgumentError, unknown_name
from crnfast.tables import printable
from crnfast.trace.tabular import Tabular

Floats = NDArray[np.float64]

PRINTED_EFFECTS = 12  # Of each kind.


class Effect(NamedTuple):
    """`effect` is the mean of the treated runs less that of the controls, and lies from `low` to `high`.

    If it is not `reachable`, no chain of reactions leads there, and it is exactly 0. It is `significant`
    if it stands out from chance even among all the effects that were measured.
    """

    control: float
    treated: float
    effect: float
    low: float
    high: float
    pvalue: float
    significant: bool
    reachable: bool


@dataclass(eq=False, repr=False)
class Effects(Mapping[str, Effect]):
    """An `Effect` for each name, and each of its fields as an array."""

    names: tuple[str, ...]
    control: Floats
    treated: Floats
    effect: Floats
    low: Floats
    high: Floats
    pvalue: Floats
    significant: NDArray[np.bool_]
    reachable: NDArray[np.bool_]

    def __getitem__(self, name: str | int) -> Effect:
        row = name if isinstance(name, int | np.integer) and 0 <= name < len(self) else self._rows.get(name)
        if row is None:
            raise unknown_name("name", name, self.names)
        return Effect(*(getattr(self, field)[row].item() for field in Effect._fields))

    def __contains__(self, name: object) -> bool:
        return name in self._rows

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _rows(self) -> dict[object, int]:
        return {name: row for row, name in enumerate(self.names)}

    def __repr__(self) -> str:
        rows = np.flatnonzero(self.significant)
        rows = rows[np.argsort(-np.abs(self.effect[rows]) / (self.high - self.low)[rows], kind="stable")]
        lines = [
            f"  {printable(self.names[row])}: {self.effect[row]:+.4g} ({self.low[row]:+.4g} to "
            f"{self.high[row]:+.4g}), from {self.control[row]:.4g} to {self.treated[row]:.4g}"
            for row in rows[:PRINTED_EFFECTS]
        ]
        others = {
            "more that change": len(rows) - len(lines),
            "with no clear change": int((self.reachable & ~self.significant).sum()),
            "that it cannot reach": int((~self.reachable).sum()),
        }
        return "\n".join(lines + [f"  {n:,} {which}" for which, n in others.items() if n])


@dataclass(eq=False, repr=False)
class Intervention(Tabular):
    """What `intervene` found. `result[name]` is the `Effect` on a reaction, rule or output.

    Attributes:
        events: On how often each reaction fired within the horizon, forced firings aside.
        rules: The same for each rule, if the model is a network that knows its rules.
        outputs: On each species and observable at the end.
        forced: For each forcing, the mean number of events that could be fired.
    """

    events: Effects
    rules: Effects | None
    outputs: Effects
    forced: dict[str, float]
    changes: list[str]
    at: float
    horizon: float
    runs: int
    seed: int
    confidence: float

    @property
    def _kinds(self) -> dict[str, Effects]:
        kinds = {"events": self.events, "rules": self.rules, "outputs": self.outputs}
        return {kind: effects for kind, effects in kinds.items() if effects}

    def __getitem__(self, name: str) -> Effect:
        found = [kind for kind, effects in self._kinds.items() if name in effects]
        if not found:
            known = [each for effects in self._kinds.values() for each in effects]
            raise unknown_name("reaction, rule or output", name, known)
        if len(found) > 1:
            raise ArgumentError(f"{name!r} has two meanings; look it up in .{found[0]} or .{found[1]}")
        return self._kinds[found[0]][name]

    def to_columns(self) -> dict[str, Any]:
        """A row for each effect, as `pandas.DataFrame` and `crnfast.tables.write_table` take them."""
        kinds = self._kinds
        return {
            "kind": [kind.removesuffix("s") for kind, effects in kinds.items() for _ in effects],
            "name": [name for effects in kinds.values() for name in effects],
            **{
                field.name: np.concatenate([getattr(effects, field.name) for effects in kinds.values()])
                for field in fields(Effects)[1:]
            },
        }

    def __repr__(self) -> str:
        lines = [
            f"The effect of {printable(' and '.join(self.changes))} at time {self.at:g}, in {self.runs:,} "
            f"pairs of runs, with {100 * self.confidence:g}% intervals.",
            *(f"On average, {printable(what)} fired {n:.4g}." for what, n in self.forced.items()),
            f"On the number of events up to time {self.at + self.horizon:g}:",
            repr(self.rules or self.events),
            "On the outputs then:",
            repr(self.outputs),
        ]
        return "\n".join(lines)


class PairedMoments:
    """The means and spreads of controls, of treated runs and of their differences, batch by batch."""

    def __init__(self, runs: int) -> None:
        from crnfast.results.moments import MomentTree

        self._runs, self._tree, self._whole = runs, MomentTree(runs), np.True_

    @staticmethod
    def of(table: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """Of a batch, from an array of the two sides by pairs by quantities."""
        from crnfast.results.moments import block_moments

        with_differences = np.stack([*table, table[1] - table[0]], axis=1)
        return block_moments(with_differences), np.all(table == np.rint(table), axis=(0, 1))

    def add(self, start: int, size: int, batch: tuple[Floats, Any]) -> None:
        self._tree.add(start, size, batch[0])
        self._whole = self._whole & batch[1]

    def effects(
        self, groups: Sequence[tuple[str, ...]], reachable: NDArray[np.bool_], confidence: float
    ) -> list[Effects]:
        """Student's intervals, widened as if a few more pairs had differed by a typical step.

        Without that, an effect that only rare pairs show would get a narrow interval, or one of no width.
        """
        from scipy.special import stdtr, stdtrit

        n = self._runs
        (control, treated, effect), spreads = (each.reshape(3, -1) for each in self._tree.mean_and_std())
        quantile = stdtrit(n - 1, (1 + confidence) / 2)
        step = np.where(self._whole, 1, spreads[:2].max(axis=0))
        error = np.hypot(spreads[2], quantile * step / np.sqrt(n - 1)) / np.sqrt(n) * reachable
        effect, treated = np.where(reachable, effect, 0), np.where(reachable, treated, control)
        with np.errstate(divide="ignore", invalid="ignore"):
            pvalue = np.where(effect == 0, 1, 2 * stdtr(n - 1, -np.abs(effect) / error))
        significant = pvalue * reachable.sum() < 1 - confidence if reachable.any() else reachable
        low, high = effect - quantile * error, effect + quantile * error
        columns: tuple[Any, ...] = control, treated, effect, low, high, pvalue, significant, reachable
        cuts = pairwise(accumulate(map(len, groups), initial=0))
        return [
            Effects(names, *(each[a:b] for each in columns))
            for names, (a, b) in zip(groups, cuts, strict=True)
        ]
