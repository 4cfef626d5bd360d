import pytest

from support import run


@pytest.fixture
def house(tmp_path):
    """The folder that `new-pack` writes."""
    assert run("new-pack", tmp_path / "house").returncode == 0
    return tmp_path / "house"
