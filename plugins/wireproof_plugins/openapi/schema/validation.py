"""Validates JSON text against a schema, and explains only what fails."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

import msgspec
from jsonschema_rs import (
    Draft202012,
    FancyRegexOptions,
    JsonTextValidator,
    ValidationError,
    ValidationErrorKind,
)

from wireproof import Unknown
from wireproof_plugins.openapi.nodes import escape, fault
from wireproof_plugins.openapi.schema.breaches import Breach, breach, describe, json_type
from wireproof_plugins.openapi.schema.dialect import Schema, in_place
from wireproof_plugins.openapi.schema.translation import (
    EXACT,
    LENIENT,
    MOST_SCHEMAS,
    ORIGIN,
    STRICT,
    Hidden,
    Origin,
    TooLargeError,
    Translation,
    Use,
)

encode = msgspec.json.Encoder(decimal_format="number").encode

_REGEX = FancyRegexOptions(backtrack_limit=200_000)
_RUNAWAY = Unknown("a pattern of the contract takes too long on this value")
_GARBLED = Unknown("the recorder replaced characters that it could not decode")
# The validator lists errors eagerly, so past these many values only the first is asked for.
_VALUES_EXPLAINED, _VALUES_AFTER_A_RUNAWAY = 50_000, 100
_ABOUT_CHARACTERS = ("pattern", "format", "enum", "const", "minLength", "maxLength")
_BY_ANY_KEY = ("items", "additionalProperties")


def compile_schema(document: Any) -> JsonTextValidator:
    return JsonTextValidator(
        document, draft=Draft202012, validate_formats=True, pattern_options=_REGEX, offline=True
    )


class _Failure(NamedTuple):
    origin: Origin
    keyword: str
    pointer: str
    error: Any


class Validators:
    """The validators of one contract, for values that travel in one direction."""

    def __init__(self, hidden: Hidden) -> None:
        self.translation = Translation(hidden)
        self.compiled = cache(lambda use: _Compiled(self, use))
        self.of = cache(lambda schema: Validator(self, schema))


class Validator:
    """Raises `ValueError` for text that is not JSON."""

    def __init__(self, validators: Validators, schema: Schema) -> None:
        self._validators = validators
        self._schema = schema

    @cached_property
    def readings(self) -> "tuple[_Compiled, _Compiled] | Unknown":
        """The strict and the lenient reading, which are one where the schema has no fault."""
        compiled = self._validators.compiled
        try:
            exact = compiled(Use(self._schema, EXACT))
            if exact.doubt is None:
                return exact, exact
            return compiled(Use(self._schema, STRICT)), compiled(Use(self._schema, LENIENT))
        except (TooLargeError, RecursionError):
            return Unknown(f"the schema is larger than the limit of {MOST_SCHEMAS:,} subschemas")

    def accepts(self, text: str | bytes) -> bool:
        """Whether the value surely conforms."""
        try:
            return not isinstance(self.readings, Unknown) and self.readings[0].native.is_valid(text)
        except _UnusableError:
            return False

    def breaches(self, text: str | bytes) -> tuple[Breach, ...] | Unknown:
        if self.accepts(text):
            return ()
        if isinstance(self.readings, Unknown):
            return self.readings
        strict, lenient = self.readings
        try:
            found = list(lenient.explain(text, ""))
            if proven := {each for each in found if isinstance(each, Breach)}:
                return tuple(
                    sorted(proven, key=lambda each: (each.pointer, each.keyword, each.expected, each.site))
                )
            doubts = (each for each in found or strict.explain(text, "") if isinstance(each, Unknown))
            return next(doubts, _RUNAWAY if strict.doubt is None else strict.doubt)
        except _UnusableError:
            return fault(f"the schema at #{self._schema.node.pointer} does not compile")


class _UnusableError(Exception):
    pass


class _Compiled:
    def __init__(self, validators: Validators, use: Use) -> None:
        self._validators = validators
        self.document, self.doubt = validators.translation.document(use)

    @cached_property
    def _native(self) -> JsonTextValidator | None:
        try:
            return compile_schema(self.document)
        except ValueError:
            return None

    @property
    def native(self) -> JsonTextValidator:
        if self._native is None:
            raise _UnusableError
        return self._native

    def explain(self, text: str | bytes, pointer: str) -> Iterator[Breach | Unknown]:
        return self._explained(self._failures(text), pointer)

    def _explained(self, failures: list[_Failure], base: str) -> Iterator[Breach | Unknown]:
        for origin, keyword, pointer, error in failures:
            if origin.doubt is not None:
                yield origin.doubt
            elif isinstance(error.kind, ValidationErrorKind.BacktrackLimitExceeded):
                yield _RUNAWAY
            elif origin.union:
                yield from self._explain_union(origin, error.instance, base + pointer)
            elif (
                keyword in _ABOUT_CHARACTERS
                and isinstance(error.instance, str)
                and "\ufffd" in error.instance
            ):
                yield _GARBLED
            else:
                yield from describe(origin.schema, keyword, base + pointer, error)

    def _failures(self, text: str | bytes) -> list[_Failure]:
        try:
            self.native.validate(text)
        except ValidationError as first:
            is_runaway = isinstance(first.kind, ValidationErrorKind.BacktrackLimitExceeded)
            values = text.count(",") if isinstance(text, str) else text.count(b",")
            is_too_long = values > (_VALUES_AFTER_A_RUNAWAY if is_runaway else _VALUES_EXPLAINED)
            return [
                self._trace(error) for error in ([first] if is_too_long else self.native.iter_errors(text))
            ]
        return []

    def _trace(self, error: ValidationError) -> _Failure:
        """Follow an error's path through the schema, so that its pointer owes nothing to the value."""
        node, pointer, tag, keyword = self.document, "", 0, ""
        steps = iter(error.evaluation_path)
        for step in steps:
            keyword, tag = str(step), node.get(ORIGIN, tag)
            if keyword == "$ref":
                node = self.document["$defs"][node["$ref"].rpartition("/")[2]]
            elif keyword in ("allOf", "prefixItems", "properties", "patternProperties"):
                key = next(steps)
                node = node[keyword][str(key) if keyword == "properties" else key]
                pointer += (
                    ""
                    if keyword == "allOf"
                    else "/*"
                    if keyword == "patternProperties"
                    else f"/{escape(key)}"
                )
            elif keyword in (*_BY_ANY_KEY, "then", "else") and node[keyword] is not False:
                node, pointer = node[keyword], pointer + ("/*" if keyword in _BY_ANY_KEY else "")
            else:
                break
        return _Failure(self._validators.translation.origins[tag], keyword, pointer, error)

    def _explain_union(self, origin: Origin, value: Any, pointer: str) -> Iterator[Breach | Unknown]:
        """Explain the branch that was meant, where that can be told."""
        text, found, count = encode(value), json_type(value), len(origin.branches)
        branches = [self._validators.compiled(use) for use in origin.branches]
        failures = [branch._failures(text) for branch in branches]
        expected = f"{'exactly one' if origin.union == 'oneOf' else 'one'} of {count} alternatives"
        if any(
            isinstance(each.error.kind, ValidationErrorKind.BacktrackLimitExceeded)
            for some in failures
            for each in some
        ):
            yield _RUNAWAY
        elif not all(failures):
            yield breach(origin.schema, origin.union, pointer, found, expected, "a value that fits several")
        elif (meant := _meant(origin, value, failures)) is not None:
            yield from branches[meant]._explained(failures[meant], pointer)
        elif all(types := [_types_wanted(some) for some in failures]):
            names = dict.fromkeys(name for wanted in types for name in wanted)
            yield breach(origin.schema, origin.union, pointer, found, " or ".join(names), found)
        else:
            yield breach(origin.schema, origin.union, pointer, found, expected, "a value that fits none")


def _types_wanted(failures: list[_Failure]) -> list[str]:
    """The types that a branch asks for, if the value itself is of another."""
    wrong = (each for each in failures if each.keyword == "type" and not each.pointer)
    return next((each.origin.schema.assertions["type"] for each in wrong), [])


def _meant(origin: Origin, value: Any, failures: list[list[_Failure]]) -> int | None:
    if (named := _discriminated(origin, value)) is not None:
        return named

    def distance(index: int) -> tuple[int, int, int]:
        some = failures[index]
        wrong_tags = sum(each.keyword in ("const", "enum") and each.pointer.count("/") == 1 for each in some)
        listed = {
            name
            for each in in_place([origin.branches[index].schema])
            for name in each.parts.get("properties", ())
        }
        shared = len(listed & value.keys()) if isinstance(value, dict) else 0
        return wrong_tags, -shared, len({(each.pointer, each.keyword) for each in some})

    ranked = sorted(
        (distance(index), index) for index, some in enumerate(failures) if not _types_wanted(some)
    )
    return ranked[0][1] if ranked and (len(ranked) == 1 or ranked[0][0] < ranked[1][0]) else None


def _discriminated(origin: Origin, value: Any) -> int | None:
    """A discriminator never changes what is valid, but it says which branch was meant."""
    discriminator = origin.schema.node["discriminator"]
    tag = value.get(str(discriminator.get("propertyName"))) if isinstance(value, dict) else None
    if not isinstance(tag, str):
        return None
    target = str(discriminator["mapping"].get(tag) or tag)
    for index, use in enumerate(origin.branches):
        reference = str(use.schema.written.get("$ref"))
        if reference == target or reference.endswith(f"/{target}"):
            return index
    return None
