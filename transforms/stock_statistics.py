"""Runs TFDV's own GenerateStatistics on each split. Importing this loads TensorFlow."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

import apache_beam as beam
import pyarrow as pa
from apache_beam.options.pipeline_options import TypeOptions
from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.config import Config, Limits, StatisticsSettings
from shardwise.inputs import Shard
from shardwise.outputs.statistics.protos import Statistics
from shardwise.records.batch import Batch, read_batches
from shardwise.state.dataset import DatasetProfile
from shardwise.tfdv import stock
from shardwise.transforms.statistics import SplitStatistics


class GenerateStockStatistics(beam.PTransform):
    """From `Batch`es to what `ComputeStatistics` gives, computed by TFDV. `own` is the default engine's output.

    TFDV must be shown one kind of each feature, and which one is known only after every shard has been read. So the
    shards are read again, since holding their batches until then would take as much room as the dataset.
    """

    def __init__(self, own: beam.PCollection, dataset: beam.PCollection, splits: Sequence[str], config: Config) -> None:
        super().__init__()
        self._own = own
        self._dataset = dataset
        self._options = {split: stock.stats_options(config) for split in splits}
        self._settings = config.statistics
        self._limits = config.limits

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        shards = batches | "FindShards" >> beam.FlatMap(_shard_with_examples) | beam.GroupByKey()
        # Only ever a side input: the local runner can leave one empty if it is also another step's main input.
        own = beam.pvalue.AsDict(self._own)
        layouts = self._dataset | "LayOut" >> beam.Map(_layouts, list(self._options), own, self._settings)
        generated = []
        for split, options in self._options.items():
            read = beam.FlatMap(_read, split, beam.pvalue.AsSingleton(layouts), self._settings, self._limits)
            records = shards | f"Read[{split}]" >> read.with_output_types(pa.RecordBatch)
            with _without_type_checks(batches.pipeline) if options.label_feature else nullcontext():
                statistics = records | f"GenerateStatistics[{split}]" >> stock.GenerateStatistics(options)
            statistics.element_type = statistics_pb2.DatasetFeatureStatisticsList
            generated.append(statistics | f"Name[{split}]" >> beam.Map(_named, split))
        return self._dataset | "Join" >> beam.FlatMap(_join, own, beam.pvalue.AsIter(generated | beam.Flatten()))


@contextmanager
def _without_type_checks(pipeline: beam.Pipeline) -> Iterator[None]:
    """TFDV's lift generator has a type hint that this release of Beam refuses."""
    types = pipeline.options.view_as(TypeOptions)
    were_on, types.pipeline_type_check = types.pipeline_type_check, False
    try:
        yield
    finally:
        types.pipeline_type_check = were_on


def _shard_with_examples(batch: Batch) -> Iterator[tuple[int, Shard]]:
    if batch.has_kinds():
        yield batch.shard.number, batch.shard


def _layouts(
    dataset: DatasetProfile, splits: Sequence[str], own: Statistics, settings: StatisticsSettings
) -> dict[str, stock.Layout]:
    if unknown := dataset.splits.keys() - splits:
        raise ValueError(f"`splits` must name every split of the batches, and lacks {sorted(unknown)}")
    return {split: stock.Layout.of(dataset, split, own[split], settings) for split in dataset.splits}


def _read(
    grouped: tuple[int, Iterable[Shard]],
    split: str,
    layouts: Mapping[str, stock.Layout],
    settings: StatisticsSettings,
    limits: Limits,
) -> Iterator[pa.RecordBatch]:
    shard = next(iter(grouped[1]))
    if shard.split == split and layouts[split].kinds:
        for batch in read_batches(shard, limits):
            yield from stock.record_batches(batch, layouts[split], settings)


def _named(statistics: statistics_pb2.DatasetFeatureStatisticsList, split: str) -> SplitStatistics:
    return split, statistics


def _join(dataset: DatasetProfile, own: Statistics, generated: Iterable[SplitStatistics]) -> Iterator[SplitStatistics]:
    for split in dataset.splits:
        yield split, stock.join_statistics((part for name, part in generated if name == split), own[split])
