"""Keeps the baselines and suites of releases up to 0.2.0 working, by masking names as those releases did.

Their finding ids hash these masks, and `was_printed` defines the masks `{word}` and `{id}` of a suite. So the
answers here must never change. They decide nothing that prints.
"""

import re
from functools import lru_cache
from urllib.parse import unquote

from wireproof import Mask, MaskedText, in_full, parts_of
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern

_LONGEST_NAME, _LONGEST_WORD = 48, 20
_SEPARATORS = lazy_pattern(r"[-_.:$\[\]+]+")
_WORD = lazy_pattern(r"(?![a-f]{3,}\d{2}|[a-f]{5,}\d)[^\W\d_]+\d{0,3}")
_HUMP = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[^A-Z\d]+")
_RANDOM = lazy_pattern(r"^[a-f]{8,}$|[b-df-hj-np-tv-xz]{6}")
_SELDOM_IN_WORDS = lazy_pattern(
    r"""(?= q[^ul] | [^aceinrs]q | j[^aeiosuw] | [^abdeinou]j | v[^aeiopuy] | [bcfghjkmpqwxz]v
    | z[^aeiouyz] | [bdfgjkmpqvwx]z | x[bdfgjkqrvwz] | [bcdfghjkmpqsvwz]x | [bcfgjpqvz]w | [bdfghjmpqvwxz]k
    | [bcfhjkmpqvw]g | [fgkw][bcp] | u[huw] | i[hwy] | yy | [b-df-hj-np-tv-xz]{5} )""",
    re.VERBOSE,
)
_COMMON_THOUGH_ODD = lazy_pattern(
    r"""(?<![^\W_]) (?i: k8s|i18n|l10n|a11y|2fa|3ds|e2e|b2[bc]|p2p|w3c|x5[ctu]|jwks|pkce ) (?![^\W_])
    | (?<![^\W_]) v\d(?:alpha|beta)\d? (?![^\W_])
    | (?i: ipv[46]|sha(?:1|256|512)|base64|oauth2|iso8601|utf8 )
    | ^(?: s3|ec2|md5|by|is|no|on|to ) (?=[A-Z][a-z])                           # s3Key, isOpen
    | (?<=[a-z]{2}) (?: At|By|Id|In|Is|Of|On|Or|To|Up|IDs|URLs ) (?=[A-Z][a-z]|$)  # sortById
    | (?<=[a-z]) [-_\[]\d (?![^\W_])                                            # line_1, items[0]
    | ^@ (?= (?:context|graph|id|odata|timestamp|type|version)\b )""",
    re.VERBOSE,
)
_REGISTERED_WORDS = lazy_pattern(
    r"\b(?:\d{1,3}|20\d\d|x\d{3}|pkcs\d+|[a-z]\d[a-z]\d?|\d[a-z]{1,4}|3gpp2|mp4a|pkix|wbxml|openxmlformats)\b"
)


def former_reason(reason: str) -> str:
    """Return the reason for an `Unknown` in the words that ids were made from."""
    return reason.replace("the contract has a mistake: ", "the contract is at fault: ")


def formerly(text: str, *former: str) -> str:
    """Return the text, carrying what earlier releases hashed in its place so that old ids still match."""
    parts = parts_of(text)
    if any(earlier != in_full(text) for earlier in former):
        return MaskedText(parts, former)
    return MaskedText(parts) if any(isinstance(part, Mask) for part in parts) else str(text)


@lru_cache(4096)
def was_printed(name: str) -> bool:
    """True if a name is pronounceable, as `pageSize` and `hunter2` are and a random token is not."""
    return len(name) <= _LONGEST_NAME and _reads_as_words(name)


def _reads_as_words(text: str) -> bool:
    """True if text has at most one odd pair of letters, as `sqlite` has. Random text soon has more."""
    words = [word for word in _SEPARATORS.split(_COMMON_THOUGH_ODD.sub("-a-", text)) if word]
    return bool(words) and all(map(_WORD.fullmatch, words)) and sum(map(_oddities, words)) < 2


def _oddities(word: str) -> int:
    """Count the runs of letters in a word that are rare in English."""
    humps = [hump.lower() for hump in _HUMP.findall(word)]
    if any(len(hump) > _LONGEST_WORD or _RANDOM.search(hump) for hump in humps):
        return 2
    if len(humps) == 1:
        return len(_SELDOM_IN_WORDS.findall(humps[0])) if len(humps[0]) > 3 else 0  # `xsd` is an acronym.
    return sum(len(_SELDOM_IN_WORDS.findall(hump)) + (len(hump) < 3) for hump in humps)


def former_name(name: str) -> str:
    """Return a key or a parameter's name as those releases printed it."""
    return name if was_printed(name) else "*"


def former_token(token: str) -> str:
    """Return a method or a header's name as those releases printed it."""
    return former_name(token) if token.isascii() else "*"


def former_media_type(media_type: str) -> str:
    """Return a media type as those releases printed it."""

    def part(text: str) -> str:
        is_plain = text.isascii() and len(text) <= 100
        return text if is_plain and _reads_as_words(_REGISTERED_WORDS.sub("x", text)) else "*"

    return "/".join(map(part, media_type.split("/", 1)))


def former_path(path: str) -> str:
    """Return a path as those releases printed it."""
    segments = map(unquote, path.split("/", 13))
    return "/".join(segment if not segment or was_printed(segment) else "{id}" for segment in segments)
