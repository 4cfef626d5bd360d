"""Writes learned operations, or their parts, in the style of Swagger 2.0 or OpenAPI 3.0 to 3.2."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from http.client import responses as phrases

from wireproof_plugins.lib.base.english import noun_of_path
from wireproof_plugins.lib.http.streaming import splitter_of
from wireproof_plugins.lib.http.syntax import is_json_type
from wireproof_plugins.lib.inference.calls import SAMPLES_TO_REQUIRE, SeenCalls, SeenMessages, SeenValues
from wireproof_plugins.lib.inference.contents import ANY_TYPE, is_form
from wireproof_plugins.lib.inference.learner import LearnedOperation
from wireproof_plugins.lib.inference.names import NameEvidence
from wireproof_plugins.lib.inference.profiles import ANYTHING, NOTHING, Profile, join_all
from wireproof_plugins.lib.inference.schemas import (
    Components,
    Json,
    SchemaWriter,
    map_finder,
    restrict_properties,
)
from wireproof_plugins.lib.inference.security import (
    SeenCredential,
    scheme_name,
    security_alternatives,
    security_scheme,
)
from wireproof_plugins.lib.inference.values import FILE, STRING, as_text

MarkMaps = Callable[[Profile], Profile]


def request_profiles(request: SeenMessages, method: str, mark_maps: MarkMaps) -> dict[str, Profile]:
    """Return the profile to write for each media type of a request.

    A property is required only once enough requests have had it, and never in a PATCH.
    """

    def to_write(samples: SeenValues) -> Profile:
        profile = mark_maps(samples.profile)
        return (
            profile if samples.number >= SAMPLES_TO_REQUIRE and method != "PATCH" else all_optional(profile)
        )

    return dict(_writable_profiles(request, ((name, to_write(samples)) for name, samples in request.bodies)))


def response_profiles(answer: SeenMessages, mark_maps: MarkMaps) -> dict[str, Profile]:
    """Return the profile to write for each media type of a response."""
    profiles = dict(
        _writable_profiles(answer, ((name, mark_maps(samples.profile)) for name, samples in answer.bodies))
    )
    if answer.empty and profiles and all(map(is_json_type, profiles)):
        # A JSON schema demands a body, so an empty response needs another media type to match.
        profiles |= {ANY_TYPE: NOTHING} if answer.empty - profiles.keys() else {}
    return profiles | {
        name: NOTHING
        for name in answer.empty & profiles.keys()
        if is_json_type(name) and name not in answer.not_json
    }


def words_of_media_type(media_type: str) -> list[str]:
    return [word for word in re.findall(r"[^/.+*]+", media_type) if not word.isdecimal()]


def with_media_ranges(messages: SeenMessages, may_write: Callable[[str], bool]) -> SeenMessages:
    """Put a range, such as `application/*`, in place of each media type that may hold a value."""

    def written(media_type: str) -> str:
        choices = media_type, f"{media_type.partition('/')[0]}/*", ANY_TYPE
        return next(choice for choice in choices if all(map(may_write, words_of_media_type(choice))))

    not_json, empty = (frozenset(map(written, names)) for names in (messages.not_json, messages.empty))
    bodies = (SeenMessages(bodies=((written(name), samples),)) for name, samples in messages.bodies)
    return reduce(SeenMessages.join, bodies, SeenMessages(messages.headers, (), not_json, empty))


def fields_of(profile: Profile) -> Profile:
    """Adapt the profile of a query, a form or a set of headers, whose values are text."""
    properties = {name: as_text(field) for name, field in profile.properties.items()}
    return profile.but(properties=properties, others=profile.others and as_text(profile.others))


def _writable_profiles(
    messages: SeenMessages, bodies: Iterable[tuple[str, Profile]]
) -> Iterator[tuple[str, Profile]]:
    """Yield each media type with the profile that can be written for it."""
    for media_type, profile in bodies:
        if media_type == ANY_TYPE and len(messages.bodies) > 1:
            continue  # The unrecorded media type is most likely one of the others.
        if media_type in messages.not_json:
            yield media_type, FILE
        elif is_json_type(media_type):
            yield media_type, profile
        elif is_form(media_type):
            yield media_type, NOTHING if profile is ANYTHING else fields_of(profile)
        elif "*" in media_type or media_type.endswith(("xml", "yaml")) or splitter_of(media_type):
            yield media_type, NOTHING
        else:
            yield media_type, STRING if media_type.startswith("text/") else FILE


@lru_cache(4096)
def all_optional(profile: Profile) -> Profile:
    """Return the profile with no property required, at any depth."""
    return profile.but(
        required=(),
        items=profile.items and all_optional(profile.items),
        properties={name: all_optional(member) for name, member in profile.properties.items()},
        others=profile.others and all_optional(profile.others),
    )


# Python 3.13 renamed these, and the output must not depend on its version.
_PHRASES = phrases | {
    413: "Content Too Large",
    414: "URI Too Long",
    416: "Range Not Satisfiable",
    422: "Unprocessable Content",
}
_HAS_A_DEFAULT = re.compile(r"(?i).*(?:limit|offset|page|size|cursor|sort|order)")
_NOT_JSON = "Some bodies with this media type were not JSON."


class OperationWriter:
    """Writes operations and their parts for one version of OpenAPI."""

    def __init__(
        self,
        version: str,
        names: NameEvidence,
        shared_by: Sequence[LearnedOperation] = (),
        name_scheme: Callable[[SeenCredential], str] = scheme_name,
    ) -> None:
        """A record that recurs in `shared_by` becomes a `$ref` into `schemas()`. All else is inline."""
        self._version, self._is_swagger = version, version.startswith("2")
        self._names, self._name_scheme = names, name_scheme
        self._sent_maps = map_finder(names.may_be_data, names.keys_of, names.may_write)
        # Many servers accept keys in any case, so an odd spelling is evidence only in a response.
        self._returned_maps = map_finder(
            lambda key: names.may_be_data(key) or names.is_out_of_style(key), names.keys_of, names.may_write
        )
        returned = Components(self._response_roots(shared_by))
        sent = Components(
            self._request_roots(shared_by), "Input", (component.name for component in returned.named())
        )
        self._returned, self._sent = SchemaWriter(version, returned), SchemaWriter(version, sent)
        self._plain = SchemaWriter(version)
        self.schemes: Json = {}
        """The security schemes that the operations written so far name."""

    def schemas(self) -> Json:
        """Return the named schemas that the operations refer to."""
        return dict(sorted((self._returned.definitions() | self._sent.definitions()).items()))

    def operation(self, method: str, calls: SeenCalls) -> Json:
        """Return the Operation Object, without the parameters of its path."""
        request = calls.request or SeenMessages()
        written: Json = {"parameters": self.parameters(calls)}
        if self._is_swagger:
            written["consumes"] = list(self._request_profiles(request, method))
            written["produces"] = sorted(
                {name for _, answer in calls.answers for name in self.media_types(answer)}
            )
            written["parameters"] += self.body_parameters(method, request)
        else:
            written["requestBody"] = self.request_body(method, request)
        written = {key: value for key, value in written.items() if value}
        responses = {str(status): self.response(status, answer) for status, answer in calls.answers}
        written["responses"] = responses or {"default": {"description": "No answer was recorded."}}
        security = self.security(calls)
        return written if security is None else written | {"security": security}

    def path_parameters(self, operations: Sequence[LearnedOperation]) -> list[Json]:
        """Return the path parameters for the operations of one path."""
        template, written = operations[0].template, []
        for name in template.variables:
            profile = as_text(join_all(operation.variables[name] for operation in operations))
            spans = name in template.spanning
            parameter = self.parameter(name, "path", STRING if spans else profile, True)
            written.append(parameter | {"x-multi-segment": True} if spans else parameter)
        return written

    def parameters(self, calls: SeenCalls) -> list[Json]:
        """Return the query and header parameters."""
        # `?alice` is a value, though it stands where a name does.
        query = restrict_properties(
            calls.query.profile, lambda key: key in calls.keys_with_values and self._names.may_write(key)
        )
        written = [
            self.parameter(name, "query", profile, required and not _HAS_A_DEFAULT.fullmatch(name))
            for name, profile, required in _fields(calls.query._replace(profile=query))
        ]
        if query.others and not self._is_swagger:
            anything = {"type": "object", "additionalProperties": True}
            note = "Keys that may be data."
            written.append({"name": "otherKeys", "in": "query", "description": note, "schema": anything})
        headers = self._named_fields(calls.request.headers) if calls.request else ()
        return written + [
            self.parameter(name.title(), "header", profile, required) for name, profile, required in headers
        ]

    def request_body(self, method: str, request: SeenMessages) -> Json:
        """Return OpenAPI 3's Request Body Object, which is empty if no body was sent."""
        content = self._content(self._request_profiles(request, method), self._sent)
        return content and ({"required": True} if _is_always_sent(request) else {}) | {"content": content}

    def body_parameters(self, method: str, request: SeenMessages) -> list[Json]:
        """Return Swagger's `body` parameter, or its `formData` parameters."""
        profiles = self._request_profiles(request, method)
        form = fields_of(join_all(profiles.values()))
        if form.properties and all(map(is_form, profiles)):
            needed = form.required if _is_always_sent(request) else ()
            return [
                self.parameter(name, "formData", field, name in needed)
                for name, field in form.properties.items()
            ]
        body = {"name": "body", "in": "body"} | ({"required": True} if _is_always_sent(request) else {})
        return [body | {"schema": _only_schema(self._content(profiles, self._sent))}] if profiles else []

    def response(self, status: int, answer: SeenMessages) -> Json:
        """Return the Response Object. In Swagger, `produces` must also list `media_types(answer)`."""
        written: Json = {"description": _PHRASES.get(status, f"Status {status}")}
        if headers := self._named_fields(answer.headers):
            written["headers"] = {
                name.title(): self._header(profile, required) for name, profile, required in headers
            }
        if content := self._content(self._response_profiles(answer), self._returned):
            written |= {"schema": _only_schema(content)} if self._is_swagger else {"content": content}
        return written

    def media_types(self, answer: SeenMessages) -> list[str]:
        return list(self._response_profiles(answer))

    def security(self, calls: SeenCalls) -> list[Json] | None:
        """Return the security requirements, and add the schemes that they name to `schemes`.

        The result is `None` if they are unknown, this version cannot declare them, or a name may be a
        value.
        """
        # A key that some call did without is in no requirement, but the query may still have it.
        keys = sorted(
            {
                credential
                for group in calls.security
                for credential in group.credentials
                if credential.location == "query"
            }
        )
        self.schemes |= {
            self._name_scheme(credential): security_scheme(credential, self._version) for credential in keys
        }
        if (groups := security_alternatives(calls.security)) is None:
            return None
        if not all(self._names.may_write(credential.name) for group in groups for credential in group):
            return None
        schemes = {
            self._name_scheme(credential): security_scheme(credential, self._version)
            for group in groups
            for credential in group
        }
        if not all(schemes.values()):
            return None
        self.schemes |= schemes
        return (
            [{self._name_scheme(credential): [] for credential in group} for group in groups]
            if schemes
            else []
        )

    def _request_profiles(self, request: SeenMessages, method: str) -> dict[str, Profile]:
        return request_profiles(with_media_ranges(request, self._names.may_write), method, self._sent_maps)

    def _response_profiles(self, answer: SeenMessages) -> dict[str, Profile]:
        return response_profiles(with_media_ranges(answer, self._names.may_write), self._returned_maps)

    def _named_fields(self, headers: SeenValues) -> list[tuple[str, Profile, bool]]:
        return _fields(headers._replace(profile=restrict_properties(headers.profile, self._names.may_write)))

    def _content(self, profiles: Mapping[str, Profile], writer: SchemaWriter) -> Json:
        content = {}
        for media_type, profile in profiles.items():
            schema = (writer if is_json_type(media_type) else self._plain).schema(profile)
            if profile is FILE and is_json_type(media_type):
                schema = {
                    "description": _NOT_JSON,
                    "format": "binary",
                }  # A `type` would forbid an empty body.
            content[media_type] = {"schema": schema} if schema else {}
        return content

    def parameter(self, name: str, location: str, profile: Profile, required: bool) -> Json:
        written: Json = {"name": name, "in": location} | ({"required": True} if required else {})
        if not self._is_swagger:
            return written | {"schema": self._plain.schema(profile)}
        written |= {"type": "file"} if profile is FILE else self._plain.schema(profile)
        return written | {"collectionFormat": "multi"} if profile.items else written

    def _header(self, profile: Profile, required: bool) -> Json:
        schema = self._plain.schema(profile)
        return schema if self._is_swagger else ({"required": True} if required else {}) | {"schema": schema}

    def _response_roots(self, operations: Sequence[LearnedOperation]) -> Iterator[tuple[Profile, str]]:
        for operation in operations:
            for status, answer in operation.calls.answers:
                error = "validation error" if status == 422 else "error"
                noun = error if status >= 400 else noun_of_path(operation.template.path)
                yield from _json_roots(self._response_profiles(answer), noun)

    def _request_roots(self, operations: Sequence[LearnedOperation]) -> Iterator[tuple[Profile, str]]:
        for operation in operations:
            profiles = self._request_profiles(operation.calls.request or SeenMessages(), operation.method)
            yield from _json_roots(profiles, noun_of_path(operation.template.path))


def _json_roots(profiles: Mapping[str, Profile], noun: str) -> Iterator[tuple[Profile, str]]:
    return ((profile, noun) for media_type, profile in profiles.items() if is_json_type(media_type))


def _fields(samples: SeenValues) -> list[tuple[str, Profile, bool]]:
    """Return each field's name, its profile, and whether it is required."""
    profile = fields_of(samples.profile)
    required = profile.required if samples.number >= SAMPLES_TO_REQUIRE else ()
    return [(name, field, name in required) for name, field in profile.properties.items()]


def _is_always_sent(request: SeenMessages) -> bool:
    return not request.empty and any(samples.number for _, samples in request.bodies)


def _only_schema(content: Json) -> Json:
    """Return one schema for all media types, since Swagger allows no more."""
    first, *others = schemas = [media.get("schema", {}) for media in content.values()]
    if not_json := [schema for schema in schemas if schema.get("description") == _NOT_JSON]:
        return dict(not_json[0])
    return first if all(schema == first for schema in others) else {}
