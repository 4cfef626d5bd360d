"""The kit for commands: with no command line, and with gates that rules name."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir

import pytest
from msgspec.structs import replace

from shop import BAD_PRICE, GOOD, ONE, answer
from support import ROOT
from wireproof_plugins.api import Config, Delivery, GateResult, drift

REFUSED = answer(ONE, {"error": "none"}, 404)


def test_a_delivery_follows_the_config_and_its_own_choices(shop, engine):
    shop.drift([BAD_PRICE])
    shop.write("wireproof.yaml", "output: {soft_fail: true, format: junit}")
    with chdir(shop.folder):
        config, report = Config(engine), drift("openapi.yaml", "traffic.har", engine=engine)
        assert Delivery.configured(config, output=shop.folder / "out").deliver(report) == 0
        assert GateResult.of(Delivery.configured(config).gated(report)).tripped
        assert Delivery.configured(config, soft_fail=False, output=shop.folder / "out").deliver(report) == 1
        with pytest.raises(TypeError, match="soft_fale"):
            Delivery.configured(config, soft_fale=True)
    assert (shop.folder / "out").read_text().startswith("<?xml")


@pytest.fixture
def gated(shop):
    folder = shutil.copytree(ROOT / "docs/examples/house-style", shop.folder / "house")
    rules = folder / "errors.rules"
    rules.write_text(rules.read_text().replace("  spec ", '  gate "style"\n  spec ', 1))
    return "--pack", "./house,response-drift"


def test_a_named_gate_takes_the_failures_of_its_rules_alone(shop, gated):
    assert shop.drift([BAD_PRICE], *gated, "--fail-on", "style").returncode == 0
    result = shop.drift([GOOD, REFUSED], *gated, "--fail-on", "style")
    assert (result.returncode, "1 failure under this gate (--fail-on style)" in result.stdout) == (1, True)


def test_a_failure_under_a_named_gate_still_trips_the_default_one_and_can_be_accepted(shop, gated):
    packs = "--pack", "./house"
    assert shop.drift([REFUSED], *packs).returncode == 1
    shop.accept([REFUSED], *packs)
    flags = "--baseline", "known.json", "--fail-on", "style,regressions"
    assert shop.drift([REFUSED], *packs, *flags).returncode == 0


def test_a_gate_that_no_rule_names_is_an_error(shop, gated):
    shop.write("wireproof.yaml", "output: {fail_on: stile}")
    result = shop.drift([GOOD], *gated)
    assert (result.returncode, "did you mean 'style'" in result.stderr) == (2, True)


def test_a_baseline_accepts_a_finding_under_its_former_id_and_a_rewrite_keeps_the_reason(shop, engine):
    [old] = shop.accept([BAD_PRICE], reason="known")
    with chdir(shop.folder):
        report = drift("openapi.yaml", "traffic.har", engine=engine)
        report = report.with_outcomes([replace(report.failures[0], id="RS-005-new", former_ids=(old["id"],))])
        result = GateResult.of(Delivery.configured(Config(engine), baseline="known.json").gated(report))
        assert (result.tripped, result.stale, result.reasons) == (False, (), {"RS-005-new": "known"})
        Delivery.configured(Config(engine), write_baseline=shop.folder / "known.json").gated(report)
    assert shop.read("known.json")["accepted"] == [old | {"id": "RS-005-new"}]


def test_two_commands_that_began_together_both_keep_their_entries(shop, engine, gated):
    shop.drift([BAD_PRICE, REFUSED])
    with chdir(shop.folder), ThreadPoolExecutor() as pool:
        known = shop.folder / "known.json"
        reports = [
            drift("openapi.yaml", "traffic.har", packs=[pack]) for pack in ("./house", "response-drift")
        ]
        deliveries = [Delivery.configured(Config(engine), write_baseline=known) for _ in reports]
        list(pool.map(Delivery.gated, deliveries, reports))
    assert {entry["pack"] for entry in shop.read("known.json")["accepted"]} == {
        "house-style",
        "response-drift",
    }
