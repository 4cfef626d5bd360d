"""Starts the pytest plugin: a watcher in each process that runs tests, and a reporter in the main one."""

import pytest

from wireproof import WireproofError, files_read
from wireproof_plugins.lib.base.text import visible
from wireproof_plugins.pytest_plugin.options import in_pytests_words
from wireproof_plugins.pytest_plugin.reporter import Reporter
from wireproof_plugins.pytest_plugin.settings import PytestSettings
from wireproof_plugins.pytest_plugin.watcher import Watcher

_RUNS_NO_TEST = "cacheshow", "collectonly", "markers", "setupplan", "show_fixtures_per_test", "showfixtures"


def start(config: pytest.Config) -> None:
    """Read the settings and register the watcher and the reporter, unless there is nothing to do."""
    try:
        if any(config.getoption(name, None) for name in _RUNS_NO_TEST):
            return
        files_read.set(set())
        if not (settings := PytestSettings.of(config)):
            return
        config.add_cleanup(settings.judge.close)
        # Under xdist, a worker has no reporter, and the controller's watcher sees no test.
        reporter = None if hasattr(config, "workerinput") else Reporter(settings)
        watcher = Watcher(
            settings, config.hook.pytest_wireproof_contract, reporter.receive if reporter else None
        )
    except WireproofError as error:
        raise pytest.UsageError(f"wireproof: {visible(in_pytests_words(str(error)))}") from None
    config.add_cleanup(watcher.close)
    for plugin in filter(None, (reporter, watcher)):
        config.pluginmanager.register(plugin)
