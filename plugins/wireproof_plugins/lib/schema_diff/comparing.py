"""One step of a comparison: how two schemas differ at one place, and which members to compare next."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.schema_diff.differences import (
    Rest,
    SchemaDifference,
    Step,
    constraint_differences,
    sites,
)
from wireproof_plugins.lib.schema_diff.fingerprints import Side, canonical
from wireproof_plugins.lib.schema_diff.resolution import Place, disjoint, fingerprint, place_of
from wireproof_plugins.lib.schema_diff.value_sets import AllOf, Shape

Types = tuple[str, ...] | None
"""Those that a value can have, whatever the schemas say."""


class Member(NamedTuple):
    step: Step
    old: AllOf
    new: AllOf


class Unpaired(NamedTuple):
    """An alternative that one side lacks."""

    shape: Shape
    difference: SchemaDifference


@dataclass(eq=False)
class Pair:
    """An old shape and the new one of its type that is most like it."""

    old: Shape
    new: Shape
    hidden: tuple[frozenset[str], frozenset[str]]
    """On each side, the properties that do not travel in the direction compared. They count as absent."""

    @cached_property
    def differences(self) -> list[SchemaDifference]:
        return [*constraint_differences(self.old, self.new), *self._property_differences()]

    @cached_property
    def members(self) -> list[Member]:
        old, new = self.old, self.new
        if old.type == "array":
            last = max(old.positions, new.positions)
            steps: list[Step] = [*range(last), Rest.ITEMS]
            return [Member(step, old.item(at), new.item(at)) for at, step in enumerate(steps)]
        if old.type != "object":
            return []
        named = (Member(name, old.member(name), new.member(name)) for name in self.names)
        return [*named, Member(Rest.PROPERTIES, old.member(None), new.member(None))]

    @cached_property
    def names(self) -> list[str]:
        return sorted(self.old.mentioned | self.new.mentioned)

    def _property_differences(self) -> Iterator[SchemaDifference]:
        old, new = self.old, self.new
        was_listed, was_required = old.names - self.hidden[0], old.required - self.hidden[0]
        is_listed, is_required = new.names - self.hidden[1], new.required - self.hidden[1]
        for name in self.names:
            if name in was_listed and name not in is_listed:
                where = old.member(name)[0].node.site, new.site_of("properties")
                yield SchemaDifference("removed", where, "properties", path=(name,))
            if (name in was_required) != (needed := name in is_required):
                where = sites(old, new, "required")
                yield SchemaDifference("required", where, "required", needed, not needed, path=(name,))
            elif name in is_listed and name not in was_listed and not needed:
                where = old.site_of("properties"), new.member(name)[0].node.site
                yield SchemaDifference("added", where, "properties", path=(name,))


@dataclass(eq=False)
class Contrast:
    """An old place beside a new one. The paths of its differences start here."""

    comparison: "Comparison"
    old: Place
    new: Place

    @cached_property
    def retyping(self) -> SchemaDifference | None:
        old, new = self.old.shapes, self.new.shapes
        narrows, widens = bool(old.keys() - new), bool(new.keys() - old)
        if not narrows and not widens:
            return None
        return SchemaDifference(
            "type", sites(self.old, self.new, "type"), "type", narrows, widens, (*old,), (*new,)
        )

    @cached_property
    def matches(self) -> list[Pair | Unpaired]:
        """The shapes of the types that both admit."""
        old, new = self.old.shapes, self.new.shapes
        return [each for type_ in old if type_ in new for each in self._matched(old[type_], new[type_])]

    def remark_differences(self, keyword: str) -> Iterator[SchemaDifference]:
        """For a keyword that constrains nothing, such as `description`."""
        old, new = self.old, self.new
        pairs = [(old.remarks(keyword), new.remarks(keyword))]
        if keyword in ("description", "title") and len(pairs[0][0]) > 1 and _are_equal(*pairs[0]):
            # Alternatives may have swapped their texts.
            was, now = old.remarks_by_alternative(keyword), new.remarks_by_alternative(keyword)
            pairs = [(was[each], now[each]) for each in sorted(was.keys() & now.keys())]
        for before, after in pairs:
            if not _are_equal(before, after):
                yield SchemaDifference(
                    "remark", sites(old, new, keyword), keyword, before=before, after=after
                )

    def _matched(self, old: list[Shape], new: list[Shape]) -> Iterator[Pair | Unpaired]:
        """Each alternative with the one most like it, then those left over."""
        comparison = self.comparison
        if len(old) == len(new) == 1:
            yield comparison.pair(old[0], new[0])
            return
        comparison.old.spend(len(old) * len(new))
        old, new = (sorted(shapes, key=lambda shape: shape.spelling) for shapes in (old, new))
        ours = {number: _traits(shape, comparison.old) for number, shape in enumerate(old)}
        theirs = {number: _traits(shape, comparison.new) for number, shape in enumerate(new)}
        unlike = {(i, j): len(ours[i] ^ theirs[j]) / len(ours[i] | theirs[j]) for i in ours for j in theirs}
        for i, j in sorted(unlike, key=unlike.__getitem__):
            if i not in ours or j not in theirs:
                continue
            if not unlike[i, j] or not disjoint(old[i], comparison.old, new[j], comparison.new):
                del ours[i], theirs[j]
                yield comparison.pair(old[i], new[j])
        # The side that lacks an alternative points at its union.
        for i in ours:
            where = old[i].site_of(), new[0].site_of("anyOf", "oneOf")
            yield Unpaired(old[i], SchemaDifference("alternative", where, narrows=True))
        for j in theirs:
            where = old[0].site_of("anyOf", "oneOf"), new[j].site_of()
            yield Unpaired(new[j], SchemaDifference("alternative", where, widens=True))


class Comparison:
    """The schemas of two documents. Each contrast is worked out once, however many paths lead to it."""

    def __init__(self, old: Side, new: Side) -> None:
        self.old, self.new = old, new
        self._contrasts: dict[tuple[AllOf, AllOf, Types], Contrast | None] = {}

    def contrast(self, old: AllOf, new: AllOf, types: Types = None) -> Contrast | None:
        """`None` if they are written alike."""
        self.old.spend()
        if (key := (old, new, types)) not in self._contrasts:
            # In two dialects, only `true` and `false` are sure to mean the same.
            comparable = self.old.reads_like(self.new) or all(type(each.node.value) is bool for each in old)
            self._contrasts[key] = (
                None
                if comparable and self.are_written_alike(old, new)
                else Contrast(self, place_of(self.old, old, types), place_of(self.new, new, types))
            )
        return self._contrasts[key]

    def pair(self, old: Shape, new: Shape) -> Pair:
        return Pair(old, new, (self.hidden(old), self.hidden(new)))

    def hidden(self, shape: Shape) -> frozenset[str]:
        """The properties that do not travel."""
        return frozenset()

    def are_written_alike(self, old: AllOf, new: AllOf) -> bool:
        return fingerprint(self.old, old) == fingerprint(self.new, new)


def _are_equal(before: tuple[Any, ...], after: tuple[Any, ...]) -> bool:
    return canonical_json(list(before)) == canonical_json(list(after))


def _traits(shape: Shape, home: Side) -> set[Any]:
    keywords = {(key, canonical(value, key)) for _, known in shape.pieces for key, value in known.items()}
    members = {(name, fingerprint(home, shape.member(name)), "member") for name in shape.names}
    return {shape.values, *shape.unknown, *shape.names, *keywords, *members}
