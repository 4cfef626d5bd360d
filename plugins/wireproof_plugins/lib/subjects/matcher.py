"""Places exchanges in a contract, and gives their subjects. It remembers nothing of them."""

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
    def __init__(self, contract: Contract, router: Router, webhooks: Sequence[str] = ()) -> None:
        """Each of `webhooks` is `NAME=URL`, or the URL to which all of them go."""
        self.contract, self.router = contract, router
        self.inbound, self.outbound = Inspectors("readOnly"), Inspectors("writeOnly")
        self._facts: dict[tuple[Operation, int], OperationBuilder] = {}
        self.callbacks: Callbacks | None = None
        """A run asks it about what `place` cannot decide from one exchange and the contract's paths."""
        if webhooks or any(each.node.get("callbacks") for each in self.contract.operations):
            from wireproof_plugins.lib.subjects import callbacks

            self.callbacks = callbacks.Callbacks(self.contract, webhooks, self.inbound, self.outbound)

    def place(
        self, exchange: Exchange, request_view: MessageView = RECORDED, response_view: MessageView = RECORDED
    ) -> Placement:
        """The placement's exchange also has the base path, where its recorder left that out."""
        if exchange.may_lack_base:
            exchange = replace(exchange, path=self.router.with_base(exchange.method, exchange.path))
        found = self.router.route(
            exchange.method, exchange.origin or "", exchange.path, partial(request_view.values_of, exchange)
        )
        if found is None:
            return Placement(exchange)
        if isinstance(found, Miss):
            meant = found.near.route
            facts = self._facts_of(meant) if meant and meant.operation.unread is None else None
            return place_unmatched(exchange, found, self.contract.site, is_preflight(exchange), facts)
        route, values = found
        operation = route.operation
        exchange = replace(exchange, operation=operation.name)
        if operation.unread is not None:
            return Placement(
                exchange,
                unreadable_operation_subjects(exchange, operation, is_preflight(exchange)),
                found,
            )
        subjects, sent = self._facts_of(route).subjects(exchange, values, request_view, response_view)
        return Placement(exchange, subjects, found, sent)

    def _facts_of(self, route: Route) -> OperationBuilder:
        if (facts := self._facts.get(key := (route.operation, len(route.variables)))) is None:
            facts = self._facts[key] = OperationBuilder(route, self.inbound, self.outbound)
        return facts

    def with_lines(self, outcomes: Sequence[Outcome]) -> tuple[Outcome, ...]:
        """The outcomes, with the lines of their places in the contract. It reads the contract again."""
        lines = self.contract.with_lines(each.contract for each in outcomes if each.contract)
        return tuple(
            replace(each, contract=lines.get(each.contract, each.contract)) if each.contract else each
            for each in outcomes
        )
