"""Patterns that may reach their limit where the validator takes that for an answer.

It reports a pattern that takes too long as one that does not match. Under `properties` or `items` the
explanation tells the two apart. Under `if` or `not`, and for a property's name, nothing shows it.
"""

import re
from collections.abc import Iterator
from typing import Any

from wireproof_plugins.lib.schema.compiled import matches_pattern
from wireproof_plugins.lib.schema.dialect import Schema, within

_BACKTRACKS = re.compile(r"\(\?(?:[=!>]|<[=!])|\\[1-9kbB]")
"""Any other pattern runs in linear time, and has no limit."""
_ANSWERED_AS_A_WHOLE = "if", "not", "contains", "propertyNames", "unevaluatedProperties", "unevaluatedItems"


def silent_patterns(schema: Schema) -> list[str]:
    """Those that bear on this schema's own keywords."""
    if not (parts := schema.parts):
        return []
    patterns = list(parts.get("patternProperties", ()))
    if asked := [parts[keyword] for keyword in _ANSWERED_AS_A_WHOLE if keyword in parts]:
        patterns += (inner.assertions.get("pattern", "") for inner in within(asked))
    return list(filter(_BACKTRACKS.search, patterns))


def runs_away(patterns: list[str], value: Any) -> bool:
    """Whether a pattern takes too long on some string or name in the value."""
    return any(matches_pattern(pattern, text) is None for text in _texts(value) for pattern in patterns)


def _texts(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(part := pending.pop(), str):
            yield part
        elif isinstance(part, list):
            pending += part
        elif isinstance(part, dict):
            pending += (*part, *part.values())
