"""Recognises secrets by what the contract says of their names, and by how their values look.

When it is not clear, each test takes the value for a secret.
"""

import re
from collections.abc import Iterable, Iterator

from wireproof import Unknown
from wireproof_plugins.lib.base.vocabulary import Vocabulary, words_in
from wireproof_plugins.lib.http.secrets import sounds_secret
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.model import Media, Promises
from wireproof_plugins.lib.schema.model import Schema, in_place, reachable_from


def is_secret_schema(schema: Schema | None) -> bool:
    """True if the value, or its items or entries, are marked `writeOnly` or as a password."""
    own = in_place([schema] if schema else [])
    parts = (part.parts.get(key) for part in own for key in ("items", "additionalProperties"))
    return any(
        part.written.get("writeOnly") is True or part.written.get("format") == "password"
        for part in (*own, *in_place(filter(None, parts)))
    )


def scheme_keys(contract: Contract) -> set[str]:
    """Return the names of the headers, query keys and cookies that carry an API key."""
    schemes = contract.version.schemes.values()
    return {scheme.key for scheme in schemes if scheme.location in ("header", "query", "cookie")}


def marked_names(operations: Iterable[Operation]) -> set[str]:
    """Return the parameters, headers and properties that these operations mark as secret."""
    names, schemas = set[str](), list[Schema | None]()
    for promises in (operation.promises for operation in operations if operation.unread is None):
        headers = (header for response in promises.responses.values() for header in response.headers)
        for parameter in (*promises.parameters, *headers):
            schemas.append(schema := parameter.media.schema if parameter.media else parameter.schema)
            if is_secret_schema(schema):
                names.add(parameter.name)
        schemas += (schema for media in _media(promises) for schema in (media.schema, media.item_schema))
    properties = (part.parts.get("properties", {}).items() for part in reachable_from(filter(None, schemas)))
    return names | {name for listed in properties for name, schema in listed if is_secret_schema(schema)}


def _media(promises: Promises) -> Iterator[Media]:
    for body in (promises.body, *(response.body for response in promises.responses.values())):
        if not isinstance(body.content, Unknown):
            yield from body.content


_SHORTEST_IN_LINK, _SHORTEST_IN_PATH, _SHORTEST_ONE_CASE = 6, 16, 32
_PLAIN_ID = re.compile(r"(?i)\d{1,20}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
"""Matches a number or a UUID."""
_SECRET_LINK = re.compile(
    r"(web)?hooks?|reset|recover\w*|invit\w+|verif\w+|confirm\w*|activat\w+|unsubscribe|magic|shared?"
)
"""Matches a word which suggests that the URL gives access to whoever has it."""

CREDENTIAL = re.compile(
    r"""(?<=//) [^/?\#\s"<>]+ (?=@)                                        # userinfo
    | (?<![\w-]) eyJ [\w-]{8,} \. [\w.-]+                                  # a JSON Web Token
    | (?<![\w-]) (?: gh[opsur]_ | github_pat_ | glpat- | [rs]k[_-] | xox[a-z]- | A[KS]IA ) [\w-]{16,}
    | (?i: (?<=bearer\ ) | (?<=basic\ ) ) (?=[\w.~+/-]{0,99}[\d=_A-Z]) [\w.~+/=-]{12,}
    | -----BEGIN\ [A-Z ]{0,30}PRIVATE\ KEY (?s:.*?) (?: -----END[A-Z -]+ | \Z )""",
    re.VERBOSE,
)
LONG_WORD = re.compile(r"(?a)(?<![\w./+-])[^\W_][A-Za-z\d+/]{31,}+(?![\w.-])|[\w-]{20,}")
"""Finds the candidates for `is_random`: base64 that is no part of a URL, or a run of 20 characters."""
LONG_NUMBER = re.compile(r"(?a)\b[2-6](?:\d{12,18}|\d{3}(?:[ +.-]\d{3,6}){2}(?:[ +.-]\d{1,4})?)\b")
"""Finds the candidates for `is_card_number`."""


def is_random(word: str, vocabulary: Vocabulary) -> bool:
    """True if a long word mixes digits with both cases, or is as long as a 128-bit token in hex."""
    if _PLAIN_ID.fullmatch(word) or vocabulary.knows(word) or not any(map(str.isdigit, word)):
        return False
    is_mixed_case = word not in (word.lower(), word.upper())
    return is_mixed_case or max(map(len, re.split("[-_/]", word))) >= _SHORTEST_ONE_CASE


def is_card_number(text: str) -> bool:
    """True if the number is long enough for a payment card, and its Luhn check digit is right."""
    digits = [int(digit) for digit in reversed(text) if digit.isdecimal()]
    total = sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])
    return len(digits) >= 13 and total % 10 == 0


def starts_secret_link(part: str) -> bool:
    """True if a URL's host or segment suggests that secrets follow, as `hooks.slack.com` and `reset` do."""
    return any(_SECRET_LINK.fullmatch(word) or sounds_secret(word) for word in words_in(part))


def is_secret_segment(segment: str, vocabulary: Vocabulary, *, in_secret_link: bool) -> bool:
    """True if a path segment may be a token. A shorter one is enough after `starts_secret_link`."""
    if in_secret_link:
        return len(segment) >= _SHORTEST_IN_LINK and not vocabulary.knows(segment)
    is_opaque = len(segment) >= _SHORTEST_IN_PATH and not _PLAIN_ID.fullmatch(segment)
    return is_opaque and not vocabulary.knows(segment)
