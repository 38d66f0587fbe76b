from collections import Counter
from dataclasses import replace

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing.util import assert_that, equal_to
from hypothesis import given, settings
from hypothesis import strategies as st

from shardwise import Config, find_shards, load_report, transforms
from shardwise.checks.planning import plan_profiles
from shardwise.duplicates.serial import find_all
from shardwise.pipelines import audit, normalize, reshard
from shardwise.records import chunks, source
from shardwise.rewriting import staging
from tests.support.records import delimited, entry, example, feature, framed, write_shard, write_shards
from tests.support.rewrites import payloads
from tests.support.running import CORPUS, names, needs_corpus, shardwise

ON = {"duplicates": {"enabled": True}, "statistics": {"enabled": False}}


def places(finding):
    return [(*names([example.shard]), example.record) for example in finding.examples]


def of(report, code):
    return [finding for finding in report.findings if finding.code == code]


def test_leakage_with_keys_in_another_order_has_both_locations(tmp_path):
    reordered = delimited(1, entry(b"b", feature("x").SerializeToString()) + entry(b"a", delimited(3, b"\x08\x07")))
    train = write_shard(tmp_path / "train", [example(a=row, b="x") for row in range(10)])
    test = write_shard(tmp_path / "test", [example(a=99, b="x"), reordered])
    ran = shardwise(
        "audit", "--input", f"train={train}", "--input", f"test={test}", "--out", tmp_path / "out", "--duplicates"
    )
    (found,) = of(load_report(tmp_path / "out"), "split-leakage")
    assert (ran.status, found.count, found.splits, places(found)) == (
        1,
        1,
        ("test", "train"),
        [("test", 1), ("train", 7)],
    )


@pytest.mark.slow
def test_one_leaked_record_in_a_million(tmp_path):
    prefix = example(id=b"12345678")[:-8]
    for shard in range(4):
        (tmp_path / f"train-{shard}").write_bytes(
            framed(prefix + b"%08d" % (shard * 250_000 + row) for row in range(250_000))
        )
    test = write_shard(tmp_path / "test", [example(id="new"), example(id="00765432")])
    report = audit({"train": tmp_path / "train-*", "test": test}, tmp_path / "out", Config(**ON))
    assert (report.records, of(report, "duplicate-records")) == (1_000_002, [])
    assert [(found.count, places(found)) for found in of(report, "split-leakage")] == [
        (1, [("test", 1), ("train-3", 15_432)])
    ]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(source.read_chunks, "__defaults__", (200, chunks.WHOLE))
    monkeypatch.setattr(staging, "STAGED_SIZE", 70)


IDS = st.lists(st.lists(st.integers(0, 12), min_size=1, max_size=30), min_size=1, max_size=3)


@pytest.mark.slow
@settings(max_examples=8)
@given(train=IDS, test=IDS)
def test_counts_are_exact_and_dedupe_keeps_the_first_of_each(tmp_path_factory, small_batches, train, test):
    folder = tmp_path_factory.mktemp("case")
    ids = {"test": [n for shard in test for n in shard], "train": [n for shard in train for n in shard]}
    for split, shards in (("train", train), ("test", test)):
        write_shards(folder / f"data/Split-{split}", *([example(id=n) for n in shard] for shard in shards))
    report = audit(folder / "data", folder / "audit", Config(**ON))
    repeats = {split: len(found) - len(set(found)) for split, found in ids.items()}
    assert {found.splits[0]: found.count for found in of(report, "duplicate-records")} == +Counter(repeats)
    assert sum(found.count for found in of(report, "split-leakage")) == sum(n in ids["train"] for n in ids["test"])

    manifest = reshard(folder / "data", folder / "out", Config(rewrite={"dedupe": True}))
    assert manifest.records_duplicate == sum(repeats.values()) == manifest.records_read - manifest.records_written
    for split, found in ids.items():
        assert payloads(folder / "out", split) == [example(id=n) for n in dict.fromkeys(found)]


def test_key_features_and_dedupe_after_normalizing_and_before_a_shuffle(tmp_path):
    data = write_shards(
        tmp_path / "data", [example(id=1, v=1), example(v=2), example(v=2)], [example(id=1, v=3), example(id=1.0, v=4)]
    )
    keyed = {"duplicates": {"enabled": True, "keys": "id"}, "statistics": {"enabled": False}}
    (found,) = of(audit(data, tmp_path / "audit", Config(**keyed)), "duplicate-records")
    assert (found.count, found.features, places(found)) == (1, ("id",), [("part-1", 0), ("part-0", 0)])
    normalize(data, tmp_path / "out", Config(rewrite={"dedupe": True, "shuffle": True}, **keyed))
    assert sorted(payloads(tmp_path / "out")) == sorted([example(id=1, v=1), example(v=2), example(v=2)])


@needs_corpus
def test_proteinfers_splits_are_copies_of_each_other(tmp_path):
    splits = {name: CORPUS / f"proteinfer/data/{name}-00000-of-00001.tfrecord" for name in ("train", "dev", "test")}
    report = audit(splits, tmp_path, Config(**ON))
    assert [found.count for found in of(report, "split-leakage")] == [report.splits["dev"].records] * 3


def test_repeats_are_located_in_a_shard_whose_name_is_not_utf8(tmp_path):
    write_shard(tmp_path / "data/caf\udce9", [example(x=1), example(x=1)])
    ran = shardwise("audit", tmp_path / "data", "--out", tmp_path / "out", "--duplicates", "--no-statistics")
    (found,) = of(load_report(tmp_path / "out"), "duplicate-records")
    assert (ran.status, places(found)) == (0, [(r"caf\xe9", 1), (r"caf\xe9", 0)])


def test_the_plain_function_finds_what_the_transform_finds(tmp_path):
    records = [example(id=row % 7) for row in range(20)]
    listing = find_shards({"a": write_shard(tmp_path / "a", records), "b": write_shard(tmp_path / "b", records[:3])})
    found = replace(find_all(listing, plan_profiles(listing, Config()).identity, Config()), paths={})
    counts = {key[:3]: each.records for key, each in found.found.items() if key.kind != "shared"}
    assert counts == {("repeat", "a", "a"): 13, ("leak", "a", "b"): 9, ("leak", "b", "a"): 3}
    with beam.Pipeline(FnApiRunner()) as pipeline:
        assert_that(pipeline | transforms.ReadShards(listing) | transforms.FindDuplicates(listing), equal_to([found]))
