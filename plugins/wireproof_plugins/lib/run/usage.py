"""What the traffic reached of the contract, by operation, status and parameter."""

from collections import Counter
from collections.abc import Mapping, Sequence

from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.run.coverage import ContractCoverage, OperationUse, Totals
from wireproof_plugins.lib.run.state import Usage


def times_seen(operation: Operation, usage: Usage) -> dict[str, int]:
    """For each declared response, how many answers it covers."""
    seen = Counter[str | None]()
    for status, count in usage.statuses.items():
        seen[operation.promises.status_key(status)] += count
    return {key: seen[key] for key in operation.promises.responses}


def contract_coverage(
    operations: Sequence[Operation], usage: Mapping[str, Usage], origins: list[str], unmatched: dict[str, int]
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


def _row(operation: Operation, usage: Usage) -> OperationUse:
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
