"""Reports go to stdout or a file, as UTF-8 in any locale. All else goes to stderr."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from wireproof import InputError
from wireproof_plugins.lib.base.storage import write_atomically
from wireproof_plugins.lib.base.text import visible


def emit(text: str, output: Path | None = None) -> None:
    if output:
        write_atomically(output, text)
        return
    if sys.stdout is None:
        raise InputError("stdout is closed; use -o FILE")
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python fails again as it exits
        if not isinstance(error, BrokenPipeError):  # when `head` has had enough, the verdict still stands
            raise InputError(f"stdout: cannot be written ({error.strerror})") from None


def refuse_to_replace(flag: str, file: Path, used: Iterable[str | Path | None]) -> None:
    if os.path.realpath(file) in (os.path.realpath(each) for each in used if each):
        raise InputError(f"{flag} would replace {file}, which this run also uses")


def warn(message: str) -> None:
    if sys.stderr:  # it may be closed, and `print` would then write to stdout
        print(f"wireproof: {visible(message)}", file=sys.stderr, flush=True)


def wants_colour(output: Path | None) -> bool:
    return output is None and bool(sys.stdout and sys.stdout.isatty()) and not os.environ.get("NO_COLOR")
