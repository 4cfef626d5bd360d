"""Judges the calls that a suite stored against a contract.

Each call becomes an exchange with names but no values, and goes through the same matcher and run as recorded
traffic. `ShapeView` answers the questions that would need a value.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import cycle, islice
from typing import Any, NamedTuple
from urllib.parse import urlencode

from msgspec.structs import replace

from wireproof import Limit, Report, Subject, Unknown
from wireproof_plugins.builtin.regression.paths import PathShapes, routable_path
from wireproof_plugins.builtin.regression.shape_check import WITHHELD, ShapeInspector
from wireproof_plugins.builtin.regression.shapes import MASKS, TEXT, UNKNOWN, may_be_masked
from wireproof_plugins.builtin.regression.suite import (
    CALLBACKS,
    CALLS,
    MessageShape,
    NotInSuite,
    Presence,
    Suite,
    SuiteCall,
)
from wireproof_plugins.lib.base.text import counted
from wireproof_plugins.lib.base.unknowns import Unrecorded
from wireproof_plugins.lib.http.exchange import NO_RESPONSE, Exchange, Message
from wireproof_plugins.lib.http.secrets import names_a_credential
from wireproof_plugins.lib.http.syntax import FORMS, is_json_type
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.credentials import TOKEN_PARAMETER, is_of_scheme
from wireproof_plugins.lib.openapi.media import covers, parameters_of
from wireproof_plugins.lib.openapi.model import Media, Parameter, Scheme
from wireproof_plugins.lib.openapi.parameters import Breaches, ParameterReader
from wireproof_plugins.lib.openapi.styles import Pairs
from wireproof_plugins.lib.run.coverage import Coverage
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.lib.run.setup import Inputs, Setup
from wireproof_plugins.lib.schema.inspection import Inspection
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.subjects.bodies import BodyParser, ParsedBody
from wireproof_plugins.lib.subjects.matcher import Matcher
from wireproof_plugins.lib.subjects.operations import request_without_operation
from wireproof_plugins.lib.subjects.placement import Placement
from wireproof_plugins.lib.subjects.requests import (
    is_preflight,
)
from wireproof_plugins.lib.traffic.observer import Gap
from wireproof_plugins.lib.traffic.recorders import CREDENTIALS, QUERY, QUERY_KEYS

_MASKED = NotInSuite("it needs a name that the suite could not keep", cause="masked")
_UNRECORDED = Unrecorded("the capture did not record it", cause="unrecorded")


class ShapeView:
    """The `MessageView` of a message that a suite stored. Whatever would need a value is unknown.

    A fact is either a list or unknown, so `proof_first` chooses which to give for one that is partly proven.
    """

    def __init__(self, stored: MessageShape, shapes: ShapeInspector, *, proof_first: bool) -> None:
        self._stored, self._shapes, self._proof_first = stored, shapes, proof_first
        self.had_a_choice = False

    def check_text(self, reader: ParameterReader, _text: object) -> Breaches:
        parameter = reader.parameter
        if parameter.media or parameter.encoding.style in ("label", "matrix") or self._is_object(parameter):
            return WITHHELD
        return self._inspect(parameter.schema, TEXT).breaches

    check_lines = check_text

    def check_pairs(self, reader: ParameterReader, pairs: Pairs, taken: Collection[str]) -> Breaches | None:
        return self.check_text(reader, pairs) if reader.keys(pairs, taken) else None

    def parse_body(self, parser: BodyParser, _message: Message) -> ParsedBody:
        stored = self._stored
        parsed = parser.parse(
            _body_only(stored, () if isinstance(parser.declared, Unknown) else parser.declared)
        )
        # The breaches are `WITHHELD` exactly where a run on values would have read the body.
        if (
            parsed.inspection.breaches == WITHHELD
            and (media := parsed.type_match.media)
            and self._has_shape(media)
        ):
            return parser.with_inspection(
                parsed.sent, parsed.type_match, self._inspect(media.schema, stored.shape)
            )
        return parsed

    def presents(self, scheme: Scheme, exchange: Exchange, _query: Pairs) -> bool | Unknown:
        presented = self._is_presented(scheme, exchange.request)
        return _MASKED if presented is False and self._may_mask_credential(scheme) else presented

    def values_of(self, exchange: Exchange, location: str, name: str) -> Sequence[str | Unknown] | Unknown:
        if location == "query":
            if name in self._stored.query:
                return [WITHHELD]
            if _may_be_dropped(self._stored, location, name):
                return _UNRECORDED
        elif (header := exchange.request.header(name)) is not None:
            return header if isinstance(header, Unknown) else [WITHHELD]
        return _MASKED if self._may_mask(location, name) else []

    def why_absence_is_unproven(self, parameter: Parameter) -> Unknown | None:
        if _may_be_dropped(self._stored, parameter.location, parameter.name):
            return _UNRECORDED
        return _MASKED if self._may_mask_parameter(parameter) else None

    def why_keys_may_be_declared(self, operation: Operation) -> Unknown | None:
        parameters = (
            parameter for parameter in operation.promises.parameters if parameter.location == "query"
        )
        schemes = (scheme for scheme in operation.version.schemes.values() if scheme.location == "query")
        may_mask = any(map(self._may_mask_parameter, parameters)) or any(
            map(self._may_mask_credential, schemes)
        )
        return _MASKED if may_mask else None

    def _is_presented(self, scheme: Scheme, request: Message) -> bool | Unknown:
        stored, location = self._stored, scheme.location
        if isinstance(location, Unknown):
            return location
        if (location, scheme.key) == ("authorization", "bearer") and TOKEN_PARAMETER in stored.query:
            return True
        key = scheme.key.lower() if location == "header" else scheme.key
        place, name = (location, key) if location in ("query", "header") else ("header", location)
        if self._names_in(place).get(name) != "sent" and (
            _may_be_dropped(stored, place, name, is_credential=True)
            or (scheme.key == "bearer" and QUERY in stored.unkept)
        ):
            return _UNRECORDED
        if place == "header" and not isinstance(header := request.header(name), str):
            return False if header is None else header
        if location == "authorization":
            return is_of_scheme(stored.auth_scheme, scheme) if stored.auth_scheme else False
        return self._names_in(location).get(key) == "sent"

    def _has_shape(self, media: Media) -> bool:
        shape, outline = self._stored.shape, self._shapes.outlines.of(media.schema)
        is_json = is_json_type(self._stored.media_type or "")
        return shape is not None and (is_json or _is_flat_form(shape, media, outline))

    def _inspect(self, schema: Schema | None, shape: Any) -> Inspection:
        found = self._shapes.inspect(schema, shape)
        self.had_a_choice |= found.proof_first != found.unknown_first
        return found.proof_first if self._proof_first else found.unknown_first

    def _names_in(self, location: object) -> Mapping[str, Presence]:
        stored = self._stored
        return {"query": stored.query, "header": stored.headers, "cookie": stored.cookies}.get(
            str(location), {}
        )

    def _may_mask(self, location: object, name: str) -> bool:
        return may_be_masked(name.lower() if location == "header" else name, self._names_in(location))

    def _may_mask_parameter(self, parameter: Parameter) -> bool:
        """True if a masked name may be this parameter or, for an object, one of its keys."""
        has_many_keys = parameter.location != "header" and self._is_object(parameter)
        return self._may_mask(parameter.location, parameter.name) or (
            has_many_keys and any(mask in self._names_in(parameter.location) for mask in MASKS)
        )

    def _may_mask_credential(self, scheme: Scheme) -> bool:
        stored = self._stored
        if scheme.location != "authorization":
            return self._may_mask(scheme.location, scheme.key)
        if stored.headers.get("authorization") == "sent" and stored.auth_scheme is None:
            return True
        if scheme.key != "bearer" or stored.body != "sent" or stored.media_type not in FORMS:
            return False
        fields = stored.shape if isinstance(stored.shape, dict) else [TOKEN_PARAMETER]
        return TOKEN_PARAMETER in fields or may_be_masked(TOKEN_PARAMETER, fields)

    def _is_object(self, parameter: Parameter) -> bool:
        types = self._shapes.outlines.of(parameter.schema).types
        return parameter.encoding.style == "deepObject" or "object" in types


def _body_only(stored: MessageShape, declared: Iterable[Media]) -> Message:
    has_body = _UNRECORDED if stored.body == "unknown" else stored.body == "sent"
    return Message({}, {"*": WITHHELD}, _content_type(stored, declared), has_body, WITHHELD)


def _message_without_values(stored: MessageShape) -> Message:
    """Return a message that has the stored names of headers and cookies, and an empty value for each."""
    unrecorded = {name: _UNRECORDED for name, presence in stored.headers.items() if presence == "unknown"}
    headers = {name: "" for name in stored.headers if name not in unrecorded}
    if "cookie" in headers:
        headers["cookie"] = "; ".join(f"{name}=" for name in stored.cookies)
    absent = {name.removeprefix("header:") for name in stored.absent if name.startswith("header:")}
    return replace(_body_only(stored, ()), headers=headers, withheld=unrecorded, absent=absent)


def _may_be_dropped(stored: MessageShape, location: str, name: str, *, is_credential: bool = False) -> bool:
    """True if the recorder may have removed this name before the suite was written."""
    if location == "cookie":
        return "cookie" not in stored.headers and _may_be_dropped(stored, "header", "cookie")
    if f"{location}:{name.lower() if location == 'header' else name}" in stored.absent:
        return False
    return (location.startswith("query") and QUERY_KEYS in stored.unkept) or (
        CREDENTIALS in stored.unkept and (is_credential or names_a_credential(name))
    )


def _is_flat_form(shape: Any, media: Media, outline: Outline) -> bool:
    """True if each field of the form is one property, and can be read in only one way."""
    return outline.types <= {"object", "null"} and not (
        any("[" in name or name in MASKS for name in shape)
        or any("object" in part.types for part in outline.properties.values())
        or any(part.parts.keys() & {"oneOf", "not", "if"} for part in outline.members)
        or any(
            encoding.style == "deepObject" or encoding.media_types for encoding in media.encodings.values()
        )
    )


def _content_type(stored: MessageShape, declared: Iterable[Media]) -> str | Unknown | None:
    """Return the stored media type.

    A suite keeps none of its parameters, so it is unknown if they would choose between the declared types.
    """
    if stored.media_type is None:
        return None
    covering = [media for media in declared if covers(media.name, stored.media_type)]
    asked = {name for media in covering for name in parameters_of(media.name)}
    parameters_matter = asked - {"charset"} or (asked and len({media.schema for media in covering}) > 1)
    return WITHHELD if parameters_matter or stored.media_type == UNKNOWN else stored.media_type


_AMBIGUOUS = NotInSuite(
    "which path it calls depends on a segment that the suite does not keep", cause="ambiguous"
)


class Replayed(NamedTuple):
    report: Report
    subjects: list[set[Subject]]
    """The subjects of each call, in the suite's order."""


def replay_calls(inputs: Inputs, suite: Suite, name: str) -> Replayed:
    """Judge every call of a suite against the contract of `inputs`. Evidence cites the suite as `name`."""
    assert inputs.api
    run, matcher = LiveRun(Setup(inputs, observers=())), inputs.api.matcher  # observers need values
    paths = PathShapes(matcher)
    inbound, outbound = ShapeInspector(matcher.inbound), ShapeInspector(matcher.outbound)
    subjects: list[set[Subject]] = [set() for _ in suite.calls]
    for entry, call in enumerate(suite.calls):
        rivals = sorted({*paths.rival_paths(call.method, call.origin, call.path)} - {*call.ruled_out})
        for request, response in _paired(call):
            exchange = _exchange_without_values(call, request, response)
            placement = _place(
                exchange,
                partial(ShapeView, request, inbound),
                partial(ShapeView, response, outbound),
                matcher,
            )
            if rivals and placement.subjects:
                run.add_gap(
                    Gap(
                        f"one path for {call.method} {call.path}",
                        f"it may be {rivals[0]}",
                        fix=_AMBIGUOUS.fix,
                    )
                )
                unplaced = request_without_operation(
                    exchange, _AMBIGUOUS, matcher.contract.site, is_preflight(exchange)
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
        run.add_gap(
            Gap(
                "every recorded call under a server of the contract",
                "some are not",
                fix="Add their server to the contract",
            )
        )
        report = run.report()
    left_out = [CALLBACKS] if CALLBACKS in suite.capped else []
    if sampled := sum(call.sampled for call in suite.calls):
        left_out.append(f"the shapes of {counted(sampled, 'call')}")
    if left_out:
        # This is no gap for the rules: whatever is absent from a kept shape was absent from its exchange.
        coverage = Coverage.of(report)
        limits = *coverage.limits, *map(Limit, left_out)
        report = report.with_coverage(replace(coverage, complete=False, limits=limits))
        report = report.with_outcomes(replace(outcome, authority="partial") for outcome in report.outcomes)
    return Replayed(report, subjects)


def _paired(call: SuiteCall) -> Iterator[tuple[MessageShape, MessageShape]]:
    """Pair requests with responses. No rule on a contract looks at both together, so any pairing will do."""
    pairs = zip(cycle(call.requests), cycle(call.responses))
    return islice(pairs, max(len(call.requests), len(call.responses)))


def _exchange_without_values(call: SuiteCall, request: MessageShape, response: MessageShape) -> Exchange:
    return Exchange(
        method=call.method,
        origin=call.origin,
        path=routable_path(call.path),
        query=urlencode(dict.fromkeys(request.query, ""), errors="surrogatepass"),
        query_withheld=_UNRECORDED if QUERY in request.unkept else None,
        request=_message_without_values(request),
        status=NO_RESPONSE if call.status is None else call.status,
        response=_message_without_values(response),
    )


def _place(
    exchange: Exchange, request: partial[ShapeView], response: partial[ShapeView], matcher: Matcher
) -> Placement:
    """Place it, and again if a fact is partly proven: that gives a subject with the proof and one without."""
    views = request(proof_first=True), response(proof_first=True)
    placement = matcher.place(exchange, *views)
    subjects = placement.subjects
    if any(view.had_a_choice for view in views):
        subjects += matcher.place(exchange, request(proof_first=False), response(proof_first=False)).subjects
    return replace(placement, subjects=tuple(dict.fromkeys(subjects)))
