"""What holds of `fix` on any contract and traffic."""

import json
from random import Random

import pytest

import random_schemas
from builders import answering, entry, judge
from fixes import fixed, value
from learners import learned_in, random_traffic
from wireproof_plugins.builtin.fix.output import overlay_of, to_json
from wireproof_plugins.lib.openapi.overlays import Overlaid

TOKEN, NAME = "Zq8x41kk09Lm3v", "marlow"
VERSIONS = "2.0", "3.0.3", "3.1.0"


def other_traffic(rng):
    """A contract that fits some traffic, and other traffic."""
    document = learned_in(rng.choice(VERSIONS), *random_traffic(rng))
    return document, random_traffic(rng, TOKEN, NAME)


def any_schema(rng):
    schemas = {"Thing": random_schemas.schema(rng, 2)}
    version = rng.choice(VERSIONS)
    thing = {"$ref": f"#/{'definitions' if version == '2.0' else 'components/schemas'}/Thing"}
    root = {"properties": {"a": thing, "b": random_schemas.schema(rng, 2)}}
    answers = [{name: random_schemas.value(rng, 2) for name in "abc"} for _ in range(5)]
    return answering(root, version, schemas=schemas), [entry(answer=answer) for answer in answers]


def failing(document, entries):
    return {seen.entry for found in judge(document, *entries).failures for seen in found.evidence}


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("make", [other_traffic, any_schema])
def test_no_failure_is_added_and_a_second_run_finds_nothing(make, seed, tmp_path):
    document, entries = make(Random(seed))
    entries, allow = entries[:20], "all" if seed % 2 else ""  # evidence names 20 entries
    result = fixed(document, *entries, allow=allow)
    assert failing(value(result), entries) <= failing(document, entries)
    assert fixed(value(result), *entries, allow=allow).kept == []
    assert value(fixed(document, *reversed(entries), allow=allow)) == value(result)
    (overlay := tmp_path / "overlay.json").write_text(json.dumps(overlay_of(result)))
    assert Overlaid("", [overlay]).applied(document) == value(result)


@pytest.mark.parametrize("seed", range(100, 112))
def test_no_traffic_value_reaches_a_contract_a_diff_or_an_overlay(seed):
    document, entries = other_traffic(Random(seed))
    result = fixed(document, *entries, allow="types requests 5xx operations anonymous")
    assert result.kept
    edits = json.dumps([value(result), result.diff(), overlay_of(result)])
    assert TOKEN not in edits + json.dumps(to_json(result))
    assert NAME not in edits
