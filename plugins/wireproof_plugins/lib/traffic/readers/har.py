"""Reads HAR 1.2 files. Each entry becomes an exchange that claims no more than the entry shows."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import repeat
from pathlib import Path
from typing import Any, Generic, Self, TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Raw, Struct

from wireproof import Unknown
from wireproof_plugins.lib.base.memo import Memo
from wireproof_plugins.lib.base.unknowns import RECORD_WITHOUT_CACHE, Unrecorded
from wireproof_plugins.lib.http.exchange import (
    ALL_WITHHELD,
    NO_BODY_RECORDED,
    NO_HEADERS_RECORDED,
    NO_RESPONSE,
    NOTHING_WITHHELD,
    UNANSWERED,
    Exchange,
    Malformed,
    Message,
    content_length,
    is_shorter,
    join_headers,
    may_have_body,
    split_url,
)
from wireproof_plugins.lib.traffic.readers.framing import (
    NOT_JSON,
    ArrayFraming,
    common_keys,
    parse_leniently,
    scan_keys,
)
from wireproof_plugins.lib.traffic.readers.har_fields import (
    NO_ITEMS,
    HarContent,
    HarEntry,
    HarHeader,
    HarParam,
    HarRequest,
    HarResponse,
    SkimmedEntry,
    SkimmedMessage,
    standardize_polly_entry,
)
from wireproof_plugins.lib.traffic.readers.reader import Bytes, Reader, from_base64
from wireproof_plugins.lib.traffic.recorders import ALL, BODY_ENDS, RECORDERS, Recorder, har_recorder

_MOCKED = Unknown(
    "a route or a service worker answered, and may not have asked the server",
    cause="mocked",
    fix="Record again without routes or service workers",
)
_PROVISIONAL = dict.fromkeys(
    ("cookie", "content-length", "host", "origin"),
    Unrecorded("the browser recorded provisional headers only", cause="provisional-headers"),
)
_REVALIDATED = {
    "*": Unknown(
        "the browser recorded the headers of a revalidation", cause="revalidated", fix=RECORD_WITHOUT_CACHE
    )
}
_NEVER_CACHED = {
    "set-cookie": Unknown(
        "a browser's cache does not keep Set-Cookie", cause="cached-set-cookie", fix=RECORD_WITHOUT_CACHE
    ),
    "strict-transport-security": Unknown(
        "a browser's cache may not keep Strict-Transport-Security",
        cause="cached-hsts",
        fix=RECORD_WITHOUT_CACHE,
    ),
}
_METHODS_WITH_CONTENT = ("POST", "PUT", "PATCH", "QUERY")
_NAMES_REMEMBERED = 1024
_LOWER: Memo[str, str] = Memo(_NAMES_REMEMBERED)
"""Lower-case header names, which exchanges share."""

E = TypeVar("E")

_NO_CONTENT = HarContent()
_ENTRY = msgspec.json.Decoder(HarEntry, strict=False)
_PARAMS = msgspec.json.Decoder(list[HarParam] | None)

_OBJECT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?=\{)")
_ARRAY_START = re.compile(rb"\s*+\[")
_CREATOR = re.compile(rb'"creator"\s*+:\s*+\{[^{}]*?"name"\s*+:\s*+"([^"]*+)"')


class HarSource(Struct, frozen=True):
    """What a file says of all its entries."""

    recorder: str = "har"
    """The name of a row in the table of recorders."""
    attached: Callable[[str], bytes | Unknown] | None = None
    """A function that reads a body that is stored in another file."""


def read_entry(record: bytes, source: HarSource) -> Exchange | Malformed:
    """Read one entry from its JSON text, with allowance for what exporters get wrong."""
    try:
        return exchange_of(_ENTRY.decode(record), source)
    except (ValueError, RecursionError):
        pass
    try:
        entry = _ENTRY.decode(msgspec.json.encode(_with_text_headers(parse_leniently(record))))
    except msgspec.ValidationError as error:
        return Malformed(f"not a HAR entry: bad or missing {_field_at_error(error)}")
    except (ValueError, RecursionError):
        return NOT_JSON
    return exchange_of(entry, source)


def exchange_of(entry: HarEntry, source: HarSource) -> Exchange:
    """Turn a decoded entry into an exchange, and work out which recorder wrote it."""
    request, response = entry.request, entry.response
    method = request.method.upper()
    origin, path, query = split_url(request.url)
    if not query and request.query_string != NO_ITEMS:
        query = _listed_query(request)
    row = source.recorder
    if row == "polly" or entry.chrome_mark or entry.firefox_mark or entry.polly_mark:
        row = _marked_row(entry, row)
    recorder = RECORDERS[row]
    sent = _request(request, method, recorder, source)
    status: int | Unknown = NO_RESPONSE
    answer = UNANSWERED
    # 0 and -1 mean that no answer came, and a 100 or 103 only promises one.
    if response and (200 <= (code := response.status or 0) <= 999 or code == 101):
        if entry.fulfilled or response.by_service_worker:
            status = _MOCKED
        else:
            status, answer = code, _response(response, may_have_body(method, code), recorder, source)
    # Neither a proxy's tunnel nor a redirect that Chrome made up is a call to the server.
    if method == "CONNECT" or (status == 307 and "non-authoritative-reason" in answer.headers):
        origin = None
    started, from_cache = entry.started_date_time, bool(entry.from_cache)
    if from_cache and answer is not UNANSWERED:
        answer.withheld = {**_NEVER_CACHED, **answer.withheld}
    if row == "har" and "host" not in sent.headers and ":authority" not in sent.headers:
        # Every request has a Host and nearly every answer a Date, so this recorder picks its headers.
        row = "har of chosen request headers" if "date" in answer.headers else "har of chosen headers"
    exchange = Exchange(
        method, origin, path, query, sent, status, answer, started, from_cache, recorder.is_browser, None, row
    )
    exchange.method_as_sent = request.method
    if row in ("polly", "polly above fetch"):
        exchange.stand_in = "cassette"
    if entry.test or entry.stand_in or entry.excused:
        _add_test_marks(entry, exchange)
    return exchange


def _add_test_marks(entry: HarEntry, exchange: Exchange) -> None:
    """Copy what the pytest plugin says of a call."""
    if isinstance(entry.test, str):
        exchange.test = entry.test
    if entry.stand_in in ("mock", "cassette"):
        exchange.stand_in = entry.stand_in
    if isinstance(entry.excused, list):
        exchange.excused = tuple(rule for rule in entry.excused if isinstance(rule, str))


def _listed_query(request: HarRequest | SkimmedMessage) -> str:
    return "&".join(f"{quote(name)}={quote(value)}" for name, value in _pairs(request.query_string))


def _marked_row(entry: HarEntry, row: str) -> str:
    """Return the recorder's row. Entries that were copied out of an export still show which wrote them."""
    if row in ("har", "unnamed har"):
        marks = {"chrome": entry.chrome_mark, "firefox": entry.firefox_mark, "polly": entry.polly_mark}
        row = next((name for name, mark in marks.items() if mark), row)
    if row != "polly":
        return row
    standardize_polly_entry(entry)
    has_host = any(line.name.lower() == "host" for line in entry.request.headers or ())
    return "polly" if has_host else "polly above fetch"


def _request(request: HarRequest, method: str, recorder: Recorder, source: HarSource) -> Message:
    headers = _headers(request.headers)
    withheld = NOTHING_WITHHELD if headers or not source.recorder else ALL_WITHHELD
    if recorder.is_browser and headers and "host" not in headers and ":authority" not in headers:
        withheld = _PROVISIONAL
    if request.cookies != NO_ITEMS and "cookie" not in headers and (cookies := _pairs(request.cookies)):
        headers["cookie"] = "; ".join(f"{name}={value}" for name, value in cookies)
    posted = request.post_data or _NO_CONTENT
    content_type = _content_type(headers, posted, withheld)
    if not source.recorder:
        return _own_message(headers, content_type, request.post_data)
    length = content_length(headers) if "content-length" in headers else -1
    size = length if length >= 0 else request.body_size or 0
    if posted is not _NO_CONTENT and (body := _body(posted, size, source)) is not None:
        cut = is_shorter(body, size)
        # Even Firefox states the true size of a request.
        return Message(headers, withheld, content_type, True, body, cut, whole=not cut and size > 0)
    if posted.params:
        fields = [(param.name, None if param.file_name else param.value or "") for param in posted.params]
        return Message(headers, withheld, content_type, True, NO_BODY_RECORDED, fields=fields)
    if size > 0:
        return Message(headers, withheld, content_type, True, NO_BODY_RECORDED)
    may_be_dropped = length != 0 and _may_have_dropped_body(request, content_type, withheld)
    if (length and "transfer-encoding" in headers) or (may_be_dropped and method in _METHODS_WITH_CONTENT):
        return Message(headers, withheld, content_type, NO_BODY_RECORDED, NO_BODY_RECORDED)
    message = Message(headers, withheld, content_type, False, "")
    if may_be_dropped:
        message.doubt = NO_BODY_RECORDED
    return message


def _own_message(
    headers: dict[str, str], content_type: str | Unknown | None, content: HarContent | None
) -> Message:
    """Read a message that wireproof recorded. It says outright what it kept, so no size is compared."""
    if content is None or (content.text == "" and not content.cut):
        return Message(headers, NOTHING_WITHHELD, content_type, False, "")
    if not content.text:
        has_body = True if (content.size or 0) > 0 else NO_BODY_RECORDED
        return Message(headers, NOTHING_WITHHELD, content_type, has_body, NO_BODY_RECORDED)
    body = from_base64(content.text) if content.encoding == "base64" else content.text
    return Message(headers, NOTHING_WITHHELD, content_type, True, body, bool(content.cut))


def _may_have_dropped_body(
    request: HarRequest, content_type: object, withheld: Mapping[str, Unknown]
) -> bool:
    """True if a request with no recorded body may have had one. Playwright gives an upload size 0."""
    if "*" in withheld or "content-length" in withheld:
        return True
    return isinstance(content_type, str) and (
        request.body_size != 0 or content_type.lower().startswith("multipart/")
    )


def _response(
    response: HarResponse, may_have_content: bool, recorder: Recorder, source: HarSource
) -> Message:
    headers, content = _headers(response.headers), response.content or _NO_CONTENT
    withheld = NOTHING_WITHHELD if headers or not source.recorder else ALL_WITHHELD
    size = content.size or 0
    if size > 0 and response.body_size == 0 and recorder.is_browser and "content-type" not in headers:
        withheld = _REVALIDATED
    content_type = _content_type(headers, content, withheld)
    if not may_have_content:
        is_stray = bool(content.text) and response.status in (204, 205)
        return Message(headers, withheld, content_type, False, "", stray_content=is_stray)
    if not source.recorder:
        message = _own_message(headers, content_type, content)
        message.cut |= response.status == 206
        return message
    if "content-length" in headers and "content-encoding" not in headers:
        size = max(size, content_length(headers))
    broke_off = bool(response.chrome_error or response.playwright_error)
    if (body := _body(content, size, source)) is not None:
        cut = broke_off or response.status == 206 or is_shorter(body, size)
        if BODY_ENDS not in recorder.keeps and not isinstance(body, Unknown) and body[-1:] in ("\0", b"\0"):
            # Firefox pads a body that is past its limit.
            body, cut = body.rstrip("\0") if isinstance(body, str) else body, True
        return Message(headers, withheld, content_type, True, body, cut)
    if size > 0:
        return Message(headers, withheld, content_type, True, NO_BODY_RECORDED)
    # A size of 0 is also what recorders write for a body that they let stream past, and what a browser
    # writes, with no headers, for an opaque response.
    seems_empty = (
        content.size == 0
        and (response.body_size or 0) <= 0
        and bool(headers)
        and headers.keys().isdisjoint(("transfer-encoding", "content-encoding"))
        and not broke_off
    )
    if content_length(headers) == 0 or (seems_empty and (content.text == "" or content_type is None)):
        return Message(headers, withheld, content_type, False, "")
    return Message(headers, withheld, content_type, NO_BODY_RECORDED, NO_BODY_RECORDED)


def _body(content: HarContent, size: float, source: HarSource) -> str | bytes | Unknown | None:
    """Return the body, or `None` if the entry holds none or an empty one."""
    if text := content.text:
        return from_base64(text, size) if content.encoding and content.encoding.lower() == "base64" else text
    if isinstance(name := content.file or content.older_file, str) and source.attached:
        body = source.attached(name)
        if body != b"":
            return body
        content.text = ""
    return None


def _headers(lines: list[HarHeader] | None) -> dict[str, str]:
    if not lines:
        return {}
    headers = {}
    for line in lines:
        headers[_LOWER.get(line.name) or _LOWER.keep(line.name, line.name.lower())] = line.value
    return headers if len(headers) == len(lines) else join_headers((line.name, line.value) for line in lines)


def _content_type(
    headers: Mapping[str, str], content: HarContent, withheld: Mapping[str, Unknown]
) -> str | Unknown | None:
    if content_type := headers.get("content-type"):
        return content_type
    if content.mime_type and "/" in content.mime_type:  # This rules out the placeholder `x-unknown`.
        return content.mime_type
    return NO_HEADERS_RECORDED if "*" in withheld else None


def _pairs(items: Raw) -> list[tuple[str, str]]:
    try:
        return [(param.name, param.value or "") for param in _PARAMS.decode(items) or ()]
    except (ValueError, RecursionError):
        return []


def _with_text_headers(entry: Any) -> Any:
    """Turn header values into text, since some exporters write a number, a list or null."""
    for side in ("request", "response"):
        message = entry.get(side) if isinstance(entry, dict) else None
        if isinstance(message, dict) and isinstance(message.get("headers"), list):
            message["headers"] = [line for header in message["headers"] for line in _header_lines(header)]
    return entry


def _header_lines(header: Any) -> list[Any]:
    if not isinstance(header, dict):
        return [header]
    values = header["value"] if isinstance(header.get("value"), list) else [header.get("value")]
    return [header | {"value": "" if value is None else str(value)} for value in values]


def _field_at_error(error: msgspec.ValidationError) -> str:
    """Return the name of the field that an error is about. The rest of its message may quote a value."""
    message, _, path = str(error).rpartition(" - at `$")
    message, path = (message, path.rstrip("`")) if message else (path, "")
    missing = "." + message.split("`")[1] if message.startswith("Object missing required field") else ""
    return (path.partition("[")[0] if "[" in path else path + missing).lstrip(".") or "request"


class _Log(Struct, Generic[E]):
    entries: list[E]


class _Har(Struct, Generic[E]):
    log: _Log[E]


_DECODER, _SKIMMER = msgspec.json.Decoder(_Har[HarEntry]), msgspec.json.Decoder(_Har[SkimmedEntry])


class HarReader(Reader):
    """Reads the entries of a HAR file a block at a time, and one by one where a block is broken."""

    shares_nothing = True

    def __init__(self, start: int, marks: frozenset[bytes], recorder: str) -> None:
        self.start = start
        self._entries = ArrayFraming(b'{"log":{"entries":[', b"]}}", marks)
        self._recorder = recorder
        self._file: Path | None = None
        self.needs_witnesses = RECORDERS[recorder].keeps != ALL

    @classmethod
    def recognise(cls, head: Bytes, whole: bool) -> Self | None:
        if not (opening := _OBJECT_START.match(head)):
            return None
        section = b""
        for depth, key, end in scan_keys(head, opening.end()):
            section = key if depth == 1 else section
            if (section, depth, key) == (b"log", 2, b"entries") and (
                bracket := _ARRAY_START.match(head, end)
            ):
                marks = common_keys(head, bracket.end()) & {b"startedDateTime", b"response"} | {b"request"}
                return cls(bracket.end(), marks, _recorder_of(head, whole))
        return None

    def boundary(self, data: Bytes, after: int) -> int | None:
        return self._entries.boundary(data, after)

    def found_in(self, file: Path) -> None:
        self._file = file

    def read(self, block: bytes, final: bool) -> Iterable[Exchange | Malformed]:
        if RECORDERS[self._recorder].is_browser and (b'"_file"' in block or b'"_sha1"' in block):
            return self._with_attachments(block, final)
        return self._read(block, final, HarSource(self._recorder))

    def _with_attachments(self, block: bytes, final: bool) -> Iterator[Exchange | Malformed]:
        from wireproof_plugins.lib.traffic.attachments import attachments_of

        with attachments_of(self._file) as attached:
            yield from self._read(block, final, HarSource(self._recorder, attached))

    def _read(self, block: bytes, final: bool, source: HarSource) -> Iterable[Exchange | Malformed]:
        if (entries := self._decoded(_DECODER, block, final)) is None:
            records = self._entries.records(block, final)
            return (item if isinstance(item, Malformed) else read_entry(item, source) for item in records)
        return map(exchange_of, entries, repeat(source))

    def skim(self, block: bytes, final: bool) -> tuple[set[str], set[str]] | None:
        if (entries := self._decoded(_SKIMMER, block, final)) is None:
            return None
        requests = [entry.request for entry in entries]
        lists = [
            message.headers for entry in entries for message in (entry.request, entry.response) if message
        ]
        names = {line.name for lines in lists if lines for line in lines}
        names.update("cookie" for request in requests if request.cookies != NO_ITEMS)
        queries = {
            split_url(request.url)[2] or _listed_query(request)
            for request in requests
            if "?" in request.url or request.query_string != NO_ITEMS
        }
        return set(map(str.lower, names)), queries

    def _decoded(self, decoder: "msgspec.json.Decoder[_Har[E]]", block: bytes, final: bool) -> list[E] | None:
        """Return the block's entries, or `None` if any is broken."""
        try:
            return decoder.decode(self._entries.document(block, final)).log.entries
        except (ValueError, RecursionError):
            return None


def _recorder_of(head: Bytes, whole: bool) -> str:
    """Return the row in the table of recorders for the creator that a HAR names."""
    if creator := _CREATOR.search(head):
        return har_recorder(creator[1].decode(errors="replace"))
    return "har" if whole else "unnamed har"
