"""What the statistics keep of any set of records, and its stored form."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from shardwise.records.columns import FeatureId, first_names
from shardwise.records.tally import merge_by_key
from shardwise.scanner import statistics as native
from shardwise.state.statistics.slicing import MAX_SLICES, WHOLE
from shardwise.storage.packing import Packing

# A name, whether it is a feature list's, and the code of a kind. Kinds are kept apart, so a conflict loses nothing.
SketchKey: TypeAlias = tuple[bytes, bool, int]

UNTYPED = 0  # In place of a kind, for the records in which a feature list has no typed step.

_PACKING = Packing("statistics state", 1)


class SliceState(NamedTuple):
    records: int
    weight: float  # 0 unless a feature gives weights.
    sketches: Mapping[SketchKey, bytes]  # As scanner/statistics.h saves them.


@dataclass(frozen=True)
class StatisticsState:
    """`StatisticsState()` is the state of no records. Its size is bounded, however many it covers.

    It depends on the records and on the settings `features`, `max_features`, `weight` and `slices`. Only states made
    with the same settings may be merged. Any grouping gives the same counts, and estimates within the same error.
    """

    slices: Mapping[str, SliceState] = field(default_factory=dict)  # Among them WHOLE, for all the records.
    max_features: int = 0

    @staticmethod
    def merge(parts: Sequence["StatisticsState"]) -> "StatisticsState":
        max_features = max((part.max_features for part in parts), default=0)
        kept = first_slices(name for part in parts for name in part.slices)
        slices = ({name: state for name, state in part.slices.items() if name in kept} for part in parts)
        return StatisticsState(merge_by_key(slices, lambda states: _merge_slice(states, max_features)), max_features)

    @property
    def is_empty(self) -> bool:
        """Whether merging it changes nothing. Even a slice with nothing in it counts towards their cap."""
        return all(name == WHOLE and not state.records and not state.sketches for name, state in self.slices.items())

    def divided(self, count: int) -> list["StatisticsState"]:
        """States that merge back into this one. A feature is always in the same one, so they can be merged apart."""
        pieces: list[dict[str, SliceState]] = [{} for _ in range(count)]
        for name, (records, weight, sketches) in self.slices.items():
            shares: list[dict[SketchKey, bytes]] = [{} for _ in pieces]
            for key, sketch in sketches.items():
                shares[zlib.crc32(key[0]) % count][key] = sketch
            for piece, share in zip(pieces, shares, strict=True):
                piece[name] = SliceState(records, weight, share)
                records, weight = 0, 0.0
        return [StatisticsState(piece, self.max_features) for piece in pieces]

    def pack(self) -> bytes:
        slices, buffers = [], []
        for name, (records, weight, sketches) in sorted(self.slices.items()):
            keys = sorted(sketches)
            names = [(wire_name.decode("latin-1"), is_list, kind) for wire_name, is_list, kind in keys]
            slices.append((name, records, weight, names))
            buffers += [sketches[key] for key in keys]
        return _PACKING.pack({"max_features": self.max_features, "slices": slices}, buffers)

    @staticmethod
    def unpack(packed: bytes) -> "StatisticsState":
        """Raises UnusableState for damaged bytes, and for another version's."""
        fields, buffers = _PACKING.unpack(packed)
        saved = map(bytes, buffers)
        slices = {}
        for name, records, weight, names in fields["slices"]:
            sketches = {(text.encode("latin-1"), is_list, kind): next(saved) for text, is_list, kind in names}
            slices[name] = SliceState(records, weight, sketches)
        return StatisticsState(slices, fields["max_features"])


def merge_packed(packed: Sequence[bytes]) -> bytes:
    return StatisticsState.merge(list(map(StatisticsState.unpack, packed))).pack()


def first_slices(names: Iterable[str]) -> set[str]:
    """The slices that the cap keeps, and WHOLE. Those that are first overall are also first in any part."""
    return {WHOLE, *sorted(set(names) - {WHOLE})[:MAX_SLICES]}


def _merge_slice(states: Sequence[SliceState], max_features: int) -> SliceState:
    by_key = defaultdict(list)
    for state in states:
        for key, sketch in state.sketches.items():
            by_key[key].append(sketch)
    keys = list(by_key)
    if len(keys) > max_features:
        kept = set(first_names({FeatureId.from_wire(*key[:2]) for key in keys}, max_features))
        keys = [key for key in keys if FeatureId.from_wire(*key[:2]) in kept]
    sketches = {key: by_key[key][0] for key in keys}
    shared = [key for key in keys if len(by_key[key]) > 1]
    sketches.update(zip(shared, native.merge_each([by_key[key] for key in shared]), strict=True))
    return SliceState(sum(state.records for state in states), sum(state.weight for state in states), sketches)
