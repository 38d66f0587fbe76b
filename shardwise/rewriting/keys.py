"""The features that `--dedupe` and `--split-key` go by, which rules may rename, change or drop."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.fingerprints import fingerprints
from shardwise.rewriting.block import Block
from shardwise.rewriting.normalizing.editing import normalize_batch
from shardwise.rewriting.normalizing.plan import FeaturePlan, Plan
from shardwise.rewriting.outcomes import RecordOutcomes
from shardwise.scanner.rewriting import frame
from shardwise.wording import nearest, storable

Fingerprints = NDArray[np.uint64]  # Two words a record. Both are zero for a record that has no value.


class Keyed(NamedTuple):
    words: Fingerprints
    counts: dict[str, int]  # How many records have a value for each key.


def dedupe_keys(batch: Batch, keys: Sequence[str], plan: Plan) -> Keyed:
    """For each of the chunk's records, a fingerprint of its keys if it has a value for all of them.

    Renames and exact casts count, since they keep distinct values distinct. No other change does.
    """
    each = {key: _true_values(batch, key, plan) for key in keys}
    words = np.sum(list(each.values()), axis=0, dtype=np.uint64)
    counts = {key: int(found.any(axis=1).sum()) for key, found in each.items()}
    for key, found in each.items():
        words[~found.any(axis=1)] = 0
        if (feature := plan.of(FeatureId(key))) and feature.fill:
            # An earlier run may have filled it, and records that had no key must not meet on a second one.
            words[(found == _fill_value(batch, feature)).all(axis=1)] = 0
    return Keyed(words, counts)


def split_keys(batch: Batch, written: Block, outcomes: RecordOutcomes, key: str, plan: Plan) -> Fingerprints:
    """For each record that is kept, a fingerprint of the key as it is written, or if it is dropped, as it was read."""
    if FeatureId(key) in plan.dropped:
        return np.compress(outcomes.is_kept, _values(batch, FeatureId(key)), axis=0)
    feature = plan.of(FeatureId(key))
    return _values(Batch(written.as_chunk(), batch.limits), feature.feature if feature else FeatureId(key))


def hint(key: str, names: Collection[FeatureId]) -> str:
    """What to add to a message that no record has a value for the key, given names that the records do have."""
    if FeatureId(key, True) in names:
        return " It is a feature list, and a key must be a feature."
    near = nearest(key, [storable(name.name) for name in sorted(names) if not name.is_list and name.name != key])
    return f" Did you mean {near!r}?" if near else ""


def _values(batch: Batch, feature: FeatureId) -> Fingerprints:
    words, has_key = fingerprints(batch.records, [feature.name], batch.limits.nesting)
    words[~has_key] = 0
    return words


def _true_values(batch: Batch, key: str, plan: Plan) -> Fingerprints:
    feature = plan.of(FeatureId(key))
    if feature is None:
        return _values(batch, FeatureId(key))
    words = np.zeros((len(batch.chunk.frames), 2), np.uint64)
    is_exact, exact = _edited_values(batch, FeaturePlan(feature.feature, feature.sources, feature.kind))
    for source in () if is_exact.all() else feature.sources:
        words += _values(batch, source)
    words[is_exact] = exact
    return words


def _fill_value(batch: Batch, feature: FeaturePlan) -> Fingerprints:
    blank = frame(b"")
    chunk = Block(batch.shard.split, 0, 0, blank, np.array([len(blank)], np.int64)).as_chunk()
    _, words = _edited_values(Batch(chunk, batch.limits), feature)
    return words if len(words) else np.zeros((1, 2), np.uint64)  # The rule may reject what it fills.


def _edited_values(batch: Batch, feature: FeaturePlan) -> tuple[NDArray[np.bool_], Fingerprints]:
    """Which records this edit alone would keep, and the feature's fingerprints in those."""
    outcomes = RecordOutcomes(len(batch.chunk.frames))
    data, sizes = normalize_batch(
        batch, Plan((replace(feature, length_feature=None),), drops_stray_fields=True), outcomes
    )
    edited = Block(batch.shard.split, 0, 0, data, sizes).as_chunk()
    return outcomes.is_kept, _values(Batch(edited, batch.limits), feature.feature)
