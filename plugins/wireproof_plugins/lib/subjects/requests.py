"""Builds the subjects of a request to one operation.

Each request is first reduced to a small `ParsedRequest`, which holds no values. Most requests reduce to the
same few, so subjects are built once for each of those.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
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

_QUERIES_REMEMBERED, _LONGEST_REMEMBERED = 1024, 200
_NO_TEXT = ("",)


class ParsedParameter(Struct, frozen=True, gc=False, cache_hash=True):
    """Whether a request has a declared parameter, and how its value breaks the schema."""

    sent: bool | Unknown
    breaches: Breaches = ()


class ParsedRequest(Struct, frozen=True, gc=False):
    """All that a request shows of its operation. It is hashable, and is the key of a cache of subjects."""

    parameters: tuple[ParsedParameter, ...]
    query_keys: tuple[str, ...]
    presented: tuple[bool | Unknown, ...]
    """Whether a credential was presented, for each security scheme."""
    body: ParsedBody
    masked_keys: Unknown | None = None
    """The reason why a query key that cannot be printed may stand for a declared one."""
    uncovered: UncoveredBody | None = None
    unknown_query: Unknown | None = None
    """The reason why there may have been keys besides `query_keys`."""
    bare_keys: tuple[str, ...] = ()
    """The query keys with no `=` after them, which may really be values."""


_ABSENT, _CONFORMING = ParsedParameter(False), ParsedParameter(True)


def _absent(why_unproven: Unknown | None) -> ParsedParameter:
    return _ABSENT if why_unproven is None else ParsedParameter(why_unproven)


def _parse_query(query: str) -> tuple[Pairs, tuple[str, ...], tuple[str, ...]]:
    """Return a query's pairs, its keys, and those of its keys that are bare."""
    pairs = query_pairs(query)
    return pairs, tuple(pairs), bare_keys(query)


_remembered_query = lru_cache(_QUERIES_REMEMBERED)(_parse_query)


def is_preflight(exchange: Exchange) -> bool | Unknown:
    """True if the request is a CORS preflight: OPTIONS with Access-Control-Request-Method."""
    if exchange.method != "OPTIONS":
        return False
    asked = exchange.request.header("access-control-request-method")
    return asked if isinstance(asked, Unknown) else asked is not None


class RequestBuilder:
    """Parses the requests to one route, and builds their subjects."""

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
        self._layout, self._ambiguous_runs = route.layout, route.layout.rivals
        self._schemes = list(dict.fromkeys(scheme for schemes in promises.security for scheme in schemes))
        defined = [*operation.version.schemes.values(), *self._schemes]
        self._credential_keys = {scheme.key for scheme in defined if scheme.location == "query"}
        if any((scheme.location, scheme.key) == ("authorization", "bearer") for scheme in defined):
            self._credential_keys.add(TOKEN_PARAMETER)
        self._scheme_keys = {scheme.key.lower() for scheme in defined}
        self._template_keys = {*operation.template.query, *operation.template.optional_query}
        self._taken_names = (
            self._credential_keys
            | self._template_keys
            | {
                parameter.name
                for parameter in promises.parameters
                if parameter.location in ("query", "cookie")
            }
        )
        self.body_parser = BodyParser(promises.body, inspectors)

    def parse(self, exchange: Exchange, values: list[str], view: MessageView) -> ParsedRequest:
        """Reduce a request to what rules can tell of it. `values` are those of the path's variables."""
        request = exchange.request
        texts = self._divide_by_schemas(values) if self._ambiguous_runs else values
        read = _remembered_query if len(exchange.query) <= _LONGEST_REMEMBERED else _parse_query
        query, keys, bare = read(exchange.query)
        parameters: tuple[ParsedParameter, ...] = ()
        for reader in self._readers:
            parameters += (self._parse_parameter(reader, exchange, texts, query, view),)
        presented = (
            tuple([view.presents(scheme, exchange, query) for scheme in self._schemes])
            if self._schemes
            else ()
        )
        if (
            request.doubt is not None
            and request.has_body is False
            and self._promises.body.must_be_sent is True
        ):
            request = replace(request, has_body=request.doubt, body=request.doubt)
        body, uncovered = view.parse_body(self.body_parser, request), None
        if body.sent is True and body.type_match.matched_type is None and self.body_parser.declared_types:
            uncovered = uncovered_body("media type", request, self.body_parser)
        unknown_query = exchange.why_unsure("query")
        masked = view.why_keys_may_be_declared(self.operation) if query else None
        return ParsedRequest(parameters, keys, presented, body, masked, uncovered, unknown_query, bare)

    def sent(self, parsed: ParsedRequest) -> set[str]:
        """Return the labels of the parameters that the request has."""
        pairs = zip(self._readers, parsed.parameters, strict=True)
        return {reader.parameter.label for reader, result in pairs if result.sent is True}

    def subjects(self, parsed: ParsedRequest, status: int | Unknown) -> list[Subject]:
        """Build the subjects of the request itself, of its parameters and of its body."""
        operation, unread = self.operation, self._promises.unread_parameters
        subjects: list[Subject] = []
        deprecations = []
        if self._promises.deprecated:
            deprecations.append(Deprecation("the operation", True, site=operation.node["deprecated"].site))
        for reader, result in zip(self._readers, parsed.parameters, strict=True):
            parameter, is_sent = reader.parameter, result.sent
            location: Any = "query" if parameter.location == "querystring" else parameter.location
            where: Any = {"operation": operation.name, "site": parameter.site}
            if location != "path":
                subjects.append(
                    DeclaredParameter(status, location, parameter.name, parameter.required, is_sent, **where)
                )
            if is_sent is True:
                subjects.append(RequestValue(status, location, parameter.name, result.breaches, **where))
            if parameter.deprecated:
                deprecations.append(Deprecation(parameter.label, is_sent, site=parameter.site))
        where = {"operation": operation.name, "site": operation.node.site}
        if unread is not None:
            subjects.append(DeclaredParameter(status, "query", "*", unread, unread, **where))
        unseen = () if parsed.unknown_query is None else (QueryKey("*", parsed.unknown_query),)
        request = RequestFacts(
            method=operation.method,
            status=status,
            path_declared=True,
            declared_methods=(operation.method,),
            query=self._query_keys(parsed) + unseen,
            security=self._security_alternatives(parsed.presented),
            deprecations=tuple(deprecations),
            **where,
        )
        subjects += [request, *self._body_subjects(parsed.body, status)]
        if parsed.uncovered:
            site = self._promises.body.site
            subjects.append(parsed.uncovered.in_request(status, operation=operation.name, site=site))
        return subjects

    def _divide_by_schemas(self, values: list[str]) -> Sequence[str | Unknown]:
        """Divide a path's text among adjacent variables so that their schemas accept it, if that is possible.

        For example, `{id}-{slug}` can divide `7-my-post` in two ways.
        """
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
            if found is None:  # a division that may conform is still better than one that cannot
                found = divide_among_variables(
                    given, separators, lambda at, text: conforms(variables[at], text) is not False
                )
            return [found] * len(given) if isinstance(found, Unknown) else found or given

        texts: list[str | Unknown] = [*values]
        for run, separators in self._ambiguous_runs if len(values) == len(self._layout.variables) else ():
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
            if not isinstance(text := values[self._variables[parameter.name]], str):
                return ParsedParameter(True, text)
            found = view.check_text(reader, text)
        elif parameter.location == "query":
            found, text = (
                view.check_pairs(reader, query, self._taken_names),
                query.get(parameter.name, _NO_TEXT)[0],
            )
            if found is None and (unknown := exchange.why_unsure("query-key", parameter.name)) is not None:
                return ParsedParameter(unknown)
        elif parameter.location == "querystring":
            found = view.check_text(reader, text) if (text := exchange.query) else None
            if found is None and (unknown := exchange.why_unsure("query")) is not None:
                return ParsedParameter(unknown)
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
                unknown = exchange.request.why_unsure("value", value=header, is_credential=True)
                return _absent(view.why_absence_is_unproven(parameter) if unknown is None else unknown)
        if found == ():
            return _CONFORMING
        if found is None:
            return _absent(view.why_absence_is_unproven(parameter))
        unknown = exchange.request.why_unsure(
            "value", value=unquote(text), is_credential=self._is_credential(parameter)
        )
        return ParsedParameter(True, found if unknown is None or isinstance(found, Unknown) else unknown)

    def _is_credential(self, parameter: Parameter) -> bool:
        if parameter.location == "path":  # in a path, a `key` usually identifies a record
            return authenticates("query", parameter.name)
        return names_a_credential(parameter.name) or parameter.name.lower() in self._scheme_keys

    def _query_keys(self, parsed: ParsedRequest) -> tuple[QueryKey, ...]:
        """Return the printable keys of the query. Undeclared ones come first, so a limit drops them last."""
        names, masked = parsed.query_keys, parsed.masked_keys
        readers = [reader for reader in self._readers if reader.parameter.location.startswith("query")]
        declared = self._credential_keys.union(
            self._template_keys, *(reader.keys(names, self._taken_names) for reader in readers)
        )
        unread = self._promises.unread_parameters
        others = any(reader.admits_any_key for reader in readers) or (False if unread is None else unread)
        bare = set(parsed.bare_keys) - declared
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

    def _security_alternatives(
        self, presented: tuple[bool | Unknown, ...]
    ) -> tuple[SecurityAlternative, ...]:
        credentials = {
            scheme: SchemeUse(scheme.name, is_sent)
            for scheme, is_sent in zip(self._schemes, presented, strict=True)
        }
        return tuple(
            SecurityAlternative(
                " + ".join(scheme.name for scheme in schemes),
                tuple(credentials[scheme] for scheme in schemes),
            )
            for schemes in self._promises.security
        )

    def _body_subjects(self, parsed: ParsedBody, status: int | Unknown) -> list[Subject]:
        is_sent, type_match, found = parsed.sent, parsed.type_match, parsed.inspection
        where: Any = {"operation": self.operation.name, "site": self._promises.body.site}
        body = RequestBody(
            status=status,
            sent=is_sent,
            media_type=type_match.media_type,
            declared_types=self.body_parser.declared_types,
            matched_type=type_match.matched_type,
            required=self._promises.body.must_be_sent,
            read_only=found.hidden,
            extra_properties=found.extra,
            unconstrained=type_match.is_unconstrained,
            **where,
        )
        if is_sent is True and type_match.matched_type is not None:
            return [body, RequestValue(status, "body", "", found.breaches, **where)]
        return [body]
