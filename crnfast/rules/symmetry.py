"""The symmetries of rules and patterns, by which their matches count the same event more than once."""

from collections import Counter
from collections.abc import Hashable, Iterable

from crnfast.rules.changes import Changes, Part, bonds_of
from crnfast.rules.definition import Rule
from crnfast.rules.patterns import ANY_STATE, PORT, WILDCARDS, Pattern, Site


def rule_symmetry(rule: Rule, changes: Changes) -> int:
    """In how many ways the rule's own symmetries can place its centre. Its rate is divided by this.

    As in BioNetGen, a symmetry is one of the molecules on both sides taken together: it takes no notice of
    a whole pattern's compartment, or of `include` and `exclude`.
    """
    reactants, products = rule.reactants.patterns, rule.products.patterns
    if _is_rigid(reactants):
        return 1
    centre = changes.centre()
    touched = {part[0] for part in centre}
    centre += [(p,) for p in range(len(reactants)) if p not in touched]
    new_bonds = bonds_of(products)

    def fate(part: Part) -> tuple[Hashable, Part | None]:
        """What the part becomes, and the reactant site that it is then bound to."""
        later = changes.successors.get(part)
        if later is None:
            return None, None
        molecule = products[later[0]].molecules[later[1]]
        if len(part) == 2:
            return molecule.compartment, None
        partner = new_bonds.get(later)
        old_partner = partner and changes.origins.get(partner)
        # New molecules stay in place, so what joins or enters them is told apart by where.
        home = None if later[:2] in changes.origins else later[:2]
        return (_look(molecule.sites[later[2]]), home, None if old_partner else partner), old_partner

    graph = _Graph(reactants, {part for part in centre if len(part) == 1})
    for part in graph.colours:
        outcome, partner = fate(part) if len(part) > 1 else (part in changes.deleted, None)
        graph.colours[part] = graph.colours[part], outcome
        graph.links[part].append(partner)
    return graph.placements(centre)


def pattern_symmetry(pattern: Pattern) -> int:
    """The number of a pattern's automorphisms."""
    if _is_rigid((pattern,)):
        return 1
    graph = _Graph((pattern,), set())
    free_ports = {
        (0, m, s)
        for m, molecule in enumerate(pattern.molecules)
        for s, site in enumerate(molecule.sites)
        if site.name.endswith(PORT) and (m, s) not in pattern.partners
    }
    return graph.placements([part for part in graph.colours if part not in free_ports])


def _is_rigid(patterns: tuple[Pattern, ...]) -> bool:
    molecules = [molecule for pattern in patterns for molecule in pattern.molecules]
    kinds = {(each.name, frozenset([site.name for site in each.sites])) for each in molecules}
    return len(kinds) == len(molecules) and (
        sum(len(names) for _, names in kinds) == sum(len(each.sites) for each in molecules)
    )


def _look(site: Site) -> Hashable:
    bond = "wild" if site.bond in WILDCARDS else bool(site.bond)
    return site.name, "" if site.state == ANY_STATE else site.state, bond


class _Graph:
    """Parts with colours. Each links to the part that holds it, and to those that it is bound to."""

    def __init__(self, patterns: tuple[Pattern, ...], wholes: set[Part]) -> None:
        self.colours: dict[Part, Hashable] = dict.fromkeys(wholes)
        self.links: dict[Part, list[Part | None]] = {part: [None, None] for part in wholes}
        bonds = bonds_of(patterns)
        for p, pattern in enumerate(patterns):
            for m, molecule in enumerate(pattern.molecules):
                self.colours[p, m] = molecule.name, molecule.compartment
                self.links[p, m] = [(p,) if (p,) in wholes else None, None]
                for s, site in enumerate(molecule.sites):
                    self.colours[p, m, s] = _look(site)
                    self.links[p, m, s] = [(p, m), bonds.get((p, m, s))]

    def placements(self, parts: Iterable[Part]) -> int:
        """How many images these parts have, taken together, under the graph's automorphisms."""
        self._refine()
        self._alike: dict[Hashable, list[Part]] = {}
        for part, colour in self.colours.items():
            self._alike.setdefault(colour, []).append(part)
        # Free sites need no search: molecules of one colour have the same ones.
        self._searched = [part for part, links in self.links.items() if len(part) < 3 or any(links[1:])]
        fixed: dict[Part, Part] = {}
        total = 1
        for part in parts:
            others = [each for each in self._alike[self.colours[part]] if each != part]
            total *= 1 + sum(self._extends(self._mapped(fixed, part, each)) for each in others)
            fixed = self._mapped(fixed, part, part) or fixed
        return total

    def _refine(self) -> None:
        """Colours each part by what it holds, and then by what holds it."""
        held: dict[Part, Counter[Hashable]] = {}
        ids: dict[Hashable, int] = {}
        for part in sorted(self.colours, key=len, reverse=True):
            contents = frozenset(held[part].items()) if part in held else None
            self.colours[part] = colour = ids.setdefault((self.colours[part], contents), len(ids))
            if holder := self.links[part][0]:
                held.setdefault(holder, Counter())[colour] += 1
        for part in sorted(self.colours, key=len):
            if holder := self.links[part][0]:
                self.colours[part] = self.colours[part], self.colours[holder]

    def _mapped(self, images: dict[Part, Part], part: Part, image: Part) -> dict[Part, Part] | None:
        """`images` with one more, and all that its links then force. None if they conflict."""
        images, taken = dict(images), set(images.values())
        pending: list[tuple[Part | None, Part | None]] = [(part, image)]
        for a, b in pending:
            if a is None or b is None or a in images:
                if (a and images.get(a, a)) != b:
                    return None
            elif b in taken or self.colours[a] != self.colours[b]:
                return None
            else:
                images[a] = b
                taken.add(b)
                pending += zip(self.links[a], self.links[b], strict=True)
        return images

    def _extends(self, start: dict[Part, Part] | None) -> bool:
        """Whether these images are part of an automorphism."""
        stack = [] if start is None else [start]
        while stack:
            images = stack.pop()
            left = [part for part in self._searched if part not in images]
            if not left:
                return True
            part = next((each for each in left if self.links[each][0] in images), left[0])
            holder = self.links[part][0]
            for image in self._alike[self.colours[part]]:
                fits = holder not in images or images[holder] == self.links[image][0]
                if fits and (extended := self._mapped(images, part, image)):
                    stack.append(extended)
        return False
