"""Inspects one JSON text against a schema, for breaches, hidden properties and extra properties.

This is the library's entry point. A text with nothing to report is read once, and never decoded.
"""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from wireproof import Site, Unknown, nested_deeper
from wireproof_plugins.lib.base.json_values import is_json
from wireproof_plugins.lib.base.secret_forms import may_hold_secret_form, secret_form_under
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.schema.breaches import Breach, partial_list, within_limits
from wireproof_plugins.lib.schema.children import applying_to, by_validation
from wireproof_plugins.lib.schema.compiled import Accepts, decode, shared_validator
from wireproof_plugins.lib.schema.explanation import Meant
from wireproof_plugins.lib.schema.fast_path import Extras, accepts_only_shallow, compile_fast_path, map_probes
from wireproof_plugins.lib.schema.model import Schema, SchemaSearch
from wireproof_plugins.lib.schema.on_demand import OnDemandValidator
from wireproof_plugins.lib.schema.other_types import is_another_type
from wireproof_plugins.lib.schema.outline import Outlines
from wireproof_plugins.lib.schema.properties import (
    ExtraProperty,
    Property,
    SecretIn,
    extra_properties,
    hidden_in,
    secrets_in_open,
    walk,
)
from wireproof_plugins.lib.schema.symptoms import KnownSymptoms
from wireproof_plugins.lib.schema.translation import Hidden
from wireproof_plugins.lib.schema.validation import Validators

P = TypeVar("P", bound=Property)

MAX_DEPTH = 100
_SHALLOW = 12
"""A body that fits a schema with at most this many levels needs no check of its depth."""
TOO_DEEP = Unsupported(
    f"the value is nested deeper than the limit of {MAX_DEPTH} levels", cause="inspection-too-deep"
)
_UNJUDGEABLE = Unsupported(
    "the value is JSON, but holds a number or a character that cannot be checked",
    cause="inspection-beyond-us",
)
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


class Inspection(NamedTuple):
    """What was found in one value. Each list is an `Unknown` if it could not be worked out."""

    breaches: tuple[Breach, ...] | Unknown = ()
    hidden: tuple[Property, ...] | Unknown = ()
    extra: tuple[ExtraProperty, ...] | Unknown = ()

    @property
    def conforms(self) -> bool:
        return self.breaches == ()


CLEAN = Inspection()


def unknown_inspection(unknown: Unknown) -> Inspection:
    """Return the inspection of a value that could not be inspected at all."""
    return Inspection(unknown, unknown, unknown)


def unparsable(what: str, site: Site, pointer: str = "") -> Inspection:
    """Return the inspection of text that does not parse as `what`."""
    where = f" at {pointer}" if pointer else ""
    return Inspection((Breach(pointer, "syntax", "", what + where, "text that does not parse", site=site),))


def combined(inspections: Iterable[Inspection]) -> Inspection:
    """Merge the inspections of several values that must all conform."""
    return Inspection(*map(_combined_fact, zip(*inspections, CLEAN, strict=True)))


def _combined_fact(parts: tuple[Any, ...]) -> Any:
    unknown = next((part for part in parts if isinstance(part, Unknown)), None)
    proven = tuple(
        dict.fromkeys(record for part in parts if not isinstance(part, Unknown) for record in part)
    )
    return unknown if unknown is not None and not is_proof(proven) else partial_list(proven, unknown)


def is_proof(found: tuple[Any, ...]) -> bool:
    """True if some item certainly fails a rule. Rules may excuse some extra properties."""
    return any(
        not isinstance(record, ExtraProperty) or not any(record.exemptions) or isinstance(record.secret, str)
        for record in found
    )


class Inspectors:
    """The inspectors of one contract, for either requests or responses."""

    def __init__(self, hidden: Hidden) -> None:
        self.hidden = hidden
        self.validators = Validators(hidden)
        self.outlines = Outlines(self.validators)
        self._of = cache(lambda schema: Inspector(schema, self))
        self._lists_properties = SchemaSearch(lambda schema: "properties" in schema.parts)

    def of(self, schema: Schema) -> "Inspector":
        return self._of(self.outlines.of(schema).roots[0])

    def narrowed(self, found: Inspection, schemas: Sequence[Schema]) -> Inspection:
        """Replace an unknown list with an empty one where these schemas could never put anything in it."""
        if isinstance(found.hidden, Unknown) and not any(map(self.outlines.marks.may_find, schemas)):
            found = found._replace(hidden=())
        if isinstance(found.extra, Unknown) and not any(map(self._lists_properties.may_find, schemas)):
            found = found._replace(extra=())
        return found


class Inspector:
    """Inspects values against one schema: first by the fast path, then in detail if that refuses them."""

    def __init__(self, schema: Schema, inspectors: Inspectors) -> None:
        self.schema = schema
        self.outline = inspectors.outlines.of(schema)
        self._validators = inspectors.validators
        self._hidden = inspectors.hidden

    def inspect(self, text: bytes) -> Inspection:
        try:
            is_clean = self.is_clean(text)
            if is_clean and self._is_shallow:  # Such a schema lists every property, too.
                return CLEAN
            symptoms = None if is_clean else self._known.of(text)
            # If only scalars fail under a shallow schema, no part of the text is deep or unlisted.
            if not (symptoms and symptoms.are_in_scalars and self._is_shallow):
                if _is_too_deep(text):
                    return unknown_inspection(TOO_DEEP)
                if may_hold_secret_form(text):
                    return self._inspect_in_detail(text, secret_form_under)
            return CLEAN if is_clean else self._known.recall(symptoms, text, self._inspect_unclean)
        except ValueError:  # the validator has a limit of depth too
            if _is_too_deep(text):
                return unknown_inspection(TOO_DEEP)
            return (
                unknown_inspection(_UNJUDGEABLE)
                if is_json(text)
                else unparsable("JSON", self.schema.node.site)
            )

    @cached_property
    def _is_shallow(self) -> bool:
        return accepts_only_shallow(self.outline, _SHALLOW)

    @cached_property
    def is_clean(self) -> Accepts:
        """A test that is true only of text with nothing to report. False leaves the question open."""
        return _as_test(self._whole_fast_path)

    @cached_property
    def _whole_fast_path(self) -> OnDemandValidator | None:
        return self._fast_path("none")

    @cached_property
    def _known(self) -> KnownSymptoms[Inspection]:
        return KnownSymptoms(self.outline, self._whole_fast_path)

    def _fast_path(self, extras: Extras, *, validated: bool = False) -> OnDemandValidator | None:
        if self._validators.of(self.schema).silent_patterns:
            return None
        try:
            return compile_fast_path(self.outline, self._validators, extras, validated)
        except ValueError:
            return None

    @cached_property
    def _map_probes(self) -> list[tuple[ExtraProperty, Accepts]]:
        return [(extra, shared_validator(schema).is_valid) for extra, schema in map_probes(self.outline)]

    @cached_property
    def _is_clean_but_for_maps(self) -> Accepts:
        return _as_test(self._fast_path("in maps"))

    @cached_property
    def _has_nothing_else(self) -> Accepts:
        """A test that is true only of text with no hidden or extra property, whatever its breaches."""
        return _as_test(self._fast_path("none", validated=True))

    def _inspect_unclean(self, text: bytes) -> Inspection:
        return self._inspect_maps(text) or self._inspect_in_detail(text)

    def _inspect_maps(self, text: bytes) -> Inspection | None:
        """Inspect a text without decoding it if it only has extra keys in maps, or else return `None`."""
        if not self._map_probes or not self._is_clean_but_for_maps(text):
            return None
        return Inspection(
            extra=_limit_by_kind({extra for extra, lacks in self._map_probes if not lacks(text)})
        )

    def _inspect_in_detail(self, text: bytes, secret_in: SecretIn | None = None) -> Inspection:
        """Whatever this learns from a value, other than a secret, must show in the value's symptoms too."""
        value, meant = decode(text), Meant()
        breaches = self._validators.of(self.schema).breaches_of(value, text, meant)
        extra, may_hide = set[ExtraProperty](), False
        for outline, part, pointer in (
            ()
            if breaches != () and not secret_in and self._has_nothing_else(text)
            else walk(self.outline, value)
        ):
            may_hide = may_hide or outline.may_hide_part_of(part)
            if isinstance(part, dict):
                found = extra_properties(outline, part, pointer, secret_in=secret_in)
                is_other = bool(found and breaches != () and not pointer) and is_another_type(part, outline)
                extra.update(
                    (replace(unlisted, in_other_type=True) for unlisted in found) if is_other else found
                )
            if secret_in:
                extra.update(secrets_in_open(outline, part, pointer))
        hidden = self._hidden_in(value, meant) if may_hide else ()
        return Inspection(
            breaches,
            breaches if isinstance(breaches, Unknown) and not hidden else hidden,
            _limit_by_kind(extra),
        )

    def _hidden_in(self, value: Any, meant: Meant) -> tuple[Property, ...]:
        fits = by_validation(self._validators, meant)
        return within_limits(
            in_order(hidden_in(applying_to([self.schema], value, fits), value, self._hidden, fits))
        )


def _as_test(fast_path: OnDemandValidator | None) -> Accepts:
    return fast_path.as_function() if fast_path else lambda _: False


def in_order(properties: Iterable[P]) -> tuple[P, ...]:
    return tuple(sorted(set(properties), key=lambda found: (found.pointer, found.site, repr(found))))


def _limit_by_kind(extra: set[ExtraProperty]) -> tuple[ExtraProperty, ...]:
    """Limit each kind of extra property separately, so that excusable ones never displace the others."""

    def kind_of(found: ExtraProperty) -> tuple[bool, ...]:
        return *found.exemptions, found.secret is not None, found.named_like_secret

    kinds = sorted(set(map(kind_of, extra)))
    groups = (in_order(found for found in extra if kind_of(found) == kind) for kind in kinds)
    return tuple(kept for group in groups for kept in within_limits(group, lambda found: found.pointer))


def _is_too_deep(text: bytes) -> bool:
    """True if the text is nested deeper than `MAX_DEPTH`.

    It strips innermost pairs of brackets until few are left. Brackets in strings can mislead, so a positive
    answer is confirmed by decoding.
    """
    if len(text) <= 2 * MAX_DEPTH:
        return False
    brackets = text.translate(_AS_BRACKETS, _ALL_BUT_BRACKETS)
    for peeled in range(MAX_DEPTH):
        if peeled + len(brackets) // 2 <= MAX_DEPTH:
            return False
        brackets = brackets.replace(b"[]", b"")
    try:
        return nested_deeper(decode(text), MAX_DEPTH)
    except RecursionError:
        return True
    except ValueError:
        return False
