"""Compares the schemas of two contracts, with all work shared between their operations."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from wireproof import Site, Unknown
from wireproof_plugins.builtin.breaking.compatibility.channels import AsText, Directed, Travel
from wireproof_plugins.builtin.breaking.compatibility.copies import Copies
from wireproof_plugins.builtin.breaking.compatibility.counterexamples import Witness
from wireproof_plugins.builtin.breaking.compatibility.effects import Effect, Effects
from wireproof_plugins.builtin.breaking.compatibility.inclusion import HEADS, NEW, OLD
from wireproof_plugins.builtin.breaking.compatibility.scalars import FURTHER_FORMATS
from wireproof_plugins.builtin.breaking.occurrences import Holder, Occurrence
from wireproof_plugins.builtin.breaking.subjects import Edit, Part
from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.base.text import some_of
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.nodes import File, Node
from wireproof_plugins.lib.schema.outline import Outline, Outlines
from wireproof_plugins.lib.schema.validation import Validators
from wireproof_plugins.lib.schema_diff.comparing import Types
from wireproof_plugins.lib.schema_diff.differences import Rest, SchemaDifference
from wireproof_plugins.lib.schema_diff.fingerprints import Side
from wireproof_plugins.lib.schema_diff.value_sets import TYPES

_SHOWN, _LONGEST = 5, 48
_XML = Unknown("the names and nesting of XML elements are not compared", cause="xml")

Written = Literal["json", "text", "joined text"]


class Values:
    def __init__(self, old: Contract, new: Contract) -> None:
        self._schemas = old.version.schemas, new.version.schemas
        for each in self._schemas:
            each.formats = (*each.formats, *FURTHER_FORMATS)
        self._sides = Side(self._schemas[0]), Side(self._schemas[1])
        self.copies = Copies(*self._schemas)
        self.read_alike = self._sides[0].reads_like(self._sides[1])
        self._outlines = {
            "sent": Outlines(Validators("readOnly")),
            "received": Outlines(Validators("writeOnly")),
        }
        self._comparison = cache(
            lambda flow: Directed(*self._sides, self.copies, self._outlines[flow].validators)
        )
        self._effects = cache(self._new_effects)

    def outline(self, schema: Schema | None) -> Outline:
        return self._outlines["sent"].of(schema)

    def effects(
        self,
        holder: Holder,
        schemas: tuple[Schema | None, Schema | None],
        sites: tuple[Site, Site],
        written: Written,
        types: Types = None,
    ) -> list[Effect]:
        """`sites` hold the schemas. One that is absent admits anything."""
        if schemas == (None, None):
            return []
        old, new = (
            schema or Schema(Node(True, File.in_memory(None, site.file), site.pointer), dialect)
            for schema, site, dialect in zip(schemas, sites, self._schemas, strict=True)
        )
        return self._effects(holder.flow, written).of(old, new, types)

    def changes(
        self,
        holder: Holder,
        schemas: tuple[Schema | None, Schema | None],
        sites: tuple[Site, Site],
        written: Written,
    ) -> Iterator[Occurrence]:
        return schema_changes(holder, self.effects(holder, schemas, sites, written))

    def _new_effects(self, flow: str, written: Written) -> Effects:
        comparison = self._comparison(flow)
        travel = (
            Travel(comparison)
            if written == "json"
            else AsText(comparison, self._outlines[flow], joins=written == "joined text")
        )
        return Effects(travel, OLD if flow == "sent" else NEW)


class _Words(NamedTuple):
    part: Part
    edit: Edit
    before: str
    after: str
    summary: str


def schema_changes(
    holder: Holder, effects: Sequence[Effect], *, is_xml: bool = False
) -> Iterator[Occurrence]:
    # A property that comes or goes, and so changes what is required or allowed, is one edit.
    harmful = {each.difference.path for each in effects if isinstance(each.harm, Witness)}
    gone = {each.difference.path: each.difference for each in effects if each.difference.kind == "removed"}
    for difference, harm in effects:
        path = difference.path
        if difference.keyword == "xml":
            yield from [holder.undecided("constraint", difference.sites, _XML)] if is_xml else ()
            continue
        if harm is None and path in harmful and difference.kind in ("added", "required"):
            continue
        if path in gone and difference.kind in ("removed", "required", "type"):
            if (path in harmful) != isinstance(harm, Witness) or (
                harm is None and difference.kind != "removed"
            ):
                continue
            difference = gone[path]._replace(narrows=difference.narrows, widens=difference.widens)
        if words := _words(difference):
            yield _occurrence(holder, difference, harm, words)


def _occurrence(holder: Holder, difference: SchemaDifference, harm: Any, words: _Words) -> Occurrence:
    is_proven = isinstance(harm, Witness)
    narrows, widens = (
        (is_proven, difference.widens) if holder.flow == "sent" else (difference.narrows, is_proven)
    )
    part, edit, before, after, summary = words
    if (
        is_proven
        and difference.kind in ("bound", "multiple", "pattern")
        and len(text := canonical_json(harm.value)) <= _LONGEST
    ):
        summary += f", so {text} is {'refused' if holder.flow == 'sent' else 'allowed'}"
    was_closed = difference.kind == "added" and difference.widens
    occurrence = holder.change(
        *(part, edit, difference.sites, before, after, summary),
        narrows=narrows,
        widens=widens and not was_closed,
        was_closed=was_closed,
        doubt=harm.reason if isinstance(harm, Unknown) else None,
    )
    # Calls are judged as `drift` judges them.
    is_unseen = difference.keyword == "format" and not FURTHER_FORMATS.keys().isdisjoint(difference.after)
    return replace(occurrence, path=difference.path, is_unrecorded=is_unseen)


def _words(difference: SchemaDifference) -> _Words | None:
    before, after, keyword = difference.before, difference.after, difference.keyword
    name = difference.path[-1] if difference.path else ""
    match difference.kind:
        case "added":
            return _Words("property", "added", f"no property {name}", f"optional property {name}", "is new")
        case "removed":
            return _Words("property", "removed", f"property {name}", f"no property {name}", f"loses {name}")
        case "required":
            needs = f"{name} not required", f"{name} required"
            if difference.narrows:
                return _Words("property", "changed", *needs, f"now requires {name}")
            return _Words("property", "changed", needs[1], needs[0], f"no longer requires {name}")
        case "type":
            return _retyped(difference)
        case "values":
            return _relisted(difference)
        case "bound":
            return _replaced("constraint", " ".join(before), " ".join(after))
        case "multiple" | "pattern":
            part: Part = "format" if keyword == "format" and before and after else "constraint"
            return _replaced(
                part, *(f"{keyword} {_listed(each)}" if each else "" for each in (before, after))
            )
        case "unique":
            return _replaced(
                "constraint", *(keyword if each else "" for each in (difference.widens, difference.narrows))
            )
        case "alternative":
            if difference.narrows:
                return _Words(
                    "constraint", "changed", "an alternative", "none like it", "loses an alternative"
                )
            return _Words("constraint", "changed", "no such alternative", "a new one", "is a new alternative")
        case "heir":
            return _replaced(
                "constraint", *(f"subtype {each[0]}" if each else "" for each in (before, after))
            )
        case "remark":
            return _remarked(difference)
    keyword = HEADS.get(keyword, keyword) or "schema"
    return _Words(
        "constraint", "changed", f"the old {keyword}", f"the new {keyword}", f"changes what {keyword} admits"
    )


def _replaced(part: Part, before: str, after: str) -> _Words:
    if before and after:
        return _Words(part, "changed", before, after, f"has {after} in place of {before}")
    edit: Edit = "changed" if part == "constraint" else "added" if after else "removed"
    name = (before or after).partition(" ")[0]
    return _Words(
        part,
        edit,
        before or f"no {name}",
        after or f"no {name}",
        f"gains {after}" if after else f"loses {before}",
    )


def _retyped(difference: SchemaDifference) -> _Words:
    was, now = difference.before, difference.after
    before, after, name = _types(was), _types(now), difference.path[-1:]
    if name and not (was and now) and (name[0] is Rest.PROPERTIES or isinstance(name[0], str)):
        what = "other properties" if name[0] is Rest.PROPERTIES else name[0]
        before, after = (f"{what} {'allowed' if each else 'forbidden'}" for each in (was, now))
        summary = f"{'now' if now else 'no longer'} allows {what}"
    elif {*was} ^ {*now} == {"null"}:
        summary = "may now be null" if difference.widens else "may no longer be null"
    else:
        summary = f"is now {after}, and was {before}"
    return _Words("constraint", "changed", before, after, summary)


def _types(types: tuple[str, ...]) -> str:
    if len(types) == len(TYPES):
        return "anything"
    return (
        " or ".join(each for each in TYPES if each in types and (each != "integer" or "number" not in types))
        or "nothing"
    )


def _relisted(difference: SchemaDifference) -> _Words:
    was, now = set(difference.before), set(difference.after)
    if not was:
        words = "any value", f"only {_listed(now)}", f"is now limited to {_listed(now)}"
    elif not now:
        words = f"only {_listed(was)}", "any value", f"is no longer limited to {_listed(was)}"
    elif difference.narrows:
        words = f"{(lost := _listed(was - now))} allowed", f"{lost} not allowed", f"no longer allows {lost}"
    else:
        words = f"{(gained := _listed(now - was))} not allowed", f"{gained} allowed", f"now allows {gained}"
    return _Words("constraint", "changed", *words)


def _remarked(difference: SchemaDifference) -> _Words | None:
    was, now, keyword = difference.before, difference.after, difference.keyword
    if keyword == "deprecated":
        is_new = True in now and True not in was
        return (
            _Words("property", "deprecated", "not deprecated", "deprecated", "is deprecated")
            if is_new
            else None
        )
    if keyword == "discriminator":  # Swagger gives the property's name alone
        if now and (lost := _mapped(was) - _mapped(now)):
            tags = f"discriminator value {_listed(lost)}"
            return _Words("discriminator", "changed", tags, f"no {tags}", f"loses {tags}")
        was, now = (
            tuple(it.get("propertyName") if isinstance(it, dict) else it for it in each)
            for each in (was, now)
        )
    before, after = (f"{keyword} {_listed(map(canonical_json, each))}" if each else "" for each in (was, now))
    if canonical_json(list(was)) == canonical_json(list(now)):
        return None
    return _replaced("default" if keyword == "default" else "discriminator", before, after)


def _mapped(discriminators: tuple[Any, ...]) -> set[str]:
    """The values that say other than the name of their schema, which needs no mapping."""
    mappings = (each.get("mapping") for each in discriminators if isinstance(each, dict))
    pairs = (pair for each in mappings if isinstance(each, dict) for pair in each.items())
    return {tag for tag, target in pairs if tag != str(target).rpartition("/")[2]}


def _listed(texts: Iterable[str]) -> str:
    return some_of(
        [text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..." for text in sorted(texts)], _SHOWN
    )
