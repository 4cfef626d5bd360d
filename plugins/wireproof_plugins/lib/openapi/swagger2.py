"""Reads what a Swagger 2.0 operation declares. It overrides the parts that differ from OpenAPI 3."""

from functools import cached_property
from typing import Any

from msgspec.structs import replace

from wireproof import Unknown
from wireproof_plugins.lib.http.syntax import FORMS
from wireproof_plugins.lib.openapi.lost_fields import as_meant, first_reason
from wireproof_plugins.lib.openapi.model import (
    Body,
    Encoding,
    Media,
)
from wireproof_plugins.lib.openapi.openapi3 import STYLE_FIELDS, OpenApi3
from wireproof_plugins.lib.openapi.specification import SCHEMA_KEYWORDS
from wireproof_plugins.lib.schema.dialects import ContractDefect
from wireproof_plugins.lib.schema.model import Schema
from wireproof_plugins.lib.schema.nodes import Node, switched_off


class Swagger2(OpenApi3):
    """Reads the operations of a Swagger 2.0 contract."""

    ignored_headers = ()
    body_locations = ("body", "formData")

    def servers(self, path_item: Node, operation: Node) -> list[Any]:
        host, base = self._top.get("host"), "/" + str(self._top.get("basePath") or "").lstrip("/")
        schemes = [f"{scheme}:" for scheme in self.inherited(operation, "schemes")] or [""]
        return [{"url": f"{scheme}//{host}{base}" if host else base} for scheme in schemes]

    @cached_property
    def _top(self) -> dict[str, Any]:
        return dict(as_meant(self.kinds["document"], self.root.value))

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
            lost = self.lost("parameter", body, "schema")
            if lost is None and schema is None and not SCHEMA_KEYWORDS.isdisjoint(body.value):
                lost = switched_off(body["in"], "the keywords of a body belong under 'schema'")
            content = self._content(operation, "consumes", Media("*/*", body.site, schema, unread=lost))
            return Body(
                body.site,
                self._unless_lost(operation, "consumes", content),
                self._is_required("parameter", body),
            )
        if not fields:
            return Body(operation.site, ()) if unread is None else Body(operation.site, unread, unread)
        required = [name for name, node in fields.items() if node.get("required") is True]
        schema = self.schemas.of_fields(
            operation, {name: self.parameter_schema(node) for name, node in fields.items()}, required
        )
        unknowns = (self.lost("parameter", node, "required", *STYLE_FIELDS) for node in fields.values())
        if (lost := first_reason(*unknowns)) is not None:
            schema.defects.append(ContractDefect(lost))
        encodings = {name: self.encoding(node, "formData") for name, node in fields.items()}
        forms = tuple(Media(name, operation.site, schema, None, encodings, is_assumed=True) for name in FORMS)
        content = self._content(operation, "consumes", forms[0])
        # Fields can only travel in a form, so a `consumes` that names none is not about them.
        if not any(
            form in media.name.lower() and not media.is_assumed for media in content for form in FORMS
        ):
            content = forms
        return Body(
            operation.site,
            self._unless_lost(operation, "consumes", content),
            bool(required) or (False if lost is None else lost),
        )

    def response_body(self, operation: Node, response: Node) -> Body:
        if not (schema := self.schemas.optional(response["schema"])):
            lost = self.lost("response", response, "schema")
            return Body(response.site, () if lost is None else lost)
        content = self._content(operation, "produces", Media("*/*", response.site, schema))
        return Body(response.site, self._unless_lost(operation, "produces", content))

    def _unless_lost(
        self, operation: Node, key: str, content: tuple[Media, ...]
    ) -> tuple[Media, ...] | Unknown:
        """Return the media types, unless `consumes` or `produces`, which is `key`, is misspelt."""
        lost = self._lost_setting(operation, key)
        return content if lost is None else lost

    def _content(self, operation: Node, key: str, assumed: Media) -> tuple[Media, ...]:
        """Return a copy of `assumed` for each media type under `consumes` or `produces`, which is `key`."""
        site = (self.root if operation.get(key) is None else operation)[key].site
        listed = self.inherited(operation, key)
        content = tuple(replace(assumed, name=name, named_at=site, is_assumed=False) for name in listed)
        return content or (replace(assumed, is_assumed=True),)
