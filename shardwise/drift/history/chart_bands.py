"""The usual range that a chart draws behind each night, and whether a failed night's figure lies outside it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from shardwise import thresholds
from shardwise.drift.history.night import FailedFigure, Monitored, Night
from shardwise.drift.methods.series import WEEK, rhythm_of
from shardwise.drift.timeline import SHOWN_NIGHTS, Unit

Values: TypeAlias = Sequence[float | None]


class Band(NamedTuple):
    low: float
    high: float
    is_weekly: bool = False  # Whether it is the range of that day of the week.

    def distance(self, value: float) -> float:
        return max(self.low - value, value - self.high, 0)


@dataclass(frozen=True)
class Bands:
    subject: Monitored
    nights: Sequence[Night]
    learnt: Sequence[int]  # The places of the earlier nights on which the subject passed or was accepted.

    @cached_property
    def failures(self) -> list[int]:
        return [place for place, night in enumerate(self.nights) if self.subject in night.changed]

    def of(self, name: str, values: Values) -> list[Band | None]:
        """A night that failed has the range that it was held to. The others share that of the latest nights.

        Four nights make a thin range, so it follows the day of the week only for volume, or where the gate's did.
        """
        usual = self._before(len(values), values)
        numbers = np.array([values[place] for place in usual], float)
        days = np.array([self.nights[place].date.toordinal() for place in usual], np.int64)
        told = {place: self._told_band(name, values, place) for place in self.failures}
        is_weekly = any(each and each.is_weekly for each in told.values()) or (
            not self.subject.feature and rhythm_of(days, numbers).offsets.any()
        )
        only_rises = len(usual) >= WEEK and (np.diff(numbers) > 0).all()  # As a counter does, which has no range.

        def band(place: int) -> Band | None:
            earlier = self._before(place, values) if place in self.failures else usual
            shown = earlier if is_weekly else earlier[-SHOWN_NIGHTS:]
            if only_rises or not shown or place < shown[0]:
                return None
            return (self._weekly(values, shown, place) if is_weekly else None) or _range(values, shown)

        return [told.get(place) or band(place) for place in range(len(values))]

    def is_cause(self, name: str, unit: Unit, values: Values, place: int, band: Band | None) -> bool:
        """Whether the figure shows why that night failed. One that is merely a little off does not."""
        if (value := values[place]) is None or not band or not band.distance(value):
            return False
        is_told, oddity = self.rank(name, unit, values, place)
        return is_told or oddity >= thresholds.DRAWN_AS_CAUSE

    def rank(self, name: str, unit: Unit, values: Values, place: int) -> tuple[bool, float]:
        """Whether the night failed on this very figure, and how far it lies outside its range, in widths of that."""
        band = _range(values, self._before(place, values))
        if (value := values[place]) is None or not band:
            return False, 0.0
        width = max(band.high - band.low, abs(band.high) / 100, 1e-2 * (unit == "share"), 1e-30)
        widths = band.distance(value) / width
        if unit != "share" and 0 < value < band.low:  # However far it falls, it stays within a wide range's width.
            widths = max(widths, math.log(band.low / value) / math.log1p(width / band.low))
        return bool(self._told(name, values, place)), widths

    def _before(self, place: int, values: Values) -> list[int]:
        return [each for each in self.learnt if each < place and values[each] is not None][-4 * WEEK :]

    def _weekly(self, values: Values, earlier: Sequence[int], place: int) -> Band | None:
        weekday = self.nights[place].date.weekday()
        band = _range(values, [each for each in earlier if self.nights[each].date.weekday() == weekday])
        return band and band._replace(is_weekly=True)

    def _told_band(self, name: str, values: Values, place: int) -> Band | None:
        if not (told := self._told(name, values, place)):
            return None
        earlier, band = self._before(place, values), Band(told.low, told.high)
        weekly = self._weekly(values, earlier, place)
        is_weekly = weekly and np.allclose(band[:2], weekly[:2]) and band != _range(values, earlier[-SHOWN_NIGHTS:])
        return band._replace(is_weekly=bool(is_weekly))

    def _told(self, name: str, values: Values, place: int) -> FailedFigure | None:
        """The value must match too, since withheld categories share one name."""
        value = values[place]
        alike = (each for each in self.nights[place].figures if (each.subject, each.name) == (self.subject, name))
        return next(
            (each for each in alike if value is not None and math.isclose(each.value, value, rel_tol=0.01)), None
        )


def _range(values: Values, places: Sequence[int]) -> Band | None:
    known = [value for place in places if (value := values[place]) is not None]
    return Band(min(known), max(known)) if known else None
