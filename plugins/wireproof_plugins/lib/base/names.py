"""Masks the names from traffic that could be secrets: keys, media types, paths and the names of tests.

Text from traffic is one of three things:

- A name that is made of known words prints, unless it stands where a value stands.
- Any other name is masked, and keeps its identity, so two of them are two findings. A report lifts the mask
  if the contract has the name's words, or if the user asks.
- A value is replaced and leaves nothing behind, so all values in one place are one finding.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache

from wireproof import Mask, MaskedText, joined
from wireproof_plugins.lib.base.english import is_collection, is_prefix, is_route_word
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.migrations import former_media_type, former_name, former_token, formerly
from wireproof_plugins.lib.base.vocabulary import API_WORDS, Vocabulary, looks_generated

NAMES_KEPT = 50
MORE_NAMES = f"(more than {NAMES_KEPT} in one message; the rest are capped)"
MASK, VALUE_IN_PATH = "*", "{id}"

_SEGMENTS_SHOWN = 12
_FEWEST_KEYS_OF_A_MAP = 3
_BARE_PUNCTUATION = ("", "-", "_", "~")
_MEDIA_TYPE = lazy_pattern(r"[\w.+*-]*(?:/[\w.+*-]*)?", re.ASCII)
_MEDIA_TYPE_WORD = lazy_pattern(r"([a-z0-9]*[a-z][a-z0-9]*|[0-9]{5,})", re.IGNORECASE)

OUTSIDE_ANY_TEST = "outside any test"
_IN_SOURCE_CODE = lazy_pattern(
    rf"""[^\[:@]+ \.py (::\w+)*                         # a module, class or function, as pytest names it
    | fixture\ \w+ (\ of\ [^\[:@]+ (::\w+)*)?
    | {re.escape(OUTSIDE_ANY_TEST)}""",
    re.VERBOSE,
)
_GENERATED_METHOD = lazy_pattern(r"(.+::\w+::\w+?_\d{1,2}_)(\w+)")
"""ddt and parameterized end a method's name with the number of its case, and then its values."""
_CASE_NUMBER = lazy_pattern(r"#\d+")


def is_ordinary(name: str) -> bool:
    """True if a name would print with no contract, because APIs commonly use each of its words."""
    return API_WORDS.knows(name)


@lru_cache(4096)
def printable_name(name: str) -> str:
    """Return the name, or `*`. Build longer text from it with `+`, so that two masked names stay two."""
    if isinstance(name, MaskedText):
        return name
    return formerly(_mask_name(name, MASK), former_name(name))


@lru_cache(4096)
def printable_bare_key(key: str) -> str:
    """Mask a key that has no value after it, and so may be one, as in `?debug` or `?hunter2`."""
    return formerly(_mask_value(key, MASK), former_name(key))


def printable_keys(types: Mapping[str, object]) -> list[str]:
    """Mask the keys that a schema does not list. Each is given with the type of its value."""
    if not looks_like_a_map(types):
        return list(map(printable_name, types))
    return [printable_bare_key(key) if API_WORDS.knows(key) else printable_name(key) for key in types]


def looks_like_a_map(types: Mapping[str, object]) -> bool:
    """True if the keys seem to be data, such as user names: most are unknown, and all hold one type."""
    if len(types) < _FEWEST_KEYS_OF_A_MAP or len(set(map(str, types.values()))) > 1:
        return False
    return 2 * sum(map(API_WORDS.knows, types)) < len(types)


@lru_cache(256)
def printable_token(token: str) -> str:
    """Return a method, a header's name or a directive, or `*` if it could be a secret."""
    return formerly(_mask_name(token, MASK) if token.isascii() else MASK, former_token(token))


@lru_cache(1024)
def printable_media_type(media_type: str) -> str:
    """Return a media type with a mask for each unknown word, as in `application/vnd.*+json`."""
    if len(media_type) > 200 or not _MEDIA_TYPE.fullmatch(media_type):
        shown = joined([MASK] * len(media_type.split("/", 1)), "/")
    else:
        pieces = _MEDIA_TYPE_WORD.split(media_type)
        shown = joined([_mask_name(piece, MASK) if at % 2 else piece for at, piece in enumerate(pieces)])
    return formerly(shown, former_media_type(media_type))


def printable_path(segments: Sequence[str]) -> str:
    """Join what `printable_segments` gives into a path. One `{id}` stands for the end of a long one."""
    rest = [VALUE_IN_PATH] if any(segments[_SEGMENTS_SHOWN:]) else segments[_SEGMENTS_SHOWN:][:1]
    return joined(["", *segments[:_SEGMENTS_SHOWN], *rest], "/")


def printable_segments(
    segments: Sequence[str], values: Collection[int] = (), routes: Collection[int] = ()
) -> Iterator[str]:
    """Yield the decoded segments of a path, with `{id}` for a value and `*` for an unknown word.

    `values` and `routes` are the positions that a contract shows to hold a value or the name of a route.
    """
    follows_collection = False
    for at, segment in enumerate(segments):
        is_route = at in routes or not follows_collection or is_route_word(segment) or is_prefix(segment)
        if at in values and segment in _BARE_PUNCTUATION[1:]:
            yield formerly(segment, VALUE_IN_PATH)
        elif segment in _BARE_PUNCTUATION:
            yield segment
        elif at in values:
            yield VALUE_IN_PATH
        else:
            yield _mask_name(segment, VALUE_IN_PATH) if is_route else _mask_value(segment, VALUE_IN_PATH)
        if segment:
            follows_collection = is_route and at not in values and is_collection(segment)


def _mask_name(text: str, value: str) -> str:
    """Mask text that stands where a name stands. `value` replaces it if it looks generated."""
    if API_WORDS.knows(text):
        return text
    return value if looks_generated(text) else MaskedText([Mask(MASK, text)])


def _mask_value(text: str, value: str) -> str:
    """Mask text that stands where a value stands. Known words may be a name, as in `/orders/forecast`."""
    return MaskedText([Mask(value, text, may_be_value=True)]) if API_WORDS.knows(text) else value


def is_printable_case(case: str, vocabulary: Vocabulary) -> bool:
    """True if the text in the brackets of `test_login[expired]` is known words, or at most two digits."""
    return (case.isdecimal() and len(case) <= 2) or vocabulary.knows(case.replace("/", "-"))


def hides_parameters(test: str) -> bool:
    """True if a name from `printable_test` has a number or a mask in place of the test's parameters."""
    case = test.removesuffix("]").partition("[")[2]
    return case == MASK or bool(_CASE_NUMBER.fullmatch(case))


@lru_cache(256)
def printable_test(name: str, vocabulary: Vocabulary) -> str:
    """Mask the name of the test that made a call, since its parameters may be values that it sent.

    Names from source code print as they are. Anything else prints only if it is made of known words.
    """
    test, has_case, case = name.removesuffix("]").partition("[")
    if not (_IN_SOURCE_CODE.fullmatch(test) or vocabulary.knows(re.sub("[ /]", "-", test))):
        return ""
    if (generated := _GENERATED_METHOD.fullmatch(test)) and not vocabulary.knows(generated[2]):
        return f"{generated[1]}*"
    if not has_case:
        return test
    is_printable = _CASE_NUMBER.fullmatch(case) or is_printable_case(case, vocabulary)
    return f"{test}[{case if is_printable else '*'}]"
