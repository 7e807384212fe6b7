"""Chooses the instruction set of the vector kernels, once, at import."""

import os
import platform

from crnfast.errors import ArgumentError


cdef extern from "isa.h":
    int crn_isa_widest()


AVAILABLE = ("baseline", "avx2", "avx512")[:crn_isa_widest() + 1]
CHOSEN = os.environ.get("CRNFAST_ISA", "").lower() or AVAILABLE[crn_isa_widest()]
if CHOSEN == "neon" and platform.machine() in ("arm64", "aarch64"):
    CHOSEN = "baseline"
if CHOSEN not in AVAILABLE:
    raise ArgumentError(f"CRNFAST_ISA is {CHOSEN!r}, but this processor offers {', '.join(AVAILABLE)}")

cdef int chosen = AVAILABLE.index(CHOSEN)


cdef int chosen_isa() noexcept nogil:
    return chosen
