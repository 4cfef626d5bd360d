"""Measures speed, heap and the cost of packs, as docs/performance.md states them. Linux only.

    bench.py FOLDER [speed] [scale] [rules] [apis] [learn] [plugin]

FOLDER keeps the peer, GitHub's contract and the workloads (5 GB) between runs.
"""

import gzip
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import yaml

HERE = Path(__file__).parent
WIREPROOF = Path(sys.executable).with_name("wireproof")
GITHUB_TRAFFIC = os.environ.get("GITHUB_TRAFFIC")
QUIET = os.environ | {"REDOCLY_TELEMETRY": "off", "REDOCLY_SUPPRESS_UPDATE_NOTICE": "true"}
EXAMPLE_PACK = HERE.parents[1] / "docs/examples/house-style"
ROUNDS = 5


def workload(folder, exchanges, suffix="har", drifting=False):
    home = folder / (f"{exchanges}-drifting" if drifting else str(exchanges))
    contract, traffic = home / "openapi.json", home / f"traffic.{suffix}"
    if traffic.exists():
        return contract, traffic
    if suffix == "har.gz":
        with workload(folder, exchanges)[1].open("rb") as plain, gzip.open(traffic, "wb", 6) as packed:
            shutil.copyfileobj(plain, packed)
    else:
        flags = ["--ndjson"] if suffix == "ndjson" else []
        flags += ["--drifting"] if drifting else []
        subprocess.run([sys.executable, HERE / "workload.py", home, str(exchanges), *flags], check=True)
    return contract, traffic


def seconds(*command):
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, env=QUIET)
    assert result.returncode <= 1 and result.stdout, result.stderr
    return time.perf_counter() - start


def installed(folder):
    modules = folder / "node_modules"
    if not modules.exists():
        packages = ["@redocly/cli@2.77.0", "@octokit/openapi@24.0.0"]
        subprocess.run(
            [
                "npm",
                "install",
                "--silent",
                "--no-audit",
                "--no-fund",
                "--ignore-scripts",
                "--prefix",
                folder,
                *packages,
            ],
            check=True,
        )
    return modules


def speed(folder):
    modules = installed(folder)
    works = {
        "100,000 exchanges": workload(folder, 100_000),
        "100,000 exchanges that drift": workload(folder, 100_000, drifting=True),
        "10 exchanges": workload(folder, 10),
    }
    if GITHUB_TRAFFIC:
        works["GitHub's contract"] = (
            modules / "@octokit/openapi/generated/api.github.com.json",
            GITHUB_TRAFFIC,
        )
    print("| Work | wireproof | Redocly | Ratio |\n|---|---|---|---|")
    for name, (contract, traffic) in works.items():
        ours = WIREPROOF, "drift", contract, traffic, "--json"
        theirs = modules / ".bin/redocly", "drift", traffic, "--api", contract, "--format", "json"
        pairs = [(seconds(*ours), seconds(*theirs)) for _ in range(ROUNDS)]
        medians = [statistics.median(times) for times in zip(*pairs, strict=True)]
        ratio = statistics.median(peer / own for own, peer in pairs)
        print(f"| {name} | {medians[0]:.2f} s | {medians[1]:.2f} s | {ratio:.1f} |", flush=True)


def cpu_and_memory(*command):
    """CPU seconds of a command and its workers, and the peak resident MiB of the largest of them."""
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=QUIET)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1), command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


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
    parts = {part.__name__: part for part in (speed, scale, rules, apis, learn, plugin)}
    for name in sys.argv[2:] or parts:
        parts[name](home)
        print()
