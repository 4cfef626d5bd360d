"""A report leads with kinds and causes, fits a few screens, and can be narrowed and written several times."""

import json
import re
from pathlib import Path

import click
import pytest

from builders import answering, contract, entry, har, judge, obj, operation, ref
from wireproof import InputError, Site
from wireproof_plugins.lib.command.causes import Digest
from wireproof_plugins.lib.openapi.site_names import name_of

TEXT = {"type": "string"}


def books(operations, properties):
    """A contract whose operations all answer with one schema, and traffic in which each property is null."""
    names = [f"field{number}" for number in range(properties)]
    get = answering(ref("Book"))["paths"]["/a"]["get"]
    get["responses"]["404"] = {}
    paths = [f"/books{number}" for number in range(operations)]
    schemas = {"Book": obj(**dict.fromkeys(names, TEXT))}
    document = contract({path: {"get": get} for path in paths}, components={"schemas": schemas})
    return document, *(entry(path, answer=dict.fromkeys(names) | {"extra": 1}) for path in paths)


@pytest.mark.parametrize(
    ("pointer", "name"),
    [
        ("/components/schemas/Issue/properties/closed_at/type", "Issue.closed_at"),
        ("/definitions/Issue/allOf/1/properties/labels/items/properties/name/enum", "Issue.labels[].name"),
        (
            "/definitions/properties/properties/items/properties/properties/type",
            "properties.items.properties",
        ),
        ("/components/schemas/Map/additionalProperties/type", "Map.*"),
        ("/components/schemas/Closed/additionalProperties", "Closed"),
        ("/components/responses/NotFound/content/a~1b/schema/properties/why", "response NotFound: why"),
        ("/paths/~1a/get/responses/200/headers/items/schema/type", "GET /a"),
        ("/paths/~1a/get/responses/200/schema/items/properties/id/type", "GET /a: [].id"),
        ("/properties/id/type", "pet.id"),
        ("/Owner/properties/id/type", "Owner.id"),
    ],
)
def test_a_place_has_the_contracts_own_name(pointer, name):
    assert name_of(Site("schemas/pet.yaml", pointer)).spelled("GET /a") == name


def test_kinds_are_worst_first_and_coverage_stands_apart():
    document, *entries = books(3, 2)
    digest = Digest.of(judge(document, *entries, entry("/books0", status=500)))
    assert [(kind.heading, kind.example.owner, len(kind.findings)) for kind in digest.kinds] == [
        ("Server error, and not a declared one", "server", 1),
        ("A null where the schema allows none", "contract or server", 6),
        ("Undocumented property returned", "contract or server", 3),
    ]
    assert [cause.statement for cause in digest.kinds[1].causes] == [
        f"Book.field{number} is null, in 3 operations" for number in (0, 1)
    ]
    assert digest.kinds[2].causes[0].name == "Book.extra"
    assert [kind.example.rule for kind in digest.unreached] == ["RS-001"]


@pytest.mark.parametrize(("status", "owner"), [(200, "contract or server"), (422, "client")])
def test_advice_is_for_whoever_must_act(status, owner):
    parameter = {"name": "n", "in": "query", "schema": {"type": "integer"}}
    document = contract({"/a": {"get": operation(parameters=[parameter])}})
    [found] = (
        outcome
        for outcome in judge(document, entry("/a?n=x", status=status)).findings
        if outcome.rule == "RQ-013"
    )
    assert (found.owner, "server refuse" in found.fix) == (owner, status == 200)


def test_the_text_fits_and_says_what_it_left_out(command):
    inputs = command.given(*books(3, 300))
    text = command("drift", *inputs).stdout
    assert len(text.splitlines()) <= 120
    assert text.startswith("FAIL: 900 failed (300 causes), 3 warnings (1 cause),")
    rows = re.findall(r"(?m)^  Book\..* \(line \d+\) \[RS-00\d-\w{12}\]$", text)
    assert f"{301 - len(rows)} causes are not listed" in text
    verbose = command("drift", *inputs, "-v").stdout
    assert all(
        outcome["id"] in verbose
        for outcome in json.loads(command("drift", *inputs, "--json").stdout)["findings"]
    )


@pytest.mark.parametrize("count", [2, 12])
def test_a_very_long_name_loses_its_middle(command, count):
    paths = [f"/{'x' * 20_000}{number}" for number in range(count + 2)]
    document = contract({path: {"get": operation()} for path in paths})
    inputs = command.given(document, *(entry(path, status=518) for path in paths[:count]))
    text = command("drift", *inputs).stdout
    assert max(map(len, text.splitlines())) <= 500
    assert len(re.findall(r"(?m)\[RS-003-\w{12}\]$", text)) == count
    assert "518" in text
    assert paths[0] in command("drift", *inputs, "-v").stdout


def test_files_of_one_name_are_two_causes_wherever_the_command_runs(command, monkeypatch):
    for folder in ("pet", "user"):
        Path(folder).mkdir()
        Path(folder, "schema.json").write_text(json.dumps(obj(name=TEXT), indent=1))
    paths = {
        f"/{name}": answering({"$ref": f"{name}/schema.json"})["paths"]["/a"] for name in ("pet", "user")
    }
    inputs = command.given(contract(paths), *(entry(path, answer={"name": None}) for path in paths))

    def causes(*files):
        found = json.loads(command("drift", *files, "--json").stdout)["findings"]
        return [(outcome["cause"], outcome["contract"]["line"]) for outcome in found]

    here = causes(*inputs)
    assert (len(set(here)), here[0][1]) == (2, 5)
    assert causes(*(Path(file).resolve() for file in inputs)) == here
    monkeypatch.chdir("pet")
    assert causes(*(f"../{file}" for file in inputs)) == here


@pytest.mark.parametrize(
    ("answer", "statement"),
    [
        ({"answer": {}}, "response Any, header X-Id is absent"),
        ({"answer_headers": {"x-id": "1"}}, "response Any came with no body"),
        ({"answer": "a", "answer_headers": {"x-id": "1", "content-type": "a/b"}}, "response Any came as a/b"),
        (
            {"answer": "a", "answer_headers": {"x-id": "1", "content-type": "*"}},
            'response Any came as "*", which is no media type',
        ),
    ],
)
def test_a_shared_response_is_one_cause_under_any_status(answer, statement):
    response = {"content": {"application/json": {"schema": obj()}}, "headers": {"X-Id": {"required": True}}}
    responses = {key: {"$ref": "#/components/responses/Any"} for key in ("200", "202")}
    document = contract(
        {"/a": {"get": {"responses": responses}}}, components={"responses": {"Any": response}}
    )
    [kind] = Digest.of(judge(document, *(entry(status=status, **answer) for status in (200, 202)))).kinds
    assert [(cause.statement, len(cause.outcomes)) for cause in kind.causes] == [(statement, 2)]


def test_a_finding_in_full_has_the_contracts_own_name(command):
    text = command("drift", *command.given(*books(1, 1))).stdout
    assert re.findall(r"contract  openapi.json:\d+ \((.*)\)", text) == ["Book.field0", "Book.extra"]


def test_a_coverage_finding_that_fails_is_among_the_failures(command):
    inputs = command.given(contract({"/a": {"get": {"responses": {"200": {}, "404": {}}}}}), entry())
    text = command("drift", *inputs).stdout
    assert ("0 warnings" in text, "never observed (RS-001): GET /a, status 404" in text) == (True, True)
    assert "FAIL RS-001" in command("drift", *inputs, "--strict").stdout


def test_ignored_exchanges_come_with_their_reasons(command):
    inputs = command.given(answering({}), entry(), entry("https://cdn.test/x"), entry("data:,x"))
    assert "2 ignored (1 to other origins, 1 not HTTP)" in command("drift", *inputs).stdout


def test_only_narrows_the_display_and_never_the_gate(command):
    inputs = command.given(*books(2, 2))
    whole = json.loads(command("drift", *inputs, "--json").stdout)
    first = whole["findings"][0]
    for name, count in [
        ("rs-008", 2),
        ("GET */books1", 4),
        (first["id"], 1),
        (first["cause"], 2),
        ("RS-5", 0),
    ]:
        result = command("drift", *inputs, "--json", "--only", name, "--report", "json=all.json")
        report = json.loads(result.stdout)
        assert (len(report["findings"]), report["verdict"], result.return_value) == (count, "FAIL", 1)
        assert report["gate"] == whole["gate"]
        assert json.loads(Path("all.json").read_text()) == whole
        assert ("is no rule, operation or id" in result.stderr) == (count == 0)
    for name in ("text", "markdown", "junit"):
        text = command("drift", *inputs, "--only", "RS-008", "--format", name).stdout
        assert ("still count 6 other findings" in text, "RS-005" in text) == (True, False)
    assert "<failure" in text


def test_each_format_goes_to_its_file(command):
    inputs = command.given(*books(1, 1))
    names = "text", "json", "sarif", "junit", "markdown"
    result = command("drift", *inputs, *(f"--report={name}=out.{name}" for name in names))
    assert result.stdout == Path("out.text").read_text()
    for name in names:
        assert Path(f"out.{name}").read_text() == command("drift", *inputs, "--format", name).stdout


@pytest.mark.parametrize(
    "flags",
    [
        ("--report", "json=traffic.har"),
        ("--report", "json=out", "--report", "sarif=./out"),
        ("--report", "json=out", "-o", "out"),
        ("--report", "json=out", "--write-baseline", "out"),
        ("--report", "json=wireproof.yaml"),
        ("--report", "jsno=out"),
        ("--report", "out"),
    ],
)
def test_a_report_file_that_cannot_be_right_is_refused_before_the_run(command, flags):
    command.given(*books(1, 1))
    Path("wireproof.yaml").write_text("{contract: openapi.json, traffic: traffic.har}")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    with pytest.raises((InputError, click.BadParameter)):
        command("drift", *flags)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_the_config_names_what_the_command_line_does_not(command):
    command.given(answering(TEXT), entry(answer=1))
    Path("good.json").write_text(json.dumps(har(entry(answer='"a"'))))
    Path("loose.json").write_text(json.dumps(answering({})))
    with pytest.raises(click.MissingParameter):
        command("drift")
    Path("ci").mkdir()
    Path("ci/w.yaml").write_text("{contract: ../openapi.json, traffic: [../traffic.har]}")
    statuses = {(): 1, ("good.json",): 0, ("good.json", "traffic.har"): 1, ("loose.json",): 0}
    assert {
        given: command("drift", *given, "--config", "ci/w.yaml").return_value for given in statuses
    } == statuses
    assert "1 exchange" in command("audit", "--pack", "http", "--config", "ci/w.yaml").stdout
    command("regress", "--config", "ci/w.yaml", "-o", "suite.json")
    assert "replayed" in command("replay", "suite.json", "--config", "ci/w.yaml").stdout
