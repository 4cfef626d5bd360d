"""`explain --facts`: what a rule reads on its pack's baselines.

Raw values show here, since a baseline is part of the pack and not traffic.
"""

import json
from collections.abc import Iterator
from typing import Any

from wireproof import Engine, Harness, Pack, Reads, Record, Rule, Subject, Table, Unknown
from wireproof_plugins.builtin.rules.reference import safe_page


def facts_seen(engine: Engine, pack: Pack, rule: Rule) -> str:
    harness, paragraphs = Harness(engine, pack), []

    def seen(subjects: list[Subject]) -> list[str]:
        own = (subject for subject in subjects if type(subject) is rule.subject)
        return list(dict.fromkeys("\n".join(_subject_lines(rule, subject)) for subject in own))

    for baseline in dict.fromkeys(fault.baseline for fault in rule.faults):
        clean = seen(harness.subjects(baseline))
        paragraphs.append("\n".join([f"On the baseline '{baseline}':", *(clean or ["  no subject"])]))
        for fault in (fault for fault in rule.faults if fault.baseline == baseline):
            changed = [text for text in seen(harness.subjects(baseline, fault)) if text not in clean]
            heading = f"After the fault at {fault.patches[0].place}:"
            paragraphs.append("\n".join([heading, *(changed or ["  nothing new in what the rule reads"])]))
    return safe_page(*paragraphs)


def _subject_lines(rule: Rule, subject: Subject) -> Iterator[str]:
    verdicts = " and ".join(sorted({outcome.verdict for outcome in rule.judge(subject)}))
    otherwise = "judged in its group, if it is in one" if rule.grouping else "the rule does not apply"
    yield f"  {subject.operation or rule.kind}: {verdicts or otherwise}"
    for name, value in _read_of(subject, rule.reads_in_detail):
        if isinstance(value, tuple) and any(isinstance(item, Record) for item in value):
            yield f"    {name} ="
            yield from (f"      {_spelling(item, rule.reads_in_detail)}" for item in value)
        else:
            yield f"    {name} = {_spelling(value, rule.reads_in_detail)}"


def _read_of(record: Record, reads: Reads) -> Iterator[tuple[str, Any]]:
    """Each field, or entry of a table, that is read, as a rule would name it."""
    kind = type(record)
    for field in sorted(reads.fields(kind), key=kind.__struct_fields__.index):
        value = getattr(record, field)
        if isinstance(value, Table) and not reads.is_whole(kind, field):
            yield from ((f"{field}[{json.dumps(key)}]", value.entry(key)) for key in reads.keys(kind, field))
        else:
            yield field, value


def _spelling(value: Any, reads: Reads) -> str:
    if isinstance(value, Unknown):
        return f"unknown ({value.reason})"
    if isinstance(value, Record):
        fields = [f"{name} = {_spelling(fact, reads)}" for name, fact in _read_of(value, reads)]
        return f"({', '.join(fields)})" if fields else "present"
    if isinstance(value, tuple):
        return f"[{', '.join(_spelling(item, reads) for item in value)}]"
    if isinstance(value, dict):
        entries = (f"{_spelling(key, reads)}: {_spelling(entry, reads)}" for key, entry in value.items())
        return f"{{{', '.join(entries)}}}"
    return "none" if value is None else "any other" if value is ... else json.dumps(value, ensure_ascii=False)
