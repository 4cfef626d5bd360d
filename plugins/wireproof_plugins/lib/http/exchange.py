"""One request and its response, as far as a recorder kept them. Nothing here is printable as it is."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Protocol
from urllib.parse import unquote

from msgspec import Struct

from wireproof import Unknown
from wireproof_plugins.lib.base.migrations import former_path
from wireproof_plugins.lib.base.names import formerly, printable_path, printable_segments, printable_token
from wireproof_plugins.lib.http.syntax import parse_content_type

NO_RESPONSE = Unknown("no response was recorded", cause="no-response")
NO_BODY_RECORDED = Unknown("the body was not recorded", cause="no-body-recorded")
NO_HEADERS_RECORDED = Unknown("the headers were not recorded", cause="no-headers-recorded")
FILTERED_KEY = Unknown("the recorder may filter query parameters", cause="filtered-key")
"""Only because it can: nothing says that it filters this one."""
NOTHING_WITHHELD: Mapping[str, Unknown] = {}
ALL_WITHHELD: Mapping[str, Unknown] = {"*": NO_HEADERS_RECORDED}
MAX_BODY_BYTES = 32 << 20
PRESUMED_BODILESS = ("GET", "HEAD", "OPTIONS")
"""Content has no meaning in these requests (RFC 9110, section 9.3), so none is presumed."""

_URL = re.compile(r"((?:[^/?#]*:)?//[^/?#]*)?([^?#]*)(?:\?([^#]*))?")
_AUTHORITY = re.compile(r"(?:(https?):)?//(?:.*@)?(\[[0-9a-f:.]+\]|[\w.-]+)(?::(\d*))?")
_FINAL_STATUS = re.compile("101|[2-9][0-9][0-9]")
_JOINERS = {"cookie": "; ", "set-cookie": "\n"}


class Witness(Protocol):
    """Knows what a capture's recorder keeps. Each answer is why something proves nothing, or `None`."""

    def of_header(self, name: str, noted: Unknown, is_credential: bool, /) -> Unknown | None:
        """Of a header's absence. `noted` is what `Message.withheld` says."""

    def of_parameter(self, location: str, name: str, is_credential: bool, /) -> Unknown | None:
        """Of the absence of a key from the `query`, or of a `header` from those that were recorded."""

    def of_query(self) -> Unknown | None:
        """Of a URL with no query."""

    def of_value(self) -> Unknown | None:
        """Of a credential that is empty or has no shape."""

    def of_parameter_value(self, value: str, is_credential: bool, /) -> Unknown | None:
        """Of a fault in the value of a parameter or header."""

    def of_property(self, name: str, /) -> Unknown | None:
        """Of a fault in the text that a body has under this name."""

    def of_body(self, message: "Message", /) -> Unknown | None:
        """Of a fault in the body."""


class _Joined(dict[str, str]):
    """Headers of which some are repeated."""

    lines: dict[str, list[str]]


class Message(Struct, gc=False):
    headers: dict[str, str]
    """By lower-case name. Repeats are joined by `, `; of Cookie by `; `; of Set-Cookie by a newline."""
    withheld: Mapping[str, Unknown]
    """Headers whose absence may prove nothing, and why; `*` stands for all. `header` has the last word."""
    content_type: str | Unknown | None
    has_body: bool | Unknown
    body: str | bytes | Unknown
    cut: bool = False
    """The body was, or may have been, longer than what the recorder kept."""
    fields: list[tuple[str, str | None]] | None = None
    """A form that was recorded field by field, not as a body. A file's value is `None`."""
    whole: bool = False
    """The record itself shows that nothing of the body is missing."""
    doubt: Unknown | None = None
    """Why a fault in the body, or the lack of a required one, would prove nothing."""
    absent: Collection[str] = ()
    """Headers that the record itself shows were not sent."""
    stray_content: bool = False
    """The recorder shows content in a 204 or 205, which may have none. It is not in `body`."""
    witness: Witness | None = None
    """`None` where the recorder keeps all that the other fields do not put in doubt."""

    def header(self, name: str, *, is_credential: bool = False) -> str | Unknown | None:
        """The header with this lower-case name; `None` only if it is proven absent."""
        if (value := self.headers.get(name)) is not None:
            return value.strip(" \t")
        if name == "host" and ":authority" in self.headers:  # RFC 9113, section 8.3.1
            return self.headers[":authority"]
        if name in self.absent:
            return None
        noted = self.withheld.get(name, self.withheld.get("*"))
        return (
            self.witness.of_header(name, noted, is_credential)
            if self.witness and noted is not None
            else noted
        )

    def lines(self, name: str) -> list[str]:
        """The recorded lines of a header, apart."""
        if isinstance(self.headers, _Joined):
            return self.headers.lines.get(name, [])
        value = self.headers.get(name)
        return [] if value is None else [line.strip(" \t") for line in value.split("\n")]

    def value_doubt(self, value: str, *, is_credential: bool) -> Unknown | None:
        """Why a fault in the value of one of its parameters or headers may be the recorder's."""
        return self.witness.of_parameter_value(value, is_credential) if self.witness else None

    def body_doubt(self) -> Unknown | None:
        """Why a fault in the body may be the recorder's. Ask only of a body with one, for it takes time."""
        return self.witness.of_body(self) if self.witness and self.doubt is None else self.doubt


UNANSWERED = Message({}, {"*": NO_RESPONSE}, NO_RESPONSE, NO_RESPONSE, NO_RESPONSE)


class Exchange(Struct, gc=False):
    method: str
    origin: str | None
    """`scheme://host[:port]`; `//host` or empty where a log leaves those out; `None` if not HTTP."""
    path: str
    """Still percent-encoded, as is the query."""
    query: str
    request: Message
    status: int | Unknown
    response: Message
    started: str | None = None
    """When the request began, as the recorder wrote it."""
    from_cache: bool = False
    """The browser answered from its own cache."""
    by_browser: bool = False
    """A browser made the recording, so it shows what the page was given, not what was on the wire."""
    operation: str | None = None
    """The contract's name for what was called, once a contract has placed the exchange."""
    recorder: str = ""
    """Its row in the table of recorders. By default, one that keeps everything."""
    query_withheld: Unknown | None = None
    """Why `query` may not be all that was sent. `absent_query` has the last word."""
    test: str = ""
    """The test that made the call."""
    excused: tuple[str, ...] = ()
    """The ids of the rules that this test excuses."""
    may_lack_base: bool = False
    """A variable stood for the start of the URL, so `path` may lack some or all of the server's base path."""

    def unknown_query(self) -> Unknown | None:
        """Why the query is unknown, if it is."""
        witness = self.request.witness
        return (
            witness.of_query()
            if witness and not self.query and self.query_withheld is None
            else self.query_withheld
        )

    def absent_query(self, name: str, *, is_credential: bool = False) -> Unknown | None:
        """Of a key that is not in `query`: why it may have been sent, or `None` if it is proven absent."""
        if (doubt := self.unknown_query()) is not None or not (witness := self.request.witness):
            return doubt
        return witness.of_parameter("query", name, is_credential)

    def parameter_header(self, name: str, *, is_credential: bool = False) -> str | Unknown | None:
        """As `request.header`, for a header that a contract asks for and a recorder may take for a secret."""
        request = self.request
        value = request.header(name, is_credential=is_credential)
        if value is not None or not request.witness or name in request.absent:
            return value
        return request.witness.of_parameter("header", name, is_credential)

    @property
    def label(self) -> str:
        """A printable name to group findings under."""
        return self.operation or _label(self.method, self.path)


@lru_cache(256)
def _label(method: str, path: str) -> str:
    segments = printable_segments([unquote(segment) for segment in path.split("/")[1:]])
    return printable_token(method) + " " + formerly(printable_path(list(segments)), former_path(path))


class Malformed(Struct, frozen=True):
    """Stands in the place of a record that cannot be read. `problem` quotes nothing from it."""

    problem: str


NOT_A_REQUEST = Malformed("a message of the application, and no request")
"""A line of a log that never was an exchange, so nothing is lost with it."""


def split_url(url: str) -> tuple[str | None, str, str]:
    """The origin, path and query, as `Exchange` holds them. Userinfo and fragment are dropped."""
    authority, path, query = _URL.match(url).groups("")  # type: ignore[union-attr]
    if not authority:
        return ("" if path.startswith("/") else None), path, query
    return _origin(authority), path or "/", query


@lru_cache(1024)
def _origin(authority: str) -> str | None:
    if not (parts := _AUTHORITY.fullmatch(authority.lower())):
        return None
    scheme, host, port = parts.groups("")
    if not host.isascii():  # clients send the punycode of what a contract may spell out
        with suppress(UnicodeError):
            host = host.encode("idna").decode()
    is_default = (scheme, port) in (("http", "80"), ("https", "443"), ("", "80"), ("", "443")) or not port
    return f"{scheme and scheme + ':'}//{host}{'' if is_default else ':' + port}"


def join_headers(lines: Iterable[tuple[str, str]]) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    for name, value in lines:
        values.setdefault(name.lower(), []).append(value.strip(" \t"))
    headers = {name: _JOINERS.get(name, ", ").join(parts) for name, parts in values.items()}
    if all(len(parts) == 1 for parts in values.values()):
        return headers
    joined = _Joined(headers)
    joined.lines = values
    return joined


def content_length(headers: Mapping[str, str]) -> int:
    """The Content-Length, or -1."""
    text = headers.get("content-length", "").strip()
    return int(text) if text.isdecimal() and len(text) < 20 else -1


def final_status(code: object) -> int | Unknown:
    """From a number or its text. 0 and -1 mean that no answer came, and a 100 or 103 only promises one."""
    return int(str(code)) if _FINAL_STATUS.fullmatch(str(code)) else NO_RESPONSE


def may_have_body(method: str, status: int) -> bool:
    """RFC 9110, sections 6.4.1 and 15.3.6."""
    return status >= 200 and status not in (204, 205, 304) and method != "HEAD"


def byte_length(body: str | bytes) -> int:
    return len(body.encode(errors="replace") if isinstance(body, str) else body)


def is_shorter(body: str | bytes, size: float) -> bool:
    """Whether a recorded body has fewer than `size` bytes."""
    return len(body) < size and byte_length(body) < size


@lru_cache(1024)
def media_type_of(content_type: str) -> str:
    """The lower-case `type/subtype`, without parameters. Of a repeated header, the first."""
    return parse_content_type(content_type).media_type.partition(",")[0].rstrip()
