"""`breaking` as it is typed: revisions, workers and formats."""

import json
import shutil
import subprocess

import pytest

from builders import accepting, entry, har, obj
from support import ROOT, run, run_json

STRING = {"type": "string"}


@pytest.fixture
def repository(tmp_path, saved):
    """The branch `trunk` has a contract in two files, and the working tree has tightened the second."""
    saved("api/openapi.json", accepting({"$ref": "../parts/order.json"}))
    saved("parts/order.json", obj(note=STRING))
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    for arguments in (("init", "-b", "trunk"), ("add", "."), (*identity, "commit", "-m", "Add the contract")):
        subprocess.run(["git", *arguments], cwd=tmp_path, check=True, capture_output=True)
    saved("parts/order.json", obj(note=STRING | {"maxLength": 3}, gift={"type": "boolean"}))
    return tmp_path


def test_a_revision_has_its_own_references_in_workers_too(repository, saved):
    for name in "ab":
        saved(f"calls/{name}.har", har(entry(method="POST", sent={"note": "long"})))
    arguments = "breaking", "trunk:api/openapi.json", "api/openapi.json", "calls"
    report = run_json(*arguments, "--jobs", 2, cwd=repository)
    found = report["findings"][0]
    assert (found["verdict"], found["count"]) == ("FAIL", 2)
    assert (found["facts"]["old_file"], found["contract"]["file"]) == (
        "trunk:parts/order.json",
        "parts/order.json",
    )
    assert run_json(*arguments, "--jobs", 1, cwd=repository) == report


def test_an_accepted_break_is_stale_once_it_is_merged(repository):
    new, baseline = "api/openapi.json", "accepted.json"
    run("breaking", f"trunk:{new}", new, "--write-baseline", baseline, cwd=repository)
    for old, stale in ((f"trunk:{new}", 0), (new, 1)):
        result = run("breaking", old, new, "--baseline", baseline, cwd=repository)
        assert (result.returncode, result.stdout.count("stale baseline item")) == (0, stale), result


def test_before_the_first_commit_the_contract_is_new(tmp_path):
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    shutil.copy(ROOT / "docs/examples/bookshop/openapi.yaml", tmp_path)
    (tmp_path / "wireproof.yaml").write_text("contract: openapi.yaml\n")
    result = run("breaking", "--base", "HEAD", cwd=tmp_path)
    assert (result.returncode, "4 info" in result.stdout) == (0, True), result
    assert run("breaking", "--base", "main", cwd=tmp_path).returncode == 2


def test_the_notes_are_a_changelog(repository):
    result = run(
        "breaking", "trunk:./api/openapi.json", "api/openapi.json", "--format", "markdown", cwd=repository
    )
    assert (result.returncode, "- `order.gift` is new, in POST /a\n" in result.stdout) == (1, True), (
        result.stdout
    )


@pytest.mark.parametrize(
    ("old", "message"),
    [
        ("main:api/openapi.json", "git knows no revision 'main'"),
        ("trunk:openapi.json", "trunk:openapi.json: that revision has no such file"),
        ("trunk:api", "that revision has no such file"),
        ("trunk:../openapi.json", "not a path in the repository"),
        ("--output=made:api/openapi.json", "cannot name a git revision"),
        ("missing.json", "missing.json: No such file"),
    ],
)
def test_a_bad_revision_is_named(repository, old, message):
    result = run("breaking", "--", old, "api/openapi.json", cwd=repository)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert not (repository / "made").exists()


def test_a_contract_may_be_piped_beside_traffic(saved):
    new, traffic = (
        saved("new.json", accepting(obj(["a"]))),
        saved("t.har", har(entry(method="POST", sent={}))),
    )
    report = run_json("breaking", "/dev/stdin", new, traffic, stdin=json.dumps(accepting(obj())))
    assert [(finding["verdict"], finding["count"]) for finding in report["findings"]] == [("FAIL", 1)]
