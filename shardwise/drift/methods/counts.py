"""Faults that exact counts show, although they hardly move a distance.

One earlier run does not show how much sound data varies, so each test requires a change far beyond everyday noise.
"""

import math
from collections.abc import Iterator

import numpy as np

from shardwise import thresholds
from shardwise.drift.timeline import Deviation, Floats, Timeline
from shardwise.summary.feature import FeatureSummary, Value
from shardwise.wording import listed, percent

_LOG_CHANCE = math.log(thresholds.COUNT_FALSE_ALARMS)


def shares_of_values(timeline: Timeline) -> tuple[list[Value], Floats]:
    """Every value that a run lists, and a row of their shares for each run. One that a run had no room for is taken
    to be as common there as elsewhere, as far as it can be.
    """
    values = sorted({value for each in timeline.summaries for value in each.counts})
    known = np.array([[each.counts.get(value, 0) / each.total for value in values] for each in timeline.summaries])
    bounds = timeline.each(lambda summary: summary.unlisted / summary.total)[:, None]
    return values, np.where(known > 0, known, np.minimum(bounds, known.max(0)))


def missing_classes(timeline: Timeline) -> Iterator[Deviation]:
    """Classes that every earlier run had, and that the current one has none of. They are judged together."""
    current = timeline.current
    if timeline.movement or not current.counts or current.unlisted or not all(each.counts for each in timeline.earlier):
        return
    if timeline.role != "label" and not (timeline.role == "category" and timeline.reference):
        return  # On real nights, stores close and campaigns end.
    values, shares = shares_of_values(timeline)
    usual = shares[:-1].min(0) * [all(value in each.counts for each in timeline.earlier) for value in values]
    earlier = min(each.present for each in timeline.earlier)
    records = earlier * current.present / (earlier + current.present)  # The earlier shares are estimates too.
    is_expected = usual * records >= thresholds.MIN_EXPECTED
    gone = np.flatnonzero(is_expected & (shares[-1] == 0))
    arrived = np.count_nonzero(~shares[:-1].any(0) & (shares[-1] * records >= thresholds.MIN_EXPECTED))
    if len(gone) < 2 or (timeline.role != "label" and arrived > thresholds.MAX_TURNOVER):
        return
    choices = math.log(math.comb(int(is_expected.sum()), len(gone)))
    if usual[gone].sum() >= thresholds.GONE_CATEGORY and choices - records * usual[gone].sum() < _LOG_CHANCE:
        names = f": {listed([timeline.label(values[place]) for place in gone], most=10)}" * timeline.shows_values
        share = f"{percent(usual[gone].sum())} of {timeline.noun}"
        before = (
            f"In {timeline.reference} they were" if timeline.reference else "On each earlier night they were at least"
        )
        count = f"{len(gone):,} of the {np.count_nonzero(usual):,} classes"
        yield Deviation(f"{count} of {timeline.name} are missing{names}. {before} {share}.")


def changed_shares(timeline: Timeline, with_rates: bool) -> Iterator[Deviation]:
    """A category that has come or gone and, with `with_rates`, the rate of a feature that has two values."""
    before, after = timeline.summaries
    if timeline.movement or not _is_few(before) or not _is_few(after) or len(before.counts) == len(after.counts) == 1:
        return
    values, (was, now) = shares_of_values(timeline)
    if len(values) == len(before.counts) == 2:
        rarer = int(was.argmin())
        low, high = sorted([was[rarer], now[rarer]])
        places = [rarer] * bool(not low or (with_rates and high > thresholds.RATE_FACTOR * low))
    else:
        has_turned = ((was >= thresholds.GONE_CATEGORY) & (now == 0)) | ((now >= thresholds.NEW_CATEGORY) & (was == 0))
        places = sorted(np.flatnonzero(has_turned).tolist(), key=lambda place: -max(was[place], now[place]))
    for place in (
        places if len(places) <= thresholds.MAX_TURNOVER and len(values) <= thresholds.MAX_STABLE_CATEGORIES else ()
    ):
        if _is_beyond_chance(was[place], before.present, now[place], after.present):
            yield timeline.change(timeline.share_of(values[place]), np.array([was[place], now[place]]))


def new_spikes(timeline: Timeline) -> Iterator[Deviation]:
    """At the minimum or maximum, as from a placeholder, a cap or a stopped clock."""
    before, after = timeline.summaries
    if not before.extremes or not after.extremes or _is_few(before):
        return
    # Where one side's numbers are simply coarser, or far fewer, its ends are not special.
    is_counted = after.counts and not after.unlisted
    usual = min(thresholds.SPIKE_OVER_MEAN / len(after.counts), thresholds.SURE_SPIKE) if is_counted else 0.0
    for remark, place in ((", its least value,", 0), (", its greatest value,", 2)):
        value, now = after.extremes[place], after.extremes[place + 1] / after.total
        at_end = before.extremes[place + 1] / before.total
        was = at_end if value == before.extremes[place] else share_of_number(before, value)
        is_spike = now >= max(thresholds.SPIKE_SHARE, thresholds.SPIKE_FACTOR * max(at_end, was), usual)
        if is_spike and _is_beyond_chance(was, before.present, now, after.present):
            yield timeline.change(timeline.share_of(value, remark), np.array([was, now]))


def _is_few(summary: FeatureSummary) -> bool:
    return 0 < len(summary.counts) <= thresholds.MAX_STABLE_CATEGORIES and not summary.unlisted


def share_of_number(summary: FeatureSummary, value: float) -> float:
    """From the counts, or else from the percentiles, to within 1%."""
    if ends := summary.extremes:
        if value in (ends.least, ends.greatest):
            return (ends.at_least if value == ends.least else ends.at_greatest) / summary.total
        if not ends.least < value < ends.greatest:
            return 0.0
    if value in summary.counts or not summary.unlisted or not summary.numbers:
        return summary.counts.get(value, 0) / summary.total
    return summary.numbers.share_up_to(value) - summary.numbers.share_up_to(math.nextafter(value, -math.inf))


def _is_beyond_chance(was: float, first: int, now: float, second: int) -> bool:
    """A likelihood-ratio test of two shares against one common share, which bounds the difference's probability."""
    pooled = (was * first + now * second) / (first + second)

    def divergence(share: float) -> float:
        return sum(own * math.log(own / both) for own, both in ((share, pooled), (1 - share, 1 - pooled)) if own > 0)

    return -(first * divergence(was) + second * divergence(now)) < _LOG_CHANCE
