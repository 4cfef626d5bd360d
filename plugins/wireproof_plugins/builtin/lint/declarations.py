"""Operations, parameters, responses and properties as subjects, for rules of style."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from wireproof import Subject, Unknown
from wireproof_plugins.builtin.lint.objects import Entry
from wireproof_plugins.builtin.lint.subjects import (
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


class Declarations:
    def __init__(self, contract: Contract, entries: Sequence[Entry]) -> None:
        self._contract, self._entries = contract, entries
        self._operations = [each for each in contract.operations if each.unread is None]
        self._outlines = Outlines(Validators("readOnly"))
        self._nodes = {each.node.site: each.node for each in entries}

    def operations(self) -> Iterator[Subject]:
        twins, path_twins = _twins(self._contract)
        named: dict[str | None, list[str]] = {}
        for operation in self._operations:
            node, promises = operation.node, operation.promises
            namesakes = named.setdefault(identifier := _text(node.get("operationId")), [])
            in_path = tuple(each.name for each in promises.parameters if each.location == "path")
            yield ContractOperation(
                operation=operation.name,
                site=node.site,
                method=operation.method,
                path=operation.path,
                operation_id=identifier,
                summary=_text(node.get("summary")),
                description=_text(node.get("description")),
                tags=tuple(str(each.value) for each in node["tags"].items()),
                deprecated=promises.deprecated,
                statuses=tuple(promises.responses),
                request_media_types=_media_types(promises.body),
                security=tuple(" + ".join(scheme.name for scheme in each) for each in promises.security),
                path_variables=_variables(operation, in_path),
                path_parameters=in_path if promises.unread_parameters is None else promises.unread_parameters,
                twins=tuple(sorted(twins.get(operation.name, ()))),
                path_twins=tuple(sorted(path_twins.pop(operation.path, ()))),
                namesakes=tuple(namesakes) if identifier else (),
            )
            namesakes.append(operation.name)

    def parameters(self) -> Iterator[Subject]:
        for operation in self._operations:
            for each in operation.promises.parameters:
                yield ContractParameter(
                    operation=operation.name,
                    site=each.site,
                    name=each.name,
                    location=each.location,
                    required=each.required,
                    deprecated=each.deprecated,
                    description=self._description(each),
                    **self._typed(each.media.schema if each.media else each.schema),
                )

    def responses(self) -> Iterator[Subject]:
        for operation in self._operations:
            for status, each in operation.promises.responses.items():
                yield ContractResponse(
                    operation=operation.name,
                    site=each.listed_at,
                    method=operation.method,
                    status=status,
                    description=self._description(each.body),
                    media_types=_media_types(each.body),
                    headers=tuple(header.name.lower() for header in each.headers),
                )

    def properties(self) -> Iterator[Subject]:
        for _, _, owner, schema in self._entries:
            listed = schema.parts.get("properties", {}) if schema else {}
            beside = in_place([schema], certain=True) if listed else ()
            required = {name for each in beside for name in each.assertions.get("required", ())}
            for name, each in listed.items():
                yield ContractProperty(
                    operation=owner,
                    site=each.node.site,
                    name=name,
                    path=name_of(each.node.site).path.removeprefix("."),
                    required=name in required,
                    deprecated=_said(each, "deprecated") is True,
                    description=_text(_said(each, "description")),
                    read_only=_said(each, "readOnly") is True,
                    write_only=_said(each, "writeOnly") is True,
                    **self._typed(each),
                )

    def _description(self, owner: Any) -> str | None:
        return _text(node.get("description")) if (node := self._nodes.get(owner.site)) else None

    def _typed(self, schema: Schema | None) -> dict[str, Any]:
        types = tuple(sorted(self._outlines.of(schema).types))
        return {"types": types, "format": _text(schema and _said(schema, "format"))}


def _twins(contract: Contract) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """By operation, and by path where the methods differ. A type of parameter does not tell paths apart."""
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
                (route.layout.texts, tuple(each[1:3] for each in route.layout.variables)), []
            )
            pairs += [(each.operation, route.operation) for each in earlier if each.servers & route.servers]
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


def _said(schema: Schema, keyword: str) -> Any:
    """By the schema itself, or else by one that it is made of."""
    values = (each.node.get(keyword) for each in in_place([schema], certain=True))
    return next((value for value in values if value is not None), None)


def _text(value: Any) -> str | None:
    return None if value is None else str(value)


def _media_types(body: Body) -> tuple[str, ...] | Unknown:
    return body.content if isinstance(body.content, Unknown) else tuple(each.name for each in body.content)


def _variables(operation: Operation, declared: tuple[str, ...]) -> tuple[str, ...]:
    """A catch-all has no name. Some generators also put variables in the query of a path's key."""
    names = [each.name for each in operation.template.layouts[0].variables if each.name]
    return tuple(dict.fromkeys((*names, *(name for name in declared if f"{{{name}}}" in operation.path))))
