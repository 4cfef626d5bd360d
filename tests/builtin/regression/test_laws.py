"""Structure alone never says what a run on the whole capture would contradict."""

import json
from random import Random

import pytest

from builders import DATA, ENGINE, accepting, answering, entry, har
from random_schemas import TYPES, schema, value
from wireproof import InputError, load_document
from wireproof_plugins.api import drift
from wireproof_plugins.builtin.regression.run import record, replay
from wireproof_plugins.lib.run.setup import Inputs

EDITS, SEEDS = 1, 6
CAPTURES = {
    **{
        case.name: (next(case.glob("openapi.*")), case / "traffic.har") for case in (DATA / "cases").iterdir()
    },
    **{file.name: (DATA / "shop/openapi.json", file) for file in (DATA / "shop").glob("drifted*.har")},
    "log": (DATA / "logs/openapi.yaml", DATA / "logs/kong-no-bodies.log"),
}


def write_suite(folder, contract, traffic):
    file = folder / "suite.json"
    report, suite = record(Inputs.of(ENGINE, contract, [traffic]))
    file.write_text(suite.text())
    unchanged = replay(ENGINE, file, contract=contract)
    assert unchanged.details["fixed"] == unchanged.details["broke"] == []
    assert all(found.accepted for found in unchanged.findings)
    assert_agrees(unchanged, report)
    return file


def assert_agrees(replayed, real):
    failing, found = (
        {outcome.check for outcome in real.failures},
        {outcome.check for outcome in real.findings},
    )
    assert [outcome for outcome in replayed.failures if outcome.check not in failing] == [], "a false FAIL"
    unsure = {outcome.check for outcome in (*replayed.unverified, *replayed.findings)}
    assert [outcome for outcome in replayed.confirmations if outcome.check in found - unsure] == [], (
        "a false PASS"
    )
    ids = {outcome.id for outcome in real.findings}
    assert [outcome for outcome in replayed.details["fixed"] if outcome["id"] in ids] == [], "a false fix"
    assert replayed.verdict != "PASS" or real.verdict != "FAIL"


def edited(document, random):
    """A copy with one or two slips of the pen."""
    document = json.loads(json.dumps(document))
    places, pending = [], [document]
    while pending:
        node = pending.pop()
        places += [node] * isinstance(node, dict)
        children = node.values() if isinstance(node, dict) else node
        pending += (child for child in children if isinstance(child, dict | list))
    for node in random.sample(places[1:], 2):
        key = random.choice([*node, None])
        if key == "type":
            node[key] = random.choice(TYPES)
        elif "in" in node:
            node["required"] = not node.get("required")
        elif key is None and node.keys() & {"type", "properties"}:
            node |= schema(random, 1)
        else:
            node.pop(key, None)
    return document


@pytest.mark.parametrize("name", sorted(CAPTURES))
def test_known_captures_replay_clean_and_judge_edits_soundly(name, tmp_path):
    contract, traffic = CAPTURES[name]
    suite, new = write_suite(tmp_path, contract, traffic), tmp_path / "new.json"
    assert replay(ENGINE, suite).verdict == "PASS"
    random = Random(name)
    for _ in range(EDITS):
        new.write_text(json.dumps(edited(load_document(contract), random)))
        try:
            real = drift(new, traffic, engine=ENGINE)
        except InputError:  # the edit took away the version or the server
            continue
        assert_agrees(replay(ENGINE, suite, contract=new), real)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_schema_judges_a_shape_soundly(seed, tmp_path):
    random = Random(seed)
    values = [json.dumps(value(random, 2)) for _ in range(30)]
    old = [schema(random, 2) for _ in values]
    new = [written | schema(random, 2) if random.random() < 0.5 else schema(random, 3) for written in old]
    files = []
    for name, schemas in (("old", old), ("new", new)):
        document = answering({}, "3.1.0")
        document["paths"] = {
            f"/p{number}": answering(body)["paths"]["/a"] | accepting(body)["paths"]["/a"]
            for number, body in enumerate(schemas)
        }
        files.append(tmp_path / f"{name}.json")
        files[-1].write_text(json.dumps(document))
    entries = [entry(f"/p{number}", answer=value) for number, value in enumerate(values)]
    entries += [entry(f"/p{number}", "POST", sent=value) for number, value in enumerate(values)]
    (traffic := tmp_path / "traffic.har").write_text(json.dumps(har(*entries)))
    replayed = replay(ENGINE, write_suite(tmp_path, files[0], traffic), contract=files[1])
    assert replayed.details["broke"]
    assert_agrees(replayed, drift(files[1], traffic, engine=ENGINE))
