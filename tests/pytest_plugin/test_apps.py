"""`--wireproof` alone judges an app by its own contract, and a snapshot holds that contract still."""

import shutil
from pathlib import Path

import pytest

from support import run

SNAPSHOT, UPDATE = "--wireproof-snapshot=api.json", "--wireproof-update-snapshot"
REPORT = "--wireproof-report=json=r.json"
# For each framework, the calls that are judged and those that the app leaves out.
COUNTS = {"fastapi": (4, 4), "litestar": (3, 4), "connexion": (2, 2), "drf": (2, 6), "ninja": (6, 2)}


@pytest.mark.parametrize("framework", COUNTS)
def test_each_framework_gives_its_contract(suite, framework):
    shutil.copy(Path(__file__).with_name("apps") / f"on_{framework}.py", suite.folder / "test_app.py")
    flags = "--wireproof", "test_app.py", REPORT, "--wireproof-har=t.har", SNAPSHOT, UPDATE
    assert (suite.run(*flags), list(suite.problems)) == (1, ["test_drifted"]), suite.output
    report = suite.read("r.json")
    [found] = [found for found in report["findings"] if not found["measures_coverage"]]
    assert (found["rule"], report["unverified"]) == ("RS-005", []), suite.output
    coverage = report["coverage"]
    assert (coverage["exchanges"]["judged"], coverage["ignored"]["left_out_by_app"]) == COUNTS[framework]
    entry = suite.read("t.har")["log"]["entries"][found["evidence"][0]["entry"]]
    assert entry["_test"] == "test_app.py::test_drifted"
    # The summary gives the command that shows the exchange.
    command = next(line for line in suite.output.splitlines() if "wireproof show" in line)
    arguments = command.partition("wireproof show")[2].replace("ID", found["id"]).split()
    assert "big" in run("show", *arguments, cwd=suite.folder).stdout


def pottery(suite, **fields):
    suite.write(
        "test_a.py",
        f"""
        import fastapi, fastapi.testclient, pydantic

        Pot = pydantic.create_model("Pot", **dict.fromkeys({list(fields)}, (int, ...)))
        api = fastapi.FastAPI(version="1e3")
        api.get("/pots/{{number}}", response_model=Pot)(lambda number: {fields})
        api.get("/pots", response_model=list[Pot])(lambda: [])
        api.get("/news")(lambda: [])

        def test_news(): fastapi.testclient.TestClient(api).get("/news")
        def test_pot(): fastapi.testclient.TestClient(api).get("/pots/1")
        """,
    )


def test_only_a_change_that_breaks_clients_fails_the_run(suite):
    pottery(suite, size=3)
    assert suite.run(SNAPSHOT, UPDATE) == 0, suite.output
    written = (suite.folder / "api.json").read_bytes()
    assert suite.run(SNAPSHOT, UPDATE, "-n", "2") == 0, suite.output
    assert run("lint", "api.json", cwd=suite.folder).returncode == 0

    pottery(suite, size=3, colour=1)
    assert suite.run(SNAPSHOT) == 0 and "api.json is behind" in suite.output

    pottery(suite, volume=3)
    assert (suite.run(SNAPSHOT, REPORT), suite.problems) == (1, {})
    [found] = [found for found in suite.read("r.json")["findings"] if found["verdict"] == "FAIL"]
    assert [seen["test"] for seen in found["evidence"]] == ["test_a.py::test_pot"]
    assert "test_a.py::test_pot" in suite.output
    assert suite.run(SNAPSHOT, "-k", "news") == 1  # No call meets the break, and it stays one.
    assert suite.run(SNAPSHOT, "--wireproof-write-baseline=known.json") == 0
    assert suite.run(SNAPSHOT, "--wireproof-baseline=known.json") == 0
    assert (suite.folder / "api.json").read_bytes() == written


def test_each_app_is_judged_by_its_own_contract_and_the_snapshot_keeps_to_one(suite):
    pottery(suite, size=3)
    suite.write("pytest.ini", "[pytest]\nwireproof_snapshot = api.yaml")
    suite.write("wireproof.yaml", "contract: api.yaml")
    suite.write(
        "test_b.py",
        """
        import fastapi, fastapi.testclient

        @pytest.mark.wireproof_excuse("contract-change")
        def test_made_up():
            inner, outer = fastapi.FastAPI(), fastapi.FastAPI()
            inner.get("/kilns", response_model=int)(lambda: fastapi.responses.JSONResponse("hot"))
            outer.mount("/{tenant}/v2", inner)
            fastapi.testclient.TestClient(outer).get("/x7Kq9Zp/v2/kilns")
        """,
    )
    assert (suite.run(UPDATE), list(suite.problems)) == (1, ["test_made_up"]), suite.output
    assert suite.run(REPORT) == 1 and "api.yaml is up to date" in suite.output
    report = suite.read("r.json")
    assert "x7Kq9Zp" not in str(report)
    [found] = [found for found in report["findings"] if found["verdict"] == "FAIL"]
    assert (found["operation"], found["evidence"][0]["entry"]) == ("GET /kilns", 2)
    assert (report["coverage"]["exchanges"]["judged"], report["coverage"]["operations"]["declared"]) == (3, 3)
    suite.run("test_b.py", UPDATE)
    assert "api.yaml was skipped" in suite.output and "/pots" in (suite.folder / "api.yaml").read_text()


@pytest.mark.parametrize("flags", [(), ("-n", "1")])
def test_a_hook_gives_the_contract_of_any_other_app(suite, flags):
    suite.write(
        "conftest.py",
        """
        def pytest_wireproof_contract(app):
            get("/hidden")  # as if it asked the app
            return "openapi.yaml" if app.name == "shop_app" else None
        """,
    )
    suite.write("tests/test_a.py", "def test_sound(): get('/items/1')\ndef test_hidden(): get('/hidden')")
    assert (suite.run("--wireproof", "tests", *flags), list(suite.problems)) == (1, ["test_hidden"])
    assert "2 exchanges" in suite.output


def test_an_app_that_cannot_generate_its_contract_fails_the_run(suite):
    suite.write("conftest.py", "def pytest_wireproof_contract(app): raise KeyError('Pot')")
    suite.write("test_a.py", "def test_sound(): get('/items/1')")
    assert (suite.run("--wireproof"), suite.problems) == (4, {})
    assert "cannot generate its contract: KeyError: 'Pot'" in suite.output
