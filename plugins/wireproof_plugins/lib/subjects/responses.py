"""The subjects of a response from one operation, read and built in two steps as those of a request are."""

from msgspec import Struct

from wireproof import Subject, Unknown
from wireproof_plugins.lib.http.exchange import Message, may_have_body
from wireproof_plugins.lib.http.secrets import names_a_credential
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.model import Promises
from wireproof_plugins.lib.openapi.parameters import Breaches, ParameterReader
from wireproof_plugins.lib.schema.inspection import Inspectors
from wireproof_plugins.lib.subjects.bodies import BodyParser, ParsedBody, UncoveredBody, uncovered_body
from wireproof_plugins.lib.subjects.facts import ResponseBody, ResponseFacts, ResponseHeader
from wireproof_plugins.lib.subjects.views import MessageView


class ParsedHeader(Struct, frozen=True, gc=False):
    sent: bool | Unknown
    breaches: Breaches | None = None


class ParsedResponse(Struct, frozen=True, gc=False):
    headers: tuple[ParsedHeader, ...]
    content: ParsedBody | None
    uncovered: UncoveredBody | None = None


class ResponseBuilder:
    """For answers with one status."""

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
        self._meant_key = _only_success(promises, status) if self._is_uncovered else ""
        self.meant = self._body_parser
        """The content that applies, or that is plainly meant."""
        if self._meant_key:
            self.meant = BodyParser(promises.responses[self._meant_key].body, inspectors)

    def parse(self, response: Message, view: MessageView) -> ParsedResponse:
        """Reduce a response to what rules can tell of it."""
        headers = (
            tuple([_parse_header(reader, response, view) for reader in self._headers])
            if self._headers
            else ()
        )
        content = view.parse_body(self._body_parser, response) if self._body_parser else None
        is_covered = content and content.label.matched_type is not None
        return ParsedResponse(headers, content, None if is_covered else self._uncovered(response, content))

    def _uncovered(self, response: Message, content: ParsedBody | None) -> UncoveredBody | None:
        """The body, if its status or its media type is not among the declared ones."""
        if self._is_uncovered:
            return uncovered_body("status", response, self.meant, f"status {self._meant_key}")
        is_unmatched = content and content.sent is True and content.label.matched_type is None
        if is_unmatched and self._body_parser and self._body_parser.declared_types:
            return uncovered_body("media type", response, self._body_parser)
        return None

    def subjects(self, reading: ParsedResponse) -> list[Subject]:
        name, promises, matched, content = self._name, self._promises, self._matched, reading.content
        declared = tuple(promises.responses)
        subjects: list[Subject] = [
            ResponseFacts(self._status, declared, matched, operation=name, site=promises.responses_site)
        ]
        if not isinstance(matched, str):
            if reading.uncovered and isinstance(self._status, int):
                site = promises.responses_site
                subjects.append(reading.uncovered.in_response(self._status, operation=name, site=site))
            return subjects
        for reader, read in zip(self._headers, reading.headers, strict=True):
            header = reader.parameter
            subjects.append(
                ResponseHeader(
                    matched,
                    header.name,
                    header.required,
                    read.sent,
                    read.breaches,
                    operation=name,
                    site=header.site,
                )
            )
        if self._body_parser and content:
            label, found = content.label, content.found
            subjects.append(
                ResponseBody(
                    operation=name,
                    site=promises.responses[matched].body.site,
                    status=self._status,
                    matched_status=matched,
                    sent=content.sent,
                    media_type=label.media_type,
                    declared_types=self._body_parser.declared_types,
                    matched_type=label.matched_type,
                    json_declared=label.json_declared,
                    breaches=found.breaches,
                    write_only=found.hidden,
                    extra_properties=found.extra,
                    **(reading.uncovered.facts if reading.uncovered else {}),
                )
            )
        return subjects


def _only_success(promises: Promises, status: int | Unknown) -> str:
    """For an undeclared 2xx, the one declared 2xx that has content; else nothing."""
    keys = [key for key, each in promises.responses.items() if key[0] == "2" and each.body.content != ()]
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
        doubt = response.why_unsure("value", value=value, is_credential=names_a_credential(header.name))
        return ParsedHeader(True, found if doubt is None else doubt)
    return ParsedHeader(True, found)
