"""The subjects that any traffic gives, with or without a contract."""

from collections.abc import Iterable
from typing import Self

from wireproof import Caseless, Raw, Record, Subject, Table, Unknown
from wireproof_plugins.lib.base.names import printable_media_type, printable_token
from wireproof_plugins.lib.http.exchange import Exchange, Message, media_type_of
from wireproof_plugins.lib.traffic.observer import Observer


class Gap(Record, frozen=True):
    what: str
    """What should have been readable."""
    problem: str
    """What was found in its place."""
    part: str = ""
    """For a gap in a capture: `what`, without the capture's name."""

    @classmethod
    def in_capture(cls, name: str, part: str, problem: str) -> Self:
        return cls(f"{part} in {name}", problem, part)


class CoverageFacts(Subject, frozen=True):
    """How much of the input could be read."""

    gaps: tuple[Gap, ...]
    """Parts of the input that gave no facts."""


class ExchangeFacts(Subject, frozen=True):
    """One request and its response."""

    method: str
    """Such as `GET`."""
    status: int | Unknown
    """The response's status code."""
    request_headers: Raw[Caseless[Table[str | Unknown]]] | Unknown
    """By lower-case name."""
    response_headers: Raw[Caseless[Table[str | Unknown]]] | Unknown
    """By lower-case name."""
    request_has_body: bool | Unknown
    """The request carried at least one byte of content."""
    response_has_body: bool | Unknown
    """The response carried at least one byte of content."""
    request_media_type: str | Unknown | None
    """In lower case, without parameters."""
    response_media_type: str | Unknown | None
    """In lower case, without parameters."""


class ExchangeObserver(Observer):
    def observe(self, exchange: Exchange, position: int) -> Iterable[Subject]:
        request, response = exchange.request, exchange.response
        yield ExchangeFacts(
            operation=exchange.label,
            method=printable_token(exchange.method),
            status=exchange.status,
            request_headers=header_table(request),
            response_headers=header_table(response),
            request_has_body=request.has_body,
            response_has_body=response.has_body,
            request_media_type=shown_media_type(request.content_type),
            response_media_type=shown_media_type(response.content_type),
        )


def header_table(message: Message) -> Table[str | Unknown] | Unknown:
    if "*" in message.withheld:
        return message.withheld["*"]
    recorded = {
        name: value.strip(" \t") for name, value in message.headers.items() if not name.startswith(":")
    }
    return Table({**message.withheld, **recorded})


def shown_media_type(content_type: str | Unknown | None) -> str | Unknown | None:
    return (
        printable_media_type(media_type_of(content_type)) if isinstance(content_type, str) else content_type
    )
