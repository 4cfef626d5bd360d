"""Joins the coverage of shards: counts add up, and what any shard reached is reached."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from msgspec.structs import replace

from wireproof_plugins.lib.command.causes import grouped
from wireproof_plugins.lib.openapi.contract import METHOD_KEYS
from wireproof_plugins.lib.run.coverage import (
    ContractCoverage,
    Coverage,
    OperationUse,
    Totals,
    Unclaimed,
    added,
    added_by_name,
    join_coverage,
    totals_within,
)

_METHOD_RANK = {method.upper(): rank for rank, method in enumerate(METHOD_KEYS)}


def union(lists: Iterable[Iterable[str]]) -> list[str]:
    return sorted(set(chain.from_iterable(lists)))


def merged_coverage(parts: Sequence[Coverage], unanswered: Sequence[OperationUse] = ()) -> Coverage:
    """Join the coverage of one API, or of whole runs without their `apis`, the same in any order."""
    whole = join_coverage(Coverage(True), *parts)
    contracts = [part.contract for part in parts if part.contract]
    return replace(
        whole,
        gaps=sorted(whole.gaps),
        limits=tuple(sorted(whole.limits, key=repr)),
        masked=max(part.masked for part in parts),  # Shards may have the same findings.
        silenced=max(part.silenced for part in parts),
        passed_over=union(part.passed_over for part in parts),
        contract=_join_contracts(contracts, unanswered) if contracts else None,
        unclaimed=_join_unclaimed(row for part in parts for row in part.unclaimed),
    )


def with_own_origins(coverage: Coverage) -> Coverage:
    """Count as outside the base path what a shard ignored at an origin that proves to be the API's."""
    if not (contract := coverage.contract):
        return coverage
    others = {name: count for name, count in contract.other_origins.items() if name not in contract.origins}
    moved = sum(contract.other_origins.values()) - sum(others.values())
    ignored = coverage.ignored and replace(
        coverage.ignored,
        other_origin=coverage.ignored.other_origin - moved,
        outside_base_path=coverage.ignored.outside_base_path + moved,
    )
    return replace(coverage, ignored=ignored, contract=replace(contract, other_origins=others))


def _join_contracts(
    parts: Sequence[ContractCoverage], unanswered: Sequence[OperationUse]
) -> ContractCoverage:
    answered = [row for part in parts for row in part.by_operation]
    times_exercised = Counter(row.operation for row in answered)
    rows = join_rows([*answered, *(row for row in unanswered if row.operation in times_exercised)])
    names = [row.operation for row in rows]
    never = [name for name in parts[0].operations.never_exercised if name not in times_exercised]
    unconstrained = set(union(part.unconstrained for part in parts))
    times_refused = Counter(name for part in parts for name in part.only_refused)
    other_origins = Counter(added_by_name(part.other_origins for part in parts))
    statuses, parameters = totals_within(rows)
    return ContractCoverage(
        origins=union(part.origins for part in parts),
        operations=Totals(len(rows) + len(never), len(rows), never),
        statuses=statuses,
        parameters=parameters,
        by_operation=rows,
        unconstrained=[name for name in names if name in unconstrained],
        only_refused=[name for name in names if times_refused[name] == times_exercised[name]],
        unmatched=added_by_name(part.unmatched for part in parts),
        callbacks=added_by_name(part.callbacks for part in parts),
        other_origins=dict(other_origins.most_common()),
        suggested_servers=union(part.suggested_servers for part in parts),
    )


def join_rows(rows: Iterable[OperationUse]) -> list[OperationUse]:
    """Return one row for each operation, in the order in which a contract lists them."""
    joined = (
        OperationUse(
            operation=alike[0].operation,
            calls=sum(row.calls for row in alike),
            statuses=added(row.statuses for row in alike),
            undeclared_statuses=added_by_name(row.undeclared_statuses for row in alike),
            parameters={name: any(row.parameters.get(name) for row in alike) for name in alike[0].parameters},
        )
        for alike in grouped(rows, lambda row: row.operation)
    )
    return sorted(joined, key=_path_and_method)


def _path_and_method(row: OperationUse) -> tuple[str, int, str]:
    method, _, path = row.operation.partition(" ")
    return path, _METHOD_RANK.get(method, len(_METHOD_RANK)), method


def _join_unclaimed(rows: Iterable[Unclaimed]) -> list[Unclaimed]:
    places = grouped(rows, lambda row: replace(row, count=0))
    joined = (replace(alike[0], count=sum(row.count for row in alike)) for alike in places)
    return sorted(joined, key=lambda row: (-row.count, row.origin, row.prefix, row.candidates))
