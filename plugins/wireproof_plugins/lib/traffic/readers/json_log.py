"""Reads JSON logs, as lines or as an array: the records of servers, HAR entries and nock's fixtures.

The logs of Kong, Nginx, Apache, Envoy, Traefik and home-made loggers differ in little but the names of their
fields, so one table of names serves all. The first name that is present wins.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self
from urllib.parse import quote, urlencode

import msgspec

from wireproof import Unknown
from wireproof_plugins.lib.base.unknowns import Unrecorded
from wireproof_plugins.lib.http.exchange import (
    ALL_WITHHELD,
    NO_BODY_RECORDED,
    NO_RESPONSE,
    NOT_A_REQUEST,
    NOTHING_WITHHELD,
    UNANSWERED,
    Exchange,
    Malformed,
    Message,
    byte_length,
    content_length,
    final_status,
    is_shorter,
    join_headers,
    may_have_body,
    media_type_of,
    split_url,
)
from wireproof_plugins.lib.traffic.readers import nock
from wireproof_plugins.lib.traffic.readers.framing import (
    NOT_JSON,
    ArrayFraming,
    LineFraming,
    common_keys,
    parse_leniently,
)
from wireproof_plugins.lib.traffic.readers.har import HarSource, exchange_of, read_entry
from wireproof_plugins.lib.traffic.readers.har_fields import HarEntry
from wireproof_plugins.lib.traffic.readers.reader import Bytes, Reader

Json = Mapping[str, Any]

_REQUEST = ("request", "req", "httpRequest")
_RESPONSE = ("response", "res", "httpResponse")
METHOD_FIELDS = ("method", "http_method", "httpMethod", "request_method", "requestMethod", "RequestMethod")
_URL = (
    *("url", "request_uri", "uri", "requestUrl", "request_url", "absolute_uri", "path", "pathname"),
    *("RequestPath", "x-envoy-origin-path", "request"),
)
# Other fields often hold the path alone: Nginx's `$uri`, Apache's `%U`, API Gateway's `$context.path`.
_URL_WITH_QUERY = ("request_uri", "requestUrl", "request_url", "absolute_uri")
_QUERY = ("args", "query_string", "querystring", "query", "queryString")
_SHOW_QUERY = frozenset((*_URL_WITH_QUERY, *_QUERY))
_SCHEME = ("scheme", "request_scheme", "forwarded_proto", "RequestScheme")
_HOST = ("http_host", "authority", ":authority", "RequestAddr", "RequestHost", "server_name", "vhost")
_STATUS = ("status", "statusCode", "status_code", "response_status", "response_code", "DownstreamStatus")
_BODY = ("body", "bodyText", "raw_body", "rawBody", "payload", "data")
_TIME = ("startedAt", "time_iso8601", "timestamp", "start_time", "StartUTC", "time", "@timestamp")
_KONG_FIELDS = frozenset(("latencies", "authenticated_entity", "tries"))

_REQUEST_LINE = re.compile(r"(\S+) (\S+)(?: HTTP/[\d.]+)?")
_CLIENT_LEFT = 499  # Nginx, Kong and Traefik log this for a request that they never answered.
_HEADERS = (dict, list)
_NOT_LOGGED = (None, "", "-")
_CHUNK_FRAMING = 64
_FRAMING = frozenset(("content-length", "content-type", "transfer-encoding"))

_ARRAY_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*+\[\s*+(?=\{)")
_REQUEST_KEY = re.compile(rb'"(?:request|%b)"\s*+:\s*+"' % "|".join(METHOD_FIELDS).encode())
# This matches at any depth and in quoted JSON, since a call in fields that are not read is still a gap.
_SIGN_OF_A_CALL = re.compile(
    rb'\b(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)(?:\\?"|(?: +\\?/| +http))'
    rb'|(?i:method|ur[il]|path|status|status_?code|req|request|res|response)\\?"\s*+:'
)
_OBJECT_START = re.compile(rb"(?:\xef\xbb\xbf)?[ \t]*+\{")
_SAMPLE_BYTES = 256 << 10
_ANY_HAR = HarSource()
_HAR_LINES = msgspec.json.Decoder(HarEntry)


def read_record(record: Json) -> Exchange | Malformed:
    """Turn one record of a server's log into an exchange."""
    nested: Json = record["http"] if isinstance(record.get("http"), dict) else {}
    request = _first_field(dict, _REQUEST, record, nested) or record
    response = _first_field(dict, _RESPONSE, record, nested) or {}
    line = _REQUEST_LINE.fullmatch(_first_field(str, ["request"], record) or "")
    method = _first_field(str, METHOD_FIELDS, request, record) or (line and line[1])
    # Nginx's `uri` is decoded and has lost its query, so the request line is more reliable.
    url = _first_field(str, _URL, request, record)
    url = line[2] if line and not (url and "://" in url and url != line[0]) else url
    if not (method and url):
        return Malformed("a record with no method or no URL")
    as_sent, method = method, method.upper()
    recorder = _recorder(record, request, bool(line) or "://" in url)

    headers = _first_field(_HEADERS, ("headers", "request_headers"), request, record) or _traefik_headers(
        record, "request_"
    )
    body = _first_field(object, (*_BODY, "request_body"), request) if request is not record else None
    body = _first_field(object, ("request_body", "body"), record) if body is None else body
    sent = _message(headers, body, recorder, is_request=True)
    origin, path, query = split_url(_absolute_url(url, request, record, sent.headers))
    query = query or _query(_first_field((str, dict), _QUERY, request, record))

    status = final_status(_first_field((int, str), _STATUS, response, record, request))
    started = _first_field(str, _TIME, record)
    if isinstance(status, Unknown) or status == _CLIENT_LEFT:
        return Exchange(
            method,
            origin,
            path,
            query,
            sent,
            NO_RESPONSE,
            UNANSWERED,
            started,
            recorder=recorder,
            method_as_sent=as_sent,
        )
    headers = (
        _first_field(_HEADERS, ["headers"], response)
        or _first_field(_HEADERS, ("response_headers", "headers_out"), record)
        or _traefik_headers(record, "downstream_")
    )
    body = _first_field(object, _BODY, response) if response else None
    body = _first_field(object, ["response_body"], record) if body is None else body
    answer = _message(headers, body, recorder, is_request=False)
    if not may_have_body(method, status):
        answer.stray_content = status in (204, 205) and bool(body) and isinstance(body, str)
        answer.has_body, answer.body = False, ""
    elif "body_bytes_sent" in record and answer.has_body is True:
        _compare_with_bytes_sent(answer, content_length({"content-length": str(record["body_bytes_sent"])}))
    return Exchange(
        method, origin, path, query, sent, status, answer, started, recorder=recorder, method_as_sent=as_sent
    )


def _compare_with_bytes_sent(answer: Message, sent: int) -> None:
    """Note whether the logged body is whole, or far shorter than the bytes that Nginx counted.

    That count includes the framing of chunks, and a log may lay JSON out more tightly.
    """
    if not isinstance(body := answer.body, Unknown):
        size = byte_length(body)
        answer.whole |= size == sent
        if sent > 2 * size + _CHUNK_FRAMING:
            answer.doubt = Unrecorded(
                "the logged body is far shorter than what was sent", cause="logged-body-short"
            )


def _recorder(record: Json, request: Json, has_whole_url: bool) -> str:
    """Return the record's row in the table of recorders."""
    if request is not record and not _KONG_FIELDS.isdisjoint(record):
        return "kong after authentication" if record.get("authenticated_entity") else "kong"
    has_query = has_whole_url or not (_SHOW_QUERY.isdisjoint(request) and _SHOW_QUERY.isdisjoint(record))
    return "log" if has_query else "log of paths"


def _traefik_headers(record: Json, prefix: str) -> Json:
    """Return the headers that Traefik logged, each in a field such as `request_User-Agent`."""
    if "RequestMethod" not in record:
        return {}
    return {name.removeprefix(prefix): value for name, value in record.items() if name.startswith(prefix)}


def _first_field(kind: Any, names: Any, *places: Json) -> Any:
    """Return the first logged value of type `kind` under any of the names, trying each place in turn."""
    for place in places:
        for name in names:
            if name in place and isinstance(value := place[name], kind) and value not in _NOT_LOGGED:
                return value
    return None


def _absolute_url(url: str, request: Json, record: Json, headers: Mapping[str, str]) -> str:
    host = _first_field(str, ["host"], request, headers, record) or _first_field(str, _HOST, request, record)
    if not (url.startswith("/") and host):
        return url
    scheme = _first_field(str, _SCHEME, request, record)
    return f"{scheme + ':' if scheme else ''}//{host}{url}"


def _query(logged: str | Json | None) -> str:
    return (
        urlencode(list(_lines(logged)), quote_via=quote)
        if isinstance(logged, dict)
        else str(logged or "").lstrip("?")
    )


def _lines(logged: Any) -> Iterator[tuple[str, str]]:
    """Yield names and values from an object, whose values may be lists, or from a list of pairs."""
    for pair in logged.items() if isinstance(logged, dict) else logged:
        match pair:
            case {"name": str(name), "value": value} | [str(name), value] if value is not None:
                for item in value if isinstance(value, list) else [value]:
                    yield name, item if isinstance(item, str) else msgspec.json.encode(item).decode()


def _message(logged: Any, body: Any, recorder: str, *, is_request: bool) -> Message:
    headers = join_headers(_lines(logged)) if logged else {}
    withheld = NOTHING_WITHHELD if headers else ALL_WITHHELD
    # A format that names headers one by one has a field for each, even for one that was not sent.
    absent = (
        [name for name, value in headers.items() if value in _NOT_LOGGED] if "kong" not in recorder else []
    )
    for name in absent:
        del headers[name]
    message = Message(
        headers, withheld, headers.get("content-type", withheld.get("*")), False, "", absent=absent
    )
    length = content_length(headers)
    if (length == 0 and not body) or (is_request and body is None and _FRAMING.isdisjoint(headers)):
        message.whole = {"content-length", "transfer-encoding"} <= {*absent}
        return message
    if message.content_type is None:
        message.content_type = Unrecorded("the media type was not logged", cause="no-media-type")
    if body is None:
        message.has_body, message.body = True if length > 0 else NO_BODY_RECORDED, NO_BODY_RECORDED
    elif isinstance(body, str):
        message.has_body, message.body = True, body
        message.cut = "content-encoding" not in headers and is_shorter(body, length)
    elif isinstance(message.content_type, str) and "json" in media_type_of(message.content_type):
        message.has_body, message.body, message.whole = True, msgspec.json.encode(body), True
    else:  # Frameworks log `{}` for no body, and a form as the object that they made of it.
        message.has_body = True if body or length > 0 else NO_BODY_RECORDED
        message.body = Unrecorded("the log holds the body parsed, not as sent", cause="body-logged-parsed")
    return message


class JsonLogReader(Reader):
    """Reads any JSON log, and tells the format of each record by its keys."""

    general = True
    needs_witnesses = True

    def __init__(self, start: int, framing: LineFraming | ArrayFraming) -> None:
        self.start = start
        self._framing = framing

    @classmethod
    def recognise(cls, head: Bytes, whole: bool) -> Self | None:
        """Return a reader if some record is a request, however many other records come before it."""
        if bracket := _ARRAY_START.match(head):
            marks = common_keys(head, bracket.end()) or frozenset([b"request"])
            array = cls(bracket.end(), ArrayFraming(b"[", b"]", marks))
            if array._has_a_request(array._likely_blocks(head)):
                return array
        lines = cls(0, LineFraming())
        return lines if lines._has_a_request(_likely_lines(head)) else None

    def _has_a_request(self, blocks: Iterable[bytes]) -> bool:
        return any(
            isinstance(item, Exchange) for block in blocks for item in self._read_one_by_one(block, False)
        )

    def _likely_blocks(self, head: Bytes) -> Iterator[bytes]:
        start = self.start
        while start < len(head):
            end = self.boundary(head, start + _SAMPLE_BYTES) or len(head)
            if _REQUEST_KEY.search(head, start, end):
                yield head[start:end]
            start = end

    def boundary(self, data: Bytes, after: int) -> int | None:
        return self._framing.boundary(data, after)

    def read(self, block: bytes, final: bool) -> Iterable[Exchange | Malformed]:
        if isinstance(self._framing, LineFraming):
            try:
                entries = _HAR_LINES.decode_lines(block)
            except (ValueError, RecursionError):
                entries = []
            # The decoder takes any white space between records, so it must have found one a line.
            is_one_a_line = len(entries) == block.count(b"\n") + (not block.endswith(b"\n"))
            if is_one_a_line and all(entry.started_date_time for entry in entries):
                return [exchange_of(entry, _ANY_HAR) for entry in entries]
        return self._read_one_by_one(block, final)

    def _read_one_by_one(self, block: bytes, final: bool) -> Iterable[Exchange | Malformed]:
        return (
            record if isinstance(record, Malformed) else self._read_one(record)
            for record in self._framing.records(block, final)
        )

    def _read_one(self, text: bytes) -> Exchange | Malformed:
        try:
            record = _parse_record(text)
        except (ValueError, RecursionError):
            return NOT_JSON
        match record:
            case dict() if nock.is_definition(record):
                return nock.read_definition(record)
            case {"startedDateTime": _} | {"request": {"postData": _}} | {"response": {"content": {}}}:
                return read_entry(text, _ANY_HAR)
            case {"msg": str()} | {"message": str()} | {"event": str()} if not _SIGN_OF_A_CALL.search(text):
                return NOT_A_REQUEST
            case {}:
                return read_record(record)
        return Malformed("not a JSON object")


def _likely_lines(head: Bytes) -> Iterator[bytes]:
    """Yield the lines that have a key which a request would have."""
    end = 0
    while key := _REQUEST_KEY.search(head, end):
        start, end = head.rfind(b"\n", 0, key.start()) + 1, head.find(b"\n", key.end()) + 1 or len(head)
        if _OBJECT_START.match(head, start):
            yield head[start:end]


def _parse_record(text: bytes) -> object:
    try:
        return msgspec.json.decode(text)
    except ValueError:
        return parse_leniently(text)
