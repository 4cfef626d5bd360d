"""The mutation harness. It proves that each rule does what its examples say, and that they pin it down.

Each example goes through its real pipeline once. Mutants are judged on the subjects that it gave.
"""

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from wireproof.documents import load_document, validate
from wireproof.facts import Subject
from wireproof.language.examples import Example
from wireproof.mutants import Mutant, mutants_of
from wireproof.outcomes import VERDICT_OF_LEVEL, Outcome
from wireproof.packs import Pack
from wireproof.plugins import Engine
from wireproof.report import BaseCoverage
from wireproof.rulebook import Rulebook
from wireproof.rules import Rule
from wireproof.trials import Map, Trial, Trials

_QUIET = {"PASS", "SKIP"}


class Survivor(Struct, frozen=True):
    """A mutant that no example notices."""

    rule: str
    """The rule that it changes. For a let or a default, this is the first rule that uses it."""
    place: str
    change: str
    missing: str
    """The example that would notice it."""


class _RuleProof:
    """Tests one rule, as written or mutated, on the examples of its pack. Methods yield what is wrong."""

    def __init__(self, rule: Rule, trials: Trials, outcomes: Callable[[Trial], list[Outcome]]) -> None:
        self._rule, self._trials = rule, trials
        self._outcomes = cache(outcomes)

    @classmethod
    def by_replay(cls, rulebook: Rulebook, trials: Trials) -> Self:
        [rule] = rulebook.rules.values()
        return cls(rule, trials, lambda trial: trial.replayed(rulebook))

    def own_examples(self) -> Iterator[str]:
        given: set[str] = set()
        for fault in self._rule.faults:
            given |= {found.verdict for found in self.new_findings(fault)}
            yield from self._fault_problems(fault)
        for near in self._rule.near_misses:
            yield from self._near_miss_problems(near)
        verdict = VERDICT_OF_LEVEL[self._rule.level]
        are_all_undecided = all(fault.verdict == "INDETERMINATE" for fault in self._rule.faults)
        if verdict not in given and (given or are_all_undecided):
            yield f"no fault makes it {verdict}"

    def unproven_requirements(self) -> Iterator[str]:
        broken = {found.requirement for fault in self._rule.faults for found in self.new_findings(fault)}
        for number, requirement in enumerate(self._rule.requirements):
            if number not in broken:
                yield f"no fault breaks the 'require' at {requirement.place}"

    def also_problems(self, fault: Example) -> Iterator[str]:
        """Yield a problem if the fault of another rule is wrong about this one."""
        if bool(self.new_findings(fault)) != (self._rule.id in fault.also):
            yield f"the 'also' of the fault at {fault.place} is wrong"

    def new_findings(self, example: Example) -> list[Outcome]:
        return [found for found in self._new_outcomes(example) if found.verdict != "INDETERMINATE"]

    def alarms(self, baseline: str) -> Iterator[str]:
        if any(outcome.verdict in ("FAIL", "WARN") for outcome in self._outcomes(self._trials[baseline])):
            yield f"it fires on the sample '{baseline}' before any fault"

    def _fault_problems(self, fault: Example) -> Iterator[str]:
        if not any(outcome.verdict == "PASS" for outcome in self._outcomes(self._trials[fault.baseline])):
            yield f"it does not PASS on the sample '{fault.baseline}'"
        fired: set[str] = {found.verdict for found in self.new_findings(fault)}
        if fault.verdict and (verdicts := fired or self._verdicts_on_change(fault)) - _QUIET != {
            fault.verdict
        }:
            yield f"it {_describe(verdicts)} after the fault at {fault.place}, not {fault.verdict}"
        elif not fired and fault.verdict != "INDETERMINATE":
            yield f"it does not fire after the fault at {fault.place}"
        elif fault.count and fault.count != (count := len(self._new_outcomes(fault))):
            yield f"the fault at {fault.place} states a count of {fault.count}, but gives {count}"

    def _near_miss_problems(self, near: Example) -> Iterator[str]:
        verdicts = self._verdicts_on_change(near)
        if self._subjects(near) == self._subjects(near.baseline):
            yield f"the near miss at {near.place} changes no '{self._rule.kind}' subject"
        elif verdicts - _QUIET or (near.verdict and verdicts != {near.verdict}):
            stated = f", not {near.verdict}" if near.verdict else ""
            yield f"it {_describe(verdicts)} on the near miss at {near.place}{stated}"

    def _new_outcomes(self, example: Example) -> list[Outcome]:
        """Return the findings and undecided checks that the patched input has and the clean one lacks."""
        known = {outcome.id for outcome in self._outcomes(self._trials[example.baseline])}
        after = {outcome.id: outcome for outcome in self._outcomes(self._trials[example])}
        return [
            outcome for outcome in after.values() if outcome.verdict != "PASS" and outcome.id not in known
        ]

    def _verdicts_on_change(self, example: Example) -> set[str]:
        """Return the rule's verdicts on the subjects that an example changes. Groups are judged whole."""
        if self._rule.grouping:
            passes = (passed for passed in self._outcomes(self._trials[example]) if passed.verdict == "PASS")
            judged = [*passes, *self._new_outcomes(example)]
        else:
            changed = self._subjects(example) - self._subjects(example.baseline)
            judged = [outcome for subject in changed for outcome in self._rule.judge(subject)]
        return {outcome.verdict for outcome in judged} or {"SKIP"}

    def _subjects(self, given: str | Example) -> set[Subject]:
        return {subject for subject in self._trials[given].subjects if type(subject) is self._rule.subject}


_Check = Callable[[_RuleProof], Iterator[str]]


class Harness:
    """Proves the rules of one pack."""

    def __init__(self, engine: Engine, pack: Pack) -> None:
        manifest = pack.folder / "pack.yaml"
        validate(load_document(manifest), "pack", str(manifest))
        self.pack = pack
        self._rules = {rule.id: rule for rule in pack.rules}
        self._trials = Trials(engine, pack)
        self._unchanged = cache(self._replay)

    def prepare(self, map_over: Map) -> None:
        """Run all the examples now, with a function like `map` that may share them among processes."""
        self._trials.run_all(map_over)

    def baseline_problems(self, name: str) -> list[str]:
        """Return why a sample input is not conformant. The list is empty if it is."""
        clean = self._trials[name].report
        alarms = sorted({found.rule for found in clean.findings if found.verdict != "INFO"})
        problems = [f"{rule} fires on the sample '{name}' before any fault" for rule in alarms]
        coverage = BaseCoverage.of(clean)
        if not coverage.complete:  # a part of the sample that is never read proves nothing
            gaps = "".join(f" ({gap})" for gap in coverage.gaps or ())
            problems.append(f"coverage of the sample '{name}' is incomplete{gaps}")
        return problems

    def rule_problems(self, rule: Rule) -> list[str]:
        """Return why a rule is not proven. The list is empty if it is."""
        baselines = dict.fromkeys(example.baseline for example in rule.examples)
        problems = [
            *(problem for name in baselines for problem in self.baseline_problems(name)),
            *self._reported(rule).own_examples(),
            *(problem for fault in rule.faults for problem in self._side_effects(rule, fault)),
        ]
        return list(dict.fromkeys(problems))

    def unproven_requirements(self, rule: Rule) -> list[str]:
        """Return one line for each `require` that none of the rule's faults breaks."""
        return list(self._reported(rule).unproven_requirements())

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
        return list(self._trials[fault or baseline].subjects)

    def _reported(self, rule: Rule) -> _RuleProof:
        return _RuleProof(rule, self._trials, lambda trial: trial.outcomes[rule.id])

    def _replay(self, rule: str) -> _RuleProof:
        return _RuleProof.by_replay(Rulebook([replace(self.pack, rules=(self._rules[rule],))]), self._trials)

    def _side_effects(self, rule: Rule, fault: Example) -> Iterator[str]:
        """Yield how the other rules that a fault fires differ from its `also`."""
        known = {found.id for found in self._trials[fault.baseline].report.findings}
        fired = {found.rule for found in self._trials[fault].report.findings if found.id not in known}
        if extra := ", ".join(sorted(fired - fault.also - {rule.id})):
            yield f"the fault at {fault.place} also fires {extra}, which 'also' does not list"
        if silent := ", ".join(sorted(fault.also - fired)):
            yield f"the fault at {fault.place} does not fire {silent}, which 'also' lists"

    @cached_property
    def _mutants(self) -> list[Mutant]:
        return list(mutants_of(self.pack))

    def _is_noticed(self, mutant: Mutant) -> bool | None:
        """True if `selftest --strict` would fail on the mutant, and `None` if the mutant does not compile.

        A problem that the unchanged rule has too does not count.
        """
        proofs: dict[str, _RuleProof] = {}
        for checks in (self._own_checks, self._other_checks):  # the quicker and likelier ones first
            for rule in mutant.rules:
                if rule not in proofs:
                    if (rulebook := mutant.rulebook(rule)) is None:
                        return None
                    proofs[rule] = _RuleProof.by_replay(rulebook, self._trials)
                for check in checks(self._rules[rule]):
                    if any(problem not in check(self._unchanged(rule)) for problem in check(proofs[rule])):
                        return True
        return False

    def _own_checks(self, rule: Rule) -> Iterator[_Check]:
        for name in dict.fromkeys(example.baseline for example in rule.examples):
            yield partial(_RuleProof.alarms, baseline=name)
        yield _RuleProof.own_examples
        yield _RuleProof.unproven_requirements

    def _other_checks(self, rule: Rule) -> Iterator[_Check]:
        for name in self.pack.baselines:
            yield partial(_RuleProof.alarms, baseline=name)
        for fault in (fault for other in self.pack.rules if other is not rule for fault in other.faults):
            yield partial(_RuleProof.also_problems, fault=fault)


def _describe(verdicts: set[str]) -> str:
    return "does not apply" if verdicts == {"SKIP"} else f"gives {' and '.join(sorted(verdicts))}"
