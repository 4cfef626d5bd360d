"""A manifest is read without its JSON Schema, and yet is held to it."""

import json
import shutil

import pytest
from jsonschema import Draft202012Validator

from builders import ENGINE
from wireproof import InputError, load_document
from wireproof.packs import load_pack
from wireproof_schemas import load_schema

SCHEMA = load_schema("pack")
ENTRY = {"pipeline": "traffic", "file": "baseline.yaml"}
VALUES = ["", "a-b", "A", "a-", "0.1", "0.0.0.1", 0, 0.0, True, None, [], [0], {}, {"a": {}}, {"a": ENTRY}]


@pytest.mark.parametrize("key", [*SCHEMA["properties"], "other"])
def test_a_manifest_loads_only_if_the_schema_accepts_it(tmp_path, key):
    shutil.copytree(ENGINE.packs["response-drift"].parent, tmp_path, dirs_exist_ok=True)
    file = tmp_path / "response_drift/pack.yaml"
    others = {name: value for name, value in load_document(file).items() if name != key}
    for manifest in (others, *({**others, key: value} for value in VALUES)):
        file.write_text(json.dumps(manifest))
        if Draft202012Validator(SCHEMA).is_valid(manifest):
            load_pack(file.parent, ENGINE.subjects)
        else:
            with pytest.raises(InputError, match=r"pack\.yaml: "):
                load_pack(file.parent, ENGINE.subjects)
