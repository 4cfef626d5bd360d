"""Checks one object of a contract against the table of its fields. One mistake gives one flaw."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from wireproof_plugins.lib.base.json_values import last_step
from wireproof_plugins.lib.base.misspellings import likely_meant
from wireproof_plugins.lib.contract_facts.plain_values import EXTENSIBLE_KEYS, PLAIN_VALUES, described
from wireproof_plugins.lib.contract_facts.subjects import Flaw, FlawKind
from wireproof_plugins.lib.openapi.specification import (
    SCHEMA_KEYWORDS,
    FieldSpec,
    ObjectKind,
    kinds_in,
    version_name,
)
from wireproof_plugins.lib.schema.compiled import as_key
from wireproof_plugins.lib.schema.nodes import Node

# Advice for a field, or a value of one, that belongs to another version. The keys are `KIND FIELD [VALUE]`.
_IN_SWAGGER = {
    "document servers": "Use 'host', 'basePath' and 'schemes'",
    "document components": "Use 'definitions', 'parameters', 'responses' and 'securityDefinitions'",
    "operation requestBody": "Use a parameter with 'in: body' or 'in: formData'",
    "response content": "Use 'schema', with 'produces' on the operation",
    "schema nullable": "Use 'x-nullable'",
    "schema discriminator an object": "Give only the property's name",
    "scheme type 'http'": "Use 'type: basic', or an 'apiKey' in the Authorization header",
    **dict.fromkeys(("parameter style", "parameter explode"), "Use 'collectionFormat'"),
    **dict.fromkeys(("parameter schema", "header schema"), "Write its keywords one level up"),
}
_IN_OPENAPI_3 = {
    **dict.fromkeys(("document host", "document basePath", "document schemes"), "Use 'servers'"),
    **dict.fromkeys(("document consumes", "document produces"), "Name media types under each 'content'"),
    "document definitions": "Move it to 'components.schemas'",
    "document parameters": "Move it to 'components.parameters'",
    "document responses": "Move it to 'components.responses'",
    "document securityDefinitions": "Move it to 'components.securitySchemes'",
    "operation consumes": "Name the media types under 'requestBody.content'",
    "operation produces": "Name the media types under each response's 'content'",
    "operation schemes": "Use 'servers'",
    "parameter collectionFormat": "Use 'style' and 'explode'",
    **dict.fromkeys(("parameter in 'body'", "parameter in 'formData'"), "Use 'requestBody'"),
    **dict.fromkeys(("response schema", "response examples"), "Move it under 'content' and a media type"),
    "schema type 'file'": "Use 'type: string' with 'format: binary'",
    "schema discriminator a string": "Give the name as 'propertyName'",
    "scheme type 'basic'": "Use 'type: http' with 'scheme: basic'",
    **dict.fromkeys(
        ("scheme flow", "scheme authorizationUrl", "scheme tokenUrl", "scheme scopes"), "Use 'flows'"
    ),
}
_IN_ANY = {
    **dict.fromkeys(("schema required true", "schema required false"), "List required names in the parent"),
}
_BEFORE_3_1 = {
    "schema const": "Use an 'enum' of one value",
    "schema examples": "Use 'example'",
    "schema type a list": "Give one type, with 'nullable: true' for null, or use 'oneOf'",
    "schema type 'null'": "Use 'nullable: true'",
    **dict.fromkeys(
        ("schema exclusiveMinimum a number", "schema exclusiveMaximum a number"),
        "Put the number in 'minimum' or 'maximum', and set this to true",
    ),
}
_SINCE_3_1 = {
    "schema items a list": "Use 'prefixItems' for a tuple",
    **dict.fromkeys(
        ("schema exclusiveMinimum true", "schema exclusiveMaximum true"), "Give the bound itself here"
    ),
}
_ADVICE = {
    "2.0": _IN_ANY | _BEFORE_3_1 | _IN_SWAGGER,
    "3.0": _IN_ANY | _BEFORE_3_1 | _IN_OPENAPI_3,
    **dict.fromkeys(("3.1", "3.2"), _IN_ANY | _SINCE_3_1 | _IN_OPENAPI_3),
}


def flaw(
    kind: FlawKind,
    node: Node,
    expected: str,
    observed: str,
    advice: str,
    *,
    forbidden: bool = True,
    field: str = "",
) -> Flaw:
    # What an extension holds, as `x-webhooks` does, is not the specification's to forbid.
    forbidden = forbidden and not node.pointer.startswith("/x-")
    return Flaw(kind, expected, observed, advice, forbidden, field, place=node.pointer, site=node.site)


def flaws_in(kind: ObjectKind, node: Node) -> Iterator[Flaw]:
    """Yield the flaws of an object's own fields. The objects that it holds are checked in their turn."""
    owner: dict[str, Any] = node.value
    misplaced, simple = [], _simple_fields(kind)
    for key, value in owner.items():
        if key in simple:
            if not simple[key](value):
                yield from _field_flaws(kind, node, key, kind.fields[key][0])
        elif key in kind.fields:
            if spec := kind.spec_for(key, owner):
                yield from _field_flaws(kind, node, key, spec)
            elif _is_decided(kind, key, owner):
                misplaced.append(key)
    is_open = kind.name == "schema" and kind.version >= "3.1"
    unknown_keys = [] if is_open else kind.unknown_keys(owner)
    if unknown_keys or misplaced:
        yield from _unknown_key_flaws(kind, node, unknown_keys)
        yield from _misplaced_flaws(kind, node, misplaced)
    for field in _may_be_required(kind):
        if field not in owner and (spec := kind.spec_for(field, owner)) and "required" in spec.marks:
            choices = field, *spec.alternatives
            meant = {name for key in unknown_keys for name in _stands_for(kind, key, owner)}
            if meant.union(owner).isdisjoint(choices + spec.excuses):
                names = " or ".join(f"'{name}'" for name in choices)
                yield flaw(
                    "missing", node, f"{names} in {kind.title}", f"no {names}", f"Add {names}", field=field
                )


@cache
def _simple_fields(kind: ObjectKind) -> dict[str, Callable[[Any], bool]]:
    """Return the test of each field that can have no flaw but a wrong value. Most fields are so."""
    return {
        field: _test_for(kind, spec.value)
        for field, (spec, *_) in kind.fields.items()
        if not (spec.depends_on or spec.value[0] in "[{" or spec.excluded or "idle" in spec.marks)
    }


@cache
def _may_be_required(kind: ObjectKind) -> list[str]:
    return [field for field, specs in kind.fields.items() if any("required" in spec.marks for spec in specs)]


def _stands_for(kind: ObjectKind, key: str, owner: dict[str, Any]) -> tuple[str, ...]:
    """Return the fields whose absence an unknown key explains."""
    if holder := kind.belongs_under(key):
        return (holder,)
    meant = kind.misspelt(key, owner)
    return tuple(kind.fields) if "$ref" in meant else ("flows",) if key == "flow" else meant


def _is_decided(kind: ObjectKind, key: str, owner: dict[str, Any]) -> bool:
    """True if the field that this one depends on is valid. If it is not, only that field is reported."""
    decider = kind.fields[key][0].depends_on
    spec = kind.spec_for(decider, owner)
    return spec is not None and decider in owner and _test_for(kind, spec.value)(owner[decider])


def _unknown_key_flaws(kind: ObjectKind, node: Node, unknown_keys: list[str]) -> Iterator[Flaw]:
    """Yield the keys that are no fields. Those that one edit would put right give one flaw."""
    by_advice, version = defaultdict[tuple[str, str], list[str]](list), version_name(kind.version)
    for key in unknown_keys:
        if advice := _ADVICE[kind.version].get(f"{kind.name} {key}"):
            by_advice[advice, ""].append(key)
        elif holder := kind.belongs_under(key):
            by_advice[f"Move it under '{holder}'", ""].append(key)
        elif versions := kind.versions_with(key):
            later = [name for name in versions if name > kind.version]
            other = version_name(later[0] if later else versions[-1])
            by_advice[f"It is a field in {other}; remove it, or write it as 'x-{key}'", key].append(key)
        elif meant := kind.misspelt(key, node.value):
            by_advice[f"Write '{meant[0]}'", key].append(key)
        else:
            by_advice["Remove it, or begin its name with 'x-'", key].append(key)
    for (advice, _), keys in by_advice.items():
        yield flaw("unknown", node[keys[0]], f"a field of {kind.title} in {version}", _quoted(keys), advice)


def _misplaced_flaws(kind: ObjectKind, node: Node, keys: list[str]) -> Iterator[Flaw]:
    """Yield the fields that do not go with the value of another, such as `schema` with `in: query`."""
    by_reason = defaultdict[tuple[str, bool], list[str]](list)
    for key in sorted(keys):
        spec = kind.fields[key][0]
        by_reason[f"'{spec.depends_on}: {node.get(spec.depends_on)}'", spec.is_exclusive].append(key)
    for (beside, is_exclusive), alike in by_reason.items():
        advice = _ADVICE[kind.version].get(f"{kind.name} {alike[0]}", "Remove it")
        if kind.version == "2.0" and node.get("in") == "body" and SCHEMA_KEYWORDS.issuperset(alike):
            advice = "Move it under 'schema'"
        expected, observed = f"no {_quoted(alike)} with {beside}", f"{_quoted(alike)} with {beside}"
        yield flaw("conflict" if is_exclusive else "idle", node[alike[0]], expected, observed, advice)


def _quoted(keys: list[str]) -> str:
    return ", ".join(f"'{key}'" for key in keys)


def _field_flaws(kind: ObjectKind, owner: Node, key: str, spec: FieldSpec) -> Iterator[Flaw]:
    if "idle" in spec.marks:
        yield flaw("idle", owner[key], f"no '{key}' in {kind.title}", f"'{key}'", "Remove it")
    for other in spec.excluded:
        if other in owner.value and other in kind.fields:
            either, both = f"'{key}' or '{other}'", f"both '{key}' and '{other}'"
            forbidden = "advised" not in spec.marks
            yield flaw("conflict", owner[key], either, both, "Keep one", forbidden=forbidden, field=other)
    if not _test_for(kind, spec.value)(value := owner.value[key]):
        yield _wrong_value(kind, key, owner[key], spec.value, spec)
    elif spec.value[0] in "[{" and not _is_reference(value):
        yield from _member_flaws(kind, key, node := owner[key], spec.value, spec)
        if spec.keys or spec.marks:
            yield from _collection_flaws(key, node, spec)


def _collection_flaws(key: str, node: Node, spec: FieldSpec) -> Iterator[Flaw]:
    members, forbidden = node.value, "advised" not in spec.marks
    if spec.keys in EXTENSIBLE_KEYS:
        members = [name for name in members if not name.startswith("x-")]
    if spec.keys:
        form = PLAIN_VALUES[spec.keys]
        for name in members:
            if not form.accepts(name):
                yield flaw(
                    "name", node[name], form.description, f"'{name}'", "Rename it", forbidden=forbidden
                )
    if "single" in spec.marks and len(members) != 1:
        yield flaw("value", node, f"one entry in '{key}'", f"{len(members)} entries", "Give exactly one")
    if "filled" in spec.marks and not members:
        expected, advice = f"at least one entry in '{key}'", "Add an entry"
        yield flaw("value", node, expected, f"an empty '{key}'", advice, forbidden=forbidden)
    if "unique" in spec.marks:
        seen = set[Any]()
        for index, item in enumerate(members):
            if (spelt := item if isinstance(item, str) else as_key(item)) in seen:
                expected, again = f"each item of '{key}' once", f"{described(item)} again"
                yield flaw("repeat", node[str(index)], expected, again, "Remove it", forbidden=forbidden)
            seen.add(spelt)


def _is_reference(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("$ref"), str)


def _member_flaws(kind: ObjectKind, key: str, node: Node, shape: str, spec: FieldSpec) -> Iterator[Flaw]:
    """Yield each member of a list or a map that has the wrong type, at any depth."""
    members, inner = node.value, shape[1:-1]
    fits, is_nested = _test_for(kind, inner), inner[0] in "[{"
    for name, member in enumerate(members) if isinstance(members, list) else members.items():
        if spec.keys in EXTENSIBLE_KEYS and str(name).startswith("x-"):
            continue
        if not fits(member):
            yield _wrong_value(kind, key, node[str(name)], inner, spec)
        elif is_nested and not _is_reference(member):
            yield from _member_flaws(kind, key, node[str(name)], inner, spec)


@cache
def _test_for(kind: ObjectKind, shape: str) -> Callable[[Any], bool]:
    """Return the test of whether a value has a shape of the table, leaving aside what it holds."""
    if plain := PLAIN_VALUES.get(shape):
        return plain.accepts
    if shape == "=true":
        return lambda value: value is True
    if shape[0] == "=":
        return shape[1:].split("|").__contains__
    may_be_flag = shape == "schema" and kind.version >= "3.1"
    types = (dict, bool) if may_be_flag else list if shape[0] == "[" else dict
    return lambda value: isinstance(value, types)


def _wrong_value(kind: ObjectKind, key: str, node: Node, shape: str, spec: FieldSpec) -> Flaw:
    value, options = node.value, tuple(shape[1:].split("|")) if shape[0] == "=" else ()
    if options:
        wanted = options[0] if len(options) == 1 else f"one of {', '.join(options)}"
    elif shape[0] in "[{":
        wanted = "a list" if shape[0] == "[" else "an object"
    else:
        wanted = PLAIN_VALUES[shape].description if shape in PLAIN_VALUES else "an object"
        wanted = kinds_in(kind.version)[shape].title if shape == "schema" else wanted
    sort = "a string" if isinstance(value, str) else "a number" if type(value) in (int, float) else ""
    ways = (_ADVICE[kind.version].get(f"{kind.name} {key} {found}") for found in (described(value), sort))
    advice = next(filter(None, ways), f"Write {wanted}")
    if isinstance(value, str) and advice.startswith("Write") and (meant := likely_meant(value, options)):
        advice = f"Write '{meant[0]}'" if meant[0] != value else "Remove the quotes"
    elif sort == "a number" and _test_for(kind, shape)(str(value)):
        advice = "Put it in quotes"
    place = f"'{key}'" if shape == spec.value else f"'{last_step(node.pointer)}' of '{key}'"
    forbidden = "advised" not in spec.marks or shape != "token"
    return flaw(
        "value", node, f"{wanted} as {place}", f"{described(value)} as {place}", advice, forbidden=forbidden
    )
