"""Stored files that carry a checksum of their own content."""

import hashlib
import json
from pathlib import Path
from typing import Any

from wireproof import InputError
from wireproof_plugins.lib.base.json_text import dump_json
from wireproof_plugins.lib.base.storage import load_stored

MAX_BYTES = 128 << 20


def canonical(value: Any) -> str:
    """One spelling for a JSON value. Stored checksums and ids rest on it, so it must never change."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(value: Any) -> str:
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def seal(format_name: str, content: dict[str, Any]) -> str:
    """The file's text. The checksum covers values, so line ends and indentation may change."""
    document = json.loads(dump_json({"format": format_name} | content))  # as a reader will see it
    text = dump_json(document | {"checksum": digest(document)})
    if len(text.encode()) > MAX_BYTES:
        raise InputError(f"the result is larger than the limit of {MAX_BYTES >> 20} MiB; split the traffic")
    return text


def load_sealed(file: Path, format_name: str) -> dict[str, Any]:
    document = load_stored(file, format_name)
    if document.pop("checksum") != digest(document):
        raise InputError(f"{file}: it does not match its checksum, so it was changed after it was written")
    return document
