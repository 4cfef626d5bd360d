"""JSON text: whether some is, how to read it, and how wireproof writes it."""

import json
import re
from typing import Any, NoReturn

import msgspec

from wireproof_plugins.lib.base.text import is_visible

_BEYOND_ASCII = re.compile(r"[^\x00-\x7e]")
_skim = msgspec.json.Decoder(msgspec.Raw).decode


def is_json(text: bytes, *, if_too_deep: bool = False) -> bool:
    """By the grammar alone, which allows half a surrogate pair and numbers of any size."""
    try:
        _skim(text.replace(b"\\ud", b"\\u0").replace(b"\\uD", b"\\u0").decode())
    except RecursionError:
        return if_too_deep
    except ValueError:
        return False
    return True


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def refuse_constant(name: str) -> NoReturn:
    """For `parse_constant`, since Python's parser would take NaN and Infinity."""
    raise ValueError(f"{name} is not a JSON value")


def dump_json(document: Any) -> str:
    """Indented JSON that is safe on a terminal: what would be invisible there is escaped."""
    try:
        text = msgspec.json.format(msgspec.json.encode(document)).decode()
    except UnicodeEncodeError:  # half a surrogate pair, which only an escape can carry
        text = json.dumps(document, indent=2, ensure_ascii=False)
    if not text.isascii() or "\x7f" in text:
        text = _BEYOND_ASCII.sub(
            lambda found: found[0] if is_visible(found[0]) else json.dumps(found[0])[1:-1], text
        )
    return text + "\n"


def escape(key: str | int) -> str:
    return str(key).replace("~", "~0").replace("/", "~1")


def steps_of(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def last_step(pointer: str) -> str:
    """Still escaped."""
    return pointer.rpartition("/")[2]
