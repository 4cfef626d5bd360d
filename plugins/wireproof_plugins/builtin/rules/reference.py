"""Rules and subject kinds, described from their own definitions."""

from collections.abc import Callable, Iterable, Iterator
from textwrap import fill

from wireproof import VERDICT_OF_LEVEL, Engine, InputError, Pack, Rule, Subject, describe_fields, nearest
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
        return _safe(_fields_text(name, engine.subjects[name]))
    others = []
    for rule in (rule for pack in packs for rule in pack.rules):
        if rule.id == name.upper():
            return _rule_text(rule)
        others.append(rule.id)
    hint = nearest(name.upper(), others) or nearest(name, engine.subjects)
    raise InputError(f"no rule or subject kind is named '{name}'{hint}")


def pack_page(pack: Pack) -> str:
    """A pack's page of the rule reference, in Markdown."""
    return "\n".join(_page_lines(pack)) + "\n"


def _rule_text(rule: Rule) -> str:
    heading = (
        f"{rule.id} {rule.title}\n{rule.pack}; a {VERDICT_OF_LEVEL[rule.level]} of {rule.severity} severity"
    )
    return _safe(heading, fill(rule.comment, 100), rule.source, _fields_text(rule.kind, rule.subject))


def _safe(*paragraphs: str) -> str:
    text = "\n\n".join(filter(None, paragraphs))
    return "".join(f"{visible(line.expandtabs())}\n" for line in text.split("\n"))


def _summary(subject: type[Subject]) -> str:
    return (subject.__doc__ or "").strip().partition("\n")[0]


def _fields_text(kind: str, subject: type[Subject]) -> str:
    fields = describe_fields(subject)
    width = max(len(field.name) for field in fields)
    rows = (
        f"  {field.name:{width}}  {'raw ' * field.raw}{field.type}. {field.description}".rstrip()
        for field in fields
    )
    return "\n".join((f"Subject '{kind}'. {_summary(subject)}".rstrip(), *rows))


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
            yield f"| `{field.name}` | {'raw ' * field.raw}{_cell(field.type)} | {_cell(field.description)} |"


def _cell(text: str) -> str:
    return text.replace("|", "\\|")
