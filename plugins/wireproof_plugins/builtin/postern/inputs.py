"""Makes request bodies from the inputs that `describe` declares."""

import json
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import jsonschema_rs
from msgspec import Struct

from wireproof import InputError, Unknown
from wireproof_plugins.api import looks_generated
from wireproof_plugins.builtin.postern.documents import required
from wireproof_plugins.builtin.postern.subjects import ProbeName

BROKEN, SHAPE, EMPTY = b'{"inputs":', b'{"inputs":"x"}', b'{"inputs":{}}'
_TEXT, _OTHER_TEXT = "wireproof conformance check", "another conformance check"
_LONGEST_TEXT, _MOST_INPUTS = 100_000, 500

Values = dict[str, Any]


class Validation(Struct, frozen=True):
    max_length: int | None = None
    min: int | float | None = None
    max: int | float | None = None
    pattern: str | None = None
    options: tuple[str, ...] | None = None


class Input(Struct, frozen=True):
    key: str
    type: Literal["text", "number", "select"]
    required: bool
    default: Any = None
    validation: Validation = Validation()


class Mistake(NamedTuple):
    """Valid inputs but for one thing."""

    probe: ProbeName
    label: str
    values: Values | Unknown
    defaulted: bool = False


def read_inputs(describe: Any) -> tuple[Input, ...] | Unknown:
    inputs: tuple[Input, ...] | Unknown = required(describe, "inputs", tuple[Input, ...])
    if isinstance(inputs, Unknown):
        return Unknown(
            f"`describe` could not be read: {inputs.reason}", cause=f"unreadable describe {inputs.cause}"
        )
    return (
        inputs
        if len(inputs) <= _MOST_INPUTS
        else Unknown(f"more inputs than the limit of {_MOST_INPUTS}", cause="too-many-inputs")
    )


def body_of(values: Values, indent: int | None = None) -> bytes:
    return json.dumps({"inputs": values}, indent=indent).encode()


def why_empty_may_run(inputs: tuple[Input, ...] | Unknown) -> Unknown | None:
    """A runner may fill a default in, so only a required input with none makes `{}` a sure refusal."""
    if isinstance(inputs, Unknown):
        return inputs
    if any(one.required and one.default is None for one in inputs):
        return None
    return Unknown(
        "no required input lacks a default, so empty inputs would be a real run", cause="no-required-input"
    )


def valid_values(inputs: tuple[Input, ...], given: Values) -> Values | Unknown:
    if stray := given.keys() - {one.key for one in inputs}:
        raise InputError(f"--inputs: the agent declares no input '{min(stray)}'")
    values = dict(given)
    for one in inputs:
        if one.required and one.key not in values:
            if not (choices := _valid_choices(one)):
                return Unknown(
                    "no valid value can be made up for a required input; give --inputs",
                    cause="no-valid-value",
                )
            values[one.key] = choices[0]
    return values


def other_values(inputs: tuple[Input, ...], values: Values) -> Values | Unknown:
    """Valid inputs that differ from `values`, even once defaults are filled in."""
    # Another option of a select may be another tool, with inputs of its own, so it is the last resort.
    for one in sorted(inputs, key=lambda one: (one.type == "select", one.key not in values)):
        for choice in _valid_choices(one):
            if choice != values.get(one.key, one.default):
                return values | {one.key: choice}
    return Unknown("no second set of valid inputs can be made up", cause="no-second-inputs")


def mistakes(inputs: tuple[Input, ...], values: Values) -> Iterator[Mistake]:
    # Inputs with a default come last: a runner that fills one in ends the probes of that kind.
    for number, one in sorted(enumerate(inputs), key=lambda pair: pair[1].default is not None):
        name = f"input {number}" if looks_generated(one.key) else one.key  # `describe` declares it
        if one.required:
            rest = {key: value for key, value in values.items() if key != one.key}
            yield Mistake("omitted", f"without {name}", rest, one.default is not None)
        for bound, value in _out_of_bounds(one):
            wrong = value if isinstance(value, Unknown) else values | {one.key: value}
            yield Mistake("out_of_bounds", f"{name} breaks {bound}", wrong)
        other_type = ("a string", "1") if one.type == "number" else ("a number", 1)
        for kind, value in (other_type, ("a boolean", True)):
            yield Mistake("wrong_type", f"{name} as {kind}", values | {one.key: value})


def _valid_choices(one: Input) -> list[Any]:
    rules = one.validation
    if rules.pattern is not None:
        return []
    if rules.options is not None or one.type == "select":
        return list(rules.options or ())
    if one.type == "text":
        return [_TEXT[: rules.max_length], _OTHER_TEXT[: rules.max_length]]
    first = next(number for number in (rules.min, rules.max, 1) if number is not None)
    return [
        number
        for number in (first, first + 1, first - 1)
        if (rules.min is None or number >= rules.min) and (rules.max is None or number <= rules.max)
    ]


def _out_of_bounds(one: Input) -> Iterator[tuple[str, Any]]:
    rules, none_found = (
        one.validation,
        Unknown("no value that breaks the bound can be made up", cause="no-breaking-value"),
    )
    if one.type == "number":
        for name, bound, step in (("min", rules.min, -1), ("max", rules.max, 1)):
            if bound is not None:
                yield name, bound + step if abs(bound) < 2**53 else none_found
        return
    if rules.max_length is not None:
        yield (
            "max_length",
            "x" * (rules.max_length + 1) if 0 <= rules.max_length < _LONGEST_TEXT else none_found,
        )
    if rules.options is not None:
        yield "options", max(rules.options, key=len, default="") + "-not-an-option"
    if rules.pattern is not None:
        yield "pattern", _mismatch(rules.pattern) or none_found


def _mismatch(pattern: str) -> str | None:
    try:
        matches = jsonschema_rs.Draft202012Validator({"pattern": pattern}).is_valid  # ECMA-262, unlike `re`
    except ValueError:
        return None
    return next((text for text in ("!", "a", "0", "! a0") if not matches(text)), None)
