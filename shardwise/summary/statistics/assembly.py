"""Puts per-feature statistics together as the proto that TFDV would have written for a whole split."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.config import StatisticsSettings
from shardwise.records.columns import KIND_CODES, SEQUENCE, FeatureId, Kind, first_names
from shardwise.state.dataset import DatasetProfile
from shardwise.state.feature import FeatureProfile
from shardwise.state.statistics.slicing import WHOLE
from shardwise.state.statistics.state import UNTYPED, StatisticsState
from shardwise.summary.statistics.describing import describe
from shardwise.summary.statistics.figures import Described, common_statistics
from shardwise.summary.statistics.histograms import Points, draw_deciles
from shardwise.summary.statistics.quantiles import Quantiles


class SlicePart(NamedTuple):
    """Some features of a slice. A slice's parts add up to its records and its weight."""

    name: str
    records: int
    weight: float
    features: list[bytes]  # Each a serialized FeatureNameStatistics.


def to_statistics(
    dataset: DatasetProfile, split: str, state: StatisticsState, settings: StatisticsSettings
) -> statistics_pb2.DatasetFeatureStatisticsList:
    """The statistics of a split, from the state of all its records."""
    parts = describe_state(dataset, split, state, covered_features(dataset, settings), settings)
    return assemble(dataset, split, parts, settings)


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


def describe_state(
    dataset: DatasetProfile,
    split: str,
    state: StatisticsState,
    covered: frozenset[FeatureId],
    settings: StatisticsSettings,
) -> Iterator[SlicePart]:
    """The costly half of `to_statistics`, which takes the pieces of a divided state one at a time."""
    for name, (records, weight, sketches) in state.slices.items():
        features = []
        for feature in covered.intersection(FeatureId.from_wire(*key[:2]) for key in sketches):
            kind = covered_kind(dataset, split, feature)
            keys = [(feature.wire_name, feature.is_list, code) for code in (KIND_CODES[kind], UNTYPED)]
            if saved := [sketches[key] for key in keys if key in sketches]:
                features.append(describe(feature, kind, saved, settings.weight is not None).SerializeToString())
        yield SlicePart(name, records, weight, features)


def assemble(
    dataset: DatasetProfile, split: str, parts: Iterable[SlicePart], settings: StatisticsSettings
) -> statistics_pb2.DatasetFeatureStatisticsList:
    """The whole split first, then its slices. Raises RuntimeError if the parts and the profile count other records."""
    profile = dataset.splits[split]
    by_slice: dict[str, list[SlicePart]] = defaultdict(list)
    for part in parts:
        by_slice[part.name].append(part)
    statistics = statistics_pb2.DatasetFeatureStatisticsList()
    for name in [WHOLE, *sorted(by_slice.keys() - {WHOLE})]:
        records, weight = sum(part.records for part in by_slice[name]), sum(part.weight for part in by_slice[name])
        found = _by_feature(by_slice[name])
        if name == WHOLE:
            # The state leaves out batches in which nothing has a kind, and so no weight but 1.
            records, weight = profile.records.total, weight + profile.records.total - records
            for feature in covered_features(dataset, settings).intersection(profile.features):
                kind, counts = covered_kind(dataset, split, feature), profile.features[feature]
                if feature not in found:
                    found[feature] = describe(feature, kind, [], settings.weight is not None)
                _reconcile(feature, common_statistics(found[feature]).num_non_missing, counts, kind)
                _add_sizes(found[feature], counts)
        target = statistics.datasets.add(
            name=name if settings.slices else "",
            num_examples=records,
            weighted_num_examples=0 if settings.weight is None else weight,
        )
        for feature in sorted(found, key=lambda feature: feature[::-1]):
            if feature.is_list and (not target.features or len(target.features[-1].path.step) == 1):
                target.features.append(_sequence_struct(target))
            _count_missing(common_statistics(found[feature]), target)
            target.features.append(found.pop(feature))
    return statistics


def _by_feature(parts: Iterable[SlicePart]) -> dict[FeatureId, Described]:
    features = (Described.FromString(serialized) for part in parts for serialized in part.features)
    return {FeatureId(each.path.step[-1], len(each.path.step) > 1): each for each in features}


def _count_missing(common: statistics_pb2.CommonStatistics, part: statistics_pb2.DatasetFeatureStatistics) -> None:
    for level in [common, *common.presence_and_valency_stats[:1]]:
        level.num_missing = part.num_examples - level.num_non_missing
    if part.weighted_num_examples:
        for level in [common.weighted_common_stats, *common.weighted_presence_and_valency_stats[:1]]:
            level.num_missing = max(part.weighted_num_examples - level.num_non_missing, 0)


def _add_sizes(described: Described, counts: FeatureProfile) -> None:
    if len(counts.lengths) > 1:
        Quantiles.write_sizes(described, "lengths", counts.lengths)
    if len(counts.steps) > 1:
        Quantiles.write_sizes(described, "steps", counts.steps)


def _reconcile(feature: FeatureId, seen: int, counts: FeatureProfile, kind: Kind) -> None:
    least = counts.kinds[kind].total if kind in counts.kinds else 0
    # A record whose list has no typed step counts for every kind, unless nothing in its whole batch has a kind.
    if not least <= seen <= (counts.present if feature.is_list else least):
        raise RuntimeError(f"{feature}: the profile counts {least} records of {kind}, but the statistics {seen}")


def _sequence_struct(part: statistics_pb2.DatasetFeatureStatistics) -> Described:
    """The parent of the feature lists, which every record has once."""
    described = Described(type=Described.STRUCT, path={"step": [SEQUENCE]})
    common = described.struct_stats.common_stats
    common.num_non_missing = common.tot_num_values = part.num_examples
    common.min_num_values = common.max_num_values = common.avg_num_values = 1
    draw_deciles(common.num_values_histogram, Points(np.ones(1), np.full(1, part.num_examples, np.float64)))
    if weight := part.weighted_num_examples:
        weighted = common.weighted_common_stats
        weighted.num_non_missing, weighted.tot_num_values, weighted.avg_num_values = weight, weight, 1
    return described
