"""The settings of a Postern check, and the validation of the URLs that the user gives for it."""

from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from wireproof import InputError

PREFIX = "/postern/v0"


class Waits(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The check's timeouts, and the durations that it counts as long, in seconds."""

    answer: float = 30
    """The time allowed for a request that is not a run."""
    run: float = 300
    """The time allowed for a run, if the runner declares no `max_run_seconds`."""
    longest_run: float = 3600
    """The most time allowed for a run, whatever the runner declares."""
    overrun: float = 10
    """The extra time allowed after `max_run_seconds`."""
    held_open: float = 5
    """The time allowed for the answer to a request whose body never ends."""
    after_ending: float = 2
    """How long a stream is read after its `done` or `error` event."""
    busy: float = 0.5
    """The pause before a request that got a 503 is sent again."""
    slow: float = 2
    """A run that takes longer than this is slow."""
    silence: float = 30
    """A stream that pauses for longer than this should send a keepalive."""
    long_run: float = 5
    """A run this long leaves time to send a second one beside it, and then to abandon it."""
    soon: float = 2
    """The time allowed for a runner to refuse a second run, or to stop an abandoned one."""


class CheckSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the user asks of one check."""

    execute: bool = False
    inputs: dict[str, Any] | None = None
    origin: str | None = None
    any_origin: bool = False
    token: str | None = None
    secrets: dict[str, str] = {}
    """The values that no answer may contain, by the name of their environment variable."""
    timeout: float | None = None
    waits: Waits = Waits()


def runner_url(target: str) -> str:
    """Return the runner's URL without the Postern prefix.

    Errors do not quote the target, which may contain a secret.
    """
    scheme, host, path = _split_http_url(target if "://" in target else f"http://{target}", "URL")
    return f"{scheme}://{host}{path.rstrip('/').removesuffix(PREFIX)}"


def web_origin(origin: str) -> str:
    """Return the origin as a browser would send it."""
    scheme, host, path = _split_http_url(origin, "--origin")
    if path.strip("/") or not host.isascii():
        raise InputError("--origin takes a scheme and an ASCII host, such as https://app.example.com")
    return f"{scheme}://{host.removesuffix(':443' if scheme == 'https' else ':80')}"


def _split_http_url(url: str, name: str) -> tuple[str, str, str]:
    """Return a URL's scheme, host and path. Errors call the URL `name`."""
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
