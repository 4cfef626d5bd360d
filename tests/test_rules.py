"""The mutation harness over the built-in packs, one test a rule, and the reference made from them."""

from support import ROOT, run
from wireproof_plugins.testing import rule_tests

EXAMPLE_PACKS = [ROOT / "docs/examples" / name for name in ("house-style", "api-guidelines")]

test_rule_does_what_its_examples_say_and_no_mutant_survives = rule_tests("all", *EXAMPLE_PACKS, mutate=True)


def test_rule_reference_is_current(tmp_path):
    assert run("packs", "--reference", tmp_path).returncode == 0
    pages = [
        {page.name: page.read_text("utf-8") for page in folder.glob("*.md")}
        for folder in (tmp_path, ROOT / "docs/rules")
    ]
    assert pages[0] == pages[1], "run `make docs`"
