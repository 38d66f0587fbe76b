"""--near-duplicates in each command, and matches side by side in report.html."""

import json
import random
import re

import pytest

from shardwise import Config, load_report
from shardwise.outputs.report.html.pairs import Pairs, Run, compare
from shardwise.pipelines import audit
from shardwise.state.inventory import ShardEntry
from tests.report.pages import MARKUP, page_text
from tests.support.near_copies import prose, write_leaky
from tests.support.records import example, write_shards
from tests.support.rewrites import decoded, payloads
from tests.support.running import findings, profiles, result_of, shardwise

FOUND = {"split-leakage": 5, "duplicate-records": 4, "conflicting-labels": 2}
NEAR = {"duplicates": {"near": True}}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_leaky(tmp_path_factory.mktemp("leaky"))


def counts(found):
    return {each.code: each.count for each in found if each.code in FOUND}


def ids(out, split):
    return {decoded(payload)["id"][0] for payload in payloads(out, split)}


def pairs_of(data, code, **settings):
    result = result_of(data, **settings)
    found = [(0, each) for each in result.report.findings if each.code == code]
    assert found
    return Pairs(result.context, list(map(ShardEntry.of, profiles(data)))).of_findings(found).get(0, [])


def test_near_copies_count_towards_the_three_findings(data):
    assert counts(findings(data)) == {}
    found = findings(data, **NEAR)
    assert counts(found) == FOUND
    assert {each.severity for each in found if each.code in FOUND} == {"warning"}


def test_the_report_says_so_if_no_input_can_be_a_near_copy(data, tmp_path):
    table = write_shards(tmp_path, [example(x=row / 7, y=row / 3) for row in range(30)])
    for folder, says_so in ((table, True), (data, False)):
        assert ("only exact copies" in result_of(folder, **NEAR).report.model_dump_json()) == says_so


def test_head_prints_each_near_copy_beside_its_partner(data):
    ran = shardwise("head", data, "--finding", "conflicting-labels", "--near-duplicates")
    assert [json.loads(line)["features"]["id"][0] for line in ran.out.splitlines()] == [13, 63]


def test_each_side_has_its_picture_text_split_label_and_place(data):
    ((one, other),) = pairs_of(data, "conflicting-labels", **NEAR)
    assert {(side.split, side.shard, side.record, *side.labels) for side in (one, other)} == {
        ("train", "train/part-0", 13, "label: 1"),
        ("train", "train/part-1", 31, "label: 2"),
    }
    for side in (one, other):
        assert (len(side.frames), sum(run.differs for run in side.texts[0].runs)) == (1, 1)


def test_no_pair_is_shown_without_samples(data):
    assert pairs_of(data, "split-leakage", samples=False, **NEAR) == []


@pytest.mark.parametrize(("extra", "shown"), [("", 1), (" write to alice@example.org", 0)])
def test_exact_matches_are_shown_unless_the_text_is_personal(tmp_path, extra, shown):
    texts = [prose(random.Random(seed)) + extra for seed in [*range(30), 0]]
    data = write_shards(tmp_path, [example(text=text) for text in texts])
    assert len(pairs_of(data, "duplicate-records")) == shown


def test_a_long_text_is_cut_around_what_differs():
    words = prose(random.Random(0), 900).split()
    runs, _ = compare([*words[:800], "odd", *words[800:]], words)
    assert Run("odd", True) in runs
    assert sum(len(run.text) for run in runs) < 700


@pytest.mark.slow
def test_the_pipeline_finds_the_same_with_state_and_a_history(data, tmp_path):
    config = Config(state=tmp_path / "state", history=tmp_path / "history", workers=2, **NEAR)
    audit(data, tmp_path / "out", config.model_copy(update={"duplicates": Config().duplicates}))
    assert counts(audit(data, tmp_path / "out", config).findings) == FOUND
    assert len(re.findall('<div class="pair[ "]', page_text(tmp_path / "out"))) == 9


@pytest.mark.slow
def test_a_matched_text_stays_text(tmp_path):
    texts = [f"{prose(random.Random(seed))} {MARKUP}" for seed in [*range(30), 0]]
    audit(write_shards(tmp_path / "data", [example(text=text) for text in texts]), tmp_path / "out")
    page = page_text(tmp_path / "out")
    assert "&lt;img" in re.search('<p class="words".*?</p>', page)[0]
    assert MARKUP not in page


@pytest.mark.slow
def test_rejecting_and_deduping_leave_nothing_to_find(data, tmp_path):
    flags = ["--reject", "split-leakage", "--reject", "conflicting-labels", "--dedupe", "--near-duplicates"]
    shardwise("normalize", data, "--out", tmp_path / "out", *flags)
    assert ids(tmp_path / "out", "train") == set(range(5, 60)) - {13}
    assert ids(tmp_path / "out", "val") == set(range(100, 130))
    shardwise("audit", tmp_path / "out", "--out", tmp_path / "audit", "--near-duplicates", "--no-statistics")
    assert counts(load_report(tmp_path / "audit").findings) == {}


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--stratify", "label"]])
def test_a_new_split_keeps_near_copies_together(data, tmp_path, flags):
    halves = ["--split", "a=0.5,b=0.5", "--no-find-splits"]
    ran = shardwise("normalize", data, "--out", tmp_path / "out", *halves, "--near-duplicates", *flags)
    assert ran.status == 0, ran.err
    some = ids(tmp_path / "out", "a")
    assert 25 < len(some) < 69
    copies = {100 + n: n for n in range(5)} | {60 + n: 10 + n for n in range(4)}
    assert all((copy in some) == (original in some) for copy, original in copies.items())
