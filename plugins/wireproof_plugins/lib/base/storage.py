"""Files that wireproof writes. They are replaced whole or not at all, and loading fails closed."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from wireproof import InputError, load_document, validate


def write_atomically(file: Path, text: str) -> None:
    replace_together({file: text.encode()})


def replace_together(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all have been written beside their places."""
    drafts: dict[Path, Path] = {}
    try:
        for file, data in contents.items():
            if file.exists() and not file.is_file():  # a pipe or a device cannot be replaced
                file.write_bytes(data)
                continue
            target = file.resolve()  # through a link, not over it
            draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
            with draft.open("wb") as stream:
                drafts[file] = draft
                stream.write(data)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                shutil.copymode(target, draft)
        for file, draft in drafts.items():
            draft.replace(file.resolve())
    except OSError as error:
        raise InputError(f"{file}: cannot be written ({error.strerror})") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Other wireproof processes of this user wait here while one reads and rewrites the file."""
    from tempfile import gettempdir

    from filelock import FileLock

    # Not beside the file, where a lock would be left in the user's repository.
    name = sha256(os.fsencode(Path.home()) + os.fsencode(file.resolve())).hexdigest()[:16]
    with FileLock(Path(gettempdir(), f"wireproof-{name}.lock")):
        yield


def load_stored(file: Path, format_name: str) -> dict[str, Any]:
    """A file in a format such as `wireproof.baseline/1`, held to the schema of that name."""
    return check_stored(load_document(file), format_name, file)


def check_stored(document: Any, format_name: str, file: Path) -> dict[str, Any]:
    family, _, version = format_name.partition("/")
    kind = family.removeprefix("wireproof.")
    found = str(document.get("format")) if isinstance(document, dict) else ""
    if found.partition("/")[0] != family:
        raise InputError(f"{file}: not a wireproof {kind}")
    if found != format_name:
        raise InputError(
            f"{file}: its format is {found}, and this release reads version {version}; upgrade wireproof"
        )
    validate(document, kind, str(file))
    return dict(document)
