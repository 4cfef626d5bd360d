"""Writes values as JSON or YAML, in the manner of a file that they will stand in."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any, Self

from wireproof_plugins.lib.base.text import is_visible

_PLAIN = re.compile(r"(?:[A-Za-z_/]|\$\w)(?:[\w./+{}$ -]*[\w./+{}$-])?", re.ASCII)
_NOT_TEXT = ("true", "false", "null", "yes", "no", "on", "off", "y", "n")  # in YAML 1.1 or 1.2
_NESTED_KEY = re.compile(r"^( *)[^\s#-][^\n]*:\r?\n\1( +)[^\s#-]", re.MULTILINE)
_NESTED_ITEM = re.compile(r"^( *)[^\s#-][^\n]*:\r?\n\1( *)- ", re.MULTILINE)
_LONGEST_INLINE_LIST = 60


@dataclass(frozen=True)
class Spelling:
    is_json: bool = False
    indent: str = "  "
    dash_indent: str = "  "
    """How far a list stands in from its key."""
    quote: str = '"'
    space: str = " "
    """After a comma or a colon. Minified JSON has none."""
    inlines_lists: bool = False
    quotes_statuses: bool = True

    @classmethod
    def of(cls, text: str, is_json: bool) -> Self:
        if is_json:
            nested = re.search(r"\n([ \t]+)\S", text)
            is_tight = not re.match(r'[^:]*":\s', text)
            return cls(True, nested[1] if nested else "  ", space="" if is_tight else " ")
        key, item = _NESTED_KEY.search(text), _NESTED_ITEM.search(text)
        indent = key[2] if key else "  "
        return cls(
            indent=indent,
            dash_indent=item[2] if item else indent,
            quote=max("\"'", key=lambda mark: len(re.findall(rf"(?m)(?:^ *|: |- ){mark}", text))),
            inlines_lists=len(re.findall(r"(?:required|enum): \[", text))
            > len(re.findall(r"(?m)(?:required|enum):\r?$", text)),
            quotes_statuses=not re.search(r"(?m)^ +[1-5]\d\d:", text),
        )

    def inline(self, value: Any) -> str:
        """On one line, and fit for brackets."""
        if isinstance(value, dict):
            return "{" + f",{self.space}".join(self.pair(*each) for each in value.items()) + "}"
        if isinstance(value, list):
            return "[" + f",{self.space}".join(map(self.inline, value)) + "]"
        return self._scalar(value, in_brackets=True)

    def pair(self, key: str | None, value: Any, *, on_lines: bool = False) -> str:
        """A member of something in brackets."""
        is_spread = on_lines and self.is_json
        text = json.dumps(value, indent=self.indent, ensure_ascii=False) if is_spread else self.inline(value)
        return text if key is None else f"{self._key(key, in_brackets=True)}:{self.space}{text}"

    def block(self, key: str | None, value: Any) -> str:
        """A member of a YAML block mapping or, with no key, of a block list."""
        if key is not None:
            return f"{self._key(key)}:{self.after_key(key, value)}"
        return "- " + (self._on_one_line(None, value) or self.members(value).replace("\n", "\n  "))

    def after_key(self, key: str, value: Any) -> str:
        if line := self._on_one_line(key, value):
            return f" {line}"
        indent = self.indent if isinstance(value, dict) else self.dash_indent
        return f"\n{self.members(value)}".replace("\n", f"\n{indent}")

    def members(self, value: Any) -> str:
        pairs = value.items() if isinstance(value, dict) else ((None, item) for item in value)
        return "\n".join(self.block(*each) for each in pairs)

    def like(self, written: str) -> Self:
        """With the quotes of a scalar that is being replaced."""
        return replace(self, quote=written[0]) if written[:1] in ("'", '"') else self

    def _on_one_line(self, key: str | None, value: Any) -> str | None:
        if not isinstance(value, dict | list):
            return self._scalar(value)
        is_flat = isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)
        is_wanted = is_flat and (self.inlines_lists or key == "type")
        line = self.inline(value) if is_wanted or not value else None
        return line if line and len(line) <= _LONGEST_INLINE_LIST else None

    def _key(self, key: str, *, in_brackets: bool = False) -> str:
        is_bare = not (self.is_json or self.quotes_statuses) and re.fullmatch(r"[1-5][0-9][0-9]", key)
        return key if is_bare else self._scalar(key, in_brackets=in_brackets)

    def _scalar(self, value: Any, *, in_brackets: bool = False) -> str:
        if not isinstance(value, str):
            return json.dumps(value)
        if not all(map(is_visible, value)):
            return "".join(each if is_visible(each) else self._escaped(each) for each in _quoted(value))
        if self.is_json:
            return _quoted(value)
        has_braces = in_brackets and ("{" in value or "}" in value)
        if _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT and not has_braces:
            return value
        return _quoted(value) if self.quote == '"' else "'" + value.replace("'", "''") + "'"

    def _escaped(self, character: str) -> str:
        is_wide = ord(character) > 0xFFFF and not self.is_json  # YAML has no surrogate pairs
        return f"\\U{ord(character):08x}" if is_wide else json.dumps(character)[1:-1]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
