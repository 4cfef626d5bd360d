"""Lists the differences between two schemas, each with what it does to the receiver of the values."""

from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.builtin.breaking.compatibility.candidates import listed_values
from wireproof_plugins.builtin.breaking.compatibility.channels import Channel, is_all_text
from wireproof_plugins.builtin.breaking.compatibility.counterexamples import (
    Counterexample,
    CounterexampleSearch,
    Hop,
)
from wireproof_plugins.builtin.breaking.compatibility.discriminators import Subtypes, subtypes_at
from wireproof_plugins.builtin.breaking.compatibility.inclusion import (
    OPTIONAL,
    DifferenceCase,
    Inclusions,
    cases_of,
)
from wireproof_plugins.builtin.breaking.compatibility.strings import ENCODINGS, string_in
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.schema.compiled import matches_pattern
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema_diff.comparing import SchemaComparison, Types, ValueSetPair
from wireproof_plugins.lib.schema_diff.differences import Path, SchemaDifference, Step, sites
from wireproof_plugins.lib.schema_diff.fingerprints import TooIntricateError
from wireproof_plugins.lib.schema_diff.resolution import ResolvedSchema, resolve
from wireproof_plugins.lib.schema_diff.value_sets import AllOf

_ANNOTATIONS = "default", "deprecated", "discriminator", "xml", "contentMediaType"
_ENCODING = "contentEncoding"
_FORMAT_ENCODINGS = {"byte": "base64", "base64": "base64", "base64url": "base64url"}
_NO_COUNTEREXAMPLE = Unknown(
    "wireproof could prove neither that the change is safe nor that it breaks a client", cause="no-witness"
)
_TOO_INTRICATE = Unknown("the schemas are too intricate to compare in full", cause="too-intricate")
Harm = Counterexample | Unknown | None
"""The proof of a break, the reason that it is undecided, or `None` if there is surely no break."""


class Effect(Struct, frozen=True):
    difference: SchemaDifference
    """It is shared by all the schemas that lead to it, so its own path starts where it is written."""
    harm: Harm = None
    is_embedded: bool = False
    """True within a string's `contentSchema`, which `drift` does not check."""
    path: Path = ()
    """The way to the difference from the schemas that were compared."""


class _EffectVisit(NamedTuple):
    """A comparison, with all that its effects depend on. Many paths may lead to one."""

    comparison: SchemaComparison
    way: tuple[Hop, ...] = ()
    """The steps from the outermost value that a counterexample must be checked in; empty if there is none."""
    is_covered: bool = False
    """True if another alternative accepts the whole value, whatever changes here."""
    is_unread: bool = False
    """True within a schema that one side cannot read in full. Nothing there can be called safe."""
    embedded: "Effects | None" = None
    """Within a string's `contentSchema`, what compares values in the syntax of that document."""


class _CachedVisit(Struct, eq=False):
    """A visit with its effects and members, which the first walk that reaches it fills in."""

    visit: _EffectVisit
    key: int
    """A walk skips a visit whose key it has already seen."""
    effects: list[Effect] | None = None
    members: "list[tuple[Step, _CachedVisit]] | None" = None
    may_have_more: bool = False
    """True if it may also lead to subtypes, or to a document within a string."""


class Effects:
    """Compares schemas for one sender and one channel."""

    def __init__(self, channel: Channel, sender: int, embedded: Callable[[bool], "Effects"]) -> None:
        """`embedded` gives the effects for a document within a string, by whether its syntax is all text."""
        inclusions = Inclusions(channel)
        self._channel, self._embedded = channel, embedded
        self._forward, self._backward = inclusions.of(sender, OPTIONAL), inclusions.of(1 - sender, OPTIONAL)
        self._search = CounterexampleSearch(self._forward)
        self._cached_walk = cache(self._walk)
        self._needs_whole_value = cache(self._search.needs_whole_value)
        self._unread_at = cache(lambda comparison: list(_unread_effects(comparison)))
        self._subtypes = cache(lambda comparison: (subtypes_at(comparison.old), subtypes_at(comparison.new)))
        self._cached_effects_at = cache(lambda *visit: list(self._effects_at(*visit)))
        self._cached_visit = cache(self._new_cached_visit)
        self._keys: dict[Hashable, int] = {}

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
        pending: list[tuple[_CachedVisit, Path]] = [(first := self._cached_visit(_EffectVisit(root)), ())]
        reached, spend = {first.key}, self._channel.comparer.old.spend
        try:
            for cached, path in pending:
                for effect in self._fill_effects(cached) if cached.effects is None else cached.effects:
                    found.append(replace(effect, path=path + effect.path))
                spend()
                for step, child in self._fill_members(cached) if cached.members is None else cached.members:
                    if child.key not in reached:
                        reached.add(child.key)
                        pending.append((child, (*path, step)))
                if cached.may_have_more:
                    here = cached.visit.embedded or self
                    for visit in (*here._shared_subtypes(cached.visit), *here._contents(cached.visit)):
                        if (child := self._cached_visit(visit)).key not in reached:
                            reached.add(child.key)
                            pending.append((child, path))
        except (TooIntricateError, RecursionError):
            found.append(Effect(SchemaDifference("too intricate", sites(root.old, root.new)), _TOO_INTRICATE))
        return found

    def _new_cached_visit(self, visit: _EffectVisit) -> _CachedVisit:
        key = visit.comparison, visit.way[:1], visit.is_covered, visit.is_unread, visit.embedded or self
        return _CachedVisit(visit, self._keys.setdefault(key, len(self._keys)))

    def _fill_effects(self, cached: _CachedVisit) -> list[Effect]:
        unread = self._unread_at(cached.visit.comparison)
        visit = cached.visit = cached.visit._replace(is_unread=cached.visit.is_unread or bool(unread))
        effects = (visit.embedded or self)._cached_effects_at(visit.comparison, visit.way, visit.is_covered)
        if visit.is_unread:
            effects = [effect for effect in effects if isinstance(effect.harm, Counterexample)]
        cached.effects = [
            Effect(effect.difference, effect.harm, visit.embedded is not None, effect.difference.path)
            for effect in (*unread, *effects)
        ]
        return cached.effects

    def _fill_members(self, cached: _CachedVisit) -> list[tuple[Step, _CachedVisit]]:
        here, comparison = cached.visit.embedded or self, cached.visit.comparison
        members = [(step, self._cached_visit(visit)) for step, visit in here._members(cached.visit)]
        cached.may_have_more = bool(here._subtypes(comparison)[0].by_tag or _content_schemas(comparison.old))
        cached.members = members
        return members

    def _members(self, visit: _EffectVisit) -> Iterator[tuple[Step, _EffectVisit]]:
        comparison, way, is_covered, is_unread, embedded = visit
        for pair in (match for match in comparison.matches if isinstance(match, ValueSetPair)):
            if members := self._forward.members(pair):
                sent = self._forward.by_role(pair.old, pair.new)[0]
                covered = is_covered or self._forward.covers(comparison, sent, pair)
                is_tracked = not covered and (way or self._needs_whole_value(comparison, pair))
                for step, member in members:
                    onward = (*way, Hop(comparison, pair, step)) if is_tracked else ()
                    yield step, _EffectVisit(member, onward, covered, is_unread, embedded)

    def _shared_subtypes(self, visit: _EffectVisit) -> Iterator[_EffectVisit]:
        """Yield the subtypes that one tag names on both sides. A receiver goes by the tag alone."""
        old, new = self._subtypes(visit.comparison)
        sent = self._forward.by_role(old, new)[0]
        for tag in sorted(sent.sent & old.by_tag.keys() & new.by_tag.keys()):
            if comparison := self._channel.compare((old.by_tag[tag],), (new.by_tag[tag],)):
                yield visit._replace(comparison=comparison)

    def _contents(self, visit: _EffectVisit) -> Iterator[_EffectVisit]:
        """Yield the document within a string, if both sides describe it with `contentSchema`."""
        old, new = _content_schemas(visit.comparison.old), _content_schemas(visit.comparison.new)
        if old and new and (comparison := self._channel.compare(old, new)):
            receiver = self._forward.by_role(visit.comparison.old, visit.comparison.new)[1]
            syntaxes = [media_type_of(str(name)) for name in receiver.annotations("contentMediaType")]
            embedded = self._embedded(any(map(is_all_text, syntaxes)))
            yield visit._replace(comparison=comparison, way=(), embedded=embedded)

    def _lone_subtypes(self, comparison: SchemaComparison) -> Iterator[Effect]:
        """Yield an effect for each tag that one side sends and the other does not know."""
        old, new = self._subtypes(comparison)
        sent, expected = self._forward.by_role(old, new)
        if (old.are_listed or new.are_listed) and not (
            old.property and new.property and _keeps_values(comparison, sent)
        ):
            return
        for tag in sorted((old.sent - new.by_tag.keys()) | (new.sent - old.by_tag.keys())):
            was, now = old.by_tag.get(tag), new.by_tag.get(tag)
            parents = sites(comparison.old, comparison.new, "discriminator")
            where = was.node.site if was else parents[0], now.node.site if now else parents[1]
            before, after = ((tag,), ()) if was else ((), (tag,))
            difference = SchemaDifference("subtype", where, "discriminator", not now, not was, before, after)
            is_lost = tag in sent.sent and expected.property and self._may_send(sent, tag)
            if is_lost or not (old.are_listed or new.are_listed):
                yield Effect(difference, Counterexample(tag) if is_lost else None)

    def _renamed_tag(self, comparison: SchemaComparison) -> Counterexample | None:
        """Return a proof if the receiver tells subtypes apart by a property that the sender may leave out."""
        sent, expected = self._forward.by_role(*self._subtypes(comparison))
        if not sent.property or sent.property == expected.property or not expected.by_tag:
            return None
        side = self._forward.by_role(self._channel.comparer.old, self._channel.comparer.new)[0]
        for tag in sorted(sent.sent):
            objects = resolve(side, (sent.by_tag[tag],)).value_sets.get("object", ())
            if any(expected.property not in value_set.required for value_set in objects):
                return Counterexample({sent.property: tag})
        return None

    def _may_send(self, subtypes: Subtypes, tag: str) -> bool:
        """True unless the subtype's own schema for the discriminator property refuses the tag."""
        side = self._forward.by_role(self._channel.comparer.old, self._channel.comparer.new)[0]
        objects = resolve(side, (subtypes.by_tag[tag],)).value_sets.get("object", ())
        return not all(
            self._channel.refuses(value_set.member(subtypes.property), tag) for value_set in objects
        )

    def _encoding_effects(self, comparison: SchemaComparison) -> Iterator[Effect]:
        """Yield a change of `contentEncoding`. It is a break if the receiver cannot decode some string."""
        sides = comparison.old, comparison.new
        if not all("string" in side.value_sets for side in sides):
            return
        was, now = map(_encodings, sides)
        if was == now:
            return
        sent, (ours, theirs) = self._forward.by_role(*sides)[0], self._forward.by_role(was, now)
        own = [ENCODINGS[name] for name in ours if name in ENCODINGS]
        found = (
            text
            for name in sorted(ENCODINGS.keys() & theirs)
            for value_set in sent.value_sets["string"]
            for text in listed_values(value_set) or [string_in(value_set, own, [ENCODINGS[name]])]
            if isinstance(text, str) and not matches_pattern(ENCODINGS[name], text)
        )
        counterexample = next(
            (Counterexample(text) for text in found if self._channel.accepts(sent.schemas, text)), None
        )
        where = sites(*sides, _ENCODING, "format")
        yield Effect(SchemaDifference("annotation", where, _ENCODING, before=was, after=now), counterexample)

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
        if not is_covered:
            yield from self._encoding_effects(comparison)
        if comparison.old.value_sets and comparison.new.value_sets:
            for keyword in _ANNOTATIONS:
                for difference in comparison.annotation_differences(keyword):
                    is_followed = keyword == "discriminator" and not is_covered
                    yield Effect(difference, self._renamed_tag(comparison) if is_followed else None)

    def _addition(self, added: SchemaDifference, pair: ValueSetPair) -> SchemaDifference:
        """Mark a new property as widening if its object allowed no other properties."""
        was_open = resolve(self._channel.comparer.old, pair.old.member(str(added.path[0]))).value_sets
        return added._replace(widens=not was_open)


def _unread_effects(comparison: SchemaComparison) -> Iterator[Effect]:
    """Yield one undecided effect if the keywords that cannot be read are not the same on both sides."""
    old, new = comparison.old.unread, comparison.new.unread
    for key in sorted(old.keys() ^ new.keys(), key=lambda key: (key in old, key))[:1]:
        where = sites(comparison.old, comparison.new, key[0])
        yield Effect(SchemaDifference("unread", where, key[0]), (old | new)[key])


def _keeps_values(comparison: SchemaComparison, sent: Subtypes) -> bool:
    """True if a union keeps its alternatives and the schema of its tag. A change there has an effect."""
    return all(
        isinstance(match, ValueSetPair)
        and not comparison.comparer.compare(match.old.member(sent.property), match.new.member(sent.property))
        for match in comparison.matches
    )


def _content_schemas(resolved: ResolvedSchema) -> AllOf:
    return tuple(
        schema.schemas.at(schema.node["contentSchema"], schema.scope)
        for strings in resolved.value_sets.get("string", ())
        for schema in strings.schemas
        if "contentSchema" in schema.written
    )


def _encodings(resolved: ResolvedSchema) -> tuple[str, ...]:
    """Return the encodings of a string. Before OpenAPI 3.1, base64 is written `format: byte`."""
    for strings in resolved.value_sets["string"]:
        written = [schema.written for schema in strings.schemas]
        if not any(_ENCODING in keys or str(keys.get("format")) in _FORMAT_ENCODINGS for keys in written):
            return ()  # This alternative takes any text.
    names = {str(name).lower() for name in resolved.annotations(_ENCODING)} - {"binary", "7bit", "8bit"}
    formats = {_FORMAT_ENCODINGS.get(str(name), "") for name in resolved.annotations("format")} - {""}
    return tuple(sorted(names or formats))


def _is_notable(case: DifferenceCase) -> bool:
    """True for a change worth reporting though it refuses no value, as where `float` becomes `double`."""
    difference = case.difference
    is_reformatted = difference.keyword == "format" and difference.before and difference.after
    return difference.kind == "removed" or bool(is_reformatted)


def _why_undecided(comparison: SchemaComparison) -> Unknown:
    """Return why a difference with neither a proof nor a counterexample is undecided."""
    schemas = in_place(comparison.old.schemas + comparison.new.schemas)
    return next((defect.unknown for schema in schemas for defect in schema.all_defects()), _NO_COUNTEREXAMPLE)
