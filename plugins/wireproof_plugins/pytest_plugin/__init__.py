"""The pytest plugin, which judges or records the HTTP calls that tests make.

Every pytest run loads this module, so it imports the rest only if the plugin is turned on.
"""

from collections.abc import Callable

import pytest

from wireproof_plugins.pytest_plugin.options import (
    EXCUSE_MARKER,
    add_options,
    config_may_turn_on,
    is_turned_on,
)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"{EXCUSE_MARKER}(*rules): "
        "these rules or packs do not apply to the test's calls; by default, none do",
    )
    if config.option.no_wireproof or config.option.help:
        return
    if is_turned_on(config) or config_may_turn_on(config):
        from wireproof_plugins.pytest_plugin.start import start

        start(config)


@pytest.fixture
def wireproof_excuse(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Excuse rules as the marker of this name does, such as from a fixture that skips authentication."""
    return lambda *rules: request.node.add_marker(getattr(pytest.mark, EXCUSE_MARKER)(*rules))
