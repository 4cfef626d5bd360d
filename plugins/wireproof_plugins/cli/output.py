"""Reports go to stdout or a file, as UTF-8 in any locale. All else goes to stderr."""

import os
import sys
from pathlib import Path

import click

from wireproof_plugins.storage import write_atomically
from wireproof_plugins.text import visible


def emit(text: str, output: Path | None = None) -> None:
    if output:
        write_atomically(output, text)
        return
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
    except BrokenPipeError:  # a reader such as `head` has had enough, and the verdict still stands
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def warn(message: str) -> None:
    click.echo(f"wireproof: {visible(message)}", err=True)


def wants_colour(output: Path | None) -> bool:
    return output is None and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
