"""Puts per-feature statistics together as the proto that TFDV would have written for a whole split."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.config import StatisticsSettings
from shardwise.outputs.statistics.custom import write_sizes
from shardwise.outputs.statistics.describing import describe
from shardwise.outputs.statistics.histograms import draw_deciles
from shardwise.outputs.statistics.protos import Described, StatisticsList, common_statistics
from shardwise.records.columns import SEQUENCE, FeatureId
from shardwise.scanner.statistics import Summary
from shardwise.state.dataset import DatasetProfile
from shardwise.state.statistics.slicing import WHOLE
from shardwise.state.statistics.state import StatisticsState
from shardwise.summary.feature import FeatureSummary, SplitSummary
from shardwise.summary.quantiles import Points
from shardwise.summary.summarizing import completed, covered_features, of_sketch, sketches_of


class SlicePart(NamedTuple):
    """Some features of a slice. A slice's parts add up to its records and its weight."""

    name: str
    records: int
    weight: float
    features: list[bytes]  # Each a serialized FeatureNameStatistics.
    summaries: Mapping[FeatureId, FeatureSummary]  # Only for the whole split.


class FinishedSplit(NamedTuple):
    summary: SplitSummary
    export: bytes  # Serialized, so that the steps that only pass it on need not parse it.


def to_statistics(
    dataset: DatasetProfile, split: str, state: StatisticsState, settings: StatisticsSettings
) -> StatisticsList:
    """The statistics of a split, from the state of all its records."""
    parts = describe_state(dataset, split, state, covered_features(dataset, settings), settings)
    return StatisticsList.FromString(assemble(dataset, split, parts, settings).export)


def describe_state(
    dataset: DatasetProfile,
    split: str,
    state: StatisticsState,
    covered: frozenset[FeatureId],
    settings: StatisticsSettings,
) -> Iterator[SlicePart]:
    """The costly half of `to_statistics`, which takes the pieces of a divided state one at a time."""
    for name, part in state.slices.items():
        features, summaries = [], {}
        for feature, kind, sketch in sketches_of(dataset, split, part, covered):
            summary = summaries[feature] = of_sketch(feature, kind, sketch)
            features.append(describe(feature, summary, sketch, settings.weight is not None).SerializeToString())
        yield SlicePart(name, part.records, part.weight, features, summaries if name == WHOLE else {})


def assemble(
    dataset: DatasetProfile, split: str, parts: Iterable[SlicePart], settings: StatisticsSettings
) -> FinishedSplit:
    """The whole split first, then its slices. Raises RuntimeError if the parts and the profile count other records."""
    profile = dataset.splits[split]
    by_slice: dict[str, list[SlicePart]] = defaultdict(list)
    for part in parts:
        by_slice[part.name].append(part)
    statistics = statistics_pb2.DatasetFeatureStatisticsList()
    sketched = {feature: each for part in by_slice[WHOLE] for feature, each in part.summaries.items()}
    slices = sorted(by_slice.keys() - {WHOLE})
    summary = completed(dataset, split, sketched, covered_features(dataset, settings), slices)
    for name in [WHOLE, *slices]:
        records, weight = sum(part.records for part in by_slice[name]), sum(part.weight for part in by_slice[name])
        found = _by_feature(by_slice[name])
        if name == WHOLE:
            # The state leaves out batches in which nothing has a kind, and so no weight but 1.
            records, weight = profile.records.total, weight + profile.records.total - records
            for feature, each in summary.described.items():
                if feature not in found:
                    found[feature] = describe(feature, each, Summary([]), settings.weight is not None)
                write_sizes(found[feature], each)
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
    return FinishedSplit(summary, statistics.SerializeToString())


def _by_feature(parts: Iterable[SlicePart]) -> dict[FeatureId, Described]:
    features = (Described.FromString(serialized) for part in parts for serialized in part.features)
    return {FeatureId(each.path.step[-1], len(each.path.step) > 1): each for each in features}


def _count_missing(common: statistics_pb2.CommonStatistics, part: statistics_pb2.DatasetFeatureStatistics) -> None:
    for level in [common, *common.presence_and_valency_stats[:1]]:
        level.num_missing = part.num_examples - level.num_non_missing
    if part.weighted_num_examples:
        for level in [common.weighted_common_stats, *common.weighted_presence_and_valency_stats[:1]]:
            level.num_missing = max(part.weighted_num_examples - level.num_non_missing, 0)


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
