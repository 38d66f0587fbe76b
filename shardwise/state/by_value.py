"""All that is counted for each value of a feature: classes, groups, and features beside the label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.tally import merge_by_key
from shardwise.state.class_counts import MAX_NAME_SIZE, ClassCounts, ClassFeature
from shardwise.state.group_sample import GroupFeature, GroupSample
from shardwise.state.joint_counts import JointCounts, Target
from shardwise.state.key_counts import KeyCounts

ClassNames = tuple[tuple[int, str], ...]


@dataclass(frozen=True)
class ValuePlan:
    """`ValuePlan()` counts nothing. Its repr has all that the counts depend on, and the other fields are for checks."""

    classes: tuple[ClassFeature, ...] = ()
    groups: tuple[GroupFeature, ...] = ()
    targets: tuple[Target, ...] = ()
    dates: tuple[FeatureId, ...] = ()  # Times that are text. The profile has the range of those that are numbers.
    uncounted: tuple[tuple[FeatureId, str], ...] = field(default=(), repr=False)  # Beside the label, with the reason.
    names: Mapping[FeatureId, ClassNames] = field(default_factory=dict, repr=False, hash=False)  # From TFDS's files.


@dataclass(frozen=True)
class ValueCounts:
    """`ValueCounts()` is that of no records."""

    classes: Mapping[FeatureId, ClassCounts] = field(default_factory=dict)
    groups: Mapping[FeatureId, GroupSample] = field(default_factory=dict)
    joints: Mapping[tuple[FeatureId, FeatureId], JointCounts] = field(default_factory=dict)  # By label and feature.
    dates: Mapping[FeatureId, tuple[str, str]] = field(default_factory=dict)  # The least and the greatest.
    shard: str = field(default="", compare=False)  # If the records are all of one.

    @staticmethod
    def of(batch: Batch, plan: ValuePlan) -> "ValueCounts":
        if not len(batch) or not (plan.classes or plan.groups or plan.targets or plan.dates):
            return ValueCounts()
        masked = batch.masked
        labels = ((masked.column(feature), is_hot) for feature, is_hot in plan.classes)
        dates = {}
        for column in filter(None, map(masked.column, plan.dates)):
            if len(texts := column.values("bytes").filter(pa.array(np.diff(column.data_offsets) > 0))):
                ends = pc.min_max(texts).as_py()
                dates[column.feature] = (_text(ends["min"]), _text(ends["max"]))
        return ValueCounts(
            {column.feature: ClassCounts.of(column, is_hot) for column, is_hot in labels if column},
            {each.feature: GroupSample.of(batch, each) for each in plan.groups},
            {(each.label.feature, feature): joint for each in plan.targets for feature, joint in each.joints(masked)},
            dates,
            batch.shard.path,
        )

    @staticmethod
    def merge(parts: Sequence["ValueCounts"]) -> "ValueCounts":
        shards = {part.shard for part in parts if part.groups}
        shard = shards.pop() if len(shards) == 1 else ""
        return ValueCounts(
            merge_by_key((part.classes for part in parts), ClassCounts.merge),
            merge_by_key((part.groups for part in parts), partial(GroupSample.merge, is_one_shard=bool(shard))),
            merge_by_key((part.joints for part in parts), JointCounts.merge),
            merge_by_key((part.dates for part in parts), _span),
            shard,
        )

    def stored(self) -> tuple[dict[str, Any], bytes]:
        """Those of one shard, as fields for JSON and the bytes of their arrays."""
        data = bytearray()

        def put(*arrays: NDArray[Any] | None) -> list[tuple[str, int, int]]:
            places = []
            for array in (each for each in arrays if each is not None):
                places.append((array.dtype.str, array.size, len(data)))
                data.extend(array.tobytes())
            return places

        def put_counts(counts: KeyCounts) -> list[tuple[str, int, int]]:
            return put(counts.keys, counts.counts)

        fields = {
            "classes": [
                [feature, put_counts(each.numbers), put_counts(each.names), each.is_capped]
                for feature, each in self.classes.items()
            ],
            "groups": [
                [feature, each.size, put_counts(each.groups), put(each.firsts)] for feature, each in self.groups.items()
            ],
            "joints": [
                [*pair, put_counts(each.cells), each.is_ordered, each.coarseness] for pair, each in self.joints.items()
            ],
            "dates": list(self.dates.items()),
        }
        return fields, bytes(data)

    @staticmethod
    def from_stored(fields: Mapping[str, Any], data: bytes, shard: str) -> "ValueCounts":
        def get(places: Sequence[Any]) -> list[NDArray[Any]]:
            return [np.frombuffer(data, *place).copy() for place in places]

        return ValueCounts(
            {
                FeatureId(*feature): ClassCounts(KeyCounts(*get(numbers)), KeyCounts(*get(names)), is_capped)
                for feature, numbers, names, is_capped in fields["classes"]
            },
            {
                FeatureId(*feature): GroupSample(size, KeyCounts(*get(groups)), get(firsts)[0].reshape(-1, 2))
                for feature, size, groups, firsts in fields["groups"]
            },
            {
                (FeatureId(*label), FeatureId(*feature)): JointCounts(KeyCounts(*get(cells)), *more)
                for label, feature, cells, *more in fields["joints"]
            },
            {FeatureId(*feature): (least, greatest) for feature, (least, greatest) in fields["dates"]},
            shard,
        )


def _text(date: bytes) -> str:
    return date[:MAX_NAME_SIZE].decode("latin-1")  # It keeps the order of any bytes.


def _span(parts: Sequence[tuple[str, str]]) -> tuple[str, str]:
    return min(least for least, _ in parts), max(greatest for _, greatest in parts)
