"""Describes rules and subject kinds from their definitions, for `explain` and the rule reference."""

import json
import re
from collections.abc import Iterable, Iterator
from textwrap import fill

from wireproof import (
    VERDICT_OF_LEVEL,
    Engine,
    Field,
    InputError,
    Pack,
    Rule,
    Subject,
    describe_fields,
    describe_functions,
    nearest,
)
from wireproof_plugins.lib.base.text import visible

_HASH_OF_AN_OUTCOME = re.compile("-[0-9a-f]{12}$")


def explain_name(engine: Engine, name: str, packs: Iterable[Pack]) -> str:
    """Describe a subject kind, or the first rule with this id."""
    if name in engine.subjects:
        return terminal_page(_fields_text(name, engine.subjects[name]))
    return _rule_text(*find_rule(engine, name, packs))


def find_rule(engine: Engine, name: str, packs: Iterable[Pack]) -> tuple[Pack, Rule]:
    """Return the first rule with this id. The id of a finding or of a cause stands for its rule."""
    others, ids = [], (name.upper(), _HASH_OF_AN_OUTCOME.sub("", name).upper())
    for pack in packs:
        for rule in pack.rules:
            if rule.id in ids:
                return pack, rule
            others.append(rule.id)
    hint = nearest(ids[1], others) or nearest(name, engine.subjects)
    hint = (
        hint or f"; the kinds are {', '.join(engine.subjects)}, and `wireproof packs --json` lists the rules"
    )
    raise InputError(f"no rule or subject kind is named '{name}'{hint}")


def overview(engine: Engine) -> str:
    """List the subject kinds that rules can judge and the functions that they can call."""
    kinds = {kind: _summary(subject) for kind, subject in engine.subjects.usable()[0].items()}
    return terminal_page(
        _columns("Kinds of subject that a rule can check. `wireproof explain KIND` lists its facts.", kinds),
        _columns("Functions.", describe_functions()),
    )


def rule_list(pack: Pack) -> str:
    """List a pack's rules, one to a line."""
    return terminal_page(
        _columns(f"Rules of {pack.name}.", {rule.id: f"{rule.level}: {rule.title}" for rule in pack.rules})
    )


def pack_page(pack: Pack) -> str:
    """Return a pack's page of the rule reference, in Markdown."""
    return "\n".join(_page_lines(pack)) + "\n"


def _rule_text(pack: Pack, rule: Rule) -> str:
    heading = (
        f"{rule.id} {rule.title}\n{rule.pack}; a {VERDICT_OF_LEVEL[rule.level]} of {rule.severity} severity"
    )
    params = (f"param {name} = {json.dumps(param.value)}" for name, param in pack.params.items())
    return terminal_page(
        heading,
        fill(rule.comment, 100),
        rule.source,
        "\n".join(params),
        _fields_text(rule.kind, rule.subject),
    )


def terminal_page(*paragraphs: str) -> str:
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
    return "\n\n".join((_columns(f"Subject '{kind}'. {_summary(subject)}", rows), *_legend([subject])))


def _legend(subjects: Iterable[type[Subject]]) -> Iterator[str]:
    """Explain the words of `_type_text` that these subjects' facts use."""
    types = " ".join(_type_text(field) for subject in subjects for field in describe_fields(subject))
    if "raw " in types:
        yield "A raw fact may hold a secret. A rule can test it, but cannot print it in a message."
    if "masked " in types:
        yield (
            "A masked fact or key is a name. A rule tests the real name, but a report prints * in\n"
            "its place unless it is made of common words or the contract's."
        )


def _type_text(field: Field) -> str:
    if field.masked:
        return (
            f"raw {field.type}, with masked keys"
            if field.type.startswith("table")
            else f"masked {field.type}"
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
    if pack.params:
        yield "\n| Param | Type | Default | Meaning |\n|---|---|---|---|"
    for name, param in pack.params.items():
        cells = f"`{name}`", str(param.type), f"`{json.dumps(param.default)}`", param.comment
        yield f"| {' | '.join(map(_table_cell, cells))} |"
    for rule in rules:
        yield f"\n## {rule.id}\n\n**{rule.title}.** {rule.comment}".rstrip() + f"\n\n```\n{rule.source}\n```"
    yield "\n## Subjects"
    yield from (f"\n{line}" for line in _legend(rule.subject for rule in rules))
    for kind, subject in sorted({rule.kind: rule.subject for rule in rules}.items()):
        yield f"\n### {kind}\n\n{_summary(subject)}\n\n| Field | Type | Meaning |\n|---|---|---|"
        for field in describe_fields(subject):
            yield f"| `{field.name}` | {_table_cell(_type_text(field))} | {_table_cell(field.description)} |"


def _table_cell(text: str) -> str:
    return text.replace("|", "\\|")
