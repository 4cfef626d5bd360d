"""A report's JSON keys on limits are derived from `Limit` values, and give the same values back."""

from itertools import combinations

import msgspec
import pytest

from wireproof import BaseCoverage, Limit, Report

LIMITS = (
    Limit("origins", may_hide="FAIL"),
    Limit("undeclared paths"),
    Limit.on_subjects("validators", "T-1", "must"),
    Limit.on_subjects("validators", "T-2", "should"),
    Limit.on_subjects("pages", "T-3", "should"),
    Limit.on_subjects("pages", "T-4", "off"),
    Limit.on_outcomes("T-5", "FAIL"),
    Limit.on_outcomes("T-5", "WARN"),
)


def test_each_key_is_derived():
    values = BaseCoverage(False, limits=LIMITS[:3] + LIMITS[-1:]).to_json()
    assert values == {
        "complete": False,
        "capped": ["origins", "undeclared paths", "validators", "WARN outcomes of T-5"],
        "cut": [{"rule": "T-5", "verdict": "WARN"}],
        "partly_judged": [{"rule": "T-1", "level": "must", "cap": "validators"}],
        "unjudged": ["origins", "validators"],
    }


def test_any_limits_survive_json_with_keys_that_core_does_not_know():
    for size in range(len(LIMITS) + 1):
        for limits in combinations(LIMITS, size):
            coverage = BaseCoverage(True, limits=limits, others={"services": []})
            assert BaseCoverage.from_json(coverage.to_json()) == coverage


def test_a_strict_report_stays_strict_when_it_is_stored():
    report = Report(coverage=BaseCoverage(True, limits=LIMITS).to_json())
    assert BaseCoverage.of(report).unjudged == ["origins", "validators"]
    stored = Report.from_json(report.strict().to_json())
    assert BaseCoverage.of(stored).unjudged == ["origins", "validators", "pages"]
    assert stored.cut == {("T-5", "FAIL"), ("T-5", "WARN")}


@pytest.mark.parametrize("key", ["capped", "cut", "partly_judged", "unjudged"])
def test_a_stored_report_with_malformed_limits_is_refused(key):
    with pytest.raises(msgspec.ValidationError):
        Report.from_json({"coverage": {"complete": True, key: [1]}})
