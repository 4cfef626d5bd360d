"""Names a path variable after the word before it and the key that bodies hold its values under."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain, count

from wireproof_plugins.lib.base.english import camel_case, words_of
from wireproof_plugins.lib.base.path_words import is_collection, is_prefix, noun_of
from wireproof_plugins.lib.learning.names import Names, is_naming
from wireproof_plugins.lib.learning.segments import SHA, is_filename, is_stand_in
from wireproof_plugins.lib.learning.tree import PathTree

_SELF_EXPLAINING = ("login", "path", "sha", "isbn", "sku", "email", "username", "filename", "date")
_NEEDS_A_NOUN = ("id", "uid", "uuid", "number", "slug", "name", "key", "code", "index", "title")
_RANKED = ("login", "path", *_NEEDS_A_NOUN, *_SELF_EXPLAINING)
_BY_STAND_IN = {SHA: "sha", "{date}": "date", "{date-time}": "time", "{email}": "email"}


def name_variable(
    members: Mapping[str, PathTree], above: str, taken: Collection[str], names: Names, in_camel_case: bool
) -> str:
    """`members` are its values, each with what lies under it. `above` is the template so far."""
    segments = [each for each in above.split("/") if each and not is_prefix(each)]
    nouns = [noun_of(each) for each in segments if "{" not in each]
    noun = nouns[-1] if nouns else ""
    key = _key(members, noun, names)
    leads_to_a_value = not any(
        child.ending or all(map(is_collection, child.children)) for child in members.values()
    )
    if key in ("login", "username") and leads_to_a_value and noun not in ("user", "member", "account"):
        key = "owner"
    if segments[-1:] == [noun] and noun in _NEEDS_A_NOUN and len(nouns) > 1:  # `/dashboards/uid/…`
        noun, key = nouns[-2], noun
    elif key == "name" and segments and not is_collection(segments[-1]) and noun.endswith(("ed", "ing")):
        noun = ""  # `/starred/…`
    spell, gap = (camel_case, "") if in_camel_case else (str, "_")
    short, full = spell(key), spell(f"{noun}_{key}".strip("_"))
    # The number is added last, since `camel_case` would drop it.
    numbered = (f"{full}{gap}{number}" for number in count(2))
    choices = chain([full] if key in _NEEDS_A_NOUN and noun else [short, full], numbered)
    return next(name for name in choices if name not in taken)


def _key(members: Mapping[str, PathTree], noun: str, names: Names) -> str:
    if any("/" in value for value in members) and any(map(is_filename, members)):
        return "path"
    votes = Counter[str]()
    for value, child in members.items():
        # What an answer says of its own URL counts for more than a mention elsewhere.
        for key in child.echoes or ():
            if names.is_name(key) and not names.has(key):
                votes["_".join(words_of(key))] += 2
        spelled = {"_".join(words_of(key)) for key in names.keys_of(value) if names.is_name(key)}
        votes.update(key for key in spelled if key in _RANKED or key == noun or _is_about(noun, key))
        if is_stand_in(value) or is_filename(value):
            votes[_BY_STAND_IN.get(value, "filename" if is_filename(value) else "id")] += 1
    del votes[""]

    def rank(key: str) -> tuple[int, int, str]:
        is_own = key == noun or _is_about(noun, key)
        return -votes[key], -1 if is_own else _RANKED.index(key) if key in _RANKED else len(_RANKED), key

    return min(votes, key=rank, default="name")


def _is_about(noun: str, key: str) -> bool:
    return key.startswith(f"{noun}_") and is_naming(key.removeprefix(f"{noun}_")) and len(words_of(key)) <= 3
