"""Writes a command's output to stdout or a file, as UTF-8 in any locale, and its warnings to stderr."""

import errno
import os
import sys
from pathlib import Path
from typing import TextIO

from wireproof import InputError, Report, View
from wireproof_plugins.lib.base.json_values import dump_json
from wireproof_plugins.lib.base.storage import FileKind, write_file
from wireproof_plugins.lib.base.text import visible

_READER_LEFT = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


def emit(text: str, output: Path | None = None, kind: FileKind = FileKind.PLUGIN_OUTPUT) -> None:
    if output:
        write_file(output, text, kind)
        return
    if sys.stdout is None:
        raise InputError("stdout is closed; use -o FILE")
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again as it exits
        if error.errno not in _READER_LEFT:  # when `head` has had enough, the verdict still stands
            raise InputError(f"stdout: cannot be written ({error.strerror})") from None


def warn(message: str) -> None:
    if sys.stderr:  # it may be closed, and `print` would then write to stdout
        print(f"wireproof: {visible(message)}", file=sys.stderr, flush=True)


def wants_colour(output: Path | None) -> bool:
    return output is None and shows_colour(sys.stdout)


def shows_colour(stream: TextIO | None) -> bool:
    if sys.platform == "win32" and not os.environ.keys() & {"WT_SESSION", "TERM_PROGRAM", "TERM"}:
        return False  # The old console prints the codes of colours as text.
    return bool(stream and stream.isatty()) and not os.environ.get("NO_COLOR")


def render_json(report: Report, view: View) -> str:
    """Render the `json` format."""
    return dump_json(report.encodable())
