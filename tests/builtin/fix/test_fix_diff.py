"""The diff that `fix` prints, which is made from the places of the edits alone."""

import difflib
import json

import pytest
import yaml

from wireproof import parse_document
from wireproof_plugins.builtin.fix.diff import unified_diff
from wireproof_plugins.lib.base.rewriting import SourceFile

OLD = {f"key{number}": {"inner": f"value{number}"} for number in range(12)}
EDITS = {
    "first line": OLD | {"key0": {"inner": "new"}},
    "last line": OLD | {"key11": {"inner": "new"}},
    "near each other": OLD | {"key3": {"inner": "new"}, "key4": {"inner": "newer"}},
    "far apart": OLD | {"key1": {"inner": "value1", "more": 1}, "key9": {"inner": "new"}},
}
TEXTS = {
    "JSON": json.dumps(OLD, indent=2) + "\n",
    "one line": json.dumps(OLD) + "\n",
    "YAML": yaml.safe_dump(OLD, sort_keys=False),
    "marked, with CRLF": "\ufeff" + yaml.safe_dump(OLD, sort_keys=False).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
@pytest.mark.parametrize("value", EDITS.values(), ids=EDITS)
def test_it_is_the_diff_of_the_whole_texts(text, value):
    source = SourceFile(text.encode(), parse_document(text.encode(), "api"))
    old, new = text.splitlines(keepends=True), source.edited_to(value).decode().splitlines(keepends=True)
    assert unified_diff("api", source, value) == "".join(difflib.unified_diff(old, new, "api", "api"))


def test_a_last_line_with_no_end_is_marked():
    source = SourceFile(b"a: 1\nb: 2", {"a": 1, "b": 2})
    marked = "\n\\ No newline at end of file\n"
    expected = f"--- api\n+++ api\n@@ -1,2 +1,2 @@\n a: 1\n-b: 2{marked}+b: 3{marked}"
    assert unified_diff("api", source, {"a": 1, "b": 3}) == expected
