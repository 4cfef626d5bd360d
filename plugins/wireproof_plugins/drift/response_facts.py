"""The subjects of a response from one operation."""

from functools import cache

from wireproof import Subject, Unknown
from wireproof_plugins.drift.content import ContentFacts
from wireproof_plugins.drift.subjects import Response, ResponseBody, ResponseHeader
from wireproof_plugins.openapi.contract import Operation
from wireproof_plugins.openapi.parameters import Breaches, ParameterReader
from wireproof_plugins.openapi.schema.inspection import Inspection, Inspectors, combined
from wireproof_plugins.traffic.exchange import Exchange, Message, may_have_body

_NOTHING_DECLARED = Unknown("the operation declares no responses")


class ResponseFacts:
    def __init__(self, operation: Operation, inspectors: Inspectors) -> None:
        self._name = operation.name
        self._promises = operation.promises
        self._inspectors = inspectors
        self._response = cache(self._response_of)
        self._readers = cache(self._readers_of)

    def add_subjects(self, exchange: Exchange, subjects: list[Subject]) -> None:
        status, message = exchange.status, exchange.response
        subjects.append(response := self._response(status))
        if not (isinstance(matched := response.matched_status, str) and isinstance(status, int)):
            return
        headers, content = self._readers(matched)
        for reader in headers:
            subjects.append(self._header(reader, message, matched))
        if may_have_body(exchange.method, status):
            label = content.labelled(message.content_type)
            found = label.inspection(message)
            subjects.append(
                ResponseBody(
                    operation=self._name,
                    site=content.body.site,
                    status=status,
                    matched_status=matched,
                    sent=message.has_body,
                    media_type=label.media_type,
                    declared_types=content.declared_types,
                    matched_type=label.matched_type,
                    json_declared=label.json_declared,
                    breaches=found.breaches,
                    write_only=found.hidden,
                    unlisted=found.unlisted,
                )
            )

    def _response_of(self, status: int | Unknown) -> Response:
        promises = self._promises
        matched = (
            status
            if isinstance(status, Unknown)
            else promises.status_key(status)
            if promises.responses
            else _NOTHING_DECLARED
        )
        return Response(
            status, tuple(promises.responses), matched, operation=self._name, site=promises.responses_site
        )

    def _readers_of(self, matched: str) -> tuple[list[ParameterReader], ContentFacts]:
        declared = self._promises.responses[matched]
        headers = [ParameterReader(header, self._inspectors) for header in declared.headers]
        return headers, ContentFacts(declared.body, self._inspectors)

    def _header(self, reader: ParameterReader, message: Message, matched: str) -> ResponseHeader:
        header = reader.parameter
        value = message.header(header.name.lower())
        breaches: Breaches | None = None
        if value is not None and isinstance(header.required, Unknown):  # the declaration cannot be read
            breaches = header.required
        elif isinstance(value, str) and (header.schema or header.media):
            breaches = combined(Inspection(reader.in_text(line)) for line in value.split("\n")).breaches
        sent = value if isinstance(value, Unknown) else value is not None
        return ResponseHeader(
            matched, header.name, header.required, sent, breaches, operation=self._name, site=header.site
        )
