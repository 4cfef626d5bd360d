"""Bodies in XML and YAML, read as the JSON values that their schemas describe."""

import base64
from random import Random

import pytest

from builders import ENGINE, answering, entry, findings, gist, judge, obj, ref
from wireproof import View

INT, TEXT, FLAG = {"type": "integer"}, {"type": "string"}, {"type": "boolean"}
OK, BAD, DOUBT = "PASS", "RS-005", "INDETERMINATE"
XML, YAML = "application/xml", "application/yaml"
NIL = 'xmlns:i="http://www.w3.org/2001/XMLSchema-instance" i:nil="true"'
SCHEMAS = {
    "Tag": obj(["id"], id=INT) | {"xml": {"name": "Label"}},
    "Node": obj(n=ref("Node")),
    "Cat": obj(["lives"], lives=INT) | {"xml": {"name": "cat"}},
}


def xml(schema, **fields):
    return schema | {"xml": fields}


def array(items, **fields):
    return xml({"type": "array", "items": items}, **fields)


def needs(**properties):
    return obj(list(properties), **properties)


def answered(schema, body, media=XML, **headers):
    document = answering(schema, media=media, schemas=SCHEMAS)
    return judge(document, entry(answer=body, answer_headers={"content-type": media, **headers}))


@pytest.mark.parametrize(
    ("schema", "body", "right"),
    [
        (needs(a=INT, b=FLAG), "<r>\n <a> 1 </a><b>0</b></r>", OK),
        (needs(a=INT), "<r><a>x</a></r>", BAD),
        (needs(a=INT), "<r><a>1</a><a>2</a></r>", BAD),
        (needs(a=INT), '<r a="1"/>', BAD),
        (needs(a={**TEXT, "enum": ["<1>"]}), "<r><a><![CDATA[<1]]>&gt;</a></r>", OK),
        (needs(a={**TEXT, "format": "date"}), "<r><a>\n 2026-01-01\n</a></r>", OK),
        (needs(a=xml(INT, attribute=True)), '<r a="1"/>', OK),
        (needs(a=xml(INT, nodeType="attribute")), "<r><a>1</a></r>", BAD),
        (needs(a=xml({**INT, "nullable": True}, attribute=True)), "<r/>", OK),
        (needs(a=xml(INT, name="b")), "<r><b>1</b></r>", OK),
        (needs(a=xml(INT, name="b")), "<r><a>1</a></r>", BAD),
        (needs(a=xml(INT, nodeType="text"), b=xml(TEXT, attribute=True)), '<r b="">1</r>', OK),
        (needs(**{"#text": INT}), "<r>x</r>", BAD),
        (needs(a={**INT, "nullable": True}), f"<r><a {NIL}/></r>", OK),
        (needs(a=TEXT), f"<r><a {NIL}/></r>", BAD),
        (needs(a=array(INT)), "<r><a>1</a><b/><a>2</a></r>", OK),
        (needs(a=array(INT)), "<r/>", OK),
        (needs(a=array(xml(INT, name="n"))), "<r><n>1</n><n>x</n></r>", BAD),
        (needs(a=array(INT, wrapped=True)), "<r><a><a>1</a></a></r>", OK),
        (needs(a=array(INT, wrapped=True)), "<r/>", BAD),
        (needs(a=array(INT, nodeType="element")), "<r><a/></r>", OK),
        (needs(a=array(xml(INT, name="n"), wrapped=True, name="all")), "<r><all><n>1</n></all></r>", OK),
        (needs(a=array(xml(INT, name="n"), wrapped=True)), "<r><a><m>1</m></a></r>", BAD),
        (array(ref("Tag")), "<list><item><id>1</id></item></list>", OK),
        (array(ref("Tag")), "<list><Label/></list>", BAD),
        (needs(a=ref("Tag")), "<r><Label><id>1</id></Label></r>", OK),
        (needs(a=ref("Tag")), "<r><a><id>1</id></a></r>", OK),
        (needs(a=xml(ref("Tag"), name="b")), "<r><b><id>1</id></b></r>", OK),
        (ref("Tag"), "<Tag><id>1</id></Tag>", BAD),
        (xml(needs(a=INT), namespace="urn:a"), '<p:r xmlns:p="urn:a"><a>1</a></p:r>', OK),
        (xml(needs(a=INT), namespace="urn:a"), '<r xmlns="urn:b"><a>1</a></r>', BAD),
        (needs(a=INT), '<r xmlns="urn:a" xmlns:q="urn:q"><q:a>x</q:a><a>1</a></r>', OK),
        (needs(a=xml(INT, namespace="urn:q")), "<r><a>1</a></r>", BAD),
        (obj(a=INT) | {"additionalProperties": False}, "<r><b/></r>", BAD),
        ({"type": "object", "additionalProperties": INT}, "<r><b>1</b></r>", OK),
        ({"oneOf": [needs(a=INT), needs(b=TEXT)]}, "<r><b>1</b></r>", OK),
        ({"oneOf": [needs(a=INT), needs(a=xml(INT, attribute=True))]}, '<r a="1"/>', DOUBT),
        (needs(pet={"oneOf": [ref("Cat"), ref("Tag")]}), "<r><cat><lives>9</lives></cat></r>", DOUBT),
        (INT, "<n>1</n>", OK),
        (obj(a=INT), "<r>text</r>", BAD),
        (obj(a=INT), '\ufeff<?xml version="1.0" encoding="UTF-16"?><r/>', OK),
        (obj(a=INT), "<r>", BAD),
        (obj(a=INT), "<r>&nbsp;</r>", BAD),
        (obj(a=INT), "<p:r/>", DOUBT),
        (obj(a=INT), '<!DOCTYPE r [<!ENTITY n "1">]><r><a>&n;</a></r>', DOUBT),
        (ref("Node"), "<n>" * 100 + "</n>" * 100, OK),
        (ref("Node"), "<n>" * 101 + "</n>" * 101, DOUBT),
        pytest.param(ref("Node"), "<n>" * 100_000 + "</n>" * 100_000, DOUBT, id="very deep"),
    ],
)
def test_xml(schema, body, right):
    assert gist(answered(schema, body)) == right


def test_xml_findings_are_in_the_terms_of_the_schema():
    schema = xml(obj(tags=array(ref("Tag"), wrapped=True)), name="crate")
    report = answered(schema, "<box><tags><t><id>x</id><colour>red</colour></t></tags></box>")
    assert findings(report, "RS-005") == [
        ("integer at /tags/*/id", "string"),
        ("the element <crate>", "<box>"),
    ]
    assert findings(report, "RS-008") == [("only listed properties", "a string at /tags/*/colour")]


def test_xml_is_read_in_the_encoding_that_it_declares():
    data = '<?xml version="1.0" encoding="ISO-8859-1"?><r><a>\u00e9</a></r>'.encode("latin-1")
    exchange = entry(answer="x" * len(data), answer_headers={"content-type": XML})
    exchange["response"]["content"] |= {"text": base64.b64encode(data).decode(), "encoding": "base64"}
    assert gist(judge(answering(needs(a={"enum": ["\u00e9"]}), media=XML), exchange)) == OK


@pytest.mark.parametrize(("media", "body"), [(XML, "<r><a>1</a>"), (YAML, "a: 1\n")])
def test_a_cut_body_proves_nothing(media, body):
    exchange = entry(answer=body + " " * 500, answer_headers={"content-type": media})
    exchange["response"]["content"]["text"] = body
    assert gist(judge(answering(needs(b=INT), media=media), exchange)) == DOUBT


ALIASES = "a0: &a0 [word]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("body", "right"),
    [
        ("a: 1\r\nb: no\r\n", OK),
        ("\ufeff---\nx: &n 1\na: *n\nb: 2026-01-01\n...\n", OK),
        ('{"a": 1}', OK),
        ("a: '1'", BAD),
        ("", BAD),
        ("a: [1", BAD),
        ("a:\n\tb: 1", BAD),
        ("a: 1\nb: |\n \tx\n", DOUBT),
        ("a: 1\n---\na: 2\n", DOUBT),
        ("a: .inf", DOUBT),
        ("? [a]\n: 1", DOUBT),
        pytest.param(ALIASES, DOUBT, id="aliases"),
        pytest.param("a: " + "[" * 150 + "]" * 150, DOUBT, id="deep"),
        pytest.param("a: " + "[" * 100_000 + "]" * 100_000, DOUBT, id="very deep"),
    ],
)
def test_yaml(body, right):
    assert gist(answered(obj(["a"], a=INT, b=TEXT), body, YAML)) == right


@pytest.mark.parametrize(
    ("media", "body"),
    [
        (XML, '<r id="1" xmlns="urn:a"><a>1</a><tags><n>2</n></tags><Label><id>3</id></Label></r>'),
        (YAML, "id: 1\na: 1\ntags:\n- 2\nt: {id: 3}\n"),
    ],
)
def test_a_mangled_body_gives_a_report_that_holds_none_of_it(media, body):
    sentinel, random = "zq7Sentinel41x9", Random(1)
    tags = array(xml(INT, name="n"), wrapped=True)
    schema = xml(
        needs(id=xml(INT, attribute=True), a=INT, tags=tags, t=ref("Tag")), name="r", namespace="urn:a"
    )
    pieces = [
        sentinel,
        f"<{sentinel}/>",
        f' {sentinel}="{sentinel}"',
        f"\n{sentinel}: 1\n",
        *"<>&*!:[\0\ud800",
        "",
    ]
    bodies = [body.replace(old, new) for old, new in (("<r", f"<{sentinel}"), ("urn:a", sentinel))]
    bodies[0] = bodies[0].replace("</r", f"</{sentinel}")
    for at in random.choices(range(len(body)), k=400):
        bodies.append(body[:at] + random.choice(pieces) + body[at + random.randrange(2) :])
    exchanges = (entry(answer=body, answer_headers={"content-type": media}) for body in bodies)
    report = judge(answering(schema, media=media, schemas=SCHEMAS), *exchanges)
    assert len(report.findings) > 5
    assert not any(sentinel in render(report, View(verbose=True)) for render in ENGINE.formats.values())
