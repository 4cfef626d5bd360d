"""Finds the changes in the parameters of a request, and in the headers of a response."""

import re
from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from wireproof import Site, Unknown
from wireproof_plugins.builtin.breaking.compatibility.candidates import listed_values
from wireproof_plugins.builtin.breaking.compatibility.effects import Effect
from wireproof_plugins.builtin.breaking.compatibility.strings import string_in
from wireproof_plugins.builtin.breaking.occurrences import Holder, Occurrence, Sites, first_unknown, slot_of
from wireproof_plugins.builtin.breaking.schemas import SchemaDiffer, Written
from wireproof_plugins.builtin.breaking.subjects import Part
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.http.syntax import is_json_type
from wireproof_plugins.lib.openapi.model import Encoding, Parameter
from wireproof_plugins.lib.openapi.styles import is_spread
from wireproof_plugins.lib.schema.model import Schema, in_place

_DELIMITERS = {",": "commas", " ": "spaces", "|": "pipes", "\t": "tabs", ".": "dots"}

Slots = Mapping[str, Parameter]


def parameter_changes(
    differ: SchemaDiffer, within: Holder, old: Slots, new: Slots, owners: Sites, implied: Collection[str] = ()
) -> Iterator[Occurrence]:
    """Yield the changes between two sets of parameters or headers.

    `implied` are the slots that clients already filled for the old contract's security schemes.
    """
    old, new = _expand_objects(differ, old, new), _expand_objects(differ, new, old)
    part: Part = "header" if within.response_key else "parameter"
    for slot in sorted(old.keys() | new.keys()):
        was, now = old.get(slot), new.get(slot)
        either = now or old[slot]
        name = f"{within.name} header {either.name}" if within.response_key else either.label
        holder = within._replace(name=name, slot=slot)
        if was and now:
            yield from _single_parameter_changes(differ, holder, part, was, now)
        elif isinstance(either.required, Unknown):
            yield holder.undecided(
                part, (owners[0], either.site) if now else (either.site, owners[1]), either.required
            )
        elif now:
            need = "required" if now.required else "optional"
            narrows = either.required and slot not in implied
            yield holder.added(
                part, (owners[0], now.site), f"{need} {part}", f"is new, and {need}", narrows=narrows
            )
        else:
            yield holder.removed(part, (either.site, owners[1]), part, widens=either.required)


def style_changes(
    differ: SchemaDiffer,
    holder: Holder,
    encodings: tuple[Encoding, Encoding],
    schemas: tuple[Schema | None, Schema | None],
    sites: Sites,
) -> Iterator[Occurrence]:
    was, now = (differ.outline(schema).types - {"null"} for schema in schemas)
    defects = encodings[0].defect, encodings[1].defect
    if was & now & {"array", "object"} and defects != (None, None) and not differ.is_same_unknown(*defects):
        yield holder.undecided("style", sites, first_unknown(*defects))
        return
    for type_ in sorted(was & now) or ["string"]:
        if (before := _describe_style(encodings[0], type_)) != (
            after := _describe_style(encodings[1], type_)
        ):
            yield restyling(holder, sites, before, after)
            return
    for before, after in zip(*map(_inner_delimiters, schemas), strict=False):
        if before != after:
            words = (
                f"inner {_describe_style(Encoding('simple', False, delimiter), 'array')}"
                for delimiter in (before, after)
            )
            yield restyling(holder, sites, *words)


def emptiness_changes(
    differ: SchemaDiffer,
    holder: Holder,
    encodings: tuple[Encoding, Encoding],
    schema: Schema | None,
    sites: Sites,
) -> Iterator[Occurrence]:
    """Yield a change if a value may no longer be empty. `schema` is the new one."""
    old, new = encodings
    if not old.allow_empty or new.allow_empty:
        return
    if new.empty_forbidden_at or not differ.outline(schema).accepts(""):
        words = "allowEmptyValue", "no allowEmptyValue", "may no longer be empty"
        yield holder.change("constraint", "changed", sites, *words, narrows=True)


def _inner_delimiters(schema: Schema | None) -> Iterator[str]:
    """Yield the delimiter of each nested array, which Swagger sets for each level."""
    while schema and (schema := schema.parts.get("items")) and schema.delimiter and "items" in schema.parts:
        yield schema.delimiter


def _single_parameter_changes(
    differ: SchemaDiffer, holder: Holder, part: Part, old: Parameter, new: Parameter
) -> Iterator[Occurrence]:
    sites, schemas = (old.site, new.site), (_schema_of(old), _schema_of(new))
    unread = _why_unread(old), _why_unread(new)
    if unread != (None, None) and not differ.is_same_unknown(*unread):
        yield holder.undecided(part, sites, first_unknown(*unread))
        return
    if old.location != "path" and not differ.is_same_unknown(old.required, new.required):
        yield from holder.required_changes(part, sites, old.required, new.required)
    yield from holder.deprecation_changes(part, sites, old.deprecated, new.deprecated)
    before, after = _document_type(old), _document_type(new)
    if before == after == "":
        yield from style_changes(differ, holder, (old.encoding, new.encoding), schemas, sites)
    elif before != after and not differ.outline(schemas[0]).types <= {"number", "boolean", "null"}:
        yield restyling(holder, sites, before or "a style", after or "a style")
    yield from emptiness_changes(differ, holder, (old.encoding, new.encoding), schemas[1], sites)
    if old.encoding.allow_reserved and not new.encoding.allow_reserved:
        yield holder.removed("style", sites, "allowReserved", "no longer has allowReserved")
    is_paired = old.encoding.style == "deepObject" or (
        old.encoding.explode and old.location in ("query", "cookie")
    )
    received_as = after if holder.flow == "sent" else before
    written: Written = "json" if received_as == "JSON" else "text" if is_paired else "joined text"
    effects = differ.effects(
        holder, schemas, sites, written, delimiter=_splitting_delimiter(differ, holder, old, new)
    )
    yield from _splitting_changes(differ, holder, old, new, effects)
    if old.location == "path":
        effects = [effect for effect in effects if not _is_about_emptiness(effect)]
    # In Swagger a parameter is its own schema, and its deprecation was reported above.
    yield from differ.described(
        holder,
        [
            effect
            for effect in effects
            if effect.difference.keyword != "deprecated" or effect.path or not new.deprecated
        ],
    )


def split_field_changes(
    differ: SchemaDiffer, holder: Holder, old: Parameter, new: Parameter
) -> Iterator[Occurrence]:
    """Yield the changes in a form field, if one side means a string and the other splits it."""
    if delimiter := _splitting_delimiter(differ, holder, old, new):
        effects = differ.effects(
            holder, (old.schema, new.schema), (old.site, new.site), "joined text", delimiter=delimiter
        )
        yield from _splitting_changes(
            differ, holder._replace(name=f"{holder.name} field {old.name}"), old, new, effects
        )
        for change in differ.described(holder, effects):
            yield replace(change, path=(old.name, *(change.path or ())))


def _splitting_changes(
    differ: SchemaDiffer, holder: Holder, old: Parameter, new: Parameter, effects: list[Effect]
) -> Iterator[Occurrence]:
    """Yield a change if every string is still valid, but one that holds a delimiter now means several."""
    delimiter = _splitting_delimiter(differ, holder, old, new)
    sender, receiver = (old, new) if holder.flow == "sent" else (new, old)
    if delimiter and all(effect.harm is None for effect in effects) and _may_hold(differ, sender, delimiter):
        words = "plain text", _describe_style(receiver.encoding, "array")
        was, now = words if sender is old else words[::-1]
        yield holder.change(
            "style", "changed", (old.site, new.site), was, now, f"is written as {now}, and was as {was}"
        )


def _splitting_delimiter(differ: SchemaDiffer, holder: Holder, old: Parameter, new: Parameter) -> str:
    """Return the delimiter at which the receiver splits what the sender means as one string, if it does."""
    sender, receiver = (old, new) if holder.flow == "sent" else (new, old)
    sent, expected = (differ.outline(parameter.schema).types for parameter in (sender, receiver))
    encoding = receiver.encoding
    is_joined = not encoding.explode or receiver.location in ("path", "header")
    splits = is_joined and "array" in expected and "string" not in expected and "array" not in sent
    return encoding.delimiter if splits and not sender.media else ""


def _may_hold(differ: SchemaDiffer, parameter: Parameter, delimiter: str) -> bool:
    return parameter.schema is not None and any(
        any(delimiter in text for text in listed)
        if (listed := listed_values(strings)) is not None
        else string_in(strings, [re.escape(delimiter)]) is not None
        for strings in differ.value_sets(parameter.schema, "string")
    )


def restyling(holder: Holder, sites: Sites, before: str, after: str) -> Occurrence:
    """Return the break of a value that is now written in another way."""
    return holder.change(
        "style",
        "changed",
        sites,
        before,
        after,
        f"is written as {after}, and was as {before}",
        narrows=True,
        widens=True,
    )


def _is_about_emptiness(effect: Effect) -> bool:
    """True if `minLength: 1` was added or removed. A path variable is never empty in any case."""
    difference = effect.difference
    return not effect.path and {difference.before, difference.after} == {(), ("minLength", "1")}


def _why_unread(parameter: Parameter) -> Unknown | None:
    """Return why nothing is known of a parameter's value, as for a header behind a lost `$ref`."""
    if parameter.media:
        return parameter.media.unread
    return parameter.required if isinstance(parameter.required, Unknown) and not parameter.schema else None


def _schema_of(parameter: Parameter) -> Schema | None:
    return parameter.media.schema if parameter.media else parameter.schema


def _document_type(parameter: Parameter) -> str:
    name = media_type_of(parameter.media.name) if parameter.media else ""
    return "JSON" if is_json_type(name) else "" if name == "text/plain" else name


def _expand_objects(differ: SchemaDiffer, own: Slots, other: Slots) -> Slots:
    """Replace each exploded object that the other side lacks by the query parameters that it is sent as."""
    slots = dict(own)
    for slot, parameter in own.items():
        outline = (
            differ.outline(parameter.schema) if slot not in other and parameter.location == "query" else None
        )
        if parameter.schema and outline and outline.properties and is_spread(parameter.encoding, outline):
            del slots[slot]
            applied = in_place([parameter.schema], certain=True)
            required = {name for schema in applied for name in schema.assertions.get("required", ())}
            for name, member in outline.properties.items():
                site: Site = member.roots[0].node.site
                need = parameter.required if name in required else False
                slots.setdefault(
                    slot_of("query", name, []),
                    replace(parameter, name=name, site=site, required=need, schema=member.roots[0]),
                )
    return slots


def _describe_style(encoding: Encoding, type_: str) -> str:
    """Describe how a value of a type is written. Two styles that write it alike get the same words."""
    style, delimiter = encoding.style, encoding.delimiter
    prefix = f"{style} style" if style in ("label", "matrix") else ""
    if type_ not in ("array", "object"):
        return prefix or "plain text"
    if style == "deepObject":
        return "deepObject style"
    if encoding.explode and style not in ("simple", "label"):
        form = "a pair for each member"
    else:
        delimiter = "." if encoding.explode and style == "label" else delimiter
        members = "name=value members" if encoding.explode and type_ == "object" else "members"
        form = f"{members} joined by {_DELIMITERS.get(delimiter, delimiter)}"
    return ", ".join(filter(None, (prefix, form)))
