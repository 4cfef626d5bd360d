"""The mutation harness exposes each kind of bad rule."""

import re

import pytest

from core.workshop import ENGINE, MANIFEST, Thing, Workshop, report_of, rule, rulebook, write_pack
from wireproof import Engine, Harness, RuleError, hookimpl

BASELINE = "one: {n: 1, numbers: [1]}\nnear_miss: {n: 0.5}"
POSITIVE = rule("require n > 0")
SILENT = "it does not fire after the fault"
NO_PASS = "it does not PASS on the sample 'main'"
ALARM = "T-1 fires on the sample 'main' before any fault"


@pytest.mark.parametrize(
    ("rules", "problems"),
    [
        pytest.param(POSITIVE, [], id="sound"),
        pytest.param(rule("require n > 0", level="info"), [], id="sound note"),
        pytest.param(rule("require true or n > 0"), [SILENT], id="cannot fail"),
        pytest.param(rule("require false"), [ALARM, NO_PASS, SILENT], id="cannot pass"),
        pytest.param(rule("require n >= 1"), [ALARM], id="over-eager"),
        pytest.param(rule("when false", "require n > 0"), [NO_PASS, SILENT], id="never applies"),
        pytest.param(rule("when n == 0", "require false"), [NO_PASS], id="applies only to its fault"),
        pytest.param(rule("require n > 0", fault="set one.m = 0"), [SILENT], id="beside the point"),
        pytest.param(POSITIVE + "  fault set one.n = 2", [SILENT], id="a second fault misses"),
        pytest.param(rule("require n > 0", fault="set one.n = 0, set one.n = 1"), [SILENT], id="undone"),
        pytest.param(
            rule("require n > 0", fault="set one.n = 2") + rule("require n < 2", id="T-2"),
            [SILENT, "the fault also fires T-2, which 'also' does not list"],
            id="fires another instead",
        ),
        pytest.param(POSITIVE + "  also T-2\n" + rule("require n != 0", id="T-2"), [], id="listed twin"),
        pytest.param(POSITIVE + "  near set one.n = 0.1", [], id="near miss"),
        pytest.param(
            POSITIVE + "  near set one.n = -1", ["it gives FAIL on the near miss"], id="no near miss"
        ),
        pytest.param(POSITIVE + "  near SKIP set one.n = 2", ["it gives PASS on the near miss, not SKIP"]),
        pytest.param(
            rule("when a", "require n > 0") + "  near PASS set one.a = false",
            ["it does not apply on the near miss, not PASS"],
        ),
        pytest.param(POSITIVE + "  near set one.a = true", ["the near miss changes no 'thing' subject"]),
        pytest.param(
            rule('undecided when not a: "why"', "require n > 0") + "  near set one.a = false",
            ["it gives INDETERMINATE on the near miss"],
        ),
        pytest.param(rule("require n > 0", "soften when true"), ["no fault makes it FAIL"], id="only warns"),
        pytest.param(POSITIVE + "  fault WARN set one.n = -1", ["it gives FAIL after the fault, not WARN"]),
        pytest.param(
            POSITIVE + "  fault INDETERMINATE set one.n = 2",
            ["it gives PASS after the fault, not INDETERMINATE"],
        ),
        pytest.param(
            rule('undecided when n == 0: "why"', "require n > 0", fault="INDETERMINATE set one.n = 0"),
            ["no fault makes it FAIL"],
        ),
        pytest.param(POSITIVE + "  fault 2 FAIL set one.n = 0, set near_miss.n = 0", [], id="counted"),
        pytest.param(POSITIVE + "  fault 2 set one.n = -1", ["the fault states a count of 2, but gives 1"]),
        pytest.param(
            POSITIVE + "  also T-2\n" + rule("require a", id="T-2"),
            ["the fault does not fire T-2, which 'also' lists"],
            id="stale also",
        ),
    ],
)
def test_rule(tmp_path, rules, problems):
    pack = ENGINE.pack(write_pack(tmp_path, rules, baseline=BASELINE))
    found = Harness(ENGINE, pack).rule_problems(pack.rules[0])
    assert [re.sub(r" at \S+house.rules:\d+:\d+", "", problem) for problem in found] == problems


def test_a_fault_may_name_its_baseline(tmp_path):
    (tmp_path / "other.json").write_text('{"two": {"n": 2}}')
    manifest = MANIFEST + "  other: {pipeline: things, file: other.json}"
    pack = ENGINE.pack(write_pack(tmp_path, rule("require n > 0", fault="on other: set two.n = 0"), manifest))
    assert Harness(ENGINE, pack).rule_problems(pack.rules[0]) == []


@pytest.mark.parametrize(
    ("example", "problem"),
    [
        ("near FAIL set one.n = 2", "a 'near' may state one of PASS, SKIP"),
        ("fault PASS set one.n = 2", "a 'fault' may state one of FAIL, WARN, INFO, INDETERMINATE"),
        ("near 1 set one.n = 2", "only a 'fault' takes a count of findings"),
        ("fault 0 set one.n = 2", "only a 'fault' takes a count of findings"),
        ("near set one.n = 2\n  also T-1", "'also' follows the fault"),
    ],
)
def test_an_example_that_states_the_impossible_does_not_load(tmp_path, example, problem):
    with pytest.raises(RuleError, match=problem):
        ENGINE.pack(write_pack(tmp_path, f"{POSITIVE}  {example}"))


def test_a_must_that_only_warns_can_become_a_should_and_keep_its_baseline_entries():
    [softened] = rulebook(rule("require n > 0", "soften when true")).judge(Thing(n=0))
    [lowered] = rulebook(rule("require n > 0", level="should")).judge(Thing(n=0))
    assert softened.id in lowered.former_ids


def test_near_and_the_verdicts_are_not_reserved(tmp_path):
    rules = "let near on thing = n > 0\n" + rule("require a and", "near", id="WARN-1")
    pack = ENGINE.pack(write_pack(tmp_path, rules))
    assert Harness(ENGINE, pack).rule_problems(pack.rules[0]) == []


DOCUMENT = "a: &a {list: [1], 200: true}\nb: *a"
A = {"list": [1], "200": True}


def patched(folder, patches):
    """What the pipeline is given after a fault."""
    documents = []

    class Spy(Workshop):
        @hookimpl
        def wireproof_pipelines(self):
            return {"things": lambda _, rulebook, given: documents.append(given) or report_of(rulebook, [])}

    engine = Engine([Spy()])
    pack = engine.pack(write_pack(folder, rule("require a", fault=patches), baseline=DOCUMENT))
    Harness(engine, pack).rule_problems(pack.rules[0])
    return documents[-1]


@pytest.mark.parametrize(
    ("patches", "a"),
    [
        ("drop a.list", {"200": True}),
        ('drop "a"["list"][0]', A | {"list": []}),
        ("set a[200] = 1", A | {"200": 1}),
        ('set a.new = {"k": [-1.5, null, "x"]}', A | {"new": {"k": [-1.5, None, "x"]}}),
        ("add a.list = [], add a.list[1] = 2", A | {"list": [1, [2]]}),
    ],
)
def test_a_patch_changes_one_place_even_under_an_alias(tmp_path, patches, a):
    assert repr(patched(tmp_path, patches)) == repr({"a": a, "b": A})


@pytest.mark.parametrize(
    ("patches", "problem"),
    [
        ("set a.list = [1]", "this patch changes nothing"),
        ('set a = {"200": true, "list": [1]}', "this patch changes nothing"),
        ("drop a.lists", "the sample has no 'lists' there; did you mean 'list'?"),
        ("set a.list[1] = 2", "the sample has no '1' there"),
        ("set c.d = 2", "the sample has no 'c' there"),
        ("add a = 2", "'add' needs a list, and 'a' is not one"),
    ],
)
def test_a_patch_that_does_not_fit_is_an_error(tmp_path, patches, problem):
    with pytest.raises(RuleError) as raised:
        patched(tmp_path, patches)
    assert str(raised.value) == f"{tmp_path / 'house.rules'}:7:9: {problem}"
