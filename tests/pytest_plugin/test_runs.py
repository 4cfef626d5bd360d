"""Turning the plugin on, what fails a test or a run, and the report with and without xdist."""

import json
import re

import pytest

from support import IS_WINDOWS, run

ON = "--wireproof=openapi.yaml"
DRIFTED = """
def test_sound():
    get("/items/1")

def test_drifted():
    get("/items/2")
"""


def test_it_is_inert_unless_asked_and_imports_no_client(suite):
    suite.write("wireproof.yaml", "contract: openapi.yaml\n# pytest is only mentioned")
    (suite.folder / "test_a.py").write_text(
        "import sys, pytest\n"
        "@pytest.mark.wireproof_excuse('RS-005')\n"
        "def test_a(wireproof_excuse):\n"
        "    wireproof_excuse('RQ-007')\n"
        "    assert not {'httpx', 'requests', 'aiohttp', 'django', 'werkzeug'} & set(sys.modules)\n"
        "def test_light():\n"
        "    plugin = 'wireproof_plugins.pytest_plugin'\n"
        "    ours = [name for name in sys.modules if name.startswith('wireproof')]\n"
        "    assert sorted(ours) == ['wireproof_plugins', plugin, plugin + '.hooks', plugin + '.options']\n"
    )
    assert suite.run("--strict-markers", "-k", "not light", afresh=True) == 0, suite.output
    assert "= wireproof =" not in suite.output
    assert suite.run("-k", "not light", "--wireproof", "--wireproof-soft-fail", afresh=True) == 0, (
        suite.output
    )
    assert (
        "INDETERMINATE" in suite.output and "No test called 6 operations:\n  GET /items/{id}" in suite.output
    )
    (suite.folder / "wireproof.yaml").unlink()
    assert suite.run("--strict-markers", afresh=True) == 0, suite.output


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pytest.ini", "[pytest]\nwireproof = openapi.yaml"),
        ("pyproject.toml", '[tool.pytest.ini_options]\nwireproof = "openapi.yaml"'),
        ("wireproof.yaml", "contract: openapi.yaml\ncommands: {pytest: {}}"),
    ],
)
def test_a_file_turns_it_on_from_any_folder(suite, name, text):
    suite.write("pytest.ini" if name == "wireproof.yaml" else "empty.txt", "[pytest]")
    suite.write(name, text)
    suite.write("tests/test_a.py", DRIFTED)
    assert (suite.run(cwd="tests"), list(suite.problems)) == (1, ["test_drifted"]), suite.output
    if name == "pytest.ini":
        assert suite.run("--no-wireproof") == 0


def test_excuses_and_the_phases_of_a_test(suite):
    suite.write(
        "test_a.py",
        """
        import unittest

        @pytest.fixture
        def signed_in(wireproof_excuse):
            wireproof_excuse("RQ-007")

        @pytest.fixture
        def before():
            get("/items/2")

        @pytest.fixture
        def after():
            yield
            get("/items/2")

        @pytest.mark.wireproof_excuse("RS-005")
        def test_by_rule(): get("/items/2")

        @pytest.mark.wireproof_excuse("response-drift", "CO-001")
        def test_by_pack(): get("/items/2")

        @pytest.mark.wireproof_excuse
        def test_wholly(): get("/hidden")

        def test_by_fixture(signed_in): get("/me")

        def test_another_rule(signed_in): get("/items/2")

        @pytest.mark.wireproof_excuse("RS-05")
        def test_misspelt(): pass

        def test_undeclared(): get("/hidden")

        def test_before(before): pass

        def test_after(after): pass

        def test_fails_anyway():
            assert get("/items/2").status_code == 404

        def test_elsewhere(monkeypatch, tmp_path):
            monkeypatch.chdir(tmp_path)
            get("/items/2")

        class Old(unittest.TestCase):
            def test_unittest(self): get("/items/2")
        """,
    )
    assert suite.run(ON, "--wireproof-report=json=r.json") == 1
    drifted = "another_rule", "before", "after", "elsewhere", "unittest"
    expected = {f"test_{name}": "FAIL RS-005" for name in drifted} | {"test_undeclared": "FAIL RQ-001"}
    expected |= {"test_misspelt": "RS-005", "test_fails_anyway": "assert 200 == 404"}
    assert suite.problems.keys() == expected.keys(), suite.output
    assert [test for test, words in expected.items() if words not in suite.problems[test]] == []
    assert "Captured wireproof call" in suite.output
    assert suite.read("r.json")["coverage"]["excused"].keys() == {"RQ-001", "RQ-007", "RS-005"}


def test_baselines_levels_and_gates_work_as_in_drift(suite):
    suite.write("test_a.py", DRIFTED)
    assert suite.run(ON, "--wireproof-write-baseline=known.json") == 0, suite.output
    suite.run(ON, "--wireproof-write-baseline=known.json", "-k", "nothing")
    assert "known.json is left as it is" in suite.output
    assert (
        suite.run(ON, "--wireproof-baseline=known.json", "--wireproof-min-coverage=50"),
        suite.problems,
    ) == (1, {})
    assert "16.6% of operations exercised" in suite.output
    assert (suite.run(ON, "--wireproof-soft-fail"), suite.problems) == (0, {})
    suite.write("wireproof.yaml", "rules: {RS-005: should}")
    assert suite.run(ON) == 0
    assert (suite.run(ON, "--wireproof-strict"), list(suite.problems)) == (1, ["test_drifted"])
    assert suite.run(ON, "--wireproof-strict", "--wireproof-pack=request-drift") == 0


def test_a_check_that_the_contract_switches_off_fails_its_test_until_it_is_accepted(suite):
    suite.write("test_a.py", DRIFTED)
    written = (suite.folder / "openapi.yaml").read_text()
    (suite.folder / "openapi.yaml").write_text(written.replace("content", "contnet"))
    assert (suite.run(ON), list(suite.problems)) == (1, ["test_sound", "test_drifted"]), suite.output
    assert "'contnet' is written where 'content' seems meant" in suite.problems["test_sound"]
    assert suite.run(ON, "--wireproof-write-baseline=known.json") == 0, suite.output
    assert suite.run(ON, "--wireproof-baseline=known.json") == 0, suite.output


def test_only_the_whole_suite_shows_that_an_entry_is_mended(suite):
    def accepted(*selection):
        assert suite.run(ON, "--wireproof-write-baseline=known.json", *selection) == 0, suite.output
        return len(json.loads((suite.folder / "known.json").read_bytes())["accepted"])

    suite.write("test_a.py", DRIFTED)
    suite.write("test_b.py", "def test_other():\n    get('/items/1')")
    assert accepted() == accepted("-k", "sound") == accepted("test_a.py::test_sound") == 1
    assert accepted("test_b.py") == 1
    (suite.folder / "test_a.py").unlink()
    assert accepted() == 0


def test_xdist_and_a_later_drift_give_the_same_report(suite):
    suite.write(
        "conftest.py",
        """
        @pytest.fixture(scope="session", autouse=True)
        def seeded():
            get("/items/1")
            yield
            get("/me")

        def pytest_collection_modifyitems(config, items):
            if hasattr(config, "workerinput"):
                items.reverse()
        """,
    )
    suite.write(
        "test_a.py",
        """
        @pytest.mark.parametrize("copy", range(25))
        def test_many(copy):
            get("/items/1"), get("/items/2")

        @pytest.mark.wireproof_excuse("RQ-001")
        def test_excused(): get("/hidden")
        """,
    )
    formats = "json", "text", "sarif", "junit", "markdown", "html"
    flags = ON, "--wireproof-har=t.har", *(f"--wireproof-report={name}=r.{name}" for name in formats)

    def reports(*more):
        assert (suite.run(*flags, *more), len(suite.problems)) == (1, 25), suite.output
        assert IS_WINDOWS or (suite.folder / "t.har").stat().st_mode & 0o777 == 0o600
        return [(suite.folder / f"r.{name}").read_text() for name in formats]

    alone = reports()
    assert reports("-n", "2") == alone
    assert all("test_a.py::test_many[0]" in text and "fixture seeded" in text for text in alone)
    _, text, _, junit, markdown, html = alone
    assert all(
        "wireproof-fail-on any" in report.replace("\\", "") for report in (text, junit, markdown, html)
    )
    assert not any(re.search(r"--(fail-on|verbose|server|write-baseline|only) ", report) for report in alone)
    later = run(
        "drift", "openapi.yaml", "t.har", "--server", "http://localhost/v1", "--json", cwd=suite.folder
    )
    assert later.stdout == alone[0]


def test_a_worker_that_crashes_leaves_a_gap_and_loses_no_other_test(suite):
    suite.write("test_a.py", DRIFTED + "def test_crash(): __import__('os')._exit(1)")
    assert suite.run(ON, "-n", "1", "--wireproof-report=json=r.json") == 1
    coverage = suite.read("r.json")["coverage"]
    assert (coverage["exchanges"]["judged"], coverage["complete"]) == (2, False)


@pytest.mark.parametrize("flags", [(), ("-n", "1")])
def test_a_fixture_supplies_the_contract(suite, flags):
    suite.write(
        "conftest.py",
        """
        @pytest.fixture(scope="session")
        def contract():
            import yaml
            get("/hidden")  # as if it asked the app
            return yaml.safe_load(open("openapi.yaml"))
        """,
    )
    suite.write("test_a.py", DRIFTED)
    assert suite.run("--wireproof=fixture:contract", "--wireproof-report=json=r.json", *flags) == 1
    assert list(suite.problems) == ["test_drifted"], suite.output
    [found] = suite.read("r.json")["findings"]
    assert found["contract"]["file"] == "the generated contract"


def test_an_app_without_the_contracts_base_path(suite):
    suite.write("openapi.yaml", (suite.folder / "openapi.yaml").read_text().replace("\n  /", "\n  /v1/"))
    suite.write("test_a.py", DRIFTED)
    assert (suite.run(ON, "--wireproof-server=/"), list(suite.problems)) == (1, ["test_drifted"])


def test_a_webhook_that_the_config_names_is_judged(suite):
    hook = (
        "webhooks: {priced: {post: {requestBody: {content: *price}, responses: {'204': {description: Ok}}}}}"
    )
    suite.write("openapi.yaml", (suite.folder / "openapi.yaml").read_text() + hook)
    suite.write("wireproof.yaml", "webhooks: {priced: 'https://hooks.example/priced'}")
    suite.write(
        "test_a.py",
        """
        import httpx

        def test_sent():
            receiver = httpx.Client(transport=httpx.MockTransport(lambda request: httpx.Response(204)))
            receiver.post("https://hooks.example/priced", json={"price": "9"})
            get("/items/1")
        """,
    )
    assert suite.run(ON) == 1
    assert "POST webhook priced" in suite.problems["test_sent"]


@pytest.mark.parametrize("way", ["config", "flag", "fixture"])
def test_overlays_are_applied_first(suite, way):
    price = "$..properties.price"
    actions = [{"target": price, "update": {"type": "string"}}, {"target": "$.nothing", "remove": True}]
    suite.write("text.json", json.dumps({"overlay": "1.0.0", "actions": actions}))
    suite.write("wireproof.yaml", "" if way == "flag" else "overlays: text.json")
    suite.write(
        "conftest.py",
        "@pytest.fixture\ndef contract(monkeypatch):\n    monkeypatch.chdir('/')\n    return 'openapi.yaml'",
    )
    suite.write("test_a.py", DRIFTED)
    flags = {
        "config": [ON],
        "flag": [ON, "--wireproof-overlay=text.json"],
        "fixture": ["--wireproof=fixture:contract"],
    }[way]
    assert (suite.run(*flags), list(suite.problems)) == (1, ["test_sound"]), suite.output
    assert "text.json: action 2 matches nothing" in suite.output
    assert suite.run(*flags, "--wireproof-har=text.json") == pytest.ExitCode.USAGE_ERROR


def test_what_the_config_says_is_dropped_is_undecided(suite):
    suite.write("test_a.py", "def test_me(): get('/me')")
    suite.write("wireproof.yaml", "recorder: {drops: [credentials]}")
    assert suite.run(ON) == 0, suite.output
    assert "INDETERMINATE RQ-007" in suite.output


def test_a_parameter_that_may_be_a_secret_is_left_out_of_the_tests_name(suite):
    suite.write(
        "test_a.py",
        """
        @pytest.mark.parametrize("password", ["hunter2", pytest.param("hunter3", id="expired")])
        def test_named(password): get("/items/2")

        SENT = "/items", "x7Kq9Zp", "078-05-1120", b"ann@x.example", 4821, "my red house", "hunter2"

        @pytest.mark.parametrize("sent", SENT)
        def test_shaped(sent): get("/items/2")
        """,
    )
    assert suite.run(ON, "--wireproof-har=t.har") == 1
    names = [
        entry["_test"].removeprefix("test_a.py::test_") for entry in suite.read("t.har")["log"]["entries"]
    ]
    assert names == ["named[#1]", "named[expired]", "shaped[/items]", *(f"shaped[#{n}]" for n in range(2, 8))]
    assert "hunter" not in suite.output.partition("= wireproof =")[2].partition("short test summary")[0]


def test_a_capture_needs_no_contract(suite):
    suite.write("test_a.py", DRIFTED)
    assert suite.run("--wireproof-har=t.har") == 0, suite.output
    later = run("drift", "openapi.yaml", "t.har", "--server", "/v1", "--json", cwd=suite.folder)
    [found] = json.loads(later.stdout)["findings"]
    assert found["evidence"] == [{"source": "t.har", "entry": 1, "test": "test_a.py::test_drifted"}]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--wireproof=missing.yaml", "missing.yaml"),
        ("--wireproof=test_a.py", "looks like tests"),
        (
            "--wireproof test_a.py",
            "an app of FastAPI, DRF with drf-spectacular, django-ninja, Litestar or Conn",
        ),
        ("--wireproof-snapshot=new.json", "add --wireproof-update-snapshot to write it"),
        ("--wireproof-update-snapshot", "needs --wireproof-snapshot=FILE"),
        ("--wireproof-snapshot=test_a.py --wireproof-update-snapshot", "would replace test_a.py"),
        (f"{ON} --wireproof-snapshot=new.json", "run wireproof breaking"),
        ("--wireproof=fixture:missing", "could get the fixture 'missing'"),
        (f"{ON} --wireproof-har=openapi.yaml", "would replace openapi.yaml"),
        (f"{ON} --wireproof-server=/v2", "--wireproof-server"),
    ],
)
def test_a_mistake_is_a_usage_error(suite, flags, message):
    suite.write("test_a.py", DRIFTED)
    assert suite.run(*flags.split()) == pytest.ExitCode.USAGE_ERROR
    assert message in suite.output and "Traceback" not in suite.output


def test_a_capture_replaces_no_test_and_is_kept_by_a_run_with_no_call(suite):
    suite.write("test_a.py", DRIFTED)
    before = (suite.folder / "test_a.py").read_text()
    assert suite.run("--wireproof-har", "test_a.py") == 4, suite.output
    assert (suite.folder / "test_a.py").read_text() == before
    assert suite.run("--wireproof-har=t.har") == 0, suite.output
    before = (suite.folder / "t.har").read_text()
    suite.run("--wireproof-har=t.har", "-k", "nothing")
    assert (suite.folder / "t.har").read_text() == before and "/items/2" in before


@pytest.mark.parametrize("flag", ["--wireproof", "--wireproof-har", "--wireproof-write-baseline"])
def test_a_flag_for_one_value_is_not_given_two(suite, flag):
    assert suite.run(ON, f"{flag}=a.json", f"{flag}=b.json") == 4
    assert f"{flag} takes one value" in suite.output


@pytest.mark.parametrize(
    ("ini", "flags", "status"),
    [
        ("", [ON], 4),
        ("", [ON, "-k", "sum"], 4),
        ("", ["--wireproof-har=t.har"], 4),
        ("wireproof = openapi.yaml", [], 4),
        ("wireproof = openapi.yaml", ["tests"], 4),
        ("addopts = --wireproof -m 'not slow'", [], 4),
        ("wireproof = openapi.yaml", ["-k", "sum"], 0),
        ("addopts = --wireproof", ["tests/test_a.py::test_sum"], 0),
    ],
)
def test_a_run_with_no_call_fails_unless_a_file_turned_it_on_and_the_user_picked(suite, ini, flags, status):
    suite.write("pytest.ini", f"[pytest]\n{ini}")
    suite.write("tests/test_a.py", "def test_sum(): pass")
    assert suite.run(*flags) == status, suite.output
    assert ("httpx, requests, aiohttp" in suite.output) == bool(status)


@pytest.mark.parametrize(
    ("flags", "failed"),
    [
        ("--wireproof openapi.yaml", 2),
        ("--wireproof tests/", 1),
        ("--wireproof tests/test_a.py::test_sound", 0),
    ],
)
def test_what_follows_the_flag_is_a_contract_or_tests(suite, flags, failed):
    suite.write("wireproof.yaml", "contract: openapi.yaml")
    suite.write("tests/conftest.py", "def pytest_addoption(parser): parser.addoption('--own')")
    suite.write("tests/test_a.py", DRIFTED)
    suite.write("test_b.py", "def test_other(): get('/items/2')")
    own = ["--own=1"] if "tests" in flags else []
    assert (suite.run(*flags.split(), *own), len(suite.problems)) == (int(failed > 0), failed), suite.output


def test_the_summary_suggests_only_what_pytest_takes(suite):
    suite.write(
        "test_a.py",
        """
        import httpx, itertools

        BASE = "https://shop.example/v1"

        def test_many():
            answer = httpx.MockTransport(lambda request: httpx.Response(200))
            for words in itertools.permutations(["users", "orders", "books", "files", "x7Kq9Zp"]):
                for method in "GET", "PUT":
                    httpx.Client(transport=answer).request(method, "/".join([BASE, *words]))
            httpx.Client(transport=answer).get("https://other.example/v1/items/1")
            for path in "/items/2", "/me": get(path)
        """,
    )
    assert suite.run(ON) == 1
    summary = suite.output.partition("= wireproof =")[2]
    flags = set(re.findall(r"--[a-z][\w-]+", summary))
    assert flags == {"--wireproof-fail-on", "--wireproof-server", "--wireproof-verbose"}, summary
    assert "wireproof show" not in summary


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_each_configured_api_judges_the_calls_under_its_prefix(suite, workers):
    apis = {
        "shop": {"contract": "openapi.yaml"},
        "next": {"contract": "openapi.yaml", "servers": "https://shop.example/v2"},
    }
    suite.write("wireproof.yaml", json.dumps({"apis": apis}))
    suite.write("test_a.py", DRIFTED + '\ndef test_shadow():\n    app.test_client().get("/stock/items")')
    assert suite.run("--wireproof", "--wireproof-report=json=report.json", *workers) == 1, suite.output
    report = suite.read("report.json")
    [failure] = (found for found in report["findings"] if found["verdict"] == "FAIL")
    assert list(suite.problems) == ["test_drifted"] and failure["id"] in suite.problems["test_drifted"]
    assert [(row["api"], row["exchanges"]) for row in report["apis"]] == [("shop", 2), ("next", 0)]
    assert [row["prefix"] for row in report["coverage"]["unclaimed"]] == ["/stock"]


def test_on_a_pytest_that_is_too_old_it_is_inert_or_says_so(suite):
    suite.write("conftest.py", "del pytest.version_tuple, pytest.Config, pytest.StashKey  # as in pytest 6")
    suite.write("wireproof.yaml", "contract: openapi.yaml\ncommands: {pytest: {}}")
    suite.write("test_a.py", DRIFTED)
    assert suite.run() == 0 and "= wireproof =" not in suite.output
    assert suite.run(ON) == 4 and "needs pytest 7.2 or newer" in suite.output
