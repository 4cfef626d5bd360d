"""Reads the cassettes of VCR.py, Ruby's VCR, Betamax and go-vcr, in YAML or JSON."""

import re
from collections.abc import Iterator
from typing import Any, Self

from wireproof import Unknown
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.unknowns import Unrecorded
from wireproof_plugins.lib.http.exchange import (
    NO_BODY_RECORDED,
    Exchange,
    Malformed,
    Message,
    byte_length,
    content_length,
)
from wireproof_plugins.lib.http.secrets import REPLACED
from wireproof_plugins.lib.traffic.readers.document import (
    Body,
    DocumentReader,
    exchange_of,
    header_lines,
    message_of,
    text_of,
)
from wireproof_plugins.lib.traffic.readers.reader import Bytes, from_base64

_HEAD_BYTES = 4 << 10
_YAML = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?(?:http_)?interactions:\s*+(?:- |\[\s*+[\]{])")
_JSON = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*+\{\s*+(?:"\w++"\s*+:[^,{\[]++,\s*+)*"(?:http_)?interactions"\s*+:\s*+\['
)
# A Pact file also has `interactions`, whose requests have a `path`.
_URI_OR_NONE = lazy_pattern(rb"""\buri["']?\s*+:|interactions["']?\s*+:\s*+\[\s*+\]""")
_GO_URL, _GO_CODE = lazy_pattern(rb'\burl"?:'), lazy_pattern(rb"""\bcode"?:\s*+["']?\d""")
_GO_MIDDLEWARE = lazy_pattern(r"^http://go-vcr(?=/)")
"""The host that go-vcr makes up when it records inside a server."""
_PARSED = Unrecorded("the cassette holds the body as a Python value, not as sent", cause="parsed")


class CassetteReader(DocumentReader):
    @classmethod
    def recognise(cls, head: Bytes, whole: bool) -> Self | None:
        starts_as_one = _JSON.match(head, 0, _HEAD_BYTES) or _YAML.search(head, 0, _HEAD_BYTES)
        if not starts_as_one:
            return None
        return (
            cls() if _URI_OR_NONE.search(head) or (_GO_URL.search(head) and _GO_CODE.search(head)) else None
        )

    def records(self, document: Any) -> Iterator[Exchange | Malformed]:
        match document:
            case {"interactions": list(interactions)} | {"http_interactions": list(interactions)}:
                yield from map(_exchange, interactions)
            case _:
                yield Malformed("not a cassette: it has no list of interactions")


def _exchange(interaction: Any) -> Exchange | Malformed:
    match interaction:
        case {"request": {"method": str(method), "uri": str(url)} as request, "response": dict(response)}:
            # Older cassettes of httpx have `status_code` and `content`, and those of Betamax `status_code`.
            status, recorder = response.get("status"), "cassette"
            code = status.get("code") if isinstance(status, dict) else response.get("status_code")
        case {"request": {"method": str(method), "url": str(url)} as request, "response": dict(response)}:
            method, url = method or "GET", _GO_MIDDLEWARE.sub("", url)  # To Go, no method means GET.
            code, recorder = response.get("code"), "go-vcr"
        case _:
            return Malformed("an interaction with no method, URI or response")
    sent = _message(request, request.get("body") or "")
    if sent.body is _PARSED:
        sent.has_body = True
    elif sent.has_body is True and not isinstance(sent.body, Unknown) and _was_filtered(sent, sent.body):
        sent.doubt = REPLACED
    answer = _message(response, response.get("body", response.get("content")))
    if _may_be_emptied(answer):
        answer.has_body = answer.body = NO_BODY_RECORDED
    if recorder == "go-vcr" and _may_be_emptied(sent):  # Its first releases lost every request's body.
        sent.doubt = NO_BODY_RECORDED
    return exchange_of(method, url, sent, code, answer, recorder)


def _message(message: dict[str, Any], body: Any) -> Message:
    lines = list(header_lines(message.get("headers")))
    # Go keeps the length apart from the headers. There, 0 beside a body means that it was not known.
    length = text_of(message.get("content_length"))
    is_known = length.isdecimal() and not (length == "0" and body)
    if is_known and all(name.lower() != "content-length" for name, _ in lines):
        lines.append(("content-length", length))
    return message_of(lines, _body(body))


def _body(body: Any) -> Body:
    match body:
        case str() | bytes():
            return body
        case {"base64_string": str(text)} if text or not body.get("string"):
            return from_base64(text)
        case {"string": str(text) | bytes(text)} if body.keys() <= {"string", "encoding", "base64_string"}:
            return text
        case {"state": [bytes(content), *_]}:  # This is a pickled `BytesIO`.
            return content
        case None | {"string": None}:
            return NO_BODY_RECORDED
    return _PARSED if body else NO_BODY_RECORDED


def _may_be_emptied(message: Message) -> bool:
    """True if a hook may have emptied the body, which leaves its Content-Type behind."""
    return message.has_body is False and bool(message.content_type) and content_length(message.headers) < 0


def _was_filtered(request: Message, body: str | bytes) -> bool:
    """True if VCR.py took fields out of a request's body, which leaves its Content-Length as it was."""
    return content_length(request.headers) not in (-1, byte_length(body))
