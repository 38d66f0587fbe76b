"""One feature's sketches as the FeatureNameStatistics that TFDV would write with its default options."""

from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.outputs.statistics.custom import add_custom, write_values
from shardwise.outputs.statistics.histograms import draw_deciles, draw_equal_widths
from shardwise.outputs.statistics.protos import TYPES, Described, common_statistics
from shardwise.records.columns import FeatureId
from shardwise.scanner.statistics import Summary
from shardwise.summary.feature import TOP_VALUES, FeatureSummary
from shardwise.summary.quantiles import Points
from shardwise.summary.sketches import LengthSketch, NumberSketch
from shardwise.summary.summarizing import ranks_kept

_LEAST_SHOWN_WEIGHT = 1.0  # TFDV's weighted_frequency_threshold.


def describe(feature: FeatureId, summary: FeatureSummary, sketch: Summary, is_weighted: bool) -> Described:
    """Everything but the records that lack the feature, which a sketch never sees. `summary` is that of the sketch."""
    kind = summary.kind or "bytes"
    described = Described(type=TYPES[kind], path={"step": feature.path})
    common = (described.string_stats if kind == "bytes" else described.num_stats).common_stats
    common.SetInParent()
    cells, steps, record_sizes = (LengthSketch(*each) for each in sketch.lengths())
    _describe_sizes(common, record_sizes if feature.is_list else cells, is_weighted)
    if feature.is_list:
        _describe_levels(described, steps, cells, is_weighted)
    if cells.total and kind == "bytes":
        _describe_strings(described, sketch, cells.total, is_weighted)
    elif cells.total:
        _describe_numbers(described, sketch, is_weighted)
    write_values(described, summary)
    return described


def _describe_sizes(common: statistics_pb2.CommonStatistics, sizes: LengthSketch, is_weighted: bool) -> None:
    if sizes.lists:
        _count_lists(common, sizes)
        common.avg_num_values = sizes.total / sizes.lists
        draw_deciles(common.num_values_histogram, sizes.points)
    if is_weighted:
        _weigh_lists(common.weighted_common_stats, sizes)


def _describe_levels(described: Described, steps: LengthSketch, cells: LengthSketch, is_weighted: bool) -> None:
    """A feature list has two levels: each record's steps, and each step's values."""
    common = common_statistics(described)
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
    level: statistics_pb2.CommonStatistics | statistics_pb2.PresenceAndValencyStatistics, lengths: LengthSketch
) -> None:
    if lengths.lists:
        values = lengths.points.values
        level.num_non_missing, level.tot_num_values = lengths.lists, lengths.total
        level.min_num_values, level.max_num_values = int(values[0]), int(values[-1])


def _weigh_lists(level: statistics_pb2.WeightedCommonStatistics, lengths: LengthSketch) -> None:
    level.num_non_missing, level.tot_num_values = lengths.weighted_lists, lengths.weighted_total
    level.avg_num_values = lengths.weighted_total / lengths.weighted_lists if lengths.weighted_lists else 0


def _describe_numbers(described: Described, sketch: Summary, is_weighted: bool) -> None:
    are_floats, target = described.type == Described.FLOAT, described.num_stats
    numbers = NumberSketch.of(sketch, are_floats)
    points = numbers.points
    _describe_distribution(target, numbers, points, int(numbers.nans))
    if not len(points.values):
        return
    target.min, target.max, target.num_zeros = float(points.values[0]), float(points.values[-1]), int(numbers.zeros)
    if is_weighted:
        heavy = NumberSketch.of(sketch, are_floats, is_weighted=True)
        _describe_distribution(target.weighted_numeric_stats, heavy, heavy.points, int(numbers.nans))


def _describe_distribution(
    target: statistics_pb2.NumericStatistics | statistics_pb2.WeightedNumericStatistics,
    numbers: NumberSketch,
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
    target.mean, target.std_dev = numbers.moments()


def _describe_strings(described: Described, sketch: Summary, values: int, is_weighted: bool) -> None:
    strings = described.string_stats
    size, _, strings.invalid_utf8_count, distinct = sketch.texts()
    strings.avg_length, strings.unique = size / values, min(distinct, values)
    if personal := sketch.personal_strings():
        add_custom(described, "personal_strings").num = personal
    ranks = ranks_kept(distinct, values)
    describe_ranks(strings, sketch.top_values(False, ranks))
    if is_weighted:
        heavy = [pair for pair in sketch.top_values(True, ranks) if pair[1] >= _LEAST_SHOWN_WEIGHT]
        describe_ranks(strings.weighted_string_stats, heavy)


def describe_ranks(
    target: statistics_pb2.StringStatistics | statistics_pb2.WeightedStringStatistics, ranked: list[tuple[str, float]]
) -> None:
    for value, count in ranked[:TOP_VALUES]:
        target.top_values.add(value=value, frequency=count)
    add_bucket = target.rank_histogram.buckets.add
    for rank, (value, count) in enumerate(ranked):
        add_bucket(low_rank=rank, high_rank=rank, label=value, sample_count=count)
