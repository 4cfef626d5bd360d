"""`fix` and overlays through the installed command and the agent tool, and a stranger's fixer."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from builders import ENGINE, contract, entry, har, operation
from fixes import fixed, left, value
from support import ROOT, run, run_json
from wireproof import Engine, InputError, hookimpl
from wireproof_plugins.api import Drop, Edit, Put
from wireproof_plugins.builtin.regression.run import record
from wireproof_plugins.lib.base.storage import rewrite_files
from wireproof_plugins.lib.openapi.overlays import Overlaid
from wireproof_plugins.lib.run.setup import Inputs
from wireproof_plugins.lib.tools.calls import call

FILES = "openapi.yaml", "traffic.har"
MAIN = """\
openapi: 3.0.3
servers: [{url: "https://api.test"}]
paths:
  /a:
    get:
      responses:
        200:  # the usual
          content:
            application/json:
              schema: {$ref: "parts/jar.json"}
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs/examples/library", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_diff_is_what_write_does_even_from_a_pipe(home):
    file = home / "openapi.yaml"
    file.write_bytes(original := b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n").rstrip())
    command = [sys.executable, "-m", "wireproof", "fix", "openapi.yaml", "-"]
    preview = subprocess.run(command, input=(home / "traffic.har").read_bytes(), capture_output=True)
    assert (preview.returncode, file.read_bytes()) == (0, original)
    assert b"may hide a bug" in preview.stderr
    subprocess.run(["git", "apply", "-p0"], input=preview.stdout, check=True, capture_output=True)
    patched = file.read_bytes()
    file.write_bytes(original)
    assert run("fix", *FILES, "--write").stdout == ""
    assert original != file.read_bytes() == patched


def test_several_files_are_written_and_an_overlay_reaches_only_the_first(home):
    (home / "openapi.yaml").write_text(MAIN)
    (home / "parts").mkdir()
    (jar := home / "parts/jar.json").write_text('{"properties": {"lid": {"type": "string"}}}\n')
    (home / "traffic.har").write_text(json.dumps(har(entry(answer={"lid": None}), entry(status=304))))
    [other] = run_json("fix", *FILES, "--overlay", "o.yaml")["left"]
    assert "outside the main file" in other["reason"]
    run("fix", *FILES, "--write")
    assert jar.read_text() == '{"properties": {"lid": {"type": "string", "nullable": true}}}\n'
    assert (home / "openapi.yaml").read_text() == MAIN + "        304:\n          description: Not Modified\n"


def test_no_file_is_replaced_unless_all_can_be(home):
    before = {file: file.read_bytes() for file in home.iterdir()}
    with pytest.raises(InputError, match="cannot be written"):
        rewrite_files({home / "openapi.yaml": b"new", home / "gone/part.yaml": b"new"})
    assert {file: file.read_bytes() for file in home.iterdir()} == before


def test_commands_and_their_workers_apply_an_overlay(home):
    shutil.copy("traffic.har", "more.har")
    assert run("fix", *FILES, "more.har", "--jobs", 2, "--overlay", "o.yaml").returncode == 0
    with (home / "o.yaml").open("a") as stream:
        stream.write("  - {target: $.paths.gone, remove: true}\n")
    result = run("drift", *FILES, "more.har", "--jobs", 2, "--json", "--overlay", "o.yaml")
    assert (result.returncode, result.stderr.count("matches nothing: $.paths.gone")) == (0, 1)
    plain = {finding["id"]: finding["contract"] for finding in run_json("drift", *FILES)["findings"]}
    found = json.loads(result.stdout)["findings"]
    assert found
    assert all(finding["contract"] == plain[finding["id"]] for finding in found)  # lines are those on disk
    assert run("breaking", "openapi.yaml", "openapi.yaml", "--overlay", "o.yaml").returncode == 1
    assert "matches nothing" in run("lint", "openapi.yaml", "--overlay", "o.yaml").stderr
    (home / "wireproof.yaml").write_text("contract: openapi.yaml\ntraffic: traffic.har\noverlays: o.yaml")
    assert run_json("fix")["failures"] == {"before": 0, "after": 0}
    assert json.loads(call(ENGINE, ENGINE.tools["wireproof_drift"], {}).text)["violations"] == []


def test_a_suite_tells_an_overlaid_contract_from_the_plain_one(home):
    (home / "o.yaml").write_text("overlay: 1.0.0\nactions: [{target: $.info, update: {title: Loans}}]")
    contracts = FILES[0], Overlaid(FILES[0], ["o.yaml"])
    plain, overlaid = (record(Inputs.of(ENGINE, given, FILES[1:], jobs=1))[1].sources for given in contracts)
    assert plain.contract != overlaid.contract


def test_an_overlay_that_is_applied_is_extended(home):
    first = "# ours\noverlay: 1.0.0\nactions:\n- target: $.info\n  update: {title: Loans}\n"
    (file := home / "o.yaml").write_text(first)
    both = "--with-overlay", "o.yaml", "--overlay", "o.yaml"
    assert run("fix", *FILES, *both[:2], "--write").returncode == 2
    run("fix", *FILES, *both)
    assert file.read_text().startswith(f"{first}- target:")
    assert run_json("fix", *FILES, *both)["failures"]["before"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--allow", "type"], "types"),
        (["--id", "RS-005-0"], "no finding or cause has the id"),
        (["--overlay", "openapi.yaml"], "would replace"),
        (["--overlay", "part.yaml"], "is not an overlay"),
        (["--overlay", "-", "--json"], "both write to stdout"),
        (["--write", "--overlay", "o.yaml"], "not both"),
    ],
)
def test_bad_options_change_nothing(home, options, message):
    (home / "part.yaml").write_text("type: string")
    result = run("fix", *FILES, *options)
    assert (result.returncode, result.stdout, message in result.stderr) == (2, "", True)


def test_the_tool_gives_the_diff_under_the_config_and_writes_nothing(home):
    def ask(**more):
        arguments = dict(zip(("contract", "traffic"), FILES, strict=True)) | more
        return json.loads(call(ENGINE, ENGINE.tools["wireproof_fix"], arguments).text)

    (home / "wireproof.yaml").write_text("rules: {RS-008: off}")
    before, answer = (home / "openapi.yaml").read_bytes(), ask()
    assert answer["diff"] == run("fix", *FILES).stdout
    assert "branch" not in answer["diff"]
    assert ask(ids=[answer["edits"][0]["id"]])["edits"] == answer["edits"][:1]
    assert ask(list="diff")["diff"] == answer["diff"]
    assert (home / "openapi.yaml").read_bytes() == before


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (lambda node: [Drop(node)], None),
        (lambda node: [Put(node.parent["summary"], "Old")], "a second run still showed it"),
        (lambda node: [Drop(node), Put(node.parent["responses"], {"204": {}})], "the edit would make RS-003"),
        (lambda node: [Drop(node), Drop(node.file.root["openapi"])], "the edit would leave the contract"),
    ],
)
def test_the_edit_of_another_plugin_is_proven_too(changes, reason):
    fixers = {"RQ-010": lambda case: Edit("undeprecate", changes(case.node))}
    engine = Engine([SimpleNamespace(wireproof_fixers=hookimpl(lambda: fixers))])
    document = contract({"/a": {"get": {"deprecated": True, "responses": {"500": {}}}}})
    result = fixed(document, entry(status=500), engine=engine)
    if reason:
        assert (value(result), left(result)[0][1].startswith(reason)) == (document, True)
    else:
        assert value(result)["paths"]["/a"]["get"] == operation(responses={"500": {}})
