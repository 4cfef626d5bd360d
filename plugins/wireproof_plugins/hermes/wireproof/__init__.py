"""The folder to copy into `~/.hermes/plugins/`. It loads the tools from the installed wireproof package."""

import sys
from importlib.util import find_spec
from typing import Any


def register(ctx: Any) -> None:
    if not find_spec("wireproof_plugins"):
        raise ImportError(
            "the wireproof package is missing from Hermes' Python; "
            f"in a checkout of wireproof, run: {sys.executable} -m pip install ."
        )
    from wireproof_plugins import hermes

    hermes.register(ctx)
