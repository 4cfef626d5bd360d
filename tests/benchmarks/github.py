"""Writes GitHub's contract as YAML, and a capture of its own example responses.

github.py CONTRACT YAML HAR
"""

import json
import re
import sys
from pathlib import Path

import yaml
from growing import entry, har

EVERY = 8
"""One in so many of the examples is used, which gives about as many calls as a small test suite makes."""


def examples(contract):
    """Yield each path that has a GET, with the first example of its answer."""
    named = contract["components"]["examples"]
    for path, item in contract["paths"].items():
        answer = item.get("get", {}).get("responses", {}).get("200", {})
        given = answer.get("content", {}).get("application/json", {}).get("examples", {})
        if example := next(iter(given.values()), None):
            yield path, named.get(example.get("$ref", "").rpartition("/")[2], example)["value"]


if __name__ == "__main__":
    source, as_yaml, traffic = map(Path, sys.argv[1:])
    contract = json.loads(source.read_bytes())
    as_yaml.write_text(yaml.dump(contract, Dumper=yaml.CSafeDumper, sort_keys=False))
    server, used = contract["servers"][0]["url"], list(examples(contract))[::EVERY]
    traffic.write_text(
        har([entry(re.sub(r"\{.*?\}", "1", path), body, server=server) for path, body in used])
    )
