"""Rules and subject kinds, described from their own definitions."""

from collections.abc import Callable, Iterable, Iterator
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


def installed_packs(engine: Engine, complain: Callable[[str], None]) -> Iterator[Pack]:
    """Each pack that loads, and no sooner than it is asked for."""
    for name in engine.packs:
        try:
            yield engine.pack(name)
        except InputError as error:
            complain(f"pack '{name}' failed to load: {error}")


def explanation(engine: Engine, name: str, packs: Iterable[Pack]) -> str:
    """Describes a subject kind, or the first rule with this id."""
    if name in engine.subjects:
        return safe_page(_fields_text(name, engine.subjects[name]))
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
    """What rules can be about, and what they can call."""
    kinds = {kind: _summary(subject) for kind, subject in engine.subjects.usable()[0].items()}
    return safe_page(
        _columns("Subject kinds. `wireproof explain KIND` lists the facts of one.", kinds),
        _columns("Functions.", describe_functions()),
    )


def pack_page(pack: Pack) -> str:
    """A pack's page of the rule reference, in Markdown."""
    return "\n".join(_page_lines(pack)) + "\n"


def _rule_text(rule: Rule) -> str:
    heading = (
        f"{rule.id} {rule.title}\n{rule.pack}; a {VERDICT_OF_LEVEL[rule.level]} of {rule.severity} severity"
    )
    return safe_page(heading, fill(rule.comment, 100), rule.source, _fields_text(rule.kind, rule.subject))


def safe_page(*paragraphs: str) -> str:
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
    yield from (f"| [{r.id}](#{r.id.lower()}) | {r.level} | {r.severity} | {_cell(r.title)} |" for r in rules)
    for rule in rules:
        yield f"\n## {rule.id}\n\n**{rule.title}.** {rule.comment}".rstrip() + f"\n\n```\n{rule.source}\n```"
    yield "\n## Subjects"
    for kind, subject in sorted({rule.kind: rule.subject for rule in rules}.items()):
        yield f"\n### {kind}\n\n{_summary(subject)}\n\n| Field | Type | Meaning |\n|---|---|---|"
        for field in describe_fields(subject):
            yield f"| `{field.name}` | {_cell(_type_text(field))} | {_cell(field.description)} |"


def _cell(text: str) -> str:
    return text.replace("|", "\\|")
