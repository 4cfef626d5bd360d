"""Draws subjects from one surface by itself, for whoever approves it."""

import re
from collections.abc import Iterator
from typing import Any

from wireproof_plugins.builtin.surface.servers import Surface
from wireproof_plugins.builtin.surface.subjects import OfferText, Passage
from wireproof_plugins.builtin.surface.texts import offers, texts_in
from wireproof_plugins.builtin.surface.wording import cut, offer_place, server_place

_IDENTIFIER = re.compile(r"[\w-]++")
_HAS_JOINT = re.compile(r"[^\W_][_-]+[^\W_]|[a-z][A-Z]")
# A capital starts a product's name, as in "a GitHub tool", and a hyphen joins an adjective unless quoted.
_NAME = r"""(?:[`'"]([\w-]++)[`'"]|(?<![\w-])([a-z]\w*+))"""
_CALLED_A_TOOL = re.compile(rf"{_NAME}(?= tool\b)|(?<=\btool ){_NAME}|\b(mcp_+[^\W_]++_\w++)")


def offer_subjects(surface: Surface) -> Iterator[OfferText]:
    owners: dict[str, list[str]] = {}
    for server in surface.servers:
        for name in dict.fromkeys(tool["name"] for tool in server.tools):
            owners.setdefault(name, []).append(server.name)
    for server in surface.servers:
        texts = {offer: list(dict.fromkeys(texts_in(item))) for offer, item in offers(server).items()}
        own = {text.text for each in texts.values() for text in each if text.key in ("name", "enum")}
        kind: Any
        for (kind, name), each in texts.items():
            namesakes = [
                cut(owner) for owner in owners.get(name, ()) if kind == "tool" and owner != server.name
            ]
            yield OfferText(
                operation=offer_place(server_place(server.name), kind, name),
                kind=kind,
                name=cut(name),
                passages=tuple(
                    Passage(path, cut(key), text, _foreign_tools(text, own, owners))
                    for path, key, text in each
                ),
                also_on=tuple(namesakes),
            )


def _foreign_tools(text: str, own: set[str], owners: dict[str, list[str]]) -> tuple[str, ...]:
    """A name counts if it is joined as `send_email` is, since a tool may also be named by a common word."""
    listed = (word for word in _IDENTIFIER.findall(text) if word in owners)
    called = ("".join(groups) for groups in _CALLED_A_TOOL.findall(text))
    return tuple(
        sorted({cut(name) for name in (*listed, *called) if name not in own and _HAS_JOINT.search(name)})
    )
