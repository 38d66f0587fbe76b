"""Volume and each feature over the nights of the history, as the places of marks in small charts."""

from collections.abc import Sequence
from typing import NamedTuple

from shardwise.drift.history.chart_lines import ChartLine, chart_lines
from shardwise.drift.history.judged_night import JudgedNight
from shardwise.drift.history.night import Monitored, Night
from shardwise.outputs.report.html.text import shown
from shardwise.wording import number, percent

MAX_FEATURES = 120
MAX_NIGHTS = 60

WIDTH, HEIGHT, _MARGIN = 300, 72, 6  # As in the template.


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
    band: tuple[float, float, float] | None  # The usual range's left, top and height.
    line: str
    marks: list[NightMark]


class NightCharts(NamedTuple):
    charts: list[NightChart]
    first: str
    last: str
    left_out: int  # Features.
    unfolded: int = 12  # Charts.


def night_charts(tonight: JudgedNight | None, shows_values: bool) -> NightCharts | None:
    """None until there are two nights. Volume comes first, and then the features that changed most lately."""
    if not tonight or not tonight.history.earlier.nights:
        return None
    nights = [*tonight.history.earlier.nights, tonight.night]
    changed = {subject: place for place, night in enumerate(nights) for subject in night.changed}
    features = {Monitored.of(name, each) for name, split in tonight.night.splits.items() for each in split.features}
    features.update(subject for subject in changed if subject.feature)
    volumes = [Monitored(name, "volume") for name in sorted({name for night in nights for name in night.splits})]
    subjects = [*volumes, *sorted(features, key=lambda each: (-changed.get(each, -1), each))[:MAX_FEATURES]]
    charts = [
        _chart(subject, line, nights, names_split=len(volumes) > 1)
        for subject in subjects
        for line in chart_lines(subject, nights, shows_values)
    ]
    first = nights[-MAX_NIGHTS:][0].date
    return NightCharts(charts, str(first), str(tonight.night.date), max(len(features) - MAX_FEATURES, 0))


def _chart(subject: Monitored, line: ChartLine, nights: Sequence[Night], names_split: bool) -> NightChart:
    written = percent if line.unit == "share" else number
    first = max(len(nights) - MAX_NIGHTS, 0)
    known = [(place, value) for place, value in enumerate(line.values) if value is not None and place >= first]
    heights = [*(value for _, value in known), *(line.range or ())]
    low, high = min(heights, default=0), max(heights, default=0)

    def x(place: int) -> float:
        share = max((nights[place].date - nights[first].date) / (nights[-1].date - nights[first].date), 0)
        return round(_MARGIN + share * (WIDTH - 2 * _MARGIN), 1)

    def y(value: float) -> float:
        return round(_MARGIN + ((high - value) / (high - low) if high > low else 0.5) * (HEIGHT - 2 * _MARGIN), 1)

    marks = []
    for place, value in known:
        style, remark = _verdict(nights[place], subject)
        marks.append(
            NightMark(x(place), y(value), style, f"{nights[place].date:%a %Y-%m-%d}: {written(value)}{remark}")
        )
    band, usually = None, ""
    if line.range:
        least, greatest = line.range
        band = (x(line.usual[0]), y(greatest) - 1, round(y(least) - y(greatest) + 2, 1))
        usually = " to ".join(dict.fromkeys(map(written, line.range)))
    name = shown(subject.feature.name, 80) if subject.feature else "Volume"
    return NightChart(
        f"{name} in {subject.split}" if names_split else name,
        shown(line.name, 60),
        "none" if line.values[-1] is None else written(line.values[-1]),
        usually,
        subject in nights[-1].changed and not nights[-1].accepted,
        band,
        " ".join(f"{mark.x:g},{mark.y:g}" for mark in marks),
        marks,
    )


def _verdict(night: Night, subject: Monitored) -> tuple[str, str]:
    if night.accepted:
        return "accepted", ", accepted"
    if subject in night.changed:
        return "failed-here", ", failed on this"
    return ("failed", ", failed on something else") if night.failed else ("", "")
