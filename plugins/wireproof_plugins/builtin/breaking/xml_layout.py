"""Finds the changes in how a body is written as XML: the names of its nodes, and their kinds."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from wireproof import Site, Unknown
from wireproof_plugins.builtin.breaking.occurrences import Holder, Occurrence, Sites, mark_unrecorded
from wireproof_plugins.builtin.breaking.renames import Rename
from wireproof_plugins.builtin.breaking.schemas import SchemaDiffer, Written
from wireproof_plugins.lib.openapi.xml_bodies import XmlLayout, XmlLayouts, definition_name
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.schema_diff.differences import Path, Rest

_UNCLEAR = Unknown("the schema does not describe a single XML layout", cause="xml")


class _XmlNode(NamedTuple):
    """Where one side writes a value."""

    kind: str
    """Such as `root element` or `attribute`."""
    name: str
    namespace: str
    understood: tuple[str, ...]
    """The names that it reads. There are none if it takes any."""
    site: Site

    def __str__(self) -> str:
        if self.kind == "text":
            return "the text of its element"
        named = f"{self.kind} <{self.name}>" if self.name else f"any {self.kind}"
        return named + (f" in {self.namespace}" if self.namespace else "")

    def reads(self, sent: "_XmlNode") -> bool:
        is_named_right = not self.understood or sent.name in self.understood
        return self.kind == sent.kind and is_named_right and self.namespace in ("", sent.namespace)


def xml_changes(
    differ: SchemaDiffer,
    holder: Holder,
    schemas: tuple[Schema | None, Schema | None],
    sites: Sites,
    written: Written,
) -> Iterator[Occurrence]:
    """Yield the changes in a body's values, and one for each node that moves.

    A move is a break if the receiver no longer finds the node.
    """
    (old, new), layouts, renames = schemas, XmlLayouts(), set[Rename]()
    roots = differ.outline(old), differ.outline(new)
    was, now = (
        _by_position("root element", layouts.of(root), root, site)
        for root, site in zip(roots, sites, strict=True)
    )
    moves = [
        *_node_changes(holder, was, now),
        *mark_unrecorded(_inner_changes(differ, holder, layouts, roots, renames)),
    ]
    if new and renames:
        differ, new = differ.with_old_names(new, frozenset(renames))
        roots = roots[0], differ.outline(new)
    effects = differ.effects(holder, (old, new), sites, written)
    yield from differ.described(holder, effects)
    yield from moves
    for effect in effects:
        if effect.difference.keyword == "xml" and not all(_is_outlined(root, effect.path) for root in roots):
            yield holder.undecided("constraint", effect.difference.sites, _UNCLEAR)


def _inner_changes(
    differ: SchemaDiffer,
    holder: Holder,
    layouts: XmlLayouts,
    roots: tuple[Outline, Outline],
    renames: set[Rename],
) -> Iterator[Occurrence]:
    """Yield the moves below the root. The properties that are only renamed are added to `renames`."""
    pending: list[tuple[Path, Outline, Outline, tuple[str, str] | None]] = [((), *roots, ("", ""))]
    reached = {roots}
    for path, old, new, wrappers in pending:
        if not (old.roots and new.roots) or _is_copy(differ, old, new):
            continue
        members: list[tuple[Path, Outline, Outline, tuple[str, str] | None]] = []
        if old.items.roots and new.items.roots:
            members.append(((*path, Rest.ITEMS), old.items, new.items, ("", "")))
            is_named = bool(path) and path[-1] is not Rest.ITEMS
            if not is_named and layouts.of(old).node != layouts.of(new).node:  # Such a list needs a wrapper.
                yield holder.undecided(
                    "constraint", (old.roots[0].node.site, new.roots[0].node.site), _UNCLEAR
                )
            if wrappers:  # Without a wrapper, the items were compared as the property that they stand for.
                was, now = (
                    _by_position("item element", layouts.of(items), items, items.roots[0].node.site, wrapper)
                    for items, wrapper in zip((old.items, new.items), wrappers, strict=True)
                )
                yield from (replace(change, path=path) for change in _node_changes(holder, was, now))
        new_names = _new_names(layouts, old, new)
        renames.update(_renames(new_names, new))
        for name, new_name in sorted(new_names.items()):
            fields = old.properties[name], new.properties[new_name]
            before, after = layouts.of_properties(old)[name], layouts.of_properties(new)[new_name]
            was, now = _by_name(before, fields[0]), _by_name(after, fields[1])
            if before.is_unclear or after.is_unclear:
                if was[:3] != now[:3] or _written_xml(fields[0]) != _written_xml(fields[1]):
                    yield holder.undecided("constraint", (was.site, now.site), _UNCLEAR)
            else:
                yield from (replace(change, path=(*path, name)) for change in _node_changes(holder, was, now))
            is_wrapped = before.node == after.node == "element"
            members.append(((*path, name), *fields, (was.name, now.name) if is_wrapped else None))
        for member in members:
            if member[1:3] not in reached:
                reached.add(member[1:3])
                pending.append(member)


def _new_names(layouts: XmlLayouts, old: Outline, new: Outline) -> dict[str, str]:
    """Map each property that stays to its new name. It is known by its node, or else by its name."""
    was, now = (
        {
            name: _by_name(layout, owner.properties[name])[:3]
            for name, layout in layouts.of_properties(owner).items()
            if not layout.is_unclear
        }
        for owner in (old, new)
    )
    newcomers = {node: name for name, node in now.items() if was.get(name) != node}
    renamed = {
        name: newcomers.pop(node) for name, node in was.items() if now.get(name) != node and node in newcomers
    }
    taken = set(renamed.values())
    return {name: name for name in (old.properties.keys() & new.properties.keys()) - taken} | renamed


def _renames(new_names: dict[str, str], new: Outline) -> Iterator[Rename]:
    """Give each renamed property its old name back. A new property that took such a name gets another."""
    read_as = {new_name: name for name, new_name in new_names.items() if name != new_name}
    read_as |= {name: f"{name} (new)" for name in (new.listed - read_as.keys()) & set(read_as.values())}
    for member in new.members:
        yield from (Rename(member.node.file, member.node.pointer, *names) for names in read_as.items())


def _node_changes(holder: Holder, old: _XmlNode, new: _XmlNode) -> Iterator[Occurrence]:
    sent, expected = (old, new) if holder.flow == "sent" else (new, old)
    is_lost = not expected.reads(sent)
    if is_lost or (old.name and new.name and str(old) != str(new)):
        sites: Sites = old.site, new.site
        words = str(old), str(new), f"has {new} in place of {old}"
        yield holder.change("encoding", "changed", sites, *words, narrows=is_lost, widens=is_lost)


def _by_position(kind: str, layout: XmlLayout, outline: Outline, site: Site, wrapper: str = "") -> _XmlNode:
    """Describe a root or an item. It is found by its place, so only a stated name binds a receiver."""
    implied = next(filter(None, map(definition_name, in_place(outline.roots, certain=True))), wrapper)
    understood = (layout.name,) if layout.name else ()
    return _XmlNode(kind, layout.name or implied, layout.namespace, understood, layout.site or site)


def _by_name(layout: XmlLayout, field: Outline) -> _XmlNode:
    """Describe the node of a property."""
    kind: str = "element" if layout.node == "items" else layout.node
    if layout.node == "element" and "array" in field.types:
        kind = "wrapper element"
    names = () if kind == "text" else layout.names
    return _XmlNode(
        kind, next(iter(names), ""), layout.namespace, names, layout.site or field.roots[0].node.site
    )


def _written_xml(field: Outline) -> list[object]:
    return [xml for schema in (*field.members, *field.items.members) if (xml := schema.node.get("xml"))]


def _is_copy(differ: SchemaDiffer, old: Outline, new: Outline) -> bool:
    pairs = zip(old.roots, new.roots, strict=True)
    return len(old.roots) == len(new.roots) and all(
        differ.copies.are(was.node, now.node) for was, now in pairs
    )


def _is_outlined(outline: Outline, path: Path) -> bool:
    """True if listed properties and items lead along a path. A subtype's or a map's members are unlisted."""
    for step in path:
        if not (inner := outline.items if step is Rest.ITEMS else outline.properties.get(str(step))):
            return False
        outline = inner
    return True
