"""Lists the differences between two schemas, each with what it does to the receiver of the values."""

from collections import deque
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from wireproof import Unknown
from wireproof_plugins.builtin.breaking.compatibility.channels import Channel
from wireproof_plugins.builtin.breaking.compatibility.counterexamples import (
    Counterexample,
    CounterexampleSearch,
    Hop,
)
from wireproof_plugins.builtin.breaking.compatibility.inclusion import (
    OPTIONAL,
    DifferenceCase,
    Inclusions,
    cases_of,
)
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema_diff.comparing import SchemaComparison, Types, ValueSetPair
from wireproof_plugins.lib.schema_diff.differences import Path, SchemaDifference, sites
from wireproof_plugins.lib.schema_diff.fingerprints import TooIntricateError
from wireproof_plugins.lib.schema_diff.resolution import ResolvedSchema, resolve

_ANNOTATIONS = "default", "deprecated", "discriminator", "xml"
_NO_COUNTEREXAMPLE = Unknown(
    "no value was found that tells the two apart, nor a proof that there is none", cause="no-witness"
)
_TOO_INTRICATE = Unknown("the schemas are too intricate to compare in full", cause="too-intricate")
_IMPLIED = Unknown(
    "only a discriminator leads to it, which in OpenAPI 3 does not change what is valid", cause="implied"
)
_UNNAMED = Unknown(
    "the value stays valid, but its discriminator names no schema that the receiver knows", cause="unnamed"
)
Harm = Counterexample | Unknown | None
"""The proof of a break, the reason that it is undecided, or `None` if there is surely no break."""


class Subtypes(NamedTuple):
    """The schemas that a discriminator names, and that no `$ref` need lead to."""

    by_tag: dict[str, Schema]
    is_closed: bool
    """True if a value with any other tag is refused."""


def subtypes_at(resolved: ResolvedSchema) -> Subtypes:
    by_tag, is_closed = dict[str, Schema](), False
    for schema in _object_schemas(resolved):
        if hierarchy := schema.schemas.hierarchies.of(schema.node):
            by_tag |= {tag: schema.schemas.at(node) for tag, node in hierarchy.subtypes.items()}
            is_closed |= bool(hierarchy.tags)
    return Subtypes(by_tag, is_closed)


def _object_schemas(resolved: ResolvedSchema) -> Iterator[Schema]:
    """Yield the schemas of an object, and those in them that are references."""
    if "object" in resolved.value_sets:
        yield from resolved.schemas
        yield from (schema for schema in in_place(resolved.schemas) if "$ref" in schema.written)


class Effect(NamedTuple):
    difference: SchemaDifference
    harm: Harm = None


class _EffectVisit(NamedTuple):
    comparison: SchemaComparison
    path: Path = ()
    way: tuple[Hop, ...] = ()
    """The steps from the outermost value that a counterexample must be checked in; empty if there is none."""
    is_covered: bool = False
    """True if another alternative accepts the whole value, whatever changes here."""
    is_implied: bool = False
    """True inside a subtype that is reached only by a discriminator, and that a value need not meet."""


class Effects:
    """Compares schemas for one sender and one channel."""

    def __init__(self, channel: Channel, sender: int) -> None:
        inclusions = Inclusions(channel)
        self._channel = channel
        self._forward, self._backward = inclusions.of(sender, OPTIONAL), inclusions.of(1 - sender, OPTIONAL)
        self._search = CounterexampleSearch(self._forward)
        self._cached_walk = cache(self._walk)
        self._subtypes = cache(lambda comparison: (subtypes_at(comparison.old), subtypes_at(comparison.new)))
        self._cached_effects_at = cache(lambda *visit: list(self._effects_at(*visit)))

    def of(self, old: Schema, new: Schema, types: Types = None) -> list[Effect]:
        """Return the effects, shortest paths first. A part that several paths lead to is reported once."""
        comparer = self._channel.comparer
        comparer.old.reset_work()
        comparer.new.reset_work()
        try:
            comparison = self._channel.compare((old,), (new,), types)
        except (TooIntricateError, RecursionError):
            return [Effect(SchemaDifference("too intricate", (old.node.site, new.node.site)), _TOO_INTRICATE)]
        return self._cached_walk(comparison) if comparison else []

    def _walk(self, root: SchemaComparison) -> list[Effect]:
        found: list[Effect] = []
        pending = deque([_EffectVisit(root)])
        reached: set[tuple[SchemaComparison, tuple[Hop, ...], bool, bool]] = {(root, (), False, False)}
        try:
            while pending:
                comparison, path, way, is_covered, is_implied = visit = pending.popleft()
                for difference, harm in self._cached_effects_at(comparison, way, is_covered):
                    harm = _IMPLIED if harm is not None and is_implied else harm
                    found.append(Effect(difference._replace(path=path + difference.path), harm))
                for child in (*self._members(visit), *self._shared_subtypes(visit)):
                    key = child.comparison, child.way[:1], child.is_covered, child.is_implied
                    if key not in reached:
                        reached.add(key)
                        pending.append(child)
        except (TooIntricateError, RecursionError):
            found.append(Effect(SchemaDifference("too intricate", sites(root.old, root.new)), _TOO_INTRICATE))
        return found

    def _members(self, visit: _EffectVisit) -> Iterator[_EffectVisit]:
        comparison, path, way, is_covered, is_implied = visit
        self._channel.comparer.old.spend()
        for pair in (match for match in comparison.matches if isinstance(match, ValueSetPair)):
            if members := self._forward.members(pair):
                sent = self._forward.by_role(pair.old, pair.new)[0]
                covered = is_covered or self._forward.covers(comparison, sent, pair)
                is_tracked = not covered and (way or self._search.needs_whole_value(comparison, pair))
                for step, member in members:
                    onward = (*way, Hop(comparison, pair, step)) if is_tracked else ()
                    yield _EffectVisit(member, (*path, step), onward, covered, is_implied)

    def _shared_subtypes(self, visit: _EffectVisit) -> Iterator[_EffectVisit]:
        was, now = (subtypes.by_tag for subtypes in self._subtypes(visit.comparison))
        for tag in sorted(was.keys() & now.keys()):
            if comparison := self._channel.compare((was[tag],), (now[tag],)):
                binds = self._forward.by_role(was[tag], now[tag])[1].schemas.dialect == "2.0"
                yield visit._replace(comparison=comparison, is_implied=visit.is_implied or not binds)

    def _lone_subtypes(self, comparison: SchemaComparison) -> Iterator[Effect]:
        """Yield an effect for each subtype that only one side has."""
        old, new = self._subtypes(comparison)
        sent, expected = self._forward.by_role(old, new)
        for tag in sorted(old.by_tag.keys() ^ new.by_tag.keys()):
            was, now = old.by_tag.get(tag), new.by_tag.get(tag)
            parents = sites(comparison.old, comparison.new, "discriminator")
            where = was.node.site if was else parents[0], now.node.site if now else parents[1]
            before, after = ((tag,), ()) if was else ((), (tag,))
            difference = SchemaDifference("subtype", where, "discriminator", not now, not was, before, after)
            if tag not in sent.by_tag:
                yield Effect(difference)
            else:
                yield Effect(difference, Counterexample(tag) if expected.is_closed else _UNNAMED)

    def _effects_at(
        self, comparison: SchemaComparison, way: tuple[Hop, ...], is_covered: bool
    ) -> Iterator[Effect]:
        for case in cases_of(comparison):
            if case.difference.kind == "unclassified":  # All the alternatives share its site.
                where = sites(comparison.old, comparison.new, case.difference.keyword)
                case = case._replace(difference=case.difference._replace(sites=where))
            if not is_covered and (value_sets := self._forward.at_risk(comparison, case)):
                counterexample = self._search.find(way, comparison, case, value_sets)
                yield Effect(case.difference, counterexample or _why_undecided(comparison))
            elif case.difference.kind == "added" and case.pair:
                yield Effect(self._addition(case.difference, case.pair))
            elif _is_notable(case) or self._backward.at_risk(comparison, case):
                yield Effect(case.difference)
        if "object" in comparison.old.value_sets.keys() & comparison.new.value_sets.keys() and not is_covered:
            yield from self._lone_subtypes(comparison)
        if comparison.old.value_sets and comparison.new.value_sets:
            yield from (
                Effect(difference)
                for keyword in _ANNOTATIONS
                for difference in comparison.annotation_differences(keyword)
            )

    def _addition(self, added: SchemaDifference, pair: ValueSetPair) -> SchemaDifference:
        """Mark a new property as widening if its object allowed no other properties."""
        was_open = resolve(self._channel.comparer.old, pair.old.member(str(added.path[0]))).value_sets
        return added._replace(widens=not was_open)


def _is_notable(case: DifferenceCase) -> bool:
    """True for a change worth reporting though it refuses no value, as where `float` becomes `double`."""
    difference = case.difference
    is_reformatted = difference.keyword == "format" and difference.before and difference.after
    return difference.kind == "removed" or bool(is_reformatted)


def _why_undecided(comparison: SchemaComparison) -> Unknown:
    """Return why a difference with neither a proof nor a counterexample is undecided."""
    schemas = in_place(comparison.old.schemas + comparison.new.schemas)
    return next((defect.unknown for schema in schemas for defect in schema.all_defects()), _NO_COUNTEREXAMPLE)
