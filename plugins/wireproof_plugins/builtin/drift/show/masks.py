"""Replaces the secrets in the text that `show` prints. When it is not clear, a value is masked."""

import re
from base64 import b64decode
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from urllib.parse import quote, quote_plus, unquote

from wireproof_plugins.builtin.drift.show.secrets import (
    CREDENTIAL,
    LONG_NUMBER,
    LONG_WORD,
    is_card_number,
    is_random,
    is_secret_segment,
    starts_secret_link,
)
from wireproof_plugins.lib.base.vocabulary import Vocabulary
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.http.secrets import sounds_secret
from wireproof_plugins.lib.http.syntax import from_form, query_pairs

MASK, _EMPTY = "(masked)", "(empty)"
_LONGEST_STATUS_CODE = 3
_VALIDATORS = "etag", "if-match", "if-none-match", "if-range"
"""These headers hold hashes that grant nothing, and that a reader must be able to compare."""
_SHORTEST_TOKEN, _SHORTEST_ECHO, _LONGEST_ECHO, _ECHOES_KEPT = 12, 6, 4_096, 2_000

_SCHEME = re.compile(r"(?is)(basic|bearer|digest|dpop|negotiate|ntlm|oauth|token|apikey)(?: +(.+))?")
_NAME = re.compile(
    r"""< (?P<element>[\w:.-]{1,80}) (?:\s[^<>]{0,300})? (?<!/)>
    | (?<![\w.%\[\]-]) (?P<key>[\w.%\[\]-]{1,200}+) \\?["']? \s{0,9} (?P<sign>[:=]) \s{0,40}""",
    re.VERBOSE,
)
_QUOTED = r"""\\"(?s:.*?)(?:\\"|\Z) | "(?:[^"\\]|\\.)*"? | '[^']*'?"""
_VALUE_AFTER = {
    "=": re.compile(_QUOTED + r"""| [^&\s"'<>]*""", re.VERBOSE),
    ":": re.compile(_QUOTED + r"| \[[^\]]*\]? | \{[^}]*\}? | [^\n]*", re.VERBOSE),
}
_TAG = re.compile(r"<\w[^<>]{0,2000}>")
_TAG_NAME = re.compile(r"""\b(?:name|type)=["']?([\w.-]+)""")
_TAG_VALUE = re.compile(r"""\b(value=|content=)("[^"]*"|'[^']*'|[^\s>]+)""")
_URL = re.compile(r"""(?:(?<=:)|(?<![\w<>.*+/\\-]))(?:\\?/[^/\\?#\s"'<>]*)++""")
"""Matches from the `//` of a URL, or the start of a bare path, to its query. JSON may escape slashes."""
_FIRST_WORD = re.compile(r"""[\\"']*([^\\"'\s,<}]{0,200})""")
_NEXT_COOKIE = re.compile(r"(,\s*)(?=[^\s;,=]+=)")  # a date's comma has no name after it
_COOKIE = re.compile(r"(?:([^=;]*)=)?([^;]+)")


class Masks:
    """Masks secrets and remembers them.

    After `seal`, it also hides their echoes: the same values elsewhere.
    """

    def __init__(self, vocabulary: Vocabulary, names: Iterable[str] = ()) -> None:
        self.vocabulary = vocabulary
        self._names = {name.lower() for name in names}
        self._hidden: set[str] = set()
        self._echo: re.Pattern[str] | None = None

    def add_names(self, names: Iterable[str]) -> None:
        self._names.update(name.lower() for name in names)

    def learn(self, exchange: Exchange) -> None:
        """Note the credentials that another request presents, because the shown response may issue them."""
        if len(self._hidden) < _ECHOES_KEPT:
            for name, value in exchange.request.headers.items():
                if self.is_secret(name):
                    self.header(name, value)
            for name, values in query_pairs(exchange.query).items():
                if self.is_secret(name, in_url=True):
                    self.hide(from_form(values[0]))

    def seal(self) -> None:
        """Start to hide every value that has been masked so far, wherever else it appears."""
        forms = {form for value in self._hidden for form in _spellings(value) if len(form) >= _SHORTEST_ECHO}
        longest_first = sorted(forms, key=lambda form: (-len(form), form))
        self._echo = re.compile("|".join(map(re.escape, longest_first))) if forms else None

    def is_secret(self, name: str, *, in_url: bool = False) -> bool:
        steps = name.lower(), *re.split(r"[\[\].:]", name.lower())  # `user[pin]`, `ns:pin`
        return not self._names.isdisjoint(steps) or sounds_secret(name, in_url=in_url)

    def is_secret_code(self, name: str, value: str) -> bool:
        """True if a body's `code` may be a credential, and is not an error code or a country code."""
        is_code = self.is_secret(name, in_url=True) and len(value) > _LONGEST_STATUS_CODE
        return is_code and not self.vocabulary.knows(value)

    def hide(self, value: str) -> str:
        """Remember a secret, and return the text to print in its place."""
        if _SHORTEST_ECHO <= len(bare := value.strip("\\\"' ")) <= _LONGEST_ECHO and bare != MASK:
            self._hidden.add(bare)
        return MASK if value else ""

    def pair(self, name: str, value: str) -> str:
        """Mask the value of a query key, a form field or a path variable."""
        return self.hide(value) if self.is_secret(name, in_url=True) else self.text(value)

    def path(self, path: str, variables: Sequence[tuple[str, str]]) -> str:
        """Mask the secret variables of a path. `text` finds its other secrets, as in any URL."""
        masked = self.text(path)
        for name, value in variables:
            if value and self.is_secret(name, in_url=True):
                path = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", self.hide(value), path)
            elif value not in masked:  # it is part of a secret segment
                self.hide(value)
        return path

    def key(self, name: str, value: str) -> str:
        """Mask a query key or form field that has no value, if it may itself be a token."""
        is_name = value or len(name) < _SHORTEST_TOKEN or self.vocabulary.knows(name)
        return self.text(name) if is_name else self.hide(name)

    def header(self, name: str, value: str) -> str:
        """Mask a header's value. Cookie names and the scheme of an Authorization header stay."""
        if name == "cookie":
            return self._without_echoes(_COOKIE.sub(self._mask_cookie, value))
        if name == "set-cookie":  # some recorders join several with commas
            parts = _NEXT_COOKIE.split(value)
            parts[::2] = (_COOKIE.sub(self._mask_cookie, cookie, count=1) for cookie in parts[::2])
            return self._without_echoes("".join(parts))
        if not self.is_secret(name):
            return self._without_echoes(value) if name in _VALIDATORS else self.text(value)
        if not (written := _SCHEME.fullmatch(value := value.strip())):
            self.hide(value.rpartition(" ")[2])
            return self.hide(value) or _EMPTY
        if not written[2]:
            return f"{written[1]} {_EMPTY}"
        if written[1].lower() == "basic":
            with suppress(ValueError):
                self.hide(b64decode(written[2]).decode().partition(":")[2])
        return f"{written[1]} {self.hide(written[2])}"

    def text(self, text: str) -> str:
        """Mask any text, such as a URL, XML or broken JSON. Escapes are undone if they hide a secret."""
        masked = self._mask_once(text)
        for _ in range(2):
            if "%" in masked and (inner := self._mask_once(decoded := unquote(masked))) != decoded:
                masked = inner
        return masked

    def _mask_cookie(self, cookie: re.Match[str]) -> str:
        if cookie[1] is None or not cookie[2].strip("="):  # no name, or base64 that ends in padding
            return self.hide(cookie[0])
        return f"{cookie[1]}={self.hide(cookie[2])}"

    def _mask_once(self, text: str) -> str:
        text = CREDENTIAL.sub(lambda found: self.hide(found[0]), text)
        text = _URL.sub(self._mask_url, self._mask_named_values(_TAG.sub(self._mask_tag, text)))
        text = self._hide_where(LONG_WORD, lambda word: is_random(word, self.vocabulary), text)
        return self._without_echoes(self._hide_where(LONG_NUMBER, is_card_number, text))

    def _hide_where(self, candidates: re.Pattern[str], is_secret: Callable[[str], bool], text: str) -> str:
        return candidates.sub(lambda found: self.hide(found[0]) if is_secret(found[0]) else found[0], text)

    def _mask_url(self, url: re.Match[str]) -> str:
        parts, in_secret_link = re.split(r"(\\?/)", url[0]), False
        host_index = 4 if parts[2:3] == [""] else None  # after `//`
        for index in range(2, len(parts), 2):
            part = parts[index]
            is_segment = index != host_index and MASK not in part
            if is_segment and is_secret_segment(part, self.vocabulary, in_secret_link=in_secret_link):
                parts[index] = self.hide(part)
            else:
                in_secret_link = in_secret_link or starts_secret_link(part)
        return "".join(parts)

    def _without_echoes(self, text: str) -> str:
        return self._echo.sub(MASK, text) if self._echo else text

    def _mask_tag(self, tag: re.Match[str]) -> str:
        """Mask the value in an HTML tag such as `<input name="csrf" value="...">`."""
        if not any(map(self.is_secret, _TAG_NAME.findall(tag[0]))):
            return tag[0]
        return _TAG_VALUE.sub(lambda found: f'{found[1]}"{self.hide(found[2])}"', tag[0])

    def _mask_named_values(self, text: str) -> str:
        """Mask what follows a secret name, as in `token=...`, `"token": ...` and `<token>...`."""
        parts, kept, at = list[str](), 0, 0
        while named := _NAME.search(text, at):
            element, sign = named["element"], named["sign"]
            name, word = element or unquote(named["key"]), _FIRST_WORD.match(text, named.end())
            is_code = word and self.is_secret_code(name, word[1])
            if not (is_code or self.is_secret(name, in_url=sign == "=")):
                at = named.end("element") if element else named.end()
                continue
            if element:
                closing = text.find(f"</{element}", named.end())
                at = len(text) if closing < 0 else closing
                opening = named[0] if named.end("element") + 1 == named.end() else f"<{element} {MASK}>"
            else:
                value = _VALUE_AFTER[sign].match(text, named.end())
                at, opening = value.end() if value else named.end(), named[0]
            parts += text[kept : named.start()], opening, self.hide(text[named.end() : at])
            kept = at
        return "".join((*parts, text[kept:]))


class NoMasks(Masks):
    """Hides nothing. It is used under `--unmask`."""

    def hide(self, value: str) -> str:
        return value

    def header(self, name: str, value: str) -> str:
        return value

    def text(self, text: str) -> str:
        return text


def _spellings(value: str) -> set[str]:
    return {
        value,
        unquote(value),
        *(encode(value, safe="", errors="replace") for encode in (quote, quote_plus)),
    }
