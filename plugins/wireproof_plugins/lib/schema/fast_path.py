"""Builds a schema that accepts only values with nothing to report, so that most bodies are read once.

Such a value has no breach, no hidden property and no extra property. The schema may refuse too much, because
what it refuses is then inspected in detail. It must never accept too much.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, Literal

from wireproof import Unknown
from wireproof_plugins.lib.schema.on_demand import OnDemandValidator, ref_to
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.schema.properties import ExtraProperty, extra_property, pointer_to
from wireproof_plugins.lib.schema.validation import Validators

_MOST_OUTLINES, _MOST_PLACES, _MOST_PROBES = 2_000, 500, 8
_PLAIN_PARTS = {"properties", "additionalProperties", "items"}
_REFUSED: dict[str, Any] = {"not": {}}
"""Refuses the keys of a map. With `false`, the error would be that of a property which has no schema."""

Extras = Literal["none", "in maps"]
"""Which extra properties the fast path accepts: none, or the keys of objects that describe other keys."""
_Wrap = Callable[[Any], Any]
"""A function that turns a schema for one part of a value into a schema for the whole value."""


def compile_fast_path(
    root: Outline, validators: Validators, extras: Extras, validated: bool
) -> OnDemandValidator:
    """Build the test, or raise `ValueError` if it does not compile.

    If the value is `validated` elsewhere, it tests only for hidden and extra properties.
    """
    validator = _FastPath(validators, extras).validator(root, validated)
    # Otherwise the answer for one value would depend on how far earlier values had reached.
    if not validator.is_whole and any(validators.of(schema).is_refused for schema in root.roots):
        raise ValueError("a definition does not compile")
    return validator


def accepts_only_shallow(root: Outline, levels: int) -> bool:
    """True if the fast path without extras refuses every value nested more than `levels` deep."""

    @cache
    def is_shallow(outline: Outline, left: int) -> bool:
        # Going deep first, a search among schemas that lead back to each other ends within a few steps.
        parts = (*outline.properties.values(), outline.items)
        return _describes_all_children(outline) and all(
            left and is_shallow(part, left - 1) for part in parts if part.roots
        )

    return is_shallow(root, levels)


def _describes_all_children(outline: Outline) -> bool:
    if len(outline.members) != 1 or not _is_plain(outline) or "type" not in outline.members[0].assertions:
        return False
    lists_properties = bool(outline.properties) and outline.required <= outline.properties.keys()
    return ("object" not in outline.types or lists_properties) and (
        "array" not in outline.types or bool(outline.items.roots)
    )


def _is_plain(outline: Outline) -> bool:
    """True if the outline is one sound schema, with only assertions, properties and items."""
    schema, *others = outline.members
    return not (others or schema.also_null or schema.parts.keys() - _PLAIN_PARTS or outline.is_defective)


def map_probes(root: Outline) -> list[tuple[ExtraProperty, Any]]:
    """Return a probe for each object that lists some properties and describes the others.

    A probe pairs the object's extra property with a schema that refuses only values that have one. Such a
    property is shown as `*`, so a probe finds it without decoding the body. There are no probes if the
    objects are too many to try, as in a recursive schema.
    """
    probes = []
    places: list[tuple[Outline, str, tuple[_Wrap, ...]]] = [(root, "", ())]
    for outline, pointer, steps in places:
        if outline.properties and outline.others.roots and not outline.is_closed:
            probe: Any = {"propertyNames": {"enum": sorted(outline.listed)}}
            for step in reversed(steps):
                probe = step(probe)
            probes.append((extra_property(outline, "*", pointer), probe))
        places += (
            (child, pointer_to(name, outline, pointer), (*steps, step))
            for name, child, step in _children(outline)
            if child.has_parts
        )
        if len(places) > _MOST_PLACES or len(probes) > _MOST_PROBES:
            return []
    return probes


def _children(outline: Outline) -> Iterator[tuple[str | None, Outline, _Wrap]]:
    for name, child in outline.properties.items():
        yield name, child, partial(lambda name, inner: {"properties": {name: inner}}, name)
    named = dict.fromkeys(outline.properties, True)
    yield None, outline.others, lambda inner: {"properties": named, "additionalProperties": inner}
    yield None, outline.items, lambda inner: {"items": inner}


class _FastPath:
    """Writes one fast-path document, with a definition for each outline that has parts."""

    def __init__(self, validators: Validators, extras: Extras) -> None:
        self._validators, self._hidden, self._extras = validators, validators.translation.hidden, extras
        self._names: dict[tuple[Outline, bool], str] = {}
        self._named: dict[str, tuple[Outline, bool]] = {}
        self._referred: list[str] = []
        """The names that the definition being written refers to."""

    def validator(self, root: Outline, validated: bool) -> OnDemandValidator:
        whole = self._schema(root, validated)
        return OnDemandValidator({"allOf": [whole]}, self._referred, self._define)

    def _define(self, name: str) -> tuple[Any, list[str]]:
        if name not in self._named:
            return self._validators.translation.define(name)
        self._referred = []
        return self._body(*self._named[name]) if len(self._names) <= _MOST_OUTLINES else False, self._referred

    def _ref_to(self, name: str) -> dict[str, Any]:
        self._referred.append(name)
        return ref_to(name)

    def _schema(self, outline: Outline, validated: bool) -> Any:
        """`validated` says that an enclosing schema already validates this value against the contract."""
        if outline.has_untracked_mark:
            return False
        if not outline.has_parts:
            return True if validated or not outline.roots else self._assertions(outline)[0]
        if (outline, validated) not in self._names:
            name = self._names[outline, validated] = f"o{len(self._names)}"
            self._named[name] = outline, validated
        return self._ref_to(self._names[outline, validated])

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
                name: name not in hidden and self._schema(child, validated)
                for name, child in children.items()
            }
        takes_extras = self._extras == "in maps" and outline.others.roots
        if outline.others.marks(self._hidden) or (outline.properties and not takes_extras):
            body["additionalProperties"] = _REFUSED if outline.others.roots else False
        elif outline.others.roots:
            body["additionalProperties"] = self._schema(outline.others, validated)
        if outline.items.roots:
            body["items"] = self._schema(outline.items, validated)
        return body

    def _assertions(self, outline: Outline) -> tuple[Any, bool]:
        """Return the keywords that validate the value, and whether they validate all of its parts too."""
        schema = outline.members[0]
        if schema.node.value is False:
            return False, True
        if _is_plain(outline):
            return dict(schema.assertions), False
        if isinstance(versions := self._validators.of(schema).versions, Unknown):
            return False, True
        # Under `if`, the validator lists no errors, which would take exponential time in nested unions.
        return {"if": self._ref_to(versions.strict), "else": False}, True
