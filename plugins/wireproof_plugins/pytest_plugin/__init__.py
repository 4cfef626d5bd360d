"""The pytest plugin, which judges or records the HTTP calls that tests make.

Every pytest run loads this module, even that of a pytest which is too old for the rest. So it imports
the rest only if the plugin is turned on.
"""

from __future__ import annotations

from collections.abc import Callable

import pytest

from wireproof_plugins.pytest_plugin import hooks
from wireproof_plugins.pytest_plugin.options import (
    EXCUSE_MARKER,
    add_options,
    config_may_turn_on,
    is_turned_on,
    separate_tests,
)

_OLDEST_PYTEST = 7, 2


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config, args: list[str]) -> None:
    parsed = early_config.known_args_namespace
    parsed.file_or_dir += separate_tests(args, are_modules=parsed.pyargs)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"{EXCUSE_MARKER}(*rules): "
        "these rules or packs do not apply to the test's calls; by default, none do",
    )
    if config.option.no_wireproof or config.option.help:
        return
    if getattr(pytest, "version_tuple", ()) < _OLDEST_PYTEST:
        if is_turned_on(config):  # To run on in silence would look like a pass.
            raise pytest.UsageError(
                f"wireproof: the plugin needs pytest 7.2 or newer, and this is {pytest.__version__}; "
                "upgrade it, or give --no-wireproof"
            )
    elif is_turned_on(config) or config_may_turn_on(config):
        from wireproof_plugins.pytest_plugin.start import start

        start(config)


@pytest.fixture
def wireproof_excuse(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Excuse rules as the marker of this name does, such as from a fixture that skips authentication."""
    return lambda *rules: request.node.add_marker(getattr(pytest.mark, EXCUSE_MARKER)(*rules))
