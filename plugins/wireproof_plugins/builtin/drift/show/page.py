"""An exchange as text: masked, folded, and with the offending parts marked."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import unquote

from wireproof import Unknown, View
from wireproof_plugins.builtin.drift.show.json_lines import SHORT_BODY_LINES, JsonLines, Line
from wireproof_plugins.builtin.drift.show.marks import Mark, Path, Side, offending_paths
from wireproof_plugins.builtin.drift.show.masks import Masks
from wireproof_plugins.builtin.drift.show.secrets import is_secret_schema, marked_names
from wireproof_plugins.lib.base.pointers import steps_of
from wireproof_plugins.lib.base.text import counted, visible
from wireproof_plugins.lib.command.causes import item_of
from wireproof_plugins.lib.command.text_causes import clipped
from wireproof_plugins.lib.command.text_page import TextPage
from wireproof_plugins.lib.http.exchange import Message
from wireproof_plugins.lib.matching.matcher import Matcher
from wireproof_plugins.lib.matching.placement import Placement
from wireproof_plugins.lib.openapi.decoding import declared_media, fields_in, json_in
from wireproof_plugins.lib.openapi.styles import from_form, query_pairs
from wireproof_plugins.lib.schema.dialect import Schema

_PLACES_MARKED = 3


def exchange_text(
    placement: Placement, matcher: Matcher | None, marks: Sequence[Mark], masks: Masks, view: View
) -> Iterator[str]:
    if matcher:  # a call that matches no operation may have been meant for any
        every = [*matcher.contract.operations, *(matcher.callbacks.operations if matcher.callbacks else ())]
        masks.add_names(marked_names([placement.operation] if placement.operation else every))
    layout, page = _Layout(placement, matcher, marks, masks, view.verbose), TextPage(view)
    list(
        replace(layout, unfolded=True).lines()
    )  # so that the masks have met every secret before any is shown
    masks.seal()
    for text, note in layout.lines():
        shown = visible(text) if view.verbose else clipped(text)
        yield page.paint(f"> {shown}  <- {clipped(note)}", "FAIL") if note else f"  {shown}".rstrip()


@dataclass
class _Layout:
    placement: Placement
    matcher: Matcher | None
    marks: Sequence[Mark]
    masks: Masks
    unfolded: bool

    def lines(self) -> Iterator[Line]:
        exchange, masks = self.placement.exchange, self.masks
        route, values = self.placement.match or (None, [])
        variables = list(zip(route.variables, values, strict=False)) if route else []
        path = masks.path(exchange.path, variables)
        yield Line(
            masks.text(f"{exchange.method} {exchange.origin or ''}{path}"), self._note("request", "start")
        )
        shown = [(name, masks.pair(name, unquote(value))) for name, value in variables]
        yield from self._named("request", "path", "path {} = {}", shown)
        pairs = query_pairs(exchange.query).items()
        query = [(name, masks.pair(name, from_form(value))) for name, given in pairs for value in given]
        yield from self._named("request", "query", "query {} = {}", query)
        yield from self._message("request", exchange.request)
        yield Line("")
        if isinstance(status := exchange.status, Unknown):
            yield Line(f"({status.reason})")
        else:
            yield Line(f"status {status}", self._note("response", "start"))
            yield from self._message("response", exchange.response)

    def _marks(self, side: Side, part: str) -> list[Mark]:
        return [mark for mark in self.marks if (mark.side, mark.part) == (side, part)]

    def _note(self, side: Side, part: str, name: str = "") -> str:
        return _joined(mark.note for mark in self._marks(side, part) if self._is_under(name, mark.name))

    def _is_under(self, key: str, name: str) -> bool:
        """Whether a finding's name, which may be masked, stands for this key."""
        is_masked = name == "*" and not self.masks.vocabulary.knows(key)
        return is_masked or key == name or key.startswith(f"{name}[")

    def _named(self, side: Side, part: str, form: str, pairs: list[tuple[str, str]]) -> Iterator[Line]:
        for name, value in pairs:
            yield Line(form.format(self.masks.key(name, value), value), self._note(side, part, name))
        for mark in self._marks(side, part):
            if not any(self._is_under(name, mark.name) for name, _ in pairs):
                yield Line(form.format(mark.name, "(absent)" if mark.is_of_absence else "(...)"), mark.note)

    def _message(self, side: Side, message: Message) -> Iterator[Line]:
        headers = [
            (name, self.masks.header(name, value))
            for name, joined in message.headers.items()
            if name != ":path"  # the first line has it, with its variables masked
            for value in (joined.split("\n") if name == "set-cookie" else [joined])
        ]
        yield from self._named(side, "header", "{}: {}", headers)
        if not headers and (why := message.withheld.get("*")) is not None:
            yield Line(f"({why.reason})")
        if body := self._body(side, message):
            yield from (Line(""), *body)
        if message.cut:
            yield Line("(the recorder kept only the start of the body)")

    def _body(self, side: Side, message: Message) -> list[Line]:
        marks, schema = self._marks(side, "body"), self._schema(side, message)
        note, secret = self._note(side, "body"), is_secret_schema(schema)
        if message.has_body is False:
            return [Line("(no body)", note)] if note else []
        if decoded := json_in(message):
            notes = self._notes_in(decoded.value, side, schema)
            return JsonLines(self.masks, notes).of(decoded.value, secret=secret, unfolded=self.unfolded)
        if (fields := fields_in(message)) is not None and not secret:
            by_field = [mark._replace(name=_field_of(mark)) for mark in marks]
            pairs = [(part.name, self._field(part.name, part.text)) for part in fields]
            form = list(replace(self, marks=by_field)._named(side, "body", "field {} = {}", pairs))
            return self._folded(form)
        if isinstance(body := message.body, Unknown):
            return [Line(f"({body.reason})", note)]
        text = body.decode(errors="replace") if isinstance(body, bytes) else body
        if _is_binary(text) or str(message.content_type).lower().startswith("multipart/"):
            return [Line(f"({counted(len(body), 'byte')} that cannot be shown as text)", note)]
        first, *rest = (self.masks.hide(text) if secret else self.masks.text(text)).splitlines() or [""]
        return self._folded([Line(first, note), *map(Line, rest)])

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
        return {path: _joined(each) for path, each in notes.items()}

    def _folded(self, lines: list[Line]) -> list[Line]:
        kept = [
            line for index, line in enumerate(lines) if self.unfolded or index < SHORT_BODY_LINES or line.note
        ]
        return kept + (
            [Line(f"... {counted(len(lines) - len(kept), 'more line')}")] if len(kept) < len(lines) else []
        )


def _joined(notes: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(notes))


def _field_of(mark: Mark) -> str:
    return next(iter(steps_of(item_of(mark.found).get("pointer", ""))), "")


def _is_binary(text: str) -> bool:
    start = text[:400]
    return "\0" in start or start.count("\ufffd") > len(start) // 10
