"""Joins shards into the report that one run would have given. Order and grouping do not change the result."""

from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from msgspec.structs import replace

from wireproof import EVIDENCE_KEPT, Level, Outcome, Report
from wireproof_plugins.builtin.merge.coverage import join_rows, merged_coverage, union, with_own_origins
from wireproof_plugins.builtin.merge.migrations import EARLIER_PACKS_THAT_COMPARE
from wireproof_plugins.builtin.merge.shards import Shard
from wireproof_plugins.lib.command.causes import grouped
from wireproof_plugins.lib.command.levels import Levels
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.provenance import (
    CLOCK_RANGE,
    GAPS,
    NOTHING_APPLIES,
    UNSEEN_STATUS,
    ApiProvenance,
    Provenance,
    key_of,
)
from wireproof_plugins.lib.traffic.observer import Gap

_NO_OUTCOME = Gap(NOTHING_APPLIES, "none")


def join_shards(shards: Sequence[Shard], levels: Levels) -> Report:
    """Join shards that agree and share no run. `levels` are those that the result will be graded by."""
    run = _join_provenance(shards)
    outcomes = [outcome for shard in shards for outcome in shard.report.outcomes]
    coverage = _whole_coverage(shards, {outcome.api for outcome in outcomes if outcome.rule != GAPS})
    if len(run.merged) > 1:
        coverage = _with_partial(coverage, levels.at_strictest(run.needs_whole_run))
    joined = list(map(_join_outcomes, grouped(_standing(outcomes, coverage, run), lambda found: found.id)))
    run = replace(run, silenced=_still_silenced(run, joined, coverage))
    report = Report(
        packs=shards[0].report.packs,
        pack_versions=dict(sorted(pair for shard in shards for pair in shard.report.pack_versions.items())),
        coverage=_with_counts(coverage, joined, run, shards).to_json(),
    )
    return run.attached_to(report.with_outcomes(joined))


def _join_provenance(shards: Sequence[Shard]) -> Provenance:
    runs = [shard.run for shard in shards]
    compared: dict[str, Level] = {
        pack: "must"
        for shard in shards
        for pack in shard.report.packs
        if pack in EARLIER_PACKS_THAT_COMPARE and not shard.run.packs
    }
    return Provenance(
        apis={api: _join_api_provenance(shards, api) for api in union(run.apis for run in runs)},
        packs={pack: checksum for run in runs for pack, checksum in run.packs.items()},
        clock=sum(run.clock for run in runs) % CLOCK_RANGE,
        needs_coverage=union(run.needs_coverage for run in runs),
        needs_whole_run=dict(
            sorted(pair for run in runs for pair in (compared | run.needs_whole_run).items())
        ),
        levels={rule: checksum for run in runs for rule, checksum in run.levels.items()},
        silenced=dict(sorted(pair for run in runs for pair in run.silenced.items())),
        merged=union(shard.runs for shard in shards),
    )


def _join_api_provenance(shards: Sequence[Shard], api: str) -> ApiProvenance:
    parts = [shard.provenance_of(api) for shard in shards]
    proven = union(
        set(contract.origins).difference(part.presumed_origins)
        for shard, part in zip(shards, parts, strict=True)
        if (contract := shard.coverage.by_api[api].contract)
    )
    contracts = [contract for shard in shards if (contract := shard.coverage.by_api[api].contract)]
    answered = {row.operation for contract in contracts for row in contract.by_operation}
    return ApiProvenance(
        contract=next((part.contract for part in parts if part.contract is not None), None),
        presumed_origins=[] if proven else union(part.presumed_origins for part in parts),
        doubted_origins=union(part.doubted_origins for part in parts),
        unanswered=join_rows(
            row for part in parts for row in part.unanswered if row.operation not in answered
        ),
    )


def _whole_coverage(shards: Sequence[Shard], judged: set[str]) -> Coverage:
    """Join the coverage. `judged` are the APIs for which some shard has an outcome."""
    whole = merged_coverage([shard.coverage for shard in shards])
    apis = {}
    for api in shards[0].coverage.by_api:
        unanswered = [row for shard in shards for row in shard.provenance_of(api).unanswered]
        own = merged_coverage([shard.coverage.by_api[api] for shard in shards], unanswered)
        if _NO_OUTCOME.wording in own.gaps and (api in judged or len(own.gaps) > 1):
            gaps = [gap for gap in own.gaps if gap != _NO_OUTCOME.wording]
            own = replace(own, gaps=gaps, complete=not gaps)
        apis[api] = with_own_origins(own)
    if "" in apis:
        return apis[""]
    of_apis = {
        f"{api}: {gap}" for shard in shards for api, own in shard.coverage.by_api.items() for gap in own.gaps
    }
    unread = [gap for gap in whole.gaps if gap not in of_apis]
    apis = {api: replace(own, complete=own.complete and not unread) for api, own in apis.items()}
    gaps = [*unread, *(f"{api}: {gap}" for api, own in apis.items() for gap in own.gaps)]
    return replace(whole, apis=apis, gaps=gaps, complete=all(own.complete for own in apis.values()))


def _with_partial(coverage: Coverage, partial: dict[str, Level]) -> Coverage:
    apis = {api: replace(own, partial=partial) for api, own in coverage.apis.items()}
    return replace(coverage, partial=partial, apis=apis)


def _standing(outcomes: Sequence[Outcome], whole: Coverage, run: Provenance) -> Iterator[Outcome]:
    """Yield the outcomes that still hold beside the other shards' evidence, as one run would give them."""
    observed = {found.check for found in outcomes if found.rule == UNSEEN_STATUS and found.verdict == "PASS"}
    for outcome in outcomes:
        coverage, has_passed = whole.apis.get(outcome.api, whole), outcome.verdict == "PASS"
        if outcome.check in observed and not has_passed:
            continue
        if outcome.rule == GAPS and has_passed and not coverage.complete:
            continue
        if (outcome.rule, outcome.expected) == (
            GAPS,
            NOTHING_APPLIES,
        ) and _NO_OUTCOME.wording not in coverage.gaps:
            continue
        if outcome.is_finding and outcome.rule in run.needs_coverage and not coverage.complete:
            outcome = outcome.unproven()
        is_whole = coverage.complete and not whole.partial.keys() & {outcome.rule, outcome.pack}
        yield replace(outcome, authority="authoritative" if is_whole else "partial")


def _join_outcomes(alike: Sequence[Outcome]) -> Outcome:
    """Join the outcomes that share an id. A level with `when` may have graded them differently."""
    # An earlier release gave no cause, and its wording may be out of date.
    kept = min(alike, key=lambda found: (get_args(Level).index(found.level), not found.cause, found.wording))
    evidence = sorted(
        {seen for found in alike for seen in found.evidence},
        key=lambda seen: (seen.source, seen.entry, seen.test, seen.stand_in),
    )
    return replace(kept, count=sum(found.count for found in alike), evidence=tuple(evidence[:EVIDENCE_KEPT]))


def _still_silenced(run: Provenance, outcomes: Iterable[Outcome], coverage: Coverage) -> dict[str, str]:
    """Leave out the findings that another shard lists, and the statuses that another observed."""
    listed = set(map(key_of, outcomes))
    unseen = {
        f"{api} {status}".lstrip()
        for api, own in coverage.by_api.items()
        if own.contract and own.complete
        for status in own.contract.statuses.never_exercised
    }
    unseen.add("")
    return {key: status for key, status in run.silenced.items() if key not in listed and status in unseen}


def _with_counts(
    coverage: Coverage, outcomes: Sequence[Outcome], run: Provenance, shards: Sequence[Shard]
) -> Coverage:
    """Count the masked and the silenced findings anew, since shards may share some.

    An earlier release gave only those numbers, so the largest of them is a lower bound.
    """
    earlier = [Coverage(True), *(shard.coverage for shard in shards if not shard.run.packs)]
    masked = [found.api for found in outcomes if found.masked]
    return replace(
        coverage,
        masked=max(len(masked), *(own.masked for own in earlier)),
        silenced=max(len(run.silenced), *(own.silenced for own in earlier)),
        apis={api: replace(own, masked=masked.count(api)) for api, own in coverage.apis.items()},
    )
