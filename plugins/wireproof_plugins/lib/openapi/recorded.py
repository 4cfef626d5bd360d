"""A body as its recorder kept it, and when that proves nothing."""

import json

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.base.json_text import is_json
from wireproof_plugins.lib.http.codings import decoded
from wireproof_plugins.lib.http.exchange import MAX_BODY_BYTES, Message
from wireproof_plugins.lib.http.syntax import parse_content_type

MAX_BYTES = MAX_BODY_BYTES
TOO_LARGE = Unknown(f"the body is larger than the limit of {MAX_BYTES >> 20} MiB", cause="recorded-too-large")
CUT = Unknown("the recorder kept only the start of the body", cause="cut")
COMPRESSED = Unknown("the body was recorded still compressed", cause="compressed")
GARBLED = Unknown("the body is not in the encoding that its media type names", cause="garbled")


def unpacked(message: Message) -> Message:
    """The message with its Content-Encoding undone, if the recorder left a whole compressed stream."""
    body = message.body
    if "content-encoding" not in message.headers or isinstance(body, Unknown) or len(body) > MAX_BYTES:
        return message
    if isinstance(body, str):  # some recorders write one character for each byte
        if not is_compressed(message, body) or max(body) > "\xff":
            return message
        body = body.encode("latin-1")
    found = decoded(body, message.headers["content-encoding"], MAX_BYTES)
    if found is None or not (found.body and (found.whole or len(found.body) > MAX_BYTES)):
        return message
    headers = {**message.headers, "content-length": str(len(found.body))}
    del headers["content-encoding"]
    return replace(message, headers=headers, body=found.body, cut=False)


def recorded_body(message: Message) -> str | bytes | Unknown:
    body = (unpacked(message) if "content-encoding" in message.headers else message).body
    return body if isinstance(body, Unknown) or len(body) <= MAX_BYTES else TOO_LARGE


def is_compressed(message: Message, body: str | bytes) -> bool:
    """Most recorders inflate a body and keep its Content-Encoding, so that alone does not tell."""
    if "content-encoding" not in message.headers:
        return False
    start = body[:200].decode(errors="replace") if isinstance(body, bytes) else body[:200]
    return any(
        character in "\ufffd\x7f" or (character < " " and not character.isspace())
        for character in start[:-3] or start
    )


def utf8(message: Message, body: str | bytes) -> bytes:
    """Raises `ValueError` or `LookupError` if the body is not in the encoding that it names."""
    if isinstance(body, bytes):
        charset = parse_content_type(str(message.content_type)).parameters.get("charset", "utf-8")
        body = body.decode(json.detect_encoding(body) if charset.lower() in ("utf-8", "utf8") else charset)
    return body.removeprefix("\ufeff").encode()


def is_cut_json(message: Message, text: bytes) -> bool:
    # Sizes mislead in many ways, but an array, object or string that parses to its end is whole.
    return message.cut and not (text.lstrip().startswith((b"{", b"[", b'"')) and is_json(text))


def json_text(message: Message) -> bytes | Unknown:
    """The whole of a body that should be JSON, as UTF-8. It may still not parse."""
    if isinstance(body := recorded_body(message), Unknown):
        return body
    if is_compressed(message, body):
        return COMPRESSED
    try:
        text = utf8(message, body)
    except (ValueError, LookupError):
        return GARBLED
    return CUT if is_cut_json(message, text) else text
