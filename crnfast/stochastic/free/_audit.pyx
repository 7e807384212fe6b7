"""The test mode: counts every match afresh, by the general matcher alone, and compares."""

from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, uint32_t

from crnfast.rules._graphs cimport NONE
from crnfast.stochastic.free._matches cimport Entry, cells_of
from crnfast.stochastic.free._mixture cimport Mixture, header
from crnfast.stochastic.free._records cimport COUNTED, ENERGY, WEIGHTED, Counter, Watch

from collections import defaultdict

from crnfast.errors import SimulationError


cdef int audit(Matches matches) except -1:
    cdef Mixture mixture = matches.mixture
    cdef const int32_t* wide = mixture.code + mixture.model.wide_counters
    cdef const Counter* counter
    cdef int32_t i, w, molecule = mixture.after(0), n_molecules = 0
    matches.settle_lazy()
    matches.settle_wide()
    cdef uint32_t first = mixture.begin_pass()
    totals, complexes = defaultdict(float), []
    while molecule:
        if header(mixture.nodes, molecule).mark < first:
            mixture.gather(molecule)
            complexes.append([mixture.members[i] for i in range(mixture.n_members)])
            n_molecules += mixture.n_members
            for i in range(wide[0]):
                counter = <const Counter*>(mixture.code + wide[i + 1])
                totals[counter.input] += matches.prober.value(counter, NONE)
            for w in range(mixture.model.n_watches):
                if matches.watches[w].timing != ENERGY and matches.rolls[w].is_tight == matches.watches[w].is_wide:
                    totals[w] += _recount(matches, w)
        molecule = mixture.after(molecule)
    _compare("the number of molecules", mixture.stock.n_molecules, n_molecules)
    for w, total in totals.items():
        _compare(f"total {w}", matches.totals[w], total)
    for i, members in enumerate(complexes if mixture.stock.has_forest else []):
        _compare("the forest within a complex", all([mixture.are_joined(members[0], each) for each in members]), True)
        _compare("the forest between complexes", i and mixture.are_joined(members[0], complexes[i - 1][0]), False)
    return 0


cdef double _recount(Matches matches, int32_t w) except -1:
    """Within the gathered complex."""
    cdef Mixture mixture = matches.mixture
    cdef Watch watch = matches.watches[w]
    cdef const int32_t* cells
    cdef Entry entry
    cdef int32_t i, k, root
    cdef double kept, found, total = 0
    watch.probe.checks = 0
    if watch.is_wide:
        matches.prober.enter(&watch)
    for i in range(mixture.n_members):
        root = mixture.members[i]
        if mixture.nodes[root].slot != watch.probe.slot:
            continue
        cells = cells_of(mixture.nodes, root, &watch)
        if watch.keeping == COUNTED:
            kept, found = cells[0], matches.prober.count(&watch.probe, root, False)
        else:
            kept, found = 0, matches.prober.weigh(&watch, root, INFINITY, matches.prober.image)
            for k in range(watch.most):
                if cells[k]:
                    entry = matches.shelves[w].entries[cells[k]]
                    is_listed = cells[k] <= matches.rolls[w].n and entry.root == root and entry.ticket == k
                    _compare(f"an entry of watch {w}", is_listed, True)
                    leaf = matches.rolls[w].shape.first_leaf + cells[k]
                    kept += matches.shelves[w].tree[leaf] if watch.keeping == WEIGHTED else 1
        _compare(f"watch {w} at molecule {root}", kept, found)
        total += found
    return total


cdef int _compare(str what, double kept, double found) except -1:
    if not (abs(kept - found) <= 1e-9 * abs(found) or (isnan(kept) and isnan(found))):
        raise SimulationError(f"crnfast has a fault: it kept {kept:g} for {what}, but a recount gives {found:g}")
    return 0
