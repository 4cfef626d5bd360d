"""Properties that a schema allows, yet that should not be there: hidden ones and unlisted ones."""

from collections.abc import Iterator
from typing import Any

from wireproof import Record
from wireproof_plugins.lib.base.names import printable_name
from wireproof_plugins.lib.base.pointers import escape
from wireproof_plugins.lib.schema.compiled import encode
from wireproof_plugins.lib.schema.dialect import Schema, in_place
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.schema.validation import Validators


class Property(Record, frozen=True):
    """A property that a body carries."""

    pointer: str
    """Where it is. `*` stands for any array index, and any key that does not look like a word."""


def unlisted_in(outline: Outline, value: Any, pointer: str = "") -> Iterator[Property]:
    """A property counts as listed if any alternative lists it."""
    if isinstance(value, list) and outline.items.roots:
        for item in value:
            if isinstance(item, dict | list):
                yield from unlisted_in(outline.items, item, f"{pointer}/*")
    elif isinstance(value, dict):
        if outline.is_silent_on_others:
            for name in value.keys() - outline.listed:
                yield Property(f"{pointer}/{escape(printable_name(name))}", site=outline.roots[0].node.site)
        for name, child in value.items():
            if isinstance(child, dict | list) and outline.child(name).roots:
                step = escape(name) if name in outline.properties else "*"
                yield from unlisted_in(outline.child(name), child, f"{pointer}/{step}")


def may_hide(outline: Outline, hidden: str, value: Any) -> bool:
    """Whether some alternative marks a property that the value has."""
    if isinstance(value, list):
        return bool(outline.items.roots) and any(may_hide(outline.items, hidden, item) for item in value)
    return isinstance(value, dict) and any(
        child.roots and (child.marks(hidden) or may_hide(child, hidden, item))
        for child, item in zip(map(outline.child, value), value.values(), strict=True)
    )


def hidden_in(
    schemas: list[Schema], value: Any, validators: Validators, pointer: str = ""
) -> Iterator[Property]:
    """A mark counts only in the branches that the value takes."""
    applying, hidden = _applying(schemas, value, validators), validators.translation.hidden
    if isinstance(value, list):
        for index, item in enumerate(value):
            parts = [
                each.parts.get("prefixItems", [])[index : index + 1] or [each.parts.get("items")]
                for each in applying
            ]
            if isinstance(item, dict | list):
                yield from hidden_in([part for [part] in parts if part], item, validators, f"{pointer}/*")
    elif isinstance(value, dict):
        for name, child in value.items():
            named = [part for each in applying if (part := each.parts.get("properties", {}).get(name))]
            others = [
                each.parts.get("additionalProperties")
                for each in applying
                if "patternProperties" not in each.parts
            ]
            parts, place = named or list(filter(None, others)), f"{pointer}/{escape(name) if named else '*'}"
            if marked := [
                each for each in _applying(parts, child, validators) if each.written.get(hidden) is True
            ]:
                yield Property(place, site=marked[0].site_of(hidden))
            elif parts:
                yield from hidden_in(parts, child, validators, place)


def _applying(schemas: list[Schema], value: Any, validators: Validators) -> list[Schema]:
    def fits(schema: Schema) -> bool:
        return validators.of(schema).accepts(encode(value))

    found: dict[Schema, None] = {}
    while new := [each for each in in_place(schemas, certain=True) if each not in found]:
        found |= dict.fromkeys(new)
        schemas = []
        for parts in (each.parts for each in new):
            schemas += filter(fits, parts.get("anyOf", []) + parts.get("oneOf", []))
            if isinstance(value, dict):
                schemas += (each for name, each in parts.get("dependentSchemas", {}).items() if name in value)
            if "if" in parts and (taken := parts.get("then" if fits(parts["if"]) else "else")):
                schemas.append(taken)
    return list(found)
