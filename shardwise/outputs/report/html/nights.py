"""Volume and each feature over the nights of the history, as the places of marks in small charts."""

import itertools
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shardwise.drift.history.chart_lines import ChartLine, chart_lines
from shardwise.drift.history.judged_night import JudgedNight
from shardwise.drift.history.night import Monitored, Night
from shardwise.outputs.report.html.gate import FailedNight, causes, day, failed_nights
from shardwise.outputs.report.html.text import as_time, shown
from shardwise.wording import number, percent

MAX_FEATURES = 120
MAX_NIGHTS = 60

WIDTH, HEIGHT, _MARGIN = 300, 72, 6  # As in the template.
_DULL_ROLES = ("calendar", "id", "group")  # Their levels say little, so they come last.


class NightMark(NamedTuple):
    x: float
    y: float
    style: str  # Empty for a night that passed.
    words: str


class NightChart(NamedTuple):
    title: str
    figure: str
    tonight: str
    usually: str
    has_changed: bool
    hides_change: bool  # Its subject failed tonight, on a figure that no chart has.
    band: str  # A path.
    line: str
    marks: list[NightMark]


class NightCharts(NamedTuple):
    charts: list[NightChart]
    failed: list[FailedNight]  # Before tonight.
    first: str
    last: str
    mondays: str  # A path.
    left_out: int  # Features.
    unfolded: int = 12  # Charts.


def night_charts(tonight: JudgedNight | None, shows_values: bool) -> NightCharts | None:
    """None until there are two nights. Volume comes first, and then the features that changed most lately."""
    if not tonight or not tonight.history.earlier.nights:
        return None
    nights, roles = [*tonight.history.earlier.nights, tonight.night], tonight.night.roles
    changed = {subject: place for place, night in enumerate(nights) for subject in night.changed}
    features = {Monitored.of(name, each) for name, split in tonight.night.splits.items() for each in split.features}
    features.update(subject for subject in changed if subject.feature)
    volumes = [Monitored(name, "volume") for name in sorted({name for night in nights for name in night.splits})]

    def rank(subject: Monitored) -> tuple[int, bool, Monitored]:
        return -changed.get(subject, -1), bool(subject.feature and roles.get(subject.feature) in _DULL_ROLES), subject

    charts = []
    for subject in [*volumes, *sorted(features, key=rank)[:MAX_FEATURES]]:
        lines = chart_lines(subject, nights, shows_values)
        hides_change = subject in tonight.night.changed and len(nights) - 1 not in lines[0].causes
        name = shown(subject.feature.name, 80) if subject.feature else "Volume"
        title = f"{name} in {shown(subject.split, 40)}" if len(volumes) > 1 else name
        charts += [_chart(title, subject, line, nights, hides_change) for line in lines]
    drawn = nights[-MAX_NIGHTS:]
    days = range(drawn[0].date.toordinal(), drawn[-1].date.toordinal() + 1)
    mondays = [each for each in days if each % 7 == 1] if len(days) <= 2 * MAX_NIGHTS else []
    return NightCharts(
        charts,
        failed_nights(drawn[:-1], shows_values),
        str(drawn[0].date),
        str(drawn[-1].date),
        "".join(f"M{_x(each, drawn):g} 0v{HEIGHT}" for each in mondays),
        max(len(features) - MAX_FEATURES, 0),
    )


def _x(ordinal: float, drawn: Sequence[Night]) -> float:
    first, last = drawn[0].date.toordinal(), drawn[-1].date.toordinal()
    return round(min(max(_MARGIN + (ordinal - first) / (last - first) * (WIDTH - 2 * _MARGIN), 0), WIDTH), 1)


def _chart(title: str, subject: Monitored, line: ChartLine, nights: Sequence[Night], hides_change: bool) -> NightChart:
    drawn, written = nights[-MAX_NIGHTS:], _writer(subject, line, nights)
    places = range(len(nights) - len(drawn), len(nights))
    known = [(place, value) for place in places if (value := line.values[place]) is not None]
    heights = [*(value for _, value in known), *(end for at in places if (band := line.bands[at]) for end in band[:2])]
    low, high = min(heights, default=0), max(heights, default=0)

    def x(place: int, days: float = 0) -> float:
        return _x(nights[place].date.toordinal() + days, drawn)

    def y(value: float) -> float:
        return round(_MARGIN + ((high - value) / (high - low) if high > low else 0.5) * (HEIGHT - 2 * _MARGIN), 1)

    def usually(place: int) -> str:
        if not (band := line.bands[place]):
            return ""
        ends = " to ".join(dict.fromkeys(map(written, band[:2])))
        return f"usually {ends}" + f" on {nights[place].date:%A}s" * band.is_weekly

    marks = []
    for place, value in known:
        style, remark = _verdict(nights[place], place in line.causes)
        words = ", ".join(filter(None, [written(value), usually(place) * (place in line.causes)]))
        marks.append(NightMark(x(place), y(value), style, f"{day(nights[place])}: {words}.{remark}"))
    steps = [(band, list(run)) for band, run in itertools.groupby(places, line.bands.__getitem__)]
    return NightChart(
        title,
        shown(line.name, 60),
        "none" if line.values[-1] is None else written(line.values[-1]),
        usually(places[-1]),
        places[-1] in line.causes and not nights[-1].accepted,
        hides_change,
        "".join(
            f"M{x(run[0], -0.5):g} {y(band.high) - 1:g}H{x(run[-1], 0.5):g}V{y(band.low) + 1:g}H{x(run[0], -0.5):g}z"
            for band, run in steps
            if band
        ),
        " ".join(f"{mark.x:g},{mark.y:g}" for mark in marks),
        marks,
    )


def _writer(subject: Monitored, line: ChartLine, nights: Sequence[Night]) -> Callable[[float], str]:
    known = [value for value in line.values if value is not None]
    is_time = subject.feature and any(night.roles.get(subject.feature) == "time" for night in nights)
    if is_time and known and line.unit == "value":
        usual = statistics.median_low(known)
        return lambda value: as_time(value, usual) or number(value)
    return percent if line.unit == "share" else number


def _verdict(night: Night, is_cause: bool) -> tuple[str, str]:
    if night.accepted:
        return "accepted", " It failed, and was accepted."
    if is_cause:
        return "failed-here", " It failed on this."
    return ("failed", f" It failed on {causes(night)}.") if night.failed else ("", "")
