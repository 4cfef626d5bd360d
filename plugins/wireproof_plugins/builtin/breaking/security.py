"""Finds the changes in the credentials that an operation asks for.

Schemes are compared by how they appear on the wire, so renaming one is no change.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from wireproof import Site, Unknown
from wireproof_plugins.builtin.breaking.occurrences import Holder, Occurrence, mark_unrecorded, slot_of
from wireproof_plugins.builtin.breaking.schemas import SchemaDiffer
from wireproof_plugins.lib.base.migrations import former_reason
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.model import Scheme
from wireproof_plugins.lib.openapi.security import SWAGGER_FLOWS
from wireproof_plugins.lib.schema.nodes import Node

_URLS = "authorizationUrl", "tokenUrl", "refreshUrl", "deviceAuthorizationUrl", "openIdConnectUrl"
_AUTHORIZATION = "header authorization"


class _ScopedScheme(NamedTuple):
    scheme: Scheme
    scopes: frozenset[str]

    @property
    def slot(self) -> str:
        location, key = self.scheme.location, self.scheme.key
        return location.reason if isinstance(location, Unknown) else slot_of(location, key, [])

    def __str__(self) -> str:
        return self.scheme.name + (f" ({', '.join(sorted(self.scopes))})" if self.scopes else "")


_Alternative = list[_ScopedScheme]


def credential_slots(operation: Operation) -> set[str]:
    """Return the slots that a client must fill under every alternative."""
    first, *others = (
        {credential.slot for credential in alternative} for alternative in _alternatives(operation)
    )
    return first.intersection(*others)


def security_changes(
    differ: SchemaDiffer, holder: Holder, old: Operation, new: Operation
) -> Iterator[Occurrence]:
    sites = _site(old), _site(new)
    was, now = _alternatives(old), _alternatives(new)
    required = _required_slots(old)
    narrows, widens = not _all_meet(was, now, required), not _all_meet(now, was, _required_slots(new))
    before, after = _describe(was), _describe(now)
    if before == after:  # Only the definition of a scheme has changed.
        before, after = _describe(was, with_slots=True), _describe(now, with_slots=True)
    had, has = _scheme_defects(old, was), _scheme_defects(new, now)
    # Two unreadable schemes look alike on the wire, so their texts must show that they are.
    is_rewritten = any(
        not any(differ.is_same_unknown(before, defect) for before in had)
        for defect in has
        if defect.reason in (before.reason for before in had)
    )
    if (narrows or is_rewritten) and (had or has):
        yield holder.undecided("security", sites, (had or has)[0])
    elif narrows or widens:
        summary = f"now asks for {after} in place of {before}"
        change = holder.change(
            *("security", "changed", sites, before, after, summary),
            key=former_reason(f"{before} {after}"),
            narrows=narrows,
            widens=widens,
        )
        unscoped = [
            [credential._replace(scopes=frozenset()) for credential in alternative] for alternative in now
        ]
        # A capture shows that a token was sent, and not its scopes.
        is_scoped = any(
            _all_meet([held], unscoped, required) and not _all_meet([held], now, required) for held in was
        )
        yield from mark_unrecorded([change]) if is_scoped else [change]
    if not narrows and any(now):
        offered = dict(_token_sources(new, now))
        for source, site in _token_sources(old, was):
            if offered and source not in offered:
                sites = site, new.version.scheme_definitions().site
                yield holder.removed("token source", sites, source, f"no longer has {source}")


def _describe(alternatives: list[_Alternative], *, with_slots: bool = False) -> str:
    return " or ".join(
        " + ".join(
            f"{credential} as {credential.slot}" if with_slots else str(credential)
            for credential in alternative
        )
        or "no credentials"
        for alternative in alternatives
    )


def _required_slots(operation: Operation) -> set[str]:
    """Return the slots of required parameters. One contract's parameter may be the other's scheme."""
    return {
        slot_of(parameter.location, parameter.name, [])
        for parameter in operation.promises.parameters
        if parameter.required is True
    }


def _security_node(operation: Operation) -> Node:
    return (
        operation.version.root["security"]
        if operation.node.get("security") is None
        else operation.node["security"]
    )


def _site(operation: Operation) -> Site:
    listing = _security_node(operation)
    return (operation.version.root if listing.value is None else listing).site


def _alternatives(operation: Operation) -> list[_Alternative]:
    written = _security_node(operation).items()

    def scopes(at: int, scheme: Scheme) -> frozenset[str]:
        listed: Any = written[at].get(scheme.name) if at < len(written) else None
        return frozenset(map(str, listed)) if isinstance(listed, list) else frozenset()

    return [
        [_ScopedScheme(scheme, scopes(at, scheme)) for scheme in schemes]
        for at, schemes in enumerate(operation.promises.security)
    ] or [[]]


def _all_meet(given: list[_Alternative], asked: list[_Alternative], required: set[str]) -> bool:
    """True if a client that meets any of the `given` alternatives also meets one of those `asked`."""

    def meets(held: _Alternative, needed: _ScopedScheme) -> bool:
        slot = _AUTHORIZATION if needed.scheme.location == "authorization" else needed.slot
        if slot in required and not needed.scopes:
            return True
        if needed.slot == _AUTHORIZATION and any(
            credential.scheme.location == "authorization" for credential in held
        ):
            return True  # An API key in that header may have any form.
        return any(
            credential.slot == needed.slot and credential.scopes >= needed.scopes for credential in held
        )

    return all(
        any(all(meets(held, credential) for credential in needed) for needed in asked) for held in given
    )


def _scheme_defects(operation: Operation, alternatives: list[_Alternative]) -> list[Unknown]:
    """Return why each unreadable scheme cannot be read. A client certificate rightly has no location."""
    definitions = operation.version.scheme_definitions()
    schemes = (credential.scheme for alternative in alternatives for credential in alternative)
    return [
        scheme.location
        for scheme in schemes
        if isinstance(scheme.location, Unknown) and definitions[scheme.name].get("type") != "mutualTLS"
    ]


def _token_sources(operation: Operation, alternatives: list[_Alternative]) -> Iterator[tuple[str, Site]]:
    """Yield the flows and URLs by which clients get a bearer token, which the wire does not show."""
    for name in sorted(
        {credential.scheme.name for alternative in alternatives for credential in alternative}
    ):
        if isinstance(scheme := operation.version.scheme_definitions()[name].resolved(), Node):
            if str(scheme.get("scheme")).lower() == "bearer":
                yield "a bearer token without OAuth", scheme.site
            if isinstance(kind := scheme.get("flow"), str):
                yield f"the {SWAGGER_FLOWS.get(kind, kind)} flow", scheme["flow"].site
            flows = scheme["flows"].members().items()
            yield from ((f"the {key} flow", node.site) for key, node in flows if not key.startswith("x-"))
            for flow in (scheme, *scheme["flows"].members().values()):
                yield from (
                    (url, flow[key].site) for key in _URLS if isinstance(url := flow.get(key), str) and url
                )
