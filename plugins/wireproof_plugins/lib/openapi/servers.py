"""Where a contract says that its API is served."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import product
from math import prod
from typing import Any, NamedTuple
from urllib.parse import unquote

from wireproof_plugins.lib.base.text import OptionError
from wireproof_plugins.lib.http.exchange import split_url
from wireproof_plugins.lib.openapi.paths import VARIABLE

_LOOKS_LIKE_A_HOST = re.compile(
    r"(localhost|[^/]*\w\.[a-z]{2,}|[\d.]{7,}|[^/]+(?=:\d))(:[\d*]+)?(/|$)", re.IGNORECASE
)
_MOST_EXPANSIONS = 1_000
_ANY = "*"


class Server(NamedTuple):
    origin: str
    """As an exchange has it, with `*` for a variable that may be anything. `*` alone is any origin."""
    base: tuple[str, ...]
    """The decoded segments of the base path."""

    @property
    def is_certain(self) -> bool:
        """Whether all that lies under it is the API's. Else only traffic can show which origins are."""
        return _ANY not in self.origin

    @property
    def base_path(self) -> str:
        return "".join(f"/{segment}" for segment in self.base)

    def serves(self, origin: str) -> bool:
        if not origin or self.origin == _ANY:
            return True
        ours, theirs = self.origin, origin
        if ours.startswith("//") or theirs.startswith("//"):  # one of them does not say its scheme
            ours, theirs = ours.partition("//")[2], theirs.partition("//")[2]
        return ours == theirs or (_ANY in ours and fnmatchcase(theirs, ours.replace(":*", "*")))

    def holds(self, segments: list[str]) -> bool:
        """Whether a path's decoded segments start with the base."""
        return len(segments) >= len(self.base) and all(
            segment == ours or (_ANY in ours and fnmatchcase(segment, ours))
            for segment, ours in zip(segments, self.base, strict=False)
        )

    def __str__(self) -> str:
        return "/".join(("" if self.origin == _ANY else self.origin, *self.base)) or "/"


def given_server(url: str) -> Server:
    """The server that a user names."""
    if not (server := _server(url)) or (server.origin == _ANY and not url.startswith("/")):
        raise OptionError(
            "", "--server", "servers", " takes an http or https URL, such as https://api.example.com/v1"
        )
    return server


def servers_of(objects: list[Any]) -> frozenset[Server]:
    """Every server that a list of Server Objects stands for."""
    urls = [url for each in objects if isinstance(each, dict) for url in _expansions(each)]
    return frozenset(filter(None, map(_server, urls or ["/"])))


def _expansions(server: dict[str, Any]) -> Iterator[str]:
    url, variables = str(server.get("url") or "/"), server.get("variables")
    names = sorted(set(VARIABLE.findall(url)))
    choices = [_values(variables.get(name) if isinstance(variables, dict) else None) for name in names]
    # Past the limit, the variables with the most values match any value of their shape, or else any at all.
    for widen in (lambda value: re.sub(r"[^/:]+", _ANY, value), lambda _: _ANY):
        for at in sorted(range(len(choices)), key=lambda at: -len(choices[at])):
            if prod(map(len, choices)) > _MOST_EXPANSIONS:
                choices[at] = sorted(set(map(widen, choices[at])))
    for values in product(*choices):
        chosen = dict(zip(names, values, strict=True))
        yield VARIABLE.sub(lambda variable: chosen[variable[1]], url)  # noqa: B023


def _values(variable: Any) -> list[str]:
    variable = variable if isinstance(variable, dict) else {}
    default = [] if variable.get("default") is None else [str(variable["default"])]
    if isinstance(variable.get("enum"), list) and variable["enum"]:
        return [*map(str, variable["enum"]), *default]
    # With no enum any value is legal, but only one of the default's own shape is recognisable.
    text = "".join(default)
    shape = re.sub(r"^\w+://[^/]*", _ANY, text) if "/" in text else _ANY
    return [*default, shape]


def _server(url: str) -> Server | None:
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
