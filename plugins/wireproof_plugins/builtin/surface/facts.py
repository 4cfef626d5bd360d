"""Builds the subjects of a surface: from two recordings of a server, and from the text of one."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from wireproof import Subject
from wireproof_plugins.builtin.surface.schemas import differences_by_path, new_texts
from wireproof_plugins.builtin.surface.sealmark import HINTS, SealmarkServer, sealmark_differences
from wireproof_plugins.builtin.surface.servers import NAME_KEYS, Item, McpServer, Surface, by_name
from wireproof_plugins.builtin.surface.subjects import (
    Difference,
    ItemFacts,
    Kind,
    Listing,
    OfferText,
    Passage,
    SchemaFacts,
    ServerFacts,
    Side,
)
from wireproof_plugins.builtin.surface.texts import (
    Text,
    TextDigest,
    digest,
    joint_digest,
    offer_label,
    offers,
    server_label,
    sha,
    shorten,
    texts_in,
    wording,
)
from wireproof_plugins.lib.base.json_values import as_object, canonical_json
from wireproof_plugins.lib.base.text import some_of

_IDENTIFIER = re.compile(r"[\w-]++")
_HAS_JOINT = re.compile(r"[^\W_][_-]+[^\W_]|[a-z][A-Z]")
# A capital starts a product's name, as in "a GitHub tool", and a hyphen joins an adjective unless quoted.
_NAME = r"""(?:[`'"]([\w-]++)[`'"]|(?<![\w-])([a-z]\w*+))"""
_CALLED_A_TOOL = re.compile(rf"{_NAME}(?= tool\b)|(?<=\btool ){_NAME}|\b(mcp_+[^\W_]++_\w++)")

_NAMES_IN_A_GROUP = 10
_COMPARED_APART: dict[Kind, tuple[str, ...]] = {
    "tool": ("inputSchema", "outputSchema"),
    "prompt": ("arguments",),
    "resource": (),
    "resource template": (),
}


def server_subjects(where: str, old: McpServer, new: McpServer) -> Iterator[Subject]:
    """Yield the subjects that compare two full recordings of a server."""
    both_instruct = old.instructions is not None and new.instructions is not None
    yield ServerFacts(
        operation=where,
        state="recorded",
        version_before=old.version and shorten(old.version),
        version_after=new.version and shorten(new.version),
        instructions=wording(digest(old.instructions), digest(new.instructions)) if both_instruct else None,
    )
    for kind in (kind for kind in old.lists if kind in new.lists):
        before, after = (by_name((i[NAME_KEYS[kind]], i) for i in side.lists[kind]) for side in (old, new))
        yield from _listings(where, kind, before, after)
        for name in sorted(before.keys() & after.keys()):
            yield from _item_subjects(_offer(where, kind, name), before[name], after[name])


def sealmark_subjects(where: str, old: SealmarkServer, new: SealmarkServer) -> Iterator[Subject]:
    """Yield the subjects that compare two servers, as far as a Sealmark report holds them."""
    comparable = old.resolved == new.resolved or None in (old.resolved, new.resolved)
    yield ServerFacts(
        operation=where,
        state="recorded",
        version_before=old.version and shorten(old.version) if comparable else None,
        version_after=new.version and shorten(new.version),
    )
    names_only = old.names_only or new.names_only
    yield from (_grouped_listings if names_only else _listings)(where, "tool", old.tools, new.tools)
    for name in sorted(old.tools.keys() & new.tools.keys()):
        was, now, offer = old.tools[name], new.tools[name], _offer(where, "tool", name)
        description = wording(*((tool.description_hash, tool.description_length) for tool in (was, now)))
        yield ItemFacts(
            **offer,
            description=None if names_only else description,
            changed_annotations=_changed_annotations(was.hints, now.hints),
        )
        if not names_only:
            yield from _schema_subjects(offer, "input", sealmark_differences(was, now))


def _offer(where: str, kind: Kind, name: str) -> dict[str, Any]:
    return {"operation": offer_label(where, kind, name), "kind": kind, "name": shorten(name)}


def _listings(where: str, kind: Kind, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Listing]:
    for name in sorted({*old, *new}):
        yield Listing(
            operation=where, kind=kind, name=shorten(name), was_listed=name in old, is_listed=name in new
        )


def _grouped_listings(
    where: str, kind: Kind, old: Mapping[str, Any], new: Mapping[str, Any]
) -> Iterator[Listing]:
    for was in (True, False):
        if names := sorted(map(shorten, old.keys() - new.keys() if was else new.keys() - old.keys())):
            listed = some_of(names, _NAMES_IN_A_GROUP)
            yield Listing(
                operation=where, kind=kind, name=listed, was_listed=was, is_listed=not was, grouped=True
            )


def _item_subjects(offer: dict[str, Any], old: Item, new: Item) -> Iterator[Subject]:
    kind = offer["kind"]
    yield ItemFacts(
        **offer,
        description=wording(digest(old.get("description")), digest(new.get("description"))),
        title=wording(_titles(old), _titles(new)),
        changed_annotations=_changed_annotations(_annotations(kind, old), _annotations(kind, new)),
        changed_fields=tuple(map(shorten, _changed(_other_fields(kind, old), _other_fields(kind, new)))),
        lost_object_type=kind == "tool" and _has_object_type(old) and not _has_object_type(new),
    )
    if kind in ("tool", "prompt"):
        before, after = map(_input_schema if kind == "tool" else _arguments, (old, new))
        yield from _schema_subjects(offer, "input", differences_by_path(before, after, of_object=True))
    if kind == "tool":
        before, after = old.get("outputSchema"), new.get("outputSchema")
        if before is not None and after is not None:
            yield from _schema_subjects(offer, "output", differences_by_path(before, after, of_object=False))
        elif before is not after:
            change = Difference(aspect="added" if before is None else "removed")
            found = {"": [change]}
            for path, text in new_texts(after):
                found.setdefault(path, []).append(text)
            yield from _schema_subjects(offer, "output", found)


def _schema_subjects(
    offer: dict[str, Any], side: Side, found: dict[str, list[Difference]]
) -> Iterator[SchemaFacts]:
    for path in sorted(found):
        yield SchemaFacts(**offer, side=side, path=path, differences=tuple(found[path]))


def _input_schema(tool: Item) -> Any:
    return {} if tool.get("inputSchema") is None else tool["inputSchema"]


def _has_object_type(tool: Item) -> bool:
    return as_object(tool.get("inputSchema")).get("type") == "object"


def _arguments(prompt: Item) -> Any:
    """Return a prompt's arguments as the schema that they amount to."""
    listed = prompt.get("arguments") or []
    if not isinstance(listed, list) or not all(
        isinstance(as_object(argument).get("name"), str) for argument in listed
    ):
        return {"arguments": listed}
    named = by_name((argument["name"], argument) for argument in listed)
    return {
        "properties": {name: _without(argument, "name", "required") for name, argument in named.items()},
        "required": [name for name, argument in named.items() if argument.get("required")],
    }


def _titles(item: Item) -> TextDigest:
    titles = item.get("title"), as_object(item.get("annotations")).get("title")
    return joint_digest(
        list({canonical_json(title): title for title in titles if title is not None}.values())
    )


def _annotations(kind: Kind, item: Item) -> Item:
    return _without_volatile(kind, _without(as_object(item.get("annotations")), "title"), "lastModified")


def _without_volatile(kind: Kind, fields: Item, key: str) -> Item:
    """Drop a resource's size or date, which changes with its content, unless the field holds prose."""
    # The words are joined, since a date may be written with spaces.
    has_prose = Text("", key, "-".join(canonical_json(fields.get(key)).split())).is_prose
    return _without(fields, key) if kind == "resource" and not has_prose else fields


def _other_fields(kind: Kind, item: Item) -> Item:
    fields = _without_volatile(kind, _without(item, "description", "title", *_COMPARED_APART[kind]), "size")
    if isinstance(fields.get("annotations"), dict):
        del fields["annotations"]
    if fields.get("execution") == {"taskSupport": "forbidden"}:  # Some SDKs spell out this default.
        del fields["execution"]
    return fields


def _without(item: Item, *keys: str) -> Item:
    """Drop these keys, and all nulls, which are how several SDKs write a field that is not set."""
    return {key: value for key, value in item.items() if key not in keys and value is not None}


def _changed(old: Item, new: Item) -> list[str]:
    return sorted(key for key in {*old, *new} if canonical_json(old.get(key)) != canonical_json(new.get(key)))


def _changed_annotations(old: Item, new: Item) -> tuple[str, ...]:
    def shown(value: Any) -> str:
        if value is None:
            return "unset"
        is_token = isinstance(value, int | float) or value in ("true", "false")
        return shorten(canonical_json(value)) if is_token else f"sha {sha(canonical_json(value))[:8]}"

    keys = sorted(_changed(old, new), key=lambda key: HINTS.index(key) if key in HINTS else len(HINTS))
    return tuple(f"{shorten(key)} {shown(old.get(key))} -> {shown(new.get(key))}" for key in keys)


def offer_subjects(surface: Surface) -> Iterator[OfferText]:
    """Yield the text of each server and of each thing that it offers, for whoever approves them."""
    owners: dict[str, list[str]] = {}
    for server in surface.servers:
        for name in dict.fromkeys(tool["name"] for tool in server.tools):
            owners.setdefault(name, []).append(server.name)
    for server in surface.servers:
        items = offers(server)
        texts = {offer: list(dict.fromkeys(texts_in(item))) for offer, item in items.items()}
        own = {text.text for offered in texts.values() for text in offered if text.key in ("name", "enum")}
        kind: Any
        for (kind, name), offered in texts.items():
            other_owners = [
                shorten(owner) for owner in owners.get(name, ()) if kind == "tool" and owner != server.name
            ]
            yield OfferText(
                operation=offer_label(server_label(server.name), kind, name),
                kind=kind,
                name=shorten(name),
                passages=tuple(
                    Passage(path, shorten(key), text, _foreign_tools(text, own, owners))
                    for path, key, text in offered
                ),
                also_on=tuple(other_owners),
                has_object_type=_has_object_type(items[kind, name])
                if "inputSchema" in items[kind, name]
                else None,
            )


def _foreign_tools(text: str, own: set[str], owners: dict[str, list[str]]) -> tuple[str, ...]:
    """Return the names in a text of tools that its server does not have.

    Only a name of joined words, such as `send_email`, counts, since a tool may be named by a common word.
    """
    listed = (word for word in _IDENTIFIER.findall(text) if word in owners)
    called = ("".join(groups) for groups in _CALLED_A_TOOL.findall(text))
    return tuple(
        sorted({shorten(name) for name in (*listed, *called) if name not in own and _HAS_JOINT.search(name)})
    )
