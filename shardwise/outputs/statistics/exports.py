"""The proto that TFDV would have written for a whole split, joined from its features' when it is needed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.outputs.statistics.custom import write_sizes
from shardwise.outputs.statistics.describing import describe
from shardwise.outputs.statistics.histograms import draw_deciles
from shardwise.outputs.statistics.protos import Described, StatisticsList, common_statistics
from shardwise.records.columns import SEQUENCE, FeatureId
from shardwise.scanner.statistics import Summary
from shardwise.storage.parcel import Parcel
from shardwise.summary.feature import SplitSummary
from shardwise.summary.quantiles import Points

_Dataset: TypeAlias = statistics_pb2.DatasetFeatureStatistics
DescribedFeatures: TypeAlias = Parcel[FeatureId, bytes]  # Each a serialized FeatureNameStatistics.


class FinishedSlice(NamedTuple):
    name: str
    records: int
    weight: float
    features: Sequence[DescribedFeatures]


@dataclass(frozen=True)
class FinishedSplit:
    """A split's summary, and the parts of its proto. That can take tens of megabytes, so it is made only when used."""

    summary: SplitSummary
    slices: Sequence[FinishedSlice]  # The whole split is the first.
    is_weighted: bool

    def to_proto(self) -> StatisticsList:
        return StatisticsList.FromString(self.serialized())

    def serialized(self) -> bytes:
        """No more than one feature is parsed at a time."""
        pieces = []
        for part in self.slices:
            fields = [_Dataset(name=part.name, num_examples=part.records).SerializeToString()]
            for described in self._features(part):
                fields += _delimited(_Dataset.FEATURES_FIELD_NUMBER, [described.SerializeToString()])
            fields.append(_Dataset(weighted_num_examples=part.weight).SerializeToString())
            pieces += _delimited(StatisticsList.DATASETS_FIELD_NUMBER, fields)
        return b"".join(pieces)

    def _features(self, part: FinishedSlice) -> Iterator[Described]:
        found = {feature: each for parcel in part.features for feature, each in parcel.open().items()}
        summaries = self.summary.described if part is self.slices[0] else {}
        in_order = sorted(found.keys() | summaries.keys(), key=lambda feature: feature[::-1])
        first_list = next((feature for feature in in_order if feature.is_list), None)
        for feature in in_order:
            if feature == first_list:
                yield _sequence_struct(part)
            if feature in found:
                described = Described.FromString(found.pop(feature))
            else:
                described = describe(feature, summaries[feature], Summary([]), self.is_weighted)
            if feature in summaries:
                write_sizes(described, summaries[feature])
            _count_missing(common_statistics(described), part)
            yield described


class Exports(Mapping[str, StatisticsList]):
    """Each split's proto, which is made when it is first asked for."""

    def __init__(self, splits: Mapping[str, FinishedSplit | StatisticsList]) -> None:
        self._splits = splits
        self._made: dict[str, StatisticsList] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Exports, (self._splits,)

    def __getitem__(self, split: str) -> StatisticsList:
        if split not in self._made:
            found = self._splits[split]
            self._made[split] = found.to_proto() if isinstance(found, FinishedSplit) else found
        return self._made[split]

    def __contains__(self, split: object) -> bool:
        return split in self._splits

    def __iter__(self) -> Iterator[str]:
        return iter(self._splits)

    def __len__(self) -> int:
        return len(self._splits)

    def serialized(self, split: str) -> bytes:
        found = self._splits[split]
        return found.serialized() if isinstance(found, FinishedSplit) else found.SerializeToString()


def _delimited(field: int, pieces: list[bytes]) -> list[bytes]:
    """The pieces of a serialized message, as that field of another."""
    heading, size = bytearray([field << 3 | 2]), sum(map(len, pieces))
    while size > 0x7F:
        heading.append(size & 0x7F | 0x80)
        size >>= 7
    return [bytes([*heading, size]), *pieces]


def _count_missing(common: statistics_pb2.CommonStatistics, part: FinishedSlice) -> None:
    for level in [common, *common.presence_and_valency_stats[:1]]:
        level.num_missing = part.records - level.num_non_missing
    if part.weight:
        for level in [common.weighted_common_stats, *common.weighted_presence_and_valency_stats[:1]]:
            level.num_missing = max(part.weight - level.num_non_missing, 0)


def _sequence_struct(part: FinishedSlice) -> Described:
    """The parent of the feature lists, which every record has once."""
    described = Described(type=Described.STRUCT, path={"step": [SEQUENCE]})
    common = described.struct_stats.common_stats
    common.num_non_missing = common.tot_num_values = part.records
    common.min_num_values = common.max_num_values = common.avg_num_values = 1
    draw_deciles(common.num_values_histogram, Points(np.ones(1), np.full(1, part.records, np.float64)))
    if weight := part.weight:
        weighted = common.weighted_common_stats
        weighted.num_non_missing, weighted.tot_num_values, weighted.avg_num_values = weight, weight, 1
    return described
