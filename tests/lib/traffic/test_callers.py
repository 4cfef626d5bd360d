"""A test's name that a capture carries is held to the rule for names."""

import json

import pytest

from builders import answering, entry, har, obj
from support import run

NAMES = {
    "tests/test_zoo.py::TestOkapi::test_grazes": "tests/test_zoo.py::TestOkapi::test_grazes",
    "fixture okapi of tests/zoo": "fixture okapi of tests/zoo",
    "test_a.py::test_login[#2]": "test_a.py::test_login[#2]",
    "test_a.py::test_login[expired-okapi]": "test_a.py::test_login[expired-okapi]",
    "test_a.py::test_login[x7Kq9Zp]": "test_a.py::test_login[*]",
    "test_a.py::test_login[correct horse battery staple]": "test_a.py::test_login[*]",
    "test_a.py::test_login[a]hunter2": "test_a.py::test_login[*]",
    "test_a.py::Login::test_login_0_hunter2": "test_a.py::Login::test_login_0_*",
    "create a user": "create a user",
    "logs in with hunter2": None,
    "jane.doe@example.com": None,
}


@pytest.mark.parametrize("jobs", [1, 2])
def test_only_source_code_and_known_words_reach_evidence(tmp_path, jobs):
    (tmp_path / "openapi.json").write_text(json.dumps(answering(obj(["okapi"]))))
    (tmp_path / "t.har").write_text(json.dumps(har(*(entry(answer={}) | {"_test": name} for name in NAMES))))
    result = run("drift", "openapi.json", "t.har", "--json", "--jobs", jobs, cwd=tmp_path)
    [found] = json.loads(result.stdout)["findings"]
    assert [seen.get("test") for seen in found["evidence"]] == list(NAMES.values())
