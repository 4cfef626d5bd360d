"""Runs the reverse proxy: it listens, runs the user's command, gives each client a relay, and stops."""

import asyncio
import os
import signal
import socket
import ssl
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from shutil import which
from typing import Any

import h11

from wireproof import InputError
from wireproof_plugins.builtin.record.connections import Peer
from wireproof_plugins.builtin.record.relay import CallSink, LargeCalls, Relay
from wireproof_plugins.builtin.record.target import ProxyTarget, system_message
from wireproof_plugins.lib.command.output import warn

PROXY_VARIABLE = "WIREPROOF_PROXY"
_LOOPBACK = "127.0.0.1"
_GRACE_SECONDS, _POLL_SECONDS = 1.0, 0.02
_BACKLOG = 1024
_MOST_CLIENTS, _OTHER_DESCRIPTORS = 500, 32
_HANDSHAKE_SECONDS = 10
_SIGNAL_EXIT_BASE = 128
_STOP_SIGNALS = signal.SIGINT, getattr(signal, "SIGBREAK", signal.SIGTERM)
"""Windows has Ctrl-Break in place of SIGTERM."""


def listening_socket(address: str) -> socket.socket:
    """Open the socket that `--listen` names."""
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdecimal() and len(port) < 6 and int(port) < 2**16):
        raise InputError(f"--listen takes HOST:PORT or PORT, such as {_LOOPBACK}:8080")
    host = host.strip("[]") or _LOOPBACK
    try:
        return socket.create_server(
            (host, int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=_BACKLOG
        )
    except OSError as error:
        why = system_message(error) or "no such address"
        raise InputError(f"cannot listen on {address} ({why}); choose another with --listen") from None


def tls_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    """Load the certificate that the proxy shows to its clients."""

    def refuse_password() -> str:
        raise InputError(f"{key or certificate}: the key has a password; give one that has none")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, refuse_password)
    except OSError as error:
        files = f"{certificate} and {key}" if key else f"{certificate}, with no --tls-key,"
        why = "not a PEM certificate and its key" if isinstance(error, ssl.SSLError) else error.strerror
        raise InputError(f"{files} cannot be used for TLS: {why}") from None
    return context


def _most_clients() -> int:
    """Return how many clients can be served at once. Each takes two descriptors, with that of the target."""
    descriptors = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    fitting = max(1, (descriptors - _OTHER_DESCRIPTORS) // 2)
    return _MOST_CLIENTS if descriptors < 0 else min(_MOST_CLIENTS, fitting)


class Proxy:
    """Accepts clients until the user's command ends, or until a signal says to stop."""

    def __init__(
        self, listener: socket.socket, target: ProxyTarget, command: Sequence[str], tls: ssl.SSLContext | None
    ) -> None:
        host, port = listener.getsockname()[:2]
        if ip_address(host).is_unspecified:
            host = "::1" if ":" in host else _LOOPBACK
        if port == target.port and target.host in (host, "localhost"):
            raise InputError("--target is the proxy's own address; choose another port with --listen")
        self.url = target.proxy_scheme + (f"://[{host}]:{port}" if ":" in host else f"://{host}:{port}")
        if command:  # Fail now, before an earlier capture is replaced.
            if not (program := which(command[0])):
                raise InputError(f"{command[0]}: no such command")
            command = [program, *command[1:]]  # Windows starts `npm` only by its whole name, `npm.cmd`.
        self._listener, self._target, self._command, self._tls = listener, target, command, tls
        self._large_calls = LargeCalls()
        self._clients: set[asyncio.Task[None]] = set()
        self._relays: set[Relay] = set()
        self._crash: BaseException | None = None
        """A bug in the proxy. Other clients are still served, but the run gives no verdict."""

    @property
    def advice(self) -> str:
        """What to tell a user whose clients sent nothing through the proxy."""
        if self._command:
            return f"have the command call the URL in {PROXY_VARIABLE}, in place of {self._target.url}"
        return f"point clients at {self.url}, not at the target; a COMMAND gets that in {PROXY_VARIABLE}"

    async def run(self, calls: CallSink, *, keep_stdout: bool) -> int:
        """Serve, and return the command's exit status. `keep_stdout` sends the command's output to stderr."""
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._on_loop_error)
        with _stop_signals() as signals:
            accepting = asyncio.create_task(self._accept_clients(calls))
            accepting.add_done_callback(self._keep_crash)
            try:
                if self._command:
                    status = await self._run_command(signals, keep_stdout)
                else:
                    warn(f"recording {self._target.url}; point clients at {self.url}, and stop with Ctrl-C")
                    status = 0
                    await signals.get()
            finally:
                await self._shut_down(accepting)
        if self._crash:
            raise self._crash
        return status

    async def _accept_clients(self, calls: CallSink) -> None:
        """Serve as many clients as there are descriptors for. The others wait in the system's backlog."""
        loop, most = asyncio.get_running_loop(), _most_clients()
        self._listener.setblocking(False)
        while True:
            try:
                connection, _ = await loop.sock_accept(self._listener)
            except OSError:  # The client may have gone already.
                await asyncio.sleep(_POLL_SECONDS)
                continue
            while len(self._clients) >= most:
                for relay in self._relays:
                    relay.make_room()
                await asyncio.wait(self._clients, timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            task = asyncio.create_task(self._serve(connection, calls))
            self._clients.add(task)
            task.add_done_callback(self._clients.remove)
            task.add_done_callback(self._keep_crash)

    async def _serve(self, connection: socket.socket, calls: CallSink) -> None:
        client = Peer("a client", h11.SERVER)
        relay = Relay(client, self._target, calls, self._large_calls)
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await asyncio.get_running_loop().connect_accepted_socket(
                lambda: client,
                connection,
                ssl=self._tls,
                ssl_handshake_timeout=_HANDSHAKE_SECONDS if self._tls else None,
            )
        except OSError as error:
            connection.close()
            if isinstance(error, ssl.SSLError):
                calls.refused(f"a client could not start TLS ({error.reason}); it must trust --tls-cert")
            return
        self._relays.add(relay)
        try:
            await relay.serve()
        finally:
            self._relays.remove(relay)

    def _keep_crash(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled():
            self._crash = self._crash or task.exception()

    def _on_loop_error(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """Keep an unexpected error. asyncio would log it, and its message may quote traffic."""
        error = context.get("exception")
        # On Windows, asyncio reports a client's reset without naming its socket.
        is_of_a_socket = sys.platform == "win32" or context.keys() & {"socket", "transport"}
        if not (isinstance(error, OSError) and is_of_a_socket):
            self._crash = self._crash or error

    async def _run_command(self, signals: asyncio.Queue[int], keep_stdout: bool) -> int:
        try:
            process = await asyncio.create_subprocess_exec(
                *self._command,
                env=os.environ | {PROXY_VARIABLE: self.url},
                stdout=sys.stderr if keep_stdout else None,
            )
        except OSError as error:
            raise InputError(f"{self._command[0]}: cannot be started ({error.strerror})") from None
        passing = asyncio.create_task(_pass_signals(signals, process))
        status = await process.wait()
        passing.cancel()
        return _SIGNAL_EXIT_BASE - status if status < 0 else status

    async def _shut_down(self, accepting: asyncio.Task[None]) -> None:
        """Give the calls in progress a moment to end. The rest are recorded as far as they got."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_SECONDS):
                await asyncio.sleep(_POLL_SECONDS)  # Requests may have arrived that are not read yet.
                accepting.cancel()
                while any(relay.call for relay in self._relays):
                    await asyncio.sleep(_POLL_SECONDS)
        for task in (tasks := [accepting, *self._clients]):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _pass_signals(signals: asyncio.Queue[int], process: asyncio.subprocess.Process) -> None:
    """Pass the first signal on to the command, so that it can clean up. Kill it at the second."""
    with suppress(ProcessLookupError):
        first = await signals.get()
        # A terminal sends Ctrl-C to the command too, and a second one would cut its clean-up short.
        # On Windows, only the console sends signals.
        if sys.platform != "win32" and (first != signal.SIGINT or not any(map(os.isatty, range(3)))):
            process.send_signal(first)
        await signals.get()
        process.kill()


@contextmanager
def _stop_signals() -> Iterator[asyncio.Queue[int]]:
    """Put each signal that says to stop in a queue until the block ends."""
    loop, signals = asyncio.get_running_loop(), asyncio.Queue[int]()
    earlier = {
        number: signal.signal(number, lambda sent, _: loop.call_soon_threadsafe(signals.put_nowait, sent))
        for number in _STOP_SIGNALS
    }
    try:
        yield signals
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
