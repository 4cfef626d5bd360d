import json

import pytest

from wireproof import InputError, parse_document
from wireproof_plugins.api import Overlaid

DOCUMENT = parse_document("a: &x {tags: [p, q, r], n: 1}\nb: *x", "")


@pytest.fixture
def overlaid(tmp_path):
    def make(*actions, version="1.0.0"):
        (file := tmp_path / "o.json").write_text(json.dumps({"overlay": version, "actions": actions}))
        return Overlaid("openapi.yaml", [file])

    return make


@pytest.mark.parametrize(
    ("action", "wanted"),
    [
        ({"target": "$.a", "update": {"tags": ["s"], "n": None}}, {"tags": ["p", "q", "r", "s"], "n": None}),
        ({"target": "$.a.tags", "update": "s"}, {"tags": ["p", "q", "r", "s"], "n": 1}),
        ({"target": "$.a.n", "update": 2}, {"tags": ["p", "q", "r"], "n": 2}),
        ({"target": "$.a.tags[0, -1, 2]", "remove": True}, {"tags": ["q"], "n": 1}),
        ({"target": "$.a[?@ == 1]", "remove": True, "update": 5}, {"tags": ["p", "q", "r"]}),
        ({"target": "$.a.n", "copy": "$.b.tags[0]"}, {"tags": ["p", "q", "r"], "n": "p"}),
    ],
)
def test_an_action_changes_its_target_and_no_alias_of_it(overlaid, action, wanted):
    assert overlaid(action).applied(DOCUMENT) == {"a": wanted, "b": DOCUMENT["b"]}


def test_actions_apply_in_order_and_idle_ones_are_named(overlaid):
    contract = overlaid({"target": "$.a", "remove": True}, {"target": "$.a", "update": {}})
    assert list(contract.applied(DOCUMENT)) == ["b"]
    assert [line.partition(": ")[2] for line in contract.idle] == ["action 2 matches nothing: $.a"]


@pytest.mark.parametrize(
    ("action", "version", "message"),
    [
        ({"target": "$.a.x-y"}, "1.0.0", "not RFC 9535 JSONPath"),
        ({"target": "$", "remove": True}, "1.0.0", "removes the whole contract"),
        ({"target": "$.a", "copy": "$.*"}, "1.1.0", "must select one node"),
        ({"target": "$.a", "update": None}, "1.1.0", "action 1 cannot merge an empty value into its target"),
        ({"target": "$", "update": {"a": {"tags": {}}}}, "1.0.0", "an object into /a/tags .* is a list"),
        ({"target": "$.a", "update": {"tags": "s"}}, "1.1.0", "a primitive into /tags .* is a list"),
        ({"target": "$.a.n", "update": [1]}, "1.1.0", "a list into its target, which is a primitive"),
        ({"target": "$.a", "copy": "$.b.tags"}, "1.1.0", "a list into its target, which is an object"),
        ({"target": "$.a.*", "update": 1}, "1.1.0", "action 1 selects a list and a primitive"),
        ({"target": "$.a", "update": {"n": "\ud800"}}, "1.1.0", "action 1 holds a lone surrogate"),
        ({"target": "$.a", "update": {"\ud800": 1}}, "1.1.0", "action 1 holds a lone surrogate"),
        ({"target": "$['\ud800']", "remove": True}, "1.1.0", "action 1 holds a lone surrogate"),
        ({"update": {}}, "1.0.0", "`target`"),
        ({"target": "$"}, "2.0.0", "not supported"),
        ({"target": "$"}, None, "not an OpenAPI Overlay"),
    ],
)
def test_a_bad_overlay_is_named(overlaid, action, version, message):
    with pytest.raises(InputError, match=message):
        overlaid(action, version=version).applied(DOCUMENT)
