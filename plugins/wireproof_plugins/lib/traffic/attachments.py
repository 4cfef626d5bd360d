"""Reads the bodies that Playwright stores apart from its HAR, in the same zip archive or folder."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from posixpath import dirname, join
from typing import IO, Any

from wireproof import Unknown
from wireproof_plugins.lib.http.exchange import MAX_BODY_BYTES

# zipfile raises `RuntimeError` for a member that is encrypted, or packed in an unknown way.
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_MISSING = Unknown(
    "the body's attached file is missing or damaged",
    cause="missing",
    fix="Keep the attached files beside the HAR file, or record with the bodies embedded",
)
# Playwright names a body by its SHA-1. Holding to that keeps a HAR from pointing at any other file.
_NAME = re.compile(r"(?:[\w-][\w.-]*/)?[0-9a-f]{40}(?:\.\w+)?")

ReadAttachment = Callable[[str], bytes | Unknown]


@contextmanager
def har_in(stream: IO[bytes]) -> Iterator[IO[bytes] | None]:
    """Open the HAR in a zip archive, or give `None` unless it holds exactly one."""
    with zipfile.ZipFile(stream) as archive:
        if len(names := _hars_in(archive)) != 1:
            yield None
            return
        with archive.open(names[0]) as member:
            yield member


@contextmanager
def attachments_of(file: Path | None) -> Iterator[ReadAttachment]:
    """Give a function that reads a body of the HAR in `file`. It stops just past the limit on a body."""
    with ExitStack() as opened:
        root: Any = None
        inner_folder = ""  # An archive that was unpacked and packed again has one.

        def attached(name: str) -> bytes | Unknown:
            nonlocal root, inner_folder
            if file is None or not _NAME.fullmatch(name):
                return _MISSING
            try:
                if root is None:
                    is_archive = zipfile.is_zipfile(file)
                    root = opened.enter_context(zipfile.ZipFile(file)) if is_archive else file.parent
                    inner_folder = dirname(min(_hars_in(root))) if is_archive else ""
                name = join(inner_folder, name)
                with _open_inside(root, name) if isinstance(root, Path) else root.open(name) as stream:
                    return stream.read(MAX_BODY_BYTES + 1)
            except (KeyError, *ARCHIVE_ERRORS):
                return _MISSING

        yield attached


def _hars_in(archive: zipfile.ZipFile) -> list[str]:
    return [name for name in archive.namelist() if re.search(r"(?i)(^|/)[^./][^/]*\.har$", name)]


def _open_inside(folder: Path, name: str) -> IO[bytes]:
    """Open a regular file of the folder, but never follow a link that leads out of it."""
    path = (folder / name).resolve()
    if not (path.is_relative_to(folder) and path.is_file()):
        raise FileNotFoundError(name)
    return path.open("rb")
