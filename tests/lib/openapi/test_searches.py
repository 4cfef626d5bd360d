"""A search is complete, or it is undecided at its limit. It never fails what it did not try."""

import random
import re
from itertools import product

import pytest

from builders import accepting, answering, contract, entry, gist, judge, obj, operation
from wireproof_plugins.lib.openapi.paths import PathIndex, divide_among_variables

TEXT, INTEGER = {"type": "string"}, {"type": "integer"}
SLOW, LONG = r"^(?=a)(a+)+\1b$", "a" * 60


def called(template, path, **schemas):
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": schemas.get(name, TEXT)}
        for name in re.findall(r"\{(\w+)", template)
    ]
    return gist(judge(contract({template: {"get": operation(parameters=parameters)}}), entry(path)))


@pytest.mark.parametrize(
    ("words", "middle", "right"),
    [(24, "7", "PASS"), (24, "w", "RQ-003"), (2_000, "w", "INDETERMINATE")],
)
def test_cuts_of_a_segment(words, middle, right):
    path = "/f/" + "-".join(["w"] * words + [middle] + ["w"] * words)
    assert called("/f/{name}-{n}-{rest}", path, n=INTEGER) == right


@pytest.mark.parametrize("template", ["/f/{p+}/x/{q+}", "/f/{p+}x/{q+}", "/f/{p+}/{r}/x/{q+}.b"])
@pytest.mark.parametrize(("middle", "right"), [("x", "PASS"), ("y", "RQ-001")])
def test_values_span_any_number_of_segments(template, middle, right):
    assert called(template, "/f/" + "a/" * 1_000 + middle + "/b.b" * 1_000) == right


@pytest.mark.parametrize(
    ("path", "schemas", "right"),
    [
        ("/f/a/x/b/x/7", {"q": INTEGER}, "PASS"),
        ("/f/a/x/b/x/c", {"q": INTEGER}, "RQ-003"),
        ("/f/a/x/b/x/c/7", {"p": TEXT | {"pattern": "[a-z/]+"}, "q": TEXT | {"pattern": "c/[0-9]+"}}, "PASS"),
        (
            "/f/a/x/b/x/d/7",
            {"p": TEXT | {"pattern": "[a-z/]+"}, "q": TEXT | {"pattern": "c/[0-9]+"}},
            "RQ-001",
        ),
    ],
)
def test_spanning_values_are_cut_where_their_schemas_fit(path, schemas, right):
    assert called("/f/{p}/x/{q}" if "p" in schemas else "/f/{p+}/x/{q+}", path, **schemas) == right


def test_the_index_matches_what_a_regular_expression_does():
    chance = random.Random(1)
    pieces = {
        "a": "a",
        "b": "b",
        "{one}": "[^/]+",
        "{many}": ".+",
        "a{many}": "a.+",
        "{many}b{many}": ".+b.+",
    }
    for _ in range(2_000):
        template = chance.choices(list(pieces), k=chance.randint(1, 4))
        segments = chance.choices(["a", "b", "ab", "aba"], k=chance.randint(1, 7))
        index = PathIndex()
        index.place("/".join(template), ["many"])[0].append(template)
        matches = re.fullmatch("/".join(map(pieces.get, template)), "/".join(segments))
        assert any(index.matches(segments, segments)) == bool(matches), (template, segments)


@pytest.mark.parametrize("separator", ["", "-", "--"])
def test_every_cut_is_tried(separator):
    for values in product(["a", "-", "a-a", "--a"], repeat=3):
        assert divide_among_variables(
            [*values], [separator] * 2, lambda at, text, meant=values: text == meant[at]
        ) == [*values]


def test_a_path_pattern_that_takes_too_long_is_undecided():
    assert called("/f/{p}", f"/f/{LONG}/c", p=TEXT | {"pattern": r"(?=a)(a+)+\1b/c"}) == "INDETERMINATE"


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"if": {"pattern": SLOW}, "else": False}, LONG),
        ({"if": {"pattern": SLOW}, "then": False}, LONG),
        (obj(a={"not": {"pattern": SLOW}}), {"a": LONG}),
        ({"contains": {"pattern": SLOW}}, [LONG]),
        ({"propertyNames": {"pattern": SLOW}}, {LONG: 1}),
        ({"patternProperties": {SLOW: True}, "additionalProperties": False}, {LONG: 1}),
        ({"patternProperties": {SLOW: TEXT}}, {LONG: 1}),
        ({"unevaluatedProperties": {"pattern": SLOW}}, {"a": LONG}),
    ],
)
def test_a_pattern_that_takes_too_long_is_no_answer(schema, value):
    document = answering(obj(v=schema), "3.1.0")
    assert gist(judge(document, entry(answer={"v": value}))) == "INDETERMINATE"


def test_a_pattern_that_could_take_too_long_still_judges():
    document = answering(obj(v={"not": {"pattern": SLOW}}), "3.1.0")
    assert [gist(judge(document, entry(answer={"v": text}))) for text in ("aab", "c")] == ["RS-005", "PASS"]


NAMES = [f"p{at}" for at in range(10)]
# Each property is text or an integer by a union of its own, and only `not` says which.
DISPUTED = {
    "type": "object",
    "required": ["id"],
    "properties": {"id": INTEGER},
    "allOf": [
        {"anyOf": [obj(**{name: TEXT}), obj(**{name: INTEGER})], "not": obj([name], **{name: TEXT})}
        for name in NAMES
    ],
}


@pytest.mark.parametrize(
    ("count", "other", "right"),
    [
        (3, "id=1", "PASS"),
        (3, "id=x", "FAIL"),
        (10, "id=1", "INDETERMINATE"),
        (10, "id=x", "FAIL"),
        (10, "", "FAIL"),
    ],
)
def test_mixes_of_types(count, other, right):
    text = "&".join([*(f"{name}=1" for name in NAMES[:count]), other])
    form = "application/x-www-form-urlencoded"
    posted = entry("/a", "POST", sent=text, headers={"content-type": form})
    assert judge(accepting(DISPUTED, "3.1.0", form), posted).verdict == right
    parameter = {"name": "q", "in": "query", "schema": DISPUTED}
    document = contract({"/a": {"get": operation(parameters=[parameter])}}, "3.1.0")
    assert judge(document, entry(f"/a?{text}")).verdict == right


def test_a_server_with_too_many_combinations_keeps_the_shape_of_its_base():
    variables = {
        "region": {"default": "r0", "enum": [f"r{at}" for at in range(600)]},
        "base": {"default": "/v1/api", "enum": ["/v1/api", "/v2/api"]},
    }
    servers = [{"url": "https://{region}.api.test{base}", "variables": variables}]
    document = contract({"/a": {"get": operation()}}) | {"servers": servers}
    assert gist(judge(document, entry("https://r7.api.test/v2/api/a"))) == "PASS"
