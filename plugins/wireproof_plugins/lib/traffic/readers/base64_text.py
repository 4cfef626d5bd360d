"""Text that a recorder labels as base64, which it is not always."""

import binascii
import re

from wireproof import Unknown

_NOT_BASE64 = Unknown("the recorded body is not valid base64", cause="not-base64")
_JSON_SCALAR = re.compile(r"\s*(?:true|false|null|-?\d+)\s*")
_STANDARD = str.maketrans("-_", "+/", " \t\r\n")


def from_base64(text: str, size: float = -1) -> str | bytes | Unknown:
    """`size` is that of the body, if the record states it. Base64 is always longer than what it holds."""
    is_as_long = 0 <= size <= 4 * len(text) and len(text.encode(errors="replace")) == size
    if is_as_long and _JSON_SCALAR.fullmatch(text):
        return text
    try:
        return binascii.a2b_base64(text, strict_mode=True)
    except ValueError:
        bare = text.translate(_STANDARD).rstrip("=")
    try:
        body = binascii.a2b_base64(bare + "=" * (-len(bare) % 4), strict_mode=True)
    except ValueError:
        return text if is_as_long or text.lstrip().startswith(("{", "[", "<", '"')) else _NOT_BASE64
    # Plain words also decode, once their spaces are gone.
    return text if is_as_long and " " in text else body
