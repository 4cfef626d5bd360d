"""Tests call the API at a made-up host or a spare port, which no contract names as a server."""

from collections.abc import Sequence
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.routing import Match, Miss, Router


class LocalRouter(Router):
    """Also finds the servers' base paths in an app that is called in the process, and on loopback."""

    def __init__(self, contract: Contract, servers: Sequence[str]) -> None:
        super().__init__(contract, servers)
        self._has_named_servers = bool(servers)
        self.in_process = False
        """Whether the call at hand stayed in the process."""

    def route(self, method: str, origin: str, path: str, *more: Any, **named: Any) -> Match | Miss | None:
        found = super().route(method, origin, path, *more, **named)
        host = urlsplit(origin).hostname or ""
        if found is None and (self.in_process or (is_loopback(host) and not self._has_named_servers)):
            found = super().route(method, "", path, *more, **named)
            if isinstance(found, Miss):
                found = found._replace(is_certain=False)
        # An app that is called by a real name, or over a socket, may stand in for somebody else's API.
        if isinstance(found, Miss) and self.in_process and ("." not in host or is_loopback(host)):
            return found._replace(is_certain=True)
        return found


def is_loopback(host: str) -> bool:
    try:
        return (address := ip_address(host)).is_loopback or address.is_unspecified
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
