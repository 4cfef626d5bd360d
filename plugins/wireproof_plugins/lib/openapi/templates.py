"""Parses the path templates of a contract, such as `/pets/{id}`.

It also reads the syntax that frameworks and generators add: `{*rest}`, `{name=docks/*}`, `{id:[0-9]+}`, and a
query or a fragment after the path.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from operator import add, itemgetter
from typing import NamedTuple, Self
from urllib.parse import unquote

from msgspec import Struct

from wireproof import Unknown
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.openapi.paths import ambiguous_runs, divide_among_variables
from wireproof_plugins.lib.schema.compiled import matches_pattern
from wireproof_plugins.lib.schema.nodes import Node

ONE, MANY = "*", "**"
"""The wildcards of a glob, for exactly one segment and for any number of segments."""
UNKEPT = "\ue000"
"""Replaces a path value that a suite did not store. It is a private-use character that no contract has."""

_VARIABLE = re.compile(r"\{((?:[^{}]|\{[^{}]*\})*)\}")
_QUERY_EXPANSION = lazy_pattern(r"\{[?&]([^{}]*)\}")
_END_OF_PATH = lazy_pattern(r"(?=[?#](?![^{]*\}))")
_WILDCARD = re.compile(r"\*\*?")
_EXPRESSION = re.compile(r"(\+|\*{0,2})([^=:]*?)(?:(\+|\*|\.\.\.)|\?|=(.+)|:\s*(.+))?", re.DOTALL)
_CANNOT_BE_A_SLASH = lazy_pattern(r"\[\^[^\]]*\]|\(\?<?![^)]*\)")
_GLOB_OF_PATTERN = {"[^/]+": ONE, ".+": MANY, ".*": MANY}
_PATTERN_OF_GLOB = {ONE: "[^/]+", MANY: ".*"}
_PATTERN_NOT_TESTED = Unsupported(
    "which path it calls depends on a pattern that could not be tried on its value", cause="untried"
)
_CATCH_ALL = re.compile(r"^/\$default$|/\*\*$")  # of API Gateway, and of Spring


class Variable(NamedTuple):
    """One variable of a path template."""

    name: str
    glob: str = ONE
    """The segments that its value spans, such as `docks/*`."""
    pattern: str | None = None
    """A regular expression that the whole value must match for the template to apply."""
    may_be_empty: bool = False

    def admits(self, value: str) -> bool:
        """True unless this value rules the template out."""
        if not _glob_pattern(self.glob).fullmatch(value):
            return False
        return bool(value or self.may_be_empty) and not (
            self.pattern and value_matches(self.pattern, value) is False
        )


class PathLayout(Struct, frozen=True):
    """One way to divide a template's URLs into segments. A value with slashes can give it a second way."""

    texts: tuple[str, ...]
    """The literal text before, between and after the variables."""
    variables: tuple[Variable, ...]
    is_standby: bool
    """True for a fallback layout, which yields to another template that has this shape as written."""
    slots: str
    """The path with `{*}` or `{**}` for each wildcard. Each of these is called a slot."""
    is_plain: bool
    """True if each variable is exactly one slot, and accepts any text in it."""

    @classmethod
    def of(cls, texts: tuple[str, ...], variables: tuple[Variable, ...], *, is_standby: bool = False) -> Self:
        slots, is_plain = _shape_of(variables)
        return cls(texts, variables, is_standby, _interleaved(texts, slots), is_plain)

    def filled(self, values: Iterable[str]) -> str:
        """Return the path with these values in place of the variables."""
        return _interleaved(self.texts, values)

    @property
    def rivals(self) -> list[tuple[slice, list[str]]]:
        """Each run of variables that can divide its text in several ways, with the text between them."""
        return list(ambiguous_runs(self.texts, [MANY in variable.glob for variable in self.variables]))

    def as_slotted(self, slots: list[str]) -> list[str]:
        """Assemble the variables' values from the text in the slots."""
        texts = iter(slots)
        return [_WILDCARD.sub(lambda _: next(texts), variable.glob) for variable in self.variables]

    def values(self, slots: list[str]) -> list[str] | Unknown | None:
        """Return values that the variables admit, or `None` if the path does not match this layout.

        If the first division of the text among the variables does not fit, the others are tried.
        """
        values = self.as_slotted(slots)
        if self.is_plain:
            return values
        for run, separators in self.rivals if not self._admits(values) else ():
            admits = partial(_admits_at, self.variables[run])
            divided = divide_among_variables(values[run], separators, admits)
            if not isinstance(divided, list):
                return divided
            values[run] = divided
        if not self._admits(values):
            return None
        pairs = zip(self.variables, values, strict=True)
        tried = all(value_matches(variable.pattern, value) for variable, value in pairs if variable.pattern)
        return values if tried else _PATTERN_NOT_TESTED

    def _admits(self, values: list[str]) -> bool:
        return all(map(Variable.admits, self.variables, values))


def _admits_at(variables: tuple[Variable, ...], index: int, value: str) -> bool:
    return variables[index].admits(value)


@lru_cache(1024)
def _glob_pattern(glob: str) -> re.Pattern[str]:
    """Compile a glob into a pattern for values that are still percent-encoded."""
    pieces = re.split(r"(\*\*?)", glob)
    return re.compile("".join(_PATTERN_OF_GLOB.get(piece) or re.escape(piece) for piece in pieces), re.DOTALL)


def _interleaved(texts: tuple[str, ...], values: Iterable[str]) -> str:
    return "".join(map(add, texts, [*values, ""]))


@lru_cache(1024)
def _shape_of(variables: tuple[Variable, ...]) -> tuple[tuple[str, ...], bool]:
    """Return the slots of each variable, and whether all of them are plain."""
    slots = tuple(_WILDCARD.sub(r"{\g<0>}", variable.glob) for variable in variables)
    return slots, all(variable.glob == ONE and not variable.pattern for variable in variables)


class PathTemplate(Struct, frozen=True):
    """A parsed key of `paths`."""

    layouts: tuple[PathLayout, ...]
    query: Mapping[str, str | None] = {}
    """The parameters that the key has after a `?`. `None` stands for any value."""
    fragment: Mapping[str, str | None] = {}
    """The parameters that the key has after a `#`."""
    optional_query: tuple[str, ...] = ()
    """The names in an expansion such as `{?page,size}`."""


def read_template(key: str, parameters: Mapping[str, Node]) -> PathTemplate:
    """Parse a key of `paths`. `parameters` are the operation's path parameters, by name."""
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
    texts, choices = tuple(parts[::2]), [_read_variable(expression, parameters) for expression in parts[1::2]]
    layouts = [PathLayout.of(texts, variables := tuple(map(itemgetter(0), choices)))]
    if (others := tuple(map(itemgetter(-1), choices))) != variables:
        layouts.append(PathLayout.of(texts, others, is_standby=True))
    if variables and parts[-2].startswith("*") and not texts[-1] and texts[-2].endswith("/"):
        # `/files/{*rest}` also serves `/files`.
        layouts.append(PathLayout.of((*texts[:-2], texts[-2][:-1]), variables[:-1], is_standby=True))
    return tuple(layouts)


def _read_variable(expression: str, parameters: Mapping[str, Node]) -> list[Variable]:
    """Parse the text between braces into the variable that it declares.

    If clients may also percent-encode the value's slashes, a second variable for that form follows.
    """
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
    """Split a variable's expression into its prefix, name, suffix, glob and constraint."""
    parts = _EXPRESSION.fullmatch(expression)
    return parts.groups("") if parts else ("", expression, "", "", "")


def _pattern_of(parameter: Node) -> object:
    """Return a parameter's `pattern`.

    This runs for every variable at start-up, so it tries raw values first.
    """
    schema = parameter.get("schema")
    is_inline = isinstance(schema, dict) and "$ref" not in schema
    return (schema if is_inline else written_schema(parameter)).get("pattern")


def written_schema(parameter: Node) -> Node:
    """Return the node of a parameter's schema. In Swagger 2.0, a parameter is its own schema."""
    schema = parameter["schema"].resolved() if parameter.get("schema") is not None else parameter
    return parameter if isinstance(schema, Unknown) else schema


def has_slashes(pattern: str) -> bool:
    """True if a pattern describes several segments. grpc-gateway and JAX-RS write `.+` or `.*` for that."""
    return pattern in (".+", ".*") or "/" in _CANNOT_BE_A_SLASH.sub("", pattern)


def as_glob(pattern: str) -> str | None:
    """Return the glob that a pattern such as `docks/[^/]+` amounts to, if there is one."""
    bare = pattern.removeprefix("^").removesuffix("$").replace("\\/", "/")
    segments = re.split(r"/(?!\])", bare)
    if all(segment in _GLOB_OF_PATTERN or re.fullmatch(r"[\w-]+", segment) for segment in segments):
        return "/".join(_GLOB_OF_PATTERN.get(segment, segment) for segment in segments)
    return None


def _as_pattern(segment: str) -> str:
    return _PATTERN_OF_GLOB.get(segment) or literal_pattern(segment)


def literal_pattern(text: str) -> str:
    """Escape text for an ECMA-262 pattern. `re.escape` would add escapes that ECMA-262 forbids."""
    return re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", text)


def value_matches(pattern: str, value: str, *, whole: bool = True) -> bool | None:
    """True if a percent-encoded path value matches a pattern, or `None` if that cannot be told."""
    text = unquote(value).encode(errors="replace").decode()
    matches = matches_pattern(f"^(?:{pattern})$" if whole else pattern, text)
    return None if UNKEPT in value and not matches else matches
