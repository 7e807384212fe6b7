"""What a rule does: which product each reactant part becomes, and how they differ."""

from typing import NamedTuple, TypeAlias

from crnfast.errors import ModelError, UnsupportedError
from crnfast.rules.definition import Rule
from crnfast.rules.patterns import ANY_STATE, BOUND, MAYBE_BOUND, WILDCARDS, Molecule, Pattern, Site

# A pattern's position on its side of the rule, then a molecule's in the pattern, then a site's in the
# molecule. It ends early for a molecule or a whole pattern.
Part: TypeAlias = tuple[int, ...]


class Changes(NamedTuple):
    """Parts are reactants' unless said otherwise."""

    successors: dict[Part, Part]  # The product part that each molecule or site becomes.
    origins: dict[Part, Part]  # The reverse. A new molecule's tagged sites have origins too.
    states: list[tuple[Part, str]]
    moves: list[tuple[Part, str, str]]  # A molecule or a whole complex, from and to.
    broken: list[tuple[Part, Part]]
    deleted: list[Part]  # Molecules, or whole complexes.
    created: list[Part]  # Product molecules.
    made: list[tuple[Part, Part]]  # Bonds between product sites.

    def centre(self) -> list[Part]:
        """The parts that change. Matches that agree on these are the same event."""
        made = [self.origins[end] for bond in self.made for end in bond if end[:2] in self.origins]
        changed = [part for part, _ in self.states] + [part for part, _, _ in self.moves]
        return list(
            dict.fromkeys([*changed, *(end for bond in self.broken for end in bond), *self.deleted, *made])
        )


def changes_of(rule: Rule) -> Changes:
    reactants, products = rule.reactants.patterns, rule.products.patterns
    before, after = _identities(reactants), _identities(products)
    changes = Changes({}, {}, [], [], [], [], [], [])
    kept: list[tuple[Part, Molecule, Part, Molecule]] = []
    for identity, (part, molecule) in before.items():
        if identity in after:
            kept.append((part, molecule, *after[identity]))
            _pair(changes, *kept[-1])
    changes.created.extend(part for identity, (part, _) in after.items() if identity not in before)
    if changes.created:
        _inherit_sites(changes, reactants, products)
    for p, pattern in enumerate(reactants):
        gone = [(p, m) for m in range(len(pattern.molecules)) if (p, m) not in changes.successors]
        whole = len(gone) == len(pattern.molecules) and not rule.delete_molecules
        changes.deleted.extend([(p,)] if whole else gone)
        _find_transport(changes, p, pattern, products)
    _compare_bonds(changes, reactants, products)
    return changes


def tagged_parts(patterns: tuple[Pattern, ...]) -> dict[str, Part]:
    parts: list[tuple[str, Part]] = []
    for p, pattern in enumerate(patterns):
        parts.append((pattern.tag, (p,)))
        for m, molecule in enumerate(pattern.molecules):
            parts.append((molecule.tag, (p, m)))
            parts += [(site.tag, (p, m, s)) for s, site in enumerate(molecule.sites) if site.tag]
    tags: dict[str, Part] = {}
    for tag, part in parts:
        if tag and tags.setdefault(tag, part) != part:
            raise ModelError(f"the tag %{tag} stands twice on one side of the rule")
    return tags


def _identities(patterns: tuple[Pattern, ...]) -> dict[object, tuple[Part, Molecule]]:
    """Molecules correspond by tag, or else in order among those with the same name and the same sites."""
    identities: dict[object, tuple[Part, Molecule]] = {}
    counts: dict[object, int] = {}
    for p, pattern in enumerate(patterns):
        for m, molecule in enumerate(pattern.molecules):
            kind = molecule.tag or (molecule.name, *sorted(_labels(molecule)))
            counts[kind] = count = counts.get(kind, 0) + 1
            identities[kind, count] = (p, m), molecule
    return identities


def _labels(molecule: Molecule) -> list[str]:
    return ["%" + site.tag if site.tag else site.name for site in molecule.sites]


def _pair(changes: Changes, part: Part, old: Molecule, successor: Part, new: Molecule) -> None:
    successors, origins = changes.successors, changes.origins
    successors[part], origins[successor] = successor, part
    old_labels, new_labels = _labels(old), _labels(new)
    if old.name != new.name or (old.tag and sorted(old_labels) != sorted(new_labels)):
        raise UnsupportedError(f"{old} becomes {new}, but a tagged molecule must keep its type and its sites")
    for s, label in enumerate(old_labels):
        t = new_labels.index(label)
        new_labels[t] = ""
        site, later = (*part, s), (*successor, t)
        successors[site], origins[later] = later, site
        if old.sites[s] is not new.sites[t]:
            _compare_sites(changes, site, old.sites[s], new.sites[t], old.name)
    if old.compartment != new.compartment:
        if not (old.compartment and new.compartment):
            raise ModelError(
                f"{old} becomes {new}; give its compartment on both sides of the rule, or neither"
            )
        changes.moves.append((part, old.compartment, new.compartment))


def _compare_sites(changes: Changes, part: Part, old: Site, new: Site, molecule: str) -> None:
    cause = ""
    if old.name != new.name:
        cause = "a site cannot change its name"
    elif (old.bond == BOUND) != (new.bond == BOUND) or (new.bond == MAYBE_BOUND and old.bond != MAYBE_BOUND):
        cause = "a bond wildcard cannot be made or broken; name the partner, or keep the wildcard"
    elif new.state in ("", ANY_STATE):
        cause = "" if old.state in ("", ANY_STATE) else "give its state in the product too"
    elif new.state != old.state:
        changes.states.append((part, new.state))
    if cause:
        raise ModelError(f"the site {old} of {molecule} becomes {new}, but {cause}")


def _inherit_sites(changes: Changes, reactants: tuple[Pattern, ...], products: tuple[Pattern, ...]) -> None:
    sources = tagged_parts(reactants)
    for tag, part in tagged_parts(products).items():
        if len(part) == 3 and part not in changes.origins and len(sources.get(tag, ())) == 3:
            changes.successors.setdefault(sources[tag], part)
            changes.origins[part] = sources[tag]


def _find_transport(changes: Changes, p: int, pattern: Pattern, products: tuple[Pattern, ...]) -> None:
    """A complex moves as a whole if its pattern keeps its molecules and changes its compartment."""
    if pattern.compartment:
        targets = {changes.successors.get((p, m), (-1,))[0] for m in range(len(pattern.molecules))}
        if len(targets) == 1 and (target := targets.pop()) >= 0:
            product = products[target]
            same_molecules = len(product.molecules) == len(pattern.molecules)
            if same_molecules and product.compartment not in ("", pattern.compartment):
                changes.moves.insert(0, ((p,), pattern.compartment, product.compartment))


def bonds_of(patterns: tuple[Pattern, ...]) -> dict[Part, Part]:
    """Each bond, from both its ends."""
    return {(p, *a): (p, *b) for p, pattern in enumerate(patterns) for a, b in pattern.partners.items()}


def _compare_bonds(changes: Changes, reactants: tuple[Pattern, ...], products: tuple[Pattern, ...]) -> None:
    successors, new = changes.successors, bonds_of(products)
    for a, b in bonds_of(reactants).items():
        if a < b and a[:2] in successors and b[:2] in successors:
            if new.get(successors[a]) == successors[b]:
                del new[successors[a]], new[successors[b]]
            else:
                changes.broken.append((a, b))
    changes.made.extend((a, b) for a, b in new.items() if a < b)
    for p, m in changes.created:
        if any(site.bond in WILDCARDS for site in products[p].molecules[m].sites):
            raise ModelError(f"the rule creates {products[p].molecules[m]}, which may have no bond wildcard")
