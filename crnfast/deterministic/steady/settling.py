"""The last resort for one condition: integrate over ever longer windows, and see what the amounts do."""

from threading import Event

import numpy as np
from numpy.typing import NDArray

from crnfast.deterministic.solver import advance
from crnfast.deterministic.steady._search import (
    DIVERGING,
    ROOT,
    SINGULAR,
    STABLE,
    UNPROVEN,
    UNSETTLED,
    UPSTREAM,
    Search,
)
from crnfast.deterministic.steady.balance import can_balance
from crnfast.deterministic.steady.fading import Fading
from crnfast.deterministic.steady.spectrum import NEUTRAL, jacobian_entries, rightmost_eigenvalues
from crnfast.deterministic.steady.status import FAILED, NEGATIVE, OSCILLATING, UNSTABLE
from crnfast.deterministic.steady.system import System
from crnfast.model import Network
from crnfast.model.definition import Floats
from crnfast.model.kinetics import owners
from crnfast.model.values import Values

RTOL, RTOL_IF_HUGE, LOOSEST_RTOL = 1e-10, 1e-7, 1e-6
ATOL = 1e-5  # Times the relative tolerance and a species' initial amount, or the least that is not zero.
LEAST_ATOL = 1e-140  # The integrator squares amounts over their tolerances.
N_SAMPLES = 128
# Over this many times the fastest time scale, rounding error in fast reactions keeps the steps short, until
# the tolerances have been made ten times looser a few times.
NOISY_SPAN, MOST_LOOSENINGS = 1e8, 5
MOST_DRIFT = 1e-4  # Of a total, in one window.
SWAMPED = "the amounts were still creeping when rounding error in faster reactions swamped them"
FEWEST_STEPS, MOST_STEPS, MOST_WORK = 20_000, 400_000, 3e8
# Amounts and times this many times the first ones are taken for infinite.
ENDLESS = 1e60
# Rates that balance to rounding error at amounts this many times the first ones have only saturated.
HUGE = 1e10
# Ranges over a window: of an amount, for a root close by to be the destination, and in tolerances, for the
# state to be final.
QUIET, STILL = 1e-3, 100
STILL_WINDOWS = 3
# Rounding error in fast reactions may leave amounts off by this share along a slow mode.
SLOW_SLACK = 1e-6
# In a continuum of steady states, growth at this share of the fastest rate may pass for none.
SLIGHT = 1e-11
# How long to wait at an unstable root, in e-foldings. It would take 30 for rounding error to choose a side.
PATIENCE = 20
# An oscillation is sustained once this many windows with at least this many steps have kept its size.
LASTING_WINDOWS, BUSY_STEPS = 3, 1000


class Settling:
    """After `run`, `state` is the steady state, the unstable root or the last state reached."""

    def __init__(
        self,
        network: Network,
        system: System,
        values: Values,
        require_stable: bool,
        history: list[float] | None,
        ended: Event | None,
        followed: NDArray[np.bool_] | None = None,
    ) -> None:
        """The `followed` species keep their relative precision, however rare they get."""
        self._network, self._values, self._require_stable = network, values, require_stable
        self._history, self._ended = history, ended
        self._newton = Search(system.equations, values, 1)
        self._newton.ended = ended
        step_work = system.evaluation_work + system.factor_work / 20
        self._most_steps = int(np.clip(MOST_WORK / step_work, FEWEST_STEPS, MOST_STEPS))
        self._n_steps = self._n_still = self._n_lasting = self._n_loosened = 0
        self._waited, self._amplitude = 0.0, np.inf
        self.reason = ""

        self.state = x = values.initial.copy()
        self._rate = self._fastest_rate(x) or 1.0
        amounts = abs(x[x != 0]) if x.any() else np.array([self.residual / self._rate or 1.0])
        self._scale = float(amounts.max())
        self._rtol = RTOL_IF_HUGE if system.is_huge else RTOL
        self._atol = (
            ATOL * self._rtol * np.nan_to_num(np.where(x != 0, abs(x), amounts.min()), nan=1, posinf=1)
        )
        self._is_following = followed is not None
        if followed is not None:
            self._atol[followed] = LEAST_ATOL
        self._peak = abs(x)
        self.fading = Fading(network, values, self._atol)
        # In each window the integrator learns afresh which linear algebra suits. A huge system pays dearly
        # for that, so its first window is very long, and stands for several.
        self._is_huge = system.is_huge
        self._span = self._longest_span = (1e10 if system.is_huge else 1) / self._rate

    @property
    def iterations(self) -> int:
        return self._n_steps + int(self._newton.iterations[0])

    @property
    def residual(self) -> float:
        return float(abs(self._rhs(self.state)).max(initial=0))

    def run(self) -> int:
        """The code of the status."""
        time = 0.0
        while self._n_steps < self._most_steps and time * self._rate < ENDLESS:
            if self._ended is not None and self._ended.is_set():
                raise KeyboardInterrupt
            samples, n_steps, failure = self._advance(0)
            self.fading.note(samples, self._span / (N_SAMPLES - 1))
            if self._is_following and self.fading.regrown.any():
                rare = self._network.species[self.fading.regrown.argmax()]
                self.reason = f"{rare} gets too rare to be followed, and can then multiply again"
                return FAILED
            if failure and (self._n_loosened or self._is_bounded()):
                self.reason = SWAMPED
                return UNSETTLED
            if failure:
                # The clock is restarted for precision, but a message needs the true time.
                self.reason = self._advance(time)[2] or failure
                return DIVERGING if "blows up" in failure else FAILED
            time += self._span
            self._n_steps += n_steps
            if len(samples) < N_SAMPLES:
                break
            self._peak = np.maximum(self._peak, abs(samples).max(0))
            self.state = np.where(self._is_negative(samples[-1]), samples[-1], np.maximum(samples[-1], 0))
            if not self._restore_totals():
                self.reason = SWAMPED
                return UNSETTLED
            if self._history is not None:
                self._history.append(self.residual)
            if self._peak.max() > ENDLESS * max(self._scale, 1):
                return DIVERGING
            self._longest_span = self._span * (2 if n_steps > BUSY_STEPS / 4 else 5)
            samples = samples[1:] if self._is_huge else samples
            if (np.ptp(samples, axis=0) <= QUIET * self._weights()).all():
                outcome = self._judge_rest(samples)
            else:
                outcome = self._judge_motion(samples) if n_steps >= BUSY_STEPS else None
            if outcome is not None:
                return outcome
            if n_steps > BUSY_STEPS / 2 and self._span * self._fastest_rate(self.state) > NOISY_SPAN:
                self._loosen()
            self._span = self._longest_span
        if self._is_negative(self.state).any() and not self._is_bounded():
            return NEGATIVE
        return self._judge_root(self.state, UNSETTLED)

    def _advance(self, time: float) -> tuple[Floats, int, str | None]:
        times = time + np.linspace(0, self._span, N_SAMPLES)
        steps_left = self._most_steps - self._n_steps
        # A jump in the law that makes an absent species needs steps too short for the clock, at first.
        for atol in self._atol, 1e3 * self._atol, 1e6 * self._atol:
            samples, n_steps, failure = advance(
                self._network,
                self._values,
                self.state,
                times,
                rtol=self._rtol,
                atol=atol,
                max_steps=steps_left,
            )
            if "cannot go on" not in (failure or ""):
                break
        return samples, n_steps, failure

    def _restore_totals(self) -> bool:
        """Long steps over fast reactions let rounding error into the totals. False if it is too much."""
        laws, x = self._network.conservation_laws, self.state
        sizes = abs(laws) @ (self._peak + self._atol)
        lack = laws @ (self._values.initial - x) / sizes
        if (drift := abs(lack).max(initial=0)) > 1e-12:
            # Damping leaves it to the common species, since the error may be all that there is of a rare one.
            parts = laws * x / sizes[:, None]
            self.state = x + x * (np.linalg.solve(parts @ parts.T + 1e-6 * np.eye(len(laws)), lack) @ parts)
        return bool(drift <= MOST_DRIFT)

    def _is_bounded(self) -> bool:
        """Whether mass action and conservation bound every amount, so that none can blow up."""
        laws = self._network.conservation_laws
        is_closed = laws[(laws >= 0).all(1)].any(0).all() and self._values.initial.min() >= 0
        return bool(is_closed) and not self._network.definition.laws

    def _loosen(self) -> None:
        if self._n_loosened < MOST_LOOSENINGS and not self._is_huge:
            self._n_loosened += 1
            self._rtol = min(10 * self._rtol, LOOSEST_RTOL)
            self._atol *= 10  # In place, since `fading` shares it.

    def _judge_rest(self, samples: Floats) -> int | None:
        is_still = (np.ptp(samples, axis=0) <= STILL * (self._rtol * abs(self.state) + self._atol)).all()
        was_still, worth = self._n_still > 0, STILL_WINDOWS if self._is_huge else 1
        self._n_still = self._n_still + worth if is_still and self._is_balanced() else 0
        if self._is_negative(self.state).any():
            return NEGATIVE if self._n_still >= STILL_WINDOWS else None
        # Newton's method would do no better from a state that has not moved.
        root = None if was_still and self._n_still and not self._waited else self._root_from(self.state)
        if root is None or not (abs(root - self.state) <= QUIET * self._weights()).all():
            if self._n_still < STILL_WINDOWS:
                return None
            # One of a continuum of steady states, which only the path can tell apart.
            if self.state.max() > HUGE * max(self._scale, 1):
                return SINGULAR
            if not self._are_slow_parts_balanced():
                return None
            root = self._without_traces()
            is_stable = not self._require_stable or self._is_neutral(root)
        else:
            is_stable = self._newton.outcomes[0] == STABLE
        if is_stable:
            self.state = root
            return STABLE
        growth = self._growth(self._rightmost(root), root)
        if growth and self._is_following and not is_still:
            return None  # An invader may be on its way up from far below.
        self._waited += self._span * growth
        if growth and self._waited < PATIENCE and self._rhs(self.state).any():
            # Long implicit steps would hold the state at the root, or send it out on the wrong side.
            self._longest_span = min(self._longest_span, 0.5 / growth)
            return None
        self.state = root
        return UNSTABLE if growth and self._require_stable else STABLE

    def _judge_motion(self, samples: Floats) -> int | None:
        centre = samples.mean(0)
        sizes = samples.std(0) / (self._peak + self._atol)
        widest = int(sizes.argmax())
        if np.count_nonzero(np.diff(samples[:, widest] > centre[widest])) < 6:
            self._n_lasting, self._amplitude = 0, np.inf
            return None
        last_amplitude, self._amplitude = self._amplitude, float(sizes[widest])
        if self._amplitude < 0.5 * last_amplitude < np.inf and (root := self._root_from(centre)) is not None:
            # Shrinking as fast as the root's own slowest mode does, it is within that root's reach.
            mode = self._rightmost(root)
            lead = self._span / 2  # From the start of the last window to that of this one.
            decay = np.log(self._amplitude / last_amplitude) / lead
            if mode.real < 0 and 0.8 < decay / mode.real < 1.7 and mode.imag > -mode.real:
                self.state = root
                return STABLE
        is_lasting = self._amplitude > 0.9 * last_amplitude
        self._n_lasting = self._n_lasting + 1 if is_lasting else 0
        if self._n_lasting < LASTING_WINDOWS:
            return None
        root = self._root_from(centre)
        if root is not None and self._require_stable:
            decay = -self._rightmost(root).real
            if NEUTRAL * self._rate < decay < 1 / self._span:
                return None  # Too soon to tell a cycle from a slow spiral.
        return self._judge_root(centre, OSCILLATING)

    def _judge_root(self, guess: Floats, otherwise: int) -> int:
        """The dynamics do not settle, but a root close to them may say why."""
        root = self._root_from(guess)
        if root is None:
            root = self._root_from(guess, eased=True)
        if root is None or (self._require_stable and not self._growth(self._rightmost(root), root)):
            return otherwise
        self.state = root
        return UNSTABLE if self._require_stable else ROOT

    def _root_from(self, guess: Floats, eased: bool = False) -> Floats | None:
        self._newton.newton(None, np.maximum(guess, 0), self._require_stable, eased)
        is_isolated = self._newton.outcomes[0] in (STABLE, UNPROVEN, ROOT, UPSTREAM)
        return self._newton.states[0].copy() if is_isolated else None

    def _weights(self) -> Floats:
        weights: Floats = abs(self.state) + 1e-6 * self._peak + 1e6 * self._atol
        return weights

    def _is_negative(self, x: Floats) -> np.ndarray:
        is_negative: np.ndarray = x < -(1e3 * self._atol + 10 * self._rtol * self._peak)
        return is_negative

    def _is_balanced(self) -> bool:
        """Whether errors within the tolerances could account for the rates of change."""
        kernel, changes = self._network.jacobian_kernel, self._network.kinetics.stoichiometry
        n, slack = len(self.state), STILL * self._rtol * abs(self.state) + 1e3 * self._atol
        slopes = abs(self._entries(self.state)) * slack[owners(kernel.column_start)]
        terms = abs(changes.weight * self._fluxes(self.state)[changes.index])
        room = np.bincount(kernel.rows, slopes, n) + 1e-14 * np.bincount(owners(changes.start), terms, n)
        return bool((abs(self._rhs(self.state)) <= room).all())

    def _are_slow_parts_balanced(self) -> bool:
        kernel, values, fluxes = self._network.jacobian_kernel, self._values, self._fluxes(self.state)
        slack = SLOW_SLACK * abs(self.state) + 1e3 * self._atol
        slack[list(self._network.definition.fixed)] = 0
        slopes = abs(kernel.each(self.state[None], values.rates, values.parameters, 0.0)[0])
        slopes = np.nan_to_num(slopes, posinf=0) * slack[kernel.partial_species]
        room = np.bincount(kernel.partial_reaction, slopes, len(fluxes)) + 1e-14 * abs(fluxes)
        return can_balance(self._network.kinetics.stoichiometry, fluxes, room)

    def _without_traces(self) -> Floats:
        """The state, with zero for each amount that is lost in the tolerances and that nothing makes."""
        cleared = np.where(self.state <= 1e3 * self._atol, 0, self.state)
        return np.where(self._rhs(cleared) <= 0, cleared, self.state)

    def _is_neutral(self, root: Floats) -> bool:
        """Whether sparse solves can show that no mode grows, as they can once all are slightly damped."""
        self._newton.damping = np.full(len(root), SLIGHT * self._fastest_rate(root))
        n_unproven, self._newton.damping = self._newton.certify(root), None
        return not n_unproven

    def _growth(self, mode: complex, root: Floats) -> float:
        return mode.real if mode.real > NEUTRAL * self._fastest_rate(root) else 0.0

    def _rightmost(self, x: Floats) -> complex:
        return complex(rightmost_eigenvalues(self._network, self._entries(x)[None])[0])

    def _fastest_rate(self, x: Floats) -> float:
        return float(abs(self._entries(x)).max(initial=0))

    def _entries(self, x: Floats) -> Floats:
        """The Jacobian, less any infinite slope, such as a square root has at zero."""
        entries: Floats = jacobian_entries(self._network, self._values, x[None])[0]
        return np.nan_to_num(entries, posinf=0, neginf=0)

    def _fluxes(self, x: Floats) -> Floats:
        fluxes: Floats = self._network.kinetics.each(
            x[None], self._values.rates, self._values.parameters, 0.0
        )[0]
        return fluxes

    def _rhs(self, x: Floats) -> Floats:
        kinetics, values = self._network.kinetics, self._values
        rhs: Floats = kinetics.each(x[None], values.rates, values.parameters, 0.0, kinetics.stoichiometry)[0]
        return rhs
