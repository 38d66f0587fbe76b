"""A dataset as a stream of Arrow batches, with the columns that `convert` gives it."""

import warnings
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise.config import Config
from shardwise.cores import available_cores
from shardwise.errors import ShardwiseError
from shardwise.inputs import Inputs, Listing, Shard
from shardwise.reading.survey import Projection, Survey, damage_in, survey
from shardwise.records.arrow_columns import SparseColumn, TableColumn
from shardwise.records.batch import Batch, read_batches
from shardwise.records.shard_file import Checkpoint, ShardFile
from shardwise.rewriting.tables import table_columns
from shardwise.sql.places import PLACES, place_array
from shardwise.state.feature import FeatureProfile
from shardwise.summary.tables import find_records
from shardwise.wording import counted, listed, printable, storable, suggestion

_MAX_CELLS = 2 << 20  # In a batch. A null takes memory too, so rare features could fill it with a few records' worth.
_MAX_AHEAD = 8  # Chunks that are decoded ahead of the reader.


class Place(NamedTuple):
    """A column that holds one of PLACES."""

    name: str
    place: str

    @property
    def type(self) -> pa.DataType:
        return PLACES[self.place]


class _Part(NamedTuple):
    shard: Shard
    indexes: NDArray[np.int64]
    columns: Mapping[str, SparseColumn]


@dataclass(frozen=True)
class RecordTable:
    """Its rows are in the order of the shards' paths."""

    listing: Listing
    config: Config
    columns: Sequence[TableColumn | Place]
    kept: Mapping[int, list[Projection]]

    @property
    def schema(self) -> pa.Schema:
        return pa.schema((column.name, column.type) for column in self.columns)

    def scan(self) -> Generator[pa.RecordBatch, None, None]:
        schema, step = self.schema, max(1, _MAX_CELLS // len(self.columns))
        for shard, indexes, sparse in self._parts():
            for start in range(0, len(indexes), step):
                stop = min(start + step, len(indexes))
                arrays = [
                    place_array(column.place, shard, indexes[start:stop])
                    if isinstance(column, Place)
                    else sparse[column.name].dense(start, stop)
                    for column in self.columns
                ]
                yield pa.RecordBatch.from_arrays(arrays, schema=schema)

    def _parts(self) -> Iterator[_Part]:
        workers = min(self.config.workers or available_cores(), _MAX_AHEAD)
        waiting: deque[Future[_Part]] = deque()
        with ThreadPoolExecutor(workers) as pool:
            for shard in self.listing.shards:
                for records in self.kept.get(shard.number) or self._read_again(shard):
                    waiting.append(pool.submit(self._part, shard, records))
                    if len(waiting) > workers:
                        yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()

    def _read_again(self, shard: Shard) -> Iterator[Batch]:
        """The source sees a change only at a shard's end, by when records that do not fit would have been given."""
        try:
            with closing(ShardFile(shard, Checkpoint(0, 0))) as file:
                if file.has_changed():
                    raise ShardwiseError(f"Could not read {shard.path}: it changed or vanished after it was listed.")
        except OSError as error:
            raise ShardwiseError(f"Could not read {shard.path}: {error.strerror or error}.") from None
        return read_batches(shard, self.config.limits)

    def _part(self, shard: Shard, records: Batch | Projection) -> _Part:
        if isinstance(records, Batch):
            damage_in(records, self.config.rewrite.skip_damaged)
        indexes = records.frames["index"].astype(np.int64) if isinstance(records, Batch) else records.indexes
        features = (column for column in self.columns if isinstance(column, TableColumn))
        return _Part(shard, indexes, {column.name: SparseColumn.of(records, column) for column in features})


def read(inputs: Inputs, config: Config | None = None, *, columns: Sequence[str] | None = None) -> pa.RecordBatchReader:
    """The records as Arrow batches, with the columns that `convert` would give them, or with only `columns`.

    Those may include `_split`, `_shard` and `_record`. The input is read once before this returns, to find the
    columns' types. Raises ShardwiseError if it is damaged, or if one of the columns would need several types.
    """
    config, wanted = config or Config(), [columns] if isinstance(columns, str) else columns
    listing = find_records(inputs, config, "read")
    names = frozenset(wanted or ())
    found = survey(listing, config, (lambda feature: storable(feature.name) in names) if names else None)
    features = table_columns(found.profile)
    chosen = features if wanted is None else _named(wanted, features)
    if not chosen:
        raise ShardwiseError("`columns` is empty." if features else "The records have no features to make columns of.")
    taken = [column for column in chosen if isinstance(column, TableColumn)]
    check_kinds(taken, found, "leave it out of `columns`")
    for warning in found.warnings:
        warnings.warn(warning, stacklevel=2)
    is_kept = all(storable(column.feature.name) in names for column in taken)
    table = RecordTable(listing, config, chosen, found.kept if is_kept else {})
    return pa.RecordBatchReader.from_batches(table.schema, table.scan())


def by_feature_name(columns: Sequence[TableColumn]) -> dict[str, TableColumn]:
    """The column that each feature's exact name stands for. A feature comes before a feature list of its name."""
    return {storable(column.feature.name): column for column in reversed(columns)}


def check_kinds(columns: Sequence[TableColumn], found: Survey, way_out: str) -> None:
    """Raises ShardwiseError if one of the features has several kinds, since its column would lose values."""
    counts = {column.feature: found.profile.features[column.feature] for column in columns}
    mixed = [f"  {feature} is {_kinds(each)}" for feature, each in counts.items() if len(each.kinds) > 1]
    if mixed:
        raise ShardwiseError(
            "\n".join(["A column has one type, but a feature has several kinds.", *mixed[:20]])
            + f"\n`shardwise audit` gives the fix, or you can {way_out}."
        )


def _kinds(counts: FeatureProfile) -> str:
    kinds = sorted(counts.kinds.items(), key=lambda item: -item[1].total)
    rarest, tally = kinds[-1]
    shard, record, _ = tally.first[0]
    shares = listed([f"{kind} in {counted(each.total, 'record')}" for kind, each in kinds])
    return f"{shares}. The first {rarest} is in {printable(shard)}, record {record}."


def _named(names: Sequence[str], columns: Sequence[TableColumn]) -> tuple[TableColumn | Place, ...]:
    known: dict[str, TableColumn | Place] = {name: Place(name, name) for name in PLACES}
    known |= {column.name: column for column in columns}
    known |= {name: column._replace(name=name) for name, column in by_feature_name(columns).items()}
    for name in names:
        if name not in known:
            raise ShardwiseError(f"No record has {name!r}. {suggestion(name, known)}")
    return tuple(known[name] for name in dict.fromkeys(names))
