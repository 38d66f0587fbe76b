"""Groups bulk data by key, in bounded memory on every runner."""

from functools import partial

import apache_beam as beam

from shardwise.config.execution import Execution
from shardwise.storage.exchange import KeyedSpiller, fetch
from shardwise.transforms.spilling import Spill


class Exchange(beam.PTransform):
    """GroupByKey for pairs of a key and bytes. One key's bytes must fit in memory."""

    def __init__(self, execution: Execution) -> None:
        super().__init__()
        self._scratch = execution.group_scratch

    def expand(self, keyed: beam.PCollection) -> beam.PCollection:
        if self._scratch is None:
            return keyed | beam.GroupByKey()
        spill = beam.ParDo(Spill(partial(KeyedSpiller, self._scratch)))
        return keyed | "Spill" >> spill | beam.GroupByKey() | "Fetch" >> beam.Map(fetch)
