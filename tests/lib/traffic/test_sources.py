"""Files as people save them, folders, pipes, and input that cannot be used."""

import gzip
import json
import os
import subprocess

import pytest
import yaml

from builders import DATA, ENGINE, answering, entry, har
from support import WIREPROOF, run, run_json
from wireproof_plugins.api import drift

CONTRACT, TRAFFIC = DATA / "shop/openapi.json", DATA / "shop/drifted.har"


def essence(report):
    return [
        (found.id, found.expected, found.observed, [seen.entry for seen in found.evidence])
        for found in report.outcomes
    ]


def backwards(value):
    if isinstance(value, dict):
        return {key: backwards(value[key]) for key in reversed(value)}
    return list(map(backwards, value)) if isinstance(value, list) else value


RESAVED = {
    "byte order mark": lambda value: json.dumps(value, ensure_ascii=False).encode("utf-8-sig"),
    "utf-16": lambda value: json.dumps(value, ensure_ascii=False).encode("utf-16"),
    "crlf and tabs": lambda value: json.dumps(value, indent="\t").replace("\n", "\r\n").encode(),
    "sorted keys": lambda value: json.dumps(value, sort_keys=True, separators=(",", ":")).encode(),
    "reversed keys": lambda value: json.dumps(backwards(value), indent=1).encode(),
}
AS_YAML = {
    "yaml": lambda value: yaml.safe_dump(value, allow_unicode=True).encode(),
    "yaml from windows": lambda value: (
        yaml.safe_dump(value, indent=4).replace("\n", "\r\n").encode("utf-8-sig")
    ),
}


@pytest.mark.parametrize("form", RESAVED | AS_YAML)
def test_resaved_files_give_the_same_findings(tmp_path, form):
    contract, traffic = tmp_path / "contrat \u00e9t\u00e9", tmp_path / "\u901a\u4fe1.har"
    contract.write_bytes((RESAVED | AS_YAML)[form](json.loads(CONTRACT.read_bytes())))
    traffic.write_bytes(RESAVED.get(form, RESAVED["utf-16"])(json.loads(TRAFFIC.read_bytes())))
    report = drift(contract, traffic, engine=ENGINE)
    assert essence(report) == essence(drift(CONTRACT, TRAFFIC, engine=ENGINE))
    [price] = (found for found in report.failures if found.expected == "number at /price")
    lines = contract.read_bytes().decode(json.detect_encoding(contract.read_bytes())).split("\n")
    assert "number" in lines[price.contract.line - 1]


def test_folders_zipped_files_and_pipes(tmp_path):
    entries = json.loads(TRAFFIC.read_bytes())["log"]["entries"]
    lines = "".join(json.dumps(each) + "\r\n" for each in entries[20:])
    (tmp_path / "day/.hidden").mkdir(parents=True)
    (tmp_path / "day/.hidden/x.har").touch()
    (tmp_path / "day/notes.txt").write_text("not traffic")
    (tmp_path / "day/a.har.gz").write_bytes(gzip.compress(json.dumps(har(*entries[:20])).encode()))
    (tmp_path / "day/b.log").write_text(lines)
    whole, split, piped = (
        run_json("drift", CONTRACT, *sources, stdin=lines, cwd=tmp_path)["findings"]
        for sources in ([TRAFFIC], ["day", "day/b.log"], ["day/a.har.gz", "-"])
    )
    counts = [{found["id"]: found["count"] for found in findings} for findings in (whole, split, piped)]
    assert counts[0] == counts[1] == counts[2]
    assert {seen["source"] for found in split for seen in found["evidence"]} == {"day/a.har.gz", "day/b.log"}


def test_a_zipped_file_that_is_cut_off_is_judged_as_far_as_it_goes(tmp_path):
    (tmp_path / "cut.har.gz").write_bytes(gzip.compress(TRAFFIC.read_bytes())[:-900])
    report = drift(CONTRACT, tmp_path / "cut.har.gz", engine=ENGINE)
    assert report.failures
    assert not report.coverage["complete"]


def test_a_file_name_that_is_not_text(tmp_path):
    name = os.fsdecode(b"bad\xff\x1b.har")
    (tmp_path / name).write_bytes(TRAFFIC.read_bytes())
    for flag in ("--json", "--verbose"):
        result = run("drift", CONTRACT, name, TRAFFIC, flag, cwd=tmp_path)
        assert (result.returncode, result.stderr) == (1, "")
        assert "\x1b" not in result.stdout


BOMB = "openapi: 3.0.3\nx-0: &a0 [w]\n" + "".join(
    f"x-{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.har", None, "No such file"),
        ("t.har", b"", "empty"),
        ("t.har", b"<html>", "known format"),
        ("t.har", b'{"log": {}}', "known format"),
        ("t.har", b"\x1f\x8bnot gzip", "damaged"),
        ("t.har", bytes(range(256)), "known format"),
        ("c.yaml", None, "No such file"),
        ("c.yaml", b"", "not an OpenAPI"),
        ("c.yaml", b"openapi: 4.0.0", "not supported"),
        ("c.yaml", b"openapi: 3.0.0\npaths: 7", "paths"),
        ("c.yaml", b"openapi: 3.0.0\n\tpaths: {}", "line 2"),
        ("c.yaml", b"openapi: caf\xe9", "UTF-8"),
        ("c.yaml", BOMB.encode(), "128 MiB"),
        ("c.json", b'{"openapi": "3.0.0",\npaths}', "line 2"),
        ("c.json", b'{"x": ' + b"[" * 200 + b"]" * 200 + b"}", "200 levels"),
        ("c.json", TRAFFIC.read_bytes(), "contract comes first"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_unusable_input_gets_one_plain_line(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    result = run("drift", *((CONTRACT, name) if name.endswith(".har") else (name, TRAFFIC)), cwd=tmp_path)
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (2, "")
    assert line.startswith(f"wireproof: {name}: ")
    assert cause in line


@pytest.mark.parametrize(
    ("target", "verdict"),
    [
        ("inside.json", "FAIL"),
        ("../outside.json", "INDETERMINATE"),
        ("link.json", "INDETERMINATE"),
        ("pipe.json", "INDETERMINATE"),
    ],
)
def test_refs_stay_in_the_contracts_folder(tmp_path, target, verdict):
    home = tmp_path / "api"
    home.mkdir()
    for file in (home / "inside.json", tmp_path / "outside.json"):
        file.write_text('{\n"type": "string"}')
    (home / "link.json").symlink_to(tmp_path / "outside.json")
    os.mkfifo(home / "pipe.json")
    (home / "openapi.json").write_text(json.dumps(answering({"$ref": target})))
    (home / "t.har").write_text(json.dumps(har(entry(answer=1))))
    report = run_json("drift", "openapi.json", "t.har", cwd=home)
    assert report["verdict"] == verdict
    assert [found["contract"] for found in report["findings"]] in (
        [],
        [{"file": target, "pointer": "/type", "line": 2}],
    )


def test_a_reader_that_leaves_early_does_not_change_the_exit_status():
    command = [WIREPROOF, "drift", CONTRACT, DATA / "shop/clean.har", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_linked_folders_are_read_and_each_file_once(tmp_path):
    for name in ("captures/own", "elsewhere"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "t.har").write_text(json.dumps(har(entry(answer=1))))
    links = {"captures/more": "elsewhere", "captures/again": "captures/own", "elsewhere/back": "captures"}
    for name, target in links.items():
        (tmp_path / name).symlink_to(tmp_path / target)
    (tmp_path / "c.json").write_text(json.dumps(answering({"type": "string"})))
    [found] = run_json("drift", "c.json", "captures", cwd=tmp_path)["findings"]
    assert [seen["source"] for seen in found["evidence"]] == ["captures/more/t.har", "captures/own/t.har"]
    (tmp_path / "captures/unmounted").symlink_to(tmp_path / "gone")
    result = run("drift", "c.json", "captures", cwd=tmp_path)
    assert (result.returncode, "unmounted: the link leads to no file" in result.stderr) == (2, True)
