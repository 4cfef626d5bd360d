"""Measures `wireproof record` beside mitmdump and Redocly's proxy, as docs/performance.md states it.

    proxies.py FOLDER [SECONDS]

FOLDER keeps the peers between runs. mitmproxy needs Python 3.12 or newer: PEER_PYTHON names one.
"""

import asyncio
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from multiprocessing import Process
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from bench import QUIET, WIREPROOF

ROUNDS, CLIENTS, WARM_UP_CALLS = 3, 16, 500
BODY = json.dumps([{"id": n, "title": f"Book number {n}", "price": n + 0.5} for n in range(20)]).encode()
ANSWER = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n" % len(BODY) + BODY
REQUEST = (
    b"GET /shelves/%d?limit=20 HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nAccept: application/json\r\n"
    b"User-Agent: benchmark\r\nAuthorization: Bearer 0123456789abcdef\r\n\r\n"
)


def contract(target):
    fields = {"id": {"type": "integer"}, "title": {"type": "string"}, "price": {"type": "number"}}
    books = {"type": "array", "items": {"type": "object", "required": list(fields), "properties": fields}}
    operation = {
        "parameters": [
            {"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}},
            {"name": "limit", "in": "query", "schema": {"type": "integer"}},
        ],
        "security": [{"token": []}],
        "responses": {"200": {"description": "Books", "content": {"application/json": {"schema": books}}}},
    }
    return {
        "openapi": "3.0.3",
        "info": {"title": "Shelves", "version": "1"},
        "servers": [{"url": target}],
        "paths": {"/shelves/{id}": {"get": operation}},
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    }


def commands(folder, target, port):
    ours = f"record --target {target} --listen {port}"
    mitm = f"-q --mode reverse:{target} --listen-host 127.0.0.1 --listen-port {port} --set confdir=."
    redocly = f"proxy --target {target} --port {port} --har t.har"
    mitmdump, redocly_cli = folder / "mitm/bin/mitmdump", folder / "node_modules/.bin/redocly"
    return {
        "`wireproof record --har`": (WIREPROOF, f"{ours} --har t.har"),
        "`wireproof record --har --contract`": (WIREPROOF, f"{ours} --har t.har --contract openapi.json"),
        "`mitmdump --set hardump`": (mitmdump, f"{mitm} --set hardump=t.har"),
        "`redocly proxy --har`": (redocly_cli, redocly),
        "`redocly proxy --har --api`": (redocly_cli, f"{redocly} --api openapi.json"),
    }


def install_peers(folder):
    if not (folder / "mitm").exists():
        subprocess.run(
            [os.environ.get("PEER_PYTHON", sys.executable), "-m", "venv", folder / "mitm"], check=True
        )
    if not (folder / "mitm/bin/mitmdump").exists():
        subprocess.run([folder / "mitm/bin/pip", "install", "--quiet", "mitmproxy==12.3.2"], check=True)
    if not (folder / "node_modules/.bin/redocly").exists():
        flags = "--silent", "--no-audit", "--no-fund", "--ignore-scripts", "--no-save", "--prefix", folder
        subprocess.run(["npm", "install", *flags, "@redocly/cli@2.77.0"], check=True)


class Target(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.unread = transport, b""

    def data_received(self, data):
        *requests, self.unread = (self.unread + data).split(b"\r\n\r\n")
        self.transport.write(ANSWER * len(requests))


def serve(listener):
    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(Target, sock=listener))
    loop.run_forever()


async def load(port, clients, *, seconds=float("inf"), calls=float("inf")):
    """The time of each call. A client waits for the whole body before it calls again."""
    times, end = [], time.perf_counter() + seconds

    async def client():
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while len(times) < calls and (start := time.perf_counter()) < end:
            writer.write(REQUEST % (len(times), port))
            answer = await reader.readuntil(BODY)
            times.append(time.perf_counter() - start)
            assert b"HTTP/1.1 200 OK" in answer
        writer.close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return times


def spare_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(program, flags, port, home):
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([program, *flags.split()], cwd=home, env=QUIET, **quiet) as proxy:
        try:
            while not any(
                each.status == "LISTEN" and each.laddr.port == port for each in proxy.net_connections()
            ):
                assert proxy.poll() is None, f"{program} did not start"
                time.sleep(0.1)
            yield proxy
        finally:
            proxy.kill()


def measure(proxy, port, target_port, seconds):
    asyncio.run(load(port, CLIENTS, calls=WARM_UP_CALLS))
    direct, proxied = (asyncio.run(load(each, 1, seconds=seconds / 4)) for each in (target_port, port))
    cpu, memory, start = sum(proxy.cpu_times()[:2]), proxy.memory_info().rss, time.perf_counter()
    calls = len(asyncio.run(load(port, CLIENTS, seconds=seconds)))
    return (
        calls / (time.perf_counter() - start),
        (statistics.median(proxied) - statistics.median(direct)) * 1000,
        (sum(proxy.cpu_times()[:2]) - cpu) / calls * 1000,
        (proxy.memory_info().rss - memory) / calls / 1024,
    )


def main(folder, seconds):
    install_peers(folder)
    with socket.create_server(("127.0.0.1", 0)) as listener, TemporaryDirectory() as home:
        target_port, results = listener.getsockname()[1], defaultdict(list)
        target, server = (
            f"http://127.0.0.1:{target_port}",
            Process(target=serve, args=[listener], daemon=True),
        )
        server.start()
        Path(home, "openapi.json").write_text(json.dumps(contract(target)))
        for _ in range(ROUNDS):
            for name, command in commands(folder, target, port := spare_port()).items():
                with running(*command, port, home) as proxy:
                    results[name].append(measure(proxy, port, target_port, seconds))
        server.kill()
    print("| Proxy | Requests a second | Added latency | CPU for a request | Memory kept for a request |")
    print("|---|---|---|---|---|")
    for name, rounds in results.items():
        rate, latency, cpu, memory = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {rate:,.0f} | {latency:.2f} ms | {cpu:.2f} ms | {max(memory, 0):.1f} KiB |")


if __name__ == "__main__":
    peers = Path(sys.argv[1]).absolute()
    peers.mkdir(parents=True, exist_ok=True)
    main(peers, float(sys.argv[2]) if sys.argv[2:] else 8)
