"""`param`: constants of a pack that its users set."""

import pickle

import pytest

from core.workshop import Thing, Workshop, report_of, rule, rulebook
from wireproof import Engine, InputError

PARAMS = "param most = 1\nparam names = []\nparam shape = 'w.*'\nparam on_ = true\n"
RULES = PARAMS + rule("require on_ and n <= most and word not in names and matches(word, shape)")


def engine_with(**values):
    return Engine([Workshop()], {"house": values})


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ({}, "PASS"),
        ({"names": ["other"], "most": 1.5}, "PASS"),
        ({"most": 0}, "FAIL"),
        ({"names": ["word"]}, "FAIL"),
        ({"shape": "x"}, "FAIL"),
        ({"on_": False}, "FAIL"),
    ],
)
def test_a_value_replaces_the_default_in_a_worker_too(values, verdict):
    engine = pickle.loads(pickle.dumps(engine_with(**values)))
    assert report_of(rulebook(RULES, engine), [Thing()]).verdict == verdict


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        ({"most": "1"}, "params.house.most: expected number, such as 1"),
        ({"most": True}, "expected number"),
        ({"most": float("nan")}, "expected number"),
        ({"names": "word"}, "expected list of text"),
        ({"names": ["a", 1]}, "expected list of text"),
        ({"shape": None}, "expected text"),
        ({"shape": "("}, "^params.house.shape: a rule cannot use this value: .*RE2 cannot read"),
        ({"mots": 1}, "no param is named 'mots'; did you mean 'most'"),
    ],
)
def test_a_wrong_value_is_an_error(values, problem):
    with pytest.raises(InputError, match=problem):
        rulebook(RULES, engine_with(**values))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("param x = 1\nparam x = 2\n", "2:7: 'x' is already a param"),
        ("param x = 1\nlet x on thing = 2\n", "2:5: 'x' is already a name"),
        ('param x = {"a": 1}\n', "1:7: a param is a number"),
        ("param x = [[1]]\n", "1:7: a param is a number"),
    ],
)
def test_a_wrong_declaration_is_an_error(text, problem):
    with pytest.raises(InputError, match=problem):
        rulebook(text + rule("require a"))


def test_a_group_can_read_a_param():
    book = rulebook(PARAMS + rule("grouped by word", "require count(true) <= most"))
    assert [report_of(book, [Thing()] * size).verdict for size in (1, 2)] == ["PASS", "FAIL"]


def test_a_list_of_numbers_is_not_taken_for_an_equal_list_of_truths():
    messages = 'expected "e"', 'observed "{ones} {truths}"', 'fix "f"'
    text = "param ones = [1]\nparam truths = [true]\n" + rule("require n == 0", *messages)
    [finding] = report_of(rulebook(text), [Thing()]).findings
    assert finding.observed == "1 true"
