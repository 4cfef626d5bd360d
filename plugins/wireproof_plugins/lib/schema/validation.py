"""Validates JSON text against a schema, and explains only what fails."""

from functools import cache, cached_property

from wireproof import Unknown
from wireproof_plugins.lib.schema.breaches import Breach
from wireproof_plugins.lib.schema.compiled import Compiled, UnusableError
from wireproof_plugins.lib.schema.dialect import Schema
from wireproof_plugins.lib.schema.explanation import RUNAWAY, Explanation
from wireproof_plugins.lib.schema.nodes import defect
from wireproof_plugins.lib.schema.translation import (
    EXACT,
    LENIENT,
    MOST_SCHEMAS,
    STRICT,
    Hidden,
    TooLargeError,
    Translation,
    Use,
)

_TOO_LARGE = Unknown(
    f"the schema is larger than the limit of {MOST_SCHEMAS:,} subschemas, or nested too deeply"
)


class Validators:
    """The validators of one contract, for values that travel in one direction."""

    def __init__(self, hidden: Hidden) -> None:
        self.translation = Translation(hidden)
        self.compiled = cache(lambda use: Compiled(self.translation, use))
        self.of = cache(lambda schema: Validator(self, schema))


class Validator:
    """Raises `ValueError` for text that is not JSON."""

    def __init__(self, validators: Validators, schema: Schema) -> None:
        self._compiled = validators.compiled
        self._schema = schema

    @cached_property
    def readings(self) -> tuple[Compiled, Compiled] | Unknown:
        """The strict and the lenient reading, which are one where the schema has no fault."""
        try:
            exact = self._compiled(Use(self._schema, EXACT))
            if exact.doubt is None:
                return exact, exact
            return self._compiled(Use(self._schema, STRICT)), self._compiled(Use(self._schema, LENIENT))
        except (TooLargeError, RecursionError):
            return _TOO_LARGE

    def accepts(self, text: bytes) -> bool:
        """Whether the value surely conforms."""
        return not isinstance(self.readings, Unknown) and self.readings[0].is_valid(text)

    def breaches(self, text: bytes) -> tuple[Breach, ...] | Unknown:
        if isinstance(self.readings, Unknown):
            return self.readings
        strict, lenient = self.readings
        if strict.is_valid(text):
            return ()
        explanation = Explanation(self._compiled)
        try:
            found = list(explanation.of(lenient, text))
            if proven := {each for each in found if isinstance(each, Breach)}:
                return tuple(
                    sorted(
                        proven,
                        key=lambda each: (
                            each.pointer,
                            each.keyword,
                            each.observed,
                            each.expected,
                            each.site,
                        ),
                    )
                )
            doubts = (each for each in found or explanation.of(strict, text) if isinstance(each, Unknown))
            return next(doubts, RUNAWAY if strict.doubt is None else strict.doubt)
        except RecursionError:
            return _TOO_LARGE
        except UnusableError:
            return defect(f"the schema at #{self._schema.node.pointer} does not compile")
