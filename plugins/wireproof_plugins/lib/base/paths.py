"""Names of files, spelt and compared alike on Linux, macOS and Windows."""

import os
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path

from wireproof_plugins.lib.base.lazy_patterns import lazy_pattern

_SHARE = lazy_pattern(r"[\\/](\?\?)?[\\/]")


def with_slashes(name: str | Path) -> str:
    """Return a name as reports spell it: with `/` between folders, which Windows understands too."""
    return str(name).replace(os.sep, "/")


def relative_name(file: str | Path, folder: str | Path = os.curdir) -> str:
    """Return the way from a folder to a file. Between two drives there is none, so it is the full name."""
    try:
        return with_slashes(os.path.relpath(file, folder))
    except ValueError:
        return with_slashes(Path(file).absolute())


def names_a_share(name: str) -> bool:
    r"""True for a name such as `\\host\share\file`. Windows signs in to that host even to look it up."""
    return bool(_SHARE.match(name))


def identity_of(file: str | Path) -> Hashable:
    """Return a value that is equal for all the names of one file, through links and in any case.

    A file that is yet to be written goes by its name in lower case, as it would on macOS and Windows.
    """
    real = os.path.realpath(file)
    with suppress(OSError):
        found = Path(file).stat()
        return (found.st_dev, found.st_ino) if found.st_ino else real  # Some network drives number no file.
    return real.casefold()
