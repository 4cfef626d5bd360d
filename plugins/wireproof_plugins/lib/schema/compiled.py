"""A translated schema in the validator, and the way back from its errors to the contract."""

from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from jsonschema_rs import (
    Draft202012,
    EmailOptions,
    FancyRegexOptions,
    JsonTextValidator,
    ValidationError,
    ValidationErrorKind,
)

from wireproof_plugins.lib.base.pointers import escape
from wireproof_plugins.lib.schema.translation import ORIGIN, Origin, Translation, Use

encode = msgspec.json.Encoder(decimal_format="number").encode

_EMAIL = EmailOptions(allow_display_text=False)
_REGEX = FancyRegexOptions(backtrack_limit=200_000)
# The validator lists errors eagerly, so where there may be more than this only the first is asked for.
_MOST_ERRORS, _MOST_RUNAWAYS = 100_000, 100


def compile_schema(document: Any) -> JsonTextValidator:
    return JsonTextValidator(
        document,
        draft=Draft202012,
        validate_formats=True,
        pattern_options=_REGEX,
        email_options=_EMAIL,
        offline=True,
    )


class UnusableError(Exception):
    """The validator refuses a schema that looked sound."""


class Failure(NamedTuple):
    origin: Origin
    keyword: str
    pointer: str
    error: Any

    @property
    def is_runaway(self) -> bool:
        return isinstance(self.error.kind, ValidationErrorKind.BacktrackLimitExceeded)

    @property
    def names(self) -> list[str]:
        """The properties that are missing or forbidden."""
        if self.keyword in ("required", "dependentRequired"):
            return [self.error.kind.property]
        return getattr(self.error.kind, "unexpected", [])


class Compiled:
    def __init__(self, translation: Translation, use: Use) -> None:
        self._origins = translation.origins
        self.document, self.doubt, self._most_required = translation.document(use)

    @cached_property
    def _native(self) -> JsonTextValidator | None:
        try:
            return compile_schema(self.document)
        except ValueError:
            return None

    def is_valid(self, text: bytes) -> bool:
        return self._native is not None and self._native.is_valid(text)

    def failures(self, text: bytes) -> list[Failure]:
        if self._native is None:
            raise UnusableError
        try:
            self._native.validate(text)
        except ValidationError as error:
            first = self._trace(error)
        else:
            return []
        values = text.count(b",")
        possible = values + text.count(b"{") * self._most_required
        if possible > _MOST_ERRORS or (first.is_runaway and values > _MOST_RUNAWAYS):
            return [first]
        return list(map(self._trace, self._native.iter_errors(text)))

    def _trace(self, error: ValidationError) -> Failure:
        """Follow an error's path through the schema, so that its pointer owes nothing to the value."""
        node, pointer, tag, keyword = self.document, "", 0, ""
        steps = iter(error.evaluation_path)
        for step in steps:
            keyword, tag = str(step), node.get(ORIGIN, tag)
            if keyword == "$ref":
                node = self.document["$defs"][node["$ref"].rpartition("/")[2]]
            elif keyword == "allOf":
                node = node[keyword][next(steps)]
            elif keyword in ("then", "else") and node[keyword] is not False:
                node = node[keyword]
            elif keyword in ("properties", "prefixItems"):
                key = next(steps)
                node, pointer = (
                    node[keyword][str(key) if keyword == "properties" else key],
                    f"{pointer}/{escape(key)}",
                )
            elif keyword == "patternProperties":
                node, pointer = node[keyword][next(steps)], f"{pointer}/*"
            elif keyword in ("items", "additionalProperties") and node[keyword] is not False:
                node, pointer = node[keyword], f"{pointer}/*"
            else:
                break
        return Failure(self._origins[tag], keyword, pointer, error)
