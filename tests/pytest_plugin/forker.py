"""Runs pytest in a fork for each line of stdin, which spares each run most of a second of imports."""

import gc
import json
import os
import signal
import sys

import flask  # noqa: F401
import pytest

import wireproof_plugins.pytest_plugin.start  # noqa: F401

gc.freeze()  # pytest collects garbage several times as it ends
for line in sys.stdin:
    folder, cwd, arguments = json.loads(line)
    if child := os.fork():
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
        continue
    signal.alarm(120)
    os.chdir(cwd)
    sys.path[0] = os.environ["PYTHONPATH"] = folder
    output = os.open(f"{folder}/output.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
    os.dup2(output, 1)
    os.dup2(output, 2)
    # pytest would warn that it cannot rewrite the asserts of a plugin that is already imported.
    status = pytest.main(["-W", "ignore::pytest.PytestAssertRewriteWarning", *arguments])
    sys.stdout.flush()
    os._exit(status)
