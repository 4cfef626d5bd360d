"""The default packs ship parsed, and mean what their text says. Run as a script, this writes the files."""

import shutil

import pytest

from wireproof import Engine
from wireproof.packs import PARSED_FILE, ParsedFiles, load_pack, parsed_text
from wireproof_plugins.lib.run.setup import DRIFT_PACKS

ENGINE = Engine()
FOLDERS = [ENGINE.packs[name] for name in DRIFT_PACKS]


@pytest.mark.parametrize("folder", FOLDERS, ids=DRIFT_PACKS)
def test_what_ships_is_current_and_is_read_back_whole(folder):
    shipped = (folder / PARSED_FILE).read_text("utf-8")
    assert shipped.splitlines() == parsed_text(folder, ENGINE.subjects).splitlines(), "run `make parsed`"
    assert ParsedFiles.shipped_in(folder).text() == shipped


@pytest.fixture
def copied(tmp_path):
    shutil.copytree(FOLDERS[0].parent, tmp_path, dirs_exist_ok=True)
    return tmp_path / FOLDERS[0].name


def replace_in(file, old, new):
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(text.replace(old, new), "utf-8")


def test_an_edited_file_is_parsed_again(copied):
    replace_in(copied / "operations.rules", "rule RQ-001", "rule RQ-901")
    replace_in(copied / "pack.yaml", "name: request-drift", "name: edited")
    pack = load_pack(copied, ENGINE.subjects, installed=True)
    assert (pack.name, "RQ-901" in {rule.id for rule in pack.rules}) == ("edited", True)


@pytest.mark.parametrize("installed", [True, False])
def test_only_an_installed_pack_is_taken_at_its_word(copied, installed):
    replace_in(copied / PARSED_FILE, '["RULE_ID","RQ-001"', '["RULE_ID","RQ-901"')
    rules = load_pack(copied, ENGINE.subjects, installed=installed).rules
    assert ("RQ-901" in {rule.id for rule in rules}) == installed


if __name__ == "__main__":
    for each in FOLDERS:
        (each / PARSED_FILE).write_text(parsed_text(each, ENGINE.subjects), "utf-8", newline="\n")
