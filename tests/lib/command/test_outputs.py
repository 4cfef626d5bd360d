"""An output replaces an earlier one of its kind, and nothing else."""

import json
import shutil
import subprocess

import pytest

from shop import BAD_LIST, BAD_PRICE, BOOK, GOOD, ONE, answer
from support import WIREPROOF, needs_devices, needs_symlinks
from wireproof import InputError
from wireproof_plugins.lib.command.output import emit

INPUTS = "openapi.yaml traffic.har"
FORMATS = "text", "json", "sarif", "junit", "markdown", "html", "github", "gitlab"
WRITERS = {
    "report": f"drift {INPUTS} --soft-fail -o FILE",
    "baseline": f"drift {INPUTS} --write-baseline FILE",
    "suite": f"regress {INPUTS} -o FILE",
    "project": f"save {INPUTS} --store . --project-id out",
    "contract": "learn traffic.har --force -o FILE",
    "overlay": f"fix {INPUTS} --allow all --overlay FILE",
}
OVERLAY = """\
overlay: 1.0.0
info: {title: Ours, version: "1"}
actions:
  # kept
  - {target: $.info, update: {x-a: b}}
"""


@pytest.fixture
def run(shop):
    shop.write("traffic.har", {"log": {"entries": [BAD_PRICE]}})
    return lambda line: shop.run(*line.replace("FILE", "out.json").split())


@pytest.mark.parametrize("earlier", [*WRITERS, "capture", "notes", "data"])
def test_only_its_own_kind_replaces_a_file(shop, run, earlier):
    file = shop.folder / "out.json"
    others = {"capture": {"log": {"entries": [GOOD]}}, "notes": "note: PASS the salt", "data": {"a": 1}}
    if earlier in others:
        shop.write(file, others[earlier])
    else:
        assert run(WRITERS[earlier]).returncode == 0
    before = file.read_bytes()
    for kind, line in WRITERS.items():
        assert (kind, run(line).returncode) == (kind, 0 if kind == earlier else 2)
        assert file.read_bytes() == before


@pytest.mark.parametrize("line", WRITERS.values())
def test_an_empty_file_takes_anything_unless_it_is_the_config(shop, run, line):
    shop.write("out.json", "")
    assert run(f"{line} --config out.json").returncode == 2
    assert run(line).returncode == 0
    assert (shop.folder / "out.json").stat().st_size


def test_any_report_replaces_any_other(shop, run):
    run(f"regress {INPUTS} -o suite.json")
    run(f"drift {INPUTS} --json -o bad.json")
    shop.write("good.har", {"log": {"entries": [GOOD]}})
    run("drift openapi.yaml good.har --json -o good.json")
    shop.write("none.json", {"tools": []})
    shop.write("one.json", {"tools": [{"name": "a", "inputSchema": {"type": "object"}}]})
    lines = [
        *(f"drift {INPUTS} --format {name}" for name in FORMATS),
        *(f"drift openapi.yaml good.har --format {name}" for name in FORMATS),
        *(
            f"{line} {form}"
            for line in (f"analyze {INPUTS}", "diff bad.json good.json")
            for form in ("", "--json")
        ),
        *("diff good.json bad.json", "diff bad.json bad.json", "diff one.json none.json"),
        *("replay suite.json", "replay suite.json --contract openapi.yaml"),
        *(
            "surface --tools one.json",
            "surface --tools none.json",
            "lint openapi.yaml",
            "audit traffic.har --pack http",
        ),
    ]
    for line in (*lines, lines[0]):
        result = run(f"{line} -o FILE")
        assert result.returncode in (0, 1), (line, result.stderr)


@pytest.mark.parametrize("link", [pytest.param("symlink_to", marks=needs_symlinks), "hardlink_to"])
def test_a_report_that_the_run_reads_is_kept_under_any_name(shop, run, link):
    run(f"drift {INPUTS} --json -o a.json")
    getattr(shop.folder / "out.json", link)(shop.folder / "a.json")
    assert "also uses" in run("diff a.json a.json -o FILE").stderr


def test_a_report_behind_a_ref_is_kept(shop, run):
    shop.write("out.json", part := {"format": "wireproof.report/1", "Price": {"type": "number"}})
    contract = (shop.folder / "openapi.yaml").read_text()
    shop.write("openapi.yaml", contract.replace("price: {type: number}", "price: {$ref: 'out.json#/Price'}"))
    assert ("also uses" in run(WRITERS["report"]).stderr, shop.read("out.json")) == (True, part)


@pytest.mark.parametrize(
    ("output", "message"), [("openapi.yaml", "a contract"), ("no/out", "does not exist"), (".", "a folder")]
)
def test_the_refusal_comes_before_the_traffic_is_read(run, output, message):
    assert message in run(f"audit missing.har -o {output}").stderr


def test_learn_replaces_a_contract_only_by_force(shop, run):
    before = (shop.folder / "openapi.yaml").read_text()
    assert "--force" in run("learn traffic.har -o openapi.yaml").stderr
    assert (shop.folder / "openapi.yaml").read_text() == before


def test_a_rule_reference_replaces_only_its_own_pages(shop, run):
    assert [run("packs --pack cors --reference pages").returncode for _ in range(2)] == [0, 0]
    shop.write("pages/cors.md", "# cors\n\nOur policy.")
    assert run("packs --pack cache,cors --reference pages").returncode == 2
    assert [page.read_text() for page in (shop.folder / "pages").iterdir()] == ["# cors\n\nOur policy."]


@needs_devices
def test_dev_stdout_adds_to_a_log(shop, run):
    shop.write("log", "earlier\n")
    with (shop.folder / "log").open("a") as log:
        subprocess.run(
            [WIREPROOF, "drift", *INPUTS.split(), "-o", "/dev/stdout"], cwd=shop.folder, stdout=log
        )
    assert (shop.folder / "log").read_text().startswith("earlier\nFAIL: ")


@pytest.mark.parametrize(
    ("earlier", "text", "is_replaced"),
    [
        ("RS-005 GET /a\n", "RQ-001 GET /b\n", True),
        ("rule,count\na,1\n", "rule,count\n", True),
        ("12 findings\n", "3 findings\n", True),
        ("Buy milk\n", "rule,count\n", False),
        ('<?xml version="1.0"?>\n<project/>', '<?xml version="1.0"?>\n<checkstyle/>', False),
        ("openapi: 3.1.0\n", "openapi: 3.1.0\nx: 1\n", False),
    ],
)
def test_a_plugins_output_replaces_what_looks_like_it(tmp_path, earlier, text, is_replaced):
    (file := tmp_path / "out").write_text(earlier)
    if is_replaced:
        emit(text, file)
    else:
        with pytest.raises(InputError, match="would replace"):
            emit(text, file)
    assert file.read_text() == (text if is_replaced else earlier)


@pytest.mark.parametrize("flags", ["-o a --output b", "--format json --format=text", "--config a --config b"])
def test_an_option_for_one_value_is_not_given_twice(run, flags):
    result = run(f"drift {INPUTS} {flags}")
    assert (result.returncode, "takes one value" in result.stderr) == (2, True)


def test_fix_refuses_a_read_only_contract_and_edits_a_linked_one(shop, run):
    contract, link = shop.folder / "openapi.yaml", shop.folder / "link.yaml"
    link.hardlink_to(contract)
    before = contract.read_text()
    contract.chmod(0o444)
    assert "read-only" in run(f"fix {INPUTS} --allow all --write").stderr
    contract.chmod(0o644)
    assert run(f"fix {INPUTS} --allow all --write").returncode == 0
    assert link.read_text() == contract.read_text() != before


@pytest.mark.parametrize("how", ["--write", "--overlay ours.yaml", "--overlay new.yaml"])
def test_fixes_at_once_are_all_kept(shop, how):
    shop.write("ours.yaml", OVERLAY)
    for name in (names := ("colour", "weight", "author")):
        shop.write(f"{name}.har", {"log": {"entries": [answer(ONE, BOOK | {name: 1})]}})
    commands = [[WIREPROOF, "fix", "openapi.yaml", f"{name}.har", *how.split()] for name in names]
    processes = [
        subprocess.Popen(command, cwd=shop.folder, stderr=subprocess.DEVNULL) for command in commands
    ]
    assert [process.wait() for process in processes] == [0, 0, 0]
    overlay = [] if how == "--write" else how.split()
    assert json.loads(shop.run("drift", "openapi.yaml", ".", "--json", *overlay).stdout)["findings"] == []
    assert (shop.folder / "ours.yaml").read_text().startswith(OVERLAY)


def test_fix_adds_only_to_the_overlay_that_is_applied_last(shop, run):
    shop.write("a.yaml", OVERLAY)
    shutil.copy(shop.folder / "a.yaml", shop.folder / "b.yaml")
    shop.write("traffic.har", {"log": {"entries": [BAD_LIST]}})
    line = f"fix {INPUTS} --allow all --with-overlay a.yaml --with-overlay b.yaml --overlay"
    assert ("applied last" in run(f"{line} a.yaml").stderr, run(f"{line} b.yaml").returncode) == (True, 0)
