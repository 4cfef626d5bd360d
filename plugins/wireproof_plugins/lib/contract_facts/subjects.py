"""The facts that a contract gives by itself."""

from typing import Literal

from wireproof import NOT_READ, Record, Subject, Unknown
from wireproof_plugins.lib.contract_facts.records import (
    ContractInfo,
    ContractServer,
    ContractValue,
    ContractValues,
    Extensions,
    JsonType,
    SecurityRequirement,
    SecurityScheme,
)
from wireproof_plugins.lib.http.syntax import Method
from wireproof_plugins.lib.schema.breaches import Breach


class Located(Record, frozen=True, kw_only=True):
    place: str
    """Its JSON pointer in its file."""


class Reference(Located, frozen=True):
    text: str
    """As it is written."""
    remote: bool
    """It names another host."""
    problem: str | None
    """Why it cannot be followed."""


class Defect(Located, frozen=True):
    problem: str
    """What cannot be used, and where."""
    advice: str | None = None
    """How to put it right, if the specification's table of fields says."""


FlawKind = Literal["unknown", "missing", "value", "conflict", "name", "repeat", "dangling", "idle"]


class Flaw(Located, frozen=True):
    kind: FlawKind
    """A key that is no field; an absent field; a wrong value; fields that exclude each other; a key of the
    wrong form; something given twice; a name that leads nowhere; or a field that has no effect there."""
    expected: str
    """What the specification asks for."""
    observed: str
    """What the contract has."""
    advice: str
    """How to put it right in this version."""
    forbidden: bool
    """The specification plainly forbids it, and does not only advise against it."""
    field: str = ""
    """The absent field, or the one that it clashes with. It tells apart the flaws at one place."""


class IneffectiveKeyword(Located, frozen=True):
    keyword: str
    """A key of a schema that has no effect."""
    meant: str
    """What it seems to stand for."""


class Sample(Located, frozen=True):
    kind: Literal["example", "default"]
    """A `default`, or any form of example."""
    breaches: tuple[Breach, ...] | Unknown
    """How it breaks its schema, in a request and in a response alike."""
    forbidden: bool = False
    """It is a default of the wrong type, which the versions before OpenAPI 3.1 forbid."""


class RequiredScheme(Located, frozen=True):
    scheme: str
    """The name that a security requirement gives."""
    defined: bool
    """The contract has a security scheme of that name or, since OpenAPI 3.2, the name is a URI."""


class ContractPart(Subject, frozen=True):
    """An operation or a component, with all that is written within it; or the rest of the document."""

    references: tuple[Reference, ...]
    """Its `$ref`s."""
    defects: tuple[Defect, ...]
    """Keywords and objects that are not valid."""
    stray_keywords: tuple[IneffectiveKeyword, ...]
    """Keys of schemas that look like keywords, and are none in this version."""
    contradictions: tuple[Defect, ...]
    """Schemas that no value can meet, other than `false` and `not: {}`."""
    samples: tuple[Sample, ...]
    """Its examples and defaults that have a schema."""
    scheme_uses: tuple[RequiredScheme, ...]
    """The security schemes that it asks for."""
    flaws: tuple[Flaw, ...] = ()
    """Where it departs from the specification, beyond what the other lists say."""
    open_bodies: tuple[Located, ...] = ()
    """Its JSON bodies whose schema is empty or absent."""


class ContractDocument(Subject, frozen=True):
    """The contract as a whole."""

    openapi: str
    """The version of the specification, such as `2.0` or `3.1.0`."""
    external_docs: str | None
    """The `url` of its `externalDocs`."""
    tags: tuple[str, ...]
    """The names of the tags that it describes."""
    info: ContractInfo = NOT_READ
    """Its `info`."""
    servers: tuple[ContractServer, ...] = NOT_READ
    """Those at its top, and those of its paths and operations."""
    schemes: tuple[SecurityScheme, ...] = NOT_READ
    """The security schemes that it defines."""
    extensions: Extensions = NOT_READ
    """The `x-` fields at its top."""


class ContractOperation(Subject, frozen=True):
    """An operation under `paths`."""

    method: Method
    """Such as `GET`."""
    path: str
    """As the contract writes it."""
    operation_id: str | None
    """Its `operationId`."""
    summary: str | None
    """Its `summary`."""
    description: str | None
    """Its `description`."""
    tags: tuple[str, ...]
    """Its `tags`."""
    deprecated: bool
    """It is marked `deprecated`."""
    statuses: tuple[str, ...]
    """Such as `200`, `4XX` and `default`."""
    request_media_types: tuple[str, ...] | Unknown
    """With none, it declares no body."""
    security: tuple[str, ...]
    """Each alternative, as its schemes joined by `+`. An empty one allows anonymous calls."""
    path_variables: tuple[str, ...]
    """The names in the braces of its path."""
    path_parameters: tuple[str, ...] | Unknown
    """The names of its parameters `in: path`."""
    twins: tuple[str, ...]
    """Earlier operations of its method that no URL can tell it from."""
    path_twins: tuple[str, ...]
    """Earlier paths that no URL can tell from its own. Only the first operation of a path has them."""
    namesakes: tuple[str, ...]
    """Earlier operations with the same `operationId`."""
    external_docs: str | None = None
    """The `url` of its `externalDocs`."""
    servers: tuple[ContractServer, ...] = NOT_READ
    """Those that apply to it."""
    requirements: tuple[SecurityRequirement, ...] | Unknown = NOT_READ
    """Each alternative of `security`, with its schemes and scopes."""
    scopes: tuple[str, ...] | Unknown = NOT_READ
    """All the scopes that those ask for."""
    extensions: Extensions = NOT_READ
    """Its `x-` fields, and those of its path."""


class ContractSchema(Subject, frozen=True):
    """A schema other than a `$ref`, once where it is written, together with its `allOf`."""

    path: str
    """The way to its value from the operation or component, such as `labels[].name` or a parameter's name."""
    types: tuple[JsonType, ...]
    """Those of its `type`, with `integer` as `number`. Each alternative is a subject of its own."""
    integer: bool
    """Its numbers are integers."""
    format: str | None
    """Its `format`."""
    enum: tuple[ContractValue, ...] | None = NOT_READ
    """The values of its `enum`."""
    keywords: ContractValues = NOT_READ
    """All its keywords and `x-` fields as they are written, such as `maxLength`."""


class Typed(Subject, frozen=True, kw_only=True):
    name: str
    """As the contract writes it."""
    required: bool | Unknown
    """The contract requires it."""
    deprecated: bool
    """It is marked `deprecated`."""
    description: str | None
    """Its `description`."""
    types: tuple[JsonType, ...]
    """The JSON types that its schema names, in any alternative. `integer` is among them only as `number`."""
    format: str | None
    """The `format` of its schema."""
    integer: bool = NOT_READ
    """Its numbers are integers."""
    enum: tuple[ContractValue, ...] | None = NOT_READ
    """The values of its schema's `enum`."""
    items: ContractSchema | None = NOT_READ
    """The schema of its items, if it has one."""
    extensions: Extensions = NOT_READ
    """Its `x-` fields, and those of its schema."""


class ContractParameter(Typed, frozen=True):
    """A parameter of one operation."""

    location: Literal["path", "query", "querystring", "header", "cookie"]
    """Where it travels."""


class ContractProperty(Typed, frozen=True):
    """A property, once where it is written. `operation` names the operation or component that holds it."""

    path: str
    """The way to it from there, such as `labels[].name`."""
    read_only: bool
    """It is marked `readOnly`."""
    write_only: bool
    """It is marked `writeOnly`."""


class ContractResponse(Subject, frozen=True):
    """A response of one operation."""

    method: Method
    """Of the operation."""
    status: str
    """Such as `200`, `4XX` or `default`."""
    description: str | None
    """Its `description`."""
    media_types: tuple[str, ...] | Unknown
    """With none, it declares no body."""
    headers: tuple[str, ...]
    """The names of the headers that it declares, in lower case."""
    extensions: Extensions = NOT_READ
    """Its `x-` fields."""
