"""The subjects of a request to one operation."""

from typing import Any

from wireproof import Site, Subject, Unknown
from wireproof_plugins.drift.content import ContentFacts
from wireproof_plugins.drift.subjects import (
    Alternative,
    Credential,
    DeclaredParameter,
    Deprecation,
    QueryKey,
    Request,
    RequestBody,
    RequestValue,
)
from wireproof_plugins.openapi.contract import Operation
from wireproof_plugins.openapi.credentials import TOKEN_PARAMETER, is_presented
from wireproof_plugins.openapi.parameters import Breaches, ParameterReader
from wireproof_plugins.openapi.schema.inspection import Inspectors
from wireproof_plugins.openapi.styles import Pairs, cookie_pairs, query_pairs
from wireproof_plugins.traffic.exchange import Exchange
from wireproof_plugins.traffic.names import printable_name, printable_token

_KEYS_KEPT = 200
_NO_PAIRS: Pairs = {}


def is_preflight(exchange: Exchange) -> bool | Unknown:
    if exchange.method != "OPTIONS":
        return False
    asked = exchange.request.header("access-control-request-method")
    return asked if isinstance(asked, Unknown) else asked is not None


def bare_request(exchange: Exchange, methods: tuple[str, ...] | Unknown, site: Site) -> Request:
    """The one subject of a request that no readable operation describes."""
    return Request(
        operation=exchange.label,
        site=site,
        method=printable_token(exchange.method),
        status=exchange.status,
        preflight=is_preflight(exchange),
        path_declared=methods != (),
        declared_methods=methods,
    )


class RequestFacts:
    def __init__(self, operation: Operation, variables: list[str], inspectors: Inspectors) -> None:
        self._name, self._methods, self._site = operation.name, (operation.method,), operation.node.site
        self._promises = promises = operation.promises
        readers = [ParameterReader(parameter, inspectors) for parameter in promises.parameters]
        self._in_path = [
            (variables.index(each.parameter.name), each)
            for each in readers
            if each.parameter.location == "path" and each.parameter.name in variables
        ]
        self._elsewhere = [each for each in readers if each.parameter.location != "path"]
        self._names = {parameter.name for parameter in promises.parameters if parameter.location != "path"}
        schemes = operation.version.schemes.values()
        self._credential_keys = {scheme.key for scheme in schemes if scheme.location == "query"}
        if any((scheme.location, scheme.key) == ("authorization", "bearer") for scheme in schemes):
            self._credential_keys.add(TOKEN_PARAMETER)
        self._other_keys_declared: bool | Unknown = any(
            each.admits_any_key for each in readers if each.parameter.location.startswith("query")
        ) or (False if promises.unread_parameters is None else promises.unread_parameters)
        self._deprecated = (
            Deprecation("the operation", True, site=operation.node["deprecated"].site),
        ) * promises.deprecated
        self._content = ContentFacts(promises.body, inspectors)

    def add_subjects(
        self, exchange: Exchange, values: list[str], subjects: list[Subject], sent: set[str]
    ) -> None:
        """`sent` gains the label of each parameter that the request has."""
        name, status, promises = self._name, exchange.status, self._promises
        for index, reader in self._in_path:
            parameter = reader.parameter
            breaches = reader.in_text(values[index])
            subjects.append(
                RequestValue(status, "path", parameter.name, breaches, operation=name, site=parameter.site)
            )
        query = query_pairs(exchange.query) if exchange.query else _NO_PAIRS
        claimed: set[str] = set()
        deprecations = self._deprecated
        for reader in self._elsewhere:
            parameter = reader.parameter
            location: Any = "query" if parameter.location == "querystring" else parameter.location
            is_sent, breaches = self._read(reader, exchange, query, claimed)
            where: Any = {"operation": name, "site": parameter.site}
            subjects.append(
                DeclaredParameter(status, location, parameter.name, parameter.required, is_sent, **where)
            )
            if is_sent is True:
                sent.add(parameter.label)
                subjects.append(RequestValue(status, location, parameter.name, breaches, **where))
            if parameter.deprecated:
                deprecations += (Deprecation(parameter.label, is_sent, site=parameter.site),)
        if (unread := promises.unread_parameters) is not None:
            subjects.append(
                DeclaredParameter(status, "query", "*", unread, unread, operation=name, site=self._site)
            )
        keys = self._query_keys(query, claimed) if query else ()
        security = self._security(exchange, query) if promises.security else ()
        subjects.append(
            Request(
                operation=name,
                site=self._site,
                method=exchange.method,
                status=status,
                preflight=False,
                path_declared=True,
                declared_methods=self._methods,
                query=keys,
                security=security,
                deprecations=deprecations,
            )
        )
        self._add_body(exchange, subjects)

    def _read(
        self, reader: ParameterReader, exchange: Exchange, query: Pairs, claimed: set[str]
    ) -> tuple[bool | Unknown, Breaches]:
        """Whether the parameter is sent, and how its value breaks its schema."""
        location, pairs = reader.parameter.location, query
        if location == "querystring":
            return (True, reader.in_text(exchange.query)) if exchange.query else (False, ())
        if location != "query":
            header = exchange.request.header(
                "cookie" if location == "cookie" else reader.parameter.name.lower()
            )
            if not isinstance(header, str):
                return (False if header is None else header), ()
            if location == "header":
                return True, reader.in_text(header)
            pairs = cookie_pairs(header)
        keys = reader.keys(pairs, self._names | self._credential_keys if reader.admits_any_key else ())
        if location == "query":
            claimed.update(keys)
        return (True, reader.in_pairs(pairs, keys)) if keys else (False, ())

    def _query_keys(self, query: Pairs, claimed: set[str]) -> tuple[QueryKey, ...]:
        keys = {
            QueryKey(
                printable_name(key),
                key in claimed or key in self._credential_keys or self._other_keys_declared,
            )
            for key in query
        }
        return tuple(sorted(keys, key=lambda key: (key.declared is True, key.name))[:_KEYS_KEPT])

    def _security(self, exchange: Exchange, query: Pairs) -> tuple[Alternative, ...]:
        return tuple(
            Alternative(
                " + ".join(scheme.name for scheme in schemes),
                tuple(
                    Credential(scheme.name, is_presented(scheme, exchange.request, query))
                    for scheme in schemes
                ),
            )
            for schemes in self._promises.security
        )

    def _add_body(self, exchange: Exchange, subjects: list[Subject]) -> None:
        request, content, status = exchange.request, self._content, exchange.status
        label, body = content.labelled(request.content_type), content.body
        found = label.inspection(request)
        subjects.append(
            RequestBody(
                operation=self._name,
                site=body.site,
                status=status,
                sent=request.has_body,
                media_type=label.media_type,
                declared_types=content.declared_types,
                matched_type=label.matched_type,
                required=body.required,
                read_only=found.hidden,
            )
        )
        if request.has_body is True and label.matched_type is not None and content.declared_types != ():
            subjects.append(
                RequestValue(status, "body", "", found.breaches, operation=self._name, site=body.site)
            )
