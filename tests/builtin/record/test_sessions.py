"""Clients keep their sessions through the proxy, and many or large calls are served within bounds."""

import asyncio
import json
import os
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from queue import Queue
from threading import Barrier

import httpx
import psutil
import pytest
import requests
import trustme

from support import WIREPROOF, limited, needs_limits
from wireproof_plugins.builtin.record import relay
from wireproof_plugins.lib.traffic.recording import LiveCall, LiveMessage


@pytest.fixture
def tls(folder):
    """A certificate for loopback, as a server's context and in files."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    issued = authority.issue_cert("127.0.0.1")
    issued.configure_cert(context)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    return context


TRUSTING = {"env": os.environ | {"SSL_CERT_FILE": "ca.pem"}}
WITH_TLS = "--har", "t.har", "--tls-cert", "cert.pem", "--tls-key", "key.pem"


def answering(*lines):
    def serve(wire):
        while head := wire.message()[0]:
            wire.answer(b"{}", *lines, status=b"200 OK" if b"sid=1" in head else b"401 Unauthorized")

    return serve


def header_lines(message, name):
    return [header["value"] for header in message["headers"] if header["name"].lower() == name]


@pytest.mark.parametrize(
    ("cookie", "is_kept"),
    [
        ("sid=1; Secure; SameSite=None; Partitioned", True),
        ("__Host-sid=1; Path=/; secure", True),
        ("sid=1; Domain=127.0.0.1", True),
        ("sid=1; Path=/api", True),
        ("sid=1; path=/api/v1/", True),
        ("sid=1; Path=/api/v1/me", True),
        ("sid=1; Path=/api/v1/other", False),
        ("sid=1; Path=/api/v11", False),
        ("sid=1; Domain=other.example", False),
    ],
)
def test_a_cookie_is_kept_exactly_if_the_target_would_get_it_back(target, record, tls, cookie, is_kept):
    url = target(answering(b"Set-Cookie: " + cookie.encode()), tls)
    recording = record(url + "/api/v1", "--har", "t.har", **TRUSTING)
    with requests.Session() as session:
        session.get(recording.url + "/login")
        assert session.get(recording.url + "/me").status_code == (200 if is_kept else 401)
    assert recording.stop() == 0
    assert header_lines(recording.entries[0]["response"], "set-cookie") == [cookie]


def test_a_tls_listener_keeps_secure_cookies_and_redirects_to_itself(target, record, tls, folder):
    url = target(
        lambda wire: answering(b"Set-Cookie: sid=1; Secure", b"Location: %b/me" % url.encode())(wire), tls
    )
    recording = record(url, *WITH_TLS, **TRUSTING)
    with httpx.Client(verify=ssl.create_default_context(cafile=folder / "ca.pem")) as client:
        first = client.get(recording.url + "/login")
        assert (first.headers["set-cookie"], first.headers["location"]) == (
            "sid=1; Secure",
            recording.url + "/me",
        )
        assert client.get(first.headers["location"]).status_code == 200
    assert recording.get().stream.read() == b""
    assert recording.stop() == 0
    assert "could not start TLS" in recording.stderr
    assert len(recording.entries) == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--tls-key", "key.pem"], "needs --tls-cert"),
        (["--tls-cert", "cert.pem"], "not a PEM certificate and its key"),
        (["--tls-cert", "gone.pem"], "No such file"),
    ],
)
def test_an_unusable_certificate_is_named(shop_url, folder, tls, flags, message):
    command = [WIREPROOF, "record", "--target", shop_url, "--har", "t.har", *flags, "--", "true"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_headers_for_the_proxy_do_not_reach_the_target(target, record):
    heard = Queue()
    client = record(target(lambda wire: (heard.put(wire.head()), wire.answer(b"{}")))).connect()
    client.send(
        b"GET / HTTP/1.1\r\nHost: p\r\nProxy-Authorization: Basic eDp5\r\nproxy-connection: a\r\nA: 1\r\n\r\n"
    )
    assert heard.get(timeout=20).splitlines()[2:] == [b"A: 1"]


@pytest.mark.parametrize(
    ("answer", "rule"),
    [
        (b"200 OK\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\n{}", "HT-011"),
        (b"204 No Content\r\nContent-Type: application/json\r\n\r\n{}", "HT-004"),
    ],
)
def test_framing_is_judged_as_the_target_sent_it(target, record, answer, rule):
    url = target(lambda wire: (wire.head(), wire.send(b"HTTP/1.1 " + answer)))
    recording = record(url, "--contract", "openapi.json", "--pack", "http", "--json")
    assert recording.get().head().split()[1] == answer[:3]
    assert recording.stop() == 1
    assert [found["rule"] for found in recording.report["findings"] if found["verdict"] == "FAIL"] == [rule]


def test_a_check_that_the_contract_switches_off_trips_the_gate(target, record, folder):
    url = target(lambda wire: (wire.head(), wire.send(b"HTTP/1.1 204 No Content\r\n\r\n")))
    operation = {"secuirty": [{"key": []}], "responses": {"204": {"description": ""}}}
    (folder / "typo.json").write_text(json.dumps({"openapi": "3.1.0", "paths": {"/a": {"get": operation}}}))
    recording = record(url, "--contract", "typo.json", "--json")
    assert recording.get(b"/a").head().split()[1] == b"204"
    assert recording.stop() == 1
    assert [check["rule"] for check in recording.report["unverified"] if check.get("actionable")] == [
        "RQ-007"
    ]


@needs_limits
@pytest.mark.parametrize(("descriptors", "clients"), [(64, 60), (256, 200)])  # macOS allows 256
def test_more_clients_than_descriptors_wait_their_turn(shop_url, record, descriptors, clients):
    """Each keeps its connection open until all have an answer, so the proxy must make room."""
    recording = record(shop_url, preexec_fn=limited("NOFILE", descriptors))
    everyone = Barrier(clients)

    def call(_):
        head = recording.get().message()[0]
        everyone.wait(30)
        return head.split()[1]

    with ThreadPoolExecutor(clients) as pool:
        assert set(pool.map(call, range(clients))) == {b"200"}
    assert (recording.stop(), len(recording.entries)) == (0, clients)


def test_large_bodies_take_turns_and_are_recorded_whole(target, record):
    body, clients = b'"' + b"a" * (8 << 20) + b'"', 24
    everyone = Barrier(clients)

    def serve(wire):
        wire.head()
        everyone.wait(30)
        wire.answer(body)

    recording = record(target(serve), "--har", "t.har")
    with ThreadPoolExecutor(clients) as pool:
        assert set(pool.map(lambda _: len(recording.get().message()[1]), range(clients))) == {len(body)}
    status = f"/proc/{recording.process.pid}/status"
    if psutil.LINUX:
        with open(status) as lines:  # noqa: PTH123
            [peak_kib] = (int(line.split()[1]) for line in lines if line.startswith("VmHWM"))
        assert peak_kib << 10 < clients * len(body)
    assert recording.stop() == 0
    assert [len(entry["response"]["content"]["text"]) for entry in recording.entries] == [len(body)] * clients


def test_a_large_call_stops_waiting_behind_streams_that_never_end(monkeypatch):
    monkeypatch.setattr(relay, "_STALL_SECONDS", 0.01)
    first, second, third = (LiveCall("GET", "/", LiveMessage(())) for _ in range(3))

    async def turns():
        large = relay.LargeCalls()
        given = [await large.wait_for_turn(call) for call in (first, second, first, third)]
        large.finish(first)
        return [*given, await large.wait_for_turn(third)]

    assert asyncio.run(turns()) == [True, True, True, False, True]
