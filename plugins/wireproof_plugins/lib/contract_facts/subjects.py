"""The facts that a contract gives by itself."""

from typing import Literal

from wireproof import Record, Subject, Unknown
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


class RequiredScheme(Located, frozen=True):
    scheme: str
    """The name that a security requirement gives."""
    defined: bool
    """The contract has a security scheme of that name."""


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


class ContractOperation(Subject, frozen=True):
    """An operation under `paths`."""

    method: str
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


class Typed(Subject, frozen=True, kw_only=True):
    name: str
    """As the contract writes it."""
    required: bool | Unknown
    """The contract requires it."""
    deprecated: bool
    """It is marked `deprecated`."""
    description: str | None
    """Its `description`."""
    types: tuple[str, ...]
    """The JSON types that its schema names, in any alternative. `integer` is among them only as `number`."""
    format: str | None
    """The `format` of its schema."""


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

    method: str
    """Of the operation."""
    status: str
    """Such as `200`, `4XX` or `default`."""
    description: str | None
    """Its `description`."""
    media_types: tuple[str, ...] | Unknown
    """With none, it declares no body."""
    headers: tuple[str, ...]
    """The names of the headers that it declares, in lower case."""
