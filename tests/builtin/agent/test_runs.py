"""Tools with a report: under a config, cut, paged and filtered."""

import json

import pytest

from shop import BAD_LIST, BAD_PRICE, BOOK, EXTRA, ONE, answer
from support import run
from wireproof import validate
from wireproof_plugins.builtin.agent.server import ToolServer
from wireproof_plugins.lib.tools.calls import call

FILES = {"contract": "openapi.yaml", "traffic": "traffic.har"}


@pytest.fixture
def ask(shop, engine, monkeypatch):
    monkeypatch.setenv("WIREPROOF_ROOTS", str(shop.folder))

    def asked(name, **arguments):
        result = call(engine, engine.tools[f"wireproof_{name}"], arguments)
        if not result.is_error:
            validate(
                json.loads(result.text), f"tools/wireproof_{name.replace('audit', 'drift')}.output", name
            )
        return result.payload

    return asked


def test_an_agent_sees_what_ci_sees(shop, ask):
    shop.accept([BAD_PRICE])
    shop.drift([BAD_PRICE, BAD_LIST, EXTRA])
    shop.write("wireproof.yaml", FILES | {"output": {"baseline": "known.json"}, "rules": {"RS-008": "must"}})
    seen, report = ask("drift"), json.loads(shop.run("drift", "--json").stdout)
    failures = {
        (finding["id"], finding["accepted"]) for finding in report["findings"] if finding["verdict"] == "FAIL"
    }
    assert {(finding["id"], finding["accepted"]) for finding in seen["violations"]} == failures
    assert [finding["accepted"] for finding in seen["violations"]] == [False, False, True]
    assert seen["gate"] == {"tripped": True, "why": "2 failures not in the baseline (--fail-on regressions)"}


def test_a_pack_is_added_to_those_of_the_config(shop, ask):
    shop.drift([BAD_PRICE, answer("/nowhere", {})])
    shop.write("wireproof.yaml", FILES | {"packs": ["response-drift"]})
    assert [finding["rule"] for finding in ask("drift", packs=["+cors"])["violations"]] == ["RS-005"]


def test_a_server_takes_the_config_that_it_was_started_with(shop, engine):
    shop.drift([BAD_PRICE])
    shop.write("ci/settings.yaml", {"rules": {"RS-005": "off"}})
    requests = [
        {"method": "initialize"},
        {"method": "tools/call", "params": {"name": "wireproof_drift", "arguments": FILES}},
    ]
    lines = "".join(json.dumps({"jsonrpc": "2.0", "id": 1, **request}) + "\n" for request in requests)
    result = run("mcp", "--config", "ci/settings.yaml", stdin=lines, cwd=shop.folder)
    assert json.loads(result.stdout.splitlines()[1])["result"]["structuredContent"]["violations"] == []


def test_pages_give_every_finding_once_with_the_worst_first(shop, ask):
    letters = "abcdefghijklmnop"
    shop.drift(
        [*(answer(f"{ONE}?{a}{b}=1", BOOK) for a in letters for b in letters[:8]), answer("/nowhere", {})]
    )
    first = ask("drift", **FILES)
    found, offset = first["violations"], first["next"]["violations"]
    assert found[0]["rule"] == "RQ-001"
    while offset:
        page = ask("drift", **FILES, list="violations", offset=offset)
        found, offset = found + page["violations"], page["next"].get("violations")
    assert len({finding["id"] for finding in found}) == len(found) == first["counts"]["violations"] == 129
    assert ask("drift", **FILES, only=["RQ-001"])["counts"]["violations"] == 1


def test_a_cut_diff_keeps_each_kind_of_breaking_change(shop, ask):
    def surface(uris, arguments):
        tool = {"name": "zap", "inputSchema": {"properties": arguments}}
        server = {"name": "s", "tools": [tool], "resources": [{"uri": f"a://{uri}"} for uri in uris]}
        recorded = {"surface": {"format": "wireproof.surface/1", "servers": [server]}}
        return {"format": "wireproof.baseline/1", "accepted": [], "recorded": recorded}

    shop.write("a.json", surface(range(300), {"p": {}}))
    shop.write("b.json", surface((), {}))
    seen = ask("diff", before="a.json", after="b.json")
    assert ([change["kind"] for change in seen["drift"][:2]], "drift" in seen["next"]) == (
        ["resource-removed", "param-removed"],
        True,
    )
    assert len(ask("diff", before="a.json", after="b.json", only=["zap"])["drift"]) == 1


def test_audit(shop, ask):
    shop.drift([answer(ONE, BOOK, headers=[("Origin", "https://app.example")])])
    assert [finding["rule"] for finding in ask("audit", traffic="traffic.har")["violations"]] == ["CO-001"]


@pytest.mark.parametrize("servers", [["https://elsewhere.example"], ["ftp://x"]])
def test_an_error_names_the_argument_and_not_the_flag(shop, ask, servers):
    shop.drift([BAD_PRICE])
    error = ask("drift", **FILES, servers=servers)["error"]
    assert (error["field"], "--" in error["detail"], "'servers'" in error["detail"]) == (
        "servers",
        False,
        True,
    )


def test_tools_are_listed_and_say_that_they_only_read(shop, engine):
    assert "wireproof_diff before after [only] [list] [offset]\n  Compare" in shop.run("ask").stdout
    server = ToolServer(engine)
    server.answer(b'{"jsonrpc": "2.0", "id": 1, "method": "initialize"}')
    tools = server.answer(b'{"jsonrpc": "2.0", "id": 2, "method": "tools/list"}')["result"]["tools"]
    assert {tool["annotations"]["readOnlyHint"] for tool in tools} == {True}
