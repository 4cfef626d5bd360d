import pickle
import shutil
import socket
import subprocess
import sys

import pytest
from msgspec.structs import replace

from shop import BAD_LIST, BAD_PRICE, BOOK, DROPPED, EXTRA, GOOD, ONE, Shop, answer
from support import ROOT
from wireproof import Engine, InputError, Report
from wireproof_plugins.lib.command.config import Config, environment_settings
from wireproof_plugins.lib.command.gates import GATES
from wireproof_plugins.lib.command.levels import Levels
from wireproof_schemas import load_schema

SOFT, HARD = ({"WIREPROOF_OUTPUT__SOFT_FAIL": value} for value in ("true", "0"))


@pytest.mark.parametrize(
    ("config", "env", "flags", "status"),
    [
        ("# nothing yet", {}, (), 1),
        ("output: {soft_fail: true}", {}, (), 0),
        ("output: {soft_fail: true}\ncommands: {drift: {output: {soft_fail: false}}}", {}, (), 1),
        ("commands: {drift: {output: {soft_fail: true}}}", HARD, (), 1),
        ("output: {soft_fail: true}", SOFT, ("--no-soft-fail",), 1),
        ("output: {fail_on: any}", {"WIREPROOF_OUTPUT__FAIL_ON": "indeterminate"}, (), 0),
        ("", {"WIREPROOF_OUTPUT__FAIL_ON": "indeterminate"}, ("--fail-on", "any"), 1),
        ("packs: request-drift", {}, (), 0),
        ("packs: request-drift\noutput: {format: html}", {}, ("--pack", "response-drift", "--json"), 1),
    ],
)
def test_flags_beat_the_environment_which_beats_the_file(shop, config, env, flags, status):
    shop.write("wireproof.yaml", config)
    result = shop.drift([BAD_PRICE], *flags, env=env)
    assert (result.returncode, result.stderr) == (status, "")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("ouput: {}", "unknown key 'ouput'; did you mean 'output'?"),
        ("output: {fail-on: any}", "output: unknown key 'fail-on'; did you mean 'fail_on'?"),
        ("output: {min_coverage: 101}", "greater than the maximum"),
        ("rules: {rs-05: off}", "no rule is named 'rs-05'; did you mean 'RS-005'?"),
        ("rules: {RS-005: warn}", "rules.RS-005: 'warn' is not one of"),
        ("rules: {RS-005: {level: off, operation: []}}", "did you mean 'operations'?"),
        ("commands: {audti: {}}", "no command is named 'audti'; did you mean 'audit'?"),
        ("scope: {deny: [a.example]}", "'allow' is a required property"),
        ("format: wireproof.config/2\nnovelty: 1", "upgrade wireproof"),
        ("output: {min_coverage: 90}\noutput: {strict: true}", "line 2: 'output' is set twice"),
        ("rules: {RS-005: [{level: must, level: off}]}", "line 1: 'level' is set twice"),
        ("- packs", "expected a mapping"),
        ("packs: [", "not valid YAML"),
    ],
)
def test_a_mistake_in_the_file_is_named(engine, tmp_path, config, message):
    (file := tmp_path / "wireproof.yaml").write_text(config)
    with pytest.raises(InputError) as caught:
        Config(engine, file, "drift", takes_contract=True).levels(())
    assert str(caught.value).startswith(f"{file}: ")
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("WIREPROOF_OUTPUT__FAILON", "any", "did you mean 'WIREPROOF_OUTPUT__FAIL_ON'"),
        ("WIREPROOF_OUTPUT_STRICT", "1", "did you mean 'WIREPROOF_OUTPUT__STRICT'"),
        ("WIREPROOF_MIN_COVERAGE", "90", "did you mean 'WIREPROOF_OUTPUT__MIN_COVERAGE'"),
        ("WIREPROOF_OUTPUT__STRICT", "maybe", "not a valid boolean"),
        ("WIREPROOF_OUTPUT__MIN_COVERAGE", "most", "not a percentage"),
    ],
)
def test_a_mistake_in_the_environment_is_named(name, value, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        environment_settings({name: value})


def test_other_variables_are_left_alone():
    assert environment_settings({"WIREPROOF_TOKEN": "x", "WIREPROOF_PACKS": ""}) == {}


def test_the_schema_the_variables_and_the_gates_agree():
    parts = load_schema("config")["$defs"]
    assert ", ".join(GATES) in parts["gate"]["description"]
    keys = parts["output"]["properties"].keys()
    assert environment_settings({f"WIREPROOF_OUTPUT__{key.upper()}": "1" for key in keys}).keys() == keys


def test_a_named_file_must_exist(shop):
    result = shop.drift([GOOD], env={"WIREPROOF_CONFIG": "absent.yaml"})
    assert (result.returncode, result.stderr) == (2, "wireproof: absent.yaml: No such file or directory\n")


def test_paths_are_relative_to_the_file_and_its_baseline_can_be_written_first(shop):
    shutil.copytree(ROOT / "docs/examples/house-style", shop.folder / "ci/house")
    shop.write(
        "ci/gate.yaml",
        "packs: [response-drift, house]\nrules: {HOUSE-001: should}\n"
        "output: {baseline: known.json, fail_on: regressions}",
    )
    flags = "--config", "ci/gate.yaml"
    assert shop.drift([BAD_PRICE], *flags).returncode == 2
    assert shop.drift([BAD_PRICE], *flags, "--write-baseline", "ci/known.json").returncode == 0
    report = shop.report([BAD_PRICE], *flags)
    assert (report["packs"], report["gate"]["tripped"]) == (["house-style", "response-drift"], False)


def test_settings_about_a_contract_spare_other_commands(shop):
    granted = answer(ONE, BOOK, headers=[("Origin", "https://app.example")])
    granted["response"]["headers"].append({"name": "Access-Control-Allow-Origin", "value": "*"})
    shop.write("traffic.har", {"log": {"entries": [granted]}})
    for own, packs in (("", ["cache", "cors"]), ("commands: {audit: {packs: cors}}", ["cors"])):
        shop.write("wireproof.yaml", f"packs: [response-drift]\noutput: {{min_coverage: 90}}\n{own}")
        assert shop.run("audit", "traffic.har", "--json", "-o", "out.json").returncode == 0
        assert shop.read("out.json")["packs"] == packs


def test_analyze_honours_servers(shop):
    moved = GOOD | {"request": GOOD["request"] | {"url": f"http://localhost:8000{ONE}"}}
    assert shop.drift([moved], command="analyze").returncode == 2
    shop.write("wireproof.yaml", "servers: [http://localhost:8000]")
    assert shop.report([moved], command="analyze")["coverage"]["operations"]["exercised"] == 1


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("levels"))
    refused = answer("/books?limit=99", BOOK, status=400)
    return Report.from_json(shop.report([BAD_PRICE, BAD_LIST, EXTRA, DROPPED, refused]))


@pytest.mark.parametrize(
    ("rule", "setting", "verdicts"),
    [
        ("RS-005", "off", []),
        ("RS-005", "should", ["WARN", "WARN"]),
        ("RS-005", {"level": "info", "operations": ["GET /books"]}, ["FAIL", "INFO"]),
        ("RS-005", {"level": "off", "operations": ["* /books/{isbn}"]}, ["FAIL"]),
        ("RS-005", {"level": "off", "operations": ["GET /book?", "GET /book[s]"]}, ["FAIL", "FAIL"]),
        ("RS-005", ["off", {"level": "should", "operations": ["GET /books/*"]}], ["WARN"]),
        ("RS-008", "must", ["FAIL"]),
        ("RQ-013", "must", ["WARN"]),  # the client was refused, at any level
    ],
)
def test_levels(report, rule, setting, verdicts):
    graded = Levels({rule: setting}).apply(report)
    assert [found.verdict for found in graded.findings if found.rule == rule] == verdicts
    assert {each.id for each in graded.outcomes} <= {each.id for each in report.outcomes}
    assert graded.coverage.get("silenced", 0) == len(report.findings) - len(graded.findings)


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_condition_grades_by_the_subject_and_keeps_ids(shop, jobs):
    calls = [answer(ONE, BOOK, status=status) for status in (418, 503)]
    before = shop.report(calls)["findings"]
    shop.write("wireproof.yaml", {"rules": {"RS-003": {"level": "should", "when": "status < 500"}}})
    after = shop.report(calls, "--jobs", jobs)["findings"]
    verdicts = {found["observed"]: found["verdict"] for found in after if found["rule"] == "RS-003"}
    assert verdicts == {"418": "WARN", "503": "FAIL"}
    assert {found["id"] for found in after} == {found["id"] for found in before}


def test_a_worker_gets_the_conditions():
    engine = Engine()
    engine.configure({}, {"RS-003": {"status < 500": "here"}})
    rules = pickle.loads(pickle.dumps(engine)).rulebook(["response-drift"]).rules
    assert [text for text, _ in rules["RS-003"].conditions] == ["status < 500"]


@pytest.mark.parametrize(
    ("rule", "setting", "truths", "verdict"),
    [
        ("RS-005", {"level": "should", "when": "c"}, [True], "WARN"),
        ("RS-005", {"level": "off", "when": "c"}, [None], "FAIL"),
        ("RS-005", {"level": "off", "when": "c"}, [True, False], "FAIL"),
        ("RS-005", ["off", {"level": "must", "when": "c"}], [None], "FAIL"),
        ("RS-005", ["off", {"level": "must", "when": "c"}], [], "FAIL"),
        ("RS-008", {"level": "must", "when": "c"}, [None], "WARN"),
        ("RS-008", {"level": "must", "when": "c"}, [True, False], "FAIL"),
    ],
)
def test_a_condition_counts_only_where_it_is_proved(report, rule, setting, truths, verdict):
    found = next(found for found in report.findings if found.rule == rule)
    answered = replace(found, answers=frozenset((("c", truth),) for truth in truths))
    graded = (levels := Levels({rule: setting})).apply(report.with_outcomes([answered]))
    assert [found.verdict for found in graded.findings] == [verdict]
    assert levels.apply(graded) == graded


@pytest.mark.parametrize(
    ("when", "problem"),
    [("statu < 500", "did you mean 'status'"), ("status", "expected"), ("status = 1", "did you mean '=='")],
)
def test_a_bad_condition_ends_the_run(shop, when, problem):
    shop.write("wireproof.yaml", {"rules": {"RS-003": {"level": "should", "when": when}}})
    result = shop.drift([GOOD])
    assert result.returncode == 2
    assert "wireproof.yaml: rules.RS-003.when:1:" in result.stderr
    assert problem in result.stderr


def test_only_a_must_leaves_a_run_in_doubt(report):
    assert report.in_doubt
    assert Levels({each.rule: "should" for each in report.outcomes}).apply(report).verdict == "PASS"


def test_a_run_says_what_the_config_did_and_did_not_reach(shop):
    shop.write("wireproof.yaml", "rules: {RS-005: {level: off, operations: [GET /books, 'GET /books/{id}']}}")
    result = shop.drift([BAD_PRICE, BAD_LIST])
    assert result.returncode == 1
    assert "The config turns off 1 finding." in result.stdout
    assert "'GET /books/{id}' matches no operation; did you mean 'GET /books/{isbn}'?" in result.stderr


@pytest.mark.parametrize("command", [("surface", "--url"), ("postern",)])
def test_a_url_out_of_scope_is_refused_before_any_connection(shop, command):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        shop.write("wireproof.yaml", {"scope": {"allow": [origin], "deny": [f"{origin}/admin"]}})
        result = shop.run(*command, f"{origin}/admin", "--timeout", "0.5")
        assert result.returncode == 2
        assert "outside the configured scope: the deny entry" in result.stderr
        with pytest.raises(BlockingIOError):
            listener.accept()
        assert shop.run(*command, f"{origin}/open", "--timeout", "1").returncode == 4
        listener.accept()[0].close()


def test_no_config_file_costs_no_heavy_import(tmp_path):
    code = (
        "import sys, wireproof, wireproof_plugins.lib.command.delivery as delivery\n"
        "delivery.Config(wireproof.Engine(), None, 'drift', takes_contract=True).levels(())\n"
        "sys.exit(' '.join({'jsonschema', 'jinja2'} & sys.modules.keys()) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")
