"""`drift` and `analyze` as a user runs them."""

import json
import os
import pty
import subprocess

from builders import DATA, answering, contract, entry, har, obj, operation
from support import WIREPROOF, run, run_json

SHOP = DATA / "shop/openapi.json", DATA / "shop/drifted.har"


def files(folder, document, *entries):
    paths = folder / "openapi.json", folder / "traffic.har"
    for path, content in zip(paths, (document, har(*entries)), strict=True):
        path.write_text(json.dumps(content))
    return paths


def test_a_whole_finding():
    report = run_json("drift", "openapi.json", "drifted.har", cwd=DATA / "shop")
    [finding] = (outcome for outcome in report["findings"] if outcome["expected"] == "number at /price")
    assert (
        finding.items()
        >= {
            "rule": "RS-005",
            "pack": "response-drift",
            "verdict": "FAIL",
            "severity": "medium",
            "operation": "GET /products/{product_id}",
            "observed": "string",
            "authority": "authoritative",
            "count": 1,
        }.items()
    )
    assert finding["contract"] == {
        "file": "openapi.json",
        "line": 1,
        "pointer": "/components/schemas/Product/properties/price/type",
    }
    assert finding["evidence"] == [{"source": "drifted.har", "entry": 16}]


def test_evidence_is_the_first_twenty_and_count_is_all(tmp_path):
    entries = [entry(answer=["x", "y"])] * 25
    [finding] = run_json("drift", *files(tmp_path, answering({"items": {"type": "integer"}}), *entries))[
        "findings"
    ]
    assert (finding["count"], [seen["entry"] for seen in finding["evidence"]]) == (25, list(range(20)))


def test_pack_replaces_the_default_packs():
    report = run_json("drift", *SHOP, "--pack", "request-drift")
    assert {
        outcome["pack"] for key in ("findings", "confirmations", "unverified") for outcome in report[key]
    } == {"request-drift"}


def test_a_pack_that_traffic_cannot_feed_is_refused_and_not_passed():
    result = run("drift", *SHOP, "--pack", "tool-surface")
    assert (result.returncode, result.stdout) == (2, "")


def test_strict_counts_a_warning_as_a_failure(tmp_path):
    paths = files(tmp_path, answering(obj(a={})), entry(answer={"b": 1}))
    assert [run("drift", *paths, *flags).returncode for flags in ([], ["--strict"])] == [0, 1]


def test_preflights_alone_prove_nothing(tmp_path):
    preflight = entry(method="OPTIONS", headers={"access-control-request-method": "GET"})
    result = run("drift", *files(tmp_path, answering({}), preflight))
    assert (result.returncode, "nothing could be checked" in result.stderr) == (2, True)


def test_text_sums_up_what_verbose_lists():
    brief, verbose = (run("drift", *SHOP, *flags).stdout for flags in ([], ["--verbose"]))
    ids = [outcome["id"] for outcome in run_json("drift", *SHOP)["findings"] if outcome["rule"] == "RS-001"]
    assert len(ids) > 3
    assert all(name in verbose and name not in brief for name in ids)
    assert "DELETE /products/{product_id}" in brief.partition("Never exercised:")[2]


def test_colour_is_for_terminals_and_contract_text_cannot_add_any(tmp_path):
    document = contract({"/a": {"get": operation()}, "/\x1b[2J": {"get": operation()}})
    command = [WIREPROOF, "drift", *files(tmp_path, document, entry())]
    terminal, its_end = pty.openpty()
    subprocess.run(command, stdout=its_end, env={"PATH": os.environ["PATH"]}, check=True)
    shown = os.read(terminal, 1 << 16)
    for descriptor in (terminal, its_end):
        os.close(descriptor)
    assert shown.startswith(b"\x1b[32m")
    assert b"\x1b[2J" not in shown
    assert "\x1b" not in run(*command[1:]).stdout


def test_analyze_gives_coverage_and_no_verdict(tmp_path):
    result = run("analyze", *SHOP, "--json", "-o", tmp_path / "out.json")
    analysis = json.loads((tmp_path / "out.json").read_bytes())
    coverage = analysis["coverage"]
    assert (result.returncode, result.stdout, analysis.keys()) == (0, "", {"format", "coverage"})
    assert coverage["operations"]["never_exercised"] == [
        "POST /orders/{order_id}/refund",
        "DELETE /products/{product_id}",
        "GET /suggestions",
    ]
    assert coverage["unmatched"] == {"GET /invites/{id}": 1}
    assert coverage["exchanges"] == {"total": 31, "judged": 25, "ignored": 6, "malformed": 0}
