"""The mutation harness over the built-in packs, one test a rule, and the reference made from them."""

from support import ROOT, run
from wireproof_plugins.testing import rule_tests

test_rule_passes_on_its_baseline_and_fires_on_its_fault = rule_tests("all", strict=True)


def test_rule_reference_is_current(tmp_path):
    assert run("packs", "--reference", tmp_path).returncode == 0
    pages = [
        {page.name: page.read_text("utf-8") for page in folder.glob("*.md")}
        for folder in (tmp_path, ROOT / "docs/rules")
    ]
    assert pages[0] == pages[1], "run `make docs`"
