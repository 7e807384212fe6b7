"""The symmetries of rules and patterns, by which their matches count the same event more than once."""

from collections.abc import Callable, Collection, Hashable

from crnfast.rules.changes import Changes, Part, bonds_of
from crnfast.rules.definition import Rule
from crnfast.rules.patterns import ANY_STATE, PORT, WILDCARDS, Pattern, Site

# What a molecule or a site becomes, and the site that it is then bound to.
Fate = Callable[[Part], tuple[Hashable, Part | None]]


def rule_symmetry(rule: Rule, changes: Changes) -> int:
    """In how many ways the rule's own symmetries can place its centre. Its rate is divided by this.

    As in BioNetGen, a symmetry is one of the molecules on both sides taken together: it takes no notice of
    a whole pattern's compartment, or of `include` and `exclude`.
    """
    reactants, products = rule.reactants.patterns, rule.products.patterns
    centre = changes.centre()
    touched = {part[0] for part in centre}
    centre += [(p,) for p in range(len(reactants)) if p not in touched]
    if not any(_has_namesake(reactants, centre, part) for part in centre):
        return 1
    successors, origins, new_bonds = changes.successors, changes.origins, bonds_of(products)

    def fate(part: Part) -> tuple[Hashable, Part | None]:
        if (later := successors.get(part)) is None:
            return part in changes.deleted, None
        molecule = products[later[0]].molecules[later[1]]
        if len(part) == 2:
            return molecule.compartment, None
        partner = new_bonds.get(later)
        old_partner = partner and origins.get(partner)
        # New molecules stay in place, so what joins or enters them is told apart by where.
        home = None if later[:2] in origins else later[:2]
        return (_look(molecule.sites[later[2]]), home, None if old_partner else partner), old_partner

    return _Graph(reactants, centre, fate).placements()


def pattern_symmetry(pattern: Pattern) -> int:
    """The number of a pattern's automorphisms."""
    parts: list[Part] = []
    for m, molecule in enumerate(pattern.molecules):
        ordered = [not site.name.endswith(PORT) for site in molecule.sites]
        parts += [(0, m), *((0, m, s) for s, counts in enumerate(ordered) if counts)]
    return _Graph((pattern,), parts, lambda part: (None, None)).placements()


def _has_namesake(patterns: tuple[Pattern, ...], centre: list[Part], part: Part) -> bool:
    """Whether a symmetry could have anywhere to move this part. In most rules it has not."""
    if len(part) == 1:
        return any(len(other) == 1 and other != part for other in centre)
    name, sites, _, _ = patterns[part[0]].molecules[part[1]]
    if len(part) == 3 and [site.name for site in sites].count(sites[part[2]].name) > 1:
        return True
    return [molecule.name for pattern in patterns for molecule in pattern.molecules].count(name) > 1


def _look(site: Site) -> Hashable:
    name, state, bond, _ = site
    return name, "" if state == ANY_STATE else state, "wild" if bond in WILDCARDS else bool(bond)


class _Graph:
    """Parts with colours. Each links to the part that holds it, and to the sites that it is bound to.

    A molecule's colour covers those of its sites, so a site with no bond is a node only if it is `placed`.
    """

    def __init__(self, patterns: tuple[Pattern, ...], placed: Collection[Part], fate: Fate) -> None:
        self._placed = dict.fromkeys(placed)
        self._colours: dict[Part, Hashable] = {}
        self._links: dict[Part, tuple[Part | None, ...]] = {}
        bonds = bonds_of(patterns)
        ids: dict[Hashable, int] = {}
        for p, pattern in enumerate(patterns):
            whole = (p,) if (p,) in self._placed else None
            held = []
            for m, molecule in enumerate(pattern.molecules):
                sites, nodes = [], []
                for s, site in enumerate(molecule.sites):
                    outcome, later_partner = fate(part := (p, m, s))
                    sites.append(ids.setdefault((_look(site), outcome), len(ids)))
                    if later_partner or part in bonds or part in self._placed:
                        self._links[part] = (p, m), bonds.get(part), later_partner
                        nodes.append(part)
                looks = molecule.name, molecule.compartment, fate((p, m))[0], *sorted(sites)
                held.append(ids.setdefault(looks, len(ids)))
                self._colours[p, m] = held[-1]
                self._colours |= {part: (held[-1], sites[part[2]]) for part in nodes}
                self._links[p, m] = (whole,)
            if whole:
                self._colours[whole], self._links[whole] = ("whole", fate(whole)[0], *sorted(held)), (None,)
        self._alike: dict[Hashable, list[Part]] = {}
        for node, colour in self._colours.items():
            self._alike.setdefault(colour, []).append(node)

    def placements(self) -> int:
        """How many images the placed parts have, taken together, under the graph's automorphisms."""
        fixed: dict[Part, Part] = {}
        total = 1
        for part in self._placed:
            if part not in fixed and len(alike := self._alike[self._colours[part]]) > 1:
                total *= 1 + sum(
                    self._extends(self._mapped(fixed, part, each)) for each in alike if each != part
                )
                fixed = self._mapped(fixed, part, part) or fixed
        return total

    def _mapped(self, images: dict[Part, Part], part: Part, image: Part) -> dict[Part, Part] | None:
        """`images` with one more, and all that its links then force. None if they conflict."""
        images, taken = dict(images), set(images.values())
        pending: list[tuple[Part | None, Part | None]] = [(part, image)]
        for a, b in pending:
            if a is None or b is None or a in images:
                if (a and images.get(a, ())) != b:
                    return None
            elif b in taken or self._colours[a] != self._colours[b]:
                return None
            else:
                images[a] = b
                taken.add(b)
                pending += zip(self._links[a], self._links[b], strict=True)
        return images

    def _extends(self, start: dict[Part, Part] | None) -> bool:
        """Whether these images are part of an automorphism. Sites with no bond always find one."""
        searched = (
            [part for part, links in self._links.items() if len(part) < 3 or any(links[1:])] if start else []
        )
        stack = [start] if start else []
        while stack:
            images = stack.pop()
            if not (left := [part for part in searched if part not in images]):
                return True
            part = next((each for each in left if self._links[each][0] in images), left[0])
            holder = self._links[part][0]
            for image in self._alike[self._colours[part]]:
                fits = holder not in images or images[holder] == self._links[image][0]
                if fits and (extended := self._mapped(images, part, image)):
                    stack.append(extended)
        return False
