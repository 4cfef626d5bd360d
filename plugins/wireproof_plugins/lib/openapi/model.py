"""What an operation promises, the same for every version of the specification."""

from typing import Literal, NamedTuple

from msgspec import Struct

from wireproof import Site, Unknown
from wireproof_plugins.lib.schema.model import Schema

Location = Literal["path", "query", "querystring", "header", "cookie"]


class PartHeader(NamedTuple):
    """A header of a multipart part, whose value the contract describes."""

    name: str
    """In lower case."""
    schema: Schema | Unknown
    explode: bool = False


class Encoding(Struct, frozen=True, eq=False):
    """How a value is written as text: by a style, or as a document of some media type."""

    style: str = "form"
    """Empty for a form field that is written by its media type."""
    explode: bool = True
    delimiter: str = ","
    allow_reserved: bool = False
    media_types: tuple[str, ...] = ()
    required_headers: tuple[str, ...] = ()
    """Of a multipart part, in lower case."""
    header_schemas: tuple[PartHeader, ...] = ()
    allow_empty: bool = False
    empty_forbidden_at: Site | None = None
    """Where Swagger 2.0 says `allowEmptyValue: false`. OpenAPI 3 leaves an empty value to the schema."""
    unstyled: "Encoding | None" = None
    """OpenAPI 3.0 has a part's style ignored, which gives this. Yet some clients follow the style."""
    defect: Unknown | None = None
    """The style is not one that its location has, so a value that does not fit may be written in it."""


class Media(Struct, frozen=True, eq=False):
    name: str
    """The media type or range, as the contract writes it."""
    site: Site
    schema: Schema | None = None
    item_schema: Schema | None = None
    encodings: dict[str, Encoding] = {}
    unread: Unknown | None = None
    named_at: Site | None = None
    """The `consumes` or `produces` of Swagger that lists it."""
    is_assumed: bool = False
    """Swagger lists none, and this stands in."""


class Parameter(Struct, frozen=True, eq=False):
    """A request parameter, or a response header."""

    name: str
    location: Location
    site: Site
    required: bool | Unknown = False
    deprecated: bool = False
    encoding: Encoding = Encoding()
    schema: Schema | None = None
    media: Media | None = None

    @property
    def label(self) -> str:
        return f"{self.location} parameter {self.name}"


class Body(Struct, frozen=True, eq=False):
    site: Site
    content: tuple[Media, ...] | Unknown
    """Empty where no body is declared."""
    required: bool | Unknown = False


class DeclaredResponse(Struct, frozen=True, eq=False):
    listed_at: Site
    body: Body
    headers: tuple[Parameter, ...] = ()


class Scheme(Struct, frozen=True, eq=False):
    """A security scheme, by what it looks like in a request."""

    name: str
    location: Literal["authorization", "header", "query", "cookie"] | Unknown
    key: str = ""
    """The name of the header, parameter or cookie; for `authorization`, the scheme in lower case."""
    is_oauth: bool = False


class Promises(Struct, frozen=True, eq=False):
    parameters: tuple[Parameter, ...]
    unread_parameters: Unknown | None
    body: Body
    responses: dict[str, DeclaredResponse]
    """By `200`, `2XX` or `default`."""
    unread_responses: Unknown | None
    """Why a status that none of them covers may be declared all the same."""
    responses_site: Site
    security: tuple[tuple[Scheme, ...], ...]
    """Alternatives, each of schemes that must all be presented."""
    deprecated: bool

    def status_key(self, status: int) -> str | None:
        """The most specific declared response that covers a status."""
        return next(
            (key for key in (str(status), f"{status // 100}XX", "default") if key in self.responses), None
        )
