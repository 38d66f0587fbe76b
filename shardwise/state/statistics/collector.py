"""Turns batches into the state of their statistics."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from shardwise.config import StatisticsSettings
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, FeatureId, first_names, offsets_of
from shardwise.scanner import statistics as native
from shardwise.state.statistics import slicing
from shardwise.state.statistics.state import SliceState, StatisticsState, first_slices

GroupKey = TypeVar("GroupKey", bound=Hashable)
_Key: TypeAlias = tuple[bytes, bool]  # A name, and whether it is a feature list's.

MAX_MEMORY = 96 << 20  # Of sketches being filled. Saved ones are several times smaller.
_NAME_MEMORY = 250


class Collector(Generic[GroupKey]):
    """Keeps a state for each group of batches. The caller chooses the groups, such as splits or partitions.

    Both methods yield groups with their states. A group may come several times, and its states are then to be merged.
    """

    def __init__(self, settings: StatisticsSettings) -> None:
        self._settings = settings
        self._groups: dict[GroupKey, _GroupSketches] = {}
        self._memory = 0

    def add(self, group: GroupKey, batch: Batch) -> Iterator[tuple[GroupKey, StatisticsState]]:
        if group not in self._groups:
            self._groups[group] = _GroupSketches(self._settings)
        sketches = self._groups[group]
        self._memory -= sketches.memory
        sketches.add(batch)
        self._memory += sketches.memory
        if self._memory > MAX_MEMORY:
            yield from self.finish()

    def finish(self) -> Iterator[tuple[GroupKey, StatisticsState]]:
        self._memory = 0
        while self._groups:
            group, sketches = self._groups.popitem()
            yield group, sketches.drain()


def collect(batches: Iterable[Batch], settings: StatisticsSettings) -> StatisticsState:
    """The state of all these batches."""
    collector, state = Collector[None](settings), StatisticsState()
    for batch in batches:
        for _, part in collector.add(None, batch):
            state = StatisticsState.merge([state, part])
    return StatisticsState.merge([state, *(part for _, part in collector.finish())])


def weights_of(batch: Batch, name: str) -> NDArray[np.float32]:
    """Each record's weight, which is 1 unless the feature holds one finite number that is not negative."""
    weights = np.ones(len(batch), np.float32)
    if column := batch.column(FeatureId(name)):
        for code, numbers in ((KIND_CODES["int64"], column.ints), (KIND_CODES["float"], column.floats)):
            lengths = column.lengths * (column.kinds == code)
            weights[column.rows[lengths == 1]] = numbers[offsets_of(lengths)[:-1][lengths == 1]]
    return np.where(np.isfinite(weights) & (weights >= 0), weights, np.float32(1))


@dataclass
class _SliceSketches:
    records: int = 0
    weight: float = 0.0
    sketches: native.Sketches = field(default_factory=native.Sketches)


class _GroupSketches:
    def __init__(self, settings: StatisticsSettings) -> None:
        self._settings = settings
        self._slices: dict[str, _SliceSketches] = {}
        self._seen: set[_Key] = set()
        self._wanted: set[_Key] = set()

    @property
    def memory(self) -> int:
        return len(self._seen) * _NAME_MEMORY + sum(each.sketches.memory for each in self._slices.values())

    def add(self, batch: Batch) -> None:
        if not batch.has_kinds():
            return  # It may be of some other message, which only looks like Examples with garbage for names.
        self._add_to(slicing.WHOLE, batch)
        if found := slicing.slice_rows(batch, self._settings.slices):
            kept = first_slices([*self._slices, *found])
            self._slices = {name: each for name, each in self._slices.items() if name in kept}
            for name in kept.intersection(found):
                self._add_to(name, slicing.sliced(batch, found[name]))

    def drain(self) -> StatisticsState:
        slices = {}
        for name, each in self._slices.items():
            sketches = {key: saved for key, saved in each.sketches.drain().items() if key[:2] in self._wanted}
            slices[name] = SliceState(each.records, each.weight, sketches)
        return StatisticsState(slices, self._settings.max_features)

    def _add_to(self, name: str, batch: Batch) -> None:
        keys = batch.table.keys()
        if not self._seen.issuperset(keys):
            self._consider(set(keys) - self._seen)
        target = self._slices.setdefault(name, _SliceSketches())
        weights = None if self._settings.weight is None else weights_of(batch, self._settings.weight)
        target.records += len(batch)
        target.weight += 0 if weights is None else float(weights.sum(dtype=np.float64))
        wanted = bytes(map(self._wanted.__contains__, keys))
        target.sketches.add(batch.original.table, wanted, weights, batch.personal_strings.marks)

    def _consider(self, new: set[_Key]) -> None:
        """The cap keeps the first features in a fixed order, so any that the whole dataset keeps is also kept here."""
        self._seen |= new
        self._wanted.update(key for key in new if self._settings.allows(FeatureId.from_wire(*key)))
        if len(self._wanted) > self._settings.max_features:
            first = first_names((FeatureId.from_wire(*key) for key in self._wanted), self._settings.max_features)
            self._wanted = {(feature.wire_name, feature.is_list) for feature in first}
