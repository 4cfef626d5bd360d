"""The questions about a message whose answers depend on how much of it was kept.

A capture holds a message's values, and a regression suite holds only its names and types. Subjects are built
from either by the same code, which asks a view wherever the two differ.
"""

from collections.abc import Collection, Sequence
from typing import Protocol

from wireproof import Unknown
from wireproof_plugins.lib.http.exchange import Exchange, Message
from wireproof_plugins.lib.http.secrets import (
    WAS_REDACTED,
    is_redacted,
)
from wireproof_plugins.lib.http.syntax import from_form, query_pairs
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.credentials import is_presented
from wireproof_plugins.lib.openapi.model import Parameter, Scheme
from wireproof_plugins.lib.openapi.parameters import Breaches, ParameterReader
from wireproof_plugins.lib.openapi.styles import Pairs
from wireproof_plugins.lib.subjects.bodies import BodyParser, ParsedBody


class MessageView(Protocol):
    """A way to look into the request or the response of an exchange."""

    def check_text(self, reader: ParameterReader, text: str, /) -> Breaches:
        """Check a path value, a header or a whole query string against its schema."""

    def check_lines(self, reader: ParameterReader, lines: list[str], /) -> Breaches:
        """Check a header whose lines cannot be joined, such as Set-Cookie."""

    def check_pairs(
        self, reader: ParameterReader, pairs: Pairs, taken: Collection[str], /
    ) -> Breaches | None:
        """Check a query or cookie parameter. Return `None` if it is not among the pairs."""

    def parse_body(self, parser: BodyParser, message: Message, /) -> ParsedBody:
        """Match the body to a declared media type, and check it against that type's schema."""

    def presents(self, scheme: Scheme, exchange: Exchange, query: Pairs, /) -> bool | Unknown:
        """True if the request carries a credential of this scheme."""

    def values_of(self, exchange: Exchange, location: str, name: str, /) -> Sequence[str | Unknown] | Unknown:
        """Return the values of a `query` or `header` name, by which ambiguous routes are told apart."""

    def why_absence_is_unproven(self, parameter: Parameter, /) -> Unknown | None:
        """Return why a name that the message lacks may have been left out after it was recorded."""

    def why_keys_may_be_declared(self, operation: Operation, /) -> Unknown | None:
        """Return why a query key that looks undeclared may stand for one that the operation declares."""


class RecordedView:
    """The view of a message that has its values. It adds no call of its own to a check, for speed."""

    check_text = staticmethod(ParameterReader.in_text)
    check_lines = staticmethod(ParameterReader.in_lines)
    check_pairs = staticmethod(ParameterReader.in_pairs)
    parse_body = staticmethod(BodyParser.parse)
    presents = staticmethod(is_presented)

    def values_of(self, exchange: Exchange, location: str, name: str) -> Sequence[str | Unknown] | Unknown:
        if location == "query":
            values = list(map(from_form, query_pairs(exchange.query).get(name, ())))
            if not values and (unknown := exchange.why_unsure("query-key", name)) is not None:
                return unknown
        elif isinstance(header := exchange.request.header(name, is_parameter=True), Unknown):
            return header
        else:
            values = [] if header is None else [header]
        return [WAS_REDACTED if is_redacted(value) else value for value in values]

    def why_absence_is_unproven(self, _parameter: Parameter) -> None:
        return None

    def why_keys_may_be_declared(self, _operation: Operation) -> None:
        return None


RECORDED: MessageView = RecordedView()
