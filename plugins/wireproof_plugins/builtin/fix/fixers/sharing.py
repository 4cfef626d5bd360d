"""Makes an edit change all the places of its cause, and no others.

A cause may span several places. A place may be shared by users of which only some need it loosened.
"""

from collections import Counter
from collections.abc import Iterator
from functools import wraps
from itertools import chain

from wireproof import Outcome, Site
from wireproof_plugins.builtin.fix.fixers.writing import wrap_ref
from wireproof_plugins.lib.base.json_values import last_step, steps_of
from wireproof_plugins.lib.command.causes import item_of
from wireproof_plugins.lib.fixing.case import Case, Fixer, Scene, schemas_of
from wireproof_plugins.lib.fixing.edits import Append, Change, Edit, UnfixableError
from wireproof_plugins.lib.openapi.contract import Operation
from wireproof_plugins.lib.schema.model import Schema, in_place, reachable_from, schemas_in
from wireproof_plugins.lib.schema.nodes import Node


def in_each_place(fixer: Fixer) -> Fixer:
    """Make a fixer of one place into one that edits every place of a cause, and leaves those it cannot."""

    @wraps(fixer)
    def everywhere(case: Case) -> Edit:
        edits, settled, refusals = [], set[str](), []
        for part in case.by_place():
            try:
                edits.append(fixer(part))
            except UnfixableError as error:
                refusals.append(error)
            else:
                settled.update(part.cause.operations)
        if not edits:
            raise refusals[0]
        changes = [change for edit in edits for change in edit.changes]
        needs = {kind for edit in edits for kind in edit.needs}
        return Edit(edits[0].summary, changes, sorted(needs), settled if refusals else None)

    return everywhere


def refuse_shared_schema(case: Case, node: Node) -> None:
    """Raise `UnfixableError` if the edit would loosen the schema for users that showed no need.

    A schema's own properties may be loosened whoever uses it. Its type or its enum may not.
    """
    scene, schema = case.scene, case.scene.contract.version.schemas.at(node)
    if not is_of_response(case) and _binds_other_side(case, schema):
        raise UnfixableError("responses also use the schema, and did not need the edit")
    if part := _enclosing_declaration(node):
        refuse_shared_declaration(case, part)
    if (users := scene.references[node.site]) < 2 or node is part:
        return
    is_required = case.item["keyword"] == "required"
    up = 1 if is_required else 0  # A missing property is the concern of the object above it.
    in_need = {used for finding in case.cause.outcomes for used in _schemas_for_value(case, finding, up)}
    if is_required:
        derived = {root for used in in_need for root in scene.outline(used).roots} - {schema}
        if any(_is_base(schema, other) for other in derived) and len(derived) < users:
            raise UnfixableError("other schemas inherit the requirement, and did not need the edit")
    elif len(in_need) < users:
        raise UnfixableError("other places use the schema, and did not need the edit")


def refuse_shared_declaration(case: Case, node: Node) -> None:
    """Raise `UnfixableError` if other operations share the parameter, header or request body."""
    users = case.scene.shared(_users_of_parameters)[node.site]
    if len(case.cause.operations) < max(users, case.scene.references[node.site]):
        raise UnfixableError("other operations share the declaration, and did not need the edit")


def uses_of(parameter: Node, operation: Operation) -> Iterator[Node]:
    """Yield the entries of the operation's or its path's `parameters` that lead to `parameter`."""
    return (listed for listed, site in _listed_parameters(operation) if site == parameter.site)


def _users_of_parameters(scene: Scene) -> Counter[Site]:
    """Return the number of operations that list each parameter."""
    listed = ({site for _, site in _listed_parameters(operation)} for operation in scene.operations.values())
    return Counter(chain.from_iterable(listed))


def _listed_parameters(operation: Operation) -> Iterator[tuple[Node, Site]]:
    for listed in (*operation.path_item["parameters"].items(), *operation.node["parameters"].items()):
        if isinstance(found := listed.resolved(), Node):
            yield listed, found.site


def keep_required_in_requests(case: Case, node: Node, name: str) -> Iterator[Change]:
    """Yield the changes that keep a property required in requests, once a shared schema drops it."""
    scene, schema = case.scene, case.scene.contract.version.schemas.at(node)
    if not (is_of_response(case) and _binds_other_side(case, schema)):
        return
    for user in dict.fromkeys(scene.shared(_users_in_requests).get(schema, ())):
        # A discriminator knows its alternatives only as bare `$ref`s.
        if user in scene.returned or user.node.parent.parent.get("discriminator"):
            raise UnfixableError("requests also use the schema, and would no longer require the property")
        if "$ref" in user.written and user.draft.lone_refs:
            yield from wrap_ref(user.node)
        yield Append(user.node["required"], name)


def needs_to_loosen(case: Case, node: Node) -> list[str]:
    """Return `requests` if a response's finding would loosen a schema that clients send too."""
    schema = case.scene.contract.version.schemas.at(node)
    is_sent = schema in case.scene.sent and not case.scene.outline(schema).marks("readOnly")
    return ["requests"] if is_of_response(case) and is_sent else []


def _users_in_requests(scene: Scene) -> dict[Schema, list[Schema]]:
    """Return, for each schema, those of the values in requests to which it certainly applies."""
    readable = (operation for operation in scene.contract.operations if operation.unread is None)
    written = [body for operation in readable for body in schemas_of(operation.promises.body)]
    for holder in reachable_from(written):
        parts = (part for keyword, part in holder.parts.items() if keyword not in ("$ref", "allOf"))
        written += (child for part in parts for child in schemas_in(part))
        written += holder.subtyping.subtypes.values() if holder.subtyping else ()
    users: dict[Schema, list[Schema]] = {}
    for user in written:
        applied, passed = in_place([user], certain=True), {user}  # References may lead in a circle.
        while (named := user.parts.get("$ref")) and named not in scene.returned and named not in passed:
            passed.add(user := named)
        for schema in applied:
            users.setdefault(schema, []).append(user)
    return users


def is_of_response(case: Case) -> bool:
    return case.finding.rule.startswith("RS")


def _binds_other_side(case: Case, schema: Schema) -> bool:
    """True if the schema also constrains the property in messages of the other direction."""
    scene, in_response = case.scene, is_of_response(case)
    own = schema.parts.get("properties", {}).get(steps_of(f"/{case.item['name']}")[0])
    is_exempt = own and scene.outline(own).marks("readOnly" if in_response else "writeOnly")
    return schema in (scene.sent if in_response else scene.returned) and not is_exempt


def _enclosing_declaration(node: Node) -> Node | None:
    """Return the parameter, header or named request body in which a schema is written, if any."""
    while node.pointer:
        holder = node.parent
        is_named = last_step(holder.pointer) in ("headers", "requestBodies")
        if isinstance(node.get("in"), str) or (is_named and "/properties/" not in holder.pointer):
            return node
        node = holder
    return None


def _is_base(base: Schema, derived: Schema) -> bool:
    """True if `derived` extends `base`. A wrapper that only allows null or adds a description does not."""
    members = in_place([derived], certain=True)
    return base in members and any("properties" in member.parts for member in members if member is not base)


def _schemas_for_value(case: Case, finding: Outcome, up: int) -> Iterator[Schema]:
    """Yield the schemas that are written for a finding's value, or for the value `up` levels above."""
    if not (operation := case.scene.operations.get(finding.operation)):
        return
    status, promises = finding.facts.get("matched_status"), operation.promises
    schemas = schemas_of(promises.responses[status].body if status in promises.responses else promises.body)
    steps = steps_of(item_of(finding)["pointer"])
    for step in steps[: len(steps) - up]:
        schemas = [child for schema in in_place(schemas) for child in _children(schema, step)]
    yield from {schema.node.site: schema for schema in schemas}.values()


def _children(schema: Schema, step: str) -> Iterator[Schema]:
    if step != "*":
        return filter(None, [schema.parts.get("properties", {}).get(step)])
    return filter(None, map(schema.parts.get, ("items", "additionalProperties")))
