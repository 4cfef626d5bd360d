"""Tools with a report: under a config, cut, paged and filtered."""

import json
import subprocess

import pytest

from shop import BAD_LIST, BAD_PRICE, BOOK, EXTRA, ONE, answer
from support import run
from wireproof import load_document, validate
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
    every = ask("drift", list="violations")["violations"]
    assert {(finding["id"], finding["accepted"]) for finding in every} == failures
    assert [finding["accepted"] for finding in every] == [False, False, True]
    assert (next(iter(seen)), seen["violations"], seen["next"]["violations"]) == ("gate", every[:2], 2)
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


def test_each_cause_is_given_once_however_many_there_are(shop, ask):
    shop.drift(
        [
            answer(f"{ONE}?{name}=1", BOOK)
            for name in ("sort", "page", "size", "lang", "from", "to", "view", "mode")
        ]
    )
    first, every = ask("drift", **FILES), ask("drift", **FILES, list="violations")["violations"]
    lines = [line.split()[1] for line in first["other_causes"] if line.startswith("FAIL")]
    assert first["violations"] and lines
    assert [found["id"] for found in first["violations"]] + lines == [found["id"] for found in every]
    assert ask("drift", **FILES, only=[lines[0]])["violations"] == [every[len(first["violations"])]]


def test_fix_settles_what_the_baseline_lacks(shop, ask):
    shop.accept([BAD_PRICE])
    shop.drift([BAD_PRICE, answer(ONE, {}, status=404)])
    shop.write("wireproof.yaml", FILES | {"output": {"baseline": "known.json"}})
    assert [edit["rule"] for edit in ask("fix", allow=["types"])["edits"]] == ["RS-003"]


def test_each_page_of_a_long_diff_applies_as_it_is_given(shop, ask):
    wordy = {"type": "object", "properties": {"name": {"type": "string", "description": "word " * 1000}}}
    padding = {f"x-{number}": number for number in range(9)}
    answers = {"200": {"description": "", "content": {"application/json": {"schema": wordy}}}}
    names = ["cats", "dogs", "birds", "cars", "pots", "keys", "maps", "pens"]
    paths = {f"/{name}": {"get": {"responses": answers, **padding}} for name in names}
    servers = [{"url": "https://api.bookshop.example/v1"}]
    contract = {"openapi": "3.1.0", "info": {"title": "", "version": ""}, "servers": servers, "paths": paths}
    shop.drift([answer(f"/{name}", {"name": None}) for name in names])
    (shop.folder / "openapi.yaml").write_text(json.dumps(contract, indent=1))
    pages = [ask("fix", **FILES)]
    while offset := pages[-1]["next"].get("diff"):
        pages.append(ask("fix", **FILES, list="diff", offset=offset))
    assert len(pages) > 1
    for page in pages:
        subprocess.run(["git", "apply", "-p0"], input=page["diff"], text=True, cwd=shop.folder, check=True)
    assert ask("drift", **FILES)["violations"] == []


def test_an_agent_lists_rules_and_proves_its_own(shop, ask):
    assert shop.run("new-pack", "house").returncode == 0
    shop.write("wireproof.yaml", {"packs": ["./house"]})
    assert "  house: " in ask("explain")["text"] and "response_body" in ask("explain")["text"]
    assert "RS-005" in ask("explain", rule="response-drift")["text"]
    assert ask("selftest", pack="house")["proven"]
    [file] = (shop.folder / "house").glob("*.rules")
    file.write_text(file.read_text().replace("require  ", "require  status == 418 or ", 1))
    weak = ask("selftest", pack="house")
    assert not weak["proven"] and weak["survivors"][0]["missing"]


@pytest.mark.parametrize(
    "change",
    [
        {"include": ["../../secret.rules"]},
        {"baselines": {"a": {"pipeline": "traffic", "file": "../../secret.yaml"}}},
        {"baselines": {"a": {"pipeline": "postern", "file": "baseline.yaml"}}},
    ],
)
def test_a_pack_to_prove_stays_within_the_roots_and_offline(shop, ask, change):
    shop.run("new-pack", "house")
    shop.write("house/pack.yaml", load_document(shop.folder / "house/pack.yaml") | change)
    error = ask("selftest", pack="house")["error"]
    assert "outside the allowed roots" in error["detail"] or "network" in error["detail"]
