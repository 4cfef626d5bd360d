"""What differs on Windows and macOS. `make test-windows` runs these tests under Wine too."""

import json
import os
import socket
import subprocess
import sys

import psutil
import pytest

from builders import answering, entry, har, obj
from shop import BAD_PRICE
from support import IS_WINDOWS, WIREPROOF, is_gone, until
from wireproof_plugins.builtin.postern.transport import AbortableConnection, RunnerTransport
from wireproof_plugins.builtin.surface.client.stdio import Stdio
from wireproof_plugins.lib.base.paths import names_a_share, relative_name
from wireproof_plugins.lib.base.storage import rewrite_files

INPUTS = os.path.join("api", "openapi.json"), os.path.join("calls", "a.har")  # noqa: PTH118


@pytest.fixture
def split(shop):
    """A contract in two folders, and a call that breaks the schema in the second."""
    shop.write("api/openapi.json", answering({"$ref": "parts/book.json"}))
    shop.write("api/parts/book.json", json.dumps(obj(price={"type": "number"}), indent=2))
    shop.write("calls/a.har", har(entry(answer={"price": "9"})))
    return shop


def also_named(file, name):
    """Give a file a second name, unless the file system ignores case and has given it already."""
    if not (other := file.with_name(name)).exists():
        other.hardlink_to(file)


@pytest.mark.parametrize("form", ["text", "json", "sarif", "junit", "markdown", "html", "github", "gitlab"])
def test_a_report_spells_files_with_slashes(split, form):
    report = split.run("drift", *INPUTS, "--format", form).stdout
    assert "api/parts/book.json" in report
    assert "api\\" not in report and "calls\\" not in report and "\r" not in report


@pytest.mark.parametrize("line", ["fix --allow all", "fix --allow all --json"])
def test_diffs_spell_files_with_slashes(split, line):
    command, *flags = line.split()
    text = split.run(command, *INPUTS, *flags).stdout
    assert "api/" in text and "api\\" not in text and "calls\\" not in text


def test_the_way_to_another_drive_is_its_full_name():
    way = relative_name("D:/b/c.har", "C:/a")
    assert way == ("D:/b/c.har" if IS_WINDOWS else "../../D:/b/c.har")


@pytest.mark.parametrize("name", [r"\\host\share\a", r"/\host/share/a", "//host/share/a", r"\??\UNC\host\a"])
def test_the_name_of_a_share_is_known_without_a_look_at_it(name):
    assert names_a_share(name) and not names_a_share(name[1:])


def test_a_ref_to_a_share_is_remote(split):
    split.write("api/openapi.json", answering({"$ref": "%5C%5C%3F%5CC%3A%5Cbook.json"}))  # \\?\C:\book.json
    report = json.loads(split.run("drift", *INPUTS, "--json").stdout)
    assert any("remote" in check["reason"] for check in report["unverified"])


def test_errors_are_utf8_with_plain_line_ends_in_any_code_page(tmp_path):
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    said = subprocess.run([WIREPROOF, "lint", "本.yaml"], cwd=tmp_path, env=env, capture_output=True).stderr
    assert said.startswith("wireproof: 本.yaml".encode()) and b"\r" not in said


def test_a_reader_that_leaves_early_does_not_change_the_verdict(split):
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([WIREPROOF, "drift", *INPUTS], cwd=split.folder, **pipes) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.parametrize("size", [1_000, 9_000, 20_000, 200_000])
def test_a_capture_of_any_size_is_read(split, size):
    split.write(INPUTS[1], har(entry(answer={"price": "9" * size})))
    result = split.run("drift", *INPUTS)
    assert (result.returncode, result.stderr) == (1, "")


@pytest.mark.parametrize(
    ("line", "elsewhere"),
    [
        ("drift CONTRACT calls -o a?.txt", 1),
        ("drift CONTRACT calls --write-baseline a?.json", 0),
        ("save CONTRACT calls --store a? --project-id shop", 0),
        ("drift CONTRACT calls --baseline a?.json", 2),
        ("drift CONTRACT calls --config a?.yaml", 2),
        ("drift CONTRACT a?.har", 2),
        ("drift a?.json calls", 2),
    ],
)
def test_a_name_that_windows_forbids_is_the_users_mistake(split, line, elsewhere):
    result = split.run(*line.replace("CONTRACT", INPUTS[0]).split())
    assert result.returncode == (2 if IS_WINDOWS else elsewhere), result.stderr


def test_fix_keeps_the_line_ends_of_windows(split):
    part = split.folder / "api/parts/book.json"
    part.write_bytes(part.read_text().replace("\n", "\r\n").encode())
    assert split.run("fix", *INPUTS, "--allow", "all", "--write").returncode == 0
    assert b"string" in part.read_bytes() and b"\n" not in part.read_bytes().replace(b"\r\n", b"")


def test_a_file_that_another_program_has_open_is_written(tmp_path):
    (file := tmp_path / "open.txt").write_text("earlier")
    with file.open():
        rewrite_files({file: b"new"})
    assert [found.read_text() for found in tmp_path.iterdir()] == ["new"]


def test_a_server_that_never_answers_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        transport = RunnerTransport(f"http://127.0.0.1:{silent.getsockname()[1]}", after_ending=0)
        reply = transport.send("GET", "status", {}, None, 0.2, AbortableConnection())
        transport.close()
    assert reply.kind == "timed out"


def test_an_mcp_server_that_a_script_started_is_stopped_with_it():
    server = "import os, time; print(os.getpid(), flush=True); time.sleep(300)"
    script = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {server!r}])"
    with Stdio([sys.executable, "-c", script], {}, None) as stdio, stdio.send({}, None) as lines:
        child = psutil.Process(int(next(lines)))
    try:
        until(lambda: is_gone(child))
    finally:
        if not is_gone(child):
            child.kill()


def test_two_new_outputs_must_differ_in_more_than_case(shop):
    result = shop.drift([BAD_PRICE], "-o", "out.txt", "--report", "sarif=OUT.txt")
    assert (result.returncode, "also uses" in result.stderr) == (2, True)


def test_a_capture_is_read_once_in_any_case(split):
    also_named(split.folder / "calls/a.har", "A.har")
    report = json.loads(split.run("drift", *INPUTS, "calls/A.har", "--json").stdout)
    assert report["coverage"]["exchanges"]["judged"] == 1


def test_fix_loses_no_edit_to_a_file_that_the_contract_spells_in_two_cases(split):
    also_named(part := split.folder / "api/parts/book.json", "Book.json")
    split.write(INPUTS[0], answering(obj(a={"$ref": "parts/book.json"}, b={"$ref": "parts/Book.json"})))
    split.write(INPUTS[1], har(entry(answer={"a": {"price": "9"}, "b": {"price": True}})))
    before = part.read_bytes()
    result = split.run("fix", *INPUTS, "--allow", "all", "--write")
    assert (result.returncode, "are one file" in result.stderr, part.read_bytes()) == (2, True, before)


def test_a_project_does_not_replace_one_whose_id_differs_in_case(split):
    assert split.run("save", *INPUTS, "--store", "store", "--project-id", "shop").returncode == 0
    also_named(split.folder / "store/shop.json", "Shop.json")
    result = split.run("save", *INPUTS, "--store", "store", "--project-id", "Shop")
    assert (result.returncode, "would replace 'shop'" in result.stderr) == (2, True)
