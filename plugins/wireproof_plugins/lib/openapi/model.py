"""What an operation declares, in one form for every version of the specification."""

from typing import Literal, NamedTuple

from msgspec import Struct

from wireproof import Site, Unknown
from wireproof_plugins.lib.http.exchange import media_type_of
from wireproof_plugins.lib.http.syntax import is_json_type
from wireproof_plugins.lib.schema.model import Schema

Location = Literal["path", "query", "querystring", "header", "cookie"]


class PartHeader(NamedTuple):
    """A header of a multipart part whose value the contract describes."""

    name: str
    """The name in lower case."""
    schema: Schema | Unknown
    explode: bool = False


class Encoding(Struct, frozen=True, eq=False):
    """How a value is written as text: in a style, or as a document of some media type."""

    style: str = "form"
    """The style, or "" for a form field that is written in its media type."""
    explode: bool = True
    delimiter: str = ","
    allow_reserved: bool = False
    media_types: tuple[str, ...] = ()
    required_headers: tuple[str, ...] = ()
    """The headers that a multipart part must have, in lower case."""
    header_schemas: tuple[PartHeader, ...] = ()
    allow_empty: bool = False
    empty_forbidden_at: Site | None = None
    """Where Swagger 2.0 says `allowEmptyValue: false`. OpenAPI 3 leaves an empty value to the schema."""
    unstyled: "Encoding | None" = None
    """The encoding without the style. OpenAPI 3.0 says to ignore a part's style, but some clients use it."""
    defect: Unknown | None = None
    """This is set if the declared style is illegal at this location, so that a misfit proves nothing."""


class Media(Struct, frozen=True, eq=False):
    """One entry of a `content` map."""

    name: str
    """The media type or range, as the contract writes it."""
    site: Site
    schema: Schema | None = None
    item_schema: Schema | None = None
    encodings: dict[str, Encoding] = {}
    unread: Unknown | None = None
    named_at: Site | None = None
    """The `consumes` or `produces` that lists it, in Swagger 2.0."""
    is_assumed: bool = False
    """True if a Swagger 2.0 contract lists no media type, and this one is a default."""
    has_event_list: bool = False
    """True if the schema of an event stream is about the list of its events, as it is since OpenAPI 3.2."""

    @property
    def is_unconstrained(self) -> bool:
        """True if it is JSON, and yet any value conforms."""
        is_json = self.is_assumed or is_json_type(media_type_of(self.name))
        if self.unread is not None or self.item_schema or not is_json:
            return False
        return self.schema is None or (self.schema.says_nothing and not self.schema.is_file)


class Parameter(Struct, frozen=True, eq=False):
    """A request parameter or a response header."""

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
    """The body that a request or a response declares."""

    site: Site
    content: tuple[Media, ...] | Unknown
    """The declared media types. There are none if no body is declared."""
    required: bool | Unknown = False
    may_be_ignored: bool = False
    """True for a GET, HEAD or DELETE in OpenAPI 3.0. A request may lack it even if it is `required`."""

    @property
    def must_be_sent(self) -> bool | Unknown:
        return False if self.may_be_ignored else self.required


class DeclaredResponse(Struct, frozen=True, eq=False):
    """The response that an operation declares for one status or range of statuses."""

    listed_at: Site
    body: Body
    headers: tuple[Parameter, ...] = ()


class Scheme(Struct, frozen=True, eq=False):
    """A security scheme, described by where its credential appears in a request."""

    name: str
    location: Literal["authorization", "header", "query", "cookie"] | Unknown
    key: str = ""
    """The name of the header, parameter or cookie; for `authorization`, the scheme in lower case."""
    is_oauth: bool = False


class Promises(Struct, frozen=True, eq=False):
    """Everything that one operation declares about its requests and responses."""

    parameters: tuple[Parameter, ...]
    unread_parameters: Unknown | None
    """Why some declared parameter could not be read, if one could not."""
    body: Body
    responses: dict[str, DeclaredResponse]
    """The responses, under keys such as `200`, `2XX` and `default`."""
    unread_responses: Unknown | None
    """Why a status that none of the responses covers may still be declared."""
    responses_site: Site
    security: tuple[tuple[Scheme, ...], ...]
    """The alternative requirements. A request must present every scheme in one of them."""
    deprecated: bool

    def status_key(self, status: int) -> str | None:
        """Return the key of the most specific declared response that covers a status."""
        return next(
            (key for key in (str(status), f"{status // 100}XX", "default") if key in self.responses), None
        )
