import re
import shlex
from collections import Counter
from urllib.parse import unquote

import pytest
import yaml

from shop import BAD_PRICE, DROPPED, GOOD, SECRET
from support import ROOT


def commands(text):
    """Each line's level, properties and message, split as the runner splits them."""
    parsed = []
    for line in text.splitlines():
        nothing, head, message = line.split("::", 2)
        assert not nothing
        level, _, properties = head.partition(" ")
        pairs = (each.split("=", 1) for each in properties.split(","))
        parsed.append((level, {name: unquote(value) for name, value in pairs}, unquote(message)))
    return parsed


def test_the_run_comes_first_and_accepted_findings_are_only_counted(render, mixed):
    text = render("github", *mixed)
    (level, properties, summary), *causes = commands(text)
    assert (level, properties) == ("error", {"title": "wireproof: FAIL"})
    assert all(part in summary for part in ("60% needed", "1 accepted", mixed[1]["gate"]["stale"][0]["id"]))
    placed = [
        (level, place["title"].split()[0], place["file"]) for level, place, _ in causes if "line" in place
    ]
    assert placed == [("error", "RQ-005", "openapi.yaml"), ("warning", "RS-008", "openapi.yaml")]
    assert causes[-1][0] == "notice" and "not recorded" in causes[-1][2]
    assert SECRET not in text


@pytest.mark.parametrize(
    ("entry", "flags", "level"),
    [(GOOD, (), "notice"), (DROPPED, (), "warning"), (BAD_PRICE, ("--soft-fail",), "warning")],
)
def test_a_run_that_exits_with_0_is_no_error(shop, entry, flags, level):
    assert commands(shop.drift([entry], "--format", "github", *flags).stdout)[0][0] == level


def test_outside_text_starts_no_command_and_sets_no_property(render, mixed):
    shop, report = mixed
    text = "a,line=9::b%0A ##[error]c\r\n::add-mask::d"
    site = {"file": text, "pointer": "", "line": 3}
    found = report["findings"][0] | {"heading": text, "fix": text, "contract": site}
    _, (_, properties, message) = commands(
        render("github", shop, report | {"findings": [found], "unverified": []})
    )
    spelled = text.replace("\r\n", r"\u000d\u000a")
    assert properties == {"file": spelled, "line": "3", "title": f"RQ-005 {spelled}"}
    assert f"Fix: {spelled}" in message.split("\n")


def test_no_more_than_the_runner_keeps(render, mixed):
    shop, report = mixed
    findings = [found | {"cause": str(n)} for found in report["findings"] for n in range(12)]
    parsed = commands(render("github", shop, report | {"findings": findings, "unverified": []}))
    assert Counter(level for level, _, _ in parsed) == {"error": 10, "warning": 10}
    assert parsed[0][2].endswith("5 more causes are in the other reports.")


def test_the_documented_workflow_gates_and_leaves_what_it_uploads(shop):
    blocks = re.findall(r"```yaml\n(name: .*?)```", (ROOT / "docs/ci-gate.md").read_text(), re.DOTALL)
    *_, gate, page, sarif = yaml.safe_load(blocks[0])["jobs"]["drift"]["steps"]
    shop.write("traffic.har", {"log": {"entries": [BAD_PRICE]}})
    shop.write("summary", "")
    result = shop.run(*shlex.split(gate["run"].replace("$GITHUB_STEP_SUMMARY", "summary"))[1:])
    assert (result.returncode, commands(result.stdout)[0][0]) == (1, "error")
    for name in ("summary", page["with"]["path"], sarif["with"]["sarif_file"]):
        assert "RS-005" in (shop.folder / name).read_text("utf-8")
    assert page["if"] == sarif["if"] == "${{ !cancelled() }}"
