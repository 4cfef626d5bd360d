"""`regress` and `replay`, and the file between them."""

import gzip
import hashlib
import itertools
import json
import re
import shutil
from pathlib import Path

import pytest

from builders import DATA, ENGINE, answering, contract, entry, har, operation
from support import ROOT, run, run_json
from wireproof import Raw, Record, Subject, Table, Unknown, describe_fields
from wireproof_plugins.api import drift
from wireproof_plugins.builtin.regression import collector
from wireproof_plugins.builtin.regression.cases import restore_facts, store_facts
from wireproof_plugins.builtin.regression.run import record, replay
from wireproof_plugins.builtin.regression.shapes import mask
from wireproof_plugins.builtin.regression.suite import NotInSuite, Suite, digest, seal
from wireproof_plugins.lib.http.syntax import FORM
from wireproof_plugins.lib.run.setup import Inputs
from wireproof_plugins.lib.traffic import captures

SHOP, BOOKSHOP, SAMPLES = DATA / "shop", ROOT / "docs/examples/bookshop", Path(__file__).parent / "samples"
SOURCES = BOOKSHOP / "openapi.yaml", BOOKSHOP / "traffic.har"


def suite_of(folder, document, *entries, **options):
    files = folder / "openapi.json", folder / "traffic.har"
    for file, content in zip(files, (document, har(*entries)), strict=True):
        file.write_text(json.dumps(content))
    (folder / "suite.json").write_text(
        text := record(Inputs.of(ENGINE, files[0], files[1:], **options))[1].text()
    )
    return text


def test_one_case_for_each_outcome_and_no_secret():
    sources = SHOP / "openapi.json", SHOP / "drifted.proxy.har"
    text = record(Inputs.of(ENGINE, sources[0], sources[1:]))[1].text()
    suite, outcomes = json.loads(text), drift(*sources, engine=ENGINE).outcomes
    assert sorted(
        (case["outcome"], case["rule"], case["verdict"], case["operation"]) for case in suite["cases"]
    ) == sorted((outcome.id, outcome.rule, outcome.verdict, outcome.operation) for outcome in outcomes)
    assert len({re.fullmatch("REG-[0-9a-f]{16}", case["id"])[0] for case in suite["cases"]}) == len(outcomes)
    digests = [hashlib.sha256(file.read_bytes()).hexdigest() for file in sources]
    assert suite["sources"] == {"contract": digests[0], "traffic": digests[1:]}
    assert [secret for secret in (SHOP / "secrets.txt").read_text().split() if secret in text] == []


def test_a_call_has_the_same_shapes_alone_as_after_others(tmp_path):
    def shapes(*entries):
        [call] = json.loads(suite_of(tmp_path, answering({}), *entries))["calls"]
        return {(side, json.dumps(shape)) for side in ("requests", "responses") for shape in call[side]}

    calls = [
        entry(answer={"id": 1}),
        entry("/a?page=1", answer={"id": 1.5}),
        entry("/a?page=", answer={"name": 1}),
        entry(headers={"cookie": "[REDACTED]"}, answer={"id": [1, "a"]}),
        entry(headers={"cookie": "page=1"}, answer={"id": ["a"]}),
        entry(headers={"accept": "a"}, answer_headers={"age": "1"}, answer={"id": {}}),
        entry(headers={"accept": ""}, answer_headers={"age": ""}, answer={"id": {}}),
    ]
    assert shapes(*calls) == set().union(*map(shapes, calls))


def test_values_that_read_as_words_are_withheld_too(tmp_path):
    document = answering({"additionalProperties": {"type": "string"}})
    document["paths"]["/a/{name}"] = document["paths"].pop("/a")
    headers = {
        "cookie": "session=walnut; walnut; walnuts==",
        "authorization": "walnut walnut",
        "x-note": "walnut",
    }
    text = suite_of(
        tmp_path,
        document,
        entry("/walnut/a/walnut?q=walnut#walnut", headers=headers, answer={"walnut": "walnut"}),
        *(
            entry("/walnut/a/walnut", "PUT", sent=body, headers={"content-type": FORM})
            for body in ("walnut", "walnut=", "walnut==")
        ),
        entry(
            "/walnut/a/walnut",
            answer=["walnut"],
            answer_headers={"content-type": "application/json; a=walnut"},
        ),
        servers=["https://walnut:walnut@api.test/*"],
        packs=["all"],
    )
    assert "walnut" not in text
    assert {call["path"] for call in json.loads(text)["calls"]} == {"/{word}/a/{word}"}
    assert replay(ENGINE, tmp_path / "suite.json").verdict == "PASS"


def test_the_same_bytes_under_any_sharding_and_any_file_name(tmp_path, monkeypatch):
    document = json.loads((SHOP / "drifted.har").read_text())
    document["log"]["entries"][5:5] = ["not an entry", entry("https://other.test/nowhere")]
    texts = set()
    for name, jobs, piece in (("one.har", 1, 1 << 22), ("many.har", 3, 1 << 13)):
        monkeypatch.setattr(captures, "PIECE_BYTES", piece)
        (traffic := tmp_path / name).write_text(json.dumps(document))
        texts.add(
            record(
                Inputs.of(
                    ENGINE,
                    shutil.copy(SHOP / "openapi.json", tmp_path / f"{name}.json"),
                    [traffic],
                    jobs=jobs,
                )
            )[1].text()
        )
    assert len(captures.open_captures(ENGINE, [traffic])) > 3
    [text] = texts
    assert "other.test" not in text


def test_a_cap_keeps_the_same_calls_under_any_sharding(tmp_path, monkeypatch):
    monkeypatch.setattr(captures, "PIECE_BYTES", 1 << 11)
    monkeypatch.setattr(collector, "_CALLS_KEPT", 5)
    entries = [entry(f"/page{number}") for number in range(38, 0, -1)]
    [text] = {suite_of(tmp_path, answering({}), *entries, jobs=jobs) for jobs in (1, 3)}
    suite = json.loads(text)
    assert (len(suite["calls"]), suite["capped"]) == (5, ["calls"])


def test_unusable_evidence_is_a_case_that_replays_clean(tmp_path):
    needs_body = operation(requestBody={"required": True, "content": {"*/*": {}}})
    text = suite_of(tmp_path, contract({"/a": {"post": needs_body}}), entry(method="POST"), "not an entry")
    verdicts = {case["rule"]: case["verdict"] for case in json.loads(text)["cases"]}
    assert (verdicts["RQ-009"], verdicts["COV-001"]) == ("INDETERMINATE", "WARN")
    assert replay(ENGINE, tmp_path / "suite.json").verdict == "PASS"
    assert (
        replay(ENGINE, tmp_path / "suite.json", contract=tmp_path / "openapi.json").verdict == "INDETERMINATE"
    )


def test_a_changed_rule_changes_a_verdict(tmp_path):
    run("new-pack", "house", cwd=tmp_path)
    rules = tmp_path / "house/house.rules"
    rules.write_text(rules.read_text().replace("status == 429", "status == 201"))
    capture = SOURCES[1].read_text()
    assert (
        run(
            "regress", SOURCES[0], "-", "--pack", "./house", "-o", "s.json", cwd=tmp_path, stdin=capture
        ).returncode
        == 0
    )
    [case] = json.loads((tmp_path / "s.json").read_text())["cases"]
    assert case["verdict"] == "INDETERMINATE"  # the rule reads headers, whose values are raw
    assert run("replay", "s.json", cwd=tmp_path).returncode == 0

    rules.write_text(rules.read_text().replace('"retry-after" in response_headers', "not response_has_body"))
    (tmp_path / "wireproof.yaml").write_text("packs: ./house\nrules: {HOUSE-001: info}")
    result = run("replay", "s.json", "--json", cwd=tmp_path)
    [changed] = json.loads(result.stdout)["findings"]
    assert (result.returncode, changed["id"], changed["observed"]) == (1, case["id"], "PASS")


def test_a_suite_of_format_1_replays():
    result = run("replay", SAMPLES / "suite-1.json")
    assert (result.returncode, result.stdout) == (0, "PASS: 34 cases replayed, 0 changed\n")


@pytest.mark.parametrize(
    ("price", "status", "headline"),
    [
        ("number", 0, "0 fixed, 0 broken, 1 remaining, 0 undecided"),
        ("[number, string]", 0, "1 fixed, 0 broken, 0 remaining, 0 undecided"),
        ("string", 1, "1 fixed, 1 broken, 0 remaining, 0 undecided"),
    ],
)
def test_a_suite_of_format_1_judges_a_contract(tmp_path, price, status, headline):
    (new := tmp_path / "new.yaml").write_text(
        SOURCES[0].read_text().replace("{type: number}", f"{{type: {price}}}")
    )
    result = run("replay", SAMPLES / "suite-1.json", "--contract", new, "--strict")
    assert (result.returncode, result.stdout.splitlines()[0]) == (status, headline)


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {(path, value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf for key, item in items for leaf in leaves(item, (*path, key))}


def test_a_suite_of_format_1_loses_no_fact_and_no_structure(tmp_path):
    """A subject may gain a field. One that is renamed, retyped or dropped is lost to every stored suite."""
    (file := tmp_path / "suite.json").write_bytes(
        gzip.decompress((SAMPLES / "suite-1-shop.json.gz").read_bytes())
    )
    for example in Suite.load(file).examples.values():
        assert leaves(example.facts) <= leaves(
            store_facts(restore_facts(ENGINE.subjects[example.kind], example.facts))
        )
    lists = replay(ENGINE, file, contract=SHOP / "openapi.json").details
    assert (lists["broke"], lists["fixed"]) == ([], [])
    assert lists["remaining"]


def test_a_suite_without_extra_properties_takes_them_from_unlisted():
    body = restore_facts(ENGINE.subjects["response_body"], {"unlisted": [{"pointer": "/margin"}]})
    [extra] = body.extra_properties
    assert (extra.name, extra.observed, any(extra.exemptions)) == ("margin", "a value", False)


def test_a_new_suite_has_the_cases_of_format_1_and_stores_every_fact():
    def cases(suite):
        # Its body was not recorded, which format 1 took for missing evidence about `readOnly`.
        return [(case.check, case.verdict) for case in suite.cases if case.operation != "POST /orders"]

    _, suite = record(Inputs.of(ENGINE, SOURCES[0], SOURCES[1:]))
    assert cases(suite) == cases(Suite.load(SAMPLES / "suite-1.json"))
    for example in suite.examples.values():
        fields = describe_fields(ENGINE.subjects[example.kind])
        assert example.facts.keys() == {field.name for field in fields if "." not in field.name}


def test_a_suite_keeps_an_excused_property_without_the_key_of_a_map(tmp_path):
    document = answering({"properties": {"total": {}}, "additionalProperties": {"type": "integer"}})
    assert "alice" not in suite_of(tmp_path, document, entry(answer={"alice": 1}))
    examples = Suite.load(tmp_path / "suite.json").examples.values()
    [body] = [
        restore_facts(ENGINE.subjects[example.kind], example.facts)
        for example in examples
        if example.kind == "response_body"
    ]
    assert [(example.pointer, example.others_described) for example in body.extra_properties] == [
        ("/*", True)
    ]


def test_what_broke_follows_the_levels_that_gate_it(tmp_path):
    (new := tmp_path / "new.yaml").write_text(SOURCES[0].read_text().replace("title", "name"))
    report = run_json("replay", SAMPLES / "suite-1.json", "--contract", new, "--strict")
    assert {outcome["rule"] for outcome in report["broke"]} == {"RS-005", "RS-008"}


def test_the_masks_of_format_1_never_change():
    """If a name moved to the other mask, an older suite would seem to prove that it was never sent.

    To change which names reports print, first give `mask` a copy of the present test.
    """
    parts = "page", "Size", "ID", "x", "7", "2024", *"_-.:$[+@/é", "deadbeef", "strngth", "qZ"
    parts += ("internationalisations",)
    names = ["".join(pieces) for pieces in itertools.product(["", *parts], repeat=3)]
    names += ["word_" * 9 + "a" * size for size in (3, 4)]
    assert digest(list(map(mask, names)))[:16] == "46c4172b4b22c90d"


def test_a_checksum_covers_what_a_reader_sees():
    document = json.loads(seal("any", {"counts": {9: 1, 10: float("inf")}}))
    assert document.pop("checksum") == digest(document)


def test_a_suite_survives_an_editor(tmp_path):
    text = json.dumps(json.loads((SAMPLES / "suite-1.json").read_text()), indent=1, sort_keys=True)
    (file := tmp_path / "suite.json").write_text(text, "utf-16", newline="\r\n")
    assert run_json("replay", file)["verdict"] == "PASS"


class Part(Record, frozen=True):
    size: float | None
    secret: Raw[str]


class Thing(Subject, frozen=True):
    parts: tuple[Part, ...] | Unknown
    names: Table[str | Unknown]
    flag: bool = False


def test_facts_lose_only_what_is_raw_missing_or_retyped():
    names = Table({"a": "b", "c": Unknown("why"), "d": Unknown("reworded", cause="why")})
    facts = json.loads(json.dumps(store_facts(Thing((Part(1, "walnut"),), names, True, operation="x"))))
    withheld = Unknown("a suite keeps no traffic value", cause="withheld")
    assert restore_facts(Thing, facts) == Thing((Part(1, withheld),), names, True, operation="x")
    older = restore_facts(Thing, {"operation": "x", "parts": "several", "names": {}, "dropped": 1})
    assert older.flag == older.parts == NotInSuite("the suite does not hold this fact", cause="not-stored")
