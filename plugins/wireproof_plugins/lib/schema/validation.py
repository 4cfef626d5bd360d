"""Validates JSON text against a schema, and explains only what fails."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from wireproof import Cutoff, Unknown
from wireproof_plugins.lib.schema.breaches import Breach, partial_list, within_limits
from wireproof_plugins.lib.schema.checks import SchemaChecks
from wireproof_plugins.lib.schema.compiled import decode, matches_pattern
from wireproof_plugins.lib.schema.explanation import MOST_RUNAWAYS, RUNAWAY, Explainer, Explanation, Meant
from wireproof_plugins.lib.schema.model import MOST_SCHEMAS, Schema, SchemaSearch, reachable_from
from wireproof_plugins.lib.schema.nodes import defect
from wireproof_plugins.lib.schema.translation import (
    EXACT,
    LENIENT,
    STRICT,
    Compiled,
    Hidden,
    SchemaTooLargeError,
    Translation,
    Use,
)

_TOO_LARGE = Unknown(
    f"the schema is larger than the limit of {MOST_SCHEMAS:,} subschemas, or nested too deeply",
    cause="validation-too-large",
)
_GAVE_UP = Cutoff(
    f"patterns took too long on {MOST_RUNAWAYS} strings of one value; the rest are capped", cause="gave-up"
)


class Validators:
    """The validators of one contract, for values that travel in one direction."""

    def __init__(self, hidden: Hidden) -> None:
        self.translation = Translation(hidden)
        self.compiled = cache(lambda use: Compiled(self.translation, use))
        checks = SchemaChecks(self.translation)
        self.explainer = cache(lambda compiled: Explainer(compiled, checks))
        self.with_silent_patterns = SchemaSearch(lambda schema: bool(silent_patterns(schema)))
        self.of = cache(lambda schema: Validator(self, schema))


class Validator:
    """Raises `ValueError` for text that is not JSON."""

    def __init__(self, validators: Validators, schema: Schema) -> None:
        self._compiled, self._explainer = validators.compiled, validators.explainer
        self._schema, self._with_silent_patterns = schema, validators.with_silent_patterns

    @cached_property
    def silent_patterns(self) -> list[str]:
        """Those that could take too long on a value with no sign of it in the validator's answer."""
        reached = reachable_from([self._schema]) if self._with_silent_patterns.may_find(self._schema) else ()
        return sorted({pattern for schema in reached for pattern in silent_patterns(schema)})

    def _runs_away(self, text: bytes) -> bool:
        return bool(self.silent_patterns) and runs_away(self.silent_patterns, decode(text))

    @cached_property
    def readings(self) -> tuple[Compiled, Compiled] | Unknown:
        """The strict and the lenient reading, which are one where the schema has no fault."""
        try:
            exact = self._compiled(Use(self._schema, EXACT))
            if exact.doubt is None:
                return exact, exact
            return self._compiled(Use(self._schema, STRICT)), self._compiled(Use(self._schema, LENIENT))
        except (SchemaTooLargeError, RecursionError):
            return _TOO_LARGE

    def accepts(self, text: bytes) -> bool:
        """Whether the value surely conforms."""
        if isinstance(readings := self.readings, Unknown):
            return False
        return readings[0].accepts(readings[0].root, b"[%b]" % text) and not self._runs_away(text)

    def refuses(self, text: bytes) -> bool:
        """Whether the value fails however the contract's faults are read."""
        if isinstance(readings := self.readings, Unknown):
            return False
        return not (readings[1].accepts(readings[1].root, b"[%b]" % text) or self._runs_away(text))

    def breaches(self, text: bytes) -> tuple[Breach, ...] | Unknown:
        return self.breaches_of(decode(text), text, set())

    def breaches_of(self, value: Any, text: bytes, meant: Meant) -> tuple[Breach, ...] | Unknown:
        """For a caller that has decoded the text. Adds to `meant`."""
        if isinstance(self.readings, Unknown):
            return self.readings
        if self.accepts(text):
            return ()
        if self._runs_away(text):
            return RUNAWAY
        strict, lenient = self.readings
        if not (strict.is_usable and lenient.is_usable):
            return defect(
                f"the schema at #{self._schema.node.pointer} does not compile",
                f"does-not-compile {self._schema.node.pointer}",
            )
        try:
            explanation = Explanation(self._explainer(lenient), value)
            failures = explanation.failures
            meant |= explanation.meant
            unsure = [] if strict is lenient else Explanation(self._explainer(strict), value).failures
        except RecursionError:
            return _TOO_LARGE
        doubt = next((each.doubt for each in (*failures, *unsure) if each.doubt is not None), None)
        if proven := {each.as_breach() for each in failures if each.doubt is None}:
            listed = within_limits(sorted(proven, key=_reading_order), _undeclared)
            return partial_list(listed, _GAVE_UP if explanation.gave_up else doubt)
        return next(each for each in (doubt, strict.doubt, RUNAWAY) if each is not None)


def _reading_order(each: Breach) -> tuple[Any, ...]:
    return each.pointer, each.keyword, each.observed, each.expected, each.site


def _undeclared(each: Breach) -> str:
    return each.pointer if each.name and each.found != "absent" else ""


_BACKTRACKS = re.compile(r"\(\?(?:[=!>]|<[=!])|\\[1-9kbB]")
"""Any other pattern runs in linear time, and has no limit."""
_ANSWERED_AS_A_WHOLE = "if", "not", "contains", "propertyNames", "unevaluatedProperties", "unevaluatedItems"


def silent_patterns(schema: Schema) -> list[str]:
    """Those that bear on this schema's own keywords."""
    if not (parts := schema.parts):
        return []
    patterns = list(parts.get("patternProperties", ()))
    if asked := [parts[keyword] for keyword in _ANSWERED_AS_A_WHOLE if keyword in parts]:
        patterns += (inner.assertions.get("pattern", "") for inner in reachable_from(asked))
    return list(filter(_BACKTRACKS.search, patterns))


def runs_away(patterns: list[str], value: Any) -> bool:
    """Whether a pattern takes too long on some string or name in the value."""
    return any(matches_pattern(pattern, text) is None for text in _texts(value) for pattern in patterns)


def _texts(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(part := pending.pop(), str):
            yield part
        elif isinstance(part, list):
            pending += part
        elif isinstance(part, dict):
            pending += (*part, *part.values())
