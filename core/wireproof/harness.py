"""The mutation harness. It proves that each rule does what its examples say, and that they pin it down.

Each example goes through its real pipeline once. Mutants are judged on the subjects that it gave.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

from msgspec import Struct

from wireproof.documents import load_document, validate
from wireproof.errors import InputError
from wireproof.facts import Subject
from wireproof.language.examples import Example, patched
from wireproof.ledger import Tally
from wireproof.merging import Sightings
from wireproof.mutants import Mutant, mutants_of
from wireproof.outcomes import VERDICT_OF_LEVEL, Outcome
from wireproof.packs import Pack
from wireproof.plugins import Engine
from wireproof.report import BaseCoverage, Report
from wireproof.rulebook import Rulebook
from wireproof.rules import Rule

_QUIET = {"PASS", "SKIP"}


class Survivor(Struct, frozen=True):
    """A mutant that no example notices."""

    rule: str
    """The rule that it changes. For a let or a default, this is the first rule that uses it."""
    place: str
    change: str
    missing: str
    """The example that would notice it."""


class _RecordingRulebook(Rulebook):
    """A rulebook that keeps the subjects that it judges, and the records that gave them."""

    def __init__(self, pack: Pack) -> None:
        super().__init__([pack])
        self.judged: list[tuple[tuple[Subject, ...], Sightings]] = []
        self.counted: list[tuple[tuple[Subject, ...], Sightings]] = []

    def judge(self, *subjects: Subject) -> list[Outcome]:
        self.judged.append((subjects, Sightings()))
        return super().judge(*subjects)

    def judge_counted(self, subjects: tuple[Subject, ...], seen: Sightings) -> list[Outcome]:
        self.counted.append((subjects, seen.copy()))
        return super().judge(*subjects)


class _Trial:
    """What a pipeline made of one sample input, clean or patched."""

    def __init__(self, report: Report, records: Sequence[tuple[tuple[Subject, ...], Sightings]]) -> None:
        self.report, self.records = report, records
        self.subjects = dict.fromkeys(subject for subjects, _ in records for subject in subjects)

    def reported(self, rule: Rule) -> list[Outcome]:
        """Return the rule's outcomes in the pipeline's report."""
        return [outcome for outcome in self.report.outcomes if outcome.rule == rule.id]

    def replayed(self, rulebook: Rulebook) -> list[Outcome]:
        """Return the outcomes that another rulebook gives on the same subjects."""
        if not rulebook.grouped:
            return rulebook.judge(*self.subjects)
        tally = Tally()
        for subjects, seen in self.records:
            tally.judge(rulebook, subjects, seen)
        return [outcome for outcome, _ in tally.concluded(rulebook).counted()]


_OutcomesIn = Callable[[_Trial], list[Outcome]]
"""Gives one rule's outcomes in a trial."""


class Harness:
    """Runs one pack's sample inputs, clean and patched, through the real pipelines."""

    def __init__(self, engine: Engine, pack: Pack) -> None:
        manifest = pack.folder / "pack.yaml"
        validate(load_document(manifest), "pack", str(manifest))
        self.pack = pack
        self._engine = engine
        self._rulebook = _RecordingRulebook(pack)
        self._documents: dict[str, Any] = {}
        self._trials: dict[tuple[str, str], _Trial] = {}
        self._replay_problems = cache(self._problems_of_replay)

    def baseline_problems(self, name: str) -> list[str]:
        """Return why a sample input is not conformant. The list is empty if it is."""
        clean = self._trial(name).report
        alarms = sorted({found.rule for found in clean.findings if found.verdict != "INFO"})
        problems = [f"{rule} fires on the unpatched baseline '{name}'" for rule in alarms]
        coverage = BaseCoverage.of(clean)
        if not coverage.complete:  # a part of the sample that is never read proves nothing
            gaps = "".join(f" ({gap})" for gap in coverage.gaps or ())
            problems.append(f"coverage of the baseline '{name}' is incomplete{gaps}")
        return problems

    def rule_problems(self, rule: Rule) -> list[str]:
        """Return why a rule is not proven. The list is empty if it is."""
        problems = [
            *(problem for example in rule.examples for problem in self.baseline_problems(example.baseline)),
            *self._own_problems(rule, partial(_Trial.reported, rule=rule)),
            *(problem for fault in rule.faults for problem in self._side_effects(rule, fault)),
        ]
        return list(dict.fromkeys(problems))

    def unproven_requirements(self, rule: Rule) -> list[str]:
        """Return one line for each `require` that none of the rule's faults breaks."""
        return list(self._unproven(rule, partial(_Trial.reported, rule=rule)))

    def survivors(self, rule: Rule) -> tuple[int, list[Survivor]]:
        """Return the number of a rule's mutants, and those that no example of the pack notices.

        The mutants of a let or a default count for the first rule that uses it.
        """
        tried = [(mutant, self._is_noticed(mutant)) for mutant in self._mutants if mutant.rules[0] == rule.id]
        survivors = [
            Survivor(rule.id, mutant.place, mutant.change, mutant.missing)
            for mutant, noticed in tried
            if noticed is False and mutant.loads()
        ]
        return sum(noticed is True for _, noticed in tried) + len(survivors), survivors

    def subjects(self, baseline: str, fault: Example | None = None) -> list[Subject]:
        """Return the distinct subjects of a sample input, after a fault or a near miss if one is given."""
        return list(self._trial(baseline, fault).subjects)

    @cached_property
    def _mutants(self) -> list[Mutant]:
        return list(mutants_of(self.pack))

    def _is_noticed(self, mutant: Mutant) -> bool | None:
        """True if `selftest --strict` would miss a rule of the mutant, and `None` if it does not compile."""
        rulebooks = {}
        for check in (self._own_objections, self._other_objections):  # the first is quicker and likelier
            for rule in mutant.rules:
                if rule not in rulebooks:
                    rulebooks[rule] = mutant.rulebook(rule)
                if (rulebook := rulebooks[rule]) is None:
                    return None
                problems = check(rulebook.rules[rule], cache(partial(_Trial.replayed, rulebook=rulebook)))
                if any(problem not in self._replay_problems(rule, check) for problem in problems):
                    return True
        return False

    def _problems_of_replay(
        self, rule_id: str, check: Callable[[Rule, _OutcomesIn], Iterator[str]]
    ) -> set[str]:
        """Return what a check says of the unchanged rule, since a pipeline may add to its verdicts."""
        rule = self._rulebook.rules[rule_id]
        rulebook = Rulebook([replace(self.pack, rules=(rule,))])
        return set(check(rule, cache(partial(_Trial.replayed, rulebook=rulebook))))

    def _own_objections(self, rule: Rule, outcomes: _OutcomesIn) -> Iterator[str]:
        """Yield what the rule's examples, and the baselines that they patch, hold against it."""
        for name in dict.fromkeys(example.baseline for example in rule.examples):
            yield from self._alarms(name, outcomes)
        yield from self._own_problems(rule, outcomes)
        yield from self._unproven(rule, outcomes)

    def _other_objections(self, rule: Rule, outcomes: _OutcomesIn) -> Iterator[str]:
        """Yield what the pack's baselines, and the faults of its other rules, hold against the rule."""
        for name in self.pack.baselines:
            yield from self._alarms(name, outcomes)
        for fault in (fault for other in self.pack.rules if other.id != rule.id for fault in other.faults):
            if bool(self._new_findings(fault, outcomes)) != (rule.id in fault.also):
                yield f"the 'also' of the fault at {fault.place} is wrong"

    def _alarms(self, name: str, outcomes: _OutcomesIn) -> Iterator[str]:
        if any(outcome.verdict in ("FAIL", "WARN") for outcome in outcomes(self._trial(name))):
            yield f"it fires on the unpatched baseline '{name}'"

    def _own_problems(self, rule: Rule, outcomes: _OutcomesIn) -> Iterator[str]:
        """Yield each way in which the rule does not do what its own examples say."""
        given: set[str] = set()
        for fault in rule.faults:
            if not any(outcome.verdict == "PASS" for outcome in outcomes(self._trial(fault.baseline))):
                yield f"it does not PASS on the baseline '{fault.baseline}'"
            findings = {found.id: found.verdict for found in self._new_findings(fault, outcomes)}
            verdicts: set[str] = set(findings.values())
            given |= verdicts
            if findings and fault.count not in (0, len(findings)):
                yield f"the fault at {fault.place} states {fault.count} findings, and it gives {len(findings)}"
            if not (verdicts or fault.verdict):
                yield f"it does not fire after the fault at {fault.place}"
            elif fault.verdict:
                verdicts = verdicts or self._verdicts_on_change(rule, fault, outcomes)
                if verdicts - _QUIET != {fault.verdict}:
                    yield f"it {_describe(verdicts)} after the fault at {fault.place}, not {fault.verdict}"
        for near in rule.near_misses:
            verdicts = self._verdicts_on_change(rule, near, outcomes)
            if verdicts - _QUIET or (near.verdict and verdicts != {near.verdict}):
                stated = f", not {near.verdict}" if near.verdict else ""
                yield f"it {_describe(verdicts)} on the near miss at {near.place}{stated}"
            elif self._subjects_of(rule, near) == self._subjects_of(rule, near, clean=True):
                yield f"the near miss at {near.place} changes no '{rule.kind}' subject"
        verdict = VERDICT_OF_LEVEL[rule.level]
        if verdict not in given and (given or all(fault.verdict == "INDETERMINATE" for fault in rule.faults)):
            yield f"no fault makes it {verdict}"

    def _unproven(self, rule: Rule, outcomes: _OutcomesIn) -> Iterator[str]:
        broken = {found.requirement for fault in rule.faults for found in self._new_findings(fault, outcomes)}
        for number, requirement in enumerate(rule.requirements):
            if number not in broken:
                yield f"no fault breaks the 'require' at {requirement.place}"

    def _side_effects(self, rule: Rule, fault: Example) -> Iterator[str]:
        """Yield how the other rules that a fault fires differ from its `also`."""
        fired = {found.rule for found in self._new_findings(fault, lambda trial: list(trial.report.findings))}
        if extra := ", ".join(sorted(fired - fault.also - {rule.id})):
            yield f"the fault at {fault.place} also fires {extra}, which 'also' does not list"
        if silent := ", ".join(sorted(fault.also - fired)):
            yield f"the fault at {fault.place} does not fire {silent}, which 'also' lists"

    def _new_findings(self, example: Example, outcomes: _OutcomesIn) -> list[Outcome]:
        """Return the findings that the patched input has and the clean one lacks."""
        known = {outcome.id for outcome in outcomes(self._trial(example.baseline))}
        return [
            outcome
            for outcome in outcomes(self._trial(example.baseline, example))
            if outcome.verdict not in ("PASS", "INDETERMINATE") and outcome.id not in known
        ]

    def _verdicts_on_change(self, rule: Rule, example: Example, outcomes: _OutcomesIn) -> set[str]:
        """Return the rule's verdicts on the subjects that an example changes. A group is judged whole."""
        trial = self._trial(example.baseline, example)
        if rule.grouping:
            known = {outcome.id for outcome in outcomes(self._trial(example.baseline))}
            judged = [
                outcome for outcome in outcomes(trial) if outcome.verdict == "PASS" or outcome.id not in known
            ]
        else:
            changed = self._subjects_of(rule, example) - self._subjects_of(rule, example, clean=True)
            judged = [outcome for subject in changed for outcome in rule.judge(subject)]
        return {outcome.verdict for outcome in judged} or {"SKIP"}

    def _subjects_of(self, rule: Rule, example: Example, *, clean: bool = False) -> set[Subject]:
        trial = self._trial(example.baseline, None if clean else example)
        return {subject for subject in trial.subjects if type(subject) is rule.subject}

    def _trial(self, name: str, example: Example | None = None) -> _Trial:
        if (key := (name, example.place if example else "")) not in self._trials:
            sample, rulebook = self.pack.baselines[name], self._rulebook
            if name not in self._documents:
                self._documents[name] = load_document(sample.file)
            document = patched(self._documents[name], example.patches if example else ())
            rulebook.judged, rulebook.counted = [], []
            try:
                report = self._engine.pipelines[sample.pipeline](self._engine, rulebook, document)
            except InputError as error:
                after = f", after the {example.noun} at {example.place}" if example else ""
                raise InputError(f"{sample.file}{after}: {error}") from None
            # A pipeline need not use a ledger.
            self._trials[key] = _Trial(report, rulebook.counted or rulebook.judged)
        return self._trials[key]


def _describe(verdicts: set[str]) -> str:
    return "does not apply" if verdicts == {"SKIP"} else f"gives {' and '.join(sorted(verdicts))}"
