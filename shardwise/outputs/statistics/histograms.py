"""TFDV's two kinds of histogram, drawn from a sketch's points."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.summary.quantiles import Points

BUCKETS = 10  # TFDV's default.

# A Histogram.Bucket on the wire, as one of Histogram.buckets: every tag and the length take a byte each.
_BUCKET = np.dtype(
    [("heading", "S3"), ("low", "<f8"), ("high_tag", "S1"), ("high", "<f8"), ("count_tag", "S1"), ("count", "<f8")]
)
_EMPTY_BUCKET = np.array((b"\x1a\x1b\x09", 0, b"\x11", 0, b"\x21", 0), _BUCKET)


def add_buckets(histogram: statistics_pb2.Histogram, lows: ArrayLike, highs: ArrayLike, counts: ArrayLike) -> None:
    """Through the wire format, which for a thousand buckets is twenty times as fast as adding each."""
    counts = np.asarray(counts, np.float64)
    buckets = np.frombuffer(bytearray(_EMPTY_BUCKET.tobytes() * len(counts)), _BUCKET)
    buckets["low"], buckets["high"], buckets["count"] = lows, highs, counts
    histogram.MergeFromString(buckets.tobytes())


def draw_deciles(histogram: statistics_pb2.Histogram, points: Points) -> None:
    """A value that fills several buckets is shared out among them, as TFDV does."""
    edges, cumulative = points.quantiles(BUCKETS)
    highs = edges[1:]
    ending_at = Counter(highs)
    gained = _weight_since_previous(edges, cumulative)
    counts = [gained[high] / ending_at[high] for high in highs]
    if highs[0] != edges[0]:
        counts[0] += gained[edges[0]]
    histogram.type = histogram.QUANTILES
    add_buckets(histogram, edges[:-1], highs, counts)


def draw_equal_widths(histogram: statistics_pb2.Histogram, points: Points) -> None:
    """A value on an edge is in the bucket below. Each infinity has a bucket of its own."""
    is_finite = np.isfinite(points.values)
    values, weights = points.values[is_finite].astype(np.float64), points.weights[is_finite]
    if points.values[0] == -math.inf:
        add_buckets(histogram, -math.inf, -math.inf, points.weights[:1])
    if len(values):
        count = BUCKETS if values[0] < values[-1] else 1
        edges = np.linspace(values[0], values[-1], count + 1)
        add_buckets(histogram, edges[:-1], edges[1:], np.bincount(edges[1:-1].searchsorted(values), weights, count))
    if points.values[-1] == math.inf:
        add_buckets(histogram, math.inf, math.inf, points.weights[-1:])


def _weight_since_previous(edges: Sequence[float], cumulative: Sequence[float]) -> dict[float, float]:
    gained: dict[float, float] = {}
    for edge, below, up_to in zip(edges, [0.0, *cumulative], cumulative, strict=False):
        gained.setdefault(edge, up_to - below)
    return gained
