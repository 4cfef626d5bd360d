"""Every read ends, whatever the server does."""

from contextlib import closing
from itertools import chain, repeat
from time import sleep

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wireproof_plugins.api import EventReader
from wireproof_plugins.builtin.postern.answers import answer_facts
from wireproof_plugins.builtin.postern.documents import own_schemas
from wireproof_plugins.builtin.postern.settings import CheckSettings
from wireproof_plugins.builtin.postern.transport import OUT_OF_TIME, AbortableConnection, RunnerTransport

OK = b"HTTP/1.1 200 OK\r\n"
SSE = OK + b"content-type: text/event-stream\r\n"
START = b'event: start\ndata: {"run_id": "1"}\n\n'
DONE = b'event: done\ndata: {"postern": "0.1", "run_id": "1", "output": {"type": "text", "value": ""}}\n\n'


def trickle(head, drop):
    def chunks():
        yield head
        while True:
            sleep(0.01)
            yield drop

    return chunks


def fetch(url, seconds=60):
    with closing(RunnerTransport(url, after_ending=0.05)) as transport:
        return transport.send("GET", "stream", {}, None, seconds, AbortableConnection())


def stream_of(reply):
    return answer_facts("stream", reply, own_schemas(), CheckSettings()).stream


def test_headers_that_never_end_time_out(serve_bytes):
    assert fetch(serve_bytes(trickle(OK + b"x: ", b"x")), 0.2).kind == "timed out"


def test_a_connection_that_is_never_made_times_out(monkeypatch):
    def no_reply(*_, **__):
        raise TimeoutError

    monkeypatch.setattr("socket.create_connection", no_reply)
    assert fetch("http://127.0.0.1:1").kind == "timed out"


def test_comments_do_not_defeat_the_deadline(serve_bytes):
    reply = fetch(serve_bytes(trickle(SSE + b"\r\n" + START, b": alive\n\n")), 2)
    stream = stream_of(reply)
    assert (reply.why_incomplete, stream.first) == (OUT_OF_TIME, "start")
    assert stream.endings == stream.has_retry == stream.problems == OUT_OF_TIME


def test_a_stream_left_open_after_its_ending_is_whole(serve_bytes):
    reply = fetch(serve_bytes(trickle(SSE + b"\r\n" + START + DONE, b": alive\n\n")))
    assert (reply.why_incomplete, stream_of(reply).last) == (None, "done")


@pytest.mark.parametrize(("head", "filler"), [(OK, b"x"), (SSE, b"x"), (SSE, b":\n")])
def test_a_flood_stops_at_the_limit(serve_bytes, head, filler):
    reply = fetch(serve_bytes(lambda: chain([head, b"\r\n"], repeat(filler * 65536))))
    assert "past the limit" in reply.why_incomplete.reason


def test_a_body_that_breaks_off_is_not_judged(serve_bytes):
    reply = fetch(serve_bytes(lambda: [OK + b"content-length: 9\r\n\r\n{"]))
    assert (
        answer_facts("status", reply, own_schemas(), CheckSettings()).problems
        == reply.why_incomplete
        is not None
    )


def test_what_is_not_http_is_no_answer(serve_bytes):
    assert fetch(serve_bytes(lambda: [b"SSH-2.0\r\n\r\n"])).kind == "dropped"


def test_chunked_deltas_may_split_a_character(serve_bytes):
    halves = [b'event: delta\ndata: {"text": "%s"}\n\n' % half for half in (b"\\ud83d", b"\\ude00")]
    chunks = [b"%x\r\n%s\r\n" % (len(part), part) for part in (START, *halves, DONE, b"")]
    reply = fetch(serve_bytes(lambda: [b"".join([SSE, b"transfer-encoding: chunked\r\n\r\n", *chunks])]))
    assert stream_of(reply).joined == "\N{GRINNING FACE}"


@given(st.sampled_from(["\n", "\r\n", "\r"]), st.integers(1, 20))
def test_events_do_not_depend_on_line_ends_or_chunks(line_end, size):
    text = "\ufeffevent: a\n: note\ndata:  é\u2028\ndata\n\n\nid: 1\ndata:2\n\nevent: cut\n"
    body, reader = text.replace("\n", line_end).encode(), EventReader()
    for start in range(0, len(body), size):
        reader.feed(body[start : start + size], 0)
    assert [(event.name, event.data) for event in reader.events] == [("a", [" é\u2028", ""]), ("", ["2"])]
    assert (reader.fields, reader.unclosed) == ({"id"}, True)
