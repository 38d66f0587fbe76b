"""Statistics and the schema, against stock TFDV."""

import random
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
import tensorflow_data_validation as tfdv
from hypothesis import given, settings
from hypothesis import strategies as st

from shardwise import Config
from shardwise.pipelines import audit
from shardwise.state.statistics import spooling
from tests.support.oracles import anomalies, assert_statistics_agree, by_path, load_statistics, stock_statistics
from tests.support.records import NO_KIND, empty, example, write_shard, write_shards
from tests.support.strategies import cells


def mixed_records(seed, count):
    rng = random.Random(seed)
    return [
        example(
            {"sometimes": rng.random()} if rng.random() < 0.3 else {},
            id=f"id-{rng.getrandbits(40)}",
            colour=rng.choices(["red", "green", "blue", "grün"], [5, 3, 2, 1])[0],
            flag=rng.randint(0, 1),
            normal=rng.gauss(10, 3),
            tokens=[rng.randint(-5, 500) for _ in range(rng.randint(0, 6))] or empty("int64"),
            blob=rng.choice([b"\xff" * 2000, b"\xfe" * 3000]),
            never=NO_KIND,
        )
        for _ in range(count)
    ]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    write_shards(folder / "data", *(mixed_records(seed, 700) for seed in range(4)))
    return folder / "data", stock_statistics(folder / "data/*", folder, use_sketch_based_topk_uniques=True)


@pytest.mark.parametrize("memory", [1, 1 << 30], ids=["saved after every batch", "saved once"])
def test_statistics_agree_with_stock_however_they_are_gathered(tmp_path, monkeypatch, mixed, memory):
    monkeypatch.setattr("shardwise.state.statistics.collector.MAX_MEMORY", memory)
    data, stock = mixed
    audit(data, tmp_path)
    assert_statistics_agree(load_statistics(tmp_path), stock)


def test_statistics_that_wait_in_scratch_files_agree_with_stock(tmp_path, monkeypatch, mixed):
    monkeypatch.setattr(spooling, "MAX_HELD", 0)
    monkeypatch.setattr(spooling, "storage", Mock(wraps=spooling.storage))
    data, stock = mixed
    audit(data, tmp_path)
    assert spooling.storage.read.called
    assert_statistics_agree(load_statistics(tmp_path), stock)


@pytest.mark.slow
def test_tensorflow_is_loaded_only_for_a_schema(tmp_path):
    write_shard(tmp_path / "data", [example(x=n, y=str(n)) for n in range(300)])
    script = """
import sys
from shardwise.pipelines import audit, cli
audit("data", "from-python")
for flags in (["--out", "first"], ["--out", "second", "--schema", "first/schema/schema.pbtxt"]):
    print(cli.run(["audit", "data", *flags]), "tensorflow" in sys.modules, file=sys.stderr)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr.splitlines()[-2:] == ["0 False", "0 True"]
    assert "IPython" not in done.stderr


def test_domains_are_for_categories_and_not_for_ids_or_blobs(tmp_path, mixed):
    few_ids = write_shard(tmp_path / "few", [example(uid=f"u{row}") for row in range(40)])
    audit([mixed[0], few_ids], tmp_path)
    schema = tfdv.load_schema_text(str(tmp_path / "schema/schema.pbtxt"))
    assert {domain.name: list(domain.value) for domain in schema.string_domain} == {
        "colour": ["blue", "green", "grün", "red"]
    }
    assert tfdv.get_feature(schema, "flag").HasField("bool_domain")
    assert "guess" in tfdv.get_feature(schema, "never").annotation.comment[0]
    assert anomalies(tmp_path) == {}


def test_conflicting_kinds_get_the_commonest_ones_statistics(tmp_path):
    report = audit(
        write_shards(tmp_path / "data", [example(x=2), example(x=4), example(x="a")], [example(x=0.5)]), tmp_path
    )
    numbers = by_path(load_statistics(tmp_path))["x",].num_stats
    assert (numbers.mean, numbers.common_stats.num_non_missing, numbers.common_stats.num_missing) == (3, 2, 2)
    assert report.splits["all"].features["x"].statistics.model_dump() == {"kind": "int64", "records": 2}


def test_feature_lists_have_statistics_for_steps_and_widths(tmp_path):
    records = [example({"c": 1}, {"s": [[1, 2], [3]]}), example({"c": 2}, {"s": []}), example({"c": 3}, {"t": ["a"]})]
    audit(write_shards(tmp_path / "data", records), tmp_path)
    numbers = by_path(load_statistics(tmp_path))["##SEQUENCE##", "s"].num_stats
    steps, widths = numbers.common_stats.presence_and_valency_stats
    assert numbers.mean == 2
    assert (steps.num_non_missing, steps.num_missing, steps.min_num_values, steps.max_num_values) == (2, 1, 0, 2)
    assert (widths.min_num_values, widths.max_num_values) == (1, 2)


def test_the_cap_keeps_the_shortest_names_and_says_so(tmp_path):
    shards = [example(user_0001=1, user_0002=1)], [example(label=1, user_0000=1)]
    report = audit(write_shards(tmp_path / "data", *shards), tmp_path, Config(statistics={"max_features": 2}))
    assert list(by_path(load_statistics(tmp_path))) == [("label",), ("user_0000",)]
    assert any("no statistics for 2 features" in note for note in report.notes)


KINDS = {"a": "int64", "b": "float", "c": "bytes"}
CONSISTENT = st.builds(
    example,
    st.fixed_dictionaries({"key": st.just(1)}, optional={name: cells([kind]) for name, kind in KINDS.items()}),
    st.fixed_dictionaries({}, optional={name: st.lists(cells([kind]), max_size=2) for name, kind in KINDS.items()}),
)


@pytest.mark.slow
@settings(max_examples=25)
@given(train=st.lists(CONSISTENT, min_size=1, max_size=8), test=st.lists(CONSISTENT, min_size=1, max_size=3))
@pytest.mark.exhaustive
def test_data_with_no_type_conflict_passes_its_own_schema(tmp_path, train, test):
    inputs = {"train": write_shard(tmp_path / "train", train), "test": write_shard(tmp_path / "test", test)}
    audit(inputs, tmp_path / "out", Config(workers=1))
    assert anomalies(tmp_path / "out") == {}


def test_feature_lists_of_a_shard_that_is_not_examples_stay_out(tmp_path):
    real = [example(lists={"l": [1]})] * 2 + [example(a=1)] * 3
    audit(write_shards(tmp_path / "data", real, [example(lists={"l": []})] * 9), tmp_path / "out")
    common = by_path(load_statistics(tmp_path / "out"))["##SEQUENCE##", "l"].num_stats.common_stats
    assert (common.num_non_missing, common.num_missing) == (2, 3)


@pytest.mark.parametrize("is_stock", [False, True])
def test_a_feature_may_have_no_weight_at_all(tmp_path, is_stock):
    data = write_shard(tmp_path / "data", [example(w=1.0, x=1), example(w=0.0, x=3, rare=3, word="a")])
    audit(data, tmp_path / "out", Config(statistics={"weight": "w", "slices": [{"x": None}], "stock_tfdv": is_stock}))
    found = by_path(tfdv.get_slice_stats(load_statistics(tmp_path / "out"), "All Examples"))
    assert (found["rare",].num_stats.mean, found["x",].num_stats.weighted_numeric_stats.mean) == (3, 1)


@pytest.mark.parametrize("workers", [1, 3])
def test_each_split_has_its_own_first_slices_whole(tmp_path, workers):
    records = [example(c=f"{number:03d}") for number in range(120)]
    write_shards(tmp_path / "data/Split-train", records * 3)
    write_shards(tmp_path / "data/Split-eval", records[::4], records[::4])
    audit(tmp_path / "data", tmp_path / "out", Config(workers=workers, statistics={"slices": [{"c": None}]}))
    assert [part.num_examples for part in load_statistics(tmp_path / "out", "eval").datasets] == [60] + [2] * 30
    assert [part.num_examples for part in load_statistics(tmp_path / "out", "train").datasets] == [360] + [3] * 100


@pytest.mark.parametrize("infinity", [np.inf, -np.inf])
def test_a_column_with_an_infinity_has_no_deviation(tmp_path, infinity):
    values = [1.0, 2.0, 6.0, infinity]
    data = write_shard(tmp_path / "data", [example(x=x, y=y, w=2.0) for x, y in zip(values, range(4), strict=True)])
    audit(data, tmp_path / "out", Config(statistics={"weight": "w"}))
    found = by_path(load_statistics(tmp_path / "out"))
    assert np.isnan([found["x",].num_stats.std_dev, found["x",].num_stats.weighted_numeric_stats.std_dev]).all()
    assert found["y",].num_stats.std_dev == pytest.approx(np.std(range(4)))


@pytest.mark.parametrize(
    ("slicer", "expected"),
    [
        ({"rate": ["0.1", "2"]}, {"rate_0.1": 1, "rate_2.0": 3}),
        ({"rate": [0.1, "1e-3"]}, {"rate_0.1": 1, "rate_0.001": 2}),
        ({"rate": "0.10000000149011612"}, {"rate_0.1": 1}),
        ({"rate": None}, {"rate_0.1": 1, "rate_0.001": 2, "rate_2.0": 3}),
        ({"n": ["7.0", 8]}, {"n_7": 3, "n_8": 3}),
        ({"code": "7"}, {"code_7": 3}),
    ],
)
@pytest.mark.slow
def test_a_slice_value_matches_a_number_however_it_is_written(tmp_path, slicer, expected):
    rates = [0.1, 0.001, 0.001, 2.0, 2.0, 2.0]
    records = [example(rate=rate, n=7 + row % 2, code=["7", "7.0"][row % 2]) for row, rate in enumerate(rates)]
    audit(write_shard(tmp_path / "data", records), tmp_path / "out", Config(statistics={"slices": [slicer]}))
    assert {part.name: part.num_examples for part in load_statistics(tmp_path / "out").datasets[1:]} == expected
