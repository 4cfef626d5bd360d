"""Builds subjects from the operations, parameters, responses and properties of a contract, for rules of
style.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from wireproof import Reads, Site, Subject, Unknown
from wireproof_plugins.lib.contract_facts.document import DocumentBuilder, optional_text
from wireproof_plugins.lib.contract_facts.objects import ContractObject
from wireproof_plugins.lib.contract_facts.records import SecurityRequirement
from wireproof_plugins.lib.contract_facts.schemas import SchemaBuilder, keyword_node
from wireproof_plugins.lib.contract_facts.subjects import (
    ContractOperation,
    ContractParameter,
    ContractProperty,
    ContractResponse,
)
from wireproof_plugins.lib.openapi.contract import Contract, Operation
from wireproof_plugins.lib.openapi.model import Body
from wireproof_plugins.lib.openapi.routes import Route
from wireproof_plugins.lib.openapi.routing import Router
from wireproof_plugins.lib.openapi.site_names import name_of
from wireproof_plugins.lib.schema.model import in_place
from wireproof_plugins.lib.schema.nodes import Node

_NO_RIVALS: dict[str, Any] = {"twins": (), "path_twins": (), "namesakes": ()}


class DeclarationBuilder:
    def __init__(self, contract: Contract, entries: Sequence[ContractObject], reads: Reads) -> None:
        self._contract, self._entries, self._reads = contract, entries, reads
        self._operations = [operation for operation in contract.operations if operation.unread is None]
        self.document = DocumentBuilder(contract, reads)
        self.schemas = SchemaBuilder(self.document, reads)

    def operations(self) -> Iterator[Subject]:
        return map(self.operation, self._operations)

    def operation(self, operation: Operation) -> ContractOperation:
        node, promises = operation.node, operation.promises
        in_path = tuple(parameter.name for parameter in promises.parameters if parameter.location == "path")
        return ContractOperation(
            operation=operation.name,
            site=node.site,
            method=operation.method,
            path=operation.path,
            operation_id=optional_text(node.get("operationId")),
            summary=optional_text(node.get("summary")),
            description=optional_text(node.get("description")),
            tags=tuple(str(tag.value) for tag in node["tags"].items()),
            deprecated=promises.deprecated,
            statuses=tuple(promises.responses),
            request_media_types=_media_types(promises.body),
            security=tuple(" + ".join(scheme.name for scheme in schemes) for schemes in promises.security),
            path_variables=_variables(operation, in_path),
            path_parameters=in_path if promises.unread_parameters is None else promises.unread_parameters,
            external_docs=optional_text(node["externalDocs"].get("url")),
            **self._rivals.get(operation, _NO_RIVALS),
            **self._reads.found(
                ContractOperation,
                servers=lambda: self.document.servers(operation.path_item, node),
                requirements=lambda: self.document.requirements(operation),
                scopes=lambda: _scopes(self.document.requirements(operation)),
                extensions=lambda: self.document.extensions(node, operation.path_item),
            ),
        )

    @cached_property
    def _nodes(self) -> dict[Site, Node]:
        return {entry.node.site: entry.node for entry in self._entries}

    @cached_property
    def _rivals(self) -> dict[Operation, dict[str, Any]]:
        """The facts that compare each operation with those before it."""
        twins, path_twins = _ambiguous_routes(self._contract)
        named: dict[str | None, list[str]] = {}
        rivals = {}
        for operation in self._operations:
            namesakes = named.setdefault(identifier := optional_text(operation.node.get("operationId")), [])
            rivals[operation] = {
                "twins": tuple(sorted(twins.get(operation.name, ()))),
                "path_twins": tuple(sorted(path_twins.pop(operation.path, ()))),
                "namesakes": tuple(namesakes) if identifier else (),
            }
            namesakes.append(operation.name)
        return rivals

    def parameters(self) -> Iterator[Subject]:
        for operation in self._operations:
            for parameter in operation.promises.parameters:
                schema = parameter.media.schema if parameter.media else parameter.schema
                yield ContractParameter(
                    operation=operation.name,
                    site=parameter.site,
                    name=parameter.name,
                    location=parameter.location,
                    required=parameter.required,
                    deprecated=parameter.deprecated,
                    description=self._description(parameter),
                    **self.schemas.typed(ContractParameter, schema, *self._written(parameter)),
                )

    def responses(self) -> Iterator[Subject]:
        for operation in self._operations:
            for status, response in operation.promises.responses.items():
                yield ContractResponse(
                    operation=operation.name,
                    site=response.listed_at,
                    method=operation.method,
                    status=status,
                    description=self._description(response.body),
                    media_types=_media_types(response.body),
                    headers=tuple(header.name.lower() for header in response.headers),
                    **self._reads.found(
                        ContractResponse,
                        extensions=partial(self.document.extensions, *self._written(response.body)),
                    ),
                )

    def properties(self) -> Iterator[Subject]:
        for entry in self._entries:
            schema = entry.schema
            listed = schema.parts.get("properties", {}) if schema else {}
            beside = in_place([schema], certain=True) if listed else ()
            required = {name for applied in beside for name in applied.assertions.get("required", ())}
            for name, member in listed.items():
                yield ContractProperty(
                    operation=entry.owner,
                    site=member.node.site,
                    name=name,
                    path=name_of(member.node.site).path.removeprefix("."),
                    required=name in required,
                    deprecated=keyword_node(member, "deprecated").value is True,
                    description=optional_text(keyword_node(member, "description").value),
                    read_only=keyword_node(member, "readOnly").value is True,
                    write_only=keyword_node(member, "writeOnly").value is True,
                    **self.schemas.typed(ContractProperty, member),
                )

    def _description(self, owner: Any) -> str | None:
        return next((optional_text(node.get("description")) for node in self._written(owner)), None)

    def _written(self, owner: Any) -> list[Node]:
        """Return the object that a parameter or a body was read from, or nothing if it cannot be read."""
        return [node] if (node := self._nodes.get(owner.site)) else []


def _ambiguous_routes(contract: Contract) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """Return the ambiguous routes: by operation where the methods are equal, and otherwise by path."""
    router = Router(contract)
    pairs = router.ambiguous_pairs()
    alike: dict[Any, list[Route]] = {}
    for route in router.routes:
        template = route.operation.template
        if not (
            route.layout.is_standby
            or template.query
            or template.fragment
            or route.operation in contract.bare_paths
        ):
            earlier = alike.setdefault(
                (route.layout.texts, tuple(variable[1:3] for variable in route.layout.variables)), []
            )
            pairs += [
                (other.operation, route.operation) for other in earlier if other.servers & route.servers
            ]
            earlier.append(route)
    pairs = [(one, other) for one, other in pairs if one.path != other.path]
    clashing = {(one.path, other.path) for one, other in pairs if one.method == other.method}
    by_operation, by_path = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for one, other in pairs:
        if one.method == other.method:
            by_operation[other.name].add(one.name)
        elif (one.path, other.path) not in clashing:
            by_path[other.path].add(one.path)
    return by_operation, by_path


def _scopes(requirements: tuple[SecurityRequirement, ...] | Unknown) -> tuple[str, ...] | Unknown:
    if isinstance(requirements, Unknown):
        return requirements
    schemes = (scheme for requirement in requirements for scheme in requirement.schemes)
    return tuple(sorted({scope for scheme in schemes for scope in scheme.scopes}))


def _media_types(body: Body) -> tuple[str, ...] | Unknown:
    return body.content if isinstance(body.content, Unknown) else tuple(media.name for media in body.content)


def _variables(operation: Operation, declared: tuple[str, ...]) -> tuple[str, ...]:
    """Return the named variables of a path. Some generators also put variables in the query of its key."""
    names = [variable.name for variable in operation.template.layouts[0].variables if variable.name]
    return tuple(dict.fromkeys((*names, *(name for name in declared if f"{{{name}}}" in operation.path))))
