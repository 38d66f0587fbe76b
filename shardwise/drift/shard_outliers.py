"""Whether a shard's values are unlike those of its peers: a fixed sample of the shards of its split."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.records.columns import FeatureId
from shardwise.state.dataset import MIN_PEER_RECORDS, Peers
from shardwise.state.histograms import FINE_BUCKETS, Histograms, aligned

# "unjudged" is for a shard that has other values where all the peers have the same single value.
Oddity = Literal["zeros", "constant", "larger", "smaller", "different", "unjudged"]
NormState = Literal["settled", "scattered", "partitioned"]

_NAMES_AT_ONCE = 600  # Each takes 86 kB while it is worked on.


class PeerNorm:
    """What is usual for each feature: the pooled histogram of those peers that are most like the median one."""

    def __init__(self, peers: Sequence[Histograms], shards: int) -> None:
        well_held = Counter(name for peer in peers for name in compress(peer.names, peer.records >= MIN_PEER_RECORDS))
        self._names = sorted(name for name, holders in well_held.items() if holders >= thresholds.MIN_PEERS)
        starts = range(0, len(self._names) + 1, _NAMES_AT_ONCE)
        blocks = [_usual(aligned(peers, self._names[start : start + _NAMES_AT_ONCE])) for start in starts]
        self._usual, self._scatter, self._low, self._high, self._is_comparable, self._is_uniform = map(
            np.concatenate, zip(*blocks, strict=True)
        )
        self._surprise = math.log(max(shards * len(self._names), 1) / thresholds.ODD_SHARD_FALSE_ALARMS)
        # The mean and the tail of the distance that a sample of one record gives. Its values may all move together.
        self._chance = _half_sum(np.sqrt(self._usual * (1 - self._usual))) + math.sqrt(self._surprise / 2)
        self._least_far = np.maximum(thresholds.ODD_SHARD_DISTANCE, thresholds.ODD_SHARD_SCATTER * self._scatter)
        self._least_stuck = np.maximum(
            thresholds.CONSTANT_SHARD_DISTANCE, thresholds.CONSTANT_SHARD_SCATTER * self._scatter
        )

    def features(self) -> Iterator[tuple[FeatureId, NormState]]:
        """Those that enough peers hold, each with whether a shard can be judged by it."""
        is_scattered = self._is_comparable & (
            thresholds.ODD_SHARD_SCATTER * self._scatter > thresholds.MAX_SHARD_DISTANCE
        )
        for name, scattered, settled in zip(
            self._names, is_scattered, self._is_comparable | self._is_uniform, strict=True
        ):
            yield FeatureId.from_wire(*name), "scattered" if scattered else "settled" if settled else "partitioned"

    def oddities(self, shard: Histograms) -> Iterator[tuple[FeatureId, Oddity]]:
        if shard.names != self._names:
            stacked = aligned([shard], self._names)
            shard = Histograms(self._names, stacked.counts[0], stacked.bounds[0], stacked.records[0])
        _, counts, bounds, records = shard
        sample = np.maximum(records, 1)
        distance = _distance(_shares(counts), self._usual)
        is_far = distance > np.maximum(self._least_far, self._chance / np.sqrt(sample))
        is_stuck = (
            (bounds[:, 0] == bounds[:, 1])
            & (distance > self._least_stuck)
            & (sample * distance > thresholds.CONSTANT_SHARD_EVIDENCE * self._surprise)
        )
        has_values = counts.any(-1)
        is_judged = self._is_comparable & (records >= MIN_PEER_RECORDS) & has_values
        for row in (is_judged & (is_far | is_stuck)).nonzero()[0]:
            yield FeatureId.from_wire(*self._names[row]), self._describe(row, *bounds[row])
        departs = (bounds != self._low[:, None]).any(-1) & has_values
        for row in (self._is_uniform & departs).nonzero()[0]:
            yield FeatureId.from_wire(*self._names[row]), "unjudged"

    def _describe(self, row: int, low: float, high: float) -> Oddity:
        if low == high:
            return "zeros" if low == 0 else "constant"
        size, usual = max(abs(low), abs(high)), max(abs(self._low[row]), abs(self._high[row]))
        factor = thresholds.MUCH_LARGER
        return "larger" if size > factor * usual else "smaller" if factor * size < usual else "different"


@lru_cache(maxsize=8)
def norm_of(peers: Peers, shards: int) -> PeerNorm:
    """Each step that runs the checks asks for it, and on wide data it takes half a second."""
    return PeerNorm([histograms.unpack() for histograms in peers], shards)


def _usual(peers: Histograms) -> tuple[NDArray[Any], ...]:
    """For each name: the usual shares, the peers' distance from them, their bounds, whether they are alike,
    and whether they all have the same single value.
    """
    _, counts, bounds, records = peers
    counted = (records >= MIN_PEER_RECORDS) & (counts.sum(-1) > 0)
    shares = np.where(counted[..., None], _shares(counts), np.nan).astype(np.float32)
    to_median = _distance(shares, _median(shares))
    is_core = to_median <= _quantile(to_median, thresholds.SOUND_PEERS)
    usual = _shares((counts * is_core[..., None]).sum(0))
    lows, highs = np.moveaxis(np.where(counted[..., None], bounds, np.nan), -1, 0)
    low, high = _median(lows), _median(highs)
    # Shards of data that is sorted or partitioned by a feature each have a range of their own, or one value.
    overlapping = ((lows < high) & (highs > low) & (lows < highs)).sum(0)
    is_comparable = (counted.sum(0) >= thresholds.MIN_PEERS) & (overlapping > thresholds.MAJORITY * counted.sum(0))
    is_uniform = (~counted | ((lows == low) & (highs == low))).all(0)
    return usual, _quantile(_distance(shares, usual), thresholds.SOUND_PEERS), low, high, is_comparable, is_uniform


def _shares(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.divide(counts, np.maximum(counts[..., :FINE_BUCKETS].sum(-1, keepdims=True), 1), dtype=np.float64)


def _distance(shares: NDArray[Any], other: NDArray[Any]) -> NDArray[np.float64]:
    """Total variation. Either set of buckets can only understate it."""
    return _half_sum(np.abs(shares - other))


def _half_sum(terms: NDArray[Any]) -> NDArray[np.float64]:
    """Over the fine buckets or the wide ones, whichever gives more."""
    return np.asarray(np.maximum(terms[..., :FINE_BUCKETS].sum(-1), terms[..., FINE_BUCKETS:].sum(-1)) / 2)


def _quantile(values: NDArray[Any], share: float) -> NDArray[np.float64]:
    """Over the peers that have a value. NumPy's own nanquantile loops in Python."""
    place = np.maximum(np.ceil(share * np.isfinite(values).sum(0, keepdims=True)).astype(np.int64) - 1, 0)
    return np.asarray(np.take_along_axis(np.sort(values, 0), place, 0)[0])


def _median(values: NDArray[Any]) -> NDArray[np.float64]:
    return _quantile(values, 0.5)
