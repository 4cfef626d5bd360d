"""What a suite keeps in place of a name that may be a traffic value."""

from collections.abc import Container

from wireproof_plugins.lib.base.released_masks import was_printed
from wireproof_plugins.lib.base.vocabulary import API_WORDS

WORD, ID = "{word}", "{id}"
"""Some text that is pronounceable, and some that is not."""
MASKS = (ID, WORD)


def mask(name: str) -> str:
    # Stored suites are read by the same test that wrote them, so its answers are part of their format.
    return WORD if was_printed(name) else ID


def kept_name(name: str, declared: Container[str]) -> str:
    return name if API_WORDS.knows(name) or (name in declared and name not in MASKS) else mask(name)


def may_be_masked(name: str, kept: Container[str]) -> bool:
    """Whether a name that is missing from `kept` may stand behind one of its masks."""
    return name not in kept and mask(name) in kept
