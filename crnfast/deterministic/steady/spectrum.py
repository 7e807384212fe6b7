"""Eigenvalues of the Jacobian within the conservation class."""

from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crnfast._runtime.memory import require_memory
from crnfast.model import Network
from crnfast.model.definition import Floats
from crnfast.model.kinetics import owners
from crnfast.model.values import Values

# A real part up to this share of the Jacobian's largest entry may be rounding error.
NEUTRAL = 1e-13
# LAPACK cannot be interrupted, so it gets a thread of its own for larger matrices.
MOST_QUICK_SPECIES = 400
MOST_ENTRIES_AT_ONCE = 1 << 18


def jacobian_entries(network: Network, values: Values, states: Floats) -> Floats:
    """A row of entries for each row of `states` and of the contiguous `values`."""
    kernel = network.jacobian_kernel
    return kernel.each(states, values.rates, values.parameters, 0.0, kernel.assembly)


def dense_jacobians(network: Network, entries: Floats) -> Floats:
    kernel, n = network.jacobian_kernel, len(network.species)
    require_memory(32 * len(entries) * n * n, "a dense Jacobian", "use a smaller network")
    matrices = np.zeros((len(entries), n, n))
    matrices[:, kernel.rows, owners(kernel.column_start)] = entries
    return matrices


def rightmost_eigenvalues(network: Network, entries: Floats) -> NDArray[np.complex128]:
    """For each row of entries, the eigenvalue with the largest real part; of a pair, the upper one."""
    free, dependent, link, _ = network.reduction
    rightmost = np.full(len(entries), -np.inf, np.complex128)  # If nothing can move.
    step = max(1, MOST_ENTRIES_AT_ONCE // max(len(network.species), 1) ** 2)
    for start in range(0, len(entries) if len(free) else 0, step):
        full = dense_jacobians(network, entries[start : start + step])[:, free]
        reduced = full[:, :, free] - full[:, :, dependent] @ link.toarray()
        is_finite = np.isfinite(reduced).all((1, 2))
        reduced[~is_finite] = 0
        spectra = np.linalg.eigvals(reduced) if len(free) <= MOST_QUICK_SPECIES else _in_thread(reduced)
        best = np.take_along_axis(spectra, spectra.real.argmax(1)[:, None], 1)[:, 0]
        rightmost[start : start + step] = np.where(is_finite, best.real + 1j * abs(best.imag), np.nan)
    return rightmost


def _in_thread(matrices: Floats) -> Any:
    replies: SimpleQueue[Any] = SimpleQueue()

    def work() -> None:
        try:
            replies.put(np.linalg.eigvals(matrices))
        except Exception as error:
            replies.put(error)

    Thread(target=work, daemon=True).start()
    while True:
        try:
            reply = replies.get(timeout=0.1)
        except Empty:
            continue
        if isinstance(reply, Exception):
            raise reply
        return reply
