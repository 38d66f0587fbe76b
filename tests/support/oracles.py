"""Stock TFDV's view of data and of an audit's outputs."""

import copy
import math

import numpy as np
import pytest
import tensorflow_data_validation as tfdv
from apache_beam.options.pipeline_options import PipelineOptions

OFFLINE_RUNNER = "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"


def stock_statistics(pattern, scratch, **options):
    return tfdv.generate_statistics_from_tfrecord(
        str(pattern),
        output_path=str(scratch / "stock.tfrecord"),
        stats_options=tfdv.StatsOptions(**options),
        pipeline_options=PipelineOptions([OFFLINE_RUNNER]),
    )


def load_statistics(out, split="all"):
    return tfdv.load_stats_binary(str(out / f"statistics/Split-{split}/FeatureStats.pb"))


def by_path(statistics, dataset=0):
    return {tuple(feature.path.step): feature for feature in statistics.datasets[dataset].features}


def anomalies(out):
    """What TFDV finds wrong with each split's statistics, under the audit's own schema."""
    schema = tfdv.load_schema_text(str(out / "schema/schema.pbtxt"))
    found = {}
    for folder in (out / "statistics").iterdir():
        split = folder.name.removeprefix("Split-")
        result = tfdv.validate_statistics(load_statistics(out, split), schema)
        found |= {(split, name): info.description for name, info in result.anomaly_info.items()}
    return found


def assert_statistics_agree(ours, stock, dataset=0):
    """Exactly on counts and extremes, to rounding on moments, and within both engines' errors on sketches."""
    assert ours.datasets[dataset].num_examples == stock.datasets[dataset].num_examples
    assert ours.datasets[dataset].weighted_num_examples == pytest.approx(stock.datasets[dataset].weighted_num_examples)
    own, theirs = by_path(ours, dataset), by_path(stock, dataset)
    if dataset:  # TFDV lists features that no record of a slice has.
        theirs = {path: each for path, each in theirs.items() if path in own or _of(each).common_stats.num_non_missing}
    assert own.keys() == theirs.keys()
    for path in own:
        assert own[path].type == theirs[path].type, path
        _assert_features_agree(_of(own[path]), _of(theirs[path]), path)


def _of(feature):
    return getattr(feature, feature.WhichOneof("stats"))


def _assert_features_agree(mine, theirs, path):
    counts = [copy.deepcopy(each.common_stats) for each in (mine, theirs)]
    for each in counts:
        each.ClearField("num_values_histogram")
    assert Rounded(counts[0]) == Rounded(counts[1]), path
    _assert_deciles_agree(mine.common_stats.num_values_histogram, theirs.common_stats.num_values_histogram, path)
    if hasattr(theirs, "mean"):
        assert (mine.min, mine.max, mine.num_zeros) == (theirs.min, theirs.max, theirs.num_zeros), path
        is_finite = math.isfinite(theirs.min - theirs.max)
        _assert_numbers_agree(mine, theirs, is_finite, 1e-9, path)
        _assert_numbers_agree(mine.weighted_numeric_stats, theirs.weighted_numeric_stats, is_finite, 1e-6, path)
    elif hasattr(theirs, "unique"):
        assert mine.unique == pytest.approx(theirs.unique, rel=0.03 if theirs.unique > 10_000 else 0), path
        assert (mine.avg_length, mine.invalid_utf8_count) == pytest.approx(
            (theirs.avg_length, theirs.invalid_utf8_count)
        )
        for first, second in ((mine, theirs), (mine.weighted_string_stats, theirs.weighted_string_stats)):
            _assert_ranks_agree(first, second, theirs.unique <= 1000, path)


def _assert_numbers_agree(mine, theirs, is_finite, rounding, path):
    if is_finite:  # With an infinity, TFDV's moments depend on the order of the values.
        close = pytest.approx((theirs.mean, theirs.std_dev), rel=rounding, abs=rounding * theirs.std_dev)
        assert (mine.mean, mine.std_dev) == close, path
    assert [each.num_nan for each in mine.histograms] == [each.num_nan for each in theirs.histograms], path
    if theirs.histograms and theirs.histograms[1].buckets:
        _assert_deciles_agree(mine.histograms[1], theirs.histograms[1], path)
    if is_finite and theirs.histograms and theirs.histograms[0].buckets:
        own, stock = (each.histograms[0].buckets for each in (mine, theirs))
        span = stock[-1].high_value - stock[0].low_value
        edges = pytest.approx([bucket.high_value for bucket in stock], rel=1e-6, abs=1e-6 * span)
        assert [bucket.high_value for bucket in own] == edges, path
        counts = np.array([[bucket.sample_count for bucket in each] for each in (own, stock)]).cumsum(1)
        # TFDV spreads what lies between two quantiles evenly, which in a few records is a large share.
        if counts[0, -1] >= 1000:
            assert counts[0] == pytest.approx(counts[1], abs=0.02 * counts[1, -1]), path


def _by_label(counts):
    """With weights, stock TFDV lists its placeholder once for each value that is not UTF-8, and long values whole."""
    summed = {}
    for label, count in counts:
        label = "__LARGE_BYTES__" if len(label.encode()) > 1024 else label
        summed[label] = summed.get(label, 0) + count
    return summed


def _assert_ranks_agree(mine, theirs, is_exact, path):
    own, stock = (_by_label((b.label, b.sample_count) for b in each.rank_histogram.buckets) for each in (mine, theirs))
    if is_exact:
        tops = (_by_label((top.value, top.frequency) for top in each.top_values) for each in (mine, theirs))
        frequencies = [sorted(top.values()) for top in tops]
        assert frequencies[0] == pytest.approx(frequencies[1]), (path, frequencies)
        assert own == pytest.approx(stock if len(own) != 20 else dict(list(stock.items())[:20])), path
    elif hasattr(theirs, "common_stats"):
        for top in theirs.top_values:
            assert own.get(top.value, 0) == pytest.approx(
                top.frequency, abs=theirs.common_stats.tot_num_values / 500 + 1
            )


def _assert_deciles_agree(mine, theirs, path):
    """Each of our deciles lies between stock's neighbouring ones."""
    assert len(mine.buckets) == len(theirs.buckets), path
    if theirs.buckets:
        highs = [bucket.high_value for bucket in theirs.buckets]
        edges = [theirs.buckets[0].low_value, *highs, highs[-1]]
        for place, bucket in enumerate(mine.buckets):
            assert edges[place] <= bucket.high_value <= edges[place + 2], path
        totals = [sum(bucket.sample_count for bucket in each.buckets) for each in (mine, theirs)]
        assert totals[0] == pytest.approx(totals[1]), path


class Rounded:
    """A proto that equals another if they differ only by rounding."""

    def __init__(self, message):
        self.fields = dict(_flattened(message, ()))

    def __eq__(self, other):
        return self.fields.keys() == other.fields.keys() and all(
            value == other.fields[key] or (isinstance(value, float) and _is_close(value, other.fields[key]))
            for key, value in self.fields.items()
        )

    def __repr__(self):
        return repr(self.fields)


def _is_close(first, second):
    return math.isclose(first, second, rel_tol=1e-6, abs_tol=1e-9) or (math.isnan(first) and math.isnan(second))


def _flattened(message, path):
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.message_type and hasattr(value, "DESCRIPTOR") and not message.HasField(field.name):
            continue
        for place, item in enumerate(value if hasattr(value, "extend") else [value]):
            key = (*path, field.name, place)
            yield from _flattened(item, key) if field.message_type else [(key, item)]
