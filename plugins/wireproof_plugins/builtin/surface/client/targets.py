"""The servers that a run is told to record."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct, ValidationError, convert

from wireproof import InputError, load_document

_VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")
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


def configured_targets(file: Path) -> list[Target]:
    document = load_document(file)
    entries = document.get("mcpServers", document.get("servers")) if isinstance(document, dict) else None
    if not isinstance(entries, dict):
        raise InputError(f"{file}: not a client config, as it has no 'mcpServers' object")
    targets = []
    for name, entry in sorted(entries.items()):
        source = f"{file}: server {name}"
        if not isinstance(entry, dict):
            raise InputError(f"{source}: not an object")
        if entry.get("disabled") is not True:
            used = {key: entry[key] for key in Target.__struct_fields__ if entry.get(key) is not None}
            try:
                targets.append(convert(_expanded(used, source) | {"name": name}, Target))
            except ValidationError as error:
                raise InputError(f"{source}: {error}") from None
            targets[-1].check(source)
    if not targets:
        raise InputError(f"{file}: no server is enabled")
    return targets


def _expanded(value: Any, source: str) -> Any:
    """With `${NAME}` and `${NAME:-default}` filled in from the environment, as clients do."""

    def fill(variable: re.Match[str]) -> str:
        name, default = variable.groups()
        if name not in os.environ and default is None:
            raise InputError(f"{source}: the environment variable {name} is not set")
        return os.environ.get(name) or default or ""

    if isinstance(value, dict):
        return {key: _expanded(item, source) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, source) for item in value]
    return _VARIABLE.sub(fill, value) if isinstance(value, str) else value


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
