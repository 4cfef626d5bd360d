"""Concludes what only the whole capture can show about a contract.

That is which exchanges were callbacks, which origins are the API's (see `origins`), and which operations,
statuses and parameters were never seen.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from wireproof import Limit, MayPrint, printed
from wireproof_plugins.lib.http.secrets import REPLACED
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.run.api import Api
from wireproof_plugins.lib.run.coverage import ContractCoverage, OperationUse, Totals, totals_within
from wireproof_plugins.lib.run.limits import (
    CONTRACT_GAPS_LISTED,
    TOO_MANY_CALLBACK_URLS,
    TOO_MANY_ORIGINS,
    TOO_MANY_UNMATCHED,
)
from wireproof_plugins.lib.run.origins import (
    doubted_origins,
    likely_other_services,
    nothing_matched_error,
    other_origins,
    other_service_error,
    own_origins,
    possible_servers,
    settle_origins,
    suggested_servers,
)
from wireproof_plugins.lib.run.provenance import ApiProvenance
from wireproof_plugins.lib.run.state import OperationCalls, State
from wireproof_plugins.lib.subjects.facts import DeclaredStatus
from wireproof_plugins.lib.subjects.placement import MAYBE_A_CALLBACK, NO_CALLBACK, UNCONSTRAINED
from wireproof_plugins.lib.traffic.observer import Gap


class ContractConclusion(NamedTuple):
    coverage: ContractCoverage
    statuses: list[DeclaredStatus]
    gaps: list[Gap]
    limits: list[Limit]
    provenance: ApiProvenance


def conclude_contract(state: State, api: Api, may_print: MayPrint, *, is_shard: bool) -> ContractConclusion:
    matcher = api.matcher
    unknown_urls, may_lack_callbacks = _settle_callbacks(state)
    origins = own_origins(state, matcher.contract.operations)
    possible = possible_servers(state, origins, matcher.router, may_print)
    if not (origins or state.usage or api.name or is_shard) and state.ignored["other_origin"]:
        raise nothing_matched_error(state, matcher.router, possible)
    is_presumed = not state.api_origins.items()
    may_lack_origins = settle_origins(state, origins)
    if services := likely_other_services(state):
        raise other_service_error(services, origins, api)
    unmatched = Counter[str]()
    for call, seen in state.unmatched.items():
        unmatched[printed(call, may_print)] += seen.count
    reached = {
        TOO_MANY_ORIGINS: may_lack_origins,
        TOO_MANY_CALLBACK_URLS: may_lack_callbacks,
        TOO_MANY_UNMATCHED: state.unmatched.overflowed,
    }
    limits = [limit for limit, is_reached in reached.items() if is_reached]
    others = other_origins(state, origins, matcher.router)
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
        Gap.of_unknown(
            f"a readable {operation.name} in the contract",
            operation.unread.reason,
            operation.unread.fix,
            operation.node.site,
        )
        for operation in matcher.contract.operations
        if operation.unread is not None and operation.is_gap
    ]
    coverage = replace(
        _contract_coverage(operations, state.usage, origins, dict(sorted(unmatched.items()))),
        other_origins=others,
        suggested_servers=suggested_servers(possible, origins, matcher.router),
    )
    provenance = ApiProvenance(
        contract=min(state.checksums, default=None) or matcher.contract.checksum(),
        presumed_origins=coverage.origins if is_presumed else [],
        doubted_origins=doubted_origins(state, origins),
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
    # A gap's id is made from its words, so `former_reason` must undo any rewording of these reasons.
    fix = "Record all of the call that gives this callback its URL"
    reasons = {(name, why.reason) for name, why in state.unknown_callback_urls if name in undecided}
    reasons |= {(name, REPLACED.reason) for name in masked}
    gaps = [Gap.of_unknown(f"the URL of {name}", why, fix) for name, why in sorted(reasons)]
    return gaps, is_limited and bool(chosen)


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
