"""Measures `breaking` beside `redocly diff` on two releases of GitHub's contract. Linux only.

contracts.py FOLDER

FOLDER keeps the peer and the contracts between runs.
"""

import os
import resource
import statistics
import subprocess
import sys
import tarfile
from pathlib import Path

WIREPROOF = Path(sys.executable).with_name("wireproof")
QUIET = os.environ | {"REDOCLY_TELEMETRY": "off", "REDOCLY_SUPPRESS_UPDATE_NOTICE": "true"}
RELEASES, ROUNDS = ("23.0.2", "24.0.0"), 3


def npm(folder, *arguments):
    subprocess.run(["npm", *arguments, "--silent", "--ignore-scripts"], cwd=folder, check=True)


def github(folder, release):
    if not (file := folder / f"github-{release}.json").exists():
        npm(folder, "pack", f"@octokit/openapi@{release}")
        with tarfile.open(folder / f"octokit-openapi-{release}.tgz") as package:
            file.write_bytes(package.extractfile("package/generated/api.github.com.json").read())
    return file


def cpu_seconds(*command):
    """Of a run that must find breaks."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run(command, capture_output=True, env=QUIET)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert result.returncode == 1 and result.stdout, result.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


if __name__ == "__main__":
    home = Path(sys.argv[1]).absolute()
    home.mkdir(parents=True, exist_ok=True)
    if not (redocly := home / "node_modules/.bin/redocly").exists():
        npm(home, "install", "--no-audit", "--no-fund", "--prefix", home, "@redocly/cli@2.77.0")
    arguments = *(github(home, each) for each in RELEASES), "--format", "json"
    rounds = [
        (cpu_seconds(WIREPROOF, "breaking", *arguments), cpu_seconds(redocly, "diff", *arguments))
        for _ in range(ROUNDS)
    ]
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    ratio = statistics.median(peer / own for own, peer in rounds)
    print("| `wireproof breaking` | `redocly diff` | Ratio |\n|---|---|---|")
    print(f"| {ours:.2f} s | {theirs:.2f} s | {ratio:.1f} |")
