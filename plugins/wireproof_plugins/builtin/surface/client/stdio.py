"""The stdio transport: starts an MCP server, and exchanges lines of JSON with it."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self, cast

from wireproof_plugins.builtin.surface.client.session import Allowance, Message, ServerError

_SECONDS_TO_LEAVE = 1
_MAY_JOIN_A_JOB = 0x0101  # PROCESS_SET_QUOTA and PROCESS_TERMINATE, on Windows


class Stdio:
    def __init__(self, command: Sequence[str], env: Mapping[str, str], cwd: str | None) -> None:
        environment = {**os.environ, **env}
        try:
            # Windows starts `npx` only by its whole name, `npx.cmd`.
            is_bare = command[0] == Path(command[0]).name
            program = shutil.which(command[0], path=environment.get("PATH")) if is_bare else None
            self._process = subprocess.Popen(
                [program or command[0], *command[1:]],
                bufsize=0,  # This lets stdin be closed while a write to it is stuck.
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # Its log may hold secrets.
                env=environment,
                cwd=cwd,
                start_new_session=True,  # This lets its children be ended with it.
            )
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", "its command or environment is not valid")
            raise ServerError(f"could not be started ({why})") from None
        self._tree = _ProcessTree(self._process.pid)
        self._input = cast(io.FileIO, self._process.stdin)
        self._output = io.BufferedReader(cast(io.FileIO, self._process.stdout))
        self._allowance = Allowance()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            self._input.close()
            if not failure:
                self._wait()
            self._tree.ask_to_end()
            self._wait()
        finally:
            self._tree.kill()
            self._process.kill()  # Windows may have refused to put it in a job.
            self._process.wait()

    @contextmanager
    def send(self, message: Message, version: str | None) -> Iterator[Iterator[bytes]]:
        with suppress(OSError):  # If the server has exited, the read will say how.
            self._input.write(json.dumps(message).encode() + b"\n")
        yield self._lines(message.get("method"))

    def _lines(self, method: str | None) -> Iterator[bytes]:
        while line := self._output.readline(self._allowance.left + 1):
            yield self._allowance.take(line)
        status = self._wait()
        how = "closed its output" if status is None else f"exited with status {status}"
        raise ServerError(f"{how} before answering {method}; run it by hand to see its log")

    def _wait(self) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(_SECONDS_TO_LEAVE)
        return None


class _ProcessTree:
    """A server and the processes that it starts. `npx`, for one, runs the real server as its child."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        if sys.platform == "win32":  # Windows has no process groups to end, but a job holds the children too.
            from ctypes import windll

            self._system = windll.kernel32
            self._job = self._system.CreateJobObjectW(None, None)
            process = self._system.OpenProcess(_MAY_JOIN_A_JOB, False, pid)
            self._system.AssignProcessToJobObject(self._job, process)
            self._system.CloseHandle(process)

    def ask_to_end(self) -> None:
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGTERM)

    def kill(self) -> None:
        if sys.platform == "win32":
            self._system.TerminateJobObject(self._job, 1)
            self._system.CloseHandle(self._job)
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._pid, signal.SIGKILL)
