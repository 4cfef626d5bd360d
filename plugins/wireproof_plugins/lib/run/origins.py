"""Works out, at the end of a run, which origins are the API's, and which servers to suggest for the rest."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from wireproof import Capped, InputError, MayPrint, Sightings, printed
from wireproof_plugins.lib.base.names import MASK, VALUE_IN_PATH
from wireproof_plugins.lib.base.text import OptionError, counted, some_of
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.routing import Router
from wireproof_plugins.lib.openapi.servers import without_spare_port
from wireproof_plugins.lib.run.api import Api
from wireproof_plugins.lib.run.claims import is_commonplace
from wireproof_plugins.lib.run.limits import (
    OTHER_ORIGINS_LISTED,
    SERVERS_SUGGESTED,
)
from wireproof_plugins.lib.run.state import OWN_ORIGIN, State

_SHARED_BY_CHANCE = 2
"""Two services may have this many operations in common, besides those that any service may have."""


def own_origins(state: State, operations: Sequence[Operation]) -> list[str]:
    """Return the origins that are the API's.

    A call such as `GET /health` decides only where nothing else does. Even then it does not decide for an
    origin that was also called at paths which the contract lacks, unless no better evidence was possible.
    """
    if proven := [origin for origin, _ in state.api_origins.items()]:
        return proven
    hinted = _commonplace_calls(state)
    is_the_only_choice = len(hinted) == 1 and all(is_commonplace(operation.path) for operation in operations)
    return [origin for origin, calls in hinted.items() if is_the_only_choice or not calls.unmatched.items()]


def _commonplace_calls(state: State) -> dict[str, State]:
    """Return the deferred exchanges of each origin at which an operation was called."""
    deferred = ((origin, states[OWN_ORIGIN]) for origin, states in sorted(state.if_own_origin.kept.items()))
    return {origin: calls for origin, calls in deferred if calls.usage}


def settle_origins(state: State, origins: list[str]) -> bool:
    """Count the unmatched exchanges with the API's own origins. Return whether a limit may have lost some."""
    deferred = state.if_own_origin
    for states in filter(None, map(deferred.kept.get, origins)):
        state.merge(states[OWN_ORIGIN])
    may_be_lost = deferred.least_dropped is not None and max(origins, default="") >= deferred.least_dropped
    return may_be_lost or (state.api_origins.overflowed and bool(deferred.kept))


def likely_other_services(state: State) -> dict[str, tuple[list[str], int]]:
    """Return the guessed origins that look like another service, with their operations and other paths.

    Such an origin shares very few operations, and serves at least as many undeclared paths that the origin
    which fits best does not. So a lone origin is never one, however far it has drifted. Nor is a test server
    that has a new port each time it starts.
    """
    declared, undeclared = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for (origin, is_undeclared, label), _ in state.distinct_calls.items():
        (undeclared if is_undeclared else declared)[without_spare_port(origin)].add(label)
    fits = {origin: (len(names), -len(undeclared[origin])) for origin, names in declared.items() if origin}
    best = max(fits, key=fits.__getitem__, default="")
    foreign = {origin: len(undeclared[origin] - undeclared[best]) for origin in fits}
    return {
        origin: (sorted(declared[origin]), foreign[origin])
        for origin, fit in fits.items()
        if fit < fits[best] and len(declared[origin]) <= min(foreign[origin], _SHARED_BY_CHANCE)
    }


def other_service_error(
    services: Mapping[str, tuple[list[str], int]], origins: list[str], api: Api
) -> InputError:
    """Return the error that asks whether these origins are the API's."""
    origin, (shared, others) = min(services.items())
    problem = (
        f"the contract names no host, and {origin.removeprefix('//')} may be another service: it shares only "
        f"{some_of(shared, _SHARED_BY_CHANCE)}, and serves {counted(others, 'undeclared path')}"
    )
    servers = _urls_at(sorted(set(map(without_spare_port, origins)) - services.keys()), api.matcher.router)
    if api.name:
        return InputError(f"apis.{api.name}: {problem}; give it 'servers', such as {some_of(servers, 3)}")
    advice = f"{problem}; name each of the API's servers, as in "
    return OptionError(advice, "--server", "servers", f" {shlex.quote(servers[0])}" if servers else " URL")


def doubted_origins(state: State, origins: list[str]) -> list[str]:
    """Return the origins with calls that would have been judged, had they proved to be the API's."""
    return sorted(
        origin.removeprefix("//")
        for origin, states in state.if_own_origin.kept.items()
        if origin not in origins and (states[OWN_ORIGIN].usage or states[OWN_ORIGIN].unmatched.items())
    )


def other_origins(state: State, origins: list[str], router: Router) -> dict[str, int]:
    """Return the busiest origins that are not the API's.

    It also moves the API's own exchanges outside the base path to their own count in `state.ignored`.
    """
    named = [server for server in router.servers if server.is_certain]

    def is_own(origin: str) -> bool:
        return origin in origins or any(server.serves(origin) for server in named)

    outside = sum(seen.count for origin, seen in state.unserved.items() if is_own(origin))
    state.ignored.update(outside_base_path=outside, other_origin=-outside)
    others = [
        (origin, count) for origin, count in _busiest(state.other_origins) if origin and not is_own(origin)
    ]
    return {origin.removeprefix("//"): count for origin, count in others[:OTHER_ORIGINS_LISTED]}


def possible_servers(state: State, origins: list[str], router: Router, may_print: MayPrint) -> list[str]:
    """Return the URLs under which ignored exchanges would call an operation, the busiest first."""
    calls = Counter({url: seen.count for url, seen in state.possible_servers.items()})
    for (origin, prefix), seen in state.prefixed_servers.items():
        if origin not in origins:
            url = origin.removeprefix("//") + printed(prefix, may_print).replace(VALUE_IN_PATH, MASK)
            calls[url] = max(calls[url], seen.count)
    for origin, deferred in _commonplace_calls(state).items():
        if origin not in origins:
            base = next((server.base_path for server in router.servers if server.serves(origin)), "")
            calls[origin.removeprefix("//") + base] += sum(used.calls for used in deferred.usage.values())
    return [url for url, _ in calls.most_common(SERVERS_SUGGESTED)]


def suggested_servers(possible: list[str], origins: list[str], router: Router) -> list[str]:
    """Return the servers to name. Named ones replace the contract's, so those already judged are included."""
    return list(dict.fromkeys([*possible, *_urls_at(origins, router)])) if possible else []


def _urls_at(origins: list[str], router: Router) -> list[str]:
    """Return the URLs of the API's servers at these origins."""
    return [
        origin.removeprefix("//") + base
        for origin in filter(None, origins)
        for base in dict.fromkeys(server.base_path for server in router.servers if server.serves(origin))
    ]


def _busiest(counts: Capped[str, Sightings]) -> list[tuple[str, int]]:
    return sorted(((name, seen.count) for name, seen in counts.items()), key=lambda pair: -pair[1])


def nothing_matched_error(state: State, router: Router, possible: list[str]) -> OptionError:
    """Return the error for a run in which no exchange called an operation, with a `--server` to try."""
    busiest = _busiest(state.other_origins)
    seen = [origin.removeprefix("//") for origin, _ in busiest if origin]
    servers = sorted(map(str, router.servers))
    problem = f"no exchange calls an operation under the API's servers ({some_of(servers, 3)})"
    if _commonplace_calls(state):
        problem = "the contract names no host, and only common paths such as /health matched it"
    if not seen:
        example = f", such as {shlex.quote(possible[0])}" if possible else ""
        return OptionError(f"{problem}; name the base path with ", "--server", "servers", example)
    # Either the host differs from the contract's, or it is the same and the base path differs.
    elsewhere = (server for server in router.servers if not server.serves(busiest[0][0]))
    base = next((server.base_path for server in elsewhere), "")
    advice = f"{problem}; the traffic went to {some_of(seen, 5)}; try "
    return OptionError(
        advice, "--server", "servers", f" {shlex.quote(possible[0] if possible else seen[0] + base)}"
    )
