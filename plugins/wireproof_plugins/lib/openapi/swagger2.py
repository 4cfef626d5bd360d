"""Where Swagger 2.0 differs from OpenAPI 3."""

from typing import Any

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.openapi.model import Body, Encoding, Media
from wireproof_plugins.lib.openapi.operations import OpenApi3, is_required
from wireproof_plugins.lib.schema.dialect import Schema
from wireproof_plugins.lib.schema.nodes import Node

_FORMS = ["application/x-www-form-urlencoded", "multipart/form-data"]


class Swagger2(OpenApi3):
    ignored_headers = ()
    body_locations = ("body", "formData")

    def servers(self, path_item: Node, operation: Node) -> list[Any]:
        host, base = self.root.get("host"), "/" + str(self.root.get("basePath") or "").lstrip("/")
        schemes = [f"{scheme}:" for scheme in self._inherited(operation, "schemes")] or [""]
        return [{"url": f"{scheme}//{host}{base}" if host else base} for scheme in schemes]

    def scheme_definitions(self) -> Node:
        return self.root["securityDefinitions"]

    def parameter_schema(self, node: Node) -> Schema:
        """The parameter is its own schema, though some contracts nest one as OpenAPI 3 does."""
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
        if not any(form in each.name.lower() and not each.is_assumed for each in content for form in _FORMS):
            content = forms
        return Body(operation.site, content, bool(required))

    def response_body(self, operation: Node, response: Node) -> Body:
        schema = self.schemas.optional(response["schema"])
        content = self._content(operation, "produces", Media("*/*", response.site, schema)) if schema else ()
        return Body(response.site, content)

    def _content(self, operation: Node, key: str, assumed: Media) -> tuple[Media, ...]:
        site = (self.root if operation.get(key) is None else operation)[key].site
        listed = self._inherited(operation, key)
        content = tuple(replace(assumed, name=name, named_at=site, is_assumed=False) for name in listed)
        return content or (replace(assumed, is_assumed=True),)

    def _inherited(self, operation: Node, key: str) -> list[str]:
        value = self.root.get(key) if operation.get(key) is None else operation.get(key)
        return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
