"""Compares the schemas of two contracts, and puts the differences into words."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from wireproof import Site, Unknown
from wireproof_plugins.builtin.breaking.compatibility.channels import Channel, DirectedComparer, TextChannel
from wireproof_plugins.builtin.breaking.compatibility.copies import Copies
from wireproof_plugins.builtin.breaking.compatibility.counterexamples import Counterexample
from wireproof_plugins.builtin.breaking.compatibility.effects import Effect, Effects
from wireproof_plugins.builtin.breaking.compatibility.inclusion import NEW, OLD, PARENT_KEYWORDS
from wireproof_plugins.builtin.breaking.compatibility.scalars import UNASSERTED_FORMATS
from wireproof_plugins.builtin.breaking.occurrences import Holder, Occurrence
from wireproof_plugins.builtin.breaking.renames import Rename, RenamedSchemas
from wireproof_plugins.builtin.breaking.subjects import Edit, Flow, Part
from wireproof_plugins.lib.base.json_values import canonical_json
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.schema.dialects import OTHER_INTEGER_FORMATS
from wireproof_plugins.lib.schema.model import Schema, Schemas
from wireproof_plugins.lib.schema.nodes import File, Node
from wireproof_plugins.lib.schema.outline import Outline, Outlines
from wireproof_plugins.lib.schema.translation import Hidden
from wireproof_plugins.lib.schema.validation import Validators
from wireproof_plugins.lib.schema_diff.comparing import Types
from wireproof_plugins.lib.schema_diff.differences import (
    Rest,
    SampleName,
    SchemaDifference,
    describe_types,
    describe_values,
)
from wireproof_plugins.lib.schema_diff.fingerprints import Side
from wireproof_plugins.lib.schema_diff.resolution import resolve
from wireproof_plugins.lib.schema_diff.value_sets import TYPES, ValueSet, resolve_bare_refs

_LONGEST = 48
_ADDED_FORMATS = frozenset({*UNASSERTED_FORMATS, *OTHER_INTEGER_FORMATS})
"""The formats that limit a value here, though `drift` does not assert them."""
_ANNOTATED_PARTS: dict[str, Part] = {
    "default": "default",
    "discriminator": "discriminator",
    "contentEncoding": "encoding",
    "contentMediaType": "encoding",
}

Written = Literal["json", "text", "joined text"]


class SchemaDiffer:
    """Compares the schemas of two contracts, and shares the work between their operations."""

    def __init__(self, old: Contract, new: Contract, renamed: Schemas | None = None) -> None:
        self._contracts = old, new
        self._schemas = old.version.schemas, renamed or new.version.schemas
        for schemas in self._schemas:
            schemas.formats = tuple(sorted({*schemas.formats, *_ADDED_FORMATS}))
        self._sides = Side(self._schemas[0]), Side(self._schemas[1])
        self.copies = Copies(*self._schemas)
        self.read_alike = self._sides[0].reads_like(self._sides[1])
        self._outlines = cache(lambda hidden: Outlines(Validators(hidden)))
        self._comparer = cache(
            lambda hidden: DirectedComparer(*self._sides, self.copies, self._outlines(hidden).validators)
        )
        self._effects = cache(self._new_effects)
        self._wordings: dict[object, tuple[Occurrence | None, Effect, SchemaDifference]] = {}
        """Each entry holds the objects whose ids are in its key, so that no others can get those ids."""
        self._renaming = cache(
            lambda renames: SchemaDiffer(old, new, RenamedSchemas(new.version.schemas, renames))
        )

    def with_old_names(self, schema: Schema, renames: frozenset[Rename]) -> tuple["SchemaDiffer", Schema]:
        """Return a differ that reads some new properties by their old names, and `schema` as it reads it."""
        differ = self._renaming(renames)
        differ.copies = self.copies  # It keeps the list of unread `$ref`s for the whole run.
        return differ, differ._schemas[1].at(schema.node, schema.scope)

    def is_copy(self, sites: tuple[Site, Site]) -> bool:
        """True if the two contracts have the same text at these sites, and in all that it refers to."""
        old, new = (contract.node_at(site) for contract, site in zip(self._contracts, sites, strict=True))
        return old is not None and new is not None and self.copies.are(old, new)

    def is_same_unknown(self, old: object, new: object) -> bool:
        """True if neither fact is known, for one reason, and the text that is to blame has not changed."""
        if not (isinstance(old, Unknown) and isinstance(new, Unknown) and old.cause == new.cause):
            return False
        was, now = (
            why.site and (node := contract.node_at(why.site)) and canonical_json(node.value)
            for contract, why in zip(self._contracts, (old, new), strict=True)
        )
        return was == now

    def outline(self, schema: Schema | None) -> Outline:
        return self._outlines("readOnly").of(schema)

    def value_sets(self, schema: Schema, type_: str) -> list[ValueSet]:
        """Return the alternatives of one type, for a schema that `effects` could compare."""
        side = self._sides[self._schemas.index(schema.schemas)]
        return resolve(side, resolve_bare_refs((schema,))).value_sets.get(type_, [])

    def effects(
        self,
        holder: Holder,
        schemas: tuple[Schema | None, Schema | None],
        sites: tuple[Site, Site],
        written: Written,
        types: Types = None,
        delimiter: str = "",
    ) -> list[Effect]:
        """Compare two schemas. An absent one admits anything, and is placed at its entry in `sites`.

        If the receiver expects an array as one text, it splits that at `delimiter`.
        """
        if schemas == (None, None):
            return []
        old, new = (
            schema or Schema(Node(True, File.in_memory(None, site.file), site.pointer), dialect)
            for schema, site, dialect in zip(schemas, sites, self._schemas, strict=True)
        )
        return self._effects(holder.flow, _hidden_in(holder), written, delimiter).of(old, new, types)

    def changes(
        self,
        holder: Holder,
        schemas: tuple[Schema | None, Schema | None],
        sites: tuple[Site, Site],
        written: Written,
    ) -> Iterator[Occurrence]:
        return self.described(holder, self.effects(holder, schemas, sites, written))

    def described(self, holder: Holder, effects: Sequence[Effect]) -> Iterator[Occurrence]:
        """Yield one change for each edit among the effects."""
        # Adding or removing a property also changes what is required or allowed, but it is one edit.
        harmful = {effect.path for effect in effects if isinstance(effect.harm, Counterexample)}
        gone = {effect.path: effect.difference for effect in effects if effect.difference.kind == "removed"}
        for effect in effects:
            difference, harm, path = effect.difference, effect.harm, effect.path
            if difference.keyword == "xml":  # It matters only in an XML body, whose layout is compared apart.
                continue
            if harm is None and difference.kind in ("added", "required") and path in harmful:
                continue
            if path in gone and difference.kind in ("removed", "required", "type"):
                if (path in harmful) != isinstance(harm, Counterexample) or (
                    harm is None and difference.kind != "removed"
                ):
                    continue
                difference = gone[path]
            if found := self._worded(holder.flow, effect, difference):
                yield replace(
                    found,
                    operation=holder.operation,
                    holder=holder.name,
                    slot=holder.slot,
                    response_key=holder.response_key,
                    path=path,
                    is_unrecorded=found.is_unrecorded or effect.is_embedded,
                )

    def _worded(self, flow: Flow, effect: Effect, edit: SchemaDifference) -> Occurrence | None:
        """Put an effect into words, once for all the operations that it reaches.

        `edit` is the effect's own difference or, if its property was removed, that removal.
        """
        own, last = effect.difference, effect.path[-1:]
        key = flow, id(edit), id(own), id(effect.harm), last, last and type(last[0])
        if (known := self._wordings.get(key)) is None:
            difference = edit._replace(path=last, narrows=own.narrows, widens=own.widens)
            words = _describe(difference)
            found = _occurrence(Holder("", flow=flow), difference, effect.harm, words) if words else None
            known = self._wordings[key] = found, effect, edit
        return known[0]

    def _new_effects(self, flow: Flow, hidden: Hidden, written: Written, delimiter: str) -> Effects:
        comparer = self._comparer(hidden)
        channel = (
            Channel(comparer)
            if written == "json"
            else TextChannel(
                comparer, self._outlines(hidden), joins=written == "joined text", delimiter=delimiter
            )
        )
        return Effects(
            channel,
            OLD if flow == "sent" else NEW,
            lambda is_text: self._effects(flow, hidden, "text" if is_text else "json", ""),
        )


def _hidden_in(holder: Holder) -> Hidden:
    """Return the mark of the properties that do not travel in a message.

    A webhook is a request, so it may carry what is `writeOnly`. The server sends it, so it may also carry
    what is `readOnly`. The reverse holds of its response.
    """
    if holder.is_callback:
        return ""
    return "readOnly" if holder.flow == "sent" else "writeOnly"


class _Wording(NamedTuple):
    part: Part
    edit: Edit
    before: str
    after: str
    summary: str
    key: str = ""
    """The words that its id is made from, if they are not `before` and `after`."""


def _occurrence(holder: Holder, difference: SchemaDifference, harm: Any, words: _Wording) -> Occurrence:
    is_proven = isinstance(harm, Counterexample)
    narrows, widens = (
        (is_proven, difference.widens) if holder.flow == "sent" else (difference.narrows, is_proven)
    )
    part, edit, before, after, summary, key = words
    text = canonical_json(harm.value) if is_proven else ""
    if 0 < len(text) <= _LONGEST and difference.kind in ("bound", "multiple", "pattern", "annotation"):
        summary += f", so {text} is {'refused' if holder.flow == 'sent' else 'allowed'}"
    was_closed = difference.kind == "added" and difference.widens
    occurrence = holder.change(
        *(part, edit, difference.sites, before, after, summary),
        counterexample=_shortened(text) if is_proven else None,
        key=key or f"{before} {after}",
        keyword=difference.keyword,
        extends_enum=difference.kind == "values" and difference.widens and bool(difference.after),
        narrows=narrows,
        widens=widens and not was_closed,
        was_closed=was_closed,
        doubt=harm.reason if isinstance(harm, Unknown) else None,
    )
    # Recorded calls are judged as `drift` judges them, and it does not assert these formats.
    is_unseen = difference.keyword in ("contentEncoding", "discriminator") or (
        not _ADDED_FORMATS.isdisjoint(map(str, difference.after))
        and "format" in (difference.keyword, *difference.after)
    )
    return replace(occurrence, edited_at=difference.edited_at, is_unrecorded=is_unseen)


def _describe(difference: SchemaDifference) -> _Wording | None:
    before, after, keyword = difference.before, difference.after, difference.keyword
    name = difference.path[-1] if difference.path else ""
    match difference.kind:
        case "added":
            return _Wording("property", "added", f"no property {name}", f"optional property {name}", "is new")
        case "removed":
            return _Wording(
                "property",
                "removed",
                f"property {name}",
                f"no property {name}",
                f"no longer has the property {name}",
            )
        case "required":
            needs = f"{name} not required", f"{name} required"
            if difference.narrows:
                return _Wording("property", "changed", *needs, f"now requires {name}")
            return _Wording("property", "changed", needs[1], needs[0], f"no longer requires {name}")
        case "type":
            return _describe_type_change(difference)
        case "values":
            return _describe_enum_change(difference)
        case "bound":
            return _describe_replacement("constraint", " ".join(before), " ".join(after))
        case "multiple" | "pattern":
            part: Part = "format" if keyword == "format" and before and after else "constraint"
            return _describe_replacement(
                part, *(f"{keyword} {_listed(values)}" if values else "" for values in (before, after))
            )
        case "unique":
            return _describe_replacement(
                "constraint",
                *(keyword if is_unique else "" for is_unique in (difference.widens, difference.narrows)),
            )
        case "alternative":
            if difference.narrows:
                words = (
                    "one more alternative",
                    "no alternative like it",
                    "no longer allows one of its alternatives",
                )
                return _Wording("constraint", "changed", *words, "an alternative none like it")
            words = "only the other alternatives", "this one too", "is a new alternative"
            return _Wording("constraint", "changed", *words, "no such alternative a new one")
        case "subtype":
            return _describe_replacement(
                "constraint", *(f"subtype {tags[0]}" if tags else "" for tags in (before, after))
            )
        case "unread":
            return _Wording(
                "constraint", "changed", f"the old {keyword}", f"the new {keyword}", "cannot be compared"
            )
        case "annotation":
            return _describe_annotation_change(difference)
    keyword = PARENT_KEYWORDS.get(keyword, keyword) or "schema"
    return _Wording(
        "constraint", "changed", f"the old {keyword}", f"the new {keyword}", f"changes what {keyword} admits"
    )


def _describe_replacement(part: Part, before: str, after: str) -> _Wording:
    if before and after:
        return _Wording(part, "changed", before, after, f"has {after} in place of {before}")
    edit: Edit = "changed" if part in ("constraint", "encoding") else "added" if after else "removed"
    name = (before or after).partition(" ")[0]
    return _Wording(
        part,
        edit,
        before or f"no {name}",
        after or f"no {name}",
        f"now has {after}" if after else f"no longer has {before}",
    )


def _describe_type_change(difference: SchemaDifference) -> _Wording:
    was, now = difference.before, difference.after
    before, after, name = _types(was), _types(now), difference.path[-1:]
    if name and not (was and now) and (name[0] is Rest.PROPERTIES or isinstance(name[0], str)):
        what = "other properties" if name[0] is Rest.PROPERTIES else name[0]
        what = f"names such as {what}" if isinstance(what, SampleName) else what
        before, after = (f"{what} {'allowed' if types else 'forbidden'}" for types in (was, now))
        summary = f"{'now' if now else 'no longer'} allows {what}"
    elif {*was} ^ {*now} == {"null"}:
        summary = "may now be null" if difference.widens else "may no longer be null"
    else:
        summary = f"is now {after}, and was {before}"
    return _Wording("constraint", "changed", before, after, summary)


def _types(types: tuple[str, ...]) -> str:
    return describe_types(sorted(types, key=TYPES.index), " or ", anything="anything", nothing="nothing")


def _describe_enum_change(difference: SchemaDifference) -> _Wording:
    was, now = set(difference.before), set(difference.after)
    if not was:
        words = "any value", f"only {_listed(now)}", f"is now limited to {_listed(now)}"
    elif not now:
        words = f"only {_listed(was)}", "any value", f"is no longer limited to {_listed(was)}"
    elif difference.narrows:
        words = f"{(lost := _listed(was - now))} allowed", f"{lost} not allowed", f"no longer allows {lost}"
    else:
        words = f"{(gained := _listed(now - was))} not allowed", f"{gained} allowed", f"now allows {gained}"
    return _Wording("constraint", "changed", *words)


def _describe_annotation_change(difference: SchemaDifference) -> _Wording | None:
    was, now, keyword = difference.before, difference.after, difference.keyword
    if keyword == "deprecated":
        is_new = True in now and True not in was
        return (
            _Wording("property", "deprecated", "not deprecated", "deprecated", "is deprecated")
            if is_new
            else None
        )
    if keyword == "contentMediaType" and not (was and now):  # Before OpenAPI 3.1 it could not be said.
        return None
    if keyword == "discriminator":  # Swagger gives only the property's name.
        if now and (lost := _mapped_tags(was) - _mapped_tags(now)):
            tags = f"discriminator value {_listed(lost)}"
            return _Wording("discriminator", "changed", tags, f"no {tags}", f"no longer has the {tags}")
        was, now = (
            tuple(
                discriminator.get("propertyName") if isinstance(discriminator, dict) else discriminator
                for discriminator in side
            )
            for side in (was, now)
        )
    name = "encoding" if keyword == "contentEncoding" else keyword  # It may be written `format: byte`.
    before, after = (
        f"{name} {_listed(map(canonical_json, values))}" if values else "" for values in (was, now)
    )
    if canonical_json(list(was)) == canonical_json(list(now)):
        return None
    return _describe_replacement(_ANNOTATED_PARTS[keyword], before, after)


def _mapped_tags(discriminators: tuple[Any, ...]) -> set[str]:
    """Return the discriminator values that need a mapping, because they differ from their schema's name."""
    mappings = (
        discriminator.get("mapping") for discriminator in discriminators if isinstance(discriminator, dict)
    )
    pairs = (pair for mapping in mappings if isinstance(mapping, dict) for pair in mapping.items())
    return {tag for tag, target in pairs if tag != str(target).rpartition("/")[2]}


def _listed(texts: Iterable[str]) -> str:
    return describe_values(texts, _shortened)


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."
