"""Names that come from traffic may be secrets, so they print only if they look like ordinary words."""

import re
from functools import lru_cache
from urllib.parse import unquote

NAMES_KEPT = 50
MORE_NAMES = f"(more than {NAMES_KEPT} in one message; the rest are capped)"

_LONGEST_NAME, _LONGEST_WORD, _SEGMENTS_SHOWN = 48, 20, 12
_SEPARATORS = re.compile(r"[-_.:$\[\]+]+")
_WORD = re.compile(r"([^\W\d_]+)\d{0,3}")
_HUMP = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^A-Z]+")
_RANDOM = re.compile(r"^[a-f]{8,}$|[b-df-hj-np-tv-xz]{6}")
_REGISTERED_WORDS = re.compile(r"\b(?:\d{1,3}|x\d{3}|pkcs\d+|[a-z]\d[a-z]\d?|\d[a-z]{1,4}|openxmlformats)\b")


@lru_cache(4096)
def is_ordinary(name: str) -> bool:
    """Whether a name reads as words, such as `pageSize` or `oauth2_scope`, and not as an id or a token."""
    words = [word for word in _SEPARATORS.split(name) if word]
    return bool(words) and len(name) <= _LONGEST_NAME and all(map(_is_word, words))


def _is_word(word: str) -> bool:
    if not (match := _WORD.fullmatch(word)):
        return False
    humps = _HUMP.findall(match[1])
    is_scrambled = len(humps) > 2 and len(match[1]) < 3 * len(humps)
    return not is_scrambled and not any(
        len(hump) > _LONGEST_WORD or _RANDOM.search(hump.lower()) for hump in humps
    )


def printable_name(name: str) -> str:
    return name if is_ordinary(name) else "*"


def printable_token(token: str) -> str:
    """A method, header name or directive."""
    return token if token.isascii() and is_ordinary(token) else "*"


@lru_cache(1024)
def printable_media_type(media_type: str) -> str:
    def part(text: str) -> str:
        words = _SEPARATORS.split(_REGISTERED_WORDS.sub("x", text))
        return text if text.isascii() and len(text) <= 100 and all(map(_is_word, words)) else "*"

    return "/".join(map(part, media_type.split("/", 1)))


def path_template(path: str) -> str:
    """The path with `{id}` for each segment that may be one, which also groups paths by their shape."""
    segments = [unquote(segment) for segment in path.split("/", _SEGMENTS_SHOWN + 1)]
    return "/".join(segment if not segment or is_ordinary(segment) else "{id}" for segment in segments)
