"""Reads the input once more before a rewrite, to balance the classes of its new splits."""

from collections.abc import Iterator

import apache_beam as beam
from apache_beam.pvalue import AsIter, AsSingleton

from shardwise.config.execution import Execution
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.rewriting.routing import Surveyed, survey
from shardwise.rewriting.splitting import Moves
from shardwise.rewriting.stratifying import Stratifier, merge_names
from shardwise.transforms.exchange import Exchange
from shardwise.transforms.merging import Merge


class Stratify(beam.PTransform):
    """From batches to the one `Moves` with which `route` gives each split its share of each class."""

    def __init__(self, stratifier: Stratifier, plan: AsSingleton | None, execution: Execution) -> None:
        super().__init__()
        self._stratifier = stratifier
        self._plan = plan
        self._execution = execution

    def expand(self, batches: beam.PCollection[Batch]) -> beam.PCollection[Moves]:
        stratifier = self._stratifier
        surveyed = batches | "Survey" >> beam.Map(survey, stratifier, self._plan)
        buckets = surveyed | "Buckets" >> beam.FlatMap(_buckets) | Exchange(self._execution)
        strata = buckets | "Sift" >> beam.Map(stratifier.sift)
        names = surveyed | "Names" >> beam.Map(_names) | beam.CombineGlobally(Merge(merge_names))
        return names | "Settle" >> beam.Map(stratifier.settle, AsIter(strata))


def _buckets(surveyed: Surveyed) -> Iterator[tuple[int, bytes]]:
    yield from surveyed.buckets


def _names(surveyed: Surveyed) -> list[FeatureId]:
    return list(surveyed.names)
