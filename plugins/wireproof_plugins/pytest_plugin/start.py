"""Puts the plugin's two halves to work: one where tests run, and one where the run is reported."""

import pytest

from wireproof import WireproofError, files_read
from wireproof_plugins.lib.base.text import visible
from wireproof_plugins.pytest_plugin.reporter import Reporter
from wireproof_plugins.pytest_plugin.settings import Settings
from wireproof_plugins.pytest_plugin.watcher import Watcher

_RUNS_NO_TEST = "cacheshow", "collectonly", "markers", "setupplan", "show_fixtures_per_test", "showfixtures"


def start(config: pytest.Config) -> None:
    try:
        if any(config.getoption(name, None) for name in _RUNS_NO_TEST):
            return
        files_read.set(set())
        if not (settings := Settings.of(config)):
            return
        config.add_cleanup(settings.judge.close)
        # Under xdist, a worker has no reporter, and the controller's watcher sees no test.
        reporter = None if hasattr(config, "workerinput") else Reporter(settings)
        watcher = Watcher(settings, reporter.receive if reporter else None)
    except WireproofError as error:
        raise pytest.UsageError(f"wireproof: {visible(str(error))}") from None
    config.add_cleanup(watcher.close)
    for half in filter(None, (reporter, watcher)):
        config.pluginmanager.register(half)
