import pytest

from wireproof_plugins.builtin.surface.comparison import SurfaceComparison
from wireproof_plugins.builtin.surface.diff import diff_files
from wireproof_plugins.builtin.surface.servers import Surface


@pytest.fixture(scope="session")
def compare(engine):
    """The changes between two versions of one tool, given as its fields."""
    rulebook = engine.rulebook(["tool-surface"])

    def changes(before, after):
        sides = (Surface.from_tool_list([{"name": "t", **fields}], "test") for fields in (before, after))
        return SurfaceComparison(rulebook, *sides).changes

    return changes


@pytest.fixture
def diff(engine, saved):
    return lambda before, after: diff_files(engine, saved("before.json", before), saved("after.json", after))
