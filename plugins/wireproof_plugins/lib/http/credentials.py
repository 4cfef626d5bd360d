"""Which names of headers, query keys, cookies and properties carry a credential.

There are three tests, because a mistake costs something different in each use. Each implies the one before.
"""

import re
from functools import lru_cache

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r"(o?auth|bearer|cred|cvc|cvv|dpop|hmac|\w*key|mfa|t?otp|pass|pat|pin|psk|pw|sess|sid|sig|verifier)s?"
)
_SECRET_PART = re.compile(
    r"""pass(w|phrase|code) | pwd | secret | token | credential | auth(?!or(?!i[sz])) | signature | cookie
    | assertion | sess(ion|id) | [cx]srf | jwt | saml | (api|access|app|private|license)key
    | (access|backup|device|recovery|reset|security|verification)code""",
    re.VERBOSE,
)
_ABOUT_CREDENTIALS = ("access-control-",)
"""Headers that speak of credentials and hold none."""
_CARRIERS = ("sec-websocket-protocol",)
"""A browser can set no other header on a WebSocket, so tokens travel in this one."""
_ONLY_IN_URLS = ("code", "ticket")
"""As OAuth and CAS send them. In a body, a `code` is most often that of an error."""
_GRANTS_NOTHING = re.compile(
    r"(?i)(page|paging|pagination|continu[a-z]*|next|(?<!a)sync|idempoten[a-z]*|partition|routing|cache|sort)"
    r"[-_.]?(key|token)"
)
"""Keys and tokens that mark a place in a list or identify a request."""
_FORGERY_GUARD = re.compile(r"[cx]srf")
_AUTHENTICATES = {
    "header": re.compile(r"(?:^|[-_])(?:key|apikey|token|secret|auth|authorization|password|jwt|session)$"),
    "query": re.compile(r"^(?:(?:api|access|auth|private|app)[-_]?(?:key|token)|token|jwt|client_secret)$"),
    "cookie": re.compile(r"sess|auth|token|jwt|(?:^|[-_.])sid$"),
}


@lru_cache(4096)
def sounds_secret(name: str, *, in_url: bool = False) -> bool:
    """Whether the value should be masked. This is the widest test, since a miss would leak a secret."""
    if name.lower().startswith(_ABOUT_CREDENTIALS):
        return False
    words = [word.lower() for word in _WORDS.findall(name)]
    is_secret = _SECRET_PART.search("".join(words)) or any(map(_SECRET_WORD.fullmatch, words))
    return bool(is_secret) or name.lower() in _CARRIERS or (in_url and name.lower() in _ONLY_IN_URLS)


@lru_cache(4096)
def names_a_credential(name: str) -> bool:
    """Whether a recorder may have filtered it. Many contracts declare a credential as a plain parameter."""
    return sounds_secret(_GRANTS_NOTHING.sub("", name))


@lru_cache(4096)
def authenticates(location: str, name: str) -> bool:
    """Whether a `header`, `query` key or `cookie` says who calls, surely enough to be a security scheme."""
    lower = name.lower()
    is_usual = bool(_AUTHENTICATES[location].search(lower)) and not _FORGERY_GUARD.search(lower)
    return is_usual and names_a_credential(name)
