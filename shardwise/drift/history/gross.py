"""Faults that need no forecast, and so are found while the history is still learning."""

from collections.abc import Iterator

import numpy as np

from shardwise.drift.history import distributions, shares
from shardwise.drift.history.night import FeatureNight, Floats
from shardwise.drift.history.trail import MIN_RECORDS, Change, Trail, Wording

_SHARE_JUMP = 0.5
_SCALE_JUMP = 10


def became_constant(trail: Trail) -> Iterator[Change]:
    """Every earlier night had so many other values that tonight should have had some."""
    tonight = trail.tonight
    value, share = tonight.commonest
    if share < 1:
        return
    tops = trail.each(_top_share)
    # Until a week has been seen, a feature of a few values may be one that goes with the day of the week.
    may_be_weekly = len(trail.earlier) < 7 and all(0 < len(night.counts) <= 3 for night in trail.earlier)
    if may_be_weekly and (len(trail.earlier) < 3 or np.ptp(tops[:-1]) > 0.1 or tops[:-1].max() < 0.9):
        return
    if (1 - tops[:-1].max()) * min(tonight.present, *(night.present for night in trail.earlier)) < MIN_RECORDS:
        return
    others = {other for night in trail.earlier for other in night.counts} - {value}
    if len(others) == 1 and all(night.counts and not night.unlisted for night in trail.earlier):
        (other,) = others
        words, figure = trail.change(
            trail.share_of(other), trail.each(lambda night: night.counts.get(other, 0) / night.total)
        )
    else:
        words, figure = trail.change(trail.share_of(value, ", its commonest value,"), tops)
    yield Change(f"It has become constant: {words}", figure)


def _top_share(night: FeatureNight) -> float:
    if night.counts:
        return night.commonest[1]
    return float(np.diff(night.numbers.shares, prepend=0).max()) if night.numbers else 1.0


def blank_jumps(trail: Trail, with_missing: bool) -> Iterator[Change]:
    figures = [(trail, *shares.missing(trail))] if with_missing and min(trail.records) >= MIN_RECORDS else []
    for known, wording, found in [*figures, *shares.blanks(trail)]:
        if found[-1] > found[:-1].max() + _SHARE_JUMP:
            yield known.change(wording, found)


def scale_jump(whole: Trail) -> Iterator[Change]:
    """A change of unit: tonight's interquartile range overlaps no earlier night's, and differs by a factor of ten."""
    if not (trail := whole.where(lambda night: night.numbers and len(night.numbers.values) > 10)):
        return
    quartiles: Floats = np.array(
        [[night.numbers.at(at) for at in (0.25, 0.5, 0.75)] for night in trail.nights if night.numbers]
    )
    (low, middle, high), earlier = np.abs(quartiles[-1]), np.abs(quartiles[:-1])
    if (quartiles[:, 0] * quartiles[:, 2] <= 0).any():
        return
    is_larger = middle > _SCALE_JUMP * earlier[:, 1].max() and min(low, high) > earlier.max()
    is_smaller = middle * _SCALE_JUMP < earlier[:, 1].min() and max(low, high) < earlier.min()
    # A counter that has just begun grows as fast, but its spread does not grow with it.
    spreads = quartiles[:, 2] - quartiles[:, 0]
    if is_smaller or (is_larger and spreads[-1] > _SCALE_JUMP / 2 * spreads[:-1].max()):
        yield trail.change(Wording("median", f"The median of {trail.name} is", "value"), quartiles[:, 1])


def constant_positions(whole: Trail) -> Iterator[Change]:
    """In a dense vector, which is one whose positions never were constant."""
    if found := distributions.positions(whole):
        trail, _, deviations = found
        if deviations[:, :-1].all() and not any(night.counts for night in trail.earlier):
            for row in np.flatnonzero(deviations[:, -1] == 0)[:3]:
                yield trail.change(distributions.deviation_wording(trail, row), deviations[row])
