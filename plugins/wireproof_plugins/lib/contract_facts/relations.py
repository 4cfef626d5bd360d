"""Finds the flaws that no table of fields can show: repeats, clashes, and names that lead nowhere."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

from wireproof import Site, Unknown
from wireproof_plugins.lib.base.json_values import escape, last_step
from wireproof_plugins.lib.base.misspellings import likely_meant
from wireproof_plugins.lib.contract_facts.flaws import flaw, flaws_in
from wireproof_plugins.lib.contract_facts.objects import ContractObject, kind_of_component, operations_of
from wireproof_plugins.lib.contract_facts.plain_values import described
from wireproof_plugins.lib.contract_facts.subjects import Flaw
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.http.syntax import FORMS
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.openapi.expressions import malformed_expression
from wireproof_plugins.lib.openapi.media import covers
from wireproof_plugins.lib.openapi.paths import VARIABLE
from wireproof_plugins.lib.openapi.security import is_uri
from wireproof_plugins.lib.openapi.specification import SCHEMA_KEYWORDS, ObjectKind
from wireproof_plugins.lib.schema.dialects import BEFORE_OPENAPI_3_1, LATEST
from wireproof_plugins.lib.schema.model import in_place
from wireproof_plugins.lib.schema.nodes import REMOTE, File, Node

_LIKE_AN_EXPRESSION = re.compile(r"\$(?:request|response)\.")
_PART_OF_A_VALUE = re.compile(r"/(?:items|properties/[^/]+)\Z")
_MOST_COMPARED = 200
"""No nearest name is looked for among more names than this, since many misses would take long."""
_HARMLESS_BESIDE_A_REFERENCE = {
    "description",
    "summary",
    "name",
    "in",
    "type",
    "format",
    "default",
    "nullable",
}
# A request has one body, and one query string. Each location is listed with those that it rules out.
_RIVALS = {
    "2.0": {"body": ("body", "formData"), "formData": ("body",)},
    "3.2": {"querystring": ("querystring", "query"), "query": ("querystring",)},
}


class FlawFinder:
    """Finds all the flaws of each object of one contract."""

    def __init__(self, contract: Contract, entries: Sequence[ContractObject]) -> None:
        self._contract, self._version, self._entries = contract, contract.version, entries
        self._kinds, self._number = contract.version.kinds, contract.version.number
        self._relations: dict[str, Callable[[Node], Iterator[Flaw]]] = {
            "document": self._document,
            "path": self._parameters,
            "operation": self._operation,
            "parameter": self._parameter,
            "server": self._server,
            "variable": self._variable,
            "media": self._media,
            "link": self._link,
            "schema": self._schema,
            "discriminator": self._discriminator,
        }

    def of(self, entry: ContractObject) -> Iterator[Flaw]:
        node, kind = entry.node, self._kinds.get(entry.kind)
        if not isinstance(node.value, dict) or (entry.like and not self._is_schema_object(entry)):
            return
        if isinstance(node.get("$ref"), str):
            yield from self._reference(kind, node)
            if kind is None or "$ref" not in kind.fields:
                return
        elif kind and kind.may_be_reference and "$ref" in node.value:
            observed = f"{described(node.get('$ref'))} as '$ref'"
            advice = "Write it in quotes, since YAML takes # for the start of a comment"
            yield flaw("value", node["$ref"], "a string as '$ref'", observed, advice)
            return
        if entry.kind == "callback":
            yield from _expressions({key: node[key] for key in node.value}, forbidden=True)
        if kind and kind.fields:
            yield from flaws_in(kind, node)
            if relations := self._relations.get(entry.kind):
                yield from relations(node)

    def holds_for_copies(self, entry: ContractObject) -> bool:
        """False for a schema whose place may be the only reason why it has no flaw."""
        return not entry.like or (self._is_schema_object(entry) and entry.node.get("type") != "file")

    def _is_schema_object(self, entry: ContractObject) -> bool:
        """False for a schema in another dialect, and for another object that is read as a schema."""
        assert entry.like
        is_native = entry.like.draft in (LATEST, BEFORE_OPENAPI_3_1)
        return is_native and (entry.node.file, entry.node.pointer) not in self._other_objects

    @cached_property
    def _other_objects(self) -> set[tuple[File, str]]:
        return {(entry.node.file, entry.node.pointer) for entry in self._entries if not entry.like}

    def _reference(self, kind: ObjectKind | None, node: Node) -> Iterator[Flaw]:
        written, text = node["$ref"], node.get("$ref")
        if kind is None or not (kind.may_be_reference or "$ref" in kind.fields):
            title = kind.title if kind else f"'{last_step(node.pointer)}'"
            # Many contracts are split into files in this way, and joined before other tools read them.
            expected, advice = f"{title} written out", "Write its target here"
            yield flaw("value", written, expected, f"a $ref for {title}", advice, forbidden=text[:1] == "#")
            return
        target = node.file.follow(text)
        if isinstance(target, Node) and (found := kind_of_component(target)) not in (None, kind.name):
            expected, observed = f"a $ref to {kind.title}", f"a $ref to {self._kinds[found].title}"
            yield flaw("value", written, expected, observed, f"Refer to {kind.title}", forbidden=False)
        if len(node.value) > 1 and "$ref" not in kind.fields:
            mattering = SCHEMA_KEYWORDS | {"required"} if kind.name == "schema" else kind.fields.keys()
            for key in sorted((node.value.keys() & mattering) - _HARMLESS_BESIDE_A_REFERENCE)[:1]:
                advice = "Put the $ref in an 'allOf'" if kind.name == "schema" else "Move it to the target"
                observed = f"'{key}' beside a $ref, where it is ignored"
                yield flaw("idle", node[key], "nothing but the $ref", observed, advice)

    def _document(self, root: Node) -> Iterator[Flaw]:
        yield from self._security(root)
        tags: dict[str, Node] = {}
        for tag in root["tags"].items():
            if isinstance(name := tag.get("name"), str) and tags.setdefault(name, tag) is not tag:
                yield flaw("repeat", tag, "each tag once", f"the tag '{name}' again", "Merge the two")
        for name, tag in tags.items() if self._number == "3.2" else ():
            if isinstance(parent := tag.get("parent"), str) and parent not in tags:
                yield _dangling(tag["parent"], "tag", parent, tags, forbidden=True)
            elif _is_own_ancestor(name, tags):
                observed = f"the tag '{name}' among its own parents"
                yield flaw("conflict", tag["parent"], "tags that form a tree", observed, "Break the circle")
        for path in root.get("paths") if isinstance(root.get("paths"), dict) else ():
            if path.startswith("/"):
                yield from self._template(root["paths"], path)
        names = [server.get("name") for server in root["servers"].items()] if self._number == "3.2" else []
        for at, name in enumerate(names):
            if isinstance(name, str) and name in names[:at]:
                observed = f"the server name '{name}' again"
                yield flaw("repeat", root["servers"][str(at)], "each name once", observed, "Rename one")

    def _template(self, paths: Node, path: str) -> Iterator[Flaw]:
        """Only OpenAPI 3.2 gives paths a grammar. Before it, many tell operations apart by a `?` or a `#`."""
        is_strict, literal = self._number == "3.2", VARIABLE.sub("", path)
        if "{" in literal or "}" in literal:
            observed, advice = f"a lone brace in '{path}'", "Put each variable in a pair of braces"
            yield flaw("name", paths[path], "braces in pairs", observed, advice, forbidden=is_strict)
        elif is_strict and ("?" in literal or "#" in literal):
            observed = f"a query or fragment in '{path}'"
            yield flaw("name", paths[path], "only a path", observed, "Declare a query under 'parameters'")
        elif is_strict and _repeats_a_variable(path):
            yield flaw("repeat", paths[path], "each variable once", f"one twice in '{path}'", "Rename one")

    def _operation(self, operation: Node) -> Iterator[Flaw]:
        yield from self._security(operation)
        if "parameters" in operation.value:
            shared = _named_parameters(operation.parent) if self._number in _RIVALS else []
            yield from self._parameters(operation, shared)
        if self._number == "2.0":
            yield from self._swagger_media(operation)
        elif (name := self._outgoing_namesakes.get(operation.site)) is not None:
            observed = f"the operationId '{name}' again"
            yield flaw(
                "repeat", operation["operationId"], "an operationId of its own", observed, "Rename one"
            )

    @cached_property
    def _outgoing_namesakes(self) -> dict[Site, str]:
        """The callbacks and webhooks whose operationId is taken. For others, the fact `namesakes` says so."""
        taken = {str(operation.node.get("operationId")) for operation in self._contract.operations}
        outgoing = {
            found.node.site: found.node for found in operations_of(self._contract) if found.is_callback
        }
        namesakes = {}
        for site, node in outgoing.items():
            if isinstance(name := node.get("operationId"), str):
                if name in taken:
                    namesakes[site] = name
                taken.add(name)
        return namesakes

    def _swagger_media(self, operation: Node) -> Iterator[Flaw]:
        """Yield what disagrees with the media types that a Swagger 2.0 operation consumes and produces."""
        consumes, produces = (
            [media_type_of(name) for name in self._version.inherited(operation, key)]
            for key in ("consumes", "produces")
        )
        if consumes and not any(covers(name, form) for name in consumes for form in FORMS):
            for item, _, name in _named_parameters(operation):
                if isinstance(node := item.resolved(), Node) and node.get("type") == "file":
                    observed = f"the file '{name}', though no form is consumed"
                    yield flaw(
                        "conflict", item, "a form in 'consumes'", observed, "List multipart/form-data there"
                    )
        for response in operation["responses"].members().values() if produces else ():
            for name, example in response["examples"].members().items():
                if not name.startswith("x-") and not any(
                    covers(listed, media_type_of(name)) for listed in produces
                ):
                    yield _dangling(example, "produced media type", name, produces, forbidden=True)

    def _parameters(self, owner: Node, shared: Sequence[tuple[Node, str, str]] = ()) -> Iterator[Flaw]:
        """Yield the parameters that a list repeats, or that rule out an earlier or a shared one."""
        own = _named_parameters(owner)
        overridden = {(location, name) for _, location, name in own}
        first_in = {location: name for _, location, name in shared if (location, name) not in overridden}
        seen, rivals = set(), _RIVALS.get(self._number, {})
        for item, location, name in own:
            label = f"the {location} parameter '{name}'"
            key = location, name.lower() if location == "header" else name
            if key in seen:
                is_exact = [pair[1:] for pair in own].count((location, name)) > 1
                yield flaw(
                    "repeat",
                    item,
                    "each parameter once",
                    f"{label} again",
                    "Merge the two",
                    forbidden=is_exact,
                )
            elif rival := next((other for other in rivals.get(location, ()) if other in first_in), None):
                observed = f"{label} beside the {rival} parameter '{first_in[rival]}'"
                yield flaw("conflict", item, "only one of the two", observed, "Keep one")
            seen.add(key)
            first_in.setdefault(location, name)

    def _parameter(self, node: Node) -> Iterator[Flaw]:
        if self._number == "3.2" and node.get("style") == "cookie" and "allowReserved" in node.value:
            observed = "'allowReserved' with 'style: cookie'"
            yield flaw("idle", node["allowReserved"], f"no {observed}", observed, "Remove it")
        if "content" in node.value and "schema" not in node.value:
            if "style" in node.value and node.get("in") != "querystring":
                observed = "'style' with 'content'"
                yield flaw("idle", node["style"], f"no {observed}", observed, "Remove it")
            if self._number >= "3.1" and node.get("in") == "path" and "required" not in node.value:
                expected = "'required' in a path parameter"
                yield flaw("missing", node, expected, "no 'required'", "Add it", forbidden=False)

    def _security(self, owner: Node) -> Iterator[Flaw]:
        for alternative in owner["security"].items():
            for name, scopes in alternative.members().items():
                if name in self._version.schemes:
                    written = self._version.scheme_definitions()[name]
                    if scopes.value and isinstance(scheme := written.resolved(), Node):
                        yield from self._scopes(name, scheme, scopes)
                elif self._number == "3.2" and is_uri(name) and _leads_nowhere(owner, name):
                    yield _dangling(scopes, "security scheme", name, ())

    def _scopes(self, name: str, scheme: Node, scopes: Node) -> Iterator[Flaw]:
        if scheme.get("type") == "oauth2":
            flows = [scheme] if self._number == "2.0" else list(scheme["flows"].members().values())
            lists = [flow.get("scopes") for flow in flows if not last_step(flow.pointer).startswith("x-")]
            if lists and all(isinstance(listed, dict) for listed in lists):
                for scope in scopes.items():
                    if isinstance(scope.value, str) and not any(scope.value in listed for listed in lists):
                        yield _dangling(scope, "scope", scope.value, set().union(*lists))
        elif scheme.get("type") in ("apiKey", "http", "basic") and self._number < "3.1" and scopes.items():
            expected, observed = f"no scopes for '{name}', which is not OAuth", f"scopes for '{name}'"
            yield flaw("value", scopes, expected, observed, "Write an empty list; roles need OpenAPI 3.1")

    def _server(self, server: Node) -> Iterator[Flaw]:
        if isinstance(url := server.get("url"), str) and not self._kinds["server"].unknown_keys(server.value):
            defined = server["variables"].members()
            if missing := [name for name in VARIABLE.findall(url) if name not in defined]:
                yield _dangling(server["url"], "server variable", missing[0], defined)
            elif self._number == "3.2" and _repeats_a_variable(url):
                yield flaw(
                    "repeat", server["url"], "each variable once", f"one twice in '{url}'", "Rename one"
                )

    def _variable(self, variable: Node) -> Iterator[Flaw]:
        default, options = variable.get("default"), variable.get("enum")
        if isinstance(default, str) and options and isinstance(options, list) and default not in options:
            expected, observed = "a default that 'enum' lists", f"the default '{default}', which 'enum' lacks"
            forbidden = self._number >= "3.1"
            yield flaw("conflict", variable["default"], expected, observed, "List it", forbidden=forbidden)

    def _media(self, media: Node) -> Iterator[Flaw]:
        schema = self._version.schemas.optional(media["schema"]) if media.get("encoding") else None
        if schema and schema.property_names:
            # OpenAPI 3.2 says to ignore such an entry, and a schema may have unnamed properties.
            is_demanded = self._number < "3.2" and not any(
                member.has_unread_parts
                or member.written.get("additionalProperties")
                or "patternProperties" in member.parts
                for member in in_place([schema])
            )
            for name, encoding in media["encoding"].members().items():
                if name not in schema.property_names:
                    yield _dangling(encoding, "property", name, schema.property_names, forbidden=is_demanded)

    def _link(self, link: Node) -> Iterator[Flaw]:
        """A link must resolve, but one that does not only warns: the official examples have such links."""
        values = (*link["parameters"].members().values(), link["requestBody"])
        # A value that is no expression is a constant.
        yield from _expressions(
            {str(value.value): value for value in values if _LIKE_AN_EXPRESSION.match(str(value.value))},
            forbidden=False,
        )
        if isinstance(name := link.get("operationId"), str) and name not in self._operation_ids:
            yield _dangling(link["operationId"], "operation", name, self._operation_ids)
        if isinstance(address := link.get("operationRef"), str) and _leads_nowhere(link, address):
            yield _dangling(link["operationRef"], "operation", address, ())
        elif str(address).startswith("#") and not self._is_operation(link.file.follow(address)):
            observed, advice = f"'{address}', which is no operation", "Refer to a method of a path"
            yield flaw("value", link["operationRef"], "an operation", observed, advice)

    def _is_operation(self, node: Node | Unknown) -> bool:
        return isinstance(node, Node) and (node.file, node.pointer) in self._operations

    @cached_property
    def _operation_ids(self) -> set[str]:
        return {str(node.get("operationId")) for node in self._operations.values()}

    @cached_property
    def _operations(self) -> dict[tuple[File, str], Node]:
        nodes = (entry.node for entry in self._entries if entry.kind == "operation")
        return {(node.file, node.pointer): node for node in nodes}

    def _schema(self, node: Node) -> Iterator[Flaw]:
        written = node.value
        if self._number == "3.0" and written.get("readOnly") is True and written.get("writeOnly") is True:
            both = "both 'readOnly' and 'writeOnly'"
            yield flaw("conflict", node["writeOnly"], "'readOnly' or 'writeOnly'", both, "Keep one")
        if self._number == "2.0" and written.get("type") == "file" and _PART_OF_A_VALUE.search(node.pointer):
            advice = "Write 'type: string' and 'format: binary'"
            yield flaw(
                "value", node["type"], "a file only as a whole response", "a file inside a value", advice
            )
        if self._number == "2.0" and isinstance(name := written.get("discriminator"), str):
            schema = self._version.schemas.at(node)
            if name not in schema.property_names:
                is_read = not any(member.has_unread_parts for member in in_place([schema]))
                yield _dangling(
                    node["discriminator"], "property", name, schema.property_names, forbidden=is_read
                )
            elif "allOf" not in written and name not in schema.assertions.get("required", ()):
                expected, observed = f"'{name}' in 'required'", f"the optional discriminator '{name}'"
                yield flaw("conflict", node["discriminator"], expected, observed, "Require it")

    def _discriminator(self, node: Node) -> Iterator[Flaw]:
        if self._number == "3.2" and "defaultMapping" not in node.value and self._is_optional(node):
            observed = f"none, though '{node.get('propertyName')}' is optional"
            yield flaw("missing", node, "'defaultMapping'", observed, "Add it, or require the property")
        names = self._version.root["components"].get("schemas")
        names = names if isinstance(names, dict) else {}
        for target in (*node["mapping"].members().values(), node["defaultMapping"]):
            if isinstance(text := target.value, str) and text not in names:
                found = None if REMOTE.match(text) else self._version.schemas.follow(text, node)
                if isinstance(found, Unknown):
                    yield _dangling(target, "schema", text, names)

    def _is_optional(self, discriminator: Node) -> bool:
        """True if the schemas list the discriminating property, and none of them requires it."""
        schema, name = self._version.schemas.at(discriminator.parent), str(discriminator.get("propertyName"))
        return name in schema.property_names and not any(
            member.has_unread_parts or name in member.assertions.get("required", ())
            for member in in_place([schema])
        )


def _repeats_a_variable(template: str) -> bool:
    return len(names := VARIABLE.findall(template)) > len(set(names))


def _expressions(places: dict[str, Node], *, forbidden: bool) -> Iterator[Flaw]:
    for text, node in places.items():
        if wrong := malformed_expression(text):
            advice = "Write one such as $request.query.url or $response.body#/id"
            yield flaw("value", node, "a runtime expression", f"'{wrong}'", advice, forbidden=forbidden)


def _dangling(node: Node, noun: str, name: str, known: Collection[str], *, forbidden: bool = False) -> Flaw:
    meant = likely_meant(last_step(f"/{name}"), frozenset(known)) if len(known) <= _MOST_COMPARED else ()
    advice = f"Name '{meant[0]}'" if meant else "Define it, or correct the name"
    observed = f"the {noun} '{name}', which is not defined"
    return flaw("dangling", node, "a name that the contract defines", observed, advice, forbidden=forbidden)


def _leads_nowhere(origin: Node, address: str) -> bool:
    return not REMOTE.match(address) and isinstance(origin.file.follow(address), Unknown)


def _named_parameters(owner: Node) -> list[tuple[Node, str, str]]:
    """Return each item of `parameters` that can be read, with its location and its name."""
    resolved = ((item, item.resolved()) for item in owner["parameters"].items())
    return [
        (item, node.get("in"), node.get("name"))
        for item, node in resolved
        if isinstance(node, Node) and isinstance(node.get("in"), str) and isinstance(node.get("name"), str)
    ]


def _is_own_ancestor(name: str, tags: dict[str, Node]) -> bool:
    passed, current = set(), name
    while current in tags and current not in passed:
        passed.add(current)
        current = str(tags[current].get("parent") or "")
    return current == name


def repeats_in(file: File) -> Iterator[Flaw]:
    """Yield the keys that one mapping sets twice. Every tool keeps one of the two, and loses the other."""
    for repeat in file.repeats:
        node = file.root.at("".join(f"/{escape(step)}" for step in (*repeat.path, repeat.key)))
        observed = f"'{repeat.key}' again, so that the one on line {repeat.first_line} is lost"
        yield flaw("repeat", node, "each key once", observed, "Merge the two")
