"""The last stage of a run: judges what needs the whole capture, and gives the report."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from wireproof import Evidence, Ledger, Report, Sightings, Subject
from wireproof_plugins.lib.run.coverage import Coverage, ExchangeCounts, Ignored, PartlyJudged
from wireproof_plugins.lib.run.setup import Setup
from wireproof_plugins.lib.run.state import State
from wireproof_plugins.lib.traffic.observer import CoverageFacts, Gap


class Conclusion(NamedTuple):
    report: Report
    results: list[Any]
    """One for each collector, in their order."""
    subjects: list[Subject]
    """Those drawn from the whole capture, which no collector sees."""
    locate: Callable[[int], Evidence]
    """Explains a position that a collector kept."""
    setup: Setup


def conclude(setup: Setup, state: State, gaps: Iterable[Gap] = ()) -> Conclusion:
    """Uses up `state`. `gaps` are those that the caller knows of."""
    ledger = Ledger(setup.rulebook, state.tally)
    whole: list[tuple[Subject, Sightings]] = []
    capped: list[str] = []
    unjudged: list[str] = []
    partly_judged: list[PartlyJudged] = []
    contract, matcher = None, setup.matcher
    if matcher:
        from wireproof_plugins.lib.run.conclude_contract import conclude_contract

        contract, statuses, unreadable, capped, unjudged = conclude_contract(state, matcher, setup.may_print)
        whole += [(status, Sightings()) for status in statuses]
        gaps = [*unreadable, *gaps]
    for observer in state.observers:
        for cap in observer.capped():
            capped.append(cap)
            partly_judged += (PartlyJudged(rule.id, rule.level, cap) for rule in setup.rules_on(observer))
        whole += observer.conclude()
    for subject, seen in whole:
        ledger.record_whole(subject, seen)

    found = _gaps_in_captures(state)
    found += [(Gap(f"room to remember all {what}", "too many"), Sightings()) for what in capped]
    found += [(gap, Sightings()) for gap in gaps]
    if not found and ledger.rulebook.rules and ledger.tally().is_empty:
        found.append((Gap("an exchange that a selected rule applies to", "none"), Sightings()))
    facts = [(CoverageFacts((gap,), operation=""), seen) for gap, seen in found]
    for subject, seen in facts or [(CoverageFacts((), operation=""), Sightings())]:
        whole.append((subject, seen))
        ledger.record_whole(subject, seen)

    if state.malformed.overflowed:
        capped.append("malformed entries")
    wording = [f"expected {gap.what}: {gap.problem}" for gap, _ in found]
    ignored = Ignored(**state.ignored) if state.ignored.total() else None
    coverage = Coverage(
        not found,
        wording,
        capped,
        _exchange_counts(state),
        contract,
        ignored=ignored,
        passed_over=sorted(state.passed_over),
        excused=dict(sorted(state.excused.items())),
        unjudged=unjudged,
        partly_judged=partly_judged,
    )
    report = ledger.report(coverage.to_json(), locate := state.locator(), setup.may_print)
    return Conclusion(
        _with_lines(report, setup),
        [collector.result() for collector in state.collectors],
        [subject for subject, _ in whole],
        locate,
        setup,
    )


def _gaps_in_captures(state: State) -> list[tuple[Gap, Sightings]]:
    sources = {piece.source for piece in state.pieces.values()}
    empty = sources - {piece.source for piece in state.pieces.values() if piece.records}
    return [
        *(
            (Gap.in_capture(name, "a readable entry", why), seen)
            for (name, why), seen in state.malformed.items()
        ),
        *((Gap.in_capture(name, "entries", "none"), Sightings()) for name in sorted(empty)),
        *(
            (Gap.in_capture(name, "requests", "JSON lines with no known field names"), Sightings())
            for name, is_log in sorted(state.passed_over.items())
            if is_log
        ),
    ]


def _exchange_counts(state: State) -> ExchangeCounts:
    refused = state.ignored["refused_by_proxy"]  # these are no entries of a capture
    total = refused + sum(piece.records for piece in state.pieces.values())
    ignored, malformed = state.ignored.total(), state.malformed_count
    return ExchangeCounts(total, total - ignored - malformed, ignored, malformed)


def _with_lines(report: Report, setup: Setup) -> Report:
    """Finding a line means reading the contract again, so confirmations go without."""
    if not (matcher := setup.matcher):
        return report
    placed, findings = matcher.with_lines(report.findings + report.unverified), len(report.findings)
    return replace(report, findings=placed[:findings], unverified=placed[findings:])
