"""However a capture is split, `merge` gives the report of one run, in any order and grouping."""

import json
import random
from copy import deepcopy

import pytest

from support import ROOT

DATA, EXAMPLES = ROOT / "tests/data/shop", ROOT / "docs/examples"
ONE_API = {"contract": str(DATA / "openapi.json"), "servers": ["http://127.0.0.1:19020"]}
GRADED = {
    "rules": {"RS-001": "off", "RS-008": "off", "RS-003": {"level": "should", "when": "status < 500"}},
    "output": {"strict": True},
}
OTHER_APIS = {name: {"contract": str(EXAMPLES / name / "openapi.yaml")} for name in ("bookshop", "library")}
CONFIGS = {"one": ONE_API, "graded": ONE_API | GRADED, "apis": {"apis": {"shop": ONE_API} | OTHER_APIS}}


def traffic(chance, is_damaged):
    """Real calls, some repeated, some unanswered and some with no body, beside those of other services."""
    files = (
        DATA / "drifted.har",
        DATA / "clean.har",
        *(EXAMPLES / name / "traffic.har" for name in OTHER_APIS),
    )
    recorded = [entry for file in files for entry in json.loads(file.read_bytes())["log"]["entries"]]
    entries = [deepcopy(entry) for entry in chance.choices(recorded, k=70)]
    for entry in chance.sample(entries, 8):
        entry["response"]["status"] = 0
    for entry in chance.sample([entry for entry in entries if "postData" in entry["request"]], 3):
        del entry["request"]["postData"]
        entry["request"] |= {"bodySize": 0, "headers": [{"name": "Content-Length", "value": "0"}]}
    return [*entries, "not an entry"] if is_damaged else entries


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("config", CONFIGS)
def test_merged_shards_give_the_report_of_one_run(shop, config, seed):
    chance = random.Random(f"{config} {seed}")
    shop.write("wireproof.yaml", CONFIGS[config])
    entries = traffic(chance, is_damaged=seed % 2)
    cuts = [0, *sorted(chance.sample(range(1, len(entries)), chance.randint(2, 5))), len(entries)]
    captures = [f"{number}.har" for number in range(len(cuts) - 1)]
    contract = [ONE_API["contract"]] if "contract" in CONFIGS[config] else ["--"]
    for number, capture in enumerate(captures):
        shop.write(capture, {"log": {"entries": entries[cuts[number] : cuts[number + 1]]}})
        shard = shop.run("drift", "--shard", "--report", f"json={number}.json", *contract, capture)
        assert shard.returncode == 0, shard.stderr
    whole = shop.run("drift", "--json", *contract, *captures)

    reports = [f"{number}.json" for number in range(len(captures))]
    at_once = shop.run("merge", *reports, "--json")
    assert at_once.returncode == whole.returncode == 1, at_once.stderr
    merged = json.loads(at_once.stdout)
    assert len(merged["run"].pop("merged")) == len(captures)
    expected = json.loads(whole.stdout)
    for report in (merged, expected):
        del report["run"]
        report["coverage"].get("suggested_servers", []).sort()  # One run puts the busiest first.
    assert merged == expected

    while len(reports) > 1:
        chance.shuffle(reports)
        size, name = chance.randint(2, len(reports)), f"group-of-{len(reports)}.json"
        shop.run("merge", *reports[:size], chance.choice(reports[:size]), "--json", "-o", name)
        reports[:size] = [name]
    assert shop.read(reports[0]) == json.loads(at_once.stdout)
