"""Sorts the clauses of a rule by what they belong to, and fills in those that it takes from `defaults`.

This step goes from syntax to syntax. It changes no tree, and knows nothing of facts or types.
docs/rule-language.md explains each clause.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec import Struct

from wireproof.language.syntax import RuleSource, SyntaxNode

MESSAGES = ("expected", "observed", "fix", "heading", "brief", "owner")
_OF_A_REQUIREMENT = ("require", "soften", "cause", "shared", "common", *MESSAGES)
_EXAMPLES = "fault", "also", "near"
_NEVER_A_DEFAULT = ("require", "grouped", "after", *_EXAMPLES)


class CaseClause(Struct):
    """A `case`, with its messages by keyword."""

    node: SyntaxNode
    messages: dict[str, SyntaxNode]

    @property
    def condition(self) -> SyntaxNode:
        condition: SyntaxNode = self.node.children[1]
        return condition


class RequirementClauses(Struct):
    """One `require` and the clauses that follow it."""

    by_keyword: dict[str, SyntaxNode] = {}
    cases: list[CaseClause] = []


class RuleClauses(Struct):
    """The clauses of a rule, or of a `defaults` block."""

    requirements: list[RequirementClauses]
    by_keyword: dict[str, SyntaxNode] = {}
    """The clauses that belong to the whole rule and are given at most once."""
    conditions: list[SyntaxNode] = []
    """The `when` of the defaults and then the rule's own. All must hold."""
    undecided: list[SyntaxNode] = []
    examples: list[SyntaxNode] = []
    """The `fault`, `also` and `near` clauses, in order."""


def sort_clauses(source: RuleSource, clauses: Sequence[SyntaxNode]) -> RuleClauses:
    rule = RuleClauses([RequirementClauses()])
    for clause in clauses:
        keyword = _keyword(clause)
        if keyword == "require" and keyword in rule.requirements[-1].by_keyword:
            rule.requirements.append(RequirementClauses())
        if keyword == "case":
            rule.requirements[-1].cases.append(_read_case(source, clause))
        elif keyword == "undecided":
            rule.undecided.append(clause)
        elif keyword in _EXAMPLES:
            rule.examples.append(clause)
        elif keyword in _OF_A_REQUIREMENT:
            _add_once(source, rule.requirements[-1].by_keyword, clause)
        else:
            _add_once(source, rule.by_keyword, clause)
    if when := rule.by_keyword.pop("when", None):
        rule.conditions.append(when)
    return rule


class DefaultsBlock:
    """A `defaults on KIND, ...` block."""

    def __init__(self, source: RuleSource, node: SyntaxNode) -> None:
        self.node = node
        self.keyword, kinds, *clauses = node.children
        self.kinds = kinds.children
        if not clauses:
            raise source.error(node, "these defaults have no clause")
        for clause in clauses:
            if (keyword := _keyword(clause)) in _NEVER_A_DEFAULT:
                raise source.error(clause, f"'{keyword}' cannot be a default; each rule gives its own")
        self._source = source
        self._clauses = sort_clauses(source, clauses)
        self._lines = set(_line_numbers(source, self._clauses))

    def apply(self, rule: RuleClauses, level: str) -> RuleClauses:
        """Return the rule's clauses, with a default wherever the rule gives none of its own."""
        defaults = self._clauses
        return RuleClauses(
            [self._apply_to_requirement(requirement, level) for requirement in rule.requirements],
            defaults.by_keyword | rule.by_keyword,
            defaults.conditions + rule.conditions,
            rule.undecided or defaults.undecided,
            rule.examples,
        )

    def _apply_to_requirement(self, own: RequirementClauses, level: str) -> RequirementClauses:
        [defaults] = self._clauses.requirements
        by_keyword = dict(defaults.by_keyword)
        if level != "must":  # `soften` turns a FAIL into a WARN, and only a `must` gives a FAIL
            by_keyword.pop("soften", None)
        cases = list(own.cases)
        for case in defaults.cases:
            if messages := {word: node for word, node in case.messages.items() if word not in own.by_keyword}:
                cases.append(CaseClause(case.node, messages))
        return RequirementClauses(by_keyword | own.by_keyword, cases)

    def excerpt(self, rule: RuleClauses) -> str:
        """Return the text of this block, without the clauses that `rule` does not take from it."""
        taken = self._lines.intersection(_line_numbers(self._source, rule))
        header = range(self.keyword.line, self.kinds[-1].line + 1)
        lines = self._source.text.split("\n")
        return "\n".join(lines[number - 1] for number in sorted({*header, *taken})) if taken else ""


def rule_excerpt(source: RuleSource, rule: SyntaxNode) -> tuple[str, str]:
    """Return the comment directly above a rule, and the rule as it is written."""
    lines = source.text.split("\n")
    span = _span(lines, rule)
    above = list(takewhile(lambda line: line.startswith("#"), reversed(lines[: span.start - 1])))
    comment = " ".join(line.lstrip("# ") for line in reversed(above))
    return comment, "\n".join(lines[span.start - 1 : span.stop - 1])


def _keyword(clause: SyntaxNode) -> str:
    return str(clause.children[0])


def _add_once(source: RuleSource, by_keyword: dict[str, SyntaxNode], clause: SyntaxNode) -> None:
    if by_keyword.setdefault(_keyword(clause), clause) is not clause:
        raise source.error(clause, f"'{_keyword(clause)}' is given twice")


def _read_case(source: RuleSource, node: SyntaxNode) -> CaseClause:
    keyword, _, *messages = node.children
    if not messages:
        raise source.error(node, f"a 'case' only chooses wording; follow it with {', '.join(MESSAGES)}")
    case = CaseClause(node, {})
    for message in messages:
        # The parser gives a case every message below it, which the author may not have meant.
        if message.children[0].column <= keyword.column:
            problem = "indent this message under its 'case', or move it above the first 'case'"
            raise source.error(message, problem)
        _add_once(source, case.messages, message)
    return case


def _line_numbers(source: RuleSource, clauses: RuleClauses) -> Iterator[int]:
    """Yield the number of each line on which one of the clauses is written, but for the examples."""
    nodes = [*clauses.by_keyword.values(), *clauses.conditions, *clauses.undecided]
    for requirement in clauses.requirements:
        nodes += requirement.by_keyword.values()
        for case in requirement.cases:
            nodes += [SyntaxNode("case", case.node.children[:2]), *case.messages.values()]
    lines = source.text.split("\n")
    for node in nodes:
        yield from _span(lines, node)


def _span(lines: Sequence[str], node: SyntaxNode) -> range:
    """Return the numbers of a node's lines. Closing brackets are not in the tree, so look for them too."""
    last = node.last_line()
    closers = takewhile(lambda line: line.strip().startswith(("}", "]", ")")), lines[last:])
    return range(node.children[0].line, last + len(list(closers)) + 1)
