"""Listens for clients until the command ends, or a signal says to stop."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from shutil import which
from typing import Any

import h11

from wireproof import InputError
from wireproof_plugins.builtin.record.peer import Peer
from wireproof_plugins.builtin.record.relay import CallSink, Relay
from wireproof_plugins.builtin.record.target import Target
from wireproof_plugins.lib.command.output import warn

PROXY_VARIABLE = "WIREPROOF_PROXY"
_LOOPBACK = "127.0.0.1"
_GRACE_SECONDS, _POLL_SECONDS = 1.0, 0.02
_BACKLOG = 1024
_SIGNALLED = 128


def listening_socket(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdecimal() and len(port) < 6 and int(port) < 2**16):
        raise InputError(f"--listen takes HOST:PORT or PORT, such as {_LOOPBACK}:8080")
    host = host.strip("[]") or _LOOPBACK
    try:
        return socket.create_server(
            (host, int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        why = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InputError(f"cannot listen on {address} ({why}); choose another with --listen") from None


class Proxy:
    def __init__(self, listener: socket.socket, target: Target, command: Sequence[str]) -> None:
        host, port = listener.getsockname()[:2]
        if ip_address(host).is_unspecified:
            host = "::1" if ":" in host else _LOOPBACK
        if port == target.port and target.host in (host, "localhost"):
            raise InputError("--target is the proxy's own address; choose another port with --listen")
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        if command and not which(command[0]):  # before an earlier capture is replaced
            raise InputError(f"{command[0]}: no such command")
        self._listener, self._target, self._command = listener, target, command
        self._relays: dict[asyncio.Task[None], Relay] = {}
        self._crash: BaseException | None = None
        """A fault of our own. Other clients are still served, but the run gives no verdict."""

    @property
    def advice(self) -> str:
        if self._command:
            return f"have the command call the URL in {PROXY_VARIABLE}, in place of {self._target.url}"
        return f"point clients at {self.url}, not at the target; a COMMAND gets that in {PROXY_VARIABLE}"

    async def run(self, calls: CallSink, *, keep_stdout: bool) -> int:
        """Returns the command's exit status. `keep_stdout` sends what the command prints to stderr."""
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(self._on_loop_error)
        with _stop_signals() as signals:
            server = await loop.create_server(
                lambda: self._welcome(calls), sock=self._listener, backlog=_BACKLOG
            )
            try:
                if self._command:
                    status = await self._run_command(signals, keep_stdout)
                else:
                    warn(f"recording {self._target.url}; point clients at {self.url}, and stop with Ctrl-C")
                    status = 0
                    await signals.get()
            finally:
                server.close()
                await self._wind_up()
        if self._crash:
            raise self._crash
        return status

    def _welcome(self, calls: CallSink) -> Peer:
        client = Peer("a client", h11.SERVER)

        def start() -> None:
            relay = Relay(client, self._target, calls)
            task = asyncio.create_task(relay.serve())
            self._relays[task] = relay
            task.add_done_callback(self._forget)

        client.on_start = start
        return client

    def _forget(self, task: asyncio.Task[None]) -> None:
        del self._relays[task]
        if not task.cancelled():
            self._crash = self._crash or task.exception()

    def _on_loop_error(self, _loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """asyncio would log it, and its words may quote traffic."""
        error = context.get("exception")
        if not (isinstance(error, OSError) and context.keys() & {"socket", "transport"}):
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
        return _SIGNALLED - status if status < 0 else status

    async def _wind_up(self) -> None:
        """Calls under way get a moment to end. Those that do not are recorded as far as they came."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_SECONDS):
                await asyncio.sleep(_POLL_SECONDS)  # for requests that have come and are not yet read
                while any(relay.call for relay in self._relays.values()):
                    await asyncio.sleep(_POLL_SECONDS)
        for task in self._relays:
            task.cancel()
        await asyncio.gather(*self._relays, return_exceptions=True)


async def _pass_signals(signals: asyncio.Queue[int], process: asyncio.subprocess.Process) -> None:
    """The command may end in its own way at the first signal, and is killed at the second."""
    with suppress(ProcessLookupError):
        first = await signals.get()
        # A terminal sends Ctrl-C to the command too, and a second one would cut its clean-up short.
        if first != signal.SIGINT or not any(map(os.isatty, range(3))):
            process.send_signal(first)
        await signals.get()
        process.kill()


@contextmanager
def _stop_signals() -> Iterator[asyncio.Queue[int]]:
    loop, signals = asyncio.get_running_loop(), asyncio.Queue[int]()
    earlier = {
        number: signal.signal(number, lambda sent, _: loop.call_soon_threadsafe(signals.put_nowait, sent))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield signals
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
