"""Reads what an operation of OpenAPI 3.0 to 3.2 declares into the classes of `model`."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, get_args

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.openapi.lost_fields import (
    as_meant,
    ever_written,
    first_reason,
    lost_fields,
    respelt,
    why_overwritten,
)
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
from wireproof_plugins.lib.openapi.security import read_scheme, read_security
from wireproof_plugins.lib.openapi.specification import kinds_in
from wireproof_plugins.lib.schema.model import Schema, Schemas
from wireproof_plugins.lib.schema.nodes import File, Node, defect

_STATUS = re.compile(r"[1-9](?:[0-9]{2}|[xX]{2})|default|\*")
_NO_RESPONSES = Unknown(
    "the operation declares no responses", cause="no-responses", fix="Add its responses to the contract"
)
STYLE_FIELDS = ("style", "explode", "collectionFormat")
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
            yield defect(f"#{listed.pointer} is not a list", f"not-a-list {listed.pointer}", listed.site)
        for item in listed.items():
            node = item.resolved()
            if (
                item.file.overwritten
                and (lost := why_overwritten(item, node, "$ref", "name", "in")) is not None
            ):
                yield lost  # Most likely a dash is missing, and two parameters have become one.
            is_named = isinstance(node, Unknown) or (
                node.get("name") is not None and isinstance(node.get("in"), str)
            )
            yield (
                node
                if is_named
                else defect(
                    f"#{item.pointer} has no name or no location",
                    f"unnamed-parameter {item.pointer}",
                    item.site,
                )
            )


class OpenApi3:
    """Reads the operations of an OpenAPI 3 contract."""

    ignored_headers: tuple[str, ...] = ("accept", "content-type", "authorization")
    """The header parameters that the specification says to ignore."""
    body_locations: tuple[str, ...] = ()
    """The values of `in` that make a parameter a part of the body."""

    def __init__(self, root: Node, number: str) -> None:
        self.root = root
        self.number = number
        """The version of the specification: `2.0`, `3.0`, `3.1` or `3.2`."""
        self.kinds = kinds_in(number)
        self._lost: dict[tuple[str, File, str], dict[str, Unknown]] = {}
        self._parameters: dict[tuple[File, str, str, Location], Parameter] = {}
        self.schemas = Schemas("2.0" if number == "2.0" else "3.0" if number == "3.0" else "3.1")

    def lost(self, kind: str, node: Node, *fields: str) -> Unknown | None:
        """Return why one of these fields of an object is switched off, if one is."""
        if (lost := self._lost.get(key := (kind, node.file, node.pointer))) is None:
            lost = self._lost[key] = lost_fields(self.kinds[kind], node)
        return first_reason(*map(lost.get, fields)) if lost else None

    def member(self, kind: str, node: Node, field: str) -> Node:
        """Return a field that says where calls go, under its own name or a misspelling of it."""
        return node[respelt(self.kinds[kind], node.value).get(field, field)]

    def _resolved(self, kind: str, written: Node) -> Node | Unknown:
        """Follow an object's `$ref`s, and notice one that is misspelt."""
        node = written.resolved()
        if written.file.overwritten and (lost := why_overwritten(written, node, "$ref")) is not None:
            return lost
        return node if isinstance(node, Unknown) or (lost := self.lost(kind, node, "$ref")) is None else lost

    def _lost_setting(self, operation: Node, field: str) -> Unknown | None:
        """Return why a field that an operation may inherit from the document is switched off, if it is."""
        own = self.lost("operation", operation, field)
        return own if own is not None or field in operation.value else self.lost("document", self.root, field)

    def inherited(self, operation: Node, key: str) -> list[str]:
        """Return the operation's list of strings under `key`, or else the contract's."""
        value = self.root.get(key) if operation.get(key) is None else operation.get(key)
        return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]

    def promises(self, method: str, path_item: Node, operation: Node) -> Promises:
        """Return all that an operation declares: its parameters, body, responses and security."""
        nodes: dict[tuple[str, str], Node] = {}
        unread = first_reason(
            self.lost("operation", operation, "parameters", "$ref"),
            self.lost("path", path_item, "parameters"),
        )
        for node in declared_parameters(path_item, operation):
            if isinstance(node, Unknown):
                unread = node
            elif (location := node.get("in")) in (*get_args(Location), *self.body_locations):
                name = str(node.get("name"))
                nodes[location, name.lower() if location == "header" else name] = node
            else:
                unread = defect(
                    f"#{node.pointer} has the location '{location}'",
                    f"location {node.pointer}",
                    node["in"].site,
                )
        parameters = [
            self.parameter(node, str(node.get("name")), node.get("in"))
            for (location, name), node in sorted(nodes.items())
            if location not in self.body_locations
            and not (location == "header" and name in self.ignored_headers)
        ]
        body = self.request_body(operation, list(nodes.values()), unread)
        if self.schemas.dialect == "3.0" and method in ("GET", "HEAD", "DELETE"):
            body = replace(body, may_be_ignored=True)
        responses = operation["responses"]
        statuses, unread_statuses = _responses_by_status(responses)
        if unread_statuses is _NO_RESPONSES:
            is_demanded = self.number < "3.1" or responses.value is not None
            unread_statuses = first_reason(
                self.lost("operation", operation, "responses"), replace(_NO_RESPONSES, actionable=is_demanded)
            )
        security = self.root["security"] if operation.get("security") is None else operation["security"]
        return Promises(
            parameters=tuple(parameters),
            unread_parameters=unread,
            body=body,
            responses={key: self._response(operation, node) for key, node in statuses.items()},
            unread_responses=unread_statuses,
            responses_site=(responses if responses.value else operation).site,
            security=read_security(security, self._lost_setting(operation, "security"), self.schemes),
            deprecated=operation.get("deprecated") is True,
        )

    def servers(self, path_item: Node, operation: Node) -> list[Any]:
        """Return the Server Objects that apply to an operation."""
        for kind, owner in (("operation", operation), ("path", path_item)):
            if owner is not self.root and (listed := self.member(kind, owner, "servers").value):
                return self._servers_as_meant(listed)
        return self._top_servers

    @cached_property
    def _top_servers(self) -> list[Any]:
        """The servers at the top, with any that a repeated key overwrote, so that calls to them count."""
        listed = self.member("document", self.root, "servers")
        servers = self._servers_as_meant(listed.value)
        for repeat in self.root.file.repeats:
            if (repeat.path, repeat.key) == ((), "servers"):
                servers += self._servers_as_meant(repeat.lost)
            elif len(repeat.path) == 2 and (repeat.path[0], repeat.key) == ("servers", "url"):
                servers.append(
                    {"url": repeat.lost, "variables": listed[repeat.path[1]].get("variables") or {}}
                )
        return servers

    def _servers_as_meant(self, listed: Any) -> list[Any]:
        return (
            [as_meant(self.kinds["server"], server) for server in listed] if isinstance(listed, list) else []
        )

    @cached_property
    def schemes(self) -> dict[str, Scheme]:
        """The contract's security schemes, by name."""
        return {
            name: read_scheme(name, node.resolved())
            for name, node in self.scheme_definitions().members().items()
        }

    def scheme_definitions(self) -> Node:
        return self.root["components"]["securitySchemes"]

    def parameter(self, node: Node, name: str, location: Location) -> Parameter:
        """Return a parameter or a header. One that many operations refer to is read once."""
        if (key := (node.file, node.pointer, name, location)) not in self._parameters:
            self._parameters[key] = self._read_parameter(node, name, location)
        return self._parameters[key]

    def _read_parameter(self, node: Node, name: str, location: Location) -> Parameter:
        kind = "parameter" if node.get("in") else "header"
        content, schema, encoding = (
            self.content(node),
            self.parameter_schema(node),
            self.encoding(node, location),
        )
        if (lost_style := self.lost(kind, node, *STYLE_FIELDS)) is not None and encoding.defect is None:
            encoding = replace(encoding, defect=lost_style)
        if (lost := first_reason(self.lost(kind, node, "schema", "content"), lost_style)) is not None:
            schema = self.schemas.undecided(schema, node, lost)
        return Parameter(
            name,
            location,
            node.site,
            required=self._is_required(kind, node),
            deprecated=node.get("deprecated") is True,
            encoding=encoding,
            schema=schema,
            media=content[0] if content else None,
        )

    def _is_required(self, kind: str, node: Node) -> bool | Unknown:
        lost = self.lost(kind, node, "required")
        return is_required(node) if lost is None else lost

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
            else defect(
                f"'style' is not usable at #{node.pointer}",
                f"keyword style {node.pointer}",
                node["style"].site,
            ),
        )

    def request_body(self, operation: Node, parameters: list[Node], unread: Unknown | None) -> Body:
        """Read the request body. Only Swagger needs `parameters`, and `unread` if one was unreadable."""
        if operation.get("requestBody") is None:
            lost = self.lost("operation", operation, "requestBody")
            return Body(operation.site, ()) if lost is None else Body(operation.site, lost, lost)
        if isinstance(node := self._resolved("body", operation["requestBody"]), Unknown):
            return Body(operation["requestBody"].site, content=node, required=node)
        content = self.content(node) or defect(
            f"#{node.pointer} has no content", f"no-content {node.pointer}", node.site
        )
        return Body(node.site, content, self._is_required("body", node))

    def response_body(self, operation: Node, response: Node) -> Body:
        content, lost = self.content(response), self.lost("response", response, "content")
        return Body(response.site, content if lost is None else lost)

    def content(self, owner: Node) -> tuple[Media, ...]:
        return tuple(self._media(name, node) for name, node in ever_written(owner["content"]).items())

    def _media(self, name: str, written: Node) -> Media:
        if written.value is None and not written.parent.overwritten:
            return Media(name, written.site)
        if isinstance(node := self._resolved("media", written), Unknown):
            return Media(name, written.site, unread=node)
        is_multipart = name.lower().startswith("multipart/")
        encodings = {
            field: self._field_encoding(encoding, is_multipart)
            for field, encoding in node["encoding"].members().items()
        }
        schema, item_schema = self.schemas.optional(node["schema"]), self.schemas.optional(node["itemSchema"])
        lost = first_reason(self.lost("media", node, "schema", "itemSchema"), self._lost_encoding(node))
        if lost is not None and schema is None:
            return Media(name, node.site, None, item_schema, encodings, unread=lost)
        schema = schema if lost is None else self.schemas.undecided(schema, node, lost)
        return Media(name, node.site, schema, item_schema, encodings, has_event_list=self.number >= "3.2")

    def _lost_encoding(self, media: Node) -> Unknown | None:
        """Return why a part of a form's `encoding` is switched off, if one is."""
        found = [self.lost("media", media, "encoding")]
        for encoding in media["encoding"].members().values():
            found.append(self.lost("encoding", encoding, "contentType", "headers", *STYLE_FIELDS))
            headers = encoding["headers"].members().values()
            found += (self.lost("header", header, "$ref", "required", "schema") for header in headers)
        return first_reason(*found)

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
                        Unsupported(
                            "the `content` of a part's header is not checked", cause="part-header-content"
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
        if isinstance(node := self._resolved("response", written), Unknown):
            # It may declare any body and any header, so `*` stands for them and both are unknown.
            return DeclaredResponse(
                written.site, Body(written.site, node), (Parameter("*", "header", written.site, node),)
            )
        lost = self.lost("response", node, "headers")
        headers = [] if lost is None else [Parameter("*", "header", node.site, lost)]
        for name, entry in ever_written(node["headers"]).items():
            if name.lower() != "content-type":
                header = self._resolved("header", entry)
                headers.append(
                    Parameter(name, "header", entry.site, header)
                    if isinstance(header, Unknown)
                    else self.parameter(header, name, "header")
                )
        return DeclaredResponse(written.site, self.response_body(operation, node), tuple(headers))


def is_required(node: Node) -> bool | Unknown:
    required = node.get("required") or False
    return (
        required
        if isinstance(required, bool)
        else defect(
            f"'required' is not usable at #{node.pointer}",
            f"keyword required {node.pointer}",
            node["required"].site,
        )
    )


def _responses_by_status(written: Node) -> tuple[dict[str, Node], Unknown | None]:
    """Return the responses by `200`, `2XX` or `default`, and why there may be others."""
    if isinstance(responses := written.resolved() if written.get("$ref") else written, Unknown):
        return {}, responses
    statuses, unread = {}, None
    for key, node in ever_written(responses).items():
        if _STATUS.fullmatch(key):
            statuses["default" if key in ("default", "*") else key.upper()] = node
        elif not key.startswith("x-"):
            unread = defect(f"#{node.pointer} names no status", f"status-key {node.pointer}", node.site)
    return statuses, unread if statuses else _NO_RESPONSES
