"""Each kind of condition has mutants, which survive until the example that pins it is written."""

import pytest

from core.workshop import ENGINE, rule, write_pack
from wireproof import Harness

BASELINE = "one: {n: 1}"
POSITIVE = "require n != 0"


def survivors(folder, rules):
    pack = ENGINE.pack(write_pack(folder, rules, baseline=BASELINE))
    harness = Harness(ENGINE, pack)
    assert [problem for found in pack.rules for problem in harness.rule_problems(found)] == []
    return [survivor for found in pack.rules for survivor in harness.survivors(found)[1]]


CASES = {
    "when": (rule("when a", POSITIVE), ["drop the 'when'"], ["near SKIP set one.a = false"]),
    "and": (rule("require n != 0 and (a)"), ["drop `a`"], ["fault set one.a = false"]),
    "or": (
        rule('require n != 0 or (lower(word) ==  # a comment\n "x")'),
        ['drop `lower(word) == "x"`'],
        ['near set one.n = 0, set one.word = "X"'],
    ),
    "whenever": (rule(f"{POSITIVE} whenever a"), ["drop `a`"], ["near set one.n = 0, set one.a = false"]),
    "soften": (
        rule(POSITIVE, "soften when m == 0"),
        ["drop the 'soften'"],
        ["fault WARN set one.n = 0, set one.m = 0"],
    ),
    "undecided": (
        rule('undecided when m == 0: "why"', POSITIVE),
        ["drop the 'undecided'"],
        ["fault INDETERMINATE set one.m = 0"],
    ),
    "filter": (
        rule("require no x in numbers if x != 1", fault="set one.numbers = [2]"),
        ["drop `x != 1`"],
        ["near set one.numbers = [1]"],
    ),
    "list": (rule("require n in [1, 2]"), ["drop `2`"], ["near set one.n = 2"]),
    "bound": (
        rule("require n < 5", fault="set one.n = 9"),
        ["change < to <=", "change 5 to 4", "change 5 to 6"],
        ["near set one.n = 4", "fault set one.n = 5"],
    ),
    "let": (
        "let most on thing = 5\nlet small on thing = n <= most\n"
        + rule("require small", fault="set one.n = 6"),
        ["change 5 to 4", "change <= to <"],
        ["near set one.n = 5"],
    ),
    "defaults": (
        "defaults on thing\n  when a\n  owner 'us'\n"
        + rule(POSITIVE)
        + rule("require m != 0", id="T-2", fault="set one.m = 0"),
        ["drop the 'when'"],
        ["near SKIP set one.a = false"],
    ),
    "group": (
        rule("grouped by word", "require count(true) < 2", fault='set two = {"n": 2}'),
        [],
        ['near set two = {"word": "other"}'],
    ),
}


@pytest.mark.parametrize(("rules", "changes", "examples"), CASES.values(), ids=CASES)
def test_a_mutant_survives_until_its_example_is_written(tmp_path, rules, changes, examples):
    assert [survivor.change for survivor in survivors(tmp_path / "before", rules)] == changes
    assert survivors(tmp_path / "after", rules + "".join(f"  {example}\n" for example in examples)) == []


def test_a_guard_that_the_type_checker_needs_is_no_mutant(tmp_path):
    rules = rule("require note != none and note == word or n != 0")
    assert "drop `note != none`" in [survivor.change for survivor in survivors(tmp_path / "free", rules)]
    guarded = rule("require note != none and starts_with(note, word) or n != 0")
    assert "drop `note != none`" not in [
        survivor.change for survivor in survivors(tmp_path / "needed", guarded)
    ]


def test_wording_is_not_mutated(tmp_path):
    worded = rule(POSITIVE, 'expected "{size}"', 'observed "o"', 'fix "f"', "case a and b", '  fix "g"')
    assert survivors(tmp_path, 'let size on thing = "big" if m > 9 else "small"\n' + worded) == []


def test_a_survivor_says_on_which_side_its_example_lies(tmp_path):
    found = survivors(tmp_path, rule("when a and (b or m == 7)", "require n != 0 and not (m == 8)"))
    missing = {survivor.change: survivor.missing for survivor in found}
    assert missing["drop `a`"] == "a near miss in which this part is false and the rest is true"
    assert missing["drop `m == 7`"] == "a fault in which this part is true and the rest is false"
    assert missing["drop `not (m == 8)`"] == "a fault in which this part is false and the rest is true"
