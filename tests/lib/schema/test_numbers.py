"""Numbers are the decimals that a contract and a message write, in every command."""

import json
import pickle
from fractions import Fraction

import pytest

from builders import ENGINE, accepting, answering, contract, entry, gist, har, judge, obj, operation
from wireproof_plugins.builtin.breaking.run import breaking_rulebook, judge_change
from wireproof_plugins.builtin.lint.run import judge_contract, lint_rulebook
from wireproof_plugins.lib.base.numbers import as_number, exact, read_number
from wireproof_plugins.lib.openapi.sources import ContractSource
from wireproof_plugins.lib.run.functions import drift

E23, TENTH = str(10**23), "0.10000000000000000001"
YAML = "application/yaml"
CASES = [
    ('"maximum": 1e23', E23, str(10**23 + 1)),
    (f'"minimum": {E23}', "1e23", "0.99999999999999999999999e23"),
    (f'"minimum": {TENTH}', TENTH, "0.1"),
    ('"maximum": 0.1', "0.10", TENTH),
    ('"exclusiveMinimum": 1e-400', "2e-400", "1e-400"),
    ('"maximum": 9007199254740993.0', "9007199254740993", "9007199254740994"),
    ('"maximum": 9223372036854775806.0, "format": "int64"', "9223372036854775806", "9223372036854775807"),
    (f'"exclusiveMinimum": 0.1, "maximum": {TENTH}', TENTH, "0.2"),
    ('"multipleOf": 0.01', "19.99", "19.990000000000000001"),
    ('"multipleOf": 1e23', str(3 * 10**23), str(10**23 + 1)),
    ('"const": 1e23', E23, "99999999999999991611392"),
    (f'"enum": [{TENTH}]', TENTH, "0.1"),
    ('"minimum": 1', "1" * 1200, "-" + "1" * 1200),
]


@pytest.fixture(params=["json", "yaml"])
def written(request, tmp_path):
    """Saves a contract in which the schema `"N"` is a number with these keywords."""

    def write(document, keywords, name="openapi"):
        text = json.dumps(document).replace('"N"', f'{{"type": "number", {keywords}}}')
        (file := tmp_path / f"{name}.{request.param}").write_text(
            "# YAML\n" * (request.param == "yaml") + text
        )
        return file

    return write


def verdict(file, call):
    (traffic := file.with_name("traffic.har")).write_text(json.dumps(har(call)))
    return gist(drift(file, traffic, engine=ENGINE, jobs=1))


@pytest.mark.parametrize(("keywords", "good", "bad"), CASES, ids=lambda text: text[:30])
def test_bodies_and_parameters_are_held_to_the_written_number(written, keywords, good, bad):
    in_query = contract({"/a": {"get": operation(parameters=[{"name": "n", "in": "query", "schema": "N"}])}})
    in_query["openapi"] = "3.1.0"
    for number, conforms in ((good, True), (bad, False)):
        in_yaml = entry(answer=f"n: {number}", answer_headers={"content-type": YAML})
        for document, call, rule in (
            (answering("N", "3.1.0"), entry(answer=number), "RS-005"),
            (answering(obj(n="N"), "3.1.0", YAML), in_yaml, "RS-005"),
            (in_query, entry(f"/a?n={number}"), "RQ-013"),
        ):
            assert verdict(written(document, keywords), call) == ("PASS" if conforms else rule)


@pytest.mark.parametrize("bound", ["1e400", "1e-999999999"])
def test_a_bound_too_far_from_one_is_undecided(written, bound):
    file = written(answering("N", "3.1.0"), f'"maximum": {bound}')
    assert verdict(file, entry(answer="1")) == "INDETERMINATE"


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        (f'"maximum": {E23}', '"maximum": 1e23', False),
        (f'"enum": [{E23}]', '"enum": [1e23]', False),
        (f'"multipleOf": {E23}', '"multipleOf": 1e22', False),
        ('"maximum": 1e23', '"maximum": 99999999999999991611392', True),
        ('"minimum": 0.1', f'"minimum": {TENTH}', True),
        (f'"minimum": {TENTH}', '"minimum": 0.1', False),
        (f'"enum": [{TENTH}]', '"enum": [0.1]', True),
    ],
)
def test_breaking_compares_written_numbers(written, old, new, breaks):
    sources = (ContractSource.of(written(accepting("N"), *side)) for side in ((old, "old"), (new, "new")))
    report = judge_change(ENGINE, breaking_rulebook(ENGINE), *sources, [], jobs=1)
    assert gist(report) == ("CH-002" if breaks else "PASS")


@pytest.mark.parametrize(("keywords", "good", "bad"), CASES[:-1])
def test_lint_holds_an_example_to_the_written_number(written, keywords, good, bad):
    def rules(example):
        file = written(answering("N", "3.1.0"), f'{keywords}, "examples": [{example}]')
        return {
            found.rule for found in judge_contract(lint_rulebook(ENGINE), ContractSource.of(file)).findings
        }

    assert rules(good) < rules(bad)


@pytest.mark.parametrize("text", ["0.5", "1.50", "1e23", TENTH, "-1e-400", "9007199254740993.5"])
def test_a_number_keeps_its_value(text):
    number = read_number(text)
    assert exact(pickle.loads(pickle.dumps(number))) == exact(as_number(exact(number))) == Fraction(text)


def test_the_limit_on_a_yaml_body_counts_its_aliases():
    lines = ["a0: &a0 [[], [], [], [], [], [], []]"]
    lines += (f"a{level}: &a{level} [{', '.join([f'*a{level - 1}'] * 9)}]" for level in range(1, 7))
    call = entry(answer="\n".join(lines), answer_headers={"content-type": YAML})
    assert gist(judge(answering({"type": "object"}, media=YAML), call)) == "INDETERMINATE"
