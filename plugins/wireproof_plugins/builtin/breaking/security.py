"""Changes in the credentials that an operation asks for. A scheme is what it is on the wire, not its name."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from wireproof import Site, Unknown
from wireproof_plugins.builtin.breaking.occurrences import Holder, Occurrence, slot_of, unrecorded
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.model import Scheme
from wireproof_plugins.lib.schema.nodes import Node

_URLS = "authorizationUrl", "tokenUrl", "refreshUrl", "deviceAuthorizationUrl", "openIdConnectUrl"
_SWAGGER_FLOWS = {"application": "clientCredentials", "accessCode": "authorizationCode"}
_AUTHORIZATION = "header authorization"


class _Credential(NamedTuple):
    scheme: Scheme
    scopes: frozenset[str]

    @property
    def slot(self) -> str:
        location, key = self.scheme.location, self.scheme.key
        return location.reason if isinstance(location, Unknown) else slot_of(location, key, [])

    def __str__(self) -> str:
        return self.scheme.name + (f" ({', '.join(sorted(self.scopes))})" if self.scopes else "")


_Alternative = list[_Credential]


def credential_slots(operation: Operation) -> set[str]:
    """The slots that every alternative has a client fill."""
    each, *others = ({credential.slot for credential in each} for each in _alternatives(operation))
    return each.intersection(*others)


def security_changes(holder: Holder, old: Operation, new: Operation) -> Iterator[Occurrence]:
    sites = _site(old), _site(new)
    was, now = _alternatives(old), _alternatives(new)
    required = _required_slots(old)
    narrows, widens = not _all_meet(was, now, required), not _all_meet(now, was, _required_slots(new))
    before, after = _spelled(was), _spelled(now)
    if before == after:  # it is the definition of a scheme that has changed
        before, after = _spelled(was, with_slots=True), _spelled(now, with_slots=True)
    if narrows and (doubt := _fault(old, was) or _fault(new, now)):
        yield holder.undecided("security", sites, doubt[0])
    elif narrows or widens:
        summary = f"asks for {after}, and did for {before}"
        change = holder.change(
            "security", "changed", sites, before, after, summary, narrows=narrows, widens=widens
        )
        unscoped = [[each._replace(scopes=frozenset()) for each in alternative] for alternative in now]
        # A capture shows that a token was sent, and not its scopes.
        is_scoped = any(
            _all_meet([each], unscoped, required) and not _all_meet([each], now, required) for each in was
        )
        yield from unrecorded([change]) if is_scoped else [change]
    if not narrows and any(now):
        offered = dict(_token_sources(new, now))
        for source, site in _token_sources(old, was):
            if offered and source not in offered:
                sites = site, new.version.scheme_definitions().site
                yield holder.removed("token source", sites, source, f"no longer has {source}")


def _spelled(alternatives: list[_Alternative], *, with_slots: bool = False) -> str:
    return " or ".join(
        " + ".join(f"{it} as {it.slot}" if with_slots else str(it) for it in each) or "no credentials"
        for each in alternatives
    )


def _required_slots(operation: Operation) -> set[str]:
    """A required parameter may be on one side what a scheme is on the other."""
    return {
        slot_of(each.location, each.name, [])
        for each in operation.promises.parameters
        if each.required is True
    }


def _listing(operation: Operation) -> Node:
    return (
        operation.version.root["security"]
        if operation.node.get("security") is None
        else operation.node["security"]
    )


def _site(operation: Operation) -> Site:
    listing = _listing(operation)
    return (operation.version.root if listing.value is None else listing).site


def _alternatives(operation: Operation) -> list[_Alternative]:
    written = _listing(operation).items()

    def scopes(at: int, scheme: Scheme) -> frozenset[str]:
        listed: Any = written[at].get(scheme.name) if at < len(written) else None
        return frozenset(map(str, listed)) if isinstance(listed, list) else frozenset()

    return [
        [_Credential(scheme, scopes(at, scheme)) for scheme in schemes]
        for at, schemes in enumerate(operation.promises.security)
    ] or [[]]


def _all_meet(given: list[_Alternative], asked: list[_Alternative], required: set[str]) -> bool:
    def meets(held: _Alternative, needed: _Credential) -> bool:
        slot = _AUTHORIZATION if needed.scheme.location == "authorization" else needed.slot
        if slot in required and not needed.scopes:
            return True
        if needed.slot == _AUTHORIZATION and any(each.scheme.location == "authorization" for each in held):
            return True  # an API key in that header may be of any form
        return any(each.slot == needed.slot and each.scopes >= needed.scopes for each in held)

    return all(any(all(meets(held, each) for each in needed) for needed in asked) for held in given)


def _fault(operation: Operation, alternatives: list[_Alternative]) -> list[Unknown]:
    """Of the schemes that cannot be read. A client certificate has no location either, but is no fault."""
    definitions = operation.version.scheme_definitions()
    schemes = (each.scheme for alternative in alternatives for each in alternative)
    return [
        each.location
        for each in schemes
        if isinstance(each.location, Unknown) and definitions[each.name].get("type") != "mutualTLS"
    ]


def _token_sources(operation: Operation, alternatives: list[_Alternative]) -> Iterator[tuple[str, Site]]:
    """Where and how clients get a bearer token, which looks the same on the wire whatever its source."""
    for name in sorted({each.scheme.name for alternative in alternatives for each in alternative}):
        if isinstance(scheme := operation.version.scheme_definitions()[name].resolved(), Node):
            if str(scheme.get("scheme")).lower() == "bearer":
                yield "a bearer token without OAuth", scheme.site
            if isinstance(kind := scheme.get("flow"), str):
                yield f"the {_SWAGGER_FLOWS.get(kind, kind)} flow", scheme["flow"].site
            flows = scheme["flows"].members().items()
            yield from ((f"the {key} flow", each.site) for key, each in flows if not key.startswith("x-"))
            for flow in (scheme, *scheme["flows"].members().values()):
                yield from (
                    (url, flow[key].site) for key in _URLS if isinstance(url := flow.get(key), str) and url
                )
