"""--stock-tfdv, and the default engine against it."""

import random

import numpy as np
import pytest
import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise import Config, ShardwiseError
from shardwise.outputs.statistics.reading import read_feature
from shardwise.pipelines import audit
from tests.support.oracles import assert_statistics_agree, by_path, load_statistics
from tests.support.records import NO_KIND, delimited, empty, example, write_shard, write_shards
from tests.support.running import CORPUS, needs_corpus, read_report, shardwise


def awkward_records(seed, count):
    rng = random.Random(seed)

    def record():
        features = {
            "weight": rng.choice([0.5, 2.0, 7.0, -1.0, NO_KIND]),
            "colour": rng.choice(["red", "grün", ""]),
            "conflict": rng.choice([1, 2, 5, "a", 0.5]),
            "constant": 7,
            "huge": rng.choice([-(2**63), 2**63 - 1, 2**53 + 1]),
            "timestamp": 1_700_000_000 + rng.randrange(10**6),
            "long tail": [rng.lognormvariate(0, 3) for _ in range(5)],
            "mostly zero": rng.gauss(0, 1) * (rng.random() < 0.2),
            "some nan": rng.choice([np.nan, rng.random()]),
            "all nan": np.nan,
            "infinite": rng.choice([np.inf, -np.inf, 1.0, rng.random()]),
            "ragged": [rng.randint(-3, 3) for _ in range(rng.randint(0, 4))] or empty("int64"),
            "always empty": empty("float"),
            "untyped": NO_KIND,
            "bytes": rng.choice([b"\xff", b"\xed\xa0\x80", b"a" * 1025, b"a" * 1024, b"\0"]),
            "id": f"{rng.getrandbits(60):x}",
        }
        steps = [rng.choice([[1, 2], [rng.randint(0, 9)], empty("int64"), NO_KIND]) for _ in range(rng.randint(0, 3))]
        lists = {"steps": steps, "words": [rng.choice(["a", "b", ["a", "c"]]) for _ in steps]}
        return example(
            *({key: value for key, value in each.items() if rng.random() < 0.9} for each in (features, lists))
        )

    return [record() for _ in range(count)]


def by_both_engines(inputs, out, **settings):
    with_sketches = {"stock_tfdv": True, "tfdv_options": {"use_sketch_based_topk_uniques": True}}
    for name, engine in (("own", {}), ("stock", with_sketches)):
        audit(inputs, out / name, Config(statistics={**engine, **settings}))
    for folder in (out / "own/statistics").iterdir():
        yield tuple(load_statistics(out / name, folder.name.removeprefix("Split-")) for name in ("own", "stock"))


@pytest.mark.slow
def test_the_engines_agree_on_awkward_columns_with_weights_and_slices(tmp_path):
    other_message = [delimited(7, example(a=1))] * 5
    inputs = {
        "train": write_shards(tmp_path / "train", awkward_records(0, 700), awkward_records(1, 500), other_message, []),
        "eval": write_shards(tmp_path / "eval", awkward_records(2, 3)),
        "empty": write_shards(tmp_path / "empty", []),
    }
    found = list(by_both_engines(inputs, tmp_path, weight="weight", slices=[{"colour": ["red", ""]}]))
    assert sorted(stock.datasets[0].num_examples for _, stock in found) == [0, 3, 1200]
    for own, stock in found:
        assert [part.name for part in own.datasets] == [part.name for part in stock.datasets]
        for place in range(len(own.datasets)):
            assert_statistics_agree(own, stock, place)
    own, stock = (read_report(tmp_path / name)["findings"] for name in ("own", "stock"))
    assert [(each["code"], each["features"]) for each in own] == [(each["code"], each["features"]) for each in stock]


@pytest.mark.slow
@needs_corpus
@pytest.mark.parametrize("name", ["mix-taxi-type-conflict"])
def test_the_engines_agree_on_real_files(tmp_path, name):
    for own, stock in by_both_engines(CORPUS / name / "data", tmp_path):
        assert_statistics_agree(own, stock)


@pytest.mark.slow
def test_options_from_the_config_reach_tfdv_and_drift_is_still_found(tmp_path):
    for night, shift in (("old", 0), ("new", 50)):
        records = [example(x=row % 100 + shift, word="ab"[row % 2], label=row % 2) for row in range(2000)]
        write_shard(tmp_path / night, records)
    audit(tmp_path / "old", tmp_path / "baseline")
    (tmp_path / "schema").write_text(
        'feature {name: "x" type: INT int_domain {is_categorical: true}} feature {name: "word" type: BYTES}'
        ' feature {name: "label" type: INT}'
        ' sparse_feature {name: "pair" index_feature {name: "label"} value_feature {name: "x"}}'
    )
    (tmp_path / "config").write_text("statistics: {tfdv_options: {num_histogram_buckets: 4, label_feature: word}}")
    flags = ["--config", tmp_path / "config", "--schema", tmp_path / "schema", "--baseline", tmp_path / "baseline"]
    assert shardwise("audit", tmp_path / "new", "--out", tmp_path / "out", "--stock-tfdv", *flags).status == 0
    found = by_path(load_statistics(tmp_path / "out"))
    assert len(found["label",].num_stats.histograms[0].buckets) == 4
    assert found["x",].string_stats.unique == len(read_feature(found["x",]).counts) == 100
    assert any(custom.name.startswith("Lift") for custom in found["x",].custom_stats)
    assert (read_feature(found["x",]).extremes, read_feature(found["x",]).numbers.value_at(0)) == (
        (50, 20, 149, 20),
        50,
    )
    assert [(each["code"], each["features"]) for each in read_report(tmp_path / "out")["findings"]] == [
        ("drift", ["x"])
    ]


class CountValues(tfdv.CombinerStatsGenerator):
    def create_accumulator(self):
        return 0

    def add_input(self, accumulator, input_record_batch):
        return accumulator + len(input_record_batch.column("x").flatten())

    def merge_accumulators(self, accumulators):
        return sum(accumulators)

    def extract_output(self, accumulator):
        feature = {"path": {"step": ["x"]}, "custom_stats": [{"name": "values", "num": accumulator}]}
        return statistics_pb2.DatasetFeatureStatistics(features=[feature])


@pytest.mark.slow
@pytest.mark.parametrize("with_defaults", [True, False])
def test_a_users_own_generator_runs(tmp_path, with_defaults):
    options = tfdv.StatsOptions(generators=[CountValues("count")], add_default_generators=with_defaults)
    data = write_shards(tmp_path / "data", [example(x=[0.5, 1.5], y=1)] * 3, [example(x="conflict", y=3)])
    audit(data, tmp_path / "out", Config(statistics={"stock_tfdv": True, "tfdv_options": options}))
    found = by_path(load_statistics(tmp_path / "out"))
    assert {custom.name: custom.num for custom in found["x",].custom_stats}["values"] == 6
    assert (found["x",].type, found["x",].num_stats.mean, found["y",].num_stats.mean) == (found["x",].FLOAT, 1, 1.5)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"tfdv_options": {"num_top_value": 3}}, "Did you mean.*num_top_values"),
        ({"tfdv_options": {"num_top_values": "many"}}, "num_top_values: .* valid integer"),
        ({"tfdv_options": {"sample_rate": 7}}, "sample_rate"),
        ({"tfdv_options": [1]}, "must be StatsOptions"),
        ({"tfdv_options": {"label_feature": "x"}}, "only with a --schema"),
        ({"tfdv_options": {"weight_feature": "x"}, "weight": "x"}, "not both"),
        ({"tfdv_options": {"epsilon": 0.1}, "stock_tfdv": False}, "only with --stock-tfdv"),
        ({"enabled": False}, "--no-statistics"),
    ],
)
@pytest.mark.slow
def test_options_that_cannot_work_are_refused_before_the_earlier_audit_is_removed(tmp_path, settings, complaint):
    data = write_shard(tmp_path / "data", [example(x=1)])
    audit(data, tmp_path / "out", Config(statistics={"enabled": False}))
    with pytest.raises(ShardwiseError, match=complaint):
        audit(data, tmp_path / "out", Config(statistics={"stock_tfdv": True, **settings}))
    assert (tmp_path / "out/report.json").exists()
