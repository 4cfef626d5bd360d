"""Turns the parsed files of a pack into rules and lets."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import takewhile
from typing import Any, get_args

from msgspec.structs import replace

from wireproof.errors import InputError, nearest
from wireproof.facts import Subject
from wireproof.groups import Grouping
from wireproof.language import messages, runtime
from wireproof.language.expressions import Code, Compiler, call, load
from wireproof.language.faults import read_faults
from wireproof.language.runtime import Frame, Template
from wireproof.language.scope import GroupScope, SubjectScope
from wireproof.language.syntax import Node, RuleSource, Token
from wireproof.outcomes import Level, Severity
from wireproof.rules import Reads, Requirement, Rule

Clauses = dict[str, Node]
Lets = dict[type[Subject], dict[str, Callable[[Frame], Any]]]
_MESSAGES = ("expected", "observed", "fix", "heading", "brief", "owner")
_OF_A_REQUIREMENT = ("require", "soften", "cause", "shared", *_MESSAGES)
_GATE_NAME = re.compile("[a-z][a-z0-9]*(-[a-z0-9]+)*")


def compile_rules(
    files: Sequence[tuple[RuleSource, Node]],
    pack: str,
    subjects: Mapping[str, type[Subject]],
    baselines: Sequence[str],
) -> tuple[tuple[Rule, ...], Lets]:
    scopes: dict[str, SubjectScope] = {}

    def scope_of(source: RuleSource, kind: Token) -> SubjectScope:
        try:
            return scopes.get(kind) or scopes.setdefault(kind, SubjectScope(subjects[str(kind)]))
        except InputError as error:
            raise source.error(kind, str(error)) from None

    declared: dict[str, tuple[RuleSource, Node]] = {}
    for source, tree in files:
        for node in tree.children:
            if node.data == "let":
                scope_of(source, node.children[2]).define(source, node)
            elif (first := declared.setdefault(str(node.children[0]), (source, node)))[1] is not node:
                raise source.error(
                    node, f"rule {node.children[0]} is already defined at {first[0].place(first[1])}"
                )
    lets = {scope.subject: scope.compile_lets() for scope in scopes.values()}
    rules = []
    for source, node in declared.values():
        with source.within_depth(node):
            rules.append(_rule(source, node, scope_of(source, node.children[3]), pack, baselines, declared))
    return tuple(rules), lets


def _rule(
    source: RuleSource,
    node: Node,
    scope: SubjectScope,
    pack: str,
    baselines: Sequence[str],
    rule_ids: Collection[str],
) -> Rule:
    rule_id, severity, level, kind, title, *clauses = node.children
    for token, words in ((severity, get_args(Severity)), (level, get_args(Level))):
        if token not in words:
            raise source.error(token, f"expected one of {', '.join(words)}{nearest(token, words)}")
    head, bodies = _sorted_out(source, clauses)
    faults = read_faults(source, clauses, baselines, rule_ids)
    for word, given in (("spec", "spec" in head), ("require", "require" in bodies[0]), ("fault", faults)):
        if not given:
            raise source.error(rule_id, f"rule {rule_id} has no '{word}' clause")
    if "needs" in head and head["needs"].children[1] != "coverage":
        raise source.error(head["needs"], "the only need is 'needs coverage'")
    if "gate" in head and not _GATE_NAME.fullmatch(source.string(head["gate"].children[1])):
        raise source.error(head["gate"], "a gate's name is lower-case words joined by hyphens")
    for body in bodies:
        if "soften" in body and level != "must":
            raise source.error(body["soften"], "only a 'must' can be softened")

    def texts(word: str) -> list[str]:
        return [source.string(token) for token in head[word].children[1:]] if word in head else []

    compiler = Compiler(source, scope)
    when = head["when"].children[1] if "when" in head else None
    with scope.reading() as reads:
        applies = compiler.function(compiler.expect(when, "bool")) if when else lambda _: True
        compiler = compiler.assuming(when)
        grouping = None
        if "grouped" in head:
            grouping, compiler = _grouping(compiler, head["grouped"].children[1])
        _, about_text, about_key = head["about"].children if "about" in head else (None, None, None)
        with scope.reading() as about_reads:
            about = messages.template(compiler, about_text) if about_text else Template()
        reads |= about_reads
        key = messages.id_values(compiler, about_key, about)
        doubts = messages.doubts(compiler, [clause for clause in clauses if clause.data == "undecided"], "")
        requirements = tuple(_requirement(compiler, body) for body in bodies)
    comment, text = _excerpt(source, node)
    return Rule(
        id=str(rule_id),
        title=source.string(title),
        pack=pack,
        kind=str(kind),
        subject=scope.subject,
        level=level.value,
        severity=severity.value,
        spec=tuple(texts("spec")),
        gate=next(iter(texts("gate")), None),
        code=next(iter(texts("code")), None),
        needs_coverage="needs" in head,
        measures_coverage="measures" in head,
        about=about,
        about_key=key,
        about_reads=Reads(about_reads).fields(scope.subject),
        when=applies,
        doubts=doubts,
        requirements=requirements,
        grouping=grouping,
        reads=Reads(reads).fields(scope.subject),
        reads_in_detail=Reads(reads),
        faults=faults,
        place=source.place(rule_id),
        source=text,
        comment=comment,
    )


def _sorted_out(source: RuleSource, clauses: Sequence[Node]) -> tuple[Clauses, list[Clauses]]:
    """The rule's own clauses, and those of each `require`, by their first words."""
    head: Clauses = {}
    bodies: list[Clauses] = [{}]
    for clause in clauses:
        word = str(clause.children[0])
        if word == "require" and word in bodies[-1]:
            bodies.append({})
        group = bodies[-1] if word in _OF_A_REQUIREMENT else head
        if word in group and word not in ("fault", "also", "undecided"):
            raise source.error(clause, f"'{word}' is given twice")
        group[word] = clause
    return head, bodies


def _grouping(member: Compiler, by: Node) -> tuple[Grouping, Compiler]:
    """A `grouped by` clause, and the compiler of the clauses that are about a group."""
    parts = [member.function(member.expect(node, "text or number or bool")) for node in by.children]
    by_operation = any(node.data == "name" and node.children == ["operation"] for node in by.children)
    group = GroupScope(member)
    grouping = Grouping(lambda frame: tuple(part(frame) for part in parts), by_operation, group.summaries)
    return grouping, replace(member, names=group, present=frozenset())


def _requirement(compiler: Compiler, clauses: Clauses) -> Requirement:
    require, item_name = clauses["require"], None
    for word in ("expected", "observed", "fix"):
        if word not in clauses:
            raise compiler.source.error(require, f"this 'require' has no '{word}' clause")
    if require.data == "search":
        over, offends, compiler = compiler.enter(require.children[1], load("frame", "item"))
        items, holds = compiler.function(over), Code(call(runtime.negate, offends.python), offends.type)
        if not over.type.raw:
            item_name = str(require.children[1].children[0])
    else:
        items, holds = None, compiler.expect(require.children[1], "bool")
    expected, observed, fix, heading, brief, owner = (
        messages.template(compiler, clauses[word].children[1]) if word in clauses else Template()
        for word in _MESSAGES
    )
    cause = expected.placeholders + observed.placeholders
    if "cause" in clauses:
        cause = tuple(messages.printable(compiler, node) for node in clauses["cause"].children[1:])
    condition, why = clauses["soften"].children[2:] if "soften" in clauses else (None, None)
    shared = clauses["shared"].children[1] if "shared" in clauses else None
    return Requirement(
        items=items,
        item_name=item_name,
        holds=compiler.function(holds),
        softened=compiler.function(compiler.expect(condition, "bool")) if condition else lambda _: False,
        softening=messages.template(compiler, why) if why else Template(),
        cause=Template(placeholders=cause).values,
        shared=messages.id_values(compiler, shared, Template()).values if shared else None,
        expected=expected,
        observed=observed,
        fix=fix,
        heading=heading,
        brief=brief,
        owner=owner,
        place=compiler.source.place(require),
    )


def _excerpt(source: RuleSource, rule: Node) -> tuple[str, str]:
    """The comment directly above a rule, and the rule as written."""
    lines = source.text.split("\n")
    first = rule.children[0].line - 1
    last = max(token.line for token in rule.tokens())
    closers = takewhile(lambda line: line.strip().startswith(("}", "]", ")")), lines[last:])
    above = list(takewhile(lambda line: line.startswith("#"), reversed(lines[:first])))
    return " ".join(line.lstrip("# ") for line in reversed(above)), "\n".join([*lines[first:last], *closers])
