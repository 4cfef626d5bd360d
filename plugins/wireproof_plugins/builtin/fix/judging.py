"""Records the verdicts that each exchange gets against a draft of a contract.

Comparing two such records shows whether an edit settled its cause, and whether it broke anything else.
"""

from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple, Self

from wireproof import Outcome, Report, Subject
from wireproof_plugins.builtin.fix.draft import ContractDraft
from wireproof_plugins.lib.command.causes import Cause, causes_of, grouped
from wireproof_plugins.lib.fixing.case import Case, ExchangeSampler, Scene, TrafficSample
from wireproof_plugins.lib.inference.calls import SeenCalls, read_answer
from wireproof_plugins.lib.subjects.placement import Placement

if TYPE_CHECKING:
    from wireproof_plugins.lib.run.setup import Setup

_EXCHANGES_REMEMBERED = 64


class ExchangeFinding(NamedTuple):
    """A finding of one exchange, reduced to what is needed to compare two runs."""

    id: str
    cause: str
    check: str
    fails: bool


class ExchangeVerdicts(NamedTuple):
    """The checks that one exchange passed, the checks that it left undecided, and its findings."""

    passed: frozenset[str] = frozenset()
    undecided: frozenset[str] = frozenset()
    findings: frozenset[ExchangeFinding] = frozenset()

    @classmethod
    def of(cls, outcomes: Collection[Outcome]) -> Self:
        return cls(
            frozenset(outcome.check for outcome in outcomes if outcome.verdict == "PASS"),
            frozenset(outcome.check for outcome in outcomes if outcome.verdict == "INDETERMINATE"),
            frozenset(
                ExchangeFinding(outcome.id, outcome.cause, outcome.check, outcome.verdict == "FAIL")
                for outcome in outcomes
                if outcome.requirement is not None
            ),
        )

    @property
    def failure_ids(self) -> set[str]:
        return {finding.id for finding in self.findings if finding.fails}

    def failures_added_since(self, before: "ExchangeVerdicts") -> Iterator[ExchangeFinding]:
        """Yield the failures that an edit brought about.

        A failure that only came to light does not count: its check did not pass before, and another
        failure of the exchange, which may have hidden it, is now gone.
        """
        old, new = before.failure_ids, self.failure_ids
        for finding in self.findings:
            if finding.fails and finding.id not in old and (finding.check in before.passed or old <= new):
                yield finding


def _judge(
    setup: "Setup", subjects: tuple[Subject, ...], excused: tuple[str, ...]
) -> tuple[ExchangeVerdicts, list[Outcome]]:
    """Return the verdicts on an exchange's subjects, and those of its findings that were not softened."""
    outcomes = setup.rules_without(excused).judge(*subjects)
    if setup.api and setup.api.name:
        outcomes = [outcome.in_api(setup.api.name) for outcome in outcomes]
    findings = [outcome for outcome in outcomes if outcome.requirement is not None and outcome.reason is None]
    return ExchangeVerdicts.of(outcomes), findings


def _remembering_judge(setup: "Setup") -> Callable[..., tuple[ExchangeVerdicts, list[Outcome]]]:
    return lru_cache(_EXCHANGES_REMEMBERED)(partial(_judge, setup))


class FixCollector:
    """Collects the verdicts of every exchange in a run, and the samples that fixers work from."""

    takes_any_order = True

    def __init__(self) -> None:
        self.positions: defaultdict[ExchangeVerdicts, array[int]] = defaultdict(partial(array, "Q"))
        """The positions of the exchanges that got each set of verdicts, at eight bytes an exchange."""
        self.samples = defaultdict[str, TrafficSample](TrafficSample)
        """The traffic behind each cause, by the cause's id."""
        self.answers: dict[str, SeenCalls] = {}
        """Each operation's responses that had a finding, were no success or had no body."""
        self._recent: deque[int] = deque(maxlen=_EXCHANGES_REMEMBERED)

    def add(self, placement: Placement, position: int, setup: "Setup", /) -> None:
        assert setup.matcher
        exchange = placement.exchange
        verdicts, findings = setup.shared(_remembering_judge)(placement.subjects, exchange.excused)
        self.positions[verdicts].append(position)
        if findings:
            sampler = ExchangeSampler(placement, setup.matcher)
            is_repeat = self._repeats_an_answer(placement)
            for finding in findings:
                kind, sample = setup.rulebook.rules[finding.rule].kind, self.samples[finding.cause]
                sample.add_calls(finding.operation, sampler.calls, was_served=sampler.was_served)
                if not (is_repeat and kind == "response_body"):
                    sample.merge(sampler.sample_of(finding, kind))
            calls = SeenCalls(sampler.calls.answers)
        elif exchange.status in range(200, 300) and exchange.response.has_body is not False:
            return
        else:
            calls, _ = read_answer(exchange)
        if placement.match:
            self._add_answers(exchange.label, calls)

    def merge(self, other: Self, /) -> None:
        for verdicts, positions in other.positions.items():
            self.positions[verdicts] += positions
        for cause, sample in other.samples.items():
            self.samples[cause].merge(sample)
        for name, calls in other.answers.items():
            self._add_answers(name, calls)

    def result(self) -> Self:
        return self

    def _repeats_an_answer(self, placement: Placement) -> bool:
        """True if a recent call to a declared operation had the same subjects and response body."""
        exchange = placement.exchange
        answer = hash((placement.subjects, exchange.excused, exchange.response.body))
        if answer in self._recent:
            return placement.match is not None
        self._recent.append(answer)
        return False

    def _add_answers(self, name: str, calls: SeenCalls) -> None:
        self.answers[name] = self.answers.get(name, SeenCalls()).join(calls)


@dataclass(frozen=True)
class JudgedDraft:
    """A draft of the contract, with the result of judging all the traffic against it."""

    draft: ContractDraft
    report: Report
    collected: FixCollector
    scene: Scene

    @cached_property
    def findings(self) -> list[Outcome]:
        return [finding for finding in self.report.findings if not finding.measures_coverage]

    @cached_property
    def causes(self) -> list[Cause]:
        """The causes, sorted by their place in the contract so that the order of the traffic never shows."""
        return sorted(causes_of(self.findings), key=_contract_order)

    def case_for(self, cause: Cause) -> Case:
        return Case(cause, self.collected.samples.get(cause.example.cause) or TrafficSample(), self.scene)

    def settled_since(self, before: Self, causes: Iterable[Cause]) -> set[str]:
        """Return the ids of those `causes` whose findings are gone, and not just moved or left undecided."""
        ids = {cause.example.cause: {outcome.id for outcome in cause.outcomes} for cause in causes}
        left = {finding.cause for finding in self.findings if finding.id in ids.get(finding.cause, ())}
        for old, new in self._verdict_pairs(before):
            meant = (finding for finding in old.findings if finding.id in ids.get(finding.cause, ()))
            for own in grouped(meant, lambda finding: finding.cause):
                is_undecided = any(finding.check in new.undecided - old.undecided for finding in own)
                unexplained = new.findings - old.findings.difference(own)
                if is_undecided or any(finding.id in ids[own[0].cause] for finding in unexplained):
                    left.add(own[0].cause)
        return ids.keys() - left

    def broken_since(self, before: Self) -> set[str]:
        """Return the ids of the causes of the failures that the edits since `before` brought about."""
        pairs = self._verdict_pairs(before)
        broken = {finding.cause for old, new in pairs for finding in new.failures_added_since(old)}
        # A failure of the traffic as a whole belongs to no exchange, so only the reports show it.
        known = {finding.id for _, new in pairs for finding in new.findings}
        known |= {failure.id for failure in before.report.failures}
        return broken | {failure.cause for failure in self.report.failures if failure.id not in known}

    def _verdict_pairs(self, before: Self) -> set[tuple[ExchangeVerdicts, ExchangeVerdicts]]:
        """Return the distinct pairs of an exchange's verdicts before and now."""
        earlier = {at: old for old, positions in before.collected.positions.items() for at in positions}
        nothing, current = ExchangeVerdicts(), self.collected.positions
        pairs = {(earlier.pop(at, nothing), new) for new, positions in current.items() for at in positions}
        return pairs | {(old, nothing) for old in earlier.values()}


def _contract_order(cause: Cause) -> tuple[str, ...]:
    finding = cause.example
    site = (finding.contract.file, finding.contract.pointer) if finding.contract else ("", "")
    if site[1].endswith(
        "/responses"
    ):  # Statuses are added in ascending order, whichever operations they span.
        site = site[0], "/paths"
    return *site, finding.rule, finding.observed, finding.expected, finding.cause
