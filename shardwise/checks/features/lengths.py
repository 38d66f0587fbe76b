"""The sizes that may be fixed or vary: a feature's length, and a feature list's step count and step width."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from shardwise import thresholds
from shardwise.checks.check import LabelT
from shardwise.checks.feature_check import FeatureCheck
from shardwise.checks.fixes import Edit, Fix, or_reject
from shardwise.checks.selectors import OtherLength
from shardwise.checks.values.parallel_lists import counted_axis
from shardwise.inputs.splits import may_be_unlabelled
from shardwise.records.columns import FeatureId, Kind
from shardwise.records.tally import Tally
from shardwise.state.dataset import DatasetProfile
from shardwise.state.feature import Axis, FeatureProfile
from shardwise.wording import span, storable


@dataclass(frozen=True)
class Lengths:
    """One feature's sizes along one axis, where it has several, in the splits in which it has values."""

    feature: FeatureId
    axis: Axis
    kind: Kind
    sizes: Mapping[int, Tally]
    splits: frozenset[str]
    has_partner: bool = False  # Whether another list varies in the same way, as the corners and labels of boxes do.

    @cached_property
    def total(self) -> int:
        return sum(tally.total for tally in self.sizes.values())

    @cached_property
    def usual(self) -> int:
        return max(self.sizes, key=lambda size: (self.sizes[size].total, size))

    @cached_property
    def odd_share(self) -> float:
        return 1 - self.sizes[self.usual].total / self.total

    @property
    def has_usual(self) -> bool:
        """Whether most records have one size. Only then are the others at fault. A list may be mostly empty."""
        return self.usual > 0 and self.odd_share < thresholds.MAJORITY

    @property
    def is_only_empty(self) -> bool:
        """Whether it has one size wherever it has values, as when a missing value is written as an empty list."""
        return len(self.sizes.keys() - {0}) == 1

    @property
    def is_meant_to_be_fixed(self) -> bool:
        if self.has_usual and self.odd_share < thresholds.VERY_RARE:
            return True
        if self.is_only_empty or self.has_partner or self.axis == "steps" or self.usual < 2:
            return False
        held = sorted(self.sizes.keys() - {0})
        if self.odd_share <= thresholds.CUT_VECTORS and (self.kind == "float" or len(held) == 2):
            return True
        # Strings with no usual number are words or tags, however few lengths a small dataset shows.
        if self.usual < thresholds.MIN_VECTOR_LENGTH or (self.kind == "bytes" and not self.has_usual):
            return False
        is_range = held[-1] - held[0] == len(held) - 1
        return len(held) == 2 or (len(held) <= thresholds.MAX_VECTOR_LENGTHS and self.has_usual and not is_range)

    @property
    def odd_records(self) -> OtherLength:
        return OtherLength(self.feature, self.axis, self.usual, self.splits)

    @property
    def risk_of_dropping(self) -> str:
        """Why the odd records may be the sound ones. Nothing if they can only have been cut short."""
        if self.axis == "values" and self.usual == 1:
            return "a sound record may have no value there, or several"
        return "the longer ones may be whole, and the rest cut short" if max(self.sizes) > self.usual else ""

    @property
    def unit(self) -> str:
        """What the tallies count."""
        return "step" if self.feature.is_list and self.axis == "values" else "record"

    @property
    def other_sizes(self) -> str:
        odd = self.sizes.keys() - {self.usual}
        return span(min(odd), max(odd))


def varying_lengths(dataset: DatasetProfile) -> dict[FeatureId, list[Lengths]]:
    found = [each for feature, counts in dataset.whole.features.items() for each in _of(dataset, feature, counts)]
    # The number of boxes or steps is meant to vary, and list-mismatch holds their lists to it.
    found = [each for each in found if each.axis != counted_axis(each.feature, dataset.whole.features)]
    alike = defaultdict(list)
    for each in found:
        alike[_shape(each)].append(each.usual)
    by_feature = defaultdict(list)
    for each in found:
        usuals = alike[_shape(each)]
        # Two vectors can be cut in the same records, but a few records do not show that either is a vector.
        is_list = each.total < thresholds.MIN_RECORDS or len(each.sizes.keys() - {0}) > thresholds.MAX_VECTOR_LENGTHS
        is_shared = min(usuals) < min(each.usual, thresholds.MIN_VECTOR_LENGTH) or (len(usuals) > 1 and is_list)
        by_feature[each.feature].append(replace(each, has_partner=is_shared))
    return dict(by_feature)


def _shape(lengths: Lengths) -> tuple[tuple[Fraction, int], ...]:
    """Equal for lists whose lengths are in proportion."""
    return tuple((Fraction(size, max(lengths.usual, 1)), tally.total) for size, tally in sorted(lengths.sizes.items()))


def _of(dataset: DatasetProfile, feature: FeatureId, counts: FeatureProfile) -> Iterator[Lengths]:
    if len(counts.lengths) < 2 and len(counts.steps) < 2:
        return
    # Unlabelled data often holds its labels as empty lists.
    judged = {
        split: profile.feature(feature)
        for split, profile in dataset.splits.items()
        if not may_be_unlabelled(split) or profile.feature(feature).length_range[1]
    }
    if len(judged) < len(dataset.splits):
        counts = FeatureProfile.merge(list(judged.values()))
    # Every reader pads or truncates the items of a ranking list.
    axes: tuple[Axis, ...] = ("values",) if dataset.whole.record_type == "example_list" else ("values", "steps")
    for axis in axes:
        if len(counts.sizes(axis)) > 1:
            yield Lengths(feature, axis, counts.commonest_kind or "bytes", counts.sizes(axis), frozenset(judged))


def phrase(size: int, feature: FeatureId, axis: Axis) -> str:
    noun = axis.removesuffix("s") if size == 1 else axis
    return f"{size:,} {noun}{' a step' if feature.is_list and axis == 'values' else ''}"


class LengthCheck(FeatureCheck[LabelT]):
    """A check whose records at fault are those without the length that most records have."""

    topic = "length"

    @cached_property
    def varying(self) -> dict[FeatureId, list[Lengths]]:
        return varying_lengths(self.context.dataset)

    def fix_for(self, lengths: Lengths) -> Fix:
        advice = "If its length is meant to vary, read it as a RaggedFeature."
        if lengths.is_meant_to_be_fixed and lengths.has_usual:
            return or_reject(advice, lengths.risk_of_dropping)
        if lengths.axis == "steps":
            return or_reject(advice, "sequences are often meant to differ in length")
        feature, longest = lengths.feature, max(lengths.sizes)
        rule: dict[str, str | int] = {"length": longest, "pad": "" if lengths.kind == "bytes" else 0}
        if (kept := feature._replace(name=f"{feature.name}_length")) not in self.whole.features:
            rule["keep_length_as"] = storable(kept.name)
        action = f"pad {feature} to {phrase(longest, feature, 'values')}"
        risk = "a model would take the padding for values"
        return Fix(advice, steps=(Edit(action=action, risk=risk, feature=feature, rule=tuple(rule.items())),))
