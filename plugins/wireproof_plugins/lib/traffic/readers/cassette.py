"""Cassettes of VCR.py, Ruby's VCR and Betamax, in YAML or JSON."""

import re
from collections.abc import Iterator
from typing import Any, Self

from wireproof import Unknown
from wireproof_plugins.lib.http.exchange import (
    NO_BODY_RECORDED,
    Exchange,
    Malformed,
    Message,
    byte_length,
    content_length,
)
from wireproof_plugins.lib.http.placeholders import REPLACED
from wireproof_plugins.lib.traffic.readers.base64_text import from_base64
from wireproof_plugins.lib.traffic.readers.document import (
    Body,
    DocumentReader,
    exchange_of,
    message_of,
    text_of,
)
from wireproof_plugins.lib.traffic.readers.reader import Bytes

_HEAD_BYTES = 4 << 10
_YAML = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?(?:http_)?interactions:\s*+(?:- |\[\s*+[\]{])")
_JSON = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*+\{\s*+(?:"\w++"\s*+:[^,{\[]++,\s*+)*"(?:http_)?interactions"\s*+:\s*+\['
)
# A Pact file also has `interactions`, whose requests have a `path`.
_URI_OR_NONE = re.compile(rb"""\buri["']?\s*+:|interactions["']?\s*+:\s*+\[\s*+\]""")
_PARSED = Unknown("the cassette holds the body as a Python value, not as sent")


class CassetteReader(DocumentReader):
    @classmethod
    def recognise(cls, head: Bytes, whole: bool) -> Self | None:
        starts_as_one = _JSON.match(head, 0, _HEAD_BYTES) or _YAML.search(head, 0, _HEAD_BYTES)
        return cls() if starts_as_one and _URI_OR_NONE.search(head) else None

    def records(self, document: Any) -> Iterator[Exchange | Malformed]:
        match document:
            case {"interactions": list(interactions)} | {"http_interactions": list(interactions)}:
                yield from map(_exchange, interactions)
            case _:
                yield Malformed("not a cassette: it has no list of interactions")


def _exchange(interaction: Any) -> Exchange | Malformed:
    match interaction:
        case {"request": {"method": str(method), "uri": str(uri)} as request, "response": dict(response)}:
            pass
        case _:
            return Malformed("an interaction with no method, URI or response")
    sent = _message(request, request.get("body") or "")
    if sent.body is _PARSED:
        sent.has_body = True
    elif sent.has_body is True and not isinstance(sent.body, Unknown) and _was_filtered(sent, sent.body):
        sent.doubt = REPLACED
    # Older cassettes of httpx have `status_code` and `content`, and those of Betamax `status_code`.
    status = response.get("status")
    code = status.get("code") if isinstance(status, dict) else response.get("status_code")
    answer = _message(response, response.get("body", response.get("content")))
    if answer.has_body is False and answer.content_type and content_length(answer.headers) < 0:
        answer.has_body = answer.body = NO_BODY_RECORDED  # a hook may have emptied it
    return exchange_of(method, uri, sent, code, answer, "cassette")


def _message(message: dict[str, Any], body: Any) -> Message:
    headers = message.get("headers")
    named = headers.items() if isinstance(headers, dict) else ()
    return message_of(((name, line) for name, value in named for line in _lines(value)), _body(body))


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, list):  # VCR.py nests them twice for aiohttp
        for each in value:
            yield from _lines(each)
    else:
        yield text_of(value)


def _body(body: Any) -> Body:
    match body:
        case str() | bytes():
            return body
        case {"base64_string": str(text)} if text or not body.get("string"):
            return from_base64(text)
        case {"string": str(text) | bytes(text)} if body.keys() <= {"string", "encoding", "base64_string"}:
            return text
        case {"state": [bytes(content), *_]}:  # a `BytesIO`
            return content
        case None | {"string": None}:
            return NO_BODY_RECORDED
    return _PARSED if body else NO_BODY_RECORDED


def _was_filtered(request: Message, body: str | bytes) -> bool:
    """VCR.py takes fields out of a request's body, and leaves its Content-Length as it was."""
    return content_length(request.headers) not in (-1, byte_length(body))
