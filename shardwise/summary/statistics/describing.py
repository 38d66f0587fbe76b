"""One feature's sketches as the FeatureNameStatistics that TFDV would write with its default options."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.records.columns import FeatureId, Kind
from shardwise.scanner.statistics import Summary
from shardwise.summary.statistics import figures
from shardwise.summary.statistics.figures import Described
from shardwise.summary.statistics.histograms import Points, draw_deciles, draw_equal_widths
from shardwise.summary.statistics.quantiles import PERCENTILES, Quantiles

_TYPES: dict[Kind, int] = {"int64": Described.INT, "float": Described.FLOAT, "bytes": Described.STRING}
_TOP_VALUES = 20
_RANKS = 1000
_LEAST_SHOWN_WEIGHT = 1.0  # TFDV's weighted_frequency_threshold.
_MOSTLY_UNIQUE = 0.9


class _Lengths(NamedTuple):
    packed: bytes
    lists: int
    total: int
    weighted_lists: float
    weighted_total: float

    @property
    def points(self) -> Points:
        return Points.unpack(self.packed)


class _Numbers(NamedTuple):
    packed: bytes
    is_exact: bool
    mean: float
    squares: float
    zeros: float
    nans: float
    negative_infinities: float
    positive_infinities: float


def describe(feature: FeatureId, kind: Kind, sketches: Iterable[bytes], is_weighted: bool) -> Described:
    """Everything but the records that lack the feature, which a sketch never sees."""
    summary = Summary(sketches)
    described = Described(type=_TYPES[kind], path={"step": feature.path})
    common = (described.string_stats if kind == "bytes" else described.num_stats).common_stats
    common.SetInParent()
    cells, steps, record_sizes = (_Lengths(*each) for each in summary.lengths())
    _describe_sizes(common, record_sizes if feature.is_list else cells, is_weighted)
    if feature.is_list:
        _describe_levels(described, steps, cells, is_weighted)
    if cells.total and kind == "bytes":
        _describe_strings(described, summary, cells.total, is_weighted)
    elif cells.total:
        _describe_numbers(described, summary, is_weighted)
    return described


def _describe_sizes(common: statistics_pb2.CommonStatistics, sizes: _Lengths, is_weighted: bool) -> None:
    if sizes.lists:
        _count_lists(common, sizes)
        common.avg_num_values = sizes.total / sizes.lists
        draw_deciles(common.num_values_histogram, sizes.points)
    if is_weighted:
        _weigh_lists(common.weighted_common_stats, sizes)


def _describe_levels(described: Described, steps: _Lengths, cells: _Lengths, is_weighted: bool) -> None:
    """A feature list has two levels: each record's steps, and each step's values."""
    common = figures.common_statistics(described)
    _count_lists(common.presence_and_valency_stats.add(), steps)
    _count_lists(common.presence_and_valency_stats.add(num_missing=steps.total - cells.lists), cells)
    if is_weighted:
        levels = common.weighted_presence_and_valency_stats
        _weigh_lists(levels.add(), steps)
        _weigh_lists(levels.add(num_missing=max(steps.weighted_total - cells.weighted_lists, 0)), cells)
    if cells.lists:
        for name, draw in (("quantiles", draw_deciles), ("standard", draw_equal_widths)):
            draw(described.custom_stats.add(name=f"level_2_value_list_length_{name}").histogram, cells.points)


def _count_lists(
    level: statistics_pb2.CommonStatistics | statistics_pb2.PresenceAndValencyStatistics, lengths: _Lengths
) -> None:
    if lengths.lists:
        values = lengths.points.values
        level.num_non_missing, level.tot_num_values = lengths.lists, lengths.total
        level.min_num_values, level.max_num_values = int(values[0]), int(values[-1])


def _weigh_lists(level: statistics_pb2.WeightedCommonStatistics, lengths: _Lengths) -> None:
    level.num_non_missing, level.tot_num_values = lengths.weighted_lists, lengths.weighted_total
    level.avg_num_values = lengths.weighted_total / lengths.weighted_lists if lengths.weighted_lists else 0


def _describe_numbers(described: Described, summary: Summary, is_weighted: bool) -> None:
    are_floats, target = described.type == Described.FLOAT, described.num_stats
    numbers = _Numbers(*summary.numbers(False, are_floats))
    finite = Points.unpack(numbers.packed, are_floats)
    points = finite.with_infinities(numbers.negative_infinities, numbers.positive_infinities)
    _describe_distribution(target, numbers, points, int(numbers.nans))
    if not len(points.values):
        return
    target.min, target.max, target.num_zeros = float(points.values[0]), float(points.values[-1]), int(numbers.zeros)
    if is_weighted:
        heavy = _Numbers(*summary.numbers(True, are_floats))
        weighted = Points.unpack(heavy.packed, are_floats)
        weighted = weighted.with_infinities(heavy.negative_infinities, heavy.positive_infinities)
        _describe_distribution(target.weighted_numeric_stats, heavy, weighted, int(numbers.nans))

    values, cumulative = points.quantiles(PERCENTILES)
    Quantiles.of(values, cumulative).write(described, "values", cumulative[-1])
    if numbers.is_exact:
        figures.ValueCounts.write(described, points)
    if len(finite.values):
        figures.Extremes.write(described, finite)
    if positions := summary.positions():
        counts, means, squares = np.frombuffer(positions).reshape(-1, 3).T
        known = np.where(counts > 0, counts, np.nan)
        means, deviations = np.where(counts > 0, means, np.nan), np.sqrt(squares / known)
        figures.PositionMoments(counts.tolist(), means.tolist(), deviations.tolist()).write(described)


def _describe_distribution(
    target: statistics_pb2.NumericStatistics | statistics_pb2.WeightedNumericStatistics,
    numbers: _Numbers,
    points: Points,
    nans: int,
) -> None:
    standard = target.histograms.add(type=statistics_pb2.Histogram.STANDARD, num_nan=nans)
    deciles = target.histograms.add(type=statistics_pb2.Histogram.QUANTILES, num_nan=nans)
    if not len(points.values):
        return
    draw_equal_widths(standard, points)
    draw_deciles(deciles, points)
    target.median = deciles.buckets[len(deciles.buckets) // 2].low_value
    if numbers.negative_infinities or numbers.positive_infinities:
        # There is no deviation. TFDV writes 0, as if the values were all the same.
        target.mean, target.std_dev = float(points.values[0]) + float(points.values[-1]), math.nan
    else:
        target.mean, target.std_dev = numbers.mean, math.sqrt(numbers.squares / points.weights.sum())


def _describe_strings(described: Described, summary: Summary, values: int, is_weighted: bool) -> None:
    strings = described.string_stats
    size, empty, strings.invalid_utf8_count, distinct = summary.texts()
    strings.avg_length, strings.unique = size / values, min(distinct, values)
    figures.write_empty_strings(described, empty)
    # The ranks of ids say nothing, and 1,000 for each of thousands of features would take minutes and gigabytes.
    ranks = _TOP_VALUES if distinct > _MOSTLY_UNIQUE * values > 500 else _RANKS
    _describe_ranks(strings, summary.top_values(False, ranks))
    if is_weighted:
        heavy = [pair for pair in summary.top_values(True, ranks) if pair[1] >= _LEAST_SHOWN_WEIGHT]
        _describe_ranks(strings.weighted_string_stats, heavy)


def _describe_ranks(
    target: statistics_pb2.StringStatistics | statistics_pb2.WeightedStringStatistics, ranked: list[tuple[str, float]]
) -> None:
    for value, count in ranked[:_TOP_VALUES]:
        target.top_values.add(value=value, frequency=count)
    add_bucket = target.rank_histogram.buckets.add
    for rank, (value, count) in enumerate(ranked):
        add_bucket(low_rank=rank, high_rank=rank, label=value, sample_count=count)
