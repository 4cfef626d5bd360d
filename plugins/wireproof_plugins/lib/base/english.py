"""Enough English to name things after the words of an API."""

import re

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*")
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
    (re.compile(r"(?:ss|us|sis|alias|news|series|dns|tls|cors|https|\b\w{1,2})$"), r"\g<0>"),
    (re.compile(r"(?<=\w\w)ies$"), "y"),
    (re.compile(r"(ss|x|ch|sh|status|alias|bus)es$"), r"\1"),
    (re.compile(r"s$"), ""),
)


def words_of(name: str) -> list[str]:
    """The ASCII words of `pageSize`, `page_size` or `Page-Size`, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def singular(name: str) -> str:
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
