import socket
import threading
from contextlib import ExitStack, suppress
from socketserver import ThreadingTCPServer

import pytest

from wireproof_plugins.builtin.postern.check import check
from wireproof_plugins.builtin.postern.documents import own_schemas
from wireproof_plugins.builtin.postern.fake_runner import fake_runner, read_script


@pytest.fixture
def serve(engine):
    """Starts the fake runner of a baseline, with a merge patch on it."""
    with ExitStack() as stack:

        def start(baseline="default", **patch):
            folder = engine.pack("postern").folder / "baselines"
            script = read_script({"extends": f"{baseline}.yaml", **patch}, folder)
            return stack.enter_context(fake_runner(script))

        yield start


@pytest.fixture
def judge(engine, serve):
    """Checks such a runner, and gives the report and the runner."""

    def run(baseline="default", pack="postern", **patch):
        runner = serve(baseline, **patch)
        rulebook = engine.rulebook([pack])
        return check(engine, runner.url, rulebook, runner.script.check, own_schemas()), runner

    return run


@pytest.fixture
def serve_bytes():
    """Starts a server that answers any request with the chunks that a function yields."""
    with ExitStack() as stack:

        def start(chunks):
            def answer(connection, *_):
                with suppress(OSError):
                    connection.recv(65536)
                    for chunk in chunks():
                        connection.sendall(chunk)
                    connection.shutdown(socket.SHUT_WR)
                    connection.recv(65536)

            server = stack.enter_context(ThreadingTCPServer(("127.0.0.1", 0), answer))
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_address[1]}"

        yield start
