"""Finds the fields that an object was meant to have, and that a mistake has switched off.

`secuirty` is no field, so an operation that has it asks for no credentials. The checks that would have read
`security` must then be undecided, and not pass.
"""

from typing import Any

from wireproof import Unknown
from wireproof_plugins.lib.base.json_values import last_step, steps_of
from wireproof_plugins.lib.openapi.specification import ObjectKind
from wireproof_plugins.lib.schema.nodes import Node, switched_off

_CONSTRAIN_NOTHING = ("default", "format", "nullable")


def lost_fields(kind: ObjectKind, node: Node) -> dict[str, Unknown]:
    """Return why each lost field cannot be read, by the field's name."""
    if not isinstance(owner := node.value, dict):
        return {}
    lost = _beside_an_operation(node) if kind.name == "operation" else {}
    lost |= node.overwritten
    for key, value in owner.items():
        # One string in place of a list of strings is understood.
        if value and (spec := kind.spec_for(key, owner)) and spec.value[0] in "[{" and spec.value != "[text]":
            shape, name = (list, "a list") if spec.value[0] == "[" else (dict, "an object")
            if not isinstance(value, shape):
                lost[key] = switched_off(node[key], f"'{key}' is not {name}")
    if kind.may_be_reference and not isinstance(owner.get("$ref", ""), str):
        lost["$ref"] = switched_off(node["$ref"], "'$ref' is not a string")
    for key in kind.unknown_keys(owner):
        if holder := kind.belongs_under(key):
            if _says_more(owner, key, holder):
                lost.setdefault(holder, switched_off(node[key], f"'{key}' belongs under '{holder}'"))
            continue
        for field in kind.misspelt(key, owner):
            lost.setdefault(field, switched_off(node[key], f"'{key}' is written where '{field}' seems meant"))
    return lost


def _beside_an_operation(operation: Node) -> dict[str, Unknown]:
    """Return why each field of an operation that is indented too little, or too much, is lost."""
    is_in_a_path_item = operation.pointer.count("/") > 2
    responses, parent = operation["responses"], operation.parent
    places = [responses[field] for field in ("security", "requestBody", "parameters")]
    places += (parent[field] for field in ("security", "requestBody") if is_in_a_path_item)
    return {
        field: switched_off(place, f"'{field}' belongs to an operation")
        for place in places
        if place.value and (field := last_step(place.pointer)) not in operation.value
    }


def _says_more(owner: dict[str, Any], key: str, holder: str) -> bool:
    """True if a misplaced key may promise something that the field which should hold it does not."""
    if not owner[key] or key in _CONSTRAIN_NOTHING:
        return False
    if holder == "parameters" or not (held := owner.get(holder) or owner.get("content")):
        return True
    return (
        holder == "schema" and key != "type" and "/" not in key and isinstance(held, dict) and key not in held
    )


def respelt(kind: ObjectKind, owner: Any) -> dict[str, str]:
    """Return the key that an object has in place of each field that it misspells."""
    if not (isinstance(owner, dict) and (unknown_keys := kind.unknown_keys(owner))):
        return {}
    return {field: key for key in unknown_keys for field in kind.misspelt(key, owner)}


def as_meant(kind: ObjectKind, owner: Any) -> Any:
    """Return an object with its misspelt fields put right.

    This is for the fields that say where calls go. No check is there to leave undecided: without them, the
    calls would be ignored as another API's.
    """
    keys = respelt(kind, owner)
    return owner | {field: owner[key] for field, key in keys.items()} if keys else owner


def first_reason(*unknowns: Unknown | None) -> Unknown | None:
    """Return the first reason that is given. An `Unknown` has no truth value, so `or` cannot do this."""
    return next((unknown for unknown in unknowns if unknown is not None), None)


def ever_written(mapping: Node) -> dict[str, Node]:
    """Return the members of a map, with those that a repeated key has overwritten."""
    return mapping.members() | {key: mapping[key] for key in sorted(mapping.overwritten)}


def why_overwritten(written: Node, target: Node | Unknown, *fields: str) -> Unknown | None:
    """Return why an object, or one of these fields of it or of its `$ref`'s target, is overwritten."""
    owners = (written, target) if isinstance(target, Node) else (written,)
    whole = written.parent.overwritten.get(steps_of(written.pointer)[-1])
    return first_reason(whole, *(owner.overwritten.get(field) for owner in owners for field in fields))
