"""One night's summary, and its stored form."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xxhash
from numpy.typing import NDArray

from shardwise.inputs.splits import DEFAULT_SPLIT
from shardwise.records.columns import FeatureId, Kind
from shardwise.state.hashes import HashSample
from shardwise.storage.packing import Packing
from shardwise.summary.statistics.figures import Extremes

Value: TypeAlias = str | float
Floats: TypeAlias = NDArray[np.float64]

_PACKING = Packing("night", 1)
_PERCENTILES = ("lengths", "steps", "numbers")
_POSITIONS = ("means", "deviations")


class Percentiles(NamedTuple):
    """At most 101 distinct finite values in order, and the share of all that are no greater than each."""

    values: Floats
    shares: Floats

    def at(self, share: float) -> float:
        return float(self.values[min(int(self.shares.searchsorted(share)), len(self.values) - 1)])

    def share_up_to(self, value: float) -> float:
        place = int(self.values.searchsorted(value, "right"))
        return float(self.shares[place - 1]) if place else 0.0


@dataclass(frozen=True, eq=False)
class FeatureNight:
    """The fields from `total` on come from the statistics, and describe the values of the commonest kind."""

    kinds: tuple[Kind, ...] = ()  # The commonest first.
    present: int = 0  # Records.
    lists: int = 0  # Records that have a kind or, in a feature list, steps that have one.
    empty: int = 0  # Of those lists.
    is_fixed: bool = False  # Whether a dense reader could read it.
    lengths: Percentiles | None = None
    steps: Percentiles | None = None
    total: int = 0  # Values, other than NaN.
    nans: int = 0
    numbers: Percentiles | None = None
    extremes: Extremes | None = None
    counts: Mapping[Value, int] = field(default_factory=dict)  # The commonest first.
    unlisted: int = 0  # The most that a value may occur if `counts` lacks it.
    mean_size: float = 0.0  # Of strings, in bytes.
    empty_strings: int = 0
    means: Floats | None = None  # By position, where all lists have one length.
    deviations: Floats | None = None

    @property
    def commonest(self) -> tuple[Value | None, float]:
        """The commonest value and its share, or None and 0 if values are not counted."""
        return next(((value, count / self.total) for value, count in self.counts.items()), (None, 0.0))


@dataclass(frozen=True, eq=False)
class SplitNight:
    records: int = 0
    features: Mapping[FeatureId, FeatureNight] = field(default_factory=dict)  # Named as a report stores them.
    hashes: HashSample = field(default_factory=HashSample.empty)


class Monitored(NamedTuple):
    """What the history learns, and relearns after `accept`: a feature, or a split's `volume` or `repeats`."""

    split: str
    aspect: str
    feature: FeatureId | None = None

    @staticmethod
    def of(split: str, feature: FeatureId) -> "Monitored":
        return Monitored(split, "feature", feature)

    @property
    def name(self) -> str:
        return self.feature.name if self.feature else f"the {self.aspect} of {self.place}"

    @property
    def place(self) -> str:
        """The split, as a message names it."""
        return "the dataset" if self.split == DEFAULT_SPLIT else f"the split {self.split}"


@dataclass(frozen=True, eq=False)
class Night:
    date: datetime.date
    splits: Mapping[str, SplitNight]
    failed: bool = False
    changed: frozenset[Monitored] = frozenset()  # What its findings were about.
    accepted: bool = False  # It is stored apart, so that accepting a night never rewrites it.
    origin: str = ""  # The path or pattern that was audited, if that is known.
    parts: Mapping[str, SplitNight] = field(default_factory=dict)  # The data by split, if `splits` pools it.

    @property
    def is_learnt(self) -> bool:
        return self.accepted or not self.failed

    @property
    def identity(self) -> str:
        """The same for two audits of the same records."""
        digest = xxhash.xxh3_128()
        for name, split in sorted(self.splits.items()):
            digest.update(f"{name!a} {split.records} ".encode() + split.hashes.to_bytes())
        return digest.hexdigest()

    def split(self, name: str) -> SplitNight:
        return self.splits.get(name) or SplitNight()

    def by_split(self) -> "Night":
        """A pooled night as if its parts had been judged. What changed in the pool counts as changed in each."""
        pool = self.parts.keys() - (self.splits.keys() - {DEFAULT_SPLIT})
        changed = frozenset(
            subject._replace(split=split)
            for subject in self.changed
            for split in (pool if subject.split == DEFAULT_SPLIT else [subject.split])
        )
        return replace(self, splits=self.parts, parts={}, changed=changed)

    def pack(self) -> bytes:
        buffers: list[bytes] = []
        content = {"date": str(self.date), "failed": self.failed, "changed": sorted(self.changed)}
        splits = {"splits": _pack_splits(self.splits, buffers), "parts": _pack_splits(self.parts, buffers)}
        return _PACKING.pack({**content, **splits, "origin": self.origin}, buffers)

    @staticmethod
    def unpack(packed: bytes) -> "Night":
        """Raises UnusableState. A night need not have an origin or parts."""
        content, buffers = _PACKING.unpack(packed)
        buffers.reverse()
        splits, parts = _unpack_splits(content["splits"], buffers), _unpack_splits(content.get("parts", {}), buffers)
        changed = (Monitored(split, aspect, key and FeatureId(*key)) for split, aspect, key in content["changed"])
        date = datetime.date.fromisoformat(content["date"])
        return Night(date, splits, content["failed"], frozenset(changed), origin=content.get("origin", ""), parts=parts)


def _pack_splits(splits: Mapping[str, SplitNight], buffers: list[bytes]) -> dict[str, Any]:
    content = {}
    for name, split in sorted(splits.items()):
        buffers.append(split.hashes.to_bytes())
        features = [[*feature, _pack_feature(each, buffers)] for feature, each in sorted(split.features.items())]
        content[name] = {"records": split.records, "features": features}
    return content


def _unpack_splits(content: dict[str, Any], buffers: list[memoryview]) -> dict[str, SplitNight]:
    splits = {}
    for name, split in content.items():
        hashes = HashSample.from_bytes(buffers.pop())
        features = {FeatureId(key, is_list): _unpack_feature(each, buffers) for key, is_list, each in split["features"]}
        splits[name] = SplitNight(split["records"], features, hashes)
    return splits


def _pack_feature(feature: FeatureNight, buffers: list[bytes]) -> dict[str, Any]:
    """Arrays go to `buffers`, and leave `true` in their place. Fields that are zero or empty are left out."""
    content = {each.name: getattr(feature, each.name) for each in fields(feature)}
    for name in _PERCENTILES:
        if content[name] is not None:
            buffers.append(content[name].values.astype("<f8").tobytes() + content[name].shares.astype("<f4").tobytes())
            content[name] = True
    for name in _POSITIONS:
        if content[name] is not None:
            buffers.append(content[name].astype("<f4").tobytes())
            content[name] = True
    content["counts"] = feature.counts and [list(feature.counts), list(feature.counts.values())]
    return {name: value for name, value in content.items() if value}


def _unpack_feature(content: dict[str, Any], buffers: list[memoryview]) -> FeatureNight:
    for name in filter(content.get, _PERCENTILES):
        buffer = buffers.pop()
        count = len(buffer) // 12
        shares = np.frombuffer(buffer, "<f4", count, 8 * count).astype(np.float64)
        content[name] = Percentiles(np.frombuffer(buffer, "<f8", count).copy(), shares)
    for name in filter(content.get, _POSITIONS):
        content[name] = np.frombuffer(buffers.pop(), "<f4").astype(np.float64)
    content["kinds"] = tuple(content.get("kinds", ()))
    content["counts"] = dict(zip(*content.get("counts", ((), ())), strict=True))
    content["extremes"] = Extremes(*content["extremes"]) if "extremes" in content else None
    return FeatureNight(**content)
