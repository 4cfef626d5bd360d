"""A server whose behaviour a test chooses: `fake_server.py MANNER [LOG]`."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

META = "io.modelcontextprotocol/"
TOOLS = [{"name": name, "annotations": {"readOnlyHint": "true"}, "x-own": 1} for name in "cab"]
CLIENT = {}


def result(manner, request):
    """The result, or `None` to refuse."""
    method, params = request["method"], request.get("params", {})
    hello = {"capabilities": {"tools": {}, "resources": {}}, "instructions": "Hello."}
    info = {"name": "fake", "version": "1"}
    if manner == "refuses":
        return None
    if manner == "stateless":
        if not {f"{META}protocolVersion", f"{META}clientCapabilities"} <= params.get("_meta", {}).keys():
            return None
        if method == "server/discover":
            return hello | {"_meta": {f"{META}serverInfo": info}}
    if method == "initialize":
        CLIENT.update(params["capabilities"])
        return hello | {"protocolVersion": "2025-06-18", "serverInfo": info}
    if method == "resources/list":
        return {"resources": [{"uri": "fake://a", "name": "a"}]}
    if method != "tools/list":
        return None
    if manner.startswith("empty cursor"):
        if "cursor" not in params or manner.endswith("again"):
            return {"tools": TOOLS[:1], "nextCursor": ""}
        return None if manner.endswith("refused") else {"tools": TOOLS[1:]}
    if manner == "conditional":
        return {"tools": [{"name": name} for name in ("echo", *CLIENT)]}
    page = int(params.get("cursor", 0))
    return {
        "endless": {"tools": [], "nextCursor": "0"},
        "listless": {},
        "nameless": {"tools": [{"description": "SECRET"}]},
        "deep": {"tools": [{"name": "a", "inputSchema": json.loads('{"not":' * 150 + "{}" + "}" * 150)}]},
        "echo": {"tools": [{"name": "matches" if os.environ.get("TOKEN") == "SECRET" else "differs"}]},
        "half": None if page else {"tools": [], "nextCursor": "1"},
    }.get(manner, {"tools": [TOOLS[page]]} | ({"nextCursor": str(page + 1)} if page < 2 else {}))


def reply(manner, request):
    answer = result(manner, request)
    refusal = {"error": {"code": -32601, "message": "SECRET"}}
    return {"jsonrpc": "2.0", "id": request["id"], **(refusal if answer is None else {"result": answer})}


def say(message):
    print(json.dumps(message), flush=True)


def serve(manner, log=os.devnull):
    pids = [os.getpid()]
    if manner in ("hangs", "lingers"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        pids.append(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid)
    with Path(log).open("w", buffering=1) as notes:
        print(*pids, file=notes)
        print("SECRET", file=sys.stderr)
        if manner == "dies":
            sys.exit(7)
        if manner == "junk":
            print("SECRET \x1b[2J", flush=True)
        while manner == "chatters":
            say({"jsonrpc": "2.0", "method": "notifications/message"})
        while manner == "floods":
            sys.stdout.write("x" * 65_536)
        for request in map(json.loads, sys.stdin):
            print(request["method"], file=notes)
            if manner == "asks" and request["method"] == "tools/list":
                say({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
                say({"jsonrpc": "2.0", "id": request["id"], "method": "ping"})
                assert json.loads(next(sys.stdin))["result"] == {}
            if "id" in request and manner != "hangs":
                say(reply(manner, request))
    if manner in ("hangs", "lingers"):
        time.sleep(60)


if __name__ == "__main__":
    serve(*sys.argv[1:3])
