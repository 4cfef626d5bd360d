"""Describes rules and subject kinds from their definitions, for `explain` and the rule reference."""

import json
from collections.abc import Callable, Iterable, Iterator
from textwrap import fill
from typing import Any

from wireproof import (
    VERDICT_OF_LEVEL,
    Engine,
    Field,
    Harness,
    InputError,
    Pack,
    Reads,
    Record,
    Rule,
    Subject,
    Table,
    Unknown,
    describe_fields,
    describe_functions,
    nearest,
)
from wireproof_plugins.lib.base.text import visible


def installed_packs(engine: Engine, warn: Callable[[str], None]) -> Iterator[Pack]:
    """Yield each pack that loads. A pack is loaded only when the caller reaches it."""
    for name in engine.packs:
        try:
            yield engine.pack(name)
        except InputError as error:
            warn(f"pack '{name}' failed to load: {error}")


def explain_name(engine: Engine, name: str, packs: Iterable[Pack]) -> str:
    """Describe a subject kind, or the first rule with this id."""
    if name in engine.subjects:
        return _terminal_page(_fields_text(name, engine.subjects[name]))
    return _rule_text(find_rule(engine, name, packs)[1])


def find_rule(engine: Engine, name: str, packs: Iterable[Pack]) -> tuple[Pack, Rule]:
    others = []
    for pack in packs:
        for rule in pack.rules:
            if rule.id == name.upper():
                return pack, rule
            others.append(rule.id)
    hint = nearest(name.upper(), others) or nearest(name, engine.subjects)
    hint = (
        hint or f"; the kinds are {', '.join(engine.subjects)}, and `wireproof packs --json` lists the rules"
    )
    raise InputError(f"no rule or subject kind is named '{name}'{hint}")


def overview(engine: Engine) -> str:
    """List the subject kinds that rules can judge and the functions that they can call."""
    kinds = {kind: _summary(subject) for kind, subject in engine.subjects.usable()[0].items()}
    return _terminal_page(
        _columns("Subject kinds. `wireproof explain KIND` lists the facts of one.", kinds),
        _columns("Functions.", describe_functions()),
    )


def pack_page(pack: Pack) -> str:
    """Return a pack's page of the rule reference, in Markdown."""
    return "\n".join(_page_lines(pack)) + "\n"


def _rule_text(rule: Rule) -> str:
    heading = (
        f"{rule.id} {rule.title}\n{rule.pack}; a {VERDICT_OF_LEVEL[rule.level]} of {rule.severity} severity"
    )
    return _terminal_page(
        heading, fill(rule.comment, 100), rule.source, _fields_text(rule.kind, rule.subject)
    )


def _terminal_page(*paragraphs: str) -> str:
    """Join paragraphs for a terminal, with control characters made visible."""
    text = "\n\n".join(filter(None, paragraphs))
    return "".join(f"{visible(line.expandtabs())}\n" for line in text.split("\n"))


def _summary(subject: type[Subject]) -> str:
    return (subject.__doc__ or "").strip().partition("\n")[0]


def _columns(heading: str, rows: dict[str, str]) -> str:
    width = max(map(len, rows))
    return "\n".join(
        (heading.rstrip(), *(f"  {name:{width}}  {text}".rstrip() for name, text in rows.items()))
    )


def _fields_text(kind: str, subject: type[Subject]) -> str:
    rows = {field.name: f"{_type_text(field)}. {field.description}" for field in describe_fields(subject)}
    return _columns(f"Subject '{kind}'. {_summary(subject)}", rows)


def _type_text(field: Field) -> str:
    if field.masked:
        return (
            f"raw {field.type}, by masked name" if field.type.startswith("table") else f"masked {field.type}"
        )
    return f"raw {field.type}" if field.raw else field.type


def _page_lines(pack: Pack) -> Iterator[str]:
    yield f"# {pack.name}\n\n<!-- Generated from the rules by `make docs`. -->\n"
    yield f"{pack.description.strip()}\n"
    yield "| Rule | Level | Severity | Fires when |\n|---|---|---|---|"
    rules = sorted(pack.rules, key=lambda rule: rule.id)
    for rule in rules:
        link = f"[{rule.id}](#{rule.id.lower()})"
        yield f"| {link} | {rule.level} | {rule.severity} | {_table_cell(rule.title)} |"
    for rule in rules:
        yield f"\n## {rule.id}\n\n**{rule.title}.** {rule.comment}".rstrip() + f"\n\n```\n{rule.source}\n```"
    yield "\n## Subjects"
    for kind, subject in sorted({rule.kind: rule.subject for rule in rules}.items()):
        yield f"\n### {kind}\n\n{_summary(subject)}\n\n| Field | Type | Meaning |\n|---|---|---|"
        for field in describe_fields(subject):
            yield f"| `{field.name}` | {_table_cell(_type_text(field))} | {_table_cell(field.description)} |"


def _table_cell(text: str) -> str:
    return text.replace("|", "\\|")


def trace_facts(engine: Engine, pack: Pack, rule: Rule) -> str:
    """Show what a rule reads on its pack's sample inputs, before and after each example.

    Raw values are shown, since a sample is part of the pack and not traffic.
    """
    harness, paragraphs = Harness(engine, pack), []

    def describe(subjects: list[Subject]) -> list[str]:
        own = (subject for subject in subjects if type(subject) is rule.subject)
        return list(dict.fromkeys("\n".join(_subject_lines(rule, subject)) for subject in own))

    for sample in dict.fromkeys(example.baseline for example in rule.examples):
        clean = describe(harness.subjects(sample))
        paragraphs.append("\n".join([f"On the baseline '{sample}':", *(clean or ["  no subject"])]))
        for example in (example for example in rule.examples if example.baseline == sample):
            changed = [text for text in describe(harness.subjects(sample, example)) if text not in clean]
            heading = f"After the {example.noun} at {example.place}:"
            paragraphs.append("\n".join([heading, *(changed or ["  nothing new in what the rule reads"])]))
    return _terminal_page(*paragraphs)


def _subject_lines(rule: Rule, subject: Subject) -> Iterator[str]:
    verdicts = " and ".join(sorted({outcome.verdict for outcome in rule.judge(subject)}))
    otherwise = "judged in its group, if it is in one" if rule.grouping else "the rule does not apply"
    yield f"  {subject.operation or rule.kind}: {verdicts or otherwise}"
    for name, value in _facts_read(subject, rule.reads_in_detail):
        if isinstance(value, tuple) and any(isinstance(item, Record) for item in value):
            yield f"    {name} ="
            yield from (f"      {_format_value(item, rule.reads_in_detail)}" for item in value)
        else:
            yield f"    {name} = {_format_value(value, rule.reads_in_detail)}"


def _facts_read(record: Record, reads: Reads) -> Iterator[tuple[str, Any]]:
    """Yield each field or table entry that is read, named as a rule would write it, with its value."""
    kind = type(record)
    for field in sorted(reads.fields(kind), key=kind.__struct_fields__.index):
        value = getattr(record, field)
        if isinstance(value, Table) and not reads.is_whole(kind, field):
            yield from ((f"{field}[{json.dumps(key)}]", value.entry(key)) for key in reads.keys(kind, field))
        else:
            yield field, value


def _format_value(value: Any, reads: Reads) -> str:
    """Return a value as a rule would write it."""
    if isinstance(value, Unknown):
        return f"unknown ({value.reason})"
    if isinstance(value, Record):
        fields = [f"{name} = {_format_value(fact, reads)}" for name, fact in _facts_read(value, reads)]
        return f"({', '.join(fields)})" if fields else "present"
    if isinstance(value, tuple):
        return f"[{', '.join(_format_value(item, reads) for item in value)}]"
    if isinstance(value, dict):
        entries = (
            f"{_format_value(key, reads)}: {_format_value(entry, reads)}" for key, entry in value.items()
        )
        return f"{{{', '.join(entries)}}}"
    return "none" if value is None else "any other" if value is ... else json.dumps(value, ensure_ascii=False)
