"""Our schemas against the specification's own."""

import json
import shutil
from copy import deepcopy

import pytest

from support import ROOT, SHARED, needs_shared
from wireproof import InputError
from wireproof_plugins.api import EventReader
from wireproof_plugins.builtin.postern.documents import PosternSchemas, own_schemas

OFFICIAL = SHARED / "postern"
WORDS = "text bytes number select active revoked unknown not_required unreachable started withdrawn"
VALUES = [None, True, 0, -1, 4, 1.5, "", "A b", "a/b", "a-/b", "a/" + "b" * 127, [], [1], {}, *WORDS.split()]
# Members that the examples leave out, with a value that is right for each.
MORE = {
    "status": {
        "update": {"state": "current", "current": "1", "latest": "1"},
        "limits": {"max_output_bytes": 1, "idempotency_retention_seconds": 1},
        "entitlement": {"state": "unknown", "grace_seconds": 1},
    },
    "describe": {
        "inputs": [
            {"key": "n", "label": "N", "type": "number", "required": True, "default": 1},
            {
                "key": "t",
                "label": "T",
                "type": "text",
                "required": True,
                "validation": {"min": 1, "max": 2, "pattern": "a"},
            },
        ],
        "output": {"type": "text", "media_type": "text/html", "example": "a"},
    },
    "error": {
        "error": {
            "code": "not_entitled",
            "message": "",
            "detail": {"missing": ["A"], "access_ends_at": "2020-01-01T00:00:00Z"},
        }
    },
}


def examples(name):
    if name in ("start", "step", "delta"):
        reader = EventReader()
        reader.feed((OFFICIAL / "examples/stream.sse").read_bytes(), 0)
        return [json.loads(event.data[0]) for event in reader.events if event.name == name]
    found = [json.loads(file.read_bytes()) for file in sorted(OFFICIAL.glob(f"examples/{name}*.json"))]
    return [*found, found[0] | MORE.get(name, {})]


def mutations(value):
    """The value with one thing dropped, added or replaced, in every way."""
    yield from VALUES
    if isinstance(value, dict):
        yield value | {"extra": 1}
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            del (without := deepcopy(value))[key]
            yield without
            for changed in mutations(value[key]):
                (copy := value.copy())[key] = changed
                yield copy


@needs_shared
@pytest.mark.parametrize("name", ["describe", "status", "error", "run-response", "start", "step", "delta"])
def test_ours_agree_with_the_official_schemas(name):
    ours, official = own_schemas(), PosternSchemas(OFFICIAL / "schemas")
    verdicts = set()
    for example in examples(name):
        assert ours.problems(name, example) == official.problems(name, example) == ()
        for document in mutations(example):
            verdicts.add(broken := bool(official.problems(name, document)))
            assert bool(ours.problems(name, document)) == broken, document
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("instant", "fits"), [("2027-01-31T00:00:00Z", True), ("2027-02-31T00:00:00Z", False)]
)
def test_access_ends_at_is_a_date_time(instant, fits):
    entitlement = {"state": "unknown", "access_ends_at": instant}
    status = {
        "postern": "0.1",
        "level": 1,
        "state": "ready",
        "agent": {"id": "a/b"},
        "entitlement": entitlement,
    }
    assert (not own_schemas().problems("status", status)) is fits


def test_a_remote_reference_is_never_fetched(tmp_path, serve):
    server = serve()
    shutil.copytree(ROOT / "schemas/wireproof_schemas/postern", tmp_path, dirs_exist_ok=True)
    (tmp_path / "error.schema.json").write_text(json.dumps({"$ref": f"{server.url}/postern/v0/status"}))
    with pytest.raises(InputError, match="leads nowhere"):
        PosternSchemas(tmp_path).problems("error", {})
    assert server.requests == []
