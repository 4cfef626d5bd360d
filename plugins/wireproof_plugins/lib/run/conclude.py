"""The last stage of a run: judges what needs the whole capture, and gives the report."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from wireproof import Evidence, Ledger, Limit, Report, Sightings, Subject
from wireproof_plugins.lib.run.coverage import Coverage, ExchangeCounts, Ignored
from wireproof_plugins.lib.run.limits import TOO_MANY_MALFORMED
from wireproof_plugins.lib.run.setup import Setup
from wireproof_plugins.lib.run.state import State
from wireproof_plugins.lib.traffic.observer import CoverageFacts, Gap


class Conclusion(NamedTuple):
    """All that a run ends with: its report, and what its collectors gathered."""

    report: Report
    results: list[Any]
    """The result of each collector, in the order of the collectors."""
    subjects: list[Subject]
    """The subjects that are drawn from the whole capture. No collector sees them."""
    locate: Callable[[int], Evidence]
    """A function that turns a position which a collector kept into evidence."""
    setup: Setup


def conclude(setup: Setup, state: State, gaps: Iterable[Gap] = ()) -> Conclusion:
    """Build the report.

    This changes `state`, so do not use it again. `gaps` are those that the caller knows of.
    """
    ledger = Ledger(setup.rulebook, state.tally)
    whole: list[tuple[Subject, Sightings]] = []
    limits: list[Limit] = []
    contract, matcher = None, setup.matcher
    if matcher:
        from wireproof_plugins.lib.run.conclude_contract import conclude_contract

        contract, statuses, unreadable, limits = conclude_contract(state, matcher, setup.may_print)
        whole += [(status, Sightings()) for status in statuses]
        gaps = [*unreadable, *gaps]
    for observer in state.observers:
        for what in observer.capped():
            rules = setup.rules_on(observer)
            limits += [Limit.on_subjects(what, rule.id, rule.level) for rule in rules] or [Limit(what)]
        whole += observer.conclude()
    for subject, seen in whole:
        ledger.record_whole(subject, seen)

    found = _gaps_in_captures(state)
    too_many = dict.fromkeys(limit.what for limit in limits)
    found += [(Gap(f"room to remember all {what}", "too many"), Sightings()) for what in too_many]
    found += [(gap, Sightings()) for gap in gaps]
    if not found and ledger.rulebook.rules and ledger.tally().is_empty:
        found.append((Gap("an exchange that a selected rule applies to", "none"), Sightings()))
    facts = [(CoverageFacts((gap,), operation=""), seen) for gap, seen in found]
    for subject, seen in facts or [(CoverageFacts((), operation=""), Sightings())]:
        whole.append((subject, seen))
        ledger.record_whole(subject, seen)

    if state.malformed.overflowed:
        limits.append(TOO_MANY_MALFORMED)
    wording = [f"expected {gap.what}: {gap.problem}" for gap, _ in found]
    ignored = Ignored(**state.ignored) if state.ignored.total() else None
    coverage = Coverage(
        not found,
        gaps=wording,
        limits=tuple(limits),
        exchanges=_exchange_counts(state),
        contract=contract,
        ignored=ignored,
        passed_over=sorted(state.passed_over),
        excused=dict(sorted(state.excused.items())),
    )
    report = ledger.report(coverage, locate := state.locator(), setup.may_print)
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
    refused = state.ignored["refused_by_proxy"]  # they were never written to a capture
    total = refused + sum(piece.records for piece in state.pieces.values())
    ignored, malformed = state.ignored.total(), state.malformed_count
    return ExchangeCounts(total, total - ignored - malformed, ignored, malformed)


def _with_lines(report: Report, setup: Setup) -> Report:
    """Add the contract's line numbers. That means reading it again, so confirmations go without."""
    if not (matcher := setup.matcher):
        return report
    placed, findings = matcher.with_lines(report.findings + report.unverified), len(report.findings)
    return replace(report, findings=placed[:findings], unverified=placed[findings:])
