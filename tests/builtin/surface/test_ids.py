"""Finding ids stand in users' baselines, so they keep their released values under any wording."""

import re
import shutil
from pathlib import Path

import pytest

import wireproof_rulepacks
from wireproof import load_document
from wireproof.language.examples import patched
from wireproof_plugins.builtin.surface.comparison import pipeline

PACK = Path(wireproof_rulepacks.__file__).parent / "tool_surface"
RELEASED = set(load_document(Path(__file__).with_name("released_ids.json")))
WORDED_LINE = re.compile(r"^(let (?!\w+_id )|  (about|expected|observed) ).*", re.MULTILINE)
WORD = re.compile(r"(?<!{)\b(parameter|schema|field|tools?|server)\b")


def findings_of_faults(engine, pack):
    rulebook, baseline = engine.rulebook([pack]), load_document(PACK / "baseline.yaml")
    faults = (fault for rule in rulebook.rules.values() for fault in rule.faults if fault.baseline == "notes")
    faulty = (patched(baseline, fault.patches) for fault in faults)
    return [finding for sample in faulty for finding in pipeline(engine, rulebook, sample).findings]


def test_the_faults_give_the_released_ids(engine):
    assert {finding.id for finding in findings_of_faults(engine, "tool-surface")} >= RELEASED


@pytest.fixture
def reworded_pack(tmp_path):
    def reworded(line):
        return re.sub(r'"[^"]*"', lambda text: WORD.sub("thing", text[0]), line[0])

    pack = shutil.copytree(PACK, tmp_path / "pack")
    for file in pack.glob("*.rules"):
        file.write_text(WORDED_LINE.sub(reworded, file.read_text()))
    return pack


def test_rewording_the_rules_changes_no_id(engine, reworded_pack):
    findings = findings_of_faults(engine, reworded_pack)
    assert {"TS-001", "TS-011", "TS-025"} <= {
        finding.rule for finding in findings if "thing" in finding.observed
    }
    assert {finding.id for finding in findings} >= RELEASED
