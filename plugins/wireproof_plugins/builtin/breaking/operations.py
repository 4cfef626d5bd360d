"""Finds every change between two contracts, operation by operation."""

from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.builtin.breaking.content import content_changes
from wireproof_plugins.builtin.breaking.occurrences import (
    BODY,
    SECURITY,
    Holder,
    Occurrence,
    ResponseKey,
    first_unknown,
    slot_of,
)
from wireproof_plugins.builtin.breaking.parameters import Slots, parameter_changes
from wireproof_plugins.builtin.breaking.routes import Pairing, server_changes
from wireproof_plugins.builtin.breaking.schemas import SchemaDiffer
from wireproof_plugins.builtin.breaking.security import credential_slots, security_changes
from wireproof_plugins.lib.openapi.contract import ANY_METHOD, Contract, Operation
from wireproof_plugins.lib.openapi.model import Body, DeclaredResponse, Parameter, Promises
from wireproof_plugins.lib.openapi.openapi3 import declared_parameters
from wireproof_plugins.lib.openapi.routes import Route
from wireproof_plugins.lib.openapi.templates import MANY

_INHERITED = "security", "consumes", "produces"
_COMPARED_KEYS = (
    *_INHERITED,
    "operationId",
    "deprecated",
    "parameters",
    "requestBody",
    "responses",
    "callbacks",
)


class Changes:
    """Iterates over the changes between two contracts."""

    def __init__(self, old: Contract, new: Contract) -> None:
        self._old, self._new = old, new
        self._differ, self.pairing = SchemaDiffer(old, new), Pairing(old, new)
        was, now = old.version, new.version
        inherited = [(was.root[key], now.root[key]) for key in _INHERITED]
        inherited.append((was.scheme_definitions(), now.scheme_definitions()))
        self._inherit_alike = self._differ.read_alike and all(
            self._differ.copies.are(*nodes) for nodes in inherited
        )

    def __iter__(self) -> Iterator[Occurrence]:
        kept: set[Operation] = set()
        for route in self.pairing.old:
            successors, lost = self.pairing.successors(route)
            kept.update(successor.operation for successor in successors)
            for successor in successors:
                yield from server_changes(route, successor, lost)
                yield from self._route_changes(route, successor)
            if not successors:
                yield self._removal(route)
        for route in self.pairing.new:
            if (operation := route.operation) not in kept and operation.method != ANY_METHOD:
                yield Holder(operation.name).added(
                    "operation", (self._old.site, operation.node.site), "operation"
                )
                if wider := self.pairing.shadowed_route(route):
                    yield self._takeover(wider, route)
        yield from self._callback_changes(_webhooks(self._old), _webhooks(self._new))
        for text, why in sorted(self._differ.copies.unread.items()):
            unread = Holder("", f"$ref {text}").undecided("constraint", (self._old.site, self._new.site), why)
            yield replace(unread, is_unchanged=True)

    def _takeover(self, template: Route, literal: Route) -> Occurrence:
        """Return the change that a new literal path makes to the calls that it takes from a template."""
        old, new = template.operation, literal.operation
        harms = [
            found for found in self._route_changes(template, literal) if found.breaks or found.change.doubt
        ]
        holder, summary = Holder(old.name), f"loses some of its calls to {new.name}"
        facts: dict[str, Any] = {}
        if harms:
            worst = min(harms, key=lambda found: not found.breaks)
            holder, summary = (
                holder._replace(flow=worst.change.flow),
                f"{summary}, whose {worst.holder} {worst.change.summary}",
            )
            facts = {
                name: getattr(worst.change, name) for name in ("counterexample", "narrows", "widens", "doubt")
            }
        words = f"{new.path} served by {old.name}", f"served by {new.name}", summary
        change = holder.change("path", "changed", (old.node.site, new.node.site), *words, **facts)
        return replace(change, reaches=new.name)

    def _removal(self, route: Route) -> Occurrence:
        operation = route.operation
        holder, item = Holder(operation.name), self._new.version.root["paths"][operation.path]
        sites = operation.node.site, item.site if item.value else self._new.site
        unread = self.pairing.unread_path(route)
        if (why := unread.operation.unread if unread else operation.unread) is not None:
            return holder.undecided("operation", sites, why)
        if not (wider := self.pairing.wider_route(route)):
            return holder.removed("operation", sites, "operation", narrows=True)
        differs = any(
            occurrence.breaks or occurrence.change.doubt for occurrence in self._route_changes(route, wider)
        )
        summary = f"is removed, and its calls reach {wider.operation.name}" + (
            ", which differs" if differs else ""
        )
        return holder.removed("operation", sites, "operation", summary, narrows=differs)

    def _route_changes(self, was: Route, now: Route) -> Iterator[Occurrence]:
        old, new = was.operation, now.operation
        if not self._has_copies(old, new):
            yield from _slash_changes(Holder(old.name), was, now)
            yield from _order_changes(Holder(old.name), was, now)
            yield from self._operation_changes(old, new, (was.variables, now.variables))
            before, after = _keyed_callbacks(self._old.callbacks(old), self._new.callbacks(new))
            yield from self._callback_changes(before, after, old, new)

    def _callback_changes(
        self, old: dict[str, Operation], new: dict[str, Operation], *owners: Operation
    ) -> Iterator[Occurrence]:
        """Yield the changes in callbacks, or in webhooks if no `owners` are given."""
        sites = [owner.node.site for owner in owners] or [
            self._old.version.root.site,
            self._new.version.root.site,
        ]
        for key in sorted(old.keys() | new.keys()):
            if key not in new:
                yield Holder(old[key].name).removed(
                    "operation", (old[key].node.site, sites[1]), "operation", narrows=True
                )
            elif key not in old:
                yield Holder(new[key].name).added("operation", (sites[0], new[key].node.site), "operation")
            elif not self._has_copies(old[key], new[key]):
                yield from self._operation_changes(old[key], new[key], ([], []))

    def _operation_changes(
        self, old: Operation, new: Operation, variables: tuple[list[str], list[str]]
    ) -> Iterator[Occurrence]:
        holder, sites = Holder(old.name, is_callback=old.is_callback), (old.node.site, new.node.site)
        if old.unread is not None or new.unread is not None:
            if not (self._differ.is_same_unknown(old.unread, new.unread) and self._differ.is_copy(sites)):
                yield holder.undecided("operation", sites, first_unknown(old.unread, new.unread))
            return
        before, after = old.promises, new.promises
        yield from holder.deprecation_changes("operation", sites, before.deprecated, after.deprecated)
        yield from _operation_id_changes(holder, old, new)
        request, response = holder, holder._replace(flow="received")
        if old.is_callback:
            request, response = response, request
        yield from security_changes(self._differ, request._replace(name=SECURITY, slot=SECURITY), old, new)
        if not self._has_copies(old, new, ("parameters",)):
            yield from self._parameter_changes(request, old, new, variables)
        yield from self._body_changes(request._replace(name=BODY, slot=BODY), before.body, after.body)
        yield from response_changes(self._differ, response, before, after)

    def _parameter_changes(
        self, holder: Holder, old: Operation, new: Operation, variables: tuple[list[str], list[str]]
    ) -> Iterator[Occurrence]:
        sites = old.node.site, new.node.site
        for unknowns in zip_longest(_parameter_unknowns(old), _parameter_unknowns(new)):
            # One that seems added or removed may be the unreadable one.
            if not self._differ.is_same_unknown(*unknowns):
                yield holder.undecided("parameter", sites, first_unknown(*unknowns))
                return
        shared = min(map(len, variables))
        was, now = _slots(old, variables[0][:shared], new), _slots(new, variables[1][:shared], old)
        # A parameter may have become a security scheme, or the reverse.
        was = {
            slot: parameter
            for slot, parameter in was.items()
            if slot in now or slot not in credential_slots(new)
        }
        yield from parameter_changes(self._differ, holder, was, now, sites, credential_slots(old))

    def _has_copies(self, old: Operation, new: Operation, keys: tuple[str, ...] = _COMPARED_KEYS) -> bool:
        """True if these fields of an operation are unchanged, and so is all that it inherits."""
        parts = [(old.node[key], new.node[key]) for key in keys]
        parts.append((old.path_item["parameters"], new.path_item["parameters"]))
        is_placed_alike = self._inherit_alike and (old.path, old.unread) == (new.path, new.unread)
        return is_placed_alike and all(self._differ.copies.are(*nodes) for nodes in parts)

    def _body_changes(self, holder: Holder, old: Body, new: Body) -> Iterator[Occurrence]:
        sites = old.site, new.site
        # Recorded calls are judged as `drift` judges them, and it excuses a body that may be ignored.
        is_excused = new.may_be_ignored and new.required is True
        if old.content == () and new.content != () and not isinstance(new.required, Unknown):
            need = "required" if new.required else "optional"
            added = holder.added("body", sites, f"{need} body", f"is new, and {need}", narrows=new.required)
            yield replace(added, is_unrecorded=is_excused)
        elif new.content == () and old.content != ():
            yield holder.removed("body", sites, "body", narrows=True, widens=old.required is True)
        else:
            if not self._differ.is_same_unknown(old.required, new.required):
                for change in holder.required_changes("body", sites, old.required, new.required):
                    yield replace(change, is_unrecorded=is_excused)
            yield from content_changes(self._differ, holder, old, new, success=holder.flow == "received")


def _parameter_unknowns(operation: Operation) -> list[Unknown]:
    """Return why each unreadable parameter cannot be read."""
    if (last := operation.promises.unread_parameters) is None:
        return []
    declared = declared_parameters(operation.path_item, operation.node)
    return [*(entry for entry in declared if isinstance(entry, Unknown)), last]


def _webhooks(contract: Contract) -> dict[str, Operation]:
    return {
        operation.name: operation for operations in contract.webhooks.values() for operation in operations
    }


def _keyed_callbacks(old: list[Operation], new: list[Operation]) -> tuple[dict[str, Operation], ...]:
    """Key each callback by its method and URL. Its name only tells apart those that share both."""
    shared = {callback.name for callback in old} & {callback.name for callback in new}
    keyed: tuple[dict[str, Operation], ...] = {}, {}
    for side, callbacks in zip(keyed, (old, new), strict=True):
        taken: Counter[str] = Counter()
        for callback in callbacks:
            taken[
                key := f"{callback.method} {callback.path} {callback.name if callback.name in shared else ''}"
            ] += 1
            side[f"{key} {taken[key]}"] = callback
    return keyed


def _slots(operation: Operation, variables: list[str], other: Operation) -> Slots:
    """Return the parameters to compare with those of the `other` operation."""
    site = operation.node.site
    slots = {slot_of("path", name, variables): Parameter(name, "path", site, True) for name in variables}
    # OpenAPI 3 says by other means what Swagger does with a parameter such as `Content-Type`.
    ignored = {slot_of("header", name, []) for name in other.version.ignored_headers}
    for parameter in operation.promises.parameters:
        slot = slot_of(parameter.location, parameter.name, variables)
        if slot not in ignored and (parameter.location != "path" or parameter.name in variables):
            slots[slot] = parameter
    return slots


def _operation_id_changes(holder: Holder, old: Operation, new: Operation) -> Iterator[Occurrence]:
    was, now = old.node["operationId"], new.node["operationId"]
    if was.value is not None and was.value != now.value:
        sites, before = (was.site, (now if now.value else new.node).site), f"operationId {was.value}"
        if now.value is None:
            yield holder.removed("operationId", sites, before, f"no longer has {before}")
        else:
            after = f"operationId {now.value}"
            yield holder.change(
                "operationId", "changed", sites, before, after, f"has {after} in place of {was.value}"
            )


def _order_changes(holder: Holder, old: Route, new: Route) -> Iterator[Occurrence]:
    """Yield a change if path variables swap places. Each value is then taken for another."""
    if old.variables != new.variables and sorted(old.variables) == sorted(new.variables):
        was, now = old.operation, new.operation
        summary = f"is now at {now.path}, with its variables in another order"
        yield holder.change("path", "changed", (was.node.site, now.node.site), was.path, now.path, summary)


def _slash_changes(holder: Holder, old: Route, new: Route) -> Iterator[Occurrence]:
    """Yield a change for each path variable that gained or lost the right to hold slashes."""
    if len(old.variables) != len(new.variables):
        return
    sites = old.operation.node.site, new.operation.node.site
    for at, (was, now) in enumerate(zip(old.layout.variables, new.layout.variables, strict=True)):
        if (had := was.glob == MANY) != (has := now.glob == MANY):
            before, after = ("any number of segments" if is_many else "one segment" for is_many in (had, has))
            variable = holder._replace(name=f"path parameter {now.name}", slot=f"path {at}")
            yield variable.change(
                "parameter", "changed", sites, before, after, f"now holds {after}", narrows=had, widens=has
            )


def response_changes(
    differ: SchemaDiffer, within: Holder, old: Promises, new: Promises
) -> Iterator[Occurrence]:
    """Yield the changes in the statuses that an operation answers with, and in each response."""
    was, now = old.responses, new.responses
    unread = old.unread_responses
    if unread is not None and unread.site and not differ.is_same_unknown(unread, new.unread_responses):
        yield within._replace(name="responses").undecided(
            "status", (old.responses_site, new.responses_site), unread
        )
    successes = _successes(was), _successes(now)
    # A `default` that stood for errors does not take the place of a success that goes.
    kept = successes[1] - {"default"} if "default" in was.keys() - successes[0] else successes[1]
    pairs = dict.fromkeys((key, _covering_status(now, key, successes[0], kept)) for key in was)
    added = dict.fromkeys((_covering_status(was, key, *successes[::-1]), key) for key in now)
    for before, after in sorted(pairs | added, key=str):
        holder = within._replace(name=f"response {after or before}", response_key=ResponseKey(before, after))
        if before and after:
            yield from _single_response_changes(
                differ,
                holder,
                was[before],
                now[after],
                success=before in successes[0] and after in successes[1],
            )
        elif after:
            sites = old.responses_site, now[after].listed_at
            yield holder.added("status", sites, f"status {after}", success=after in successes[1])
        elif before and not any(key == before for key, _ in added):  # A range may have been split.
            sites = was[before].listed_at, new.responses_site
            if new.unread_responses is not None:
                yield holder.undecided("status", sites, new.unread_responses)
            else:
                yield holder.removed(
                    "status", sites, f"status {before}", narrows=True, success=before in successes[0]
                )


def _successes(responses: dict[str, DeclaredResponse]) -> set[str]:
    """Return the statuses that mean success. With no 2xx, that is a 3xx, a 1xx or the `default`."""
    classes = ({key for key in responses if key.startswith(start)} for start in ("2", "3", "1", "default"))
    return next(filter(None, classes), set())


def _covering_status(
    responses: dict[str, DeclaredResponse], key: str, own: set[str], theirs: set[str]
) -> str | None:
    """Return the key of the response that applies to a status, given the successes of each side.

    Beside a success, `default` stands for errors, so it does not cover a success that is added or removed.
    """
    fallback = "default" if key not in own or "default" in theirs else key
    return next((candidate for candidate in (key, f"{key[0]}XX", fallback) if candidate in responses), None)


def _single_response_changes(
    differ: SchemaDiffer, holder: Holder, old: DeclaredResponse, new: DeclaredResponse, *, success: bool
) -> Iterator[Occurrence]:
    yield from content_changes(differ, holder, old.body, new.body, success=success)
    yield from parameter_changes(differ, holder, _headers(old), _headers(new), (old.body.site, new.body.site))


def _headers(response: DeclaredResponse) -> Slots:
    return {slot_of("header", header.name, []): header for header in response.headers}
