"""Chooses among the methods as a run goes, from counted work and never from a clock.

Work is in units of about a nanosecond on the processor where its weights were fitted. The cost of
`vector` and `rssa-cr` can be predicted from the events, and the cheaper of them is the fallback. The
cost of `thinning` can only be found by trying: it runs until it has fallen behind the fallback by about
the cost of starting it, and each time that it lost overall, it waits longer for its next turn.

Methods change only between blocks of variates, at a candidate's time, so the run stays exact.
"""

from crnfast.stochastic._method cimport Method, State
from crnfast.stochastic._ssa cimport crn_limits

from crnfast.stochastic._rssa_cr import RssaCr
from crnfast.stochastic._thinning import Thinning
from crnfast.stochastic._vector import Vector

cdef int SMALL_NETWORK = 64  # Up to here a run starts with `vector`, which is the quickest to set up.
cdef int MEDIUM_NETWORK = 256  # Above here `vector` is never the fallback.
cdef double LEAST_WAIT = 4, MOST_WAIT = 256  # In multiples of the patience.
cdef double SMOOTHING = 1.0 / 16, FORGETTING = 1.0 / 4096, HYSTERESIS = 1.1

cdef enum Kind:
    VECTOR, THINNING, RSSA_CR


cdef struct Choice:
    Kind kind
    double vector_work, rssa_cr_work  # Moving averages for one block.
    double gain, best_gain  # What this turn of thinning has saved, and the most that it had.
    double wait, waited
    double surprise  # How much more than predicted a block of rssa-cr cost when it last ran.


cdef class Auto(Method):
    cdef Method vector, thinning, rssa_cr
    cdef Choice* choice
    cdef double patience

    def __cinit__(self, State state):
        self.choice = <Choice*>self.arena.claim(sizeof(Choice))
        self.forget()
        self.patience = 10000 + 30.0 * (state.network.n_reactions + state.network.n_species)
        if self.choice.kind == VECTOR:
            self.vector = Vector(state)
        else:
            self.equip()

    cdef void forget(self) noexcept nogil:
        self.choice[0] = Choice(VECTOR, 0, 0, 0, 0, LEAST_WAIT, 0, 0)
        if self.state.network.n_reactions > SMALL_NETWORK:
            self.choice.kind = THINNING

    cdef int equip(self) except -1:
        if self.vector is None and self.state.network.n_reactions <= MEDIUM_NETWORK:
            self.vector = Vector(self.state)
        self.thinning = self.thinning or Thinning(self.state)
        self.rssa_cr = self.rssa_cr or RssaCr(self.state)
        return 0

    cdef void shed(self) noexcept:
        if self.choice.kind != THINNING:
            self.thinning = None
        if self.choice.kind != RSSA_CR:
            self.rssa_cr = None

    cdef inline void* current(self) noexcept nogil:
        """A plain pointer, since counting references would need the GIL."""
        if self.choice.kind == VECTOR:
            return <void*>self.vector
        return <void*>self.thinning if self.choice.kind == THINNING else <void*>self.rssa_cr

    cdef int advance(self, crn_limits* limits) noexcept nogil:
        return (<Method>self.current()).advance(limits)

    cdef void changed(self) noexcept nogil:
        (<Method>self.current()).changed()

    cdef bint can_fire(self) noexcept nogil:
        return (<Method>self.current()).can_fire()

    cdef int review(self) except -1 nogil:
        cdef Kind kind
        if self.thinning is None or self.rssa_cr is None:
            with gil:
                self.equip()
        (<Method>self.current()).review()
        kind = self.choose()
        if kind != self.choice.kind:
            self.choice.kind = kind
            (<Method>self.current()).changed()
        return 0

    cdef Kind choose(self) noexcept nogil:
        cdef Choice* choice = self.choice
        cdef Kind fallback = RSSA_CR
        cdef double fallback_work = self.rssa_cr.predicted(), vector_work
        if choice.kind == RSSA_CR:
            choice.surprise += SMOOTHING * (self.rssa_cr.spent() - fallback_work - choice.surprise)
        else:
            choice.surprise *= 1 - FORGETTING
        fallback_work += max(choice.surprise, 0.0)
        if self.vector is not None:
            vector_work = self.vector.predicted()
            choice.vector_work += SMOOTHING * (vector_work - choice.vector_work)
            choice.rssa_cr_work += SMOOTHING * (fallback_work - choice.rssa_cr_work)
            if choice.vector_work < choice.rssa_cr_work * (HYSTERESIS if choice.kind == VECTOR else 1):
                fallback, fallback_work = VECTOR, vector_work

        if choice.kind == THINNING:
            choice.gain += fallback_work - self.thinning.spent()
            choice.best_gain = max(choice.best_gain, choice.gain)
            if choice.best_gain - choice.gain < self.patience:
                return THINNING
            choice.wait = LEAST_WAIT if choice.gain > 0 else min(2 * choice.wait, MOST_WAIT)
            choice.waited = choice.gain = choice.best_gain = 0
            return fallback
        choice.waited += fallback_work
        return THINNING if choice.waited > choice.wait * self.patience else fallback

    cdef object save(self):
        """The idle methods are left out, since `changed` builds all that they hold."""
        return self.arena.save(), (<Method>self.current()).save()

    cdef int restore(self, saved) except -1:
        self.arena.restore(saved[0])
        if self.current() == <void*>None:
            self.equip()
        return (<Method>self.current()).restore(saved[1])
