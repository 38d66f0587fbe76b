"""Reads the input once more before a rewrite, to keep copies in one of its new splits."""

import apache_beam as beam
from apache_beam.pvalue import AsSingleton

from shardwise.config.execution import Execution
from shardwise.records.batch import Batch
from shardwise.rewriting.joining import CopyJoiner, moves_of
from shardwise.rewriting.splitting import Moves
from shardwise.transforms.exchange import Exchange
from shardwise.transforms.merging import Merge


class JoinCopies(beam.PTransform):
    """From batches to the one `Moves` with which `route` gives each copy the split of the first."""

    def __init__(self, joiner: CopyJoiner, plan: AsSingleton | None, execution: Execution) -> None:
        super().__init__()
        self._joiner = joiner
        self._plan = plan
        self._execution = execution

    def expand(self, batches: beam.PCollection[Batch]) -> beam.PCollection[Moves]:
        return (
            batches
            | "Scatter" >> beam.FlatMap(self._joiner.scatter, self._plan)
            | Exchange(self._execution)
            | "FindParted" >> beam.Map(moves_of)
            | "MergeMoves" >> beam.CombineGlobally(Merge(Moves.merge, scratch=self._execution.value_scratch))
        )
