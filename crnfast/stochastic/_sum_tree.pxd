# An eight-way tree of sums in one array, for drawing a leaf in proportion to its weight.
#
# Node n is entries 8n to 8n + 7, and entry e holds the sum of node e + 1. The leaves, all at one
# depth, are the entries from `first_leaf` on.

from libc.stdint cimport int32_t


cdef struct Shape:
    int32_t first_leaf, n_entries


cdef inline Shape tree_shape(Py_ssize_t n_leaves) noexcept nogil:
    cdef Py_ssize_t first_leaf = 0, width = 8
    while width < n_leaves:
        first_leaf += width
        width *= 8
    return Shape(first_leaf, first_leaf + (max(n_leaves, 1) + 7) // 8 * 8)


cdef inline double node_sum(const double* w) noexcept nogil:
    return ((w[0] + w[1]) + (w[2] + w[3])) + ((w[4] + w[5]) + (w[6] + w[7]))


cdef inline Py_ssize_t tree_find(const double* tree, Shape shape, double* target) noexcept nogil:
    """The entry of the leaf that `target` falls in, which is left as the offset into that leaf.

    Rounding can lead to an empty leaf, or to an entry past the end.
    """
    cdef Py_ssize_t entry = 0, child
    cdef const double* w
    cdef double before[8]
    cdef double rest = target[0]
    before[0] = 0
    while True:
        w = tree + entry
        before[1] = w[0]
        before[2] = w[0] + w[1]
        before[3] = before[2] + w[2]
        before[4] = before[2] + (w[2] + w[3])
        before[5] = before[4] + w[4]
        before[6] = before[4] + (w[4] + w[5])
        before[7] = before[4] + ((w[4] + w[5]) + w[6])
        child = (
            (<Py_ssize_t>(rest >= before[1]) + (rest >= before[2]) + (rest >= before[3]) + (rest >= before[4]))
            + (<Py_ssize_t>(rest >= before[5]) + (rest >= before[6]) + (rest >= before[7]))
        )
        rest -= before[child]
        entry += child
        if entry >= shape.first_leaf:
            break
        entry = 8 * (entry + 1)
        if entry >= shape.n_entries:
            break
    target[0] = rest
    return entry


cdef inline double tree_set(double* tree, Py_ssize_t entry, double value) noexcept nogil:
    """Sets a leaf and returns the total. Sums are taken afresh, so they cannot drift.

    They equal `node_sum` to the bit, but need not wait for the entry that was just stored.
    """
    while entry >= 0:
        tree[entry] = value
        value = ((value + tree[entry ^ 1]) + (tree[entry ^ 2] + tree[entry ^ 3])) + (
            (tree[entry ^ 4] + tree[entry ^ 5]) + (tree[entry ^ 6] + tree[entry ^ 7])
        )
        entry = (entry >> 3) - 1
    return value


cdef inline double tree_refresh(double* tree, int32_t* entries, Py_ssize_t n_entries) noexcept nogil:
    """Sums up from some leaves that were stored, and returns the total. Overwrites `entries`.

    Many go level by level, so that no sum waits for another. A few are quicker one at a time.
    """
    cdef Py_ssize_t i, node
    cdef double total = 0
    if 0 < n_entries <= 4:
        for i in range(n_entries):
            total = tree_set(tree, entries[i], tree[entries[i]])
        return total
    while n_entries and entries[0] >= 8:
        for i in range(n_entries):
            node = entries[i] >> 3
            tree[node - 1] = node_sum(tree + 8 * node)
            entries[i] = node - 1
    return node_sum(tree)


cdef inline double tree_rebuild(double* tree, Shape shape) noexcept nogil:
    """Sums the leaves, and returns the total."""
    cdef Py_ssize_t node
    for node in range(shape.n_entries // 8 - 1, 0, -1):
        tree[node - 1] = node_sum(tree + 8 * node)
    return node_sum(tree)
