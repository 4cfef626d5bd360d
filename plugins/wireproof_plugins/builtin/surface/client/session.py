"""Asks an MCP server for its lists, with the `initialize` handshake or in the stateless style."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import count
from typing import Any, Protocol

from wireproof import __version__
from wireproof_plugins.builtin.surface.servers import Item, McpServer, normalise_list
from wireproof_plugins.builtin.surface.subjects import Kind
from wireproof_plugins.lib.base.json_values import as_object

CAPABILITIES = "elicitation", "roots", "sampling"
"""The capabilities that we declare so that a server lists everything. Requests to use them are refused."""
MAX_BYTES = 32 * 2**20
MAX_MESSAGES = 10_000
MAX_PAGES = 1_000
_HANDSHAKE_VERSION, _STATELESS_VERSION = "2025-11-25", "2026-07-28"
_META = "io.modelcontextprotocol/"
_CLIENT = {"name": "wireproof", "version": __version__}
_METHOD_NOT_FOUND = -32601
# Each list has the capability that announces it, the method that gives it, and its key in the result.
_LISTS: dict[Kind, tuple[str, str, str]] = {
    "tool": ("tools", "tools/list", "tools"),
    "prompt": ("prompts", "prompts/list", "prompts"),
    "resource": ("resources", "resources/list", "resources"),
    "resource template": ("resources", "resources/templates/list", "resourceTemplates"),
}

Message = dict[str, Any]


class ServerError(Exception):
    """What a server did wrong, in our own words, since its words could hold a secret or an instruction."""


class RefusedError(ServerError):
    def __init__(self, problem: str, code: int | None = None) -> None:
        super().__init__(problem)
        self.code = code


class Allowance:
    """Counts the bytes that a server may still send."""

    def __init__(self) -> None:
        self.left = MAX_BYTES

    def take(self, data: bytes) -> bytes:
        self.left -= len(data)
        if self.left < 0:
            raise ServerError(f"sent more than the limit of {MAX_BYTES >> 20} MiB")
        return data


class Transport(Protocol):
    def send(self, message: Message, version: str | None) -> AbstractContextManager[Iterator[str | bytes]]:
        """Send a message at once, and give what the server says next.

        `version` is the agreed protocol version.
        """


class McpSession:
    def __init__(self, transport: Transport, capabilities: Sequence[str]) -> None:
        self._capabilities: Message = {name: {} for name in capabilities}
        self.awaited = "initialize"
        """The method that is being answered."""
        self._transport = transport
        self._version: str | None = None
        self._envelope: Message = {}
        self._ids, self._received = count(1), count(1)

    def record(self) -> McpServer:
        hello = self._handshake()
        info = as_object(hello.get("serverInfo") or as_object(hello.get("_meta")).get(f"{_META}serverInfo"))
        lists = {kind: self._list(kind, as_object(hello.get("capabilities"))) for kind in _LISTS}
        return McpServer(
            name=_text(info.get("name")),
            version=_text(info.get("version")) or None,
            instructions=_text(hello.get("instructions")),
            tools=lists["tool"],
            prompts=lists["prompt"],
            resources=lists["resource"],
            resource_templates=lists["resource template"],
        )

    def _handshake(self) -> Message:
        """Open the session.

        `initialize` goes first, as some older servers exit or go silent on anything else.
        """
        try:
            offer = {
                "protocolVersion": _HANDSHAKE_VERSION,
                "capabilities": self._capabilities,
                "clientInfo": _CLIENT,
            }
            hello = self._request("initialize", offer)
        except RefusedError as refusal:
            self._version = _STATELESS_VERSION
            meta = {
                "protocolVersion": self._version,
                "clientCapabilities": self._capabilities,
                "clientInfo": _CLIENT,
            }
            self._envelope = {"_meta": {_META + key: value for key, value in meta.items()}}
            with suppress(RefusedError):
                return self._request("server/discover", {})
            raise ServerError(f"{refusal}, and refused server/discover too") from None
        self._version = _text(hello.get("protocolVersion"))
        self._send({"method": "notifications/initialized"})
        return hello

    def _list(self, kind: Kind, capabilities: Message) -> list[Item]:
        capability, method, _ = _LISTS[kind]
        announced = capabilities.get(capability) is not None
        if not announced and kind != "tool":  # Many clients ask for tools whatever is announced.
            return []
        items = [item for page in self._pages(kind, announced=announced) for item in page]
        try:
            return normalise_list(kind, items)
        except ValueError as error:
            raise ServerError(f"answered {method}, but {error}") from None

    def _pages(self, kind: Kind, *, announced: bool) -> Iterator[list[Any]]:
        """Yield the pages of a list.

        An empty cursor is a valid cursor. A server that means "no more" by it refuses it, or gives it again.
        """
        method, key = _LISTS[kind][1:]
        params: Message = {}
        tried_empty = False
        for _ in range(MAX_PAGES):
            try:
                page = self._request(method, params)
            except RefusedError as refusal:
                has_none = not announced or (kind != "tool" and refusal.code == _METHOD_NOT_FOUND)
                if (has_none and not params) or params == {"cursor": ""}:
                    return
                raise
            if not isinstance(page.get(key), list):
                raise ServerError(f"answered {method} with no list of {key}")
            yield page[key]
            if (cursor := page.get("nextCursor")) is None or (cursor == "" and tried_empty):
                return
            params, tried_empty = {"cursor": cursor}, tried_empty or cursor == ""
        raise ServerError(f"answered {method} with more than the limit of {MAX_PAGES:,} pages")

    def _request(self, method: str, params: Message) -> Message:
        self.awaited, asked = method, next(self._ids)
        request = {"jsonrpc": "2.0", "id": asked, "method": method, "params": params | self._envelope}
        with self._transport.send(request, self._version) as received:
            for message in map(self._decode, received):
                if "method" in message:
                    self._reply(message)
                elif message.get("error") is not None and message.get("id") in (asked, None):
                    code = code if isinstance(code := as_object(message["error"]).get("code"), int) else None
                    raise RefusedError(f"answered {method} with an error{f' ({code})' if code else ''}", code)
                elif message.get("id") == asked:
                    if not isinstance(message.get("result"), dict):
                        raise ServerError(f"answered {method} with no result")
                    return dict(message["result"])
        raise ServerError(f"ended its response without answering {method}")

    def _decode(self, text: str | bytes) -> Message:
        if next(self._received) > MAX_MESSAGES:
            raise ServerError(f"sent more than the limit of {MAX_MESSAGES:,} messages")
        with suppress(ValueError, RecursionError):
            message = json.loads(text) if text.strip() else {"method": "keep-alive"}
            if isinstance(message, dict) and not message.keys().isdisjoint(("method", "id", "error")):
                return message
        raise ServerError(f"sent something that is not JSON-RPC where the answer to {self.awaited} was due")

    def _reply(self, message: Message) -> None:
        """Reply to a request from the server, which may be waiting for that."""
        if "id" in message:
            unknown = {"error": {"code": _METHOD_NOT_FOUND, "message": "Method not found"}}
            self._send({"id": message["id"], **({"result": {}} if message["method"] == "ping" else unknown)})

    def _send(self, message: Message) -> None:
        with self._transport.send({"jsonrpc": "2.0", **message}, self._version):
            pass


def _text(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, sort_keys=True)
