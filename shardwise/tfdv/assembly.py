"""Puts per-feature statistics together as the proto that TFDV would have written for a whole split."""

import math
from collections.abc import Mapping
from typing import TypeAlias

from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.config import StatisticsSettings
from shardwise.profiles.dataset import DatasetProfile
from shardwise.profiles.feature import FeatureProfile
from shardwise.records.columns import SEQUENCE, FeatureId, Kind, first_names
from shardwise.records.tally import Tally
from shardwise.tfdv.collector import EVERY_RECORD
from shardwise.tfdv.quantiles import Measure, Quantiles
from shardwise.tfdv.slicing import MAX_SLICES, WHOLE

_Described: TypeAlias = statistics_pb2.FeatureNameStatistics
_TYPES: dict[Kind, int] = {"int64": _Described.INT, "float": _Described.FLOAT, "bytes": _Described.STRING}


def covered_features(dataset: DatasetProfile, settings: StatisticsSettings) -> frozenset[FeatureId]:
    """The features that get statistics: none if the profile had to drop names, and at most `max_features`."""
    if dataset.whole.is_capped:
        return frozenset()
    first = first_names(filter(settings.allows, dataset.whole.features), settings.max_features)
    return frozenset(feature for feature in first if feature.is_utf8)


def covered_kind(dataset: DatasetProfile, split: str, feature: FeatureId) -> Kind:
    """The kind whose records a split's statistics describe."""
    own = dataset.splits[split].feature(feature).commonest_kind
    return own or dataset.whole.feature(feature).commonest_kind or "bytes"


def assemble(
    dataset: DatasetProfile,
    split: str,
    settings: StatisticsSettings,
    extracted: Mapping[str, Mapping[FeatureId, bytes]],
) -> statistics_pb2.DatasetFeatureStatisticsList:
    """The whole split first, then its slices. Raises RuntimeError if TFDV saw other records than the profile did."""
    profile = dataset.splits[split]
    names = sorted(covered_features(dataset, settings).intersection(profile.features), key=lambda name: name[::-1])
    statistics = statistics_pb2.DatasetFeatureStatisticsList()
    for name in [WHOLE, *sorted(extracted.keys() - {WHOLE})[:MAX_SLICES]]:
        found = extracted.get(name, {})
        everything = common_statistics(_Described.FromString(found.get(EVERY_RECORD, b"")))
        records = profile.records.total if name == WHOLE else everything.num_non_missing
        part = statistics.datasets.add(
            name=name if settings.slices else "",
            num_examples=records,
            weighted_num_examples=everything.weighted_common_stats.num_non_missing,
        )
        for feature in names if name == WHOLE else filter(found.__contains__, names):
            if feature.is_list and (not part.features or len(part.features[-1].path.step) == 1):
                part.features.append(_sequence_struct(records))
            kind = covered_kind(dataset, split, feature)
            described = part.features.add(type=_TYPES[kind], path={"step": feature.path})
            described.MergeFromString(found.get(feature, b""))
            _mend_deviation(described.num_stats)
            _count_missing(common_statistics(described), part)
            if name == WHOLE:
                _reconcile(feature, common_statistics(described).num_non_missing, profile.features[feature], kind)
                _add_sizes(described, profile.features[feature])
    return statistics


def _mend_deviation(numbers: statistics_pb2.NumericStatistics) -> None:
    """With an infinity among the values there is none. TFDV writes 0, as if they were all the same."""
    if math.isinf(numbers.min) or math.isinf(numbers.max):
        numbers.std_dev = math.nan
        if numbers.HasField("weighted_numeric_stats"):
            numbers.weighted_numeric_stats.std_dev = math.nan


def _count_missing(common: statistics_pb2.CommonStatistics, part: statistics_pb2.DatasetFeatureStatistics) -> None:
    for level in [common, *common.presence_and_valency_stats[:1]]:
        level.num_missing = part.num_examples - level.num_non_missing
    if part.weighted_num_examples:
        for level in [common.weighted_common_stats, *common.weighted_presence_and_valency_stats[:1]]:
            level.num_missing = max(part.weighted_num_examples - level.num_non_missing, 0)


def _add_sizes(described: _Described, counts: FeatureProfile) -> None:
    sizes: dict[Measure, Mapping[int, Tally]] = {"lengths": counts.lengths, "steps": counts.steps}
    for measure, tallies in sizes.items():
        if len(tallies) > 1:
            Quantiles.of_sizes(tallies).write(described, measure, sum(tally.total for tally in tallies.values()))


def common_statistics(described: _Described) -> statistics_pb2.CommonStatistics:
    is_number = described.type in (_Described.INT, _Described.FLOAT)
    return (described.num_stats if is_number else described.string_stats).common_stats


def _reconcile(feature: FeatureId, seen: int, counts: FeatureProfile, kind: Kind) -> None:
    least = counts.kinds[kind].total if kind in counts.kinds else 0
    # A record whose list has no typed step counts for every kind, unless nothing in its whole batch has a kind.
    if not least <= seen <= (counts.present if feature.is_list else least):
        raise RuntimeError(f"{feature}: the profile counts {least} records of {kind}, but the statistics {seen}")


def _sequence_struct(records: int) -> _Described:
    described = _Described(type=_Described.STRUCT)
    described.path.step.append(SEQUENCE)
    described.struct_stats.common_stats.CopyFrom(
        statistics_pb2.CommonStatistics(
            num_non_missing=records, min_num_values=1, max_num_values=1, avg_num_values=1, tot_num_values=records
        )
    )
    return described
