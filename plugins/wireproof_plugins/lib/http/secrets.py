"""Recognises secrets in traffic: the names that carry credentials, and the placeholders that hide values.

A name has three tests, because a mistake costs something different in each use. From the widest to the
narrowest, they are `sounds_secret`, `names_a_credential` and `authenticates`.

A redaction, such as `[REDACTED]` or `***`, counts in any capture, because captures are cleaned before they
are shared. Other placeholders, such as `<API_KEY>` or `xxx`, are also what a careless client sends, so they
count only where the recorder is one that replaces values.
"""

import re
from functools import lru_cache
from urllib.parse import unquote

from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.unknowns import Unrecorded

_WORDS = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = lazy_pattern(
    r"(o?auth|bearer|cred|cvc|cvv|dpop|hmac|\w*key|mfa|t?otp|pass|pat|pin|psk|pw|sess|sid|sig|verifier)s?"
)
_SECRET_PART = lazy_pattern(
    r"""pass(w|phrase|code) | pwd | secret | token | credential | auth(?!or(?!i[sz])) | signature | cookie
    | assertion | sess(ion|id) | [cx]srf | jwt | saml | (api|access|app|private|license)key
    | (access|backup|device|recovery|reset|security|verification)code""",
    re.VERBOSE,
)
_ABOUT_CREDENTIALS = ("access-control-",)
"""Headers with this prefix speak of credentials and hold none."""
_CARRIERS = ("sec-websocket-protocol",)
"""A browser can set no other header on a WebSocket, so tokens travel in this one."""
_ONLY_IN_URLS = ("code", "ticket")
"""OAuth and CAS send secrets under these names. In a body, a `code` is most often that of an error."""
_GRANTS_NOTHING = lazy_pattern(
    r"(?i)(page|paging|pagination|continu[a-z]*|next|(?<!a)sync|idempoten[a-z]*|partition|routing|cache|sort)"
    r"[-_.]?(key|token)"
)
"""These keys and tokens only mark a place in a list or identify a request."""
_FORGERY_GUARD = lazy_pattern(r"[cx]srf")
_AUTHENTICATES = {
    "header": lazy_pattern(r"(?:^|[-_])(?:key|apikey|token|secret|auth|authorization|password|jwt|session)$"),
    "query": lazy_pattern(r"^(?:(?:api|access|auth|private|app)[-_]?(?:key|token)|token|jwt|client_secret)$"),
    "cookie": lazy_pattern(r"sess|auth|token|jwt|(?:^|[-_.])sid$"),
}

REPLACED = Unrecorded("the recorder may have replaced a value", cause="replaced")
WAS_REDACTED = Unrecorded("the recorder redacted the value", cause="was-redacted")
HIDDEN = "REDACTED"
"""This replaces every placeholder in a URL or a header, so that no later step need know them all."""

_REDACTION_WORDS = r"redacted|filtered|masked|obfuscated|censored|scrubbed|sanitized|truncated"
_REDACTION = (
    r"(?i:\W*(?:redacted|filtered|masked|obfuscated)\W*|\*{3,}"
    rf"|[\[<(*]++(?:{_REDACTION_WORDS}|hidden|removed)[\]>)*]++)"
)
# `<API_KEY>` is the usual choice in a cassette, `<%= key %>` is Ruby's ERB and `{{key}}` is Postman's.
_VARIABLE = r"<[A-Z][A-Z0-9_ -]{1,60}>|<[a-z]+(?:[_-][a-z]+){1,6}>|<%=|\{\{[^{}\"]{1,80}\}\}"
_PLACEHOLDER = (
    rf"{_VARIABLE}|^<[\w -]+>$|^(?:{_REDACTION_WORDS.upper()}|DUMMY|X{{3,}})$"
    rf"|(?i:^\W+(?:{_REDACTION_WORDS}|hidden|removed)\W+$)"
)
_REDACTED = lazy_pattern(_REDACTION)
_IN_SEGMENT = lazy_pattern(rf"{_PLACEHOLDER}|^\*{{3,}}$")
_IN_VALUE = lazy_pattern(rf"{_PLACEHOLDER}|^(?:dummy|x{{3,}}|\*{{3,}})$")
_IN_BODY = lazy_pattern(
    rf"{_VARIABLE}|&lt;[A-Z][A-Z0-9_]{{1,60}}&gt;|\*{{4}}|\[(?:Object|Array)\]"
    rf"|(?i:[\[<(*](?:{_REDACTION_WORDS}|hidden|removed)\b)"
    # This matches a whole value in JSON, a form, XML or YAML.
    rf"""|(?:["'=>]|[:-] )(?:{_REDACTION_WORDS.upper()}|DUMMY|dummy|[Xx*]{{3,}}|<\w+>)(?:["'&<\r\n]|$)"""
)
_START_TAG, _END_TAG = lazy_pattern(r"<([\w-]++)>"), lazy_pattern(r"</([\w-]++)>")


@lru_cache(4096)
def sounds_secret(name: str, *, in_url: bool = False) -> bool:
    """True if the value should be masked. The test is wide, since a miss would leak a secret."""
    if name.lower().startswith(_ABOUT_CREDENTIALS):
        return False
    words = [word.lower() for word in _WORDS.findall(name)]
    is_secret = _SECRET_PART.search("".join(words)) or any(map(_SECRET_WORD.fullmatch, words))
    return bool(is_secret) or name.lower() in _CARRIERS or (in_url and name.lower() in _ONLY_IN_URLS)


@lru_cache(4096)
def names_a_credential(name: str) -> bool:
    """True if a recorder may have filtered it. Many contracts declare a credential as a parameter."""
    return sounds_secret(_GRANTS_NOTHING.sub("", name))


@lru_cache(4096)
def authenticates(location: str, name: str) -> bool:
    """True if a `header`, `query` key or `cookie` says who calls, surely enough for a security scheme."""
    lower = name.lower()
    is_usual = bool(_AUTHENTICATES[location].search(lower)) and not _FORGERY_GUARD.search(lower)
    return is_usual and names_a_credential(name)


def is_redacted(value: str) -> bool:
    """True if the whole value is a redaction, such as `[REDACTED]`."""
    return bool(_REDACTED.fullmatch(value))


def is_placeholder(value: str) -> bool:
    """True if the value of a parameter or header is, or holds, any kind of placeholder."""
    return is_redacted(value) or bool(_IN_VALUE.search(value))


def has_placeholder(body: str) -> bool:
    """True if a body holds any kind of placeholder."""
    if elements := set(_END_TAG.findall(body)):  # `<first_name>` is no placeholder if it is closed.
        body = _START_TAG.sub(lambda tag: "<>" if tag[1] in elements else tag[0], body)
    return bool(_IN_BODY.search(body))


def is_masked(path: str) -> bool:
    """True if a normalised path holds a placeholder, which may stand for any segment or for several."""
    return HIDDEN in path.split("/")


def normalize_header(value: str) -> str:
    """Return `HIDDEN` for a value with a placeholder. One such as `Bearer <TOKEN>` keeps its scheme."""
    find = (
        _IN_VALUE.search if "<" in value or "{" in value else _IN_VALUE.match
    )  # only a variable may be within
    if not (found := find(value)):
        return value
    return value if re.fullmatch(r"[A-Za-z]+ ", value[: found.start()]) else HIDDEN


def normalize_path(path: str) -> str:
    """Return the path with `HIDDEN` for each segment that holds a placeholder."""
    return "/".join(_hide_placeholder(segment, _IN_SEGMENT) for segment in path.split("/"))


def normalize_query(query: str) -> str:
    """Return the query with `HIDDEN` for each value that holds a placeholder."""
    pairs = (pair.partition("=") for pair in query.split("&"))
    return "&".join(name + equals + _hide_placeholder(value, _IN_VALUE) for name, equals, value in pairs)


def _hide_placeholder(text: str, placeholder: re.Pattern[str]) -> str:
    return HIDDEN if placeholder.search(unquote(text)) else text
