"""The mutation harness over the built-in packs, one test a rule, and the reference made from them."""

from functools import cache

import pytest

from support import ROOT, run
from wireproof import Engine, Harness

ENGINE = Engine()
PACKS = [ENGINE.pack(name) for name in ENGINE.packs]


@cache
def harness(name):
    return Harness(ENGINE, ENGINE.pack(name))


@pytest.mark.parametrize(
    ("pack", "rule"),
    [pytest.param(pack, rule, id=f"{pack.name}:{rule.id}") for pack in PACKS for rule in pack.rules],
)
def test_rule_passes_on_its_baseline_and_fires_on_its_fault(pack, rule):
    assert harness(pack.name).rule_problems(rule) == []


@pytest.mark.parametrize(
    ("pack", "baseline"), [(pack.name, name) for pack in PACKS for name in pack.baselines]
)
def test_baseline_is_conformant(pack, baseline):
    assert harness(pack).baseline_problems(baseline) == []


def test_rule_reference_is_current(tmp_path):
    assert run("packs", "--reference", tmp_path).returncode == 0
    pages = [
        {page.name: page.read_text("utf-8") for page in folder.glob("*.md")}
        for folder in (tmp_path, ROOT / "docs/rules")
    ]
    assert pages[0] == pages[1], "run `make docs`"
