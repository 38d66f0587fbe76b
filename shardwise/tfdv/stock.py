"""TFDV's own GenerateStatistics: its options, its input, and its output joined with Shardwise's figures."""

import copy
import inspect
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError
from tensorflow_data_validation import GenerateStatistics, StatsOptions
from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.config import Config, StatisticsSettings
from shardwise.errors import ShardwiseError
from shardwise.outputs.statistics.protos import PREFIX, Described
from shardwise.records.batch import Batch
from shardwise.records.columns import SEQUENCE, FeatureId, Kind
from shardwise.state.dataset import DatasetProfile
from shardwise.state.statistics import slicing
from shardwise.state.statistics.collector import weights_of
from shardwise.summary.schemas.curated import given_schema, read_schema
from shardwise.summary.summarizing import covered_features, covered_kind
from shardwise.wording import suggestion

__all__ = ["GenerateStatistics", "Layout", "join_statistics", "record_batches", "stats_options"]

# Columns that carry `statistics.weight` and `statistics.slices` to TFDV, so that both engines read them alike.
_WEIGHT, _SLICES = "##SHARDWISE_WEIGHT##", "##SHARDWISE_SLICES##"
_SQL_SLICES = "experimental_slice_sqls"  # An option that later releases of TFDV do not have.
_SCALARS = (int, float, bool, int | None, float | None, bool | None)
_LEAST_WEIGHT = np.float32(1e-30)  # TFDV fails on a feature whose records all weigh 0.
_MAX_CELLS = 1 << 22  # TFDV's batches are dense, so sparse records go to it a few at a time.
_TYPES: dict[Kind, pa.DataType] = {"int64": pa.int64(), "float": pa.float32(), "bytes": pa.large_binary()}


class Layout(NamedTuple):
    """What TFDV is shown of a split: one kind of each feature, since it stops at a conflict, and the slices kept."""

    kinds: Mapping[FeatureId, Kind]
    slices: Collection[str]

    @staticmethod
    def of(
        dataset: DatasetProfile,
        split: str,
        own: statistics_pb2.DatasetFeatureStatisticsList,
        settings: StatisticsSettings,
    ) -> "Layout":
        features = sorted(covered_features(dataset, settings).intersection(dataset.splits[split].features))
        kinds = {feature: covered_kind(dataset, split, feature) for feature in features}
        return Layout(kinds, {part.name for part in own.datasets[1:]})


def stats_options(config: Config) -> StatsOptions:
    """Raises ShardwiseError for options that TFDV refuses, or that would have no effect."""
    settings, given = config.statistics, config.statistics.tfdv_options
    options = copy.copy(given) if isinstance(given, StatsOptions) else _from_keys({} if given is None else given)
    options.generators = options.generators and list(options.generators)  # TFDV may add to it.
    if options.schema is None and config.has_schema:
        options.schema = given_schema(config)
    if options.label_feature and options.schema is None:
        raise ShardwiseError("statistics.tfdv_options: TFDV computes lift for label_feature only with a --schema.")
    if settings.weight is not None:
        if options.weight_feature:
            raise ShardwiseError("Give statistics.weight or the weight_feature of statistics.tfdv_options, not both.")
        options.weight_feature = _WEIGHT
    if settings.slices:
        if options.experimental_slice_functions or options.slicing_config or getattr(options, _SQL_SLICES, None):
            raise ShardwiseError("Give statistics.slices or the slices of statistics.tfdv_options, not both.")
        options.experimental_slice_functions = [_slices_of]
    if options.feature_allowlist:
        options.feature_allowlist = [*options.feature_allowlist, _WEIGHT, _SLICES]
    return options


def _from_keys(given: Any) -> StatsOptions:
    if not isinstance(given, Mapping):
        raise ShardwiseError(f"statistics.tfdv_options must be StatsOptions or its arguments by name, not {given!r}.")
    known = inspect.signature(StatsOptions).parameters
    for key in given:
        if key not in known:
            raise ShardwiseError(f"statistics.tfdv_options: unknown key {key!r}. {suggestion(str(key), list(known))}")
    arguments = dict(given)
    if isinstance(schema := arguments.get("schema"), str | os.PathLike):
        arguments["schema"] = read_schema(os.fspath(schema))
    # A config file gives every value as text.
    for key in arguments:
        if known[key].annotation in _SCALARS:
            try:
                arguments[key] = TypeAdapter(known[key].annotation).validate_python(arguments[key])
            except ValidationError as error:
                raise ShardwiseError(f"statistics.tfdv_options.{key}: {error.errors()[0]['msg']}") from None
    try:
        return StatsOptions(**arguments)
    except (TypeError, ValueError) as error:
        raise ShardwiseError(f"statistics.tfdv_options: {error}") from None


def record_batches(batch: Batch, layout: Layout, settings: StatisticsSettings) -> Iterator[pa.RecordBatch]:
    """The rows as tfx-bsl lays them out, with a column for every feature of the split. Other kinds are null."""
    columns = {feature: batch.masked.column(feature) for feature in layout.kinds}
    compact = {feature: column.to_arrow(layout.kinds[feature]) for feature, column in columns.items() if column}
    added = dict(_added_columns(batch, layout, settings))
    step = max(_MAX_CELLS // max(len(columns), 1), 1)
    for start in range(0, len(batch), step):
        size = min(step, len(batch) - start)
        features = {name: array.slice(start, size) for name, array in added.items()}
        lists: dict[str, pa.Array] = {}
        for feature, column in columns.items():
            if column:
                array = _spread(compact[feature], column.rows, start, size)
            else:
                cells = pa.large_list(_TYPES[layout.kinds[feature]])
                array = pa.nulls(size, pa.large_list(cells) if feature.is_list else cells)
            (lists if feature.is_list else features)[feature.name] = array
        if lists:
            features[SEQUENCE] = pa.StructArray.from_arrays(list(lists.values()), list(lists))
        yield pa.RecordBatch.from_pydict(features)


def _spread(compact: pa.Array, rows: NDArray[np.int32], start: int, size: int) -> pa.Array:
    """From an entry for each of `rows` to one for each of `size` rows from `start` on."""
    first, end = rows.searchsorted([start, start + size])
    places = np.full(size, -1)
    places[rows[first:end] - start] = np.arange(first, end)
    return compact.take(pa.array(places, mask=places < 0))


def _added_columns(batch: Batch, layout: Layout, settings: StatisticsSettings) -> Iterator[tuple[str, pa.Array]]:
    if settings.weight is not None:
        weights = np.maximum(weights_of(batch, settings.weight), _LEAST_WEIGHT)
        yield _WEIGHT, pa.LargeListArray.from_arrays(np.arange(len(batch) + 1), weights)
    if settings.slices:
        names: list[list[str]] = [[] for _ in range(len(batch))]
        for name, rows in slicing.slice_rows(batch, settings.slices).items():
            for row in rows if name in layout.slices else ():
                names[row].append(name)
        yield _SLICES, pa.array(names, pa.large_list(pa.large_binary()))


def _slices_of(records: pa.RecordBatch) -> Iterator[tuple[str, pa.RecordBatch]]:
    lists = records.column(_SLICES)
    names, rows = lists.flatten().dictionary_encode(), lists.value_parent_indices().to_numpy()
    for code, name in enumerate(names.dictionary.to_pylist()):
        yield name.decode(), records.take(rows[names.indices.to_numpy() == code])


def join_statistics(
    stock: Iterable[statistics_pb2.DatasetFeatureStatisticsList], own: statistics_pb2.DatasetFeatureStatisticsList
) -> statistics_pb2.DatasetFeatureStatisticsList:
    """TFDV's, in the order of Shardwise's and with its figures. A feature that TFDV left out keeps Shardwise's."""
    by_slice: dict[str, statistics_pb2.DatasetFeatureStatistics] = {}
    for part in (part for partition in stock for part in partition.datasets):
        by_slice.setdefault(part.name or slicing.WHOLE, statistics_pb2.DatasetFeatureStatistics()).MergeFrom(part)
    own_slices = {part.name or slicing.WHOLE: part for part in own.datasets}
    joined = statistics_pb2.DatasetFeatureStatisticsList()
    for name in [slicing.WHOLE, *sorted(by_slice.keys() - {slicing.WHOLE})]:
        theirs = by_slice.get(name, statistics_pb2.DatasetFeatureStatistics())
        ours = own_slices.get(name, statistics_pb2.DatasetFeatureStatistics())
        counted = theirs if theirs.num_examples else ours
        target = joined.datasets.add(
            name=theirs.name or ours.name,
            num_examples=counted.num_examples,
            weighted_num_examples=counted.weighted_num_examples,
            cross_features=theirs.cross_features,
        )
        found = {tuple(described.path.step): described for described in theirs.features}
        for described in ours.features:
            target.features.append(_join_feature(found.pop(tuple(described.path.step), None), described))
        target.features.extend(found[path] for path in sorted(found.keys() - {(_WEIGHT,), (_SLICES,)}))
    return joined


def _join_feature(theirs: Described | None, ours: Described) -> Described:
    if theirs is None:
        return ours
    joined = Described()
    if theirs.WhichOneof("stats") is None:  # Only the user's generators ran.
        joined.CopyFrom(ours)
        joined.custom_stats.extend(theirs.custom_stats)
    else:
        joined.CopyFrom(theirs)
        joined.custom_stats.extend(custom for custom in ours.custom_stats if custom.name.startswith(PREFIX))
    if joined.HasField("string_stats") and any(
        custom.name == f"{PREFIX}personal_strings" for custom in ours.custom_stats
    ):
        for field in ("unique", "avg_length", "invalid_utf8_count"):  # TFDV measured the stand-ins.
            setattr(joined.string_stats, field, getattr(ours.string_stats, field))
    return joined
