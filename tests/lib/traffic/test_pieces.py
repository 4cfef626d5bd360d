"""However a capture is divided, each entry is read once and in its place, or the run says why not."""

import gzip
import json
import os
import random
import subprocess

import pytest

from builders import ENGINE, answering, entry, har
from support import WIREPROOF
from wireproof import InputError
from wireproof_plugins.lib.http.exchange import Exchange
from wireproof_plugins.lib.traffic import captures

BROKEN = "broken entry"
BODIES = ["", "caf\u00e9 \U0001f600\u2028", '[1,{"request":{}}]}}\n', "\\", "x" * 9000]


def as_lines(entries, indent=None):
    return "".join(json.dumps(each, ensure_ascii=False) + ("\r\n" if indent else "\n") for each in entries)


def as_har(entries, indent):
    return json.dumps(har(*entries), indent=indent, ensure_ascii=False)


def as_har_with_entries_first(entries, indent):
    pages = [{"id": f"page_{number}", "title": "t" * 300} for number in range(9)]
    return json.dumps({"log": {"entries": entries, "pages": pages, "creator": {"name": "x"}}}, indent=indent)


def as_array(entries, indent):
    return json.dumps(entries, indent=indent, ensure_ascii=False)


SAVED = {
    "plain": str.encode,
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "zipped": lambda text: gzip.compress(text.encode(), 1),
    "zipped utf-16": lambda text: gzip.compress(text.encode("utf-16"), 1),
}


def paths(pieces):
    records = (record for piece in pieces for record in piece.records())
    return [record.path if isinstance(record, Exchange) else BROKEN for record in records]


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", [as_lines, as_har, as_har_with_entries_first, as_array])
def test_each_entry_is_read_once_and_in_order(tmp_path, monkeypatch, layout, saved):
    for seed in range(3):
        chance = random.Random(f"{layout.__name__} {saved} {seed}")
        monkeypatch.setattr(captures, "PIECE_BYTES", chance.choice([1, 900, 5000]))
        monkeypatch.setattr(captures, "BLOCK_BYTES", chance.choice([7, 301, 4000]))
        entries = [entry(f"/{number}", answer=chance.choice(BODIES)) for number in range(30)]
        expected = [f"/{number}" for number in range(30)]
        for number in chance.sample(range(1, 30, 2), seed):
            entries[number]["request"], expected[number] = chance.choice([BROKEN, 7]), BROKEN
        text = layout(entries, chance.choice([None, 2])).replace(f'"{BROKEN}"', "{oops}")
        (tmp_path / "capture").write_bytes(SAVED[saved](text))
        assert paths(captures.open_captures(ENGINE, [tmp_path / "capture"])) == expected, seed


@pytest.mark.parametrize("saved", SAVED)
def test_blocks_stay_small_in_a_long_file(tmp_path, monkeypatch, saved):
    monkeypatch.setattr(captures, "BLOCK_BYTES", 4000)
    (tmp_path / "t.log").write_bytes(SAVED[saved](as_lines([entry()] * 1000)))
    [piece] = captures.open_captures(ENGINE, [tmp_path / "t.log"])
    sizes = []
    piece.reader.read = lambda block, final: sizes.append(len(block)) or ()
    list(piece.records())
    assert max(sizes) < 12_000 < sum(sizes)


def log(path, count):
    return as_lines([entry(path)] * count)


@pytest.mark.parametrize("saved", ["plain", "utf-16", "zipped"])
@pytest.mark.parametrize("after", [log("/a", 20), log("/b", 80), "", None], ids=range(4))
def test_a_log_that_is_cut_short_or_rotated_gives_no_verdict(tmp_path, saved, after):
    file = tmp_path / "t.log"
    file.write_bytes(SAVED[saved](log("/a", 40)))
    pieces = captures.open_captures(ENGINE, [file])
    file.unlink()
    if after is not None:
        file.write_bytes(SAVED[saved](after))
    with pytest.raises(InputError, match=r"t\.log: (the file changed|No such file)"):
        paths(pieces)


def test_a_log_that_grows_is_judged_as_it_was(tmp_path):
    file = tmp_path / "t.log"
    file.write_text(log("/a", 40))
    pieces = captures.open_captures(ENGINE, [file])
    file.write_text(log("/a", 40) + log("/b", 1))
    assert paths(pieces) == ["/a"] * 40


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("b.har", lambda path: path.symlink_to("gone")),
        ("b.har.zst", lambda path: path.write_bytes(b"\x28\xb5\x2f\xfd")),
        ("access.log-20260101", lambda path: path.write_text("plain text")),
        pytest.param(
            "locked",
            lambda path: path.mkdir(0),
            marks=pytest.mark.skipif(os.geteuid() == 0, reason="root reads any folder"),
        ),
    ],
)
def test_traffic_in_a_folder_is_never_passed_over(tmp_path, name, make):
    (tmp_path / "a.log").write_text(log("/a", 1))
    make(tmp_path / name)
    with pytest.raises(InputError, match=name):
        captures.open_captures(ENGINE, [tmp_path])


@pytest.mark.parametrize(
    "source", ["- < b.log", "/dev/stdin < b.log", "<(cat b.log)", "/dev/stdin <<< $(<b.log)"]
)
def test_workers_lose_nothing_of_a_redirection(tmp_path, source):
    (tmp_path / "openapi.json").write_text(json.dumps(answering({})))
    (tmp_path / "a.log").write_text(log("/a", 200))
    (tmp_path / "b.log").write_text(log("/a", 200))
    command = ["bash", "-c", f'"$0" analyze openapi.json --json --jobs 2 a.log {source}', WIREPROOF]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert json.loads(output)["coverage"]["exchanges"]["judged"] == 400


def test_a_closed_stdin_is_named(monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    with pytest.raises(InputError, match="stdin is closed"):
        captures.open_captures(ENGINE, ["-"])
