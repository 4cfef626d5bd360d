"""A rule that cannot work does not load, and the error says where and why."""

import re

import pytest

from core.workshop import MESSAGES, Part, Thing, report_of, rule, rulebook
from wireproof import RuleError, Table

GOOD = rule("require a")
RAW = "this comes from a raw field, and no message or id may hold a value from traffic"
MAYBE = "this may be none; test it with '!= none' first, or add '?? DEFAULT'"
NOT_RE2 = "RE2 cannot read this regular expression"
ID_HINT = "a rule id looks like HOUSE-001"

# `^` stands just before the place that the error must name.
EXPRESSIONS = [
    ("^numbres == []", "no fact is named 'numbres'; did you mean 'numbers'?"),
    ("^zzz", "no fact is named 'zzz'"),
    ("^site == none", "no fact is named 'site'"),
    ("any(^iten > 1 for item in numbers)", "no fact is named 'iten'; did you mean 'item'?"),
    ("any(x > 1 for x in numbers) and ^x > 1", "no fact is named 'x'"),
    ('part^.lable == "x"', "no field is named 'lable'; did you mean 'label'?"),
    ("part^.__class__ == none", "no field is named '__class__'"),
    ('^start_with(word, "x")', "no function is named 'start_with'; did you mean 'starts_with'?"),
    ("^min(1) > 0", "'min' takes (number, number)"),
    ("^any(numbers)", "write any(CONDITION for ITEM in LIST)"),
    ("^len(x for x in numbers) > 0", "only 'any' and 'all' take a 'for'"),
    ("^n", "expected bool, and this is number"),
    ("a and\n      ^word", "expected bool, and this is text"),
    ('^word < "x"', "expected number, and this is text"),
    ("^a + 1 > 0", "expected number, and this is bool"),
    ("^word.size > 0", "expected record, and this is text"),
    ("^numbers[0] > 0", "expected table, and this is list of number"),
    ("1 in ^n", "expected list or table or text, and this is number"),
    ("any(true for x in ^word)", "expected list or table, and this is text"),
    ("matches(word, ^word)", "a regular expression is text in quotes, or a let of such text"),
    (r"matches(word, ^'(a)\1')", rf"{NOT_RE2}: invalid escape sequence: \1"),
    ("any(matches(word, ^p) for p in ['a', '(?=b)'])", f"{NOT_RE2}: invalid perl operator: (?="),
    ("matches(^note, 'a')", MAYBE),
    ("^number(word) > 1", MAYBE),
    ("^differs(n)", "'differs' sums up a group, so it belongs after a rule's 'grouped by'"),
    ('n == ^"1"', "cannot mix number with text"),
    ("a == ^1", "cannot mix bool with number"),
    ("word in ^numbers", "cannot mix text with number"),
    ('n in [1, ^"2"]', "cannot mix number with text"),
    ('(maybe ?? ^"x") == 1', "cannot mix number or none with text"),
    ("a if b else ^1", "cannot mix bool with number"),
    ("table == ^table", "cannot compare a table of text; compare its parts"),
    ("^maybe > 1", MAYBE),
    ("^n // m > 1", MAYBE),
    ("maybe != none or ^maybe > 1", MAYBE),
    ("(a or maybe != none) and ^maybe > 1", MAYBE),
    ('"j" in table and like(^table["k"], "*")', MAYBE),
    ('colour == ^"gren"', "this is never 'gren'; did you mean 'green'?"),
    ('^"gren" != colour', "this is never 'gren'; did you mean 'green'?"),
    ('colour in ["red", ^"gren"]', "this is never 'gren'; did you mean 'green'?"),
    ('^"gren" in colours', "this is never 'gren'; did you mean 'green'?"),
    ("any(any(true for ^n in numbers) for n in numbers)", "'n' is already a name here"),
    ("any(any(any(a for ^z in words) for y in words) for x in words)", "loops nest at most 2 deep"),
    ("n ^= 1", "unexpected '='; did you mean '=='?"),
    ("1 < n ^< 3", "unexpected '<'"),
    ("a ^&& b", "unexpected character '&'"),
    ("word == ^“x”", "unexpected character '“'"),
    ('word == ^"x', "this string is not closed on its line"),
    (r'word == ^"\d"', r"a string takes JSON's escapes; write a backslash as \\"),
    ("^True", f"unexpected character 'T'; words are in lower case, text goes in quotes, and {ID_HINT}"),
]

WORDING = "expected, observed, fix, heading, brief, owner"
WHENEVER = (
    "unexpected 'whenever'; write 'require CONDITION whenever CONDITION', once and outside brackets, "
    "or 'require no ITEM in LIST if CONDITION'"
)
FILES = [
    (GOOD.replace("thing", "^thng"), "no subject kind is named 'thng'; did you mean 'thing'?"),
    (GOOD.replace("high", "^hihg"), "expected one of high, medium, low; did you mean 'high'?"),
    (GOOD.replace("must", "^mus"), "expected one of must, should, info; did you mean 'must'?"),
    (GOOD.replace("T-1", "^house"), f"unexpected 'house'; {ID_HINT}"),
    (GOOD.replace('"Spec"', "^spec1"), "unexpected 'spec1'; expected text in quotes"),
    (GOOD.replace("require", "^requires"), "unexpected 'requires'; did you mean 'require'?"),
    (GOOD.replace("T-1", "^T-1").replace('spec "Spec"', ""), "rule T-1 has no 'spec' clause"),
    (GOOD.replace("T-1", "^T-1").replace("require a", ""), "rule T-1 has no 'require' clause"),
    (GOOD.replace("T-1", "^T-1").partition("fault")[0], "rule T-1 has no 'fault' clause"),
    (GOOD + GOOD.replace("T-1", "^T-1"), "rule T-1 is already defined at house.rules:1:6"),
    (GOOD + "let x on thing = n ^+", "the file ends too early"),
    ("{^a}", "expected 'rule' or 'let'"),
    (rule("^require a", 'expected "e"', 'observed "o"'), "this 'require' has no 'fix' clause"),
    (rule("grouped by ^note", "require true"), MAYBE),
    (
        rule("grouped by ^[numbers]", "require true"),
        "cannot group by a list of list of number; group by its parts",
    ),
    (
        rule("grouped by word", "require ^a"),
        "each subject of a group has its own 'a'; write first(a) or differs(a)",
    ),
    (rule("grouped by word", "require count(^n) > 1"), "expected bool, and this is number"),
    (rule("grouped by word", "require ^first(a, b)"), "'first' takes one value"),
    (
        rule("grouped by word", "require differs(^part)"),
        "cannot summarise a record or none; use one of its parts",
    ),
    (rule("require a", MESSAGES, "^case b"), f"a 'case' only chooses wording; follow it with {WORDING}"),
    (
        rule("require a", MESSAGES, "^case b", "  soften when b"),
        f"a 'case' only chooses wording; follow it with {WORDING}",
    ),
    (
        rule("require a", MESSAGES, "case b", '  fix "x"', '^owner "y"'),
        "indent this message under its 'case', or move it above the first 'case'",
    ),
    (rule("require a", MESSAGES, "case b", '  fix "x"', '  ^fix "y"'), "'fix' is given twice"),
    (rule("require a", MESSAGES, "case ^n", '  fix "x"'), "expected bool, and this is number"),
    (
        rule("^require a", 'expected "e"', 'observed "o"', "case b", '  fix "x"'),
        "this 'require' has no 'fix' clause for when no 'case' holds",
    ),
    (rule("require a whenever ^n"), "expected bool, and this is number"),
    (rule("when a ^whenever b", "require a"), WHENEVER),
    (rule("require no x in numbers ^whenever b"), WHENEVER),
    (rule("require (a ^whenever b)"), WHENEVER),
    ("^defaults on thing\n" + GOOD, "these defaults have no clause"),
    (
        "^defaults\n  when a\n" + GOOD,
        "unexpected 'defaults'; write 'defaults on KIND' at the start of a line",
    ),
    ("defaults on ^thng\n  when a\n" + GOOD, "no subject kind is named 'thng'; did you mean 'thing'?"),
    ("defaults on thing\n  when ^n\n" + GOOD, "expected bool, and this is number"),
    ("defaults on thing\n  ^require a\n" + GOOD, "'require' cannot be a default; each rule gives its own"),
    (
        GOOD + "defaults on ^thing\n  when a",
        "no rule on thing takes these defaults; they go above it, in its file",
    ),
    (rule("when a", "^when b", "require a"), "'when' is given twice"),
    (rule("require a", "^soften when b", level="should"), "only a 'must' can be softened"),
    (rule("^needs time", "require a"), "'needs' can only be followed by 'coverage'"),
    (rule('^gate "Any Thing"', "require a"), "a gate's name is lower-case words joined by hyphens"),
    (
        rule("require (a", f"^{MESSAGES}"),
        "unexpected 'expected'; a clause starts a line, and brackets before it must be closed",
    ),
    (rule('about "x {^wrd}"', "require a"), "no fact is named 'wrd'; did you mean 'word'?"),
    (rule('about "{n +^}"', "require a"), "unexpected '}'"),
    (rule('about ^"{n"', "require a"), "braces hold an expression; write a literal brace twice"),
    (rule('about "{^parts}"', "require a"), "a message cannot hold a list of record"),
    ("let x on thing = 1\nlet ^x on thing = 1\n" + GOOD, "'x' is already a name on this subject"),
    ("let x on thing = y\nlet y on thing = ^x\n" + GOOD, "'x' is defined in terms of itself"),
    ("let unused on thing = ^zzz\n" + GOOD, "no fact is named 'zzz'"),
    (f"let ^x on thing = {'not ' * 2000}a\n" + GOOD, "an expression here is nested too deeply"),
    (rule(f"require {'not ' * 2000}a", id="^T-1"), "an expression here is nested too deeply"),
    (rule("require a", fault="on ^mian: drop x"), "the pack has no sample 'mian'; did you mean 'main'?"),
    (rule("require a", fault="^set x"), "a patch is 'drop PATH', 'set PATH = JSON' or 'add PATH = JSON'"),
    (rule("require a", fault="set x = ^text"), "'text' is not JSON; put text in quotes"),
    (rule("require a", "^also T-1"), "'also' follows the fault that it is about"),
    (GOOD + "  also ^T-11", "the pack has no rule T-11; did you mean 'T-1'?"),
]

RAW_EXPRESSIONS = [
    *("secret", "secrets", "optional_secret", "part.token", "vault['k']", "table[secret]"),
    *("lower(secret)", "len(secret)", "len(vault)", "-len(secrets) + 1", "[word, secret]", "[[secret]]"),
    *("note ?? secret", "optional_secret ?? word", "secret if a else word", "word if a else secret"),
    *("1 if secret == word else 2", "not like(secret, 'a*')", "a and 'a' in secret", "word not in secrets"),
    *("[s for s in secrets]", "[p.token for p in parts]", "[p.label for p in sealed]"),
    *("[w for w in words if w == secret]", "any(w == secret for w in words)", "all(a for s in secrets)"),
    *("leak", "leak_again"),
    *("matches(secret, 'a')", "split(secret, ',')", "split(word, secret)", "number(secret)", "date(secret)"),
    *(
        "[key for key in vault]",
        "[key for key in table]",
        "[key for key in names]",
        "any(key == 'k' for key in names)",
    ),
    *("lower(name)", "len(name)", "name == 'k'", "[name]", "note ?? name", "name if a else none"),
    *("names[secret]", "names[name]", "[p.name for p in parts]", "(part if secret == word else none).name"),
]
LEAKS = "let leak on thing = lower(secret)\nlet leak_again on thing = [leak]\n"
DOORS = [
    ('about "{X}"', "require a"),
    ("require a", MESSAGES, "case b", '  fix "{X}"'),
    ("require a", MESSAGES, "case len(X) > 1", '  fix "f"'),
    ("require a", "cause X"),
    ("require a", "cause word, X"),
    ("require a", 'soften when b: "{X}"'),
    ("require a", MESSAGES.replace('"e"', '"{X}"')),
    ("require a", MESSAGES.replace('"o"', '"{X}"')),
    ("require a", MESSAGES.replace('"f"', '"{X}"')),
]


def error_of(text):
    with pytest.raises(RuleError) as raised:
        rulebook(text)
    return re.sub(r"\S*house\.rules", "house.rules", str(raised.value))


@pytest.mark.parametrize(
    ("marked", "problem"),
    [(rule(f"require {expression}"), problem) for expression, problem in EXPRESSIONS] + FILES,
    ids=[problem for _, problem in EXPRESSIONS + FILES],
)
def test_error_names_file_line_column_and_cause(marked, problem):
    before = marked.partition("^")[0].split("\n")
    error = re.sub("(; k| K)nown: .*", "", error_of(marked.replace("^", "")))
    assert error == f"house.rules:{len(before)}:{len(before[-1]) + 1}: {problem}"


@pytest.mark.parametrize("expression", RAW_EXPRESSIONS)
def test_whatever_is_computed_from_a_raw_field_is_raw(expression):
    assert error_of(LEAKS + rule(f'about "{{{expression}}}"', "require a")).endswith(RAW)


@pytest.mark.parametrize("clauses", DOORS)
@pytest.mark.parametrize("expression", ["secret", "leak_again"])
def test_no_clause_prints_a_raw_field(clauses, expression):
    assert error_of(LEAKS + rule(*clauses).replace("X", expression)).endswith(RAW)


@pytest.mark.parametrize(
    ("items", "shown"),
    [
        *(
            ("secrets", "x"),
            ("parts", "x.token"),
            ("sealed", "x.label"),
            ("[leak]", "x"),
            ("sealed", "x.name"),
        ),
        *(("vault", "x"), ("vault", "vault[x]"), ("names", "lower(x)"), ("names", "names[x]")),
        *(("split(secret, ',')", "x"), ("[name]", "x"), ("(names if secret == word else names)", "x")),
    ],
)
def test_the_item_of_a_search_keeps_its_rawness(items, shown):
    assert error_of(LEAKS + rule(f"require no x in {items}", f"cause {shown}")).endswith(RAW)


@pytest.mark.parametrize(
    "summary", ["first(secret)", "differs(secret)", "count(secret == word)", "first(leak)"]
)
def test_a_summary_of_a_raw_field_is_raw(summary):
    assert error_of(LEAKS + rule("grouped by secret", "require true", f"cause {summary}")).endswith(RAW)


@pytest.mark.parametrize(
    "clauses",
    [
        ["require no x in [1]", MESSAGES.replace('"o"', '"{name}"')],
        ["require no x in parts", MESSAGES.replace('"o"', '"{x.name}"')],
        ["require no x in names", MESSAGES.replace('"o"', '"{x}"')],
        ["grouped by secret", "require false", MESSAGES.replace('"o"', '"{first(name)}"')],
    ],
)
@pytest.mark.parametrize(("name", "shown"), [("plain", "plain"), ("s3cret", "*")])
def test_a_name_prints_through_its_mask(clauses, name, shown):
    thing = Thing(name=name, parts=(Part(name=name),), names=Table({name: 1}))
    report = report_of(rulebook(rule(*clauses)), [thing])
    assert [found.observed for found in report.findings] == [shown]
    assert "s3cret" not in repr(report)


@pytest.mark.parametrize(
    ("expression", "ending"),
    [
        ("part.lable == 'x'", "did you mean 'label'? Known: label, name, size, token"),
        ("part.zzz == 'x'", "no field is named 'zzz'; known: label, name, size, token"),
        ("zzz(a)", "min, number, previous, split, starts_with, sum"),
        ("zzz", "table, vault, word, words"),
    ],
)
def test_an_unknown_name_is_told_what_exists(expression, ending):
    assert error_of(rule(f"require {expression}")).endswith(ending)


def test_a_raw_field_may_choose_which_printable_items_are_findings():
    book = rulebook(
        rule("require no p in parts if p.token == secret", MESSAGES.replace('"o"', '"{p.label}"'))
    )
    outcomes = book.judge(Thing(parts=(Part("kept"), Part("leaky", token="secret"))))
    assert [outcome.observed for outcome in outcomes] == ["leaky"]
