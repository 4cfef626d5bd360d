"""Builds the facts of a JSON body: its values by pointer, all its keys, and its hash.

This is imported only if a selected rule reads a body.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b
from itertools import islice, starmap
from typing import Any, NamedTuple

from wireproof import NOT_READ, Table, Unknown
from wireproof_plugins.lib.base.json_values import escape, json_type, steps_of
from wireproof_plugins.lib.base.memo import Memo
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.exchange_facts.subject import JsonKey, JsonValue, TableSelection
from wireproof_plugins.lib.http.body import CUT, decompressed_message, json_text, parse_json, recorded_body
from wireproof_plugins.lib.http.exchange import Message, media_type_of
from wireproof_plugins.lib.http.syntax import is_json_type

MOST_VALUES, _LONGEST_POINTER = 20_000, 2_000
_TOO_MANY = Unsupported(
    f"the body has more than the limit of {MOST_VALUES:,} values to walk", cause="too-many"
)
_TOO_LONG = Unsupported(
    f"a pointer into the body is longer than the limit of {_LONGEST_POINTER:,} characters",
    cause="body-too-long",
)
_NOTHING: Any = object()
"""This stands where there is no JSON value, since `None` is one."""
_INDEX = re.compile("0|[1-9][0-9]{0,17}")
_steps_of = lru_cache(256)(steps_of)


class _LongPointerError(Exception):
    pass


class ValueReader(NamedTuple):
    """Gives those fields of a JSON value that rules read."""

    read: frozenset[str]
    resolve: Callable[[str], str | Unknown | None]

    def fields(self, value: Any) -> tuple[Any, ...]:
        """Return the fields of a `JsonValue`, in order."""
        kind, read = json_type(value), self.read
        return (
            kind,
            (value if kind == "string" else None) if "text" in read else NOT_READ,
            (value if kind == "number" else None) if "number" in read else NOT_READ,
            (value if kind == "boolean" else None) if "boolean" in read else NOT_READ,
            (len(value) if kind in ("object", "array") else None) if "size" in read else NOT_READ,
            (self.resolve(value) if kind == "string" else None) if "url" in read else NOT_READ,
        )


_OF_THE_VALUE = frozenset(["text", "number", "boolean", "size", "url"])
_SHAPES_REMEMBERED, _LARGEST_SHAPES = 512, 8_000
_Member = tuple[str, str, list[JsonKey], bool]
"""A name, its pointer, its distinct keys, and whether any of its values is an object or an array."""
_members_by_shapes = Memo[tuple[Any, ...], list[_Member]](_SHAPES_REMEMBERED)
"""By a pointer and the distinct shapes of its objects. A shape is the names, and the types of the values."""


def body_digest(message: Message) -> str | Unknown:
    body = "" if message.has_body is False else CUT if message.cut else recorded_body(message)
    if isinstance(body, Unknown):
        return body
    if body and (reason := message.why_unsure("body")) is not None:
        return reason
    return blake2b(
        body.encode(errors="surrogatepass") if isinstance(body, str) else body, digest_size=16
    ).hexdigest()


class JsonTables:
    """Builds tables of a body's values by pointer, with only the entries that rules ask for."""

    def __init__(self, wanted: TableSelection) -> None:
        self._wanted = wanted
        self._by_first_step = defaultdict[str, list[str]](list)
        for pointer in filter(None, wanted.keys):
            self._by_first_step[next(iter(steps_of(pointer)), "")].append(pointer)
        self._root = [""] if "" in wanted.keys else []
        self._in_arrays = [pointer for pointer in wanted.keys if pointer[1:2].isdigit()]
        self._last: tuple[object, Table[JsonValue | Unknown]] = None, Table()

    def of(self, message: Message, reader: ValueReader) -> Table[JsonValue | Unknown] | Unknown:
        """If rules loop over a body that is too large to list, only the entries that they name are known."""
        if isinstance(document := _document(message), Unknown):
            return document
        if self._wanted.is_whole:
            return self._whole(document, reader)
        found = []
        for pointer in self._possible_pointers(document):
            if (value := _value_at(document, pointer)) is not _NOTHING:
                found.append((pointer, reader.fields(value)))
        if found != (last := self._last)[0]:  # The ledger need not read the same table object twice.
            last = self._last = found, Table({pointer: JsonValue(*fields) for pointer, fields in found})
        return last[1]

    def _possible_pointers(self, document: Any) -> list[str]:
        if type(document) is not dict:
            return self._root + self._in_arrays
        pointers = self._root.copy()
        for step, own in self._by_first_step.items():
            if step in document:
                pointers += own
        return pointers

    def _whole(self, document: Any, reader: ValueReader) -> Table[JsonValue | Unknown]:
        def find(pointer: str) -> JsonValue | None:
            value = _value_at(document, pointer)
            return None if value is _NOTHING else JsonValue(*reader.fields(value))

        pointers, table = _within_limits(_every_pointer(document, "")), self._wanted.table
        return table(find, rest=pointers) if isinstance(pointers, Unknown) else table(find, pointers)


def json_keys(message: Message, reader: ValueReader) -> tuple[JsonKey, ...] | Unknown:
    """Return each key of each object in the body."""
    if isinstance(document := _document(message), Unknown):
        return document
    return _within_limits(_every_key([document], "", reader))


def _document(message: Message) -> Any:
    """Return the parsed body, why it is unknown, or `_NOTHING` if it is not JSON."""
    label = message.content_type
    if message.has_body is False or label is None:
        return _NOTHING
    if isinstance(label, Unknown):
        return label
    if not is_json_type(media_type_of(label)):
        return _NOTHING
    if isinstance(text := json_text(message := decompressed_message(message)), Unknown):
        return text
    # The text is in hand, but its recorder may have cut or altered it.
    return _decoded(text) if (reason := message.why_unsure("body")) is None else reason


@lru_cache(2)  # Both the values and the keys are read, of a request and of its response.
def _decoded(text: bytes) -> Any:
    parsed = parse_json(text)
    return _NOTHING if parsed is None else parsed if isinstance(parsed, Unknown) else parsed.value


def _value_at(value: Any, pointer: str) -> Any:
    for step in _steps_of(pointer):
        if type(value) is dict:
            value = value.get(step, _NOTHING)
        elif type(value) is list and _INDEX.fullmatch(step) and int(step) < len(value):
            value = value[int(step)]
        else:
            return _NOTHING
    return value if pointer[:1] in ("", "/") else _NOTHING


def _within_limits(walk: Iterator[Any]) -> tuple[Any, ...] | Unknown:
    """Return all that a walk yields, or the limit that stopped it."""
    try:
        found = tuple(islice(walk, MOST_VALUES + 1))
    except _LongPointerError:
        return _TOO_LONG
    return found if len(found) <= MOST_VALUES else _TOO_MANY


def _child_pointer(pointer: str, step: str | int) -> str:
    if len(longer := f"{pointer}/{escape(step)}") > _LONGEST_POINTER:
        raise _LongPointerError
    return longer


def _every_pointer(value: Any, pointer: str) -> Iterator[str]:
    yield pointer
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _every_pointer(child, _child_pointer(pointer, step))


def _every_key(values: list[Any], pointer: str, reader: ValueReader) -> Iterator[JsonKey]:
    """Yield the keys under all the values at one pointer together, so that a long array is cheap."""
    objects = [value for value in values if type(value) is dict]
    for name, place, keys, has_parts in _members(objects, pointer, reader) if objects else ():
        yield from keys
        if has_parts:
            yield from _every_key([owner[name] for owner in objects if name in owner], place, reader)
    if len(objects) < len(values) and (
        items := [item for value in values if type(value) is list for item in value]
    ):
        yield from _every_key(items, _child_pointer(pointer, "*"), reader)


def _members(objects: list[dict[str, Any]], pointer: str, reader: ValueReader) -> Iterable[_Member]:
    """Describe each name in some objects. If rules read only types, objects of a known shape are not read."""
    if not reader.read.isdisjoint(_OF_THE_VALUE):
        return _each_member(objects, pointer, reader)
    shapes = pointer, *dict.fromkeys([(*owner, *map(type, owner.values())) for owner in objects])
    if (members := _members_by_shapes.get(shapes)) is None:
        members = list(islice(_each_member(objects, pointer, reader), MOST_VALUES + 1))
        if len(repr(shapes)) + len(pointer) * len(members) <= _LARGEST_SHAPES:
            _members_by_shapes.keep(shapes, members)
    return members


def _each_member(objects: list[dict[str, Any]], pointer: str, reader: ValueReader) -> Iterator[_Member]:
    children: defaultdict[str, list[Any]] = defaultdict(list)
    for owner in objects:
        for name, child in owner.items():
            children[name].append(child)
    for name in sorted(children):
        place = _child_pointer(pointer, name)
        distinct = dict.fromkeys((*reader.fields(child), name, place) for child in children[name])
        keys = list(starmap(JsonKey, distinct))
        yield name, place, keys, any(key.type in ("object", "array") for key in keys)
