"""What cannot be read in a contract. The readers that `drift` uses say so; this gathers what they say."""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache

from wireproof import Site, Unknown
from wireproof_plugins.builtin.contract.lint.entries import Entry
from wireproof_plugins.builtin.contract.lint.subjects import Reference, StrayKeyword
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.media import select_media
from wireproof_plugins.lib.openapi.model import Body, Parameter
from wireproof_plugins.lib.schema.keywords import APPLICATORS, ASSERTIONS
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.nodes import ENDLESS, REMOTE, Unreadable

Doubts = Iterator[tuple[Site, object]]
"""Facts that are unknown if the contract is at fault, and where each is written."""

_KEYWORDS = sorted(
    {*ASSERTIONS, *APPLICATORS, "type", "format", "default", "nullable", "readOnly", "writeOnly", "$ref"}
)


def problem_of(fact: object) -> str | None:
    """Nothing for a known fact, or for one that is unknown through no fault of the contract."""
    return fact.problem if isinstance(fact, Unreadable) else None


def reference_of(entry: Entry) -> Iterator[Reference]:
    node = entry.node
    if isinstance(text := node.get("$ref"), str):
        target = entry.schema.target if entry.schema else node.file.follow(text)
        if not isinstance(target, Unknown) and not entry.schema and node.resolved() is ENDLESS:
            target = ENDLESS
        yield Reference(
            text, bool(REMOTE.match(text)), problem_of(target), place=node.pointer, site=node["$ref"].site
        )


def stray_keywords(schema: Schema) -> Iterator[StrayKeyword]:
    for key, value in schema.written.items():
        is_dropped = key == "nullable" and value is True and schema.schemas.dialect == "3.1"
        if meant := "null among the types" if is_dropped else _misspelt(key):
            node = schema.node[key]
            yield StrayKeyword(key, meant, place=node.pointer, site=node.site)


@lru_cache(1024)
def _misspelt(key: str) -> str:
    if key in _KEYWORDS or key.startswith("x-") or key in ("additionalItems", "dependencies"):
        return ""
    by_lower_case = {each.lower(): each for each in _KEYWORDS}
    return "".join(map(by_lower_case.__getitem__, get_close_matches(key.lower(), by_lower_case, 1, 0.85)))


def operation_doubts(operation: Operation) -> Doubts:
    yield operation.node.site, operation.unread
    if operation.unread is None:
        promises = operation.promises
        yield operation.node.site, promises.unread_parameters
        yield promises.responses_site, promises.unread_responses
        yield from _of_message(promises.parameters, promises.body)
        for response in promises.responses.values():
            yield from _of_message(response.headers, response.body)


def _of_message(parameters: tuple[Parameter, ...], body: Body) -> Doubts:
    for each in parameters:
        yield from ((each.site, fact) for fact in (each.required, each.encoding.defect))
    yield from ((body.site, fact) for fact in (body.required, body.content))
    for media in () if isinstance(body.content, Unknown) else body.content:
        # Asked for a type that it cannot cover, the selection tells whether its name is one at all.
        facts = (
            media.unread,
            select_media([media], "none/none"),
            *(each.defect for each in media.encodings.values()),
        )
        yield from ((media.site, fact) for fact in facts)
