"""Concludes what only the whole capture can show about a contract.

That is which exchanges were callbacks, which origins are the API's, and which operations, statuses and
parameters were never seen.
"""

import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from wireproof import Capped, InputError, Limit, MayPrint, Sightings, printed
from wireproof_plugins.lib.base.names import MASK, VALUE_IN_PATH
from wireproof_plugins.lib.base.text import OptionError, counted, some_of
from wireproof_plugins.lib.http.secrets import REPLACED
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.routing import Router
from wireproof_plugins.lib.openapi.servers import without_spare_port
from wireproof_plugins.lib.run.api import Api
from wireproof_plugins.lib.run.claims import is_commonplace
from wireproof_plugins.lib.run.coverage import ContractCoverage, OperationUse, Totals, totals_within
from wireproof_plugins.lib.run.limits import (
    CONTRACT_GAPS_LISTED,
    OTHER_ORIGINS_LISTED,
    SERVERS_SUGGESTED,
    TOO_MANY_CALLBACK_URLS,
    TOO_MANY_ORIGINS,
    TOO_MANY_UNMATCHED,
)
from wireproof_plugins.lib.run.provenance import ApiProvenance
from wireproof_plugins.lib.run.state import OWN_ORIGIN, OperationCalls, State
from wireproof_plugins.lib.subjects.facts import DeclaredStatus
from wireproof_plugins.lib.subjects.placement import MAYBE_A_CALLBACK, NO_CALLBACK, UNCONSTRAINED
from wireproof_plugins.lib.traffic.observer import Gap

_SHARED_BY_CHANCE = 2
"""Two services may have this many operations in common, besides those that any service may have."""


class ContractConclusion(NamedTuple):
    coverage: ContractCoverage
    statuses: list[DeclaredStatus]
    gaps: list[Gap]
    limits: list[Limit]
    provenance: ApiProvenance


def conclude_contract(state: State, api: Api, may_print: MayPrint, *, is_shard: bool) -> ContractConclusion:
    matcher = api.matcher
    unknown_urls, may_lack_callbacks = _settle_callbacks(state)
    origins = _own_origins(state, matcher.contract.operations)
    possible = _possible_servers(state, origins, matcher.router, may_print)
    if not (origins or state.usage or api.name or is_shard) and state.ignored["other_origin"]:
        raise _nothing_matched(state, matcher.router, possible)
    is_presumed = not state.api_origins.items()
    may_lack_origins = _settle_origins(state, origins)
    if services := _likely_other_services(state):
        raise _which_origin(services, origins, api)
    unmatched = Counter[str]()
    for call, seen in state.unmatched.items():
        unmatched[printed(call, may_print)] += seen.count
    reached = {
        TOO_MANY_ORIGINS: may_lack_origins,
        TOO_MANY_CALLBACK_URLS: may_lack_callbacks,
        TOO_MANY_UNMATCHED: state.unmatched.overflowed,
    }
    limits = [limit for limit, is_reached in reached.items() if is_reached]
    others = _other_origins(state, origins, matcher.router)
    operations = [operation for operation in matcher.contract.operations if operation.unread is None]
    statuses = [
        DeclaredStatus(
            status, count, operation=operation.name, site=operation.promises.responses[status].listed_at
        )
        for operation in operations
        if (usage := state.usage.get(operation.name)) and usage.statuses
        for status, count in _times_seen(operation, usage).items()
    ]
    gaps = [
        Gap(f"a readable {operation.name} in the contract", operation.unread.reason, site=operation.node.site)
        for operation in matcher.contract.operations
        if operation.unread is not None and operation.is_gap
    ]
    coverage = replace(
        _contract_coverage(operations, state.usage, origins, dict(sorted(unmatched.items()))),
        other_origins=others,
        suggested_servers=_suggested_servers(possible, origins, matcher.router),
    )
    provenance = ApiProvenance(
        contract=min(state.checksums, default=None) or matcher.contract.checksum(),
        presumed_origins=coverage.origins if is_presumed else [],
        doubted_origins=_doubted_origins(state, origins),
        unanswered=[
            _operation_use(operation, usage)
            for operation in operations
            if (usage := state.usage.get(operation.name)) and not usage.statuses
        ],
    )
    gaps = (gaps + unknown_urls)[:CONTRACT_GAPS_LISTED]
    return ContractConclusion(coverage, statuses, gaps, limits, provenance)


def _settle_callbacks(state: State) -> tuple[list[Gap], bool]:
    """Count each deferred exchange as the callback that it proved to be, or as none.

    Return the gaps, and whether a limit may have lost a callback.
    """
    deferred, requested = state.if_callback, {request for request, _ in state.requested_callbacks.items()}
    unknown = {name for name, _ in state.unknown_callback_urls}
    asked_for = {name for _, name in requested}
    is_limited, undecided, masked = state.requested_callbacks.overflowed, set[str](), set[str]()
    chosen = []
    for key, states in deferred.kept.items():
        answer = next((name for name in key.callbacks if (key.address, name) in requested), None)
        if answer is None:
            undecided |= (possible := unknown.intersection(key.callbacks))
            if key.is_masked:
                masked |= asked_for.intersection(key.callbacks)
            answer = MAYBE_A_CALLBACK if possible or is_limited else NO_CALLBACK
        chosen.append(states[answer])
    if least := deferred.least_dropped:
        is_limited = is_limited or any(address >= least.address for address, _ in requested)
        undecided |= unknown
        chosen.append(deferred.dropped[MAYBE_A_CALLBACK if unknown or is_limited else NO_CALLBACK])
    for settled in chosen:
        state.merge(settled)
    # A gap's id is made from its words, so rewording one of these reasons changes ids in users' baselines.
    reasons = {(name, why.reason) for name, why in state.unknown_callback_urls if name in undecided}
    reasons |= {(name, REPLACED.reason) for name in masked}
    return [Gap(f"the URL of {name}", why) for name, why in sorted(reasons)], is_limited and bool(chosen)


def _own_origins(state: State, operations: Sequence[Operation]) -> list[str]:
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


def _settle_origins(state: State, origins: list[str]) -> bool:
    """Count the unmatched exchanges with the API's own origins. Return whether a limit may have lost some."""
    deferred = state.if_own_origin
    for states in filter(None, map(deferred.kept.get, origins)):
        state.merge(states[OWN_ORIGIN])
    may_be_lost = deferred.least_dropped is not None and max(origins, default="") >= deferred.least_dropped
    return may_be_lost or (state.api_origins.overflowed and bool(deferred.kept))


def _likely_other_services(state: State) -> dict[str, tuple[list[str], int]]:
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


def _which_origin(services: Mapping[str, tuple[list[str], int]], origins: list[str], api: Api) -> InputError:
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


def _doubted_origins(state: State, origins: list[str]) -> list[str]:
    """Return the origins with calls that would have been judged, had they proved to be the API's."""
    return sorted(
        origin.removeprefix("//")
        for origin, states in state.if_own_origin.kept.items()
        if origin not in origins and (states[OWN_ORIGIN].usage or states[OWN_ORIGIN].unmatched.items())
    )


def _other_origins(state: State, origins: list[str], router: Router) -> dict[str, int]:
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


def _possible_servers(state: State, origins: list[str], router: Router, may_print: MayPrint) -> list[str]:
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


def _suggested_servers(possible: list[str], origins: list[str], router: Router) -> list[str]:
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


def _nothing_matched(state: State, router: Router, possible: list[str]) -> OptionError:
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


def _times_seen(operation: Operation, usage: OperationCalls) -> dict[str, int]:
    """Return how many responses each declared status covers."""
    seen = Counter[str | None]()
    for status, count in usage.statuses.items():
        seen[operation.promises.status_key(status)] += count
    return {key: seen[key] for key in operation.promises.responses}


def _contract_coverage(
    operations: Sequence[Operation],
    usage: Mapping[str, OperationCalls],
    origins: list[str],
    unmatched: dict[str, int],
) -> ContractCoverage:
    """Sum up the calls. An operation is exercised once a call to it is answered."""
    exercised = {
        operation.name: _operation_use(operation, used)
        for operation in operations
        if (used := usage.get(operation.name)) and used.statuses
    }
    rows = list(exercised.values())
    statuses, parameters = totals_within(rows)
    return ContractCoverage(
        origins=[origin.removeprefix("//") for origin in origins if origin],
        operations=Totals.of([(operation.name, operation.name in exercised) for operation in operations]),
        statuses=statuses,
        parameters=parameters,
        by_operation=rows,
        unconstrained=[name for name in exercised if UNCONSTRAINED in usage[name].parameters],
        only_refused=[
            name for name in exercised if all(status // 100 == 4 for status in usage[name].statuses)
        ],
        unmatched=unmatched,
        callbacks={
            name: usage[name].calls
            for name in sorted(usage.keys() - {operation.name for operation in operations})
        },
    )


def _operation_use(operation: Operation, usage: OperationCalls) -> OperationUse:
    promises = operation.promises
    undeclared = {
        str(status): count
        for status, count in sorted(usage.statuses.items())
        if not promises.status_key(status)
    }
    return OperationUse(
        operation=operation.name,
        calls=usage.calls,
        statuses=_times_seen(operation, usage),
        undeclared_statuses=undeclared,
        parameters={
            parameter.label: parameter.label in usage.parameters
            for parameter in promises.parameters
            if parameter.location != "path"
        },
    )
