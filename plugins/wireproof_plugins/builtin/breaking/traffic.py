"""Counts, for each change, the recorded calls that meet it."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from wireproof import Engine, Evidence, Report
from wireproof_plugins.builtin.breaking.calls import Calls, meetings
from wireproof_plugins.builtin.breaking.occurrences import Cause, Occurrence, edit_of
from wireproof_plugins.builtin.breaking.routes import Pairing, spelled
from wireproof_plugins.lib.openapi.sources import ContractSource
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Api, Inputs

_INCOMPLETE = "COV-001"


def weigh(
    engine: Engine,
    causes: list[Cause],
    pairing: Pairing,
    old: ContractSource,
    new: ContractSource,
    traffic: Sequence[str | Path],
    servers: Sequence[str],
    **workers: Any,
) -> tuple[Report, Callable[[int], Evidence]]:
    """Fills in the causes, and adds those that only traffic shows. Gives the coverage, with its gaps."""
    # Under any origin and either base path, so that a change of servers hides no other change.
    bases = {spelled(server.base) for route in pairing.old + pairing.new for server in route.servers}
    calls = partial(Calls, _api(new, (*servers, *sorted(bases))))
    conclusion = run(Inputs(engine, _api(old, servers), traffic, packs=["request-drift"], **workers), [calls])
    seen, report = conclusion.results[0], conclusion.report

    operations = {route.operation.name: route.operation for route in pairing.old}
    cause_of = {id(each): cause for cause in causes for each in cause.occurrences}
    strays: dict[Hashable, Cause] = {}
    by_operation: dict[str, list[Occurrence]] = {}
    for cause in causes:
        for each in cause.occurrences:
            by_operation.setdefault(each.change.operation, []).append(each)
            cause.may_be_met_unseen |= each.change.operation not in operations  # as for a webhook
    for call, sightings in seen.items():
        met: dict[Cause, bool] = {}
        changes = by_operation.get(call.operation, [])
        for each, is_sure in meetings(call, operations[call.operation], changes, knows_bases=not servers):
            cause = cause_of.get(id(each)) or strays.setdefault(edit_of(each), Cause([]))
            if id(each) not in cause_of:
                cause.occurrences.append(each)
            met[cause] = is_sure or met.get(cause, False)
        for cause, is_sure in met.items():
            if is_sure:
                cause.seen.merge(sightings)
            else:
                cause.may_be_met_unseen = True
    causes += strays.values()

    coverage = {key: value for key, value in report.coverage.items() if key not in ("cut", "capped")}
    if seen.overflowed:
        coverage |= {"complete": False, "unjudged": [*coverage.get("unjudged", ()), "kinds of call"]}
    if unjudged := coverage.get("unjudged"):
        coverage["capped"] = unjudged
    gaps = tuple(each for each in report.findings if each.rule == _INCOMPLETE)
    return Report(coverage=coverage, findings=gaps), conclusion.locate


def _api(source: ContractSource, servers: Sequence[str]) -> Api:
    return Api(source.name, servers, roots=source.roots, home=source.home, read=source.read)
