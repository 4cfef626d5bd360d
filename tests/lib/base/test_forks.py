"""`forked_map` and `in_fork` give what one process would, whatever happens in their forks."""

import subprocess
import sys

import pytest

from wireproof_plugins.lib.base.forks import forked_map

needs_forks = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

SAY_IF_NO_FORK_IS_LEFT = """
try:
    os.waitpid(-1, os.WNOHANG)
except ChildProcessError:
    print("no fork is left")
"""

SCRIPT = """
import os
from wireproof_plugins.lib.base.forks import forked_map

parent = os.getpid()

def work(number):
    if number == 2 and os.getpid() != parent:
        raise OSError
    return number, os.getpid() != parent

print(forked_map(work, range(5), jobs=3))
"""


def test_results_keep_their_order_and_a_failed_share_is_done_again():
    forks = sys.platform == "linux"
    assert printed_by(SCRIPT) == f"{[(0, False), (1, forks), (2, False), (3, False), (4, forks)]}\n"


@pytest.mark.parametrize("jobs", [1, 2, 3, 9])
def test_the_error_is_that_of_the_first_item_that_fails(jobs):
    with pytest.raises(ValueError, match="'first'"):
        forked_map(int, ["0", "first", "second", "third"], jobs)


CTRL_C_AT_THE_FORK = """
import os, signal
from wireproof_plugins.lib.base.forks import forked_map

def fork_and_interrupt(fork=os.fork):
    if child := fork():
        signal.raise_signal(signal.SIGINT)
    return child

os.fork = fork_and_interrupt
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    forked_map(abs, [-1, -2], jobs=2)
except KeyboardInterrupt:
    pass
else:
    raise SystemExit("Ctrl-C was lost")
"""


@needs_forks
def test_ctrl_c_as_a_fork_starts_leaves_no_process():
    assert printed_by(CTRL_C_AT_THE_FORK + SAY_IF_NO_FORK_IS_LEFT) == "no fork is left\n"


NESTED_FORKS = """
import os, time
from wireproof_plugins.lib.base.forks import in_fork

parent = os.getpid()

def is_apart():
    return os.getpid() != parent

with (
    in_fork(is_apart) as first,
    in_fork(is_apart) as second,
    in_fork(lambda: 1 / 0 if is_apart() else "raised") as raising,
    in_fork(lambda: os._exit(1) if is_apart() else "died") as dying,
    in_fork(lambda: (lambda: None) if is_apart() else "unsent") as unsendable,
    in_fork(lambda: time.sleep(600)),
):
    print(first(), second(), raising(), dying(), unsendable())
"""


@needs_forks
def test_nested_forks_run_apart_and_failed_work_is_done_again():
    printed = printed_by(NESTED_FORKS + SAY_IF_NO_FORK_IS_LEFT)
    assert printed == "True True raised died unsent\nno fork is left\n"


ENDED_AT_WORK = """
import os, tempfile, time
from wireproof_plugins.lib.base.forks import in_fork

reading, writing = os.pipe()

def work():
    with tempfile.TemporaryDirectory() as folder:
        os.write(writing, folder.encode())
        time.sleep(600)

with in_fork(work):
    folder = os.read(reading, 4096)
    print(os.path.exists(folder))
print(os.path.exists(folder))
"""


@needs_forks
def test_a_fork_that_is_ended_removes_its_temporary_files():
    assert printed_by(ENDED_AT_WORK) == "True\nFalse\n"


def printed_by(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
