"""Builds the facts about a contract as a whole, and the records that it shares with its operations."""

from contextlib import suppress
from typing import Any, cast

from wireproof import Reads, Site, Table, Unknown
from wireproof_plugins.lib.base.json_values import json_type
from wireproof_plugins.lib.contract_facts.records import (
    ContractInfo,
    ContractServer,
    ContractValue,
    JsonType,
    SecurityRequirement,
    SecurityScheme,
)
from wireproof_plugins.lib.contract_facts.subjects import ContractDocument
from wireproof_plugins.lib.http.exchange import scheme_and_host
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.paths import VARIABLE
from wireproof_plugins.lib.openapi.security import SWAGGER_FLOWS
from wireproof_plugins.lib.openapi.servers import servers_of
from wireproof_plugins.lib.schema.nodes import Node

_SCHEME_TYPES = "apiKey", "http", "mutualTLS", "oauth2", "openIdConnect"
_NO_HTTP_URL = Unknown(
    "the server's URL is no HTTP URL, or a variable lacks a default",
    cause="server-url",
    fix="Give the server an http or https URL, and each of its variables a default",
)
_NO_SCHEME = Unknown(
    "a security scheme is not a valid one of the contract's components",
    cause="unread-scheme",
    fix="Define the scheme under components/securitySchemes, or correct it there",
)


def optional_text(value: Any) -> str | None:
    return None if value is None else str(value)


class DocumentBuilder:
    """Builds the `contract_document` subject, and only those of its facts that some rule reads."""

    def __init__(self, contract: Contract, reads: Reads) -> None:
        self._contract, self._version, self._reads = contract, contract.version, reads

    def document(self) -> ContractDocument:
        root = self._version.root
        facts = self._reads.found(
            ContractDocument,
            info=lambda: self._info(root["info"]),
            servers=self._all_servers,
            schemes=lambda: tuple(map(self._scheme, self._version.scheme_definitions().members())),
            extensions=lambda: self.extensions(root),
        )
        return ContractDocument(
            operation="the contract",
            site=(root["info"] if root.get("info") else root).site,
            openapi=str(root.get("openapi") or root.get("swagger")),
            external_docs=optional_text(root["externalDocs"].get("url")),
            tags=tuple(str(tag.get("name")) for tag in root["tags"].items() if tag.get("name") is not None),
            **facts,
        )

    def value(self, node: Node) -> ContractValue:
        value, number = node.value, None
        if (kind := cast(JsonType, json_type(value))) == "number":
            with suppress(OverflowError):
                number = value if isinstance(value, int) else float(value)
        inner = self._reads.found(
            ContractValue,
            items=lambda: tuple(map(self.value, node.items())),
            members=lambda: Table({key: self.value(member) for key, member in node.members().items()}),
        )
        text, boolean = value if kind == "string" else None, value if kind == "boolean" else None
        return ContractValue(kind, text, number, boolean, **inner, site=node.site)

    def extensions(self, *owners: Node) -> Table[ContractValue]:
        """Return the `x-` fields of some objects. If several have one, the first counts."""
        fields = {key: node for owner in owners[::-1] for key, node in owner.members().items()}
        return Table({key: self.value(node) for key, node in fields.items() if key.startswith("x-")})

    def servers(self, path_item: Node, operation: Node) -> tuple[ContractServer, ...]:
        root = self._version.root
        lists = (owner["servers"] for owner in (operation, path_item, root))
        written = next((listed.items() for listed in lists if listed.value), [])
        in_swagger = next((root[key] for key in ("basePath", "host") if root.get(key)), root)
        return tuple(
            _server(server, (written[index] if index < len(written) else in_swagger).site)
            for index, server in enumerate(self._version.servers(path_item, operation))
            if isinstance(server, dict)
        )

    def requirements(self, operation: Operation) -> tuple[SecurityRequirement, ...] | Unknown:
        if not operation.promises.security:
            return ()
        owner = self._version.root if operation.node.get("security") is None else operation.node
        if not (alternatives := owner["security"].items()) or any(
            not isinstance(alternative.value, dict | None) for alternative in alternatives
        ):
            return _NO_SCHEME
        return tuple(
            SecurityRequirement(
                tuple(self._scheme(*asked) for asked in alternative.members().items()), site=alternative.site
            )
            for alternative in alternatives
        )

    def _info(self, info: Node) -> ContractInfo:
        own = (info.get(key) for key in ("title", "description", "version", "termsOfService"))
        contact = (info["contact"].get(key) for key in ("name", "email", "url"))
        title, description, version, terms, name, email, url = map(optional_text, (*own, *contact))
        extensions = self._reads.found(ContractInfo, extensions=lambda: self.extensions(info))
        licence = optional_text(info["license"].get("name"))
        return ContractInfo(title, description, version, terms, name, email, url, licence, **extensions)

    def _all_servers(self) -> tuple[ContractServer, ...]:
        root = self._version.root
        owners = [(root, root), *((found.path_item, found.node) for found in self._contract.operations)]
        return tuple(dict.fromkeys(server for pair in owners for server in self.servers(*pair)))

    def _scheme(self, name: str, asked: Node | None = None) -> SecurityScheme:
        """Return a scheme as it is defined, or as a requirement asks for it."""
        written = self._version.scheme_definitions()[name]
        site, scopes = (
            (asked or written).site,
            tuple(str(scope.value) for scope in asked.items()) if asked else (),
        )
        node = written.resolved() if written.value is not None else _NO_SCHEME
        if isinstance(node, Node) and node.get("type") not in (*_SCHEME_TYPES, "basic"):
            node = _NO_SCHEME
        if isinstance(node, Unknown):
            return SecurityScheme(name, node, node, node, node, scopes, site=site)
        kind = node.get("type")
        flows = {key: flow for key, flow in node["flows"].members().items() if not key.startswith("x-")}
        if isinstance(flow := node.get("flow"), str):  # Swagger's scheme is its own one flow
            flows = {SWAGGER_FLOWS.get(flow, flow): node}
        defined = sorted({scope for flow in flows.values() for scope in flow["scopes"].members()})
        return SecurityScheme(
            name,
            "http" if kind == "basic" else kind,
            {"basic": "basic", "http": str(node.get("scheme")).lower()}.get(kind),
            node.get("in") if kind == "apiKey" and node.get("in") in ("header", "query", "cookie") else None,
            tuple(flows),
            scopes if asked else tuple(defined),
            site=site,
        )


def _server(written: dict[str, Any], site: Site) -> ContractServer:
    url, variables = str(written.get("url") or "/"), written.get("variables")

    def default(name: str) -> str:
        variable = variables.get(name) if isinstance(variables, dict) else None
        return str(variable.get("default", "{}")) if isinstance(variable, dict) else "{}"

    plain = VARIABLE.sub(lambda found: default(found[1]), url)
    if "{}" in plain or not (server := next(iter(servers_of([{"url": plain}])), None)):
        return ContractServer(url, _NO_HTTP_URL, _NO_HTTP_URL, _NO_HTTP_URL, site=site)
    scheme: Any
    scheme, host = scheme_and_host(server.origin)
    return ContractServer(url, scheme or None, host or None, server.base_path, site=site)
