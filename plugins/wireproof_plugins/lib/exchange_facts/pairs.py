"""Names with values, as a query and cookies hold them."""

from collections.abc import Iterable

from wireproof import Unknown
from wireproof_plugins.lib.http.exchange import Message
from wireproof_plugins.lib.http.placeholders import HIDDEN, plain_header


def name_and_value(pair: str) -> tuple[str, str]:
    """With no `=` it is all value, which never prints."""
    name, equals, value = pair.partition("=")
    return (name, value) if equals else ("", name)


def joined(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """The values of a repeated name are joined by commas."""
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: ",".join(parts) for name, parts in values.items()}


def as_sent(message: Message, value: str | Unknown | None) -> str | Unknown | None:
    """A value that looks like a filter's stand-in is unknown, if the recorder may have filtered it."""
    if isinstance(value, str) and message.witness and (doubt := message.witness.of_value()) is not None:
        return doubt if plain_header(value) == HIDDEN else value
    return value
