"""The schemas that no `$ref` leads to, but that a parent's discriminator names."""

from collections import deque
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from wireproof import Unknown
from wireproof_plugins.builtin.breaking.compatibility.channels import Travel
from wireproof_plugins.builtin.breaking.compatibility.counterexamples import Hop, Witness, Witnesses
from wireproof_plugins.builtin.breaking.compatibility.inclusion import OPTIONAL, Case, Inclusions, cases_of
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema_diff.comparing import Contrast, Pair, Types
from wireproof_plugins.lib.schema_diff.differences import Path, SchemaDifference, sites
from wireproof_plugins.lib.schema_diff.fingerprints import TooIntricateError
from wireproof_plugins.lib.schema_diff.resolution import Place, place_of

_REMARKS = "default", "deprecated", "discriminator", "xml"
_NO_WITNESS = Unknown(
    "no value was found that tells the two apart, nor a proof that there is none", cause="no-witness"
)
_TOO_INTRICATE = Unknown("the schemas are too intricate to compare in full", cause="too-intricate")
_IMPLIED = Unknown(
    "only a discriminator leads to it, which in OpenAPI 3 does not change what is valid", cause="implied"
)
_UNNAMED = Unknown(
    "the value stays valid, but its discriminator names no schema that the receiver knows", cause="unnamed"
)
Harm = Witness | Unknown | None
"""The proof of a break, why it is undecided, or nothing if there is surely none."""


class Heirs(NamedTuple):
    by_tag: dict[str, Schema]
    is_closed: bool
    """A value with any other tag is refused."""


def heirs_at(place: Place) -> Heirs:
    by_tag, is_closed = dict[str, Schema](), False
    for schema in _named(place):
        if lineage := schema.schemas.hierarchies.of(schema.node):
            by_tag |= {tag: schema.schemas.at(node) for tag, node in lineage.subtypes.items()}
            is_closed |= bool(lineage.tags)
    return Heirs(by_tag, is_closed)


def _named(place: Place) -> Iterator[Schema]:
    """The place's own schemas, and those that it refers to."""
    if "object" in place.shapes:
        yield from place.schemas
        yield from (each for each in in_place(place.schemas) if "$ref" in each.written)


class Effect(NamedTuple):
    difference: SchemaDifference
    harm: Harm = None


class _Visit(NamedTuple):
    contrast: Contrast
    path: Path = ()
    way: tuple[Hop, ...] = ()
    """From the outermost entangled place; empty if there is none."""
    is_covered: bool = False
    """Another alternative accepts the whole value, whatever changes here."""
    is_implied: bool = False
    """It is within an heir that a value need not meet."""


class Effects:
    def __init__(self, travel: Travel, sender: int) -> None:
        inclusions = Inclusions(travel)
        self._travel = travel
        self._forward, self._backward = inclusions.of(sender, OPTIONAL), inclusions.of(1 - sender, OPTIONAL)
        self._witnesses = Witnesses(self._forward)
        self._from = cache(self._walk)
        self._heirs = cache(lambda contrast: (heirs_at(contrast.old), heirs_at(contrast.new)))
        self._at = cache(lambda *visit: list(self._effects_at(*visit)))

    def of(self, old: Schema, new: Schema, types: Types = None) -> list[Effect]:
        """Shortest paths first. A part that several paths lead to is given once."""
        comparison = self._travel.comparison
        comparison.old.renew()
        comparison.new.renew()
        try:
            contrast = self._travel.contrast((old,), (new,), types)
        except (TooIntricateError, RecursionError):
            return [Effect(SchemaDifference("too intricate", (old.node.site, new.node.site)), _TOO_INTRICATE)]
        return self._from(contrast) if contrast else []

    def _walk(self, root: Contrast) -> list[Effect]:
        found: list[Effect] = []
        pending = deque([_Visit(root)])
        reached: set[tuple[Contrast, tuple[Hop, ...], bool, bool]] = {(root, (), False, False)}
        try:
            while pending:
                contrast, path, way, is_covered, is_implied = visit = pending.popleft()
                for difference, harm in self._at(contrast, way, is_covered):
                    harm = _IMPLIED if harm is not None and is_implied else harm
                    found.append(Effect(difference._replace(path=path + difference.path), harm))
                for each in (*self._members(visit), *self._shared_heirs(visit)):
                    if (
                        key := (each.contrast, each.way[:1], each.is_covered, each.is_implied)
                    ) not in reached:
                        reached.add(key)
                        pending.append(each)
        except (TooIntricateError, RecursionError):
            found.append(Effect(SchemaDifference("too intricate", sites(root.old, root.new)), _TOO_INTRICATE))
        return found

    def _members(self, visit: _Visit) -> Iterator[_Visit]:
        contrast, path, way, is_covered, is_implied = visit
        self._travel.comparison.old.spend()
        for pair in (each for each in contrast.matches if isinstance(each, Pair)):
            if members := self._forward.members(pair):
                sent = self._forward.by_role(pair.old, pair.new)[0]
                covered = is_covered or self._forward.covers(contrast, sent, pair)
                is_tracked = not covered and (way or self._witnesses.is_entangled(contrast, pair))
                for step, member in members:
                    onward = (*way, Hop(contrast, pair, step)) if is_tracked else ()
                    yield _Visit(member, (*path, step), onward, covered, is_implied)

    def _shared_heirs(self, visit: _Visit) -> Iterator[_Visit]:
        was, now = (each.by_tag for each in self._heirs(visit.contrast))
        for tag in sorted(was.keys() & now.keys()):
            if contrast := self._travel.contrast((was[tag],), (now[tag],)):
                binds = self._forward.by_role(was[tag], now[tag])[1].schemas.dialect == "2.0"
                yield visit._replace(contrast=contrast, is_implied=visit.is_implied or not binds)

    def _lone_heirs(self, contrast: Contrast) -> Iterator[Effect]:
        old, new = self._heirs(contrast)
        sent, expected = self._forward.by_role(old, new)
        for tag in sorted(old.by_tag.keys() ^ new.by_tag.keys()):
            was, now = old.by_tag.get(tag), new.by_tag.get(tag)
            parents = sites(contrast.old, contrast.new, "discriminator")
            where = was.node.site if was else parents[0], now.node.site if now else parents[1]
            before, after = ((tag,), ()) if was else ((), (tag,))
            difference = SchemaDifference("heir", where, "discriminator", not now, not was, before, after)
            if tag not in sent.by_tag:
                yield Effect(difference)
            else:
                yield Effect(difference, Witness(tag) if expected.is_closed else _UNNAMED)

    def _effects_at(self, contrast: Contrast, way: tuple[Hop, ...], is_covered: bool) -> Iterator[Effect]:
        for case in cases_of(contrast):
            if case.difference.kind == "unclassed":  # which each alternative under it has too
                where = sites(contrast.old, contrast.new, case.difference.keyword)
                case = case._replace(difference=case.difference._replace(sites=where))
            if not is_covered and (shapes := self._forward.at_risk(contrast, case)):
                witness = self._witnesses.find(way, contrast, case, shapes)
                yield Effect(case.difference, witness or _doubt(contrast))
            elif case.difference.kind == "added" and case.pair:
                yield Effect(self._addition(case.difference, case.pair))
            elif _is_of_note(case) or self._backward.at_risk(contrast, case):
                yield Effect(case.difference)
        if "object" in contrast.old.shapes.keys() & contrast.new.shapes.keys() and not is_covered:
            yield from self._lone_heirs(contrast)
        if contrast.old.shapes and contrast.new.shapes:
            yield from (Effect(each) for keyword in _REMARKS for each in contrast.remark_differences(keyword))

    def _addition(self, added: SchemaDifference, pair: Pair) -> SchemaDifference:
        """It widens an object that was closed."""
        was_open = place_of(self._travel.comparison.old, pair.old.member(str(added.path[0]))).shapes
        return added._replace(widens=not was_open)


def _is_of_note(case: Case) -> bool:
    """Though no value is refused either way, as where `float` becomes `double`."""
    difference = case.difference
    is_reformatted = difference.keyword == "format" and difference.before and difference.after
    return difference.kind == "removed" or bool(is_reformatted)


def _doubt(contrast: Contrast) -> Unknown:
    schemas = in_place(contrast.old.schemas + contrast.new.schemas)
    return next((each.unknown for schema in schemas for each in schema.all_defects()), _NO_WITNESS)
