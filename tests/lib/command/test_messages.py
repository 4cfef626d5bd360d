"""A report claims only what it proved, explains its own marks, and says what to do next."""

import ast
import json
import subprocess

import pytest

from builders import answering, entry, har, obj
from support import ROOT, run, run_json
from wireproof_plugins.lib.command.gates import GATES

BOOKSHOP = ROOT / "docs/examples/bookshop"
DRIFT = "drift", BOOKSHOP / "openapi.yaml", BOOKSHOP / "traffic.har"
NEVER_IN_A_REPORT = {
    *("subject-not-read", "only-the-path"),
    *("no-witness", "too-intricate", "xml", "large-pattern", "irregular-pattern"),  # `breaking` rewraps these
}


def test_only_a_finding_asserts_its_title():
    text = run(*DRIFT, "--verbose").stdout
    assert "FAIL RS-005 Response body breaks the contract\n" in text
    assert 'PASS RS-005 No case of "Response body breaks the contract"\n' in text
    assert 'INDETERMINATE RQ-003 Could not check for "Request value breaks its schema"\n' in text


@pytest.mark.parametrize("name", ["text", "json", "markdown", "html", "junit", "sarif", "github"])
def test_each_format_gives_the_next_step_of_an_undecided_check(name):
    assert "Record the call again with a tool that keeps all of it" in run(*DRIFT, "--format", name).stdout


def test_each_reason_for_an_undecided_check_has_a_next_step():
    """The reasons of `postern` hold their own steps, or follow from a failure that it reports."""
    files = [*ROOT.glob("core/**/*.py"), *ROOT.glob("plugins/**/*.py")]
    without = set()
    for file in (file for file in files if "postern" not in file.parts):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("Unknown", "Cutoff"):
                named = {keyword.arg: keyword.value for keyword in node.keywords}
                if "fix" not in named and isinstance(named.get("cause"), ast.Constant):
                    without.add(named["cause"].value)
    assert without <= NEVER_IN_A_REPORT


def test_a_mistake_in_the_contract_says_how_to_settle_it(tmp_path):
    (tmp_path / "api.json").write_text(json.dumps(answering({"$ref": "#/nowhere"})))
    (tmp_path / "t.har").write_text(json.dumps(har(entry(answer={}))))
    text = run("drift", "api.json", "t.har", cwd=tmp_path).stdout
    assert "  the contract has a mistake: " in text
    assert "  fix: Correct the contract." in text and "add --write-baseline FILE\n" in text


def test_a_gap_whose_reason_was_reworded_keeps_its_id(tmp_path):
    contract = answering(obj())
    contract["paths"]["/lost"] = {"get": 7}
    (tmp_path / "api.json").write_text(json.dumps(contract))
    (tmp_path / "t.har").write_text(json.dumps(har(entry(answer={}))))
    findings = run_json("drift", "api.json", "t.har", cwd=tmp_path)["findings"]
    [gap] = [found for found in findings if found["rule"] == "COV-001"]
    assert gap["observed"].startswith("the contract has a mistake: ")
    assert gap["id"] == "COV-001-bc39b9433b99"


@pytest.mark.parametrize(("case", "is_explained"), [("#2", True), ("x7Kq9Zp", True), ("expired", False)])
def test_hidden_parameters_of_a_test_are_explained(tmp_path, case, is_explained):
    (tmp_path / "api.json").write_text(json.dumps(answering(obj(["id"]))))
    (tmp_path / "t.har").write_text(json.dumps(har(entry(answer={}) | {"_test": f"a.py::test_a[{case}]"})))
    text = run("drift", "api.json", "t.har", cwd=tmp_path).stdout
    assert ("[#2] stands for its second case" in text) == is_explained and "x7Kq9Zp" not in text


def test_a_safe_change_takes_one_line_unless_more_is_asked_for(tmp_path):
    old = BOOKSHOP / "openapi.yaml"
    title = "        title: {type: string}\n"
    (tmp_path / "new.yaml").write_text(old.read_text().replace(title, f"{title}        isbn: {{}}\n"))
    [note] = [
        part for part in run("breaking", old, "new.yaml", cwd=tmp_path).stdout.split("\n\n") if "CH-" in part
    ]
    assert note.splitlines()[1].startswith("  Book.isbn is new") and len(note.splitlines()) == 3
    for more in ["--verbose"], ["--only", "CH-007"]:
        text = run("breaking", old, "new.yaml", *more, cwd=tmp_path).stdout
        assert "  expected  no property isbn, as in the old contract (" in text


def test_base_says_when_the_revision_lacks_the_contract(tmp_path):
    (tmp_path / "api.json").write_text(json.dumps(answering(obj())))
    (tmp_path / "wireproof.yaml").write_text("contract: api.json\n")
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    result = run("breaking", "--base", "HEAD", cwd=tmp_path)
    assert result.returncode == 0 and "HEAD has no api.json, so all of it counts as new" in result.stderr
    for step in ("add .", "-c user.name=t -c user.email=t@example.com commit -qm first"):
        subprocess.run(["git", *step.split()], cwd=tmp_path, check=True)
    assert run("breaking", "--base", "HEAD", cwd=tmp_path).stderr == ""


def test_explain_says_what_raw_and_masked_mean_where_it_uses_them():
    assert "A raw fact may hold a secret" in (text := run("explain", "exchange").stdout)
    assert "A masked fact or key is a name" in text
    assert "A raw fact" not in run("explain", "contract_change").stdout


@pytest.mark.parametrize(
    ("arguments", "step"),
    [
        ("drift https://api.test/openapi.json traffic.har", "download it first"),
        ("lint https://api.test/openapi.json", "download it first"),
        ("merge traffic.har", "give a file that --json wrote"),
        ("replay traffic.har", "give a file that `wireproof regress` wrote"),
        ("drift openapi.yaml traffic.har --baseline traffic.har", "give a file that --write-baseline wrote"),
        ("selftest --pack .", "`wireproof new-pack` starts one"),
    ],
)
def test_a_wrong_argument_gets_a_next_step(arguments, step):
    result = run(*arguments.split(), cwd=BOOKSHOP)
    assert result.returncode == 2 and step in result.stderr


def test_the_help_of_fail_on_explains_every_gate():
    text = " ".join(run("drift", "--help").stdout.split())
    assert [gate for gate in GATES if f" {gate} (" not in text] == []
