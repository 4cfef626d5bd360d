"""Compiles the parsed files of a pack into its rules and lets."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, get_args

from msgspec.structs import replace

from wireproof.errors import ConditionError, InputError, RuleError, nearest
from wireproof.facts import Subject
from wireproof.groups import After, Grouping
from wireproof.language import messages, runtime
from wireproof.language.clauses import (
    DefaultsBlock,
    RequirementClauses,
    RuleClauses,
    rule_excerpt,
    sort_clauses,
)
from wireproof.language.examples import read_examples
from wireproof.language.expressions import Code, Compiler
from wireproof.language.nodes import call, load
from wireproof.language.params import Param
from wireproof.language.runtime import Frame, Template
from wireproof.language.scope import GroupScope, PairScope, SubjectScope
from wireproof.language.syntax import RuleSource, SyntaxNode, Token
from wireproof.language.types import fields_of
from wireproof.outcomes import Level, Severity
from wireproof.rules import Reads, Requirement, Rule

RuleFiles = Sequence[tuple[RuleSource, SyntaxNode]]
Lets = dict[type[Subject], dict[str, Callable[[Frame], Any]]]
Conditions = Mapping[str, Mapping[str, str]]
"""By rule id, the text of each condition that a user puts to the rule, and where it is written."""
_GATE_NAME = re.compile("[a-z][a-z0-9]*(-[a-z0-9]+)*")


def compile_rules(
    files: RuleFiles,
    only: Collection[str] | None,
    pack: str,
    subjects: Mapping[str, type[Subject]],
    samples: Sequence[str],
    params: Mapping[str, Param],
    conditions: Conditions | None = None,
) -> tuple[tuple[Rule, ...], Lets]:
    """Compile a pack, or `only` the rules with these ids. `samples` name what examples may patch."""
    scopes: dict[str, SubjectScope] = {}

    def scope_of(source: RuleSource, kind: Token) -> SubjectScope:
        try:
            return scopes.get(kind) or scopes.setdefault(kind, SubjectScope(subjects[str(kind)], params))
        except InputError as error:
            raise source.error(kind, str(error)) from None

    declared: dict[str, tuple[RuleSource, SyntaxNode, DefaultsBlock | None]] = {}
    for source, tree in files:
        for node in tree.children:
            if node.data == "let":
                scope_of(source, node.children[2]).define(source, node)
            elif node.data != "param":  # a misspelt kind is the first thing to say
                for kind in node.children[1].children if node.data == "defaults" else [node.children[3]]:
                    scope_of(source, kind)
        for node, defaults in rules_with_defaults(source, tree):
            if (rule_id := str(node.children[0])) in declared:
                first_source, first, _ = declared[rule_id]
                raise source.error(node, f"rule {rule_id} is already defined at {first_source.place(first)}")
            declared[rule_id] = source, node, defaults
    lets = {scope.subject: scope.compile_lets() for scope in scopes.values() if only is None}
    rules = []
    for source, node, defaults in map(declared.__getitem__, only or declared):
        with source.within_depth(node):
            compiler = Compiler(source, scope := scopes[node.children[3]])
            rule = _compile_rule(compiler, scope, node, defaults, pack, samples, declared)
        for text, origin in (conditions or {}).get(rule.id, {}).items():
            rule = _with_condition(rule, scope, text, origin)
        rules.append(rule)
    return tuple(rules), lets


def _with_condition(rule: Rule, scope: SubjectScope, text: str, origin: str) -> Rule:
    """Return the rule with a user's condition, which may read its subject's facts and its pack's lets."""
    if rule.grouping:
        raise ConditionError(f"{origin}: this rule checks groups, so it has no one subject to ask about")
    source = RuleSource(origin, f"{{{text}\n}}", {}, column=0)  # an expression alone parses as a placeholder
    compiler = Compiler(source, scope)
    try:
        with scope.reading() as reads, source.within_depth(node := source.parse()):
            condition = compiler.function(compiler.expect(node, "bool"))
    except RuleError as error:
        raise ConditionError(str(error)) from None
    return replace(
        rule,
        conditions=(*rule.conditions, (text, condition)),
        reads_in_detail=Reads(rule.reads_in_detail | reads),
    )


def rules_with_defaults(
    source: RuleSource, file: SyntaxNode
) -> Iterator[tuple[SyntaxNode, DefaultsBlock | None]]:
    """Yield each rule of a file with the nearest block above it that names its kind."""
    in_force: dict[str, DefaultsBlock] = {}
    unused: dict[tuple[DefaultsBlock | None, str], Token] = {}
    for node in file.children:
        if node.data == "defaults":
            block = DefaultsBlock(source, node)
            for kind in block.kinds:
                in_force[kind], unused[block, kind] = block, kind
        elif node.data == "rule":
            kind = node.children[3]
            unused.pop((in_force.get(kind), kind), None)
            yield node, in_force.get(kind)
    for kind in unused.values():
        raise source.error(kind, f"no rule on {kind} takes these defaults; they go above it, in its file")


def _compile_rule(
    compiler: Compiler,
    scope: SubjectScope,
    node: SyntaxNode,
    defaults: DefaultsBlock | None,
    pack: str,
    samples: Sequence[str],
    rule_ids: Collection[str],
) -> Rule:
    source = compiler.source
    rule_id, severity, level, kind, title, *written = node.children
    for token, words in ((severity, get_args(Severity)), (level, get_args(Level))):
        if token not in words:
            raise source.error(token, f"expected one of {', '.join(words)}{nearest(token, words)}")
    clauses = sort_clauses(source, written)
    comment, text = rule_excerpt(source, node)
    if defaults:
        clauses = defaults.apply(clauses, level)
        text = "\n\n".join(filter(None, [defaults.excerpt(clauses), text]))
    examples = read_examples(source, clauses.examples, samples, rule_ids)
    _check_clauses(source, rule_id, level, clauses)
    head = clauses.by_keyword

    def texts(keyword: str) -> list[str]:
        return [source.string(token) for token in head[keyword].children[1:]] if keyword in head else []

    conditions = [clause.children[1] for clause in clauses.conditions]
    when = reduce(lambda left, right: SyntaxNode("both", [left, right]), conditions) if conditions else None
    with scope.reading() as reads:
        applies = compiler.function(compiler.expect(when, "bool")) if when else lambda _: True
        compiler = compiler.assuming(when)
        grouping = None
        if "grouped" in head:
            grouping, compiler = _compile_grouping(compiler, scope, head["grouped"], head.get("after"))
    with scope.reading() as judged_reads:
        _, about_text, about_key = head["about"].children if "about" in head else (None, None, None)
        with scope.reading() as about_reads:
            about = messages.compile_template(compiler, about_text) if about_text else Template()
        judged_reads |= about_reads
        key = messages.compile_id_values(compiler, about_key, about)
        undecided = messages.compile_undecided(compiler, clauses.undecided, "")
        requirements = tuple(_compile_requirement(compiler, body) for body in clauses.requirements)
    reads |= judged_reads
    if grouping and grouping.after:
        unread = fields_of(scope.subject).keys() - Reads(judged_reads).fields(scope.subject) - {"operation"}
        grouping = replace(grouping, after=replace(grouping.after, unread=tuple(unread)))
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
        # What ends a pair may be in a record that was lost.
        needs_coverage="after" in head or "needs" in head,
        measures_coverage="measures" in head,
        about=about,
        about_key=key,
        about_reads=Reads(about_reads).fields(scope.subject),
        when=applies,
        undecided_when=undecided,
        requirements=requirements,
        grouping=grouping,
        reads=Reads(reads).fields(scope.subject),
        reads_in_detail=Reads(reads),
        examples=examples,
        place=source.place(rule_id),
        source=text,
        comment=comment,
    )


def _check_clauses(source: RuleSource, rule_id: Token, level: str, clauses: RuleClauses) -> None:
    head = clauses.by_keyword
    has_require = "require" in clauses.requirements[0].by_keyword
    has_fault = any(clause.children[0] == "fault" for clause in clauses.examples)
    for keyword, given in (("spec", "spec" in head), ("require", has_require), ("fault", has_fault)):
        if not given:
            raise source.error(rule_id, f"rule {rule_id} has no '{keyword}' clause")
    if "after" in head and "grouped" not in head:
        raise source.error(
            head["after"], "'after' orders the subjects of a group, so the rule needs 'grouped by'"
        )
    if "needs" in head and head["needs"].children[1] != "coverage":
        raise source.error(head["needs"], "'needs' can only be followed by 'coverage'")
    if "gate" in head and not _GATE_NAME.fullmatch(source.string(head["gate"].children[1])):
        raise source.error(head["gate"], "a gate's name is lower-case words joined by hyphens")
    for requirement in clauses.requirements:
        if "soften" in requirement.by_keyword and level != "must":
            raise source.error(requirement.by_keyword["soften"], "only a 'must' can be softened")


def _compile_grouping(
    member: Compiler, scope: SubjectScope, grouped: SyntaxNode, after: SyntaxNode | None
) -> tuple[Grouping, Compiler]:
    """Compile `grouped by` and `after`. Also return the compiler for the clauses on a group or a pair."""
    by = grouped.children[1]
    key = _compile_key(member, by)
    by_operation = any(node.data == "name" and node.children == ["operation"] for node in by.children)
    if after is None:
        group = GroupScope(member, scope)
        return Grouping(key, by_operation, group.summaries), replace(member, names=group, present=frozenset())
    _, begins, ends, earlier_by, reset = after.children
    earlier = replace(member, present=frozenset())  # `when` says nothing about the earlier subject
    pair = PairScope(earlier.assuming(begins), scope)
    if earlier_by and len(earlier_by.children) != len(by.children):
        raise member.source.error(earlier_by, "this 'by' needs as many values as 'grouped by' has")
    either = SyntaxNode("either", [begins, ends]) if ends else begins
    order = After(
        begins=earlier.function(earlier.expect(begins, "bool")),
        ends=earlier.function(earlier.expect(ends, "bool")) if ends else lambda _: False,
        resets=earlier.function(earlier.expect(reset.children[1], "bool")) if reset else lambda _: False,
        key=_compile_key(earlier.assuming(either), earlier_by or by),
        previous=pair.previous,
    )
    return Grouping(key, by_operation, [], order), replace(member, names=pair)


def _compile_key(compiler: Compiler, by: SyntaxNode) -> Callable[[Frame], tuple[Any, ...]]:
    parts = []
    for node in by.children:
        code = compiler.expect(node, "text or number or bool or list")
        if code.type.item and code.type.item.name not in ("text", "number", "bool"):
            raise compiler.source.error(node, f"cannot group by a {code.type}; group by its parts")
        parts.append(compiler.function(code))
    return lambda frame: tuple([part(frame) for part in parts])


def _compile_common(compiler: Compiler, clause: SyntaxNode) -> Callable[[Frame], list[str] | None]:
    _, key, _, limit = clause.children
    values = messages.compile_id_values(compiler, key, Template()).values
    if limit is None:
        return values
    holds = compiler.function(compiler.expect(limit, "bool"))
    return lambda frame: values(frame) if holds(frame) is True else None


def _compile_requirement(compiler: Compiler, requirement: RequirementClauses) -> Requirement:
    clauses = requirement.by_keyword
    require, item_name = clauses["require"], None
    for keyword in ("expected", "observed", "fix"):
        if keyword not in clauses:
            in_a_case = any(keyword in case.messages for case in requirement.cases)
            problem = f"this 'require' has no '{keyword}' clause"
            raise compiler.source.error(require, problem + (" for when no 'case' holds" if in_a_case else ""))
    if require.data == "search":
        over, offends, compiler = compiler.enter_loop(require.children[1], load("frame", "item"))
        items, holds = compiler.function(over), Code(call(runtime.negate, offends.python), offends.type)
        if not over.type.raw:
            item_name = str(require.children[1].children[0])
    else:
        items, holds = None, compiler.expect(require.children[1], "bool")
    plain, worded = messages.compile_wording(compiler, requirement)
    # A case never reaches an id, so adding one keeps the ids in users' baselines.
    cause = plain["expected"].placeholders + plain["observed"].placeholders
    if "cause" in clauses:
        cause = tuple(messages.compile_printable(compiler, node) for node in clauses["cause"].children[1:])
    condition, why = clauses["soften"].children[2:] if "soften" in clauses else (None, None)
    shared = clauses["shared"].children[1] if "shared" in clauses else None
    common = _compile_common(compiler, clauses["common"]) if "common" in clauses else lambda _: None
    return Requirement(
        items=items,
        item_name=item_name,
        holds=compiler.function(holds),
        softened=compiler.function(compiler.expect(condition, "bool")) if condition else lambda _: False,
        softening=messages.compile_template(compiler, why) if why else Template(),
        cause=Template(placeholders=cause).values,
        shared=messages.compile_id_values(compiler, shared, Template()).values if shared else None,
        common=common,
        place=compiler.source.place(require),
        **worded,
    )
