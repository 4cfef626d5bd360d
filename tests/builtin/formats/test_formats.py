import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from shop import BAD_PRICE, GOOD, SECRET
from wireproof import InputError, Outcome, validate
from wireproof.limits import LIMIT_KEYS
from wireproof_plugins.lib.command.gates import GateResult
from wireproof_plugins.lib.run.coverage import ContractCoverage, Coverage
from wireproof_schemas import load_schema

FORMATS = "text", "json", "sarif", "junit", "markdown", "html"


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_tells_the_whole_story_and_no_secret(mixed, name):
    shop, report = mixed
    flags = "--baseline", "known.json", "--min-coverage", "60", "--format", name
    result = shop.run("drift", "openapi.yaml", "traffic.har", *flags)
    assert result.returncode == 1
    stale = report["gate"]["stale"][0]["id"]
    for part in ("RQ-005", "RS-008", "accepted", "until v2", stale, "not recorded", "60% needed"):
        assert part.lower() in result.stdout.lower()
    assert SECRET not in result.stdout + result.stderr


@pytest.mark.parametrize("name", [*FORMATS, "github"])
def test_control_characters_are_spelled_out(render, hostile, name):
    text = render(name, *hostile)
    assert "onerror" in text
    assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("name", [*FORMATS, "github"])
def test_a_bare_report_renders(render, shop, name):
    assert "INDETERMINATE" in render(name, shop, {"coverage": {"complete": False}})


def test_the_json_of_every_kind_of_run_fits_the_schema(mixed, hostile, shop):
    shop.write("tools.json", {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]})
    shop.run("surface", "--tools", "tools.json", "--write-baseline", "known.json")
    shop.write("tools.json", {"tools": []})
    reports = [mixed[1], hostile[1], shop.report([GOOD, "junk"])]
    shop.drift([BAD_PRICE], "-o", "suite.json", command="regress")
    for command in (
        ("replay", "suite.json"),
        ("replay", "suite.json", "--contract", "openapi.yaml"),
        ("audit", "traffic.har", "--pack", "http"),
        ("surface", "--tools", "tools.json", "--baseline", "known.json"),
    ):
        reports.append(json.loads(shop.run(*command, "--json").stdout))
    for report in reports:
        validate(report, "report", "a report")
    with pytest.raises(InputError):
        validate(mixed[1] | {"findings": mixed[1]["confirmations"]}, "report", "a spoilt report")


def test_the_schema_describes_every_key(mixed):
    parts = load_schema("report")["$defs"]
    assert {*parts["outcome"]["properties"], "former_ids", "answers", "reached_limit", "stands_for"} == {
        *Outcome.__struct_fields__
    }
    assert parts["gate"]["properties"].keys() == {"tripped", *GateResult.__struct_fields__}
    typed = {*Coverage.__struct_fields__, *ContractCoverage.__struct_fields__} - {
        "contract",
        "limits",
        "others",
    }
    only_at_times = {*LIMIT_KEYS, *typed}
    assert parts["coverage"]["properties"].keys() == {*only_at_times, *mixed[1]["coverage"]}


def test_junit_fails_for_new_failures_and_for_gates_that_no_case_explains(render, mixed):
    root = ElementTree.fromstring(render("junit", *mixed))
    assert [failure.get("type") for failure in root.iter("failure")] == ["RQ-005", "min-coverage"]
    assert (root.get("failures"), root.get("tests")) == ("2", str(len(root.findall(".//testcase"))))
    skips = {skipped.get("message") for skipped in root.iter("skipped")}
    assert skips == {"accepted: until v2", "indeterminate: the body was not recorded"}


def test_junit_keeps_hostile_names_as_text(render, hostile):
    root = ElementTree.fromstring(render("junit", *hostile))
    assert "<img src=x onerror=alert(1)>]]>" in root.find(".//failure").get("message")


def test_markdown_keeps_hostile_names_as_code_in_their_cells(render, hostile):
    text = MarkdownIt("commonmark").enable("table").render(render("markdown", *hostile))
    page = ElementTree.fromstring(f"<main>{text}</main>")
    tags = "main h2 h3 p strong code details summary table thead tbody tr th td"
    assert {element.tag for element in page.iter()} == set(tags.split())
    assert any(
        "<img src=x onerror=alert(1)>]]>|`\\|[a](b) @all &lt;" in code.text for code in page.iter("code")
    )
    prose = (each.tail if each.tag == "code" else f"{each.text}{each.tail}" for each in page.iter())
    assert not any("onerror" in text for text in prose if text)
    assert all(len({len(row) for row in table.iter("tr")}) == 1 for table in page.iter("table"))


def test_markdown_fits_a_comment_and_says_what_it_left_out(render, mixed):
    shop, report = mixed
    wide = dict.fromkeys(("operation", "expected", "observed", "brief"), "<|é" * 5_000)
    findings = [found | wide | {"cause": str(n)} for found in report["findings"] for n in range(1_000)]
    text = render("markdown", shop, report | {"findings": findings})
    assert 40_000 < len(text.encode()) < 65_536
    assert "### Failures not in the baseline (1,000 causes)" in text
    assert "1,000 more are in the HTML and JSON reports." in text


@pytest.mark.parametrize("name", ["text", "markdown", "junit", "sarif", "github", "html"])
def test_the_test_behind_a_finding_is_named(render, mixed, name):
    shop, report = mixed
    evidence = [{"source": "traffic.har", "entry": 0, "test": "test_shop.py::test_price"}]
    findings = [found | {"evidence": evidence} for found in report["findings"]]
    assert "test_shop.py::test_price" in render(name, shop, report | {"findings": findings})
