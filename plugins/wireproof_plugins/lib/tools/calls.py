"""Calls a tool in the one way that MCP, Hermes and `ask` share."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from wireproof import Engine, InputError, Tool, ToolError, nearest, nested_deeper
from wireproof_plugins.lib.base.json_values import refuse_constant
from wireproof_plugins.lib.base.text import OptionError

if TYPE_CHECKING:
    from jsonschema import ValidationError

MAX_DEPTH = 100


class Answer(NamedTuple):
    payload: dict[str, Any]
    is_error: bool = False

    @property
    def text(self) -> str:
        text = json.dumps(self.payload, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
        return text.encode(errors="backslashreplace").decode()  # half a surrogate pair becomes its escape


def call(engine: Engine, tool: Tool, arguments: Any) -> Answer:
    """The tool's result, or `{"error": {code, field, detail}}` if the input is at fault."""
    try:
        _check(tool, arguments)
        return Answer(tool.handler(engine, arguments))
    except InputError as error:
        cause = error if isinstance(error, ToolError) else ToolError(str(error))
        if isinstance(error, OptionError):
            cause = ToolError(error.naming(f"the argument '{error.argument}'"), field=error.argument)
        return Answer({"error": {"code": cause.code, "field": cause.field, "detail": str(cause)}}, True)


def internal_error(error: Exception) -> str:
    """What to say of a crash. The exception's own message may quote traffic."""
    return f"internal error in wireproof, please report it: {type(error).__name__}"


def parse_json(data: bytes | str) -> Any:
    """Strict JSON, in which `200.0` is the integer that JSON Schema takes it for."""
    try:
        return json.loads(data, parse_float=_number, parse_constant=refuse_constant)
    except RecursionError:
        raise InputError("not usable JSON (nested too deeply)") from None
    except ValueError as error:
        raise InputError(f"not valid JSON ({error})") from None


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def _check(tool: Tool, arguments: Any) -> None:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    if nested_deeper(arguments, MAX_DEPTH):
        raise ToolError(f"the arguments are nested deeper than the limit of {MAX_DEPTH} levels")
    errors = Draft202012Validator(tool.input_schema).iter_errors(arguments)
    # A misspelt key is also a missing one, and the misspelling is the better thing to say.
    first = min(errors, key=lambda error: error.validator != "additionalProperties", default=None)
    if first:
        keys, problem = _describe(best_match([first]) or first)
        field = _field(keys)
        raise ToolError(f"{field or 'the arguments'} {problem}", field=field)


def _describe(error: "ValidationError") -> tuple[list[str | int], str]:
    """Where the error is and what was wanted. jsonschema's own message quotes the value, maybe a secret."""
    keys = list(error.absolute_path)
    wanted: Any = error.validator_value
    given: Any = error.instance
    schema: Any = error.schema
    match error.validator:
        case "required":
            return [*keys, next(key for key in wanted if key not in given)], "is required"
        case "additionalProperties" if "patternProperties" not in schema:
            known = schema.get("properties", {})
            key = next(key for key in given if key not in known)
            return [*keys, key], f"is not a known key{nearest(key, known)}"
        case "type":
            return keys, f"must be of type {wanted if isinstance(wanted, str) else ' or '.join(wanted)}"
        case "enum":
            return keys, f"must be one of {', '.join(map(json.dumps, wanted))}"
    return keys, f"must satisfy {error.validator}: {json.dumps(wanted)}"


def _field(keys: Iterable[str | int]) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).removeprefix(".")
