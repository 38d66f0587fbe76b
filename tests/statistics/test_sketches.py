"""The sketches against exact answers, with the errors that docs/outputs.md states."""

from collections import Counter

import numpy as np
import pytest

from shardwise.outputs.statistics.reading import read_feature
from shardwise.state.statistics.state import StatisticsState
from tests.support.oracles import by_path
from tests.support.records import example, write_shards
from tests.support.statistics import described, finished, states

RANK_ERROR = 0.005

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n).astype("f4"),
    "long tail": lambda rng, n: rng.lognormal(0, 3, n).astype("f4"),
    "zipf": lambda rng, n: rng.zipf(1.2, n) % 10**6,
    "mostly zero": lambda rng, n: (rng.normal(size=n) * (rng.random(n) < 0.3)).astype("f4"),
    "clipped": lambda rng, n: rng.normal(size=n).clip(-1, 2).astype("f4"),
    "rising timestamps": lambda rng, n: 1_700_000_000 * 10**9 + np.arange(n) * 10**6,
    "hashes": lambda rng, n: rng.integers(-(2**63), 2**63 - 1, n),
}


def assert_ranks(feature, values):
    ordered = np.sort(values).astype("f8")
    percentiles = read_feature(feature).numbers
    for percent in range(101):
        value = percentiles.value_at(percent / 100)
        assert percentiles.share_up_to(value) == pytest.approx(
            ordered.searchsorted(value, "right") / len(values), abs=RANK_ERROR
        )
    for tenth, bucket in enumerate(feature.num_stats.histograms[1].buckets, 1):
        below, up_to = (ordered.searchsorted(bucket.high_value, side) / len(values) for side in ("left", "right"))
        assert below - RANK_ERROR <= tenth / 10 <= up_to + RANK_ERROR
    least, greatest = values.min(), values.max()
    assert read_feature(feature).extremes == (least, (values == least).sum(), greatest, (values == greatest).sum())


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("shards", [1, 40])
def test_ranks_are_within_their_error_and_the_ends_are_exact(tmp_path, shape, shards):
    values = SHAPES[shape](np.random.default_rng(0), 200_000)
    feature = described(tmp_path, *([example(x=part.tolist())] for part in np.split(values, shards)))["x"]
    assert_ranks(feature, values)
    exact = values.astype("f8")
    assert (feature.num_stats.mean, feature.num_stats.std_dev) == pytest.approx((exact.mean(), exact.std()), rel=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["normal", "mostly zero", "rising timestamps"])
def test_ranks_are_within_the_same_error_once_the_middle_is_sampled(tmp_path, shape):
    values = SHAPES[shape](np.random.default_rng(2), 5_000_000)
    assert_ranks(described(tmp_path, [example(x=part.tolist()) for part in np.split(values, 50)])["x"], values)


@pytest.mark.parametrize("shape", ["normal", "rising timestamps"])
def test_errors_do_not_add_up_over_a_long_chain_of_merges(tmp_path, shape):
    values = SHAPES[shape](np.random.default_rng(1), 120_000)
    data = write_shards(tmp_path, *([example(x=part.tolist())] for part in np.split(values, 400)))
    state = StatisticsState()
    for part in states(data):
        state = StatisticsState.merge([state, part])
    assert_ranks(by_path(finished(data, state))["x",], values)


def test_weighted_ranks_are_within_the_same_error(tmp_path):
    rng = np.random.default_rng(2)
    values, weights = rng.normal(size=(300, 50)).astype("f4"), rng.lognormal(0, 2, 300).astype("f4")
    values += np.log(weights)[:, None]
    records = [example(x=row, w=weight) for row, weight in zip(values.tolist(), weights.tolist(), strict=True)]
    found = described(tmp_path, records[:100], records[100:], weight="w")["x"].num_stats.weighted_numeric_stats
    for tenth, bucket in enumerate(found.histograms[1].buckets, 1):
        up_to = np.average((values <= bucket.high_value).mean(1), weights=weights)
        assert up_to == pytest.approx(tenth / 10, abs=RANK_ERROR)


@pytest.mark.parametrize("shards", [1, 25])
def test_top_values_are_never_too_high_and_at_most_a_thousandth_too_low(tmp_path, shards):
    words = (np.random.default_rng(0).zipf(1.15, 200_000) % 10**6).astype(str)
    strings = described(tmp_path, *([example(x=part.tolist())] for part in np.split(words, shards)))["x"].string_stats
    exact = Counter(words.tolist())
    found = {bucket.label: bucket.sample_count for bucket in strings.rank_histogram.buckets}
    assert all(0 <= count - found.get(word, 0) <= len(words) / 1000 for word, count in exact.items())
    assert [(top.value, top.frequency) for top in strings.top_values[:5]] == exact.most_common(5)


def test_a_value_that_turns_common_late_is_found_among_ids(tmp_path):
    ids = [f"id{number}" for number in range(30_000)]
    late = [word if number % 100 else "unknown" for number, word in enumerate(ids[20_000:])]
    strings = described(tmp_path, [example(x=ids[:20_000] + late)])["x"].string_stats
    assert (strings.top_values[0].value, strings.top_values[0].frequency) == ("unknown", 100)
    assert len(strings.rank_histogram.buckets) == 20


@pytest.mark.parametrize(("count", "error"), [(1, 0), (2049, 0), (10_000, 0), (10_001, 0.025), (200_000, 0.025)])
def test_distinct_strings_are_counted_alike_in_any_grouping(tmp_path, count, error):
    words = [f"user-{number}" for number in range(count)]
    together = described(tmp_path / "a", [example(x=words * 2)])["x"].string_stats.unique
    apart = described(tmp_path / "b", *([example(x=words[start::3] + words[:1])] * 2 for start in range(3)))
    assert together == apart["x"].string_stats.unique == pytest.approx(count, rel=error)


def test_blobs_that_differ_in_one_byte_are_distinct(tmp_path):
    blobs = [bytes(at) + b"\xff" + bytes(size - at - 1) for size in (7, 8, 9, 63, 64, 100, 1500) for at in range(size)]
    strings = described(tmp_path, [example(x=blobs * 2)])["x"].string_stats
    assert (strings.unique, strings.invalid_utf8_count) == (len(blobs), 2 * len(blobs))


def test_each_infinity_has_a_bucket_of_its_own_and_nan_has_none(tmp_path):
    values = [-np.inf, 0.0, 1.0, 1.5, 10.0, np.inf, np.inf, np.nan]
    standard, deciles = described(tmp_path, [example(x=values)])["x"].num_stats.histograms
    filled = [(bucket.high_value, bucket.sample_count) for bucket in standard.buckets if bucket.sample_count]
    assert filled == [(-np.inf, 1), (1, 2), (2, 1), (10, 1), (np.inf, 2)]
    assert (standard.num_nan, sum(bucket.sample_count for bucket in deciles.buckets)) == (1, pytest.approx(7))
