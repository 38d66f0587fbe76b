"""Names for the figures that the scanner reads from a feature's sketches."""

import math
from typing import NamedTuple

from shardwise.scanner.statistics import Summary
from shardwise.summary.quantiles import Points


class LengthSketch(NamedTuple):
    packed: bytes
    lists: int
    total: int
    weighted_lists: float
    weighted_total: float

    @property
    def points(self) -> Points:
        return Points.unpack(self.packed)


class NumberSketch(NamedTuple):
    finite: Points
    is_exact: bool
    finite_mean: float
    squares: float
    finite_weight: float
    zeros: float
    nans: float
    negative_infinities: float
    positive_infinities: float

    @staticmethod
    def of(sketch: Summary, are_floats: bool, is_weighted: bool = False) -> "NumberSketch":
        figures = sketch.numbers(is_weighted, are_floats)
        return NumberSketch(Points.unpack(figures[0], are_floats), *figures[1:])

    @property
    def points(self) -> Points:
        return self.finite.with_infinities(self.negative_infinities, self.positive_infinities)

    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation of at least one number. With an infinity, there is no deviation."""
        if self.negative_infinities or self.positive_infinities:
            values = self.points.values
            return float(values[0]) + float(values[-1]), math.nan
        return self.finite_mean, math.sqrt(self.squares / self.finite_weight)
