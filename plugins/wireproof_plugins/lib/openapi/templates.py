"""The keys of `paths`, as OpenAPI defines them and as generators write them."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from wireproof import Unknown
from wireproof_plugins.lib.openapi.paths import ambiguous_runs, divide_among_variables
from wireproof_plugins.lib.schema.compiled import matches_pattern
from wireproof_plugins.lib.schema.nodes import Node

ONE, MANY = "*", "**"
"""In a glob, any one segment and any number of them."""
UNKEPT = "\ue000"
"""Stands in a path for a value that is no longer known. No contract spells out this character."""

_VARIABLE = re.compile(r"\{((?:[^{}]|\{[^{}]*\})*)\}")
_QUERY_EXPANSION = re.compile(r"\{[?&]([^{}]*)\}")
_END_OF_PATH = re.compile(r"(?=[?#](?![^{]*\}))")
_WILDCARD = re.compile(r"\*\*?")
_EXPRESSION = re.compile(r"(\+|\*{0,2})([^=:]*?)(?:(\+|\*|\.\.\.)|\?|=(.+)|:\s*(.+))?", re.DOTALL)
_CANNOT_BE_A_SLASH = re.compile(r"\[\^[^\]]*\]|\(\?<?![^)]*\)")
_GLOB_OF_PATTERN = {"[^/]+": ONE, ".+": MANY, ".*": MANY}
_PATTERN_OF_GLOB = {ONE: "[^/]+", MANY: ".*"}
_UNTRIED = Unknown(
    "which path it calls depends on a pattern that could not be tried on its value", cause="untried"
)
_CATCH_ALL = re.compile(r"^/\$default$|/\*\*$")  # of API Gateway, and of Spring


class Variable(NamedTuple):
    name: str
    glob: str = ONE
    """The segments that its value covers, such as `docks/*`."""
    pattern: str | None = None
    """What its whole value must match for the path to be this one."""
    may_be_empty: bool = False

    def admits(self, value: str) -> bool:
        """Whether the path may be this one, with that text for the value."""
        if not _covered_by(self.glob).fullmatch(value):
            return False
        return bool(value or self.may_be_empty) and not (
            self.pattern and value_matches(self.pattern, value) is False
        )


class PathLayout(NamedTuple):
    """One way in which the URLs of a template divide into segments."""

    texts: tuple[str, ...]
    """What stands around the variables."""
    variables: tuple[Variable, ...]
    is_standby: bool = False
    """It gives way to a template that is written in this shape."""

    @property
    def slots(self) -> str:
        """The path with `{*}` or `{**}` for each wildcard."""
        return self.filled(_slots_of(self.variables))

    @property
    def is_plain(self) -> bool:
        """Whether any text in its slots is a match, and is the variables' values."""
        return _are_plain(self.variables)

    def filled(self, values: Iterable[str]) -> str:
        return "".join(map(str.__add__, self.texts, [*values, ""]))

    @property
    def rivals(self) -> list[tuple[slice, list[str]]]:
        """Each run of variables that can divide its text in several ways, and the text between them."""
        return list(ambiguous_runs(self.texts, [MANY in variable.glob for variable in self.variables]))

    def as_slotted(self, slots: list[str]) -> list[str]:
        """The values of the variables, from what stands in the slots."""
        texts = iter(slots)
        return [_WILDCARD.sub(lambda _: next(texts), variable.glob) for variable in self.variables]

    def values(self, slots: list[str]) -> list[str] | Unknown | None:
        """Values that the variables admit, if need be by another cut; `None` if the path is not this one."""
        values = self.as_slotted(slots)
        if self.is_plain:
            return values
        for run, separators in self.rivals if not self._admits(values) else ():
            variables = self.variables[run]
            divided = divide_among_variables(
                values[run], separators, lambda at, value: variables[at].admits(value)
            )
            if not isinstance(divided, list):
                return divided
            values[run] = divided
        if not self._admits(values):
            return None
        pairs = zip(self.variables, values, strict=True)
        tried = all(value_matches(variable.pattern, value) for variable, value in pairs if variable.pattern)
        return values if tried else _UNTRIED

    def _admits(self, values: list[str]) -> bool:
        return all(map(Variable.admits, self.variables, values))


@lru_cache(1024)
def _covered_by(glob: str) -> re.Pattern[str]:
    """The values that a glob covers, with their slashes as they were sent."""
    pieces = re.split(r"(\*\*?)", glob)
    return re.compile("".join(_PATTERN_OF_GLOB.get(piece) or re.escape(piece) for piece in pieces), re.DOTALL)


@lru_cache(1024)
def _slots_of(variables: tuple[Variable, ...]) -> tuple[str, ...]:
    return tuple(_WILDCARD.sub(r"{\g<0>}", each.glob) for each in variables)


@lru_cache(1024)
def _are_plain(variables: tuple[Variable, ...]) -> bool:
    return all(each.glob == ONE and not each.pattern for each in variables)


class PathTemplate(NamedTuple):
    layouts: tuple[PathLayout, ...]
    query: Mapping[str, str | None] = {}
    """What the key has after a `?`. With `None`, any value."""
    fragment: Mapping[str, str | None] = {}
    """What it has after a `#`."""
    optional_query: tuple[str, ...] = ()
    """The names in a `{?page,size}`."""


def read_template(key: str, parameters: Mapping[str, Node]) -> PathTemplate:
    """`parameters` are the path parameters, by name."""
    if "?" not in key and "#" not in key and "{&" not in key:
        return PathTemplate(_layouts(key, parameters))
    optional = (name.strip(" *") for names in _QUERY_EXPANSION.findall(key) for name in names.split(","))
    path, *rest = _END_OF_PATH.split(_QUERY_EXPANSION.sub("", key), maxsplit=1)
    query, _, fragment = "".join(rest).partition("#")
    fragment, _, more = fragment.partition("?")
    return PathTemplate(
        _layouts(path, parameters), _pairs(f"{query[1:]}&{more}"), _pairs(fragment), tuple(optional)
    )


def _pairs(text: str) -> dict[str, str | None]:
    pairs = (pair.partition("=") for pair in text.split("&") if pair)
    return {unquote(name): None if "{" in value else unquote(value) or None for name, _, value in pairs}


def _layouts(path: str, parameters: Mapping[str, Node]) -> tuple[PathLayout, ...]:
    parts = _VARIABLE.split(_CATCH_ALL.sub("/{*}", path))
    texts, readings = tuple(parts[::2]), [_variable(each, parameters) for each in parts[1::2]]
    layouts = [PathLayout(texts, variables := tuple(each[0] for each in readings))]
    if any(len(each) > 1 for each in readings):
        layouts.append(PathLayout(texts, tuple(each[-1] for each in readings), is_standby=True))
    if variables and parts[-2].startswith("*") and not texts[-1] and texts[-2].endswith("/"):
        # `/files/{*rest}` also serves `/files`.
        layouts.append(PathLayout((*texts[:-2], texts[-2][:-1]), variables[:-1], is_standby=True))
    return tuple(layouts)


def _variable(expression: str, parameters: Mapping[str, Node]) -> list[Variable]:
    """How its value is written with bare slashes, then with encoded ones if clients may do that too."""
    prefix, name, suffix, glob, constraint = _parts_of(expression)
    name = expression if expression in parameters else name.strip()
    parameter = parameters.get(name)
    if parameter and parameter.get("x-multi-segment"):
        return [Variable(name, MANY, may_be_empty=True)]
    if prefix or suffix or constraint in ("path", ".*", ".+"):
        return [Variable(name, MANY, may_be_empty="+" not in (prefix, suffix) and constraint != ".+")]
    if glob:
        encoded = Variable(name, ONE, "/".join(map(_as_pattern, glob.split("/"))))
        return [Variable(name, glob), encoded] if "/" in glob else [Variable(name, glob)]
    if parameter and parameter.get("x-ms-skip-url-encoding") is True:
        return [Variable(name, MANY), Variable(name)]
    pattern = constraint or (parameter and _pattern_of(parameter))
    if isinstance(pattern, str) and has_slashes(pattern):
        implied = as_glob(pattern)
        return [Variable(name, implied) if implied else Variable(name, MANY, pattern), Variable(name)]
    return [Variable(name)]


@lru_cache(1024)
def _parts_of(expression: str) -> tuple[str, ...]:
    parts = _EXPRESSION.fullmatch(expression)
    return parts.groups("") if parts else ("", expression, "", "", "")


def _pattern_of(parameter: Node) -> object:
    """This runs for every variable before any traffic is read, so it looks at raw values first."""
    schema = parameter.get("schema")
    is_inline = isinstance(schema, dict) and "$ref" not in schema
    return (schema if is_inline else written_schema(parameter)).get("pattern")


def written_schema(parameter: Node) -> Node:
    """In Swagger 2.0, a parameter is its own schema."""
    schema = parameter["schema"].resolved() if parameter.get("schema") is not None else parameter
    return parameter if isinstance(schema, Unknown) else schema


def has_slashes(pattern: str) -> bool:
    """grpc-gateway and JAX-RS write a bare `.+` or `.*` for a value that spans segments."""
    return pattern in (".+", ".*") or "/" in _CANNOT_BE_A_SLASH.sub("", pattern)


def as_glob(pattern: str) -> str | None:
    bare = pattern.removeprefix("^").removesuffix("$").replace("\\/", "/")
    segments = re.split(r"/(?!\])", bare)
    if all(each in _GLOB_OF_PATTERN or re.fullmatch(r"[\w-]+", each) for each in segments):
        return "/".join(_GLOB_OF_PATTERN.get(each, each) for each in segments)
    return None


def _as_pattern(segment: str) -> str:
    return _PATTERN_OF_GLOB.get(segment) or literal_pattern(segment)


def literal_pattern(text: str) -> str:
    """`re.escape` also escapes characters that ECMA-262 does not allow to be."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", text)


def value_matches(pattern: str, value: str, *, whole: bool = True) -> bool | None:
    """Whether a path value, still encoded, matches a pattern; `None` if that cannot be told."""
    text = unquote(value).encode(errors="replace").decode()
    matches = matches_pattern(f"^(?:{pattern})$" if whole else pattern, text)
    return None if UNKEPT in value and not matches else matches
