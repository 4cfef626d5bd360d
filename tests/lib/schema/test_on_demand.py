"""Compiling only what values reach changes no answer, and keeps the work in step with the contract."""

import json
from random import Random

import pytest

from builders import obj
from random_schemas import objects_in, schema, value
from wireproof import Unknown
from wireproof_plugins.lib.schema import compiled, on_demand
from wireproof_plugins.lib.schema.inspection import CLEAN, Inspectors
from wireproof_plugins.lib.schema.model import SchemaGathering, SchemaSearch, reachable_from, standalone


def ref(number):
    return {"$ref": f"#/$defs/{number}"}


def inspectors_of(roots, definitions):
    document = standalone(
        {"prefixItems": roots, "$defs": {str(at): body for at, body in enumerate(definitions)}}
    )
    return list(map(Inspectors("writeOnly").of, document.parts["prefixItems"]))


def ring(size, **last):
    return [obj(next=ref(at + 1)) for at in range(size - 1)] + [obj(next=ref(0), **last)]


def chain(length, innermost):
    return b'{"next":' * length + innermost + b"}" * length


@pytest.mark.parametrize("seed", range(2))
def test_stubs_change_no_answer(monkeypatch, seed):
    random = Random(seed)
    schemas = [schema(random, 2) for _ in range(40)]
    for at, body in enumerate(schemas):
        for part in list(objects_in(body))[1:]:
            if random.random() < 0.3:
                part.clear()
                part |= ref(random.randrange(at // 2 + 1))
    roots = [{"allOf": [ref(at)], "unevaluatedProperties": at % 2 == 0} for at in range(40)] + schemas
    texts = [json.dumps(value(random, 3)).encode() for _ in range(12)]
    answers = []
    for ahead in (0, 10**6):
        monkeypatch.setattr(on_demand, "AHEAD", ahead)
        answers.append([list(map(inspector.inspect, texts)) for inspector in inspectors_of(roots, schemas)])
    assert answers[0] == answers[1]
    assert {found.conforms for row in answers[0] for found in row} == {True, False}


@pytest.mark.parametrize("text", [b'{"name":"a"}', b'{"name":null}'])
def test_a_body_does_not_outline_all_the_schemas_that_reach_each_other(text):
    linked = [
        obj(name={"type": "string"}, a=ref(2 * at % 5000), b=ref((2 * at + 1) % 5000)) for at in range(5000)
    ]
    [inspector] = inspectors_of([ref(1)], linked)
    inspector.inspect(text)
    assert len(inspector.outline.outlines._known) < 2000


def test_the_text_compiled_grows_no_faster_than_schemas_that_all_reach_each_other(monkeypatch):
    sizes, original = [], compiled._compiled

    def counting(document, keywords):
        sizes[-1] += len(document)
        return original(document, keywords)

    monkeypatch.setattr(compiled, "_compiled", counting)
    monkeypatch.setattr(compiled, "_compiled_once", counting)
    for size in (40, 200):
        sizes.append(0)
        for inspector in inspectors_of([obj(next=ref(at)) for at in range(0, size, 4)], ring(size)):
            assert [breach.pointer for breach in inspector.inspect(chain(2, b"1")).breaches] == ["/next/next"]
    assert sizes[1] < 6 * sizes[0]


def test_an_integer_too_long_for_python_is_judged_beyond_a_stub(monkeypatch):
    monkeypatch.setattr(on_demand, "AHEAD", 0)
    [inspector] = inspectors_of([obj(a=ref(0))], [obj(b=ref(1)), obj(c={"type": "integer"})])
    assert inspector.is_clean(b'{"a":{"b":{"c":%b}}}' % (b"9" * 5000))


def test_a_definition_that_does_not_compile_is_noticed_however_far_away_it_is():
    [sound] = inspectors_of([ref(0)], ring(60, last={"const": "whole"}))
    [broken] = inspectors_of([ref(0)], ring(60, last={"const": "\ud800"}))
    for text in (chain(1, b"{}"), chain(59, b"{}")):
        assert sound.inspect(text) == CLEAN
        assert isinstance(broken.inspect(text).breaches, Unknown)


def test_searches_that_share_their_work_answer_as_separate_walks_do():
    random = Random(0)
    bodies = [
        obj(**{name: ref(random.randrange(40)) for name in "ab"[: random.randrange(3)]})
        | {"title": str(at % 9)}
        for at in range(40)
    ]
    gathering = SchemaGathering(lambda schema: schema.written.get("title", ""))
    search = SchemaSearch(lambda schema: schema.written.get("title") == "3")
    for inspector in inspectors_of(list(map(ref, range(40))), bodies):
        titles = {schema.written.get("title") for schema in reachable_from([inspector.schema])} - {None}
        assert gathering.under(inspector.schema) == tuple(sorted(titles))
        assert search.may_find(inspector.schema) == ("3" in titles)
