"""The files that a tool may read: regular ones, under the roots that the user allows."""

import os
import stat
from pathlib import Path

from wireproof import ToolError

ROOTS_VARIABLE, CONFIG_VARIABLE = "WIREPROOF_ROOTS", "WIREPROOF_CONFIG"


def allowed_roots() -> list[Path]:
    """Set by whoever starts the program, never by a tool's caller."""
    listed = os.environ.get(ROOTS_VARIABLE, "").split(os.pathsep)
    return [Path(root) for root in listed if root] or [Path()]


def readable_file(name: str, field: str) -> Path:
    """The file that the argument `field` names. A relative name starts at the first root."""
    if "\0" in name:
        raise ToolError(f"{field} has a NUL byte in its path", field=field)
    roots = allowed_roots()
    file = roots[0] / name
    try:
        # Checked before the file is, so that an answer never tells what exists outside.
        if not any(_real(file).is_relative_to(_real(root)) for root in roots):
            route = "by '..' traversal" if ".." in Path(name).parts else "directly or through a link"
            problem = f"leads outside the allowed roots {route}; the user can add one to {ROOTS_VARIABLE}"
        elif not stat.S_ISREG(mode := file.stat().st_mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a FIFO" if stat.S_ISFIFO(mode) else "a special file"
            problem = f"is {kind}, not a regular file"
        else:
            return file.absolute() if str(file) == "-" else file  # to a reader, `-` is stdin
    except (OSError, ValueError) as error:
        problem = f"cannot be read ({getattr(error, 'strerror', 'not a valid path')})"
    raise ToolError(f"{field} {problem}", field=field)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links
