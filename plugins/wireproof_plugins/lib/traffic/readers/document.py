"""Shared code for the formats that tests and people edit: cassettes, fixtures and Postman collections."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from wireproof import InputError, Unknown, parse_document
from wireproof_plugins.lib.http.exchange import (
    NO_BODY_RECORDED,
    NOTHING_WITHHELD,
    UNANSWERED,
    Exchange,
    Malformed,
    Message,
    content_length,
    final_status,
    is_shorter,
    join_headers,
    may_have_body,
    split_url,
)
from wireproof_plugins.lib.http.secrets import normalize_header, normalize_path, normalize_query
from wireproof_plugins.lib.traffic.readers.reader import Reader

MAX_BYTES = 128 << 20
Body = str | bytes | Unknown


class DocumentReader(Reader):
    """Reads a file that is one JSON or YAML document, and so arrives as one block."""

    needs_witnesses = True

    def read(self, block: bytes, final: bool) -> Iterator[Exchange | Malformed]:
        if len(block) > MAX_BYTES:
            yield Malformed(f"larger than the limit of {MAX_BYTES >> 20} MiB for this format")
            return
        try:
            document = parse_document(block, "", verbatim=True)
        except InputError:  # Its message may quote the file.
            yield Malformed("not valid JSON or YAML")
        else:
            yield from self.records(document)

    @abstractmethod
    def records(self, document: Any) -> Iterable[Exchange | Malformed]: ...


def message_of(lines: Iterable[tuple[str, str]], body: Body) -> Message:
    """Build a message from header lines and a body, and compare the body with its Content-Length."""
    headers = join_headers((name, normalize_header(value)) for name, value in lines)
    length, content_type = content_length(headers), headers.get("content-type")
    if isinstance(body, Unknown):
        has_body = length > 0 if length >= 0 else body
        return Message(headers, NOTHING_WITHHELD, content_type, has_body, "" if length == 0 else body)
    if not body and length > 0:
        return Message(headers, NOTHING_WITHHELD, content_type, True, NO_BODY_RECORDED)
    cut = "content-encoding" not in headers and is_shorter(body, length)
    return Message(headers, NOTHING_WITHHELD, content_type, bool(body), body, cut)


def exchange_of(method: str, url: str, sent: Message, code: Any, answer: Message, recorder: str) -> Exchange:
    """Build an exchange, with one spelling for all the placeholders in its URL."""
    method = method.upper()
    origin, path, query = split_url(url)
    if isinstance(status := final_status(code), Unknown):
        answer = UNANSWERED
    elif not may_have_body(method, status):
        answer.has_body, answer.body = False, ""
    elif status == 206:
        answer.cut = True
    return Exchange(
        method,
        origin,
        normalize_path(path),
        normalize_query(query),
        sent,
        status,
        answer,
        recorder=recorder,
        stand_in="" if recorder == "postman" else "cassette",
    )


def header_lines(headers: Any) -> Iterator[tuple[str, str]]:
    """Yield the header lines of an object in which each name has a value or a list of values."""
    for name, value in headers.items() if isinstance(headers, dict) else ():
        if isinstance(value, list):  # VCR.py nests them twice for aiohttp.
            for item in value:
                yield from header_lines({name: item})
        else:
            yield name, text_of(value)


def text_of(value: Any) -> str:
    """Return any scalar of a document as text. Null is the empty text."""
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)
