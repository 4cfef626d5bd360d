import errno
import os
import signal
import subprocess
import sys

import pytest

from shop import BAD_PRICE
from support import IS_WINDOWS, limited, needs_limits, needs_symlinks, run
from wireproof import InputError
from wireproof_plugins.lib.base.storage import rewrite_files

# Python ignores SIGXFSZ. With its default back, the kernel kills a writer that passes the limit.
KILLED_WRITER = """
import pathlib, resource, signal, sys
from wireproof_plugins.lib.base.storage import rewrite_files
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
rewrite_files({pathlib.Path(sys.argv[1]): b"new " * 10_000})
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "kept.json").write_text("earlier")
    return tmp_path / "kept.json"


@needs_limits
def test_a_write_killed_midway_leaves_the_earlier_file_whole(file):
    result = subprocess.run([sys.executable, "-c", KILLED_WRITER, file], timeout=60)
    assert result.returncode == -signal.SIGXFSZ
    assert file.read_text() == "earlier"
    assert [draft.stat().st_size for draft in file.parent.glob(".*.tmp")] == [5000]


@needs_limits
@pytest.mark.parametrize("flag", ["--write-baseline", "-o"])
def test_a_write_that_runs_out_of_room_leaves_the_earlier_file_whole(shop, flag):
    shop.accept([BAD_PRICE], reason="until v2")
    if flag == "-o":
        shop.write("known.json", shop.drift([BAD_PRICE]).stdout)
    earlier = (shop.folder / "known.json").read_bytes()
    result = run(
        *("drift", "openapi.yaml", "traffic.har", flag, "known.json"),
        cwd=shop.folder,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=limited("FSIZE", 200),
    )
    assert result.returncode == 2
    assert result.stderr == "wireproof: known.json: cannot be written (File too large)\n"
    assert (shop.folder / "known.json").read_bytes() == earlier
    assert not list(shop.folder.glob(".*"))


def test_a_disk_that_says_it_is_full_only_at_the_sync(file, monkeypatch):
    def full(_descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        rewrite_files({file: b"new"})
    assert [each.read_text() for each in file.parent.iterdir()] == ["earlier"]


@needs_symlinks
def test_a_link_and_a_mode_survive(file):
    file.chmod(0o600)
    (link := file.with_name("link.json")).symlink_to(file)
    rewrite_files({link: b"new"})
    assert (link.is_symlink(), file.read_text(), file.stat().st_mode & 0o777) == (True, "new", 0o600)


def test_a_hard_link_survives(file):
    (other := file.with_name("other.json")).hardlink_to(file)
    rewrite_files({file: b"new"})
    assert [each.read_text() for each in file.parent.iterdir()] == ["new", "new"] and other.samefile(file)


@pytest.mark.skipif(IS_WINDOWS or os.geteuid() != 0, reason="only root on Unix can give a file away")
@pytest.mark.parametrize("may_chown", [True, False])
def test_the_owner_survives(file, monkeypatch, may_chown):
    def refuse(*_arguments):
        raise PermissionError

    os.chown(file, 1234, 1234)
    if not may_chown:
        monkeypatch.setattr(os, "chown", refuse)
    rewrite_files({file: b"new"})
    assert (file.read_text(), file.stat().st_uid, file.stat().st_gid) == ("new", 1234, 1234)


def test_one_read_only_file_keeps_all_as_they_are(file):
    (fixed := file.with_name("fixed.json")).write_text("earlier")
    fixed.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        rewrite_files({file: b"new", fixed: b"new"})
    assert [each.read_text() for each in file.parent.iterdir()] == ["earlier", "earlier"]
