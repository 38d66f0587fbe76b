"""Describes the features in each piece of a state, and puts the pieces of a split together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from shardwise.config import StatisticsSettings
from shardwise.outputs.statistics.describing import describe
from shardwise.outputs.statistics.exports import DescribedFeatures, FinishedSlice, FinishedSplit
from shardwise.outputs.statistics.protos import StatisticsList
from shardwise.records.columns import FeatureId
from shardwise.state.dataset import DatasetProfile
from shardwise.state.statistics.slicing import WHOLE
from shardwise.state.statistics.state import StatisticsState
from shardwise.storage.parcel import Parcel
from shardwise.summary.feature import FeatureSummary
from shardwise.summary.summarizing import completed, covered_features, of_sketch, sketches_of


class SlicePart(NamedTuple):
    """Some features of a slice. A slice's parts add up to its records and its weight."""

    name: str
    records: int
    weight: float
    features: DescribedFeatures
    summaries: Parcel[FeatureId, FeatureSummary]  # Only for the whole split.


def to_statistics(
    dataset: DatasetProfile, split: str, state: StatisticsState, settings: StatisticsSettings
) -> StatisticsList:
    """The statistics of a split, from the state of all its records."""
    parts = describe_state(dataset, split, state, covered_features(dataset, settings), settings)
    return assemble(dataset, split, parts, settings).to_proto()


def describe_state(
    dataset: DatasetProfile,
    split: str,
    state: StatisticsState,
    covered: frozenset[FeatureId],
    settings: StatisticsSettings,
) -> Iterator[SlicePart]:
    """The costly half of `to_statistics`, which takes the pieces of a divided state one at a time."""
    for name, part in state.slices.items():
        features, summaries = {}, {}
        for feature, kind, sketch in sketches_of(dataset, split, part, covered):
            summary = summaries[feature] = of_sketch(feature, kind, sketch)
            features[feature] = describe(feature, summary, sketch, settings.weight is not None).SerializeToString()
        yield SlicePart(name, part.records, part.weight, Parcel(features), Parcel(summaries if name == WHOLE else {}))


def assemble(
    dataset: DatasetProfile, split: str, parts: Iterable[SlicePart], settings: StatisticsSettings
) -> FinishedSplit:
    """The whole split first, then its slices. Raises RuntimeError if the parts and the profile count other records."""
    profile = dataset.splits[split]
    by_slice: dict[str, list[SlicePart]] = defaultdict(list)
    for part in parts:
        by_slice[part.name].append(part)
    sketched = {feature: each for part in by_slice[WHOLE] for feature, each in part.summaries.open().items()}
    slices = sorted(by_slice.keys() - {WHOLE})
    summary = completed(dataset, split, sketched, covered_features(dataset, settings), slices)
    finished, is_weighted = [], settings.weight is not None
    for name in [WHOLE, *slices]:
        records, weight = sum(part.records for part in by_slice[name]), sum(part.weight for part in by_slice[name])
        if name == WHOLE:
            # The state leaves out batches in which nothing has a kind, and so no weight but 1.
            records, weight = profile.records.total, weight + profile.records.total - records
        features = [part.features for part in by_slice[name]]
        finished.append(FinishedSlice(name if settings.slices else "", records, weight if is_weighted else 0, features))
    return FinishedSplit(replace(summary, features=Parcel(summary.features)), finished, is_weighted)
