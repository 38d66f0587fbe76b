"""Changes so large that they need no forecast, and so are found from the first earlier run on."""

from collections.abc import Iterator

import numpy as np

from shardwise import thresholds
from shardwise.drift.methods import distributions, shares
from shardwise.drift.timeline import Deviation, Floats, Timeline, Wording
from shardwise.summary.feature import FeatureSummary
from shardwise.thresholds import MIN_RECORDS


def became_constant(timeline: Timeline) -> Iterator[Deviation]:
    """Every earlier night had so many other values that tonight should have had some."""
    tonight = timeline.current
    value, share = tonight.commonest
    if share < 1:
        return
    tops = timeline.each(_top_share)
    # Until a week has been seen, a feature of a few values may be one that goes with the day of the week.
    may_be_weekly = len(timeline.earlier) < 7 and all(0 < len(night.counts) <= 3 for night in timeline.earlier)
    if may_be_weekly and (len(timeline.earlier) < 3 or np.ptp(tops[:-1]) > 0.1 or tops[:-1].max() < 0.9):
        return
    if (1 - tops[:-1].max()) * min(tonight.present, *(night.present for night in timeline.earlier)) < MIN_RECORDS:
        return
    others = {other for night in timeline.earlier for other in night.counts} - {value}
    if len(others) == 1 and all(night.counts and not night.unlisted for night in timeline.earlier):
        (other,) = others
        words, figure = timeline.change(
            timeline.share_of(other), timeline.each(lambda night: night.counts.get(other, 0) / night.total)
        )
    else:
        words, figure = timeline.change(timeline.share_of(value, ", its commonest value,"), tops)
    yield Deviation(f"It has become constant: {words}", figure)


def _top_share(night: FeatureSummary) -> float:
    if night.counts:
        return night.commonest[1]
    return float(np.diff(night.numbers.shares, prepend=0).max()) if night.numbers else 1.0


def blank_jumps(timeline: Timeline, with_missing: bool) -> Iterator[Deviation]:
    figures = [(timeline, *shares.missing(timeline))] if with_missing and min(timeline.records) >= MIN_RECORDS else []
    for known, wording, found in [*figures, *shares.blanks(timeline)]:
        if found[-1] > found[:-1].max() + thresholds.MISSING_JUMP:
            yield known.change(wording, found)


def scale_jump(whole: Timeline) -> Iterator[Deviation]:
    """A change of unit: tonight's interquartile range overlaps no earlier night's, and differs by a factor of ten."""
    if not (timeline := whole.where(lambda night: night.numbers and len(night.numbers.values) > 10)):
        return
    quartiles: Floats = np.array(
        [[night.numbers.value_at(at) for at in (0.25, 0.5, 0.75)] for night in timeline.summaries if night.numbers]
    )
    (low, middle, high), earlier = np.abs(quartiles[-1]), np.abs(quartiles[:-1])
    spreads = quartiles[:, 2] - quartiles[:, 0]
    if (quartiles[:, 0] * quartiles[:, 2] <= 0).any():  # Around zero, only the spread shows the unit.
        least, most = spreads[:-1].min(), spreads[:-1].max()
        if least and spreads[-1] and not least / thresholds.SIGNED_JUMP < spreads[-1] < most * thresholds.SIGNED_JUMP:
            name = "interquartile range"
            yield timeline.change(Wording(name, f"The {name} of {timeline.name} is", "value"), spreads)
        return
    is_larger = middle > thresholds.SCALE_JUMP * earlier[:, 1].max() and min(low, high) > earlier.max()
    is_smaller = middle * thresholds.SCALE_JUMP < earlier[:, 1].min() and max(low, high) < earlier.min()
    # A counter that has just begun grows as fast, but its spread does not grow with it.
    if is_smaller or (is_larger and spreads[-1] > thresholds.SPREAD_JUMP * spreads[:-1].max()):
        yield timeline.change(Wording("median", f"The median of {timeline.name} is", "value"), quartiles[:, 1])


def constant_positions(whole: Timeline) -> Iterator[Deviation]:
    """In a dense vector, which is one whose positions never were constant."""
    if found := distributions.positions(whole):
        timeline, _, deviations = found
        # In a vector of few values, such as a one-hot one, a position can be constant by chance.
        if deviations[:, :-1].all() and all(map(_is_dense, timeline.earlier)):
            for row in np.flatnonzero(deviations[:, -1] == 0)[:3]:
                yield timeline.change(distributions.deviation_wording(timeline, row), deviations[row])


def _is_dense(summary: FeatureSummary) -> bool:
    return summary.kind == "float" and not summary.counts and _top_share(summary) <= thresholds.SPARSE_VECTOR
