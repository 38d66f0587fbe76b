"""The sizes that may be fixed or vary: a feature's length, and a feature list's step count and step width."""

from collections.abc import Iterator, Mapping
from typing import Literal

from shardwise.profiles.feature import FeatureProfile
from shardwise.records.columns import FeatureId
from shardwise.records.decoder import RecordType
from shardwise.records.tally import Tally

Axis = Literal["values", "steps"]


def varying_axes(counts: FeatureProfile, record_type: RecordType) -> Iterator[Axis]:
    """The number of items in a ranking list is left out, since every reader pads or truncates it."""
    if len(counts.lengths) > 1:
        yield "values"
    if len(counts.steps) > 1 and record_type != "example_list":
        yield "steps"


def sizes(counts: FeatureProfile, axis: Axis) -> Mapping[int, Tally]:
    return counts.steps if axis == "steps" else counts.lengths


def commonest(tallies: Mapping[int, Tally]) -> int:
    return max(tallies, key=lambda size: (tallies[size].total, size))


def total(tallies: Mapping[int, Tally]) -> int:
    return sum(tally.total for tally in tallies.values())


def other_than(usual: int, tallies: Mapping[int, Tally]) -> Tally:
    return Tally.merge(tally for size, tally in tallies.items() if size != usual)


def counted_unit(feature: FeatureId, axis: Axis) -> str:
    """What the tallies of this axis count."""
    return "step" if feature.is_list and axis == "values" else "record"


def phrase(size: int, feature: FeatureId, axis: Axis) -> str:
    noun = axis.removesuffix("s") if size == 1 else axis
    return f"{size:,} {noun}{' a step' if counted_unit(feature, axis) == 'step' else ''}"
