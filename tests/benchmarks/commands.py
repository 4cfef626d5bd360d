"""The parts of `bench.py` that time each command: how it grows, what it costs over `drift`, and alone."""

import json
import shutil
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import growing
from measuring import HERE, WIREPROOF, cpu_and_memory, github, workload
from workload import SERVER

from wireproof import Engine

BOOKSHOP = HERE.parents[1] / "docs/examples/bookshop"
ROUNDS = 3


def cost(*arguments):
    """The least CPU seconds of several runs in one process, with that run's MiB."""
    jobs = () if arguments[0] == "breaking" else ("--jobs", "1")
    return min(cpu_and_memory(WIREPROOF, *arguments, *jobs) for _ in range(ROUNDS))


def growth(folder):
    works = [
        (growing.linked, 100, "drift"),
        (growing.linked, 100, "breaking"),
        (growing.separate, 200, "fix"),
        (growing.separate, 200, "fix --overlay -"),
        (growing.separate, 200, "fix --allow all"),
        (growing.varied, 200, "fix --allow all"),
        (growing.separate, 200, "regress -o -"),
        (growing.separate, 200, "breaking"),
    ]
    print("| Command | Schemas | CPU time | Over a tenth of the size | Memory |\n|---|---|---|---|---|")
    for make, size, line in works:
        command, *flags = line.split()
        costs = []
        for contract, changed, traffic in (growing.write(folder, make, size * times) for times in (1, 10)):
            costs.append(cost(command, contract, changed if command == "breaking" else traffic, *flags))
        (small, _), (large, peak) = costs
        row = f"{10 * size:,} {make.__name__} | {large:.1f} s | {large / small:.1f} | {peak:.0f} MiB"
        print(f"| `{line}` | {row} |", flush=True)


def over_drift(folder):
    contract, _, traffic = github(folder)
    works = {"100,000 exchanges": workload(folder, 100_000), "GitHub's contract": (contract, traffic)}
    commands = ("drift",), ("analyze",), ("regress", "-o", "-"), ("fix",)
    print("| CPU time, over `drift` | `analyze` | `regress` | `fix` |\n|---|---|---|---|")
    for name, files in works.items():
        plain, *others = (cost(*command, *files)[0] for command in commands)
        print(f"| {name} | {' | '.join(f'{took / plain:.1f}' for took in others)} |", flush=True)


def every_command(folder):
    """Each command, the Python API and two tools for agents, with default options."""
    contract, _, traffic = github(folder)
    inputs = {
        "The bookshop": (
            BOOKSHOP / "openapi.yaml",
            BOOKSHOP / "traffic.har",
            "https://api.bookshop.example/v1",
        ),
        "GitHub's contract": (contract, traffic, "https://api.github.com"),
        "100,000 exchanges": (*workload(folder, 100_000), SERVER),
    }
    with empty_server() as url:
        columns = [time_each(folder / "commands", *given, url) for given in inputs.values()]
    missing = Engine().commands.keys() - {name.split()[0] for name in columns[0]}
    assert not missing, f"no benchmark for {missing}"
    print(f"| CPU time and memory | {' | '.join(inputs)} |\n|---|---|---|---|")
    for name in columns[0]:
        cells = (f"{column[name][0]:.2f} s, {column[name][1]:.0f} MiB" for column in columns)
        print(f"| `{name}` | {' | '.join(cells)} |")


def time_each(home, contract, traffic, server, url):
    """Run every command once in an empty folder. Some read what an earlier one wrote."""
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    both = [shutil.copy(file, home) for file in (contract, traffic)]  # Tools read only below their folder.
    contract, traffic = both
    arguments = {"contract": contract, "traffic": traffic}
    (home / "arguments.json").write_text(json.dumps(arguments))
    (home / "session.ndjson").write_text(mcp_session("wireproof_fix", arguments))
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in growing.NAMES[:100]]
    (home / "tools.json").write_text(json.dumps({"tools": tools}))
    one_call = "import os, urllib.request; urllib.request.urlopen(os.environ['WIREPROOF_PROXY'])"
    lines = {
        "drift": [*both, "--json", "-o", "report.json"],
        "drift --shard": [*both, "--json", "-o", "shard.json"],
        "audit": [traffic, "--pack", "all"],
        "show": [*both, "--entry", "1"],
        "analyze": both,
        "diff": ["report.json", "report.json"],
        "merge": ["shard.json"],
        "fix": both,
        "learn": [traffic, "--server", server],
        "lint": [contract],
        "breaking": [contract, contract],
        "regress": [*both, "-o", "suite.json"],
        "replay": ["suite.json"],
        "replay --contract": [contract, "suite.json"],
        "save": [*both, "--project-id", "bench"],
        "list": [],
        "open": ["--project-id", "bench"],
        "record": ["--target", url, "--har", "recorded.har", "--", sys.executable, "-c", one_call],
        "surface": ["--tools", "tools.json"],
        "postern": [url],
        "packs": [],
        "explain": ["RS-005"],
        "new-pack": ["house"],
        "selftest": [],
        "ask wireproof_drift": ["arguments.json"],
        "mcp": [],
    }
    commands = {name: (WIREPROOF, *name.split(), *rest) for name, rest in lines.items()}
    program = "import sys; from wireproof_plugins.api import drift; drift(*sys.argv[1:])"
    commands["drift()"] = sys.executable, "-c", program, *both
    costs = {}
    for name, command in commands.items():
        with (home / "session.ndjson").open() as session:
            costs[name] = cpu_and_memory(*command, cwd=home, stdin=session)
    return costs


def mcp_session(tool, arguments):
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "bench", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": tool, "arguments": arguments}},
    ]
    return "".join(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages)


class NoContent(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def empty_server():
    """Serve nothing on loopback, for the commands that need a live server, and give its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), NoContent) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
