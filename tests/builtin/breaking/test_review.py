"""What a reviewer does with a report: set a policy, find an operation, and see a call."""

import json
import re
import subprocess
from functools import partial
from pathlib import Path

import pytest

from builders import JSON, accepting, contract, entry, har, obj, operation, ref
from support import run

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
MANUAL = (Path(__file__).parents[3] / "docs/breaking.md").read_text()
POLICY = re.search(r"```yaml\n(rules:.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def wireproof(tmp_path):
    return partial(run, cwd=tmp_path)


def shop(book, paths=("/a", "/b"), **marks):
    answer = {"responses": {"200": {"content": {JSON: {"schema": ref("Book")}}}}}
    items = {path: {"get": answer | (marks if path == "/a" else {})} for path in paths}
    return contract(items | {"/same": {"get": operation()}}, components={"schemas": {"Book": book}})


def limited(most, **marks):
    return accepting(obj(a=STRING | {"maxLength": most} | marks))


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (shop({}, deprecated=True), shop({}, ["/b"]), 0),
        (shop({}, deprecated=True), shop({}, ["/a"], deprecated=True), 1),
        (shop({}, **{"x-stability-level": "alpha"}), shop({}, ["/b"]), 0),
        (shop({}, **{"x-stability-level": "beta"}), shop({}, ["/b"]), 1),
        (shop({}, ["/v1alpha1/a"]), shop({}, []), 0),
        (limited(9, **{"x-sunset": "2026-06-30"}), limited(3), 0),
        (limited(9, **{"x-sunset": "2027-06-30"}), limited(3), 1),
        (limited(9), limited(3, **{"x-sunset": "2026-06-30"}), 1),
        (shop({"enum": ["a"]}), shop({"enum": ["a", "b"]}), 0),
        (shop(STRING | {"enum": ["a"]}), shop(STRING), 1),
    ],
)
def test_the_policy_of_the_manual(wireproof, saved, tmp_path, old, new, status):
    (tmp_path / "wireproof.yaml").write_text(POLICY)
    assert wireproof("breaking", saved("old.json", old), saved("new.json", new)).returncode == status


def test_a_shared_part_is_deprecated_only_if_all_its_operations_are(wireproof, saved):
    saved("wireproof.yaml", {"rules": {"CH-003": {"level": "should", "when": "deprecated"}}})
    for paths, status in ((["/a"], 0), (["/a", "/b"], 1)):
        sides = (saved(f"{it['type']}.json", shop(it, paths, deprecated=True)) for it in (STRING, INTEGER))
        assert wireproof("breaking", *sides).returncode == status


@pytest.mark.parametrize("new", [INTEGER, {"$ref": "lost.json"}], ids=["broken", "undecided"])
def test_every_operation_of_a_shared_schema_finds_its_change(wireproof, saved, new):
    paths = [f"/p{number}" for number in range(20)]
    sides = saved("old.json", shop(STRING, paths)), saved("new.json", shop(new, paths))
    report = json.loads(wireproof("breaking", *sides, "--only", "GET /p19", "--json").stdout)
    assert [it["operation"] for it in report["findings"] + report["unverified"]] == ["Book"]
    for options in (["--verbose"], ["--format", "html"]):
        assert {*re.findall(r"GET (/p\d+)", wireproof("breaking", *sides, *options).stdout)} == {*paths}


def test_the_verbose_report_says_what_changed_and_what_did_not(wireproof, saved):
    old, new = shop({"oneOf": [obj(a=STRING)]}), shop({"oneOf": [obj(a=STRING), INTEGER]})
    new["paths"]["/a"]["get"] |= {"parameters": [{"name": "q", "in": "query", "schema": STRING}]}
    saved("old.json", old)
    saved("new.json", new)
    text = re.sub(r":\d+", "", wireproof("breaking", "old.json", "new.json", "--verbose").stdout)
    as_before = "as in the old contract (old.json)"
    assert f"object, {as_before}\n  observed  Book is now integer or object, and was object" in text
    assert f"no such parameter, {as_before}\n  observed  query parameter q is new, and optional" in text
    assert f"1 operation with no change: old clients keep working, {as_before}" in text


def test_show_prints_the_call_that_meets_a_break(wireproof, saved):
    calls = har(*(entry(method="POST", sent={"a": text}) for text in ("ab", "longer")))
    inputs = saved("old.json", limited(9)), saved("new.json", limited(3)), saved("traffic.har", calls)
    [found] = json.loads(wireproof("breaking", *inputs, "--json").stdout)["findings"]
    shown = wireproof("show", *inputs, "--id", found["id"])
    assert (shown.returncode, "Entry 1 of" in shown.stdout, '"longer"' in shown.stdout) == (0, True, True)
    assert "give OLD, NEW and TRAFFIC" in wireproof("show", *inputs[::2], "--id", found["id"]).stderr


def test_show_takes_the_base_and_the_overlays_of_breaking(wireproof, saved, tmp_path):
    saved("traffic.har", har(entry(method="POST", sent={"a": "longer"})))
    saved("old.json", limited(9))
    saved("api.json", limited(9))
    (tmp_path / "wireproof.yaml").write_text("apis: {shop: {contract: api.json}}")
    author = "-c", "user.name=t", "-c", "user.email=t@example.com"
    for arguments in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "first")):
        subprocess.run(["git", *author, *arguments], cwd=tmp_path, check=True, capture_output=True)
    saved("api.json", limited(3))
    actions = [{"target": "$..properties.a", "update": {"maxLength": 3}}]
    saved("short.json", {"overlay": "1.0.0", "info": {"title": "", "version": "1"}, "actions": actions})
    for inputs in (("--base", "main"), ("old.json", "old.json", "--overlay", "short.json")):
        [found] = json.loads(wireproof("breaking", *inputs, "traffic.har", "--json").stdout)["findings"]
        shown = wireproof("show", *inputs, "traffic.har", "--id", found["id"])
        assert (shown.returncode, '"longer"' in shown.stdout, shown.stderr) == (0, True, "")


def test_a_revision_is_read_into_its_submodule_and_quoted(wireproof, saved, tmp_path):
    def git(*arguments, folder=tmp_path):
        author = "-c", "user.name=t", "-c", "user.email=t@example.com"
        subprocess.run(["git", *author, *arguments], cwd=folder, check=True, capture_output=True)

    (tmp_path / "common").mkdir()
    saved("common/book.json", obj(price=INTEGER))
    saved("api.json", shop({"$ref": "common/book.json"}))
    for folder in (tmp_path / "common", tmp_path):
        for arguments in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "first")):
            git(*arguments, folder=folder)
    assert wireproof("breaking", "main:api.json", "api.json").returncode == 0
    saved("common/book.json", obj(price=STRING))
    git("commit", "-am", "second", folder=tmp_path / "common")
    page = wireproof("breaking", "main:api.json", "api.json", "--format", "html").stdout
    assert re.findall(r"<mark[^>]*>[^<]*(integer|string)", page) == ["integer", "string"]
    assert re.findall(r'<i class="(\w+)" title="GET (/\w+)"', page) == [
        ("fail", "/a"),
        ("fail", "/b"),
        ("pass", "/same"),
    ]
