"""Reads JSON and YAML files within size and nesting limits, and checks them against our own schemas."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from wireproof.errors import InputError, nearest
from wireproof.lines import MemberLines
from wireproof.nesting import nested_deeper
from wireproof_schemas import load_schema

MAX_BYTES = 128 * 2**20
MAX_DEPTH = 200
_ESCAPED_COLON = re.compile(rb"\\u003[aA]")
_SURROGATE_PAIR = re.compile(r"(?<!\\)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)

files_read: ContextVar[set[Path]] = ContextVar("files_read")
"""The files that this run has read. An interface that writes files sets it, so as not to replace one."""


def note_read(file: Path) -> None:
    """Add a file to `files_read`. Call this for an input that is not opened by `read_bytes`."""
    if (files := files_read.get(None)) is not None:
        files.add(file.absolute())


def read_text(file: Path) -> str:
    """Return a file's text, in whichever Unicode encoding it was saved."""
    return _decoded(read_bytes(file), str(file))


def read_bytes(file: Path) -> bytes:
    """Return a file's bytes. Raise `InputError` if it cannot be read or is too large."""
    try:
        with file.open("rb") as stream:
            data = b"" if (too_large := file.stat().st_size > MAX_BYTES) else stream.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{file}: {getattr(error, 'strerror', None) or error}") from None
    note_read(file)
    if too_large or len(data) > MAX_BYTES:
        raise InputError(f"{file}: larger than the limit of {MAX_BYTES >> 20} MiB")
    return data


def load_document(file: Path) -> Any:
    """Read a JSON or YAML file, and return its value."""
    return parse_document(read_bytes(file), str(file))


class RepeatedKey(NamedTuple):
    """A key that one mapping sets again. Lines count from 1."""

    key: str
    line: int
    first_line: int
    path: tuple[str, ...]
    """The keys and indexes that lead to the mapping."""
    lost: Any
    """The value that the key had until then."""


def parse_document(
    text: str | bytes,
    name: str,
    *,
    verbatim: bool = False,
    parse_float: Callable[[str], Any] = float,
    max_bytes: int = MAX_BYTES,
    repeats: list[RepeatedKey] | None = None,
    lines: MemberLines | None = None,
) -> Any:
    """Parse a JSON or YAML 1.2 text into JSON values. Errors start with `name`.

    With `verbatim`, every YAML scalar but null is text, or bytes if it is tagged as binary.
    `parse_float` reads each number that is not written as an integer.
    `max_bytes` limits the text with its YAML aliases expanded.
    The keys that a mapping repeats are added to `repeats`, which costs far less than `repeated_keys`.
    If the text is YAML and not JSON, `lines` gains what `member_lines` would return.
    """
    yaml_repeats: list[Any] | None = None

    def from_yaml(text: str) -> Any:
        from wireproof.yaml12 import TooLargeError, parse_yaml

        nonlocal yaml_repeats
        yaml_repeats = []
        try:
            return parse_yaml(
                text,
                max_bytes,
                MAX_DEPTH,
                verbatim=verbatim,
                parse_float=parse_float,
                repeats=yaml_repeats,
                lines=lines,
            )
        except TooLargeError:
            limit = f"the limit of {max_bytes >> 20} MiB"
            raise InputError(f"{name}: larger than {limit} once its YAML aliases are expanded") from None

    try:
        document = _parse(text, name, parse_float, from_yaml)
    except RecursionError:
        raise _too_deep(name) from None
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    if yaml_repeats is not None:  # It was YAML, whose parser checks the depth and finds the repeats.
        if repeats is not None:
            repeats += map(RepeatedKey._make, yaml_repeats)
    elif nested_deeper(document, MAX_DEPTH):
        raise _too_deep(name)
    elif repeats is not None and not _kept_every_key(text, document):
        repeats += repeated_keys(text, parse_float)
    return document


def repeated_keys(text: str | bytes, parse_float: Callable[[str], Any] = float) -> list[RepeatedKey]:
    """Return the repeated keys of a JSON or YAML text, of which `parse_document` keeps only the last.

    A key that overrides one merged in by `<<` is no repeat. JSON is searched as far as it is also YAML.
    """
    text = text.decode(json.detect_encoding(text), "replace") if isinstance(text, bytes) else text
    try:
        json.loads(text, object_pairs_hook=_refuse_repeats)
    except KeyError:  # It is JSON, which escapes some characters in a way that YAML refuses.
        text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    except (ValueError, RecursionError):
        pass
    else:
        return []
    from wireproof.yaml12 import find_repeats

    return [RepeatedKey(*repeat) for repeat in find_repeats(text, MAX_BYTES, MAX_DEPTH, parse_float)]


def member_lines(text: str) -> MemberLines:
    """Return where each member is written, as far as the text is YAML. Aliases are not followed."""
    from wireproof.yaml12 import find_lines

    return find_lines(text, MAX_BYTES, MAX_DEPTH)


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise KeyError


def _kept_every_key(json_text: str | bytes, value: Any) -> bool:
    """True if the value, written out again, has as many colons as its text. A lost key takes one with it."""
    try:
        data = json_text.encode() if isinstance(json_text, str) else json_text
        written = msgspec.json.encode(value, enc_hook=lambda _number: 0)
    except ValueError:  # It holds half of a surrogate pair.
        return False
    return written.count(b":") == data.count(b":") and not _ESCAPED_COLON.search(data)


def _decoded(data: bytes, name: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name}: byte {error.start} is not {error.encoding} text; save it as UTF-8"
        ) from None


def _parse(
    text: str | bytes, name: str, parse_float: Callable[[str], Any], from_yaml: Callable[[str], Any]
) -> Any:
    with suppress(ValueError):  # msgspec is twice as quick, but it cannot name the line of an error.
        return msgspec.json.Decoder(float_hook=parse_float).decode(text)
    text = _decoded(text, name) if isinstance(text, bytes) else text
    try:
        return json.loads(text, parse_float=parse_float, parse_constant=parse_float)
    except json.JSONDecodeError as error:
        if name.lower().endswith(".json"):
            if not text.lstrip().startswith(("{", "[")):
                with suppress(ValueError):  # It may be YAML that was saved under the wrong name.
                    return from_yaml(text)
            problem = f"line {error.lineno}, column {error.colno}: not valid JSON ({error.msg})"
            raise ValueError(problem) from None
    return from_yaml(text)


def _too_deep(name: str) -> InputError:
    return InputError(f"{name}: nested deeper than the limit of {MAX_DEPTH} levels")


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
