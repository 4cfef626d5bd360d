"""The errors that end a run without a verdict. Their messages are for users and hold no traffic value."""

from collections.abc import Iterable


class WireproofError(Exception):
    """A run could not give a verdict."""


class InputError(WireproofError):
    """A file, option or pack is unusable."""


class RuleError(InputError):
    """A rule file does not load. The message starts with `file:line:column`."""


class ConditionError(InputError):
    """A condition that a user put to a rule does not compile. The mistake is not in the rule's pack."""


class UnreachableError(WireproofError):
    """A live server could not be started or reached."""


def nearest(name: str, known: Iterable[str]) -> str:
    """Return a "did you mean" clause for the end of an error message, or "" if no known name is close."""
    from difflib import get_close_matches

    matches = get_close_matches(name, sorted(known), n=1)
    return f"; did you mean '{matches[0]}'?" if matches else ""


def alternatives(name: str, known: Iterable[str]) -> str:
    """Return the clause of `nearest`, followed by all the known names."""
    names = sorted(known)
    hint = nearest(name, names)
    return f"{hint}{' K' if hint else '; k'}nown: {', '.join(names)}" if names else ""
