"""Builds the subjects of a response from one operation.

Each response is first reduced to a small `ParsedResponse`, which holds no values. Most responses reduce to
the same few, so subjects are built once for each of those.
"""

from msgspec import Struct

from wireproof import Subject, Unknown
from wireproof_plugins.lib.http.exchange import Message, may_have_body
from wireproof_plugins.lib.http.secrets import names_a_credential
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.model import Promises
from wireproof_plugins.lib.openapi.parameters import Breaches, ParameterReader
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.schema.properties import ExtraProperty
from wireproof_plugins.lib.subjects.bodies import BodyParser, ParsedBody, UncoveredBody, uncovered_body
from wireproof_plugins.lib.subjects.facts import ResponseBody, ResponseFacts, ResponseHeader
from wireproof_plugins.lib.subjects.views import MessageView


class ParsedHeader(Struct, frozen=True, gc=False):
    """Whether a response has a declared header, and how its value breaks the schema."""

    sent: bool | Unknown
    breaches: Breaches | None = None


class ParsedResponse(Struct, frozen=True, gc=False):
    """All that a response shows of its operation. It is hashable, and is the key of a cache of subjects."""

    headers: tuple[ParsedHeader, ...]
    body: ParsedBody | None
    uncovered: UncoveredBody | None = None


class ResponseBuilder:
    """Parses the responses of one operation that have one status, and builds their subjects."""

    def __init__(self, operation: Operation, status: int | Unknown, inspectors: Inspectors) -> None:
        self._name, self._status = operation.name, status
        self._promises = promises = operation.promises
        self._matched = (
            status
            if isinstance(status, Unknown)
            else promises.status_key(status) or promises.unread_responses
        )
        self._headers: list[ParameterReader] = []
        self._body_parser: BodyParser | None = None
        if isinstance(self._matched, str) and isinstance(status, int):
            declared = promises.responses[self._matched]
            self._headers = [ParameterReader(header, inspectors) for header in declared.headers]
            if may_have_body(operation.method, status):
                self._body_parser = BodyParser(declared.body, inspectors)
        self._is_uncovered = (
            self._matched is None and isinstance(status, int) and may_have_body(operation.method, status)
        )
        self._presumed_status = _only_success_with_body(promises, status) if self._is_uncovered else ""
        self.presumed_body = self._body_parser
        """The parser of the declared body or, for an undeclared status, of the one plainly meant."""
        if self._presumed_status:
            self.presumed_body = BodyParser(promises.responses[self._presumed_status].body, inspectors)

    def parse(self, response: Message, view: MessageView) -> ParsedResponse:
        """Reduce a response to what rules can tell of it."""
        headers = (
            tuple([_parse_header(reader, response, view) for reader in self._headers])
            if self._headers
            else ()
        )
        body = view.parse_body(self._body_parser, response) if self._body_parser else None
        is_covered = body and body.type_match.matched_type is not None
        return ParsedResponse(headers, body, None if is_covered else self._uncovered(response, body))

    def _uncovered(self, response: Message, body: ParsedBody | None) -> UncoveredBody | None:
        """Return the body if its status or its media type is not declared."""
        if self._is_uncovered:
            return uncovered_body("status", response, self.presumed_body, f"status {self._presumed_status}")
        is_unmatched = body and body.sent is True and body.type_match.matched_type is None
        if is_unmatched and self._body_parser and self._body_parser.declared_types:
            return uncovered_body("media type", response, self._body_parser)
        return None

    def subjects(self, parsed: ParsedResponse) -> list[Subject]:
        """Build the subjects of the response itself, of its declared headers and of its body."""
        name, promises, matched, body = self._name, self._promises, self._matched, parsed.body
        declared = tuple(promises.responses)
        subjects: list[Subject] = [
            ResponseFacts(self._status, declared, matched, operation=name, site=promises.responses_site)
        ]
        if not isinstance(matched, str):
            if parsed.uncovered and isinstance(self._status, int):
                site = promises.responses_site
                subjects.append(parsed.uncovered.in_response(self._status, operation=name, site=site))
            return subjects
        for reader, result in zip(self._headers, parsed.headers, strict=True):
            header = reader.parameter
            subjects.append(
                ResponseHeader(
                    matched,
                    header.name,
                    header.required,
                    result.sent,
                    result.breaches,
                    operation=name,
                    site=header.site,
                )
            )
        if self._body_parser and body:
            type_match, found = body.type_match, body.inspection
            subjects.append(
                ResponseBody(
                    operation=name,
                    site=promises.responses[matched].body.site,
                    status=self._status,
                    matched_status=matched,
                    sent=body.sent,
                    media_type=type_match.media_type,
                    declared_types=self._body_parser.declared_types,
                    matched_type=type_match.matched_type,
                    json_declared=type_match.json_declared,
                    breaches=found.breaches,
                    write_only=found.hidden,
                    extra_properties=found.extra,
                    possible_secrets=_possible_secrets(found.extra),
                    unconstrained=type_match.is_unconstrained,
                    **(parsed.uncovered.facts if parsed.uncovered else {}),
                )
            )
        return subjects


def _possible_secrets(extra: tuple[ExtraProperty, ...] | Unknown) -> tuple[ExtraProperty, ...] | Unknown:
    if isinstance(extra, Unknown):
        return extra
    return tuple(found for found in extra if found.secret is not None or found.named_like_secret)


def _only_success_with_body(promises: Promises, status: int | Unknown) -> str:
    """For an undeclared 2xx status, return the one declared 2xx that has a body, or else the empty string."""
    keys = [
        key for key, response in promises.responses.items() if key[0] == "2" and response.body.content != ()
    ]
    return keys[0] if len(keys) == 1 and status in range(200, 300) else ""


def _parse_header(reader: ParameterReader, response: Message, view: MessageView) -> ParsedHeader:
    header = reader.parameter
    value = response.header(name := header.name.lower())
    if value is None:
        unproven = view.why_absence_is_unproven(header)
        return ParsedHeader(False) if unproven is None else ParsedHeader(unproven, unproven)
    if isinstance(value, Unknown):
        return ParsedHeader(value)
    if isinstance(header.required, Unknown):  # its declaration cannot be read
        return ParsedHeader(True, header.required)
    if not (header.schema or header.media):
        return ParsedHeader(True)
    is_one_line = "\n" not in value and name != "set-cookie"
    found = view.check_text(reader, value) if is_one_line else view.check_lines(reader, value.split("\n"))
    if isinstance(found, tuple) and found:
        unknown = response.why_unsure("value", value=value, is_credential=names_a_credential(header.name))
        return ParsedHeader(True, found if unknown is None else unknown)
    return ParsedHeader(True, found)
