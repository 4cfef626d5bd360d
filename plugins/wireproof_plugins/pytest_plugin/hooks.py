"""The hook that a `conftest.py` or another pytest plugin may implement. Every pytest run loads this."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import pytest


@pytest.hookspec(firstresult=True)
def pytest_wireproof_contract(app: Any) -> Mapping[str, Any] | str | PathLike[str] | None:
    """Return the contract of an app that a test called, as a dict or a file's path, or else `None`.

    `app` is the WSGI or ASGI app. For Django it is the URLconf's module, and for django-ninja the API.
    """
