"""What a run concluded of each exchange, so that two runs on the same traffic can be compared."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, Self

from wireproof import Outcome, Report
from wireproof_plugins.builtin.fix.draft import ContractDraft
from wireproof_plugins.lib.command.causes import Cause, causes_of
from wireproof_plugins.lib.fixing.case import Case, Scene, TrafficSample, sample_of
from wireproof_plugins.lib.inference.calls import SeenCalls, read_call
from wireproof_plugins.lib.inference.learner import Learner
from wireproof_plugins.lib.inference.names import NameEvidence
from wireproof_plugins.lib.inference.templates import RouteTemplate
from wireproof_plugins.lib.inference.values import Words
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs, MakeCollector
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.traffic.captures import rereadable

if TYPE_CHECKING:
    from wireproof_plugins.lib.run.setup import Setup


class Mark(NamedTuple):
    """A finding of one exchange."""

    id: str
    cause: str
    check: str
    fails: bool


class Verdicts(NamedTuple):
    passed: frozenset[str] = frozenset()
    undecided: frozenset[str] = frozenset()
    """These two hold checks."""
    found: frozenset[Mark] = frozenset()

    @classmethod
    def of(cls, outcomes: Collection[Outcome]) -> Self:
        return cls(
            frozenset(each.check for each in outcomes if each.verdict == "PASS"),
            frozenset(each.check for each in outcomes if each.verdict == "INDETERMINATE"),
            frozenset(
                Mark(each.id, each.cause, each.check, each.verdict == "FAIL")
                for each in outcomes
                if each.requirement is not None
            ),
        )

    def broken_since(self, before: "Verdicts") -> Iterator[Mark]:
        """The new failures, but for those that a settled one had kept from being judged."""
        old, new = ({each.id for each in one.found if each.fails} for one in (before, self))
        for each in self.found:
            if each.fails and each.id not in old and (each.check in before.passed or old <= new):
                yield each


class Notes:
    """The collector of `fix`. It takes eight bytes for each exchange."""

    def __init__(self) -> None:
        self.positions: defaultdict[Verdicts, array[int]] = defaultdict(partial(array, "Q"))
        self.samples = defaultdict[str, TrafficSample](TrafficSample)
        """By cause."""
        self.answers: dict[str, SeenCalls] = {}

    def add(self, placement: Placement, position: int, setup: "Setup", /) -> None:
        exchange = placement.exchange
        rulebook = setup.rules_without(exchange.excused)
        outcomes = rulebook.judge(*placement.subjects)
        self.positions[Verdicts.of(outcomes)].append(position)
        findings = [each for each in outcomes if each.requirement is not None and each.reason is None]
        is_usual = exchange.status in range(200, 300) and exchange.response.has_body is not False
        if findings or not is_usual:
            calls, _ = read_call(exchange, Words())
            if placement.match:
                self._add_answers(exchange.label, SeenCalls(calls.answers))
            for found in findings:
                sample = sample_of(placement, calls, found, rulebook.rules[found.rule].kind)
                self.samples[found.cause].merge(sample)

    def merge(self, other: Self, /) -> None:
        for verdicts, positions in other.positions.items():
            self.positions[verdicts] += positions
        for cause, sample in other.samples.items():
            self.samples[cause].merge(sample)
        for name, calls in other.answers.items():
            self._add_answers(name, calls)

    def result(self) -> Self:
        return self

    def beside(self, before: Self) -> set[tuple[Verdicts, Verdicts]]:
        """The distinct pairs of what an exchange gave before and gives now."""
        earlier = {at: verdicts for verdicts, positions in before.positions.items() for at in positions}
        nothing = Verdicts()
        pairs = {(earlier.pop(at, nothing), now) for now, each in self.positions.items() for at in each}
        return pairs | {(verdicts, nothing) for verdicts in earlier.values()}

    def _add_answers(self, name: str, calls: SeenCalls) -> None:
        self.answers[name] = self.answers.get(name, SeenCalls()).join(calls)


@dataclass(frozen=True)
class Trial:
    draft: ContractDraft
    report: Report
    notes: Notes
    scene: Scene

    @cached_property
    def findings(self) -> list[Outcome]:
        return [each for each in self.report.findings if not each.measures_coverage]

    @cached_property
    def causes(self) -> list[Cause]:
        """By their place in the contract, so that the order of the traffic never shows."""
        return sorted(causes_of(self.findings), key=_place)

    def case(self, cause: Cause) -> Case:
        return Case(cause, self.notes.samples.get(cause.example.cause) or TrafficSample(), self.scene)


def _place(cause: Cause) -> tuple[str, ...]:
    found = cause.example
    site = (found.contract.file, found.contract.pointer) if found.contract else ("", "")
    return *site, found.rule, found.observed, found.expected, found.cause


class Comparison:
    def __init__(self, before: Trial, after: Trial) -> None:
        self._before, self._after = before, after
        self._pairs: set[tuple[Verdicts, Verdicts]] = after.notes.beside(before.notes)

    @cached_property
    def broken(self) -> set[str]:
        """The causes of the failures where there was none to settle."""
        seen = {mark.id for _, now in self._pairs for mark in now.found}
        seen |= {each.id for each in self._before.report.failures}
        of_the_whole = {each.cause for each in self._after.report.failures if each.id not in seen}
        return of_the_whole | {mark.cause for old, now in self._pairs for mark in now.broken_since(old)}

    def settles(self, cause: Cause) -> bool:
        """Its findings must go, and not by moving elsewhere or by becoming doubts."""
        ids, own = {each.id for each in cause.outcomes}, cause.example.cause
        if any(each.id in ids and each.cause == own for each in self._after.findings):
            return False
        for old, now in self._pairs:
            if marks := {each for each in old.found if each.id in ids and each.cause == own}:
                is_doubted = any(each.check in now.undecided - old.undecided for each in marks)
                if is_doubted or any(each.id in ids for each in now.found - (old.found - marks)):
                    return False
        return True


class Court:
    def __init__(self, inputs: Inputs, regrade: Callable[[Report], Report]) -> None:
        self._inputs, self._regrade = inputs, regrade
        self._traffic = rereadable(inputs.open_traffic())
        self._names: NameEvidence | None = None

    def judge(self, draft: ContractDraft, *, learns: bool = False, allows_unknown: bool = False) -> Trial:
        """With `learns`, the trial also knows the operations that the contract lacks."""
        assert self._inputs.api
        api = replace(self._inputs.api, read=draft.reader())
        matcher = api.matcher
        collectors: list[MakeCollector] = [Notes]
        if learns or self._names is None:
            collectors.append(partial(Learner, matcher.router.servers, list(_templates(matcher)), wary=True))
        inputs = replace(self._inputs, api=api)
        report, (notes, *learners), *_ = run(inputs, collectors, lambda _: self._traffic())
        vocabulary = matcher.contract.vocabulary
        learned = [learner.learned(vocabulary, allows_unknown=allows_unknown) for learner in learners]
        self._names = names = self._names or learned[0].names
        undeclared = learned[0].operations if learns else ()
        scene = Scene(matcher.contract, names, notes.answers, undeclared, learns, matcher.outbound)
        return Trial(draft, self._regrade(report), notes, scene)


def _templates(matcher: Matcher) -> Iterator[RouteTemplate]:
    """A new operation under a declared path takes that path's variables."""
    for each in matcher.contract.operations:
        if each.unread is None and each.path.startswith("/") and not {"?", "#"} & set(each.path):
            yield RouteTemplate(each.path, frozenset(each.multi_segment_names()))
