"""The facts that rules see of one exchange, and the selection of the entries that they read."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from wireproof import (
    NOT_READ,
    Caseless,
    Masked,
    Raw,
    Reads,
    Record,
    Spelling,
    Subject,
    Table,
    Unknown,
    joined,
)
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.memo import Memo
from wireproof_plugins.lib.base.names import printable_name, printable_token
from wireproof_plugins.lib.contract_facts.subjects import ContractOperation
from wireproof_plugins.lib.http.syntax import Method

_CHARACTERS_IN_A_RECORD, _TABLES_REMEMBERED = 200, 256


def _printable_pointer(pointer: str) -> str:
    return joined(["", *map(printable_name, steps_of(pointer))], "/")


def _pointer_problem(pointer: str) -> str:
    return "" if pointer[:1] in ("", "/") else f'a JSON pointer starts with "/", so "{pointer}" finds nothing'


def _lookup_problem(pointer: str) -> str:
    if problem := _pointer_problem(pointer):
        return problem
    loop = "loop over request_keys or response_keys, and compare each key's pointer"
    return (
        f'a lookup has no wildcard, so "{pointer}" finds nothing; {loop}' if "*" in steps_of(pointer) else ""
    )


_NAMES, _HEADER_NAMES, _POINTERS = Masked(printable_name), Masked(printable_token), Masked(_printable_pointer)


class SetCookie(Record, frozen=True):
    name: Annotated[str, _NAMES]
    """Empty if the cookie has no `=`."""
    value: Raw[str]
    """As it was sent."""
    attributes: Raw[Caseless[Table[str]]]
    """A flag such as `Secure` has the empty text. The last of a name counts."""


class JsonValue(Record, frozen=True):
    type: Literal["object", "array", "string", "number", "boolean", "null"]
    """Its JSON type."""
    text: Raw[str] | None
    """If it is a string."""
    number: Raw[float] | None
    """If it is a number."""
    boolean: Raw[bool] | None
    """If it is `true` or `false`."""
    size: Raw[int] | None
    """How many items an array has, or keys an object."""
    url: Raw[str] | Unknown | None
    """If it is a string, the HTTP URL that it stands for as a link, spelled as the exchange's `url` is."""


class JsonKey(JsonValue, frozen=True):
    name: Annotated[str, _NAMES]
    """The key itself. The other fields are about its value."""
    pointer: Annotated[str, _POINTERS, Spelling(_pointer_problem)]
    """Where it is, with `*` for any array index."""


Headers = Annotated[Raw[Caseless[Table[str | Unknown]]], _HEADER_NAMES]
HeaderLines = Annotated[Raw[Caseless[Table[tuple[str, ...] | Unknown]]], _HEADER_NAMES]
Pairs = Annotated[Raw[Table[str | Unknown]], _NAMES]
Json = Annotated[Table[JsonValue | Unknown], _POINTERS, Spelling(_lookup_problem)]


class ExchangeFacts(Subject, frozen=True):
    """One request and its response."""

    is_rarely_equal: ClassVar[bool] = True

    method: Method
    """Such as `GET`."""
    status: int | Unknown
    """The response's status code."""
    request_headers: Headers | Unknown
    """Headers by name, ignoring case. The lines of a repeated header are joined."""
    response_headers: Headers | Unknown
    """As `request_headers`."""
    request_has_body: bool | Unknown
    """The request carried at least one byte of content."""
    response_has_body: bool | Unknown
    """The response carried at least one byte of content."""
    request_media_type: Caseless[str] | Unknown | None
    """In lower case, without parameters."""
    response_media_type: Caseless[str] | Unknown | None
    """In lower case, without parameters."""
    scheme: Literal["http", "https"] | Unknown = NOT_READ
    """Of the recorded URL."""
    host: Raw[Caseless[str]] | Unknown = NOT_READ
    """Of the recorded URL, without the port."""
    path: Raw[str] | Unknown = NOT_READ
    """Still percent-encoded."""
    query: Pairs | Unknown = NOT_READ
    """Decoded. Repeats are joined by commas, and a field with no `=` is a value of the empty name."""
    request_header_lines: HeaderLines | Unknown = NOT_READ
    """As `request_headers`, with each line apart."""
    response_header_lines: HeaderLines | Unknown = NOT_READ
    """As `response_headers`, with each line apart."""
    request_cookies: Pairs | Unknown = NOT_READ
    """By name. Repeats are joined by commas."""
    response_cookies: tuple[SetCookie, ...] | Unknown = NOT_READ
    """One for each Set-Cookie."""
    request_json: Json | Unknown = NOT_READ
    """By JSON pointer, such as `/items/0/id`. Empty unless the body is labelled as JSON and parses."""
    response_json: Json | Unknown = NOT_READ
    """As `request_json`."""
    request_keys: tuple[JsonKey, ...] | Unknown = NOT_READ
    """Each key of each object in `request_json`. Keys that are alike in all that rules read come once."""
    response_keys: tuple[JsonKey, ...] | Unknown = NOT_READ
    """As `request_keys`."""
    method_as_sent: Raw[str] | Unknown = NOT_READ
    """In its own case, as a HAR or a log has it."""
    url: Raw[str] | Unknown = NOT_READ
    """The request's whole URL, with one spelling for its host, port and escapes."""
    response_header_urls: Headers | Unknown = NOT_READ
    """The URL that a header such as Location stands for, spelled as `url` is."""
    response_links: Headers | Unknown = NOT_READ
    """The URLs of the Link header by relation, such as `next`, spelled as `url` is."""
    request_digest: Raw[str] | Unknown = NOT_READ
    """A hash of the body, to tell whether two bodies have the same bytes."""
    response_digest: Raw[str] | Unknown = NOT_READ
    """As `request_digest`."""
    request_is_utf8: bool | Unknown = NOT_READ
    """The body is in UTF-8, with no byte order mark."""
    response_is_utf8: bool | Unknown = NOT_READ
    """As `request_is_utf8`."""
    template: str | Unknown | None = NOT_READ
    """The contract's path that it matches, such as `/books/{id}`. It is unknown with no contract."""
    declared: ContractOperation | Unknown | None = NOT_READ
    """The `contract_operation` that it calls. It is unknown with no contract."""

    def count_bulk(self) -> int:
        bulk = 0
        for values in (self.request_json, self.response_json, self.request_keys, self.response_keys):
            if not isinstance(values, Unknown):
                bulk += sum(map(_bulk_of, values.values() if isinstance(values, dict) else values))
        return bulk


def _bulk_of(value: JsonValue | Unknown) -> int:
    text = value.text if isinstance(value, JsonValue) else None
    return 1 + (len(text) // _CHARACTERS_IN_A_RECORD if isinstance(text, str) else 0)


class TableSelection:
    """The keys of a table that the selected rules look up, and whether any rule reads all of it."""

    def __init__(self, keys: tuple[str, ...], is_whole: bool) -> None:
        self.keys, self.is_whole = keys, is_whole
        self._key_set = frozenset(keys)
        self._earlier = Memo[object, tuple[Table[Any], dict[str, str]]](_TABLES_REMEMBERED)

    @classmethod
    def of(cls, reads: Reads, record: type[Record], field: str) -> Self:
        return cls(reads.keys(record, field), reads.is_whole(record, field))

    def table(
        self, find: Callable[[str], Any], listed: Iterable[str] = (), rest: Unknown | None = None
    ) -> Table[Any]:
        """Build the table with just the entries that are read. `find` returns an entry or `None`.

        A table that is read whole also has the keys in `listed`, and gives `rest` for any other key.
        """
        if self.is_whole and rest is not None:
            return Table.partial({key: find(key) for key in (*listed, *self.keys)}, rest)
        table: Table[Any] = Table()
        for key in (*listed, *self.keys) if self.is_whole else self.keys:
            if (entry := find(key)) is not None:
                table[key] = entry
        return table

    def sparse_table(
        self, find: Callable[[str], Any], sent: Mapping[str, str], context: tuple[Any, ...]
    ) -> Table[Any]:
        """Return the table of the keys. Each entry must follow from `context` and the key's text in `sent`.

        Most names are absent, or have the text that they had before, so only the others are found again.
        """
        found = self._key_set.intersection(sent)
        if (earlier := self._earlier.get((found, context))) is None:
            earlier = self._earlier.keep(
                (found, context), (self.table(find), {key: sent[key] for key in found})
            )
        table, texts = earlier
        for key in found:
            if sent[key] != texts[key]:
                table = Table(table) if table is earlier[0] else table
                table[key] = find(key)
        return table
