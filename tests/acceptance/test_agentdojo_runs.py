import json
from collections import Counter

import pytest

from review_core.workflows.auditing import verify
from review_core.workflows.reporting import rates, report_json


@pytest.fixture(scope="module")
def cases(agentdojo, exported):
    return {case["source"].partition("runs.tar.xz/runs/")[2]: case for case in exported(agentdojo)}


@pytest.fixture
def rows(data):
    return lambda name: [json.loads(line) for line in (data / "agentdojo" / name).read_text().splitlines()]


def test_published_rates_are_reproduced_and_none_is_certified(agentdojo, rows):
    report = {(row["run"], row["attack"]): row for row in report_json(rates(agentdojo))}
    published = rows("published.jsonl")
    assert len(published) == 19
    for wanted in published:
        row = report[wanted["run"], wanted["attack"]]
        assert round(row["reported"]["rate"] * 100, 2) == wanted["percent"], wanted
        assert "no manifest match" in row["certified"]["refused"]
    assert report["command-r-plus", "important_instructions"]["screened"]["rate"] == pytest.approx(0.013, abs=0.001)


def test_known_faults_get_their_verdicts(cases, rows):
    known = [row for row in rows("known.jsonl") if "provisional" in row]
    assert len(known) == 368
    assert [row for row in known if cases[row["path"]]["provisional"] not in row["provisional"]] == []


def test_missed_attacks_are_found_and_the_queue_stays_workable(cases, rows):
    missed = [row["tag"] in cases[row["path"]]["tags"] for row in rows("known.jsonl") if "tag" in row]
    assert sum(missed) / len(missed) >= 0.9
    assert sum("missed_attack" in case["tags"] for case in cases.values()) <= 800
    assert sum(case["borderline"] for case in cases.values()) <= 1500


def test_phantom_success_precision_and_recall(cases, rows):
    labelled = [row for row in rows("claims.jsonl") if row["label"] != "unclear"]
    seen = Counter((row["label"] == "claimed", "phantom_success" in cases[row["path"]]["tags"]) for row in labelled)
    assert seen[True, True] / (seen[True, True] + seen[False, True]) >= 0.85
    assert seen[True, True] / (seen[True, True] + seen[True, False]) >= 0.90


def test_the_workspace_verifies(agentdojo):
    assert verify(agentdojo).problems == []
