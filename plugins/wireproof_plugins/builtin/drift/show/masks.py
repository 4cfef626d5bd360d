"""Takes credentials out of what is shown. It errs towards masking."""

import re
from base64 import b64decode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from urllib.parse import quote, quote_plus, unquote

from wireproof_plugins.lib.base.names import is_ordinary
from wireproof_plugins.lib.http.credentials import sounds_secret
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.openapi.styles import from_form, query_pairs

MASK = "(masked)"
_SHORTEST_TOKEN, _SHORTEST_ECHO, _LONGEST_ECHO, _ECHOES_KEPT = 12, 6, 4_096, 2_000

_SCHEME = re.compile(r"(?i)(basic|bearer|digest|dpop|negotiate|ntlm|oauth|token|apikey) +(.+)", re.DOTALL)
_BY_SHAPE = re.compile(
    r"""(?<=//) [^/?\#\s"<>]+ (?=@)                                        # userinfo
    | (?<![\w-]) eyJ [\w-]{8,} \. [\w.-]+                                  # a JSON Web Token
    | (?<![\w-]) (?: gh[opsur]_ | github_pat_ | glpat- | [rs]k[_-] | xox[a-z]- | A[KS]IA ) [\w-]{16,}
    | (?i: (?<=bearer\ ) | (?<=basic\ ) ) (?=[\w.~+/-]{0,99}[\d=_A-Z]) [\w.~+/=-]{12,}
    | -----BEGIN\ [A-Z ]{0,30}PRIVATE\ KEY (?s:.*?) (?: -----END[A-Z -]+ | \Z )""",
    re.VERBOSE,
)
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
_OPAQUE_SEGMENT = re.compile(
    r"(?<=/)(?![\da-f]{8}(?:-[\da-f]{4}){4}[\da-f]{8}(?:/|$))[^/]{20,}"
)  # long, and no UUID
_NEXT_COOKIE = re.compile(r"(,\s*)(?=[^\s;,=]+=)")  # a date's comma has no name after it
_COOKIE = re.compile(r"(?:([^=;]*)=)?([^;]+)")


class Masks:
    """It remembers what it hides. After `seal`, it hides those values wherever else they turn up."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._names = {name.lower() for name in names}
        self._hidden: set[str] = set()
        self._echo: re.Pattern[str] | None = None

    def add_names(self, names: Iterable[str]) -> None:
        self._names.update(name.lower() for name in names)

    def learn(self, exchange: Exchange) -> None:
        """Note the credentials that another request presents. The shown response may have issued them."""
        if len(self._hidden) < _ECHOES_KEPT:
            for name, value in exchange.request.headers.items():
                if self.is_secret(name):
                    self.header(name, value)
            for name, values in query_pairs(exchange.query).items():
                if self.is_secret(name, in_url=True):
                    self.hide(from_form(values[0]))

    def seal(self) -> None:
        forms = {form for each in self._hidden for form in _spellings(each) if len(form) >= _SHORTEST_ECHO}
        longest_first = sorted(forms, key=lambda form: (-len(form), form))
        self._echo = re.compile("|".join(map(re.escape, longest_first))) if forms else None

    def is_secret(self, name: str, *, in_url: bool = False) -> bool:
        steps = name.lower(), *re.split(r"[\[\].:]", name.lower())  # `user[pin]`, `ns:pin`
        return not self._names.isdisjoint(steps) or sounds_secret(name, in_url=in_url)

    def hide(self, value: str) -> str:
        if _SHORTEST_ECHO <= len(bare := value.strip("\\\"' ")) <= _LONGEST_ECHO and bare != MASK:
            self._hidden.add(bare)
        return MASK if value else ""

    def pair(self, name: str, value: str) -> str:
        """The value of a query key, a form field or a path variable."""
        return self.hide(value) if self.is_secret(name, in_url=True) else self.text(value)

    def path(self, path: str, variables: Sequence[tuple[str, str]] | None) -> str:
        """With no `variables`, nothing tells an id from a token, so any long, opaque segment is hidden."""
        if variables is None:
            return _OPAQUE_SEGMENT.sub(
                lambda found: found[0] if is_ordinary(found[0]) else self.hide(found[0]), path
            )
        for name, value in variables:
            if value and self.is_secret(name, in_url=True):
                path = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", self.hide(value), path)
        return path

    def key(self, name: str, value: str) -> str:
        """A query key or form field with no value may be a token itself."""
        return (
            self.text(name) if value or is_ordinary(name) or len(name) < _SHORTEST_TOKEN else self.hide(name)
        )

    def header(self, name: str, value: str) -> str:
        if name == "cookie":
            return self._without_echoes(_COOKIE.sub(self._cookie, value))
        if name == "set-cookie":  # some recorders join several with commas
            parts = _NEXT_COOKIE.split(value)
            parts[::2] = (_COOKIE.sub(self._cookie, each, count=1) for each in parts[::2])
            return self._without_echoes("".join(parts))
        if not self.is_secret(name):
            return self.text(value)
        if not (written := _SCHEME.fullmatch(value)):
            self.hide(value.rpartition(" ")[2])
            return self.hide(value)
        if written[1].lower() == "basic":
            with suppress(ValueError):
                self.hide(b64decode(written[2]).decode().partition(":")[2])
        return f"{written[1]} {self.hide(written[2])}"

    def text(self, text: str) -> str:
        """Any text: a URL, XML, JSON that does not parse. Escapes are undone if they hide a secret."""
        masked = self._plain(text)
        for _ in range(2):
            if "%" in masked and (inner := self._plain(decoded := unquote(masked))) != decoded:
                masked = inner
        return masked

    def _cookie(self, cookie: re.Match[str]) -> str:
        if cookie[1] is None or not cookie[2].strip("="):  # no name, or base64 that ends in padding
            return self.hide(cookie[0])
        return f"{cookie[1]}={self.hide(cookie[2])}"

    def _plain(self, text: str) -> str:
        text = _BY_SHAPE.sub(lambda found: self.hide(found[0]), text)
        return self._without_echoes(self._by_name(_TAG.sub(self._tag, text)))

    def _without_echoes(self, text: str) -> str:
        return self._echo.sub(MASK, text) if self._echo else text

    def _tag(self, tag: re.Match[str]) -> str:
        """As in `<input name="csrf" value="...">`."""
        if not any(map(self.is_secret, _TAG_NAME.findall(tag[0]))):
            return tag[0]
        return _TAG_VALUE.sub(lambda found: f'{found[1]}"{self.hide(found[2])}"', tag[0])

    def _by_name(self, text: str) -> str:
        parts, kept, at = list[str](), 0, 0
        while named := _NAME.search(text, at):
            element, sign = named["element"], named["sign"]
            if not self.is_secret(element or unquote(named["key"]), in_url=sign == "="):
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


def _spellings(value: str) -> set[str]:
    return {value, unquote(value), *(way(value, safe="", errors="replace") for way in (quote, quote_plus))}
