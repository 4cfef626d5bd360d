"""A schema that accepts only values about which there is nothing to say, so that most bodies are read once.

It may refuse too much, for what it refuses is then inspected in detail. It must never accept too much.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

from wireproof import Unknown
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.schema.properties import ExtraProperty, extra_property, pointer_to
from wireproof_plugins.lib.schema.validation import Validators

_MOST_OUTLINES, _MOST_PLACES, _MOST_PROBES = 2_000, 500, 8
_PLAIN_PARTS = {"properties", "additionalProperties", "items"}

Extras = Literal["none", "in maps"]
"""Which extra properties are let through."""
_Step = Callable[[Any], Any]
"""Makes a schema for a value out of a schema for one of its parts."""


def fast_path_schema(
    root: Outline, validators: Validators, extras: Extras, validated: bool
) -> dict[str, Any]:
    """If the value is `validated` elsewhere, this looks only for hidden and extra properties."""
    return _FastPath(validators, extras).document(root, validated)


def accepts_only_shallow(root: Outline, levels: int) -> bool:
    """Whether the fast path with no extras refuses all that is nested more than `levels` deep."""
    level = {root}
    for _ in range(levels + 1):
        if not all(map(_says_what_it_holds, level)):
            return False
        level = {part for each in level for part in (*each.properties.values(), each.items) if part.roots}
        if not level:
            return True
    return False


def _says_what_it_holds(outline: Outline) -> bool:
    if len(outline.members) != 1 or not _is_plain(outline) or "type" not in outline.members[0].assertions:
        return False
    lists_properties = bool(outline.properties) and outline.required <= outline.properties.keys()
    return ("object" not in outline.types or lists_properties) and (
        "array" not in outline.types or bool(outline.items.roots)
    )


def _is_plain(outline: Outline) -> bool:
    """Whether its own assertions and its parts are all that there is to it."""
    schema, *others = outline.members
    return not (others or schema.also_null or schema.parts.keys() - _PLAIN_PARTS or outline.is_defective)


def map_probes(root: Outline) -> list[tuple[ExtraProperty, Any]]:
    """For each map that also lists properties: its extra property, and a schema that refuses only that.

    Such a property shows as `*`, so a probe finds it without decoding. There are no probes if the
    maps are too many to try, as in a recursive schema.
    """
    probes = []
    places: list[tuple[Outline, str, tuple[_Step, ...]]] = [(root, "", ())]
    for outline, pointer, steps in places:
        if outline.properties and outline.others.roots and not outline.is_closed:
            probe: Any = {"propertyNames": {"enum": sorted(outline.listed)}}
            for step in reversed(steps):
                probe = step(probe)
            probes.append((extra_property(outline, "*", pointer), probe))
        places += (
            (child, pointer_to(name, outline, pointer), (*steps, step))
            for name, child, step in _steps(outline)
            if child.has_parts
        )
        if len(places) > _MOST_PLACES or len(probes) > _MOST_PROBES:
            return []
    return probes


def _steps(outline: Outline) -> Iterator[tuple[str | None, Outline, _Step]]:
    for name, child in outline.properties.items():
        yield name, child, partial(lambda name, inner: {"properties": {name: inner}}, name)
    named = dict.fromkeys(outline.properties, True)
    yield None, outline.others, lambda inner: {"properties": named, "additionalProperties": inner}
    yield None, outline.items, lambda inner: {"items": inner}


class _FastPath:
    def __init__(self, validators: Validators, extras: Extras) -> None:
        self._validators, self._hidden, self._extras = validators, validators.translation.hidden, extras
        self._names: dict[tuple[Outline, bool], str] = {}
        self._pending: list[tuple[Outline, bool]] = []
        self._definitions: dict[str, Any] = {}

    def document(self, root: Outline, validated: bool) -> dict[str, Any]:
        whole = self._schema(root, validated)
        while self._pending:
            key = self._pending.pop()
            self._definitions[self._names[key]] = (
                self._body(*key) if len(self._names) <= _MOST_OUTLINES else False
            )
        return {"allOf": [whole], "$defs": self._definitions}

    def _schema(self, outline: Outline, validated: bool) -> Any:
        """`validated`: a schema further out already holds the value to the contract's."""
        if outline.has_untracked_mark:
            return False
        if not outline.has_parts:
            return True if validated or not outline.roots else self._assertions(outline)[0]
        if (outline, validated) not in self._names:
            self._names[outline, validated] = f"o{len(self._names)}"
            self._pending.append((outline, validated))
        return {"$ref": f"#/$defs/{self._names[outline, validated]}"}

    def _body(self, outline: Outline, validated: bool) -> Any:
        body, validated = ({}, True) if validated else self._assertions(outline)
        if body is False:
            return False
        children = {name: outline.child(name) for name in sorted(outline.listed)}
        hidden = {name for name, child in children.items() if child.marks(self._hidden)}
        if "required" in body:
            body["required"] = [name for name in body["required"] if name not in hidden]
        if children:
            body["properties"] = {
                name: name not in hidden and self._schema(each, validated) for name, each in children.items()
            }
        takes_extras = self._extras == "in maps" and outline.others.roots
        if outline.others.marks(self._hidden) or (outline.properties and not takes_extras):
            body["additionalProperties"] = False
        elif outline.others.roots:
            body["additionalProperties"] = self._schema(outline.others, validated)
        if outline.items.roots:
            body["items"] = self._schema(outline.items, validated)
        return body

    def _assertions(self, outline: Outline) -> tuple[Any, bool]:
        """What holds the value to its schema, and whether that reaches all the way down."""
        schema = outline.members[0]
        if schema.node.value is False:
            return False, True
        if _is_plain(outline):
            return dict(schema.assertions), False
        if isinstance(readings := self._validators.of(schema).readings, Unknown):
            return False, True
        self._definitions |= readings[0].document["$defs"]
        return {"$ref": readings[0].document["$ref"]}, True
