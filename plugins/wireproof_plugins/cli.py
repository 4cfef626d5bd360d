"""The `wireproof` command. It imports nothing until Ctrl-C can be answered without a traceback."""

import gc
import io
import sys
from typing import NoReturn

_EXIT_INTERRUPTED = 130


def main() -> NoReturn:
    gc.set_threshold(1_000_000)  # runs build large trees with no cycles, which the default rescans often
    # Allocate a large block and drop it. From then on, glibc keeps freed memory for reuse, which is faster.
    bytes(2 << 20)
    for stream in sys.stdout, sys.stderr:  # Windows would write its code page and CRLF to a pipe or a file.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        from wireproof_plugins.lib.command.program import run_program

        status = run_program()
    except KeyboardInterrupt:
        status = _EXIT_INTERRUPTED
    gc.freeze()  # spares a last collection over a contract that the exit frees anyway
    sys.exit(status)
