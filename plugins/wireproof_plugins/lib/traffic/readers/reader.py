"""What a plugin implements to read another format of traffic."""

import binascii
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from mmap import mmap
from pathlib import Path
from typing import ClassVar, Self, TypeAlias

from wireproof import Unknown
from wireproof_plugins.lib.http.exchange import Exchange, Malformed

Bytes: TypeAlias = bytes | mmap


class Reader(ABC):
    """Reads one file, which arrives as UTF-8 in blocks of whole records. It must pickle."""

    general: ClassVar[bool] = False
    """A general reader is tried only after all the others."""
    start: int = 0
    """The offset of the first record."""
    needs_witnesses: bool = False
    """Its exchanges name a recorder that drops parts, so a pipe is held in memory to be read twice."""

    @classmethod
    @abstractmethod
    def recognise(cls, head: Bytes, whole: bool) -> Self | None:
        """A reader, if a file that starts with `head` is in this format. `whole`: there is no more."""

    def found_in(self, file: Path) -> None:  # noqa: B027
        """Told once where the capture is, for a format that keeps bodies in other files. Never of a pipe."""

    def boundary(self, data: Bytes, after: int) -> int | None:
        """The offset at which some record starts, past `after`. Without any, a file is one block."""
        return None

    @abstractmethod
    def read(self, block: bytes, final: bool) -> Iterable[Exchange | Malformed]:
        """One item for each record. `final` marks the block that ends the file."""


_NOT_BASE64 = Unknown("the recorded body is not valid base64", cause="not-base64")
_JSON_SCALAR = re.compile(r"\s*(?:true|false|null|-?\d+)\s*")
_STANDARD = str.maketrans("-_", "+/", " \t\r\n")


def from_base64(text: str, size: float = -1) -> str | bytes | Unknown:
    """`size` is that of the body, if the record states it. Base64 is always longer than what it holds."""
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


GZIP_START = b"\x1f\x8b"


def joined_chunks(chunks: object, decode: Callable[[str], bytes] = bytes.fromhex) -> bytes | None:
    """`None` unless it is a list of texts that all decode."""
    if not (isinstance(chunks, list) and all(isinstance(chunk, str) for chunk in chunks)):
        return None
    try:
        return b"".join(map(decode, chunks))
    except ValueError:
        return None


def binary_from_hex(text: str) -> bytes | None:
    """The bytes that a text may stand for. Both tools write hex only for what is not UTF-8."""
    body = joined_chunks([text]) if text.isalnum() else None
    return body if body and body.decode(errors="replace").encode() != body else None
