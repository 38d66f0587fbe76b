"""The record rule of a user's feature dictionaries: the rows on which TensorFlow's parser fails."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from shardwise.checks.contracts.spec_entries import SpecEntry, form_of, read_entries
from shardwise.checks.contracts.spec_file import load_dictionaries
from shardwise.checks.contracts.spec_partitions import Cells, fails_to_build
from shardwise.errors import ShardwiseError
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, FeatureId, Kind
from shardwise.records.positions import cell_rows
from shardwise.state.extents import Extent, extents
from shardwise.state.rules import Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.wording import printable

CODE = "spec-mismatch"

# In the order in which they are looked for. A row has only its first problem with an entry.
SpecFault = Literal[
    "refused",
    "kind",
    "positions_kind",
    "absent",
    "absent_from_item",
    "no_kind",
    "empty",
    "length",
    "indices",
    "partitions",
]


@dataclass(frozen=True)
class SpecRule:
    entries: tuple[SpecEntry, ...]

    @staticmethod
    def load(given: str, sample: Sample) -> "SpecRule":
        """Runs the user's file. Raises ShardwiseError if that fails, or gives no dictionary."""
        dictionaries = load_dictionaries(given)
        if not any(dictionaries):
            raise ShardwiseError(f"The spec {printable(given)} reads no feature.")
        entries: list[SpecEntry] = []
        roles = [False, True] if len(dictionaries) == 2 else [_is_of_lists(dictionaries[0], sample)]
        for dictionary, is_list in zip(dictionaries, roles, strict=True):
            if sample.is_of_ranking_lists or roles == [False]:
                entries += read_entries(dictionary, "features", is_list)
            else:
                entries += read_entries(dictionary, "sequence_features" if is_list else "context_features", is_list)
        return SpecRule(tuple(entries))

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        seen = extents(batch)
        for entry in self.entries:
            if _surely_parses(entry, seen.get(entry.values)):
                continue
            has_failed = np.zeros(len(batch), bool)
            for problem, rows in self._problems(batch, entry):
                if len(rows):
                    yield RuleKey(CODE, subject_of(entry), (problem,)), np.unique(rows[~has_failed[rows]])
                    has_failed[rows] = True

    def _problems(self, batch: Batch, entry: SpecEntry) -> Iterator[tuple[SpecFault, Rows]]:
        if entry.refusal or not entry.kind:
            yield "refused", np.arange(len(batch))
            return
        yield "kind", _of_another_kind(batch, entry.values, entry.kind)
        if entry.position_features:
            yield (
                "positions_kind",
                np.concatenate([_of_another_kind(batch, positions, "int64") for positions in entry.position_features]),
            )
        if entry.shape is not None:
            yield from self._problems_of_shape(batch, entry, entry.size or 0)
        elif entry.index_keys:
            counts = Cells.of(batch, entry.values, entry.kind).totals
            differs = [Cells.of(batch, positions, "int64").totals != counts for positions in entry.position_features]
            yield "indices", np.flatnonzero(np.any(differs, axis=0))
        elif entry.partitions:
            yield "partitions", np.flatnonzero(fails_to_build(batch, entry, entry.kind))

    def _problems_of_shape(self, batch: Batch, entry: SpecEntry, size: int) -> Iterator[tuple[SpecFault, Rows]]:
        column = batch.column(entry.values)
        if not entry.may_be_absent:
            is_absent = batch.item_counts() > 0 if entry.is_of_items else np.ones(len(batch), bool)
            is_absent[column.rows if column else []] = False
            yield "absent", np.flatnonzero(is_absent)
        if not column:
            return
        rows, is_typed, is_empty = cell_rows(column), column.kinds != 0, column.lengths == 0
        # A key without a kind is absent to parse_example, and an empty list to parse_sequence_example.
        if not entry.may_be_absent if entry.argument == "features" else size:
            yield "absent_from_item" if entry.is_of_items else "no_kind", rows[~is_typed]
        if entry.takes_any_multiple:
            yield "length", rows[column.lengths % size != 0]
        else:
            yield "empty", rows[is_typed & is_empty & (size > 0)]
            yield "length", rows[~is_empty & (column.lengths != size)]


def subject_of(entry: SpecEntry) -> tuple[FeatureId, ...]:
    """The entry's own name, which tells it from every other entry, and the features that it reads."""
    return tuple(dict.fromkeys([FeatureId(entry.name, entry.is_list), entry.values, *entry.position_features]))


def _is_of_lists(dictionary: Mapping[Any, Any], sample: Sample) -> bool:
    """Whether a lone dictionary must be that of a SequenceExample's feature lists, or of a ranking list's items."""
    forms = set(map(form_of, dictionary.values()))
    if forms & {"FixedLenFeature", "SparseFeature"} and not sample.is_of_ranking_lists:
        return False
    names = [str(getattr(given, "value_key", None) or key) for key, given in dictionary.items()]
    features, lists = (sum(bool(sample.column(FeatureId(name, each))) for name in names) for each in (False, True))
    return lists > features


def _surely_parses(entry: SpecEntry, extent: Extent | None) -> bool:
    if entry.refusal or not entry.kind or entry.position_features or entry.partitions:
        return False
    if extent is None:
        return entry.may_be_absent
    if not extent.has_only(entry.kind) or (extent.has("no_key") and not entry.may_be_absent):
        return False
    return entry.shape is None or (extent.shortest == extent.longest == entry.size and not extent.has("no_kind"))


def _of_another_kind(batch: Batch, feature: FeatureId, kind: Kind) -> Rows:
    if not (column := batch.column(feature)):
        return np.empty(0, np.int64)
    return np.asarray(cell_rows(column)[(column.kinds != 0) & (column.kinds != KIND_CODES[kind])])
