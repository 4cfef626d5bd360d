"""Each fault is found once, where it is written. The pack's own faults cover the plain cases."""

import json
import subprocess
import sys
from collections import Counter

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


def found_at(report):
    """The findings, but for the `info` that these contracts lack."""
    return sorted((each.rule, each.contract.pointer) for each in report.findings if each.contract.pointer)


@pytest.mark.parametrize(
    ("schema", "rule", "place"),
    [
        (INTEGER | {"example": "one"}, "CT-006", "/example"),
        (INTEGER | {"default": "one"}, "CT-005", "/default"),
        (INTEGER | {"minimum": 2, "maximum": 1}, "CT-003", "/minimum"),
        (INTEGER | {"maximun": 1}, "CT-007", "/maximun"),
        ({"pattern": "("}, "CT-002", "/pattern"),
        (ref("Lost"), "CT-001", "/$ref"),
    ],
)
def test_each_copy_of_a_wrong_schema_is_reported_at_its_own_place(lint, schema, rule, place):
    report = lint(having(schemas={name: obj(list={"type": "array", "items": schema}) for name in "AB"}))
    assert [found for found in found_at(report) if found[0] == rule] == [
        (rule, f"/components/schemas/{name}/properties/list/items{place}") for name in "AB"
    ]


def test_a_file_inside_a_value_is_found_after_one_that_is_a_whole_response(lint):
    whole = {"responses": {"200": {"description": "", "schema": {"type": "file"}}}}
    inside = {"responses": {"200": {"description": "", "schema": obj(a={"type": "file"})}}}
    report = lint(contract({"/a": {"get": whole}, "/b": {"get": inside}}, "2.0"))
    assert found_at(report) == [("CT-013", "/paths/~1b/get/responses/200/schema/properties/a/type")]


def test_a_schema_that_leads_back_to_itself_is_no_copy_of_one_that_leads_to_it(lint):
    report = lint(having(schemas={name: {"not": ref("B")} for name in "AB"}))
    assert found_at(report) == [("CT-002", "/components/schemas/B")]


def test_the_same_reference_is_followed_from_each_id(lint):
    def within(host):
        return {"$id": f"https://{host}/outer", "properties": {"a": {"$ref": "inner", "examples": [1]}}}

    schemas = {
        "A": within("a.test"),
        "B": within("b.test"),
        "C": {"$id": "https://a.test/inner", "type": "integer"},
        "D": {"$id": "https://b.test/inner", "type": "string"},
    }
    report = lint(contract({}, "3.1.0", components={"schemas": schemas}))
    assert found_at(report) == [("CT-006", "/components/schemas/B/properties/a/examples/0")]


def test_schemas_that_differ_only_in_annotations_keep_their_own_findings(lint):
    schemas = {
        "A": INTEGER | {"description": "One", "example": 1, "default": 1},
        "B": INTEGER | {"description": 2, "example": 1, "default": 1},
        "C": INTEGER | {"description": "Three", "example": 1.5, "default": 1},
        "D": INTEGER | {"description": "Four", "example": 1, "default": [1]},
    }
    assert sorted(found_at(lint(having(schemas=schemas)))) == [
        ("CT-005", "/components/schemas/D/default"),
        ("CT-006", "/components/schemas/C/example"),
        ("CT-013", "/components/schemas/B/description"),
    ]


def test_an_example_that_is_written_out_excuses_only_its_copies(lint):
    written_out = {"name": "a", "in": "query", "schema": INTEGER, "example": "1"}
    wrong = written_out | {"example": "one"}
    report = lint(having(parameters={"A": written_out, "B": wrong, "C": written_out, "D": wrong}))
    assert sorted(found_at(report)) == [("CT-006", f"/components/parameters/{name}/example") for name in "BD"]


def test_an_example_may_lack_a_property_that_another_file_marks_as_write_only(lint, saved):
    saved("secret.json", {"type": "string", "writeOnly": True})
    user = obj(password={"$ref": "secret.json"}) | {"required": ["password"], "example": {}}
    assert found_at(lint(having(schemas={"User": user}))) == []


@pytest.mark.parametrize("escape", [r"\u004f", r"\x4F", r"\U0000004f"])
def test_a_keyword_may_be_spelt_with_an_escape(engine, tmp_path, escape):
    user = obj(password={"type": "string", "writeOnly": True}) | {"required": ["password"], "example": {}}
    text = json.dumps(having(schemas={"User": user})).replace("writeOnly", f"write{escape}nly")
    (file := tmp_path / "api.yaml").write_text(text)
    assert found_at(judge_contract(lint_rulebook(engine), ContractSource.of(file))) == []


def test_the_command_gives_the_same_findings_on_a_contract_that_takes_more_processes(lint, saved):
    fields = {f"field{number}x": INTEGER | {"example": 1} for number in range(100)}
    schemas = {f"S{number}x": obj(**fields, wrong=INTEGER | {"example": "one"}) for number in range(100)}
    limit = {"name": "limit", "in": "query", "style": "label", "schema": INTEGER, "example": []}
    paths = {f"/p{number}x/{{id}}": {"get": operation(parameters=[limit])} for number in range(300)}
    info = {"title": "Large", "version": "1", "description": "a" * (4 << 20)}
    report = lint(document := contract(paths, info=info, components={"schemas": schemas}))
    command = [sys.executable, "-m", "wireproof", "lint", saved("api.json", document), "--json"]
    printed = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    counts = Counter(found.rule for found in report.findings)
    assert (counts["CT-002"], counts["CT-006"], counts["CT-009"]) == (300, 400, 300)
    assert printed["findings"] == json.loads(json.dumps(report.to_json()["findings"]))
