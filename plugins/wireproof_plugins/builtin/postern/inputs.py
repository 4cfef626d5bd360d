"""Makes valid and invalid request bodies from the inputs that a Postern agent declares in `describe`."""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import jsonschema_rs
from msgspec import Struct

from wireproof import InputError, Unknown
from wireproof_plugins.api import looks_generated
from wireproof_plugins.builtin.postern.documents import required_value
from wireproof_plugins.builtin.postern.subjects import ProbeName

TRUNCATED_BODY = b'{"inputs":'
WRONG_SHAPE_BODY = b'{"inputs":"x"}'
EMPTY_BODY = b'{"inputs":{}}'
_TEXT, _OTHER_TEXT = "wireproof conformance check", "another conformance check"
_LONGEST_TEXT, _MOST_INPUTS = 100_000, 500

InputValues = dict[str, Any]


class InputBounds(Struct, frozen=True):
    """The bounds that an input declares."""

    max_length: int | None = None
    min: int | float | None = None
    max: int | float | None = None
    pattern: str | None = None
    options: tuple[str, ...] | None = None


class DeclaredInput(Struct, frozen=True):
    """One input that the agent declares."""

    key: str
    type: Literal["text", "number", "select"]
    required: bool
    default: Any = None
    validation: InputBounds = InputBounds()


class InvalidValues(NamedTuple):
    """Input values that are valid except for one thing, which `label` names."""

    probe: ProbeName
    label: str
    values: InputValues | Unknown
    defaulted: bool = False


def read_inputs(describe: Any) -> tuple[DeclaredInput, ...] | Unknown:
    """Return the inputs that a `describe` document declares."""
    inputs: tuple[DeclaredInput, ...] | Unknown = required_value(
        describe, "inputs", tuple[DeclaredInput, ...]
    )
    if isinstance(inputs, Unknown):
        return Unknown(
            f"`describe` could not be read: {inputs.reason}", cause=f"unreadable describe {inputs.cause}"
        )
    return (
        inputs
        if len(inputs) <= _MOST_INPUTS
        else Unknown(f"more inputs than the limit of {_MOST_INPUTS}", cause="too-many-inputs")
    )


def body_of(values: InputValues, indent: int | None = None) -> bytes:
    return json.dumps({"inputs": values}, indent=indent).encode()


def why_empty_may_run(inputs: tuple[DeclaredInput, ...] | Unknown) -> Unknown | None:
    """Return why empty inputs could start the agent, or `None` if the runner must refuse them.

    A runner may fill in defaults, so it must refuse them only if a required input has no default.
    """
    if isinstance(inputs, Unknown):
        return inputs
    if any(declared.required and declared.default is None for declared in inputs):
        return None
    return Unknown(
        "no required input lacks a default, so empty inputs would be a real run", cause="no-required-input"
    )


def valid_values(inputs: tuple[DeclaredInput, ...], given: InputValues) -> InputValues | Unknown:
    """Return the given values, with a made-up one for each required input that they lack."""
    if undeclared := given.keys() - {declared.key for declared in inputs}:
        raise InputError(f"--inputs: the agent declares no input '{min(undeclared)}'")
    values = dict(given)
    for declared in inputs:
        if declared.required and declared.key not in values:
            if not (choices := _valid_choices(declared)):
                return Unknown(
                    "no valid value can be made up for a required input; give --inputs",
                    cause="no-valid-value",
                )
            values[declared.key] = choices[0]
    return values


def other_values(inputs: tuple[DeclaredInput, ...], values: InputValues) -> InputValues | Unknown:
    """Return valid values that differ from `values`, even once defaults are filled in."""
    # Another option of a select may be another tool, with inputs of its own, so it is the last resort.
    for declared in sorted(
        inputs, key=lambda declared: (declared.type == "select", declared.key not in values)
    ):
        for choice in _valid_choices(declared):
            if choice != values.get(declared.key, declared.default):
                return values | {declared.key: choice}
    return Unknown("no second set of valid inputs can be made up", cause="no-second-inputs")


def invalid_values(inputs: tuple[DeclaredInput, ...], values: InputValues) -> Iterator[InvalidValues]:
    """Yield each way to make `values` invalid: an input is left out, out of bounds or of the wrong type."""
    # Inputs with a default come last. A runner that fills one in starts the agent, which ends such probes.
    for number, declared in sorted(enumerate(inputs), key=lambda pair: pair[1].default is not None):
        # `describe` declares the key, so it is printed unless it looks like generated data.
        name = f"input {number}" if looks_generated(declared.key) else declared.key
        if declared.required:
            rest = {key: value for key, value in values.items() if key != declared.key}
            yield InvalidValues("omitted", f"without {name}", rest, declared.default is not None)
        for bound, value in _out_of_bounds(declared):
            wrong = value if isinstance(value, Unknown) else values | {declared.key: value}
            yield InvalidValues("out_of_bounds", f"{name} breaks {bound}", wrong)
        other_type = ("a string", "1") if declared.type == "number" else ("a number", 1)
        for kind, value in (other_type, ("a boolean", True)):
            yield InvalidValues("wrong_type", f"{name} as {kind}", values | {declared.key: value})


def _valid_choices(declared: DeclaredInput) -> list[Any]:
    """Return a few valid values for an input. It gives none if the input has a pattern."""
    bounds = declared.validation
    if bounds.pattern is not None:
        return []
    if bounds.options is not None or declared.type == "select":
        return list(bounds.options or ())
    if declared.type == "text":
        return [_TEXT[: bounds.max_length], _OTHER_TEXT[: bounds.max_length]]
    first = next(number for number in (bounds.min, bounds.max, 1) if number is not None)
    return [
        number
        for number in (first, first + 1, first - 1)
        if (bounds.min is None or number >= bounds.min) and (bounds.max is None or number <= bounds.max)
    ]


def _out_of_bounds(declared: DeclaredInput) -> Iterator[tuple[str, Any]]:
    """Yield the name of each bound, with a value that breaks it."""
    bounds = declared.validation
    none_found = Unknown("no value that breaks the bound can be made up", cause="no-breaking-value")
    if declared.type == "number":
        for name, bound, step in (("min", bounds.min, -1), ("max", bounds.max, 1)):
            if bound is not None:
                yield name, bound + step if abs(bound) < 2**53 else none_found
        return
    if bounds.max_length is not None:
        yield (
            "max_length",
            "x" * (bounds.max_length + 1) if 0 <= bounds.max_length < _LONGEST_TEXT else none_found,
        )
    if bounds.options is not None:
        yield "options", max(bounds.options, key=len, default="") + "-not-an-option"
    if bounds.pattern is not None:
        yield "pattern", _find_mismatch(bounds.pattern) or none_found


def _find_mismatch(pattern: str) -> str | None:
    """Return a string that the pattern does not match, if a few simple tries find one."""
    try:
        # Patterns are in the dialect of ECMA-262, which Python's `re` does not speak.
        matches = jsonschema_rs.Draft202012Validator({"pattern": pattern}).is_valid
    except ValueError:
        return None
    return next((text for text in ("!", "a", "0", "! a0") if not matches(text)), None)
