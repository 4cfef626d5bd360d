"""What holds of a contract that is learned from any traffic."""

import json
import pickle
from random import Random

import pytest

from builders import ENGINE, har, judge
from learners import learned, learned_in, random_traffic
from wireproof import parse_document
from wireproof_plugins.builtin.learn.document import document
from wireproof_plugins.lib.base.yaml_text import dump_yaml
from wireproof_plugins.lib.inference.learner import Learner
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.traffic.captures import open_captures

SEEDS = range(24)


def failures(contract, entries):
    return [
        (failure.rule, failure.operation, failure.expected, failure.observed)
        for failure in judge(contract, *entries).failures
    ]


@pytest.mark.parametrize("seed", SEEDS)
def test_its_own_traffic_has_no_fail(seed):
    entries = random_traffic(Random(seed))
    contract = learned(*entries, templates=[] if seed % 3 else ["/users/{rest+}", "/users/{who}/keys"])
    assert parse_document(dump_yaml(contract), "learned.yaml") == contract
    assert failures(contract, entries) == []


@pytest.mark.parametrize("version", ["2.0", "3.0.3", "3.2.0"])
@pytest.mark.parametrize("seed", SEEDS[:6])
def test_nor_in_another_version(version, seed):
    entries = random_traffic(Random(seed))
    found = failures(learned_in(version, *entries), entries)
    # Swagger cannot declare a query key without spelling it out.
    assert [failure for failure in found if (version, failure[0], failure[3]) != ("2.0", "RQ-005", "*")] == []


@pytest.mark.parametrize("seed", SEEDS)
def test_no_value_reaches_the_contract(seed):
    rng = Random(seed)
    token, name = f"Zq{rng.getrandbits(64):016x}", rng.choice(["marlow", "quentin", "isolde"])
    text = json.dumps(learned(*random_traffic(rng, token, name))).lower()
    assert token.lower() not in text
    assert name not in text


@pytest.mark.parametrize("seed", SEEDS[:12])
def test_order_and_division_change_nothing(seed, tmp_path, monkeypatch):
    if seed % 2:  # so that the limits are passed
        monkeypatch.setattr("wireproof_plugins.lib.inference.path_tree.MOST_WORDS", 1)
        monkeypatch.setattr("wireproof_plugins.lib.inference.names.WORDS_KEPT", 2)
    rng, file = Random(seed), tmp_path / "traffic.har"
    file.write_text(json.dumps(har(*random_traffic(rng))))
    exchanges = [record for piece in open_captures(ENGINE, [file]) for record in piece.records()]

    def text(parts):
        learners = [Learner() for _ in range(parts)]
        for exchange in rng.sample(exchanges, len(exchanges)):
            rng.choice(learners).add(Placement(exchange), 0, None)
        for other in learners[1:]:
            learners[0].merge(pickle.loads(pickle.dumps(other)))
        found = learners[0].learned()
        return json.dumps(document(found.operations, found.names, [], "API"))

    assert text(1) == text(2) == text(5)
