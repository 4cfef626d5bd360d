"""The commands under a config with `apis`."""

import json
import subprocess
from functools import partial

import pytest

from builders import JSON, entry, har, obj
from support import run
from wireproof import validate
from wireproof_plugins.lib.tools.calls import call

GATEWAY = "https://gateway.test"
NAMES = "billing", "orders"


class Workspace:
    """Two APIs behind a gateway, each with a `/health` and an operation of its own."""

    def __init__(self, folder):
        self.folder, self.run = folder, partial(run, cwd=folder)
        self.apis = {name: {"contract": f"{name}.json", "servers": [f"{GATEWAY}/{name}"]} for name in NAMES}
        for name in NAMES:
            self.contract(name, "/health", "/items")
        self.configure()
        self.traffic(*NAMES)

    def write(self, name, value):
        (self.folder / name).write_text(json.dumps(value, indent=1))

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def contract(self, name, *paths):
        responses = {"200": {"description": "", "content": {JSON: {"schema": obj(up={"type": "boolean"})}}}}
        items = {path: {"get": {"responses": responses}} for path in paths}
        self.write(
            f"{name}.json", {"openapi": "3.0.3", "info": {"title": name, "version": "1"}, "paths": items}
        )

    def configure(self, **more):
        self.write("wireproof.yaml", {"apis": self.apis, "traffic": "traffic.har", **more})

    def traffic(self, *broken, reached=NAMES):
        calls = [
            entry(f"{GATEWAY}/{name}/health", answer={"up": None if name in broken else True})
            for name in reached
        ]
        self.write("traffic.har", har(*calls, entry(f"{GATEWAY}/stock/items")))

    def report(self, *arguments):
        result = self.run(*arguments, "--json")
        assert result.stdout, result.stderr
        validate(report := json.loads(result.stdout), "report", "the report")
        return report

    def commit(self):
        for arguments in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Start"]):
            command = "git", "-c", "user.name=test", "-c", "user.email=test@api.test", *arguments
            subprocess.run(command, cwd=self.folder, check=True, capture_output=True)


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path)


def failing(report):
    return sorted({found["api"] for found in report["findings"] if found["verdict"] == "FAIL"})


def test_every_format_has_a_row_for_each_api_and_the_unclaimed_traffic(work):
    work.traffic("orders")
    formats = "text", "json", "markdown", "html", "sarif", "junit", "github"
    assert work.run("drift", *(f"--report={name}=report.{name}" for name in formats)).returncode == 1
    for name in formats:
        text = (work.folder / f"report.{name}").read_text()
        assert all(word in text for word in ("billing", "orders", "/stock")), name
    rows = [line.split()[:3] for line in (work.folder / "report.text").read_text().splitlines()[3:6]]
    assert rows == [["API", "Verdict", "Failed"], ["orders", "FAIL", "1"], ["billing", "PASS", "0"]]


def test_only_narrows_to_an_api_and_the_gate_counts_all(work):
    report = work.report("drift", "--only", "orders,RS-005")
    assert (failing(report), [row["api"] for row in report["apis"]]) == (["orders"], ["orders"])
    assert report["gate"]["gates"][0]["why"] == "2 failures"


def test_a_baseline_written_for_one_api_keeps_the_entries_of_another(work):
    def accepted(*arguments):
        work.run("drift", *arguments, "--write-baseline", "known.json")
        return [listed["api"] for listed in work.read("known.json")["accepted"]]

    assert accepted("orders.json") == ["orders"]
    assert work.run("drift", "--baseline", "known.json").returncode == 1
    assert accepted("billing") == ["billing", "orders"]
    assert work.run("drift", "--baseline", "known.json").returncode == 0
    work.traffic(reached=["orders"])
    assert accepted() == ["billing"]


def test_one_api_is_not_given_the_traffic_of_the_others(work):
    work.apis["billing"]["servers"] = [GATEWAY]
    work.configure()
    report = work.report("drift", "billing")
    assert (list(report["coverage"]["apis"]), report["coverage"]["ignored"]["other_api"]) == (["billing"], 1)


def test_an_api_that_no_traffic_reached_is_no_pass_and_trips_only_the_gate_that_asks(work):
    work.traffic(reached=["orders"])
    result = work.run("drift")
    verdict, last = result.stdout.splitlines()[0].split(" ", 1)
    assert (result.returncode, verdict) == (0, "INDETERMINATE:")
    assert last.endswith("no traffic reached billing")
    gate = work.report("drift", "--fail-on", "indeterminate")["gate"]
    assert (gate["tripped"], gate["gates"][0]["why"]) == (True, "nothing of billing was checked")
    assert work.report("drift", "orders")["verdict"] == "PASS"


def test_min_coverage_holds_for_each(work):
    work.traffic()
    assert work.run("drift", "--min-coverage", "50").returncode == 0
    work.traffic(reached=["orders"])
    result = work.run("drift", "--min-coverage", "10")
    assert (result.returncode, "0% of billing operations exercised" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("settings", "arguments", "problem"),
    [
        ({"contract": "orders.json"}, ["drift"], "'contract' belongs to one API"),
        ({}, ["drift", "order"], "no API or file is named 'order'; did you mean 'orders'?"),
        (
            {"apis": {"a": {"contract": "typo.json", "servers": "/a"}}},
            ["drift"],
            "there is no file typo.json",
        ),
        ({}, ["drift", "--server", GATEWAY], "--server is for one API"),
        ({}, ["fix", "--overlay", "fixes.yaml"], "name its API"),
        ({}, ["regress", "-o", "suite.json"], "takes one contract"),
    ],
)
def test_what_needs_one_api_says_so(work, settings, arguments, problem):
    work.configure(**settings)
    result = work.run(*arguments)
    assert (result.returncode, problem in result.stderr) == (2, True), result.stderr


def test_an_overlay_applies_to_its_own_api(work):
    work.write(
        "fixes.json", {"overlay": "1.0.0", "actions": [{"target": "$..up", "update": {"nullable": True}}]}
    )
    work.apis["orders"]["overlays"] = ["fixes.json"]
    work.configure()
    assert failing(work.report("drift")) == ["billing"]


def test_the_levels_of_an_api_apply_to_it_alone_and_last(work):
    work.apis["orders"]["rules"] = {"RS-005": "must"}
    work.configure(rules={"RS-005": "should"})
    assert failing(work.report("drift")) == ["orders"]


def test_lint_and_analyze_take_them_all(work):
    work.contract("orders", "/items/{id}")
    assert failing(work.report("lint")) == ["orders"]
    coverage = json.loads(work.run("analyze", "--json").stdout)["coverage"]
    assert coverage["apis"]["billing"]["properties"]["exercised"] == 1
    assert "billing: 1 exchange with" in work.run("analyze").stdout


def test_show_and_fix_take_the_ids_of_the_report(work):
    ids = {found["api"]: found["id"] for found in work.report("drift")["findings"]}
    assert "/orders/health" in work.run("show", "--id", ids["orders"]).stdout
    assert work.run("fix", "--write", "--id", ids["orders"]).returncode == 0
    assert failing(work.report("drift")) == ["billing"]
    work.contract("orders", "/health")
    assert list(json.loads(work.run("fix", "--write", "--json").stdout)["apis"]) == list(NAMES)
    assert work.report("drift")["verdict"] == "PASS"


def test_the_tools_take_them_too(work, engine, monkeypatch):
    monkeypatch.setenv("WIREPROOF_ROOTS", str(work.folder))

    def ask(name, **arguments):
        return json.loads(call(engine, engine.tools[f"wireproof_{name}"], arguments).text)

    validate(answer := ask("drift", only=["orders"]), "tools/wireproof_drift.output", "the answer")
    assert [found["api"] for found in answer["violations"]] == ["orders"]
    assert [row["api"] for row in ask("lint")["apis"]] == list(NAMES)
    assert "billing, orders" in json.dumps(ask("fix"))
    assert "orders.json" in ask("fix", contract="orders")["diff"]


def test_a_new_or_renamed_api_breaks_nothing_and_one_that_is_gone_does(work):
    work.commit()
    work.contract("stock", "/items")
    (work.folder / "orders.json").rename(work.folder / "moved.json")
    work.apis = {
        "orders": {"contract": "moved.json"},
        "invoices": work.apis["billing"],
        "stock": {"contract": "stock.json"},
    }
    work.configure()
    assert work.report("breaking", "--base", "main")["verdict"] == "PASS"
    del work.apis["invoices"]
    work.configure()
    assert failing(work.report("breaking", "--base", "main")) == ["billing"]


def test_a_break_only_warns_where_the_traffic_of_its_own_api_does_not_meet_it(work):
    work.commit()
    for name in NAMES:
        work.contract(name, "/health")
    work.traffic(reached=["orders"])
    report = work.report("breaking", "--base", "main", "traffic.har")
    assert [(row["api"], row["failed"], row["warnings"]) for row in report["apis"]] == [
        ("billing", 1, 0),
        ("orders", 0, 1),
    ]


def test_a_lone_contract_is_compared_with_its_past_overlays_and_all(work):
    def remove(path):
        work.write(
            "fixes.json", {"overlay": "1.0.0", "actions": [{"target": f"$.paths['{path}']", "remove": True}]}
        )

    remove("/items")
    work.write("wireproof.yaml", {"contract": "orders.json", "overlays": "fixes.json"})
    work.commit()
    assert work.report("breaking", "--base", "main")["findings"] == []
    remove("/health")
    report = work.report("breaking", "--base", "main")
    assert (report["verdict"], "apis" in report["coverage"]) == ("FAIL", False)
