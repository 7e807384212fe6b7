"""Buchberger's completion on the vectors of a lattice, in order of rising degree.

`weights` grade the active variables: they vanish on the lattice, and are positive on the variables that fibres
bound. A pair of moves needs no reduction if their leads are disjoint, if their tails share a bounded variable, or if
a third lead divides their least common multiple (Gebauer and Möller, "On an installation of Buchberger's algorithm").
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from crnfast.mle._basis cimport Basis, Move, Term, bit, is_subset, lowest_bit, resize
from crnfast.mle._tasks cimport Heap, Task, int128, pop, push

import numpy as np


cdef extern from * nogil:
    int count_bits "__builtin_popcountll"(uint64_t bits)


cdef struct Quotient:
    # What the lead of `move` has beyond the newest lead.
    int32_t move
    bint squarefree, needed


def groebner_basis(const int64_t[:, ::1] generators, weights, costs, check):
    """The Gröbner basis, over the active variables, that raises the first passive one as far as it goes.

    The generators must connect all fibres over the active variables. `costs` only order the work.
    """
    cdef Completion completion = Completion(generators, weights, costs, check)
    completion.run()
    return completion.standing_moves()


def needed_generators(const int64_t[:, ::1] generators, weights, check):
    """Flags a minimal subset of generators that connect all fibres. Every variable must be active and bounded."""
    cdef Completion completion = Completion(generators, weights, np.zeros(len(weights)), check)
    completion.stops_with_generators = True
    completion.run()
    return np.asarray(completion.needed).view(np.bool_)


@cython.final
cdef class Completion:
    cdef Basis basis
    cdef const int64_t[:, ::1] generators
    cdef const int64_t[::1] weights
    cdef const double[::1] costs
    cdef uint8_t[::1] needed
    cdef bint graded, stops_with_generators
    cdef int128 top_degree
    cdef Heap queue
    cdef int32_t* partners
    # A block for every 64 moves, with a bit for each in every word: a word for each variable's leads, one for
    # each variable's tails, and one for the moves whose lead no later one divides.
    cdef uint64_t* blocks
    cdef Quotient* quotients
    cdef uint64_t* supports  # Of the quotients.
    cdef Task* pairs
    cdef uint64_t[::1] linear  # The variables that are quotients on their own.
    cdef int32_t[::1] linear_list  # Those of them that the newest lead lacks.
    cdef Py_ssize_t n_partners, partner_room, move_room, block_size

    def __cinit__(self, generators, weights, costs, check):
        self.generators, self.weights, self.costs = generators, weights, costs
        self.basis = Basis(self.generators.shape[1], weights, check)
        self.needed = np.zeros(len(generators), np.uint8)
        self.graded = weights.all()
        self.linear = np.zeros(self.basis.n_words, np.uint64)
        self.linear_list = np.zeros(self.basis.n_active, np.int32)
        self.block_size = 2 * self.basis.n_active + 1

    def __dealloc__(self):
        free(self.queue.tasks)
        free(self.partners)
        free(self.blocks)
        free(self.quotients)
        free(self.supports)
        free(self.pairs)

    cdef run(self):
        cdef Task task
        cdef Py_ssize_t k
        with nogil:
            for k in range(self.generators.shape[0]):
                task = self.measured(&self.generators[k, 0])
                task.move = k
                if self.graded:
                    # After the pairs of its degree, it survives only if nothing else implies it.
                    task.cost = INFINITY
                self.top_degree = max(self.top_degree, task.degree)
                push(&self.queue, task)
            while self.queue.n_tasks:
                task = pop(&self.queue)
                if not task.n_partners:
                    self.basis.load(&self.generators[task.move, 0])
                    self.needed[task.move] = self.settle()
                for k in range(task.start, task.start + task.n_partners):
                    self.load_move(task.move)
                    self.basis.subtract(self.partners[k], 1)
                    self.settle()
        self.basis.check(self.basis.n_moves)

    cdef standing_moves(self):
        cdef Py_ssize_t move, count = 0, n = self.basis.n_variables
        moves = np.empty((self.basis.n_moves, n), np.int64)
        cdef int64_t[:, ::1] rows = moves
        for move in range(self.basis.n_moves):
            if self.standing(move >> 6)[0] & bit(move):
                memcpy(&rows[count, 0], self.basis.rows + move * n, n * sizeof(int64_t))
                count += 1
        return moves[:count]

    cdef inline uint64_t* standing(self, Py_ssize_t block) noexcept nogil:
        return self.blocks + (block + 1) * self.block_size - 1

    cdef inline int load_move(self, int32_t move) except -1 nogil:
        memset(self.basis.vector, 0, self.basis.n_variables * sizeof(int64_t))
        memset(self.basis.positive, 0, self.basis.n_words * sizeof(uint64_t))
        memset(self.basis.negative, 0, self.basis.n_words * sizeof(uint64_t))
        return self.basis.subtract(move, -1)

    cdef Task measured(self, const int64_t* row) noexcept nogil:
        """A task with the degree and cost of a row's positive part."""
        cdef Task task = Task(0, 0, 0, 0, 0)
        cdef Py_ssize_t j
        for j in range(self.basis.n_active):
            if row[j] > 0:
                task.degree += <int128>self.weights[j] * row[j]
                task.cost += self.costs[j] * row[j]
        return task

    cdef int settle(self) except -1 nogil:
        """Reduces the loaded vector, and adds what is left, if anything."""
        if not self.basis.survives_reduction():
            return False
        cdef int32_t move = self.basis.append(self.orientation())
        self.index(move)
        self.plan_pairs(move)
        self.standing(move >> 6)[0] |= bit(move)
        return True

    cdef int64_t orientation(self) noexcept nogil:
        """The sign that makes the vector's positive part its lead."""
        cdef const int64_t* vector = self.basis.vector
        cdef Py_ssize_t j = self.basis.n_active
        cdef int128 total = 0
        if j < self.basis.n_variables and vector[j]:
            return 1 if vector[j] < 0 else -1
        # A well-order has to bring the unbounded variables down before it breaks ties.
        if not self.graded:
            for j in range(self.basis.n_active):
                if not self.weights[j]:
                    total += vector[j]
            if total:
                return 1 if total > 0 else -1
        j = self.basis.n_active - 1
        while not vector[j]:
            j -= 1
        return 1 if vector[j] < 0 else -1

    cdef int index(self, int32_t move) except -1 nogil:
        if move == self.move_room:
            self.move_room = 2 * move + 256
            resize(&self.blocks, self.move_room // 64 * self.block_size * sizeof(uint64_t))
            resize(&self.quotients, self.move_room * sizeof(Quotient))
            resize(&self.supports, self.move_room * self.basis.n_words * sizeof(uint64_t))
            resize(&self.pairs, self.move_room * sizeof(Task))
        cdef uint64_t* block = self.blocks + (move >> 6) * self.block_size
        if not move & 63:
            memset(block, 0, self.block_size * sizeof(uint64_t))
        cdef const Term* terms = self.basis.terms + self.basis.moves[move].start
        cdef Py_ssize_t k
        for k in range(self.basis.moves[move].n_active):
            if terms[k].amount > 0:
                block[terms[k].variable] |= bit(move)
            elif self.basis.bounded[terms[k].variable]:
                block[self.basis.n_active + terms[k].variable] |= bit(move)
        return 0

    cdef int plan_pairs(self, int32_t new) except -1 nogil:
        """Queues the pairs of the newest move with those older ones whose quotients are minimal."""
        cdef const int64_t* row = self.basis.rows + new * self.basis.n_variables
        cdef Task own = self.measured(row)
        if self.stops_with_generators and own.degree >= self.top_degree:
            return 0
        own.move = new
        cdef const Move* move = self.basis.moves + new
        cdef const Term* terms = self.basis.terms + move.start
        cdef const uint64_t* lead = self.basis.leads + new * self.basis.n_words
        cdef const uint64_t* block
        cdef const uint64_t* other_lead
        cdef uint64_t* linear = &self.linear[0]
        cdef int32_t* linear_list = &self.linear_list[0]
        cdef uint64_t* support
        cdef uint64_t overlapping, cancelling, covered
        cdef Py_ssize_t b, k, w, n_words = self.basis.n_words, n_quotients = 0, n_linear = 0, n_pairs = 0
        cdef Quotient quotient
        memset(linear, 0, n_words * sizeof(uint64_t))
        for b in range((new + 63) >> 6):
            block = self.blocks + b * self.block_size
            overlapping = cancelling = 0
            for k in range(move.n_lead):
                overlapping |= block[terms[k].variable]
            for k in range(move.n_lead, move.n_active):
                cancelling |= block[self.basis.n_active + terms[k].variable]
            overlapping &= self.standing(b)[0]
            if not self.graded:
                self.retire_multiples(b, overlapping, new)
            # Pairs that cancel only help to rule out others, which for dense moves with powers costs more.
            if not move.squarefree and 2 * move.n_active > self.basis.n_active:
                overlapping &= ~cancelling
            if 8 * count_bits(overlapping) > n_linear:
                for k in range(n_linear):
                    overlapping &= ~block[linear_list[k]]
            while overlapping:
                k = 64 * b + lowest_bit(overlapping)
                overlapping &= overlapping - 1
                other_lead = self.basis.leads + k * n_words
                support = self.supports + n_quotients * n_words
                covered = 0
                for w in range(n_words):
                    support[w] = other_lead[w] & ~lead[w]
                    covered |= support[w] & linear[w]
                if covered:
                    continue
                quotient = Quotient(k, True, not cancelling & bit(k))
                if not self.basis.moves[k].squarefree and not self.refine(&quotient, support, row):
                    continue
                if quotient.squarefree and is_single(support, n_words):
                    for w in range(n_words):
                        linear[w] |= support[w]
                        if support[w] & ~lead[w]:
                            linear_list[n_linear] = 64 * w + lowest_bit(support[w])
                            n_linear += 1
                    n_pairs += self.note_pair(n_pairs, own, quotient)
                else:
                    self.quotients[n_quotients] = quotient
                    n_quotients = self.keep_minimal(n_quotients)
            self.basis.spend(16 + n_quotients)
        for k in range(n_quotients):
            if not meets(self.supports + k * n_words, linear, n_words):
                n_pairs += self.note_pair(n_pairs, own, self.quotients[k])
        return self.queue_pairs(n_pairs)

    cdef void retire_multiples(self, Py_ssize_t block, uint64_t candidates, int32_t new) noexcept nogil:
        """Ends the pairing of moves whose lead the new one divides. With a grading there are none."""
        cdef const Term* terms = self.basis.terms + self.basis.moves[new].start
        cdef Py_ssize_t k, old
        while candidates:
            old = 64 * block + lowest_bit(candidates)
            candidates &= candidates - 1
            for k in range(self.basis.moves[new].n_lead):
                if terms[k].amount > self.basis.rows[old * self.basis.n_variables + terms[k].variable]:
                    break
            else:
                self.standing(block)[0] &= ~bit(old)

    cdef inline bint refine(self, Quotient* quotient, uint64_t* support, const int64_t* row) noexcept nogil:
        """Takes powers into account, and says whether the quotient still avoids the linear ones."""
        cdef const Term* terms = self.basis.terms + self.basis.moves[quotient.move].start
        cdef Py_ssize_t k, j
        cdef int64_t excess
        for k in range(self.basis.moves[quotient.move].n_lead):
            j = terms[k].variable
            excess = terms[k].amount - max(row[j], 0)
            support[j >> 6] |= <uint64_t>(excess > 0) << (j & 63)
            quotient.squarefree &= excess <= 1
        return not meets(support, &self.linear[0], self.basis.n_words)

    cdef inline Py_ssize_t keep_minimal(self, Py_ssize_t last) noexcept nogil:
        """Takes quotient `last` into the set of those before it, in which none divides another. Gives its size."""
        cdef Py_ssize_t k, w, count = 0, n_words = self.basis.n_words
        cdef const uint64_t* supports = self.supports
        cdef uint64_t own = supports[last * n_words]  # The first word settles most comparisons.
        for k in range(last):
            if not supports[k * n_words] & ~own and self.divides(k, last):
                return last
        for k in range(last + 1):
            if k == last or own & ~supports[k * n_words] or not self.divides(last, k):
                if count < k:
                    self.quotients[count] = self.quotients[k]
                    for w in range(n_words):
                        self.supports[count * n_words + w] = self.supports[k * n_words + w]
                count += 1
        return count

    cdef inline bint divides(self, Py_ssize_t first, Py_ssize_t second) noexcept nogil:
        cdef Py_ssize_t k, n_words = self.basis.n_words
        if not is_subset(self.supports + first * n_words, self.supports + second * n_words, n_words):
            return False
        if self.quotients[first].squarefree:
            return True
        cdef const Move* move = self.basis.moves + self.quotients[first].move
        cdef const Term* terms = self.basis.terms + move.start
        cdef const int64_t* other = self.basis.rows + self.quotients[second].move * self.basis.n_variables
        cdef const int64_t* new = self.basis.rows + (self.basis.n_moves - 1) * self.basis.n_variables
        for k in range(move.n_lead):
            if terms[k].amount > max(other[terms[k].variable], new[terms[k].variable]):
                return False
        return True

    cdef inline bint note_pair(self, Py_ssize_t place, Task pair, Quotient quotient) noexcept nogil:
        """Writes down the task of the new move's pair with a quotient's move, and says whether it is needed."""
        if not quotient.needed:
            return False
        cdef const Term* terms = self.basis.terms + self.basis.moves[quotient.move].start
        cdef const int64_t* row = self.basis.rows + pair.move * self.basis.n_variables
        cdef Py_ssize_t k, j
        cdef int64_t excess
        for k in range(self.basis.moves[quotient.move].n_lead):
            j = terms[k].variable
            excess = max(terms[k].amount - max(row[j], 0), 0)
            pair.degree += <int128>self.weights[j] * excess
            pair.cost += self.costs[j] * excess
        pair.start = quotient.move
        self.pairs[place] = pair
        return not self.stops_with_generators or pair.degree <= self.top_degree

    cdef int queue_pairs(self, Py_ssize_t n_pairs) except -1 nogil:
        """Queues the pairs of each degree and cost as one task."""
        cdef Py_ssize_t k, n_left
        cdef Task task
        if self.n_partners + n_pairs > self.partner_room:
            self.partner_room = 2 * (self.n_partners + n_pairs) + 1024
            resize(&self.partners, self.partner_room * sizeof(int32_t))
        while n_pairs:
            task = self.pairs[0]
            task.start, n_left = self.n_partners, 0
            for k in range(n_pairs):
                if self.pairs[k].degree == task.degree and self.pairs[k].cost == task.cost:
                    self.partners[self.n_partners] = self.pairs[k].start
                    self.n_partners += 1
                else:
                    self.pairs[n_left] = self.pairs[k]
                    n_left += 1
            task.n_partners, n_pairs = n_pairs - n_left, n_left
            push(&self.queue, task)
        return 0


cdef inline bint meets(const uint64_t* a, const uint64_t* b, Py_ssize_t n_words) noexcept nogil:
    cdef Py_ssize_t w
    for w in range(n_words):
        if a[w] & b[w]:
            return True
    return False


cdef inline bint is_single(const uint64_t* bits, Py_ssize_t n_words) noexcept nogil:
    cdef Py_ssize_t w, count = 0
    for w in range(n_words):
        count += (bits[w] != 0) + (bits[w] & (bits[w] - 1) != 0)
    return count == 1
