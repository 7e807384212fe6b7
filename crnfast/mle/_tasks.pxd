# The queue of a completion: a binary heap of generators, and of pairs that share a move and a degree.

from libc.stdint cimport int32_t

from crnfast.mle._basis cimport resize


cdef extern from *:
    ctypedef long long int128 "__int128"


cdef struct Task:
    int128 degree
    double cost  # Orders tasks of one degree.
    int32_t move  # Or the row of a generator, which has no partners.
    int32_t n_partners
    Py_ssize_t start  # Of its partners.


cdef struct Heap:
    Task* tasks
    Py_ssize_t n_tasks, room


cdef inline bint precedes(const Task* a, const Task* b) noexcept nogil:
    if a.degree != b.degree:
        return a.degree < b.degree
    return a.cost < b.cost if a.cost != b.cost else a.move < b.move


cdef inline int push(Heap* self, Task task) except -1 nogil:
    cdef Py_ssize_t place = self.n_tasks
    if place == self.room:
        self.room = 2 * place + 256
        resize(&self.tasks, self.room * sizeof(Task))
    self.n_tasks += 1
    while place and precedes(&task, self.tasks + (place - 1) // 2):
        self.tasks[place] = self.tasks[(place - 1) // 2]
        place = (place - 1) // 2
    self.tasks[place] = task
    return 0


cdef inline Task pop(Heap* self) noexcept nogil:
    self.n_tasks -= 1
    cdef Task first = self.tasks[0], last = self.tasks[self.n_tasks]
    cdef Py_ssize_t place = 0, child = 1
    while child < self.n_tasks:
        child += child + 1 < self.n_tasks and precedes(self.tasks + child + 1, self.tasks + child)
        if not precedes(self.tasks + child, &last):
            break
        self.tasks[place] = self.tasks[child]
        place, child = child, 2 * child + 1
    self.tasks[place] = last
    return first
