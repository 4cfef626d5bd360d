"""Walks two schemas side by side, and notes each difference at the path of the value that it bears on."""

from collections import Counter, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from wireproof_plugins.lib.schema.comparison.constraints import constraint_differences, sites, unclassed
from wireproof_plugins.lib.schema.comparison.differences import Difference, Path, Rest
from wireproof_plugins.lib.schema.comparison.fingerprints import (
    Side,
    TooIntricateError,
    canonical,
    definitions,
    literal,
)
from wireproof_plugins.lib.schema.comparison.places import Place, disjoint, fingerprint
from wireproof_plugins.lib.schema.comparison.shapes import TYPES, AllOf, Shape
from wireproof_plugins.lib.schema.dialect import Schema

_PATHS_IN_A_MEMBER, _PATHS_IN_ALL = 4, 20  # to one shared definition


class _Visit(NamedTuple):
    path: Path
    old: AllOf
    new: AllOf
    within: frozenset[tuple[str, str]] = frozenset()
    """The pairs of shapes on the way here. To meet one again is to go round a cycle."""
    types: tuple[str, ...] | None = None


class _Places(NamedTuple):
    old: Place
    new: Place
    remarks: list[Difference]
    """The differences that constrain nothing."""


def schema_differences(old: Schema, new: Schema, types: tuple[str, ...] = TYPES) -> list[Difference]:
    """Shortest paths first. `types` are those that the value can have, whatever the schemas say."""
    walk, roots = _Walk(old, new), (old.node.site, new.node.site)
    try:
        pending = deque([_Visit((), (old,), (new,), types=types)])
        while pending:
            pending.extend(walk.compare(pending.popleft()))
        if definitions(new.node) and walk.new.unused_definitions(new.node) - definitions(old.node):
            walk.note((), Difference("unused definition", roots))
    except (TooIntricateError, RecursionError):
        walk.note((), Difference("too intricate", roots))
    return list(walk.found.values())


class _Walk:
    def __init__(self, old: Schema, new: Schema) -> None:
        self.old, self.new = Side(old.schemas), Side(new.schemas)
        self._reads_alike = (old.schemas.dialect, old.schemas.plain) == (
            new.schemas.dialect,
            new.schemas.plain,
        )
        self._visits: Counter[tuple[Path | None, tuple[str, str]]] = Counter()
        self._places: dict[tuple[Any, ...], _Places | None] = {}
        self.found: dict[str, Difference] = {}

    def note(self, path: Path, *differences: Difference) -> None:
        for difference in (each._replace(path=path) for each in differences):
            self.found[repr(difference)] = difference  # a remark may hold what has no hash

    def compare(self, visit: _Visit) -> Iterator[_Visit]:
        if not (places := self._places_of(visit)):
            return
        old, new = places.old, places.new
        self._compare_types(visit.path, old, new)
        if not old.shapes or not new.shapes:
            return
        self.note(visit.path, *places.remarks)
        shared = old.follows_a_reference or new.follows_a_reference
        for type_ in (type_ for type_ in old.shapes if type_ in new.shapes):
            for was, now in self._paired(visit.path, old.shapes[type_], new.shapes[type_]):
                pair = was.spelling, now.spelling
                if pair not in visit.within and (not shared or self._may_enter(visit.path, pair)):
                    self.note(visit.path, *constraint_differences(was, now))
                    within = visit.within | {pair}
                    for step, before, after in self._members(visit.path, was, now):
                        yield _Visit((*visit.path, step), before, after, within)

    def _places_of(self, visit: _Visit) -> _Places | None:
        """`None` if nothing differs there. Worked out once, however many paths lead to it."""
        self.old.spend()
        if (key := (visit.old, visit.new, visit.types)) not in self._places:
            self._places[key] = None
            if not self._are_written_alike(visit.old, visit.new):
                old, new = Place(self.old, visit.old, visit.types), Place(self.new, visit.new, visit.types)
                remarks = [*_remark_differences(old, new), *unclassed(old, new, old.idle ^ new.idle)]
                self._places[key] = _Places(old, new, remarks)
        return self._places[key]

    def _are_written_alike(self, old: AllOf, new: AllOf) -> bool:
        """In two dialects, only `true` and `false` are sure to mean the same."""
        comparable = self._reads_alike or all(isinstance(schema.node.value, bool) for schema in old)
        return comparable and fingerprint(self.old, old) == fingerprint(self.new, new)

    def _may_enter(self, path: Path, pair: tuple[str, str]) -> bool:
        """Shared definitions can be reached by more paths than anyone could read."""
        here, anywhere = (path[:1], pair), (None, pair)
        if self._visits[here] >= _PATHS_IN_A_MEMBER or self._visits[anywhere] >= _PATHS_IN_ALL:
            return False
        if any('"$ref"' in text for text in pair):
            self._visits.update((here, anywhere))
        return True

    def _compare_types(self, path: Path, old: Place, new: Place) -> None:
        narrows, widens = bool(old.shapes.keys() - new.shapes), bool(new.shapes.keys() - old.shapes)
        if not narrows and not widens:
            return
        where = sites(old, new, "type")
        if path[-1:] == (Rest.PROPERTIES,) and not (old.shapes and new.shapes):
            self.note(path[:-1], Difference("closed", where, "additionalProperties", narrows, widens))
        else:
            self.note(
                path, Difference("type", where, "type", narrows, widens, (*old.shapes,), (*new.shapes,))
            )

    def _paired(self, path: Path, old: list[Shape], new: list[Shape]) -> Iterator[tuple[Shape, Shape]]:
        """Each alternative with the one most like it. Those left over are differences."""
        if len(old) == len(new) == 1:
            yield old[0], new[0]
            return
        self.old.spend(len(old) * len(new))
        old, new = (sorted(shapes, key=lambda shape: shape.spelling) for shapes in (old, new))
        ours = {number: _traits(shape, self.old) for number, shape in enumerate(old)}
        theirs = {number: _traits(shape, self.new) for number, shape in enumerate(new)}
        unlike = {(i, j): len(ours[i] ^ theirs[j]) / len(ours[i] | theirs[j]) for i in ours for j in theirs}
        for i, j in sorted(unlike, key=unlike.__getitem__):
            if i not in ours or j not in theirs:
                continue
            if not unlike[i, j] or not disjoint(old[i], self.old, new[j], self.new):
                del ours[i], theirs[j]
                yield old[i], new[j]
        # The side that lacks an alternative points at its union.
        for i in ours:
            where = old[i].site_of(), new[0].site_of("anyOf", "oneOf")
            self.note(path, Difference("alternative", where, narrows=True))
        for j in theirs:
            where = old[0].site_of("anyOf", "oneOf"), new[j].site_of()
            self.note(path, Difference("alternative", where, widens=True))

    def _members(self, path: Path, old: Shape, new: Shape) -> Iterator[tuple[str | int | Rest, AllOf, AllOf]]:
        """Notes the properties that came, went or changed in need, and gives the members to compare."""
        if old.type == "array":
            last = max(old.positions, new.positions)
            for position in range(last + 1):
                yield position if position < last else Rest.ITEMS, old.item(position), new.item(position)
        if old.type != "object":
            return
        # A list of properties that is silent on others does not invite them, so a new name was not in use.
        invited = old.all("additionalProperties") or (path and not old.all("properties"))
        others_in_use = bool(invited and Place(self.old, old.member(None)).shapes)
        for name in sorted(old.names | old.required | new.names | new.required):
            was_known = name in old.names or name in old.required
            if name in old.names and name not in new.names:
                where = old.member(name)[0].node.site, new.site_of("properties")
                self.note((*path, name), Difference("removed", where, "properties"))
                if name not in new.required:
                    continue
            if (name in old.required) != (needed := name in new.required):
                where = sites(old, new, "required")
                self.note((*path, name), Difference("required", where, "required", needed, not needed))
            elif not was_known:
                where = old.site_of("properties"), new.member(name)[0].node.site
                self.note((*path, name), Difference("added", where, "properties"))
            if was_known or others_in_use:
                yield name, old.member(name), new.member(name)
        yield Rest.PROPERTIES, old.member(None), new.member(None)


def _remark_differences(old: Place, new: Place) -> Iterator[Difference]:
    for keyword in ("description", "title", "default"):
        pairs = [(old.remarks(keyword), new.remarks(keyword))]
        if keyword != "default" and len(pairs[0][0]) > 1 and _are_equal(*pairs[0]):
            # Alternatives may have swapped their texts.
            was, now = old.remarks_by_alternative(keyword), new.remarks_by_alternative(keyword)
            pairs = [(was[each], now[each]) for each in sorted(was.keys() & now.keys())]
        for before, after in pairs:
            if not _are_equal(before, after):
                yield Difference("remark", sites(old, new, keyword), keyword, before=before, after=after)


def _are_equal(before: tuple[Any, ...], after: tuple[Any, ...]) -> bool:
    return literal(list(before)) == literal(list(after))


def _traits(shape: Shape, home: Side) -> set[Any]:
    keywords = {(key, canonical(value, key)) for _, known in shape.pieces for key, value in known.items()}
    members = {(name, fingerprint(home, shape.member(name)), "member") for name in shape.names}
    return {shape.values, *shape.unknown, *shape.names, *keywords, *members}
