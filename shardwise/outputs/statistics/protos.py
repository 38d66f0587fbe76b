"""Names for TFDV's statistics protos, and ways into them."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.records.columns import FeatureId, Kind

StatisticsList: TypeAlias = statistics_pb2.DatasetFeatureStatisticsList
Statistics: TypeAlias = Mapping[str, StatisticsList]  # By split.
Described: TypeAlias = statistics_pb2.FeatureNameStatistics

TYPES: dict[Kind, int] = {"int64": Described.INT, "float": Described.FLOAT, "bytes": Described.STRING}
PREFIX = "shardwise_"  # Of the custom statistics that docs/outputs.md lists.


def by_feature(statistics: StatisticsList) -> Iterator[tuple[FeatureId, Described]]:
    """Each feature's statistics over all of a split's records."""
    for described in statistics.datasets[0].features:
        # Sparse and weighted features have only custom statistics.
        if described.WhichOneof("stats") not in (None, "struct_stats"):
            yield FeatureId(described.path.step[-1], len(described.path.step) > 1), described


def common_statistics(described: Described) -> statistics_pb2.CommonStatistics:
    return getattr(described, described.WhichOneof("stats") or "string_stats").common_stats
