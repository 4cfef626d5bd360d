"""Each fault is found once, where it is written. The pack's own faults cover the plain cases."""

import pytest

from builders import JSON, accepting, answering, contract, obj, operation, ref
from wireproof_plugins.builtin.lint.run import judge_contract, lint_rulebook
from wireproof_plugins.lib.openapi.sources import ContractSource

INTEGER = {"type": "integer"}
HOUSE = """
rule HOUSE-001 low must on contract_operation "operationId is not camelCase, or no 4xx is declared"
  spec     "House style"
  require  matches(operation_id ?? "", '[a-z][A-Za-z]*') and any(starts_with(each, "4") for each in statuses)
  expected "both"
  observed "{operation_id}"
  fix      "Add them"
  fault    drop paths

rule HOUSE-002 low must on contract_property "Property has no description"
  spec     "House style"
  about    "{path}"
  require  description != none
  expected "a description"
  observed "none"
  fix      "Add one"
  fault    drop paths

rule HOUSE-003 low must on contract_parameter "Number has no format"
  spec     "House style"
  about    "{name}"
  require  format != none or "number" not in types
  expected "a format"
  observed "none"
  fix      "Add one"
  fault    drop paths

rule HOUSE-004 low must on contract_response "Response has no description"
  spec     "House style"
  about    "{status}"
  require  description != none
  expected "a description"
  observed "none"
  fix      "Add one"
  fault    drop paths
"""


@pytest.fixture
def lint(engine, saved):
    return lambda document, *packs: judge_contract(
        lint_rulebook(engine, packs), ContractSource.of(saved("api.json", document))
    )


def having(**components):
    return contract({"/a": {"get": operation()}}, components=components)


def by_path(*keys):
    def item(key, method):
        name = key.partition("{")[2].rstrip("}")
        return {
            method: operation(
                parameters=[{"name": name, "in": "path", "schema": INTEGER if name == "id" else {}}]
            )
        }

    return contract({key: item(key, method) for key, method in keys})


def exemplified(schema, example, media=JSON):
    return accepting(schema, media=media, examples={"one": {"value": example}})


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        (having(schemas={"Unused": obj(a=ref("Lost"))}), [("CT-001", "FAIL", "/Unused/properties/a/$ref")]),
        (having(schemas={"A": {"$ref": "https://example.com/a.json"}}), [("CT-001", "WARN", "/A/$ref")]),
        (having(schemas={"A": {"example": {"$ref": "#/data"}}}), []),
        (having(responses={"A": {"$ref": "#/components/responses/A"}}), [("CT-001", "FAIL", "/A/$ref")]),
        (
            contract({"/a": {"get": {"responses": {"default": {"$ref": "#/lost"}}}}}),
            [("CT-001", "FAIL", "/default/$ref")],
        ),
        (
            contract({"/a": {"get": operation(parameters=[{"$ref": "#/lost"}])}}),
            [("CT-001", "FAIL", "/0/$ref")],
        ),
        (
            contract({"/a": {"get": operation(parameters=[{"in": "query"}])}}),
            [("CT-002", "FAIL", "/parameters/0")],
        ),
        (answering({"pattern": "("}), [("CT-002", "FAIL", "/pattern")]),
        (answering({}, media="json"), [("CT-002", "FAIL", "/content/json")]),
        (
            contract(
                {"/a": {"get": operation(produces=[f"{JSON}, text/xml"])}}, "2.0", consumes=[JSON, "form"]
            ),
            [("CT-002", "FAIL", "/consumes/1"), ("CT-002", "FAIL", "/get/produces/0")],
        ),
        (having(securitySchemes={"a": {"type": "apiKey"}}), [("CT-002", "FAIL", "/a")]),
        (
            answering(ref("A"), schemas={"A": INTEGER | {"minimum": 2, "maximum": 1}}),
            [("CT-003", "FAIL", "/A/minimum")],
        ),
        (
            contract({path: {"get": operation()} for path in ("/a", "/b")}, security=[{"k": []}]),
            [("CT-004", "FAIL", "/0/k")],
        ),
        (
            contract(
                {
                    "/a": {
                        "get": operation(parameters=[{"name": "n", "in": "query", "default": "x"} | INTEGER])
                    }
                },
                "2.0",
            ),
            [("CT-005", "FAIL", "/default")],
        ),
        (exemplified(INTEGER, "a"), [("CT-006", "WARN", "/one/value")]),
        (exemplified(obj(["a"]), '{"a": 1}'), []),
        (exemplified(obj(["a"]), "<a/>", "application/xml"), []),
        (exemplified(obj(["a", "b"], a={"readOnly": True}, b={"writeOnly": True}), {}), []),
        (by_path(("/a/{id}", "get"), ("/a/{name}", "get")), [("CT-008", "FAIL", "/get")]),
        (by_path(("/a/{id}", "get"), ("/a/{name}", "put")), [("CT-008", "WARN", "/put")]),
        (by_path(("/a/{id}", "get"), ("/b/{name}", "get")), []),
    ],
)
def test_faults(lint, document, expected):
    # These small contracts leave out required fields and schemas, which test_structure.py is about.
    findings = [finding for finding in lint(document).findings if finding.rule not in ("CT-012", "CT-019")]
    assert [(finding.rule, finding.verdict) for finding in findings] == [wanted[:2] for wanted in expected]
    assert all(
        finding.contract.pointer.endswith(it[2]) for finding, it in zip(findings, expected, strict=True)
    )


def test_a_fault_in_another_file_has_its_line_there(lint, saved):
    part = saved("part.json", obj(a={"type": "int"}))
    [found] = [found for found in lint(answering({"$ref": "part.json"})).findings if found.rule == "CT-002"]
    assert (found.contract.file, found.contract.line) == (str(part), 5)


def test_a_pack_of_data_can_hold_a_house_style(lint, saved, tmp_path):
    baselines = {"only": {"pipeline": "contract", "file": "baseline.json"}}
    saved(
        "house/pack.yaml",
        {"name": "house", "version": "1.0.0", "description": "Style.", "baselines": baselines},
    )
    (tmp_path / "house/house.rules").write_text(HOUSE)
    document = answering(
        ref("A"), schemas={"A": obj(a={"type": "array", "items": obj(b={})} | {"description": "A"})}
    )
    document["paths"]["/a"]["get"]["parameters"] = [{"name": "n", "in": "query", "schema": INTEGER}]
    document["paths"]["/b"] = {"get": {"operationId": "getB", "responses": {"404": {"description": "None"}}}}
    assert [
        (finding.rule, finding.operation, finding.about)
        for finding in lint(document, tmp_path / "house").findings
    ] == [
        ("HOUSE-001", "GET /a", ""),
        ("HOUSE-002", "A", "a[].b"),
        ("HOUSE-003", "GET /a", "n"),
        ("HOUSE-004", "GET /a", "200"),
    ]
