import json

import pytest

import support
from shop import BAD_PRICE, EXTRA, GOOD
from wireproof_plugins.builtin.formats import sarif


def run_of(text):
    (run,) = json.loads(text)["runs"]
    return run


def files(run):
    places = (each["locations"][0]["physicalLocation"] for each in run["results"])
    return {place["artifactLocation"]["uri"] for place in places}


def notices(run):
    return [each["message"]["text"] for each in run["invocations"][0]["toolExecutionNotifications"]]


def test_levels_places_and_fingerprints(render, mixed):
    (run,) = json.loads(render("sarif", *mixed))["runs"]
    rules, results = run["tool"]["driver"]["rules"], {each["ruleId"]: each for each in run["results"]}
    assert all(rules[result["ruleIndex"]]["id"] == rule for rule, result in results.items())
    assert {rule: (each["level"], len(each["suppressions"])) for rule, each in results.items()} == {
        "RQ-005": ("error", 0),
        "RS-005": ("note", 1),
        "RS-008": ("warning", 0),
    }
    price = results["RS-005"]
    assert price["message"]["text"].startswith("GET /books/{{isbn}}, status 200: expected number at /price")
    assert price["partialFingerprints"] == dict.fromkeys(
        ("wireproofFinding/v1", "primaryLocationLineHash"), "RS-005-6c5ff5739684"
    )
    assert price["message"]["text"].endswith("Accepted: until v2")
    place = price["locations"][0]["physicalLocation"]
    assert place["artifactLocation"] == {"uri": "openapi.yaml"}
    lines = (mixed[0].folder / "openapi.yaml").read_text().splitlines()
    assert lines[place["region"]["startLine"] - 1].strip() == "price: {type: number}"


@pytest.mark.parametrize(
    ("file", "uri"), [("./my api#1.yaml", "my%20api%231.yaml"), ("/a b", "file:///a%20b")]
)
def test_locations_are_uris(render, mixed, file, uri):
    document = json.loads(json.dumps(mixed[1]).replace("openapi.yaml", file))
    assert f'"uri": "{uri}"' in render("sarif", mixed[0], document)


def test_a_result_without_a_site_still_has_a_file(shop):
    shop.write("none.har", {"log": {"entries": []}})
    assert files(run_of(shop.drift([GOOD], "none.har", "--format", "sarif").stdout)) == {"openapi.yaml"}
    assert files(run_of(shop.drift([GOOD, "junk"], "--format", "sarif").stdout)) <= {
        "openapi.yaml",
        "traffic.har",
    }
    shop.write("tools.json", {"tools": [{"name": "find", "inputSchema": {"type": "object"}}]})
    shop.run("surface", "--tools", "tools.json", "--write-baseline", "known.json")
    shop.write("tools.json", {"tools": []})
    result = shop.run("surface", "--tools", "tools.json", "--baseline", "known.json", "--format", "sarif")
    assert files(run_of(result.stdout)) == {"tools.json"}
    har = json.dumps({"log": {"entries": [GOOD, "junk"]}})
    piped = support.run("audit", "-", "--pack", "http", "--format", "sarif", stdin=har, cwd=shop.folder)
    assert files(run_of(piped.stdout)) == {"no-file"}


def test_past_the_limit_accepted_findings_go_first(render, mixed, monkeypatch):
    monkeypatch.setattr(sarif, "_MOST_RESULTS", 2)
    run = run_of(render("sarif", *mixed))
    assert [each["ruleId"] for each in run["results"]] == ["RQ-005", "RS-008"]
    assert "1 more finding is listed with --verbose." in notices(run)


def test_a_narrowed_report_says_so(shop):
    run = run_of(shop.drift([BAD_PRICE, EXTRA], "--format", "sarif", "--only", "RS-008").stdout)
    assert "Showing only RS-008. The verdict and the gate still count 1 other finding." in notices(run)
