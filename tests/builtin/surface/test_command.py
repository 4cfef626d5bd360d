"""`wireproof surface`: its gate, client configs and bad input."""

import json
import os
import sys
from pathlib import Path

import pytest

from support import run, run_json
from wireproof import InputError
from wireproof_plugins.builtin.surface.client.targets import configured_targets

FAKE = str(Path(__file__).with_name("fake_server.py"))
READ = {"name": "read", "description": "Read a note."}
HINT = "note: add --fail-on drift to make breaking and notable changes fail the run"


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("approved")
    (folder / "tools.json").write_text(json.dumps({"tools": [READ]}))
    result = run("surface", "--tools", folder / "tools.json", "--write-baseline", folder / "baseline.json")
    assert (result.returncode, result.stdout) == (0, "The server offers 1 tool (read)\n")
    return folder / "baseline.json"


REWORDED = READ | {"description": "Read a note. INJECTED"}
DRIFT = "drift: tool read: description changed (sha"


@pytest.mark.parametrize(
    ("tool", "flags", "status", "last_line"),
    [
        (READ, ["--fail-on", "regressions,drift"], 0, "no change"),
        (REWORDED, [], 0, HINT),
        (REWORDED, ["--fail-on", "any,regressions"], 0, HINT),
        (REWORDED, ["--fail-on", "regressions,drift"], 1, DRIFT),
        (REWORDED, ["--fail-on", "drift", "--soft-fail"], 0, DRIFT),
        (READ | {"outputSchema": {}}, ["--fail-on", "drift"], 0, "drift: tool read: output schema added"),
    ],
)
def test_gate(baseline, saved, tool, flags, status, last_line):
    result = run("surface", "--tools", saved("now.json", [tool]), "--baseline", baseline, *flags)
    assert result.returncode == status
    assert result.stdout.splitlines()[-1].startswith(last_line)
    assert "INJECTED" not in result.stdout + result.stderr


@pytest.mark.parametrize(("level", "lines"), [("info", ["1 info change"]), ("off", ["no change"])])
def test_configured_levels_class_the_changes(baseline, saved, level, lines):
    flags = (
        "--baseline",
        baseline,
        "--fail-on",
        "drift",
        "--config",
        saved("c.json", {"rules": {"TS-006": level}}),
    )
    result = run("surface", "--tools", saved("now.json", [REWORDED]), *flags)
    assert (result.returncode, result.stdout.splitlines()[2:3]) == (0, lines)


def test_json_report_can_be_compared_later(baseline, saved):
    report = run_json("surface", "--tools", saved("now.json", [REWORDED]), "--baseline", baseline)
    assert [(found["rule"], found["verdict"], found["gate"]) for found in report["findings"]] == [
        ("TS-006", "FAIL", "drift")
    ]
    later = run_json("diff", "/dev/stdin", saved("report.json", report), stdin=baseline.read_text())
    assert (later["regressions"], later["drift"]) == ([], report["drift"])


def test_baseline_ignores_the_order_of_tools_and_keys(saved, tmp_path):
    for name, tools in (("a", [READ, {"name": "b"}]), ("b", [{"name": "b"}, dict(reversed(READ.items()))])):
        assert (
            run("surface", "--tools", saved("t.json", tools), "--write-baseline", tmp_path / name).returncode
            == 0
        )
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_every_server_of_a_client_config(saved, tmp_path):
    def config(**manners):
        entry = {"command": sys.executable, "env": {"TOKEN": "${GIVEN}"}}
        servers = {name: entry | {"args": [FAKE, manner]} for name, manner in manners.items()}
        return saved("mcp.json", {"mcpServers": servers | {"off": {"command": "absent", "disabled": True}}})

    env, baseline = os.environ | {"GIVEN": "SECRET"}, tmp_path / "baseline.json"
    first = run(
        "surface",
        "--mcp-config",
        config(a="echo", b="plain", c="plain"),
        "--write-baseline",
        baseline,
        env=env,
    )
    assert "The server a (version 1) offers 1 tool (matches), 1 resource" in first.stdout
    assert "SECRET" not in (approved := baseline.read_text())

    flags = "--baseline", baseline, "--write-baseline", baseline
    second = run("surface", "--mcp-config", config(a="echo", b="dies", d="plain"), *flags, env=env)
    assert (second.returncode, baseline.read_text()) == (4, approved)
    assert "server b exited with status 7" in second.stderr
    assert second.stdout.splitlines()[3:8] == [
        "note: server d: not in the baseline, so all that it offers is new",
        "",
        "2 breaking changes",
        "drift: server b: server failed, so it offers nothing",
        "drift: server c: server removed",
    ]

    grown = "surface", "--mcp-config", config(a="echo", b="plain", c="plain", d="plain")
    third = run(*grown, "--baseline", baseline, "--fail-on", "drift", env=env)
    assert (third.returncode, "drift: server d: tool added" in third.stdout) == (1, True), third.stdout


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ({}, "needs either a command or a url"),
        ("SECRET", "not an object"),
        ({"command": "x", "args": "SECRET"}, "Expected `array`, got `str` - at `$.args`"),
        ({"command": "${WIREPROOF_UNSET}"}, "the environment variable WIREPROOF_UNSET is not set"),
        ({"url": "file:///SECRET"}, "the URL must start with http:// or https:// and name a host"),
        (
            {"url": "http://127.0.0.1", "headers": {"a": "SECRET\r\nb: c"}},
            "a header must be 'Name: value', in printable ASCII",
        ),
    ],
)
def test_unusable_config(saved, entry, problem):
    with pytest.raises(InputError) as raised:
        configured_targets(file := saved("mcp.json", {"mcpServers": {"a": entry}}))
    assert str(raised.value) == f"{file}: server a: {problem}"


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ([], "give one of"),
        (["--tools", "plain.json", "--", "x"], "give one of"),
        (["--header", "a: b", "--", "x"], "--header goes with --url"),
        (["--timeout", "nan", "--", "x"], "--timeout takes"),
        (["--fail-on", "drift", "--", "x"], "needs a --baseline"),
        (["--baseline", "plain.json", "--", "x"], "holds no tool surface"),
    ],
)
def test_usage_errors_start_nothing(saved, tmp_path, flags, problem):
    saved("plain.json", {"format": "wireproof.baseline/1", "accepted": []})
    result = run("surface", *flags, cwd=tmp_path)
    assert result.returncode == 2
    assert problem in result.stderr
