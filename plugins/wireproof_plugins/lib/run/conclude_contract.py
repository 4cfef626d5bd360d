"""What the whole capture settles about a contract: which origins are its own, and what was never seen."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from wireproof import Capped, MayPrint, Sightings, printed
from wireproof_plugins.lib.base.text import OptionError, some_of
from wireproof_plugins.lib.http.secrets import REPLACED
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.routing import Router
from wireproof_plugins.lib.run.coverage import ContractCoverage, OperationUse, Totals
from wireproof_plugins.lib.run.state import OWN_ORIGIN, OperationCalls, State
from wireproof_plugins.lib.subjects.facts import DeclaredStatus
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.placement import MAYBE_A_CALLBACK, NO_CALLBACK
from wireproof_plugins.lib.traffic.observer import Gap

_GAPS_LISTED, _ORIGINS_LISTED, _SERVERS_SUGGESTED = 1_000, 100, 3


class ContractConclusion(NamedTuple):
    coverage: ContractCoverage
    statuses: list[DeclaredStatus]
    gaps: list[Gap]
    capped: list[str]
    unjudged: list[str]
    """The others of `capped` only shorten a list in the coverage."""


def conclude_contract(state: State, matcher: Matcher, may_print: MayPrint) -> ContractConclusion:
    unknown_urls, is_cut = _settle_callbacks(state)
    origins = [origin for origin, _ in state.api_origins.items()]
    if not (origins or state.usage) and state.ignored["other_origin"]:
        raise _nothing_matched(state, matcher.router)
    may_lack_origins = _settle_origins(state, origins)
    unmatched = Counter[str]()
    for call, seen in state.unmatched.items():
        unmatched[printed(call, may_print)] += seen.count
    unjudged = [
        what for what, is_so in (("origins", may_lack_origins), ("URLs of callbacks", is_cut)) if is_so
    ]
    capped = [*unjudged, "undeclared paths"] if state.unmatched.overflowed else unjudged.copy()
    others = _other_origins(state, origins, matcher.router)
    operations = [each for each in matcher.contract.operations if each.unread is None]
    statuses = [
        DeclaredStatus(status, count, operation=each.name, site=each.promises.responses[status].listed_at)
        for each in operations
        if (usage := state.usage.get(each.name)) and usage.statuses
        for status, count in times_seen(each, usage).items()
    ]
    gaps = [
        Gap(f"a readable {each.name} in the contract", each.unread.reason, site=each.node.site)
        for each in matcher.contract.operations
        if each.unread is not None
    ]
    coverage = replace(
        contract_coverage(operations, state.usage, origins, dict(sorted(unmatched.items()))),
        other_origins=others,
        suggested_servers=_suggested_servers(state, origins, matcher.router),
    )
    return ContractConclusion(coverage, statuses, (gaps + unknown_urls)[:_GAPS_LISTED], capped, unjudged)


def _settle_callbacks(state: State) -> tuple[list[Gap], bool]:
    """Counts each exchange as the callback that it proved to be, or as none.

    Gives the gaps, and whether a callback may be lost.
    """
    deferred, promised = state.if_callback, {promise for promise, _ in state.promised.items()}
    unknown = {name for name, _ in state.unknown_callback_urls}
    asked_for = {name for _, name in promised}
    is_cut, doubted, masked = state.promised.overflowed, set[str](), set[str]()
    chosen = []
    for key, states in deferred.kept.items():
        answer = next((name for name in key.callbacks if (key.address, name) in promised), None)
        if answer is None:
            doubted |= (possible := unknown.intersection(key.callbacks))
            if key.is_masked:
                masked |= asked_for.intersection(key.callbacks)
            answer = MAYBE_A_CALLBACK if possible or is_cut else NO_CALLBACK
        chosen.append(states[answer])
    if least := deferred.least_dropped:
        is_cut = is_cut or any(address >= least.address for address, _ in promised)
        doubted |= unknown
        chosen.append(deferred.dropped[MAYBE_A_CALLBACK if unknown or is_cut else NO_CALLBACK])
    for settled in chosen:
        state.merge(settled)
    doubts = {(name, why.reason) for name, why in state.unknown_callback_urls if name in doubted}
    doubts |= {(name, REPLACED.reason) for name in masked}
    return [Gap(f"the URL of {name}", why) for name, why in sorted(doubts)], is_cut and bool(chosen)


def _settle_origins(state: State, origins: list[str]) -> bool:
    """Counts the unmatched exchanges of the API's own origins. Gives whether some may be lost."""
    deferred = state.if_own_origin
    for states in filter(None, map(deferred.kept.get, origins)):
        state.merge(states[OWN_ORIGIN])
    may_be_lost = deferred.least_dropped is not None and max(origins, default="") >= deferred.least_dropped
    return may_be_lost or (state.api_origins.overflowed and bool(deferred.kept))


def _other_origins(state: State, origins: list[str], router: Router) -> dict[str, int]:
    """The busiest that are not the API's. Counts what its own origins had outside the base path apart."""
    named = [server for server in router.servers if server.is_certain]

    def is_own(origin: str) -> bool:
        return origin in origins or any(server.serves(origin) for server in named)

    outside = sum(seen.count for origin, seen in state.unserved.items() if is_own(origin))
    state.ignored.update(outside_base_path=outside, other_origin=-outside)
    others = [
        (origin, count) for origin, count in _busiest(state.other_origins) if origin and not is_own(origin)
    ]
    return {origin.removeprefix("//"): count for origin, count in others[:_ORIGINS_LISTED]}


def _suggested_servers(state: State, origins: list[str], router: Router) -> list[str]:
    """Named servers replace the contract's, so those that the run judged are named too."""
    if not (possible := [url for url, _ in _busiest(state.possible_servers)[:_SERVERS_SUGGESTED]]):
        return []
    judged = (
        origin.removeprefix("//") + server.base_path
        for origin in filter(None, origins)
        for server in router.servers
        if server.serves(origin)
    )
    return list(dict.fromkeys([*possible, *judged]))


def _busiest(counts: Capped[str, Sightings]) -> list[tuple[str, int]]:
    return sorted(((name, seen.count) for name, seen in counts.items()), key=lambda pair: -pair[1])


def _nothing_matched(state: State, router: Router) -> OptionError:
    busiest = _busiest(state.other_origins)
    seen = [origin.removeprefix("//") for origin, _ in busiest if origin]
    servers = sorted(map(str, router.servers))
    problem = f"no exchange calls an operation under the API's servers ({some_of(servers, 3)})"
    if not seen:
        return OptionError(f"{problem}; name the base path with ", "--server", "servers")
    # Either the host differs from the contract's, or it is the same and the base path differs.
    elsewhere = (server for server in router.servers if not server.serves(busiest[0][0]))
    base = next((server.base_path for server in elsewhere), "")
    advice = f"{problem}; the traffic went to {some_of(seen, 5)}; try "
    return OptionError(advice, "--server", "servers", f" {seen[0]}{base}")


def times_seen(operation: Operation, usage: OperationCalls) -> dict[str, int]:
    """For each declared response, how many answers it covers."""
    seen = Counter[str | None]()
    for status, count in usage.statuses.items():
        seen[operation.promises.status_key(status)] += count
    return {key: seen[key] for key in operation.promises.responses}


def contract_coverage(
    operations: Sequence[Operation],
    usage: Mapping[str, OperationCalls],
    origins: list[str],
    unmatched: dict[str, int],
) -> ContractCoverage:
    """An operation is exercised once a call to it is answered. Only those count towards the other totals."""
    exercised = {
        each.name: _row(each, used) for each in operations if (used := usage.get(each.name)) and used.statuses
    }
    rows = list(exercised.values())
    statuses = [
        (f"{row.operation}: {key}", count)
        for row in rows
        for key, count in row.statuses.items()
        if key != "default"
    ]
    parameters = [
        (f"{row.operation}: {label}", sent) for row in rows for label, sent in row.parameters.items()
    ]
    return ContractCoverage(
        origins=[origin.removeprefix("//") for origin in origins if origin],
        operations=_totals([(each.name, each.name in exercised) for each in operations]),
        statuses=_totals(statuses),
        parameters=_totals(parameters),
        by_operation=rows,
        unmatched=unmatched,
        callbacks={
            name: usage[name].calls for name in sorted(usage.keys() - {each.name for each in operations})
        },
    )


def _totals(items: Sequence[tuple[str, int]]) -> Totals:
    never = [name for name, used in items if not used]
    return Totals(len(items), len(items) - len(never), never)


def _row(operation: Operation, usage: OperationCalls) -> OperationUse:
    promises = operation.promises
    undeclared = {
        str(status): count
        for status, count in sorted(usage.statuses.items())
        if not promises.status_key(status)
    }
    return OperationUse(
        operation=operation.name,
        calls=usage.calls,
        statuses=times_seen(operation, usage),
        undeclared_statuses=undeclared,
        parameters={
            each.label: each.label in usage.parameters
            for each in promises.parameters
            if each.location != "path"
        },
    )
