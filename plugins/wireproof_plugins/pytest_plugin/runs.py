"""Judges a suite's calls, with one run for each contract, and joins the runs into one report."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from wireproof import EVIDENCE_KEPT, Evidence, Outcome, Report
from wireproof_plugins.lib.openapi.servers import without_spare_port
from wireproof_plugins.lib.run.coverage import Coverage, ExchangeCounts, Ignored, Unclaimed, join_coverage
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.lib.run.provenance import Provenance
from wireproof_plugins.lib.traffic.observer import Gap
from wireproof_plugins.pytest_plugin.judge import SuiteJudge
from wireproof_plugins.pytest_plugin.messages import RecordedCall


class _LoggedCall(NamedTuple):
    part: int
    contract: str | None
    needs_snapshot: bool
    operation: str = ""
    test: str = ""


class SuiteRuns:
    """The runs of a suite. There are several only if its tests call apps that have different contracts."""

    def __init__(self, judge: SuiteJudge, source: str = "") -> None:
        self._judge, self._source = judge, source
        self._runs: dict[str, LiveRun] = {}
        self._log: list[_LoggedCall] = []
        self._ignored = Counter[str]()

    def judge(self, entry: RecordedCall, part: int | None = None) -> list[Outcome]:
        """Return the outcomes of one call. Only a call that has a `part` can be in the report's evidence."""
        outcomes = []
        if entry.contract is None:
            self._ignored["left_out_by_app" if entry.reached_an_app else "other_origin"] += 1
        else:
            contract = self._judge.contracts[entry.contract]
            outcomes = contract.feed(self._run_of(entry.contract), entry, self._source, part)
        if part is not None:
            called = (outcomes[0].operation, outcomes[0].evidence[0].test) if outcomes else ()
            self._log.append(_LoggedCall(part, entry.contract, entry.needs_snapshot, *called))
        return outcomes

    def busiest_first(self) -> list[str]:
        """Return the keys of the contracts, by how many different calls and then how many calls each got."""
        calls = Counter(call.contract for call in self._log)
        operations = Counter(key for key, _ in {(call.contract, call.operation) for call in self._log})
        return sorted(self._judge.contracts, key=lambda key: (-operations[key], -calls[key], key))

    def tests_that_need_snapshots(self) -> dict[str, str]:
        """Return, by each contract's key, the first test that calls it and does not excuse its changes."""
        needing = (call for call in reversed(self._in_suite_order()) if call.needs_snapshot)
        return {call.contract: call.test for call in needing if call.contract is not None}

    def callers(self, key: str) -> dict[str, list[Evidence]]:
        """Return the first call of each test to each operation of a contract."""
        firsts: dict[str, dict[str, Evidence]] = defaultdict(dict)
        for entry, call in enumerate(self._in_suite_order()):
            if call.contract == key:
                firsts[call.operation].setdefault(call.test, Evidence(self._source, entry, call.test))
        return {operation: list(tests.values()) for operation, tests in firsts.items()}

    def report(self, main: str, gaps: Iterable[Gap]) -> Report:
        """Return the outcomes of every run. The operations in its coverage are those of `main`."""
        for gap in sorted(gaps, key=lambda gap: (gap.what, gap.problem)):
            self._run_of(main).add_gap(gap)
        entries = defaultdict[str | None, list[int]](list)
        for entry, call in enumerate(self._in_suite_order()):
            entries[call.contract].append(entry)
        keys = main, *sorted(self._runs.keys() - {main})
        reports = [_renumbered(self._run_of(key).report(), entries[key]) for key in keys]
        report = join_reports(*reports)
        never_fed = ExchangeCounts(self._ignored.total(), 0, self._ignored.total(), 0)
        coverage = join_coverage(
            Coverage.of(report), Coverage(True, exchanges=never_fed, ignored=Ignored(**self._ignored))
        )
        return _repeatable(report.with_coverage(_without_spare_ports(coverage)))

    def _run_of(self, key: str) -> LiveRun:
        if key not in self._runs:
            self._runs[key] = self._judge.contracts[key].new_run()
        return self._runs[key]

    def _in_suite_order(self) -> list[_LoggedCall]:
        return sorted(self._log, key=lambda call: call.part)


def join_reports(first: Report, *others: Report) -> Report:
    """Return the first report with the outcomes, the packs, the gaps and the counts of the others too."""
    outcomes = {outcome.id: outcome for outcome in first.outcomes}
    for outcome in (outcome for report in others for outcome in report.outcomes):
        if same := outcomes.get(outcome.id):
            firsts = sorted((*same.evidence, *outcome.evidence), key=lambda seen: seen.entry)
            outcome = replace(same, count=same.count + outcome.count, evidence=tuple(firsts[:EVIDENCE_KEPT]))
        outcomes[outcome.id] = outcome
    packs = dict.fromkeys(pack for report in (first, *others) for pack in report.packs)
    coverage = join_coverage(*map(Coverage.of, (first, *others)))
    return replace(first, packs=tuple(packs)).with_coverage(coverage).with_outcomes(outcomes.values())


def _renumbered(report: Report, entries: Sequence[int]) -> Report:
    """Number the evidence as the capture does, which also holds the calls that this run never got."""

    def moved(seen: Evidence) -> Evidence:
        return replace(seen, entry=entries[seen.entry])

    return report.with_outcomes(
        replace(outcome, evidence=tuple(map(moved, outcome.evidence))) for outcome in report.outcomes
    )


def _repeatable(report: Report) -> Report:
    """Leave out the times and ports that differ in each run of a suite. Test names tell shards apart."""
    run = Provenance.of(report)
    apis = {
        name: replace(
            own,
            presumed_origins=sorted(set(map(without_spare_port, own.presumed_origins))),
            doubted_origins=sorted(set(map(without_spare_port, own.doubted_origins))),
        )
        for name, own in run.apis.items()
    }
    return replace(run, apis=apis, clock=0).attached_to(report)


def _without_spare_ports(coverage: Coverage) -> Coverage:
    contract, others = coverage.contract, Counter[str]()
    if not contract:
        rows = Counter[Unclaimed]()
        for row in coverage.unclaimed:
            rows[replace(row, origin=without_spare_port(row.origin), count=0)] += row.count
        unclaimed = [replace(row, count=count) for row, count in rows.most_common()]
        apis = {name: _without_spare_ports(own) for name, own in coverage.apis.items()}
        return replace(coverage, apis=apis, unclaimed=unclaimed)
    for origin, count in contract.other_origins.items():
        others[without_spare_port(origin)] += count
    stable = replace(
        contract,
        origins=sorted(set(map(without_spare_port, contract.origins))),
        other_origins=dict(others.most_common()),
        suggested_servers=sorted(set(map(without_spare_port, contract.suggested_servers))),
    )
    return replace(coverage, contract=stable)
