"""Finds the properties that a schema allows but that should not be there.

A hidden property is `readOnly` in a request or `writeOnly` in a response. An extra property is one that its
object's schema does not list.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from wireproof import Record, Unknown
from wireproof_plugins.lib.base.json_values import escape, json_type, last_step
from wireproof_plugins.lib.base.names import printable_keys
from wireproof_plugins.lib.base.secret_forms import SecretForm, names_a_secret, secret_form_under
from wireproof_plugins.lib.schema.children import Fits, applying_to, children
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.outline import Outline

NEVER_SECRET = ("null", "boolean", "number", "integer")
"""The types of the values that cannot be or hold a secret."""
_IN_A_SENTENCE = {"": "a value", "null": "null", "array": "an array", "object": "an object"}


class Property(Record, frozen=True, kw_only=True):
    """A property that a body carries."""

    pointer: str
    """Where it is. `*` stands for any array index, and for a key that is masked."""
    name: str
    """The last step of the pointer."""


class ExtraProperty(Property, frozen=True):
    """A property that its object's schema does not list. If that lists none, only a secret counts."""

    others_described: bool
    """The schema lists no properties, or has a keyword for the others, whose keys then show as `*`."""
    extended: bool
    """The object has a `discriminator` and no alternatives, so a schema that extends it may list this."""
    defective: bool
    """A part of the object's schema cannot be read, and may list this."""
    found: str = ""
    """The JSON type of its value. It is empty for the keys of a map, and in replay if it was not stored."""
    observed: str = "a value"
    """That type in a sentence, such as `an array`."""
    secret: SecretForm | Unknown | None = None
    """What its value, or a part of it, is by its form, if that is a secret."""
    named_like_secret: bool = False
    """It has a name such as `password` or `api_key`, and a type that can hold a secret."""
    in_other_type: bool = False
    """It is at the top of a body that breaks its schema, and plainly is of another type."""

    @property
    def exemptions(self) -> tuple[bool, bool, bool]:
        """The three facts by which a rule may excuse the property."""
        return self.others_described, self.extended, self.defective


SecretIn = Callable[[dict[str, Any], str], SecretForm | Unknown | None]
"""A function that looks for a secret in one property of an object."""
PartsOf = Callable[[Outline, Any], Iterable[tuple[str | None, Any]]]
"""A function that returns the parts of a value to visit, each with its key, or `None` for an array item."""


def _containers(_outline: Outline, value: Any) -> list[tuple[str | None, Any]]:
    if isinstance(value, dict):
        return [(name, child) for name, child in value.items() if isinstance(child, dict | list)]
    return (
        [(None, item) for item in value if isinstance(item, dict | list)] if isinstance(value, list) else []
    )


def walk(root: Outline, whole: Any, parts_of: PartsOf = _containers) -> Iterator[tuple[Outline, Any, str]]:
    """Yield each part of a value that the contract describes, with its outline and pointer.

    An outline merges all the schemas that may apply at one place. If its `roots` are empty, none does.
    """
    pending = [(root, whole, "")]
    while pending:
        yield (place := pending.pop())
        outline, value, pointer = place
        for name, child in parts_of(outline, value):
            if (inner := outline.items if name is None else outline.child(name)).roots:
                pending.append((inner, child, pointer_to(name, outline, pointer)))


def pointer_to(name: str | None, outline: Outline, pointer: str) -> str:
    """Extend a pointer by a property's name if the contract lists it, and otherwise by `*`."""
    return f"{pointer}/{escape(name) if name is not None and name in outline.properties else '*'}"


def extra_properties(
    outline: Outline,
    value: dict[str, Any],
    pointer: str,
    type_of: Callable[[Any], str] = json_type,
    secret_in: SecretIn | None = None,
) -> list[ExtraProperty]:
    """Return the extra properties of one object. A name counts as listed if any alternative lists it.

    `secret_in` is left out if the body is known to hold no secret.
    """
    names = value.keys() - outline.listed if outline.properties else ()
    if names and outline.others.roots:
        extra = extra_property(outline, "*", pointer)
        is_open = not outline.others.has_parts  # Otherwise the values' own schema may list the secret.
        secrets = {secret_in(value, name) for name in names} if secret_in and is_open else {None}
        return [replace(extra, secret=secret) if secret is not None else extra for secret in secrets]
    types = {name: type_of(value[name]) for name in names}
    extras = []
    for shown, (name, found) in zip(printable_keys(types), types.items(), strict=True):
        extra, secret = extra_property(outline, shown, pointer, found), secret_in and secret_in(value, name)
        is_named = found not in NEVER_SECRET and names_a_secret(name)
        if is_named or secret is not None:
            extra = replace(extra, secret=secret, named_like_secret=is_named)
        extras.append(extra)
    return extras


def secrets_in_open(outline: Outline, value: Any, pointer: str) -> Iterator[ExtraProperty]:
    """Yield the secrets in a value whose schema lists no properties, such as a bare `type: object`."""
    if isinstance(value, list) and not outline.items.roots:
        for item in value:
            yield from secrets_in_open(outline, item, f"{pointer}/*")
    elif isinstance(value, dict) and not (outline.properties or outline.others.has_parts):
        types = {name: json_type(value[name]) for name in value.keys() - outline.listed}
        for shown, name in zip(printable_keys(types), types, strict=True):
            if secret := secret_form_under(value, name):
                extra = extra_property(outline, "*" if outline.others.roots else shown, pointer)
                yield replace(extra, others_described=True, secret=secret)


def extra_property(outline: Outline, shown: str, pointer: str, found: str = "") -> ExtraProperty:
    observations = bool(outline.others.roots), outline.is_extended, outline.is_defective
    return ExtraProperty(
        *observations,
        found,
        _IN_A_SENTENCE.get(found) or f"a {found}",
        pointer=pointer + "/" + shown,
        name=shown,
        site=outline.listing_schema.node.site,
    )


def hidden_property(schemas: Iterable[Schema], keyword: str, pointer: str) -> Property | None:
    """Return the property at `pointer` if one of its schemas has `keyword`, `readOnly` or `writeOnly`."""
    marking = (schema for schema in schemas if schema.written.get(keyword) is True)
    return next(
        (
            Property(pointer=pointer, name=last_step(pointer), site=schema.site_of(keyword))
            for schema in marking
        ),
        None,
    )


def hidden_in(
    applying: list[Schema], value: Any, keyword: str, fits: Fits, pointer: str = ""
) -> Iterator[Property]:
    """Yield the hidden properties at any depth. A mark counts only in the branches that the value fits."""
    for child in children(applying, value, fits):
        inner = applying_to(child.schemas, child.value, fits)
        place = f"{pointer}/{escape(str(child.key)) if child.listed else '*'}"
        # Before OpenAPI 3.1, these keywords mean nothing on the items of an array.
        marking = inner if isinstance(value, dict) else (schema for schema in inner if schema.can_hide_items)
        if found := hidden_property(marking, keyword, place):
            yield found
        elif inner:
            yield from hidden_in(inner, child.value, keyword, fits, place)
