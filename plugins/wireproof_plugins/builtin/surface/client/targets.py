"""The servers that a run is to record, and how they are read from an MCP client's config."""

import os
import re
from collections.abc import Mapping
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct, ValidationError, convert

from wireproof import InputError, parse_document, read_text
from wireproof_plugins.lib.base.json_values import as_object

_SECTIONS = "mcpServers", "servers", "mcp_servers", "context_servers"
_OTHER_SPELLINGS = {"httpUrl": "url", "serverUrl": "url", "http_headers": "headers"}
_VARIABLE = re.compile(r"\$\{(?:(env|input):)?([\w./-]+)(?::-([^}]*))?\}")
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[\]}}])")

_HEADER_NAME, _HEADER_VALUE = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII), re.compile(r"[\t -~]*")


class McpTarget(Struct, frozen=True, kw_only=True):
    """One entry of a client's `mcpServers`. Only its name is ever shown or stored."""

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


def configured_targets(file: Path, inputs: Mapping[str, str] = {}) -> list[McpTarget]:
    """Return the enabled servers of a config. `inputs` are the values for `${input:ID}`."""
    document = as_object(_load(file))
    document = as_object(document.get("mcp")) | document  # VS Code's settings.json nests it.
    entries = next((document[name] for name in _SECTIONS if name in document), None)
    if not isinstance(entries, dict):
        raise InputError(f"{file}: not an MCP client's config, as it has no 'mcpServers' object")
    folder = file.parent.resolve()
    workspace = folder.parent if folder.name.startswith(".") else folder  # Such as .vscode or .cursor.
    targets = []
    for name, entry in sorted(entries.items()):
        source = f"{file}: server {name}"
        if not isinstance(entry, dict):
            raise InputError(f"{source}: not an object")
        if entry.get("disabled") is not True and entry.get("enabled") is not False:
            try:
                targets.append(
                    convert(_ConfigEntryReader(workspace, inputs).fields(entry) | {"name": name}, McpTarget)
                )
            except (ValidationError, InputError) as error:
                raise InputError(f"{source}: {error}") from None
            targets[-1].check(source)
    if not targets:
        raise InputError(f"{file}: no server is enabled")
    return targets


def _load(file: Path) -> Any:
    text = read_text(file)
    if file.suffix == ".toml":
        import tomllib

        try:
            return tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"{file}: not valid TOML ({error})") from None
    if text.lstrip().startswith(("{", "/")):
        for extra in (_COMMENT, _LAST_COMMA):  # Blanking keeps an error's line and column right.
            text = extra.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)
    return parse_document(text, str(file))


class _ConfigEntryReader:
    """Normalises a server's entry in a config, and fills in its variables."""

    def __init__(self, workspace: Path, inputs: Mapping[str, str]) -> None:
        self._workspace, self._inputs = workspace, inputs
        self._predefined = {
            "workspaceFolder": str(workspace),
            "workspaceFolderBasename": workspace.name,
            "userHome": str(Path.home()),
            "pathSeparator": os.sep,
            "/": os.sep,
        }

    def fields(self, entry: dict[str, Any]) -> dict[str, Any]:
        entry = entry | {usual: entry[key] for key, usual in _OTHER_SPELLINGS.items() if entry.get(key)}
        fields = {
            key: self._filled(entry[key]) for key in McpTarget.__struct_fields__ if entry.get(key) is not None
        }
        if env_file := entry.get("envFile"):
            from dotenv import dotenv_values

            values = dotenv_values(stream=StringIO(read_text(self._workspace / self._filled(str(env_file)))))
            fields["env"] = {name: value or "" for name, value in values.items()} | as_object(
                fields.get("env")
            )
        # Codex names the variables that hold a header's value.
        headers = {
            name: _environment(str(key)) for name, key in as_object(entry.get("env_http_headers")).items()
        }
        if variable := entry.get("bearer_token_env_var"):
            headers["Authorization"] = f"Bearer {_environment(str(variable))}"
        return fields | {"headers": as_object(fields.get("headers")) | headers} if headers else fields

    def _filled(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._filled(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._filled(item) for item in value]
        return _VARIABLE.sub(self._value, value) if isinstance(value, str) else value

    def _value(self, variable: re.Match[str]) -> str:
        source, name, default = variable.groups()
        if source == "input":
            if name not in self._inputs:
                raise InputError(f"it needs ${{input:{name}}}; give it with --input {name}=VALUE")
            return self._inputs[name]
        if not source and name in self._predefined:
            return self._predefined[name]
        return _environment(name, default) if name.isidentifier() else variable[0]


def _environment(name: str, default: str | None = None) -> str:
    if name not in os.environ and default is None:
        raise InputError(f"the environment variable {name} is not set")
    return os.environ.get(name) or default or ""
