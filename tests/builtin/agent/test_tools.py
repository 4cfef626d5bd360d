import json
import os
import shutil
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from support import ROOT, run, run_json
from wireproof_plugins.lib.tools.calls import call

BOOKSHOP = {"contract": "openapi.yaml", "traffic": "traffic.har"}
MOST_CHARACTERS = 40_000


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """The working directory, with a copy of the example beside it and outside it."""
    for name in ("work", "work-other"):
        shutil.copytree(ROOT / "docs/examples/bookshop", tmp_path / name)
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.delenv("WIREPROOF_ROOTS", raising=False)


@pytest.fixture
def ask(engine):
    def payload(name, **arguments):
        tool = engine.tools[f"wireproof_{name}"]
        answer = call(engine, tool, arguments)
        if not answer.is_error:
            Draft202012Validator(tool.output_schema).validate(answer.payload)
        assert len(answer.text) < MOST_CHARACTERS
        return json.loads(answer.text)

    return payload


def write(name, document):
    Path(name).write_text(json.dumps(document))
    return name


def api(schema, paths, extra_calls=()):
    """Each path promises `schema` and returns a string."""
    get = {"responses": {"200": {"content": {"application/json": {"schema": schema}}}}}
    contract = {"openapi": "3.1.0", "paths": {path: {"get": get} for path in paths}}
    response = {
        "status": 200,
        "headers": [{"name": "Content-Type", "value": "application/json"}],
        "content": {"mimeType": "application/json", "text": '"s3cret"'},
    }
    entries = [
        {"request": {"method": "GET", "url": f"https://api.test{path}"}, "response": response}
        for path in (*paths, *extra_calls)
    ]
    return {
        "contract": write("api.json", contract),
        "traffic": write("api.har", {"log": {"entries": entries}}),
    }


def test_drift_gives_what_the_command_does(ask):
    result, report = ask("drift", **BOOKSHOP), run_json("drift", *BOOKSHOP.values())
    assert result["verdict"] == "FAIL"
    text = run("drift", *BOOKSHOP.values()).stdout
    assert text.startswith(result["report"] + "\n\n")
    assert ask("drift", **BOOKSHOP, list="report")["report"] == text.partition("\n\nGate tripped")[0]
    assert ask("drift", **BOOKSHOP, list="coverage")["coverage"] == report["coverage"]
    assert result["counts"]["confirmations"] == len(report["confirmations"])
    findings = {found["id"]: found for found in report["findings"]}
    for found in result["violations"] + result["warnings"]:
        assert found.items() <= findings.pop(found["id"]).items()
    assert not findings


def test_drift_takes_servers_and_installed_packs_only(ask):
    rules = {
        passed["rule"][:2]
        for passed in ask("drift", **BOOKSHOP, packs=["request-drift"], list="confirmations")["confirmations"]
    }
    assert "RQ" in rules and "RS" not in rules
    assert "other.test" in ask("drift", **BOOKSHOP, servers=["https://other.test"])["error"]["detail"]
    assert ask("drift", **BOOKSHOP, packs=["all", "../work-other"])["error"]["field"] == "packs[1]"


def test_a_large_result_is_cut_and_says_so(ask):
    words = ["".join(chr(97 + int(digit)) for digit in str(number)) for number in range(300)]
    files = api({"type": "number"}, ["/a" * 500, *(f"/a/{w}" for w in words)], [f"/b/{w}" for w in words])
    result = ask("drift", **files)
    total, shown = result["counts"]["violations"], len(result["violations"])
    assert total == len(run_json("drift", *files.values())["findings"]) > shown
    assert {found["rule"] for found in result["violations"]} == {"RQ-001", "RS-005"}
    assert f"violations: {shown} of {total} shown" in result["cut"]
    assert "violations: text cut at 400 characters" in result["cut"]
    assert {"other_causes", "coverage.unmatched"} <= {note.partition(":")[0] for note in result["cut"]}
    assert "s3cret" not in str(result)


def test_diff_gives_what_the_command_does(ask):
    before = write("before.json", {"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]})
    after = write("after.json", {"tools": []})
    result = ask("diff", before=before, after=after)
    assert (result["failed"], result["cut"]) == (True, [])
    assert result["drift"] == run_json("diff", before, after)["drift"] != []
    assert not ask("diff", before=before, after=before)["failed"]


def test_a_large_diff_keeps_the_breaking_change(ask):
    before = write("before.json", {"tools": [{"name": "zebra"}]})
    result = ask("diff", before=before, after=write("after.json", [{"name": f"t{n}"} for n in range(500)]))
    assert result["drift"][0]["kind"] == "tool-removed"
    assert result["cut"] == [f"drift: {len(result['drift'])} of 501 shown"]


def test_explain_gives_what_the_command_does(engine, ask):
    for name in ("rs-005", next(iter(engine.subjects))):
        assert ask("explain", rule=name) == {"text": run("explain", name).stdout}
    assert "did you mean 'RS-005'" in ask("explain", rule="RS005")["error"]["detail"]


def test_scope_check_lets_deny_win(ask):
    assert ask("scope_check", target="a.test", allow=["a.test"])["in_scope"]
    assert not ask("scope_check", target="a.test", allow=["a.test"], deny=["*.test"])["in_scope"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("../work-other/traffic.har", "traversal"),
        ("../work-other/absent.har", "traversal"),
        ("{outside}/traffic.har", "outside the allowed roots"),
        ("link/traffic.har", "through a link"),
        ("loop", "symbolic links"),
        ("fifo", "a FIFO"),
        ("", "a folder"),
        ("traffic.har\0", "NUL"),
        ("\ud800", "not a valid path"),
        ("a" * 5000, "too long"),
        ("-", "No such file"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_only_regular_files_under_the_roots_are_read(ask, tmp_path, path, cause):
    os.mkfifo("fifo")
    Path("link").symlink_to("../work-other")
    Path("loop").symlink_to("loop")
    path = path.format(outside=tmp_path / "work-other")
    for name, good in ("drift", BOOKSHOP), ("diff", {"before": "traffic.har", "after": "traffic.har"}):
        for field in good:
            error = ask(name, **good | {field: path})["error"]
            assert error["field"] == field and cause in error["detail"]


def test_the_user_chooses_the_roots(ask, tmp_path, monkeypatch):
    Path("traffic.har").rename("here.har")
    Path("-").symlink_to("here.har")
    assert ask("drift", **BOOKSHOP | {"traffic": "-"})["verdict"] == "FAIL"
    monkeypatch.setenv("WIREPROOF_ROOTS", f"{tmp_path / 'work-other'}{os.pathsep}")
    assert ask("drift", **BOOKSHOP)["verdict"] == "FAIL"
    assert "error" in ask("drift", **BOOKSHOP | {"traffic": str(tmp_path / "work/here.har")})


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("../work-other/number.json", "outside"),
        ("link.json", "outside"),
        ("fifo", "not a regular file"),
        ("a%00.json", "not a usable path"),
    ],
)
def test_a_ref_is_held_to_the_roots_too(ask, reference, cause):
    os.mkfifo("fifo")
    Path("link.json").symlink_to(write("../work-other/number.json", {"type": "number"}))
    result = ask("drift", **api({"$ref": reference}, ["/a"]))
    assert cause in result["error"]["detail"]
    assert (
        ask("drift", **api({"$ref": write("number.json", {"type": "number"})}, ["/a"]))["verdict"] == "FAIL"
    )
