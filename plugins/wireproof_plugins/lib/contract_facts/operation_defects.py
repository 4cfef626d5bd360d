"""Finds what `drift` could not read in the operations of a contract, and the bodies that any value fits."""

from collections.abc import Iterator
from typing import NamedTuple

from wireproof import Site, Unknown
from wireproof_plugins.lib.contract_facts.objects import operations_of
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.media import malformed_media_type
from wireproof_plugins.lib.openapi.model import Body, Parameter
from wireproof_plugins.lib.schema.nodes import Unreadable

_LocatedFacts = Iterator[tuple[Site, object]]
"""Facts that are unknown if the contract has a defect, each with where it is written."""


class OperationDefects(NamedTuple):
    """Each item begins with the name of an operation, and the place that the item is about."""

    unreadable: list[tuple[str, Site, Unreadable]]
    open_bodies: list[tuple[str, Site]]


def operation_defects(contract: Contract) -> OperationDefects:
    found = OperationDefects([], [])
    for operation in operations_of(contract):
        for site, fact in _operation_facts(operation):
            if isinstance(fact, Unreadable):
                found.unreadable.append((operation.name, site, fact))
        found.open_bodies.extend((operation.name, site) for site in _open_bodies(operation))
    return found


def _operation_facts(operation: Operation) -> _LocatedFacts:
    yield operation.node.site, operation.unread
    if operation.unread is None:
        promises = operation.promises
        yield operation.node.site, promises.unread_parameters
        yield promises.responses_site, promises.unread_responses
        yield from _message_facts(promises.parameters, promises.body)
        for response in promises.responses.values():
            yield from _message_facts(response.headers, response.body)


def _message_facts(parameters: tuple[Parameter, ...], body: Body) -> _LocatedFacts:
    for parameter in parameters:
        yield from ((parameter.site, fact) for fact in (parameter.required, parameter.encoding.defect))
    yield from ((body.site, fact) for fact in (body.required, body.content))
    for media in () if isinstance(body.content, Unknown) else body.content:
        facts = (
            media.unread,
            malformed_media_type(media.name),
            *(encoding.defect for encoding in media.encodings.values()),
        )
        yield from ((media.site, fact) for fact in facts)


def _open_bodies(operation: Operation) -> Iterator[Site]:
    if operation.unread is None:
        promises = operation.promises
        for body in (promises.body, *(response.body for response in promises.responses.values())):
            content = () if isinstance(body.content, Unknown) else body.content
            for media in [media for media in content if media.is_unconstrained][:1]:
                yield media.schema.node.site if media.schema else media.site
