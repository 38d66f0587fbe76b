"""A given schema's sparse and weighted features, whose parts must be present together and equally long."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.records.batch import Batch
from shardwise.records.columns import SEQUENCE, FeatureId
from shardwise.state.profile import Profile
from shardwise.state.rules import TOO_MANY_LABELS, Rows, RuleKey
from shardwise.summary.schemas.curated import CODE, is_retired

# Tallies that only describe the parts, for TFDV's statistics.
_PARTS = f"{CODE}/parts"


class PartCounts(NamedTuple):
    """Of the records that have any part. A difference is this part's length less that of the values."""

    missing: int
    least_difference: int
    greatest_difference: int


class Composite(NamedTuple):
    form: Literal["sparse_feature", "weighted_feature"]
    name: FeatureId
    parts: tuple[FeatureId, ...]  # The values, and then their indices or their weights.
    is_checked: bool = True

    def label_rows(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        """A row is `unequal` if its parts differ in length, and `unpaired` if one is absent and the others empty."""
        found = np.array([_lengths(batch, part) for part in self.parts])
        is_absent, lengths = found < 0, np.maximum(found, 0)
        has_any, differences = ~is_absent.all(axis=0), lengths - lengths[0]
        is_unequal = differences.any(axis=0)
        if self.is_checked:
            for breach, mask in (("unequal", is_unequal), ("unpaired", has_any & is_absent.any(axis=0) & ~is_unequal)):
                yield RuleKey(CODE, self.parts, (breach, batch.shard.split)), np.flatnonzero(mask)
        for place in range(len(self.parts)):
            yield RuleKey(_PARTS, self.parts, (place, "missing")), np.flatnonzero(has_any & is_absent[place])
            for difference in np.unique(differences[place, has_any]).tolist():
                rows = np.flatnonzero(has_any & (differences[place] == difference))
                yield RuleKey(_PARTS, self.parts, (place, difference)), rows

    def counts(self, profile: Profile) -> list[PartCounts] | None:
        """For each part, or None if there were too many lengths to count."""
        totals = {key.label: tally.total for key, tally in profile.rules.items() if key[:2] == (_PARTS, self.parts)}
        if TOO_MANY_LABELS in totals:
            return None
        found = []
        for place in range(len(self.parts)):
            seen = [label[1] for label in totals if label[0] == place and isinstance(label[1], int)] or [0]
            found.append(PartCounts(totals.get((place, "missing"), 0), min(seen), max(seen)))
        return found


def composites(schema: schema_pb2.Schema) -> Iterator[Composite]:
    for is_list, sparse in sparse_features(schema):
        names = [sparse.value_feature.name, *sorted({index.name for index in sparse.index_feature})]
        parts = tuple(FeatureId(name, is_list) for name in names)
        yield Composite("sparse_feature", FeatureId(sparse.name, is_list), parts, not is_retired(sparse))
    # TFDV checks a weighted feature at every lifecycle stage.
    for weighted in schema.weighted_feature:
        paths = (weighted.feature.step, weighted.weight_feature.step)
        parts = tuple(FeatureId("".join(path[-1:]), len(path) > 1) for path in paths)
        yield Composite("weighted_feature", FeatureId(weighted.name), parts)


def sparse_features(schema: schema_pb2.Schema) -> Iterator[tuple[bool, schema_pb2.SparseFeature]]:
    """Each with whether its parts are feature lists."""
    yield from ((False, sparse) for sparse in schema.sparse_feature)
    for sequence in (feature for feature in schema.feature if feature.name == SEQUENCE):
        yield from ((True, sparse) for sparse in sequence.struct_domain.sparse_feature)


def _lengths(batch: Batch, feature: FeatureId) -> NDArray[np.int64]:
    """Each record's values, or steps for a feature list, and -1 where it is absent."""
    lengths = np.full(len(batch), -1, np.int64)
    if column := batch.column(feature):
        lengths[column.rows] = column.steps if feature.is_list else column.lengths
        if not feature.is_list:
            lengths[column.rows[column.untyped_rows()]] = -1
    return lengths
