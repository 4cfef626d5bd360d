from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wireproof_plugins.lib.base.json_values import canonical_json, json_equal, json_type, narrowest_type
from wireproof_plugins.lib.base.numbers import read_number

VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 1, 1.0, -0.0, 0.5, 1e22, 10**22, "", "1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


@pytest.mark.parametrize(
    ("one", "other", "right"),
    [
        (1, 1.0, True),
        (0.1, Decimal("0.1"), True),
        (read_number("0.10000000000000000001"), 0.1, False),
        (float("nan"), float("nan"), True),
        ({"a": [True]}, {"a": [1]}, False),
        ({"a": 1, "b": [0.1]}, {"b": [Decimal("0.10")], "a": 1}, True),
        ({"a": None}, {"b": None}, False),
        ([], {}, False),
    ],
)
def test_equality_is_that_of_json(one, other, right):
    assert json_equal(one, other) is json_equal(other, one) is right


@given(VALUES, VALUES)
def test_values_are_equal_exactly_if_their_canonical_text_is(one, other):
    assert json_equal(one, other) == (canonical_json(one) == canonical_json(other))


@pytest.mark.parametrize(
    ("value", "names"),
    [
        (True, ("boolean", "boolean")),
        (None, ("null", "null")),
        (2.0, ("number", "integer")),
        (Decimal("2.5"), ("number", "number")),
        (read_number("1.00000000000000000001"), ("number", "number")),
        (float("inf"), ("number", "number")),
    ],
)
def test_type_names(value, names):
    assert (json_type(value), narrowest_type(value)) == names
