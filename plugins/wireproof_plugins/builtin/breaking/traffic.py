"""Counts the recorded calls that each change affects."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from wireproof import BaseCoverage, Engine, Evidence, Limit, Report
from wireproof_plugins.builtin.breaking.calls import Calls, changes_affecting
from wireproof_plugins.builtin.breaking.occurrences import EditGroup, Occurrence, edit_key
from wireproof_plugins.builtin.breaking.routes import Pairing, spell_base
from wireproof_plugins.lib.openapi.sources import ContractSource
from wireproof_plugins.lib.run.api import Api
from wireproof_plugins.lib.run.api_reports import split_apis
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs

_INCOMPLETE = "COV-001"
_JUDGED = "(judged)"
"""The name that the compared API has beside the others. A config cannot give it to one of those."""


def count_affected_calls(
    engine: Engine,
    groups: list[EditGroup],
    pairing: Pairing,
    old: ContractSource,
    new: ContractSource,
    traffic: Sequence[str | Path],
    servers: Sequence[str],
    others: Sequence[Api] = (),
    **workers: Any,
) -> tuple[Report, Callable[[int], Evidence]]:
    """Count the affected calls into each group, and add groups for breaks that only the traffic shows.

    Return a report of the traffic's coverage and gaps, and a function that locates an exchange. `others` are
    the config's other APIs, whose calls do not count.
    """
    # Calls match under any origin and either base path, so that a change of servers hides no other change.
    bases = {spell_base(server.base) for route in pairing.old + pairing.new for server in route.servers}
    calls = partial(Calls, Api.of_source(new, (*servers, *sorted(bases))))
    apis = [Api.of_source(old, servers, _JUDGED if others else ""), *others]
    conclusion = run(Inputs(engine, apis, traffic, packs=["request-drift"], **workers), [calls])
    seen, report = conclusion.results[0], conclusion.report

    operations = {route.operation.name: route.operation for route in pairing.old}
    group_of = {id(occurrence): group for group in groups for occurrence in group.occurrences}
    unexplained: dict[Hashable, EditGroup] = {}
    by_operation: dict[str, list[Occurrence]] = {}
    for group in groups:
        for occurrence in group.occurrences:
            by_operation.setdefault(occurrence.operation, []).append(occurrence)
            group.may_affect_unseen |= occurrence.operation not in operations  # Such as a webhook.
    for call, sightings in seen.items():
        affecting: dict[EditGroup, bool] = {}
        changes = by_operation.get(call.operation, [])
        for occurrence, is_sure in changes_affecting(
            call, operations[call.operation], changes, knows_bases=not servers
        ):
            group = group_of.get(id(occurrence)) or unexplained.setdefault(
                edit_key(occurrence), EditGroup([])
            )
            if id(occurrence) not in group_of:
                group.occurrences.append(occurrence)
            affecting[group] = is_sure or affecting.get(group, False)
        for group, is_sure in affecting.items():
            if is_sure:
                group.seen.merge(sightings)
            else:
                group.may_affect_unseen = True
    groups += unexplained.values()

    coverage = BaseCoverage.of(split_apis(report)[apis[0].name])
    limits = [limit for limit in coverage.limits if limit.skips_a_must]  # The others shorten drift's lists.
    if seen.overflowed:
        limits.append(Limit("kinds of call", may_hide="FAIL"))
    coverage = replace(coverage, complete=coverage.complete and not seen.overflowed, limits=tuple(limits))
    gaps = tuple(replace(finding, api="") for finding in report.findings if finding.rule == _INCOMPLETE)
    return Report(coverage=coverage.to_json(), findings=gaps), conclusion.locate
