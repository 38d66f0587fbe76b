"""Ranking lists through every command."""

import json
import random

import pytest
import tensorflow_data_validation as tfdv
import xxhash

from tests.support.ranking import assert_parses_lists, read_list
from tests.support.records import delimited, empty, entry, example, ranking_list, write_shard, write_shards
from tests.support.rewrites import manifest, normalize, payloads, rejects
from tests.support.running import findings, read_report, report_of, shardwise
from tests.support.specs import spec_module


def queries(count, sizes=(0, 1, 3, 6), seed=0):
    rng = random.Random(seed)

    def item():
        optional = {"clicks": rng.randrange(9)} if rng.random() < 0.5 else {}
        words = rng.choices(["a", "b", "c"], k=rng.randint(1, 3))
        return {"label": rng.randrange(3), "vector": [rng.random(), rng.random()], "words": words, **optional}

    return [
        ranking_list(
            [item() for _ in range(rng.choice(sizes))], {"query": f"q{seed}-{row}", "ids": [7] * (1 + row % 3)}
        )
        for row in range(count)
    ]


def test_an_audit_profiles_the_context_and_the_items(tmp_path):
    lists = [
        ranking_list([{"label": 1, "score": 0.5}, {"label": 3}], {"query": "a"}),
        ranking_list([{"label": 2}]),
        b"",
    ]
    ran = shardwise("audit", write_shard(tmp_path / "data", lists), "--out", tmp_path / "out")
    assert (ran.status, "\n3 ranking lists in 1 shard" in ran.out, "1 to 2 items" in ran.out) == (0, True, True)
    report = read_report(tmp_path / "out")
    assert (report["record_type"], list(report["features"])) == ("example_list", ["query"])
    score = report["feature_lists"]["score"]
    assert (score["present"], score["max_steps"], score["missing"]["no_kind"]) == (1, 2, 1)
    statistics = tfdv.load_stats_binary(str(tmp_path / "out/statistics/Split-all/FeatureStats.pb"))
    label = tfdv.get_feature_stats(statistics.datasets[0], tfdv.FeaturePath(["##SEQUENCE##", "label"])).num_stats
    assert (label.mean, label.common_stats.tot_num_values) == (2, 3)
    schema = tfdv.load_schema_text(str(tmp_path / "out/schema/schema.pbtxt"))
    assert not tfdv.validate_statistics(statistics, schema).anomaly_info


@pytest.mark.parametrize("sizes", [(0, 1, 3, 6), (5,) * 200 + (4,)])
def test_lists_of_any_size_raise_no_alarm(tmp_path, sizes):
    write_shards(tmp_path, queries(300, (5,) if 0 not in sizes else sizes), queries(300, sizes, seed=1))
    assert [found.code for found in findings(tmp_path) if found.severity != "info"] == []


def test_lists_of_other_sizes_than_the_baselines_are_no_change_of_schema(tmp_path):
    before = write_shards(tmp_path / "before", queries(50, (5,)))
    shardwise("audit", before, "--out", tmp_path / "out", "--no-statistics")
    after = write_shards(tmp_path / "after", queries(50, (20, 30)))
    assert findings(after, "schema-change", baseline=str(tmp_path / "out")) == []


def test_a_fault_in_an_item_is_located(tmp_path):
    lists = queries(20)
    lists[7] = ranking_list([{"label": 1}, {"label": 0.5}], {"query": "x", "ids": 1})
    (found,) = findings(write_shards(tmp_path, lists), "type-conflict")
    assert (found.feature_lists, found.examples[0].record) == (("label",), 7)


@pytest.mark.parametrize("is_own_shard", [False, True])
@pytest.mark.slow
def test_examples_among_lists_are_one_conflict_that_normalize_can_reject(tmp_path, is_own_shard):
    lists, strays = queries(400, (2, 3)), [example(price=1.5)] * 3
    data = write_shards(tmp_path / "data", *([lists, strays] if is_own_shard else [lists + strays]))
    (found,) = [found for found in findings(data) if found.severity == "error"]
    assert (found.code, found.count, found.examples[0].record) == ("record-type-conflict", 3, 400 * (not is_own_shard))
    assert "no spec parses both" in shardwise("spec", data).err
    assert normalize(data, tmp_path / "out", "--reject", "record-type-conflict").status == 1
    assert payloads(tmp_path / "out") == lists


@pytest.mark.parametrize(
    "lists",
    [
        [*queries(6), b"", ranking_list([{}, {"label": 1}]) + delimited(2, example(ids=1)) * 2],
        queries(6, (1, 4)),
        [ranking_list([{"label": 1}, {"label": 2}])],
        [ranking_list([], {"query": "a"})],
    ],
)
def test_the_spec_reads_what_protobuf_does(tmp_path, lists):
    module = spec_module(write_shards(tmp_path, lists))
    assert_parses_lists(module, lists)
    assert sum(1 for _ in module["dataset"](batch_size=4)) == -(-len(lists) // 4)


def test_an_item_feature_is_fixed_only_if_every_item_has_it(tmp_path):
    specs = spec_module(write_shards(tmp_path, queries(30)))["ITEM_FEATURES"]
    assert {name: getattr(spec, "shape", None) for name, spec in specs.items()} == {
        "label": [],
        "vector": [2],
        "words": None,
        "clicks": None,
    }


def test_head_prints_a_step_for_each_item(tmp_path):
    ran = shardwise("head", write_shards(tmp_path, [ranking_list([{"a": 1}, {"b": "x"}], {"q": 0.5})]))
    line = json.loads(ran.out)
    assert (line["features"], line["feature_lists"]) == ({"q": [0.5]}, {"a": [[1], None], "b": [None, ["x"]]})


def test_normalize_edits_the_context_and_the_items(tmp_path):
    unpacked = delimited(1, delimited(1, entry(b"label", delimited(3, b"\x08\x01" + delimited(1, b"\x02")))))
    lists = [
        ranking_list([{"label": 1, "old": 5, "debug": "x"}, {"label": 0.5, "new": 6}, {}], {"q": "a", "n": 1}),
        ranking_list([{"label": 2, "tags": empty("bytes")}, {"label": 3, "score": 2.0}], {"n": 2.5}),
        unpacked,
        b"",
    ]
    config = """normalize:
      rules: {q: {fill: none}}
      list_rules: {old: {rename: new}, debug: {drop: true}, score: {fill: -1}}"""
    ran = normalize(write_shards(tmp_path / "data", lists), tmp_path / "out", config=config)
    assert ran.status == 0, ran.err
    filled = {"score": [-1]}
    assert list(map(read_list, payloads(tmp_path / "out"))) == [
        (
            [{"label": [1], "new": [5], **filled}, {"label": [0.5], "new": [6], **filled}, filled],
            {"q": [b"a"], "n": [1]},
        ),
        ([{"label": [2], "tags": [], **filled}, {"label": [3], "score": [2]}], {"q": [b"none"], "n": [2.5]}),
        ([{"label": [1, 2], **filled}], {"q": [b"none"]}),
        ([], {"q": [b"none"]}),
    ]
    report = report_of(tmp_path / "out")
    assert (report.record_type, report.feature_lists["label"].kinds) == ("example_list", {"float": 3})
    assert not report.fails()


def test_normalize_rejects_a_list_in_which_an_item_lacks_a_feature_or_has_two_values_for_it(tmp_path):
    sound, lacking, clashing = ([{"a": 1}, second] for second in ({"a": 2}, {"c": 1}, {"a": 2, "b": 3}))
    config = "{normalize: {list_rules: {a: {reject: [absent]}, b: {rename: a}}}, rewrite: {max_reject_share: 1}}"
    data = write_shards(tmp_path / "data", list(map(ranking_list, [sound, lacking, clashing])))
    assert normalize(data, tmp_path / "out", config=config).status == 1
    assert payloads(tmp_path / "out") == [ranking_list(sound)]
    assert [payload for payload, _ in rejects(tmp_path / "out")] == [ranking_list(lacking), ranking_list(clashing)]


def test_reshard_copies_lists_and_splits_them_by_their_bytes_as_the_first_release_did(tmp_path):
    lists = queries(40)
    data = write_shards(tmp_path / "data", lists, lists[:5])
    assert shardwise("reshard", data, "--out", tmp_path / "out", "--split", "a=0.5,b=0.5", "--dedupe").status == 0
    first_half = [payload for payload in lists if xxhash.xxh3_128_digest(b"?" + payload)[0] < 128]
    assert (payloads(tmp_path / "out", "a"), manifest(tmp_path / "out")["records_written"]) == (first_half, 40)
