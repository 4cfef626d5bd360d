"""The mutation harness, which proves that each rule passes on a sample input and fires on its faults."""

from collections.abc import Iterator

from wireproof.documents import load_document, validate
from wireproof.errors import InputError
from wireproof.facts import Subject
from wireproof.language.faults import Fault, patched
from wireproof.outcomes import Outcome
from wireproof.packs import Pack
from wireproof.plugins import Engine
from wireproof.report import BaseCoverage, Report
from wireproof.rulebook import Rulebook
from wireproof.rules import Rule


class _RecordingRulebook(Rulebook):
    """A rulebook that keeps the subjects that it judges."""

    def __init__(self, pack: Pack) -> None:
        super().__init__([pack])
        self.subjects: dict[Subject, None] = {}

    def judge(self, *subjects: Subject) -> list[Outcome]:
        self.subjects |= dict.fromkeys(subjects)
        return super().judge(*subjects)


class Harness:
    """Runs one pack's sample inputs, clean and patched, through the real pipelines."""

    def __init__(self, engine: Engine, pack: Pack) -> None:
        manifest = pack.folder / "pack.yaml"
        validate(load_document(manifest), "pack", str(manifest))
        self.pack = pack
        self._engine = engine
        self._rulebook = Rulebook([pack])
        self._clean: dict[str, Report] = {}
        self._fired: dict[str, list[Outcome]] = {}

    def baseline_problems(self, name: str) -> list[str]:
        """Return why a sample input is not conformant. The list is empty if it is."""
        clean = self._clean_report(name)
        alarms = sorted({found.rule for found in clean.findings if found.verdict != "INFO"})
        problems = [f"{rule} fires on the unpatched baseline '{name}'" for rule in alarms]
        coverage = BaseCoverage.of(clean)
        if not coverage.complete:  # a part of the sample that is never read proves nothing
            gaps = "".join(f" ({gap})" for gap in coverage.gaps or ())
            problems.append(f"coverage of the baseline '{name}' is incomplete{gaps}")
        return problems

    def rule_problems(self, rule: Rule) -> list[str]:
        """Return why a rule is not proven. The list is empty if it is."""
        problems = (problem for fault in rule.faults for problem in self._fault_problems(rule, fault))
        return list(dict.fromkeys(problems))

    def unproven_requirements(self, rule: Rule) -> list[str]:
        """Return one line for each `require` that none of the rule's faults breaks."""
        fired = (found for fault in rule.faults for found in self._new_findings(fault))
        broken = {found.requirement for found in fired if found.rule == rule.id}
        unbroken = (
            requirement for number, requirement in enumerate(rule.requirements) if number not in broken
        )
        return [f"no fault breaks the 'require' at {requirement.place}" for requirement in unbroken]

    def subjects(self, baseline: str, fault: Fault | None = None) -> list[Subject]:
        """Return the distinct subjects that a sample input gives, after a fault if one is given."""
        self._report(baseline, fault, recording := _RecordingRulebook(self.pack))
        return list(recording.subjects)

    def _fault_problems(self, rule: Rule, fault: Fault) -> Iterator[str]:
        clean = self._clean_report(fault.baseline)
        yield from self.baseline_problems(fault.baseline)
        if not any(passed.rule == rule.id for passed in clean.confirmations):
            yield f"it does not PASS on the baseline '{fault.baseline}'"
        fired = {found.rule for found in self._new_findings(fault)}
        place = fault.patches[0].place
        if rule.id not in fired:
            yield f"it does not fire after the fault at {place}"
        if extra := fired - fault.also - {rule.id}:
            yield f"the fault at {place} also fires {', '.join(sorted(extra))}, which 'also' does not list"
        if silent := fault.also - fired:
            yield f"the fault at {place} does not fire {', '.join(sorted(silent))}, which 'also' lists"

    def _new_findings(self, fault: Fault) -> list[Outcome]:
        """Return the findings that the patched input has and the clean one lacks."""
        if (place := fault.patches[0].place) not in self._fired:
            known = {found.id for found in self._clean_report(fault.baseline).findings}
            findings = self._report(fault.baseline, fault, self._rulebook).findings
            self._fired[place] = [found for found in findings if found.id not in known]
        return self._fired[place]

    def _clean_report(self, name: str) -> Report:
        if name not in self._clean:
            self._clean[name] = self._report(name, None, self._rulebook)
        return self._clean[name]

    def _report(self, name: str, fault: Fault | None, rulebook: Rulebook) -> Report:
        sample = self.pack.baselines[name]
        document = patched(load_document(sample.file), fault.patches if fault else ())
        try:
            return self._engine.pipelines[sample.pipeline](self._engine, rulebook, document)
        except InputError as error:
            after = f", after the fault at {fault.patches[0].place}" if fault else ""
            raise InputError(f"{sample.file}{after}: {error}") from None
