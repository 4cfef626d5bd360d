"""One record of a Kong, Nginx, Apache or home-made JSON log as an exchange.

These differ in little but the names of their fields, so one table serves all. The first name present wins.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, urlencode

import msgspec

from wireproof import Unknown
from wireproof_plugins.lib.http.exchange import (
    ALL_WITHHELD,
    NO_BODY_RECORDED,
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
    media_type_of,
    split_url,
)

Json = Mapping[str, Any]

_REQUEST = ("request", "req", "httpRequest")
_RESPONSE = ("response", "res", "httpResponse")
_METHOD = ("method", "http_method", "httpMethod", "request_method", "requestMethod")
_URL = ("url", "request_uri", "uri", "requestUrl", "request_url", "absolute_uri", "path", "pathname")
_QUERY = ("args", "query_string", "querystring", "query")
_SCHEME = ("scheme", "request_scheme", "forwarded_proto")
_HOST = ("http_host", "server_name", "vhost")
_STATUS = ("status", "statusCode", "status_code", "response_status")
_BODY = ("body", "bodyText", "raw_body", "rawBody", "payload", "data")
_TIME = ("startedAt", "time_iso8601", "timestamp", "time", "@timestamp")

_REQUEST_LINE = re.compile(r"(\S+) (\S+)(?: HTTP/[\d.]+)?")
_CLIENT_LEFT = 499  # Nginx's and Kong's own code for a request that they never answered
_NOT_LOGGED = (None, "", "-")
# Logs often keep a chosen few headers. A list that has one of those that HTTP itself adds is taken as whole.
_IN_WHOLE_REQUESTS = frozenset(("host", ":authority"))
_IN_WHOLE_RESPONSES = frozenset(("date", "connection", "content-length", "transfer-encoding"))
_CHOSEN_FEW = {"*": Unknown("the log keeps only some headers")}


def read_record(record: Json) -> Exchange | Malformed:
    nested: Json = record["http"] if isinstance(record.get("http"), dict) else {}
    request = _first(dict, _REQUEST, record, nested) or record
    response = _first(dict, _RESPONSE, record, nested) or {}
    line = _REQUEST_LINE.fullmatch(_first(str, ["request"], record) or "")
    method = _first(str, _METHOD, request, record) or (line and line[1])
    # Nginx's `uri` is decoded and has lost its query, so the request line is the better witness.
    url = _first(str, _URL, request, record)
    url = line[2] if line and not (url and "://" in url) else url
    if not (method and url):
        return Malformed("a record with no method or no URL")
    method = method.upper()

    sent_headers = _headers(_first(dict | list, ("headers", "request_headers"), request, record))
    origin, path, query = split_url(_absolute(url, request, record, sent_headers))
    query = query or _query(_first(str | dict, _QUERY, request, record))
    sent_body = _first(object, (*_BODY, "request_body"), request) if request is not record else None
    sent_body = _first(object, ("request_body", "body"), record) if sent_body is None else sent_body
    framed = {"content-length", "content-type", "transfer-encoding"} & sent_headers.keys()
    bodiless = not framed and ("host" in sent_headers or method in ("GET", "HEAD", "DELETE", "OPTIONS"))
    sent = _message(sent_headers, sent_body, _IN_WHOLE_REQUESTS, bodiless=bodiless and sent_body is None)

    code = str(_first(int | str, _STATUS, response, record, request))
    started = _first(str, _TIME, record)
    if not re.fullmatch("101|[2-9][0-9][0-9]", code) or (status := int(code)) == _CLIENT_LEFT:
        return Exchange(method, origin, path, query, sent, NO_RESPONSE, UNANSWERED, started)
    headers = _first(dict | list, ["headers"], response) or _first(
        dict | list, ("response_headers", "headers_out"), record
    )
    body = _first(object, _BODY, response) if response else None
    body = _first(object, ["response_body"], record) if body is None else body
    answer = _message(
        _headers(headers), body, _IN_WHOLE_RESPONSES, bodiless=not may_have_body(method, status)
    )
    return Exchange(method, origin, path, query, sent, status, answer, started)


def _first(kind: Any, names: Any, *places: Json) -> Any:
    for place in places:
        for name in names:
            if isinstance(value := place.get(name), kind) and value not in _NOT_LOGGED:
                return value
    return None


def _absolute(url: str, request: Json, record: Json, headers: Mapping[str, str]) -> str:
    host = _first(str, ["host"], request, headers, record) or _first(str, _HOST, request, record)
    if not (url.startswith("/") and host):
        return url
    scheme = _first(str, _SCHEME, request, record)
    return f"{scheme + ':' if scheme else ''}//{host}{url}"


def _query(logged: str | Json | None) -> str:
    return (
        urlencode(list(_lines(logged)), quote_via=quote)
        if isinstance(logged, dict)
        else str(logged or "").lstrip("?")
    )


def _headers(logged: Any) -> dict[str, str]:
    return join_headers(_lines(logged)) if logged else {}


def _lines(logged: Any) -> Iterator[tuple[str, str]]:
    """Names and values from an object, whose values may be lists, or from a list of pairs."""
    for pair in logged.items() if isinstance(logged, dict) else logged:
        match pair:
            case {"name": str(name), "value": value} | [str(name), value] if value is not None:
                for each in value if isinstance(value, list) else [value]:
                    yield name, each if isinstance(each, str) else msgspec.json.encode(each).decode()


def _message(headers: dict[str, str], body: Any, telltales: frozenset[str], *, bodiless: bool) -> Message:
    is_whole = not telltales.isdisjoint(headers)
    withheld = NOTHING_WITHHELD if is_whole else _CHOSEN_FEW if headers else ALL_WITHHELD
    content_type: str | Unknown | None = headers.get("content-type", withheld.get("*"))
    length = content_length(headers)
    if bodiless or (length == 0 and not body):
        return Message(headers, withheld, content_type, False, "")
    if content_type is None:
        content_type = Unknown("the media type was not logged")
    if body is None:
        return Message(
            headers, withheld, content_type, True if length > 0 else NO_BODY_RECORDED, NO_BODY_RECORDED
        )
    if isinstance(body, str):
        cut = "content-encoding" not in headers and is_shorter(body, length)
        return Message(headers, withheld, content_type, True, body, cut)
    if isinstance(content_type, str) and "json" in media_type_of(content_type):
        return Message(headers, withheld, content_type, True, msgspec.json.encode(body))
    # Frameworks log `{}` for no body, and a form as the object that they made of it.
    has_body = True if body or length > 0 else NO_BODY_RECORDED
    return Message(
        headers, withheld, content_type, has_body, Unknown("the log holds the body parsed, not as sent")
    )
