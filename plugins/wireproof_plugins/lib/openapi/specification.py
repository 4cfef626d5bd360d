"""Knows the objects of each version of the specification, and their fields, from specification.txt.

`lint` checks a whole contract against it. `drift` asks only about the objects that a call meets.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from wireproof_plugins.lib.base.misspellings import likely_meant
from wireproof_plugins.lib.schema.keywords import APPLICATORS, ASSERTIONS

VERSIONS = ("2.0", "3.0", "3.1", "3.2")
SCHEMA_KEYWORDS = frozenset(
    {*ASSERTIONS, *APPLICATORS, "type", "format", "default", "nullable"} - {"required"}
)
"""The keywords that show, in another object, that its author meant to write a schema."""


class FieldSpec(NamedTuple):
    """One line of the table: what a field holds, and when it may or must be there."""

    value: str
    marks: frozenset[str]
    """The words that stand alone, such as `required` and `filled`."""
    alternatives: tuple[str, ...]
    """The fields that may stand in its place."""
    excuses: tuple[str, ...]
    """The fields beside which its absence is not reported."""
    excluded: tuple[str, ...]
    """The fields that it must not stand beside."""
    keys: str
    """The form of its keys, if it is a map."""
    depends_on: str
    """The field whose value decides whether this line applies, if there is one."""
    values: tuple[str, ...]
    """The values of that field for which it does."""
    is_exclusive: bool
    """True if the field is forbidden, and not just idle, where no line applies."""

    def applies_to(self, owner: Mapping[str, Any]) -> bool:
        return not self.depends_on or owner.get(self.depends_on) in self.values


class ObjectKind:
    """One kind of object, in one version."""

    def __init__(self, name: str, title: str, version: str, *, may_be_reference: bool) -> None:
        self.name, self.title, self.version, self.may_be_reference = name, title, version, may_be_reference
        self.fields: dict[str, list[FieldSpec]] = {}

    def spec_for(self, field: str, owner: Mapping[str, Any]) -> FieldSpec | None:
        """Return the line that applies to a field of this object, if any does."""
        for spec in self.fields.get(field, ()):
            if spec.applies_to(owner):
                return spec
        return None

    def unknown_keys(self, owner: Mapping[str, Any]) -> list[str]:
        """Return the keys of an object that are neither its fields nor extensions."""
        return sorted([key for key in owner if key not in self.fields and not key.startswith("x-")])

    def versions_with(self, key: str) -> list[str]:
        return [version for version in VERSIONS if key in kinds_in(version)[self.name].fields]

    def misspelt(self, key: str, owner: Mapping[str, Any]) -> tuple[str, ...]:
        """Return the fields that an unknown key may stand for, among those that the object lacks."""
        known = frozenset({*self.fields, *(["$ref"] if self.may_be_reference else ())} - owner.keys())
        return () if self.versions_with(key) else likely_meant(key, known)

    def belongs_under(self, key: str) -> str | None:
        """Return the field that should hold a key which is written a level too high, or as Swagger has it."""
        if (self.name, key) == ("media", "required"):
            return "schema"
        if key in SCHEMA_KEYWORDS or key in ("schema", "content") or "/" in key:
            for field in ("content", "schema") if key == "schema" or "/" in key else ("schema", "content"):
                if field in self.fields and field != key:
                    return field
        return "parameters" if (self.name, key) == ("operation", "requestBody") else None


@cache
def kinds_in(version: str) -> dict[str, ObjectKind]:
    """Return every kind of object, by name. One that the version lacks has no fields."""
    kinds: dict[str, ObjectKind] = {}
    for line in _table():
        if not line.startswith(" "):
            name, _, rest = line.partition(": ")
            title, _, span = rest.partition(", ")
            kind = kinds[name] = ObjectKind(name, title, version, may_be_reference=_spans(span, version))
            continue
        names, value, *words = line.split()
        if not words or not words[0][0].isdigit() or _spans(words[0], version):
            spec = _read_spec(value, words)
            for field in names.split(","):
                kind.fields.setdefault(field, []).append(spec)
    return kinds


def _table() -> Iterator[str]:
    lines = Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()
    return (line for line in lines if line and not line.lstrip().startswith("#"))


def _spans(span: str, version: str) -> bool:
    """True if a span such as `3.0`, `3.0+` or `2.0-3.1` includes the version."""
    return bool(span) and span[:3] <= version and (span.endswith("+") or version <= span[-3:])


def _read_spec(value: str, words: list[str]) -> FieldSpec:
    def given(label: str) -> tuple[str, ...]:
        return tuple(word.removeprefix(label) for word in words if word.startswith(label))

    only = given("only:")
    depends_on, _, values = "".join(only + given("if:")).partition("=")
    marks, keys = frozenset(filter(str.isalpha, words)), "".join(given("keys:"))
    return FieldSpec(
        value,
        marks,
        given("or:"),
        given("unless:"),
        given("not:"),
        keys,
        depends_on,
        tuple(values.split("|")),
        bool(only),
    )


def version_name(version: str) -> str:
    return "Swagger 2.0" if version == "2.0" else f"OpenAPI {version}"
