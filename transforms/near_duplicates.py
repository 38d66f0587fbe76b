"""Finds the clusters of records whose pictures and texts are nearly the same."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import AsIter, TaggedOutput

from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.duplicates.aliases import Aliases
from shardwise.duplicates.near import steps
from shardwise.duplicates.near.plan import NearPlan, plan_near
from shardwise.inputs import Listing
from shardwise.records.batch import Batch
from shardwise.state.identity import Identity
from shardwise.transforms.exchange import Exchange
from shardwise.transforms.side_inputs import Given, derived, given


class FindNearCopies(beam.PTransform):
    """From `Batch`es to one `Aliases`. Locally and on Flink, a `scratch` folder keeps the sketches out of memory."""

    def __init__(
        self, listing: Given[Listing], identity: Given[Identity | None], config: Config, scratch: str | None
    ) -> None:
        super().__init__()
        self._listing, self._identity, self._config = listing, identity, config
        self._execution = Execution.of(config, scratch)

    def expand(self, batches: beam.PCollection[Batch]) -> beam.PCollection[Aliases]:
        plan = derived("Plan", plan_near, self._listing, self._identity, self._config)

        def each_bucket(step: Callable[..., Any]) -> beam.PTransform:
            return given(beam.FlatMap, partial(_of_bucket, step), plan)

        sketched = batches | "Sketch" >> given(beam.FlatMap, _sketch, plan).with_outputs("sketches", main="entries")
        entries = sketched.entries | "ByBand" >> Exchange(self._execution)
        pairs = entries | "Propose" >> each_bucket(steps.propose)
        by_first = (sketched.sketches, pairs) | "ByFirst" >> Exchange(self._execution)
        by_second = by_first | "Attach" >> each_bucket(steps.attach) | "BySecond" >> Exchange(self._execution)
        links = by_second | "Verify" >> each_bucket(steps.verify)
        return batches.pipeline | beam.Create([None]) | "Cluster" >> beam.Map(_cluster, AsIter(links))


def _sketch(plan: NearPlan, batch: Batch) -> Iterator[Any]:
    entries, sketches = steps.sketch(plan, batch)
    yield from entries
    yield from (TaggedOutput("sketches", piece) for piece in sketches)


def _of_bucket(step: Callable[..., Any], plan: NearPlan, bucket: tuple[int, Iterable[bytes]]) -> Any:
    return step(plan, bucket[1])


def _cluster(_: None, links: Iterable[bytes]) -> Aliases:
    return steps.cluster(links)
