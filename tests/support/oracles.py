"""Stock TFDV's view of data and of an audit's outputs."""

import math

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


def assert_statistics_agree(ours, stock):
    assert ours.datasets[0].num_examples == stock.datasets[0].num_examples
    assert by_path(ours).keys() == by_path(stock).keys()
    for path, theirs in by_path(stock).items():
        mine = by_path(ours)[path]
        assert mine.type == theirs.type, path
        mine, theirs = (getattr(each, each.WhichOneof("stats")) for each in (mine, theirs))
        for count in ("num_non_missing", "num_missing", "min_num_values", "max_num_values", "tot_num_values"):
            assert getattr(mine.common_stats, count) == getattr(theirs.common_stats, count), (path, count)
        if hasattr(theirs, "mean"):
            assert (mine.min, mine.max, mine.num_zeros) == (theirs.min, theirs.max, theirs.num_zeros), path
            assert (mine.mean, mine.std_dev) == pytest.approx((theirs.mean, theirs.std_dev), rel=1e-9), path
            _assert_quantiles_agree(mine, theirs, path)
        elif hasattr(theirs, "unique"):
            assert mine.unique == pytest.approx(theirs.unique, rel=0.03), path
            assert mine.avg_length == pytest.approx(theirs.avg_length), path
            if theirs.unique <= 1000:
                assert _ranks(mine) == _ranks(theirs), path
                assert [top.frequency for top in mine.top_values] == [top.frequency for top in theirs.top_values]


def _ranks(strings):
    return {bucket.label: bucket.sample_count for bucket in strings.rank_histogram.buckets}


def _assert_quantiles_agree(mine, theirs, path):
    """Each of our deciles lies between stock's neighbouring ones."""
    if theirs.histograms:
        edges = [theirs.min, *(bucket.high_value for bucket in theirs.histograms[1].buckets), theirs.max]
        for place, bucket in enumerate(mine.histograms[1].buckets):
            assert edges[place] <= bucket.high_value <= edges[place + 2], path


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
