"""Corrects the subjects of a stand-in exchange, so that none of their facts rests on a made-up value."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from wireproof import Subject, Unknown
from wireproof_plugins.drift.subjects import (
    Credential,
    DeclaredParameter,
    Request,
    RequestBody,
    RequestValue,
    ResponseBody,
    ResponseHeader,
)
from wireproof_plugins.openapi.contract import Operation
from wireproof_plugins.openapi.credentials import TOKEN_PARAMETER
from wireproof_plugins.openapi.media import is_json_type
from wireproof_plugins.openapi.model import Media, Parameter, Scheme
from wireproof_plugins.openapi.nodes import escape
from wireproof_plugins.openapi.schema.breaches import Breach
from wireproof_plugins.openapi.schema.outline import Outline, Outlines
from wireproof_plugins.openapi.schema.properties import Property
from wireproof_plugins.regression.fitting import Doubt, Mark, fit
from wireproof_plugins.regression.names import ID, MASKS, WORD, may_be_masked
from wireproof_plugins.regression.shapes import FORMS, TEXT, UNKNOWN
from wireproof_plugins.regression.sketches import WITHHELD, declared_media
from wireproof_plugins.regression.suite import Sketch
from wireproof_plugins.traffic.names import printable_name

_MASKED = Unknown("it needs a name that the suite could not keep")


class Undecided(Unknown, frozen=True):
    """Breaches that a shape leaves open, and where."""

    doubts: frozenset[Doubt]


class Amender:
    """For one exchange that calls an operation."""

    def __init__(
        self,
        operation: Operation,
        status: int | Unknown,
        request: Sketch,
        response: Sketch,
        outlines: Outlines,
    ) -> None:
        self._operation, self._outlines = operation, outlines
        self._request, self._response = request, response
        self._inbound, self._outbound = declared_media(operation, status)
        self._parameters = {
            (each.location.removesuffix("string"), each.name): each for each in operation.promises.parameters
        }
        self._request_marks: frozenset[Mark] | None = None

    def amended(self, subject: Subject) -> list[Subject]:
        """A subject with both proof and doubt becomes two, so that neither hides the other."""
        match subject:
            case Request():
                return [self._amend_request(subject)]
            case DeclaredParameter(sent=False) if self._may_be_sent(
                self._parameters[subject.location, subject.name]
            ):
                return [replace(subject, sent=_MASKED)]
            case RequestBody() if body := self._body(self._request, self._inbound, subject, "readOnly"):
                self._request_marks, hidden, _ = body
                return _split(subject, read_only=hidden)
            case RequestValue(location="body"):
                marks = self._request_marks
                return [subject] if marks is None else _split(subject, breaches=_breaches(marks))
            case RequestValue():
                return _split(subject, breaches=self._value(self._parameters[subject.location, subject.name]))
            case ResponseHeader():
                return self._amend_header(subject)
            case ResponseBody() if body := self._body(self._response, self._outbound, subject, "writeOnly"):
                return _split(subject, breaches=_breaches(body[0]), write_only=body[1], unlisted=body[2])
        return [subject]

    def _amend_request(self, request: Request) -> Request:
        schemes = self._operation.version.schemes.values()
        masked = [each for each in self._parameters.values() if self._may_be_sent(each)]
        labels = {each.label for each in masked}
        may_be_declared = any(each.location == "query" for each in masked) or any(
            each.location == "query" and self._may_be_presented(each) for each in schemes
        )
        unsure = {scheme.name for scheme in schemes if self._may_be_presented(scheme)}

        def credential(each: Credential) -> Credential:
            return (
                replace(each, presented=_MASKED)
                if each.presented is False and each.scheme in unsure
                else each
            )

        return replace(
            request,
            query=request.query
            and tuple(
                replace(key, declared=_MASKED)
                if may_be_declared and (key.name, key.declared) == ("*", False)
                else key
                for key in request.query
            ),
            security=tuple(
                replace(each, credentials=tuple(map(credential, each.credentials)))
                for each in request.security
            ),
            deprecations=tuple(
                replace(each, used=_MASKED) if each.used is False and each.name in labels else each
                for each in request.deprecations
            ),
        )

    def _amend_header(self, header: ResponseHeader) -> list[Subject]:
        if header.sent is False and may_be_masked(header.name.lower(), self._response.headers):
            return [replace(header, sent=_MASKED, breaches=_MASKED)]
        if header.breaches is None or isinstance(header.required, Unknown):
            return [header]
        declared = self._operation.promises.responses[header.matched_status].headers
        return _split(
            header, breaches=self._value(next(each for each in declared if each.name == header.name))
        )

    def _is_masked(self, location: object, name: str) -> bool:
        request = self._request
        if location == "header":
            return may_be_masked(name.lower(), request.headers)
        return location in ("query", "cookie") and may_be_masked(
            name, request.query if location == "query" else request.cookies
        )

    def _may_be_sent(self, parameter: Parameter) -> bool:
        """Whether it may be behind a mask. An object can travel under any keys."""
        has_many_keys = parameter.location != "header" and self._is_object(parameter)
        names = self._request.query if parameter.location == "query" else self._request.cookies
        return self._is_masked(parameter.location, parameter.name) or (has_many_keys and ID in names)

    def _may_be_presented(self, scheme: Scheme) -> bool:
        request = self._request
        if scheme.location != "authorization":
            return self._is_masked(scheme.location, scheme.key)
        is_form = request.body == "sent" and request.media_type in FORMS
        fields = request.shape if isinstance(request.shape, dict) else [TOKEN_PARAMETER]
        in_form = is_form and (TOKEN_PARAMETER in fields or may_be_masked(TOKEN_PARAMETER, fields))
        is_unnamed = request.headers.get("authorization") == "sent" and request.auth_scheme is None
        return is_unnamed or (scheme.key == "bearer" and in_form)

    def _is_object(self, parameter: Parameter) -> bool:
        return (
            parameter.encoding.style == "deepObject" or "object" in self._outlines.of(parameter.schema).types
        )

    def _value(self, parameter: Parameter) -> "_Facts":
        if parameter.media or parameter.encoding.style in ("label", "matrix") or self._is_object(parameter):
            return (), WITHHELD
        return _breaches(fit(parameter.schema, TEXT, "") if parameter.schema else frozenset())

    def _body(
        self, sketch: Sketch, declared: tuple[Media, ...], subject: RequestBody | ResponseBody, hidden: str
    ) -> "tuple[frozenset[Mark], _Facts, _Facts] | None":
        """Its marks, hidden properties and unlisted ones; `None` where its shape has nothing to add."""
        asked = subject.read_only if isinstance(subject, RequestBody) else subject.breaches
        media = next((each for each in declared if each.name == subject.matched_type), None)
        if asked != WITHHELD or sketch.shape is None or media is None:
            return None
        outline = self._outlines.of(media.schema)
        if not (is_json_type(sketch.media_type or "") or _is_flat_form(sketch.shape, media, outline)):
            return None
        marks = fit(media.schema, sketch.shape, hidden) if media.schema else frozenset()
        proven = {mark.pointer: mark for mark in sorted(_of(marks, Property), key=lambda each: each.site)}
        remarks = set(_remarks(outline, sketch.shape, "", hidden))
        may_hide = any(
            kind == "hidden" and (each is None or each.pointer not in proven) for kind, each in remarks
        )
        unlisted = [each for kind, each in remarks if kind == "unlisted" and each]
        return (
            marks,
            (tuple(proven[pointer] for pointer in sorted(proven)), WITHHELD if may_hide else None),
            (
                tuple(sorted(unlisted, key=lambda each: (each.pointer, each.site))),
                _MASKED if ("unlisted", None) in remarks else None,
            ),
        )


_Facts = tuple[tuple[Any, ...], Unknown | None]
"""What is proven, and why there may be more."""


def _split(subject: Subject, **fields: _Facts) -> list[Subject]:
    first = {name: proven if proven or doubt is None else doubt for name, (proven, doubt) in fields.items()}
    second = {name: proven if doubt is None else doubt for name, (proven, doubt) in fields.items()}
    return list(dict.fromkeys(replace(subject, **each) for each in (first, second)))


def _of(marks: frozenset[Mark], kind: type) -> list[Any]:
    return [mark for mark in marks if isinstance(mark, kind)]


def _breaches(marks: frozenset[Mark]) -> _Facts:
    proven = sorted(
        _of(marks, Breach), key=lambda each: (each.pointer, each.keyword, each.expected, each.site)
    )
    doubts = frozenset(_of(marks, Doubt))
    return tuple(proven), Undecided(WITHHELD.reason, doubts) if doubts else None


def _is_flat_form(shape: Any, media: Media, outline: Outline) -> bool:
    """Whether each field is one property, and is read in one way."""
    has_objects = any("object" in each.types for each in outline.properties.values())
    has_tests = any(each.parts.keys() & {"oneOf", "not", "if"} for each in outline.members)
    has_styles = any(each.style == "deepObject" or each.media_types for each in media.encodings.values())
    has_subscripts = any("[" in name or name == ID for name in shape)
    return outline.types <= {"object", "null"} and not (
        has_objects or has_tests or has_styles or has_subscripts
    )


def _remarks(
    outline: Outline, shape: Any, pointer: str, hidden: str
) -> Iterator[tuple[str, Property | None]]:
    """The properties that are unlisted and those that may be hidden; `None` for any that cannot be named."""
    both = ("hidden", None), ("unlisted", None)
    if shape == UNKNOWN and (outline.properties or outline.items.roots or outline.others.roots):
        yield from both
    elif isinstance(shape, list):
        for item in shape:
            yield from _remarks(outline.items, item, f"{pointer}/*", hidden)
    elif isinstance(shape, dict) and outline.roots:
        if is_unsure := any(may_be_masked(name, shape) for name in outline.listed):
            yield from both
        for name, child in shape.items():
            if is_unsure and name in MASKS:
                continue
            if outline.is_silent_on_others and name not in outline.listed:
                named = Property(f"{pointer}/{escape(printable_name(name))}", site=outline.roots[0].node.site)
                yield "unlisted", None if name == WORD else named
            below = f"{pointer}/{escape(name) if name in outline.properties else '*'}"
            if outline.child(name).marks(hidden):
                yield "hidden", Property(below)
            for each in child if name in MASKS else [child]:
                yield from _remarks(outline.child(name), each, below, hidden)
