"""The fixers that loosen a schema which a value breaks, in the style of the contract's version."""

import json
from collections.abc import Iterator
from itertools import starmap
from typing import Any

from wireproof_plugins.builtin.fix.fixers.sharing import (
    is_of_response,
    keep_required_in_requests,
    needs_to_loosen,
    refuse_shared_schema,
)
from wireproof_plugins.builtin.fix.fixers.writing import needs_to_write, put_after, schema_of, wrap_ref
from wireproof_plugins.lib.base.json_values import json_equal, last_step, steps_of
from wireproof_plugins.lib.base.secret_forms import names_a_secret
from wireproof_plugins.lib.fixing.case import MOST_MEMBERS, Case
from wireproof_plugins.lib.fixing.edits import Append, Change, Drop, Edit, Put, Remove, UnfixableError
from wireproof_plugins.lib.inference.profiles import Profile, are_alike
from wireproof_plugins.lib.inference.values import may_be_name
from wireproof_plugins.lib.schema.nodes import Node

_NULL = {"type": "null"}
_FEWEST_KEYS_OF_A_MAP = 3
_UNIONS = ("anyOf", "oneOf")
_BOUNDS = (
    *("format", "pattern", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minProperties", "maxProperties"),
)


def admit(case: Case) -> Edit:
    """Loosen a schema just enough to settle a breach, in a request or a response."""
    keyword, node = case.item["keyword"], case.node
    if keyword == "syntax":
        raise UnfixableError("the value does not parse")
    if keyword in ("additionalProperties", "unevaluatedProperties"):
        return _with_request_needs(case, node.parent, _list_property_in(case, node.parent))
    # A finding points at a keyword, or at a whole schema if what refuses the value lies inside it.
    schema = node if isinstance(node.value, dict) and keyword != "not" else node.parent
    if not isinstance(schema.value, dict) or node.value is False:
        raise UnfixableError("the schema allows no value there")
    refuse_shared_schema(case, schema)
    if keyword == "required":
        return Edit("make a property optional", _make_optional(case, schema))
    return _with_request_needs(case, schema, _admit_value(case, schema))


def _with_request_needs(case: Case, schema: Node, edit: Edit) -> Edit:
    """Return the edit, needing `--allow requests` too if it loosens a schema that requests share."""
    return Edit(edit.summary, edit.changes, [*edit.needs, *needs_to_loosen(case, schema)])


def _admit_value(case: Case, schema: Node) -> Edit:
    keyword, found, node = case.item["keyword"], case.item["found"], case.node
    if found == "null":
        return Edit("allow null", list(_allow_null(case, schema)))
    if keyword in ("enum", "const") and keyword in schema.value:
        new = _new_members(case, schema)
        needs = needs_to_write(case, *(member for member in new if member and isinstance(member, str)))
        return Edit("add enum members", list(_add_members(schema, new)), ["enums", *needs])
    if keyword == "type" or (keyword in _UNIONS and _is_new_type(case, schema[keyword])):
        return Edit("widen a type", list(_widen_type(case, schema)), ["types"])
    if (bound := last_step(node.pointer)) in _BOUNDS and schema is not node:
        return Edit(f"drop '{bound}'", list(_drop_bound(schema, bound)), ["types"])
    raise UnfixableError(f"no single edit fixes a value that breaks '{keyword}'")


def list_property(case: Case) -> Edit:
    """Add the finding's property to the schema that lacks it."""
    return _list_property_in(case, case.node)


def _list_property_in(case: Case, schema: Node) -> Edit:
    name = case.sample.key
    if not may_be_name(name) or _is_key_of_a_map(case, name):
        raise UnfixableError("the key may be data, which never goes into a contract")
    if not isinstance(schema.value, dict) or "in" in schema.value or "responses" in schema.value:
        raise UnfixableError("a form's fields are not listed in a schema")
    if "properties" not in schema.value and "allOf" not in schema.value and "type" not in schema.value:
        raise UnfixableError("it is not clear which alternative should list the property")
    if is_of_response(case) and _holds_named_secret(name, case.sample.profile):
        raise UnfixableError("it is named like a secret; list it by hand if the API means to hand it out")
    written = schema_of(case, case.sample.profile)
    parts = [part for part in schema["allOf"].items() if part.get("properties")]
    is_closed = schema.get("additionalProperties") is False  # It sees only sibling `properties`.
    owner = parts[-1] if parts and not is_closed and "properties" not in schema.value else schema
    return Edit("list a property", [Put(owner["properties"][name], written)], needs_to_write(case, name))


def _holds_named_secret(name: str, profile: Profile) -> bool:
    """True if the property, or one inside it, is text under a name such as `password`."""
    inner = [*profile.properties.items(), *([(name, profile.items)] if profile.items else [])]
    return ("string" in profile.types and names_a_secret(name)) or any(starmap(_holds_named_secret, inner))


def _is_key_of_a_map(case: Case, name: str) -> bool:
    """True if the key is data. Even a known word is, if most keys beside it are data of the same type."""
    names, holder = case.scene.names, case.sample.holder
    alike = [key for key, member in holder.properties.items() if are_alike(member, case.sample.profile)]
    data = sum(map(names.may_be_data, alike))
    is_uniform = len(alike) == len(holder.properties) >= _FEWEST_KEYS_OF_A_MAP
    return names.is_data_key(name) or (is_uniform and 2 * data > len(alike))


def _make_optional(case: Case, schema: Node) -> list[Change]:
    [name] = steps_of(f"/{case.item['name']}")
    if isinstance(schema.get("required"), list):
        return [*keep_required_in_requests(case, schema, name), Remove(schema["required"], name)]
    for operation in case.operations:  # The fields of a Swagger form are parameters.
        for field in operation.node["parameters"].items():
            if (field.get("in"), field.get("name")) == ("formData", name):
                return [Put(field["required"], False)]
    raise UnfixableError("other operations share the declaration that requires it")


def _allow_null(case: Case, schema: Node) -> Iterator[Change]:
    written, version = schema.value, case.version
    if version != "2.0" and isinstance(written.get("enum"), list):
        yield Append(schema["enum"], None)
    if version == "3.1":
        yield from _add_null_type(schema)
        return
    flag = "x-nullable" if version == "2.0" else "nullable"
    if "$ref" in written:
        yield from wrap_ref(schema)
        yield put_after(schema, "$ref", flag, True)
    else:
        yield put_after(schema, "type", flag, True)
        # Beside a `type`, `nullable` widens only that, and what the schema wraps would still refuse null.
        if version == "3.0" and _repeats_its_type(case, schema):
            yield Drop(schema["type"])


def _repeats_its_type(case: Case, node: Node) -> bool:
    """True if the schemas that this one wraps already name its `type`, and no other."""
    schema = case.scene.contract.version.schemas.at(node)
    wrapped = (part for key in ("allOf", *_UNIONS) for part in schema.parts.get(key, ()))
    members = [member for part in wrapped for member in case.scene.outline(part).members]
    named = {name for member in members for name in member.assertions.get("type", ())}
    return isinstance(declared := node.get("type"), str) and named == {declared}


def _add_null_type(schema: Node) -> Iterator[Change]:
    """Yield the changes that allow null in OpenAPI 3.1."""
    written = schema.value
    if isinstance(written.get("type"), str):
        yield Put(schema["type"], [written["type"], "null"])
    elif "type" in written:
        yield Append(schema["type"], "null")
    if "const" in written:
        yield Put(schema["enum"], [written["const"], None], before="const")
        yield Drop(schema["const"])
    if wrapped := [key for key in ("$ref", "allOf") if key in written]:
        wrapped += (key for key in _UNIONS if key in written)
        yield Put(schema["anyOf"], [{key: written[key] for key in wrapped}, _NULL], before=wrapped[0])
        yield from (Drop(schema[key]) for key in wrapped if key != "anyOf")
    else:
        yield from (Append(schema[key], _NULL) for key in _UNIONS if key in written)


def _new_members(case: Case, schema: Node) -> list[Any]:
    """Return the recorded values that the enum lacks."""
    known = schema.get("enum") or [schema.get("const")]
    seen = map(json.loads, sorted(case.sample.members))
    if not (new := [value for value in seen if not any(json_equal(value, member) for member in known)]):
        raise UnfixableError("the value looks generated, so it may be an id or a secret")
    if len(new) > MOST_MEMBERS:
        raise UnfixableError(
            f"over {MOST_MEMBERS} values are missing from the enum, so it may not be an enum"
        )
    return new


def _add_members(schema: Node, new: list[Any]) -> Iterator[Change]:
    if "enum" in schema.value:
        yield from (Append(schema["enum"], member) for member in new)
    else:
        yield Put(schema["enum"], [schema.get("const"), *new], before="const")
        yield Drop(schema["const"])


def _is_new_type(case: Case, union: Node) -> bool:
    """True if no branch of the union allows the type that was found."""
    schemas = case.scene.contract.version.schemas
    return not any(
        case.item["found"] in case.scene.outline(schemas.at(branch)).types for branch in union.items()
    )


def _widen_type(case: Case, schema: Node) -> Iterator[Change]:
    """Yield the changes that let the schema allow the type that was found too."""
    written, found = schema.value, case.item["found"]
    declared = written.get("type", [])
    types = declared if isinstance(declared, list) else [declared]
    facts = case.finding.facts  # A parameter has a location, and a response header has no media type.
    is_text = facts.get("location", "body" if "media_type" in facts else "header") != "body"
    if found == "number" and "integer" not in types and "number" not in case.sample.profile.types:
        found = "integer" if "integer" in case.sample.profile.types else found
    branch: dict[str, Any] = {"type": found} | ({"items": {}} if found == "array" else {})
    if case.item["keyword"] in _UNIONS:
        yield Append(schema[case.item["keyword"]], branch)
    elif (found == "number" and "integer" in types) or is_text:  # A string admits any text.
        wider = [found if name == "integer" or is_text else name for name in types]
        yield Put(schema["type"], wider[0] if len(set(wider)) == 1 else wider)
        yield from [Drop(schema["format"])] if written.get("format") in ("int32", "int64") else ()
    elif case.version == "3.1":
        yield Put(schema["type"], [*types, found])
    elif case.version == "2.0" or "anyOf" in written:  # There is no way left to name two types.
        yield Drop(schema["type"])
    else:
        moved = {key: written[key] for key in ("type", "items") if key in written}
        nullable = {"nullable": True} if written.get("nullable") is True else {}
        yield Put(schema["anyOf"], [moved | nullable, branch], before="type")
        yield from (Drop(schema[key]) for key in (*moved, *nullable))


def _drop_bound(schema: Node, bound: str) -> Iterator[Change]:
    yield Drop(schema[bound])
    if isinstance(schema.get(flag := f"exclusive{bound.title()}"), bool):  # It is invalid without its bound.
        yield Drop(schema[flag])
