"""One night's summary, and its stored form."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import xxhash

from shardwise.drift.suspects import Suspects
from shardwise.inputs.splits import DEFAULT_SPLIT
from shardwise.personal import masked_counts, redacted
from shardwise.records.columns import FeatureId
from shardwise.state.hashes import HashSample
from shardwise.storage.packing import Packing
from shardwise.summary.feature import Extremes, FeatureSummary, PositionMoments, SplitSummary
from shardwise.summary.patterns import Patterns, ValueFormat
from shardwise.summary.quantiles import Quantiles
from shardwise.summary.roles import Role

MAX_REASONS = 5

_PACKING = Packing("night", 2)
_FIRST_PACKING = Packing("night", 1)  # It has no patterns, and none of the fields of a night from `origin` on.
_QUANTILES = ("lengths", "steps", "numbers")
_PLAIN = (
    "kinds",
    "present",
    "lists",
    "empty",
    "is_fixed",
    "total",
    "nans",
    "extremes",
    "unlisted",
    "mean_size",
    "empty_strings",
)


@dataclass(frozen=True, eq=False)
class SplitNight(SplitSummary):
    """Its features are named as a report stores them, and cut down to what a night has room for."""

    hashes: HashSample = field(default_factory=HashSample.empty)
    patterns: Patterns = field(default_factory=Patterns)


class Monitored(NamedTuple):
    """What the history learns, and what can fail: a feature, or a split's `volume` or `repeats`."""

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


class Reason(NamedTuple):
    """A finding that failed a night, which later reports repeat."""

    code: str
    features: Sequence[str]
    message: str
    quotes_values: bool  # Whether the message may.


class FailedFigure(NamedTuple):
    """A figure that failed a night, with the range that it was held to."""

    subject: Monitored
    name: str
    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Night:
    date: datetime.date
    splits: Mapping[str, SplitNight]
    failed: bool = False
    changed: frozenset[Monitored] = frozenset()  # What its findings were about.
    accepted: bool = False  # It is stored apart, so that accepting a night never rewrites it.
    origin: str = ""  # The path or pattern that was audited, if that is known.
    parts: Mapping[str, SplitNight] = field(default_factory=dict)  # The data by split, if `splits` pools it.
    roles: Mapping[FeatureId, Role] = field(default_factory=dict)
    suspects: Sequence[tuple[str, Suspects]] = ()  # Each with its split.
    paths: frozenset[int] = frozenset()  # Under --state, a hash of the path of each shard that the table had.
    is_partition: bool = False  # Whether it holds only those shards that the night before lacked.
    reasons: Sequence[Reason] = ()  # The worst MAX_REASONS.
    figures: Sequence[FailedFigure] = ()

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
        content: dict[str, Any] = {"date": str(self.date), "failed": self.failed, "changed": sorted(self.changed)}
        splits = {"splits": _pack_splits(self.splits, buffers), "parts": _pack_splits(self.parts, buffers)}
        content |= {"origin": self.origin, "roles": sorted(self.roles.items()), "suspects": self.suspects}
        content |= {"reasons": self.reasons, "figures": self.figures}
        buffers.append(np.array(sorted(self.paths), "<u8").tobytes())
        return _PACKING.pack({**content, **splits, "is_partition": self.is_partition}, buffers)

    @staticmethod
    def unpack(packed: bytes) -> "Night":
        """Raises UnusableState."""
        is_first = _FIRST_PACKING.is_of(packed)
        content, buffers = (_FIRST_PACKING if is_first else _PACKING).unpack(packed)
        for split in content["splits"].values() if is_first else ():
            split["features"] = [_without_personal_data(*each) for each in split["features"]]
        buffers.reverse()
        splits, parts = _unpack_splits(content["splits"], buffers), _unpack_splits(content.get("parts", {}), buffers)
        return Night(
            datetime.date.fromisoformat(content["date"]),
            splits,
            content["failed"],
            frozenset(_unpack_subject(*each) for each in content["changed"]),
            origin=content.get("origin", ""),
            parts=parts,
            roles={FeatureId(*key): role for key, role in content.get("roles", ())},
            suspects=[(split, Suspects(*each)) for split, each in content.get("suspects", ())],
            paths=frozenset(np.frombuffer(buffers.pop() if buffers else b"", "<u8").tolist()),
            is_partition=content.get("is_partition", False),
            reasons=[Reason(*each) for each in content.get("reasons", ())],
            figures=[FailedFigure(_unpack_subject(*subject), *rest) for subject, *rest in content.get("figures", ())],
        )


def _unpack_subject(split: str, aspect: str, key: tuple[str, bool] | None) -> Monitored:
    return Monitored(split, aspect, key and FeatureId(*key))


def _without_personal_data(name: str, is_list: bool, feature: dict[str, Any]) -> tuple[str, bool, dict[str, Any]]:
    """A night of the first format has the names and values themselves."""
    if "counts" in feature and feature["kinds"][0] == "bytes":
        counts = masked_counts(dict(zip(*feature["counts"], strict=True)), name)
        feature["counts"] = [list(counts), list(counts.values())]
    return redacted(name), is_list, feature


def _pack_splits(splits: Mapping[str, SplitNight], buffers: list[bytes]) -> dict[str, Any]:
    content = {}
    for name, split in sorted(splits.items()):
        buffers.append(split.hashes.to_bytes())
        features = [[*feature, _pack_feature(each, buffers)] for feature, each in sorted(split.features.items())]
        patterns = _pack_patterns(split.patterns, buffers)
        content[name] = {"records": split.records, "features": features, "patterns": patterns}
    return content


def _unpack_splits(content: dict[str, Any], buffers: list[memoryview]) -> dict[str, SplitNight]:
    splits = {}
    for name, split in content.items():
        hashes = HashSample.from_bytes(buffers.pop())
        features = {FeatureId(key, is_list): _unpack_feature(each, buffers) for key, is_list, each in split["features"]}
        patterns = _unpack_patterns(split["patterns"], buffers) if "patterns" in split else Patterns()
        splits[name] = SplitNight(split["records"], features, hashes=hashes, patterns=patterns)
    return splits


def _pack_patterns(patterns: Patterns, buffers: list[bytes]) -> dict[str, Any]:
    buffers.extend(table.astype("<f2").tobytes() for table in patterns.tables.values())
    return vars(patterns) | {"tables": list(patterns.tables)}


def _unpack_patterns(content: dict[str, Any], buffers: list[memoryview]) -> Patterns:
    names, formats = content["names"], {name: ValueFormat(*each) for name, each in content["formats"].items()}
    tables = {
        name: np.frombuffer(buffers.pop(), "<f2").astype(float).reshape(-1, len(names)) for name in content["tables"]
    }
    return Patterns(content["rows"], formats, names, list(map(tuple, content["segments"])), content["sizes"], tables)


def _pack_feature(feature: FeatureSummary, buffers: list[bytes]) -> dict[str, Any]:
    """Arrays go to `buffers`, and leave `true` in their place. Fields that are zero or empty are left out."""
    content = {name: getattr(feature, name) for name in _PLAIN}
    for name in _QUANTILES:
        if quantiles := getattr(feature, name):
            buffers.append(np.array(quantiles.values, "<f8").tobytes() + np.array(quantiles.shares, "<f4").tobytes())
            content[name] = True
    if feature.positions:
        buffers.extend(row.astype("<f4").tobytes() for row in (feature.positions.means, feature.positions.deviations))
        content |= {"means": True, "deviations": True}
    content["counts"] = feature.counts and [list(feature.counts), list(feature.counts.values())]
    return {name: value for name, value in content.items() if value}


def _unpack_feature(content: dict[str, Any], buffers: list[memoryview]) -> FeatureSummary:
    for name in filter(content.get, _QUANTILES):
        buffer = buffers.pop()
        count = len(buffer) // 12
        values, shares = np.frombuffer(buffer, "<f8", count), np.frombuffer(buffer, "<f4", count, 8 * count)
        content[name] = Quantiles(values.tolist(), shares.tolist())
    if content.pop("means", False) and content.pop("deviations"):
        means, deviations = (np.frombuffer(buffers.pop(), "<f4").astype(np.float64) for _ in range(2))
        content["positions"] = PositionMoments(np.full(len(means), float(content["lists"])), means, deviations)
    content["kinds"] = tuple(content.get("kinds", ()))
    content["counts"] = dict(zip(*content.get("counts", ((), ())), strict=True))
    content["extremes"] = Extremes(*content["extremes"]) if "extremes" in content else None
    summary = FeatureSummary(**content)
    if not summary.total + summary.nans:
        return summary
    return replace(
        summary, kind=summary.kinds[0], covered=summary.present, distinct=0 if summary.unlisted else len(summary.counts)
    )
