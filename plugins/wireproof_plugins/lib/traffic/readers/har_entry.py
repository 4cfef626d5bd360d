"""One HAR entry as an exchange, claiming no more than its recorder kept."""

import binascii
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Raw, Struct, field

from wireproof import Unknown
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
from wireproof_plugins.lib.traffic.readers.framing import NOT_JSON, repaired

_STRIPPED = Unknown("the browser's export strips credentials")
_CREDENTIALS = dict.fromkeys(("authorization", "cookie", "set-cookie"), _STRIPPED)
_PROVISIONAL = dict.fromkeys(
    ("cookie", "content-length", "host", "origin"), Unknown("the browser recorded provisional headers only")
)
_REVALIDATED = {"*": Unknown("the browser recorded the headers of a revalidation")}
_NEVER_CACHED = {"set-cookie": Unknown("a browser's cache does not keep Set-Cookie")}
_METHODS_WITH_CONTENT = ("POST", "PUT", "PATCH", "QUERY")
_NO_ITEMS = Raw(b"[]")


class Recorder(Struct, frozen=True):
    is_browser: bool = False
    strips_credentials: bool = False


class Pair(Struct, gc=False):
    name: str
    value: str = ""


class Param(Struct, gc=False, rename="camel"):
    name: str
    value: str | None = None
    file_name: str | None = None


class Content(Struct, gc=False, rename="camel"):
    """Both `postData` and `content`."""

    mime_type: str | None = None
    text: str | None = None
    encoding: str | None = None
    size: int | float | None = None
    params: list[Param] | None = None


class Request(Struct, gc=False, rename="camel"):
    method: str
    url: str
    headers: list[Pair] | None = None
    # Decoded only where the URL or the headers leave them out.
    query_string: Raw = _NO_ITEMS
    cookies: Raw = _NO_ITEMS
    post_data: Content | None = None
    body_size: int | float | None = None


class Response(Struct, gc=False, rename="camel"):
    status: int | None = None
    headers: list[Pair] | None = None
    content: Content | None = None
    body_size: int | float | None = None
    chrome_error: Any = field(default=None, name="_error")
    playwright_error: Any = field(default=None, name="_failureText")


class Entry(Struct, gc=False, rename="camel"):
    request: Request
    response: Response | None = None
    started_date_time: str | None = None
    from_cache: Any = field(default=None, name="_fromCache")


_NO_CONTENT = Content()
_ENTRY = msgspec.json.Decoder(Entry, strict=False)
_PARAMS = msgspec.json.Decoder(list[Param] | None)


def read_entry(record: bytes, recorder: Recorder) -> Exchange | Malformed:
    """One entry alone, with allowance for what exporters get wrong."""
    try:
        return exchange_of(_ENTRY.decode(record), recorder)
    except (ValueError, RecursionError):
        pass
    try:
        entry = _ENTRY.decode(msgspec.json.encode(_with_text_headers(repaired(record))))
    except msgspec.ValidationError as error:
        return Malformed(f"not a HAR entry: bad or missing {_culprit(error)}")
    except (ValueError, RecursionError):
        return NOT_JSON
    return exchange_of(entry, recorder)


def exchange_of(entry: Entry, recorder: Recorder) -> Exchange:
    request, response = entry.request, entry.response
    method = request.method.upper()
    origin, path, query = split_url(request.url)
    if not query and len(request.query_string) > len(_NO_ITEMS):
        query = "&".join(f"{quote(name)}={quote(value)}" for name, value in _pairs(request.query_string))
    sent = _request(request, method, recorder)
    status: int | Unknown = NO_RESPONSE
    answer = UNANSWERED
    # 0 and -1 mean that no answer came, and a 100 or 103 only promises one.
    if response and (200 <= (code := response.status or 0) <= 999 or code == 101):
        status, answer = code, _response(response, may_have_body(method, code), recorder)
    # Neither a proxy's tunnel nor a redirect that Chrome made up is a call to the server.
    if method == "CONNECT" or (status == 307 and "non-authoritative-reason" in answer.headers):
        origin = None
    started, from_cache = entry.started_date_time, bool(entry.from_cache)
    if from_cache and answer is not UNANSWERED:
        answer.withheld = {**_NEVER_CACHED, **answer.withheld}
    return Exchange(
        method, origin, path, query, sent, status, answer, started, from_cache, recorder.is_browser
    )


def _request(request: Request, method: str, recorder: Recorder) -> Message:
    headers = _headers(request.headers)
    withheld = _withheld(headers, recorder)
    if recorder.is_browser and headers and "host" not in headers and ":authority" not in headers:
        withheld = {**_PROVISIONAL, **withheld}
    if (
        len(request.cookies) > len(_NO_ITEMS)
        and "cookie" not in headers
        and (cookies := _pairs(request.cookies))
    ):
        headers["cookie"] = "; ".join(f"{name}={value}" for name, value in cookies)
    posted = request.post_data or _NO_CONTENT
    content_type = _content_type(headers, posted, withheld)
    length = content_length(headers) if "content-length" in headers else -1
    size = length if length >= 0 else request.body_size or 0
    if posted.text:
        body = _decoded(posted) if posted.encoding else posted.text
        return Message(
            headers,
            withheld,
            content_type,
            True,
            body,
            not isinstance(body, Unknown) and is_shorter(body, size),
        )
    if posted.params:
        fields = [(param.name, None if param.file_name else param.value or "") for param in posted.params]
        return Message(headers, withheld, content_type, True, NO_BODY_RECORDED, fields=fields)
    if size > 0:
        return Message(headers, withheld, content_type, True, NO_BODY_RECORDED)
    if length and (
        "transfer-encoding" in headers
        or (method in _METHODS_WITH_CONTENT and _may_have_dropped_body(request, content_type, withheld))
    ):
        return Message(headers, withheld, content_type, NO_BODY_RECORDED, NO_BODY_RECORDED)
    return Message(headers, withheld, content_type, False, "")


def _may_have_dropped_body(request: Request, content_type: object, withheld: Mapping[str, Unknown]) -> bool:
    """Without a Content-Length, a `bodySize` of 0 is weak: Playwright writes it for an upload."""
    if "*" in withheld or "content-length" in withheld:
        return True
    return isinstance(content_type, str) and (
        request.body_size != 0 or content_type.lower().startswith("multipart/")
    )


def _response(response: Response, may_have_content: bool, recorder: Recorder) -> Message:
    headers, content = _headers(response.headers), response.content or _NO_CONTENT
    withheld = _withheld(headers, recorder)
    size = content.size or 0
    if size > 0 and response.body_size == 0 and recorder.is_browser and "content-type" not in headers:
        withheld = _REVALIDATED
    content_type = _content_type(headers, content, withheld)
    if not may_have_content:
        return Message(headers, withheld, content_type, False, "")
    if "content-length" in headers and "content-encoding" not in headers:
        size = max(size, content_length(headers))
    if content.text:
        body = _decoded(content) if content.encoding else content.text
        broke_off = response.status == 206 or bool(response.chrome_error or response.playwright_error)
        cut = broke_off or (not isinstance(body, Unknown) and is_shorter(body, size))
        return Message(headers, withheld, content_type, True, body, cut)
    if size > 0:
        return Message(headers, withheld, content_type, True, NO_BODY_RECORDED)
    # A size of 0 is also what recorders write for a body that they let stream past.
    seems_empty = (
        content.size == 0
        and (response.body_size or 0) <= 0
        and headers.keys().isdisjoint(("transfer-encoding", "content-encoding"))
        and not (response.chrome_error or response.playwright_error)
    )
    if content_length(headers) == 0 or (seems_empty and (content.text == "" or content_type is None)):
        return Message(headers, withheld, content_type, False, "")
    return Message(headers, withheld, content_type, NO_BODY_RECORDED, NO_BODY_RECORDED)


def _headers(lines: list[Pair] | None) -> dict[str, str]:
    if not lines:
        return {}
    headers = {line.name.lower(): line.value for line in lines}
    return headers if len(headers) == len(lines) else join_headers((line.name, line.value) for line in lines)


def _withheld(headers: Mapping[str, str], recorder: Recorder) -> Mapping[str, Unknown]:
    if not headers:
        return ALL_WITHHELD
    return _CREDENTIALS if recorder.strips_credentials else NOTHING_WITHHELD


def _content_type(
    headers: Mapping[str, str], content: Content, withheld: Mapping[str, Unknown]
) -> str | Unknown | None:
    if content_type := headers.get("content-type"):
        return content_type
    if content.mime_type and "/" in content.mime_type:  # not the placeholder `x-unknown`
        return content.mime_type
    return NO_HEADERS_RECORDED if "*" in withheld else None


def _decoded(content: Content) -> str | bytes | Unknown:
    if (content.encoding or "").lower() != "base64":
        return content.text or ""
    try:
        return binascii.a2b_base64((content.text or "") + "==")
    except ValueError:
        return Unknown("the recorded body is not valid base64")


def _pairs(items: Raw) -> list[tuple[str, str]]:
    try:
        return [(param.name, param.value or "") for param in _PARAMS.decode(items) or ()]
    except (ValueError, RecursionError):
        return []


def _with_text_headers(entry: Any) -> Any:
    """Some exporters write a header's value as a number, a list or null."""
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


def _culprit(error: msgspec.ValidationError) -> str:
    """The field that an error is about. Its other words may quote a value."""
    message, _, path = str(error).rpartition(" - at `$")
    message, path = (message, path.rstrip("`")) if message else (path, "")
    missing = "." + message.split("`")[1] if message.startswith("Object missing required field") else ""
    return (path.partition("[")[0] if "[" in path else path + missing).lstrip(".") or "request"
