"""Spells a path with a stand-in for each segment that is plainly a value, so that such paths are one."""

import re
from functools import lru_cache

from wireproof_plugins.lib.base.path_words import is_version, split_suffix
from wireproof_plugins.lib.base.vocabulary import API_WORDS, looks_generated
from wireproof_plugins.lib.schema.inference.profiles import Profile, profile
from wireproof_plugins.lib.schema.inference.samples import INTEGER, STRING, profile_of_text

TEXT, SHA, FILENAME = "{text}", "{sha}", "{filename}"
WORD = "{word}"
"""One of too many words to keep. Unlike the other stand-ins, it may hide the name of a route."""
_STAND_INS = {
    "{integer}": INTEGER,
    **{f"{{{name}}}": profile(["string"], name) for name in ("uuid", "date", "date-time", "email")},
}
_BY_PROFILE = {found: name for name, found in _STAND_INS.items()}

_FILE = re.compile(r".+\.[a-z][a-z0-9]{0,4}")
_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_ODD_ROUTE = re.compile(r"|[-_~]|@(?:me|self|current)")
_NO_ROUTE = re.compile(r"\.\.|:|^[@~]")
_BEFORE_A_VERSION = ("api", "rest")


def spell(segments: list[str], method: str) -> list[str]:
    """`segments` are decoded."""
    spelled: list[str] = []
    for segment in segments:
        if _is_version_after(segment, spelled):
            spelled.append(segment)
        else:
            spelled.append(spell_segment(segment, method == "POST"))
    return spelled


@lru_cache(4096)
def spell_segment(segment: str, may_have_verb: bool = False) -> str:
    if _ODD_ROUTE.fullmatch(segment):
        return segment
    stem, suffix = split_suffix(segment)
    if suffix.startswith(":") and not (may_have_verb and API_WORDS.knows(suffix)):
        return TEXT
    if not (looks_generated(stem) or _NO_ROUTE.search(stem)):
        return segment
    if known := _BY_PROFILE.get(profile_of_text(stem)):
        return known + suffix
    return (SHA if _SHA.fullmatch(stem) else FILENAME if is_filename(stem) else TEXT) + suffix


def is_stand_in(segment: str) -> bool:
    return segment.startswith("{")


def is_filename(segment: str) -> bool:
    return segment == FILENAME or bool(_FILE.fullmatch(segment))


def profile_of_segment(segment: str) -> Profile:
    return _STAND_INS.get(segment, STRING)


def _is_version_after(segment: str, before: list[str]) -> bool:
    if before and before[-1] in _BEFORE_A_VERSION:
        return is_version(segment) or (len(segment) == 1 and segment.isdecimal())
    return not before and is_version(segment)
