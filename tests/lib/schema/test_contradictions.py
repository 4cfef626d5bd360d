"""A schema that no value can meet is the contract's fault."""

import json
from random import Random

import pytest

from builders import answering, entry, gist, judge, obj
from random_schemas import schema, value
from wireproof_plugins.lib.schema.contradictions import contradiction
from wireproof_plugins.lib.schema.model import standalone
from wireproof_plugins.lib.schema.validation import Validators

INT, TEXT = {"type": "integer"}, {"type": "string"}
CLOSED = {"additionalProperties": False}
NONSENSE = {**TEXT, "enum": [1, 2]}


@pytest.mark.parametrize(
    ("written", "keyword"),
    [
        (NONSENSE, "enum"),
        ({**TEXT, "enum": [1, "a"]}, None),
        ({"const": "abc", "maxLength": 2}, "const"),
        ({"allOf": [{"enum": ["a"]}, {"enum": ["b"]}]}, "enum"),
        ({"allOf": [INT, TEXT]}, "type"),
        ({"allOf": [INT, {"type": "number"}]}, None),
        ({**INT, "minimum": 2, "maximum": 1}, "minimum"),
        ({"minimum": 2, "maximum": 1}, None),
        ({**INT, "exclusiveMinimum": 1, "exclusiveMaximum": 2}, "exclusiveMinimum"),
        ({"type": "number", "exclusiveMinimum": 1, "exclusiveMaximum": 2}, None),
        ({"type": "number", "minimum": 1, "exclusiveMaximum": 1}, "minimum"),
        ({"type": "number", "minimum": 1, "maximum": 1}, None),
        ({**TEXT, "minLength": 2, "maxLength": 1}, "minLength"),
        ({"type": ["string", "null"], "minLength": 2, "maxLength": 1}, None),
        ({"allOf": [obj(a=INT) | CLOSED, obj(["b"], b=INT)]}, "additionalProperties"),
        ({"allOf": [obj(a=INT) | CLOSED, obj(b=INT)]}, None),
        (obj(["b"]) | CLOSED | {"patternProperties": {"b": {}}}, None),
        ({"oneOf": [INT, INT]}, "oneOf"),
        ({"oneOf": [{"const": 1}, {"const": True}]}, None),
        (False, None),
        ({"not": {}}, None),
    ],
)
def test_what_is_found(written, keyword):
    found = contradiction(standalone(written))
    assert (found and found.keyword) == keyword


def test_no_value_meets_a_schema_that_has_one():
    random, found = Random(1), 0
    for _ in range(400):
        root = standalone({"allOf": [schema(random, 1) for _ in range(3)]})
        if contradiction(root):
            found += 1
            validator = Validators("readOnly").of(root)
            assert not any(validator.accepts(json.dumps(value(random, 2)).encode()) for _ in range(60))
    assert found > 20


@pytest.mark.parametrize(
    ("written", "sent", "right"),
    [
        (obj(a=NONSENSE), {"a": "1"}, "INDETERMINATE"),
        (obj(a=NONSENSE), {}, "PASS"),
        (obj(a=NONSENSE, b=INT), {"a": "1", "b": "x"}, "RS-005"),
        (obj(a={"oneOf": [NONSENSE, INT]}), {"a": 1}, "PASS"),
        (obj(a={"oneOf": [NONSENSE, INT]}), {"a": "1"}, "INDETERMINATE"),
        ({"allOf": [obj(a=INT), obj(a=TEXT)]}, {"a": 1}, "INDETERMINATE"),
        ({"allOf": [obj(a=INT), obj(a=TEXT, b=INT)]}, {"a": 1, "b": "x"}, "RS-005"),
    ],
)
def test_it_clouds_only_the_values_that_it_refuses(written, sent, right):
    assert gist(judge(answering(written), entry(answer=sent))) == right
