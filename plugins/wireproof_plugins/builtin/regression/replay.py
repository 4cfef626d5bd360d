"""Reads a sketch as a run reads an exchange. Whatever would need a value is unknown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from msgspec.structs import replace

from wireproof import Report, Subject, Unknown
from wireproof_plugins.builtin.regression.paths import PathShapes, standing_in
from wireproof_plugins.builtin.regression.shape_check import WITHHELD, inspect_shape
from wireproof_plugins.builtin.regression.shapes import FORMS, MASKS, TEXT, UNKNOWN, may_be_masked
from wireproof_plugins.builtin.regression.suite import (
    CALLBACKS,
    CALLS,
    MessageShape,
    Presence,
    Suite,
    SuiteCall,
)
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.http.exchange import NO_RESPONSE, Exchange, Message
from wireproof_plugins.lib.http.secrets import names_a_credential
from wireproof_plugins.lib.openapi.credentials import TOKEN_PARAMETER, is_of_scheme
from wireproof_plugins.lib.openapi.media import covers, is_json_type, parameters_of
from wireproof_plugins.lib.openapi.model import Media, Parameter, Scheme
from wireproof_plugins.lib.openapi.parameters import Breaches, ParameterReader
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.lib.run.setup import Inputs, Setup
from wireproof_plugins.lib.schema.inspection import Inspection, Inspectors
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.subjects.bodies import BodyParser, ParsedBody
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.operations import Built, OperationBuilder, request_without_operation
from wireproof_plugins.lib.subjects.requests import ParsedParameter, ParsedRequest, RequestBuilder
from wireproof_plugins.lib.subjects.responses import (
    ParsedHeader,
    ParsedResponse,
    ResponseBuilder,
    whatever_the_value,
)
from wireproof_plugins.lib.traffic.observer import Gap
from wireproof_plugins.lib.traffic.recorders import CREDENTIALS, QUERY, QUERY_KEYS

_MASKED = Unknown("it needs a name that the suite could not keep", cause="masked")
_UNRECORDED = Unknown("the capture did not record it", cause="unrecorded")


class SketchReader:
    """A `Reader` for an exchange whose messages have no values, and are known by their sketches."""

    def __init__(self, matcher: Matcher, request: MessageShape, response: MessageShape) -> None:
        self._matcher, self._request, self._response = matcher, request, response

    def is_preflight(self, exchange: Exchange) -> bool | Unknown:
        return exchange.method == "OPTIONS" and _has_header(self._request, "access-control-request-method")

    def messages(self) -> tuple[Message, Message]:
        return _message(self._request, ()), _message(self._response, ())

    def sent(self, _exchange: Exchange, location: str, name: str) -> Sequence[str | Unknown] | Unknown:
        names = self._request.query if location == "query" else self._request.headers
        present = name in names if location == "query" else _has_header(self._request, name)
        if present is False and location == "query" and _may_be_dropped(self._request, location, name):
            return _UNRECORDED
        present = _unless_masked(present, may_be_masked(name, names))
        return present if isinstance(present, Unknown) else [WITHHELD] if present else []

    def read(self, facts: OperationBuilder, exchange: Exchange, _values: list[str]) -> Built:
        """A partly proven fact gives two subjects, so that neither the proof nor the doubt is lost."""
        status, preflight = exchange.status, self.is_preflight(exchange) is True
        (first, sent), (second, _) = (
            facts.subjects(
                status,
                preflight,
                _Reading(self._request, self._matcher.inbound, proof_first).of_request(facts.request),
                _Reading(self._response, self._matcher.outbound, proof_first).of_response(
                    facts.response(status)
                ),
            )
            for proof_first in (True, False)
        )
        return tuple(dict.fromkeys(first + second)), sent


class _Reading:
    """Of one sketch. A masked name could be the missing one, so its absence is unknown."""

    def __init__(self, sketch: MessageShape, inspectors: Inspectors, proof_first: bool) -> None:
        self._sketch, self._inspectors, self._proof_first = sketch, inspectors, proof_first

    def of_request(self, facts: RequestBuilder) -> ParsedRequest:
        parameters, schemes = facts.operation.promises.parameters, facts.operation.version.schemes.values()
        may_mask_key = any(
            each.location == "query" and self._may_mask_parameter(each) for each in parameters
        ) or any(each.location == "query" and self._may_mask_credential(each) for each in schemes)
        content = self._content(facts.content)
        return ParsedRequest(
            tuple(self._parameter(reader, facts.taken_names) for reader in facts.readers),
            tuple(self._sketch.query),
            tuple(
                _unless_masked(self._is_presented(each), self._may_mask_credential(each))
                for each in facts.schemes
            ),
            content,
            _MASKED if may_mask_key else None,
            facts.uncovered(_message(self._sketch, ()), content),
            _UNRECORDED if QUERY in self._sketch.unkept else None,
        )

    def of_response(self, facts: ResponseBuilder) -> ParsedResponse:
        headers = tuple(self._header(reader.parameter) for reader in facts.headers)
        content = self._content(facts.content) if facts.content else None
        return ParsedResponse(headers, content, facts.uncovered(_message(self._sketch, ()), content))

    def _parameter(self, reader: ParameterReader, taken: set[str]) -> ParsedParameter:
        parameter, sketch = reader.parameter, self._sketch
        sent: bool | Unknown
        if parameter.location == "header":
            sent = _has_header(sketch, parameter.name.lower())
        elif parameter.location == "cookie":
            sent = _has_header(sketch, "cookie")
            sent = bool(reader.keys(sketch.cookies, taken)) if sent is True else sent
        elif parameter.location == "query":
            sent = bool(reader.keys(sketch.query, taken))
        else:
            sent = parameter.location == "path" or bool(sketch.query)
        if sent is True:
            return ParsedParameter(True, self._breaches(parameter))
        if sent is False and _may_be_dropped(sketch, parameter.location, parameter.name):
            return ParsedParameter(_UNRECORDED)
        return ParsedParameter(_unless_masked(sent, self._may_mask_parameter(parameter)))

    def _header(self, header: Parameter) -> ParsedHeader:
        if (sent := _has_header(self._sketch, header.name.lower())) is True:
            return whatever_the_value(header) or ParsedHeader(True, self._breaches(header))
        is_masked = sent is False and self._may_mask("header", header.name)
        return ParsedHeader(_MASKED, _MASKED) if is_masked else ParsedHeader(sent)

    def _is_presented(self, scheme: Scheme) -> bool | Unknown:
        sketch, location = self._sketch, scheme.location
        if isinstance(location, Unknown):
            return location
        if (location, scheme.key) == ("authorization", "bearer") and TOKEN_PARAMETER in sketch.query:
            return True
        key = scheme.key.lower() if location == "header" else scheme.key
        place, name = (location, key) if location in ("query", "header") else ("header", location)
        if self._names_in(place).get(name) != "sent" and (
            _may_be_dropped(sketch, place, name, is_credential=True)
            or (scheme.key == "bearer" and QUERY in sketch.unkept)
        ):
            return _UNRECORDED
        if (
            location != "query"
            and (sent := _has_header(sketch, key if location == "header" else location)) is not True
        ):
            return sent
        if location == "authorization":
            return is_of_scheme(sketch.auth_scheme, scheme) if sketch.auth_scheme else False
        return self._names_in(location).get(key) == "sent"

    def _content(self, facts: BodyParser) -> ParsedBody:
        sketch = self._sketch
        reading = facts.read(_message(sketch, () if isinstance(facts.declared, Unknown) else facts.declared))
        # The breaches are `WITHHELD` exactly where a run on values would have read the body.
        if reading.found.breaches == WITHHELD and (media := reading.label.media) and self._has_shape(media):
            return facts.reading(reading.sent, reading.label, self._inspect(media.schema, sketch.shape))
        return reading

    def _has_shape(self, media: Media) -> bool:
        shape, outline = self._sketch.shape, self._inspectors.outlines.of(media.schema)
        is_json = is_json_type(self._sketch.media_type or "")
        return shape is not None and (is_json or _is_flat_form(shape, media, outline))

    def _breaches(self, parameter: Parameter) -> Breaches:
        if parameter.media or parameter.encoding.style in ("label", "matrix") or self._is_object(parameter):
            return WITHHELD
        return self._inspect(parameter.schema, TEXT).breaches

    def _inspect(self, schema: Schema | None, shape: Any) -> Inspection:
        found = inspect_shape(schema, shape, self._inspectors)
        return found.proof_first if self._proof_first else found.doubt_first

    def _names_in(self, location: object) -> Mapping[str, Presence]:
        sketch = self._sketch
        return {"query": sketch.query, "header": sketch.headers, "cookie": sketch.cookies}.get(
            str(location), {}
        )

    def _may_mask(self, location: object, name: str) -> bool:
        return may_be_masked(name.lower() if location == "header" else name, self._names_in(location))

    def _may_mask_parameter(self, parameter: Parameter) -> bool:
        """An object can travel under any keys."""
        has_many_keys = parameter.location != "header" and self._is_object(parameter)
        return self._may_mask(parameter.location, parameter.name) or (
            has_many_keys and any(mask in self._names_in(parameter.location) for mask in MASKS)
        )

    def _may_mask_credential(self, scheme: Scheme) -> bool:
        sketch = self._sketch
        if scheme.location != "authorization":
            return self._may_mask(scheme.location, scheme.key)
        if sketch.headers.get("authorization") == "sent" and sketch.auth_scheme is None:
            return True
        if scheme.key != "bearer" or sketch.body != "sent" or sketch.media_type not in FORMS:
            return False
        fields = sketch.shape if isinstance(sketch.shape, dict) else [TOKEN_PARAMETER]
        return TOKEN_PARAMETER in fields or may_be_masked(TOKEN_PARAMETER, fields)

    def _is_object(self, parameter: Parameter) -> bool:
        types = self._inspectors.outlines.of(parameter.schema).types
        return parameter.encoding.style == "deepObject" or "object" in types


def _message(sketch: MessageShape, declared: Iterable[Media]) -> Message:
    has_body = _UNRECORDED if sketch.body == "unknown" else sketch.body == "sent"
    return Message({}, {"*": WITHHELD}, _content_type(sketch, declared), has_body, WITHHELD)


def _has_header(sketch: MessageShape, name: str) -> bool | Unknown:
    """`*` stands for all the headers that the capture did not record."""
    if f"header:{name}" in sketch.absent:
        return False
    presence = sketch.headers.get(name) or sketch.headers.get("*")
    return _UNRECORDED if presence == "unknown" else name in sketch.headers


def _may_be_dropped(sketch: MessageShape, location: str, name: str, *, is_credential: bool = False) -> bool:
    if location == "cookie":
        return "cookie" not in sketch.headers and _may_be_dropped(sketch, "header", "cookie")
    if f"{location}:{name.lower() if location == 'header' else name}" in sketch.absent:
        return False
    return (location.startswith("query") and QUERY_KEYS in sketch.unkept) or (
        CREDENTIALS in sketch.unkept and (is_credential or names_a_credential(name))
    )


def _unless_masked(present: bool | Unknown, may_be_masked: bool) -> bool | Unknown:
    return _MASKED if present is False and may_be_masked else present


def _is_flat_form(shape: Any, media: Media, outline: Outline) -> bool:
    """Whether each field is one property, and is read in one way."""
    return outline.types <= {"object", "null"} and not (
        any("[" in name or name in MASKS for name in shape)
        or any("object" in each.types for each in outline.properties.values())
        or any(each.parts.keys() & {"oneOf", "not", "if"} for each in outline.members)
        or any(each.style == "deepObject" or each.media_types for each in media.encodings.values())
    )


def _content_type(sketch: MessageShape, declared: Iterable[Media]) -> str | Unknown | None:
    """Its parameters are values, so it is unknown where they would choose between the declared types."""
    if sketch.media_type is None:
        return None
    covering = [media for media in declared if covers(media.name, sketch.media_type)]
    asked = {name for media in covering for name in parameters_of(media.name)}
    parameters_matter = asked - {"charset"} or (asked and len({media.schema for media in covering}) > 1)
    return WITHHELD if parameters_matter or sketch.media_type == UNKNOWN else sketch.media_type


_AMBIGUOUS = Unknown(
    "which path it calls depends on a segment that the suite does not keep", cause="ambiguous"
)


class Replayed(NamedTuple):
    report: Report
    subjects: list[set[Subject]]
    """For each call."""


def replay_calls(inputs: Inputs, suite: Suite, name: str) -> Replayed:
    """`name` is the suite's, for evidence."""
    assert inputs.api
    run, matcher = LiveRun(Setup(inputs, observers=())), inputs.api.matcher  # observers need values
    paths = PathShapes(matcher)
    subjects: list[set[Subject]] = [set() for _ in suite.calls]
    for entry, call in enumerate(suite.calls):
        rivals = sorted({*paths.rivals(call.method, call.origin, call.path)} - {*call.ruled_out})
        for reader in _readers(call, matcher):
            placement = matcher.place(exchange := _without_values(call, reader), reader)
            if rivals and placement.subjects:
                run.add_gap(Gap(f"one path for {call.method} {call.path}", f"it may be {rivals[0]}"))
                unplaced = request_without_operation(
                    exchange, _AMBIGUOUS, matcher.contract.site, reader.is_preflight(exchange)
                )
                placement.subjects = (replace(unplaced, path_declared=_AMBIGUOUS),)
            subjects[entry].update(placement.subjects)
            run.add(placement, name, entry)
    if not suite.calls:
        run.add_gap(Gap.in_capture(name, "entries", "none"))
    if not suite.complete or CALLS in suite.capped:
        run.add_gap(Gap("a suite with all of the capture", "one with gaps"))
    report = run.report()
    if (exchanges := Coverage.of(report).exchanges) and exchanges.ignored:
        run.add_gap(Gap("every recorded call under a server of the contract", "some are not"))
        report = run.report()
    left_out = [CALLBACKS] if CALLBACKS in suite.capped else []
    if sampled := sum(call.sampled for call in suite.calls):
        left_out.append(f"the shapes of {counted(sampled, 'call')}")
    if left_out:
        # This is no gap for the rules: whatever is absent from a kept shape was absent from its exchange.
        capped = [*Coverage.of(report).capped, *left_out]
        report = replace(report, coverage=report.coverage | {"complete": False, "capped": capped})
        report = report.with_outcomes(replace(each, authority="partial") for each in report.outcomes)
    return Replayed(report, subjects)


def _without_values(call: SuiteCall, reader: SketchReader) -> Exchange:
    status = NO_RESPONSE if call.status is None else call.status
    request, response = reader.messages()
    return Exchange(call.method, call.origin, standing_in(call.path), "", request, status, response)


def _readers(call: SuiteCall, matcher: Matcher) -> Iterator[SketchReader]:
    # No rule on a contract looks at a request and its response together, so any pairing will do.
    turns = range(max(len(call.requests), len(call.responses)))
    for _, request, response in zip(turns, cycle(call.requests), cycle(call.responses)):
        yield SketchReader(matcher, request, response)
