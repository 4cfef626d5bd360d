"""Judges the same traffic against one draft of a contract after another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

from wireproof import Outcome, Report
from wireproof_plugins.builtin.fix.draft import Draft
from wireproof_plugins.builtin.fix.verdicts import Notes, Verdicts
from wireproof_plugins.lib.command.causes import Cause, causes_of
from wireproof_plugins.lib.fixing.case import Case, Scene
from wireproof_plugins.lib.fixing.samples import Sample
from wireproof_plugins.lib.learning.learner import Learner
from wireproof_plugins.lib.learning.names import Names
from wireproof_plugins.lib.learning.templating import Template
from wireproof_plugins.lib.matching.matcher import Matcher
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs, MakeCollector
from wireproof_plugins.lib.traffic.captures import rereadable


@dataclass(frozen=True)
class Trial:
    draft: Draft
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
        return Case(cause, self.notes.samples.get(cause.example.cause) or Sample(), self.scene)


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
        self._names: Names | None = None

    def judge(self, draft: Draft, *, learns: bool = False, allows_unknown: bool = False) -> Trial:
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


def _templates(matcher: Matcher) -> Iterator[Template]:
    """A new operation under a declared path takes that path's variables."""
    for each in matcher.contract.operations:
        if each.unread is None and each.path.startswith("/") and not {"?", "#"} & set(each.path):
            yield Template(each.path, frozenset(each.multi_segment_names()))
