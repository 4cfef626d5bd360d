import asyncio
import json

import pytest
from jsonschema import Draft202012Validator

from support import WIREPROOF, run
from wireproof_plugins.builtin.agent.server import ToolServer

VERSION = "io.modelcontextprotocol/protocolVersion"
META = {VERSION: "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


def request(method, id=1, **params):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params}


def echo(**arguments):
    return request("tools/call", name="echo", arguments=arguments)


@pytest.fixture
def pipe(with_echo):
    def replies(*messages):
        lines = (message if isinstance(message, str) else json.dumps(message) for message in messages)
        result = run("mcp", stdin="\r\n".join(lines), env=with_echo)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    return replies


def test_revisions_are_negotiated(pipe):
    known = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]
    offers = (request("initialize", protocolVersion=offer) for offer in [*known, "1999-01-01", {}])
    replies = pipe(*offers, request("initialize"))
    assert [reply["result"]["protocolVersion"] for reply in replies] == known + ["2025-11-25"] * 3


def test_each_fault_has_its_code_and_the_server_goes_on(pipe):
    table = [
        (request("ping"), 1, None),
        (request("tools/list"), 1, -32602),
        (echo(text=""), 1, -32602),
        (request("server/discover"), 1, -32602),
        (request("tools/list", _meta={VERSION: "2026-07-28"}), 1, -32602),
        (request("tools/list", _meta=META | {VERSION: "2099-01-01"}), 1, -32022),
        (request("ping", _meta=META), 1, -32601),
        (request("tools/list", _meta=META), 1, None),
        ("\ufeff" + json.dumps(request("initialize", id="")), "", None),
        ("{", None, -32700),
        ('{"id": NaN}', None, -32700),
        ("[" * 100_000, None, -32700),
        ("3", None, -32600),
        ([request("ping")], None, -32600),
        ({"id": 7, "method": "ping"}, 7, -32600),
        ({"jsonrpc": "2.0", "id": 7}, 7, -32600),
        (request("ping", id=None), None, -32600),
        (request("ping", id=True), None, -32600),
        (request("resources/list", id=0), 0, -32601),
        (request("ping") | {"params": [1]}, 1, -32602),
        (request("tools/list", cursor="2"), 1, -32602),
        (request("tools/call"), 1, -32602),
        (request("tools/call", name="nothing"), 1, -32602),
        (request("tools/call", name="echo", arguments=[]), 1, -32602),
        (request("tools/call", name="broken"), 1, -32603),
        (echo(text="", fail="crash"), 1, -32603),
        (echo(text=""), 1, None),
    ]
    replies = pipe(*(message for message, *_ in table))
    assert [(reply.get("id"), reply.get("error", {}).get("code")) for reply in replies] == [
        r[1:] for r in table
    ]
    assert replies[5]["error"]["data"] == {"supported": ["2026-07-28"], "requested": "2099-01-01"}
    assert "s3cret" not in str(replies)


def test_only_requests_are_answered_and_batches_where_the_revision_has_them(pipe):
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    response = {"jsonrpc": "2.0", "id": 1, "result": {}}
    hello = request("initialize", protocolVersion="2025-03-26")
    _, batch, empty = pipe(hello, notice, " ", response, [notice], [request("ping", 2), notice], [])
    assert batch == [{"jsonrpc": "2.0", "id": 2, "result": {}}]
    assert empty["error"]["code"] == -32600


def test_text_is_compact_sorted_and_unescaped(pipe):
    _, reply = pipe(request("initialize"), echo(text="é\ud800", hops=[{"status": 200.0}]))
    assert reply["result"] == {
        "content": [{"type": "text", "text": '{"hops":[{"status":200}],"text":"é\\ud800"}'}],
        "structuredContent": {"text": "é\ud800", "hops": [{"status": 200}]},
        "isError": False,
    }


def test_bad_arguments_name_the_field_and_quote_no_value(pipe):
    table = [
        ({}, "text", "text is required"),
        ({"txet": "s3cret"}, "txet", "txet is not a known key; did you mean 'text'?"),
        ({"text": ["s3cret"]}, "text", "text must be of type string"),
        ({"text": "", "fail": "s3cret"}, "fail", 'fail must be one of "tool", "input", "crash"'),
        ({"text": "", "hops": [{"status": 200}, {}]}, "hops[1].status", "hops[1].status is required"),
        ({"text": "", "hops": [{"status": 9}]}, "hops[0].status", "hops[0].status must satisfy minimum: 100"),
        ({"text": json.loads("[" * 200 + "]" * 200)}, "", "the arguments are nested deeper than the limit"),
        ({"text": "", "fail": "input"}, "", "a.har: empty"),
        ({"text": "", "fail": "tool"}, "now", "unreadable time"),
    ]
    _, listing, *replies = pipe(request("initialize"), request("tools/list"), *(echo(**r[0]) for r in table))
    [declared] = (tool["outputSchema"] for tool in listing["result"]["tools"] if tool["name"] == "echo")
    for (_, field, detail), reply in zip(table, replies, strict=True):
        error = reply["result"]["structuredContent"]["error"]
        code = "INVALID_TIME_FORMAT" if field == "now" else "INVALID_INPUT"
        assert (reply["result"]["isError"], error["code"], error["field"]) == (True, code, field)
        assert error["detail"].startswith(detail)
        Draft202012Validator(declared).validate({"error": error})
    assert "s3cret" not in str(replies)
    assert not Draft202012Validator(declared).is_valid({})


@pytest.mark.parametrize(("mode", "revision"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_the_official_client_lists_and_calls(with_echo, calls, answers, tmp_path, mode, revision):
    from mcp import Client, StdioServerParameters

    async def talk():
        server = StdioServerParameters(command=str(WIREPROOF), args=["mcp"], env=with_echo, cwd=tmp_path)
        async with Client(server, mode=mode) as client:
            assert client.protocol_version == revision
            listed = (await client.list_tools()).tools
            assert [tool.name for tool in listed] == sorted([*calls, "echo"])
            assert (await client.call_tool("echo", {"text": "é"})).structured_content == {"text": "é"}
            assert [(await client.call_tool(*call)).structured_content for call in calls.items()] == answers
            assert all([(await client.call_tool(name, {"no": 1})).is_error for name in calls])

    asyncio.run(talk())


@pytest.mark.parametrize(("revision", "has_id"), [("2025-06-18", True), ("2025-11-25", False), (None, False)])
def test_an_unreadable_line_gets_a_null_id_only_where_the_revision_has_one(engine, revision, has_id):
    server = ToolServer(engine)
    if revision:
        hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": revision}}
        assert "wireproof_drift" in server.answer(json.dumps(hello).encode())["result"]["instructions"]
    assert ("id" in server.answer(b"{")) == has_id
