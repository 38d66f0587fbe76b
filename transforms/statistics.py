"""Computes each split's statistics in three steps, so that stored state can be merged in between them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeAlias

import apache_beam as beam
from apache_beam.transforms.window import GlobalWindows
from apache_beam.utils.windowed_value import WindowedValue

from shardwise.config import Config, StatisticsSettings
from shardwise.config.execution import Execution
from shardwise.cores import PYTHON_TURN
from shardwise.inputs import Shard
from shardwise.inputs.splits import SplitHints
from shardwise.outputs.statistics.assembly import SlicePart, assemble, describe_state
from shardwise.outputs.statistics.exports import FinishedSplit
from shardwise.outputs.statistics.protos import StatisticsList
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.state.dataset import DatasetProfile
from shardwise.state.statistics.collector import Collector
from shardwise.state.statistics.spooling import Spooled, StateSpiller, load_state, merge_spooled
from shardwise.state.statistics.state import StatisticsState
from shardwise.summary.summarizing import covered_features
from shardwise.transforms.spilling import Spill

PIECES = 32  # A state travels in this many pieces, each with some of the features, which are merged in parallel.

_PieceKey: TypeAlias = tuple[str, int]  # A group and a piece's number.
Piece: TypeAlias = tuple[_PieceKey, Spooled]  # With that piece of the group's state.
SplitStatistics: TypeAlias = tuple[str, StatisticsList]
Finished: TypeAlias = tuple[str, FinishedSplit]
AnyStatistics: TypeAlias = SplitStatistics | Finished


class ComputeStatistics(beam.PTransform):
    """From `Batch`es to a pair for each split: its name, and TFDV's DatasetFeatureStatisticsList.

    `dataset` is the output of `MergeProfiles` for the same batches. It says which kind of a feature is the commonest,
    and the statistics are reconciled with its counts. With `statistics.stock_tfdv`, `splits` must name all the
    splits, since TFDV's transform is applied once for each. On the local runner, a local `scratch` folder keeps the
    state of very wide data out of memory. Its files are the caller's to remove.
    """

    def __init__(
        self,
        dataset: beam.PCollection,
        *,
        config: Config | None = None,
        splits: Iterable[str] = ("all",),
        scratch: str | None = None,
    ) -> None:
        super().__init__()
        self._dataset = dataset
        self._config = config or Config()
        self._splits = sorted(set(splits))
        self._scratch = Execution.of(self._config, scratch).collection_scratch

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        settings = self._config.statistics
        pieces = batches | CollectStatistics(settings) | MergeStatistics(self._scratch)
        statistics = pieces | FinishStatistics(self._dataset, settings) | "Export" >> beam.Map(_exported)
        if not settings.stock_tfdv:
            return statistics
        from shardwise.transforms.stock_statistics import GenerateStockStatistics

        return batches | GenerateStockStatistics(statistics, self._dataset, self._splits, self._config)


def _exported(finished: Finished) -> SplitStatistics:
    return finished[0], finished[1].to_proto()


def _split_of(shard: Shard) -> str:
    return shard.split


def pieces_of(group: str, state: StatisticsState) -> Iterator[Piece]:
    for number, piece in enumerate(state.divided(PIECES)):
        if not piece.is_empty:
            yield (group, number), piece.pack()


class CollectStatistics(beam.PTransform):
    """From `Batch`es to `Piece`s of the state of each group of shards. A key comes any number of times."""

    def __init__(self, settings: StatisticsSettings, group_of: Callable[[Shard], str] = _split_of) -> None:
        super().__init__()
        self._collect = _Collect(settings, group_of)

    def expand(self, batches: beam.PCollection) -> beam.PCollection:
        return batches | "Collect" >> beam.ParDo(self._collect).with_output_types(Piece)


class _Collect(beam.DoFn):
    def __init__(self, settings: StatisticsSettings, group_of: Callable[[Shard], str]) -> None:
        self._settings = settings
        self._group_of = group_of

    def start_bundle(self) -> None:
        self._collector = Collector[str](self._settings)

    def process(self, batch: Batch) -> Iterator[Piece]:
        for group, state in self._collector.add(self._group_of(batch.shard), batch):
            yield from pieces_of(group, state)

    def finish_bundle(self) -> Iterator[WindowedValue]:
        for group, state in self._collector.finish():
            yield from map(GlobalWindows.windowed_value, pieces_of(group, state))


class MergeStatistics(beam.PTransform):
    """From `Piece`s, in one collection or in several, to one for each key.

    Large ones are left in `scratch`, if there is one. Every worker must be able to reach it.
    """

    def __init__(self, scratch: str | None) -> None:
        super().__init__()
        self._scratch = scratch

    def expand(self, pieces: Any) -> beam.PCollection:
        sources = pieces if isinstance(pieces, tuple) else (pieces,)
        # Each is spooled apart, because the local runner holds what it flattens.
        spooled = [source | f"Spool{number}" >> self._spool() for number, source in enumerate(sources)]
        joined = spooled | beam.Flatten() if len(spooled) > 1 else spooled[0]
        return joined | "Group" >> beam.GroupByKey() | "Merge" >> beam.Map(_merged) | "SpoolMerged" >> self._spool()

    def _spool(self) -> beam.PTransform:
        return beam.ParDo(Spill(partial(StateSpiller, self._scratch))).with_output_types(Piece)


def _merged(grouped: tuple[_PieceKey, Iterable[Spooled]]) -> Piece:
    return grouped[0], merge_spooled(grouped[1])


class FinishStatistics(beam.PTransform):
    """From merged `Piece`s whose groups are the splits, to each split's name and its `FinishedSplit`."""

    def __init__(self, dataset: beam.PCollection, settings: StatisticsSettings) -> None:
        super().__init__()
        self._dataset = dataset
        self._settings = settings

    def expand(self, pieces: beam.PCollection) -> beam.PCollection:
        parts = pieces | "Describe" >> beam.ParDo(_Describe(self._settings), beam.pvalue.AsSingleton(self._dataset))
        return self._dataset | "Assemble" >> beam.FlatMap(_assemble, self._settings, beam.pvalue.AsIter(parts))


class PoolStatistics(beam.PTransform):
    """From `Piece`s whose groups are the splits, to the statistics that --no-find-splits would give."""

    def __init__(self, dataset: beam.PCollection, hints: SplitHints, config: Config, scratch: str) -> None:
        super().__init__()
        self._dataset = dataset
        self._hints = hints
        self._settings = config.statistics
        self._scratch = Execution.of(config, scratch).group_scratch

    def expand(self, pieces: beam.PCollection) -> beam.PCollection:
        dataset = self._dataset | "PoolProfiles" >> beam.Map(_pooled_profile, self._hints)
        return (
            pieces
            | "KeyByPool" >> beam.Map(_pooled_piece, self._hints)
            | MergeStatistics(self._scratch)
            | FinishStatistics(dataset, self._settings)
        )


def _pooled_profile(dataset: DatasetProfile, hints: SplitHints) -> DatasetProfile:
    return dataset.pooled(hints)


def _pooled_piece(piece: Piece, hints: SplitHints) -> Piece:
    (split, number), state = piece
    return (hints.pooled_name(split), number), state


class _Describe(beam.DoFn):
    def __init__(self, settings: StatisticsSettings) -> None:
        self._settings = settings
        self._covered: frozenset[FeatureId] | None = None

    def process(self, piece: Piece, dataset: DatasetProfile) -> Iterator[tuple[str, SlicePart]]:
        (split, _), spooled = piece
        state = StatisticsState.unpack(load_state(spooled))
        with PYTHON_TURN:
            if self._covered is None:
                self._covered = covered_features(dataset, self._settings)
            parts = list(describe_state(dataset, split, state, self._covered, self._settings))
        for part in parts:
            yield split, part


def _assemble(
    dataset: DatasetProfile, settings: StatisticsSettings, parts: Iterable[tuple[str, SlicePart]]
) -> Iterator[Finished]:
    by_split: dict[str, list[SlicePart]] = {split: [] for split in dataset.splits}
    for split, part in parts:
        by_split[split].append(part)
    for split in dataset.splits:
        yield split, assemble(dataset, split, by_split.pop(split), settings)
