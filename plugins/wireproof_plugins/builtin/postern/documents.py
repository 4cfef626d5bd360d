"""Reads the JSON documents that a Postern runner sends, which may have any shape, and validates them."""

import json
import re
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NoReturn

import jsonschema_rs
import msgspec
from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from wireproof import InputError, Unknown, load_document, nested_deeper
from wireproof_plugins.api import printable_name
from wireproof_plugins.builtin.postern.subjects import SchemaProblem
from wireproof_schemas import load_schema

MAX_DEPTH = 100
NOT_JSON = Unknown("the body is not JSON", cause="not-json")
_TOO_DEEP = Unknown(f"the body is nested deeper than the limit of {MAX_DEPTH} levels", cause="too-deep")
_KEY_SHAPES = {
    "sk-": r"[\w-]{16}",
    "ghp_": r"\w{20}",
    "AKIA": r"[0-9A-Z]{16}",
    "xoxb-": r"[\w-]{10}",
    "AIza": r"[\w-]{30}",
}

EVENTS = ("start", "step", "delta")
_FILES = ("describe", "status", "error", "run-response", "stream-event")
_PROBLEMS_KEPT = 50


def parse_document(text: str) -> Any:
    """Return the JSON value of a text, or an `Unknown` that says why it cannot be read."""
    try:
        document = json.loads(text, parse_constant=_reject_constant)
    except RecursionError:
        return _TOO_DEEP
    except ValueError:
        return NOT_JSON
    return _TOO_DEEP if nested_deeper(document, MAX_DEPTH) else document


def optional_value(document: Any, path: str, kind: Any) -> Any:
    """Return the value at a dotted path: `None` if it is absent, an `Unknown` if it is not of type `kind`."""
    malformed = Unknown(f"`{path}` is malformed", cause=f"malformed {path}")
    for step in path.split("."):
        if not isinstance(document, dict):
            return document if isinstance(document, Unknown) else malformed
        if (document := document.get(step)) is None:
            return None
    if isinstance(document, float) and document.is_integer():
        document = int(document)  # In JSON, 1.0 and 1 are the same number.
    try:
        return msgspec.convert(document, kind)
    except (msgspec.ValidationError, UnicodeError):
        return malformed


def required_value(document: Any, path: str, kind: Any) -> Any:
    """Return the value at a dotted path, or an `Unknown` if it is absent or not of type `kind`."""
    value = optional_value(document, path, kind)
    return Unknown(f"`{path}` is absent", cause=f"absent {path}") if value is None else value


def members(value: Any) -> tuple[str, ...] | Unknown:
    """Return the keys of a JSON object."""
    if isinstance(value, dict):
        return tuple(value)
    return (
        value if isinstance(value, Unknown) else Unknown("the body is not an object", cause="not-an-object")
    )


def all_strings(value: Any) -> list[str]:
    """Return every key and string in a JSON value, at any depth."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for item in value for text in all_strings(item)]
    return [value] if isinstance(value, str) else []


def find_key_prefixes(text: str) -> list[str]:
    """Return the prefix of each well-known kind of API key that the text seems to contain."""
    return [
        prefix
        for prefix, rest in _KEY_SHAPES.items()
        if re.search(rf"(?<![A-Za-z0-9]){prefix}{rest}", text, re.ASCII)
    ]


def _reject_constant(constant: str) -> NoReturn:
    """Reject `NaN` and `Infinity`, which Python's parser accepts and JSON does not."""
    raise ValueError(constant)


class PosternSchemas:
    """Validates Postern documents against wireproof's schemas, or against those in `folder`."""

    def __init__(self, folder: Path | None = None) -> None:
        self.source = str(folder) if folder else "wireproof's own"
        documents = {
            f"{name}.schema.json": _read_schema(folder, name) if folder else load_schema(f"postern/{name}")
            for name in _FILES
        }
        # With a registry of our own, a remote reference is an error and not a download.
        registry: Registry[Any] = Registry().with_resources(
            (name, DRAFT202012.create_resource(schema)) for name, schema in documents.items()
        )
        schemas = {name: documents[f"{name}.schema.json"] for name in _FILES} | {
            name: {"$ref": f"stream-event.schema.json#/$defs/{name}"} for name in EVENTS
        }
        self._validators = {
            name: Draft202012Validator(schema, registry=registry.crawl(), format_checker=_format_checker())
            for name, schema in schemas.items()
        }
        self._cached_problems: dict[bytes, tuple[SchemaProblem, ...]] = {}

    def problems(self, name: str, document: Any, within: str = "") -> tuple[SchemaProblem, ...]:
        """Return the ways in which `document` breaks a schema. They quote the schema, never the document."""
        key = sha256(json.dumps([name, within, document]).encode()).digest()
        if key not in self._cached_problems:  # A runner sends the same few documents many times.
            self._cached_problems[key] = self._validate(name, document, within)
        return self._cached_problems[key]

    def _validate(self, name: str, document: Any, within: str) -> tuple[SchemaProblem, ...]:
        try:
            errors = list(islice(self._validators[name].iter_errors(document), _PROBLEMS_KEPT))
        except (Unresolvable, RecursionError):
            raise InputError(f"{self.source}: the schema of '{name}' has a $ref that leads nowhere") from None
        found = (
            SchemaProblem(place=f"{within} {_printable_pointer(error)}".strip(), wanted=wanted)
            for error in errors
            for wanted in _describe_requirement(error)
        )
        return tuple(dict.fromkeys(found))


@cache
def own_schemas() -> PosternSchemas:
    return PosternSchemas()


def _read_schema(folder: Path, name: str) -> Any:
    schema = load_document(file := folder / f"{name}.schema.json")
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise InputError(f"{file}: not a JSON Schema, at {error.json_path}") from None
    return schema


@cache
def _format_checker() -> FormatChecker:
    """Check `date-time` and `uri`, which jsonschema lets pass unless further packages are installed."""
    checker = FormatChecker(formats=())
    for name in ("date-time", "uri"):
        is_valid = jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True).is_valid
        checker.checks(name, raises=ValueError)(is_valid)
    return checker


def _printable_pointer(error: ValidationError) -> str:
    """Return the place of an error. A key that the schema does not name is masked if it could be data."""
    named = {name for keyword, name in pairwise(error.absolute_schema_path) if keyword == "properties"}
    steps = (
        "*" if isinstance(step, int) else step if step in named else printable_name(step)
        for step in error.absolute_path
    )
    return "/" + "/".join(steps)


def _describe_requirement(error: ValidationError) -> Iterator[str]:
    """Yield what the schema asks for at the place of an error."""
    keyword, value = error.validator, error.validator_value
    if keyword == "required" and isinstance(value, list) and isinstance(error.instance, dict):
        yield from (f"the member {name}" for name in value if name not in error.instance)
    elif keyword == "additionalProperties":
        yield "no other member"
    elif keyword == "not" and isinstance(value, dict) and "required" in value:
        yield f"no member {', '.join(value['required'])}"
    else:
        yield f"{keyword} {' or '.join(map(str, value)) if isinstance(value, list) else value}"
