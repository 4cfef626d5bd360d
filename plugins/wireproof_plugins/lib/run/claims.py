"""Decides which of a run's APIs an exchange belongs to: by their servers, with the longest prefix first.

A server with no host is only a guess. It claims an exchange that calls an operation which no other API has.
Such a call shows which API owns the origin. At the end of the run, that API gets the origin's other calls.
"""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import takewhile
from urllib.parse import unquote

from msgspec import Struct

from wireproof_plugins.lib.base.english import is_prefix
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.names import printable_path, printable_segments
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.openapi.contract import ANY_METHOD
from wireproof_plugins.lib.openapi.paths import VARIABLE, PathIndex
from wireproof_plugins.lib.openapi.routes import Route
from wireproof_plugins.lib.openapi.servers import Server
from wireproof_plugins.lib.openapi.templates import MANY
from wireproof_plugins.lib.run.api import Api

_ORIGINS_REMEMBERED, _LONGEST_PREFIX = 1_024, 3

_COMMONPLACE = lazy_pattern(
    r"""(/(api|v\d+|actuator|internal|management|q|-|_))*
    (/_{0,2}((health([-_]?check)?|ready|readiness|live|liveness|alive|startup|status)z?(/(live|ready)\w*)?
      | ping | heartbeat | up | version | info | metrics | prometheus | docs | api-docs
      | (openapi|swagger)(\.\w+)? | favicon\.ico | robots\.txt )_{0,2})? /?""",
    re.VERBOSE | re.IGNORECASE,
)


def is_commonplace(path: str) -> bool:
    """True of a path that any service may have, such as `/health`. It does not show who owns an origin."""
    return bool(_COMMONPLACE.fullmatch(path))


class Claim(Struct, frozen=True):
    """The API that an exchange belongs to. With neither `api` nor `guesses`, it belongs to none."""

    api: str | None = None
    is_by_operation: bool = False
    """True if the API's server names no host, so that this call is what shows the origin to be the API's."""
    guesses: tuple[tuple[str, ...], ...] = ()
    """The APIs that get the exchange if they prove to own its origin. Equal claims share a tuple."""
    candidates: tuple[str, ...] = ()
    """The APIs that declare the operation, where that does not decide."""


class _SharedBase:
    """The APIs that have one base path at some origin."""

    def __init__(self, apis: Sequence[Api], server: Server) -> None:
        self._apis, self.server, self.is_certain = apis, server, server.is_certain
        self.names = tuple(api.name for api in apis)
        self.claim = Claim(apis[0].name) if len(apis) == 1 and server.is_certain else None
        """The claim on all that is under the base, if it takes no look at a contract."""

    @cached_property
    def _index(self) -> PathIndex[tuple[str, Route]]:
        index: PathIndex[tuple[str, Route]] = PathIndex()
        for api in self._apis:
            for route in api.matcher.router.routes:
                if any(server.base == self.server.base for server in route.servers):
                    index.place(route.layout.slots, [MANY])[0].append((api.name, route))
        return index

    def declaring(self, method: str, raw: list[str], decoded: list[str]) -> dict[str, Route]:
        """Return the APIs that have the path's closest template: with this method, or else with any."""
        start = len(self.server.base)
        if raw is decoded and (found := _with_method(method, self._index.first("/".join(raw[start:]))[0])):
            return found
        others: dict[str, Route] = {}
        for ends, _ in self._index.matches(raw[start:] or [""], decoded[start:] or [""]):
            if found := _with_method(method, ends):
                return found
            others = others or dict(ends)
        return others


def _with_method(method: str, ends: list[tuple[str, Route]]) -> dict[str, Route]:
    return {name: route for name, route in ends if route.operation.method in (method, ANY_METHOD)}


class _BasesOfOrigin:
    """The base paths under which one origin serves APIs."""

    def __init__(self, bases: Sequence[_SharedBase]) -> None:
        self._patterns = [base for base in bases if "*" in base.server.base_path]
        self._plain: dict[tuple[str, ...], list[_SharedBase]] = {}
        for base in bases:
            if base not in self._patterns:
                self._plain.setdefault(base.server.base, []).append(base)
        self._lengths = sorted({len(base.server.base) for base in bases}, reverse=True)

    def holding(self, segments: list[str]) -> list[_SharedBase]:
        """Return the bases that a path is under, the longest first."""
        found: list[_SharedBase] = []
        for length in self._lengths:
            if length <= len(segments):
                found += self._plain.get(tuple(segments[:length]), ())
        if self._patterns:
            found += (base for base in self._patterns if base.server.holds(segments))
            found.sort(key=lambda base: -len(base.server.base))
        return found


class Claims:
    """Finds the claim on an exchange. It remembers no exchange, so their order does not matter."""

    def __init__(self, apis: Sequence[Api]) -> None:
        self._servers = [(api, server) for api in apis for server in api.served_at]
        self._bases_of = lru_cache(_ORIGINS_REMEMBERED)(self._bases_of_origin)
        self._shared_base = lru_cache(None)(_SharedBase)

    def of(self, exchange: Exchange) -> Claim:
        raw = decoded = exchange.path.split("/")[1:]
        if "%" in exchange.path:
            decoded = [unquote(segment) for segment in raw]
        declared: list[tuple[str, ...]] = []
        undeclared: list[tuple[str, ...]] = []
        for base in self._bases_of(exchange.origin or "").holding(decoded):
            if base.claim:
                return base.claim
            declaring = base.declaring(exchange.method, raw, decoded)
            names = tuple(declaring)
            if base.is_certain:
                return Claim(names[0]) if len(names) == 1 else Claim(candidates=names)
            if len(names) == 1 and not declared and _shows_owner(exchange, base.server, declaring[names[0]]):
                return Claim(names[0], is_by_operation=True)
            declared += [names] if names else []
            undeclared.append(base.names)
        return Claim(guesses=(*declared, *undeclared), candidates=declared[0] if declared else ())

    def _bases_of_origin(self, origin: str) -> _BasesOfOrigin:
        """Group the servers that serve an origin. Where a record names none, all do, and none is a guess."""
        apis: dict[Server, dict[Api, None]] = {}
        for api, server in self._servers:
            if server.serves(origin):
                alike = Server("" if server.is_certain or not origin else "*", server.base)
                apis.setdefault(alike, {})[api] = None
        return _BasesOfOrigin([self._shared_base(tuple(apis[server]), server) for server in sorted(apis)])


def _shows_owner(exchange: Exchange, server: Server, route: Route) -> bool:
    """True if a call to this route is unlikely to be a call to another service."""
    has_own_words = any(not is_prefix(segment) for segment in server.base) or bool(
        VARIABLE.sub("", route.operation.path).strip("/")
    )
    return has_own_words and route.operation.method == exchange.method and not is_commonplace(exchange.path)


def prefix_of(path: str) -> str:
    """Return the start of a path, masked for printing: words such as `api` and `v1`, and one more segment."""
    segments = [unquote(segment) for segment in path.split("/", _LONGEST_PREFIX + 1)[1 : _LONGEST_PREFIX + 1]]
    leading = len(list(takewhile(is_prefix, segments)))
    return printable_path(list(printable_segments(segments[: leading + 1])))
