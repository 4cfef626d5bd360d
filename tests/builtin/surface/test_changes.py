"""What each edit of a tool is called, how it is classed, and where it is found."""

import re

import pytest

STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}


def obj(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def tagged(tag, **properties):
    return obj(["kind"], kind={"const": tag}, **properties)


def brief(changes):
    return [(change.severity, change.text.removeprefix("tool t: ")) for change in changes]


NARROWINGS = [
    ({"enum": ["a", "b"]}, {"const": "a"}, 'p narrowed: enum loses "b"'),
    (STRING, {"enum": ["a"]}, 'p narrowed: limited to "a"'),
    ({"type": "boolean"}, {"const": True}, "p narrowed: limited to true"),
    ({"type": "number"}, INTEGER, "p type number -> integer"),
    ({}, STRING, "p type any -> string"),
    ({"anyOf": [STRING, NULL]}, STRING, "p type string|null -> string"),
    ({"items": {"type": "number"}}, {"items": INTEGER}, "p type array<number> -> array<integer>"),
    ({"prefixItems": [{}]}, {"items": [STRING]}, "p[0] type any -> string"),
    ({"maxLength": 9}, {"maxLength": 8}, "p narrowed: maxLength 9 -> 8"),
    ({"minimum": 0}, {"exclusiveMinimum": 0}, "p narrowed: minimum 0 -> exclusiveMinimum 0"),
    ({"allOf": [{"maximum": 5}]}, {"allOf": [{"maximum": 5}, {"maximum": 2}]}, "p narrowed: maximum 5 -> 2"),
    ({"multipleOf": 0.1}, {"multipleOf": 0.3}, "p narrowed: multipleOf 0.1 -> 0.3"),
    ({}, {"pattern": "^a"}, "p narrowed: pattern unset -> ^a"),
    ({}, {"uniqueItems": True}, "p narrowed: uniqueItems set"),
    (obj(), obj() | {"additionalProperties": False}, "p narrowed: closed to other properties"),
    ({"additionalProperties": {}}, {"additionalProperties": STRING}, "p.* type any -> string"),
    ({"items": obj(q={})}, {"items": obj(q={"minItems": 1})}, "p[].q narrowed: minItems unset -> 1"),
    ({"oneOf": [tagged("a"), tagged("b")]}, {"oneOf": [tagged("b")]}, "p narrowed: an alternative removed"),
    (
        {"oneOf": [tagged("a", q={}), tagged("b", q={})]},
        {"oneOf": [tagged("b", q={"maxLength": 3}), tagged("a", q={})]},
        "p.q narrowed: maxLength unset -> 3",
    ),
]


@pytest.mark.parametrize(("wide", "narrow", "text"), NARROWINGS)
def test_direction_decides_the_class(compare, wide, narrow, text):
    def classes(side, before, after):
        return [change.severity for change in compare({side: obj(p=before)}, {side: obj(p=after)})]

    assert brief(compare({"inputSchema": obj(p=wide)}, {"inputSchema": obj(p=narrow)})) == [
        ("breaking", f"parameter {text}")
    ]
    assert classes("inputSchema", narrow, wide) == classes("outputSchema", wide, narrow) == ["info"]
    assert classes("outputSchema", narrow, wide) == ["breaking"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"type": ["string", "null"]}, {"anyOf": [NULL, STRING]}),
        ({"enum": [1, "a"]}, {"oneOf": [{"const": "a"}, {"const": 1.0}]}),
        ({"type": "boolean"}, {"enum": [False, True]}),
        (INTEGER | {"exclusiveMaximum": 10}, INTEGER | {"maximum": 9}),
        ({"not": {"enum": [1, 2]}}, {"not": {"enum": [2, 1]}}),
        (obj("ab", a={}, b={}), {"allOf": [obj("b", b={}), obj("a", a={})]}),
    ],
)
def test_a_respelling_is_no_change(compare, before, after):
    assert compare({"inputSchema": obj(p=before)}, {"inputSchema": obj(p=after)}) == []


def tree(name):
    return obj(root=ref("node")) | {"$defs": {"node": obj(name=name, children={"items": ref("node")})}}


def shared(definition):
    return obj(a=ref("x"), b=ref("x")) | {"$defs": {"x": definition}}


def choices(**descriptions):
    return obj(p={"oneOf": [{"const": value, "description": text} for value, text in descriptions.items()]})


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (choices(a="Keeps.", b="Wipes."), choices(b="Wipes.", a="Keeps."), []),
        (
            choices(a="Keeps.", b="Wipes."),
            choices(a="Wipes.", b="Keeps."),
            [("notable", "description-changed", "p")] * 2,
        ),
        (obj(), obj(p=STRING), [("info", "param-added", "p")]),
        (obj(), obj("p", p=STRING), [("breaking", "required-added", "p")]),
        (obj("p", p=STRING), obj(), [("breaking", "param-removed", "p")]),
        (obj("p", p=STRING), obj(p=STRING), [("info", "input-widened", "p")]),
        (obj(p=obj(q={})), obj(p=obj("q", q={})), [("breaking", "required-added", "p.q")]),
        (obj(p={"default": 1}), obj(p={"default": True}), [("notable", "default-changed", "p")]),
        (obj(p={"pattern": "a"}), obj(p={"pattern": "b"}), [("notable", "schema-changed", "p")]),
        (obj(p={"minimum": "1"}), obj(p={"minimum": "2"}), [("notable", "schema-changed", "p")]),
        (obj(p={"$ref": "a.json"}), obj(p={"$ref": "b.json"}), [("notable", "schema-changed", "p")]),
        (
            obj(p=STRING),
            obj(p=STRING | {"items": {"x-note": "x"}}),
            [("notable", "schema-changed", "p")],
        ),
        (obj(), obj() | {"$defs": {"x": {"x-note": "x"}}}, [("notable", "schema-changed", None)]),
        (tree(STRING), tree(INTEGER), [("breaking", "param-type-changed", "root.name")]),
        (shared({}), shared({"maximum": 1}), [("breaking", "input-narrowed", name) for name in "ab"]),
        (shared({}), shared(ref("x")), [("notable", "schema-changed", None)]),
        (
            obj() | {"additionalProperties": STRING},
            obj(p=INTEGER) | {"additionalProperties": STRING},
            [("breaking", "param-type-changed", "p"), ("info", "param-added", "p")],
        ),
        (
            obj(p={"enum": ["a", "b"]}, q={"description": "Old."}),
            obj(p={"enum": ["a", "c"]}, q={"description": "New."}, r={}),
            [
                ("breaking", "input-narrowed", "p"),
                ("notable", "description-changed", "q"),
                ("info", "param-added", "r"),
                ("info", "input-widened", "p"),
            ],
        ),
    ],
)
def test_kinds_and_paths(compare, before, after, expected):
    changes = compare({"inputSchema": before}, {"inputSchema": after})
    assert [(change.severity, change.kind, change.param) for change in changes] == expected


def test_definitions_that_double_at_every_level(compare):
    def doubling(leaf):
        levels = {str(n): obj(a=ref(n + 1), b=ref(n + 1)) for n in range(40)}
        return {"inputSchema": obj(p=ref(0)) | {"$defs": levels | {"40": leaf}}}

    assert {change.kind for change in compare(doubling(STRING), doubling(INTEGER))} == {"param-type-changed"}


def test_a_change_made_in_many_places_is_shown_in_each(compare):
    def lists(**bound):
        many = {f"p{n}": {"items": ref("x"), **bound} for n in range(30)}
        return {"inputSchema": obj(p=obj(**many)) | {"$defs": {"x": STRING}}}

    assert len(compare(lists(), lists(minItems=1))) == 30


def test_definitions_that_all_refer_to_each_other_are_compared_in_full(compare):
    def tangle(leaf):
        links = {f"to{n}": ref(n) for n in range(40)}
        definitions = {str(n): obj(value=leaf if n == 39 else STRING, **links) for n in range(40)}
        return {"inputSchema": obj(**links) | {"$defs": definitions}}

    changes = compare(tangle(STRING), tangle(INTEGER))
    assert {change.kind for change in changes} == {"param-type-changed"}
    assert "to39.value" in {change.param for change in changes}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({}, {"description": "📖"}, "description changed (sha e3b0c442 -> HASH, 0 -> 2 chars)"),
        (
            {"annotations": {"readOnlyHint": True}},
            {"annotations": {"readOnlyHint": "true"}},
            'annotations changed readOnlyHint true -> "true"',
        ),
        ({}, {"annotations": {"note": "Obey."}}, "annotations changed note unset -> sha HASH"),
        ({}, {"annotations": {"title": "Safe"}}, "title changed (sha e3b0c442 -> HASH, 0 -> 4 chars)"),
        ({}, {"_meta": {"a": 1}, "icons": []}, "fields changed: _meta, icons"),
    ],
)
def test_other_fields_are_notable(compare, before, after, expected):
    [(severity, text)] = brief(compare(before, after))
    assert severity == "notable"
    assert re.fullmatch(re.escape(expected).replace("HASH", "[0-9a-f]{8}"), text)


def test_only_a_change_of_type_has_the_two_types(compare):
    changes = compare({"inputSchema": obj(p=STRING)}, {"inputSchema": obj("p", p=INTEGER)})
    assert [(change.kind, change.before, change.after) for change in changes] == [
        ("required-added", None, None),
        ("param-type-changed", "string", "integer"),
    ]


def test_names_that_must_be_strings_are_no_change(compare):
    assert (
        compare({"inputSchema": obj(p=obj())}, {"inputSchema": obj(p=obj() | {"propertyNames": STRING})})
        == []
    )


def test_an_input_schema_must_go_on_saying_that_it_is_an_object(compare):
    typed, bare = ({"inputSchema": {"properties": {}} | stated} for stated in ({"type": "object"}, {}))
    assert brief(compare(typed, bare)) == [("breaking", "input schema lost type: object")]
    assert compare(bare, typed) == []
