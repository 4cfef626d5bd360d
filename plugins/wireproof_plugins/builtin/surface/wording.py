"""How a server's own text is shown: prose by hash and length, names cut short."""

import hashlib
import json
from typing import Any

from wireproof_plugins.builtin.surface.subjects import Wording

_NAME_LENGTH, _VALUE_LENGTH = 120, 48

Digest = tuple[str, int]


def sha(text: str) -> str:
    return hashlib.sha256(_utf16(text).decode("utf-16-le", "replace").encode()).hexdigest()


def digest(prose: Any) -> Digest:
    """Hash and length as JavaScript gives them, so that they compare with Sealmark's."""
    text = "" if prose is None else prose if isinstance(prose, str) else json.dumps(prose, sort_keys=True)
    return sha(text), len(_utf16(text)) // 2


def joined(texts: list[Any]) -> Digest:
    """The digest of several texts that say the same kind of thing about one place."""
    return digest(texts if len(texts) > 1 else next(iter(texts), None))


def wording(before: Digest, after: Digest) -> Wording:
    summary = f"sha {before[0][:8]} -> {after[0][:8]}, {before[1]} -> {after[1]} chars"
    return Wording(before=before[0], after=after[0], summary=summary)


def cut(name: str) -> str:
    return name[:_NAME_LENGTH]


def brief(value: str) -> str:
    """A value as it is, unless it is long enough to be prose."""
    return value if len(value) <= _VALUE_LENGTH else f"sha {sha(value)[:8]}"


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-le", "surrogatepass")


def server_place(server: str) -> str:
    return f"server {cut(server)}" if server else ""


def offer_place(where: str, kind: str, name: str) -> str:
    """What findings about an offer are grouped under. `where` is its `server_place`."""
    return ", ".join(filter(None, (where, "" if kind == "server" else f"{kind} {cut(name)}")))
