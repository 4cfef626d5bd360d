"""Wraps the validator library, `jsonschema_rs`, which works on JSON text.

This module encodes values for it without rounding numbers, compiles JSON Schema documents, and adapts the
regular expressions that browsers accept and its stricter engine does not.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec
from jsonschema_rs import Draft202012, EmailOptions, FancyRegexOptions, JsonTextValidator, ValidationErrorKind

from wireproof_plugins.lib.base.numbers import LongNumber

Accepts = Callable[[bytes], bool]
"""A function that tells whether a JSON text conforms to some schema."""
Keywords = tuple[tuple[str, Any], ...]
"""Keywords of our own, each with the class that tests it."""


def _encode_long_number(number: object) -> Decimal:
    if not isinstance(number, LongNumber):
        raise NotImplementedError
    return Decimal(str(number))


encode = msgspec.json.Encoder(decimal_format="number", enc_hook=_encode_long_number).encode
decode = msgspec.json.Decoder(float_hook=lambda number: msgspec.Raw(number.encode())).decode
"""Decodes JSON, keeping each fraction as raw text so that nothing is rounded."""
_with_decimals = msgspec.json.Decoder(float_hook=Decimal).decode

_EMAIL = EmailOptions(allow_display_text=False)
_REGEX = FancyRegexOptions(backtrack_limit=200_000)


def as_key(value: Any) -> bytes:
    """Return bytes that are equal for values that are written alike."""
    try:
        return encode(value)
    except ValueError:  # half a surrogate pair
        return ascii(value).encode()


def compile_schema(document: Any, keywords: Keywords = ()) -> JsonTextValidator:
    return _compiled(encode(document), keywords)


def _compiled(document: bytes, keywords: Keywords) -> JsonTextValidator:
    # The validator is exact on decimals, but not on floats. It also refuses a deep schema given as text.
    return JsonTextValidator(
        _with_decimals(document),
        draft=Draft202012,
        validate_formats=True,
        pattern_options=_REGEX,
        email_options=_EMAIL,
        keywords=dict(keywords),
        offline=True,
    )


def shared_validator(document: Any, keywords: Keywords = ()) -> JsonTextValidator:
    """Compile a schema, or reuse the validator of an equal one.

    Contracts repeat themselves, and fewer validators are quicker to build and stay in the CPU's cache.
    """
    return _compiled_once(encode(document), keywords)


_compiled_once = lru_cache(1024)(_compiled)


def matches_pattern(pattern: str, text: str) -> bool | None:
    """True if the pattern matches the text, or `None` if it is unusable or takes too long."""
    if (validator := _pattern_validator(pattern)) is None:
        return None
    if (error := next(validator.iter_errors(encode(text)), None)) is None:
        return True
    return None if isinstance(error.kind, ValidationErrorKind.BacktrackLimitExceeded) else False


@lru_cache(4096)
def _pattern_validator(pattern: str) -> JsonTextValidator | None:
    usable = usable_pattern(pattern)
    try:
        return None if usable is None else compile_schema({"pattern": usable})
    except ValueError:
        return None


_PIECE = re.compile(r"\\[pPu]\{[^}]*\}|\\.|\[\^\]|\[(?:[^\]\\]|\\.)+\]|\{\d+(?:,\d*)?\}|[{}]", re.DOTALL)
_CLASS_PIECE = re.compile(r"(\\[dDsSwW])-|-(?=\\[dDsSwW])|\\.", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_REWRITES = {"[^]": r"[\s\S]", r"\Z": "$", "{": r"\{", "}": r"\}"}


@lru_cache(4096)
def usable_pattern(pattern: str) -> str | None:
    """Return the pattern, or an equivalent one that the validator compiles, or `None` if neither does."""
    # The validator would read `\<` and `\>` as word boundaries.
    pattern = _ESCAPE.sub(lambda found: found[1] if found[1] in "<>" else found[0], pattern)
    for candidate in (pattern, _PIECE.sub(_rewrite_piece, pattern)):
        try:
            JsonTextValidator({"pattern": candidate}, offline=True)
        except ValueError:
            continue
        return candidate
    return None


def _rewrite_piece(piece: re.Match[str]) -> str:
    if piece[0] in _REWRITES or not piece[0].startswith("["):
        return _REWRITES.get(piece[0], piece[0])
    # ECMA-262 Annex B: a hyphen beside a class such as \w is just a hyphen.
    return _CLASS_PIECE.sub(
        lambda found: f"{found[1] or ''}\\-" if found[1] or found[0] == "-" else found[0], piece[0]
    )
