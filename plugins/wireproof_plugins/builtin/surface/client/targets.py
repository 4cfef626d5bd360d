"""The servers that a run is told to record."""

import re
from urllib.parse import urlsplit

from msgspec import Struct

from wireproof import InputError

_HEADER_NAME, _HEADER_VALUE = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII), re.compile(r"[\t -~]*")


class Target(Struct, frozen=True, kw_only=True):
    """One entry of a client's `mcpServers`. Of all this, only the name is ever shown or stored."""

    name: str | None = None
    command: str | None = None
    args: list[str] = []
    env: dict[str, str | int | float | bool] = {}
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = {}
    type: str | None = None

    def check(self, source: str) -> None:
        if bool(self.command) == bool(self.url):
            raise InputError(f"{source}: needs either a command or a url")
        if self.url and not _is_http_url(self.url):
            raise InputError(f"{source}: the URL must start with http:// or https:// and name a host")
        for name, value in self.headers.items():
            if not _HEADER_NAME.fullmatch(name) or not _HEADER_VALUE.fullmatch(value):
                raise InputError(f"{source}: a header must be 'Name: value', in printable ASCII")


def _is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in ("http", "https")
            and bool(parts.hostname)
            and parts.port != 0
            and url.isprintable()
        )
    except ValueError:
        return False
