"""Enough English to split and inflect the names of an API, and to tell what the words of a path mean."""

import re
from functools import lru_cache

from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern

_WORD = lazy_pattern(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*")
_IRREGULAR = {
    "people": "person",
    "children": "child",
    "indices": "index",
    "movies": "movie",
    "cookies": "cookie",
    "caches": "cache",
    "apis": "api",
    "skus": "sku",
    "menus": "menu",
}
_ENDINGS = (
    (lazy_pattern(r"(?:ss|us|sis|alias|news|series|dns|tls|cors|https|\b\w{1,2})$"), r"\g<0>"),
    (lazy_pattern(r"(?<=\w\w)ies$"), "y"),
    (lazy_pattern(r"(ss|x|ch|sh|status|alias|bus)es$"), r"\1"),
    (lazy_pattern(r"s$"), ""),
)

_FILE_EXTENSION = lazy_pattern(r"(.+)(\.(?:json|xml|ya?ml|csv|diff|patch|atom|rss|ics))")
_ACTION_SUFFIX = lazy_pattern(r"(.+)(:[a-z][A-Za-z]+)")
_VERSION = lazy_pattern(r"v\d{1,3}(?:\.\d{1,2})?|\d{1,2}\.\d{1,2}")
_MAJOR_VERSION = lazy_pattern(r"v\d{1,2}(?:(?:alpha|beta)\d{0,2})?")
_ROUTE_WORDS = lazy_pattern(
    r"""[_$@.~-].*|(?:by[-_].+)?|all|autocomplete|batch|bulk|check|count|create|current|delete|download|edit
    |export|find|health|history|import|info|latest|list|login|logout|lookup|me|mine|new|preview|query|recent
    |refresh|register|search|self|stats|status|summary|update|upload|validate|verify""",
    re.VERBOSE,
)
_PREFIX = lazy_pattern(r"apis?|rest|public|internal|\d|v\d+(?:alpha|beta)\d*")
# These words are plural, but a fixed set of routes stands under them, and no ids.
_NO_COLLECTIONS = lazy_pattern(
    r"actions|analytics|apis|diagnostics|docs|metrics|ops|options|preferences|settings|statistics|stats|tools"
    r"|utils"
)


def words_of(name: str) -> list[str]:
    """Return the ASCII words of `pageSize`, `page_size` or `Page-Size`, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def singular(name: str) -> str:
    """Return the name with its last word in the singular."""
    for plural, one in _IRREGULAR.items():
        if name.lower().endswith(plural):
            start = len(name) - len(plural) + 1
            return name[:start] + one[1:]
    return next((ending.sub(new, name) for ending, new in _ENDINGS if ending.search(name)), name)


def is_plural(name: str) -> bool:
    return singular(name) != name


def pascal_case(name: str) -> str:
    return "".join(word.capitalize() for word in words_of(name))


def camel_case(name: str) -> str:
    text = pascal_case(name)
    return text[:1].lower() + text[1:]


def split_suffix(segment: str) -> tuple[str, str]:
    """Split off the end of a segment that belongs to the route, such as `.json` or `:cancel`."""
    found = _FILE_EXTENSION.fullmatch(segment) or _ACTION_SUFFIX.fullmatch(segment)
    return (found[1], found[2]) if found else (segment, "")


def is_version(segment: str) -> bool:
    return bool(_VERSION.fullmatch(segment))


def is_major_version(segment: str) -> bool:
    """True of `v1` and `v2beta1`, as APIs are numbered, and not of `v1.2`, as releases are."""
    return bool(_MAJOR_VERSION.fullmatch(segment))


def is_route_word(segment: str) -> bool:
    """True if a segment names a route even among values, as in `/users/me` and `/books/_search`."""
    return bool(_ROUTE_WORDS.fullmatch(split_suffix(segment)[0]))


@lru_cache(1024)
def is_prefix(segment: str) -> bool:
    """True if a segment only leads to the API, as `api` and `v1` do."""
    return bool(_PREFIX.fullmatch(segment)) or is_version(segment)


@lru_cache(4096)
def is_collection(segment: str) -> bool:
    """True if a segment names a set of things, so that the next segment is likely an id."""
    return is_plural(segment) and not _NO_COLLECTIONS.fullmatch(segment.lower())


def noun_of(segment: str) -> str:
    """Return the name of one thing under a segment, in snake case: `line_item` for `lineItems`."""
    stem = split_suffix(segment)[0]
    return "_".join(words_of(singular(stem) if is_collection(stem) else stem))


def noun_of_path(template: str) -> str:
    """Return the noun that a path is about: `issue` for `/repos/{repo}/issues/search`."""
    words = [word for word in template.split("/") if word and "{" not in word and not is_prefix(word)]
    nouns = [word for word in words if not is_route_word(word)] or words
    return noun_of(nouns[-1]) if nouns else "root"
