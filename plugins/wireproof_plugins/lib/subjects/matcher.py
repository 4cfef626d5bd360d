"""Matches each exchange to an operation of a contract, and builds its subjects."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from msgspec.structs import replace

from wireproof import Outcome, Unknown
from wireproof_plugins.lib.http.assets import is_asset
from wireproof_plugins.lib.http.exchange import Exchange, split_url
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.routes import Match, Route
from wireproof_plugins.lib.openapi.routing import Miss, Router
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.subjects.operations import (
    CallGroup,
    OperationBuilder,
    add_subjects,
    place_unmatched,
    unreadable_operation_subjects,
)
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.subjects.requests import is_preflight
from wireproof_plugins.lib.subjects.views import RECORDED, MessageView

if TYPE_CHECKING:
    from wireproof_plugins.lib.subjects.callbacks import Callbacks

_PERMANENT, _TEMPORARY = (301, 308), (302, 303, 307)


class Matcher:
    """Places exchanges in one contract. It remembers nothing of them, so their order does not matter."""

    def __init__(self, contract: Contract, router: Router, webhooks: Sequence[str] = ()) -> None:
        """Each of `webhooks` is `NAME=URL`, or the URL to which all webhooks go."""
        self.contract, self.router = contract, router
        self.inbound, self.outbound = Inspectors("readOnly"), Inspectors("writeOnly")
        self._builders: dict[tuple[Operation, int], OperationBuilder] = {}
        self.callbacks: Callbacks | None = None
        """The callbacks and webhooks, which `place` cannot recognise from one exchange alone."""
        if webhooks or any(map(contract.callbacks, contract.operations)):
            from wireproof_plugins.lib.subjects import callbacks

            self.callbacks = callbacks.Callbacks(self.contract, webhooks, self.inbound, self.outbound)

    def place(
        self, exchange: Exchange, request_view: MessageView = RECORDED, response_view: MessageView = RECORDED
    ) -> Placement:
        """Route an exchange, and build its subjects.

        If the recorder left out the server's base path, the placement's exchange has it.
        """
        return self.place_each([exchange], request_view, response_view)[0]

    def place_each(
        self,
        exchanges: Iterable[Exchange],
        request_view: MessageView = RECORDED,
        response_view: MessageView = RECORDED,
    ) -> list[Placement]:
        """Do what `place` does for several exchanges, which is quicker than placing them in turn."""

        def sent(location: str, name: str) -> Sequence[str | Unknown] | Unknown:
            """Answer for the exchange that the loop has reached."""
            return request_view.values_of(exchange, location, name)

        placements = []
        by_route: dict[int, CallGroup] = {}
        for exchange in exchanges:
            if exchange.may_lack_base:
                exchange = replace(exchange, path=self.router.with_base(exchange.method, exchange.path))
            found = self.router.route(exchange.method, exchange.origin or "", exchange.path, sent)
            if found is None or isinstance(found, Miss) or found[0].operation.unread is not None:
                placements.append(self._place_unchecked(exchange, found, request_view))
                continue
            route, values = found
            placement = Placement(replace(exchange, operation=route.operation.name), (), found)
            placements.append(placement)
            if (calls := by_route.get(id(route))) is None:
                calls = by_route[id(route)] = CallGroup(self._builder_of(route), [])
            calls.each.append((placement, values))
        add_subjects(sorted(by_route.values(), key=_name_of), request_view, response_view)
        return placements

    def _place_unchecked(
        self, exchange: Exchange, found: Match | Miss | None, request_view: MessageView
    ) -> Placement:
        """Place an exchange that calls no operation, or one that cannot be read."""
        if found is None:
            return Placement(exchange)
        if isinstance(found, Miss):
            if request_view is RECORDED and is_asset(exchange):  # a suite holds only what was judged
                return Placement(exchange, miss=found, is_asset=True)
            meant = found.near.route
            builder = self._builder_of(meant) if meant and meant.operation.unread is None else None
            return place_unmatched(
                exchange,
                found,
                self.contract.site,
                is_preflight(exchange),
                builder,
                self._redirects(exchange, found),
            )
        operation = found[0].operation
        exchange = replace(exchange, operation=operation.name)
        subjects = unreadable_operation_subjects(exchange, operation, is_preflight(exchange))
        return Placement(exchange, subjects, found)

    def _redirects(self, exchange: Exchange, miss: Miss) -> bool | Unknown:
        """True if the answer only sends the client on to the declared path that it meant.

        A temporary redirect to any other, such as a login, is an answer of the undeclared path's own.
        """
        near, status = miss.near.route, exchange.status
        if miss.neighbours or not (status in _PERMANENT or (near and status in _TEMPORARY)):
            return False
        if not isinstance(location := exchange.response.header("location"), str):
            return location if near and location is not None else False
        own = exchange.origin or ""
        try:
            origin, path, _ = split_url(urljoin(own + exchange.path, location))
        except ValueError:
            return False
        if not own or (origin or "").partition("//")[2] == own.partition("//")[2]:
            origin = own  # behind a proxy that ends TLS, a server may name the wrong scheme
        target = self.router.route(exchange.method, origin, path) if origin is not None else None
        if target is None or isinstance(target, Miss):
            return False
        return status in _PERMANENT or (near is not None and target[0].operation.path == near.operation.path)

    def _builder_of(self, route: Route) -> OperationBuilder:
        if (builder := self._builders.get(key := (route.operation, len(route.variables)))) is None:
            builder = self._builders[key] = OperationBuilder(route, self.inbound, self.outbound)
        return builder

    def with_lines(self, outcomes: Sequence[Outcome]) -> tuple[Outcome, ...]:
        """Return the outcomes with their line numbers in the contract, which is read again to find them."""
        lines = self.contract.with_lines(outcome.contract for outcome in outcomes if outcome.contract)
        return tuple(
            replace(outcome, contract=lines.get(outcome.contract, outcome.contract))
            if outcome.contract
            else outcome
            for outcome in outcomes
        )


def _name_of(calls: CallGroup) -> str:
    """Operations with similar names tend to need the same code and validators, so they go together."""
    return calls.builder.request.operation.name
