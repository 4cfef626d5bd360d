"""A target whose answers a test writes byte by byte, and the installed command in front of it."""

import json
import re
import signal
import socket
import socketserver
import subprocess
import threading
from contextlib import ExitStack, suppress

import psutil
import pytest

from support import OWN_TERMINAL, WIREPROOF, press_ctrl_c

PRICE = {"type": "object", "required": ["price"], "properties": {"price": {"type": "number"}}}
JSON = {"content": {"application/json": {"schema": PRICE}}}
ANSWERS = {"responses": {"200": {"description": ""} | JSON}}
CONTRACT = {
    "openapi": "3.1.0",
    "info": {"title": "Shop", "version": "1"},
    "servers": [{"url": "https://shop.example/v1"}],
    "paths": {"/items/{id}": {"get": ANSWERS, "put": ANSWERS | {"requestBody": JSON}}},
}


class Wire:
    """One end of a connection."""

    def __init__(self, connection):
        connection.settimeout(20)
        self.socket, self.stream, self.send = connection, connection.makefile("rb"), connection.sendall

    def head(self):
        return b"".join(iter(lambda: self.stream.readline().removeprefix(b"\r\n"), b""))

    def message(self):
        head = self.head()
        length = re.search(rb"(?i)content-length: (\d+)", head)
        return head, self.stream.read(int(length[1])) if length else b""

    def answer(self, body, *lines, status=b"200 OK"):
        lines = b"HTTP/1.1 " + status, b"Content-Type: application/json", *lines
        self.send(b"\r\n".join((*lines, b"Content-Length: %d" % len(body), b"", body)))

    def close(self):
        self.stream.close()
        self.socket.close()


class Recording:
    def __init__(self, folder, cleanup, target, *flags, **options):
        self.folder, self._cleanup, self.target = folder, cleanup, target
        command = [WIREPROOF, "record", "--target", target, "--listen", "0", *flags]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = cleanup.enter_context(
            subprocess.Popen(command, cwd=folder, text=True, **pipes, **OWN_TERMINAL, **options)
        )
        cleanup.callback(self.kill)
        greeting = self.process.stderr.readline()
        said = re.search(r"point clients at (https?://127.0.0.1:(\d+))", greeting)
        assert said, greeting
        self.url, self.port = said[1], int(said[2])

    def connect(self):
        wire = Wire(socket.create_connection(("127.0.0.1", self.port)))
        self._cleanup.callback(wire.close)
        return wire

    def get(self, path=b"/v1/items/1"):
        client = self.connect()
        client.send(b"GET %b HTTP/1.1\r\nHost: proxy\r\n\r\n" % path)
        return client

    def stop(self, how=signal.SIGINT):
        if how == signal.SIGINT:
            press_ctrl_c(self.process)
        else:
            self.process.send_signal(how)
        self.stdout, self.stderr = self.process.communicate(timeout=30)
        return self.process.returncode

    def kill(self):
        """On Windows, `wireproof.exe` only starts Python, so that is killed too."""
        if self.process.poll() is None:
            children = psutil.Process(self.process.pid).children()
            for process in (*children, self.process):
                process.kill()
            psutil.wait_procs(children)
            self.process.wait()

    @property
    def report(self):
        return json.loads(self.stdout)

    @property
    def entries(self):
        return json.loads((self.folder / "t.har").read_bytes())["log"]["entries"]


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "openapi.json").write_text(json.dumps(CONTRACT))
    return tmp_path


@pytest.fixture
def target(cleanup):
    """Serves each connection with `serve(wire)`, and gives the URL."""

    def start(serve, tls=None):
        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                with suppress(OSError):
                    wire = Wire(tls.wrap_socket(self.request, server_side=True) if tls else self.request)
                    with wire.socket, wire.stream:
                        serve(wire)

        class Server(socketserver.ThreadingTCPServer):
            daemon_threads, request_queue_size = True, 128

        server = cleanup.enter_context(Server(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        cleanup.callback(server.shutdown)
        return f"http{'s' if tls else ''}://127.0.0.1:{server.server_address[1]}"

    return start


@pytest.fixture
def shop_url(target):
    """Item 2 has its price as text."""

    def serve(wire):
        while head := wire.message()[0]:
            wire.answer(b'{"price": "secret-9"}' if b"/items/2 " in head else b'{"price": 9}')

    return target(serve)


@pytest.fixture
def closed_url(cleanup):
    """A port of our own, on which nothing listens."""
    held = cleanup.enter_context(socket.socket())
    held.bind(("127.0.0.1", 0))
    return f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def record(folder, cleanup):
    """By default it both records and judges."""

    def start(url, *flags, **options):
        flags = flags or ("--har", "t.har", "--contract", "openapi.json", "--json")
        return Recording(folder, cleanup, url, *flags, **options)

    return start
