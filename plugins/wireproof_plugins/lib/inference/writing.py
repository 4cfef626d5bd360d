"""Writes learned operations, or their parts, in the style of Swagger 2.0 or OpenAPI 3.0 to 3.2."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, reduce
from http.client import responses as phrases

from wireproof_plugins.lib.base.english import subject_of
from wireproof_plugins.lib.http.streaming import splitter_of
from wireproof_plugins.lib.inference.calls import SAMPLES_TO_REQUIRE, SeenCalls, SeenMessages, SeenValues
from wireproof_plugins.lib.inference.contents import ANY_TYPE, is_form
from wireproof_plugins.lib.inference.learner import LearnedOperation
from wireproof_plugins.lib.inference.names import NameEvidence
from wireproof_plugins.lib.inference.profiles import ANYTHING, NOTHING, Profile, joined
from wireproof_plugins.lib.inference.schemas import Components, Json, SchemaWriter, map_finder, with_only
from wireproof_plugins.lib.inference.security import SeenCredential, alternatives, scheme, scheme_name
from wireproof_plugins.lib.inference.values import FILE, STRING, as_text
from wireproof_plugins.lib.openapi.media import is_json_type

MarkMaps = Callable[[Profile], Profile]


def request_profiles(request: SeenMessages, method: str, mark_maps: MarkMaps) -> dict[str, Profile]:
    """What clients happened to send is no rule, until it has been seen often. A PATCH never has one."""

    def settled(samples: SeenValues) -> Profile:
        found = mark_maps(samples.profile)
        return found if samples.number >= SAMPLES_TO_REQUIRE and method != "PATCH" else all_optional(found)

    return dict(_profiles(request, ((name, settled(samples)) for name, samples in request.bodies)))


def response_profiles(answer: SeenMessages, mark_maps: MarkMaps) -> dict[str, Profile]:
    found = dict(_profiles(answer, ((name, mark_maps(samples.profile)) for name, samples in answer.bodies)))
    if answer.empty and found and all(map(is_json_type, found)):
        # A schema for JSON demands a body, unless another media type is open to the answer.
        found |= {ANY_TYPE: NOTHING} if answer.empty - found.keys() else {}
    return found | {
        name: NOTHING
        for name in answer.empty & found.keys()
        if is_json_type(name) and name not in answer.garbled
    }


def words_of_media_type(media_type: str) -> list[str]:
    return [word for word in re.findall(r"[^/.+*]+", media_type) if not word.isdecimal()]


def with_media_ranges(messages: SeenMessages, may_write: Callable[[str], bool]) -> SeenMessages:
    """With a range, such as `application/*`, in place of each media type that may hold a value."""

    def written(media_type: str) -> str:
        choices = media_type, f"{media_type.partition('/')[0]}/*", ANY_TYPE
        return next(choice for choice in choices if all(map(may_write, words_of_media_type(choice))))

    garbled, empty = (frozenset(map(written, names)) for names in (messages.garbled, messages.empty))
    bodies = (SeenMessages(bodies=((written(name), samples),)) for name, samples in messages.bodies)
    return reduce(SeenMessages.join, bodies, SeenMessages(messages.headers, (), garbled, empty))


def fields_of(found: Profile) -> Profile:
    """A query, form or header section, whose values are text."""
    properties = {name: as_text(each) for name, each in found.properties.items()}
    return found.but(properties=properties, others=found.others and as_text(found.others))


def _profiles(messages: SeenMessages, bodies: Iterable[tuple[str, Profile]]) -> Iterator[tuple[str, Profile]]:
    for media_type, found in bodies:
        if media_type == ANY_TYPE and len(messages.bodies) > 1:
            continue  # the type that went unrecorded is most likely one of the others
        if media_type in messages.garbled:
            yield media_type, FILE
        elif is_json_type(media_type):
            yield media_type, found
        elif is_form(media_type):
            yield media_type, NOTHING if found is ANYTHING else fields_of(found)
        elif "*" in media_type or media_type.endswith(("xml", "yaml")) or splitter_of(media_type):
            yield media_type, NOTHING
        else:
            yield media_type, STRING if media_type.startswith("text/") else FILE


@lru_cache(4096)
def all_optional(found: Profile) -> Profile:
    return found.but(
        required=(),
        items=found.items and all_optional(found.items),
        properties={name: all_optional(each) for name, each in found.properties.items()},
        others=found.others and all_optional(found.others),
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
    def __init__(
        self,
        version: str,
        names: NameEvidence,
        shared_by: Sequence[LearnedOperation] = (),
        name_scheme: Callable[[SeenCredential], str] = scheme_name,
    ) -> None:
        """A shape that recurs in `shared_by` is a `$ref` into `schemas()`. All else is written in place."""
        self._version, self._is_swagger = version, version.startswith("2")
        self._names, self._name_scheme = names, name_scheme
        self._sent_maps = map_finder(names.may_be_data, names.keys_of, names.may_write)
        # Many servers take keys in any case, so only an answer's spelling tells.
        self._returned_maps = map_finder(
            lambda key: names.may_be_data(key) or names.is_out_of_style(key), names.keys_of, names.may_write
        )
        returned = Components(self._answer_roots(shared_by))
        sent = Components(self._request_roots(shared_by), "Input", (each.name for each in returned.named()))
        self._returned, self._sent = SchemaWriter(version, returned), SchemaWriter(version, sent)
        self._plain = SchemaWriter(version)
        self.schemes: Json = {}
        """The security schemes that the operations written so far name."""

    def schemas(self) -> Json:
        return dict(sorted((self._returned.definitions() | self._sent.definitions()).items()))

    def operation(self, method: str, calls: SeenCalls) -> Json:
        """The Operation Object, without the parameters of its path."""
        request = calls.request or SeenMessages()
        written: Json = {"parameters": self.parameters(calls)}
        if self._is_swagger:
            written["consumes"] = list(self._request_profiles(request, method))
            written["produces"] = sorted(
                {name for _, each in calls.answers for name in self.media_types(each)}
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
        """For the operations of one path."""
        template, written = operations[0].template, []
        for name in template.variables:
            found = as_text(joined(each.variables[name] for each in operations))
            spans = name in template.spanning
            parameter = self.parameter(name, "path", STRING if spans else found, True)
            written.append(parameter | {"x-multi-segment": True} if spans else parameter)
        return written

    def parameters(self, calls: SeenCalls) -> list[Json]:
        """Those of the query and the headers."""
        # `?alice` is a value, though it stands where a name does.
        query = with_only(calls.query.profile, lambda key: key in calls.valued and self._names.may_write(key))
        written = [
            self.parameter(name, "query", found, required and not _HAS_A_DEFAULT.fullmatch(name))
            for name, found, required in _fields(calls.query._replace(profile=query))
        ]
        if query.others and not self._is_swagger:
            anything = {"type": "object", "additionalProperties": True}
            note = "Keys that may be data."
            written.append({"name": "otherKeys", "in": "query", "description": note, "schema": anything})
        headers = self._named_fields(calls.request.headers) if calls.request else ()
        return written + [
            self.parameter(name.title(), "header", found, required) for name, found, required in headers
        ]

    def request_body(self, method: str, request: SeenMessages) -> Json:
        """OpenAPI 3's Request Body Object; empty if no body was sent."""
        content = self._content(self._request_profiles(request, method), self._sent)
        return content and ({"required": True} if _is_always_sent(request) else {}) | {"content": content}

    def body_parameters(self, method: str, request: SeenMessages) -> list[Json]:
        """Swagger's `body` parameter, or its `formData` ones."""
        profiles = self._request_profiles(request, method)
        form = fields_of(joined(profiles.values()))
        if form.properties and all(map(is_form, profiles)):
            needed = form.required if _is_always_sent(request) else ()
            return [
                self.parameter(name, "formData", each, name in needed)
                for name, each in form.properties.items()
            ]
        body = {"name": "body", "in": "body"} | ({"required": True} if _is_always_sent(request) else {})
        return [body | {"schema": _only_schema(self._content(profiles, self._sent))}] if profiles else []

    def response(self, status: int, answer: SeenMessages) -> Json:
        """The Response Object. In Swagger, the operation's `produces` must have `media_types(answer)`."""
        written: Json = {"description": _PHRASES.get(status, f"Status {status}")}
        if headers := self._named_fields(answer.headers):
            written["headers"] = {
                name.title(): self._header(found, required) for name, found, required in headers
            }
        if content := self._content(self._response_profiles(answer), self._returned):
            written |= {"schema": _only_schema(content)} if self._is_swagger else {"content": content}
        return written

    def media_types(self, answer: SeenMessages) -> list[str]:
        return list(self._response_profiles(answer))

    def security(self, calls: SeenCalls) -> list[Json] | None:
        """`None` if it is not known, this version cannot say it, or a name in it may be a value."""
        # A key that some call did without is in no requirement, but the query may still have it.
        keys = sorted(
            {each for one in calls.security for each in one.credentials if each.location == "query"}
        )
        self.schemes |= {self._name_scheme(each): scheme(each, self._version) for each in keys}
        if (found := alternatives(calls.security)) is None:
            return None
        if not all(self._names.may_write(credential.name) for one in found for credential in one):
            return None
        schemes = {self._name_scheme(each): scheme(each, self._version) for one in found for each in one}
        if not all(schemes.values()):
            return None
        self.schemes |= schemes
        return [{self._name_scheme(each): [] for each in one} for one in found] if schemes else []

    def _request_profiles(self, request: SeenMessages, method: str) -> dict[str, Profile]:
        return request_profiles(with_media_ranges(request, self._names.may_write), method, self._sent_maps)

    def _response_profiles(self, answer: SeenMessages) -> dict[str, Profile]:
        return response_profiles(with_media_ranges(answer, self._names.may_write), self._returned_maps)

    def _named_fields(self, headers: SeenValues) -> list[tuple[str, Profile, bool]]:
        return _fields(headers._replace(profile=with_only(headers.profile, self._names.may_write)))

    def _content(self, profiles: Mapping[str, Profile], writer: SchemaWriter) -> Json:
        content = {}
        for media_type, found in profiles.items():
            schema = (writer if is_json_type(media_type) else self._plain).schema(found)
            if found is FILE and is_json_type(media_type):
                schema = {"description": _NOT_JSON, "format": "binary"}  # with a type, none could be empty
            content[media_type] = {"schema": schema} if schema else {}
        return content

    def parameter(self, name: str, location: str, found: Profile, required: bool) -> Json:
        written: Json = {"name": name, "in": location} | ({"required": True} if required else {})
        if not self._is_swagger:
            return written | {"schema": self._plain.schema(found)}
        written |= {"type": "file"} if found is FILE else self._plain.schema(found)
        return written | {"collectionFormat": "multi"} if found.items else written

    def _header(self, found: Profile, required: bool) -> Json:
        schema = self._plain.schema(found)
        return schema if self._is_swagger else ({"required": True} if required else {}) | {"schema": schema}

    def _answer_roots(self, operations: Sequence[LearnedOperation]) -> Iterator[tuple[Profile, str]]:
        for operation in operations:
            for status, answer in operation.calls.answers:
                error = "validation error" if status == 422 else "error"
                noun = error if status >= 400 else subject_of(operation.template.path)
                yield from _roots(self._response_profiles(answer), noun)

    def _request_roots(self, operations: Sequence[LearnedOperation]) -> Iterator[tuple[Profile, str]]:
        for each in operations:
            profiles = self._request_profiles(each.calls.request or SeenMessages(), each.method)
            yield from _roots(profiles, subject_of(each.template.path))


def _roots(profiles: Mapping[str, Profile], noun: str) -> Iterator[tuple[Profile, str]]:
    return ((found, noun) for media_type, found in profiles.items() if is_json_type(media_type))


def _fields(samples: SeenValues) -> list[tuple[str, Profile, bool]]:
    """Each name, its profile, and whether it is required."""
    found = fields_of(samples.profile)
    required = found.required if samples.number >= SAMPLES_TO_REQUIRE else ()
    return [(name, each, name in required) for name, each in found.properties.items()]


def _is_always_sent(request: SeenMessages) -> bool:
    return not request.empty and any(samples.number for _, samples in request.bodies)


def _only_schema(content: Json) -> Json:
    """Swagger has one schema for all media types."""
    first, *others = schemas = [media.get("schema", {}) for media in content.values()]
    if garbled := [each for each in schemas if each.get("description") == _NOT_JSON]:
        return dict(garbled[0])
    return first if all(each == first for each in others) else {}
