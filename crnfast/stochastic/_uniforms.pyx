# distutils: sources = csrc/simd/variates.c
"""Uniform variates for what runs need before they start, apart from the streams that they then use."""

from libc.stdint cimport uint64_t

from crnfast._runtime._cpu cimport chosen_isa
from crnfast.stochastic._ssa cimport CRN_BLOCK, crn_variates, crn_variates_refill, crn_variates_seed

import numpy as np


def uniforms(uint64_t seed, uint64_t first_run, uint64_t leg, Py_ssize_t n_runs, Py_ssize_t n_each):
    """A row for each run, which depends only on its seed, number and leg."""
    cdef crn_variates variates
    cdef Py_ssize_t run, k
    table = np.empty((n_runs, n_each))
    cdef double[:, ::1] cells = table
    for run in range(n_runs):
        crn_variates_seed(&variates, seed, first_run + run, ~leg)
        for k in range(n_each):
            if k % CRN_BLOCK == 0:
                crn_variates_refill(chosen_isa(), &variates)
            cells[run, k] = variates.uniform[k % CRN_BLOCK]
    return table
