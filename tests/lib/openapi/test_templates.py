"""Keys of `paths` as generators write them, and twins."""

import json

import pytest

from builders import contract, entry, gist, judge, operation
from wireproof_plugins.lib.run.api import Api


def variable(name="v", **fields):
    return {"name": name, "in": "path", "required": True, "schema": {"type": "string"}, **fields}


def patterned(pattern, name="v"):
    return variable(name, schema={"type": "string", "pattern": pattern})


def needed(name, *values, place="query", **fields):
    schema = {"enum": list(values)} if values else {}
    return {"name": name, "in": place, "required": True, "schema": schema, **fields}


def document(parameters, **extra):
    return contract(
        {key: {"get": operation(parameters=declared)} for key, declared in parameters.items()}, **extra
    )


def outcome(document, *entries):
    """The path that is called, or else what is wrong."""
    report = judge(document, *entries)
    rows = report.coverage["by_operation"]
    return rows[0]["operation"].partition(" ")[2] if gist(report) == "PASS" else gist(report)


@pytest.mark.parametrize(
    ("key", "parameter", "calls", "misses"),
    [
        ("/f/{v+}", variable(), ["/f/a", "/f/a/b/"], ["/f", "/f/"]),
        ("/f/{v+}", variable("v+"), ["/f/a/b"], []),
        ("/f/{*v}", variable(), ["/f/a/b", "/f/", "/f"], ["/g/a"]),
        ("/f/{**v}", variable(), ["/f/a/b", "/f"], []),
        ("/f/**", variable(), ["/f/a/b", "/f"], []),
        ("/$default", variable(), ["/", "/a/b"], []),
        ("/f/{v*}", variable(), ["/f/a/b"], []),
        ("/f/{v...}", variable(), ["/f/a/b"], []),
        ("/f/{v:path}", variable(), ["/f/a/b"], []),
        ("/f/{v: .+}", variable(), ["/f/a/b"], ["/f/"]),
        ("/f/{v:[0-9]{3}}", variable(), ["/f/123"], ["/f"]),
        ("/f/{+v}:stop", variable(), ["/f/a/b:stop", "/f/a:stop"], ["/f/a/b:go"]),
        ("/f/{v=d/*}", variable(), ["/f/d/a", "/f/d%2Fa"], ["/f/e/a", "/f/d/a/b", "/f/a"]),
        ("/f/{v=d/*/c/**}:stop", variable(), ["/f/d/a/c/x/y:stop"], ["/f/d/a/c/x"]),
        ("/f/{v=*}/x", variable(), ["/f/a/x"], ["/f/a/b/x"]),
        ("/f/{v}:stop", patterned(r"^d\/[^/]+$"), ["/f/d/a:stop", "/f/d%2Fa:stop"], ["/f/e/a:stop"]),
        ("/f/{v}", patterned("[a-z]+(/[0-9]+)*"), ["/f/a", "/f/a/1/2"], ["/f/a/b"]),
        ("/f/{v}", patterned("^[a-z/]+$"), ["/f/a/b"], ["/f/a/1"]),
        ("/f/{v}", patterned(".+"), ["/f/a/b"], []),
        ("/f/{v}", patterned("[^/]+"), ["/f/a"], ["/f/a/b"]),
        ("/{v}/x", variable(**{"x-ms-skip-url-encoding": True}), ["/a/b/x", "//a/x", "/a/x"], ["/a/y"]),
        ("/f/{v}.txt", variable(**{"x-multi-segment": True}), ["/f/a/b.txt"], ["/f/a/b"]),
        ("/f{?page,size}", variable(), ["/f", "/f?page=1&size=2"], []),
        ("/f?kind=a{&page}", variable(), ["/f?kind=a&page=1", "/f"], []),
        ("/f?q={q}", variable(), ["/f?q=a"], []),
        ("/f#second", variable(), ["/f"], []),
    ],
)
def test_a_key_matches_what_its_generator_serves(key, parameter, calls, misses):
    seen = [outcome(document({key: [parameter]}), entry(url)) for url in calls + misses]
    assert seen == [key] * len(calls) + ["RQ-001"] * len(misses)


@pytest.mark.parametrize("key", ["/f/{v+}", "/f/{*v}", "/f/{v=a/*}", "/f/{v:.*}"])
def test_the_whole_value_is_judged(key):
    short = document({key: [variable(schema={"maxLength": 3})]})
    assert [outcome(short, entry(url)) for url in ("/f/a/b", "/f/a/bc")] == [key, "RQ-003"]


def test_a_pattern_that_a_single_segment_breaks_is_still_a_breach():
    assert outcome(document({"/f/{v}": [patterned("d/[^/]+")]}), entry("/f/a")) == "RQ-003"


TWINS = {
    "/c": [needed("limit")],
    "/c?beta=true": [],
    "/c?view": [],
    "/c?view=a": [],
    "/j/{id}": [],
    "/j/latest?full=1": [],
    "/#Action=Get": [needed("Action", "Get"), needed("Version", "1")],
    "/#Action=List": [needed("Action", "List"), needed("Version", "1"), needed("page")],
    "/b": [],
    "/b#acl": [needed("acl", True, allowEmptyValue=True)],
    "/h#1": [needed("X-Kind", "a", "b", place="header")],
    "/h#2": [needed("X-Kind", "c", place="header")],
    "/s{?name}": [needed("name")],
    "/s{?id}": [needed("id")],
    "/o{?name}": [],
    "/o{?id}": [],
    "/v/{v}": [patterned("docks/[^/]+")],
    "/v/{w}": [patterned("docks/[^/]+/crates/[^/]+", "w")],
    "/p/{v}": [patterned("^[0-9]+$")],
    "/p/{w}": [variable("w", schema={"enum": ["me"]})],
    "/n/{v}": [variable(schema={"type": "integer"})],
    "/n/{w}": [variable("w", schema={"type": "string", "format": "uuid"})],
    "/e/{v}": [variable(schema={"enum": ["a.b-c"]})],
    "/e/{v}?all": [variable(schema={"enum": ["a.b-c"]})],
    "/r": [],
    "/r/{id}": [],
    "/r/{*v}": [variable()],
}


@pytest.mark.parametrize(
    ("url", "right"),
    [
        ("/c?limit=1", "/c"),
        ("/c", "RQ-002"),
        ("/c?beta=true", "/c?beta=true"),
        ("/c?beta=false&limit=1", "RQ-005"),
        ("/c?view=a", "/c?view=a"),
        ("/c?view=b", "/c?view"),
        ("/c?view=a&beta=true", "INDETERMINATE"),
        ("/c?beta=REDACTED", "INDETERMINATE"),
        ("/j/latest", "/j/{id}"),
        ("/j/latest?full=1", "/j/latest?full=1"),
        ("/?Action=Get&Version=1", "/#Action=Get"),
        ("/?Action=List&Version=1", "RQ-002"),
        ("/?Action=Other&Version=1", "INDETERMINATE"),
        ("/b", "/b"),
        ("/b?acl", "/b#acl"),
        ("/h", "/h#1"),
        ("/s?id=1", "/s{?id}"),
        ("/o?id=1", "/o{?id}"),
        ("/o", "INDETERMINATE"),
        ("/v/docks/a", "/v/{v}"),
        ("/v/docks/a/crates/b", "/v/{w}"),
        ("/v/docks%2Fa%2Fcrates%2Fb", "/v/{w}"),
        ("/v/ships", "RQ-001"),
        ("/p/7", "/p/{v}"),
        ("/p/me", "/p/{w}"),
        ("/n/7", "/n/{v}"),
        ("/n/4be9cf4c-198e-43ef-93ed-47555f8f4240", "/n/{w}"),
        ("/n/seven", "INDETERMINATE"),
        ("/e/a.b-c?all", "/e/{v}?all"),
        ("/e/other?all", "RQ-003"),
        ("/r", "/r"),
        ("/r/a", "/r/{id}"),
        ("/r/a/b", "/r/{*v}"),
    ],
)
def test_twins(url, right):
    assert outcome(document(TWINS), entry(url, headers={"x-kind": "b"})) == right


def test_twins_that_take_other_media_types():
    media = {"/a": "application/json", "/a#stream": "image/*"}
    both = contract(
        {key: {"post": operation(requestBody={"content": {name: {}}})} for key, name in media.items()}
    )
    calls = (
        entry(method="POST", sent="1", headers={"content-type": media}) for media in ("image/png", "a/b")
    )
    assert [outcome(both, call) for call in calls] == ["/a#stream", "INDETERMINATE"]


def test_twins_stay_undecided_in_either_pack_when_the_header_was_not_recorded():
    call = entry("/h", status=500)
    call["request"]["headers"] = []
    for pack in ("request-drift", "response-drift"):
        assert gist(judge(document(TWINS), call, packs=[pack])) == "INDETERMINATE"


def test_the_router_lists_only_twins_that_nothing_tells_apart(tmp_path):
    (file := tmp_path / "a.json").write_text(json.dumps(document(TWINS | {"/j/{name}": []})))
    assert [(one.path, other.path) for one, other in Api(file).matcher.router.ambiguous_pairs()] == [
        ("/j/{id}", "/j/{name}")
    ]


def test_x_ms_paths_overload_paths():
    overload = {"x-ms-paths": document({"/a?op=b": [needed("op", "b")]})["paths"]}
    both = document({"/a": []}, **overload)
    assert [outcome(both, entry(url)) for url in ("/a", "/a?op=b")] == ["/a", "/a?op=b"]


def test_the_gateways_any_method_serves_the_methods_that_the_path_lacks():
    answer = {"200": {"content": {"application/json": {"schema": {"type": "object"}}}}}
    item = {"get": operation(), "x-amazon-apigateway-any-method": {"responses": answer}}
    calls = entry(), entry(method="HEAD"), entry(method="PUT", answer={}), entry(method="POST", answer=[])
    report = judge(contract({"/a": item}), *calls)
    assert [(found.operation, found.rule, found.count) for found in report.failures] == [
        ("ANY /a", "RS-005", 1)
    ]
    assert {row["operation"]: row["calls"] for row in report.coverage["by_operation"]} == {
        "GET /a": 1,
        "ANY /a": 3,
    }
