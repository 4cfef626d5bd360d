"""Decides, offline, whether a URL or host is inside an allow list and outside a deny list.

Whatever two programs might read differently is out of scope. A reason never quotes the target, which
may hold a credential.
"""

import re
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import NamedTuple
from unicodedata import normalize
from urllib.parse import unquote

MAX_LENGTH = 8192
_DEFAULT_PORTS = {"http": 80, "https": 443}
_LOCATION = re.compile(
    r"(?:(?P<scheme>[^:/?#]*)://)?(?P<host>\[[^\]]*\]|[^:/?#]*)(?::(?P<port>[^/?#]*))?"
    r"(?P<path>/[^?#]*)?(?P<rest>[?#].*)?"
)
_BARE_ADDRESSES = re.compile(r"[0-9.]+/[0-9.]+|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*(/[0-9]+)?", re.IGNORECASE)
_NAME = re.compile(r"(\*\.)?([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")
_IPV4_INSIDE_IPV6 = tuple(map(IPv6Network, ("::/96", "::ffff:0:0/96", "64:ff9b::/96", "2002::/16")))

_Host = str | IPv4Network | IPv6Network


class Decision(NamedTuple):
    """Whether a target is in scope, and a sentence that says why."""

    in_scope: bool
    reason: str


class Scope(NamedTuple):
    """An allow list and a deny list.

    Each entry is `[scheme://]host[:port][/path]` or an IP range. A host may start with `*.`.
    """

    allow: Sequence[str]
    deny: Sequence[str] = ()

    def check(self, target: str) -> Decision:
        """Decide on a URL or host. An unreadable target or entry is out of scope, and raises nothing."""
        try:
            allow, deny = _entries("allow", self.allow), _entries("deny", self.deny)
            location = _target(target)
        except _UnclearError as error:
            return Decision(False, str(error))
        for text, entry in deny.items():
            if entry.overlaps(location):
                hint = "" if location.scheme or entry.covers(location) else " in part; give a full URL"
                return Decision(False, f"the deny entry '{text}' covers the target{hint}")
        for text, entry in allow.items():
            if entry.covers(location):
                return Decision(True, f"the allow entry '{text}' covers the target")
        return Decision(False, "no allow entry covers the target")


class _UnclearError(Exception):
    """A target or entry is ambiguous. The message, such as "has a backslash", still lacks its subject."""


class _Location(NamedTuple):
    """A parsed entry or target. A part that is `None` was left open, and stands for all its values."""

    host: _Host
    scheme: str | None = None
    port: int | None = None
    path: str | None = None

    def covers(self, target: "_Location") -> bool:
        """True if all of the target lies in this entry, on the strictest reading."""
        prefix = (self.path or "").rstrip("/")
        return (
            self._has_host(target.host)
            and self.scheme in (None, target.scheme)
            and self.effective_port in (None, target.effective_port)
            and f"{target.path or ''}/".startswith(f"{prefix}/")
        )

    def overlaps(self, target: "_Location") -> bool:
        """True if any of the target lies in this entry, on the loosest reading."""
        prefix = _loose_segments(self.path or "")
        return (
            self._has_host(target.host)
            and _may_agree(self.scheme, target.scheme)
            and _may_agree(self.port, target.effective_port)
            and (target.path is None or _loose_segments(target.path)[: len(prefix)] == prefix)
        )

    @property
    def effective_port(self) -> int | None:
        return self.port or _DEFAULT_PORTS.get(self.scheme or "")

    def _has_host(self, host: _Host) -> bool:
        if isinstance(self.host, str) and isinstance(host, str):
            return host.endswith(self.host[1:]) if self.host.startswith("*") else host == self.host
        return not (isinstance(self.host, str) or isinstance(host, str)) and host.network_address in self.host


def _may_agree(one: object, other: object) -> bool:
    return one is None or other is None or one == other


def _entries(name: str, texts: Sequence[str]) -> dict[str, _Location]:
    entries = {}
    for index, text in enumerate(texts):
        try:
            entries[text] = entry = _parse(text)
            if re.search(r"[?#]", text) or "*" in (entry.path or ""):
                raise _UnclearError("has a query, a fragment or a * in its path; a path is a plain prefix")
        except _UnclearError as error:
            raise _UnclearError(f"{name}[{index}] {error}") from None
    return entries


def _target(text: str) -> _Location:
    try:
        location = _parse(text)
        if (
            location.host.startswith("*")
            if isinstance(location.host, str)
            else location.host.num_addresses > 1
        ):
            raise _UnclearError("names many hosts")
        if not isinstance(location.host, str) and location.host.network_address.is_unspecified:
            raise _UnclearError("is the unspecified address, which systems route differently")
    except _UnclearError as error:
        raise _UnclearError(f"the target {error}") from None
    return location._replace(path="/") if location.scheme and not location.path else location


def _parse(text: str) -> _Location:
    if len(text) > MAX_LENGTH:
        raise _UnclearError(f"is longer than the limit of {MAX_LENGTH} characters")
    if not text.isprintable() or " " in text or "\\" in text:
        raise _UnclearError("has a space, a backslash or a control character")
    if re.match(r"([^/]*//)?[^/]*@", text):
        raise _UnclearError("has userinfo (an @ before the path)")
    if _BARE_ADDRESSES.fullmatch(text):
        return _Location(_addresses(text))
    if not (parts := _LOCATION.fullmatch(text)):
        raise _UnclearError("is not a URL or a host")
    scheme, port, path = parts["scheme"] and parts["scheme"].lower(), parts["port"], parts["path"]
    if scheme not in (None, *_DEFAULT_PORTS):
        raise _UnclearError("has a scheme other than http and https")
    if port is not None and not (re.fullmatch(r"[1-9][0-9]{0,4}", port) and int(port) < 2**16):
        raise _UnclearError("has a port that is not a plain number from 1 to 65535")
    if path:
        _loose_segments(path)
    return _Location(_host(parts["host"]), scheme, int(port) if port else None, path)


def _host(text: str) -> _Host:
    if "%" in text:
        raise _UnclearError("has percent-encoding or a zone in its host")
    if not text.isascii():
        raise _UnclearError("has a host that is not ASCII; write its xn-- form")
    if re.fullmatch(r"\[[^/]*:[^/]*\]", text):
        return _addresses(text[1:-1])
    name = text.lower().removesuffix(".")
    if _NUMBER.fullmatch(name.rpartition(".")[2]):  # Browsers and resolvers take this for an address.
        return _addresses(text)
    if not _NAME.fullmatch(name):
        raise _UnclearError("has no valid host name")
    return name


def _addresses(text: str) -> IPv4Network | IPv6Network:
    try:
        network = ip_network(text)
    except ValueError:
        raise _UnclearError("has an IP address or range that is not in standard form") from None
    carries_ipv4 = isinstance(network, IPv6Network) and any(map(network.subnet_of, _IPV4_INSIDE_IPV6))
    if carries_ipv4 and not (network.is_loopback or network.is_unspecified):
        raise _UnclearError("has an IPv4 address inside an IPv6 one")
    return network


def _loose_segments(path: str) -> list[str]:
    """Split a path as the most forgiving server does: decoded, caseless and without `;` parameters."""
    if re.search("%(?![0-9a-f]{2})", path, re.IGNORECASE):
        raise _UnclearError("has a % in its path that is not followed by two hex digits")
    for _ in range(4):
        if re.search("%(u00)?2e", path, re.IGNORECASE):
            raise _UnclearError("has an encoded dot in its path")
        before, path = path, normalize("NFKC", unquote(path))
    if path != before or not path.isprintable() or "\ufffd" in path:
        raise _UnclearError("has a path that does not decode to plain text")
    segments = [re.split(r"[;?#]", segment)[0].strip() for segment in re.split(r"[/\\]", path.casefold())]
    if any(segment and not segment.strip(". ") for segment in segments):
        raise _UnclearError("has a dot segment in its path")
    return [segment.rstrip(". ") for segment in segments if segment]
