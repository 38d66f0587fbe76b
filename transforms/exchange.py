"""Groups bulk data by key, in bounded memory on every runner."""

from functools import partial
from typing import Any

import apache_beam as beam

from shardwise.config.execution import Execution
from shardwise.storage.exchange import KeyedSpiller, fetch
from shardwise.transforms.spilling import Spill


class Exchange(beam.PTransform):
    """GroupByKey for pairs of a key and bytes, from one collection or a tuple of them.

    One key's bytes must fit in memory.
    """

    def __init__(self, execution: Execution) -> None:
        super().__init__()
        self._scratch = execution.group_scratch

    def expand(self, keyed: Any) -> beam.PCollection:  # Beam logs a warning if this is annotated with a union.
        several = list(keyed) if isinstance(keyed, tuple) else [keyed]
        if self._scratch is not None:  # Before they are flattened, since the local runner holds a Flatten's input.
            spiller = partial(KeyedSpiller, self._scratch)
            several = [each | f"Spill{place or ''}" >> beam.ParDo(Spill(spiller)) for place, each in enumerate(several)]
        grouped = (several | beam.Flatten() if len(several) > 1 else several[0]) | beam.GroupByKey()
        return grouped if self._scratch is None else grouped | "Fetch" >> beam.Map(fetch)
