"""Edits a JSON or YAML text to hold a new value, and keeps its comments, layout and untouched lines."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import yaml

from wireproof import InputError, parse_document, read_bytes
from wireproof_plugins.lib.base.json_values import canonical_json, is_json, json_equal
from wireproof_plugins.lib.base.positions import MemberSpan, Span, json_members, json_span, yaml_span
from wireproof_plugins.lib.base.text import is_visible

_PLAIN = re.compile(r"(?:[A-Za-z_/]|\$\w)(?:[\w./+{}$ -]*[\w./+{}$-])?", re.ASCII)
_NOT_TEXT = ("true", "false", "null", "yes", "no", "on", "off", "y", "n")  # in YAML 1.1 or 1.2
_NESTED_KEY = re.compile(r"^( *)[^\s#-][^\n]*:\r?\n\1( +)[^\s#-]", re.MULTILINE)
_NESTED_ITEM = re.compile(r"^( *)[^\s#-][^\n]*:\r?\n\1( *)- ", re.MULTILINE)
_LONGEST_INLINE_LIST = 60

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_KEY = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|.*?)[ \t]*:(?=\s|\Z)""")
_COMMENT = re.compile(r"(?<=\s)#[^\r\n]*")
_TRAILING_COMMENT = re.compile(r"(,?)([ \t]+#[^\r\n]*)")
_REST_OF_LINE = re.compile(r"[^\r\n]*")

_KeyAndValue = tuple[str | None, Any]


@dataclass(frozen=True)
class TextStyle:
    """The indentation and quoting of a file, in which new values are written so that they blend in."""

    is_json: bool = False
    indent: str = "  "
    dash_indent: str = "  "
    """How far a list is indented under its key."""
    quote: str = '"'
    space: str = " "
    """What follows a comma or a colon. Minified JSON has nothing there."""
    inlines_lists: bool = False
    quotes_statuses: bool = True

    @classmethod
    def of(cls, text: str, is_json: bool) -> Self:
        """Guess the style of a text."""
        if is_json:
            nested = re.search(r"\n([ \t]+)\S", text)
            is_tight = not re.match(r'[^:]*":\s', text)
            return cls(True, nested[1] if nested else "  ", space="" if is_tight else " ")
        key, item = _NESTED_KEY.search(text), _NESTED_ITEM.search(text)
        indent = key[2] if key else "  "
        return cls(
            indent=indent,
            dash_indent=item[2] if item else indent,
            quote=max("\"'", key=lambda mark: len(re.findall(rf"(?m)(?:^ *|: |- ){mark}", text))),
            inlines_lists=len(re.findall(r"(?:required|enum): \[", text))
            > len(re.findall(r"(?m)(?:required|enum):\r?$", text)),
            quotes_statuses=not re.search(r"(?m)^ +[1-5]\d\d:", text),
        )

    def inline(self, value: Any) -> str:
        """Write a value on one line, so that it can stand inside brackets."""
        if isinstance(value, dict):
            return "{" + f",{self.space}".join(self.pair(*entry) for entry in value.items()) + "}"
        if isinstance(value, list):
            return "[" + f",{self.space}".join(map(self.inline, value)) + "]"
        return self._scalar(value, in_brackets=True)

    def pair(self, key: str | None, value: Any, *, on_lines: bool = False) -> str:
        """Write one member of a mapping or list that is in brackets."""
        is_spread = on_lines and self.is_json
        text = json.dumps(value, indent=self.indent, ensure_ascii=False) if is_spread else self.inline(value)
        return text if key is None else f"{self._key(key, in_brackets=True)}:{self.space}{text}"

    def block(self, key: str | None, value: Any) -> str:
        """Write one member of a YAML block mapping or, with no key, of a block list."""
        if key is not None:
            return f"{self._key(key)}:{self.after_key(key, value)}"
        return "- " + (self._on_one_line(None, value) or self.members(value).replace("\n", "\n  "))

    def after_key(self, key: str, value: Any) -> str:
        """Write what follows the colon of a key in a block mapping."""
        if line := self._on_one_line(key, value):
            return f" {line}"
        indent = self.indent if isinstance(value, dict) else self.dash_indent
        return f"\n{self.members(value)}".replace("\n", f"\n{indent}")

    def members(self, value: Any) -> str:
        """Write all the members of a mapping or list in block style."""
        pairs = value.items() if isinstance(value, dict) else ((None, item) for item in value)
        return "\n".join(self.block(*pair) for pair in pairs)

    def like(self, written: str) -> Self:
        """Return this style with the quotes of a scalar that is being replaced."""
        return replace(self, quote=written[0]) if written[:1] in ("'", '"') else self

    def _on_one_line(self, key: str | None, value: Any) -> str | None:
        """Write a scalar or a short list on one line. Return `None` if the value needs a block."""
        if not isinstance(value, dict | list):
            return self._scalar(value)
        is_flat = isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)
        is_wanted = is_flat and (self.inlines_lists or key == "type")
        line = self.inline(value) if is_wanted or not value else None
        return line if line and len(line) <= _LONGEST_INLINE_LIST else None

    def _key(self, key: str, *, in_brackets: bool = False) -> str:
        is_bare = not (self.is_json or self.quotes_statuses) and re.fullmatch(r"[1-5][0-9][0-9]", key)
        return key if is_bare else self._scalar(key, in_brackets=in_brackets)

    def _scalar(self, value: Any, *, in_brackets: bool = False) -> str:
        if not isinstance(value, str):
            return json.dumps(value)
        if not all(map(is_visible, value)):
            return "".join(char if is_visible(char) else self._escaped(char) for char in _quoted(value))
        if self.is_json:
            return _quoted(value)
        has_braces = in_brackets and ("{" in value or "}" in value)
        if _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT and not has_braces:
            return value
        return _quoted(value) if self.quote == '"' else "'" + value.replace("'", "''") + "'"

    def _escaped(self, character: str) -> str:
        is_wide = ord(character) > 0xFFFF and not self.is_json  # YAML has no surrogate pairs
        return f"\\U{ord(character):08x}" if is_wide else json.dumps(character)[1:-1]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


class UnwritableError(Exception):
    """The text cannot be changed in place to hold the value."""


class SourceFile:
    """The text of a JSON or YAML file, and the `value` that it holds."""

    def __init__(self, data: bytes, value: Any) -> None:
        self.data, self.value = data, value
        self._mark = next((mark for mark in _BYTE_ORDER_MARKS if data.startswith(mark)), b"")
        self.encoding = _BYTE_ORDER_MARKS.get(self._mark) or json.detect_encoding(data)
        self.text = data[len(self._mark) :].decode(self.encoding)
        self.newline = "\r\n" if "\r\n" in self.text else "\n"

    @classmethod
    def read(cls, file: str | Path) -> Self:
        data = read_bytes(Path(file))
        return cls(data, parse_document(data, str(file)))

    @cached_property
    def style(self) -> TextStyle:
        return TextStyle.of(self.text, is_json(self.text.encode()))

    @cached_property
    def span(self) -> Span:
        text = self.text
        if self.style.is_json:
            return json_span(text, len(text) - len(text.lstrip()), len(text.rstrip()))
        return yaml_span(text)

    def edited_to(self, value: Any) -> bytes:
        """Return the file's bytes, edited to hold `value`.

        The result is parsed again, so a misread layout raises `UnwritableError` and never spoils a file.
        """
        try:
            data = self._mark + spliced(self.text, self.splices_to(value)).encode(self.encoding)
            if json_equal(parse_document(data, ""), value):
                return data
        except (InputError, ValueError, LookupError, yaml.YAMLError) as error:
            raise UnwritableError from error
        raise UnwritableError

    def splices_to(self, value: Any) -> Iterator["Splice"]:
        """Yield the splices that `edited_to` makes. They come in order, and do not overlap."""
        done = 0
        for start, end, new in sorted(_Rewrite(self).edit_members(self.span, self.value, value)):
            yield Splice(max(done, start), done := max(done, end), new.replace("\n", self.newline))


class Splice(NamedTuple):
    """New text for the characters from `start` to `end`."""

    start: int
    end: int
    text: str

    def __lt__(self, other: Any) -> bool:
        """Insertions at one offset keep their order, in which a nested container's comes first."""
        return bool(self[:2] < other[:2])


def spliced(text: str, splices: Iterable[Splice], offset: int = 0) -> str:
    """Return a file's text, or the part of it that starts at `offset`, with the splices made."""
    parts, done = list[str](), 0
    for start, end, new in splices:
        parts += text[done : start - offset], new
        done = end - offset
    return "".join([*parts, text[done:]])


class _MemberEdit(NamedTuple):
    """One edit to a mapping or list: `added` replaces the members from `first` up to `after`.

    If `kept` is set, the member at `first` stays instead, and only its value is edited.
    """

    first: int
    after: int
    added: Sequence[_KeyAndValue] = ()
    kept: tuple[Any, Any] | None = None
    """The old and the new value of the member that is kept."""


class _Rewrite:
    """Works out the splices that turn one value of a file into another."""

    def __init__(self, source: SourceFile) -> None:
        self._text, self._style = source.text, source.style
        self._anchored: dict[str | None, Any] = {}
        """What each anchor will stand for. An alias that must stand for something else is written out."""

    def edit_members(self, span: Span, old: Any, new: Any) -> Iterator[Splice]:
        members = list(json_members(self._text, span)) if self._style.is_json else span.members
        steps = self._mapping_edits(members, old, new) if isinstance(new, dict) else _list_edits(old, new)
        for step in steps:
            if step.kept:
                yield from self._edit_member(span, members[step.first], *step.kept)
            elif step.added or step.first < step.after:
                yield (self._splice_in_block if span.form == "block" else self._splice_in_flow)(members, step)

    def _edit_member(self, parent: Span, member: MemberSpan, old: Any, new: Any) -> Iterator[Splice]:
        span = member.value
        if span.form == "alias":
            is_right = span.anchor in self._anchored and json_equal(self._anchored[span.anchor], new)
            yield from () if is_right else [self._replace_value(parent, member, new)]
        elif self._style.is_json and json_equal(old, new):
            return
        elif span.form != "scalar" and old and new and type(old) is type(new):
            yield from self.edit_members(span, old, new)
            self._anchored[span.anchor] = new
        elif json_equal(old, new):
            self._anchored[span.anchor] = new
        else:
            yield self._replace_value(parent, member, new)

    def _mapping_edits(
        self, members: list[MemberSpan], old: Any, new: dict[str, Any]
    ) -> Iterator[_MemberEdit]:
        inherited = self._inherited(members, new)
        kept = {member.key for member in members if member.key in new and not member.merges}
        following: dict[str | None, list[_KeyAndValue]] = {None: []}
        last = None
        for key, value in new.items():
            if key in kept:
                following[last := key] = []
            elif not (inherited and key in inherited and json_equal(inherited[key], value)):
                following[last].append((key, value))
        first, added = 0, following[None]
        for at, member in enumerate(members):
            if member.merges and inherited is not None:
                yield _MemberEdit(first, at)
                first = at + 1
            elif member.key in kept and member.key is not None:
                yield _MemberEdit(first, at, added)
                yield _MemberEdit(at, at + 1, kept=(old[member.key], new[member.key]))
                first, added = at + 1, following[member.key]
        yield _MemberEdit(first, len(members), added)

    def _inherited(self, members: list[MemberSpan], new: dict[str, Any]) -> dict[str, Any] | None:
        """Return what `<<` will merge in, or `None` if it must go because it brings an unwanted key."""
        inherited: dict[str, Any] = {}
        for span in (member.value for member in members if member.merges):
            for alias in [span] if span.form == "alias" else [item.value for item in span.members]:
                if alias.form != "alias" or not isinstance(merged := self._anchored.get(alias.anchor), dict):
                    return None
                inherited = merged | inherited
        return inherited if inherited.keys() <= new.keys() else None

    def _replace_value(self, parent: Span, member: MemberSpan, new: Any) -> Splice:
        span, text = member.value, self._text
        style = self._style.like(text[span.start : span.end])
        if parent.form == "flow":
            written = style.pair(None, new, on_lines=self._starts_line(member.start))
            return Splice(span.start, span.end, self._indented(written, member.start))
        if member.key is None or not (key := _KEY.match(text, member.start)):
            written = style.block(member.key, new)
            return Splice(member.start, span.end, self._indented(written, member.start))
        written = style.after_key(member.key, new)
        return self._keeping_trailing_comment(key.end(), span.end, self._indented(written, member.start))

    def _splice_in_flow(self, members: list[MemberSpan], step: _MemberEdit) -> Splice:
        first, after = step.first, step.after
        model = members[min(first, len(members) - 1)].start  # New members copy the layout at this offset.
        on_lines = self._starts_line(model)
        comma = self._indented(",\n", model) if on_lines else f",{self._style.space}"
        added = [self._indented(self._style.pair(*pair, on_lines=on_lines), model) for pair in step.added]
        if first < after and added:  # A replacement keeps the commas around it.
            start, end, written = members[first].start, members[after - 1].value.end, comma.join(added)
        elif not first or (first < after < len(members)):  # A member follows, so each takes a comma after.
            start, end = members[first].start, members[after].start
            written = "".join(text + comma for text in added)
        else:  # A member comes before, so each takes a comma before.
            start, end = members[first - 1].value.end, members[after - 1].value.end
            written = "".join(comma + text for text in added)
            if added and on_lines:
                return self._keeping_trailing_comment(start, end, written)
        comments = (f"{comment}\n" for comment in self._comments(start, end, members[first:after]))
        if kept := self._indented("".join(comments), model):
            kept = kept if self._text[start - 1].isspace() else f"  {kept}"
        return Splice(start, end, kept + written)

    def _splice_in_block(self, members: list[MemberSpan], step: _MemberEdit) -> Splice:
        first, after, text = step.first, step.after, self._text
        added = [self._style.block(*pair) for pair in step.added]
        if first == after:
            at = self._line_end(members[first - 1].value.end) if first else members[0].start
            written = "\n".join(["", *added] if first else [*added, ""])
            return Splice(at, at, self._indented(written, members[0].start))
        start, end = members[first].start, members[after - 1].value.end
        comments = self._comments(start, end, members[first:after])
        if added and not comments:
            return self._keeping_trailing_comment(start, end, self._indented("\n".join(added), start))
        if comments:
            return Splice(start, end, self._indented("\n".join([*comments, *added]), start))
        # What is left is a removal. It takes the whole line with it, unless something else is on that line.
        if (rest := text[end : self._line_end(end)]).strip():  # The rest is a comment, which stays.
            return Splice(start, end + len(rest) - len(rest.lstrip()), "")
        if self._starts_line(start) and (above := text.rfind("\n", 0, start)) >= 0:
            return Splice(above - text.endswith("\r", 0, above), end + len(rest), "")
        return Splice(start, end + len(text[end:]) - len(text[end:].lstrip()), "")

    def _keeping_trailing_comment(self, start: int, end: int, written: str) -> Splice:
        """Return a splice that keeps a comment at the end of its line, even if `written` adds more lines."""
        line, newline, more = written.partition("\n")
        if newline and (comment := _TRAILING_COMMENT.match(self._text, end)):
            return Splice(start, comment.end(), f"{line}{comment[2]}\n{more}{comment[1]}")
        return Splice(start, end, written)

    def _comments(self, start: int, end: int, members: list[MemberSpan]) -> list[str]:
        """Return the comments between `start` and `end`, where these members are written."""
        if self._style.is_json:
            return []
        edges = [start, *self._text_edges(members), end]
        gaps = (self._text[since:until] for since, until in zip(edges[::2], edges[1::2], strict=True))
        return [comment for gap in gaps for comment in _COMMENT.findall(gap)]

    def _text_edges(self, members: list[MemberSpan]) -> Iterator[int]:
        """Yield the start and end of each key and scalar, inside which a `#` starts no comment."""
        for member in members:
            span = member.value
            if member.key is not None and (key := _KEY.match(self._text, member.start, span.start)):
                yield from key.span()
            yield from self._text_edges(span.members) if span.members else (span.start, span.end)

    def _line_before(self, at: int) -> str:
        return self._text[self._text.rfind("\n", 0, at) + 1 : at]

    def _starts_line(self, at: int) -> bool:
        return not self._line_before(at).strip()

    def _line_end(self, at: int) -> int:
        return _REST_OF_LINE.match(self._text, at).end()  # type: ignore[union-attr]

    def _indented(self, written: str, at: int) -> str:
        """Indent each line but the first to the column of `at`."""
        return (
            written.replace("\n", "\n" + re.sub(r"\S", " ", self._line_before(at)))
            if "\n" in written
            else written
        )


def _list_edits(old: list[Any], new: list[Any]) -> Iterator[_MemberEdit]:
    matcher = SequenceMatcher(
        None, list(map(canonical_json, old)), list(map(canonical_json, new)), autojunk=False
    )
    for _, first, after, start, end in matcher.get_opcodes():
        paired = min(after - first, end - start)
        for offset in range(paired):
            yield _MemberEdit(
                first + offset, first + offset + 1, kept=(old[first + offset], new[start + offset])
            )
        yield _MemberEdit(first + paired, after, [(None, item) for item in new[start + paired : end]])
