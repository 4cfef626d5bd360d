"""Recognises password hashes and private keys by their form, and the names that say a value is a secret.

A form is proof, so each is strict: it has a scheme's own marker and enough of a digest or key after it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal

from wireproof_plugins.lib.base.english import words_of
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern

SecretForm = Literal["password hash", "private key"]

_DIGEST = r"[A-Za-z0-9./+=_-]{22,}"
_FIELDS = r"(?:[^$\s]{0,100}\$){1,5}"
_CRYPT_SCHEMES = r"[1567y]|gy|apr1|sha1|scrypt|argon2(?:id?|d)|(?:pbkdf2|bcrypt)(?:-sha\d+)?"
_PASSWORD_HASH = lazy_pattern(
    rf"""(?: \{{\w[\w@.-]{{1,40}}\}} | bcrypt(?:_sha256)?\$ | argon2 )?  # a framework's label
      (?: \$2[abxy]?\$\d\d\$[./A-Za-z0-9]{{53}}  # bcrypt
        | \$(?:{_CRYPT_SCHEMES})\${_FIELDS}{_DIGEST} )
    | \$[PHS]\$[./A-Za-z0-9]{{31,52}}  # phpass and Drupal
    | (?:pbkdf2_sha\d+|scrypt|sha1|md5)\${_FIELDS}{_DIGEST}  # Django
    | (?:pbkdf2:sha\d+|scrypt)(?::\d+){{0,3}}\${_FIELDS}{_DIGEST}  # Werkzeug
    | SCRAM-SHA-\d+\$\d+:{_DIGEST}\${_DIGEST}:{_DIGEST}  # PostgreSQL
    | \{{(?i:s?sha\d*|s?md5|pbkdf2[\w@.-]*)\}}{_DIGEST}  # LDAP and Spring
    | AQAAAA[EI]AA[A-Za-z0-9+/]{{73}}==  # ASP.NET Identity
    """,
    re.VERBOSE,
)
_PRIVATE_KEY = lazy_pattern(
    r"-----BEGIN (?:[A-Z0-9]{1,20} ){0,2}PRIVATE KEY(?: BLOCK)?-----"
    r"(?s:.{0,300}?)[A-Za-z0-9+/]{40}"  # a few header lines may come before the key
    r"|PuTTY-User-Key-File-\d: "
)
_SHORTEST_FORM, _LONGEST_HASH = 24, 400
_MARKERS = [
    lazy_pattern(marker)
    for marker in (
        rb"P(?:RIVATE KEY|uTTY)",
        rb'kty"(?<="kty")',
        rb'AQAAAA(?<="AQAAAA)',
        rb'\$[^$"\s]{0,100}\$',
        rb'\{(?<="\{)[\w@.-]+\}',
    )
]
"""Signs of a form in JSON text. None starts with a quote, as a rare first byte is quicker."""

_SECRET_NAME = lazy_pattern(
    r"""(?: pass(?:word|wd|phrase)(?:hash|digest|salt)? | (?:pwd?|pass)(?:hash|digest) | secret(?:hash)?
        | (?:private|secret|api|signing|encryption|secretaccess)key
        | (?:access|refresh|auth|api|session|reset|bearer|remember)token | (?:recovery|backup)code )s?""",
    re.VERBOSE,
)
_LONGEST_NAME_IN_WORDS = 3


def secret_form_in(whole: Any) -> SecretForm | None:
    """Return the form of the first secret in a JSON value, at any depth."""
    return next(_forms_in(whole), None)


def secret_form_under(owner: dict[str, Any], name: str) -> SecretForm | None:
    """Return the form of the first secret in one property. In a JSON Web Key, `d` is the private part."""
    return "private key" if name == "d" and _is_private_jwk(owner) else secret_form_in(owner[name])


def _is_private_jwk(value: dict[str, Any]) -> bool:
    return value.get("kty") in ("RSA", "EC", "OKP") and isinstance(value.get("d"), str)  # RFC 7518, 6


def _forms_in(whole: Any) -> Iterator[SecretForm]:
    pending = [whole]
    while pending:
        if isinstance(value := pending.pop(), list):
            pending += value
        elif isinstance(value, dict):
            if _is_private_jwk(value):
                yield "private key"
            pending += value.values()
        elif isinstance(value, str) and len(value) >= _SHORTEST_FORM:
            if len(value) <= _LONGEST_HASH and _PASSWORD_HASH.fullmatch(value):
                yield "password hash"
            elif _PRIVATE_KEY.search(value):
                yield "private key"


def may_hold_secret_form(json_text: bytes) -> bool:
    """False if a look at the text, without decoding it, shows that it holds none."""
    return any(marker.search(json_text) for marker in _MARKERS)


@lru_cache(4096)
def names_a_secret(name: str) -> bool:
    """True if a name ends like `password_hash` or `apiKey`. `password_changed_at` is only about one."""
    words = words_of(name)[-_LONGEST_NAME_IN_WORDS:]
    return any(_SECRET_NAME.fullmatch("".join(words[start:])) for start in range(len(words)))
