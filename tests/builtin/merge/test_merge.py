"""What `merge` counts once, what it refuses, and what it says is partial."""

import json
import re

import pytest

from shop import BAD_PRICE, BOOK, EXTRA, GOOD, GOOD_LIST, ONE, SECRET, answer

MISSING = answer(ONE, {}, 404)


def shard(shop, name, entries, *flags):
    result = shop.drift(entries, "--shard", "--report", f"json={name}.json", *flags)
    assert result.returncode == 0, result.stderr
    return f"{name}.json"


def merged(shop, *arguments):
    result = shop.run("merge", *arguments, "--json")
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def refusal(shop, *arguments):
    result = shop.run("merge", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    return result.stderr


def at(entry, origin):
    url = entry["request"]["url"].replace("https://api.bookshop.example", origin)
    return entry | {"request": entry["request"] | {"url": url}}


def test_a_repeat_counts_once_and_an_equal_run_at_another_time_counts_again(shop):
    monday, tuesday = (BAD_PRICE | {"startedDateTime": f"2026-03-0{day}T09:00:00Z"} for day in (2, 3))
    first, second = shard(shop, "a", [monday]), shard(shop, "b", [tuesday])
    again = shard(shop, "again", [monday], "--strict")
    result = shop.run("merge", first, second, again, first, "--json")
    assert json.loads(result.stdout)["findings"][0]["count"] == 2
    assert result.stderr.count("counted once") == 2


def test_merged_reports_that_overlap_are_refused(shop):
    first, second, third = (shard(shop, size, [GOOD] * size) for size in (1, 2, 3))
    shop.run("merge", first, second, "--report", "json=left.json")
    shop.run("merge", second, third, "--report", "json=right.json")
    assert "share some of their runs" in refusal(shop, "left.json", "right.json")
    assert merged(shop, "left.json", second, third)["coverage"]["exchanges"]["total"] == 6


def test_strictness_and_the_baseline_are_those_of_the_merge(shop):
    shop.accept([BAD_PRICE])
    reports = shard(shop, "a", [BAD_PRICE], "--baseline", "known.json"), shard(shop, "b", [EXTRA], "--strict")
    assert shop.run("merge", *reports).returncode == 1
    lenient = shop.run("merge", *reports, "--baseline", "known.json")
    assert lenient.returncode == 0
    assert "b.json counted a WARN as a FAIL" in lenient.stderr
    assert shop.run("merge", *reports, "--baseline", "known.json", "--strict").returncode == 1


def test_coverage_is_gated_on_the_union(shop):
    reports = shard(shop, "a", [GOOD]), shard(shop, "b", [GOOD_LIST])
    statuses = [shop.run("merge", *some, "--min-coverage", 50).returncode for some in (reports[:1], reports)]
    assert statuses == [1, 0]
    shop.write("wireproof.yaml", {"output": {"min_coverage": 75}})
    assert shop.run("merge", *reports).returncode == 1
    shop.run("audit", "traffic.har", "--pack", "http", "--shard", "--report", "json=audit.json")
    assert shop.run("merge", "audit.json").returncode == 0


def test_a_shard_may_judge_nothing_but_not_all_of_them(shop):
    idle = shard(shop, "idle", [at(GOOD, "https://cdn.example")])
    report = merged(shop, idle, shard(shop, "a", [GOOD]))
    assert (report["verdict"], report["coverage"]["gaps"]) == ("PASS", [])
    assert report["coverage"]["exchanges"] == {"total": 2, "judged": 1, "ignored": 1, "malformed": 0}
    assert "nothing could be checked" in refusal(shop, idle)
    assert merged(shop, shard(shop, "empty", []), "a.json")["verdict"] == "INDETERMINATE"
    assert "to merge" in shop.drift([GOOD], "--shard", "--write-baseline", "known.json").stderr


@pytest.mark.parametrize("name", ["text", "markdown", "html", "junit", "github"])
@pytest.mark.parametrize("entry", [GOOD, MISSING], ids=["passing", "failing"])
def test_a_shard_says_only_that_the_gate_is_left_to_merge(shop, name, entry):
    result = shop.drift([entry], "--shard", "--min-coverage", "100", "--format", name)
    assert result.returncode == 0
    assert set(re.findall(r"Gate \w+|soft-fail", result.stdout)) == {"Gate left"}


def test_other_contracts_and_packs_are_refused_but_other_line_endings_are_not(shop):
    first, text = shard(shop, "a", [GOOD]), (shop.folder / "openapi.yaml").read_text()
    assert "different packs" in refusal(shop, first, shard(shop, "b", [MISSING], "--pack", "+http"))
    shop.write("openapi.yaml", text.replace("\n", "\r\n"))
    assert merged(shop, first, shard(shop, "c", [GOOD_LIST]))["verdict"] == "PASS"
    shop.write("openapi.yaml", text.replace("number", "integer"))
    assert "different contracts" in refusal(shop, first, shard(shop, "d", [GOOD]))


def test_what_is_no_whole_report_on_traffic_is_refused(shop):
    shop.drift([BAD_PRICE], "--only", "RS-001", "--json", "-o", "narrow.json")
    shop.run("lint", "openapi.yaml", "--json", "-o", "lint.json")
    shop.write("damaged.json", shop.read(shard(shop, "a", [GOOD])) | {"run": {"clock": "noon"}})
    assert "--only left findings out" in refusal(shop, "narrow.json")
    assert "only reports on traffic" in refusal(shop, "lint.json")
    assert "not a usable wireproof report" in refusal(shop, "damaged.json")
    assert "not a wireproof report" in refusal(shop, "traffic.har")
    assert "also uses" in refusal(shop, "a.json", "--json", "-o", "a.json")


def test_levels_apply_where_they_still_can(shop):
    plain = shard(shop, "plain", [BAD_PRICE])
    shop.write("wireproof.yaml", {"rules": {"RS-005": "should"}})
    assert merged(shop, plain)["verdict"] == "PASS"
    graded = shard(shop, "graded", [BAD_PRICE, GOOD])
    assert "different levels" in refusal(shop, plain, graded)
    shop.write("wireproof.yaml", {"rules": {"RS-005": {"level": "should", "when": "status == 200"}}})
    assert "needs the traffic" in refusal(shop, plain)
    assert "another level" in refusal(shop, graded)


def test_calls_that_a_shard_could_not_place_are_not_lost_in_silence(shop):
    text = (shop.folder / "openapi.yaml").read_text()
    shop.write("openapi.yaml", text.replace("https://api.bookshop.example/v1", "/v1"))
    reports = shard(shop, "a", [GOOD]), shard(shop, "b", [answer("/authors", [])])
    assert "b.json left calls to https://api.bookshop.example unchecked" in refusal(shop, *reports)


def test_a_rule_that_compares_exchanges_is_partial_and_keeps_its_baseline_entries(shop):
    def tagged(*headers):
        entry = answer(ONE, BOOK)
        entry["response"]["headers"] += [{"name": name, "value": value} for name, value in headers]
        return entry

    plain, zipped = tagged(("ETag", '"1"')), tagged(("ETag", '"1"'), ("Content-Encoding", "gzip"))
    shop.write("wireproof.yaml", {"packs": ["http"], "rules": {"HT-015": "must"}})
    assert [entry["rule"] for entry in shop.accept([plain, zipped])] == ["HT-015"]
    reports = shard(shop, "a", [plain]), shard(shop, "b", [zipped, zipped])
    report = merged(shop, *reports, "--baseline", "known.json")
    assert (report["verdict"], report["coverage"]["partial"]) == ("INDETERMINATE", {"HT-015": "must"})
    assert {found["rule"] for found in report["confirmations"] if found["authority"] == "partial"} == {
        "HT-015"
    }
    assert report["gate"]["stale"] == []
    assert "Partial, as exchanges of different runs" in shop.run("merge", *reports).stdout
    assert "partial" not in merged(shop, reports[0])["coverage"]


def test_a_report_of_an_earlier_release_merges_with_one_of_today(shop):
    old = shop.read(shard(shop, "old", [BAD_PRICE, at(GOOD, "https://cdn.example")]))
    del old["run"], old["pack_versions"], old["coverage"]["ignored"]
    for outcome in old["findings"] + old["confirmations"]:
        del outcome["cause"], outcome["facts"]
    shop.write("old.json", old)
    report = merged(shop, "old.json", shard(shop, "new", [BAD_PRICE, MISSING]))
    price = next(found for found in report["findings"] if found["rule"] == "RS-005")
    assert (price["count"], bool(price["cause"])) == (2, True)
    assert not [
        found for found in report["findings"] if found["about"] == "status 404" and not found["count"]
    ]
    old["coverage"]["operations"]["never_exercised"].append("GET /authors")
    shop.write("old.json", old)
    assert "different contracts" in refusal(shop, "old.json", "new.json")


@pytest.mark.parametrize("name", ["text", "json", "sarif", "junit", "markdown", "html", "github", "gitlab"])
def test_every_format_needs_no_capture_and_holds_no_value(shop, name):
    reports = shard(shop, "a", [answer(ONE, BOOK | {"price": SECRET})]), shard(shop, "b", [GOOD_LIST])
    (shop.folder / "traffic.har").unlink()
    (shop.folder / "openapi.yaml").unlink()
    result = shop.run("merge", *reports, "--format", name)
    assert result.returncode == 1, result.stderr
    assert "RS-005" in result.stdout
    assert SECRET not in result.stdout
