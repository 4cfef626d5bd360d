from pathlib import Path

from wireproof_plugins.testing import rule_tests

test_rule = rule_tests(Path(__file__).parent, strict=True)
