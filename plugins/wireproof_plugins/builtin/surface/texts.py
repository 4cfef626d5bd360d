"""All the text in a server's JSON that a model may be shown, wherever the server has put it."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wireproof_plugins.builtin.surface.servers import NAME_KEYS, Item, Server, by_name
from wireproof_plugins.builtin.surface.wording import cut
from wireproof_plugins.lib.base.text import is_visible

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
    """The property that it is about, as in `edits[].oldText`; empty at the top."""
    key: str
    """The key that holds it, such as `description`, or `name` for a key itself."""
    text: str

    @property
    def is_prose(self) -> bool:
        """Whether it could carry an order, however its words are joined."""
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
    """Of JSON as it is written. A model is given that, and not what a schema means."""
    if isinstance(value, str):
        yield Text(path, key, value)
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, path, key)
    elif isinstance(value, dict):
        for name, member in value.items():
            if key in _NAMED:
                inner = ".".join(filter(None, (path, "" if key == "properties" else key, cut(name))))
                yield Text(inner, "name", name)
                yield from texts_in(member, inner)
            else:
                yield Text(path, "name", name)
                inner = f"{path}[]" if name == "items" and key not in _VALUES else path
                yield from texts_in(member, inner, key if key in _HOLD_ALL_BELOW else name)
    elif key == "default":
        yield Text(path, key, json.dumps(value))


def offers(server: Server) -> dict[tuple[str, str], Item]:
    """By kind and name. The server's instructions stand as an offer of the kind `server`."""
    listed: dict[tuple[str, str], Item] = {
        (kind, name): item
        for kind, items in server.lists.items()
        for name, item in by_name((item[NAME_KEYS[kind]], item) for item in items).items()
    }
    return {("server", server.name): {"instructions": server.instructions or ""}, **listed}
