"""How `record` starts and stops, what it writes, and how it exits."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from support import IS_WINDOWS, OWN_TERMINAL, ROOT, WIREPROOF, needs_signals, press_ctrl_c, run

CALL = """
import os, sys, http.client
for path in sys.argv[2:]:
    proxy = http.client.HTTPConnection(os.environ["WIREPROOF_PROXY"].removeprefix("http://"))
    proxy.request("GET", path)
    print(proxy.getresponse().status)
sys.exit(int(sys.argv[1]))
"""

EARLIER = '{"log": {"entries": []}}'


def calling(*paths, status=0):
    return "--", sys.executable, "-c", CALL, status, *paths


@pytest.mark.parametrize("how", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=needs_signals)])
def test_a_finding_prints_once_as_it_happens_and_a_signal_gives_the_report(shop_url, record, folder, how):
    recording = record(shop_url, "--contract", "openapi.json", "--json")
    recording.get(b"/v1/items/2").message()
    assert recording.process.stderr.readline().startswith("FAIL RS-005")
    recording.get(b"/v1/items/2").message()
    assert recording.stop(how) == 1
    [found] = recording.report["findings"]
    assert (found["count"], "FAIL" in recording.stderr) == (2, False)
    assert "secret" not in recording.stdout + recording.stderr
    assert [file.name for file in folder.iterdir()] == ["openapi.json"]


def test_the_capture_is_private_and_survives_a_kill(shop_url, record, folder):
    (folder / "t.har").write_text(EARLIER)
    (folder / "t.har").chmod(0o644)
    recording = record(shop_url)
    assert (folder / "t.har").read_text() == EARLIER
    for _ in range(3):
        recording.get().message()
    recording.kill()
    assert len(recording.entries) == 3
    assert IS_WINDOWS or (folder / "t.har").stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can limit a process that is running")
def test_a_full_disk_stops_the_capture_but_not_the_clients(shop_url, record):
    recording = record(shop_url)
    psutil.Process(recording.process.pid).rlimit(psutil.RLIMIT_FSIZE, (2_000, 2_000))
    assert [recording.get().message()[1] for _ in range(5)] == [b'{"price": 9}'] * 5
    assert (recording.stop(), "t.har: cannot be written" in recording.stderr) == (2, True)
    assert 0 < len(recording.entries) < 5


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can limit a process that is running")
@pytest.mark.parametrize("room", [200, 2_000])
def test_a_full_disk_costs_neither_the_report_nor_the_earlier_capture(shop_url, record, folder, room):
    (folder / "t.har").write_text(EARLIER)
    recording = record(shop_url, "--har", "t.har", "--contract", "openapi.json", "--json")
    psutil.Process(recording.process.pid).rlimit(psutil.RLIMIT_FSIZE, (room, room))
    for _ in range(5):
        recording.get(b"/v1/items/2").message()
    assert (recording.stop(), "t.har: cannot be written" in recording.stderr) == (2, True)
    assert [found["count"] for found in recording.report["findings"]] == [5]
    assert ((folder / "t.har").read_text() == EARLIER) == (room == 200)
    assert not list(folder.glob(".*.tmp"))


def test_calls_that_get_no_answer_replace_no_capture(closed_url, record, folder):
    (folder / "t.har").write_text(EARLIER)
    recording = record(closed_url)
    recording.get().message()
    assert (recording.stop(), "wrote nothing to t.har" in recording.stderr) == (4, True)
    assert ((folder / "t.har").read_text(), list(folder.glob(".*.tmp"))) == (EARLIER, [])


def test_a_kill_within_an_entry_loses_only_that_entry(shop, shop_url, record, folder):
    recording = record(shop_url)
    for _ in range(3):
        recording.get(b"/v1/items/2").message()
    recording.kill()
    (folder / "t.har").write_bytes((folder / "t.har").read_bytes()[:-100])
    report = json.loads(
        shop.run("drift", "openapi.json", "t.har", "--server", f"{shop_url}/v1", "--json").stdout
    )
    assert {found["rule"]: found["count"] for found in report["findings"]} == {"RS-005": 2, "COV-001": 1}


def test_ctrl_c_records_an_open_stream_as_far_as_it_came(target, record):
    def serve(wire):
        wire.head()
        wire.send(b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 12\r\n\r\n{"price"')
        wire.stream.read()

    recording = record(target(serve))
    recording.get().head()
    assert (recording.stop(), recording.report["verdict"]) == (0, "INDETERMINATE")
    assert recording.entries[0]["response"]["content"]["text"] == '{"price"'


@needs_signals
@pytest.mark.parametrize(("trap", "status"), [("", 128 + signal.SIGINT), ("trap 'exit 0' INT;", 1)])
def test_ctrl_c_reaches_the_command(shop_url, folder, cleanup, trap, status):
    script = f'{trap} "$@"; echo ready >&2; read line'
    flags = "--target", shop_url, "--contract", "openapi.json"
    command = [
        WIREPROOF,
        "record",
        *flags,
        "--",
        "sh",
        "-c",
        script,
        "sh",
        *map(str, calling("/items/2")[1:]),
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = cleanup.enter_context(subprocess.Popen(command, cwd=folder, text=True, **pipes))
    assert "ready\n" in iter(process.stderr.readline, "")
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == status
    assert "FAIL RS-005" in process.stdout.read()


def test_after_ctrl_c_in_a_terminal_the_command_cleans_up_and_the_report_follows(shop_url, folder, cleanup):
    script = """
import signal, subprocess, sys, time
pressed = []
signal.signal(signal.SIGINT, lambda *_: pressed.append(1))
print("ready", file=sys.stderr, flush=True)
while not pressed:
    time.sleep(0.01)
subprocess.run(sys.argv[1:])
"""
    flags = "--target", shop_url, "--contract", "openapi.json"
    last_call = map(str, calling("/items/2")[1:])
    command = [WIREPROOF, "record", *flags, "--", sys.executable, "-c", script, *last_call]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    process = cleanup.enter_context(subprocess.Popen(command, cwd=folder, text=True, **pipes, **OWN_TERMINAL))
    assert "ready\n" in iter(process.stderr.readline, "")
    press_ctrl_c(process)
    report, _ = process.communicate(timeout=60)
    assert (process.returncode, "FAIL RS-005" in report) == (1, True)


def test_a_script_on_the_path_starts_by_its_bare_name(shop_url, folder):
    """On Windows, `npm` is the file `npm.cmd`."""
    (folder / "call.py").write_text(CALL)
    (script := folder / "bin" / ("tests.cmd" if IS_WINDOWS else "tests")).parent.mkdir()
    start = f'"{sys.executable}" call.py'
    script.write_text(f"@{start} %*\n" if IS_WINDOWS else f'#!/bin/sh\n{start} "$@"\n')
    script.chmod(0o755)
    env = os.environ | {"PATH": f"{script.parent}{os.pathsep}{os.environ['PATH']}"}
    result = run(
        "record", "--target", shop_url, "--har", "t.har", "--", "tests", 7, "/a", cwd=folder, env=env
    )
    assert (result.returncode, result.stdout) == (7, "200\n")


def test_the_command_gets_its_arguments_as_they_were_given(shop_url, folder):
    command = sys.executable, "-c", "import sys; print(sys.argv[1:]); sys.exit(1)", "*.json", "~"
    result = run("record", "--target", shop_url, "--har", "t.har", "--", *command, cwd=folder)
    assert result.stdout.startswith("['*.json', '~']")


def test_the_report_is_that_of_drift_on_the_capture(shop_url, folder):
    flags = "--har", "t.har", "--contract", "openapi.json", "--json"
    result = run(
        "record", "--target", shop_url, *flags, *calling("/v1/items/1", "/v1/items/2", "/v1/x"), cwd=folder
    )
    later = run("drift", "openapi.json", "t.har", "--server", f"{shop_url}/v1", "--json", cwd=folder)
    assert (result.returncode, result.stdout) == (1, later.stdout)
    assert "200\n" in result.stderr  # what the command printed would spoil the JSON


def test_a_baseline_and_the_config_hold_for_live_findings_too(shop_url, folder):
    (folder / "wireproof.yaml").write_text("contract: openapi.json\nrules: {RQ-001: off}")
    start, calls = ("record", "--target", shop_url), calling("/items/2", "/x")
    assert run(*start, "--write-baseline", "known.json", *calls, cwd=folder).returncode == 0
    result = run(*start, "--baseline", "known.json", *calls, cwd=folder)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_configs_overlays_and_recorder_hold(shop_url, folder):
    actions = [
        {"target": "$..properties.price", "update": {"type": "string"}},
        {
            "target": "$..get",
            "update": {"parameters": [{"name": "X-Tenant", "in": "header", "required": True}]},
        },
    ]
    (folder / "text.json").write_text(json.dumps({"overlay": "1.0.0", "actions": actions}))
    (folder / "wireproof.yaml").write_text(
        "contract: openapi.json\noverlays: text.json\nrecorder: {drops: ['request-headers:x-tenant']}"
    )
    result = run("record", "--target", shop_url, "--json", *calling("/items/2"), cwd=folder)
    assert (result.returncode, json.loads(result.stdout)["verdict"]) == (0, "INDETERMINATE")


def test_exit_statuses(shop_url, closed_url, folder):
    def outcome(url, *command):
        result = run("record", "--target", url, "--contract", "openapi.json", "--json", *command, cwd=folder)
        return result.returncode, result.stdout and json.loads(result.stdout)["verdict"], result.stderr

    assert outcome(shop_url, *calling("/items/2", status=9))[:2] == (9, "FAIL")
    assert outcome(shop_url, "--write-baseline", "known.json", *calling(status=9))[:2] == (9, "INDETERMINATE")
    assert not (folder / "known.json").exists()
    status, verdict, said = outcome(shop_url, *calling())
    assert (status, verdict, "WIREPROOF_PROXY" in said) == (2, "", True)
    status, verdict, said = outcome(closed_url, *calling("/items/1"))
    assert (status, verdict, "refused" in said, "502" in said) == (4, "", True, True)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--listen {address}", "cannot listen on"),
        ("--listen 127.0.0.1:http", "--listen takes HOST:PORT"),
        ("--listen 0 --target localhost", "--target takes an http or https URL"),
        ("--listen 0 --target http://me:secret@{address}", "no query or userinfo"),
        ("--listen 0 --har nowhere/t.har", "t.har: cannot be written"),
        ("--listen 0 --har .", "it is a folder"),
        (f"--listen 0 --har {os.devnull}", "only to a regular file"),
        ("--listen 0 --har scope.yaml", "which is not a HAR capture"),
        ("--target {address} --target {address}", "--target takes one value"),
        ("-- hostname", "nothing came through"),
        ("--listen 0 --contract openapi.json --har openapi.json", "--har would replace openapi.json"),
        ("--listen 0 --contract missing.json", "missing.json"),
        ("--listen 0 --config scope.yaml", "outside the configured scope"),
        ("--listen 0 -o t.json", "a report needs --contract"),
        ("-- ./no-such-command", "no such command"),
    ],
)
def test_a_bad_start_says_why_and_keeps_the_earlier_capture(shop, shop_url, folder, flags, message):
    shop.write("t.har", EARLIER)
    shop.write("scope.yaml", "scope: {allow: [shop.example]}")
    flags = flags.format(address=shop_url.removeprefix("http://")).split()
    usual = [
        part for pair in (("--target", shop_url), ("--har", "t.har")) if pair[0] not in flags for part in pair
    ]
    result = shop.run("record", *usual, *flags)
    assert (result.returncode, (folder / "t.har").read_text()) == (2, EARLIER)
    assert message in result.stderr and "secret" not in result.stderr


def test_drift_does_not_load_the_proxy():
    script = "import sys, wireproof_plugins.lib.command.program as p; p.run_program(); print(*sys.modules)"
    example = ["docs/examples/bookshop/openapi.yaml", "docs/examples/bookshop/traffic.har", "--soft-fail"]
    loaded = subprocess.check_output([sys.executable, "-c", script, "drift", *example], cwd=ROOT, text=True)
    assert "Gate tripped" in loaded and not {"h11", "asyncio", "pytest"} & set(loaded.split())


def test_the_target_is_the_gateway_of_every_configured_api(shop_url, folder):
    apis = {
        name: {"contract": "openapi.json", "servers": [f"https://{name}.test/{name}"]}
        for name in ("eu", "us")
    }
    (folder / "wireproof.yaml").write_text(json.dumps({"apis": apis}))
    calls = calling("/eu/items/1", "/us/items/2", "/stock/items/1")
    result = run("record", "--target", shop_url, "--json", *calls, cwd=folder)
    report = json.loads(result.stdout)
    assert [(row["api"], row["verdict"]) for row in report["apis"]] == [("us", "FAIL"), ("eu", "PASS")]
    assert [row["prefix"] for row in report["coverage"]["unclaimed"]] == ["/stock"]
    assert report["findings"][0]["id"] in result.stderr
