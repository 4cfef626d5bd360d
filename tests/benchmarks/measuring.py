"""The inputs and the clocks that the benchmarks share."""

import gzip
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
WIREPROOF = Path(sys.executable).with_name("wireproof")
QUIET = os.environ | {"REDOCLY_TELEMETRY": "off", "REDOCLY_SUPPRESS_UPDATE_NOTICE": "true"}
MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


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


def github(folder):
    """GitHub's contract as JSON and as YAML, and traffic for it: $GITHUB_TRAFFIC, or its own examples."""
    contract = installed(folder) / "@octokit/openapi/generated/api.github.com.json"
    as_yaml, traffic = folder / "github.yaml", folder / "github.har"
    if not traffic.exists():
        subprocess.run([sys.executable, HERE / "github.py", contract, as_yaml, traffic], check=True)
    return contract, as_yaml, Path(os.environ.get("GITHUB_TRAFFIC", traffic)).absolute()


def cpu_and_memory(*command, **options):
    """CPU seconds of a command and its workers, and the peak resident MiB of the largest of them."""
    # A child inherits its parent's peak memory, so a small process stands between.
    printed = subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *command], env=QUIET, **options)
    status, cpu, kib = map(float, printed.split())
    assert status in (0, 1), command
    return cpu, kib / 1024
