"""One request and its response, as far as a recorder kept them.

These hold raw traffic, so mask anything from them before it is printed.
"""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Literal, Protocol
from urllib.parse import unquote

from msgspec import Struct

from wireproof import Unknown
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.migrations import former_path, formerly
from wireproof_plugins.lib.base.names import printable_path, printable_segments, printable_token
from wireproof_plugins.lib.base.unknowns import Unrecorded
from wireproof_plugins.lib.http.syntax import parse_content_type

NO_RESPONSE = Unknown(
    "no response was recorded", cause="no-response", fix="Record the call again, and let it finish"
)
NO_BODY_RECORDED = Unrecorded("the body was not recorded", cause="no-body-recorded")
NO_HEADERS_RECORDED = Unrecorded("the headers were not recorded", cause="no-headers-recorded")
FILTERED_KEY = Unrecorded("the recorder may filter query parameters", cause="filtered-key")
"""The recorder is able to filter query keys, but nothing says that it filtered this one."""
NOTHING_WITHHELD: Mapping[str, Unknown] = {}
ALL_WITHHELD: Mapping[str, Unknown] = {"*": NO_HEADERS_RECORDED}
MAX_BODY_BYTES = 32 << 20
PRESUMED_BODILESS = ("GET", "HEAD", "OPTIONS")
"""Content has no meaning in these requests (RFC 9110, section 9.3), so none is presumed."""

_URL = re.compile(r"((?:[^/?#]*:)?//[^/?#]*)?([^?#]*)(?:\?([^#]*))?")
_AUTHORITY = re.compile(r"(?:(https?):)?//(?:.*@)?(\[[0-9a-f:.]+\]|[\w.-]+)(?::(\d*))?")
_FINAL_STATUS = lazy_pattern("101|[2-9][0-9][0-9]")
_JOINERS = {"cookie": "; ", "set-cookie": "\n"}


MessagePart = Literal["header", "parameter-header", "value", "property", "body"]
QueryPart = Literal["query", "query-key"]


class RecordedParts(Protocol):
    """What a recorder is proved to keep of its requests, or of its responses."""

    def why_unsure(
        self, message: "Message", part: MessagePart | QueryPart, name: str, value: str, is_credential: bool, /
    ) -> Unknown | None:
        """Answer for `Message.why_unsure` and `Exchange.why_unsure`."""


class _RepeatedHeaders(dict[str, str]):
    """Joined headers that also keep their separate lines, because some name is repeated."""

    lines: dict[str, list[str]]


class Message(Struct, gc=False):
    """A request or a response."""

    headers: dict[str, str]
    """The values by lower-case name. Repeats are joined by `, `, Cookie by `; `, Set-Cookie by a newline."""
    withheld: Mapping[str, Unknown]
    """Why each of these headers may have gone unrecorded. `*` stands for all. Ask `header` about one."""
    content_type: str | Unknown | None
    has_body: bool | Unknown
    body: str | bytes | Unknown
    cut: bool = False
    """True if the body was, or may have been, longer than what the recorder kept."""
    fields: list[tuple[str, str | None]] | None = None
    """A form that was recorded field by field, not as a body. A file's value is `None`."""
    whole: bool = False
    """True if the record itself shows that nothing of the body is missing."""
    doubt: Unknown | None = None
    """Why an error in the body, or the lack of a required one, would prove nothing."""
    absent: Collection[str] = ()
    """Headers that the record itself shows were not sent."""
    stray_content: bool = False
    """True if the record shows content in a 204 or 205, which allows none. It is not in `body`."""
    recorded_parts: RecordedParts | None = None
    """This is `None` if the recorder keeps everything but what the other fields say is missing."""

    def header(
        self, name: str, *, is_credential: bool = False, is_parameter: bool = False
    ) -> str | Unknown | None:
        """Return the header with this lower-case name, or `None` only if it is proved absent.

        `is_parameter` marks a request header that a contract asks for, which a recorder may have taken
        for a secret and filtered out.
        """
        if (value := self.headers.get(name)) is not None:
            return value.strip(" \t")
        if name == "host" and ":authority" in self.headers:  # RFC 9113, section 8.3.1
            return self.headers[":authority"]
        if name in self.absent:
            return None
        if self.recorded_parts is None:
            return self.withheld.get(name, self.withheld.get("*"))
        part: MessagePart = "parameter-header" if is_parameter else "header"
        return self.recorded_parts.why_unsure(self, part, name, "", is_credential)

    @property
    def header_context(self) -> tuple[object, ...]:
        """All that decides what `header` says of a name that is not in `headers`, as a key for caches."""
        return self.recorded_parts, self.headers.get(":authority"), *self.withheld.items(), *self.absent

    def lines(self, name: str) -> list[str]:
        """Return each recorded line of a header separately."""
        if isinstance(self.headers, _RepeatedHeaders):
            return self.headers.lines.get(name, [])
        value = self.headers.get(name)
        return [] if value is None else [line.strip(" \t") for line in value.split("\n")]

    def why_unsure(
        self,
        part: Literal["value", "property", "body"],
        name: str = "",
        *,
        value: str = "",
        is_credential: bool = False,
    ) -> Unknown | None:
        """Return why an error in a part may be the recorder's, or `None` if the part is as it was sent.

        - `value` is the given value of one of its parameters or headers.
        - `property` is the text that the body has under `name`.
        - `body` is the whole body. The answer takes time, so ask only once an error is found.
        """
        if part == "body" and self.doubt is not None:
            return self.doubt
        if self.recorded_parts is None:
            return None
        return self.recorded_parts.why_unsure(self, part, name, value, is_credential)


UNANSWERED = Message({}, {"*": NO_RESPONSE}, NO_RESPONSE, NO_RESPONSE, NO_RESPONSE)


class Exchange(Struct, gc=False):
    """A request and the response to it."""

    method: str
    origin: str | None
    """It is `scheme://host[:port]`, or `//host` or empty if a log omits parts, or `None` if not HTTP."""
    path: str
    """The path is still percent-encoded, as is the query."""
    query: str
    request: Message
    status: int | Unknown
    response: Message
    started: str | None = None
    """When the request began, as the recorder wrote it."""
    from_cache: bool = False
    """True if the browser answered from its own cache."""
    by_browser: bool = False
    """True if a browser made the recording, which then shows what the page got, not what was sent."""
    operation: str | None = None
    """The contract's name for what was called, once a contract has placed the exchange."""
    recorder: str = ""
    """The name of its row in the table of recorders. The default row keeps everything."""
    query_withheld: Unknown | None = None
    """Why `query` may not be all that was sent. Ask `why_unsure`, which also knows the recorder."""
    test: str = ""
    """The test that made the call."""
    excused: tuple[str, ...] = ()
    """The ids of the rules that this test excuses."""
    may_lack_base: bool = False
    """True if a variable stood for the start of the URL, so `path` may lack the server's base path."""
    stand_in: str = ""
    """`mock` or `cassette`, if that gave the answer. It may not be what the server says today."""
    method_as_sent: str | None = None
    """The method in its own case, if the format keeps that. `method` is in upper case."""

    def why_unsure(self, part: QueryPart, name: str = "", *, is_credential: bool = False) -> Unknown | None:
        """Return why something that the recorded query lacks may have been sent, or `None` if it was not.

        The part is the `query` as a whole, or the one `query-key` that is called `name`.
        """
        request = self.request
        if self.query_withheld is not None or (recorded := request.recorded_parts) is None:
            return self.query_withheld
        reason = None if self.query else recorded.why_unsure(request, "query", "", "", False)
        if reason is not None or part == "query":
            return reason
        return recorded.why_unsure(request, part, name, "", is_credential)

    @property
    def label(self) -> str:
        """A printable name to group findings under."""
        return self.operation or _label(self.method, self.path)


@lru_cache(1024)
def _label(method: str, path: str) -> str:
    segments = printable_segments([unquote(segment) for segment in path.split("/")[1:]])
    return printable_token(method) + " " + formerly(printable_path(list(segments)), former_path(path))


class Malformed(Struct, frozen=True):
    """A record that cannot be read. `problem` says why, and quotes nothing from it."""

    problem: str


NOT_A_REQUEST = Malformed("a message of the application, and no request")
"""This marks a line of a log that never was an exchange, so skipping it loses nothing."""


def split_url(url: str) -> tuple[str | None, str, str]:
    """Return the origin, path and query, as `Exchange` holds them. Userinfo and fragment are dropped."""
    authority, path, query = _URL.match(url).groups("")  # type: ignore[union-attr]
    if not authority:
        return ("" if path.startswith("/") else None), path, query
    return _origin(authority), path or "/", query


@lru_cache(1024)
def _origin(authority: str) -> str | None:
    if not (parts := _AUTHORITY.fullmatch(authority.lower())):
        return None
    scheme, host, port = parts.groups("")
    if not host.isascii():  # Clients send punycode, where a contract may spell the name out.
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    is_default = (scheme, port) in (("http", "80"), ("https", "443"), ("", "80"), ("", "443")) or not port
    return f"{scheme and scheme + ':'}//{host}{'' if is_default else ':' + port}"


@lru_cache(256)
def scheme_and_host(origin: str) -> tuple[str, str]:
    """Return the scheme of an origin and its host without the port. A part that it lacks is empty."""
    scheme, _, authority = origin.partition("//") if "//" in origin else ("", "", "")
    return scheme.removesuffix(":"), authority if authority.endswith("]") else authority.rsplit(":", 1)[0]


def join_headers(lines: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return header lines as `Message.headers` holds them."""
    pairs = [(name.lower(), value.strip(" \t")) for name, value in lines]
    if len(headers := dict(pairs)) == len(pairs):
        return headers
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    joined = _RepeatedHeaders({name: _JOINERS.get(name, ", ").join(parts) for name, parts in values.items()})
    joined.lines = values
    return joined


def content_length(headers: Mapping[str, str]) -> int:
    """Return the Content-Length, or -1 if it is absent or not a number."""
    text = headers.get("content-length", "").strip()
    return int(text) if text.isdecimal() and len(text) < 20 else -1


def final_status(code: object) -> int | Unknown:
    """Read a status from a number or text. 0 and -1 mean no answer, and 100 or 103 only promises one."""
    return int(str(code)) if _FINAL_STATUS.fullmatch(str(code)) else NO_RESPONSE


def may_have_body(method: str, status: int) -> bool:
    """True if such a response may have content (RFC 9110, sections 6.4.1 and 15.3.6)."""
    return status >= 200 and status not in (204, 205, 304) and method != "HEAD"


def byte_length(body: str | bytes) -> int:
    return len(body.encode(errors="replace") if isinstance(body, str) else body)


def is_shorter(body: str | bytes | Unknown, size: float) -> bool:
    """True if a body was recorded, and has fewer than `size` bytes."""
    return isinstance(body, (str, bytes)) and len(body) < size and byte_length(body) < size


@lru_cache(1024)
def media_type_of(content_type: str) -> str:
    """Return the lower-case `type/subtype` without parameters. If the header is repeated, use the first."""
    return parse_content_type(content_type).media_type.partition(",")[0].rstrip()
