"""One feature over the runs of a reference and the current one, and how its changes are put into words."""

import datetime
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.drift.suspects import Suspects
from shardwise.outputs.stored.finding import Figure
from shardwise.records.columns import FeatureId
from shardwise.summary.feature import FeatureSummary, Value
from shardwise.summary.patterns import Patterns, ValueFormat
from shardwise.summary.roles import Role
from shardwise.thresholds import MIN_NIGHTS
from shardwise.wording import counted, label, number, percent

SHOWN_NIGHTS = 21

Floats: TypeAlias = NDArray[np.float64]
Unit: TypeAlias = Literal["share", "size", "value"]  # A `value` is from the data, and so is not always shown.
Movement: TypeAlias = Literal["calendar", "time", "id"]  # Why a feature has other values in every run.


class Deviation(NamedTuple):
    words: str  # Whole sentences.
    figure: Figure | None = None
    excess: float = 1.0  # The change as a multiple of the least that fails.
    suspects: Suspects | None = None
    partner: FeatureId | None = None  # The other feature, if a relation has broken.
    is_tie: bool = False  # Whether the partner could as well be at fault.
    lost_share: float = 0.0  # The usual share of a category that has gone.
    segment_rows: int = 0  # Of the sample, if the change is within one segment.

    @property
    def fails(self) -> bool:
        """Otherwise the figure has merely moved, which is a note."""
        return self.excess >= 1


class Wording(NamedTuple):
    name: str  # Of the figure, in report.json.
    sentence: str  # Up to the figure.
    unit: Unit
    ending: str = ""


@dataclass(frozen=True)
class Timeline:
    """The current run is last in each sequence. A split's volume has a timeline without summaries."""

    name: str
    dates: Sequence[datetime.date]
    records: Sequence[int]
    summaries: Sequence[FeatureSummary] = ()
    feature: FeatureId = FeatureId("")  # noqa: RUF009
    shows_values: bool = True
    reference: str = ""  # The name of the one earlier run, if that is not a night.
    role: Role = "quantity"  # In the reference.
    movement: Movement | None = None
    patterns: Mapping[datetime.date, Patterns] = field(default_factory=dict)
    accepted: frozenset[datetime.date] = frozenset()  # The nights on which it failed, and was accepted.
    is_failing: bool = False  # Whether it failed on the last night.

    @cached_property
    def days(self) -> NDArray[np.int64]:
        return np.array([date.toordinal() for date in self.dates])

    @cached_property
    def are_accepted(self) -> NDArray[np.bool_]:
        return np.array([date in self.accepted for date in self.dates])

    @cached_property
    def formats(self) -> list[ValueFormat | None]:
        nights = (self.patterns[date].formats for date in self.dates)
        return [None if self.feature.is_list else night.get(self.feature.name) for night in nights]

    @property
    def is_categorical(self) -> bool:
        """Whether its numbers, if it has numbers, name classes, so that their order means nothing."""
        before = self.summaries[0]
        if self.role == "label":  # It may also be a quantity to predict.
            return before.kind != "float" and 0 < len(before.counts) <= before.total * thresholds.CATEGORY_VARIETY
        return self.role == "category"

    @property
    def current(self) -> FeatureSummary:
        return self.summaries[-1]

    @property
    def earlier(self) -> Sequence[FeatureSummary]:
        return self.summaries[:-1]

    @property
    def is_learning(self) -> bool:
        return len(self.dates) <= MIN_NIGHTS

    @property
    def noun(self) -> str:
        """What the feature's shares are shares of."""
        return "records" if all(night.total + night.nans == night.present for night in self.summaries) else "values"

    def where(self, holds: Callable[[FeatureSummary], object]) -> "Timeline | None":
        """The runs of which this holds. None unless they include the current one and one before."""
        kept = [place for place, night in enumerate(self.summaries) if holds(night)]
        if len(kept) < 2 or kept[-1] != len(self.summaries) - 1:
            return None
        return self if len(kept) == len(self.dates) else self.at(kept)

    def at(self, places: Iterable[int]) -> "Timeline":
        kept = list(places)
        dates, records = [self.dates[place] for place in kept], [self.records[place] for place in kept]
        summaries = [self.summaries[place] for place in kept if self.summaries]
        return replace(self, dates=dates, records=records, summaries=summaries)

    def each(self, figure: Callable[[FeatureSummary], float]) -> Floats:
        return np.array([figure(night) for night in self.summaries], float)

    def label(self, value: Value | None) -> str:
        return label(value) if self.shows_values and value is not None else "one value"

    def share_of(self, value: Value | None, remark: str = "") -> Wording:
        name = self.label(value)
        return Wording(f"share of {name}", f"{self.name} is {name}{remark} in", "share", f" of {self.noun}")

    def change(
        self, wording: Wording, figures: Floats, *, recent: int = 1, is_weekly: bool = False, is_selection: bool = False
    ) -> Deviation:
        """The current figure against its range before the `recent` nights."""
        places, nights = self._like_tonight(len(self.dates) - recent, is_weekly)
        since = self.dates[-recent]
        period = f"on the last {nights}" if recent == 1 else f"on the {nights} before {since}"
        period = "on the night before" if len(self.dates) == 2 else period
        period = f"on the {counted(len(places), 'night')} nearest to that" if is_selection else period
        period = f"in {self.reference}" if self.reference else period
        ending = "" if recent == 1 else " It has been moving that way since about then."
        if wording.unit == "value" and not self.shows_values:
            return Deviation(f"{wording.sentence} not what it was {period}.{ending}")
        value, low, high = float(figures[-1]), float(figures[places].min()), float(figures[places].max())
        tonight, *ends = _written([value, low, high], wording.unit)
        words = f"{wording.sentence} {tonight}{wording.ending}; {period}, {' to '.join(dict.fromkeys(ends))}.{ending}"
        figure = Figure(name=wording.name, value=value, usual_low=low, usual_high=high, nights=len(places), since=since)
        return Deviation(words, None if self.reference else figure)

    def _like_tonight(self, count: int, is_weekly: bool) -> tuple[list[int], str]:
        places = list(range(count))
        same = [place for place in places if self.dates[place].weekday() == self.dates[-1].weekday()]
        if is_weekly and len(same) > 1:
            return same[-4:], counted(len(same[-4:]), f"{self.dates[-1]:%A}")
        return places[-SHOWN_NIGHTS:], counted(min(count, SHOWN_NIGHTS), "night")


def _written(figures: list[float], unit: Unit) -> list[str]:
    written = list(map(percent if unit == "share" else number, figures))
    if unit != "share" and written[0] in written[1:] and figures[0] not in figures[1:]:
        return [number(figure, 8) for figure in figures]
    return written
