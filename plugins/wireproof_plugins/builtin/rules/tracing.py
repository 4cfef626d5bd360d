"""Shows the facts that a rule reads, in its pack's samples or in a user's files, for `explain --facts`."""

import dataclasses
import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, Self

from msgspec.structs import replace

from wireproof import (
    Capped,
    Engine,
    Harness,
    InputError,
    Pack,
    Record,
    Rule,
    Rulebook,
    Sightings,
    Subject,
    Table,
    Unknown,
    describe_fields,
)
from wireproof_plugins.builtin.rules.reference import terminal_page
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.contract_facts.building import subjects_of
from wireproof_plugins.lib.contract_facts.kinds import LINT_SUBJECTS
from wireproof_plugins.lib.run.pipeline import run
from wireproof_plugins.lib.run.setup import Inputs, Setup
from wireproof_plugins.lib.subjects.kinds import CONTRACT_SUBJECTS, traffic_kinds
from wireproof_plugins.lib.subjects.placement import Placement

_SHOWN_OF_A_VERDICT = 5
_HIDDEN = "<hidden>"


class _FactPrinter:
    """Prints the facts of a subject that one rule reads, in the syntax of the rule language."""

    def __init__(self, rule: Rule, *, unmask: bool) -> None:
        self.rule, self._reads, self._unmask = rule, rule.reads_in_detail, unmask
        self._printable = {field.name for field in describe_fields(rule.subject) if not field.raw}

    def verdict(self, subject: Subject) -> str:
        verdicts = " and ".join(sorted({outcome.verdict for outcome in self.rule.judge(subject)}))
        return verdicts or (
            "checked in its group" if self.rule.is_in_a_group(subject) else "the rule does not apply"
        )

    def subject(self, subject: Subject) -> str:
        lines = [f"  {subject.operation or self.rule.kind}: {self.verdict(subject)}"]
        for name, field, value in self._facts_read(subject):
            if isinstance(value, tuple) and any(isinstance(item, Record) for item in value):
                lines += f"    {name} =", *(f"      {self._value(item, field)}" for item in value)
            else:
                lines.append(f"    {name} = {self._value(value, field)}")
        return "\n".join(lines)

    def _facts_read(self, record: Record) -> Iterator[tuple[str, str, Any]]:
        """Yield each field or table entry that is read: as a rule would name it, its field, and its value."""
        kind = type(record)
        for field in sorted(self._reads.fields(kind), key=kind.__struct_fields__.index):
            value = getattr(record, field)
            if isinstance(value, Table) and not self._reads.is_whole(kind, field):
                keys = self._reads.keys(kind, field)
                yield from ((f"{field}[{json.dumps(key)}]", field, value.entry(key)) for key in keys)
            else:
                yield field, field, value

    def _value(self, value: Any, path: str) -> str:
        """`path` is the dotted name of the field that holds the value. It is empty for a table's key."""
        if isinstance(value, Unknown):
            return f"unknown ({value.reason})"
        if isinstance(value, Record):
            facts = [
                f"{name} = {self._value(fact, f'{path}.{field}')}"
                for name, field, fact in self._facts_read(value)
            ]
            return f"({', '.join(facts)})" if facts else "present"
        if isinstance(value, tuple):
            return f"[{', '.join(self._value(item, path) for item in value)}]"
        if isinstance(value, dict):
            entries = (f"{self._value(key, '')}: {self._value(entry, path)}" for key, entry in value.items())
            return f"{{{', '.join(entries)}}}"
        if value is None or value is ...:
            return "none" if value is None else "any other"
        return json.dumps(value, ensure_ascii=False) if self._unmask or path in self._printable else _HIDDEN


def facts_in_samples(engine: Engine, pack: Pack, rule: Rule) -> str:
    """Show what a rule reads on its pack's sample inputs, before and after each example.

    Raw values are shown, since a sample is part of the pack and not traffic.
    """
    harness, printer, paragraphs = Harness(engine, pack), _FactPrinter(rule, unmask=True), []

    def describe(subjects: list[Subject]) -> list[str]:
        own = (subject for subject in subjects if type(subject) is rule.subject)
        return list(dict.fromkeys(printer.subject(subject) for subject in own))

    for sample in dict.fromkeys(example.baseline for example in rule.examples):
        clean = describe(harness.subjects(sample))
        paragraphs.append("\n".join([f"On the sample '{sample}':", *(clean or ["  no subject"])]))
        for example in (example for example in rule.examples if example.baseline == sample):
            changed = [text for text in describe(harness.subjects(sample, example)) if text not in clean]
            heading = f"After the {example.noun} at {example.place}:"
            paragraphs.append("\n".join([heading, *(changed or ["  nothing new in what the rule reads"])]))
    return terminal_page(*paragraphs)


class _FactsSeen:
    """A collector that keeps a few subjects of each verdict, as text, and counts them all."""

    def __init__(self, printer: _FactPrinter) -> None:
        self._printer = printer
        self.counts = Counter[str]()
        self.texts: dict[str, Capped[str, Sightings]] = {}

    def add(self, placement: Placement, position: int, _setup: Setup) -> None:
        for subject in placement.subjects:
            self.note(subject, [position])

    def note(self, subject: Subject, positions: list[int]) -> None:
        if type(subject) is self._printer.rule.subject:
            self.counts[verdict := self._printer.verdict(subject)] += 1
            self._texts_of(verdict).add(self._printer.subject(subject), Sightings(1, positions))

    def merge(self, other: Self) -> None:
        self.counts += other.counts
        for verdict, texts in other.texts.items():
            self._texts_of(verdict).merge(texts)

    def result(self) -> Self:
        return self

    def _texts_of(self, verdict: str) -> Capped[str, Sightings]:
        return self.texts.setdefault(verdict, Capped(_SHOWN_OF_A_VERDICT))


def facts_in_inputs(inputs: Inputs, pack: Pack, rule: Rule, *, unmask: bool) -> str:
    """Show what a rule reads in a contract or a capture. Raw values are hidden unless `unmask` is set."""
    is_on_a_contract = rule.kind in LINT_SUBJECTS
    _check_inputs(inputs, rule)
    printer = _FactPrinter(rule, unmask=unmask or is_on_a_contract)
    rulebook = Rulebook([replace(pack, rules=(rule,))])
    if is_on_a_contract and inputs.api:
        seen, locate = _FactsSeen(printer), None
        whole = list(subjects_of(inputs.api.matcher.contract, rulebook))
    else:
        alone = dataclasses.replace(inputs, packs=rulebook, jobs=1)
        _, [seen], whole, locate, _ = run(alone, [partial(_FactsSeen, printer)])
    for subject in whole:
        seen.note(subject, [])
    paragraphs = []
    for verdict, count in sorted(seen.counts.items()):
        lines = [f"{counted(count, 'subject')}: {verdict}"]
        for text, sightings in seen.texts[verdict].items():
            first = locate(sightings.first[0]) if locate and sightings.first else None
            lines.append(
                text.replace("\n", f" ({first.source}, entry {first.entry})\n", 1) if first else text
            )
            count -= sightings.count
        paragraphs.append("\n".join([*lines, *([f"  and {count:,} more"] if count else [])]))
    if any(_HIDDEN in paragraph for paragraph in paragraphs) and not unmask:
        paragraphs.append("Values from the traffic are hidden. --unmask prints them, credentials included.")
    return terminal_page(*paragraphs or [f"These files give no '{rule.kind}' subject."])


def _check_inputs(inputs: Inputs, rule: Rule) -> None:
    needs_contract = rule.kind in (*LINT_SUBJECTS, *CONTRACT_SUBJECTS)
    if not (needs_contract or rule.kind in traffic_kinds(inputs.engine)):
        raise InputError(f"{rule.id} checks '{rule.kind}' subjects, so use --facts without files")
    if (needs_contract or inputs.apis) and not inputs.api:
        raise InputError(f"{rule.id} needs one contract: give it before any traffic")
    if rule.kind not in LINT_SUBJECTS and not inputs.traffic:
        raise InputError(f"{rule.id} checks traffic: give a file of recorded traffic too")
