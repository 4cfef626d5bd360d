"""Lays out an exchange as text.

Secrets are masked, long bodies are folded, and offending parts are marked.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from typing import Any, NamedTuple
from urllib.parse import unquote

from wireproof import Unknown, View
from wireproof_plugins.builtin.drift.show.marks import FindingMark, Path, Side, offending_paths
from wireproof_plugins.builtin.drift.show.masks import MASK, Masks
from wireproof_plugins.builtin.drift.show.secrets import is_secret_schema, marked_names
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.text import counted, visible
from wireproof_plugins.lib.command.causes import item_of
from wireproof_plugins.lib.command.text_report import TextPage, clipped
from wireproof_plugins.lib.http.body import JsonBody, form_parts, json_value
from wireproof_plugins.lib.http.exchange import Message
from wireproof_plugins.lib.http.syntax import from_form, query_pairs
from wireproof_plugins.lib.openapi.media import declared_media
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.placement import Placement

SHORT_BODY_LINES = 30
_MEMBERS_SHOWN, _OPEN_LEVELS = 6, 2
_NAMING_KEYS = "name", "key", "field", "type"
_ABSENT = object()


class ShownLine(NamedTuple):
    text: str
    note: str = ""
    """The reason why the line is marked. It is empty for an unmarked line."""


class JsonLines:
    """Lays out a JSON body. A long one is folded, except around the values that have notes."""

    def __init__(self, masks: Masks, notes: Mapping[Path, str]) -> None:
        """A path in `notes` may end at a property that is absent."""
        self._masks, self._notes = masks, notes
        self._steps_to_notes: dict[Path, dict[str | int, None]] = {}
        for path in notes:
            for depth, step in enumerate(path):
                self._steps_to_notes.setdefault(path[:depth], {})[step] = None

    def of(self, value: Any, *, secret: bool, unfolded: bool) -> list[ShownLine]:
        whole = list(
            islice(self._lines("", value, (), secret, False), None if unfolded else SHORT_BODY_LINES + 1)
        )
        if unfolded or len(whole) <= SHORT_BODY_LINES:
            return whole
        return list(self._lines("", value, (), secret, True))

    def _lines(self, label: str, value: Any, path: Path, secret: bool, folds: bool) -> Iterator[ShownLine]:
        indent, note = "  " * len(path), self._notes.get(path, "")
        if not (isinstance(value, dict | list) and (value or path in self._steps_to_notes)):
            yield ShownLine(f"{indent}{label}{self._scalar(value, secret)}", note)
            return
        opening, closing = "{}" if isinstance(value, dict) else "[]"
        is_open = path in self._steps_to_notes or note or (not self._notes and len(path) < _OPEN_LEVELS)
        if folds and not is_open:
            yield ShownLine(f"{indent}{label}{opening} {_member_count(len(value), value)} {closing}")
            return
        yield ShownLine(f"{indent}{label}{opening}", note)
        for is_shown, run in groupby(self._members(value, path, folds), lambda member: member[0]):
            if not is_shown:
                yield ShownLine(f"{indent}  ... {_member_count(len(list(run)), value)}")
                continue
            for _, key, member in run:
                name = (
                    f"{json.dumps(self._masks.text(key), ensure_ascii=False)}: "
                    if isinstance(key, str)
                    else ""
                )
                yield from self._lines(
                    name, member, (*path, key), secret or self._is_secret(key, value), folds
                )
        yield ShownLine(f"{indent}{closing}")

    def _members(self, value: Any, path: Path, folds: bool) -> Iterator[tuple[bool, Any, Any]]:
        """Yield whether each member is shown, with its key and value."""
        leading = self._steps_to_notes.get(path, {})
        first = _MEMBERS_SHOWN if isinstance(value, dict) else 0 if leading else 1
        for index, (key, member) in enumerate(value.items() if isinstance(value, dict) else enumerate(value)):
            yield not folds or index < first or key in leading, key, member
        if isinstance(value, dict):
            yield from ((True, key, _ABSENT) for key in leading if key not in value)

    def _is_secret(self, key: str | int, holder: Any) -> bool:
        if not isinstance(key, str):
            return False
        # The name may be beside the value, as in {"name": "password", "value": "..."}.
        names = [holder.get(naming) for naming in _NAMING_KEYS] if key.lower() == "value" else []
        is_grant = "grant_type" in holder  # a token request, whose `code` is a credential
        value = holder.get(key)
        return any(
            self._masks.is_secret(name, in_url=is_grant)
            or (isinstance(value, str | int) and self._masks.is_secret_code(name, str(value)))
            for name in (key, *names)
            if isinstance(name, str)
        )

    def _scalar(self, value: Any, secret: bool) -> str:
        if value is _ABSENT:
            return "(absent)"
        if value is None or isinstance(value, bool | dict | list) or value == "":
            return json.dumps(value)
        shown = self._masks.hide(str(value)) if secret else self._masks.text(str(value))
        return json.dumps(shown, ensure_ascii=False) if isinstance(value, str) and shown != MASK else shown


def _member_count(number: int, holder: Any) -> str:
    return counted(number, "property", "properties") if isinstance(holder, dict) else counted(number, "item")


_PLACES_MARKED = 3


def exchange_text(
    placement: Placement, matcher: Matcher | None, marks: Sequence[FindingMark], masks: Masks, view: View
) -> Iterator[str]:
    """Yield the lines of the request and the response, ready for the terminal."""
    if matcher:  # a call that matches no operation may have been meant for any
        every = [*matcher.contract.operations, *(matcher.callbacks.operations if matcher.callbacks else ())]
        masks.add_names(marked_names([placement.operation] if placement.operation else every))
    layout, page = _Layout(placement, matcher, marks, masks, view.verbose), TextPage(view)
    # A first pass lets the masks meet every secret before any line is shown.
    list(replace(layout, unfolded=True).lines())
    masks.seal()
    for text, note in layout.lines():
        shown = visible(text) if view.verbose else clipped(text)
        yield page.paint(f"> {shown}  <- {clipped(note)}", "FAIL") if note else f"  {shown}".rstrip()


@dataclass
class _Layout:
    """Turns the parts of one exchange into masked lines, each with the notes of its findings."""

    placement: Placement
    matcher: Matcher | None
    marks: Sequence[FindingMark]
    masks: Masks
    unfolded: bool

    def lines(self) -> Iterator[ShownLine]:
        exchange, masks = self.placement.exchange, self.masks
        route, values = self.placement.match or (None, [])
        variables = list(zip(route.variables, values, strict=False)) if route else []
        path = masks.path(exchange.path, variables)
        yield ShownLine(
            masks.text(f"{exchange.method} {exchange.origin or ''}{path}"), self._note("request", "start")
        )
        shown = [(name, masks.pair(name, unquote(value))) for name, value in variables]
        yield from self._pair_lines("request", "path", "path {} = {}", shown)
        pairs = query_pairs(exchange.query).items()
        query = [(name, masks.pair(name, from_form(value))) for name, given in pairs for value in given]
        yield from self._pair_lines("request", "query", "query {} = {}", query)
        yield from self._message_lines("request", exchange.request)
        yield ShownLine("")
        if isinstance(status := exchange.status, Unknown):
            yield ShownLine(f"({status.reason})")
        else:
            yield ShownLine(f"status {status}", self._note("response", "start"))
            yield from self._message_lines("response", exchange.response)

    def _marks(self, side: Side, part: str) -> list[FindingMark]:
        return [mark for mark in self.marks if (mark.side, mark.part) == (side, part)]

    def _note(self, side: Side, part: str, name: str = "") -> str:
        return _joined(mark.note for mark in self._marks(side, part) if self._stands_for(name, mark.name))

    def _stands_for(self, key: str, name: str) -> bool:
        """True if the name in a finding, which may be masked, stands for this key."""
        is_masked = name == "*" and not self.masks.vocabulary.knows(key)
        return is_masked or key == name or key.startswith(f"{name}[")

    def _pair_lines(
        self, side: Side, part: str, form: str, pairs: list[tuple[str, str]]
    ) -> Iterator[ShownLine]:
        """Yield a line for each name and value, and one for each marked name that is missing."""
        for name, value in pairs:
            yield ShownLine(form.format(self.masks.key(name, value), value), self._note(side, part, name))
        for mark in self._marks(side, part):
            if not any(self._stands_for(name, mark.name) for name, _ in pairs):
                yield ShownLine(
                    form.format(mark.name, "(absent)" if mark.is_about_absence else "(...)"), mark.note
                )

    def _message_lines(self, side: Side, message: Message) -> Iterator[ShownLine]:
        headers = [
            (name, self.masks.header(name, value))
            for name, joined in message.headers.items()
            if name != ":path"  # the first line has it, with its variables masked
            for value in (joined.split("\n") if name == "set-cookie" else [joined])
        ]
        yield from self._pair_lines(side, "header", "{}: {}", headers)
        if not headers and (why := message.withheld.get("*")) is not None:
            yield ShownLine(f"({why.reason})")
        if body := self._body_lines(side, message):
            yield from (ShownLine(""), *body)
        if message.cut:
            yield ShownLine("(the recorder kept only the start of the body)")

    def _body_lines(self, side: Side, message: Message) -> list[ShownLine]:
        marks, schema = self._marks(side, "body"), self._schema(side, message)
        note, secret = self._note(side, "body"), is_secret_schema(schema)
        if message.has_body is False:
            return [ShownLine("(no body)", note)] if note else []
        if isinstance(decoded := json_value(message, exact=True), JsonBody):
            notes = self._notes_in(decoded.value, side, schema)
            return JsonLines(self.masks, notes).of(decoded.value, secret=secret, unfolded=self.unfolded)
        if (fields := form_parts(message)) is not None and not secret:
            by_field = [mark._replace(name=_field_of(mark)) for mark in marks]
            pairs = [(part.name, self._field(part.name, part.text)) for part in fields]
            form = list(replace(self, marks=by_field)._pair_lines(side, "body", "field {} = {}", pairs))
            return self._folded(form)
        if isinstance(body := message.body, Unknown):
            return [ShownLine(f"({body.reason})", note)]
        text = body.decode(errors="replace") if isinstance(body, bytes) else body
        if _is_binary(text) or str(message.content_type).lower().startswith("multipart/"):
            return [ShownLine(f"({counted(len(body), 'byte')} that cannot be shown as text)", note)]
        first, *rest = (self.masks.hide(text) if secret else self.masks.text(text)).splitlines() or [""]
        return self._folded([ShownLine(first, note), *map(ShownLine, rest)])

    def _field(self, name: str, text: str | None) -> str:
        if text is None:
            return "(a file that was not recorded)"
        return "(not text)" if _is_binary(text) else self.masks.pair(name, text)

    def _schema(self, side: Side, message: Message) -> Schema | None:
        if not (operation := self.placement.operation):
            return None
        promises, status = operation.promises, self.placement.exchange.status
        if side == "request":
            media = declared_media(promises.body, message)
        else:
            key = promises.status_key(status) if isinstance(status, int) else None
            media = declared_media(promises.responses[key].body, message) if key else None
        return media.schema if media else None

    def _notes_in(self, value: object, side: Side, schema: Schema | None) -> dict[Path, str]:
        outline = None
        if self.matcher and schema:
            outline = (self.matcher.inbound if side == "request" else self.matcher.outbound).outlines.of(
                schema
            )
        notes: dict[Path, list[str]] = {}
        for mark in self._marks(side, "body"):
            paths = offending_paths(mark.found, value, outline) or [()]
            shown = paths if self.unfolded else paths[:_PLACES_MARKED]
            more = (
                f" (and in {counted(len(paths) - len(shown), 'more place')})"
                if len(shown) < len(paths)
                else ""
            )
            for path in shown:
                notes.setdefault(path, []).append(mark.note + (more if path is shown[-1] else ""))
        return {path: _joined(texts) for path, texts in notes.items()}

    def _folded(self, lines: list[ShownLine]) -> list[ShownLine]:
        kept = [
            line for index, line in enumerate(lines) if self.unfolded or index < SHORT_BODY_LINES or line.note
        ]
        return kept + (
            [ShownLine(f"... {counted(len(lines) - len(kept), 'more line')}")]
            if len(kept) < len(lines)
            else []
        )


def _joined(notes: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(notes))


def _field_of(mark: FindingMark) -> str:
    return next(iter(steps_of(item_of(mark.found).get("pointer", ""))), "")


def _is_binary(text: str) -> bool:
    start = text[:400]
    return "\0" in start or start.count("\ufffd") > len(start) // 10
