"""Turns a contract's Server Objects into the origins and base paths where its API is served."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from ipaddress import ip_address
from itertools import product
from math import prod
from typing import Any, NamedTuple
from urllib.parse import unquote

from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.text import OptionError
from wireproof_plugins.lib.http.exchange import split_url
from wireproof_plugins.lib.openapi.paths import VARIABLE

_LOOKS_LIKE_A_HOST = lazy_pattern(
    r"(localhost|[^/]*\w\.[a-z]{2,}|[\d.]{7,}|[^/]+(?=:\d))(:[\d*]+)?(/|$)", re.IGNORECASE
)
_HOST_AND_PORT = lazy_pattern(r"[^/]*//\[?([^/\]]*)\]?:(\d{5})(?=/|$)")
_MOST_EXPANSIONS, _FIRST_SPARE_PORT = 1_000, 32768
_ANY = "*"


class Server(NamedTuple):
    """One origin and base path."""

    origin: str
    """The origin, with `*` for a variable that may be anything. A lone `*` matches every origin."""
    base: tuple[str, ...]
    """The decoded segments of the base path."""

    @property
    def is_certain(self) -> bool:
        """True if the origin has no wildcard, so that every request under the server is for this API."""
        return _ANY not in self.origin

    @property
    def base_path(self) -> str:
        return "".join(f"/{segment}" for segment in self.base)

    def serves(self, origin: str) -> bool:
        """True if a request to this origin may be for the server. An empty origin always may."""
        if not origin or self.origin == _ANY:
            return True
        ours, theirs = self.origin, origin
        if ours.startswith("//") or theirs.startswith("//"):  # one of them does not say its scheme
            ours, theirs = ours.partition("//")[2], theirs.partition("//")[2]
        return ours == theirs or (_ANY in ours and fnmatchcase(theirs, ours.replace(":*", "*")))

    def holds(self, segments: list[str]) -> bool:
        """True if a path's decoded segments start with the server's base."""
        return len(segments) >= len(self.base) and all(
            segment == ours or (_ANY in ours and fnmatchcase(segment, ours))
            for segment, ours in zip(segments, self.base, strict=False)
        )

    def __str__(self) -> str:
        return "/".join(("" if self.origin == _ANY else self.origin, *self.base)) or "/"


def given_server(url: str) -> Server:
    """Parse a server URL that the user gave, or raise `OptionError`."""
    if not (server := _parse_server(url)) or (server.origin == _ANY and not url.startswith("/")):
        raise OptionError(
            "", "--server", "servers", " takes an http or https URL, such as https://api.example.com/v1"
        )
    return server


def servers_of(objects: list[Any]) -> frozenset[Server]:
    """Return every server that a list of Server Objects stands for."""
    urls = [url for server in objects if isinstance(server, dict) for url in _expand_url(server)]
    return frozenset(filter(None, map(_parse_server, urls or ["/"])))


def _expand_url(server: dict[str, Any]) -> Iterator[str]:
    """Yield a Server Object's URL with each combination of its variables' values."""
    url, variables = str(server.get("url") or "/"), server.get("variables")
    names = sorted(set(VARIABLE.findall(url)))
    choices = [
        _variable_values(variables.get(name) if isinstance(variables, dict) else None) for name in names
    ]
    # While there are too many, the variable with the most values becomes a wildcard: first one that keeps
    # the slashes and colons of its values, and then one that matches anything.
    for widen in (lambda value: re.sub(r"[^/:]+", _ANY, value), lambda _: _ANY):
        for at in sorted(range(len(choices)), key=lambda at: -len(choices[at])):
            if prod(map(len, choices)) > _MOST_EXPANSIONS:
                choices[at] = sorted(set(map(widen, choices[at])))
    for values in product(*choices):
        chosen = dict(zip(names, values, strict=True))
        yield VARIABLE.sub(lambda variable: chosen[variable[1]], url)  # noqa: B023


def _variable_values(variable: Any) -> list[str]:
    variable = variable if isinstance(variable, dict) else {}
    default = [] if variable.get("default") is None else [str(variable["default"])]
    if isinstance(variable.get("enum"), list) and variable["enum"]:
        return [*map(str, variable["enum"]), *default]
    # With no enum any value is legal, but only one that is shaped like the default can be recognised.
    text = "".join(default)
    shape = re.sub(r"^\w+://[^/]*", _ANY, text) if "/" in text else _ANY
    return [*default, shape]


def _parse_server(url: str) -> Server | None:
    url = url.strip()
    if "//" not in url and _LOOKS_LIKE_A_HOST.match(url):
        url = f"//{url}"
    if url.startswith(_ANY) and not url.startswith("*://"):
        url = "/" + url.partition("/")[2]
    scheme, slashes, rest = url.partition("//") if re.match(r"[\w*+]*:?//", url) else ("", "", url)
    host, _, path = rest.partition("/") if slashes else ("", "", rest)
    origin: str | None = _ANY
    if _ANY in scheme + host:
        origin = f"{'' if _ANY in scheme else scheme}//{host}".lower()
    elif slashes:
        origin = split_url(f"{scheme}//{host}")[0]
    base = tuple(
        unquote(segment) for segment in path.partition("?")[0].split("/") if segment not in ("", ".", "..")
    )
    return Server(origin, base) if origin else None


def is_loopback(host: str) -> bool:
    try:
        return (address := ip_address(host)).is_loopback or address.is_unspecified
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def without_spare_port(url: str) -> str:
    """Replace a loopback port that the system picked with `*`, since it differs for each run and worker."""
    if (found := _HOST_AND_PORT.match(url)) and is_loopback(found[1]) and int(found[2]) >= _FIRST_SPARE_PORT:
        return url[: found.start(2)] + _ANY + url[found.end(2) :]
    return url
