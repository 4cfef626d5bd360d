"""Records MCP servers, each within its own deadline."""

import json
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

from msgspec.structs import replace

from wireproof_plugins.builtin.surface.client.session import CAPABILITIES, McpSession, ServerError, Transport
from wireproof_plugins.builtin.surface.client.stdio import Stdio
from wireproof_plugins.builtin.surface.client.targets import McpTarget
from wireproof_plugins.builtin.surface.servers import McpServer, Surface


def record(
    targets: Iterable[McpTarget], timeout: float, capabilities: Sequence[str] = CAPABILITIES
) -> tuple[Surface, list[str]]:
    """Return the surface, and one line for each server that failed."""
    servers, failed, problems = [], [], []
    for target in targets:
        try:
            with _connect(target, timeout) as transport:
                server = _record_within(timeout, McpSession(transport, capabilities))
            servers.append(replace(server, name=target.name or server.name))
        except ServerError as error:
            failed.append(target.name or "")
            problems.append(f"{_label(target)} {error}")
    return Surface(servers, failed, list(capabilities)), problems


def _connect(target: McpTarget, timeout: float) -> AbstractContextManager[Transport]:
    if target.command:
        env = {
            name: value if isinstance(value, str) else json.dumps(value) for name, value in target.env.items()
        }
        return Stdio([target.command, *target.args], env, target.cwd)
    if target.type == "sse":
        raise ServerError("uses the legacy SSE transport, which wireproof does not speak")
    from wireproof_plugins.builtin.surface.client.streamable_http import StreamableHttp

    headers = {name: value.strip() for name, value in target.headers.items()}
    return StreamableHttp(str(target.url), headers, timeout + 1)  # Our own deadline must pass first.


def _record_within(timeout: float, session: McpSession) -> McpServer:
    """Record in a thread, so that no stuck read, stuck write or slow response outlasts the timeout."""
    recorded: Future[McpServer] = Future()

    def run_session() -> None:
        try:
            recorded.set_result(session.record())
        except Exception as error:
            recorded.set_exception(error)

    Thread(target=run_session, daemon=True).start()
    try:
        return recorded.result(timeout)
    except TimeoutError:
        raise ServerError(f"did not answer {session.awaited} within the --timeout of {timeout:g} s") from None


def _label(target: McpTarget) -> str:
    """Name a server for an error. Its arguments, and all of its URL but the host, may hold a secret."""
    if target.name:
        return f"server {target.name}"
    if target.command:
        return f"the server {Path(target.command).name.partition(' ')[0].partition('=')[0]}"
    return f"the server at {urlsplit(str(target.url)).netloc.rpartition('@')[2]}"
