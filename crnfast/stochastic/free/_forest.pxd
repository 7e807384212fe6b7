# Link-cut trees (Sleator and Tarjan, "A data structure for dynamic trees"). They say whether two vertices of a
# changing forest are connected, in logarithmic time. Vertex 0 stands for none, and a zeroed vertex is alone.

from libc.stdint cimport int32_t


ctypedef struct Vertex:
    int32_t child[2]
    int32_t parent  # In its splay tree or, at the top of that, of its path.
    int32_t is_flipped  # Its subtree has yet to be reversed.


cdef inline bint _is_top(const Vertex* v, int32_t x) noexcept nogil:
    return (v[v[x].parent].child[0] != x) & (v[v[x].parent].child[1] != x)


cdef inline void _push(Vertex* v, int32_t x) noexcept nogil:
    cdef int32_t flip = v[x].is_flipped, left = v[x].child[flip], right = v[x].child[1 - flip]
    v[x].child[0], v[x].child[1], v[x].is_flipped = left, right, 0
    v[left].is_flipped ^= flip
    v[right].is_flipped ^= flip


cdef inline void _rotate(Vertex* v, int32_t x) noexcept nogil:
    cdef int32_t parent = v[x].parent, above = v[parent].parent
    cdef int side = v[parent].child[1] == x
    cdef int32_t moved = v[x].child[1 - side]
    if not _is_top(v, parent):
        v[above].child[<int>(v[above].child[1] == parent)] = x
    v[parent].child[side], v[x].child[1 - side] = moved, parent
    v[moved].parent, v[parent].parent, v[x].parent = parent, x, above


cdef inline void _splay(Vertex* v, int32_t x) noexcept nogil:
    cdef int32_t parent, above
    _push(v, x)
    while not _is_top(v, x):
        parent = v[x].parent
        above = 0 if _is_top(v, parent) else v[parent].parent
        _push(v, above)
        _push(v, parent)
        _push(v, x)
        if above:
            _rotate(v, parent if (v[above].child[1] == parent) == (v[parent].child[1] == x) else x)
        _rotate(v, x)


cdef inline void _expose(Vertex* v, int32_t x) noexcept nogil:
    """Makes one splay tree of the path from the root to x, with x at its top."""
    cdef int32_t below = 0, at = x
    while at:
        _splay(v, at)
        v[at].child[1] = below
        below, at = at, v[at].parent
    _splay(v, x)


cdef inline void _make_root(Vertex* v, int32_t x) noexcept nogil:
    _expose(v, x)
    v[x].is_flipped ^= 1


cdef inline bint are_connected(Vertex* v, int32_t a, int32_t b) noexcept nogil:
    _expose(v, a)
    _expose(v, b)
    return a == b or v[a].parent != 0


cdef inline void link(Vertex* v, int32_t a, int32_t b) noexcept nogil:
    """They must not be connected. It is quickest if a is alone."""
    _make_root(v, a)
    v[a].parent = b


cdef inline bint cut(Vertex* v, int32_t a, int32_t b) noexcept nogil:
    """Removes the edge between them, and says whether there was one."""
    _make_root(v, a)
    _expose(v, b)
    if v[b].child[0] != a or v[a].child[0] or v[a].child[1]:
        return False
    v[b].child[0] = v[a].parent = 0
    return True
