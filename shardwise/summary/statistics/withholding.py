"""Statistics without the values of withheld features, and what stands in for those values in a later comparison.

A withheld feature's statistics are built up from what is known to be safe, so a new statistic is withheld by default.
"""

import math
from collections.abc import Iterable, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import xxhash
from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.config import StatisticsSettings
from shardwise.records.columns import FeatureId
from shardwise.summary.statistics.figures import (
    PLACEHOLDERS,
    PREFIX,
    Described,
    ValueCounts,
    add_custom_statistic,
    common_statistics,
    custom_statistic,
)
from shardwise.summary.statistics.quantiles import Quantiles
from shardwise.withholding import Withheld

DIGITS = 3  # Of a decile. That shows a shift of 1%, and is far too few for an id or a phone number.

_MIN_RECORDS = 20  # Fewer are never compared, and their deciles would be single records.
_MAX_CLASSES = 50
# Custom statistics that hold only counts and lengths. The last five are stock TFDV's.
_SAFE = frozenset(
    [
        *(f"{PREFIX}{name}" for name in ("lengths_percentiles", "steps_percentiles", "empty_strings")),
        *("level_2_value_list_length_quantiles", "level_2_value_list_length_standard"),
        *("missing_value", "missing_index", "missing_weight", "min_length_diff", "max_length_diff"),
    ]
)


def withheld_statistics(
    statistics: statistics_pb2.DatasetFeatureStatisticsList, withheld: Withheld, settings: StatisticsSettings
) -> statistics_pb2.DatasetFeatureStatisticsList:
    if not withheld:
        return statistics
    sliced_by = [FeatureId(name) for slicer in settings.slices for name in slicer]
    hides_slices = withheld.hides(*sliced_by) or settings.tfdv_options is not None
    result = statistics_pb2.DatasetFeatureStatisticsList()
    for number, part in enumerate(statistics.datasets):
        target = result.datasets.add(
            name=f"Slice {number}" if number and hides_slices else part.name,
            num_examples=part.num_examples,
            weighted_num_examples=part.weighted_num_examples,
        )
        for described in part.features:
            is_hidden = withheld.hides(*map(FeatureId, described.path.step[-1:]))
            target.features.append(_without_values(described, is_compared=not number) if is_hidden else described)
        for cross in part.cross_features:
            if not withheld.hides(*map(FeatureId, [*cross.path_x.step, *cross.path_y.step])):
                target.cross_features.append(cross)
    return result


def is_withheld(described: Described) -> bool:
    return custom_statistic(described, "withheld") is not None


def counts_only(described: Described) -> Described:
    """How many values there are and how long, and nothing of what they are."""
    kept = Described(type=described.type, path=described.path)
    kept.custom_stats.extend(custom for custom in described.custom_stats if custom.name in _SAFE)
    if not (kind := described.WhichOneof("stats")):
        return kept
    getattr(kept, kind).common_stats.CopyFrom(common_statistics(described))
    if kind == "bytes_stats":
        kept.bytes_stats.CopyFrom(described.bytes_stats)
    elif kind == "string_stats":
        for field in ("unique", "avg_length", "invalid_utf8_count"):
            setattr(kept.string_stats, field, getattr(described.string_stats, field))
    for histogram in described.num_stats.histograms:
        kept.num_stats.histograms.add(type=histogram.type, num_nan=histogram.num_nan)
    return kept


def tagged_counts(described: Described) -> list[tuple[str, float]]:
    """The counts of the commonest strings, or of a few small integers, each under one byte of its value's hash.

    One value in 256 has any given tag, so no value can be read back from one.
    """
    if (stored := custom_statistic(described, "tagged_counts")) is not None:
        return [(bucket.label, bucket.sample_count) for bucket in stored.rank_histogram.buckets]
    counts: Iterable[tuple[str, float]] = ()
    if described.type == described.STRING:
        counts = ((bucket.label, bucket.sample_count) for bucket in described.string_stats.rank_histogram.buckets)
    elif (exact := ValueCounts.read(described)) and len(exact.values) <= _MAX_CLASSES:
        numbers = list(map(float, exact.values))
        if all(number.is_integer() and abs(number) < 10**DIGITS for number in numbers):
            counts = zip((str(int(number)) for number in numbers), exact.counts, strict=True)
    tagged = [(value if value in PLACEHOLDERS else _tag(value), count) for value, count in counts]
    return sorted(tagged, key=lambda pair: (-pair[1], pair[0]))


def snapped(quantiles: Quantiles, edges: Sequence[float]) -> Quantiles:
    """The same distribution, with each number raised to the next edge. The last edge is infinity."""
    return Quantiles(edges, [*map(quantiles.share_up_to, edges[:-1]), 1.0])


def _without_values(described: Described, is_compared: bool) -> Described:
    kept = counts_only(described)
    if described.WhichOneof("stats") in (None, "struct_stats"):
        return kept
    add_custom_statistic(kept, "withheld").num = 1
    if not is_compared or common_statistics(described).num_non_missing < _MIN_RECORDS:
        return kept
    if counts := tagged_counts(described):
        ranks = add_custom_statistic(kept, "tagged_counts").rank_histogram
        for rank, (tag, count) in enumerate(counts):
            ranks.buckets.add(low_rank=rank, high_rank=rank, label=tag, sample_count=count)
    if quantiles := Quantiles.read(described, "values"):
        snapped(quantiles, _edges(quantiles)).write(kept, "rounded", 1)
    return kept


def _tag(value: str) -> str:
    return xxhash.xxh3_64_hexdigest(value.encode())[:2]


def _edges(quantiles: Quantiles) -> list[float]:
    """The inner deciles, rounded up. A value that spans two also gets an edge below it, and so a bin of its own."""
    deciles = [quantiles.value_at(tenth / 10) for tenth in range(1, 10)]
    above = {_rounded(value, ROUND_CEILING) for value in deciles}
    below = {math.nextafter(_rounded(value, ROUND_FLOOR), -math.inf) for value in deciles if deciles.count(value) > 1}
    return [*sorted(filter(math.isfinite, above | below)), math.inf]


def _rounded(value: float, rounding: str) -> float:
    return float(Context(DIGITS, rounding).plus(Decimal(value)))
