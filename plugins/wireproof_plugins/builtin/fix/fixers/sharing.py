"""What several places refer to is never loosened for one of them."""

from collections.abc import Iterator

from wireproof import Outcome
from wireproof_plugins.builtin.fix.fixers.writing import ref_wrapped
from wireproof_plugins.lib.base.json_values import last_step, steps_of
from wireproof_plugins.lib.command.causes import item_of
from wireproof_plugins.lib.fixing.case import Case, Scene, schemas_of
from wireproof_plugins.lib.fixing.edits import Append, Change, UnfixableError
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.schema.model import Schema, in_place, reachable_from, schemas_in
from wireproof_plugins.lib.schema.nodes import Node


def refuse_shared(case: Case, node: Node) -> None:
    """A schema's own properties are its own to loosen, whoever uses it. Its type or its enum is not."""
    scene, schema = case.scene, case.scene.contract.version.schemas.at(node)
    if not _is_of_response(case) and _binds_other_side(case, schema):
        raise UnfixableError("responses share the schema, and showed no need of the edit")
    if part := _part_around(node):
        refuse_shared_part(case, part)
    if (users := scene.references[node.site]) < 2 or node is part:
        return
    if case.item["keyword"] == "required":
        places = {each for found in case.cause.outcomes for each in _places(case, found, 1)}
        heirs = {root for each in places for root in scene.outline(each).roots} - {schema}
        if any(_is_base(schema, each) for each in heirs) and len(heirs) < users:
            raise UnfixableError("other schemas extend the one that requires it, and showed no need")
    elif len({each for found in case.cause.outcomes for each in _places(case, found, 0)}) < users:
        raise UnfixableError("the schema has other users, which showed no need of the edit")


def refuse_shared_part(case: Case, node: Node) -> None:
    """For a parameter, a header or a request body. A path's parameter is that of all its operations."""
    users = sum(any(uses_of(node, each)) for each in case.scene.operations.values())
    if len(case.cause.operations) < max(users, case.scene.references[node.site]):
        raise UnfixableError("other operations share the declaration, and showed no need of the edit")


def uses_of(parameter: Node, operation: Operation) -> Iterator[Node]:
    for each in (*operation.path_item["parameters"].items(), *operation.node["parameters"].items()):
        if isinstance(found := each.resolved(), Node) and found.site == parameter.site:
            yield each


def kept_for_requests(case: Case, node: Node, name: str) -> Iterator[Change]:
    """Before a schema stops requiring a property for responses, each request that has it takes that over."""
    scene, schema = case.scene, case.scene.contract.version.schemas.at(node)
    if not (_is_of_response(case) and _binds_other_side(case, schema)):
        return
    for user in dict.fromkeys(_users_in_requests(scene, schema)):
        # A discriminator knows its alternatives only as bare `$ref`s.
        if user in scene.returned or user.node.parent.parent.get("discriminator"):
            raise UnfixableError("requests share the schema, and have no place of their own to require it")
        if "$ref" in user.written and user.draft.lone_refs:
            yield from ref_wrapped(user.node)
        yield Append(user.node["required"], name)


def needs_to_loosen(case: Case, node: Node) -> list[str]:
    """What a response shows is no reason to let clients send the same, so that needs the user's leave."""
    schema = case.scene.contract.version.schemas.at(node)
    is_sent = schema in case.scene.sent and not case.scene.outline(schema).marks("readOnly")
    return ["requests"] if _is_of_response(case) and is_sent else []


def _users_in_requests(scene: Scene, schema: Schema) -> Iterator[Schema]:
    """The schemas for a value in a request that `schema` surely applies to."""
    readable = (each for each in scene.contract.operations if each.unread is None)
    written = [body for each in readable for body in schemas_of(each.promises.body)]
    for holder in reachable_from(written):
        parts = (part for keyword, part in holder.parts.items() if keyword not in ("$ref", "allOf"))
        written += (each for part in parts for each in schemas_in(part))
        written += holder.subtyping.subtypes.values() if holder.subtyping else ()
    for user in written:
        if schema in in_place([user], certain=True):
            passed = {user}  # references may lead in a circle
            while (named := user.parts.get("$ref")) and named not in scene.returned and named not in passed:
                passed.add(user := named)
            yield user


def _is_of_response(case: Case) -> bool:
    return case.finding.rule.startswith("RS")


def _binds_other_side(case: Case, schema: Schema) -> bool:
    scene, in_response = case.scene, _is_of_response(case)
    own = schema.parts.get("properties", {}).get(steps_of(f"/{case.item['name']}")[0])
    is_exempt = own and scene.outline(own).marks("readOnly" if in_response else "writeOnly")
    return schema in (scene.sent if in_response else scene.returned) and not is_exempt


def _part_around(node: Node) -> Node | None:
    """The parameter, header or named request body that a schema is written in."""
    while node.pointer:
        holder = node.parent
        is_named = last_step(holder.pointer) in ("headers", "requestBodies")
        if isinstance(node.get("in"), str) or (is_named and "/properties/" not in holder.pointer):
            return node
        node = holder
    return None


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
