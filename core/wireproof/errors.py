"""Failures that are the input's doing. Their messages are for users and hold no traffic value."""

from collections.abc import Iterable


class WireproofError(Exception):
    """A run could not give a verdict."""


class InputError(WireproofError):
    """A file, option or pack is unusable."""


class RuleError(InputError):
    """A rule file does not load. The message starts with `file:line:column`."""


class UnreachableError(WireproofError):
    """A live server could not be started or reached."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A clause to end an error with, naming the closest known name if one is close."""
    from difflib import get_close_matches

    matches = get_close_matches(name, sorted(known), n=1)
    return f"; did you mean '{matches[0]}'?" if matches else ""


def alternatives(name: str, known: Iterable[str]) -> str:
    """As `nearest`, and then all the known names."""
    names = sorted(known)
    hint = nearest(name, names)
    return f"{hint}{' K' if hint else '; k'}nown: {', '.join(names)}" if names else ""
