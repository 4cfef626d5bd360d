"""`selftest` leaves no temporary folder, even if an example is stopped before it removes its own."""

import tempfile

import pytest

from wireproof_plugins.builtin.rules.selftest import _map_in_forks


def test_ctrl_c_leaves_no_folder_of_an_example(tmp_path, monkeypatch):
    def stopped(_item):
        tempfile.mkdtemp()
        raise KeyboardInterrupt

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(KeyboardInterrupt):
        _map_in_forks(stopped, range(4))
    assert list(tmp_path.iterdir()) == []
    assert tempfile.gettempdir() == str(tmp_path)
