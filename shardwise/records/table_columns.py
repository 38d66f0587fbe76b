"""An Arrow column as features. docs/converting.md gives the mapping for users."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwise.errors import ShardwiseError
from shardwise.records.columns import FeatureId, Kind, SourceValues, offsets_of
from shardwise.records.table_rows import NamedArray
from shardwise.records.table_rules import ColumnRules, Loss, TableRules, Trait

NO_KIND = -1

_FLOAT32_WHOLE = 2**24  # Up to here, float32 holds every integer.
_FLOAT32_DIGITS = 6  # It keeps every decimal that has no more.
_MICROSECONDS = {"s": 10**6, "ms": 1000, "us": 1}
_UNITS_OF_TIMES = {pa.time32("s"): "s", pa.time32("ms"): "ms", pa.time64("us"): "us", pa.time64("ns"): "ns"}
_DAY = 86_400 * 10**6


class TableFeature(NamedTuple):
    """Each of `rows` has `steps` cells, which for a feature is one. A cell has `lengths` of the values, or NO_KIND."""

    feature: FeatureId
    kind: Kind
    rows: NDArray[np.int64]
    steps: NDArray[np.int64]
    lengths: NDArray[np.int64]
    values: pa.Array
    source: SourceValues | None = None


class _Leaf(NamedTuple):
    name: str
    levels: tuple[NDArray[np.int64], ...]  # From the outermost lists in: each one's number of items, or NO_KIND.
    values: pa.Array
    is_parallel: bool  # Whether its lists go with others, item by item.


class _Typed(NamedTuple):
    """Values without nulls. Where the kind may not hold them, `exact` does, and `is_changed` marks those."""

    kind: Kind
    values: pa.Array
    exact: pa.Array | None = None
    is_changed: NDArray[np.bool_] | None = None


def features_of(column: NamedArray, rules: TableRules) -> Iterator[TableFeature]:
    """What would be lost, and the rules do not allow, is noted in `rules`."""
    others = () if column.nanoseconds is None else leaves(column.name, column.nanoseconds)
    for leaf, again in zip_longest(leaves(column.name, column.array), others):
        if pa.types.is_null(leaf.values.type):
            continue
        feature = FeatureId(leaf.name, len(leaf.levels) > 1)
        converter = _Converter(feature, rules[feature])
        nanoseconds = again.values.drop_null() if again else None
        if len(leaf.levels) > 2:
            converter.refuse(Loss.TOO_DEEP)
        elif typed := converter.typed(leaf.values.drop_null(), nanoseconds):
            yield converter.feature_of(leaf, typed, column.nulls_have_keys)


def leaves(
    name: str, array: pa.Array, levels: tuple[NDArray[np.int64], ...] = (), is_parallel: bool = False
) -> Iterator[_Leaf]:
    """One for each of the column's fields that has none of its own, which Parquet also calls columns."""
    kind = array.type
    if isinstance(array, pa.ExtensionArray):
        yield from leaves(name, array.storage, levels, is_parallel)
    elif pa.types.is_dictionary(kind):
        yield from leaves(name, array.dictionary_decode(), levels, is_parallel)
    elif pa.types.is_struct(kind):
        for field, child in zip(kind, array.flatten(), strict=True):
            yield from leaves(f"{name}/{field.name}", child, levels, bool(levels))
    elif pa.types.is_map(kind):
        entries = pa.list_(pa.struct([kind.key_field.with_name("key"), kind.item_field.with_name("value")]))
        yield from leaves(name, array.view(entries), levels, is_parallel)
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        sizes = pc.list_value_length(array).fill_null(NO_KIND).to_numpy().astype(np.int64)
        yield from leaves(name, array.flatten(), (*levels, sizes), is_parallel)
    else:
        yield _Leaf(name, levels, array, is_parallel)


class _Converter:
    def __init__(self, feature: FeatureId, column: ColumnRules) -> None:
        self._feature = feature
        self._column = column
        self._rule = column.rule

    def refuse(self, loss: Loss) -> None:
        if not self._rule.drop:
            self._column.losses.add(loss)

    def typed(self, values: pa.Array, nanoseconds: pa.Array | None) -> _Typed | None:
        kind, types = values.type, pa.types
        is_text = types.is_string(kind) or types.is_large_string(kind)
        if is_text or types.is_binary(kind) or types.is_large_binary(kind):
            return _Typed("bytes", values.cast(pa.large_binary()))
        if types.is_fixed_size_binary(kind):  # pyarrow 10's cast can crash on these.
            return _Typed("bytes", pa.array(values.to_pylist(), pa.large_binary()))
        if types.is_float16(kind) or types.is_float32(kind):
            return _Typed("float", pa.array(values.to_numpy().astype(np.float32)))
        if types.is_float64(kind) or types.is_decimal(kind) or types.is_uint64(kind):
            return self._wide_numbers(values)
        if types.is_boolean(kind) or types.is_integer(kind):
            return _Typed("int64", values.cast(pa.int64()))
        if types.is_date(kind):
            return _Typed("int64", pa.array(_counts(values.cast(pa.date32()))))
        if types.is_timestamp(kind) or types.is_time(kind) or types.is_duration(kind):
            return self._times(values, nanoseconds)
        if kind == pa.month_day_nano_interval():
            return self._intervals(values)
        self.refuse(Loss.TYPE)
        return None

    def feature_of(self, leaf: _Leaf, typed: _Typed, nulls_have_keys: bool) -> TableFeature:
        self._column.kind = typed.kind
        is_valid, values = leaf.values.is_valid().to_numpy(zero_copy_only=False), typed.values
        levels = leaf.levels or (np.where(is_valid, 1, NO_KIND),)
        is_valid = is_valid if leaf.levels else is_valid[is_valid]
        source, lengths = _source(levels, is_valid, typed), levels[-1]
        if leaf.levels:
            self._note_unused_values(typed)
        if not is_valid.all() and self._rule.fill_nulls is not None:
            values = _with_nulls(values, is_valid).fill_null(self._filler(typed.kind))
        elif not is_valid.all():
            # The rule that allows rounding must not allow this too, unasked.
            if not self._rule.lossy or self._rule.cast or leaf.is_parallel or typed.exact is not None:
                self.refuse(Loss.NULLS)
            kept = np.diff(offsets_of(is_valid)[offsets_of(np.maximum(lengths, 0))])
            lengths = np.where(lengths == NO_KIND, NO_KIND, kept)
        rows = np.flatnonzero(levels[0] != NO_KIND)
        if len(levels) == 2:
            return TableFeature(self._feature, typed.kind, rows, levels[0][rows], lengths, values, source)
        rows = np.arange(len(lengths)) if nulls_have_keys else rows
        return TableFeature(self._feature, typed.kind, rows, np.ones_like(rows), lengths[rows], values, source)

    def _note_unused_values(self, typed: _Typed) -> None:
        if typed.kind == "bytes":
            self._note(Trait.EMPTY_TEXT, pc.binary_length(typed.values).to_numpy() == 0)
        else:
            self._note(Trait.NEGATIVE, typed.values.to_numpy() < 0)

    def _note(self, trait: Trait, has_it: NDArray[np.bool_]) -> None:
        if has_it.any():
            self._column.traits.add(trait)

    def _filler(self, kind: Kind) -> pa.Scalar:
        text = str(self._rule.fill_nulls)
        try:
            if kind == "float":
                return pa.scalar(float(re.sub(r"(?i)\.(?=nan|inf)", "", text)), pa.float32())
            return pa.scalar(int(text), pa.int64()) if kind == "int64" else pa.scalar(text.encode(), pa.large_binary())
        except (ValueError, OverflowError):
            raise ShardwiseError(f"The rule for {self._feature} gives {text!r}, which is not {kind}.") from None

    def _wide_numbers(self, values: pa.Array) -> _Typed:
        """Doubles, decimals or unsigned 64-bit integers."""
        cast = self._rule.cast
        if cast == "bytes":
            return _Typed("bytes", pa.array([str(value) for value in values.to_pylist()], pa.large_binary()))
        if pa.types.is_float64(values.type):
            numbers = values.to_numpy()
            nearest = np.rint(numbers)
        elif pa.types.is_uint64(values.type) and cast != "float":
            numbers = nearest = values.to_numpy()
        else:  # Python's decimals and integers compare exactly with floats, as NumPy's and Arrow's do not.
            numbers = np.array(values.to_pylist(), object)
            nearest = np.array(list(map(round, numbers)), object)
        doubles = numbers.astype(np.float64)
        is_finite = np.isfinite(doubles)
        fits, is_whole = (nearest >= -(2**63)) & (nearest < 2**63), nearest == numbers
        self._note(Trait.NOT_FINITE, ~is_finite)
        self._note(Trait.FRACTION, is_finite & ~is_whole)
        self._note(Trait.BEYOND_INT64, is_finite & ~fits)
        is_integer_type = pa.types.is_uint64(values.type) or getattr(values.type, "scale", None) == 0
        if cast == "int64" or (is_integer_type and cast is None):
            if not fits.all() or not (self._rule.lossy or is_whole.all()):
                self.refuse(Loss.NOT_INT64)
            return _Typed("int64", pa.array(np.where(fits, nearest, 0).astype(np.int64)), values, ~(fits & is_whole))
        with np.errstate(over="ignore"):
            floats = doubles.astype(np.float32)
        is_changed = is_finite & (floats.astype(np.float64) != numbers)
        if is_changed.any():
            is_changed[is_changed] = ~self._print_back(floats[is_changed], numbers[is_changed])
        self._note(Trait.LARGE, is_changed & (np.abs(doubles) > _FLOAT32_WHOLE))
        if (is_finite & np.isinf(floats)).any():
            self.refuse(Loss.OVERFLOW)
        elif is_changed.any() and not self._rule.lossy:
            self.refuse(Loss.ROUNDED)
        return _Typed("float", pa.array(floats), values, is_changed)

    def _print_back(self, floats: NDArray[np.float32], numbers: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether each number is the shortest decimal of its float32, as 19.99 is."""
        texts = pa.array(floats).cast(pa.string())
        if numbers.dtype == np.float64:
            are_same = texts.cast(pa.float64()).to_numpy() == numbers
        else:
            are_same = np.array(list(map(Decimal, texts.to_pylist())), object) == numbers
        is_large = np.abs(floats) > _FLOAT32_WHOLE
        if self._rule.cast != "float" and is_large.any():  # An id such as 123456790 prints back by chance.
            digits = pc.replace_substring_regex(texts, r"0*(e.*)?$|[-.]", "")
            are_same &= ~is_large | (pc.binary_length(digits).to_numpy() <= _FLOAT32_DIGITS)
        return np.asarray(are_same, bool)

    def _times(self, values: pa.Array, nanoseconds: pa.Array | None) -> _Typed:
        counts, unit = _counts(values), _unit(values.type)
        if unit == "ns":
            return self._microseconds(*np.divmod(counts, 1000))
        if nanoseconds is not None and _unit(nanoseconds.type) == "ns":
            carry, rest = np.divmod(_counts(nanoseconds) - counts * 1000, 1000)  # Both wrap around alike.
            return self._microseconds(counts + carry, rest)
        microseconds = counts * _MICROSECONDS[unit]
        is_wrapped = microseconds // _MICROSECONDS[unit] != counts
        if not is_wrapped.any():
            return _Typed("int64", pa.array(microseconds))
        self.refuse(Loss.NO_MICROSECONDS)
        exact = pa.array([Decimal(count * _MICROSECONDS[unit]) for count in counts.tolist()], pa.decimal128(38))
        return _Typed("int64", pa.array(microseconds), exact, is_wrapped)

    def _intervals(self, values: pa.Array) -> _Typed | None:
        spans = values.to_pylist()
        if any(span.months or abs(span.days) * _DAY >= 2**62 for span in spans):  # A month has no fixed length.
            self.refuse(Loss.NO_MICROSECONDS)
            return None
        return _Typed("int64", pa.array([span.days * _DAY + span.nanoseconds // 1000 for span in spans], pa.int64()))

    def _microseconds(self, whole: NDArray[np.int64], nanoseconds: NDArray[np.int64]) -> _Typed:
        is_changed = nanoseconds != 0
        if not is_changed.any():
            return _Typed("int64", pa.array(whole), pa.array(whole), is_changed)
        if not self._rule.lossy:
            self.refuse(Loss.NANOSECONDS)
        fractions = pc.multiply(pa.array(nanoseconds).cast(pa.decimal128(19)), Decimal("0.001"))
        return _Typed("int64", pa.array(whole), pc.add(pa.array(whole).cast(pa.decimal128(19)), fractions), is_changed)


def _unit(kind: pa.DataType) -> str:
    """pyarrow 10 gives no `unit` to a time of day that it has read."""
    return _UNITS_OF_TIMES.get(kind) or str(kind.unit)


def _counts(times: pa.Array) -> NDArray[np.int64]:
    return np.asarray(times.cast(pa.int32() if times.type.bit_width == 32 else pa.int64()), np.int64)


def _with_nulls(values: pa.Array, is_valid: NDArray[np.bool_]) -> pa.Array:
    return values if is_valid.all() else values.take(pa.array(np.cumsum(is_valid) - 1, mask=~is_valid))


def _source(levels: tuple[NDArray[np.int64], ...], is_valid: NDArray[np.bool_], typed: _Typed) -> SourceValues | None:
    if typed.exact is None and is_valid.all():
        return None
    rows = np.flatnonzero(levels[0] != NO_KIND)
    offsets = offsets_of(levels[0][rows])
    if len(levels) == 2:
        offsets = offsets_of(np.maximum(levels[1], 0))[offsets]
    is_changed = ~is_valid
    if typed.is_changed is not None:
        is_changed[is_valid] = typed.is_changed
    values = _with_nulls(typed.values if typed.exact is None else typed.exact, is_valid)
    return SourceValues(
        rows, pa.LargeListArray.from_arrays(offsets, values), np.diff(offsets_of(is_changed)[offsets]) > 0
    )
