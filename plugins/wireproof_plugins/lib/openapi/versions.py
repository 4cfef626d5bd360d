"""Reads what an operation declares into the classes of `model`, for each version of the specification.

`OpenApi3` reads OpenAPI 3.0 to 3.2. `Swagger2` overrides the parts in which Swagger 2.0 differs.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, get_args

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.openapi.model import (
    Body,
    DeclaredResponse,
    Encoding,
    Location,
    Media,
    Parameter,
    PartHeader,
    Promises,
    Scheme,
)
from wireproof_plugins.lib.schema.model import Schema, Schemas
from wireproof_plugins.lib.schema.nodes import File, Node, defect

_STATUS = re.compile(r"[1-9](?:[0-9]{2}|[xX]{2})|default|\*")
_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|"}
_STYLES = {
    "path": ("simple", "label", "matrix"),
    "query": ("form", "spaceDelimited", "pipeDelimited", "deepObject"),
    "header": ("simple",),
    "cookie": ("form", "cookie"),
}


def declared_parameters(path_item: Node, operation: Node) -> Iterator[Node | Unknown]:
    """Yield the path item's parameters and then the operation's, which override them."""
    for owner in (path_item, operation):
        listed = owner["parameters"]
        if listed.value is not None and not isinstance(listed.value, list):
            yield defect(f"#{listed.pointer} is not a list", f"not-a-list {listed.pointer}")
        for item in listed.items():
            node = item.resolved()
            is_named = isinstance(node, Unknown) or (
                node.get("name") is not None and isinstance(node.get("in"), str)
            )
            yield (
                node
                if is_named
                else defect(
                    f"#{item.pointer} has no name or no location", f"unnamed-parameter {item.pointer}"
                )
            )


class OpenApi3:
    """Reads the operations of an OpenAPI 3 contract."""

    ignored_headers: tuple[str, ...] = ("accept", "content-type", "authorization")
    """The header parameters that the specification says to ignore."""
    body_locations: tuple[str, ...] = ()
    """The values of `in` that make a parameter a part of the body."""

    def __init__(self, root: Node, schemas: Schemas) -> None:
        self.root = root
        self.schemas = schemas

    def promises(self, method: str, path_item: Node, operation: Node) -> Promises:
        """Return all that an operation declares: its parameters, body, responses and security."""
        nodes: dict[tuple[str, str], Node] = {}
        unread = None
        for node in declared_parameters(path_item, operation):
            if isinstance(node, Unknown):
                unread = node
            elif (location := node.get("in")) in (*get_args(Location), *self.body_locations):
                name = str(node.get("name"))
                nodes[location, name.lower() if location == "header" else name] = node
            else:
                unread = defect(f"#{node.pointer} has the location '{location}'", f"location {node.pointer}")
        parameters = [
            self.parameter(node, str(node.get("name")), node.get("in"))
            for (location, name), node in sorted(nodes.items())
            if location not in self.body_locations
            and not (location == "header" and name in self.ignored_headers)
        ]
        body = self.request_body(operation, list(nodes.values()), unread)
        if self.schemas.dialect == "3.0" and method in ("GET", "HEAD", "DELETE"):
            body = replace(body, required=False)  # OpenAPI 3.0 has consumers ignore it for these methods
        responses = operation["responses"]
        statuses, unread_statuses = _responses_by_status(responses)
        security = self.root["security"] if operation.get("security") is None else operation["security"]
        return Promises(
            parameters=tuple(parameters),
            unread_parameters=unread,
            body=body,
            responses={key: self._response(operation, node) for key, node in statuses.items()},
            unread_responses=unread_statuses,
            responses_site=(responses if responses.value else operation).site,
            security=self._security(security),
            deprecated=operation.get("deprecated") is True,
        )

    def servers(self, path_item: Node, operation: Node) -> list[Any]:
        """Return the Server Objects that apply to an operation."""
        listed = operation.get("servers") or path_item.get("servers") or self.root.get("servers")
        return listed if isinstance(listed, list) else []

    @cached_property
    def schemes(self) -> dict[str, Scheme]:
        """The contract's security schemes, by name."""
        return {
            name: _read_scheme(name, node.resolved())
            for name, node in self.scheme_definitions().members().items()
        }

    def scheme_definitions(self) -> Node:
        return self.root["components"]["securitySchemes"]

    def parameter(self, node: Node, name: str, location: Location) -> Parameter:
        content = self.content(node)
        return Parameter(
            name,
            location,
            node.site,
            required=is_required(node),
            deprecated=node.get("deprecated") is True,
            encoding=self.encoding(node, location),
            schema=self.parameter_schema(node),
            media=content[0] if content else None,
        )

    def parameter_schema(self, node: Node) -> Schema | None:
        return self.schemas.optional(node["schema"])

    def encoding(self, node: Node, location: str) -> Encoding:
        styles = _STYLES.get(location, ("form",))
        style = node.get("style") if node.get("style") in styles else styles[0]
        explode = (
            node.get("explode") if isinstance(node.get("explode"), bool) else style in ("form", "cookie")
        )
        is_usable = node.get("style") in (None, style)
        return Encoding(
            style,
            explode,
            _DELIMITERS.get(style, ","),
            allow_reserved=node.get("allowReserved") is True,
            allow_empty=node.get("allowEmptyValue") is True,
            defect=None
            if is_usable
            else defect(f"'style' is not usable at #{node.pointer}", f"keyword style {node.pointer}"),
        )

    def request_body(self, operation: Node, parameters: list[Node], unread: Unknown | None) -> Body:
        """Read the request body. Only Swagger needs `parameters`, and `unread` if one was unreadable."""
        if operation.get("requestBody") is None:
            return Body(operation.site, ())
        if isinstance(node := operation["requestBody"].resolved(), Unknown):
            return Body(operation["requestBody"].site, content=node, required=node)
        content = self.content(node) or defect(
            f"#{node.pointer} has no content", f"no-content {node.pointer}"
        )
        return Body(node.site, content, is_required(node))

    def response_body(self, operation: Node, response: Node) -> Body:
        return Body(response.site, self.content(response))

    def content(self, owner: Node) -> tuple[Media, ...]:
        return tuple(self._media(name, node) for name, node in owner["content"].members().items())

    def _media(self, name: str, written: Node) -> Media:
        if written.value is None:
            return Media(name, written.site)
        if isinstance(node := written.resolved(), Unknown):
            return Media(name, written.site, unread=node)
        is_multipart = name.lower().startswith("multipart/")
        encodings = {
            field: self._field_encoding(encoding, is_multipart)
            for field, encoding in node["encoding"].members().items()
        }
        schema, item_schema = self.schemas.optional(node["schema"]), self.schemas.optional(node["itemSchema"])
        return Media(name, node.site, schema, item_schema, encodings)

    def _field_encoding(self, node: Node, is_multipart: bool) -> Encoding:
        # Any style keyword overrides `contentType`. The exception is the default style in multipart, which
        # generators write beside every part.
        by_media_type = self._unstyled_encoding(node)
        if all(node.get(key) is None for key in ("style", "explode", "allowReserved")):
            return by_media_type
        styled = self.encoding(node, "query")
        if is_multipart and styled.style == "form" and styled.explode:
            return by_media_type
        # OpenAPI 3.0 says to ignore a part's style, but some clients use it, so both readings are kept.
        is_ignored = is_multipart and self.schemas.dialect == "3.0"
        return replace(styled, unstyled=by_media_type) if is_ignored else styled

    def _unstyled_encoding(self, node: Node) -> Encoding:
        required, schemas = list[str](), list[PartHeader]()
        for spelled, written in node["headers"].members().items():
            if (name := spelled.lower()) == "content-type":
                continue
            if isinstance(header := written.resolved(), Unknown):
                schemas.append(PartHeader(name, header))
                continue
            if header.get("required") is True:
                required.append(name)
            if schema := self.schemas.optional(header["schema"]):
                schemas.append(PartHeader(name, schema, header.get("explode") is True))
            elif header.get("content"):
                schemas.append(
                    PartHeader(
                        name,
                        Unknown(
                            "the `content` of a part's header is not judged", cause="part-header-content"
                        ),
                    )
                )
        return Encoding(
            style="",
            media_types=tuple(filter(None, map(str.strip, str(node.get("contentType") or "").split(",")))),
            required_headers=tuple(required),
            header_schemas=tuple(schemas),
        )

    def _response(self, operation: Node, written: Node) -> DeclaredResponse:
        if isinstance(node := written.resolved(), Unknown):
            # It may declare any body and any header, so `*` stands for them and both are unknown.
            return DeclaredResponse(
                written.site, Body(written.site, node), (Parameter("*", "header", written.site, node),)
            )
        headers = []
        for name, entry in node["headers"].members().items():
            if name.lower() != "content-type":
                header = entry.resolved()
                headers.append(
                    Parameter(name, "header", entry.site, header)
                    if isinstance(header, Unknown)
                    else self.parameter(header, name, "header")
                )
        return DeclaredResponse(written.site, self.response_body(operation, node), tuple(headers))

    def _security(self, security: Node) -> tuple[tuple[Scheme, ...], ...]:
        listed = security.value or []
        if not (isinstance(listed, list) and all(isinstance(entry, dict | None) for entry in listed)):
            return (
                (
                    Scheme(
                        "security",
                        defect(
                            f"#{security.pointer} is not a list of objects", f"not-a-list {security.pointer}"
                        ),
                    ),
                ),
            )
        return tuple(
            tuple(self._scheme_named(name, security.file) for name in alternative.members())
            for alternative in security.items()
        )

    def _scheme_named(self, name: str, file: File) -> Scheme:
        """Look up a security scheme. Since OpenAPI 3.2, a name that is not a component's is a URI."""
        if name in self.schemes:
            return self.schemes[name]
        if "#" in name or "/" in name or name.endswith((".json", ".yaml", ".yml")):
            target = file.follow(name)
            return _read_scheme(name, target if isinstance(target, Unknown) else target.resolved())
        return Scheme(
            name, defect(f"the security scheme '{name}' is not defined", f"undefined-scheme {name}")
        )


def is_required(node: Node) -> bool | Unknown:
    required = node.get("required") or False
    return (
        required
        if isinstance(required, bool)
        else defect(f"'required' is not usable at #{node.pointer}", f"keyword required {node.pointer}")
    )


def _responses_by_status(written: Node) -> tuple[dict[str, Node], Unknown | None]:
    """Return the responses by `200`, `2XX` or `default`, and why there may be others."""
    if isinstance(responses := written.resolved() if written.get("$ref") else written, Unknown):
        return {}, responses
    statuses, unread = {}, None
    for key, node in responses.members().items():
        if _STATUS.fullmatch(key):
            statuses["default" if key in ("default", "*") else key.upper()] = node
        elif not key.startswith("x-"):
            unread = defect(f"#{node.pointer} names no status", f"status-key {node.pointer}")
    return statuses, unread if statuses else Unknown(
        "the operation declares no responses", cause="no-responses"
    )


def _read_scheme(name: str, node: Node | Unknown) -> Scheme:
    if isinstance(node, Unknown):
        return Scheme(name, node)
    match node.value:
        case {"type": "apiKey", "in": "header" | "query" | "cookie" as location, "name": str(key)}:
            return Scheme(name, location, key)
        case {"type": "http", "scheme": str(scheme)} | {"type": "basic" as scheme}:
            return Scheme(name, "authorization", scheme.lower())
        case {"type": "oauth2" | "openIdConnect"}:
            return Scheme(name, "authorization", "bearer", is_oauth=True)
        case {"type": "mutualTLS"}:
            return Scheme(
                name, Unknown("a capture does not show client certificates", cause="client-certificate")
            )
    return Scheme(name, defect(f"the security scheme '{name}' is not valid", f"invalid-scheme {name}"))


_FORMS = ["application/x-www-form-urlencoded", "multipart/form-data"]


class Swagger2(OpenApi3):
    """Reads the operations of a Swagger 2.0 contract."""

    ignored_headers = ()
    body_locations = ("body", "formData")

    def servers(self, path_item: Node, operation: Node) -> list[Any]:
        host, base = self.root.get("host"), "/" + str(self.root.get("basePath") or "").lstrip("/")
        schemes = [f"{scheme}:" for scheme in self._inherited(operation, "schemes")] or [""]
        return [{"url": f"{scheme}//{host}{base}" if host else base} for scheme in schemes]

    def scheme_definitions(self) -> Node:
        return self.root["securityDefinitions"]

    def parameter_schema(self, node: Node) -> Schema:
        """A parameter is its own schema, though some contracts nest one as OpenAPI 3 does."""
        return self.schemas.optional(node["schema"]) or self.schemas.at(node)

    def encoding(self, node: Node, location: str) -> Encoding:
        if node.get("schema") is not None:
            return super().encoding(node, "query" if location == "formData" else location)
        style = "simple" if location in ("path", "header") else "form"
        may_be_empty = location in ("query", "formData") and node.get("type") != "file"
        forbids_empty = may_be_empty and node.get("allowEmptyValue") is False
        return Encoding(
            style,
            node.get("collectionFormat") == "multi",
            self.schemas.at(node).delimiter or ",",
            allow_empty=node.get("allowEmptyValue") is True,
            empty_forbidden_at=node["allowEmptyValue"].site if forbids_empty else None,
        )

    def request_body(self, operation: Node, parameters: list[Node], unread: Unknown | None) -> Body:
        """Build the body from the `in: body` parameter, or else from the `in: formData` ones."""
        fields = {str(node.get("name")): node for node in parameters if node.get("in") == "formData"}
        if bodies := [node for node in parameters if node.get("in") == "body"]:
            body = bodies[-1]
            schema = self.schemas.optional(body["schema"])
            content = self._content(operation, "consumes", Media("*/*", body.site, schema))
            return Body(body.site, content, is_required(body))
        if not fields:
            return Body(operation.site, ()) if unread is None else Body(operation.site, unread, unread)
        required = [name for name, node in fields.items() if node.get("required") is True]
        schema = self.schemas.of_fields(
            operation, {name: self.parameter_schema(node) for name, node in fields.items()}, required
        )
        encodings = {name: self.encoding(node, "formData") for name, node in fields.items()}
        forms = tuple(
            Media(name, operation.site, schema, None, encodings, is_assumed=True) for name in _FORMS
        )
        content = self._content(operation, "consumes", forms[0])
        # Fields can only travel in a form, so a `consumes` that names none is not about them.
        if not any(
            form in media.name.lower() and not media.is_assumed for media in content for form in _FORMS
        ):
            content = forms
        return Body(operation.site, content, bool(required))

    def response_body(self, operation: Node, response: Node) -> Body:
        schema = self.schemas.optional(response["schema"])
        content = self._content(operation, "produces", Media("*/*", response.site, schema)) if schema else ()
        return Body(response.site, content)

    def _content(self, operation: Node, key: str, assumed: Media) -> tuple[Media, ...]:
        """Return a copy of `assumed` for each media type under `consumes` or `produces`, which is `key`."""
        site = (self.root if operation.get(key) is None else operation)[key].site
        listed = self._inherited(operation, key)
        content = tuple(replace(assumed, name=name, named_at=site, is_assumed=False) for name in listed)
        return content or (replace(assumed, is_assumed=True),)

    def _inherited(self, operation: Node, key: str) -> list[str]:
        """Return the operation's list of strings under `key`, or else the contract's."""
        value = self.root.get(key) if operation.get(key) is None else operation.get(key)
        return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
