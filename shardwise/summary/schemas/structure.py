"""Ragged and sparse tensors that are stored as several features."""

import math
from collections import defaultdict
from collections.abc import Set
from dataclasses import dataclass

from shardwise.records.columns import FeatureId
from shardwise.state.candidates import rank, stem
from shardwise.state.pairs import Pair
from shardwise.state.profile import Profile

# A batch's dense shape must still fit in an int64. Larger numbers are hashed ids, and not indices.
_MAX_DENSE_SIZE = 2**40


@dataclass(frozen=True)
class Structure:
    """One tensor. `pairs` are its partitions from the outermost, or if it has a `dense_shape`, its indices."""

    name: str
    values: str
    pairs: tuple[Pair, ...]
    dense_shape: tuple[int, ...] = ()


def infer_structures(profile: Profile, parsable: Set[FeatureId]) -> list[Structure]:
    """The tensors formed by the pairs that hold in every record."""
    by_values = defaultdict(list)
    for pair in sorted(profile.pairs, key=rank):
        if _is_confirmed(pair, profile) and {FeatureId(pair.values), FeatureId(pair.positions)} <= parsable:
            by_values[pair.values].append(pair)

    structures: list[Structure] = []
    for values, pairs in by_values.items():
        if pairs[0].kind == "indices":
            indices = tuple(sorted(pair for pair in pairs if pair.kind == "indices"))
            shape = tuple(int(max(profile.feature(FeatureId(pair.positions)).high, 0)) + 1 for pair in indices)
            name = stem(values)
            is_free = (
                name and FeatureId(name) not in profile.features and all(name != other.name for other in structures)
            )
            intended = (each for each, counts in profile.pairs.items() if counts.is_intended(each.source))
            is_whole = all(each in indices for each in intended if (each.values, each.kind) == (values, "indices"))
            if is_whole and math.prod(shape) <= _MAX_DENSE_SIZE:
                structures.append(Structure(name if is_free else values, values, indices, shape))
            continue
        chain = [pairs[0]]
        # Row lengths that are themselves partitioned add a ragged dimension.
        while chain[0].kind == "row_lengths" and (outer := by_values.get(chain[0].positions)):
            if outer[0].kind == "indices" or outer[0].positions in [values, *(pair.positions for pair in chain)]:
                break
            chain.insert(0, outer[0])
        structures.append(Structure(values, values, tuple(chain)))

    positions = {pair.positions for structure in structures for pair in structure.pairs}
    outermost = [structure for structure in structures if structure.values not in positions]
    return sorted(outermost, key=lambda structure: structure.name)


def _is_confirmed(pair: Pair, profile: Profile) -> bool:
    counts = profile.pairs[pair]
    if not 0 < counts.agreeing == counts.total or list(profile.feature(FeatureId(pair.positions)).kinds) != ["int64"]:
        return False
    # Row splits start with a zero even when there are no rows, so TensorFlow fails on a record without them.
    return pair.kind != "row_splits" or counts.agreeing == profile.records.total
