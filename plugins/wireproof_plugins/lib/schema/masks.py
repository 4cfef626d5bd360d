"""What is kept in place of a name that may be a traffic value."""

from collections.abc import Container

from wireproof_plugins.lib.base.names import is_ordinary

WORD, ID = "{word}", "{id}"
"""Some text that reads as words, and some that does not."""
MASKS = (ID, WORD)


def mask(name: str) -> str:
    # Stored suites are read by the same test that wrote them, so its answers are part of their format.
    return WORD if is_ordinary(name) else ID


def kept_name(name: str, declared: Container[str]) -> str:
    return name if is_ordinary(name) or (name in declared and name not in MASKS) else ID


def may_be_masked(name: str, kept: Container[str]) -> bool:
    """Whether a name that is missing from `kept` may stand behind one of its masks."""
    return name not in kept and mask(name) in kept
