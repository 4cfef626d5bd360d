"""Tells which known name a misspelt one stands for."""

from collections.abc import Collection
from functools import lru_cache
from os.path import commonprefix

_LEAST_LIKENESS = 0.75
_LONGEST_NAME = 40


@lru_cache(4096)
def likely_meant(written: str, known: Collection[str]) -> tuple[str, ...]:
    """Return the names that are one typo away from `written`, or else the one that is much like it.

    The likeliest comes first. `known` must be hashable.
    """
    from difflib import SequenceMatcher

    if len(written) > _LONGEST_NAME:
        return ()
    plain = _plain(written)
    likeness = {name: SequenceMatcher(None, plain, _plain(name)).ratio() for name in known}
    ranked = sorted(known, key=lambda name: (-likeness[name], name))
    close = [name for name in ranked if _is_one_typo(plain, _plain(name))]
    return tuple(close or (name for name in ranked[:1] if likeness[name] >= _LEAST_LIKENESS))


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _is_one_typo(one: str, other: str) -> bool:
    """True if the names differ by at most one letter added, dropped or changed, or by two letters swapped."""
    shared = len(commonprefix([one, other]))  # noqa: RUF071
    one, other = one[shared:], other[shared:]
    is_swap = one[:2] == other[:2][::-1] and one[2:] == other[2:]
    return is_swap or one[1:] in (other, other[1:]) or one == other[1:]
