"""Parses the styles in which parameters and form fields are written (RFC 6570, as OpenAPI uses it).

Text can often be parsed in several ways, so the parsers yield each possible value, the likeliest first.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from wireproof import Site
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.http.syntax import from_form
from wireproof_plugins.lib.openapi.coercion import coerce, coerce_scalar
from wireproof_plugins.lib.openapi.model import Encoding
from wireproof_plugins.lib.schema.breaches import Breach
from wireproof_plugins.lib.schema.inspection import MAX_DEPTH
from wireproof_plugins.lib.schema.outline import Outline

Pairs = Mapping[str, list[str]]
"""The values of a query, form or Cookie header by decoded name. The values are still encoded."""
Decode = Callable[[str], str]

_SUBSCRIPT = lazy_pattern(r"\[([^\[\]]*)\]")
_MOST_SUBSCRIPTS = MAX_DEPTH + 2  # a key shortened to this is still too deep to judge


def bare_keys(query: str) -> tuple[str, ...]:
    """Return the keys of a query that have no `=` after them."""
    return tuple([from_form(pair) for pair in query.split("&") if pair and "=" not in pair])


def cookie_pairs(header: str) -> dict[str, list[str]]:
    pairs: dict[str, list[str]] = {}
    for name, _, value in (pair.strip().partition("=") for pair in header.split(";")):
        pairs.setdefault(name, []).append(value[1:-1] if value[:1] == value[-1:] == '"' else value)
    return pairs


def empty_value(site: Site, pointer: str = "") -> Breach:
    """Return the breach of an `allowEmptyValue: false`."""
    expected = f"a value that is not empty{pointer and ' at '}{pointer}"
    return Breach(pointer, "allowEmptyValue", "string", expected, "an empty one", site=site)


def from_text(name: str, text: str, encoding: Encoding, outline: Outline, decode: Decode) -> Iterator[Any]:
    """Yield each value that a path segment or a header may stand for, or none if it is malformed."""
    delimiters = [encoding.delimiter]
    if encoding.style == "label":
        if not text.startswith("."):
            return
        # Specifications before 3.0.4 showed dots between unexploded items too.
        text, delimiters = text[1:], ["."] if encoding.explode else [",", "."]
    elif encoding.style == "matrix":
        if text.startswith(";"):
            pairs: dict[str, list[str]] = {}
            for key, _, value in (pair.partition("=") for pair in text[1:].split(";")):
                pairs.setdefault(unquote(key), []).append(value)
            if keys := keys_of(name, pairs, encoding, outline, ()):
                yield from from_pairs(name, {key: pairs[key] for key in keys}, encoding, outline, decode)
        return
    for delimiter in delimiters:
        yield from _from_joined(text, delimiter, encoding.explode, outline, decode)


def keys_of(
    name: str, pairs: Collection[str], encoding: Encoding, outline: Outline, taken: Collection[str]
) -> list[str]:
    """Return the keys that belong to a parameter or field. `taken` holds the names of the others."""
    if encoding.style == "deepObject":
        return [key for key in pairs if key == name or key.startswith(f"{name}[")]
    if not is_spread(encoding, outline) or (
        name in pairs and name not in outline.listed and outline.types - {"object", "null"}
    ):
        return [name] if name in pairs else []
    takes_any = not outline.is_closed and (bool(outline.others.roots) or not outline.listed)
    return [
        key
        for key in pairs
        if key in outline.listed or (takes_any and key.partition("[")[0] not in taken and key not in taken)
    ]


def is_spread(encoding: Encoding, outline: Outline) -> bool:
    """True if the value is an object whose properties are each sent as a separate pair."""
    return encoding.explode and encoding.style != "deepObject" and "object" in outline.types


def from_pairs(
    name: str, pairs: Pairs, encoding: Encoding, outline: Outline, decode: Decode
) -> Iterator[Any]:
    """Yield each value that the pairs which belong to a parameter may stand for."""
    if encoding.style == "deepObject" and list(pairs) != [name]:
        yield coerce(_from_deep_object(name, pairs, decode, outline), outline)
    elif is_spread(encoding, outline) and (
        list(pairs) != [name] or name in outline.listed or outline.types <= {"object", "null"}
    ):
        yield coerce(
            {key: _one_or_many(map(decode, values), outline.child(key)) for key, values in pairs.items()},
            outline,
        )
    elif encoding.explode or encoding.style == "deepObject":
        values = [decode(value) for value in pairs[name]]
        if "array" in outline.types:
            yield coerce(values, outline)
        if values == [""] and "array" in outline.types:
            yield []
        if outline.types != {"array"}:
            yield first_refused([coerce_scalar(value, outline) for value in values], outline)
    elif outline.types & {"array", "object"}:
        yield from _from_joined(
            encoding.delimiter.join(pairs[name]), encoding.delimiter, False, outline, decode
        )
    else:
        yield first_refused([coerce_scalar(decode(value), outline) for value in pairs[name]], outline)


def first_refused(values: list[Any], outline: Outline) -> Any:
    """Return the first value that does not conform, or else the first. Every repeat must conform."""
    return (
        values[0]
        if len(values) == 1
        else next((value for value in values if not outline.accepts(value)), values[0])
    )


def _from_joined(text: str, delimiter: str, explode: bool, outline: Outline, decode: Decode) -> Iterator[Any]:
    """Yield each value that text may stand for, if arrays and objects are joined by `delimiter`."""
    if outline.types & {"array", "object"}:
        # An escaped comma is data by RFC 6570, yet many clients escape the delimiter as well.
        splits = [[decode(part) for part in text.split(delimiter)]] if delimiter in ",." else []
        splits.append(
            [part.strip(" \t") if decode is str.strip else part for part in decode(text).split(delimiter)]
        )
        for parts in splits:
            if "array" in outline.types:
                yield coerce(parts, outline)
            if "object" in outline.types and (members := _object_from_parts(parts, explode)) is not None:
                yield coerce(members, outline)
        if not text:
            yield [] if "array" in outline.types else {}
    if not outline.types or outline.types - {"array", "object"}:
        yield coerce_scalar(decode(text), outline)


def _object_from_parts(parts: list[str], explode: bool) -> dict[str, str] | None:
    if explode:
        return dict(part.split("=", 1) for part in parts) if all("=" in part for part in parts) else None
    return None if len(parts) % 2 else dict(zip(parts[::2], parts[1::2], strict=True))


def _one_or_many(values: Iterable[str], outline: Outline) -> Any:
    listed = list(values)
    return listed if "array" in outline.types or (len(listed) > 1 and not outline.types) else listed[-1]


def _from_deep_object(name: str, pairs: Pairs, decode: Decode, outline: Outline) -> Any:
    """Build the value of keys such as `name[key]`.

    Deeper subscripts follow the convention of Rails and qs.
    """
    tree: dict[str, Any] = {}
    for key, values in pairs.items():
        steps = _SUBSCRIPT.findall(key.removeprefix(name))[:_MOST_SUBSCRIPTS]
        branch = tree
        for step in steps[:-1] if steps[-1:] == [""] else steps:
            branch = branch.setdefault(f"[{step}", {})
        branch.setdefault("", []).extend(map(decode, values))
    return _value_of_tree(tree, outline)


def _value_of_tree(tree: dict[str, Any], outline: Outline) -> Any:
    """Convert a tree that holds its own values under "", and each branch under `[` plus its name."""
    branches = {key[1:]: branch for key, branch in tree.items() if key}
    if not branches:
        return _one_or_many(tree[""], outline)
    if "array" in outline.types and all(key.isdecimal() or not key for key in branches):
        return [_value_of_tree(branch, outline.items) for branch in branches.values()]
    return {key: _value_of_tree(branch, outline.child(key)) for key, branch in branches.items()}
