"""Tells whether a pytest run is of the whole suite, or of tests that the user picked."""

import pytest

_SELECTING_OPTIONS = ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "stepwise")
_TURNING_ON = ("--wireproof", "--wireproof-har", "--wireproof-snapshot", "--wireproof-update-snapshot")


def is_narrowed(config: pytest.Config) -> bool:
    """True if an option or the paths on the command line leave some tests out."""
    return any(config.getoption(name, None) for name in _SELECTING_OPTIONS) or not _names_all(config, ".")


def is_picked_by_user(config: pytest.Config) -> bool:
    """True if the command line leaves some tests out. A filter in `addopts` is part of the whole run."""
    typed = config._parser.parse_known_args(list(config.invocation_params.args))
    is_filtered = any(getattr(typed, name, None) for name in _SELECTING_OPTIONS)
    return is_filtered or not (_names_all(config, "tests") or _names_all(config, "test"))


def is_on_by_flag(config: pytest.Config) -> bool:
    """True if the command line turns the plugin on, and not only a file."""
    flags = {argument.partition("=")[0] for argument in map(str, config.invocation_params.args)}
    return not flags.isdisjoint(_TURNING_ON)


def _names_all(config: pytest.Config, suite: str) -> bool:
    """True if the arguments cover `testpaths` or, if that is not set, the folder `suite`."""
    named = {(config.invocation_params.dir / path).resolve() for path in config.args}
    everything = [(config.rootpath / path).resolve() for path in config.getini("testpaths") or [suite]]
    return config.args_source == config.ArgsSource.TESTPATHS or all(
        not named.isdisjoint([folder, *folder.parents]) for folder in everything
    )
