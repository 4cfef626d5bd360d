"""Deep coverage names the properties, enum members and union branches that no exchange showed."""

import json

import pytest

from builders import ENGINE, accepting, answering, contract, entry, har, obj, operation, ref
from wireproof_plugins.api import analyze

TEXT = {"type": "string"}
PETS = {
    "Pet": {"oneOf": [ref("Cat"), ref("Dog"), {"type": "string"}]},
    "Cat": obj(["purrs"], purrs={}, name=TEXT, mood={"enum": ["calm", 0.1, 1, True]}, friend=ref("Pet")),
    "Dog": obj(["barks"], barks={}, name=TEXT),
}


@pytest.fixture
def deep(tmp_path):
    def of(document, *entries, deep=True, jobs=1):
        """Each entry has a capture of its own, so that workers can share them."""
        (tmp_path / "openapi.json").write_text(json.dumps(document))
        captures = [tmp_path / f"{number}.har" for number in range(len(entries))]
        for file, one in zip(captures, entries, strict=True):
            file.write_text(json.dumps(har(one)))
        return analyze(tmp_path / "openapi.json", *captures, deep=deep, jobs=jobs, engine=ENGINE)

    return of


def never(coverage):
    return [coverage[kind]["never_exercised"] for kind in ("properties", "enum_members", "branches")]


def test_a_property_counts_only_in_the_branch_that_is_taken(deep):
    document = answering({"type": "array", "items": ref("Pet")}, schemas=PETS)
    entries = entry(answer=[{"purrs": 1, "name": "a", "mood": 0.1}]), entry(answer=[{"purrs": 1, "mood": 1}])
    coverage = deep(document, *entries)
    assert never(coverage) == [
        ["Cat.friend", "Dog.barks", "Dog.name"],
        ['Cat.mood = "calm"', "Cat.mood = true"],
        ["Pet as Dog", "Pet as string (branch 3)"],
    ]
    assert (coverage["properties"]["declared"], coverage["properties"]["exercised"]) == (6, 3)
    assert deep(document, *entries[::-1], jobs=2) == coverage


def test_what_cannot_travel_in_a_direction_is_not_missed(deep):
    schema = obj(id={"readOnly": True}, pin={"writeOnly": True})
    assert never(deep(accepting(schema), entry(method="POST", sent={})))[0] == ["POST /a, body: pin"]
    assert never(deep(answering(schema), entry(answer={})))[0] == ["GET /a, status 200: id"]


def test_parameters_forms_and_maps(deep):
    size = {"enum": [1, 2], "type": "integer"}
    parameters = [
        {"name": name, "in": name, "schema": {"type": "array", "items": size} if name == "query" else size}
        for name in ("path", "query", "header", "cookie")
    ]
    document = contract({"/a/{path}": {"get": operation(parameters=parameters)}})
    coverage = deep(document, entry("/a/1?query=1&query=2", headers={"header": "1", "cookie": "cookie=2"}))
    assert never(coverage)[1] == [
        f"GET /a/{{path}}, {name} {name} = {member}"
        for name, member in (("cookie", 1), ("header", 2), ("path", 2))
    ]
    form = "application/x-www-form-urlencoded"
    sent = entry(method="POST", sent="size=2", headers={"content-type": form})
    assert never(deep(accepting(obj(size=size, note=TEXT), media=form), sent))[:2] == [
        ["POST /a, body: note"],
        ["POST /a, body: size = 1"],
    ]
    keyed = {"patternProperties": {"^x-": ref("Cat")}, "additionalProperties": ref("Dog")}
    coverage = deep(answering(keyed, schemas=PETS), entry(answer={"x-a": {"name": "a"}}))
    assert {"Cat.name", "Dog.name"} & set(never(coverage)[0]) == {"Dog.name"}


def test_a_body_that_cannot_be_read_is_counted(deep):
    bodies = "{", '{"a": "\\ud800"}', "[" * 200 + "]" * 200
    document = answering({"anyOf": [obj(a=TEXT)]})
    assert deep(document, *(entry(answer=body) for body in bodies))["unread_bodies"] == 3


def test_it_is_asked_for(deep):
    assert "properties" not in deep(answering(obj(a=TEXT)), entry(answer={}), deep=False)
