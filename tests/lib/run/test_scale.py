"""Workers and clusters give the bytes of one process, and never a partial verdict."""

import gzip
import json
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import psutil
import pytest

from builders import ENGINE, answering, entry, har, obj
from support import (
    IS_WINDOWS,
    OWN_TERMINAL,
    ROOT,
    WIREPROOF,
    is_gone,
    limited,
    needs_devices,
    needs_limits,
    needs_signals,
    press_ctrl_c,
    run,
    until,
)
from wireproof import InputError, UnreachableError
from wireproof_plugins.api import drift
from wireproof_plugins.lib.run.pipeline import LiveRun
from wireproof_plugins.lib.run.setup import Inputs, Setup
from wireproof_plugins.lib.traffic import captures

ARGUMENTS = ("drift", "openapi.json", "traffic.har", "traffic.ndjson", "--json")
SPAWNING = (
    sys.executable,
    "-c",
    "import threading; threading.active_count = lambda: 2; from wireproof_plugins.cli import main; main()",
)
"""The command, with workers that start afresh."""


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    """Two captures of several pieces each, and their report from one process."""
    folder = tmp_path_factory.mktemp("workload")
    for flags in ([], ["--ndjson"]):
        subprocess.run(
            [sys.executable, ROOT / "tests/benchmarks/workload.py", folder, "4500", *flags], check=True
        )
    return folder, run(*ARGUMENTS, "--jobs", 1, cwd=folder).stdout


def workers_of(process):
    """On Windows, `wireproof.exe` only starts Python, and the workers are that one's children."""
    return process.children(recursive=True)[1:] if IS_WINDOWS else process.children()


def test_every_planted_fault_is_counted_and_placed(workload):
    folder, report = workload
    found, entries = Counter(), json.loads((folder / "traffic.har").read_bytes())["log"]["entries"]
    for finding in json.loads(report)["findings"]:
        found[finding["rule"]] += finding["count"]
        if finding["rule"] == "RS-003":
            assert {entries[seen["entry"]]["response"]["status"] for seen in finding["evidence"]} == {202}
    assert +found == {
        rule: 2 * count for rule, count in json.loads((folder / "truth.json").read_bytes()).items()
    }


def test_the_drifting_workload_mostly_fails_and_each_fault_is_counted(tmp_path):
    script = ROOT / "tests/benchmarks/workload.py"
    subprocess.run([sys.executable, script, tmp_path, "300", "--drifting"], check=True)
    found = Counter()
    for finding in drift(tmp_path / "openapi.json", tmp_path / "traffic.har", engine=ENGINE).findings:
        found[finding.rule] += finding.count
    assert +found == json.loads((tmp_path / "truth.json").read_bytes())
    assert found.total() > 200


def test_workers_give_the_same_bytes(workload):
    folder, report = workload
    assert run(*ARGUMENTS, "--jobs", 3, cwd=folder).stdout == report != ""


@pytest.mark.parametrize("packs", [[], ["--pack", "+cache"]], ids=["pooled", "observed"])
def test_a_gzipped_file_is_dealt_out_with_the_same_bytes_even_if_cut_off(workload, tmp_path, packs):
    packed = gzip.compress((workload[0] / "traffic.ndjson").read_bytes() * 2, 1)
    (tmp_path / "traffic.gz").write_bytes(packed[:-50_000])
    files = workload[0] / "openapi.json", tmp_path / "traffic.gz", workload[0] / "traffic.har"
    alone, together = (run("drift", *files, *packs, "--json", "--jobs", jobs).stdout for jobs in (1, 2))
    assert alone == together
    assert "damaged or cut off" in alone


def test_a_long_pipe_is_dealt_out(workload):
    folder = workload[0]
    traffic = (folder / "traffic.ndjson").read_bytes() * 8  # too long to be held for a search
    reports = []
    for jobs, workers in ("1", 0), ("2", 2):
        command = [WIREPROOF, "drift", "openapi.json", "-", "--json", "--jobs", jobs]
        with psutil.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdin.write(traffic)
            assert len(workers_of(process)) == workers
            reports.append(process.communicate(timeout=60)[0])
    assert reports[0] == reports[1]
    assert json.loads(reports[0])["coverage"]["exchanges"]["judged"] == 8 * 4500


@pytest.fixture
def spawning(monkeypatch):
    """Workers start afresh, as on macOS and Windows, when the parent has a second thread."""
    monkeypatch.setattr("threading.active_count", lambda: 2)


@pytest.mark.usefixtures("spawning")
def test_spawned_workers_give_the_same_report(workload, monkeypatch):
    monkeypatch.chdir(workload[0])
    shutil.copytree(ENGINE.packs["response-drift"].parent, "own", dirs_exist_ok=True)
    options = {"packs": ["own/response_drift"], "roots": [Path()], "engine": ENGINE}
    alone, together = (drift("openapi.json", "traffic.har", jobs=jobs, **options) for jobs in (1, 2))
    assert alone == together


@needs_limits
def test_spawned_workers_read_more_files_than_macos_lets_a_process_open(tmp_path):
    (tmp_path / "traffic").mkdir()
    for number in range(300):
        (tmp_path / f"{number}.json").write_text(json.dumps({"type": "integer"}))
        (tmp_path / f"traffic/{number}.har").write_text(json.dumps(har(entry(answer={f"n{number}": "a"}))))
    schema = obj(**{f"n{number}": {"$ref": f"{number}.json"} for number in range(300)})
    (tmp_path / "openapi.json").write_text(json.dumps(answering(schema)))
    arguments = "drift", "openapi.json", "traffic", "--json", "--jobs"
    options = {"cwd": tmp_path, "preexec_fn": limited("NOFILE", 256)}
    together = subprocess.run([*SPAWNING, *arguments, "2"], capture_output=True, text=True, **options)
    assert (together.stderr, together.stdout) == ("", run(*arguments, 1, **options).stdout)
    assert sum(found["rule"] == "RS-005" for found in json.loads(together.stdout)["findings"]) == 300


@pytest.mark.usefixtures("spawning")
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda file: file.write_text(json.dumps(answering({}))), "version of this file"),
        (lambda file: file.write_text("{"), "line 1"),
        pytest.param(
            lambda file: (file.unlink(), os.mkfifo(file)), "cannot read a pipe", marks=needs_devices
        ),
    ],
)
def test_workers_must_see_the_same_contract(workload, tmp_path, capfd, change, cause):
    contract = Path(shutil.copy(workload[0] / "openapi.json", tmp_path))
    run = LiveRun(Setup(Inputs.of(ENGINE, contract)))
    change(contract)
    with pytest.raises(InputError, match=cause):
        run.read(captures.open_captures(ENGINE, [workload[0] / "traffic.har"]), jobs=2)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("file", "cause"), [("part.json", "version of this file"), ("a.rules", "version of this pack")]
)
def test_workers_must_see_the_same_referenced_files_and_rules(tmp_path, file, cause):
    (tmp_path / "openapi.json").write_text(json.dumps(answering({"$ref": "part.json"})))
    (tmp_path / "part.json").write_text("{}")
    pack = shutil.copytree(ENGINE.packs["response-drift"].parent, tmp_path / "packs") / "response_drift"
    (pack / "a.rules").write_text("let limit on response = 1")
    setup = Setup(Inputs.of(ENGINE, tmp_path / "openapi.json", packs=[str(pack)]))
    sent = pickle.dumps(setup)
    assert pickle.loads(sent).rulebook.pack_names == setup.rulebook.pack_names
    changed = (pack if file.endswith(".rules") else tmp_path) / file
    changed.write_text(changed.read_text().replace("{}", "true").replace("1", "2"))
    with pytest.raises(InputError, match=cause):
        pickle.loads(sent)


@contextmanager
def stalled_run(folder):
    """A run whose two workers are stopped, so that it cannot finish by itself."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **OWN_TERMINAL}
    with psutil.Popen([WIREPROOF, *ARGUMENTS, "--jobs", "2"], cwd=folder, **options) as process:
        workers = []

        def is_new(worker):
            """A worker with a second thread has started. Until then, psutil loses track of it in Wine."""
            return worker.num_threads() > 1 and worker not in workers

        try:
            for _ in range(2):
                workers.append(until(lambda: next(filter(is_new, workers_of(process)), None)))
                workers[-1].suspend()
            yield process, workers
        finally:
            for each in (process, *workers):
                if not is_gone(each):
                    each.kill()


def test_a_worker_that_dies_ends_the_run_with_an_error(workload):
    with stalled_run(workload[0]) as (process, workers):
        workers[0].kill()
        output, errors = process.communicate(timeout=60)
        assert (process.returncode, output) == (3, "")
        assert "worker process died" in errors
        assert is_gone(workers[1])


def test_a_worker_that_dies_as_it_starts_ends_the_run_with_an_error(workload, tmp_path):
    """A spawned worker first imports its parent's script, and this one then exits."""
    (script := tmp_path / "script.py").write_text(
        f"if __name__ != '__main__': raise SystemExit\n{SPAWNING[-1]}"
    )
    command = [sys.executable, script, *ARGUMENTS, "--jobs", "2"]
    result = subprocess.run(command, cwd=workload[0], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout, "worker process died" in result.stderr) == (3, "", True)


def test_ctrl_c_leaves_no_process_behind(workload):
    with stalled_run(workload[0]) as (process, workers):
        press_ctrl_c(process)
        output, errors = process.communicate(timeout=60)
        assert (process.returncode, output, errors.strip()) == (130, "", "")
        assert all(map(is_gone, workers))


@needs_signals
def test_workers_leave_ctrl_c_to_the_parent_even_as_they_start(workload):
    command = [*SPAWNING, *ARGUMENTS, "--jobs", "2"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen(command, cwd=workload[0], **options) as process:
        children = until(lambda: len(found := process.children()) == 3 and found)  # one tracks resources
        for child in children:
            child.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60) == (workload[1], "")


def test_workers_do_not_outlive_a_parent_that_is_killed(workload):
    with stalled_run(workload[0]) as (_, workers):
        workers[0].parent().kill()
        for worker in workers:
            worker.resume()
        until(lambda: all(map(is_gone, workers)))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_a_cluster_gives_the_same_bytes_even_when_a_worker_dies(workload, tmp_path):
    distributed = pytest.importorskip("distributed")
    folder, report = workload
    dask, port = (sys.executable, "-m", "dask"), free_port()
    address, local = (
        f"tcp://127.0.0.1:{port}",
        ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    commands = [
        ["scheduler", "--port", str(port)],
        *[["worker", address, "--no-nanny", "--nthreads", "1"]] * 2,
    ]
    processes = [
        psutil.Popen([*dask, *each, *local], cwd=tmp_path, stderr=subprocess.DEVNULL) for each in commands
    ]
    try:
        with distributed.Client(address, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            result = run(*ARGUMENTS, "--cluster", address, cwd=folder)
            assert (result.stderr, result.stdout) == ("", report)

            # Workers outlive a run, and must not judge the next one by the contract that they knew.
            contract, traffic = tmp_path / "edited.json", tmp_path / "traffic.har"
            traffic.write_text(json.dumps(har(entry(answer=1))))
            for kind in ("string", "integer") * 2:
                contract.write_text(json.dumps(answering({"type": kind})))
                there, here = (
                    drift(contract, traffic, cluster=each, engine=ENGINE) for each in (address, None)
                )
                assert there == here

            # A stopped worker takes a shard and never finishes it, so the kill always comes midway.
            pids = client.run(os.getpid)
            victim, victim_address = (
                processes[1],
                next(name for name in pids if pids[name] == processes[1].pid),
            )
            victim.suspend()
            command = [WIREPROOF, *ARGUMENTS, "--cluster", address]
            with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
                until(lambda: client.processing()[victim_address])
                victim.kill()
                assert (process.communicate(timeout=90)[0], process.returncode) == (report, 1)

            processes[2].suspend()
            with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
                until(lambda: any(client.processing().values()))
                client.close()
                processes[0].kill()
                [line] = process.communicate(timeout=90)[1].splitlines()
                assert (process.returncode, "no result" in line) == (3, True)
    finally:
        for process in processes:
            if not is_gone(process):
                process.kill()
        psutil.wait_procs(processes)


def test_endless_names_are_capped_alike_however_the_work_is_divided(tmp_path, monkeypatch):
    monkeypatch.setattr(captures, "PIECE_BYTES", 100_000)
    words = ["".join(letters) for letters in product("klmnprst", "aeiou", "klmnprst", "aeiou", "klmn")]
    entries = [entry(f"/a?{word}=1", answer={word: 1}) for word in words] + [
        entry(f"/{word}") for word in words[:1200]
    ]
    files = tmp_path / "openapi.json", tmp_path / "traffic.har"
    for file, content in zip(files, (answering(obj(n={})), har(*entries)), strict=True):
        file.write_text(json.dumps(content))
    alone, together = (drift(*files, jobs=jobs, engine=ENGINE) for jobs in (1, 2))
    assert alone == together
    assert Counter(found.rule for found in alone.findings) == {
        "RQ-005": 5000,
        "RS-008": 5000,
        "RQ-001": 500,
        "COV-001": 1,
    }
    assert alone.coverage["capped"] == [
        "undeclared paths",
        "FAIL outcomes of RQ-001",
        "FAIL outcomes of RQ-005",
        "WARN outcomes of RS-008",
    ]


@pytest.mark.parametrize("is_listening", [False, True])
def test_a_scheduler_that_does_not_answer_is_named(workload, monkeypatch, is_listening):
    monkeypatch.setattr("wireproof_plugins.lib.run.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if is_listening:
            silent.listen()
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(UnreachableError, match=address):
            drift(workload[0] / "openapi.json", workload[0] / "traffic.har", cluster=address, engine=ENGINE)
