from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.checks.rule_check import LeftOut, RuleCheck, Subject
from shardwise.checks.values.conventions import is_setting, is_size, is_weight
from shardwise.checks.verdicts import Verdict
from shardwise.config import Config
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column, FeatureId, offsets_of
from shardwise.records.tally import Tally
from shardwise.state.content import describe_contents
from shardwise.state.feature import FeatureProfile
from shardwise.state.rules import Label, RecordRule, Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.state.shard import ShardProfile
from shardwise.withholding import Withheld
from shardwise.wording import counted, listed, printable

_MAX_CANDIDATES = 200
_MAX_SHOWN = 6


class _Value(NamedTuple):
    """A string, or the bytes of a vector of floats."""

    feature: FeatureId
    is_vector: bool
    size: int
    digest: int
    text: str  # If it is short text, and the report may show it.

    @property
    def key(self) -> RuleKey:
        return RuleKey(ConstantFeature.code, (self.feature,), (f"{self.digest:x}",))


def _pieces(column: Column, is_vector: bool) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The bytes of the column's strings or vectors, and where each starts."""
    if not is_vector:
        return column.data, column.data_offsets
    return column.floats.view(np.uint8), 4 * offsets_of(column.lengths[column.kinds == KIND_CODES["float"]])


def _differs(column: Column, value: _Value) -> NDArray[np.bool_]:
    """For each of the column's strings or vectors."""
    data, offsets = _pieces(column, value.is_vector)
    sizes = np.diff(offsets)
    differs: NDArray[np.bool_] = sizes != value.size
    alike = (data[np.repeat(~differs, sizes)] if differs.any() else data).reshape(-1, value.size)
    equal = next((each for each in alike if xxhash.xxh3_64_intdigest(each.data) == value.digest), None)
    differs[~differs] = True if equal is None else (alike != equal).any(axis=1)
    return differs


@dataclass(frozen=True)
class SameValues:
    """Labels the records that hold nothing but the one value that the sample has, with that value's digest."""

    values: tuple[_Value, ...]

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        for value in self.values:
            if column := batch.column(value.feature):
                rows: Rows = np.repeat(column.rows, column.steps) if value.feature.is_list else column.rows
                if value.is_vector:
                    rows = rows[column.kinds == KIND_CODES["float"]]
                else:
                    rows = np.repeat(rows, column.lengths * (column.kinds == KIND_CODES["bytes"]))
                is_same = np.zeros(len(batch), bool)
                is_same[rows] = True
                is_same[rows[_differs(column, value)]] = False
                yield value.key, np.flatnonzero(is_same)


def _only_value(column: Column, withheld: Withheld) -> _Value | None:
    is_vector = len(column.floats) > len(column.kinds)
    if not is_vector and not len(column.data):
        return None
    data, offsets = _pieces(column, is_vector)
    size = int(offsets[1])
    first = data[:size].tobytes()
    if len(data) != size * (len(offsets) - 1) or first != data[-size:].tobytes() or not first.strip():
        return None
    is_shown = not withheld.hides(column.feature) and size <= thresholds.MAX_CATEGORY_BYTES and not is_vector
    text = first.decode(errors="surrogateescape") if is_shown else ""
    value = _Value(column.feature, is_vector, size, xxhash.xxh3_64_intdigest(first), text * text.isprintable())
    return None if _differs(column, value).any() else value


class ConstantFeature(RuleCheck):
    """A feature has one and the same value in every record.

    It may be a number, a string, a vector or a blob, as when a camera gave a black frame throughout. A model learns
    nothing from it, and normalizing it divides by zero. Features that are normally constant are not reported: formats,
    versions, masks, weights of 1, the size of an image or a tensor, and the one class of a detector. Nor are features
    that only some records have, or lists whose length varies.
    """

    code = "constant-feature"
    severity = "info"
    fix = "Nothing, if that is meant. Otherwise look for where the writer fills in a default."
    needs_exact_counts = True
    names_records = False

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        complete = (column for column in sample.columns() if len(column.rows) == len(sample))
        values = [value for column in complete if (value := _only_value(column, Withheld.of(config)))]
        yield SameValues(tuple(values[:_MAX_CANDIDATES]))
        if beyond := tuple(value.feature for value in values[_MAX_CANDIDATES:]):
            yield LeftOut(cls.code, beyond, f"only {_MAX_CANDIDATES} strings and vectors are checked")

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Subject, Label | None, Group]]:
        if shard.profile.records.total:
            yield (), None, Group.of(shard, shard.profile.records)._replace(first=())

    def conclude(self, evidence: Mapping[Subject, Mapping[Label | None, Group]]) -> Iterator[Verdict]:
        yield from self.skipping(self.omitted())
        records = self.whole.records.total
        rules = [rule for rule in self.context.plan.rules if isinstance(rule, SameValues)]
        proposed = (value for rule in rules for value in rule.values)
        kept = {value.feature: value for value in proposed if self.whole.rules.get(value.key, Tally()).total == records}
        constant = {
            feature: what
            for feature, counts in (self.whole.features.items() if records >= thresholds.MIN_RECORDS else ())
            if (what := self._only(feature, counts, kept.get(feature))) and counts.present == records
            if len(counts.kinds) == 1 and not self.is_ignored(feature)
        }
        if len(constant) == 1:
            message = f"It is always {next(iter(constant.values()))}, in all {counted(records, 'record')}."
        else:
            parts = [f"{feature} is always {constant[feature]}" for feature in sorted(constant)[:_MAX_SHOWN]]
            message = f"In all {counted(records, 'record')}, {listed(parts, len(constant), _MAX_SHOWN)}."
        if constant:
            yield self.problem(message, evidence[()][None].uncounted(), constant)

    def _only(self, feature: FeatureId, counts: FeatureProfile, value: _Value | None) -> str | None:
        """The feature's one value in words, if it has only one and that is worth a note."""
        is_number = counts.low == counts.high
        if not (is_number or value) or self._is_expected(feature, counts, value):
            return None
        if is_number:
            if "non_finite" in counts.marks:
                return None
            is_shown = not Withheld.of(self.context.config).hides(feature) and abs(counts.low) < 2**53
            return "the same number" if not is_shown else f"{counts.low:g}" if counts.low % 1 else f"{counts.low:.0f}"
        if not value or ("bytes" in counts.kinds) == value.is_vector:
            return None
        if value.is_vector:
            return "the same vector"
        return f"'{printable(value.text)}'" if value.text else f"the same {describe_contents(counts.contents)}"

    def _is_expected(self, feature: FeatureId, counts: FeatureProfile, value: _Value | None) -> bool:
        if value and not value.is_vector and value.size > thresholds.MAX_CATEGORY_BYTES:
            return False
        # A list that repeats one value still carries information in its length, unless that is the number of steps.
        is_a_count = len(counts.lengths) > 1 and not feature.is_list and "steps/" not in feature.name
        is_unweighted = counts.low == 1 and is_weight(feature)
        is_a_size = "int64" in counts.kinds and counts.low > 0 and is_size(feature) and self._has_tensors
        return is_a_count or is_unweighted or is_a_size or is_setting(feature) or self.context.role(feature) == "mask"

    @cached_property
    def _has_tensors(self) -> bool:
        return any(self.context.role(feature) in ("media", "vector", "tokens") for feature in self.whole.features)
