"""Translated schemas in the validator, which is asked whether a value conforms, and never why not."""

from collections.abc import Callable
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec
from jsonschema_rs import Draft202012, EmailOptions, FancyRegexOptions, JsonTextValidator, ValidationErrorKind

from wireproof_plugins.lib.base.numbers import LongNumber
from wireproof_plugins.lib.schema.patterns import usable_pattern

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
