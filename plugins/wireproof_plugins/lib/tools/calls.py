"""Declares and calls agent tools, and checks their arguments. MCP, Hermes and `ask` all go through here."""

import json
import os
import stat
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from wireproof import Engine, InputError, Tool, ToolError, nearest, nested_deeper
from wireproof_plugins.lib.base.json_values import refuse_constant
from wireproof_plugins.lib.base.paths import names_a_share
from wireproof_plugins.lib.base.text import OptionError
from wireproof_schemas import load_schema

Json = dict[str, Any]


def built_in_tool(name: str, handler: Callable[[Engine, Json], Json], output: str = "") -> Tool:
    """Declare a tool from the schemas of its name.

    The input schema holds the tool's description. `output` names an output schema that several tools share.
    """
    arguments = load_schema(f"tools/{name}.input")
    return Tool(
        description=arguments.pop("description"),
        input_schema=arguments,
        output_schema=load_schema(f"tools/{output or name}.output"),
        handler=handler,
        read_only=True,
    )


def own_tool(handler: Callable[[Engine, Json], Json]) -> Tool:
    """Declare the tool that has the same name as its handler."""
    return built_in_tool(handler.__name__, handler)


def report_tool(handler: Callable[[Engine, Json], Json]) -> Tool:
    """Declare a tool whose handler returns `ToolRun.answer`. It also takes arguments that page and filter."""
    tool = built_in_tool(handler.__name__, handler, "wireproof_drift")
    arguments = dict(tool.input_schema)
    arguments["properties"] = arguments["properties"] | load_schema("tools/report_arguments")["properties"]
    return replace(tool, input_schema=arguments)


if TYPE_CHECKING:
    from jsonschema import ValidationError

MAX_DEPTH = 100


class ToolResult(NamedTuple):
    payload: dict[str, Any]
    is_error: bool = False

    @property
    def text(self) -> str:
        is_sorted = "gate" not in self.payload  # An answer with a gate is in the order for reading.
        text = json.dumps(self.payload, ensure_ascii=False, separators=(",", ":"), sort_keys=is_sorted)
        return text.encode(errors="backslashreplace").decode()  # half a surrogate pair becomes its escape


def call(engine: Engine, tool: Tool, arguments: Any) -> ToolResult:
    """Return the tool's result, or `{"error": {code, field, detail}}` if the input is unusable."""
    try:
        _check(tool, arguments)
        return ToolResult(tool.handler(engine, arguments))
    except InputError as error:
        cause = error if isinstance(error, ToolError) else ToolError(str(error))
        if isinstance(error, OptionError):
            cause = ToolError(error.naming(f"the argument '{error.argument}'"), field=error.argument)
        return ToolResult({"error": {"code": cause.code, "field": cause.field, "detail": str(cause)}}, True)


def internal_error(error: Exception) -> str:
    """Describe a crash by its type alone, since the exception's own message may quote traffic."""
    return f"internal error in wireproof, please report it: {type(error).__name__}"


def parse_json(data: bytes | str) -> Any:
    """Parse strict JSON. `200.0` becomes an integer, as JSON Schema takes it for one."""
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
    """Return where an error is and what was wanted. jsonschema's own message may quote a secret value."""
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


ROOTS_VARIABLE, CONFIG_VARIABLE = "WIREPROOF_ROOTS", "WIREPROOF_CONFIG"


def allowed_roots() -> list[Path]:
    """Return the folders that tools may read. Whoever starts the program sets them, never a tool's caller."""
    listed = os.environ.get(ROOTS_VARIABLE, "").split(os.pathsep)
    return [Path(root) for root in listed if root] or [Path()]


def readable_file(name: str, field: str) -> Path:
    """Return the file that the argument `field` names, if it is a regular file under an allowed root.

    A relative name starts at the first root.
    """
    if "\0" in name:
        raise ToolError(f"{field} has a NUL byte in its path", field=field)
    roots = allowed_roots()
    file = roots[0] / name
    try:
        # The roots are checked first, so that an answer never tells what exists outside.
        if not any(_is_under(file, root) for root in roots):
            route = "by '..' traversal" if ".." in Path(name).parts else "directly or through a link"
            problem = f"leads outside the allowed roots {route}; the user can add one to {ROOTS_VARIABLE}"
        elif not stat.S_ISREG(mode := file.stat().st_mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a FIFO" if stat.S_ISFIFO(mode) else "a special file"
            problem = f"is {kind}, not a regular file"
        else:
            return file.absolute() if str(file) == "-" else file  # to a reader, `-` is stdin
    except (OSError, ValueError) as error:
        problem = f"cannot be read ({getattr(error, 'strerror', 'not a valid path')})"
    raise ToolError(f"{field} {problem}", field=field)


def _is_under(file: Path, root: Path) -> bool:
    if names_a_share(file.drive) and file.drive.lower() != root.drive.lower():
        return False
    return _real(file).is_relative_to(_real(root))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links
