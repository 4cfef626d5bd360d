"""The installed command, against fake runners and the real one."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from support import ROOT, SHARED, WIREPROOF, needs_shared, run, run_json
from wireproof import InputError, validate
from wireproof_plugins.builtin.postern.settings import runner_url, web_origin

APP = "https://app.example.com"


@contextmanager
def dead_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


@contextmanager
def real_runner(folder, *agent_flags):
    shutil.copy(SHARED / "postern/bundle/agent.py", folder)
    (folder / "runs.log").touch()
    command = [WIREPROOF.with_name("sigrix-runtime"), "--host", "127.0.0.1", "--port", "0", "--no-pull"]
    command += ["--allow-origin", APP, "--mcp", "--", sys.executable, "agent.py", "--run-log", "runs.log"]
    # Its default distributor is a public host.
    with dead_port() as distributor:
        environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "POSTERN_DISTRIBUTOR": distributor}
        with subprocess.Popen(
            [*command, *agent_flags], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
        ) as runner:
            try:
                yield f"127.0.0.1:{int(runner.stdout.readline().partition('=')[2])}"
            finally:
                runner.terminate()


def test_json_has_the_keys_of_both_reports_and_is_the_same_each_time(serve):
    url = serve("level-3").url
    report = run_json("postern", f"{url}/postern/v0/", "--execute", "--origin", APP)
    assert report == run_json("postern", url, "--execute", "--origin", f"{APP}:443/")
    validate(report, "report", "the report")
    assert (report["format"], report["target"], report["runs"]) == ("wireproof.report/1", url, 2)
    assert (report["declared_level"], report["met_level"], report["conformant"]) == (3, 3, True)
    assert (report["schema_source"], report["aborted"]) == ("wireproof's own", None)
    assert report["summary"] == {"pass": 64, "fail": 0, "warn": 0, "skip": 21}
    assert len(report["checks"]) == 85
    assert report["checks"][0] == {
        "rule": "PT-001",
        "section": "2",
        "title": "Not HTTP/1.1",
        "outcome": "pass",
        "detail": "HTTP/1.1",
    }


@pytest.mark.parametrize(
    ("baseline", "patch", "flags", "status", "said"),
    [
        ("default", {"status": {"state": "degraded"}}, [], 0, "\nConformant at Level 3, with"),
        ("default", {"status": {"state": "degraded"}}, ["--strict", "-v"], 1, "it breaks PT-013\n"),
        ("default", {"routes": {"above_level": {"when": {"path": "stream"}}}}, [], 1, "it meets Level 2\n"),
        ("any-origin", {}, [], 1, "§2.3 Browsers\n  WARN PT-030"),
        ("any-origin", {}, ["--allow-any-origin"], 0, "PASS PT-041: 400 bad_request (not conclusive"),
        ("authenticated", {}, [], 2, "Conformance is unknown: `status` could not be read"),
        ("authenticated", {}, ["--token-env", "RUNNER_TOKEN"], 0, "§7 Security\n  PASS PT-016, PT-058\n"),
    ],
)
def test_text_and_exit_status(serve, baseline, patch, flags, status, said):
    with dead_port() as proxy:
        environment = os.environ | {
            "RUNNER_TOKEN": "correct-horse-battery",
            "http_proxy": proxy,
            "no_proxy": "",
        }
        result = run("postern", serve(baseline, **patch).url, *flags, env=environment)
    assert result.returncode == status, result.stderr
    assert said in result.stdout


def test_a_rule_that_is_turned_off_is_unverified_and_not_inapplicable(serve, tmp_path):
    rules = "{PT-001: off, PT-002: {level: off, operations: [GET /status]}}"
    (tmp_path / "off.yaml").write_text(f"rules: {rules}")
    url = serve().url
    plain, text = (run("postern", url, *flags, cwd=tmp_path).stdout for flags in ([], ["--config=off.yaml"]))
    assert (
        "§2 Transport\n  INDETERMINATE PT-001: the config turns it off\n"
        "  INDETERMINATE PT-002: passes in part; for the rest, the config turns it off\n\n"
    ) in text
    assert "with 28 MUST rules indeterminate" in plain
    assert "with 30 MUST rules indeterminate" in text


def test_other_schemas_are_used_and_named(serve, tmp_path):
    shutil.copytree(ROOT / "schemas/wireproof_schemas/postern", tmp_path / "spec")
    (tmp_path / "spec/describe.schema.json").write_text('{"required": ["licence"]}')
    report = run_json("postern", serve().url, "--schemas", "spec", cwd=tmp_path)
    assert report["schema_source"] == "spec"
    assert [(finding["rule"], finding["expected"]) for finding in report["findings"]] == [
        ("PT-020", "the member licence at /")
    ]


def test_timeout_ends_the_wait_for_a_server_that_says_nothing():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        result = run("postern", f"127.0.0.1:{mute.getsockname()[1]}", "--timeout", "0.1")
    assert (result.returncode, result.stdout) == (4, "")
    assert "raise --timeout" in result.stderr


def test_an_unreachable_runner_is_exit_4():
    with dead_port() as url:
        result = run("postern", url)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (4, "", 1)
    assert f"cannot reach a runner at {url}" in result.stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--timeout", "nan"], "--timeout takes"),
        (["--token-env", "hunter2"], "a variable that is set"),
        (["--inputs", "list.json"], "need --execute"),
        (["--inputs", "list.json", "--execute"], "expected a mapping"),
        (["--schemas", "."], "describe.schema.json"),
        (["--config", "scope.yaml"], "outside the configured scope"),
    ],
)
def test_bad_options_are_refused_before_anything_is_sent(serve, tmp_path, flags, said):
    (tmp_path / "list.json").write_text("[]")
    (tmp_path / "scope.yaml").write_text("scope: {allow: [example.com]}")
    runner = serve()
    result = run("postern", runner.url, *flags, cwd=tmp_path)
    assert (result.returncode, runner.requests) == (2, [])
    assert said in result.stderr
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("read", "given", "meant"),
    [
        (runner_url, "localhost:8787", "http://localhost:8787"),
        (runner_url, "HTTPS://[::1]:8/agents/a/postern/v0", "https://[::1]:8/agents/a"),
        (web_origin, "http://App.example.com:80/", "http://app.example.com"),
        (web_origin, "http://localhost:8080", "http://localhost:8080"),
    ],
)
def test_addresses(read, given, meant):
    assert read(given) == meant


@pytest.mark.parametrize(
    "given",
    ["", "ftp://a", "http://a:hunter2", "http://u:hunter2@a", "http://a/?hunter2", "http://[", "http://a\nb"],
)
@pytest.mark.parametrize("read", [runner_url, web_origin])
def test_bad_addresses_are_refused_unquoted(read, given):
    with pytest.raises(InputError) as refusal:
        read(given)
    assert "hunter2" not in str(refusal.value)


def test_the_pack_and_the_command_load_without_the_prober():
    code = (
        "import sys, wireproof; e = wireproof.Engine(); e.commands['postern']; e.subjects['postern_probe'];"
    )
    code += "sys.exit(bool({'httpx', 'jsonschema'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@needs_shared
@pytest.mark.parametrize(
    ("agent_flags", "flags", "runs", "warned"),
    [(["--optional-text"], [], 0, []), ([], ["--execute"], 3, ["PT-049"])],
)
def test_the_real_runner(tmp_path, agent_flags, flags, runs, warned):
    with real_runner(tmp_path, *agent_flags) as address:
        report = run_json(
            "postern", address, "--origin", APP, "--schemas", SHARED / "postern/schemas", *flags
        )
    assert (report["met_level"], report["conformant"]) == (3, True)
    assert [found["rule"] for found in report["findings"] if found["verdict"] != "INFO"] == warned
    # On a loaded machine a run may be long enough to be abandoned once more.
    abandoned = sum(sent["about"] == "a run whose client leaves" for sent in report["requests"])
    assert report["runs"] == runs + abandoned
    assert runs <= len((tmp_path / "runs.log").read_text().splitlines()) <= report["runs"]
