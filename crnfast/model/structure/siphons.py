"""Minimal siphons: sets of species such that every reaction that makes one of them needs one of them.

Sets of species and of reactions are the bits of integers. The search grows a set by the reactants of a
reaction that still feeds it from outside, trying each reactant in turn and ruling out the earlier ones.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class SiphonSearch:
    def __init__(self, reactions: Sequence[tuple[Iterable[int], Iterable[int]]], n_species: int) -> None:
        """Each reaction is its reactants and its products."""
        self._needs, self._makes = [0] * n_species, [0] * n_species
        self._reactants = [0] * len(reactions)
        for reaction, (reactants, products) in enumerate(reactions):
            for species in reactants:
                self._needs[species] |= 1 << reaction
                self._reactants[reaction] |= 1 << species
            for species in products:
                self._makes[species] |= 1 << reaction

    def minimal_siphons(self, candidates: Iterable[int], check: Callable[[int], None]) -> list[list[int]]:
        found: list[int] = []
        everything = sum(1 << species for species in candidates)
        # Each entry is a set so far, the species that it may still take, and those to try next.
        stack = [(0, everything, everything)]
        while stack:
            check(len(found))
            chosen, allowed, options = stack.pop()
            allowed = self._largest_within(allowed)
            if chosen & ~allowed or not (options := options & allowed):
                continue
            first = options & -options
            if options != first:
                stack.append((chosen, allowed ^ first, options ^ first))
            chosen |= first
            if not (inner := self._largest_within(chosen)):
                stack.append((chosen, allowed, self._fewest_options(chosen, allowed)))
            elif inner == chosen and self._is_minimal(chosen, lambda: check(len(found))):
                found.append(chosen)
        check(len(found))
        return sorted((list(members(siphon)) for siphon in found), key=lambda siphon: (len(siphon), siphon))

    def _largest_within(self, allowed: int) -> int:
        """The union of the siphons among some species."""
        remaining = list(members(allowed))
        while True:
            blocked = 0
            for species in remaining:
                blocked |= self._needs[species]
            running = ~blocked
            kept = [species for species in remaining if not self._makes[species] & running]
            if len(kept) == len(remaining):
                return sum(1 << species for species in kept)
            remaining = kept

    def _fewest_options(self, chosen: int, allowed: int) -> int:
        """The allowed reactants of a reaction that feeds the set from outside, with only one if possible."""
        made = blocked = once = twice = 0
        for species in members(chosen):
            made |= self._makes[species]
            blocked |= self._needs[species]
        for species in members(allowed & ~chosen):
            twice |= once & self._needs[species]
            once |= self._needs[species]
        feeding = made & ~blocked
        return self._reactants[next(members(feeding & ~twice or feeding))] & allowed

    def _is_minimal(self, siphon: int, check: Callable[[], None]) -> bool:
        for species in members(siphon):
            check()
            if self._largest_within(siphon ^ 1 << species):
                return False
        return True
