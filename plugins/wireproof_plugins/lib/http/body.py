"""Decodes a recorded body: its Content-Encoding, its charset, and the JSON or form that it holds.

Where the record cannot show what was sent, the answer is an `Unknown` that says why.
"""

import codecs
import json
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from wireproof import Unknown, nested_deeper
from wireproof_plugins.lib.base.json_values import is_json, refuse_constant
from wireproof_plugins.lib.base.unknowns import Unrecorded, Unsupported
from wireproof_plugins.lib.http.exchange import MAX_BODY_BYTES, Message, content_length, media_type_of
from wireproof_plugins.lib.http.syntax import (
    FORM,
    MULTIPART,
    from_form,
    is_json_type,
    parse_content_type,
    query_pairs,
    split_list,
)

MAX_DEPTH = 100
TOO_LARGE = Unsupported(
    f"the body is larger than the limit of {MAX_BODY_BYTES >> 20} MiB", cause="recorded-too-large"
)
CUT = Unrecorded("the recorder kept only the start of the body", cause="cut")
COMPRESSED = Unrecorded("the body was recorded still compressed", cause="compressed")
GARBLED = Unknown(
    "the body is not in the encoding that its media type names",
    cause="garbled",
    fix="Correct the charset in Content-Type, or send the body in that charset",
)
TOO_DEEP = Unsupported(f"the body is nested deeper than the limit of {MAX_DEPTH} levels", cause="too-deep")
UNREADABLE_JSON = Unsupported(
    "the body is JSON, but holds a number or a character that cannot be checked", cause="beyond-us"
)

_MOST_CODINGS, _MOST_FRAMES = 4, 1_000
_decode = msgspec.json.Decoder().decode
_decode_with_decimals = msgspec.json.Decoder(float_hook=Decimal).decode


class Decompressed(NamedTuple):
    """A body with its Content-Encoding undone."""

    body: bytes
    """It is longer than the limit if decompression stopped there."""
    whole: bool
    """True if the compressed stream reached its end."""


def decompress(body: bytes, content_encoding: str, limit: int) -> Decompressed | None:
    """Undo a Content-Encoding (RFC 9110, section 8.4), and stop just past `limit` bytes of output.

    Return `None` if the body is not in these codings, as when a recorder has already undone them.
    """
    codings = [name for name in split_list(content_encoding.lower()) if name != "identity"]
    if len(codings) > _MOST_CODINGS or not _DECODERS.keys() >= set(codings):
        return None
    result = Decompressed(body, True)
    for name in reversed(codings):
        if len(result.body) > limit and result.body is not body:
            break
        if (inner := _DECODERS[name](result.body, limit)) is None:
            return None
        result = Decompressed(inner.body, inner.whole and result.whole)
    return result


def _decompress_frames(
    start: Callable[[], Any], error: type[Exception], data: bytes, limit: int
) -> Decompressed | None:
    """Decompress a body that may be several streams, one after another, as gzip and zstd allow."""
    body = bytearray()
    for _ in range(_MOST_FRAMES):
        stream = start()
        try:
            body += stream.decompress(data, limit + 1 - len(body))
        except error:
            return None
        if not (stream.eof and stream.unused_data) or len(body) > limit:
            return Decompressed(bytes(body), stream.eof and len(body) <= limit)
        data = stream.unused_data
    return Decompressed(bytes(body), False)


def _zlib(window_bits: int, data: bytes, limit: int) -> Decompressed | None:
    return _decompress_frames(partial(zlib.decompressobj, window_bits), zlib.error, data, limit)


def _deflate(data: bytes, limit: int) -> Decompressed | None:
    """Decompress `deflate`, with or without the zlib wrapper that some servers leave out."""
    return _zlib(zlib.MAX_WBITS, data, limit) or _zlib(-zlib.MAX_WBITS, data, limit)


def _brotli(data: bytes, limit: int) -> Decompressed | None:
    import brotli  # type: ignore[import-untyped]

    stream = brotli.Decompressor()
    try:
        body = stream.process(data, output_buffer_limit=limit + 1)
    except brotli.error:
        return None
    return Decompressed(body, stream.is_finished() and len(body) <= limit)


def _zstd(data: bytes, limit: int) -> Decompressed | None:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    return _decompress_frames(zstd.ZstdDecompressor, zstd.ZstdError, data, limit)


_DECODERS: dict[str, Callable[[bytes, int], Decompressed | None]] = {
    "gzip": partial(_zlib, 16 + zlib.MAX_WBITS),
    "x-gzip": partial(_zlib, 16 + zlib.MAX_WBITS),
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}


def decompressed_message(message: Message) -> Message:
    """Return the message with its Content-Encoding undone, if it holds a whole compressed stream."""
    body = message.body
    if "content-encoding" not in message.headers or isinstance(body, Unknown) or len(body) > MAX_BODY_BYTES:
        return message
    if isinstance(body, str):  # Some recorders write one character for each byte.
        if not is_compressed(message, body) or max(body) > "\xff":
            return message
        body = body.encode("latin-1")
    found = decompress(body, message.headers["content-encoding"], MAX_BODY_BYTES)
    if found is None or not (found.body and (found.whole or len(found.body) > MAX_BODY_BYTES)):
        return message
    headers = {**message.headers, "content-length": str(len(found.body))}
    del headers["content-encoding"]
    return replace(message, headers=headers, body=found.body, cut=False)


def recorded_body(message: Message) -> str | bytes | Unknown:
    """Return the body, decompressed if possible, unless it was not recorded or is too large."""
    body = (decompressed_message(message) if "content-encoding" in message.headers else message).body
    return TOO_LARGE if isinstance(body, (str, bytes)) and len(body) > MAX_BODY_BYTES else body


def is_compressed(message: Message, body: str | bytes) -> bool:
    """True if the body starts with binary. Most recorders decompress it and keep its Content-Encoding."""
    if "content-encoding" not in message.headers:
        return False
    start = body[:200].decode(errors="replace") if isinstance(body, bytes) else body[:200]
    return any(
        character in "\ufffd\x7f" or (character < " " and not character.isspace())
        for character in start[:-3] or start
    )


def body_as_utf8(message: Message, body: str | bytes) -> bytes:
    """Return the body as UTF-8. Raise `ValueError` or `LookupError` if it is not in its stated charset."""
    if not isinstance(body, str):
        charset = parse_content_type(str(message.content_type)).parameters.get("charset", "utf-8")
        body = body.decode(json.detect_encoding(body) if charset.lower() in ("utf-8", "utf8") else charset)
    return body.removeprefix("\ufeff").encode()


def is_cut_json(message: Message, text: bytes) -> bool:
    """True if the recorder may have dropped the end of this JSON text."""
    # Sizes mislead in many ways, but an array, object or string that parses to its end is whole.
    return message.cut and not (text.lstrip().startswith((b"{", b"[", b'"')) and is_json(text))


def whole_body(message: Message) -> str | bytes | Unknown:
    """Return the body, unless it is missing, too large, cut short or still compressed."""
    if isinstance(body := recorded_body(message), Unknown):
        return body
    return CUT if message.cut else COMPRESSED if is_compressed(message, body) else body


def whole_text(message: Message) -> str | Unknown:
    """Return `whole_body` as text, decoded as its media type says."""
    if isinstance(body := whole_body(message), Unknown):
        return body
    try:
        return body_as_utf8(message, body).decode()
    except (ValueError, LookupError):
        return GARBLED


def json_text(message: Message) -> bytes | Unknown:
    """Return the whole of a body that should be JSON, as UTF-8. It may still not parse."""
    if isinstance(body := recorded_body(message), Unknown):
        return body
    if is_compressed(message, body):
        return COMPRESSED
    try:
        text = body_as_utf8(message, body)
    except (ValueError, LookupError):
        return GARBLED
    return CUT if is_cut_json(message, text) else text


def is_plain_utf8(message: Message) -> bool | Unknown:
    """True if the body is UTF-8 with no byte order mark, as far as its start shows if it was cut."""
    if isinstance(body := recorded_body(message), Unknown):
        return body
    if is_compressed(message, body):
        return COMPRESSED
    if isinstance(body, bytes):
        try:
            body = codecs.utf_8_decode(body, "strict", not message.cut)[0]
        except UnicodeDecodeError:
            return False
    # Text in UTF-16 or UTF-32 has a zero byte beside its first ASCII character.
    return not body.startswith("\ufeff") and "\0" not in body[:2]


class JsonBody(NamedTuple):
    """A parsed body. It is wrapped so that a body of `null` differs from one that is not JSON."""

    value: Any


def json_value(
    message: Message, *, exact: bool = False, max_depth: int | None = MAX_DEPTH
) -> JsonBody | Unknown | None:
    """Parse a body as JSON, whatever its media type says. The options are those of `parse_json`."""
    text = json_text(message)
    return text if isinstance(text, Unknown) else parse_json(text, exact=exact, max_depth=max_depth)


def parse_json(
    text: bytes, *, exact: bool = False, max_depth: int | None = MAX_DEPTH
) -> JsonBody | Unknown | None:
    """Return the value of some text, why it cannot be read, or `None` if it is proved not to be JSON.

    With `exact`, a fraction is a `Decimal`, and text may hold half a surrogate pair. A caller that limits
    its own depth can save time with `max_depth=None`.
    """
    try:
        value = _parse_exactly(text) if exact else _decode(text)
    except RecursionError:
        return TOO_DEEP
    except (ValueError, ArithmeticError):
        return UNREADABLE_JSON if is_json(text, if_too_deep=True) else None
    if max_depth is None or text.count(b"{") + text.count(b"[") <= max_depth:
        return JsonBody(value)
    return TOO_DEEP if nested_deeper(value, max_depth) else JsonBody(value)


def _parse_exactly(text: bytes) -> Any:
    try:
        return _decode_with_decimals(text)
    except ValueError:  # Python's parser is slower, but it accepts half a surrogate pair.
        return json.loads(text.decode(), parse_float=Decimal, parse_constant=refuse_constant)


class FormPart(NamedTuple):
    """One field of a form, or one part of a multipart body."""

    name: str
    text: str | None
    """This is `None` for a file whose content the recorder dropped."""
    media_type: str | None = None
    headers: dict[str, str] | None = None
    """The part's headers by lower-case name, or `None` if the recorder kept only names and values."""


def form_parts(message: Message) -> list[FormPart] | None:
    """Return the decoded fields of a URL-encoded or multipart form, or `None` if it is no readable form."""
    if message.fields is not None:
        return [FormPart(*field) for field in message.fields]
    if isinstance(body := recorded_body(message), Unknown) or not isinstance(message.content_type, str):
        return None
    media_type = media_type_of(message.content_type)
    with suppress(ValueError, LookupError):  # The body is not in the encoding that it names.
        if media_type == MULTIPART:
            return multipart_parts(message, body)
        if media_type == FORM:
            pairs = query_pairs(body_as_utf8(message, body).decode())
            return [FormPart(name, from_form(value)) for name, values in pairs.items() for value in values]
    return None


def multipart_parts(message: Message, body: str | bytes) -> list[FormPart] | None:
    """Return the parts of a body, or `None` unless it is whole, well-formed multipart."""
    if isinstance(body, str):
        # mitmproxy writes a body that is not UTF-8 with one character for each byte.
        is_bytewise = len(body) == content_length(message.headers) and max(body, default="") <= "\xff"
        body = body.encode("latin-1" if is_bytewise else "utf-8")
    boundary = parse_content_type(str(message.content_type)).parameters.get("boundary")
    files_dropped = message.cut or "content-length" not in message.headers
    return _parse_multipart(body, boundary, files_dropped=files_dropped) if boundary else None


def _parse_multipart(body: bytes, boundary: str, *, files_dropped: bool) -> list[FormPart] | None:
    from python_multipart.multipart import MultipartParser, parse_options_header

    headers: list[list[bytes]] = []
    parts: list[tuple[list[list[bytes]], list[bytes]]] = []
    ended = []

    def on_part_begin() -> None:
        nonlocal headers
        headers = []
        parts.append((headers, []))

    def on_header(side: int, text: bytes) -> None:
        headers[-1][side] += text

    callbacks: Any = {
        "on_part_begin": on_part_begin,
        "on_header_begin": lambda: headers.append([b"", b""]),
        "on_header_field": lambda data, start, end: on_header(0, data[start:end]),
        "on_header_value": lambda data, start, end: on_header(1, data[start:end]),
        "on_part_data": lambda data, start, end: parts[-1][1].append(data[start:end]),
        "on_end": lambda: ended.append(True),
    }
    try:
        parser = MultipartParser(boundary.encode(), callbacks)
        parser.logger.disabled = True  # Its warnings quote the body.
        parser.write(body[max(0, body.find(b"--" + boundary.encode())) :])  # Skip any preamble.
    except ValueError:
        return None
    found = []
    for lines, chunks in parts:
        named = {name.lower(): value for name, value in lines}
        options = parse_options_header(named.get(b"content-disposition"))[1]
        content, label = b"".join(chunks), named.get(b"content-type", b"").decode("latin-1")
        is_dropped = files_dropped and not content and b"filename" in options
        is_binary = b"filename" in options and not is_json_type(media_type_of(label))
        text = None if is_dropped else content.decode("latin-1" if is_binary else "utf-8", "replace")
        name = options.get(b"name", b"").decode(errors="replace")
        found.append(
            FormPart(
                name,
                text,
                media_type_of(label) or None,
                {key.decode("latin-1"): value.decode(errors="replace") for key, value in named.items()},
            )
        )
    return found if ended else None
