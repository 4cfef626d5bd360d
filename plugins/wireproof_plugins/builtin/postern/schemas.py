"""Holds Postern documents to our schemas, or to the specification's own."""

import json
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

import jsonschema_rs
from jsonschema import Draft202012Validator, FormatChecker, SchemaError, ValidationError
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from wireproof import InputError, load_document
from wireproof_plugins.api import printable_name
from wireproof_plugins.builtin.postern.subjects import Problem
from wireproof_schemas import load_schema

EVENTS = ("start", "step", "delta")
_FILES = ("describe", "status", "error", "run-response", "stream-event")
_PROBLEMS_KEPT = 50


class Schemas:
    def __init__(self, folder: Path | None = None) -> None:
        self.source = str(folder) if folder else "wireproof's own"
        documents = {
            f"{name}.schema.json": _read(folder, name) if folder else load_schema(f"postern/{name}")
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
            name: Draft202012Validator(schema, registry=registry.crawl(), format_checker=_formats())
            for name, schema in schemas.items()
        }
        self._known: dict[bytes, tuple[Problem, ...]] = {}

    def problems(self, name: str, document: Any, within: str = "") -> tuple[Problem, ...]:
        """How `document` breaks a schema, in words that quote the schema and never the document."""
        key = sha256(json.dumps([name, within, document]).encode()).digest()
        if key not in self._known:  # a runner gives the same few documents again and again
            self._known[key] = self._problems(name, document, within)
        return self._known[key]

    def _problems(self, name: str, document: Any, within: str) -> tuple[Problem, ...]:
        try:
            errors = list(islice(self._validators[name].iter_errors(document), _PROBLEMS_KEPT))
        except (Unresolvable, RecursionError):
            raise InputError(f"{self.source}: the schema of '{name}' has a $ref that leads nowhere") from None
        found = (
            Problem(place=f"{within} {_pointer(error)}".strip(), wanted=wanted)
            for error in errors
            for wanted in _wanted(error)
        )
        return tuple(dict.fromkeys(found))


@cache
def own_schemas() -> Schemas:
    return Schemas()


def _read(folder: Path, name: str) -> Any:
    schema = load_document(file := folder / f"{name}.schema.json")
    try:
        Draft202012Validator.check_schema(schema)
    except SchemaError as error:
        raise InputError(f"{file}: not a JSON Schema, at {error.json_path}") from None
    return schema


@cache
def _formats() -> FormatChecker:
    """jsonschema passes any `date-time` or `uri` unless further packages are installed."""
    checker = FormatChecker(formats=())
    for name in ("date-time", "uri"):
        is_valid = jsonschema_rs.Draft202012Validator({"format": name}, validate_formats=True).is_valid
        checker.checks(name, raises=ValueError)(is_valid)
    return checker


def _pointer(error: ValidationError) -> str:
    """A member that the schema names prints as it is. Any other name is the runner's."""
    named = {name for keyword, name in pairwise(error.absolute_schema_path) if keyword == "properties"}
    steps = (
        "*" if isinstance(step, int) else step if step in named else printable_name(step)
        for step in error.absolute_path
    )
    return "/" + "/".join(steps)


def _wanted(error: ValidationError) -> Iterator[str]:
    keyword, value = error.validator, error.validator_value
    if keyword == "required" and isinstance(value, list) and isinstance(error.instance, dict):
        yield from (f"the member {name}" for name in value if name not in error.instance)
    elif keyword == "additionalProperties":
        yield "no other member"
    elif keyword == "not" and isinstance(value, dict) and "required" in value:
        yield f"no member {', '.join(value['required'])}"
    else:
        yield f"{keyword} {' or '.join(map(str, value)) if isinstance(value, list) else value}"
