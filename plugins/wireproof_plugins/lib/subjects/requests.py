"""The subjects of a request to one operation.

Each request is first reduced to a small reading. Most readings repeat, so subjects are built once for each.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from wireproof import Subject, Unknown
from wireproof_plugins.lib.base.names import MORE_NAMES, NAMES_KEPT, printable_bare_key, printable_name
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.http.secrets import WAS_REDACTED, authenticates, is_redacted, names_a_credential
from wireproof_plugins.lib.http.syntax import query_pairs
from wireproof_plugins.lib.openapi.credentials import TOKEN_PARAMETER
from wireproof_plugins.lib.openapi.model import Parameter
from wireproof_plugins.lib.openapi.parameters import Breaches, ParameterReader
from wireproof_plugins.lib.openapi.paths import divide_among_variables
from wireproof_plugins.lib.openapi.routes import Route
from wireproof_plugins.lib.openapi.styles import Pairs, bare_keys, cookie_pairs
from wireproof_plugins.lib.openapi.templates import Variable
from wireproof_plugins.lib.schema.breaches import TOO_MANY_NAMES
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.subjects.bodies import BodyParser, ParsedBody, UncoveredBody, uncovered_body
from wireproof_plugins.lib.subjects.facts import (
    DeclaredParameter,
    Deprecation,
    QueryKey,
    RequestBody,
    RequestFacts,
    RequestValue,
    SchemeUse,
    SecurityAlternative,
)
from wireproof_plugins.lib.subjects.views import MessageView

_NO_PAIRS: Pairs = {}
_NO_TEXT = ("",)


class ParsedParameter(Struct, frozen=True, gc=False, cache_hash=True):
    sent: bool | Unknown
    breaches: Breaches = ()


class ParsedRequest(Struct, frozen=True, gc=False):
    parameters: tuple[ParsedParameter, ...]
    query_keys: tuple[str, ...]
    presented: tuple[bool | Unknown, ...]
    """For each security scheme."""
    body: ParsedBody
    masked_keys: Unknown | None = None
    """Why a query key that cannot be printed may stand for a declared one."""
    uncovered: UncoveredBody | None = None
    unknown_query: Unknown | None = None
    """Why there may have been keys besides `query_keys`."""
    bare_keys: tuple[str, ...] = ()
    """Those of `query_keys` with no `=` after them, which may be values."""


_ABSENT, _CONFORMING = ParsedParameter(False), ParsedParameter(True)


def _absent(why_unproven: Unknown | None) -> ParsedParameter:
    return _ABSENT if why_unproven is None else ParsedParameter(why_unproven)


def is_preflight(exchange: Exchange) -> bool | Unknown:
    if exchange.method != "OPTIONS":
        return False
    asked = exchange.request.header("access-control-request-method")
    return asked if isinstance(asked, Unknown) else asked is not None


class RequestBuilder:
    def __init__(self, route: Route, inspectors: Inspectors) -> None:
        self.operation = operation = route.operation
        variables = route.variables
        self._promises = promises = operation.promises
        self._variables = {name: index for index, name in enumerate(variables)}
        self._readers = [
            ParameterReader(parameter, inspectors)
            for parameter in promises.parameters
            if parameter.location != "path" or parameter.name in variables
        ]
        self._layout, self._rivals = route.layout, route.layout.rivals
        self._schemes = list(dict.fromkeys(scheme for schemes in promises.security for scheme in schemes))
        defined = [*operation.version.schemes.values(), *self._schemes]
        self._credential_keys = {scheme.key for scheme in defined if scheme.location == "query"}
        if any((scheme.location, scheme.key) == ("authorization", "bearer") for scheme in defined):
            self._credential_keys.add(TOKEN_PARAMETER)
        self._scheme_keys = {scheme.key.lower() for scheme in defined}
        self._keyed = {*operation.template.query, *operation.template.optional_query}
        self._taken_names = (
            self._credential_keys
            | self._keyed
            | {each.name for each in promises.parameters if each.location in ("query", "cookie")}
        )
        self.body_parser = BodyParser(promises.body, inspectors)

    def parse(self, exchange: Exchange, values: list[str], view: MessageView) -> ParsedRequest:
        """Reduce a request to what rules can tell of it. `values` are those of the path's variables."""
        request = exchange.request
        texts = self._redivided(values) if self._rivals else values
        query = query_pairs(exchange.query) if exchange.query else _NO_PAIRS
        parameters: tuple[ParsedParameter, ...] = ()
        for reader in self._readers:
            parameters += (self._parse_parameter(reader, exchange, texts, query, view),)
        presented = (
            tuple([view.presents(scheme, exchange, query) for scheme in self._schemes])
            if self._schemes
            else ()
        )
        if request.doubt is not None and request.has_body is False and self._promises.body.required is True:
            request = replace(request, has_body=request.doubt, body=request.doubt)
        body, uncovered = view.parse_body(self.body_parser, request), None
        if body.sent is True and body.label.matched_type is None and self.body_parser.declared_types:
            uncovered = uncovered_body("media type", request, self.body_parser)
        unknown_query = exchange.why_unsure("query")
        bare = bare_keys(exchange.query) if query else ()
        masked = view.why_keys_may_be_declared(self.operation) if query else None
        return ParsedRequest(
            parameters, tuple(query), presented, body, masked, uncovered, unknown_query, bare
        )

    def sent(self, reading: ParsedRequest) -> set[str]:
        """The labels of the parameters that the request has."""
        pairs = zip(self._readers, reading.parameters, strict=True)
        return {reader.parameter.label for reader, read in pairs if read.sent is True}

    def subjects(self, reading: ParsedRequest, status: int | Unknown) -> list[Subject]:
        operation, unread = self.operation, self._promises.unread_parameters
        subjects: list[Subject] = []
        deprecations = []
        if self._promises.deprecated:
            deprecations.append(Deprecation("the operation", True, site=operation.node["deprecated"].site))
        for reader, read in zip(self._readers, reading.parameters, strict=True):
            parameter, is_sent = reader.parameter, read.sent
            location: Any = "query" if parameter.location == "querystring" else parameter.location
            where: Any = {"operation": operation.name, "site": parameter.site}
            if location != "path":
                subjects.append(
                    DeclaredParameter(status, location, parameter.name, parameter.required, is_sent, **where)
                )
            if is_sent is True:
                subjects.append(RequestValue(status, location, parameter.name, read.breaches, **where))
            if parameter.deprecated:
                deprecations.append(Deprecation(parameter.label, is_sent, site=parameter.site))
        where = {"operation": operation.name, "site": operation.node.site}
        if unread is not None:
            subjects.append(DeclaredParameter(status, "query", "*", unread, unread, **where))
        unseen = () if reading.unknown_query is None else (QueryKey("*", reading.unknown_query),)
        request = RequestFacts(
            method=operation.method,
            status=status,
            path_declared=True,
            declared_methods=(operation.method,),
            query=self._query_keys(reading) + unseen,
            security=self._security(reading.presented),
            deprecations=tuple(deprecations),
            **where,
        )
        subjects += [request, *self._body(reading.body, status)]
        if reading.uncovered:
            site = self._promises.body.site
            subjects.append(reading.uncovered.in_request(status, operation=operation.name, site=site))
        return subjects

    def _redivided(self, values: list[str]) -> Sequence[str | Unknown]:
        """`{id}-{slug}` divides `7-my-post` in two ways. One that the schemas accept is the one meant."""
        readers = {
            reader.parameter.name: reader for reader in self._readers if reader.parameter.location == "path"
        }

        @cache
        def conforms(variable: Variable, text: str) -> bool | None:
            if not variable.admits(text):
                return False
            breaches = readers[variable.name].in_text(text) if variable.name in readers else ()
            return None if isinstance(breaches, Unknown) else not breaches

        def divided(run: slice, separators: list[str]) -> Sequence[str | Unknown]:
            variables, given = self._layout.variables[run], values[run]
            if all(map(conforms, variables, given)):
                return given
            found = divide_among_variables(
                given, separators, lambda at, text: bool(conforms(variables[at], text))
            )
            if found is None:  # a cut that may conform is still better than one that cannot
                found = divide_among_variables(
                    given, separators, lambda at, text: conforms(variables[at], text) is not False
                )
            return [found] * len(given) if isinstance(found, Unknown) else found or given

        texts: list[str | Unknown] = [*values]
        for run, separators in self._rivals if len(values) == len(self._layout.variables) else ():
            texts[run] = divided(run, separators)
        return texts

    def _parse_parameter(
        self,
        reader: ParameterReader,
        exchange: Exchange,
        values: Sequence[str | Unknown],
        query: Pairs,
        view: MessageView,
    ) -> ParsedParameter:
        parameter = reader.parameter
        found: Breaches | None
        if parameter.location == "path":
            if isinstance(text := values[self._variables[parameter.name]], Unknown):
                return ParsedParameter(True, text)
            found = view.check_text(reader, text)
        elif parameter.location == "query":
            found, text = (
                view.check_pairs(reader, query, self._taken_names),
                query.get(parameter.name, _NO_TEXT)[0],
            )
            if found is None and (doubt := exchange.why_unsure("query-key", parameter.name)) is not None:
                return ParsedParameter(doubt)
        elif parameter.location == "querystring":
            found = view.check_text(reader, text) if (text := exchange.query) else None
            if found is None and (doubt := exchange.why_unsure("query")) is not None:
                return ParsedParameter(doubt)
        else:
            is_cookie = parameter.location == "cookie"
            header = exchange.request.header(
                "cookie" if is_cookie else parameter.name.lower(), is_parameter=True
            )
            if isinstance(header, Unknown):
                return ParsedParameter(header)
            if header is None:
                return _absent(view.why_absence_is_unproven(parameter))
            if is_cookie:
                cookies = cookie_pairs(header)
                found, text = (
                    view.check_pairs(reader, cookies, self._taken_names),
                    cookies.get(parameter.name, _NO_TEXT)[0],
                )
            else:
                found = view.check_text(reader, text := header)
            if found is None and is_redacted(header):
                return ParsedParameter(WAS_REDACTED)
            if found is None and "=" not in header:  # a filter may have replaced all the cookies at once
                doubt = exchange.request.why_unsure("value", value=header, is_credential=True)
                return _absent(view.why_absence_is_unproven(parameter) if doubt is None else doubt)
        if found == ():
            return _CONFORMING
        if found is None:
            return _absent(view.why_absence_is_unproven(parameter))
        doubt = exchange.request.why_unsure(
            "value", value=unquote(text), is_credential=self._is_credential(parameter)
        )
        return ParsedParameter(True, found if doubt is None or isinstance(found, Unknown) else doubt)

    def _is_credential(self, parameter: Parameter) -> bool:
        if parameter.location == "path":  # there, a `key` is most often that of a record
            return authenticates("query", parameter.name)
        return names_a_credential(parameter.name) or parameter.name.lower() in self._scheme_keys

    def _query_keys(self, reading: ParsedRequest) -> tuple[QueryKey, ...]:
        names, masked = reading.query_keys, reading.masked_keys
        readers = [each for each in self._readers if each.parameter.location.startswith("query")]
        declared = self._credential_keys.union(
            self._keyed, *(reader.keys(names, self._taken_names) for reader in readers)
        )
        unread = self._promises.unread_parameters
        others = any(reader.admits_any_key for reader in readers) or (False if unread is None else unread)
        bare = set(reading.bare_keys) - declared
        keys = {
            QueryKey(
                printable_bare_key(name) if name in bare else printable_name(name), name in declared or others
            )
            for name in names
        }
        if masked is not None and (unprintable := QueryKey("*", False)) in keys:
            keys = keys - {unprintable} | {QueryKey("*", masked)}
        ordered = sorted(keys, key=lambda key: (key.declared is True, key.name))
        return (
            *ordered[:NAMES_KEPT],
            *(
                QueryKey(MORE_NAMES, key.declared, and_more=TOO_MANY_NAMES)
                for key in ordered[NAMES_KEPT:][:1]
            ),
        )

    def _security(self, presented: tuple[bool | Unknown, ...]) -> tuple[SecurityAlternative, ...]:
        credentials = {
            scheme: SchemeUse(scheme.name, it) for scheme, it in zip(self._schemes, presented, strict=True)
        }
        return tuple(
            SecurityAlternative(
                " + ".join(scheme.name for scheme in schemes),
                tuple(credentials[scheme] for scheme in schemes),
            )
            for schemes in self._promises.security
        )

    def _body(self, reading: ParsedBody, status: int | Unknown) -> list[Subject]:
        is_sent, label, found = reading.sent, reading.label, reading.found
        where: Any = {"operation": self.operation.name, "site": self._promises.body.site}
        body = RequestBody(
            status=status,
            sent=is_sent,
            media_type=label.media_type,
            declared_types=self.body_parser.declared_types,
            matched_type=label.matched_type,
            required=self._promises.body.required,
            read_only=found.hidden,
            extra_properties=found.extra,
            **where,
        )
        if is_sent is True and label.matched_type is not None:
            return [body, RequestValue(status, "body", "", found.breaches, **where)]
        return [body]
