"""Patterns that browsers accept and the validator's stricter engine does not."""

import re
from functools import lru_cache

from jsonschema_rs import JsonTextValidator

_PIECE = re.compile(r"\\[pPu]\{[^}]*\}|\\.|\[\^\]|\[(?:[^\]\\]|\\.)+\]|\{\d+(?:,\d*)?\}|[{}]", re.DOTALL)
_CLASS_PIECE = re.compile(r"(\\[dDsSwW])-|-(?=\\[dDsSwW])|\\.", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_REWRITES = {"[^]": r"[\s\S]", r"\Z": "$", "{": r"\{", "}": r"\}"}


@lru_cache(4096)
def usable_pattern(pattern: str) -> str | None:
    """The pattern, or one that means the same and compiles; `None` if there is none."""
    # To the validator `\<` and `\>` are the edges of a word.
    pattern = _ESCAPE.sub(lambda found: found[1] if found[1] in "<>" else found[0], pattern)
    for candidate in (pattern, _PIECE.sub(_rewrite, pattern)):
        try:
            JsonTextValidator({"pattern": candidate}, offline=True)
        except ValueError:
            continue
        return candidate
    return None


def _rewrite(piece: re.Match[str]) -> str:
    if piece[0] in _REWRITES or not piece[0].startswith("["):
        return _REWRITES.get(piece[0], piece[0])
    # ECMA-262 Annex B: a hyphen beside a class such as \w is just a hyphen.
    return _CLASS_PIECE.sub(
        lambda found: f"{found[1] or ''}\\-" if found[1] or found[0] == "-" else found[0], piece[0]
    )
