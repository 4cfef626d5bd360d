"""The records that several subjects of a contract share. The docstrings are printed in the rule reference."""

from typing import Annotated, Literal

from wireproof import NOT_READ, Masked, Record, Spelling, Table, Unknown

JsonType = Literal["object", "array", "string", "number", "boolean", "null"]


def _extension_problem(name: str) -> str:
    return (
        "" if name.startswith("x-") else f"the name of an extension starts with 'x-', and '{name}' does not"
    )


class ContractValue(Record, frozen=True):
    type: JsonType
    """Its JSON type."""
    text: str | None
    """If it is a string."""
    number: float | None
    """If it is a number."""
    boolean: bool | None
    """If it is `true` or `false`."""
    items: "tuple[ContractValue, ...]" = NOT_READ
    """Those of an array, which are values like this one."""
    members: "ContractValues" = NOT_READ
    """Those of an object, which are values like this one."""


ContractValues = Annotated[Table[ContractValue], Masked(str)]  # a contract's keys print as they are
Extensions = Annotated[ContractValues, Spelling(_extension_problem)]


class ContractInfo(Record, frozen=True):
    title: str | None
    """The API's name."""
    description: str | None
    """Its `description`."""
    version: str | None
    """The API's version."""
    terms_of_service: str | None
    """Its `termsOfService`."""
    contact_name: str | None
    """The `name` of its `contact`."""
    contact_email: str | None
    """The `email` of its `contact`."""
    contact_url: str | None
    """The `url` of its `contact`."""
    license: str | None
    """The `name` of its `license`."""
    extensions: Extensions = NOT_READ
    """Its `x-` fields."""


class ContractServer(Record, frozen=True):
    url: str
    """As it is written. Swagger's is made of `schemes`, `host` and `basePath`."""
    scheme: Literal["http", "https"] | Unknown | None
    """With each variable at its default, as in the next two."""
    host: str | Unknown | None
    """In lower case, without the port. A relative URL has none."""
    base_path: str | Unknown
    """Such as `/api/v1`, with no slash at the end. It is empty at the root."""


class SecurityScheme(Record, frozen=True):
    name: str
    """The contract's name for it."""
    type: Literal["apiKey", "http", "mutualTLS", "oauth2", "openIdConnect"] | Unknown
    """Swagger's `basic` is `http`."""
    http_scheme: str | Unknown | None
    """For `http`, in lower case, such as `bearer`."""
    location: Literal["header", "query", "cookie"] | Unknown | None
    """Where an `apiKey` travels."""
    flows: tuple[str, ...] | Unknown
    """For `oauth2`, by OpenAPI 3's names, such as `clientCredentials`."""
    scopes: tuple[str, ...]
    """In a requirement, the scopes that it asks for. Elsewhere, those that its flows define."""


class SecurityRequirement(Record, frozen=True):
    schemes: tuple[SecurityScheme, ...]
    """All of them are needed. With none, access is anonymous."""
