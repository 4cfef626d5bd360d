"""`defaults`, `case` and `whenever`: what they mean, and that they reserve no word."""

from itertools import product

import pytest

from core.workshop import Part, Thing, U, V, rule, rulebook

DEFAULTS = """\
defaults on thing
  when a
  soften when n == 2: "two"
  owner "server"
  fix "default fix"
  case n == 3
    owner "client"
    fix "fix for three"
"""
FINDING = 'expected "e"\n  observed "o"'


def judge(rules, **facts):
    return rulebook(rules).judge(Thing(**facts))


@pytest.mark.parametrize(
    ("a", "b", "verdicts"),
    [(True, True, ["PASS"]), (False, True, []), (True, False, []), (U, True, ["INDETERMINATE"])],
)
def test_a_default_when_is_added_to_the_rules_own(a, b, verdicts):
    outcomes = judge(DEFAULTS + rule("when b", "require true"), a=a, b=b)
    assert [outcome.verdict for outcome in outcomes] == verdicts


def test_a_default_when_guards_the_rules_expressions():
    rules = "defaults on thing\n  when maybe != none\n" + rule("when maybe > 0", "require maybe > 1")
    assert [outcome.verdict for outcome in judge(rules, maybe=1)] == ["FAIL"]


@pytest.mark.parametrize(
    ("n", "wording"),
    [
        (1, [("server", "default fix"), ("server", "own fix")]),
        (3, [("client", "fix for three"), ("client", "own fix")]),
        (4, [("server", "default fix"), ("tests", "own fix")]),
    ],
)
def test_each_require_takes_only_the_messages_that_it_lacks(n, wording):
    second = "require false", FINDING, 'fix "own fix"', "case n == 4", '  owner "tests"'
    outcomes = judge(DEFAULTS + rule("require false", FINDING, *second), n=n)
    assert [(outcome.owner, outcome.fix) for outcome in outcomes] == wording


@pytest.mark.parametrize(
    ("level", "own", "result"),
    [
        ("must", [], ("WARN", "two")),
        ("must", ["soften when false"], ("FAIL", None)),
        ("info", [], ("INFO", None)),
    ],
)
def test_a_default_soften_is_for_a_must_without_its_own(level, own, result):
    [outcome] = judge(DEFAULTS + rule("require false", *own, level=level), n=2)
    assert (outcome.verdict, outcome.reason) == result


def test_defaults_reach_from_their_block_to_the_next():
    first, second, third = (rule("require false", id=f"T-{number}") for number in (1, 2, 3))
    rules = (
        f'{first}defaults on thing\n  owner "x"\n  gate "g"\n{second}defaults on thing\n  owner "y"\n{third}'
    )
    assert [(outcome.owner, outcome.gate) for outcome in judge(rules)] == [
        ("", None),
        ("x", "g"),
        ("y", None),
    ]


def test_a_rules_text_shows_the_defaults_that_it_takes_and_no_others():
    text = rule("require b", level="should")
    taken = 'defaults on thing\n  when a\n  owner "server"\n  case n == 3\n    owner "client"\n'
    source = rulebook(DEFAULTS + text).rules["T-1"].source
    assert source == f"{taken}\n{text.rstrip()}"
    assert judge(source, b=False, n=3) == judge(DEFAULTS + text, b=False, n=3)


CASES = "case b", '  fix "for b"', "case maybe != none", '  fix "for {maybe}"', '  observed "{max(maybe, 0)}"'


@pytest.mark.parametrize(
    ("facts", "wording"),
    [
        ({"b": False}, ("o", "f")),
        ({"b": True}, ("o", "for b")),
        ({"b": False, "maybe": 7}, ("7", "for 7")),
        ({"b": True, "maybe": 7}, ("7", "for b")),
        ({"b": U}, ("o", "f")),
    ],
)
def test_each_message_comes_from_the_first_true_case_that_has_it_and_no_id_changes(facts, wording):
    plain = "require false", FINDING, 'fix "f"'
    [without], [found] = judge(rule(*plain), **facts), judge(rule(*plain, *CASES), **facts)
    assert (found.observed, found.fix) == wording
    assert (found.id, found.cause, found.verdict) == (without.id, without.cause, "FAIL")


def test_a_case_sees_the_item():
    rules = rule("require no x in parts", FINDING, 'fix "f"', "case x.size == 2", '  fix "{x.label}"')
    assert [found.fix for found in judge(rules, parts=(Part(), Part("big", 2)))] == ["f", "big"]


@pytest.mark.parametrize(("a", "b"), list(product([True, False, U], [True, False, V])))
def test_whenever_is_implication(a, b):
    assert judge(rule("require a whenever b"), a=a, b=b) == judge(rule("require not b or a"), a=a, b=b)


def test_whenever_guards_what_is_required_and_may_start_a_line():
    rules = rule("require maybe > 1", "whenever maybe != none")
    assert [judge(rules, maybe=maybe)[0].verdict for maybe in (None, 1, 2)] == ["PASS", "FAIL", "PASS"]


@pytest.mark.parametrize("word", ["defaults", "case", "whenever"])
def test_the_new_keywords_are_still_names(word):
    rules = f"let\n{word} on thing = a\nlet other on thing =\n{word}\n" + rule(
        f"when\n{word} and\n{word} and any(\n{word} for {word} in [other])",
        f"require no\n{word} in numbers if\n{word} > 1",
        f"cause\n{word},\n{word}",
        f'expected "{{{word}}}"\n  observed "o"\n  fix "f"',
        fault=f"set {word}.n = 0, drop\n{word}",
    )
    assert [found.expected for found in judge(rules, numbers=(1, 2))] == ["2"]
