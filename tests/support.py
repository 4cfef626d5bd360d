"""What tests share: the installed command, and where things are."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
IS_WINDOWS = sys.platform == "win32"
WIREPROOF = Path(sysconfig.get_path("scripts"), "wireproof.exe" if IS_WINDOWS else "wireproof")

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the outside data in ../shared")
needs_limits = pytest.mark.skipif(IS_WINDOWS, reason="Windows has no setrlimit")
needs_signals = pytest.mark.skipif(IS_WINDOWS, reason="Windows cannot send a signal to one process")
needs_devices = pytest.mark.skipif(IS_WINDOWS, reason="Windows has no /dev, and no pipes among its files")
needs_symlinks = pytest.mark.skipif(
    IS_WINDOWS, reason="Wine makes no symbolic links, and Windows needs a right"
)

OWN_TERMINAL = {"creationflags": subprocess.CREATE_NO_WINDOW} if IS_WINDOWS else {"start_new_session": True}
"""Options of `Popen` that keep `press_ctrl_c` from reaching the tests themselves."""
_PRESS_CTRL_C = """
import ctypes, sys
windows = ctypes.windll.kernel32
windows.FreeConsole()
assert windows.AttachConsole(int(sys.argv[1]))
windows.SetConsoleCtrlHandler(None, True)
assert windows.GenerateConsoleCtrlEvent(0, 0)
"""


def press_ctrl_c(process):
    """Interrupt a process that has its `OWN_TERMINAL`, and all that it started."""
    if IS_WINDOWS:
        subprocess.run([sys.executable, "-S", "-c", _PRESS_CTRL_C, str(process.pid)], check=True)
    else:
        os.killpg(process.pid, signal.SIGINT)


def limited(name, most):
    """A `preexec_fn` that lowers one of a new process's limits, such as `NOFILE`."""
    import resource

    return lambda: resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))


def cli_runner():
    """Keeps stderr apart from stdout, which click 8.1 does only when it is asked to."""
    runner = CliRunner()
    runner.mix_stderr = False
    return runner


def run(*arguments, stdin="", **options):
    """Run the installed command."""
    command = [WIREPROOF, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", timeout=120, **options)


def run_json(*arguments, **options):
    result = run(*arguments, "--json", **options)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
