"""Runs a pack's sample inputs, clean and patched, through their pipelines, and keeps what each one gave."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from wireproof.documents import load_document
from wireproof.errors import InputError
from wireproof.facts import Subject
from wireproof.language.examples import Example, patched
from wireproof.ledger import Tally
from wireproof.merging import Sightings
from wireproof.outcomes import Outcome
from wireproof.packs import Pack
from wireproof.plugins import Engine
from wireproof.report import Report
from wireproof.rulebook import Rulebook

Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Works like the built-in `map`, perhaps in other processes."""
_Records = list[tuple[tuple[Subject, ...], Sightings]]


class Trial:
    """The report and the subjects that a pipeline made of one input."""

    def __init__(self, report: Report, records: _Records) -> None:
        self.report, self.records = report, records
        self.subjects = list(dict.fromkeys(subject for subjects, _ in records for subject in subjects))
        self.outcomes: defaultdict[str, list[Outcome]] = defaultdict(list)
        """The outcomes of the report, by rule."""
        for outcome in report.outcomes:
            self.outcomes[outcome.rule].append(outcome)

    def replayed(self, rulebook: Rulebook) -> list[Outcome]:
        """Return the outcomes that another rulebook gives on the same subjects."""
        if not rulebook.grouped:
            return rulebook.judge(*self.subjects)
        tally = Tally()
        for subjects, seen in self.records:
            tally.judge(rulebook, subjects, seen)
        return [outcome for outcome, _ in tally.concluded(rulebook).counted()]


class _RecordingRulebook(Rulebook):
    """A rulebook that keeps the subjects that it judges, and the records that gave them."""

    def __init__(self, pack: Pack) -> None:
        super().__init__([pack])
        self.fingerprints = {}  # a mutant may tell apart subjects that look alike to the pack
        self.judged: _Records = []
        self.counted: _Records = []

    def judge(self, *subjects: Subject) -> list[Outcome]:
        self.judged.append((subjects, Sightings()))
        return super().judge(*subjects)

    def judge_counted(self, subjects: tuple[Subject, ...], seen: Sightings) -> list[Outcome]:
        self.counted.append((subjects, seen.copy()))
        return super().judge(*subjects)


class Trials:
    """The trials of one pack. Each input is run once, however many rules have it as an example."""

    def __init__(self, engine: Engine, pack: Pack) -> None:
        self._engine, self._pack = engine, pack
        self._rulebook = _RecordingRulebook(pack)
        self._documents: dict[str, Any] = {}
        self._done: dict[str | tuple[str, str], Trial] = {}
        self._distinct: dict[Subject, Subject] = {}

    def __getitem__(self, given: str | Example) -> Trial:
        """Return the trial of an example, or of the unpatched baseline with this name."""
        if _key(given) not in self._done:
            self._keep(given, *self._run(given))
        return self._done[_key(given)]

    def run_all(self, map_over: Map) -> None:
        """Run every input now, and not when it is first asked for."""
        # One sample of each pipeline runs here, so that other processes inherit what it imports and caches.
        for name in {sample.pipeline: name for name, sample in self._pack.baselines.items()}.values():
            self._keep(name, *self._run(name))
        examples = (example for rule in self._pack.rules for example in rule.examples)
        every: list[str | Example] = [*self._pack.baselines, *examples]
        distinct = {_key(given): given for given in every}
        inputs = [given for key, given in distinct.items() if key not in self._done]
        for given, result in zip(inputs, map_over(self._run, inputs), strict=True):
            self._keep(given, *result)

    def _keep(self, given: str | Example, report: Report, records: _Records) -> None:
        # Most subjects recur in many trials, and one object for each makes them quick to look up.
        shared = [
            (tuple(self._distinct.setdefault(subject, subject) for subject in subjects), seen)
            for subjects, seen in records
        ]
        self._done[_key(given)] = Trial(report, shared)

    def _run(self, given: str | Example) -> tuple[Report, _Records]:
        name, patches = (given, ()) if isinstance(given, str) else (given.baseline, given.patches)
        sample, rulebook = self._pack.baselines[name], self._rulebook
        if name not in self._documents:
            self._documents[name] = load_document(sample.file)
        document = patched(self._documents[name], patches)
        rulebook.judged, rulebook.counted = [], []
        try:
            report = self._engine.pipelines[sample.pipeline](self._engine, rulebook, document)
        except InputError as error:
            after = "" if isinstance(given, str) else f", after the {given.noun} at {given.place}"
            raise InputError(f"{sample.file}{after}: {error}") from None
        return report, rulebook.counted or rulebook.judged  # a pipeline need not use a ledger


def _key(given: str | Example) -> str | tuple[str, str]:
    return given if isinstance(given, str) else (given.baseline, given.change)
