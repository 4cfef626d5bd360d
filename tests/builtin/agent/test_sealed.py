"""What is offline works in a process that dies if it makes a socket or starts another process."""

import json
import os
import subprocess
import sys

import pytest

from support import run

TRIPPED = 97
SEAL = f"""
import _posixsubprocess, os, sys

FORBIDDEN = ("socket.", "subprocess.", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "os.system")
sys.addaudithook(lambda event, _: event.startswith(FORBIDDEN) and os._exit({TRIPPED}))
_posixsubprocess.fork_exec = lambda *_: os._exit({TRIPPED})  # multiprocessing calls it unaudited
"""


@pytest.fixture
def sealed(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SEAL)
    return {"env": os.environ | {"PYTHONPATH": str(tmp_path)}, "cwd": tmp_path}


@pytest.mark.parametrize(
    "code", ["import socket; socket.socket()", "import subprocess; subprocess.run('true')"]
)
def test_the_seal_trips(sealed, code):
    assert subprocess.run([sys.executable, "-c", code], **sealed).returncode == TRIPPED


def test_every_tool(sealed, calls, answers):
    requests = [("initialize", {}), *(("tools/call", {"name": n, "arguments": a}) for n, a in calls.items())]
    lines = (json.dumps({"jsonrpc": "2.0", "id": 1, "method": m, "params": p}) for m, p in requests)
    result = run("mcp", stdin="\n".join(lines), **sealed)
    _, *replies = map(json.loads, result.stdout.splitlines())
    assert (result.returncode, [reply["result"]["structuredContent"] for reply in replies]) == (0, answers)


@pytest.mark.usefixtures("calls")
@pytest.mark.parametrize(
    ("command", "status", "key"),
    [
        ("drift openapi.yaml traffic.har --jobs 1", 1, "verdict"),
        ("audit traffic.har --pack http --soft-fail --jobs 1", 0, "verdict"),
        ("diff before.json after.json", 1, "drift"),
    ],
)
def test_commands(sealed, command, status, key):
    result = run(*command.split(), "--json", **sealed)
    assert result.returncode == status and json.loads(result.stdout)[key]
