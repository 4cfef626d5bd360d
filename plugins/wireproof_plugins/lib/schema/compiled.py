"""Translated schemas in the validator, which is asked whether a value conforms, and never why not."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec
from jsonschema_rs import Draft202012, EmailOptions, FancyRegexOptions, JsonTextValidator, ValidationErrorKind

from wireproof_plugins.lib.base.numbers import LongNumber

Accepts = Callable[[bytes], bool]


def _all_digits(number: object) -> Decimal:
    if not isinstance(number, LongNumber):
        raise NotImplementedError
    return Decimal(str(number))


encode = msgspec.json.Encoder(decimal_format="number", enc_hook=_all_digits).encode
decode = msgspec.json.Decoder(float_hook=lambda number: msgspec.Raw(number.encode())).decode
"""Keeps a fraction as it was written, so that nothing is rounded."""
_with_decimals = msgspec.json.Decoder(float_hook=Decimal).decode

_EMAIL = EmailOptions(allow_display_text=False)
_REGEX = FancyRegexOptions(backtrack_limit=200_000)


def compile_schema(document: Any) -> JsonTextValidator:
    return _compiled(encode(document))


def _compiled(document: bytes) -> JsonTextValidator:
    # The validator is exact on decimals. It would take a float for its binary value, and refuse a deep text.
    return JsonTextValidator(
        _with_decimals(document),
        draft=Draft202012,
        validate_formats=True,
        pattern_options=_REGEX,
        email_options=_EMAIL,
        offline=True,
    )


def shared_validator(document: Any) -> JsonTextValidator:
    """Contracts repeat themselves, and fewer validators are quicker to build and stay in the CPU's cache."""
    return _compiled_once(encode(document))


_compiled_once = lru_cache(1024)(_compiled)


def matches_pattern(pattern: str, text: str) -> bool | None:
    """`None` if a contract's pattern cannot be used, or takes too long on this text."""
    if (validator := _of_pattern(pattern)) is None:
        return None
    if (error := next(validator.iter_errors(encode(text)), None)) is None:
        return True
    return None if isinstance(error.kind, ValidationErrorKind.BacktrackLimitExceeded) else False


@lru_cache(4096)
def _of_pattern(pattern: str) -> JsonTextValidator | None:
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
