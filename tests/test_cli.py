"""The command itself: how it starts, and how trouble becomes an exit status."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, WIREPROOF, run
from wireproof import __version__

PLUGIN = """
import click, wireproof

@click.command()
def act():
    {}

@wireproof.hookimpl
def wireproof_commands():
    return dict(act=act, broken="not_installed:command")
"""


def with_plugin(folder, source):
    (folder / "acme.py").write_text(source)
    (metadata := folder / "acme-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[wireproof]\nacme = acme\n")
    return os.environ | {"PYTHONPATH": str(folder)}


@pytest.mark.parametrize(
    "command", [[WIREPROOF], [sys.executable, "-m", "wireproof"]], ids=["script", "module"]
)
def test_version(command):
    assert subprocess.check_output([*command, "--version"], text=True) == f"wireproof {__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "Write rules:"), (["selftset"], "did you mean 'selftest'?"), (["packs", "--jsno"], "--json")],
)
def test_usage_error(arguments, message):
    result = run(*arguments)
    assert (result.returncode, result.stdout) == (2, "") and message in result.stderr


@pytest.mark.parametrize(
    ("action", "status", "message"),
    [
        ("return 1", 1, ""),
        (r"raise wireproof.InputError('a\x1b[2J\nb')", 2, r"wireproof: a\u001b[2J\u000ab"),
        ("raise KeyError('a-secret')", 3, "wireproof: internal error, please report it: KeyError at "),
        ("raise wireproof.UnreachableError('no answer')", 4, "wireproof: no answer"),
        ("raise KeyboardInterrupt", 130, ""),
    ],
)
def test_exit_status(tmp_path, action, status, message):
    result = run("act", env=with_plugin(tmp_path, PLUGIN.format(action)))
    assert result.returncode == status and result.stderr.startswith(message)
    assert result.stderr.count("\n") <= 1 and "a-secret" not in result.stderr


def test_a_broken_command_spoils_only_itself(tmp_path):
    env = with_plugin(tmp_path, PLUGIN.format("pass"))
    listing, broken = run("--help", env=env), run("broken", env=env)
    assert listing.returncode == 0 and "\n  act" in listing.stdout and "\n  broken" not in listing.stdout
    assert broken.returncode == 2 and "plugin 'acme' failed to load the command 'broken'" in broken.stderr


def test_a_plugin_that_does_not_import_is_named_and_fails_the_check_of_the_installation(tmp_path):
    env = with_plugin(tmp_path, "raise SystemExit(0)")
    unrelated, check = run("explain", "exchange", env=env), run("selftest", env=env)
    assert unrelated.returncode == 0 and unrelated.stdout.startswith("Subject 'exchange'")
    assert unrelated.stderr == "wireproof: plugin 'acme' failed to load: SystemExit(0)\n"
    assert check.returncode == 1 and "plugin 'acme' failed to load" in check.stdout


def explain_into(stream):
    result = subprocess.run([WIREPROOF, "explain", "exchange"], stdout=stream, stderr=subprocess.PIPE)
    return result.returncode, result.stderr.decode()


def test_a_reader_that_has_left_changes_no_status():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        assert explain_into(pipe) == (0, "")


def test_output_that_cannot_be_written_is_no_success():
    with Path(__file__).open("rb") as read_only:
        assert explain_into(read_only) == (2, "wireproof: stdout: cannot be written (Bad file descriptor)\n")


def test_starting_imports_nothing_heavy():
    code = "import sys, wireproof, wireproof_plugins.cli; wireproof.Engine(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"distributed", "httpx", "jinja2", "jsonschema", "jsonschema_rs", "pytest"}


def test_help_groups_every_built_in_command_by_job(shop):
    text = shop.run("--help").stdout
    assert "Record and check traffic:" in text and "From plugins" not in text


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("dr", "plain,drift"),
        ("drift op", "file,op"),
        ("drift a b --base", "plain,--baseline"),
        ("drift --format sa", "plain,sarif"),
        ("nothing -", "plain,--version"),
    ],
)
def test_the_shell_completes_commands_files_and_options(words, offered):
    line = {"COMP_WORDS": f"wireproof {words}", "COMP_CWORD": str(len(words.split()))}
    result = run(env=os.environ | line | {"_WIREPROOF_COMPLETE": "bash_complete"})
    assert (offered in result.stdout.splitlines(), result.stderr) == (True, "")


def test_a_closed_stdout_is_named():
    example = ROOT / "docs/examples/bookshop"
    result = run("drift", example / "openapi.yaml", example / "traffic.har", preexec_fn=lambda: os.close(1))
    assert (result.returncode, result.stderr) == (2, "wireproof: stdout is closed; use -o FILE\n")


@pytest.mark.parametrize("command", [["mcp"], ["ask", "wireproof_explain"]])
def test_a_closed_stdin_is_named(command):
    result = run(*command, preexec_fn=lambda: os.close(0))
    assert (result.returncode, result.stderr) == (2, "wireproof: stdin is closed\n")


def test_ctrl_c_during_imports_prints_nothing(tmp_path):
    (tmp_path / "click.py").write_text("raise KeyboardInterrupt")
    result = run("--help", env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert (result.returncode, result.stderr) == (130, "")


def test_a_json_file_that_does_not_parse_is_not_called_yaml(shop):
    shop.write("openapi.json", '// Ours\n{"openapi": "3.1.0", "paths": {}}: [')
    assert "line 1, column 1: not valid JSON" in shop.run("drift", "openapi.json", "openapi.yaml").stderr
