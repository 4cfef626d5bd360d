"""An installed pack may ship parsed, and still means what its text says."""

import shutil

import pytest

from wireproof import Engine
from wireproof.packs import PARSED_FILE, load_pack, parse_pack

ENGINE = Engine()


@pytest.fixture
def built(tmp_path):
    original = ENGINE.packs["request-drift"]
    shutil.copytree(original.parent, tmp_path, dirs_exist_ok=True)
    folder = tmp_path / original.name
    (folder / PARSED_FILE).write_bytes(parse_pack(folder))
    return folder


def replace_in(file, old, new):
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(text.replace(old, new), "utf-8")


def rule_ids(folder, installed=True):
    return {rule.id for rule in load_pack(folder, ENGINE.subjects, installed=installed).rules}


def test_a_stored_tree_gives_the_rules_that_the_text_does(built):
    stored, parsed = (
        [
            (rule.id, rule.place, rule.source, rule.faults, rule.reads_in_detail)
            for rule in load_pack(built, ENGINE.subjects, installed=installed).rules
        ]
        for installed in (True, False)
    )
    assert stored and stored == parsed


def test_an_edited_file_is_parsed_again(built):
    replace_in(built / "operations.rules", "rule RQ-001", "rule RQ-901")
    replace_in(built / "pack.yaml", "name: request-drift", "name: edited")
    assert "RQ-901" in rule_ids(built)
    assert load_pack(built, ENGINE.subjects, installed=True).name == "edited"


@pytest.mark.parametrize("installed", [True, False])
def test_only_an_installed_pack_is_taken_at_its_word(built, installed):
    replace_in(built / PARSED_FILE, '["RULE_ID","RQ-001"', '["RULE_ID","RQ-901"')
    assert ("RQ-901" in rule_ids(built, installed)) == installed


@pytest.mark.parametrize(
    "damage", ['"parser_checksum":-', '"parser_checksum":}'], ids=["made by another parser", "not JSON"]
)
def test_a_file_that_cannot_be_trusted_is_ignored(built, damage):
    replace_in(built / PARSED_FILE, '["RULE_ID","RQ-001"', '["RULE_ID","RQ-901"')
    replace_in(built / PARSED_FILE, '"parser_checksum":', damage)
    assert "RQ-001" in rule_ids(built)
