"""The `Reader` that a plugin extends for a format of traffic, and decoders of bodies stored as text."""

import binascii
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from mmap import mmap
from pathlib import Path
from typing import ClassVar, Self, TypeAlias

from wireproof import Unknown
from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern
from wireproof_plugins.lib.base.unknowns import Unrecorded
from wireproof_plugins.lib.http.exchange import Exchange, Malformed

Bytes: TypeAlias = bytes | mmap

_NOT_BASE64 = Unrecorded("the recorded body is not valid base64", cause="not-base64")
_JSON_SCALAR = lazy_pattern(r"\s*(?:true|false|null|-?\d+)\s*")
_STANDARD = str.maketrans("-_", "+/", " \t\r\n")

GZIP_START = b"\x1f\x8b"


class Reader(ABC):
    """Reads one file, which arrives as UTF-8 in blocks of whole records. It must pickle."""

    general: ClassVar[bool] = False
    """A general reader is tried only after all the others."""
    start: int = 0
    """The offset of the first record."""
    needs_witnesses: bool = False
    """True if its recorder may drop parts. A pipe is then held in memory, to be searched for them."""
    shares_nothing: ClassVar[bool] = False
    """True if `read` builds every exchange and message anew. A run may then change them, and copies none."""

    @classmethod
    @abstractmethod
    def recognise(cls, head: Bytes, whole: bool) -> Self | None:
        """Return a reader if a file that starts with `head` is in this format.

        `whole` is true if `head` is the entire file.
        """

    def found_in(self, file: Path) -> None:  # noqa: B027
        """Learn the capture's path, to find bodies in other files. This is never called for a pipe."""

    def boundary(self, data: Bytes, after: int) -> int | None:
        """Return the offset of some record that starts past `after`. With none, a file is one block."""
        return None

    @abstractmethod
    def read(self, block: bytes, final: bool) -> Iterable[Exchange | Malformed]:
        """Return one item for each record. `final` marks the block that ends the file."""

    def skim(self, block: bytes, final: bool) -> tuple[set[str], set[str]] | None:
        """Return every header name and query that `read` could give, if that is much quicker than reading."""
        return None


def from_base64(text: str, size: float = -1) -> str | bytes | Unknown:
    """Decode text that a recorder labels as base64, or return it as it is if the label is wrong.

    `size` is the length of the body, if the record states it. Base64 is always longer than what it holds.
    """
    is_as_long = 0 <= size <= 4 * len(text) and len(text.encode(errors="replace")) == size
    if is_as_long and _JSON_SCALAR.fullmatch(text):
        return text
    try:
        return binascii.a2b_base64(text, strict_mode=True)
    except ValueError:
        bare = text.translate(_STANDARD).rstrip("=")
    try:
        body = binascii.a2b_base64(bare + "=" * (-len(bare) % 4), strict_mode=True)
    except ValueError:
        return text if is_as_long or text.lstrip().startswith(("{", "[", "<", '"')) else _NOT_BASE64
    # Plain words also decode, once their spaces are gone.
    return text if is_as_long and " " in text else body


def joined_chunks(chunks: object, decode: Callable[[str], bytes] = bytes.fromhex) -> bytes | None:
    """Decode and join the list of chunks in which nock and Polly.js store a compressed body.

    Return `None` unless it is a list of texts that all decode.
    """
    if not (isinstance(chunks, list) and all(isinstance(chunk, str) for chunk in chunks)):
        return None
    try:
        return b"".join(map(decode, chunks))
    except ValueError:
        return None


def binary_from_hex(text: str) -> bytes | None:
    """Return the bytes that a text may stand for. nock and Polly.js use hex only for what is not UTF-8."""
    body = joined_chunks([text]) if text.isalnum() else None
    return body if body and body.decode(errors="replace").encode() != body else None
