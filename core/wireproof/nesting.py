"""Tells whether a parsed value is nested too deeply to be walked by recursion."""

import gc
from typing import Any


def nested_deeper(value: Any, limit: int) -> bool:
    """True if lists and dicts are nested more than `limit` levels deep."""
    level = [value]
    for _ in range(limit):
        level = [*filter(gc.is_tracked, level)]  # The others hold no list or dict.
        if type in set(map(type, level)):  # A scalar such as a Decimal refers to its class.
            level = [item for item in level if not isinstance(item, type)]
        if not (level := gc.get_referents(*level)):  # This goes one level down at C speed.
            return False
    return any(isinstance(item, dict | list) for item in level)
