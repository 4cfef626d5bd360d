"""Compares two schemas one level deep: how they differ there, and which members to compare next."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from wireproof import Unknown
from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.schema.compiled import matches_pattern
from wireproof_plugins.lib.schema_diff.differences import (
    Rest,
    SampleName,
    SchemaDifference,
    Step,
    constraint_differences,
    sites,
)
from wireproof_plugins.lib.schema_diff.fingerprints import Side, TooIntricateError, canonical
from wireproof_plugins.lib.schema_diff.patterns import find_string
from wireproof_plugins.lib.schema_diff.resolution import ResolvedSchema, are_disjoint, fingerprint, resolve
from wireproof_plugins.lib.schema_diff.value_sets import AllOf, ValueSet

_MOST_SAMPLES = 64

Types = tuple[str, ...] | None
"""The types that a value can have whatever its schemas say, or `None` for all types."""


class MemberPair(NamedTuple):
    """The old and the new schemas of one item or property."""

    step: Step
    old: AllOf
    new: AllOf


class Unpaired(NamedTuple):
    """An alternative that one side lacks."""

    value_set: ValueSet
    difference: SchemaDifference


@dataclass(eq=False)
class ValueSetPair:
    """An old value set, and the new one of its type that is most like it."""

    old: ValueSet
    new: ValueSet
    hidden: tuple[frozenset[str], frozenset[str]]
    """The `readOnly` or `writeOnly` properties of each side that are not sent. They count as absent."""
    keeps: Callable[[ValueSet, ValueSet, str], bool]
    """True if a property is plainly unchanged. It is then left out of `members`."""

    @cached_property
    def differences(self) -> list[SchemaDifference]:
        return [*constraint_differences(self.old, self.new), *self._property_differences()]

    @cached_property
    def members(self) -> list[MemberPair]:
        old, new = self.old, self.new
        if old.type == "array":
            last = max(old.positions, new.positions)
            steps: list[Step] = [*range(last), Rest.ITEMS]
            return [MemberPair(step, old.item(at), new.item(at)) for at, step in enumerate(steps)]
        if old.type != "object":
            return []
        changed = (name for name in self.names if not self.keeps(old, new, name))
        named = (MemberPair(name, old.member(name), new.member(name)) for name in changed)
        others = (
            MemberPair(SampleName(name), old.member(name), new.member(name))
            if matched
            else MemberPair(Rest.PROPERTIES, old.member(None), new.member(None))
            for matched, name in _sample_names(old.patterns | new.patterns, self.names).items()
        )
        return [*named, *others]

    @cached_property
    def names(self) -> list[str]:
        return sorted(self.old.mentioned | self.new.mentioned)

    def _property_differences(self) -> Iterator[SchemaDifference]:
        old, new = self.old, self.new
        was_listed, was_required = old.names - self.hidden[0], old.required - self.hidden[0]
        is_listed, is_required = new.names - self.hidden[1], new.required - self.hidden[1]
        for name in self.names:
            is_patterned = any(matches_pattern(pattern, name) for pattern in new.patterns)
            if name in was_listed and name not in is_listed and not is_patterned:
                where = old.member(name)[0].node.site, new.site_of("properties")
                yield SchemaDifference("removed", where, "properties", path=(name,))
            if (name in was_required) != (needed := name in is_required):
                where = sites(old, new, "required")
                yield SchemaDifference("required", where, "required", needed, not needed, path=(name,))
            elif name in is_listed and name not in was_listed and not needed:
                where = old.site_of("properties"), new.member(name)[0].node.site
                yield SchemaDifference("added", where, "properties", path=(name,))


@dataclass(eq=False)
class SchemaComparison:
    """An old schema beside a new one. The paths of its differences are relative to them."""

    comparer: "SchemaComparer"
    old: ResolvedSchema
    new: ResolvedSchema

    @cached_property
    def type_change(self) -> SchemaDifference | None:
        """The difference in the types that the two admit, if there is one."""
        old, new = self.old.value_sets, self.new.value_sets
        narrows, widens = bool(old.keys() - new), bool(new.keys() - old)
        if not narrows and not widens:
            return None
        change = SchemaDifference(
            "type", sites(self.old, self.new, "type"), "type", narrows, widens, (*old,), (*new,)
        )
        # A null may be admitted beside a `$ref`, by a schema that has no `type`.
        if new.keys() - old == {"null"} and not any(
            "type" in schema.assertions for schema in new["null"][0].schemas
        ):
            return change._replace(edited_at=new["null"][0].site_of())
        return change

    @cached_property
    def matches(self) -> list[ValueSetPair | Unpaired]:
        """The alternatives of the types that both admit, in pairs where they have a counterpart."""
        old, new = self.old.value_sets, self.new.value_sets
        return [
            match
            for type_ in old
            if type_ in new
            for match in self._pair_alternatives(old[type_], new[type_])
        ]

    def annotation_differences(self, keyword: str) -> Iterator[SchemaDifference]:
        """Yield the differences in a keyword that constrains nothing, such as `description`."""
        old, new = self.old, self.new
        pairs = [(old.annotations(keyword), new.annotations(keyword))]
        if keyword in ("description", "title") and len(pairs[0][0]) > 1 and _are_equal(*pairs[0]):
            # Alternatives may have swapped their texts.
            was, now = old.annotations_by_alternative(keyword), new.annotations_by_alternative(keyword)
            pairs = [(was[alternative], now[alternative]) for alternative in sorted(was.keys() & now.keys())]
        for before, after in pairs:
            if not _are_equal(before, after):
                yield SchemaDifference(
                    "annotation", sites(old, new, keyword), keyword, before=before, after=after
                )

    def _pair_alternatives(
        self, old: list[ValueSet], new: list[ValueSet]
    ) -> Iterator[ValueSetPair | Unpaired]:
        """Pair each alternative with the one most like it, and then yield those that are left over."""
        comparer = self.comparer
        if len(old) == len(new) == 1:
            yield comparer.pair(old[0], new[0])
            return
        comparer.old.spend(len(old) * len(new))
        old, new = (sorted(value_sets, key=lambda value_set: value_set.spelling) for value_sets in (old, new))
        ours = {number: _traits(value_set, comparer.old) for number, value_set in enumerate(old)}
        theirs = {number: _traits(value_set, comparer.new) for number, value_set in enumerate(new)}
        distances = {
            (i, j): len(ours[i] ^ theirs[j]) / len(ours[i] | theirs[j]) for i in ours for j in theirs
        }
        for i, j in sorted(distances, key=distances.__getitem__):
            if i not in ours or j not in theirs:
                continue
            if not distances[i, j] or not are_disjoint(old[i], comparer.old, new[j], comparer.new):
                del ours[i], theirs[j]
                yield comparer.pair(old[i], new[j])
        # The side that lacks an alternative points at its union.
        for i in ours:
            where = old[i].site_of(), new[0].site_of("anyOf", "oneOf")
            yield Unpaired(old[i], SchemaDifference("alternative", where, narrows=True))
        for j in theirs:
            where = old[0].site_of("anyOf", "oneOf"), new[j].site_of()
            yield Unpaired(new[j], SchemaDifference("alternative", where, widens=True))


class SchemaComparer:
    """Compares the schemas of two documents. Each pair is compared once, however many paths lead to it."""

    def __init__(self, old: Side, new: Side) -> None:
        self.old, self.new = old, new
        self._comparisons: dict[tuple[AllOf, AllOf, Types], SchemaComparison | None] = {}

    def compare(self, old: AllOf, new: AllOf, types: Types = None) -> SchemaComparison | None:
        """Return the comparison of two schemas, or `None` if they are written alike."""
        self.old.spend()
        if (key := (old, new, types)) not in self._comparisons:
            # In two dialects, only `true` and `false` are sure to mean the same.
            comparable = self.old.reads_like(self.new) or all(
                type(schema.node.value) is bool for schema in old
            )
            self._comparisons[key] = (
                None
                if comparable and self.are_written_alike(old, new)
                else SchemaComparison(self, resolve(self.old, old, types), resolve(self.new, new, types))
            )
        return self._comparisons[key]

    def pair(self, old: ValueSet, new: ValueSet) -> ValueSetPair:
        return ValueSetPair(old, new, (self.hidden(old), self.hidden(new)), self.keeps)

    def keeps(self, old: ValueSet, new: ValueSet, name: str) -> bool:
        """True if a property is known to be unchanged without reading its schemas."""
        return False

    def hidden(self, value_set: ValueSet) -> frozenset[str]:
        """Return the properties that are not sent in the direction being compared."""
        return frozenset()

    def are_written_alike(self, old: AllOf, new: AllOf) -> bool:
        return fingerprint(self.old, old) == fingerprint(self.new, new)


def _sample_names(patterns: frozenset[str], taken: list[str]) -> dict[frozenset[str], str]:
    """For each set of the patterns that a name can match alone, return such a name that is not taken."""
    samples = {frozenset[str](): ""}
    if not patterns:
        return samples
    listed = {f"^({'|'.join(map(re.escape, taken))})$"} if taken else set()
    tried: frozenset[str] = frozenset()
    for pattern in sorted(patterns):
        tried |= {pattern}
        splits, samples = [both for matched in samples for both in (matched | {pattern}, matched)], {}
        for matched in splits:
            missing = (tried - matched) | listed
            name = find_string(matched, missing, 1)
            name = find_string(matched, missing) if name is None else name
            if isinstance(name, Unknown) or len(samples) > _MOST_SAMPLES:
                raise TooIntricateError
            if name is not None:
                samples[matched] = name
    return samples


def _are_equal(before: tuple[Any, ...], after: tuple[Any, ...]) -> bool:
    return canonical_json(list(before)) == canonical_json(list(after))


def _traits(value_set: ValueSet, side: Side) -> set[Any]:
    """Return the features by which the likeness of two alternatives is measured."""
    keywords = {(key, canonical(value, key)) for _, known in value_set.pieces for key, value in known.items()}
    members = {(name, fingerprint(side, value_set.member(name)), "member") for name in value_set.names}
    return {value_set.values, *value_set.opaque, *value_set.names, *keywords, *members}
