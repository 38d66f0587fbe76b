"""Faults that exact counts show between two sets of records, although they hardly move a distance.

Two samples do not show how much healthy data varies, so each test requires a change far beyond everyday noise.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from shardwise.drift.binning import DATE
from shardwise.summary.statistics.figures import Described, Extremes, PositionMoments, ValueCounts, common_statistics
from shardwise.summary.statistics.quantiles import Quantiles
from shardwise.wording import label, percent

_LOG_CHANCE = math.log(1e-9)  # There may be thousands of features, each with many values.
_RATE_FACTOR = 1.6
_MAX_CATEGORIES = 50
_MAX_TURNOVER = 4  # If more values than this come and go, that is normal for the feature.
_GONE, _NEW, _SPIKE = 0.002, 0.01, 0.005  # The smallest shares that are worth a finding.
_SPIKE_FACTOR = 10


class _Side(NamedTuple):
    described: Described
    records: int  # The sample's size, since the values of one record are not independent.
    total: int
    shares: Mapping[str | float, float]  # Of every value, if there are few.

    @staticmethod
    def of(described: Described) -> "_Side":
        common = common_statistics(described)
        total = (common.presence_and_valency_stats or [common])[-1].tot_num_values
        counts = ValueCounts.read(described) or ValueCounts([], [])
        values: Sequence[str | float] = counts.values
        shares = {value: count / total for value, count in zip(values, counts.counts, strict=True)}
        return _Side(described, common.num_non_missing, total, shares)


def exact_change(before: Described, after: Described, shows_values: bool, with_rates: bool) -> str | None:
    """The most significant change in words, if there is one.

    `with_rates` also compares the rate of a two-valued feature.
    """
    one, other = _Side.of(before), _Side.of(after)
    if not one.total or not other.total:
        return None
    for value, remark, was, now in [*_shares(one, other, with_rates), *_spikes(one, other)]:
        if _is_beyond_chance(was, one.records, now, other.records):
            name = label(value) if shows_values else "one value"
            return f"{name}{remark} is {percent(was)} of values, then {percent(now)}"
    return _constant_position(one, other)


_Change = tuple[str | float, str, float, float]  # A value, a remark on it, and its two shares.


def _shares(one: _Side, other: _Side, with_rates: bool) -> Iterator[_Change]:
    """A flag's rate, and categories that have come or gone."""
    values = sorted(one.shares.keys() | other.shares.keys())
    if not one.shares or not other.shares or len(values) > _MAX_CATEGORIES:
        return
    if len(one.shares) == len(other.shares) == 1 or all(DATE.match(str(value)) for value in values):
        return
    changes = [(value, "", one.shares.get(value, 0.0), other.shares.get(value, 0.0)) for value in values]
    if len(values) == 2 and len(one.shares) == 2:
        rarer = min(changes, key=lambda change: change[2])
        low, high = sorted(rarer[2:])
        if len(other.shares) == 1 or (with_rates and high > _RATE_FACTOR * low):
            yield rarer
        return
    turnover = [each for each in changes if (each[2] >= _GONE and not each[3]) or (each[3] >= _NEW and not each[2])]
    if len(turnover) <= _MAX_TURNOVER:
        yield from sorted(turnover, key=lambda change: -max(change[2:]))


def _spikes(one: _Side, other: _Side) -> Iterator[_Change]:
    """A new spike at the minimum or maximum, as from a placeholder, a cap or a stopped clock."""
    before, after = Extremes.read(one.described), Extremes.read(other.described)
    if not before or not after or (one.shares and len(one.shares) <= _MAX_CATEGORIES):
        return
    # Where one side's numbers are simply coarser, or far fewer, its ends are not special.
    usual = min(1 / len(other.shares), 0.05) if other.shares else 0.0
    for remark, place in ((", its least value,", 0), (", its greatest value,", 2)):
        value, now, at_end = after[place], after[place + 1] / other.total, before[place + 1] / one.total
        was = one.shares.get(value, 0.0) if one.shares else at_end * (value == before[place])
        if not one.shares and before.least < value < before.greatest:
            was = _share_between_percentiles(one.described, value)
        if now >= max(_SPIKE, _SPIKE_FACTOR * max(at_end, was), 3 * usual):
            yield value, remark, was, now


def _share_between_percentiles(described: Described, value: float) -> float:
    """To within 1%."""
    known = Quantiles.read(described, "values")
    if not known or value not in known.values:
        return 0.0
    return known.share_up_to(value) - known.share_up_to(math.nextafter(value, -math.inf))


def _constant_position(one: _Side, other: _Side) -> str | None:
    """A position of a dense vector that has become constant.

    In a vector of few values, such as a one-hot vector, that can happen by chance.
    """
    before, after = PositionMoments.read(one.described), PositionMoments.read(other.described)
    if not before or not after or len(before.counts) != len(after.counts) or one.shares or not all(before.deviations):
        return None
    described = one.described.num_stats
    if one.described.type != one.described.FLOAT or described.num_zeros > one.total / 10:
        return None
    places = [place for place, deviation in enumerate(after.deviations) if deviation == 0]
    more = f", as have {len(places) - 1:,} more" if places[1:] else ""
    return f"position {places[0]} has become constant{more}" if places else None


def _is_beyond_chance(was: float, first: int, now: float, second: int) -> bool:
    """A likelihood-ratio test of two shares against one common share, which bounds the difference's probability."""
    pooled = (was * first + now * second) / (first + second)

    def divergence(share: float) -> float:
        return sum(own * math.log(own / both) for own, both in ((share, pooled), (1 - share, 1 - pooled)) if own > 0)

    return -(first * divergence(was) + second * divergence(now)) < _LOG_CHANCE
