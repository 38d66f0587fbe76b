"""Printing and removing what matches."""

import json
import random
import shlex

import pytest

from shardwise import load_report
from tests.duplicates.test_identity import CODES, INPUTS, write
from tests.support.rewrites import decoded, manifest, payloads
from tests.support.running import findings, shardwise


@pytest.fixture
def data(tmp_path):
    rng = random.Random(0)
    train, val = ([INPUTS["text"](rng) | {"label": rng.randrange(3)} for _ in range(count)] for count in (90, 30))
    train[70], train[71], val[5] = train[3], train[4] | {"label": (train[4]["label"] + 1) % 3}, train[50]
    train, val = (
        [each | {"id": start + row} for row, each in enumerate(part)] for start, part in ((0, train), (100, val))
    )
    return write(tmp_path, train=train, val=val)


def ids(out, split):
    return {decoded(payload)["id"][0] for payload in payloads(out, split)}


@pytest.mark.parametrize(
    ("code", "order"),
    [("split-leakage", [105, 50]), ("duplicate-records", [3, 70, 4, 71]), ("conflicting-labels", [4, 71])],
)
def test_head_prints_each_match_beside_its_partner(data, code, order):
    ran = shardwise("head", data, "--finding", code)
    printed = [json.loads(line)["features"]["id"][0] for line in ran.out.splitlines()]
    assert printed == order


def test_the_printed_command_shows_the_conflicts_of_the_label_that_was_given(tmp_path):
    rng = random.Random(0)
    rows = [INPUTS["text"](rng) | {"tone": rng.randrange(3), "id": row} for row in range(90)]
    rows[71] = rows[4] | {"tone": (rows[4]["tone"] + 1) % 3, "id": 71}
    (found,) = findings(write(tmp_path / "it's here", train=rows), "conflicting-labels", label="tone")
    ran = shardwise(*shlex.split(found.fix.splitlines()[-1])[1:])
    assert [json.loads(line)["features"]["id"][0] for line in ran.out.splitlines()] == [4, 71]


def test_head_finds_a_late_partner_although_it_holds_only_what_it_prints(tmp_path):
    rng = random.Random(0)
    texts = [INPUTS["text"](rng) for _ in range(30)]
    data = write(tmp_path, train=[each | {"id": row} for row, each in enumerate(texts * 2)])
    ran = shardwise("head", data, "--finding", "duplicate-records", "-n", 3)
    assert [json.loads(line)["features"]["id"][0] for line in ran.out.splitlines()] == [0, 30, 1]


def test_dedupe_keeps_both_labels_and_says_so(data, tmp_path):
    ran = shardwise("reshard", data, "--out", tmp_path / "out", "--dedupe")
    assert ids(tmp_path / "out", "train") == set(range(90)) - {70}
    assert "another label" in " ".join((ran.out + ran.err).split())


@pytest.mark.slow
def test_the_safe_fix_leaves_nothing_to_find_and_validation_whole(data, tmp_path):
    shardwise("audit", data, "--out", tmp_path / "audit", "--no-statistics")
    shardwise("normalize", "--config", tmp_path / "audit/fix.yaml", "--out", tmp_path / "out")
    assert ids(tmp_path / "out", "train") == set(range(90)) - {4, 50, 70, 71}
    assert ids(tmp_path / "out", "val") == set(range(100, 130))
    assert manifest(tmp_path / "out")["records_duplicate"] == 1
    assert [each for each in findings(tmp_path / "out") if each.code in CODES] == []


@pytest.mark.slow
def test_stored_state_finds_a_leak_into_a_shard_that_is_not_read_again(data, tmp_path):
    def audit(out):
        shardwise("audit", data, "--out", tmp_path / out, "--no-statistics", "--state", tmp_path / "state")
        report = load_report(tmp_path / out)
        return report.shards_reused, [each for each in report.findings if each.code in CODES]

    first, second = audit("first"), audit("second")
    assert (first[0], second[0], len(first[1])) == (0, 2, 3)
    assert first[1] == second[1]
