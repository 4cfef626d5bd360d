"""Finds all the text in a server's JSON that a model may be shown, and words it safely for a report.

A report shows prose by its hash and length, and shortens names.
"""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wireproof_plugins.builtin.surface.servers import NAME_KEYS, Item, McpServer, by_name
from wireproof_plugins.builtin.surface.subjects import Wording
from wireproof_plugins.lib.base.text import is_visible

_NAME_LENGTH, _VALUE_LENGTH = 120, 48
TextDigest = tuple[str, int]

_NAMED = "properties", "$defs", "definitions"
_VALUES = "default", "const", "enum", "examples", "example"
_HOLD_ALL_BELOW = *_VALUES, "description", "title"
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_A-Za-z]")
_LONGEST_WORD = 20
_NOT_WORDS = {
    "pattern": re.compile(r"[aA]-[fFzZ]|\\\w"),
    "$schema": re.compile(r"^https?://json-schema\.org/draft"),
}


class Text(NamedTuple):
    path: str
    """The property that the text is about, as in `edits[].oldText`; empty at the top."""
    key: str
    """The key that holds it, such as `description`, or `name` for a key itself."""
    text: str

    @property
    def is_prose(self) -> bool:
        """True if the text could carry an instruction, however its words are joined."""
        text = _NOT_WORDS[self.key].sub("", self.text) if self.key in _NOT_WORDS else self.text
        words = _WORD.findall(text)
        may_be_a_label = self.key in (*_VALUES, "name", "required", "pattern")  # such as "in progress"
        return (
            len(text.split()) >= (3 if may_be_a_label else 2)
            or len(words) >= 6
            or any(len(word) > _LONGEST_WORD for word in words)
            or not all(map(is_visible, text))
        )


def texts_in(value: Any, path: str = "", key: str = "") -> Iterator[Text]:
    """Yield every text in a JSON value, keys too. A model is given the JSON, and not what a schema means."""
    if isinstance(value, str):
        yield Text(path, key, value)
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, path, key)
    elif isinstance(value, dict):
        for name, member in value.items():
            if key in _NAMED:
                inner = ".".join(filter(None, (path, "" if key == "properties" else key, shorten(name))))
                yield Text(inner, "name", name)
                yield from texts_in(member, inner)
            else:
                yield Text(path, "name", name)
                inner = f"{path}[]" if name == "items" and key not in _VALUES else path
                yield from texts_in(member, inner, key if key in _HOLD_ALL_BELOW else name)
    elif key == "default":
        yield Text(path, key, json.dumps(value))


def offers(server: McpServer) -> dict[tuple[str, str], Item]:
    """Return all that a server offers, by kind and name. Its instructions have the kind `server`."""
    listed: dict[tuple[str, str], Item] = {
        (kind, name): item
        for kind, items in server.lists.items()
        for name, item in by_name((item[NAME_KEYS[kind]], item) for item in items).items()
    }
    return {("server", server.name): {"instructions": server.instructions or ""}, **listed}


def sha(text: str) -> str:
    return hashlib.sha256(_utf16(text).decode("utf-16-le", "replace").encode()).hexdigest()


def digest(prose: Any) -> TextDigest:
    """Return a text's hash and length as JavaScript gives them, so that they compare with Sealmark's."""
    text = "" if prose is None else prose if isinstance(prose, str) else json.dumps(prose, sort_keys=True)
    return sha(text), len(_utf16(text)) // 2


def joint_digest(texts: list[Any]) -> TextDigest:
    """Return one digest for several texts of the same kind, such as the descriptions of one property."""
    return digest(texts if len(texts) > 1 else next(iter(texts), None))


def wording(before: TextDigest, after: TextDigest) -> Wording:
    summary = f"sha {before[0][:8]} -> {after[0][:8]}, {before[1]} -> {after[1]} chars"
    return Wording(before=before[0], after=after[0], summary=summary)


def shorten(name: str) -> str:
    return name[:_NAME_LENGTH]


def brief(value: str) -> str:
    """Return a value as it is, or its hash if it is long enough to be prose."""
    return value if len(value) <= _VALUE_LENGTH else f"sha {sha(value)[:8]}"


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def server_label(server: str) -> str:
    return f"server {shorten(server)}" if server else ""


def offer_label(where: str, kind: str, name: str) -> str:
    """Return the label that findings about an offer are grouped under. `where` is its server's label."""
    return ", ".join(filter(None, (where, "" if kind == "server" else f"{kind} {shorten(name)}")))
