"""TFDV's two kinds of histogram, drawn from a sketch's points."""

from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.scanner import drawing
from shardwise.summary.quantiles import Points

BUCKETS = 10  # TFDV's default.


def draw_deciles(histogram: statistics_pb2.Histogram, points: Points) -> None:
    histogram.type = histogram.QUANTILES
    histogram.MergeFromString(drawing.equal_shares(*points, BUCKETS))


def draw_equal_widths(histogram: statistics_pb2.Histogram, points: Points) -> None:
    histogram.MergeFromString(drawing.equal_widths(*points, BUCKETS))
