"""Which operation a URL calls."""

import pytest

from builders import contract, entry, gist, judge, operation
from wireproof import InputError

MULTI = operation(parameters=[{"name": "rest", "in": "path", "x-multi-segment": True}])
PATHS = {
    "/": {"get": operation()},
    "/files/{name}": {"get": operation()},
    "/files/{name}.{kind}": {"get": operation()},
    "/files/{name}.tar.gz": {"get": operation()},
    "/files/latest": {"get": operation()},
    "/files/upload": {"post": operation()},
    "/files/{name}/lines": {"get": operation()},
    "/files/latest/size": {"get": operation()},
    "/slash/": {"get": operation()},
    "/caf\u00e9": {"get": operation()},
    "/tree/{rest}": {"get": MULTI},
    "/tree/{rest}/blame": {"get": MULTI},
}


def called(report):
    return [row["operation"] for row in report.coverage["by_operation"]]


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("https://api.test", "/"),
        ("https://user:pw@API.test:443/files/a#part", "/files/{name}"),
        ("/files/latest", "/files/latest"),
        ("/files/l%61test", "/files/latest"),
        ("/files/upload", "/files/{name}"),
        ("/files/a.b.json", "/files/{name}.{kind}"),
        ("/files/a.tar.gz", "/files/{name}.tar.gz"),
        ("/files/latest/lines", "/files/{name}/lines"),
        ("/files/a%2Fb/lines", "/files/{name}/lines"),
        ("/caf%C3%A9", "/caf\u00e9"),
        ("/slash/", "/slash/"),
        ("/tree/", "/tree/{rest}"),
        ("/tree/a/b", "/tree/{rest}"),
        ("/tree/a/b/blame", "/tree/{rest}/blame"),
        ("/slash", None),
        ("/files/a/", None),
        ("/files/", None),
        ("/Files/a", None),
    ],
)
def test_paths(url, path):
    report = judge(contract(PATHS), entry(url))
    assert (called(report), gist(report)) == (([f"GET {path}"], "PASS") if path else ([], "RQ-001"))


@pytest.mark.parametrize(
    ("path", "style", "url", "right"),
    [
        ("/{id}-{slug}", "simple", "/7-my-post", "PASS"),
        ("/{slug}-{id}.json", "simple", "/my-post-7.json", "PASS"),
        ("/{id}-{slug}", "simple", "/my-7-post", "RQ-003"),
        ("/a{id}{slug}", "matrix", "/a;id=7;slug=post", "PASS"),
    ],
)
def test_a_segment_is_divided_as_its_schemas_ask(path, style, url, right):
    parameters = [
        {"name": name, "in": "path", "style": style, "schema": {"type": kind}}
        for name, kind in (("id", "integer"), ("slug", "string"))
    ]
    assert gist(judge(contract({path: {"get": operation(parameters=parameters)}}), entry(url))) == right


@pytest.mark.parametrize(
    ("paths", "right"),
    [
        ({"/{id}": {"get": operation()}, "/{name}": {"get": operation()}}, "INDETERMINATE"),
        ({"/{id}": {"put": operation()}, "/{name}": {"get": operation()}}, "PASS"),
        ({"/a": {}}, "RQ-004"),
        ({"/a": {}, "/{id}": {"get": operation()}}, "PASS"),
        (
            {"/a": {"get": {"responses": {"$ref": "#/paths/~1b/get/responses"}}}, "/b": {"get": operation()}},
            "PASS",
        ),
    ],
)
def test_odd_path_items(paths, right):
    assert gist(judge(contract(paths), entry())) == right


def served(servers, /, *urls, **options):
    return judge(contract({"/a": {"get": operation()}}, servers=servers), *map(entry, urls), **options)


def variables(url, **defaults):
    return [{"url": url, "variables": {name: {"default": value} for name, value in defaults.items()}}]


@pytest.mark.parametrize(
    ("servers", "url"),
    [
        ([{"url": "https://api.test/v1/"}], "/v1/a"),
        ([{"url": "https://api.test"}, {"url": "https://api.test/v1"}], "/v1/a"),
        ([{"url": "https://api.test/v1"}, {"url": "https://api.test"}], "/a"),
        ([{"url": "//api.test"}], "http://api.test/a"),
        ([{"url": "api.test/v1"}], "/v1/a"),
        ([{"url": "./v1"}], "/v1/a"),
        ([{"url": "v1.0"}], "/v1.0/a"),
        ([], "/a"),
        ([{"url": "https://b\u00fccher.test"}], "https://xn--bcher-kva.test/a"),
        (variables("https://{tenant}.api.test", tenant="demo"), "https://acme.api.test/a"),
        (variables("https://api.test:{port}", port="8443"), "/a"),
        (variables("{scheme}://api.test/{version}", scheme="http", version="v1"), "/v2/a"),
        (variables("https://api.test{base}", base="/api/v1"), "/api/v1/a"),
        (variables("{root}/v1", root="https://other.test"), "/v1/a"),
        ([{"url": "http://[::1]:8080"}], "http://[::1]:8080/a"),
    ],
)
def test_servers(servers, url):
    assert called(served(servers, url)) == ["GET /a"]


@pytest.mark.parametrize("servers", [[{"url": "/"}], variables("https://{host}", host="example.test")])
def test_an_open_origin_is_the_apis_only_where_an_operation_is_called(servers):
    report = served(servers, "/b", "https://cdn.test/c", "/a")
    assert [found.operation for found in report.failures] == ["GET /b"]
    assert (report.coverage["origins"], report.coverage["exchanges"]["ignored"]) == (["https://api.test"], 1)


def test_a_base_path_ends_at_a_slash():
    assert served([{"url": "https://api.test/v1"}], "/v1/a", "/v10/a").coverage["exchanges"]["ignored"] == 1


@pytest.mark.parametrize("url", ["https://api.test/v1", "/v1"])
def test_ignored_exchanges_are_counted_by_reason(url):
    others = ["https://cdn.test/v1/b", "https://cdn.test/b", "/health", "data:text/plain,a", "/v1/a", "/v1/b"]
    entries = [entry("wss://api.test/v1/a", status=101), entry("https://api.test:443", "CONNECT")]
    document = contract({"/a": {"get": operation()}}, servers=[{"url": url}])
    coverage = judge(document, *entries, *map(entry, others)).coverage
    reasons = {"other_origin": 2, "outside_base_path": 1, "websocket": 1, "tunnel": 1, "not_http": 1}
    reasons |= dict.fromkeys(("asset", "by_config", "not_a_request", "refused_by_proxy"), 0)
    assert (coverage["ignored"], coverage["exchanges"]["ignored"]) == (reasons, 6)


def test_traffic_under_no_server_names_the_option_that_then_works():
    servers = [{"url": "https://api.test/v1"}]
    with pytest.raises(InputError, match=r"try --server http://localhost:8000/v1$"):
        served(servers, "http://localhost:8000/v1/a")
    assert gist(served(servers, "http://localhost:8000/v1/a", servers=["http://localhost:8000/v1"])) == "PASS"


def test_swagger_base_path_with_no_host():
    document = {"swagger": "2.0", "basePath": "/v1", "paths": {"/a": {"get": operation()}}}
    assert called(judge(document, entry("/v1/a"))) == ["GET /a"]


def test_undeclared_paths_group_by_shape_and_keep_their_secrets():
    urls = [
        "/users/1041/keys",
        "/users/ada@mail.test/keys",
        "/users/xK9fQ2mZp7/keys",
        "/users/qwrtzpsdfg/keys",
    ]
    [found] = judge(contract(PATHS), *map(entry, urls)).failures
    assert (found.operation, found.count) == ("GET /users/{id}/keys", 4)


def test_a_word_is_masked_where_a_declared_path_has_a_variable():
    [found] = judge(contract(PATHS), entry("/files/alice/owners")).failures
    assert found.operation == "GET /files/{id}/owners"


def test_servers_beside_a_ref_leave_the_parameters_behind_it():
    item = {"get": operation(), "parameters": [{"name": "n", "in": "query", "required": True}]}
    paths = {"/a": {"$ref": "#/x-item", "servers": [{"url": "https://other.test"}]}}
    assert gist(judge(contract(paths, **{"x-item": item}), entry("https://other.test/a"))) == "RQ-002"


def test_an_unreadable_path_item_is_a_gap_and_never_drift():
    report = judge(
        contract({"/a": {"$ref": "gone.yaml"}, "/b": {"get": operation()}}), entry("/a"), entry("/b")
    )
    assert (report.verdict, [found.rule for found in report.findings]) == ("INDETERMINATE", ["COV-001"])


@pytest.mark.parametrize(
    ("declared", "status", "right"),
    [
        (["2xx"], 204, "PASS"),
        (["*"], 500, "PASS"),
        (["2XX", "x-note"], 404, "RS-003"),
        (["200 OK"], 200, "INDETERMINATE"),
        (["200", "failure"], 200, "PASS"),
        (["200", "failure"], 500, "INDETERMINATE"),
        ([], 200, "INDETERMINATE"),
    ],
)
def test_statuses(declared, status, right):
    document = contract({"/a": {"get": {"responses": {key: {} for key in declared}}}})
    assert gist(judge(document, entry(status=status))) == right


def test_a_refused_request_warns_and_its_response_is_still_judged():
    report = judge(contract({"/a": {"get": operation()}}), entry("/a?debug=1", status=400))
    seen = {found.rule: (found.verdict, found.reason) for found in report.findings if found.rule != "RS-001"}
    assert seen == {"RS-003": ("FAIL", None), "RQ-005": ("WARN", "the client was refused with a 4xx")}
