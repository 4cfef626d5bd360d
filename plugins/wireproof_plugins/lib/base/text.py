"""Small pieces of wording that reports and error messages share."""

import re
from collections.abc import Sequence

from wireproof import InputError
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern

_UNUSUAL = lazy_pattern(r"[^ -~]")
# Python calls these printable, but they show as nothing: fillers, joiners and variation selectors.
_BLANK = lazy_pattern(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def is_visible(character: str) -> bool:
    """True if a character shows as itself on a terminal."""
    return character.isprintable() and not _BLANK.match(character)


def visible(text: str) -> str:
    """Return one line in which control and invisible characters are spelled out, as in `\\u001b`."""
    return _UNUSUAL.sub(lambda found: found[0] if is_visible(found[0]) else f"\\u{ord(found[0]):04x}", text)


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, as in `1 rule` or `1,200 rules`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some_of(items: Sequence[str], most: int | None) -> str:
    """Return the first `most` items joined by commas, and how many more there are."""
    more = f" and {len(items) - most:,} more" if most is not None and len(items) > most else ""
    return ", ".join(items[:most]) + more


class OptionError(InputError):
    """An error about an option, which each interface calls by its own name.

    The message is `before`, the option's name, and `after`.
    """

    def __init__(self, before: str, flag: str, argument: str, after: str = "") -> None:
        super().__init__(before, flag, argument, after)
        self.argument = argument
        """The name that Python and the agent tools use."""
        self._before, self._flag, self._after = before, flag, after

    def __str__(self) -> str:
        return self.naming(self._flag)

    def naming(self, name: str) -> str:
        """Return the message with the option called `name`."""
        return f"{self._before}{name}{self._after}"


def operation_pattern(text: str) -> re.Pattern[str]:
    """Compile a name such as `GET /books/*`, in which `*` stands for any text."""
    from fnmatch import translate

    return re.compile(translate(re.sub(r"[?\[]", r"[\g<0>]", text)))  # only * is special


def shortened(text: str, most: int) -> str:
    """Return a text of at most this many characters, which ends in an ellipsis if it was longer."""
    return text if len(text) <= most else text[: most - 1] + "…"
