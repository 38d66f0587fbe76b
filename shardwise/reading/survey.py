"""The first pass over a dataset. No column's type is known until every record has been seen."""

import itertools
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.config import Config
from shardwise.cores import available_cores
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing, Shard
from shardwise.meter import Meter, OnProgress
from shardwise.records.batch import Batch, read_batches
from shardwise.records.columns import Column, FeatureId
from shardwise.records.faults import Fault
from shardwise.rewriting.damage import check_damage, check_listing, missing_shards
from shardwise.state.profile import Profile
from shardwise.wording import counted

KEPT_SIZE = 128 << 20  # Of the columns that are held in memory, so that their shards need no second read.

_COLUMN_OVERHEAD = 1 << 10  # Python's objects for one.
_PROFILES_AT_ONCE = 32


@dataclass(frozen=True)
class Projection:
    """Some features of a batch, which outlive it."""

    indexes: NDArray[np.int64]
    columns: Mapping[FeatureId, Column]

    @staticmethod
    def of(batch: Batch, keeps: Callable[[FeatureId], bool]) -> "Projection":
        features = filter(keeps, itertools.starmap(FeatureId.from_wire, batch.table.keys()))
        columns = filter(None, map(batch.column, features))
        copies = {each.feature: Column(each.feature, *map(np.copy, _arrays(each))) for each in columns}
        return Projection(batch.frames["index"].astype(np.int64), copies)

    def __len__(self) -> int:
        return len(self.indexes)

    def column(self, feature: FeatureId) -> Column | None:
        return self.columns.get(feature)

    @property
    def size(self) -> int:
        arrays = [self.indexes, *(array for column in self.columns.values() for array in _arrays(column))]
        return sum(array.nbytes for array in arrays) + _COLUMN_OVERHEAD * (1 + len(self.columns))


class Survey(NamedTuple):
    profile: Profile
    kept: Mapping[int, list[Projection]]  # By shard number, for the shards that there was room for.
    warnings: list[str]


def survey(
    listing: Listing,
    config: Config,
    keeps: Callable[[FeatureId], bool] | None = None,
    on_progress: OnProgress | None = None,
) -> Survey:
    """Raises ShardwiseError for damage that may not be skipped. It holds on to the features that `keeps` takes."""
    may_skip, max_names = config.rewrite.skip_damaged, config.limits.feature_names
    try:
        damaged = len(check_listing(listing, may_skip))
    except ShardwiseError as error:
        raise _reworded(error) from None
    surveyor = _Surveyor(config, keeps, Meter(listing.size, on_progress))
    pool = ThreadPoolExecutor(config.workers or available_cores())
    try:
        profile = _merged(pool.map(surveyor.profile, listing.shards), max_names)
    finally:
        surveyor.is_stopped = True
        pool.shutdown(cancel_futures=True)
    if profile.is_capped:
        raise ShardwiseError(f"The records make no table, since they have {Fault.TOO_MANY_NAMES.value}.")
    warnings = [f"{missing_shards(listing)}."] if listing.holes else []
    if damaged := damaged + surveyor.damaged:
        warnings.append(f"Damage was skipped in {counted(damaged, 'place')}. `shardwise audit` lists it all.")
    return Survey(profile, surveyor.kept, warnings)


def damage_in(batch: Batch, may_skip: bool) -> int:
    """The number of damaged places. Raises ShardwiseError if there is one that may not be skipped."""
    try:
        return sum(found.tally.total for found in check_damage(batch.shard.path, batch.faults(), may_skip).values())
    except ShardwiseError as error:
        raise _reworded(error) from None


def _reworded(refusal: ShardwiseError) -> ShardwiseError:
    return ShardwiseError(str(refusal).replace(" Nothing was written.", ""))


class _Surveyor:
    """Shared by the threads."""

    def __init__(self, config: Config, keeps: Callable[[FeatureId], bool] | None, meter: Meter) -> None:
        self.kept: dict[int, list[Projection]] = {}
        self.damaged = 0
        self.is_stopped = False
        self._config = config
        self._keeps = keeps
        self._meter = meter
        self._room = KEPT_SIZE
        self._lock = threading.Lock()

    def profile(self, shard: Shard) -> Profile:
        return _merged(self._profiles(shard), self._config.limits.feature_names)

    def _profiles(self, shard: Shard) -> Iterator[Profile]:
        kept: list[Projection] | None = []
        for batch in read_batches(shard, self._config.limits):
            if self.is_stopped:
                return
            damaged = damage_in(batch, self._config.rewrite.skip_damaged)
            part = Projection.of(batch, self._keeps) if self._keeps and self._room > 0 else None
            with self._lock:
                self.damaged += damaged
                self._room -= 0 if part is None else part.size
            if part is None or self._room < 0:
                kept = None
            elif kept is not None:
                kept.append(part)
            self._meter.advance(batch.chunk.stored_size)
            yield Profile.of_records(batch, ())
        if kept is not None:
            self.kept[shard.number] = kept


def _merged(profiles: Iterator[Profile], max_names: int) -> Profile:
    whole = Profile()
    while group := list(itertools.islice(profiles, _PROFILES_AT_ONCE)):
        whole = Profile.merge([whole, *group], max_names)
    return whole


def _arrays(column: Column) -> list[NDArray[Any]]:
    return [getattr(column, field.name) for field in fields(column)[1:]]
