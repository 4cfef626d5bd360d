"""Records servers, each within one deadline."""

import json
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

from msgspec.structs import replace

from wireproof_plugins.builtin.surface.client.session import CAPABILITIES, ServerError, Session, Transport
from wireproof_plugins.builtin.surface.client.stdio import Stdio
from wireproof_plugins.builtin.surface.client.targets import Target
from wireproof_plugins.builtin.surface.servers import Server, Surface


def record(
    targets: Iterable[Target], timeout: float, capabilities: Sequence[str] = CAPABILITIES
) -> tuple[Surface, list[str]]:
    """The surface, and one line for each server that failed."""
    servers, failed, problems = [], [], []
    for target in targets:
        try:
            with _connect(target, timeout) as transport:
                server = _within(timeout, Session(transport, capabilities))
            servers.append(replace(server, name=target.name or server.name))
        except ServerError as error:
            failed.append(target.name or "")
            problems.append(f"{_label(target)} {error}")
    return Surface(servers, failed, list(capabilities)), problems


def _connect(target: Target, timeout: float) -> AbstractContextManager[Transport]:
    if target.command:
        env = {
            name: value if isinstance(value, str) else json.dumps(value) for name, value in target.env.items()
        }
        return Stdio([target.command, *target.args], env, target.cwd)
    if target.type == "sse":
        raise ServerError("uses the legacy SSE transport, which wireproof does not speak")
    from wireproof_plugins.builtin.surface.client.streamable_http import StreamableHttp

    headers = {name: value.strip() for name, value in target.headers.items()}
    return StreamableHttp(str(target.url), headers, timeout + 1)  # ours is to run out first


def _within(timeout: float, session: Session) -> Server:
    """A thread holds the conversation, so that no stuck read, stuck write or slow drip outlasts the limit."""
    recorded: Future[Server] = Future()

    def converse() -> None:
        try:
            recorded.set_result(session.record())
        except Exception as error:
            recorded.set_exception(error)

    Thread(target=converse, daemon=True).start()
    try:
        return recorded.result(timeout)
    except TimeoutError:
        raise ServerError(f"did not answer {session.awaited} within the --timeout of {timeout:g} s") from None


def _label(target: Target) -> str:
    """Arguments, and all of a URL but its host, may hold a secret."""
    if target.name:
        return f"server {target.name}"
    if target.command:
        return f"the server {Path(target.command).name.partition(' ')[0].partition('=')[0]}"
    return f"the server at {urlsplit(str(target.url)).netloc.rpartition('@')[2]}"
