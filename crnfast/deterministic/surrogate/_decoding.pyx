"""The inverse of `Coding.encode`, in one pass over the amounts."""

from libc.math cimport INFINITY, exp

from crnfast._runtime._arrays cimport doubles


def decode(targets, states, powers, units, double scale, least, most):
    cdef Py_ssize_t _, i, n_rows = states.shape[0], n = states.shape[1]
    cdef const double* target = doubles(targets, n_rows * n)
    cdef const double* power = doubles(powers, n)
    cdef const double* unit = doubles(units, n)
    cdef const double* low = doubles(least, n)
    cdef const double* high = doubles(most, n)
    cdef double* state = doubles(states, n_rows * n)
    cdef double z, x
    with nogil:
        for _ in range(n_rows):
            for i in range(n):
                z = scale * target[i]
                x = exp(z) if power[i] == 0 else 1 + z if power[i] > 0 else INFINITY if z >= 1 else 1 / (1 - z)
                x *= unit[i]
                state[i] = low[i] if x < low[i] else high[i] if x > high[i] else x
            target += n
            state += n
