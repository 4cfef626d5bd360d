"""Text whose type depends on the alternative that it is in, or on its position."""

import pytest

from builders import accepting, contract, entry, findings, gist, judge, obj, operation, ref

FORM, XML = "application/x-www-form-urlencoded", "application/xml"
TYPES = [{"type": "integer"}, {"type": "string"}]
NAMES = [f"p{at}" for at in range(20)]
UNION = {
    "oneOf": [
        obj(
            ["kind"], kind={"const": kind}, **{name: TYPES[(at + shift) % 2] for at, name in enumerate(NAMES)}
        )
        for shift, kind in enumerate("ab")
    ]
}


def sent(schema, media, body, **more):
    call = entry("/a", "POST", sent=body, headers={"content-type": media})
    return judge(accepting(schema, "3.1.0", media, **more), call)


@pytest.mark.parametrize("kind", "ab")
def test_a_wide_form(kind):
    assert gist(sent(UNION, FORM, "&".join([f"kind={kind}", *(f"{name}=1" for name in NAMES)]))) == "PASS"


@pytest.mark.parametrize(("last", "faults"), [("1", []), ("x", [("integer at /*/p1", "string")])])
def test_a_long_list_has_only_its_true_faults(last, faults):
    item = "<item><kind>{}</kind><p1>{}</p1><p2>1</p2><p3>1</p3></item>".format
    items = [item(kind, 1) for kind in "ab" * 100] + [item("b", last)]
    report = sent({"type": "array", "items": UNION}, XML, f"<list>{''.join(items)}</list>")
    assert findings(report, "RQ-003") == faults


def test_unions_within_unions_do_not_multiply():
    schemas = {
        "Tree": {
            "oneOf": [
                branch | {"properties": branch["properties"] | {"next": ref("Tree")}}
                for branch in UNION["oneOf"]
            ]
        }
    }
    body = "<next><kind>a</kind><p0>1</p0>" * 30 + "<p2>x</p2>" + "</next>" * 30
    [(expected, _)] = findings(sent(ref("Tree"), XML, body, schemas=schemas), "RQ-003")
    assert expected.endswith("/next/p2")


def test_positions():
    pairs = {
        "name": "f",
        "in": "query",
        "explode": False,
        "schema": {"type": "array", "prefixItems": TYPES * 10},
    }
    document = contract({"/a": {"get": operation(parameters=[pairs])}}, "3.1.0")
    assert gist(judge(document, entry(f"/a?f={','.join('1' * 20)}"))) == "PASS"
