"""An Arrow column as features. docs/converting.md gives the mapping for users."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwise.config.rewriting import NormalizeSettings
from shardwise.config.section import matches
from shardwise.records.columns import FeatureId, Kind, offsets_of
from shardwise.records.refusals import Refusals

NO_KIND = -1


class TableFeature(NamedTuple):
    """Each of `rows` has `steps` cells, which for a feature is one. A cell has `lengths` of the values, or NO_KIND."""

    feature: FeatureId
    kind: Kind
    rows: NDArray[np.int64]
    steps: NDArray[np.int64]
    lengths: NDArray[np.int64]
    values: pa.Array


_Levels = tuple[NDArray[np.int64], ...]  # From the outermost lists in: each one's number of items, or NO_KIND if null.


def features_of(name: str, column: pa.Array, rules: NormalizeSettings, refusals: Refusals) -> Iterator[TableFeature]:
    """What would be lost, and the rules do not allow, is added to `refusals`."""
    for path, levels, values in _leaves(name, column, ()):
        leaf = _Leaf(FeatureId(path, len(levels) > 1), rules, refusals)
        if pa.types.is_null(values.type):
            continue
        if len(levels) > 2:
            leaf.refuse_unless_dropped("has lists nested more than two deep")
        elif typed := leaf.typed(values.drop_null()):
            yield leaf.feature_of(levels, values, *typed)


def _leaves(name: str, array: pa.Array, levels: _Levels) -> Iterator[tuple[str, _Levels, pa.Array]]:
    kind = array.type
    if isinstance(array, pa.ExtensionArray):
        yield from _leaves(name, array.storage, levels)
    elif pa.types.is_dictionary(kind):
        yield from _leaves(name, array.dictionary_decode(), levels)
    elif pa.types.is_struct(kind):
        for field, child in zip(kind, array.flatten(), strict=True):
            yield from _leaves(f"{name}/{field.name}", child, levels)
    elif pa.types.is_map(kind):
        entries = pa.list_(pa.struct([kind.key_field.with_name("key"), kind.item_field.with_name("value")]))
        yield from _leaves(name, array.view(entries), levels)
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        sizes = pc.list_value_length(array).fill_null(NO_KIND).to_numpy().astype(np.int64)
        yield from _leaves(name, array.flatten(), (*levels, sizes))
    else:
        yield name, levels, array


class _Leaf:
    def __init__(self, feature: FeatureId, settings: NormalizeSettings, refusals: Refusals) -> None:
        self._refusals = refusals
        self._feature = feature
        section = settings.list_rules if feature.is_list else settings.rules
        rules = [rule for name, rule in section.items() if matches(feature.name, [name])]
        rules = [section[feature.name]] if feature.name in section else rules
        is_kept = not settings.keep or matches(feature.name, settings.keep) or any(rule.rename for rule in rules)
        self._is_dropped = not is_kept or any(rule.drop for rule in rules)
        self._may_lose = self._is_dropped or any(rule.lossy for rule in rules)
        self._cast = next((rule.cast for rule in rules if rule.cast), None)

    def feature_of(self, levels: _Levels, leaves: pa.Array, kind: Kind, values: pa.Array) -> TableFeature:
        is_valid = leaves.is_valid().to_numpy(zero_copy_only=False)
        if not levels:
            rows = np.flatnonzero(is_valid)
            return TableFeature(self._feature, kind, rows, np.ones_like(rows), np.ones_like(rows), values)
        lengths = levels[-1]
        if leaves.null_count:
            self._refuse_unless_lossy("has nulls inside its lists, which would be left out", {"lossy": True})
            kept = np.diff(offsets_of(is_valid)[offsets_of(np.maximum(lengths, 0))])
            lengths = np.where(lengths == NO_KIND, NO_KIND, kept)
        rows = np.flatnonzero(levels[0] != NO_KIND)
        if len(levels) == 1:
            return TableFeature(self._feature, kind, rows, np.ones_like(rows), lengths[rows], values)
        return TableFeature(self._feature, kind, rows, levels[0][rows], lengths, values)

    def typed(self, values: pa.Array) -> tuple[Kind, pa.Array] | None:
        kind, types = values.type, pa.types
        is_text = types.is_string(kind) or types.is_large_string(kind)
        if is_text or types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind):
            return "bytes", values.cast(pa.large_binary())
        if types.is_float16(kind) or types.is_float32(kind):
            return "float", pa.array(values.to_numpy().astype(np.float32))
        if types.is_float64(kind) or types.is_decimal(kind) or types.is_uint64(kind):
            return self._wide_number(values)
        if types.is_boolean(kind) or types.is_integer(kind):
            return "int64", values.cast(pa.int64())
        if types.is_date(kind):
            return "int64", values.cast(pa.date32()).view(pa.int32()).cast(pa.int64())
        if types.is_timestamp(kind) or types.is_time(kind) or types.is_duration(kind):
            return "int64", self._microseconds(values)
        self.refuse_unless_dropped(f"has the type {kind}")
        return None

    def refuse_unless_dropped(self, problem: str) -> None:
        if not self._is_dropped:
            self._refusals.add(self._feature, f"it {problem}, which an Example cannot hold.", {"drop": True})

    def _wide_number(self, values: pa.Array) -> tuple[Kind, pa.Array]:
        """A double, a decimal or an unsigned 64-bit integer."""
        if self._cast == "bytes":
            return "bytes", pa.array([str(value) for value in values.to_pylist()], pa.large_binary())
        is_whole = pa.types.is_uint64(values.type) or getattr(values.type, "scale", None) == 0
        if self._cast == "int64" or (is_whole and self._cast is None):
            try:
                return "int64", values.cast(pa.int64())
            except pa.ArrowInvalid:
                if not self._is_dropped:
                    self._refusals.add(self._feature, "it has numbers that int64 cannot hold.", {"cast": "bytes"})
                return "int64", values.cast(pa.int64(), safe=False)
        doubles = values.cast(pa.float64(), safe=False).to_numpy()
        with np.errstate(over="ignore"):
            floats = doubles.astype(np.float32)
        if pa.types.is_float64(values.type):
            is_exact = np.array_equal(floats, doubles, equal_nan=True)
        else:
            is_exact = floats.tolist() == values.to_pylist()
        if not is_exact:
            self._refuse_unless_lossy("has numbers that float32 would round", {"cast": "float", "lossy": True})
        return "float", pa.array(floats)

    def _microseconds(self, values: pa.Array) -> pa.Array:
        counts = values.view(pa.int32() if values.type.bit_width == 32 else pa.int64()).to_numpy().astype(np.int64)
        if values.type.unit != "ns":
            return pa.array(counts * {"s": 10**6, "ms": 1000, "us": 1}[values.type.unit])
        if (counts % 1000).any():
            self._refuse_unless_lossy(
                "has times finer than the microseconds in which they are written", {"lossy": True}
            )
        return pa.array(counts // 1000)

    def _refuse_unless_lossy(self, problem: str, rule: dict[str, object]) -> None:
        if not self._may_lose:
            self._refusals.add(self._feature, f"it {problem}.", rule)
