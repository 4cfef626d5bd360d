"""What a check is asked to do."""

from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from wireproof import InputError

PREFIX = "/postern/v0"


class Waits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every span of time that the prober allows or calls long, in seconds."""

    answer: float = 30
    run: float = 300
    """For a runner that declares no `max_run_seconds`."""
    longest_run: float = 3600
    overrun: float = 10
    """Past `max_run_seconds`."""
    held_open: float = 5
    after_ending: float = 2
    busy: float = 0.5
    slow: float = 2
    silence: float = 30
    long_run: float = 5
    """A run this long leaves room to overlap it and then to abandon it, each for `soon`."""
    soon: float = 2


class Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    execute: bool = False
    inputs: dict[str, Any] | None = None
    origin: str | None = None
    any_origin: bool = False
    token: str | None = None
    secrets: dict[str, str] = {}
    """Values that no answer may hold, by the name of their variable."""
    timeout: float | None = None
    waits: Waits = Waits()


def runner_url(target: str) -> str:
    """The URL that the prefix hangs from. Errors do not quote the target, which may hold a secret."""
    scheme, host, path = _split(target if "://" in target else f"http://{target}", "URL")
    return f"{scheme}://{host}{path.rstrip('/').removesuffix(PREFIX)}"


def web_origin(origin: str) -> str:
    """An origin as a browser would send it."""
    scheme, host, path = _split(origin, "--origin")
    if path.strip("/") or not host.isascii():
        raise InputError("--origin takes a scheme and an ASCII host, such as https://app.example.com")
    return f"{scheme}://{host.removesuffix(':443' if scheme == 'https' else ':80')}"


def _split(url: str, name: str) -> tuple[str, str, str]:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or " " in url or not url.isprintable():
        raise InputError(f"{name} must be an http or https address with a host and a valid port")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(f"{name} takes no user, query or fragment; a token goes in --token-env")
    return parts.scheme, parts.netloc.lower(), parts.path
