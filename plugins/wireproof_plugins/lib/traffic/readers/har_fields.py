"""The fields of a HAR entry that are read. A name that starts with `_` is one recorder's own."""

from typing import Any

from msgspec import Raw, Struct, field

NO_ITEMS, _UNSET = Raw(b"[]"), Raw()


class Pair(Struct, gc=False):
    name: str
    value: str = ""


class Param(Struct, gc=False, rename="camel"):
    name: str
    value: str | None = None
    file_name: str | None = None


class Content(Struct, gc=False, rename="camel"):
    """Both `postData` and `content`."""

    mime_type: str | None = None
    text: str | None = None
    encoding: str | None = None
    size: int | float | None = None
    params: list[Param] | None = None
    file: Any = field(default=None, name="_file")
    older_file: Any = field(default=None, name="_sha1")
    cut: Any = field(default=None, name="_cut")
    is_binary: Any = field(default=None, name="_isBinary")


class Request(Struct, gc=False, rename="camel"):
    method: str
    url: str
    headers: list[Pair] | None = None
    # Decoded only where the URL or the headers leave them out.
    query_string: Raw = NO_ITEMS
    cookies: Raw = NO_ITEMS
    post_data: Content | None = None
    body_size: int | float | None = None


class Response(Struct, gc=False, rename="camel"):
    status: int | None = None
    headers: list[Pair] | None = None
    content: Content | None = None
    body_size: int | float | None = None
    chrome_error: Any = field(default=None, name="_error")
    playwright_error: Any = field(default=None, name="_failureText")
    by_service_worker: Any = field(default=None, name="_fetchedViaServiceWorker")


class Entry(Struct, gc=False, rename="camel"):
    request: Request
    response: Response | None = None
    started_date_time: str | None = None
    from_cache: Any = field(default=None, name="_fromCache")
    fulfilled: Any = field(default=None, name="_wasFulfilled")
    chrome_mark: Raw = field(default=_UNSET, name="_initiator")
    firefox_mark: Raw = field(default=_UNSET, name="_securityState")
    polly_mark: Raw = field(default=_UNSET, name="_order")
    test: Any = field(default=None, name="_test")
    excused: Any = field(default=None, name="_excused")
