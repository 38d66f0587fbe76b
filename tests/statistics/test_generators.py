"""The short cuts on the way into and out of TFDV's generators, against those generators as they come."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from tensorflow_data_validation.statistics.generators.basic_stats_generator import BasicStatsGenerator

from shardwise.tfdv.generators import FEATURE, generators
from tests.support.records import example, write_shard

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "long tail": lambda rng, n: rng.lognormal(0, 3, n),
    "few values": lambda rng, n: rng.integers(0, 11, n),
    "zipf": lambda rng, n: rng.zipf(1.2, n) % 10**6,
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.3),
    "constant": lambda rng, n: np.full(n, 7),
    "not finite": lambda rng, n: np.where(rng.random(n) < 0.2, rng.choice([np.nan, np.inf, -np.inf], n), rng.random(n)),
    "all infinite": lambda rng, n: np.full(n, np.inf),
}


def fed(generator, values):
    lists = pa.LargeListArray.from_arrays(
        np.arange(len(values) + 1), values if isinstance(values, pa.Array) else pa.array(values)
    )
    return generator.add_input(generator.create_accumulator(), pa.RecordBatch.from_pydict({FEATURE: lists}))


def buckets(numbers):
    return [
        number
        for histogram in numbers.histograms
        for bucket in histogram.buckets
        for number in (histogram.type, histogram.num_nan, bucket.low_value, bucket.high_value, bucket.sample_count)
    ]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("count", [1, 30, 2000, 50_000])
def test_histograms_are_those_that_tfdv_draws_from_the_same_sketch(shape, count):
    for seed in range(5):
        (generator,) = generators("float", False)
        state = fed(generator, SHAPES[shape](np.random.default_rng(seed), count))
        theirs = BasicStatsGenerator().extract_output(state).features[0].num_stats
        ours = generator.extract_output(state).features[0].num_stats
        assert buckets(ours) == pytest.approx(buckets(theirs), rel=1e-9, abs=1e-6)
        assert ours.median == pytest.approx(theirs.median, nan_ok=True)


@pytest.mark.parametrize("shape", ["normal", "long tail", "few values", "zipf", "mostly zero"])
def test_a_large_column_keeps_its_ranks_and_its_ends(shape):
    values = np.sort(SHAPES[shape](np.random.default_rng(0), 200_000))
    (generator,) = generators("float", False)
    deciles = generator.extract_output(fed(generator, values)).features[0].num_stats.histograms[1].buckets
    assert (deciles[0].low_value, deciles[-1].high_value) == (values[0], values[-1])
    assert sum(bucket.sample_count for bucket in deciles) == pytest.approx(len(values))
    for tenth, bucket in enumerate(deciles, 1):
        below, up_to = (np.searchsorted(values, bucket.high_value, side) / len(values) for side in ("left", "right"))
        assert below - 0.002 <= tenth / 10 <= up_to + 0.002


def test_top_values_and_distinct_counts_are_within_their_stated_error():
    numbers = np.random.default_rng(0).zipf(1.15, 200_000) % 10**6
    distinct, counts = np.unique(numbers, return_counts=True)
    _, generator = generators("bytes", False)
    strings = pa.array([b"%d" % number for number in numbers.tolist()], pa.large_binary())
    found = generator.extract_output(fed(generator, strings)).features[0].string_stats
    exact = dict(zip(map(str, distinct), counts, strict=True))
    assert found.unique == pytest.approx(len(distinct), rel=0.02)
    assert [top.value for top in found.top_values[:5]] == sorted(exact, key=exact.get, reverse=True)[:5]
    for top in found.top_values:
        assert top.frequency == pytest.approx(exact[top.value], abs=0.001 * len(numbers))


def test_the_command_loads_tensorflow_only_to_compare(tmp_path):
    write_shard(tmp_path / "data", [example(x=n, y=str(n)) for n in range(30_000)])
    script = """
import sys
from shardwise.pipelines import cli
for flags in (["--out", "first"], ["--out", "second", "--baseline", "first"]):
    print(cli.run(["audit", "data", *flags]), "tensorflow" in sys.modules, file=sys.stderr)
import tensorflow_data_validation as tfdv
print(tfdv.load_stats_binary("second/statistics/Split-all/FeatureStats.pb").datasets[0].num_examples, file=sys.stderr)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stderr.splitlines()[-3:] == ["0 False", "0 True", "30000"]


def test_ids_keep_the_top_values_that_tfdv_gives_them_and_no_other_ranks():
    _, generator = generators("bytes", False)
    state = fed(generator, pa.array([b"id%d" % (number % 995) for number in range(1000)], pa.large_binary()))
    whole = generator.extract_output(state).features[0].string_stats
    generator.forget_ranks_of_ids(state, 1000)
    del whole.rank_histogram.buckets[20:]
    assert generator.extract_output(state).features[0].string_stats == whole
