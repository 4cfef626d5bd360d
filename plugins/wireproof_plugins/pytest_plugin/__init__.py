"""The pytest plugin. Every pytest run loads this module, so it imports the rest only when asked to."""

from collections.abc import Callable

import pytest

from wireproof_plugins.pytest_plugin.options import EXCUSE, add_options, config_may_ask, is_asked


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"{EXCUSE}(*rules): these rules or packs do not apply to the test's calls; by default, none do",
    )
    if not (config.option.no_wireproof or config.option.help) and (
        is_asked(config) or config_may_ask(config)
    ):
        from wireproof_plugins.pytest_plugin.start import start

        start(config)


@pytest.fixture
def wireproof_excuse(request: pytest.FixtureRequest) -> Callable[..., None]:
    """Call it as the marker of this name, from a fixture that bypasses authentication for instance."""
    return lambda *rules: request.node.add_marker(getattr(pytest.mark, EXCUSE)(*rules))
