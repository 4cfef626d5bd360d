"""Measures speed, heap and the cost of packs, as docs/performance.md states them. Linux only.

    bench.py FOLDER [growth] [over_drift] [every_command] [speed] [scale] [rules] [apis] [learn] [plugin]

FOLDER keeps the peer, GitHub's contract and the workloads (5 GB) between runs.
"""

import json
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import yaml
from commands import every_command, growth, over_drift
from measuring import HERE, QUIET, WIREPROOF, cpu_and_memory, github, installed, seconds, workload

EXAMPLE_PACK = HERE.parents[1] / "docs/examples/house-style"
ROUNDS = 5


def speed(folder):
    contract, as_yaml, traffic = github(folder)
    works = {
        "100,000 exchanges": drifts(*workload(folder, 100_000)),
        "100,000 exchanges that drift": drifts(*workload(folder, 100_000, drifting=True)),
        "10 exchanges": drifts(*workload(folder, 10)),
        "GitHub's contract as JSON": drifts(contract, traffic),
        "GitHub's contract as YAML": drifts(as_yaml, traffic),
        "`lint` on GitHub's contract": lints(contract, folder),
    }
    print("| Work | wireproof | Redocly | Ratio |\n|---|---|---|---|")
    redocly = installed(folder) / ".bin/redocly"
    for name, (ours, theirs) in works.items():
        pairs = [
            (seconds(WIREPROOF, *ours, "--json"), seconds(redocly, *theirs, "--format", "json"))
            for _ in range(ROUNDS)
        ]
        medians = [statistics.median(times) for times in zip(*pairs, strict=True)]
        ratio = statistics.median(peer / own for own, peer in pairs)
        print(f"| {name} | {medians[0]:.2f} s | {medians[1]:.2f} s | {ratio:.1f} |", flush=True)


def drifts(contract, traffic):
    """Our arguments and Redocly's."""
    return ("drift", contract, traffic), ("drift", traffic, "--api", contract)


def lints(contract, folder):
    """Our arguments and Redocly's. It is told to check examples, as we do."""
    checks = "media-type", "parameter", "schema"
    settings = {"extends": ["spec"], "rules": {f"no-invalid-{check}-examples": "warn" for check in checks}}
    (config := folder / "redocly.yaml").write_text(json.dumps(settings))
    return ("lint", contract), ("lint", contract, "--config", config)


def rules(folder):
    """CPU time in one process with each pack added, over that of a plain run in the same round."""
    command = WIREPROOF, "drift", *workload(folder, 100_000), "--json", "--jobs", "1"
    print("| Pack | CPU time, over a plain run |\n|---|---|")
    for pack in (EXAMPLE_PACK, "http"):
        rounds = [
            (cpu_and_memory(*command, "--pack", f"+{pack}"), cpu_and_memory(*command)) for _ in range(3)
        ]
        ratio = statistics.median(added[0] / plain[0] for added, plain in rounds)
        print(f"| `{Path(pack).name}` | {ratio:.1f} |", flush=True)


def apis(folder):
    """CPU time with a contract for each of 50 resources, over that with one contract for them all."""
    home = folder / "apis"
    if not (traffic := home / "traffic.har").exists():
        subprocess.run(
            [sys.executable, HERE / "workload.py", home, "100000", "--resources", "50"], check=True
        )
    whole = json.loads((home / "openapi.json").read_bytes())
    command = WIREPROOF, "drift", "--json", "--jobs", "1", traffic
    print("| Contracts | CPU time, over one contract |\n|---|---|")
    for name, has_prefixes in {"50, each under its own prefix": True, "50 under one server": False}.items():
        config = divided(whole, home, has_prefixes)
        rounds = [
            (
                cpu_and_memory(*command, "--config", config),
                cpu_and_memory(*command[:-1], home / "openapi.json", traffic),
            )
            for _ in range(3)
        ]
        print(f"| {name} | {statistics.median(many[0] / one[0] for many, one in rounds):.2f} |", flush=True)


def divided(whole, home, has_prefixes):
    """Write a contract for each resource, and return the config that names them."""
    schemas, server, named = whole["components"]["schemas"], whole["servers"][0]["url"], {}
    for name in (name for name in schemas if f"/{name}" in whole["paths"]):
        prefix = f"/{name}" if has_prefixes else ""
        paths = {
            path.removeprefix(prefix) or "/": whole["paths"][path] for path in (f"/{name}", f"/{name}/{{id}}")
        }
        own = {
            "paths": paths,
            "components": {"schemas": {key: schemas[key] for key in (name, "Owner", "Line")}},
        }
        (home / f"{name}.json").write_text(json.dumps(whole | own))
        named[name] = {"contract": f"{name}.json", "servers": [server + prefix]}
    (config := home / "wireproof.yaml").write_text(json.dumps({"apis": named}))
    return config


def learn(folder):
    """One run of each, which must find all the workload's operations."""
    contract, traffic = workload(folder, 100_000)
    truth, output = json.loads(contract.read_bytes()), folder / "learned.yaml"
    commands = {
        "wireproof learn": (WIREPROOF, "learn"),
        "redocly generate-spec": (installed(folder) / ".bin/redocly", "generate-spec"),
    }
    print("| Command | CPU time | Peak resident memory |\n|---|---|---|")
    for name, command in commands.items():
        took, peak = cpu_and_memory(*command, traffic, "--server", truth["servers"][0]["url"], "-o", output)
        assert operations(yaml.load(output.read_bytes(), yaml.CSafeLoader)) == operations(truth)
        print(f"| `{name}` | {took:.1f} s | {peak:,.0f} MiB |", flush=True)


def operations(contract):
    paths = contract["paths"].items()
    return {
        (key, re.sub(r"\{.*?\}", "{}", path)) for path, item in paths for key in item if key != "parameters"
    }


def heap_mib(process):
    """Anonymous memory of a process and its workers. Pages that they share count once for each."""
    total = 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with suppress(OSError, IndexError):
                total += int(Path(f"/proc/{each.pid}/status").read_text().split("RssAnon:")[1].split()[0])
    return total / 1024


def time_and_heap(contract, traffic, output):
    """One run, which must find exactly the faults that the workload planted."""
    peak, start = 0.0, time.perf_counter()
    command = [WIREPROOF, "drift", contract, traffic, "--json", "-o", output]
    process = psutil.Popen(command, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, heap_mib(process))
        time.sleep(0.1)
    took, found = time.perf_counter() - start, Counter()
    for finding in json.loads(output.read_bytes())["findings"]:
        found[finding["rule"]] += finding["count"]
    assert found == json.loads(contract.with_name("truth.json").read_bytes()), found
    return took, peak


def scale(folder):
    print("| Exchanges | Format | Time | Peak heap |\n|---|---|---|---|")
    works = [(exchanges, suffix, False) for suffix in ("har", "ndjson") for exchanges in (100_000, 1_000_000)]
    for exchanges, suffix, drifting in [*works, (100_000, "har.gz", False), (100_000, "har", True)]:
        files = workload(folder, exchanges, suffix, drifting)
        times, peaks = zip(*(time_and_heap(*files, folder / "report.json") for _ in range(3)), strict=True)
        name = f"{exchanges:,} that drift" if drifting else f"{exchanges:,}"
        print(f"| {name} | {suffix} | {statistics.median(times):.1f} s | {max(peaks):.0f} MiB |", flush=True)


def plugin(_folder):
    """CPU milliseconds for each call of a FastAPI suite: the least of several runs, off and on in turn."""

    def cost(calls_a_test, *flags):
        command = sys.executable, "-m", "pytest", "-p", "wireproof", "-q", "--noconftest", "plugin_cost.py"
        environment = QUIET | {"CALLS_A_TEST": str(calls_a_test), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return float(subprocess.check_output([*command, *flags], cwd=HERE, env=environment).split()[-1])

    print("| Calls in a test | CPU for a call, plugin off | Added by the plugin |\n|---|---|---|")
    for calls_a_test in 1, 10:
        pairs = [(cost(calls_a_test), cost(calls_a_test, "--wireproof")) for _ in range(3)]
        off, on = map(min, zip(*pairs, strict=True))
        print(f"| {calls_a_test} | {off:.2f} ms | {on - off:.2f} ms |", flush=True)


if __name__ == "__main__":
    home = Path(sys.argv[1]).absolute()
    home.mkdir(parents=True, exist_ok=True)
    parts = {
        part.__name__: part
        for part in (growth, over_drift, every_command, speed, scale, rules, apis, learn, plugin)
    }
    for name in sys.argv[2:] or parts:
        parts[name](home)
        print()
