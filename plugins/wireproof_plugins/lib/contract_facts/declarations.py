"""Builds subjects from the operations, parameters, responses and properties of a contract, for rules of
style.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from wireproof import Subject, Unknown
from wireproof_plugins.lib.contract_facts.objects import ContractObject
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
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema.outline import Outlines
from wireproof_plugins.lib.schema.validation import Validators


class DeclarationBuilder:
    def __init__(self, contract: Contract, entries: Sequence[ContractObject]) -> None:
        self._contract, self._entries = contract, entries
        self._operations = [operation for operation in contract.operations if operation.unread is None]
        self._outlines = Outlines(Validators("readOnly"))
        self._nodes = {entry.node.site: entry.node for entry in entries}

    def operations(self) -> Iterator[Subject]:
        twins, path_twins = _ambiguous_routes(self._contract)
        named: dict[str | None, list[str]] = {}
        for operation in self._operations:
            node, promises = operation.node, operation.promises
            namesakes = named.setdefault(identifier := _text(node.get("operationId")), [])
            in_path = tuple(
                parameter.name for parameter in promises.parameters if parameter.location == "path"
            )
            yield ContractOperation(
                operation=operation.name,
                site=node.site,
                method=operation.method,
                path=operation.path,
                operation_id=identifier,
                summary=_text(node.get("summary")),
                description=_text(node.get("description")),
                tags=tuple(str(tag.value) for tag in node["tags"].items()),
                deprecated=promises.deprecated,
                statuses=tuple(promises.responses),
                request_media_types=_media_types(promises.body),
                security=tuple(
                    " + ".join(scheme.name for scheme in schemes) for schemes in promises.security
                ),
                path_variables=_variables(operation, in_path),
                path_parameters=in_path if promises.unread_parameters is None else promises.unread_parameters,
                twins=tuple(sorted(twins.get(operation.name, ()))),
                path_twins=tuple(sorted(path_twins.pop(operation.path, ()))),
                namesakes=tuple(namesakes) if identifier else (),
            )
            namesakes.append(operation.name)

    def parameters(self) -> Iterator[Subject]:
        for operation in self._operations:
            for parameter in operation.promises.parameters:
                yield ContractParameter(
                    operation=operation.name,
                    site=parameter.site,
                    name=parameter.name,
                    location=parameter.location,
                    required=parameter.required,
                    deprecated=parameter.deprecated,
                    description=self._description(parameter),
                    **self._typed(parameter.media.schema if parameter.media else parameter.schema),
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
                )

    def properties(self) -> Iterator[Subject]:
        for _, _, owner, schema in self._entries:
            listed = schema.parts.get("properties", {}) if schema else {}
            beside = in_place([schema], certain=True) if listed else ()
            required = {name for applied in beside for name in applied.assertions.get("required", ())}
            for name, member in listed.items():
                yield ContractProperty(
                    operation=owner,
                    site=member.node.site,
                    name=name,
                    path=name_of(member.node.site).path.removeprefix("."),
                    required=name in required,
                    deprecated=_keyword_value(member, "deprecated") is True,
                    description=_text(_keyword_value(member, "description")),
                    read_only=_keyword_value(member, "readOnly") is True,
                    write_only=_keyword_value(member, "writeOnly") is True,
                    **self._typed(member),
                )

    def _description(self, owner: Any) -> str | None:
        return _text(node.get("description")) if (node := self._nodes.get(owner.site)) else None

    def _typed(self, schema: Schema | None) -> dict[str, Any]:
        types = tuple(sorted(self._outlines.of(schema).types))
        return {"types": types, "format": _text(schema and _keyword_value(schema, "format"))}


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


def _keyword_value(schema: Schema, keyword: str) -> Any:
    """Return a keyword's value in the schema itself, or else in one that always applies with it."""
    values = (applied.node.get(keyword) for applied in in_place([schema], certain=True))
    return next((value for value in values if value is not None), None)


def _text(value: Any) -> str | None:
    return None if value is None else str(value)


def _media_types(body: Body) -> tuple[str, ...] | Unknown:
    return body.content if isinstance(body.content, Unknown) else tuple(media.name for media in body.content)


def _variables(operation: Operation, declared: tuple[str, ...]) -> tuple[str, ...]:
    """Return the named variables of a path. Some generators also put variables in the query of its key."""
    names = [variable.name for variable in operation.template.layouts[0].variables if variable.name]
    return tuple(dict.fromkeys((*names, *(name for name in declared if f"{{{name}}}" in operation.path))))
