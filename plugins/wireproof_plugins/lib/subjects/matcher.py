"""Matches each exchange to an operation of a contract, and builds its subjects."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wireproof import Outcome
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.routes import Route
from wireproof_plugins.lib.openapi.routing import Miss, Router
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.subjects.operations import (
    OperationBuilder,
    place_unmatched,
    unreadable_operation_subjects,
)
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.subjects.requests import is_preflight
from wireproof_plugins.lib.subjects.views import RECORDED, MessageView

if TYPE_CHECKING:
    from wireproof_plugins.lib.subjects.callbacks import Callbacks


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
        if exchange.may_lack_base:
            exchange = replace(exchange, path=self.router.with_base(exchange.method, exchange.path))
        found = self.router.route(
            exchange.method, exchange.origin or "", exchange.path, partial(request_view.values_of, exchange)
        )
        if found is None:
            return Placement(exchange)
        if isinstance(found, Miss):
            meant = found.near.route
            builder = self._builder_of(meant) if meant and meant.operation.unread is None else None
            return place_unmatched(exchange, found, self.contract.site, is_preflight(exchange), builder)
        route, values = found
        operation = route.operation
        exchange = replace(exchange, operation=operation.name)
        if operation.unread is not None:
            return Placement(
                exchange,
                unreadable_operation_subjects(exchange, operation, is_preflight(exchange)),
                found,
            )
        subjects, sent = self._builder_of(route).subjects(exchange, values, request_view, response_view)
        return Placement(exchange, subjects, found, sent)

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
