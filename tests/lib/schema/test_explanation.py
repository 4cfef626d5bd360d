"""Every distinct fault is found, and where a limit cuts the list, no baseline passes the gate."""

import json
from itertools import product
from random import Random

import pytest

from builders import ENGINE, answering, entry, findings, gist, judge, obj, ref
from wireproof_plugins.api import Config, Delivery, GateResult

INT, TEXT = {"type": "integer"}, {"type": "string"}
CLOSED = {"additionalProperties": False}
WORDS = ["".join(letters) for letters in product("bdlmnprst", "aeo", "lmnt", "aeo")]
KINDS = [f"kind{number}" for number in range(12)]
USER = obj(["id", "age"], id=INT, age=INT, bio=TEXT, tags={"items": TEXT}, key={"writeOnly": True}) | CLOSED
SCHEMAS = {
    "User": USER,
    "Base": obj(["type"], type=TEXT),
    "Tagged": {"oneOf": [ref(kind) for kind in KINDS]},
    "Untagged": {"anyOf": [obj([kind], **{kind: INT}, user=ref("User")) for kind in KINDS]},
    "Plain": obj(user=ref("User")),
    **{kind: {"allOf": [ref("Base"), obj(type={"enum": [kind]}, user=ref("User"))]} for kind in KINDS},
}
FAULTS = [{"age": "old"}, {"id": 0.5}, {"tags": ["a", 1]}, {"zone": 1}, {"key": "a"}, {"bio": []}]


@pytest.fixture
def gate(tmp_path):
    """Accepts all that one report lists, and gives the gate's result on another."""

    def result(accepted, report):
        config, file = Config(ENGINE), tmp_path / "baseline.json"
        file.unlink(missing_ok=True)
        Delivery.configured(config, write_baseline=file).gated(accepted)
        return GateResult.of(Delivery.configured(config, baseline=file).gated(report))

    return result


def item(random, number):
    kind = random.choice(KINDS)
    return {"type": kind, kind: 1, "user": {"id": number, "age": 30, "bio": None}}


@pytest.mark.parametrize("seed", range(18))
def test_a_planted_fault_trips_the_gate_wherever_it_stands(gate, seed):
    random = Random(seed)
    member, as_map = ref(["Tagged", "Untagged", "Plain"][seed % 3]), random.random() < 0.3
    media = "application/x-ndjson" if not as_map and random.random() < 0.3 else "application/json"
    document = answering(
        {"additionalProperties" if as_map else "items": member, "type": "object" if as_map else "array"},
        media=media,
        schemas=SCHEMAS,
    )
    pages = [[item(random, number) for number in range(random.choice([1, 40, 300]))] for _ in range(3)]

    def report():
        values = [
            {f"k{number}": item for number, item in enumerate(page)} if as_map else page for page in pages
        ]
        texts = [
            "\n".join(map(json.dumps, value)) if "nd" in media else json.dumps(value) for value in values
        ]
        return judge(
            document, *(entry(answer=text, answer_headers={"content-type": media}) for text in texts)
        )

    accepted = report()
    assert not gate(accepted, accepted).tripped
    page = random.choice(pages)
    page[random.choice([0, -1, random.randrange(len(page))])]["user"] |= FAULTS[seed // 3]
    result = gate(accepted, report())
    assert result.tripped
    assert not result.stale


def test_a_fault_is_found_behind_more_than_the_validator_could_list():
    report = judge(answering({"items": INT}), entry(answer=[None] * 110_000 + ["x"]))
    assert sorted(observed for _, observed in findings(report, "RS-005")) == ["null", "string"]


def test_alternatives_that_overlap_are_explained_to_any_depth():
    node = {"anyOf": [obj([name], next=ref("Node"), **{name: INT}) for name in "ab"]}
    value = {"a": "x"}
    for _ in range(60):
        value = {"a": 1, "next": value}
    report = judge(answering(ref("Node"), schemas={"Node": node}), entry(answer=value))
    assert findings(report, "RS-005") == [(f"integer at {'/next' * 60}/a", "string")]


RUNAWAY = {"pattern": r"^(?=a)(a+)+\1b$"}


@pytest.mark.parametrize(
    ("schema", "exchange", "rule"),
    [
        (CLOSED, entry(answer=dict.fromkeys(WORDS[:60], 1)), "RS-005"),
        ({"items": CLOSED}, entry(answer=[{word: 1} for word in WORDS[:60]]), "RS-005"),
        ({}, entry("/a?" + "&".join(f"{word}=1" for word in WORDS[:60]), answer={}), "RQ-005"),
        ({"items": TEXT | RUNAWAY}, entry(answer=[None, *["a" * 30] * 4]), "RS-005"),
    ],
)
def test_a_limit_that_cuts_the_list_trips_the_gate(gate, monkeypatch, schema, exchange, rule):
    monkeypatch.setattr("wireproof_plugins.lib.schema.explanation.MOST_SLOW_MATCHES", 3)
    report = judge(answering(schema), exchange)
    assert report.cut == {(rule, "FAIL")}
    assert any(outcome.rule == rule and "capped" in outcome.reason for outcome in report.unverified)
    assert gate(report, report).tripped


def test_too_many_distinct_faults_are_capped(monkeypatch):
    monkeypatch.setattr("wireproof_plugins.lib.schema.breaches._BREACHES_KEPT", 60)
    report = judge(answering(obj(WORDS[:61])), entry(answer={}))
    assert (len(report.failures), report.cut) == (60, {("RS-005", "FAIL")})


def test_names_are_capped_in_each_object_apart():
    inner = dict.fromkeys(WORDS[:50], 1)
    schema = obj(a=obj(id=INT), b=obj(id=INT))
    whole, cut = (
        judge(answering(schema), entry(answer={"a": inner, "b": inner | more})) for more in ({}, {"zone": 1})
    )
    assert (len(findings(whole, "RS-008")), whole.cut) == (100, set())
    assert (len(findings(cut, "RS-008")), cut.cut) == (100, {("RS-008", "WARN")})


@pytest.mark.parametrize("unread", [ref("Nowhere"), RUNAWAY, {"type": "string", "enum": [1]}])
def test_a_doubt_is_reported_beside_a_failure(unread):
    report = judge(answering(obj(a=INT, b=unread)), entry(answer={"a": None, "b": "a" * 60}))
    assert (gist(report), report.cut) == ("RS-005", set())
    assert "RS-005" in {outcome.rule for outcome in report.unverified}
