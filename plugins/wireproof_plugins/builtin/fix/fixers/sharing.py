"""What several places refer to is never loosened for one of them."""

from collections.abc import Iterator

from wireproof import Outcome
from wireproof_plugins.lib.base.pointers import steps_of
from wireproof_plugins.lib.command.causes import item_of
from wireproof_plugins.lib.fixing.case import Case, schemas_of
from wireproof_plugins.lib.fixing.edits import UnfixableError
from wireproof_plugins.lib.schema.dialect import Schema, in_place
from wireproof_plugins.lib.schema.nodes import Node


def refuse_shared(case: Case, node: Node) -> None:
    """A schema's own properties are its own to loosen, whoever uses it. Its type or its enum is not."""
    scene, is_required = case.scene, case.item["keyword"] == "required"
    schema, in_response = scene.contract.version.schemas.at(node), case.finding.rule.startswith("RS")
    if schema in (scene.sent if in_response else scene.returned) and (is_required or not in_response):
        own = schema.parts.get("properties", {}).get(steps_of(f"/{case.item['name']}")[0])
        if not (own and scene.outline(own).marks("readOnly" if in_response else "writeOnly")):
            raise UnfixableError("requests and responses share the schema, and only one side needs the edit")
    if (users := scene.references[node.site]) < 2:
        return
    if is_required:
        places = {each for found in case.cause.outcomes for each in _places(case, found, 1)}
        heirs = {root for each in places for root in scene.outline(each).roots} - {schema}
        if any(_is_base(schema, each) for each in heirs) and len(heirs) < users:
            raise UnfixableError("other schemas extend the one that requires it, and showed no need")
    elif "in" in node.value or "/headers/" in node.pointer:
        refuse_shared_part(case, node)
    else:
        places = {each for found in case.cause.outcomes for each in _places(case, found, 0)}
        if len(places) < users:
            raise UnfixableError("the schema has other users, which showed no need of the edit")


def refuse_shared_part(case: Case, node: Node) -> None:
    """For a parameter, a header or a request body."""
    if len(case.cause.operations) < case.scene.references[node.site]:
        raise UnfixableError("other operations share the declaration, and showed no need of the edit")


def _is_base(base: Schema, heir: Schema) -> bool:
    """A wrapper that only allows null, or adds a description, extends nothing."""
    members = in_place([heir], certain=True)
    return base in members and any("properties" in each.parts for each in members if each is not base)


def _places(case: Case, found: Outcome, up: int) -> Iterator[Schema]:
    """The schemas that are written for the value of a finding, or for the one `up` levels above it."""
    if not (operation := case.scene.operations.get(found.operation)):
        return
    status, promises = found.facts.get("matched_status"), operation.promises
    schemas = schemas_of(promises.responses[status].body if status in promises.responses else promises.body)
    steps = steps_of(item_of(found)["pointer"])
    for step in steps[: len(steps) - up]:
        schemas = [child for each in in_place(schemas) for child in _children(each, step)]
    yield from {each.node.site: each for each in schemas}.values()


def _children(schema: Schema, step: str) -> Iterator[Schema]:
    if step != "*":
        return filter(None, [schema.parts.get("properties", {}).get(step)])
    return filter(None, map(schema.parts.get, ("items", "additionalProperties")))
