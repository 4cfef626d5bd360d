"""Several APIs in one run: whose each exchange is, and what a contract with no host may claim."""

import json
import pickle
import random

import pytest

from builders import ENGINE, JSON, entry, har, judge, obj, operation
from wireproof import InputError, Report, validate
from wireproof_plugins.lib.run.api import Api
from wireproof_plugins.lib.run.api_reports import split_apis
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.functions import drift
from wireproof_plugins.lib.run.setup import Inputs, Setup

GATEWAY, ONE, TWO = "https://gateway.test", "http://one.test", "http://two.test"
GOOD, BAD = {"id": 1}, {"id": "one"}


def serving(*paths, server=None, **more):
    responses = {"200": {"description": "", "content": {JSON: {"schema": obj(id={"type": "integer"})}}}}
    items = {path: {"get": {"responses": responses}} for path in paths}
    return {"openapi": "3.0.3", "paths": items | more, **({"servers": [{"url": server}]} if server else {})}


@pytest.fixture
def fleet(tmp_path):
    """Judge entries against contracts. A pair is a contract and its configured server."""

    def judged(contracts, *entries, **options):
        apis = []
        for name, given in contracts.items():
            document, *servers = given if isinstance(given, tuple) else [given]
            (file := tmp_path / f"{name}.json").write_text(json.dumps(document))
            apis.append(Api(file, servers, name=name))
        (traffic := tmp_path / "traffic.har").write_text(json.dumps(har(*entries)))
        report = drift(apis, traffic, engine=ENGINE, **options)
        validate(stored := json.loads(json.dumps(report.to_json())), "report", "the report")
        assert Coverage.of(Report.from_json(stored)) == Coverage.of(report)
        return report

    return judged


def failures(report):
    return sorted((found.api, found.rule, found.operation) for found in report.failures)


def judged_counts(report):
    return {name: own.exchanges.judged for name, own in Coverage.of(report).apis.items()}


def unclaimed(report):
    return [(row.url, row.count, *row.candidates) for row in Coverage.of(report).unclaimed]


def test_the_longest_prefix_claims_a_call_whatever_the_operations(fleet):
    contracts = {
        "root": serving("/orders/health", "/ordersheet", server=GATEWAY),
        "orders": serving("/health", server=f"{GATEWAY}/orders"),
    }
    paths = "/orders/health", "/%6Frders/health", "/orders/items", "/ordersheet"
    report = fleet(contracts, *(entry(GATEWAY + path, answer=BAD) for path in paths))
    assert judged_counts(report) == {"orders": 3, "root": 1}
    assert failures(report) == [
        ("orders", "RQ-001", "GET /items"),
        ("orders", "RS-005", "GET /health"),
        ("root", "RS-005", "GET /ordersheet"),
    ]


def test_the_same_fault_has_other_ids_in_each_api(fleet):
    contracts = {name: (serving("/health"), f"{GATEWAY}/{name}") for name in ("orders", "billing")}
    report = fleet(contracts, *(entry(f"{GATEWAY}/{name}/health", answer=BAD) for name in contracts))
    assert len({name for found in report.failures for name in (found.id, found.check, found.cause)}) == 6


def test_unclaimed_traffic_is_listed_by_prefix_and_holds_no_value(fleet):
    paths = "/stock/items/7", "/stock/items/8", "/api/v2/users/9", "/zorblax/x", "/4111111111111111"
    calls = [entry(f"{GATEWAY}/orders/a", answer=GOOD), *(entry(GATEWAY + path) for path in paths)]
    contracts = {"orders": (serving("/a"), f"{GATEWAY}/orders")}
    report = fleet(contracts, *calls)
    listed = {url.removeprefix(GATEWAY): count for url, count in unclaimed(report)}
    assert listed == {"/stock": 2, "/api/v2/users": 1, "/*": 1, "/{id}": 1}
    assert (report.verdict, report.coverage["ignored"]["unclaimed"]) == ("PASS", 5)
    assert (f"{GATEWAY}/zorblax", 1) in unclaimed(fleet(contracts, *calls, show_names=True))


def test_a_contract_is_not_loaded_until_traffic_reaches_it(fleet):
    contracts = {"orders": (serving("/a"), ONE), "broken": ("no contract", TWO)}
    report = fleet(contracts, entry(f"{ONE}/a", answer=GOOD), entry(f"{GATEWAY}/a"))
    assert (judged_counts(report), split_apis(report)["broken"].verdict) == (
        {"broken": 0, "orders": 1},
        "INDETERMINATE",
    )
    with pytest.raises(InputError, match=r"broken\.json"):
        fleet(contracts, entry(f"{TWO}/a"))


def test_under_one_server_the_operations_decide_or_nothing_does(fleet):
    contracts = {name: serving(f"/{name}", "/health", server=GATEWAY) for name in ("orders", "users")}
    paths = "/orders", "/users", "/health", "/stock"
    calls = [*(entry(GATEWAY + path, answer=GOOD) for path in paths), entry(f"{GATEWAY}/users", "DELETE")]
    report = fleet(contracts, *calls)
    assert failures(report) == [("users", "RQ-004", "DELETE /users")]
    assert unclaimed(report) == [(f"{GATEWAY}/health", 1, "orders", "users"), (f"{GATEWAY}/stock", 1)]


def test_contracts_with_no_host_get_the_origins_that_their_own_operations_show(fleet):
    contracts = {name: serving(f"/{name}", "/health") for name in ("orders", "users")}
    urls = f"{ONE}/health", f"{ONE}/users/search", f"{ONE}/orders", f"{TWO}/users", f"{GATEWAY}/health"
    report = fleet(contracts, *(entry(url, answer=GOOD) for url in urls), entry(f"{TWO}/health", answer=BAD))
    assert failures(report) == [("orders", "RQ-001", "GET /users/search"), ("users", "RS-005", "GET /health")]
    assert judged_counts(report) == {"orders": 3, "users": 2}
    assert unclaimed(report) == [(f"{GATEWAY}/health", 1, "orders", "users")]


def test_an_unreadable_entry_leaves_every_api_incomplete_and_is_reported_once(fleet):
    contracts = {"orders": (serving("/a"), ONE), "users": (serving("/a"), TWO)}
    report = fleet(contracts, entry(f"{ONE}/a", answer=GOOD), entry(f"{TWO}/a", answer=GOOD), {"request": 1})
    assert [outcome.api for outcome in report.outcomes if outcome.rule == "COV-001"] == [""]
    assert {part.verdict for part in (report, *split_apis(report).values())} == {"INDETERMINATE"}


def test_a_callback_belongs_to_the_api_that_was_asked_for_it(fleet):
    hook = {"post": operation(requestBody={"content": {JSON: {"schema": obj(id={"type": "integer"})}}})}
    url = {"name": "url", "in": "query", "schema": {}}
    subscribe = {"post": operation(parameters=[url], callbacks={"done": {"{$request.query.url}": hook}})}
    contracts = {"orders": (serving(**{"/a": subscribe}), ONE), "users": (serving("/a"), TWO)}
    delivered = (entry(f"{GATEWAY}/{path}", "POST", sent=BAD) for path in ("hook", "other"))
    report = fleet(contracts, *delivered, entry(f"{ONE}/a?url={GATEWAY}/hook", "POST"))
    assert failures(report) == [("orders", "RQ-003", "POST callback done of POST /a")]
    assert (judged_counts(report)["orders"], unclaimed(report)) == (2, [(f"{GATEWAY}/other", 1)])


def test_traffic_that_nothing_claims_is_an_error_that_says_where_it_went(fleet):
    with pytest.raises(InputError, match=f"'servers': the traffic went to {GATEWAY}/stock"):
        fleet({"orders": (serving("/a"), ONE)}, entry(f"{GATEWAY}/stock/a"))


@pytest.mark.parametrize("seed", range(3))
def test_each_api_gets_the_findings_of_its_own_run_with_any_number_of_workers(tmp_path, seed):
    chance, apis = random.Random(seed), []
    for name, server in {"orders": ONE, "users": None, "items": f"{GATEWAY}/items", "files": None}.items():
        (file := tmp_path / f"{name}.json").write_text(
            json.dumps(serving(f"/{name}", "/health", server=server))
        )
        apis.append(Api(file, name=name))
    bases = {"orders": ONE, "users": TWO, "items": f"{GATEWAY}/items", "files": "http://files.test"}
    for name, base in bases.items():
        paths = [f"/{name}", *chance.choices([f"/{name}", "/health", "/search"], k=20)]
        calls = (entry(base + path, answer=chance.choice([GOOD, BAD])) for path in paths)
        (tmp_path / f"{name}.har").write_text(json.dumps(har(*calls)))
    captures = [tmp_path / f"{name}.har" for name in bases]
    whole = drift(apis, *captures, jobs=1, engine=ENGINE)
    assert drift(apis, *captures, jobs=2, engine=ENGINE) == whole
    for api, capture in zip(apis, captures, strict=True):
        alone, part = drift(api.contract, capture, engine=ENGINE), split_apis(whole)[api.name]
        assert {outcome.in_api(api.name) for outcome in alone.outcomes} == set(part.outcomes)
        assert alone.coverage == part.coverage
    sent = pickle.loads(pickle.dumps(Setup(Inputs(ENGINE, apis))))
    assert list(sent.apis) == list(bases)


@pytest.mark.parametrize("shared", ["/health", "/healthz", "/metrics", "/api/v1/version", "/"])
def test_a_contract_with_no_host_asks_about_a_service_that_shares_only_a_commonplace_path(shared):
    ours = entry(f"{ONE}/orders", answer=GOOD), entry(ONE + shared, answer=GOOD)
    report = judge(serving("/orders", shared), entry(TWO + shared, answer=BAD), entry(f"{TWO}/stock"), *ours)
    assert (report.failures, report.coverage["exchanges"]["judged"]) == ((), 2)
    assert report.coverage["suggested_servers"] == [TWO, ONE]


def calls_to(origin, *paths, **more):
    return [entry(origin + path, answer=GOOD, **more) for path in paths]


@pytest.mark.parametrize("ours", [["/orders"], ["/users"], ["/orders", "/users", "/new", "/old", "/all"]])
def test_a_contract_with_no_host_asks_about_a_service_that_shares_any_one_path(fleet, ours):
    contract = serving("/orders", "/users")
    calls = *calls_to(TWO, "/users", "/stock"), *calls_to(ONE, *ours)
    with pytest.raises(InputError, match=f"{TWO} may be another service.*GET /users.*--server {ONE}$"):
        judge(contract, *calls)
    with pytest.raises(InputError, match=f"apis.shop: .*give it 'servers', such as {ONE}$"):
        fleet({"shop": contract}, *calls)
    assert judge(contract, *calls, servers=[ONE]).coverage["origins"] == [ONE]
    assert judge(contract, *calls, servers=[ONE, TWO]).coverage["origins"] == [ONE, TWO]


@pytest.mark.parametrize(
    "calls",
    [
        calls_to(TWO, "/a", "/stock", "/items", "/search"),
        [*calls_to(ONE, "/a", "/b", "/stock"), *calls_to(TWO, "/a", "/stock")],
        [*calls_to(ONE, "/a", "/b", "/c"), *calls_to(TWO, "/a", "/b", "/c", "/stock", "/items", "/search")],
        [*calls_to(ONE, "/a", "/b"), *calls_to(TWO, "/a"), *calls_to(TWO, "/stock", status=404)],
    ],
    ids=["alone", "the same drift", "many operations", "a path that is not served"],
)
def test_an_origin_that_has_drifted_is_still_judged(calls):
    report = judge(serving("/a", "/b", "/c"), *calls)
    assert TWO in report.coverage["origins"]
    assert "GET /stock" in report.coverage["unmatched"]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]"])
def test_the_spare_ports_of_a_test_server_are_one_service(host):
    calls = *calls_to(f"http://{host}:40001", "/a", "/b"), *calls_to(f"http://{host}:40002", "/a", "/stock")
    assert [found.rule for found in judge(serving("/a", "/b"), *calls).failures] == ["RQ-001"]


def test_a_commonplace_path_decides_where_there_is_nothing_to_choose_between():
    contract = serving("/orders", "/health")
    alone = judge(contract, entry(f"{ONE}/health", answer=BAD))
    assert [found.rule for found in alone.failures] == ["RS-005"]
    calls = [entry(TWO + path, answer=GOOD) for path in ("/health", "/stock")]
    with pytest.raises(InputError, match=f"only common paths.*--server {TWO}$"):
        judge(contract, *calls)
    assert [found.rule for found in judge(serving("/health"), *calls).failures] == ["RQ-001"]


@pytest.mark.parametrize(
    ("server", "path", "hint"),
    [
        (None, "/shop/items", f"{GATEWAY}/shop"),
        ("https://api.test/v1", "/shop/v1/items", f"{GATEWAY}/shop/v1"),
        ("https://api.test/v1", "/shop/items", f"{GATEWAY}/shop"),
        (None, "/zorblax/items", f"'{GATEWAY}/\\*'"),
        (None, "/tenants/4711/items", f"'{GATEWAY}/tenants/\\*'"),
    ],
)
def test_the_hint_has_the_prefix_of_a_gateway(server, path, hint):
    contract, call = serving("/items", server=server), entry(GATEWAY + path, answer=GOOD)
    with pytest.raises(InputError, match=f"--server {hint}$"):
        judge(contract, call)
    assert judge(contract, call, servers=[hint.strip("'").replace("\\", "")]).verdict == "PASS"
