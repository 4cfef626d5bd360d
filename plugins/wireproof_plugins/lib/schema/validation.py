"""Validates JSON text against a schema, and asks for an explanation only if it fails."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from wireproof import Cutoff, Unknown
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.schema.breaches import Breach, partial_list, within_limits
from wireproof_plugins.lib.schema.checks import SchemaChecks
from wireproof_plugins.lib.schema.compiled import decode, matches_pattern
from wireproof_plugins.lib.schema.definitions import CompiledDefinitions
from wireproof_plugins.lib.schema.explanation import (
    MOST_SLOW_MATCHES,
    SLOW_PATTERN,
    Explainer,
    Explanation,
    Meant,
)
from wireproof_plugins.lib.schema.model import MOST_SCHEMAS, Schema, SchemaGathering, reachable_from
from wireproof_plugins.lib.schema.nodes import defect
from wireproof_plugins.lib.schema.translation import (
    EXACT,
    LENIENT,
    STRICT,
    Hidden,
    SchemaTooLargeError,
    Translation,
    Use,
)

_TOO_LARGE = Unsupported(
    f"the schema is larger than the limit of {MOST_SCHEMAS:,} subschemas, or nested too deeply",
    cause="validation-too-large",
)
_GAVE_UP = Cutoff(
    f"patterns took too long on {MOST_SLOW_MATCHES} strings of one value; the rest are capped",
    cause="gave-up",
    fix=SLOW_PATTERN.fix,
)


class DefinitionNames(NamedTuple):
    """The names of a schema's strict and lenient definitions, which are the same if it has no defect."""

    strict: str
    lenient: str


class Validators:
    """The validators of one contract, for either requests or responses. `of(schema)` returns one."""

    def __init__(self, hidden: Hidden) -> None:
        self.translation = Translation(hidden)
        self.compiled = CompiledDefinitions(self.translation)
        self.explainer = Explainer(self.compiled, SchemaChecks(self.translation))
        self.silent_patterns = SchemaGathering(silent_patterns)
        self.of = cache(lambda schema: Validator(self, schema))

    def prepare(self, schemas: Iterable[Schema]) -> None:
        """Compile many schemas at once, which is quicker than one by one. No answer depends on it."""
        translated = (self.of(schema).versions for schema in schemas)
        self.compiled.compile(found.strict for found in translated if not isinstance(found, Unknown))


class Validator:
    """Validates values against one schema. Its methods raise `ValueError` for text that is not JSON."""

    def __init__(self, validators: Validators, schema: Schema) -> None:
        self._compiled, self._explainer = validators.compiled, validators.explainer
        self._translation = validators.translation
        self._schema, self._silent_patterns = schema, validators.silent_patterns

    @cached_property
    def silent_patterns(self) -> tuple[str, ...]:
        """The patterns under this schema whose timeout would look like an ordinary mismatch."""
        return self._silent_patterns.under(self._schema)

    def _has_slow_match(self, text: bytes) -> bool:
        return bool(self.silent_patterns) and is_too_slow(self.silent_patterns, decode(text))

    @cached_property
    def versions(self) -> DefinitionNames | Unknown:
        name_of, translate = self._translation.name_of, self._translation.translate
        try:
            translate(exact := name_of(Use(self._schema, EXACT)))
            if self._translation.first_defect(exact) is None:
                return DefinitionNames(exact, exact)
            strict, lenient = (name_of(Use(self._schema, strictness)) for strictness in (STRICT, LENIENT))
            translate(strict)
            translate(lenient)
            return DefinitionNames(strict, lenient)
        except (SchemaTooLargeError, RecursionError):
            return _TOO_LARGE

    @cached_property
    def is_refused(self) -> bool:
        """True if the validator library does not compile the translation."""
        if isinstance(versions := self.versions, Unknown):
            return False
        return not all(map(self._compiled.is_usable, (versions.strict, versions.lenient)))

    def accepts(self, text: bytes) -> bool:
        """True if the value certainly conforms."""
        if isinstance(versions := self.versions, Unknown):
            return False
        return self._compiled.accepts(versions.strict, b"[%b]" % text) and not self._has_slow_match(text)

    def refuses(self, text: bytes) -> bool:
        """True if the value certainly fails, however the schema's defects are interpreted."""
        if isinstance(versions := self.versions, Unknown):
            return False
        return not (self._compiled.accepts(versions.lenient, b"[%b]" % text) or self._has_slow_match(text))

    def breaches(self, text: bytes) -> tuple[Breach, ...] | Unknown:
        """Return the value's breaches, or an `Unknown` if it cannot be shown to conform or to fail."""
        return self.breaches_of(decode(text), text, set())

    def breaches_of(self, value: Any, text: bytes, meant: Meant) -> tuple[Breach, ...] | Unknown:
        """Like `breaches`, for text that is already decoded. It adds the union branches meant to `meant`."""
        if isinstance(self.versions, Unknown):
            return self.versions
        if self.accepts(text):
            return ()
        if self._has_slow_match(text):
            return SLOW_PATTERN
        strict, lenient = self.versions
        if self.is_refused:
            return defect(
                f"the schema at #{self._schema.node.pointer} does not compile",
                f"does-not-compile {self._schema.node.pointer}",
            )
        try:
            explanation = Explanation(self._explainer, lenient, value)
            failures = explanation.failures
            meant |= explanation.meant
            if_strict = [] if strict == lenient else Explanation(self._explainer, strict, value).failures
        except RecursionError:
            return _TOO_LARGE
        unknown = next(
            (failure.unknown for failure in (*failures, *if_strict) if failure.unknown is not None),
            None,
        )
        if proven := {self._explainer.as_breach(failure) for failure in failures if failure.unknown is None}:
            listed = within_limits(sorted(proven, key=_report_order), _undeclared_pointer)
            return partial_list(listed, _GAVE_UP if explanation.gave_up else unknown)
        first_defect = self._translation.first_defect(strict)
        return next(reason for reason in (unknown, first_defect, SLOW_PATTERN) if reason is not None)


def _report_order(breach: Breach) -> tuple[Any, ...]:
    return breach.pointer, breach.keyword, breach.observed, breach.expected, breach.site


def _undeclared_pointer(breach: Breach) -> str:
    """Return the breach's pointer if it ends in a name that came from traffic."""
    return breach.pointer if breach.name and breach.found != "absent" else ""


_BACKTRACKS = re.compile(r"\(\?(?:[=!>]|<[=!])|\\[1-9kbB]")
"""Matches the syntax that needs backtracking. Any other pattern runs in linear time, and cannot time out."""
_ANSWERED_AS_A_WHOLE = "if", "not", "contains", "propertyNames", "unevaluatedProperties", "unevaluatedItems"


def silent_patterns(schema: Schema) -> list[str]:
    """Return the patterns of this schema's own keywords that could time out unnoticed.

    The validator reports a timeout as a mismatch. Under `properties` or `items` the explanation tells the two
    apart, but under `if` or `not`, and for a property's name, nothing reveals it.
    """
    if not (parts := schema.parts):
        return []
    patterns = list(parts.get("patternProperties", ()))
    if asked := [parts[keyword] for keyword in _ANSWERED_AS_A_WHOLE if keyword in parts]:
        patterns += (inner.assertions.get("pattern", "") for inner in reachable_from(asked))
    return list(filter(_BACKTRACKS.search, patterns))


def is_too_slow(patterns: Sequence[str], value: Any) -> bool:
    """True if one of the patterns times out on some string or property name in the value."""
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
