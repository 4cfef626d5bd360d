"""The table of recorders: which parts of an exchange each is known to keep, and which it may drop.

A part in neither list counts as kept only if the capture shows it. `recorded_parts.py` applies the table.
"""

import re
from collections.abc import Iterable
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from wireproof import InputError, nearest

QUERY, QUERY_KEYS = "query", "query-keys"
REQUEST_HEADERS, RESPONSE_HEADERS = "request-headers", "response-headers"
CREDENTIALS = "credentials"
REQUEST_BODIES = "request-bodies"
"""Keeping this part means that a request that is recorded with no body had none."""
BODY_ENDS = "body-ends"
"""Keeping this part means that no body is cut short without a sign of it."""
VALUES = "values"
"""Keeping this part means that no value is replaced, and none is taken out of a body."""
PARTS = (QUERY, QUERY_KEYS, REQUEST_HEADERS, RESPONSE_HEADERS, CREDENTIALS, REQUEST_BODIES, BODY_ENDS, VALUES)
ALL = frozenset(PARTS)
_BY_NAME = (QUERY_KEYS, REQUEST_HEADERS, RESPONSE_HEADERS)
"""These parts can also be given for one name, as in `request-headers:x-tenant`."""


class Recorder(Struct, frozen=True):
    """What one kind of recorder is known to keep and to drop."""

    keeps: frozenset[str]
    drops: frozenset[str] = frozenset()
    """It may drop these from one exchange and keep them in another, so seeing one proves nothing."""
    is_browser: bool = False
    sanitises: bool = False
    """True if it drops either all or none of Authorization, Cookie and Set-Cookie, and nothing else."""

    def overridden(self, keeps: frozenset[str], drops: frozenset[str]) -> "Recorder":
        """Return this row with what the user says it keeps and drops, which beats the table."""
        return replace(
            self,
            keeps=self.keeps - drops | keeps,
            drops=self.drops - keeps | drops,
            sanitises=self.sanitises and CREDENTIALS not in drops,
        )


def _keeps_all_but(*parts: str, drops: Iterable[str] = (), **more: bool) -> Recorder:
    return Recorder(ALL.difference(parts, drops), frozenset(drops), **more)


_HEADERS = (REQUEST_HEADERS, RESPONSE_HEADERS)
_BODIES = (REQUEST_BODIES, BODY_ENDS, VALUES)

RECORDERS = {
    # This row is for wireproof's own recorders, and for readers that mark unknown parts themselves.
    "": _keeps_all_but(),
    "proxy": _keeps_all_but(),
    "browser": _keeps_all_but(is_browser=True),
    "chrome": _keeps_all_but(CREDENTIALS, is_browser=True, sanitises=True),
    "firefox": _keeps_all_but(BODY_ENDS, is_browser=True),
    "browser tool": _keeps_all_but(CREDENTIALS, is_browser=True),
    # This stream names its creator only after the entries, so it may come from any browser.
    "unnamed har": _keeps_all_but(CREDENTIALS, BODY_ENDS, is_browser=True),
    "har": _keeps_all_but(CREDENTIALS),
    "har of chosen request headers": _keeps_all_but(CREDENTIALS, REQUEST_HEADERS),
    "har of chosen headers": _keeps_all_but(CREDENTIALS, *_HEADERS),
    "kong": _keeps_all_but(BODY_ENDS, VALUES),
    # `hide_credentials` is set for each route, and clears the credential before the log is written.
    "kong after authentication": _keeps_all_but(BODY_ENDS, VALUES, drops=[CREDENTIALS]),
    "log": _keeps_all_but(CREDENTIALS, *_HEADERS, *_BODIES),
    "log of paths": _keeps_all_but(QUERY, CREDENTIALS, *_HEADERS, *_BODIES),
    # Filters take out any header or query key by its name, and put placeholders in any value.
    "cassette": _keeps_all_but(QUERY_KEYS, CREDENTIALS, *_HEADERS, VALUES),
    # These three have hooks, in which users take out credentials and replace values. go-vcr and nock see a
    # request before the client has added all its headers, and their users often trim those of a response.
    "go-vcr": _keeps_all_but(CREDENTIALS, *_HEADERS, VALUES),
    "nock": _keeps_all_but(CREDENTIALS, *_HEADERS, VALUES),
    "polly": _keeps_all_but(CREDENTIALS, VALUES),
    # `fetch` and XHR add headers to a request after Polly has seen it, and hide some of a response.
    "polly above fetch": _keeps_all_but(CREDENTIALS, *_HEADERS, VALUES),
    # Postman saves the request as it was typed, before authorization, scripts and its own headers are added.
    "postman": _keeps_all_but(*_BODIES, drops=[CREDENTIALS, *_HEADERS]),
}

_HAR_CREATORS = {
    "": r"^wireproof",
    "proxy": r"mitm|charles|fiddler|browser(mob|up)|\bzap\b|burp|proxyman|http ?toolkit|^pack baseline$",
    "polly": r"^polly",
    "chrome": r"^webinspector$",
    "firefox": r"firefox",
    "browser": r"playwright|webkit",
    "browser tool": r"chrom|browsertime|cypress|puppeteer",
}


def har_recorder(creator: str) -> str:
    """Return the name of the row for a HAR's `creator.name`."""
    return next((row for row, names in _HAR_CREATORS.items() if re.search(names, creator.lower())), "har")


class Capture(str):
    """The name of a file or folder of traffic, with the parts that its recorder keeps and drops."""

    keeps: frozenset[str]
    drops: frozenset[str]

    def __new__(cls, name: object, *, keeps: Iterable[str] = (), drops: Iterable[str] = ()) -> Self:
        capture = super().__new__(cls, name)
        capture.keeps, capture.drops = _parts(keeps), _parts(drops)
        if both := capture.keeps & capture.drops:
            raise InputError(f"recorder: '{min(both)}' is both kept and dropped")
        return capture


def _parts(stated: Iterable[str]) -> frozenset[str]:
    """Check the names of parts that a user gave, and expand `all`."""
    parts: set[str] = set()
    for text in [stated] if isinstance(stated, str) else stated:
        part, colon, name = text.partition(":")
        if text == "all":
            parts |= ALL
        elif part not in ALL:
            raise InputError(f"recorder: no part is named '{part}'{nearest(part, PARTS)}")
        elif colon and not (part in _BY_NAME and name):
            raise InputError(f"recorder: '{text}': only {', '.join(_BY_NAME)} take a :NAME")
        else:
            parts.add(text if part == QUERY_KEYS else text.lower())
    return frozenset(parts)
