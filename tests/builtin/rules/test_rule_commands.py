"""`new-pack`, `selftest`, `packs` and `explain`."""

import shlex

import pytest

from support import run, run_json


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_new_pack_is_proven_by_the_command_that_it_suggests(tmp_path):
    suggestion = run("new-pack", "teams/Our Rules", cwd=tmp_path).stderr.partition("with: wireproof")[2]
    result = run(*shlex.split(suggestion), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (
        0,
        "our-rules: 1 of 1 rule passed\n3 of 3 mutants killed\n",
    )


def test_a_rule_that_does_not_compile_is_missed_under_mutate_and_hides_no_other(house):
    rules = (house / "house.rules").read_text()
    (house / "more.rules").write_text(
        rules.replace("HOUSE-001", "HOUSE-002").replace("status ==", "staus ==")
    )
    result = run("selftest", "--mutate", "--pack", house)
    assert result.returncode == 1 and run("selftest", "--pack", house).returncode == 2
    assert result.stdout.startswith("house: 1 of 2 rules passed\n")
    assert f"MISSED HOUSE-002: {house}/more.rules:5:12: no fact is named 'staus'" in result.stdout
    assert result.stdout.endswith(
        "3 of 3 mutants killed\nSelftest failed: 1 rule did not pass (see MISSED above)\n"
    )


def test_a_survivor_is_named_with_its_place_and_the_missing_example(house):
    edit(house / "house.rules", "status == 429", 'status == 429 and method != "HEAD"')
    assert run("selftest", "--strict", "--pack", house).returncode == 0
    result, summary = (
        run("selftest", "--mutate", "--pack", house),
        run_json("selftest", "--mutate", "--pack", house),
    )
    survivor = {
        "rule": "HOUSE-001",
        "place": f"{house}/house.rules:5:30",
        "change": 'drop `method != "HEAD"`',
        "missing": "a near miss in which this part is false and the rest is true",
    }
    assert (result.returncode, summary["mutants"], summary["survivors"]) == (1, 6, [survivor])
    assert (
        "SURVIVED {rule} at {place}: {change}\n    missing: {missing}\n".format(**survivor) in result.stdout
    )


@pytest.mark.parametrize(("target", "problem"), [(".", "not empty"), ("notes", "cannot be made a folder")])
def test_a_new_pack_overwrites_nothing(tmp_path, target, problem):
    (tmp_path / "notes").write_text("mine")
    result = run("new-pack", tmp_path / target)
    assert result.returncode == 2 and problem in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_selftest_exposes_a_rule_that_cannot_fail(house):
    edit(house / "house.rules", "require ", "require true or")
    result, summary = run("selftest", "--pack", house), run_json("selftest", "--pack", house)
    assert result.returncode == 1
    assert f"MISSED HOUSE-001: it does not fire after the fault at {house}/house.rules:10:12" in result.stdout
    assert (summary["rules"], summary["caught"], summary["missed"]) == (1, 0, ["HOUSE-001"])


@pytest.mark.parametrize(
    ("encoding", "newline", "indent"),
    [("utf-8-sig", "\r\n", "  "), ("utf-16", "\r\n", "\t"), ("utf-8", "\r", "\u00a0 ")],
)
def test_files_as_editors_save_them(house, encoding, newline, indent):
    rules = house / "house.rules"
    rules.write_text(rules.read_text().replace("\n  ", f"\n{indent}").rstrip(), "utf-8")
    for file in house.iterdir():
        file.write_text(file.read_text("utf-8"), encoding, newline=newline)
    assert run_json("selftest", "--pack", house)["caught"] == 1


@pytest.mark.parametrize(
    ("name", "old", "new", "problem"),
    [
        ("house.rules", b"status", b"staus", ":5:12: no fact is named 'staus'; did you mean 'status'?"),
        ("house.rules", b'"absent"', "“absent”".encode(), ":8:12: unexpected character '“'"),
        ("house.rules", b"# A", b"# \xe9", ": byte 2 is not utf-8 text; save it as UTF-8"),
        ("house.rules", b"absent", b"{response_headers['a']}", ":8:14: this comes from a raw field"),
        ("house.rules", b"drop throttled", b"drop throtled", ":10:12: the sample has no 'throtled' there"),
        ("pack.yaml", b"  api", b"\tapi", ": line 5, column 1: not valid YAML"),
        ("baseline.yaml", b"body: []", b"body: [", ": line 19, column 1: not valid YAML"),
    ],
)
def test_a_bad_file_gets_one_line(house, name, old, new, problem):
    (house / name).write_bytes((house / name).read_bytes().replace(old, new))
    result = run("selftest", "--pack", house)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert result.stderr.startswith(f"wireproof: {house / name}{problem}")


def test_a_baseline_that_its_pipeline_refuses_is_named(house):
    (house / "baseline.yaml").write_text("")
    result = run("selftest", "--pack", house)
    assert result.returncode == 2 and result.stderr.startswith(f"wireproof: {house / 'baseline.yaml'}: ")


def test_a_near_miss_that_cannot_be_read_is_not_passed_over(house):
    edit(house / "baseline.yaml", "listed:\n  request", "listed:\n  reqest")
    result = run("selftest", "--pack", house)
    assert result.returncode == 1 and "coverage of the sample 'api' is incomplete" in result.stdout


def test_packs_lists_what_is_installed(engine):
    result = run("packs")
    assert [line.split()[0] for line in result.stdout.splitlines()] == list(engine.packs)
    assert result.stderr == ""


def test_packs_as_json_and_as_a_reference(house, tmp_path):
    rule = {
        "id": "HOUSE-001",
        "title": "Rate limit without Retry-After",
        "level": "must",
        "severity": "medium",
    }
    [pack] = run_json("packs", "--pack", house)["packs"]
    assert (pack["name"], pack["version"], pack["rules"]) == ("house", "0.1.0", [rule])
    assert run("packs", "--pack", house, "--reference", tmp_path / "docs").returncode == 0
    page = (tmp_path / "docs/house.md").read_text()
    assert "| [HOUSE-001](#house-001) | must | medium |" in page and "| `status` | number |" in page


def test_explain_shows_a_rule_with_its_reason_and_its_facts_and_nothing_that_steers_a_terminal(house):
    edit(house / "house.rules", "slow down", "slow \x1b[2Jdown")
    text = run("explain", "house-001", "--pack", house).stdout
    assert text.startswith("HOUSE-001 Rate limit without Retry-After\nhouse; a FAIL of medium severity\n")
    assert r"told to slow \u001b[2Jdown" in text and "\x1b" not in text
    assert "  when     status == 429\n" in text and "raw table of text" in text


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["explain", "COV-01"], "COV-001"),
        (["explain", "exchang"], "exchange"),
        (["selftest", "--pack", "request_drift"], "request-drift"),
    ],
)
def test_a_misspelt_name(arguments, hint):
    result = run(*arguments)
    assert result.returncode == 2 and result.stderr.endswith(f"did you mean '{hint}'?\n")


SECOND_REQUIREMENT = """\
  require  "X-Debug" not in response_headers
  expected "no X-Debug"
  observed "one"
  fix      "Remove it"
"""


def test_a_requirement_that_no_fault_breaks_is_named_and_strict_makes_it_a_miss(house):
    edit(house / "house.rules", "  fault ", f"{SECOND_REQUIREMENT}  fault ")
    line = f"HOUSE-001: no fault breaks the 'require' at {house}/house.rules:10:3"
    lenient, strict = (run("selftest", "--pack", house, *flags) for flags in ((), ("--strict",)))
    assert lenient.returncode == 0 and f"UNPROVEN {line}" in lenient.stdout
    assert strict.returncode == 1 and f"MISSED {line}" in strict.stdout
    edit(
        house / "house.rules", "  fault ", '  fault set throttled.response.headers["x-debug"] = "1"\n  fault '
    )
    assert run_json("selftest", "--strict", "--pack", house)["caught"] == 1


def test_explain_with_no_argument_lists_kinds_and_functions(engine):
    names = [line.split()[0] for line in run("explain").stdout.splitlines() if line.startswith("  ")]
    assert {*engine.subjects, "matches(text,", "differs(value)"} <= set(names)


def test_an_unknown_name_is_told_what_exists():
    assert "exchange" in run("explain", "zzz").stderr
    assert "response-drift" in run("selftest", "--pack", "zzz").stderr


def test_explain_shows_the_facts_that_a_rule_read(house):
    assert run("explain", "HOUSE-001", "--facts", "--pack", house).stdout == (
        "On the sample 'api':\n"
        '  GET /orders: PASS\n    status = 429\n    response_headers["retry-after"] = "30"\n'
        "  GET /orders: the rule does not apply\n"
        '    status = 200\n    response_headers["retry-after"] = none\n'
        f"\nAfter the fault at {house}/house.rules:10:12:\n"
        '  GET /orders: FAIL\n    status = 429\n    response_headers["retry-after"] = none\n'
        f"\nAfter the near miss at {house}/house.rules:11:12:\n"
        "  GET /orders: the rule does not apply\n"
        '    status = 503\n    response_headers["retry-after"] = none\n'
    )
    assert run("explain", "exchange", "--facts").returncode == 2
