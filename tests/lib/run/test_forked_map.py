"""`forked_map` gives what `map` does, whatever happens in its forks."""

import subprocess
import sys

SCRIPT = """
import os
from wireproof_plugins.lib.run.workers import forked_map

parent = os.getpid()

def work(number):
    if number == 2 and os.getpid() != parent:
        raise OSError
    return (lambda: None) if number == 3 else (number, os.getpid() != parent)

results = forked_map(work, range(4), jobs=2)
print(results[:3], callable(results[3]))
"""


def test_results_keep_their_order_and_a_failed_item_is_done_again():
    forks = sys.platform == "linux"
    printed = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=True
    ).stdout
    assert printed == f"[(0, {forks}), (1, {forks}), (2, False)] True\n"
