"""Checks a document against one of wireproof's own JSON schemas, and words the first error."""

from typing import Any

from wireproof.errors import InputError, nearest
from wireproof_schemas import load_schema


def validate(document: Any, schema_name: str, source: str) -> None:
    """Raise an `InputError` that names `source` and the first thing wrong with `document`."""
    from jsonschema import Draft202012Validator

    errors = Draft202012Validator(load_schema(schema_name)).iter_errors(document)
    # A misspelt key is also a missing one, and the misspelling is the better thing to say.
    error = min(
        errors, key=lambda found: (found.validator != "additionalProperties", found.json_path), default=None
    )
    if error is None:
        return
    problem = "no value is given" if error.instance is None else error.message
    if error.validator == "additionalProperties" and isinstance(error.schema, dict):
        known = error.schema.get("properties", {})
        key = next(key for key in error.instance if key not in known)
        problem = f"unknown key '{key}'{nearest(key, known)}"
    where = ".".join(map(str, error.absolute_path))
    raise InputError(f"{source}: {where + ': ' if where else ''}{problem}")
