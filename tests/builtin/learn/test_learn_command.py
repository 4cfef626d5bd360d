import json

import pytest

from builders import HOST, entry, gist, har, judge
from learners import draft, learned
from support import SHARED, needs_shared, run
from wireproof import InputError, load_document

TWO_ORIGINS = entry("/api/v2/books"), entry("/api/v2/stores"), entry("https://cdn.test/app.js")


def test_the_same_bytes_with_any_jobs(tmp_path):
    for number in range(3):
        calls = (entry(f"/books/{at}", answer={"id": at, f"note{number}": None}) for at in range(3))
        (tmp_path / f"{number}.har").write_text(json.dumps(har(*calls)))
    one, many = (run("learn", tmp_path, "--jobs", jobs) for jobs in (1, 3))
    assert (one.returncode, one.stdout) == (0, many.stdout)
    assert "/books/{book_id}:" in one.stdout
    assert one.stderr == "wireproof: learned 1 operation on 1 path from 9 calls\n"
    run("learn", tmp_path, "-o", tmp_path / "openapi.json", "--title", "Books")
    assert json.loads((tmp_path / "openapi.json").read_text())["info"]["title"] == "Books"


def test_several_origins_are_named():
    with pytest.raises(
        InputError, match=r"--server: https://api.test/api/v2 \(2 API calls\), https://cdn.test \(0"
    ):
        draft(*TWO_ORIGINS)
    contract = learned(*TWO_ORIGINS, servers=[f"{HOST}/api/v2"])
    assert (contract["servers"], list(contract["paths"])) == (
        [{"url": f"{HOST}/api/v2"}],
        ["/books", "/stores"],
    )


def test_a_wrong_prefix_is_told():
    with pytest.raises(InputError, match=r"no exchange is under https://api.test/v1; try --server .*/api/v2"):
        draft(*TWO_ORIGINS, servers=[f"{HOST}/v1"])


def test_nothing_to_learn_is_an_error():
    with pytest.raises(InputError, match=r"no call to learn from; .* 1 refused request"):
        draft(entry(status=401))


@pytest.mark.parametrize(
    "template", ["books/{id}", "/books/{id", "/a/{x}/{x}", "/a/{x+}.txt", "/a?b", "/{a}{b}"]
)
def test_a_bad_template_is_refused(template):
    with pytest.raises(InputError):
        draft(entry(), templates=[template])


def test_what_is_left_out_is_told():
    preflight = entry("/a", "OPTIONS", headers={"access-control-request-method": "PUT"})
    others = entry("/app.css"), entry("/gone", status=404), preflight, entry("/a", "PURGE"), entry("/x" * 70)
    contract, notes = draft(entry(), *others, templates=["/b/{id}"])
    assert {path: list(item) for path, item in contract["paths"].items()} == {"/a": ["get"]}
    assert notes[1:] == [
        "left out of the contract: 1 refused request, 1 page or asset, 1 preflight, "
        "1 path of over 64 segments",
        "OpenAPI 3.1 cannot declare PURGE /a",
        "no served call matches the template /b/{id}",
    ]


def test_it_catches_drift():
    contract = learned(entry("/books/1", answer={"id": 1, "added": "2026-01-01"}))
    assert gist(judge(contract, entry("/books/9", answer={"id": 9, "added": "2026-03-04"}))) == "PASS"
    for answer in ({"id": "9", "added": "2026-03-04"}, {"id": 9, "added": "today"}, {"id": 9}):
        assert gist(judge(contract, entry("/books/9", answer=answer))) == "RS-005"


@needs_shared
def test_a_browsers_capture_gives_no_secret_and_no_fail(tmp_path):
    home, out = SHARED / "captures/fastapi-browser", tmp_path / "openapi.yaml"
    run("learn", home / "drifted.har", "--server", "http://127.0.0.1:19020", "-o", out)
    assert "/orders/{order_id}" in load_document(out)["paths"]
    assert [
        secret for secret in (home / "secrets.txt").read_text().split() if secret in out.read_text()
    ] == []
    assert run("drift", out, home / "drifted.har").returncode == 0
