"""Statistics without the values of withheld features, and what stands in for those values in a later comparison.

A withheld feature's statistics are built up from what is known to be safe, so a new statistic is withheld by default.
"""

from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.config import StatisticsSettings
from shardwise.outputs.statistics.custom import add_custom, write_quantiles
from shardwise.outputs.statistics.describing import describe_ranks
from shardwise.outputs.statistics.protos import PREFIX, Described, common_statistics
from shardwise.outputs.statistics.reading import read_feature
from shardwise.personal import masked_counts, redacted
from shardwise.records.columns import FeatureId
from shardwise.summary.summarizing import PLACEHOLDERS
from shardwise.summary.withheld import rounded_deciles, tagged_counts
from shardwise.withholding import Withheld

_MIN_RECORDS = 20  # Fewer are never compared, and their deciles would be single records.
# Custom statistics that hold only counts and lengths. The last five are stock TFDV's.
_SAFE = frozenset(
    [
        *(f"{PREFIX}{name}" for name in ("lengths_percentiles", "steps_percentiles", "empty_strings")),
        f"{PREFIX}personal_strings",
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


def mask_personal_data(statistics: statistics_pb2.DatasetFeatureStatisticsList) -> None:
    """Give an earlier release's statistics the stand-ins that an audit would give them now."""
    for part in statistics.datasets:
        part.name = redacted(part.name)
        for described in (each for each in part.features if each.HasField("string_stats")):
            strings, name = described.string_stats, described.path.step[-1] if described.path.step else described.name
            for ranked in [strings, strings.weighted_string_stats]:
                counts = {bucket.label: bucket.sample_count for bucket in ranked.rank_histogram.buckets}
                if (shown := masked_counts(counts, name)) != counts:
                    ranked.ClearField("top_values")
                    ranked.ClearField("rank_histogram")
                    describe_ranks(ranked, list(shown.items()))


def _counts_only(described: Described) -> Described:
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


def _without_values(described: Described, is_compared: bool) -> Described:
    kept = _counts_only(described)
    if described.WhichOneof("stats") in (None, "struct_stats"):
        return kept
    add_custom(kept, "withheld").num = 1
    if not is_compared or common_statistics(described).num_non_missing < _MIN_RECORDS:
        return kept
    summary = read_feature(described)
    if counts := [*tagged_counts(summary), *([(PLACEHOLDERS[-1], summary.blobs)] if summary.blobs else [])]:
        ranks = add_custom(kept, "tagged_counts").rank_histogram
        for rank, (tag, count) in enumerate(counts):
            ranks.buckets.add(low_rank=rank, high_rank=rank, label=tag, sample_count=count)
    if summary.numbers:
        write_quantiles(kept, "rounded", rounded_deciles(summary.numbers), 1)
    return kept
