"""The record rule of a given schema, and what its tallies say of the values that lie outside a domain."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.config.section import matches
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column, FeatureId, Kind
from shardwise.records.positions import cell_rows, value_rows
from shardwise.state.extents import Extent, extents
from shardwise.state.profile import Profile
from shardwise.state.rules import MAX_LABELS, TOO_MANY_LABELS, Rows, RuleKey
from shardwise.summary.schemas.allowed import Allowed, Categories, MaxSize, Range, ZeroOrOne, allowed_values
from shardwise.summary.schemas.composites import Composite, composites
from shardwise.summary.schemas.curated import CODE, Expectation, expectations, features_of

# A label is a breach and the split. `unlisted` is a string outside a domain that tolerates a share of those.
Breach = Literal["kind", "values", "steps", "absent", "unknown", "environment", "domain", "unlisted"]
# Why a value is outside its domain. `-inf` and `+inf` are beyond a bound, and `infinite` is disallowed as such.
Reason = Literal["low", "high", "-inf", "+inf", "nan", "infinite", "not_number", "unlisted", "not_utf8", "too_large"]

# Tallies that only describe the breaches. The values have a code of their own, since there may be too many to count.
_REASONS, _VALUES, _AMOUNTS = f"{CODE}/reasons", f"{CODE}/values", f"{CODE}/amounts"
_MAX_VALUE_SIZE = 1024  # TFDV's statistics hold no longer value.
_EXACT = 2**53

_Found: TypeAlias = Iterator[tuple[RuleKey, Rows]]
_Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True)
class SchemaRule:
    """Labels the rows that break a serialized schema in their split's environment."""

    reads_personal_data: ClassVar[bool] = True

    schema: bytes
    ignore: tuple[str, ...] = ()
    _by_split: dict[str, dict[FeatureId, Expectation]] = field(default_factory=dict, repr=False, compare=False)

    def __reduce__(self) -> tuple[type["SchemaRule"], tuple[bytes, tuple[str, ...]]]:
        return SchemaRule, (self.schema, self.ignore)

    @cached_property
    def _allowed(self) -> dict[FeatureId, Allowed]:
        schema = schema_pb2.Schema.FromString(self.schema)
        described = features_of(schema).items()
        return {feature: allowed for feature, proto in described if (allowed := allowed_values(schema, proto))}

    @cached_property
    def _composites(self) -> list[Composite]:
        """Those with the same parts share their tallies."""
        found = sorted(composites(schema_pb2.Schema.FromString(self.schema)), key=lambda each: each.is_checked)
        return list({composite.parts: composite for composite in found}.values())

    def __call__(self, batch: Batch) -> _Found:
        split, seen = batch.shard.split, extents(batch)
        if split not in self._by_split:
            self._by_split[split] = expectations(schema_pb2.Schema.FromString(self.schema), split)
        expected = self._by_split[split]
        # One key for them all, because the data may have any number of names.
        is_unknown = np.zeros(len(batch), bool)
        for feature in seen.keys() - expected.keys():
            # No inferred schema can list a personal name.
            if not (matches(feature.name, self.ignore) or feature.is_personal) and (column := batch.column(feature)):
                is_unknown[column.rows] = True
        yield RuleKey(CODE, (), ("unknown", split)), np.flatnonzero(is_unknown)
        for composite in self._composites:
            yield from composite.label_rows(batch)

        for feature, wanted in expected.items():
            extent, allowed = seen.get(feature), self._allowed.get(feature)
            if extent is None:
                if wanted.min_fraction:
                    yield RuleKey(CODE, (feature,), ("absent", split)), np.arange(len(batch))
                continue
            if not _has_form(extent, wanted) and (column := batch.column(feature)):
                for breach, rows in _breaches_of_form(column, wanted, len(batch)):
                    yield RuleKey(CODE, (feature,), (breach, split)), rows
            if allowed and wanted.kind and not _is_within(extent, allowed, wanted.kind):
                column = batch.column(feature)
                assert column
                found = _outside_domain(column, wanted.kind, allowed, split)
                # Where the feature should not be at all, that is its one breach.
                yield from ((key, rows) for key, rows in found if wanted.is_expected or key.code != CODE)


def _has_form(extent: Extent, wanted: Expectation) -> bool:
    return (
        wanted.is_expected
        and (wanted.kind is None or extent.has_only(wanted.kind))
        and wanted.lengths[0] <= extent.shortest
        and extent.longest <= wanted.lengths[1]
        and wanted.steps[0] <= extent.fewest_steps
        and extent.most_steps <= wanted.steps[1]
        and not (wanted.min_fraction and (extent.has("no_key") or extent.has("no_kind")))
    )


def _breaches_of_form(column: Column, wanted: Expectation, records: int) -> Iterator[tuple[Breach, Rows]]:
    if not wanted.is_expected:
        yield "environment", column.rows
        return
    rows, is_typed = cell_rows(column), column.kinds != 0
    if wanted.kind:
        yield "kind", np.unique(rows[is_typed & (column.kinds != KIND_CODES[wanted.kind])])
    yield "values", np.unique(rows[is_typed & _beyond(column.lengths, *wanted.lengths)])
    if column.feature.is_list:
        yield "steps", column.rows[_beyond(column.steps, *wanted.steps)]
    if wanted.min_fraction:
        is_absent = np.ones(records, bool)
        is_absent[column.rows if column.feature.is_list else rows[is_typed]] = False
        yield "absent", np.flatnonzero(is_absent)


def _beyond(numbers: NDArray[Any], low: float, high: float) -> _Mask:
    return (numbers < low) | (numbers > high)


def _is_within(extent: Extent, allowed: Allowed, kind: Kind) -> bool:
    """Whether the extent alone shows that every value is allowed."""
    if kind == "bytes" or extent.has("non_finite") or extent.low <= -_EXACT or extent.high >= _EXACT:
        return False
    if isinstance(allowed, Range):
        return allowed.low <= extent.low and extent.high <= allowed.high
    return extent.low >= 0 and extent.high <= 1 and not extent.has("fractional")


def _outside_domain(column: Column, kind: Kind, allowed: Allowed, split: str) -> _Found:
    features, reasons = (column.feature,), _reasons(column, kind, allowed)
    reasons = {reason: mask for reason, mask in reasons.items() if mask.any()}
    if not reasons:
        return
    rows = value_rows(column, kind)
    for reason, mask in reasons.items():
        yield RuleKey(_REASONS, features, (reason,)), np.unique(rows[mask])
    if isinstance(allowed, MaxSize):
        yield from _sizes(features, np.diff(column.data_offsets)[reasons["too_large"]], rows[reasons["too_large"]])
    elif kind == "bytes" and (named := [reasons[each] for each in ("low", "high", "unlisted") if each in reasons]):
        is_named = np.any(named, axis=0)
        yield from _values(features, column.values("bytes").filter(pa.array(is_named)), rows[is_named])
    if isinstance(allowed, Categories) and "unlisted" in reasons:
        holders, amounts = np.unique(rows[reasons["unlisted"]], return_counts=True)
        # A tally counts rows, so values are counted by the bits of each row's number of them.
        for bit in range(int(amounts.max()).bit_length()):
            yield RuleKey(_AMOUNTS, features, (split, bit)), holders[amounts >> bit & 1 == 1]
        if allowed.min_mass < 1:
            del reasons["unlisted"]
            yield RuleKey(CODE, features, ("unlisted", split)), holders
    if reasons:
        yield RuleKey(CODE, features, ("domain", split)), np.unique(rows[np.any(list(reasons.values()), axis=0)])


def _reasons(column: Column, kind: Kind, allowed: Allowed) -> dict[Reason, _Mask]:
    """For each reason, whether it applies to each value of this kind."""
    numbers: NDArray[Any] = column.ints if kind == "int64" else column.floats
    if isinstance(allowed, MaxSize):
        return {"too_large": np.diff(column.data_offsets) > allowed.size}
    if isinstance(allowed, ZeroOrOne):
        return {**_out_of_range(numbers, Range("float", 0, 1, False)), "unlisted": (numbers > 0) & (numbers < 1)}
    if kind != "bytes" and isinstance(allowed, Range):
        return _out_of_range(numbers, allowed)
    encoded = pc.dictionary_encode(column.values("bytes"))
    distinct, by_distinct = encoded.dictionary.to_pylist(), dict[Reason, _Mask]()
    if isinstance(allowed, Categories):
        is_other = np.array([value not in allowed.encoded for value in distinct], bool)
        is_text = np.array(
            [not other or _is_utf8(value) for value, other in zip(distinct, is_other, strict=True)], bool
        )
        by_distinct = {"unlisted": is_other & is_text, "not_utf8": ~is_text}
    else:
        parsed = list(map(allowed.parse, distinct))
        is_number = np.array([number is not None for number in parsed], bool)
        with np.errstate(over="ignore"):
            numbers = np.array([number or 0 for number in parsed], "i8" if allowed.kind == "int64" else "f4")
        by_distinct = {reason: mask & is_number for reason, mask in _out_of_range(numbers, allowed).items()}
        by_distinct["not_number"] = ~is_number
    return {reason: mask[encoded.indices.to_numpy()] for reason, mask in by_distinct.items() if mask.any()}


def _out_of_range(numbers: NDArray[Any], allowed: Range) -> dict[Reason, _Mask]:
    is_low, is_high, is_infinite = numbers < allowed.low, numbers > allowed.high, np.isinf(numbers)
    return {
        "low": is_low & ~is_infinite,
        "high": is_high & ~is_infinite,
        "-inf": is_low & is_infinite,
        "+inf": is_high & is_infinite,
        "infinite": is_infinite & (not allowed.allows_infinity),
        "nan": np.isnan(numbers) & (not allowed.allows_nan),
    }


def _is_utf8(value: bytes) -> bool:
    return value.isascii() or value.decode(errors="ignore").encode() == value


def _values(features: tuple[FeatureId], values: pa.Array, rows: Rows) -> _Found:
    encoded = pc.dictionary_encode(values)
    if len(encoded.dictionary) > MAX_LABELS or pc.max(pc.binary_length(values)).as_py() > _MAX_VALUE_SIZE:
        yield RuleKey(_VALUES, features, TOO_MANY_LABELS), rows[:1]
        return
    for value, holders in zip(encoded.dictionary.to_pylist(), _grouped(rows, encoded.indices.to_numpy()), strict=True):
        yield RuleKey(_VALUES, features, ("value", value.decode())), holders


def _sizes(features: tuple[FeatureId], sizes: NDArray[np.int64], rows: Rows) -> _Found:
    """Rounded up to two digits, so that there are few."""
    unit = 10 ** np.maximum(np.log10(np.maximum(sizes, 1)).astype(int) - 1, 0)
    distinct, groups = np.unique(-(-sizes // unit) * unit, return_inverse=True)
    for size, holders in zip(distinct.tolist(), _grouped(rows, groups), strict=True):
        yield RuleKey(_VALUES, features, ("value", str(size))), holders


def _grouped(rows: Rows, groups: NDArray[np.integer[Any]]) -> list[Rows]:
    """The distinct rows of each group, for groups that are numbered from 0."""
    pairs = np.unique(groups.astype(np.int64) << 32 | rows)
    return np.split(pairs & 0xFFFFFFFF, np.flatnonzero(np.diff(pairs >> 32)) + 1)


class Outside(NamedTuple):
    """What is known of one feature's values that lie outside its domain."""

    reasons: frozenset[str] = frozenset()
    values: tuple[str, ...] | None = ()  # Of bytes, commonest first, or their sizes. None if too many or too long.
    mass: Mapping[str, float] = {}  # By split, the share of the values that a list of strings lacks.

    def exceeds(self, min_mass: float, split: str) -> bool:
        return self.mass.get(split, 0) > 1 - min_mass


def outside_domains(whole: Profile, splits: Mapping[str, Profile]) -> dict[FeatureId, Outside]:
    """From the tallies of a SchemaRule, for the features that have any such value."""
    by_feature: dict[FeatureId, list[tuple[int, RuleKey]]] = defaultdict(list)
    for key, tally in whole.rules.items():
        if key.code in (_REASONS, _VALUES, _AMOUNTS):
            by_feature[key.features[0]].append((tally.total, key))
    found = {}
    for feature, tallies in by_feature.items():
        values = sorted((-total, key.label) for total, key in tallies if key.code == _VALUES)
        amounts: dict[str, int] = defaultdict(int)
        for total, key in tallies:
            if key.code == _AMOUNTS:
                amounts[str(key.label[0])] += total << int(key.label[1])
        found[feature] = Outside(
            frozenset(str(key.label[0]) for _, key in tallies if key.code == _REASONS),
            None if values and values[0][1] == TOO_MANY_LABELS else tuple(str(label[1]) for _, label in values),
            {split: amount / _value_count(splits[split], feature) for split, amount in amounts.items()},
        )
    return found


def _value_count(profile: Profile, feature: FeatureId) -> float:
    """Infinite if a cap on names has left the feature uncounted."""
    return sum(length * tally.total for length, tally in profile.feature(feature).lengths.items()) or math.inf
