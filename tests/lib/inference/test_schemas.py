import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wireproof_plugins.lib.inference.profiles import join, join_all
from wireproof_plugins.lib.inference.schemas import Components, SchemaWriter, map_finder
from wireproof_plugins.lib.inference.values import profile_of
from wireproof_plugins.lib.schema.compiled import compile_schema, encode

VALUES = st.recursive(
    st.sampled_from([None, True, 1, 1.5, "x", "2026-01-01", "2026-13-01", "a@example.com"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["id", "name", "data", "ann", "9f8e7d6c"]), inner, max_size=4)
    ),
    max_leaves=12,
)
mark_maps = map_finder({"ann", "ben"}.__contains__)


def seen(*values):
    return join_all(profile_of(value) for value in values)


def schema(*values, version="3.1.0"):
    return SchemaWriter(version).schema(mark_maps(seen(*values)))


@settings(max_examples=50)
@given(VALUES, VALUES, VALUES)
def test_joins_agree_in_any_order(a, b, c):
    assert seen(a, b, c) is join(seen(c, a), seen(b, a)) is pickle.loads(pickle.dumps(seen(b, c, a)))


@settings(max_examples=100)
@given(st.lists(VALUES, min_size=1, max_size=4))
def test_every_sample_meets_its_schema_among_components(values):
    roots = [mark_maps(seen(value)) for value in values]
    writer = SchemaWriter("3.1.0", Components((root, "thing") for root in roots))
    for value, root in zip(values, roots, strict=True):
        document = writer.schema(root) | {"components": {"schemas": writer.definitions()}}
        assert compile_schema(document).is_valid(encode(value))


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (["2026-01-01T10:00:00+01:00"], "date-time"),
        (["2026-01-01T10:00:00.123456"], None),
        (["2026-02-30"], None),
        (["abcdefab-3d7e-4a89-9c14-2e5f8a70d3b6"], "uuid"),
        (["https://example.com/a", ""], None),
        (["https://example.com/{id}"], None),
        (["10.0.0.1"], "ipv4"),
        (["fe80::1"], "ipv6"),
        (["10.0.0.1", "fe80::1"], None),
    ],
)
def test_a_format_is_one_that_every_sample_meets(values, name):
    assert schema(*values).get("format") == name


@pytest.mark.parametrize(
    ("version", "nullable", "union"),
    [
        ("2.0", {"type": "number", "x-nullable": True}, {}),
        ("3.0.3", {"type": "number", "nullable": True}, {"anyOf": [{"type": "string"}, {"type": "integer"}]}),
        ("3.2.0", {"type": ["number", "null"]}, {"type": ["string", "integer"]}),
    ],
)
def test_dialects(version, nullable, union):
    assert (schema(1, 1.5, None, version=version), schema(1, "x", version=version)) == (nullable, union)


@pytest.mark.parametrize(
    "value", [{"ann": 1, "ben": 2, "cy": 3}, {"9f8e7d6c": 1}, {f"key{number}": 1 for number in range(600)}]
)
def test_a_map_keeps_no_key(value):
    assert schema(value) == {"type": "object", "additionalProperties": {"type": "integer"}}


def test_one_key_that_is_also_a_name_makes_no_map():
    assert schema({"ann": True, "push": True, "pull": False}, {"ann": True, "push": True})["required"] == [
        "ann",
        "push",
    ]


def test_a_deep_value_is_cut():
    value = []
    for _ in range(150):
        value = [value]
    assert str(schema(value)).count("items") == 32
