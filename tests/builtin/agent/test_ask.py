import json

import pytest

from support import run


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_arguments_come_from_a_file(with_echo, tmp_path, encoding):
    (file := tmp_path / "arguments.json").write_text('{"text": "é"}\r\n', encoding)
    result = run("ask", "echo", file, env=with_echo)
    assert (result.returncode, json.loads(result.stdout)) == (0, {"text": "é"})


def test_a_bad_argument_gives_the_error_payload_and_exit_2(with_echo):
    result = run("ask", "echo", stdin="{}", env=with_echo)
    error = {"code": "INVALID_INPUT", "field": "text", "detail": "text is required"}
    assert (result.returncode, json.loads(result.stdout)) == (2, {"error": error})


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        (["ecko"], "{}", "no tool is named 'ecko'; did you mean 'echo'?"),
        (["echo"], "{", "stdin: not valid JSON"),
        (["echo", "-"], "[]", "the arguments must be of type object"),
        (["echo", "absent.json"], "", "absent.json: No such file"),
    ],
)
def test_unusable_input_gets_one_line(with_echo, arguments, stdin, message):
    result = run("ask", *arguments, stdin=stdin, env=with_echo)
    [line] = result.stderr.splitlines()
    assert result.returncode == 2
    assert line.startswith(f"wireproof: {message}")
