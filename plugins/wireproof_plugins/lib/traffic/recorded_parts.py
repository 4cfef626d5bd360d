"""Decides whether something that a record lacks was really not sent, or may have been dropped.

A missing header, credential, query or end of a body proves something only if the recorder is known to keep
that part, or if the same capture shows that it keeps it.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any
from urllib.parse import unquote_plus
from uuid import uuid4

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.base.unknowns import Unrecorded
from wireproof_plugins.lib.http.exchange import (
    FILTERED_KEY,
    NO_BODY_RECORDED,
    PRESUMED_BODILESS,
    UNANSWERED,
    Exchange,
    Malformed,
    Message,
    MessagePart,
    QueryPart,
    byte_length,
    content_length,
)
from wireproof_plugins.lib.http.secrets import REPLACED, has_placeholder, is_placeholder, names_a_credential
from wireproof_plugins.lib.traffic.readers.reader import Reader
from wireproof_plugins.lib.traffic.recorders import (
    ALL,
    BODY_ENDS,
    CREDENTIALS,
    QUERY,
    QUERY_KEYS,
    RECORDERS,
    REQUEST_BODIES,
    REQUEST_HEADERS,
    RESPONSE_HEADERS,
    VALUES,
    Recorder,
)

BlockTest = Callable[[Reader, bytes, bool], bool]
"""Given a reader and the arguments of its `read`, this says whether the block is worth reading."""
Records = Callable[[BlockTest | None], Iterable[Exchange | Malformed]]
"""This reads the capture from its start. It may skip the blocks that fail a test."""

_QUESTION_MARKS = (b"?", b"\\u003f", b"\\u003F")
FIRST_RECORDS, PARTS_REMEMBERED = 200, 10_000
_LISTS_REMEMBERED = 256
_Names = tuple[str, tuple[str, ...], tuple[str, ...], tuple[str, ...]]
"""An exchange's recorder, and the names of its request's headers, its response's and its query keys."""

_SOME_HEADERS = Unrecorded("the recorder may keep only some headers", cause="some-headers")
_STRIPPED = Unknown(
    "the browser's export strips credentials",
    cause="stripped",
    fix='In the browser, choose "Export HAR (with sensitive data)"',
)
_FILTERED = Unrecorded("the recorder may filter credentials", cause="filtered")
_NO_QUERY = Unrecorded("the recorder may leave out the query", cause="no-query")
_DROPPED_KEY = Unrecorded("the recorder drops query parameters", cause="dropped-key")
_NO_MEDIA_TYPE = Unrecorded("the media type was not recorded", cause="no-media-type")
_RESIZED = Unrecorded("the recorded body does not have the length that was sent", cause="resized")

_USUAL_CREDENTIALS = {REQUEST_HEADERS: ("authorization", "cookie"), RESPONSE_HEADERS: ("set-cookie",)}
_SANITISED = [f"{side}:{name}" for side, names in _USUAL_CREDENTIALS.items() for name in names]


class PartSearch:
    """Searches a whole capture for a part, such as a header, that shows its recorder keeps that part.

    The answer depends on the capture alone, so neither order nor workers change a report. Nothing is read
    until an absence raises the question, and most searches end within the first few records.
    """

    def __init__(self, records: Records, token: str = "") -> None:
        self._records, self._token = records, token or uuid4().hex
        self._shown: set[tuple[str, str]] = set()
        self._not_shown: set[tuple[str, str]] = set()
        self._scans = 0
        self._in_unread: set[str] | None = None
        """The names that the records which were only skimmed may hold. `None` stands for any name."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_search, (self._records, self._token)

    def shows(self, recorder: str, part: str) -> bool:
        """True if some exchange from this row of the table of recorders has the part."""
        wanted, name = (recorder, part), part.partition(":")[2]
        if part == QUERY and not (wanted in self._shown or wanted in self._not_shown):
            # Every exchange of a log of paths asks this, and a glance at the bytes rules most blocks out.
            exchanges = (
                record for record in self._records(_may_hold_a_query) if isinstance(record, Exchange)
            )
            is_shown = any(exchange.query and exchange.recorder == recorder for exchange in exchanges)
            (self._shown if is_shown else self._not_shown).add(wanted)
        while not (wanted in self._shown or wanted in self._not_shown):
            if self._in_unread is not None and name not in self._in_unread:
                return False
            self._scan(wanted, name)
        return wanted in self._shown

    def _scan(self, wanted: tuple[str, str], name: str) -> None:
        """Read records, and remember their parts up to a limit, to spare later searches.

        The first scan reads the first records. The second skims every block, and reads those that have the
        name. Any later scan reads everything.
        """
        skimmed = set[str]()

        def may_hold_the_name(reader: Reader, block: bytes, final: bool) -> bool:
            if len(skimmed) > PARTS_REMEMBERED or (found := reader.skim(block, final)) is None:
                return True
            names = found[0].union(map(unquote_plus, {key for query in found[1] for key in _keys_of(query)}))
            skimmed.update(() if name in names else names)
            return name in names

        most = None if self._scans else FIRST_RECORDS
        count, overflowed, last = 0, False, set[_Names]()
        for record in islice(self._records(may_hold_the_name if self._scans == 1 else None), most):
            count += 1
            if not isinstance(record, Exchange) or (names := _names_in(record)) in last:
                continue
            if len(last) >= _LISTS_REMEMBERED:
                last.clear()
            last.add(names)
            for part in _parts_of(*names):
                if len(self._shown) < PARTS_REMEMBERED or part == wanted:
                    self._shown.add(part)
                else:
                    overflowed = True
        self._scans += 1
        if count != most:
            self._in_unread = None if overflowed else skimmed
            self._not_shown |= {wanted} - self._shown


def _may_hold_a_query(_reader: Reader, block: bytes, _final: bool) -> bool:
    return any(mark in block for mark in _QUESTION_MARKS)


def _keys_of(query: str) -> tuple[str, ...]:
    return tuple([pair.partition("=")[0] for pair in query.split("&")]) if query else ()


def _names_in(exchange: Exchange) -> _Names:
    request, response = exchange.request.headers, exchange.response.headers
    return exchange.recorder, tuple(request), tuple(response), _keys_of(exchange.query)


def _parts_of(
    row: str, request: Iterable[str], response: Iterable[str], keys: Iterable[str]
) -> Iterator[tuple[str, str]]:
    """Yield the headers and query keys of an exchange, each with the name of its recorder."""
    for name in request:
        yield row, f"{REQUEST_HEADERS}:{name}"
    for name in response:
        yield row, f"{RESPONSE_HEADERS}:{name}"
    for key in keys:
        yield row, f"{QUERY_KEYS}:{unquote_plus(key)}"


def _unpickle_search(records: Records, token: str) -> PartSearch:
    """Return this process's one copy of a search, so that a worker searches once and not for each shard."""
    held = _searches(token)
    if not held:
        held.append(PartSearch(records, token))
    return held[0]


@lru_cache(16)
def _searches(_token: str) -> list[PartSearch]:
    return []


class CaptureParts:
    """What the recorders of one capture are proved to keep, given what the user says they keep and drop."""

    def __init__(self, search: PartSearch, keeps: frozenset[str], drops: frozenset[str]) -> None:
        self._search, self._stated = search, (keeps, drops)

    def mark_unrecorded(
        self, records: Iterable[Exchange | Malformed], *, in_place: bool = False
    ) -> Iterator[Exchange | Malformed]:
        """Yield each record so that it claims no more than its recorder kept. By default that is a copy."""
        by_recorder: dict[str, tuple[_MessageParts, ...]] = {}
        for record in records:
            if isinstance(record, Exchange):
                if (sides := by_recorder.get(record.recorder)) is None:
                    sides = by_recorder[record.recorder] = self._sides(record.recorder)
                if sides:
                    record = record if in_place else _copy_of(record)
                    sides[0].mark(record.request, record.method)
                    if record.response is not UNANSWERED:
                        sides[1].mark(record.response, record.method)
            yield record

    def _sides(self, row: str) -> tuple["_MessageParts", ...]:
        """Return the parts of requests and of responses, or nothing if the recorder keeps everything."""
        recorder = RECORDERS[row].overridden(*self._stated)
        if recorder.keeps >= ALL and not recorder.drops:
            return ()
        sides = REQUEST_HEADERS, RESPONSE_HEADERS
        return tuple(_MessageParts(side, row, recorder, self._search) for side in sides)


def _copy_of(exchange: Exchange) -> Exchange:
    response = UNANSWERED if exchange.response is UNANSWERED else replace(exchange.response)
    return replace(exchange, request=replace(exchange.request), response=response)


class _MessageParts:
    """The `RecordedParts` of one recorder's requests, or of its responses."""

    def __init__(self, headers: str, row: str, recorder: Recorder, search: PartSearch) -> None:
        self._headers, self._row, self._recorder, self._search = headers, row, recorder, search
        keeps, drops = recorder.keeps, recorder.drops
        self._cuts = BODY_ENDS not in keeps
        self._drops_bodies = headers == REQUEST_HEADERS and REQUEST_BODIES not in keeps
        self._withheld: dict[str, Unknown] = {
            part.partition(":")[2]: _SOME_HEADERS for part in sorted(drops) if part.startswith(f"{headers}:")
        }
        if CREDENTIALS in drops or (recorder.sanitises and CREDENTIALS not in keeps):
            reason = _STRIPPED if recorder.sanitises else _FILTERED
            self._withheld |= dict.fromkeys(_USUAL_CREDENTIALS[headers], reason)
        if headers not in keeps:
            self._withheld["*"] = _SOME_HEADERS

    def mark(self, message: Message, method: str) -> None:
        """Make unknown what the recorder may have dropped from the message."""
        message.recorded_parts = self
        if self._drops_bodies and message.has_body is False and not self._shows_no_body(message):
            if method in PRESUMED_BODILESS:
                message.doubt = NO_BODY_RECORDED
            else:
                message.has_body = message.body = NO_BODY_RECORDED
        if self._cuts and message.has_body is True and not (message.whole or message.cut):
            message.cut = not _has_stated_length(message)
        if self._withheld and "*" not in message.withheld:
            message.withheld = self._withheld | dict(message.withheld) if message.withheld else self._withheld
            if "*" in self._withheld and message.content_type is None and message.has_body is not False:
                message.content_type = _NO_MEDIA_TYPE

    def why_unsure(
        self, message: Message, part: MessagePart | QueryPart, name: str, value: str, is_credential: bool
    ) -> Unknown | None:
        match part:
            case "query":
                return self._query_may_be_dropped()
            case "query-key":
                return self._parameter_may_be_dropped(QUERY_KEYS, name, is_credential)
            case "header" | "parameter-header":
                reason = self._header_may_be_dropped(message, name, is_credential)
                if reason is not None or part == "header":
                    return reason
                return self._parameter_may_be_dropped(REQUEST_HEADERS, name, is_credential)
            case "value":
                return None if self._keeps_value(value, is_credential) else REPLACED
            case "property":
                return REPLACED if VALUES not in self._recorder.keeps and names_a_credential(name) else None
            case "body":
                return self._body_may_be_edited(message)

    def _header_may_be_dropped(self, message: Message, name: str, is_credential: bool) -> Unknown | None:
        noted = message.withheld.get(name, message.withheld.get("*"))
        if noted is None or noted not in self._withheld.values():  # The reader's own reason stands.
            return noted
        if noted == _STRIPPED:
            return None if any(self._search.shows(self._row, part) for part in _SANITISED) else noted
        if noted == _FILTERED:
            return noted
        is_credential |= name in _USUAL_CREDENTIALS[self._headers]
        is_kept = is_credential and CREDENTIALS in self._recorder.keeps and name not in self._withheld
        return None if is_kept or self._keeps(self._headers, name) else noted

    def _parameter_may_be_dropped(self, kind: str, name: str, is_credential: bool) -> Unknown | None:
        recorder = self._recorder
        if is_credential or names_a_credential(name):
            if f"{kind}:{name}" in recorder.drops:
                return _FILTERED
            if CREDENTIALS in recorder.keeps or recorder.sanitises or f"{kind}:{name}" in recorder.keeps:
                return None
            is_shown = CREDENTIALS not in recorder.drops and self._search.shows(self._row, f"{kind}:{name}")
            return None if is_shown else _FILTERED
        if kind != QUERY_KEYS or self._keeps(QUERY_KEYS, name):
            return None
        return FILTERED_KEY if recorder.drops.isdisjoint((kind, f"{kind}:{name}")) else _DROPPED_KEY

    def _query_may_be_dropped(self) -> Unknown | None:
        recorder = self._recorder
        if QUERY in recorder.keeps or (QUERY not in recorder.drops and self._search.shows(self._row, QUERY)):
            return None
        return _NO_QUERY

    def _keeps_value(self, value: str, is_credential: bool) -> bool:
        keeps, drops = self._recorder.keeps, self._recorder.drops
        if is_credential:
            return VALUES in keeps and (CREDENTIALS in keeps or self._recorder.sanitises)
        return VALUES not in drops and (VALUES in keeps or not is_placeholder(value))

    def _body_may_be_edited(self, message: Message) -> Unknown | None:
        if VALUES in self._recorder.keeps or isinstance(body := message.body, Unknown):
            return None
        text = body if isinstance(body, str) else body.decode(errors="replace")
        if VALUES in self._recorder.drops or has_placeholder(text):
            return REPLACED
        length = -1 if "content-encoding" in message.headers else content_length(message.headers)
        is_as_sent = length < 0 or _has_stated_length(message) or _may_be_reformatted(text, length)
        return None if is_as_sent else _RESIZED

    def _keeps(self, kind: str, name: str) -> bool:
        """True if the table, the user or the capture shows that this header or query key is kept."""
        part, keeps, drops = f"{kind}:{name}", self._recorder.keeps, self._recorder.drops
        if part in keeps or part in drops:
            return part in keeps
        return kind in keeps or (kind not in drops and self._search.shows(self._row, part))

    def _shows_no_body(self, message: Message) -> bool:
        """True if no body was sent. A full list of headers shows that, as a body needs one to frame it."""
        return (
            message.whole
            or content_length(message.headers) == 0
            or (REQUEST_HEADERS in self._recorder.keeps and "*" not in message.withheld)
        )


def _has_stated_length(message: Message) -> bool:
    """True if the body is as long as its Content-Length. Under a Content-Encoding that is unknown."""
    body = message.body
    if isinstance(body, Unknown) or "content-encoding" in message.headers:
        return False
    return content_length(message.headers) == byte_length(body)


def _may_be_reformatted(text: str, length: int) -> bool:
    """True if the same JSON has `length` bytes in some layout, from the tightest to a roomy one."""
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        tightest = json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode(errors="replace")
        roomy = json.dumps(value, indent=4).replace("/", "\\/") + "\n"
        return len(tightest) <= length <= len(roomy)
    return False
