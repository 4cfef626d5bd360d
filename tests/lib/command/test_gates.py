import shutil

import pytest

from shop import BAD_LIST, BAD_PRICE, BAD_TITLE, BOOK, DROPPED, EXTRA, GOOD, GOOD_LIST, ONE, Shop, answer
from wireproof import Report
from wireproof_plugins.lib.command.gates import coverage_gate

KNOWN = "--baseline", "known.json"


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("known"))
    shop.accept([BAD_PRICE])
    return shop.folder / "known.json"


@pytest.mark.parametrize(
    ("entries", "flags", "status", "line"),
    [
        ([GOOD, EXTRA], (), 0, "Gate passed: no failure (--fail-on any)"),
        ([BAD_PRICE], (), 1, "Gate tripped: 1 failure (--fail-on any)"),
        ([BAD_PRICE], ("--soft-fail",), 0, "Gate tripped, but soft-fail is on: 1 failure"),
        ([GOOD_LIST, BAD_PRICE, BAD_PRICE], KNOWN, 0, "Gate passed: no new failure, 1 accepted"),
        ([BAD_PRICE, BAD_TITLE, BAD_LIST], KNOWN, 1, "Gate tripped: 2 failures not in the baseline"),
        ([BAD_PRICE], (*KNOWN, "--fail-on", "any"), 1, "Gate tripped: 1 failure (--fail-on any)"),
        ([BAD_PRICE, EXTRA], (*KNOWN, "--strict"), 1, "Gate tripped: 1 failure not in the baseline"),
        ([BAD_PRICE, BAD_LIST], (*KNOWN, "--fail-on", "drift"), 0, "this gate ignores 1 other failure"),
        ([BAD_PRICE], ("-o", "-"), 1, "Gate tripped"),
        ([DROPPED], (), 0, "Gate passed"),
        (
            [BAD_PRICE, DROPPED],
            (*KNOWN, "--fail-on", "regressions,indeterminate"),
            1,
            "Gate tripped: 2 indeterminate checks at the level must",
        ),
        ([GOOD, "junk"], ("--fail-on", "indeterminate"), 1, "Gate tripped: coverage is incomplete"),
        ([GOOD, GOOD_LIST], ("--min-coverage", "50%"), 0, "50% of operations exercised, 50% needed"),
        ([GOOD], ("--min-coverage", "25.1"), 1, "Gate tripped: 25% of operations exercised, 25.1% needed"),
    ],
)
def test_the_last_line_says_why_it_exits_as_it_does(shop, known, entries, flags, status, line):
    shutil.copy(known, shop.folder)
    result = shop.drift(entries, *flags)
    assert result.returncode == status
    assert line in result.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--fail-on", "regresions"), "did you mean 'regressions'?"),
        (("--fail-on", "drift", "--write-baseline", "new.json"), "needs a --baseline"),
        (("--min-coverage", "nan"), "not a percentage"),
        (("--baseline", "absent.json", "--soft-fail"), "absent.json: No such file"),
        (("--write-baseline", "new.json", "-o", "./new.json"), "-o would replace new.json"),
        (("-o", "./openapi.yaml"), "-o would replace openapi.yaml"),
        (("-o", "traffic.har"), "-o would replace traffic.har"),
        (("--json", "--format", "html"), "different things"),
    ],
)
def test_unusable_options(shop, flags, message):
    result = shop.drift([GOOD], *flags)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_every_line_counts_failures_apart_from_checks_to_settle(shop):
    text = (shop.folder / "openapi.yaml").read_text()
    shop.write("openapi.yaml", text.replace("required: [title", "requierd: [title"))
    tripped = shop.drift([BAD_PRICE]).stdout.splitlines()[-1]
    assert tripped == "Gate tripped: 1 failure, and 1 indeterminate check to settle (--fail-on any)"
    result = shop.drift([BAD_PRICE], "--write-baseline", "known.json")
    gate, counts, *_ = result.stdout.splitlines()
    assert gate.startswith("Gate passed: no new failure, 1 failure and 1 indeterminate check accepted")
    assert counts.startswith("FAIL: 1 failed (1 accepted), 0 warnings, 1 indeterminate (1 accepted),")
    assert "accepts 1 finding and 1 indeterminate check" in result.stderr


def test_a_report_that_goes_to_a_file_leaves_the_ruling_in_the_log(shop):
    result = shop.drift([BAD_PRICE], "--format", "sarif", "-o", "out.sarif")
    assert (result.stdout, result.stderr) == ("", "wireproof: Gate tripped: 1 failure (--fail-on any)\n")


def test_a_near_miss_of_coverage_is_not_rounded_up():
    report = Report(coverage={"complete": True, "operations": {"declared": 10_000, "exercised": 9_999}})
    assert coverage_gate(report, 100).why == "99.9% of operations exercised, 100% needed"


def test_coverage_cannot_be_gated_without_a_contract(shop):
    shop.write("traffic.har", {"log": {"entries": [GOOD]}})
    result = shop.run("audit", "traffic.har", "--pack", "http", "--min-coverage", "1")
    assert result.returncode == 2
    assert "operations of a contract" in result.stderr


def test_a_capped_report_hides_no_regression(shop):
    words = [
        a + b + c + d + "s"
        for a in "bdfglmnprt"
        for b in "aeiou"
        for c in "bdgklmnprst"
        for d in ("a", "e", "i", "o", "u", "an", "en", "in", "on", "un")
    ]
    flood = [answer(f"{ONE}?{word}=1", BOOK) for word in words]
    assert shop.drift(flood, "--write-baseline", "known.json").returncode == 1
    report = shop.report(flood, *KNOWN)
    assert report["coverage"]["capped"] == ["FAIL outcomes of RQ-005"]
    assert all(found["accepted"] for found in report["findings"])
    assert "a failure may be hidden" in report["gate"]["gates"][0]["why"]
    assert report["gate"]["tripped"]
    shop.write("wireproof.yaml", "rules: {RQ-005: should}")
    assert shop.drift(flood).returncode == 0
