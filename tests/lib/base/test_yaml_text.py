import pytest
import yaml

from wireproof import parse_document
from wireproof_plugins.lib.base.yaml_text import dump_yaml


@pytest.mark.parametrize("text", ["1e3", "-2E+5", "0o17", "09", "+.5", "1_000", "no", "3.1.0", "2fa"])
def test_text_that_looks_like_another_type_reads_back_as_text(text):
    document = {text: [text], "number": 1.5, "whole": 7}
    written = dump_yaml(document)
    assert parse_document(written, "") == yaml.safe_load(written) == document
