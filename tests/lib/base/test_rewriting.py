import json
from random import Random

import pytest
import yaml

import random_schemas
from wireproof import parse_document
from wireproof_plugins.lib.base.rewriting import SourceFile, UnwritableError


def rewritten(text, value, encoding="utf-8"):
    data = text.encode(encoding)
    return SourceFile(data, parse_document(data, "")).edited_to(value).decode(encoding)


CASES = {
    "comments stay": (
        "# top\na: 1  # one\n\n# about b\nb:\n  c: é  # see\n",
        "# top\na: 2  # one\n\n# about b\nb:\n  c: é  # see\n  d: new\n",
    ),
    "a comment outlives its line": ("a: 1\nb: 2 # why\nc: 3\n", "a: 1\n# why\nc: 3\n"),
    "comments within what goes": ("a: 1\nb:  # why\n  'c #': '# d'  # so\n  e: 2\n", "a: 1\n# why\n# so\n"),
    "a comment keeps its line": ("a:\n  r: x  # who\n", "a:\n  all:  # who\n    r: x\n"),
    "so does an alias's": ("a: &x\n  b: 1\nc: *x  # as a\n", "a: &x\n  b: 1\nc:  # as a\n  b: 2\n"),
    "the last in flow": ("a: [x,  # ex\n    y]\n", "a: [x  # ex\n    ]\n"),
    "the first in flow": ("a: [\n  x,  # ex\n  y,\n]\n", "a: [\n  # ex\n  y,\n]\n"),
    "more in flow": ("a: [\n  x  # ex\n]\n", "a: [\n  x,  # ex\n  z\n]\n"),
    "indentation": ("a:\n    b:\n    - x\n", "a:\n    b:\n    - x\n    c:\n        d:\n        - z\n"),
    "quotes": ("a: 'x'\n'200': 1\n", "a: 'x'\n'200': 1\n'404': 'no'\n"),
    "bare statuses": ("a:\n  200: 1\n", "a:\n  200: 1\n  404: 2\n"),
    "flow": ("a: {b: [x, y, z], c: 1}\n", 'a: {b: [x, z], c: 1, d: "/{e}"}\n'),
    "the first key of an item": ("a:\n  - b: 1\n    c: 2\n", "a:\n  - c: 2\n"),
    "a key before it": ("a:\n  - b: 1\n", "a:\n  - z: 0\n    b: 1\n"),
    "after a block scalar": ("a:\n  b: |\n    text\n\nc: 1", "a:\n  b: |\n    text\n  d: 1\n\nc: 1"),
    "an empty value": ("a:\nb: {}\n", "a: 1\nb:\n  c: 1\n"),
    "an alias that must differ": ("a: &x\n  b: 1\nc: *x\n", "a: &x\n  b: 1\n  d: 2\nc:\n  b: 1\n"),
    "an alias that may follow": ("a: &x\n  b: 1\nc: *x\n", "a: &x\n  b: 2\nc: *x\n"),
    "a merge": ("a: &x\n  b: 1\nc:\n  <<: *x\n  d: 1\n", "a: &x\n  b: 1\nc:\n  <<: *x\n  b: 2\n  d: 1\n"),
    "JSON with tabs": ('{\n\t"é": "\\u00e9"\n}', '{\n\t"é": "\\u00e9",\n\t"b": [\n\t\t1\n\t]\n}'),
    "minified JSON": ('{"a":[1,2],"b":1.50}', '{"a":[2],"b":1.50,"c":{"d":true}}'),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_only_the_edit_changes(name, encoding, newline):
    old, new = (text.replace("\n", newline) if "\n" in CASES[name][0] else text for text in CASES[name])
    assert rewritten(old, parse_document(new, ""), encoding) == new


def test_a_layout_that_misleads_is_refused():
    with pytest.raises(UnwritableError):
        rewritten("a: |\n  no line end", {"a": "no line end", "b": 1})


def mutated(rng, value):
    if rng.random() < 0.1:
        return random_schemas.value(rng, 2)
    if isinstance(value, list):
        return [mutated(rng, item) for item in value if rng.random() < 0.9] + [None] * (rng.random() < 0.2)
    if not isinstance(value, dict):
        return value
    pairs = [(key, mutated(rng, item)) for key, item in value.items() if rng.random() < 0.9]
    if rng.random() < 0.3:
        key = rng.choice(["on", "404", "a: b", "#", "é\n", "<<", "😀"])
        pairs.insert(rng.randint(0, len(pairs)), (key, rng.choice([key, random_schemas.value(rng, 2)])))
    return dict(pairs)


@pytest.mark.parametrize("seed", range(40))
def test_any_value_can_be_written_into_any_layout(seed):
    rng = Random(seed)
    shared = random_schemas.schema(rng, 2)
    old = {"first": shared, "more": [random_schemas.schema(rng, 2), shared], "last": "é\nnext\n"}
    new = {key: mutated(rng, value) for key, value in old.items()}
    layouts = [yaml.safe_dump(old, default_flow_style=flow, width=40) for flow in (True, False, None)]
    for text in (*layouts, json.dumps(old), json.dumps(old, indent=3, ensure_ascii=False)):
        assert parse_document(rewritten(text, new), "") == new
        assert rewritten(text, old) == text
