"""What passes through the proxy is what was sent, and the capture says no more than happened."""

import gzip
import json
import os
import socket
import ssl
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from queue import Queue
from threading import Barrier

import httpx
import pytest
import trustme

from support import IS_WINDOWS
from wireproof_plugins.lib.http.exchange import MAX_BODY_BYTES

LINGER = "HH" if IS_WINDOWS else "ii"
CHUNKED = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\n\r\n"


def failures(recording):
    return [found["rule"] for found in recording.report["findings"] if found["verdict"] == "FAIL"]


def test_both_messages_pass_byte_for_byte(target, record):
    body, heard = gzip.compress(b'{"price": 9}'), Queue()
    response = (
        b"HTTP/1.1 299 Fine Too\r\nsEt-CooKie: a=1\r\nContent-Encoding: gzip\r\nSet-Cookie: b=\xe9\r\n"
        b"Content-Length: %d\r\n\r\n" % len(body)
    )

    def serve(wire):
        while (message := wire.message())[0]:
            heard.put(message)
            wire.send(response + body)

    recording = record(url := target(serve), "--har", "t.har")
    client, methods = recording.connect(), [b"GET", b"DELETE", b"QUERY", b"PURGE"]
    request = b"%b /a/../b%%2F//c?q=%%7e&q HTTP/1.1\r\nHost: %b\r\nX-a: 1\r\nx-A: 2\r\nContent-Length: 2\r\n"
    for method in methods:
        client.send(request % (method, b"proxy") + b"\r\n\xff\x00")
        assert client.message() == (response[:-2], body)
        assert heard.get() == (request % (method, url.removeprefix("http://").encode()), b"\xff\x00")
    assert recording.stop() == 0
    assert [entry["request"]["method"].encode() for entry in recording.entries] == methods
    entry = recording.entries[1]
    assert entry["request"]["url"] == f"{url}/a/../b%2F//c?q=%7e&q"
    assert (entry["request"]["postData"]["text"], entry["response"]["content"]["text"]) == (
        "/wA=",
        '{"price": 9}',
    )


def test_streams_pass_as_they_come_both_ways(target, record):
    def echo(wire):
        wire.head()
        wire.send(b"HTTP/1.1 100 Continue\r\n\r\n" + CHUNKED)
        for line in wire.stream:
            wire.send(line)

    recording = record(target(echo))
    client = recording.connect()
    client.send(
        b"PUT /v1/items/1 HTTP/1.1\r\nHost: p\r\nExpect: 100-continue\r\n" + CHUNKED.split(b"\r\n", 1)[1]
    )
    assert client.head() == b"HTTP/1.1 100 Continue\r\n"
    assert b"chunked" in client.head()
    for chunk in (b'9\r\n{"price":\r\n', b"2\r\n9}\r\n", b"0\r\nX-Sum: 1\r\n\r\n"):
        client.send(chunk)
        assert client.stream.read(len(chunk)) == chunk
    assert (recording.stop(), recording.report["verdict"]) == (0, "PASS")


def test_a_redirect_is_not_followed_and_leads_back_to_the_proxy(target, record):
    places = Queue()

    def serve(wire):
        while wire.head():
            wire.answer(b"", b"Location: " + places.get().encode(), status=b"302 Found")

    url = target(serve)
    recording = record(f"{url}/v1/", "--har", "t.har")
    table = {f"{url}/v1/b?c": "http://proxy/b?c", "/v1/b": "/b", "/v1": "/", "/v12": "/v12", "b": "b"}
    table |= {place: place for place in (f"{url}0/v1/b", "https://other.example/v1/b")}
    for sent, seen in table.items():
        places.put(sent)
        assert f"Location: {seen}\r\n".encode() in recording.get(b"/a").head()
    recording.stop()
    assert [entry["response"]["redirectURL"] for entry in recording.entries] == list(table)
    assert recording.entries[0]["request"]["url"] == f"{url}/v1/a"


def test_a_websocket_is_a_tunnel_and_http2_is_declined(target, record):
    def serve(wire):
        if b"Upgrade: " not in wire.head():
            return wire.answer(b'{"price": 9}')
        wire.send(b"HTTP/1.1 101 Switching Protocols\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\nhi")
        wire.send(wire.stream.read(4).upper())
        return wire.send(wire.stream.read() + b"bye")

    recording = record(target(serve))
    request = b"GET /v1/items/1 HTTP/1.1\r\nHost: p\r\nConnection: upgrade\r\nUpgrade: %b\r\n\r\n"
    client = recording.connect()
    client.send(request % b"websocket" + b"pi")
    assert client.head().startswith(b"HTTP/1.1 101 ") and client.stream.read(2) == b"hi"
    client.send(b"ng")
    assert client.stream.read(4) == b"PING"
    client.socket.shutdown(socket.SHUT_WR)
    assert client.stream.read() == b"bye"
    (client := recording.connect()).send(request % b"h2c")
    assert client.message()[1] == b'{"price": 9}'
    assert recording.stop() == 0
    assert recording.report["coverage"]["exchanges"] == {
        "total": 2,
        "judged": 1,
        "ignored": 1,
        "malformed": 0,
    }


def test_old_and_pipelining_clients_and_a_target_that_closes_between_calls(target, record):
    def serve(wire):
        wire.head()
        wire.send(b'HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{"price": 9}')

    recording = record(target(serve))
    old, eager = recording.connect(), recording.connect()
    old.send(b"GET /v1/items/1 HTTP/1.0\r\n\r\n")
    assert old.stream.read().endswith(b'\r\n\r\n{"price": 9}')
    eager.send(b"GET /v1/items/1 HTTP/1.1\r\nHost: p\r\n\r\n" * 2 + b"GET /v1/items/1 HTTP/1.0\r\n\r\n")
    assert eager.stream.read().count(b'{"price": 9}') == 3
    assert (recording.stop(), recording.report["verdict"], len(recording.entries)) == (0, "PASS", 4)


def test_what_an_idle_target_says_is_not_the_next_answer(target, record):
    said = Queue()

    def serve(wire):
        wire.head()
        wire.answer(b'{"price": 9}')
        said.get()
        wire.answer(b"", status=b"408 Request Timeout")
        said.task_done()

    recording = record(target(serve))
    client = recording.get()
    client.message()
    said.put("now")
    said.join()
    recording.get().message()  # by now the proxy has heard it
    client.send(b"GET /v1/items/1 HTTP/1.1\r\nHost: p\r\n\r\n")
    assert client.message()[1] == b'{"price": 9}'


def test_a_body_past_the_limit_passes_whole_and_is_marked_as_cut(target, record):
    body = b'{"price": "' + os.urandom(MAX_BODY_BYTES // 2).hex().encode() + b'"}'
    recording = record(target(lambda wire: wire.answer(wire.message()[1])))
    headers = {"Content-Type": "application/json"}
    echoed = httpx.put(
        f"{recording.url}/v1/items/1", content=body, headers=headers, trust_env=False, timeout=30
    )
    assert sha256(echoed.content).digest() == sha256(body).digest()
    assert (recording.stop(), recording.report["verdict"], failures(recording)) == (0, "INDETERMINATE", [])
    [entry] = recording.entries
    for kept in (entry["request"]["postData"], entry["response"]["content"]):
        assert kept["_cut"] and kept["size"] == len(body) and body.startswith(kept["text"].encode())


@pytest.mark.parametrize(
    "last_words",
    [
        b"",
        b"HTTP/1.1 200 OK\r\nContent-",
        b"secret nonsense\r\n\r\n",
        CHUNKED + b'9\r\n{"price":\r\n',
        b'HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 12\r\n\r\n{"price":',
    ],
)
def test_a_target_that_dies_midway(target, record, last_words):
    recording = record(target(lambda wire: (wire.head(), wire.send(last_words))))
    with httpx.Client(base_url=recording.url, trust_env=False) as client:
        if b"price" in last_words:
            with pytest.raises(httpx.RemoteProtocolError):
                client.get("/v1/items/1")
        else:
            assert client.get("/v1/items/1").status_code == 502
    assert (recording.stop(), recording.report["verdict"], failures(recording)) == (0, "INDETERMINATE", [])
    assert [entry["response"]["status"] for entry in recording.entries] == [
        200 if b"price" in last_words else 0
    ]
    assert "secret" not in recording.stderr + recording.stdout


def test_clients_that_hang_up(target, record):
    heard = Queue()

    def serve(wire):
        if b"/items/1 " in (head := wire.head()):
            return wire.answer(b'{"price": 9}')
        if b"/items/stream " in head:  # it ends by closing, so the proxy cannot see that it is short
            wire.send(b'HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n{"price":')
        heard.put("request")
        try:
            return wire.stream.read()
        finally:
            heard.put("hang-up")

    recording = record(target(serve))
    upload = b"PUT /v1/items/2 HTTP/1.1\r\nHost: p\r\n"
    upload += b'Content-Type: application/json\r\nContent-Length: 12\r\n\r\n{"p'
    requests = upload, *(b"GET /v1/items/%b HTTP/1.1\r\nHost: p\r\n\r\n" % name for name in (b"2", b"stream"))
    for resets in (False, True):
        for request in requests:
            (client := recording.connect()).send(request)
            assert heard.get(timeout=20) == "request"
            if b"stream" in request:
                client.head(), client.stream.read(14)
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack(LINGER, resets, 0))
            client.close()
            assert heard.get(timeout=20) == "hang-up"
    recording.connect().close()
    patient = recording.get()
    patient.socket.shutdown(socket.SHUT_WR)
    assert patient.message()[1] == b'{"price": 9}'
    assert (recording.stop(), failures(recording), len(recording.entries)) == (0, [], 7)
    assert recording.report["coverage"]["complete"]


def test_fifty_clients_at_once_lose_no_exchange(target, record):
    everyone = Barrier(50)

    def serve(wire):
        while head := wire.head():
            everyone.wait(20)
            wire.answer(b'{"price": %b}' % head.split()[1].rpartition(b"/")[2])

    def shop(first):
        client = recording.connect()
        for number in range(first, first + 10):
            client.send(b"GET /v1/items/%d HTTP/1.1\r\nHost: p\r\n\r\n" % number)
            assert client.message()[1] == b'{"price": %d}' % number

    recording = record(target(serve))
    with ThreadPoolExecutor(50) as pool:
        list(pool.map(shop, range(0, 500, 10)))
    assert (recording.stop(), recording.report["coverage"]["exchanges"]["judged"]) == (0, 500)
    pairs = {(entry["request"]["url"], entry["response"]["content"]["text"]) for entry in recording.entries}
    assert pairs == {(f"{recording.target}/v1/items/{n}", f'{{"price": {n}}}') for n in range(500)}


@pytest.mark.parametrize(
    ("name", "is_trusted", "status"),
    [("127.0.0.1", True, 0), ("127.0.0.1", False, 4), ("a.example", True, 4)],
)
def test_an_https_target_must_prove_who_it_is(target, record, folder, name, is_trusted, status):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(tls)
    (authority if is_trusted else trustme.CA()).cert_pem.write_to_path(folder / "ca.pem")
    url = target(lambda wire: (wire.head(), wire.answer(b'{"price": 9}')), tls)
    recording = record(url, env=os.environ | {"SSL_CERT_FILE": "ca.pem"})
    assert recording.get().head().split()[1] == (b"502" if status else b"200")
    assert recording.stop() == status
    assert ("certificate is not trusted" in recording.stderr) == bool(status)


def test_it_connects_only_to_the_target_and_within_the_scope(target, record, folder):
    heard = []
    other = target(heard.append)
    url = target(lambda wire: (heard.append(wire.head().split()[1]), wire.answer(b'{"price": 9}')))
    (folder / "wireproof.yaml").write_text(f"scope: {{allow: ['{url}'], deny: ['{url}/admin']}}")
    recording = record(url)
    table = {
        f"GET {other}/v1/items/1 HTTP/1.1": 421,
        f"CONNECT {other.removeprefix('http://')} HTTP/1.1": 405,
        "HEAD /admin/users HTTP/1.1": 403,
        "GET /v1/../admin HTTP/1.1": 403,
        "PUT /v1/items/1 HTTP/1.1\r\nContent-Length: 5\r\nTransfer-Encoding: chunked": 400,
        "no request at all": 400,
        f"GET {url}/v1/items/1 HTTP/1.1": 200,
    }
    for line, status in table.items():
        ending = "0\r\n\r\n" if "chunked" in line else ""
        (client := recording.connect()).send(f"{line}\r\nHost: {other[7:]}\r\n\r\n{ending}".encode())
        assert int(client.head().split()[1]) == status, line
    assert heard == [b"/v1/items/1"]
    assert (recording.stop(), recording.report["verdict"], len(recording.entries)) == (0, "PASS", 1)
    coverage = recording.report["coverage"]
    assert coverage["exchanges"] == {"total": 7, "judged": 1, "ignored": 6, "malformed": 0}
    assert coverage["ignored"]["refused_by_proxy"] == 6


def test_a_refused_request_hides_no_failure_of_another(shop_url, record, folder):
    contract = json.loads((folder / "openapi.json").read_text())
    contract["paths"]["/items/{id}"]["put"]["requestBody"]["required"] = True
    (folder / "openapi.json").write_text(json.dumps(contract))
    recording = record(shop_url)
    for start, status in (b"GET / HTTP/1.1\r\nX-Probe: \0", b"400"), (b"PUT /v1/items/1 HTTP/1.1", b"200"):
        (client := recording.connect()).send(start + b"\r\nHost: proxy\r\n\r\n")
        assert client.head().split()[1] == status
    assert (recording.stop(), recording.report["coverage"]["complete"]) == (1, True)
    [found] = recording.report["findings"]
    assert (found["rule"], found["evidence"][0]["entry"]) == ("RQ-009", 0)


def test_the_limit_on_a_head_is_exact_and_does_not_count_the_body(shop_url, record):
    recording, body = record(shop_url), b'{"price": 9}'.ljust(300_000)
    start = b"PUT /v1/items/1 HTTP/1.1\r\nHost: proxy\r\nContent-Length: %d\r\nX-Pad: " % len(body)
    for size, status in (256 << 10, b"200"), ((256 << 10) + 1, b"431"), (400_000, b"431"):
        with suppress(ConnectionError):  # the proxy need not read the rest of what it refuses
            (client := recording.connect()).send(start.ljust(size - 4, b"a") + b"\r\n\r\n" + body)
        assert client.head().split()[1] == status
    recording.stop()
    assert (len(recording.entries), "headers over 256 KiB" in recording.stderr) == (1, True)
