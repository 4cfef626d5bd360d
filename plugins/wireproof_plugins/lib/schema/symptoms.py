"""Recognises a body that goes wrong just as an earlier one did, so that it is not explained again.

A body's *symptoms* are the errors that the fast path finds in it, without values or array indexes. The fast
path leaves unions, maps and hidden properties as bare refusals, and a body that meets one has no symptoms.
"""

import sys
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from jsonschema_rs import ValidationErrorKind
from msgspec import Struct

from wireproof_plugins.lib.schema.checks import REPLACEMENT_CHARACTER
from wireproof_plugins.lib.schema.compiled import decode
from wireproof_plugins.lib.schema.on_demand import OnDemandValidator
from wireproof_plugins.lib.schema.other_types import is_another_type
from wireproof_plugins.lib.schema.outline import Outline

T = TypeVar("T")

_LONGEST_TEXT, _MOST_SYMPTOMS, _LONGEST_NAMES = 32_000, 32, 500
_REMEMBERED, _PATIENCE = 32, 16
_ABOUT_ONE_VALUE = {
    getattr(ValidationErrorKind, name)
    for name in (
        *("Type", "Enum", "Constant", "Format", "Pattern", "MinLength", "MaxLength", "MultipleOf"),
        *("Minimum", "Maximum", "ExclusiveMinimum", "ExclusiveMaximum", "MinItems", "MaxItems"),
    )
}


class Symptoms(Struct, frozen=True, gc=False):
    errors: frozenset[Hashable]
    are_in_scalars: bool
    """True if each error is in a scalar or is a missing property. The schema then describes all the rest."""


class KnownSymptoms(Generic[T]):
    """What was found in earlier bodies under one schema. It stops looking if symptoms seldom recur."""

    def __init__(self, outline: Outline, fast_path: OnDemandValidator | None) -> None:
        self._outline, self._fast_path = outline, fast_path
        self._found: dict[Symptoms | None, T] = {}
        self._patience = _PATIENCE

    def of(self, text: bytes) -> Symptoms | None:
        """Return the symptoms of a text that the fast path refuses, if they are worth looking for."""
        if not (self._fast_path and self._is_worth_a_look(text)):
            return None
        return _symptoms_of(text, self._outline, self._fast_path)

    def recall(self, symptoms: Symptoms | None, text: bytes, inspect: Callable[[bytes], T]) -> T:
        """Return what `inspect` finds in a text that has these symptoms, and that holds no secret."""
        if (found := self._found.get(symptoms)) is not None:
            self._patience = min(self._patience + 1, 4 * _PATIENCE)
            return found
        if self._is_worth_a_look(text):
            self._patience -= 1
        found = inspect(text)
        if symptoms and len(self._found) < _REMEMBERED:
            self._found[symptoms] = found
        return found

    def _is_worth_a_look(self, text: bytes) -> bool:
        return self._patience > 0 and len(text) <= _LONGEST_TEXT


def _symptoms_of(text: bytes, outline: Outline, fast_path: OnDemandValidator) -> Symptoms | None:
    symptoms: set[Hashable] = set()
    are_in_scalars = True
    try:
        if len(text) > sys.get_int_max_str_digits():
            decode(text)  # It may hold an integer that only the validator can read.
        errors = fast_path.errors(text)
    except (ValueError, RecursionError):
        return None
    for error in errors:
        value, kind = error.instance, error.kind
        detail: Any
        if type(kind) in _ABOUT_ONE_VALUE:
            detail = type(value), type(value) is str and REPLACEMENT_CHARACTER in value
            are_in_scalars = are_in_scalars and type(value) not in (dict, list)
        elif isinstance(kind, ValidationErrorKind.Required):
            detail = kind.property
        elif isinstance(kind, ValidationErrorKind.AdditionalProperties) and isinstance(value, dict):
            if len("".join(names := kind.unexpected)) > _LONGEST_NAMES:
                return None
            is_other = not error.instance_path and is_another_type(value, outline)
            detail = is_other, *names, *[type(value[name]) for name in names]
            are_in_scalars = False
        else:
            return None
        symptoms.add((detail, *error.evaluation_path))
    return Symptoms(frozenset(symptoms), are_in_scalars) if 0 < len(symptoms) <= _MOST_SYMPTOMS else None
