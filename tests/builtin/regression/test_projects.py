"""`save`, `list` and `open`, and how stored files fail closed."""

import json
import re
import shutil
from pathlib import Path

import pytest

from builders import DATA, ENGINE
from support import ROOT, run, run_json
from wireproof import InputError, validate
from wireproof_plugins.builtin.regression.projects import Store
from wireproof_plugins.builtin.regression.run import replay

SAMPLES, BOOKSHOP = Path(__file__).parent / "samples", ROOT / "docs/examples/bookshop"
SOURCES = BOOKSHOP / "openapi.yaml", BOOKSHOP / "traffic.har"


def test_open_gives_back_what_was_saved(tmp_path):
    for store in ("one", "two"):
        assert run("save", *SOURCES, "--project-id", "books", "--store", tmp_path / store).returncode == 0
    assert (tmp_path / "one/books.json").read_bytes() == (tmp_path / "two/books.json").read_bytes()
    result = run("open", "--project-id", "books", "--store", tmp_path / "one", "--json")
    opened = json.loads(result.stdout)
    validate(opened, "report", "the opened report")
    project = opened.pop("project")
    assert (result.returncode, opened) == (1, run_json("drift", *SOURCES))
    suite = json.loads(run("regress", *SOURCES).stdout)
    assert [case["id"] for case in project["cases"]] == [case["id"] for case in suite["cases"]]


def test_list_shows_the_sound_projects_and_names_the_others(tmp_path):
    assert run_json("list", cwd=tmp_path)["projects"] == []
    run(
        "save",
        DATA / "shop/openapi.json",
        DATA / "shop/clean.proxy.har",
        "--project-id",
        "shop",
        cwd=tmp_path,
    )
    assert run("open", "--project-id", "shop", cwd=tmp_path).returncode == 0
    shutil.copy(SAMPLES / "project-1.json", tmp_path / ".wireproof/projects/copy.json")
    result = run("list", cwd=tmp_path)
    assert (result.returncode, result.stdout.split()[:2]) == (2, ["shop", "INDETERMINATE:"])
    assert "copy.json: it holds the project 'project-1'" in result.stderr


def test_a_project_of_format_1_opens():
    result = run("open", "--project-id", "project-1", "--store", SAMPLES)
    assert result.returncode == 1
    assert "RS-005-6c5ff5739684" in result.stdout


@pytest.mark.parametrize("name", ["", "../up", "a/b", "a\\b", ".hidden", "-x", "a b", "é", "a\n", "a" * 65])
def test_an_unsafe_id_is_refused(name, tmp_path):
    with pytest.raises(InputError, match="a project id is"):
        Store(tmp_path).file(name)


def grow(file):
    with file.open("r+b") as stream:
        stream.truncate(129 << 20)


def rewritten(change):
    return lambda file: file.write_text(change(file.read_text()))


DAMAGE = {
    "missing": (Path.unlink, "No such file|no project is named"),
    "empty": (rewritten(lambda text: ""), "not a wireproof"),
    "cut": (rewritten(lambda text: text[:-200]), "not valid JSON"),
    "oversized": (grow, "larger than the limit"),
    "newer": (rewritten(lambda text: text.replace('/1"', '/2"', 1)), "upgrade"),
    "altered": (rewritten(lambda text: text.replace('"FAIL"', '"PASS"')), "does not match its checksum"),
    "unsealed": (rewritten(lambda text: re.sub(r',\s*"checksum": "\w+"', "", text)), "checksum"),
}
LOADERS = {
    "suite-1": lambda file: replay(ENGINE, file),
    "project-1": lambda file: Store(file.parent).open(file.stem),
}


@pytest.mark.parametrize("name", LOADERS)
@pytest.mark.parametrize(("damage", "message"), DAMAGE.values(), ids=DAMAGE)
def test_loading_fails_closed(tmp_path, name, damage, message):
    damage(file := Path(shutil.copy(SAMPLES / f"{name}.json", tmp_path)))
    with pytest.raises(InputError, match=message):
        LOADERS[name](file)


@pytest.mark.parametrize(
    "command", [("regress", "-o", "books.json"), ("save", "--project-id", "books", "--store", ".")]
)
def test_a_write_that_runs_out_of_room_leaves_the_earlier_file_whole(tmp_path, command):
    resource = pytest.importorskip("resource")
    assert run(*command, *SOURCES, cwd=tmp_path).returncode == 0
    earlier = (file := tmp_path / "books.json").read_text()
    result = run(
        *command,
        *SOURCES,
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
    )
    assert (result.returncode, file.read_text(), list(tmp_path.iterdir())) == (2, earlier, [file])
    assert "cannot be written" in result.stderr
