"""Of all that changed in a night, what is worth saying, and which features changed for one cause."""

import itertools
from collections.abc import Callable, Mapping, Sequence

from shardwise import thresholds
from shardwise.drift.timeline import Deviation
from shardwise.records.columns import FeatureId

_MAX_DEVIATIONS = 2  # Of one feature. More would repeat them.


def explained(found: Mapping[FeatureId, Sequence[Deviation]]) -> dict[FeatureId, list[Deviation]]:
    """For each feature the first few that fail, or else the largest note. A broken feature explains its broken ties."""
    broken = {feature for feature, own in found.items() if any(each.fails and not each.is_tie for each in own)}
    kept = {}
    for feature, own in found.items():
        left = [each for each in own if not (each.is_tie and each.partner in broken)]
        # A fault in one segment also shows in the smaller ones that overlap it, and perhaps in the whole.
        widest = sorted(
            (each for each in left if each.fails and each.segment_rows), key=lambda each: -each.segment_rows
        )
        failing = [*widest[:1], *(each for each in left if each.fails and not each.segment_rows)]
        if left:
            kept[feature] = failing[:_MAX_DEVIATIONS] or [max(left, key=lambda each: each.excess)]
    return kept


def incidents_of(
    found: Mapping[FeatureId, Sequence[Deviation]], are_close: Callable[[FeatureId, FeatureId], bool]
) -> list[list[FeatureId]]:
    """The features that failed, in groups. Each begins with the one that is likeliest to be the cause."""

    def have_one_cause(one: FeatureId, other: FeatureId) -> bool:
        ours, theirs = found[one][0], found[other][0]
        is_alike = ours.figure and theirs.figure and ours.figure.name == theirs.figure.name
        is_named = any(each.partner == other for each in found[one])
        if theirs.segment_rows and not ours.segment_rows and not is_named:
            return False  # A change of the whole does not single out a segment.
        return bool(is_alike) or is_named or has_lost_a_source(found[one]) or are_close(one, other)

    groups = {feature: {feature} for feature, own in found.items() if own[0].fails}
    for one, other in itertools.permutations(groups, 2):
        if groups[one] is not groups[other] and have_one_cause(one, other):
            joined = groups[one] | groups[other]
            groups.update(dict.fromkeys(joined, joined))
    return sorted(
        sorted(group, key=lambda each: (not has_lost_a_source(found[each]), -found[each][0].excess, each))
        for group in set(map(frozenset, groups.values()))
    )


def has_lost_a_source(deviations: Sequence[Deviation]) -> bool:
    """A category that was only renamed has records to show."""
    return (
        not any(each.suspects for each in deviations)
        and sum(each.lost_share for each in deviations) >= thresholds.LOST_SOURCE
    )
