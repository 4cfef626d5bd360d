"""Parses YAML 1.2 into JSON values, from libyaml's events.

PyYAML's own loaders follow YAML 1.1, where `on` is a boolean, `010` is 8 and `200:` is a number.
"""

import binascii
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from operator import itemgetter
from typing import Any

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from wireproof.lines import MemberLines
from wireproof.nesting import nested_deeper

_WORDS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)|(?P<radix>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<real>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
)
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}
_BINARY_TAGS = ("tag:yaml.org,2002:binary", "!binary")  # Ruby writes the second.
_BYTES_AROUND_A_NODE = 16  # A node that is written out also takes indentation and punctuation.

Repeat = tuple[str, int, int, tuple[str, ...], Any]


class TooLargeError(Exception):
    """The text would pass the limit on size if its aliases were written out."""


_ENDS_A_SEARCH = yaml.YAMLError, TooLargeError, RecursionError, ValueError


def parse_yaml(
    text: str,
    max_bytes: int,
    max_depth: int,
    *,
    verbatim: bool = False,
    parse_float: Callable[[str], Any] = float,
    repeats: list[Repeat] | None = None,
    lines: MemberLines | None = None,
) -> Any:
    """Parse one document, and add its repeated keys to `repeats` and the line of each member to `lines`.

    Raise `ValueError` on bad YAML, and `TooLargeError` or `RecursionError` past a limit.
    """
    try:
        return _ValueBuilder(text, max_bytes, max_depth, verbatim, parse_float, repeats, lines).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        hint = _whitespace_hint(text, mark.line) if mark else ""
        raise ValueError(f"{where}not valid YAML ({error.problem}){hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise ValueError(f"line {line}: not valid YAML ({error.reason})") from None


def find_repeats(
    text: str, max_bytes: int, max_depth: int, parse_float: Callable[[str], Any]
) -> list[Repeat]:
    """Return each repeated key, with its line, the first one's, its path and the lost value.

    The search ends where the text stops being YAML or passes a limit, which `parse_yaml` reports.
    """
    repeats: list[Repeat] = []
    with suppress(*_ENDS_A_SEARCH):
        _ValueBuilder(text, max_bytes, max_depth, False, parse_float, repeats, None).document()
    return sorted(repeats, key=itemgetter(1))


def find_lines(text: str, max_bytes: int, max_depth: int) -> MemberLines:
    """Return the line of each member, as far as `find_repeats` searches."""
    lines = MemberLines()
    with suppress(*_ENDS_A_SEARCH):
        _ValueBuilder(text, max_bytes, max_depth, False, float, None, lines).document()
    return lines


class _ValueBuilder:
    """Builds a value from the parser's events, and counts how large its aliases would make the text."""

    def __init__(
        self,
        text: str,
        max_bytes: int,
        max_depth: int,
        verbatim: bool,
        parse_float: Callable[[str], Any],
        repeats: list[Repeat] | None,
        lines: MemberLines | None,
    ) -> None:
        self._verbatim = verbatim
        self._typed = cache(partial(_scalar, parse_float))
        self._next = yaml.CSafeLoader(text).get_event
        self._max_depth = max_depth
        self._room_for_aliases = max_bytes - len(text)
        self._size = 0
        self._is_plain = not verbatim
        """False if `_node` must see every scalar: to keep it verbatim, or to count the size of an anchor."""
        self._repeats = repeats
        """Repeated keys are noted here, if it is a list."""
        self._members = MemberLines() if lines is None else lines
        self._path: list[Any] = [None] * (max_depth + 2)
        """The key or index that is being read at each depth."""
        self._keys: dict[str, str] = {}
        """One string for each key. Keys repeat, so this spares memory and time."""
        self._anchors: dict[str, tuple[Any, int]] = {}

    def document(self) -> Any:
        documents = []
        while type(event := self._next()) is not yaml.StreamEndEvent:
            if type(event) is yaml.DocumentStartEvent and (value := self._node(self._next(), 1)) is not None:
                documents.append(value)
                if len(documents) > 1:
                    raise _error_at(event, "a second document starts here, and only one is read")
        if self._anchors and nested_deeper(documents, self._max_depth + 1):  # An alias adds its own depth.
            raise RecursionError
        return documents[0] if documents else None

    def _node(self, event: Any, depth: int, is_key: bool = False) -> Any:
        kind, start = type(event), self._size
        if kind is ScalarEvent:
            value, tag = event.value, event.tag
            self._size = start + _BYTES_AROUND_A_NODE + len(value)
            is_typed = not is_key and (tag in _TYPED_TAGS if tag else not event.style)
            if self._verbatim:
                value = _as_written(event, is_typed=is_typed, is_key=is_key)
            elif is_typed:
                value = self._typed(value)
        elif kind is AliasEvent:
            return self._alias(event)
        elif depth > self._max_depth:
            raise RecursionError
        else:
            self._size += _BYTES_AROUND_A_NODE
            was_plain = self._is_plain
            self._is_plain = was_plain and not event.anchor
            value = self._mapping(depth) if kind is MappingStartEvent else self._list(depth)
            self._is_plain = was_plain
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - start
        return value

    def _list(self, depth: int) -> list[Any]:
        items: list[Any] = []
        members = self._members
        event: Any
        while type(event := self._next()) is not SequenceEndEvent:
            self._path[depth] = len(items)
            members.depths.append(depth)
            members.keys.append(len(items))
            members.lines.append(event.start_mark.line + 1)
            items.append(self._node(event, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        first_lines: dict[str, int] = {}
        next_event, is_plain, members, keys = self._next, self._is_plain, self._members, self._keys
        event: Any
        while (kind := type(event := next_event())) is not MappingEndEvent:
            is_text = kind is ScalarEvent and is_plain and not event.anchor
            key = keys.setdefault(event.value, event.value) if is_text else self._node(event, depth + 1, True)
            members.depths.append(depth)
            members.keys.append(key)
            members.lines.append(line := event.start_mark.line + 1)
            if type(child := next_event()) is ScalarEvent and is_plain and not (child.anchor or child.tag):
                value = child.value if child.style else self._typed(child.value)
            else:
                self._path[depth] = key
                value = self._node(child, depth + 1)
            if type(key) is not str:
                if isinstance(key, dict | list):
                    raise _error_at(event, "a key must be text; quote it if it has braces or brackets")
                key = str(key)
            if key not in first_lines:
                first_lines[key] = line
            elif self._repeats is not None:
                steps = tuple(map(str, self._path[1:depth]))
                self._repeats.append((key, line, first_lines[key], steps, mapping.get(key)))
            if key == "<<" and not getattr(event, "style", None):
                for merged in value if isinstance(value, list) else [value]:
                    if not isinstance(merged, dict):
                        raise _error_at(event, "'<<' merges mappings only")
                    mapping = merged | mapping
            else:
                mapping[key] = value
        return mapping

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise _error_at(event, "this alias comes before its anchor, or lies inside it")
        value, size = self._anchors[event.anchor]
        self._size += size
        self._room_for_aliases -= size
        if self._room_for_aliases < 0:
            raise TooLargeError
        return value


def _scalar(parse_float: Callable[[str], Any], text: str) -> Any:
    """Return an unquoted scalar as null, a boolean, a number or text, by YAML 1.2's core schema."""
    if text in _WORDS:
        return _WORDS[text]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    if number.lastgroup in ("decimal", "radix"):
        return int(text, 10 if number.lastgroup == "decimal" else 0)
    return parse_float(text if number.lastgroup else text.replace(".", ""))


def _as_written(event: Any, *, is_typed: bool, is_key: bool) -> Any:
    """Return a scalar as text, unless it is null or tagged as binary."""
    if event.tag in _BINARY_TAGS:
        content = binascii.a2b_base64(event.value)
        return content.decode(errors="replace") if is_key else content
    return None if is_typed and _WORDS.get(event.value, "") is None else event.value


def _whitespace_hint(text: str, noticed: int) -> str:
    """Name a tab or no-break space near an error, since it looks like a space in an editor."""
    # A broken key is often noticed only on the next line.
    first = max(noticed - 1, 0)
    for number, line in enumerate(text.splitlines()[first : noticed + 1], first + 1):
        if line.lstrip(" ").startswith("\t"):
            return f"; line {number} is indented with a tab"
        if ":\u00a0" in line or line.lstrip(" ").startswith("\u00a0"):
            return f"; line {number} has a no-break space"
    return ""


def _error_at(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)
