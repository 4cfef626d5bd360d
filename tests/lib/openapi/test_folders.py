"""Where a command runs changes neither which files a `$ref` reaches, nor any id."""

import json
from contextlib import chdir

import pytest

from builders import answering, entry, har
from wireproof import InputError
from wireproof_plugins.lib.openapi.contract import Contract
from wireproof_plugins.lib.run.functions import drift


@pytest.fixture
def service(tmp_path):
    (folder := tmp_path / "repo/services/orders").mkdir(parents=True)
    (tmp_path / "repo/.git").mkdir()
    (tmp_path / "repo/orders").symlink_to(folder)
    for name in ("repo/money.json", "outside.json"):
        (tmp_path / name).write_text('{"type": "string"}')
    (tmp_path / "repo/broken.json").write_text('{"type": ')
    (folder / "t.har").write_text(json.dumps(har(entry(answer=1))))
    return folder


def refer(service, target):
    (service / "c.json").write_text(json.dumps(answering({"$ref": target})))


@pytest.mark.parametrize(
    ("target", "verdict"),
    [
        ("../../money.json", "FAIL"),
        ("../../missing.json", "INDETERMINATE"),
        ("../../broken.json", "INDETERMINATE"),
        ("../../../outside.json", "INDETERMINATE"),
    ],
)
def test_the_working_folder_changes_no_verdict_id_or_reason(service, target, verdict):
    refer(service, target)
    results = []
    for folder, way in (
        (service, "."),
        (service.parent, "orders"),
        (service.parents[1], "services/orders"),
        (service.parents[1], service),
    ):
        with chdir(folder):
            report = drift(f"{way}/c.json", f"{way}/t.har")
        results.append((report.verdict, [(found.id, found.cause, found.reason) for found in report.outcomes]))
    assert results == [(verdict, results[0][1])] * 4


def test_a_ref_leaves_a_linked_folder_as_it_does_from_within(service):
    refer(service, "../../money.json")
    with chdir(service.parents[1]):
        assert drift("orders/c.json", "orders/t.har").verdict == "FAIL"


def test_a_submodule_reaches_the_repository_around_it(service):
    refer(service, "../../money.json")
    (service / ".git").write_text("gitdir: ../../.git/modules/orders")
    with chdir(service):
        assert drift("c.json", "t.har").verdict == "FAIL"


def test_named_roots_are_not_widened_to_the_repository(service):
    refer(service, "../../money.json")
    with chdir(service), pytest.raises(InputError, match="outside the folders"):
        drift("c.json", "t.har", roots=[service])


def test_an_error_has_no_path_that_the_user_did_not_type(service):
    refer(service, "missing.json")
    root = Contract("c.json", home=service).version.root
    assert root.file.follow("missing.json").problem == "missing.json: No such file or directory"
    with pytest.raises(InputError, match=r"^gone\.json: No such file"):
        Contract("gone.json", home=service)
