"""Corrects the subjects of a stand-in exchange, so that none of their facts rests on a made-up value."""

from collections.abc import Container, Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from wireproof import Record, Subject, Unknown
from wireproof_plugins.builtin.regression.names import ID, may_be_masked
from wireproof_plugins.builtin.regression.partial_facts import (
    BodyFacts,
    Partly,
    body_facts,
    breaches_among,
    split,
)
from wireproof_plugins.builtin.regression.shape_check import fit
from wireproof_plugins.builtin.regression.shapes import FORMS, TEXT
from wireproof_plugins.builtin.regression.sketches import WITHHELD, declared_media
from wireproof_plugins.builtin.regression.suite import Sketch
from wireproof_plugins.lib.matching.subjects import (
    DeclaredParameter,
    Request,
    RequestBody,
    RequestValue,
    ResponseBody,
    ResponseHeader,
)
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.openapi.credentials import TOKEN_PARAMETER
from wireproof_plugins.lib.openapi.model import Media, Parameter, Scheme
from wireproof_plugins.lib.schema.outline import Outlines

R = TypeVar("R", bound=Record)

_MASKED = Unknown("it needs a name that the suite could not keep")


class Amender:
    """For one exchange that calls an operation."""

    def __init__(self, operation: Operation, request: Sketch, response: Sketch, outlines: Outlines) -> None:
        self._operation, self._outlines = operation, outlines
        self._request, self._response = request, response
        self._parameters = {
            (each.location.removesuffix("string"), each.name): each for each in operation.promises.parameters
        }

    def amended(self, subjects: Iterable[Subject], status: int | Unknown) -> Iterator[Subject]:
        inbound, outbound = declared_media(self._operation, status)
        sent: BodyFacts | None = None
        for subject in subjects:
            # A body's facts are `WITHHELD` exactly where a real run would have read it.
            match subject:
                case Request():
                    yield self._amend_request(subject)
                case DeclaredParameter(sent=False):
                    is_masked = self._may_be_sent(self._parameters[subject.location, subject.name])
                    yield _doubted(subject, "sent", is_masked)
                case RequestBody() if subject.read_only == WITHHELD:
                    sent = self._body(self._request, inbound, subject.matched_type, "readOnly")
                    yield from split(subject, read_only=sent.hidden) if sent else [subject]
                case RequestValue(location="body"):  # it follows the request's body
                    yield from split(subject, breaches=sent.breaches) if sent else [subject]
                case RequestValue():
                    parameter = self._parameters[subject.location, subject.name]
                    yield from split(subject, breaches=self._value(parameter))
                case ResponseHeader():
                    yield from self._amend_header(subject)
                case ResponseBody() if subject.breaches == WITHHELD and (
                    body := self._body(self._response, outbound, subject.matched_type, "writeOnly")
                ):
                    yield from split(
                        subject, breaches=body.breaches, write_only=body.hidden, unlisted=body.unlisted
                    )
                case _:
                    yield subject

    def _amend_request(self, request: Request) -> Request:
        parameters = list(filter(self._may_be_sent, self._parameters.values()))
        schemes = list(filter(self._may_be_presented, self._operation.version.schemes.values()))
        labels, names = {each.label for each in parameters}, {each.name for each in schemes}
        in_query = "query" in {each.location for each in parameters} | {each.location for each in schemes}
        security = (
            replace(
                alternative,
                credentials=tuple(
                    _doubted(each, "presented", each.scheme in names) for each in alternative.credentials
                ),
            )
            for alternative in request.security
        )
        keys = (_doubted(key, "declared", in_query and key.name == "*") for key in request.query or ())
        return replace(
            request,
            query=request.query and tuple(keys),
            security=tuple(security),
            deprecations=tuple(_doubted(each, "used", each.name in labels) for each in request.deprecations),
        )

    def _amend_header(self, header: ResponseHeader) -> list[Subject]:
        if header.sent is False and may_be_masked(header.name.lower(), self._response.headers):
            return [replace(header, sent=_MASKED, breaches=_MASKED)]
        if header.breaches is None or isinstance(header.required, Unknown):
            return [header]
        declared = self._operation.promises.responses[header.matched_status].headers
        return split(
            header, breaches=self._value(next(each for each in declared if each.name == header.name))
        )

    def _names_in(self, location: object) -> Container[str]:
        request = self._request
        names = {"query": request.query, "header": request.headers, "cookie": request.cookies}
        return names.get(str(location), {})

    def _is_masked(self, location: object, name: str) -> bool:
        return may_be_masked(name.lower() if location == "header" else name, self._names_in(location))

    def _may_be_sent(self, parameter: Parameter) -> bool:
        """Whether it may be behind a mask. An object can travel under any keys."""
        has_many_keys = parameter.location != "header" and self._is_object(parameter)
        return self._is_masked(parameter.location, parameter.name) or (
            has_many_keys and ID in self._names_in(parameter.location)
        )

    def _may_be_presented(self, scheme: Scheme) -> bool:
        request = self._request
        if scheme.location != "authorization":
            return self._is_masked(scheme.location, scheme.key)
        if request.headers.get("authorization") == "sent" and request.auth_scheme is None:
            return True
        if scheme.key != "bearer" or request.body != "sent" or request.media_type not in FORMS:
            return False
        fields = request.shape if isinstance(request.shape, dict) else [TOKEN_PARAMETER]
        return TOKEN_PARAMETER in fields or may_be_masked(TOKEN_PARAMETER, fields)

    def _is_object(self, parameter: Parameter) -> bool:
        types = self._outlines.of(parameter.schema).types
        return parameter.encoding.style == "deepObject" or "object" in types

    def _value(self, parameter: Parameter) -> Partly:
        if parameter.media or parameter.encoding.style in ("label", "matrix") or self._is_object(parameter):
            return Partly((), WITHHELD)
        return breaches_among(fit(parameter.schema, TEXT, "")) if parameter.schema else Partly()

    def _body(self, sketch: Sketch, declared: Iterable[Media], name: object, hidden: str) -> BodyFacts | None:
        media = next((each for each in declared if each.name == name), None)
        return body_facts(sketch, media, self._outlines.of(media.schema), hidden) if media else None


def _doubted(record: R, field: str, is_masked: bool) -> R:
    """A mask turns a proven no into a maybe."""
    return replace(record, **{field: _MASKED}) if is_masked and getattr(record, field) is False else record
