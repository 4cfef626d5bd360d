"""Recognises the requests that the API itself makes: webhooks, and callbacks to a URL that a call gave it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from hashlib import blake2b
from urllib.parse import unquote, urljoin

from msgspec.structs import replace

from wireproof import InputError, Rulebook, Site, Subject, Unknown, nearest
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.http.exchange import Exchange, split_url
from wireproof_plugins.lib.http.secrets import REPLACED, is_masked, normalize_path
from wireproof_plugins.lib.openapi.contract import ANY_METHOD, Contract, Operation
from wireproof_plugins.lib.openapi.expressions import expand_expression
from wireproof_plugins.lib.openapi.routes import Route, narrow_by_request
from wireproof_plugins.lib.openapi.servers import Server, given_server
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.subjects.facts import RequestBody, RequestFacts, ResponseBody
from wireproof_plugins.lib.subjects.operations import (
    CallGroup,
    OperationBuilder,
    add_subjects,
    unreadable_operation_subjects,
)
from wireproof_plugins.lib.subjects.placement import MAYBE_A_CALLBACK, NO_CALLBACK, CallbackKey, Placement
from wireproof_plugins.lib.subjects.views import RECORDED

MAY_BE_A_CALLBACK = Unknown(
    "it may be a callback whose URL is not known",
    cause="may-be-a-callback",
    fix="Also record the call that gives the callback its URL",
)
_NESTED = Unsupported("a URL that another callback gives is not followed", cause="nested")


class Callbacks:
    """The callbacks and webhooks of one contract. It remembers nothing of the exchanges."""

    def __init__(
        self, contract: Contract, webhooks: Sequence[str], inbound: Inspectors, outbound: Inspectors
    ) -> None:
        """Each of `webhooks` is `NAME=URL`, or the URL to which all webhooks go."""
        self._webhooks = [_parse_webhook_option(contract, given) for given in webhooks]
        owners = *contract.operations, *(webhook for _, own in self._webhooks for webhook in own)
        self._by_owner = {owner.name: contract.callbacks(owner) for owner in owners}
        self._nested = {name: _nested_callbacks(own, contract) for name, own in self._by_owner.items() if own}
        groups = *self._by_owner.values(), *self._nested.values()
        self.by_name = {callback.name: callback for group in groups for callback in group}
        # The API writes the request and reads the response, so `readOnly` and `writeOnly` change sides.
        self._builder_of = cache(lambda operation: OperationBuilder(_route(operation), outbound, inbound))

    @property
    def operations(self) -> list[Operation]:
        """The callbacks, and the webhooks that have a URL."""
        return [*self.by_name.values(), *(webhook for _, own in self._webhooks for webhook in own)]

    def possible_placements(
        self, unmatched: Placement, rulebook: Rulebook
    ) -> tuple[CallbackKey, dict[str, Placement]] | None:
        """Place an unmatched exchange as each callback that has its method, and as no callback.

        The run chooses among these by name, once it knows which URLs the calls asked for.
        """
        exchange = unmatched.exchange
        if not (
            possible := [
                callback
                for callback in self.by_name.values()
                if callback.method in (exchange.method, ANY_METHOD)
            ]
        ):
            return None
        ranked = {placed.exchange.label: placed for placed in self.ranked(exchange, possible, rulebook)}
        unknown = MAY_BE_A_CALLBACK
        undecided = (
            replace(request, path_declared=unknown, declared_methods=unknown)
            for request in unmatched.subjects[:1]
        )
        others = {NO_CALLBACK: unmatched, MAYBE_A_CALLBACK: replace(unmatched, subjects=tuple(undecided))}
        key = CallbackKey(
            address(exchange.origin or "", exchange.path), tuple(ranked), is_masked(exchange.path)
        )
        return key, ranked | others

    def webhooks_of(self, exchange: Exchange) -> list[Operation]:
        """Return the webhooks that the exchange may deliver, by its URL, method, query and headers."""
        segments = [unquote(segment) for segment in exchange.path.split("/") if segment]
        found = [
            operation
            for server, operations in self._webhooks
            if server.serves(exchange.origin or "") and len(server.base) == len(segments)
            if server.holds(segments)
            for operation in operations
            if operation.method in (exchange.method, ANY_METHOD)
        ]
        return narrow_by_request(found, partial(RECORDED.values_of, exchange))[0] or found

    def requested_by(self, placement: Placement) -> Iterator[tuple[str, bytes | Unknown]]:
        """Yield the name of each callback that a call asks for, with the digest of its URL."""
        assert placement.match
        exchange, (route, values) = placement.exchange, placement.match
        for callback in self._by_owner.get(route.operation.name, ()):
            path_values = dict(zip(route.variables, values, strict=True))
            url = (
                expand_expression(callback.path, exchange, path_values) if callback.path else callback.unread
            )
            if isinstance(url, Unknown):
                yield callback.name, url
            elif url:
                yield from (
                    (callback.name, destination)
                    for destination in _addresses(url.partition("?")[0], exchange)
                )
        yield from ((callback.name, _NESTED) for callback in self._nested.get(route.operation.name, ()))

    def ranked(self, exchange: Exchange, among: list[Operation], rulebook: Rulebook) -> list[Placement]:
        """Place the exchange as a call to each of the operations, and put the best fit first."""

        def badness(placement: Placement) -> tuple[int, int, int, str]:
            verdicts = [outcome.verdict for outcome in rulebook.judge(*placement.subjects)]
            counts = verdicts.count("FAIL"), verdicts.count("INDETERMINATE"), verdicts.count("WARN")
            return *counts, placement.exchange.label

        placements = [self._place(replace(exchange, operation=callback.name), callback) for callback in among]
        return sorted(placements, key=badness) if len(placements) > 1 else placements

    def _place(self, exchange: Exchange, operation: Operation) -> Placement:
        route = _route(operation)
        if operation.unread is not None:
            return Placement(
                exchange, unreadable_operation_subjects(exchange, operation, False), (route, []), set()
            )
        placement = Placement(exchange, (), (route, []))
        add_subjects([CallGroup(self._builder_of(operation), [(placement, [])])])
        return replace(placement, subjects=tuple(map(_as_sent_by_the_api, placement.subjects)))


def _nested_callbacks(callbacks: list[Operation], contract: Contract) -> list[Operation]:
    """Return the callbacks of these callbacks, at any depth."""
    found: dict[Site, Operation] = {}
    pending = list(callbacks)
    for outer in pending:
        pending += (
            inner for inner in contract.callbacks(outer) if found.setdefault(inner.node.site, inner) is inner
        )
    return list(found.values())


def _route(operation: Operation) -> Route:
    return Route(operation, [], frozenset(), operation.template.layouts[0])


def _addresses(url: str, call: Exchange) -> Iterator[bytes | Unknown]:
    """Yield the digests under which a callback to this URL may appear in the capture.

    A recorder that hid a part of the URL may or may not have hidden it in the callback too.
    """
    if is_masked(plain := normalize_path(url)):
        yield REPLACED
    for written in {url, plain}:
        with suppress(ValueError):  # the API cannot call a text that is not a URL
            origin, path, _ = split_url(urljoin(f"{call.origin}{call.path}", written))
            # The digest with no host is for a log that leaves out the host.
            yield from (address(host, path) for host in (origin or "", ""))


def address(origin: str, path: str) -> bytes:
    """Return a short digest of a URL, without its scheme and query."""
    text = f"{origin.partition('//')[2]}{unquote(path)}"
    return blake2b(text.encode(errors="replace"), digest_size=12).digest()


def _parse_webhook_option(contract: Contract, given: str) -> tuple[Server, list[Operation]]:
    """Return the receiver that a `--webhook` names, and the operations that are sent to it."""
    name, _, url = ("", "", given) if given.startswith(("http://", "https://", "/")) else given.partition("=")
    try:
        server = given_server(url)
    except InputError:
        raise InputError("--webhook takes NAME=URL or a URL, such as https://hooks.example.com/in") from None
    webhooks = contract.webhooks
    if not webhooks:
        raise InputError("--webhook: the contract has no webhooks")
    if name and name not in webhooks:
        raise InputError(f"--webhook: the contract has no webhook named '{name}'{nearest(name, webhooks)}")
    return server, webhooks[name] if name else [webhook for own in webhooks.values() for webhook in own]


def _as_sent_by_the_api(subject: Subject) -> Subject:
    """Remove the facts that do not apply to a request from the API.

    The query belongs to the receiver, and the rules on `readOnly` and `writeOnly` are about calls to the API.
    """
    if isinstance(subject, RequestFacts):
        return replace(subject, query=None)
    if isinstance(subject, RequestBody):
        return replace(subject, read_only=())
    return replace(subject, write_only=()) if isinstance(subject, ResponseBody) else subject
