"""Infers the merged schema."""

from collections.abc import Iterable

import apache_beam as beam
from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.config import Config
from shardwise.outputs.statistics.exports import FinishedSplit
from shardwise.outputs.statistics.protos import by_feature
from shardwise.outputs.statistics.reading import read_feature
from shardwise.state.dataset import DatasetProfile
from shardwise.summary.feature import SplitSummary
from shardwise.summary.schemas.domains import for_domains
from shardwise.summary.schemas.proto import schema_of
from shardwise.transforms.side_inputs import optional_side_input
from shardwise.transforms.statistics import AnyStatistics


class InferSchema(beam.PTransform):
    """From a `DatasetProfile` to the TF Metadata Schema that parses the data as it is.

    With the output of `ComputeStatistics`, the schema has value domains too.
    """

    def __init__(
        self, statistics: beam.PCollection[AnyStatistics] | None = None, *, config: Config | None = None
    ) -> None:
        super().__init__()
        self._as_ragged = (config or Config()).as_ragged
        self._statistics = statistics

    def expand(self, dataset: beam.PCollection[DatasetProfile]) -> beam.PCollection[schema_pb2.Schema]:
        statistics = None if self._statistics is None else self._statistics | "Trim" >> beam.Map(_trim)
        return dataset | beam.Map(_infer, optional_side_input(statistics), self._as_ragged)


def _trim(statistics: AnyStatistics) -> tuple[str, SplitSummary]:
    split, found = statistics
    if isinstance(found, FinishedSplit):
        return split, for_domains(found.summary)
    return split, for_domains(SplitSummary(features={key: read_feature(each) for key, each in by_feature(found)}))


def _infer(
    dataset: DatasetProfile, summaries: Iterable[tuple[str, SplitSummary]], as_ragged: bool
) -> schema_pb2.Schema:
    return schema_of(dataset, dict(summaries), as_ragged)
