"""What holds between features: how closely they go together, which is greater, and what each segment is like."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.drift.methods.distributions import percentiles
from shardwise.drift.methods.series import FigureSeries, departures
from shardwise.drift.methods.shares import missing as missing_shares
from shardwise.drift.suspects import Suspects
from shardwise.drift.timeline import Deviation, Floats, Timeline, Wording
from shardwise.records.columns import FeatureId
from shardwise.summary.patterns import Patterns
from shardwise.thresholds import MIN_NIGHTS
from shardwise.wording import percent


class Relations:
    """Every night's tables, laid out as tonight's are. `timelines` has the features that are to be judged."""

    def __init__(
        self, nights: Sequence[Patterns], days: Sequence[int], timelines: Mapping[FeatureId, Timeline]
    ) -> None:
        self._nights, self._tonight, self._days = nights, nights[-1], np.array(days)
        self._timelines = {
            at: own for at, name in enumerate(nights[-1].names) if (own := timelines.get(FeatureId(name)))
        }

    @cached_property
    def _tables(self) -> dict[str, Floats]:
        tonight = self._tonight
        tables = {name: np.full((len(self._nights), *each.shape), np.nan) for name, each in tonight.tables.items()}
        for place, night in enumerate(self._nights):
            names, segments = _shared(tonight.names, night.names), _shared(tonight.segments, night.segments)
            for name, table in night.tables.items():
                rows = segments if name in ("missing", "scale") else names
                tables[name][place][np.ix_(rows[0], names[0])] = table[np.ix_(rows[1], names[1])]
        return tables

    def deviations(self) -> Iterator[tuple[FeatureId, Deviation]]:
        for at, timeline in self._timelines.items():
            places = self._days.searchsorted(timeline.days)
            if sum(bool(self._nights[place].names) for place in places) <= MIN_NIGHTS:
                continue
            own = {name: table[places, :, at] for name, table in self._tables.items()}
            tests = (
                self._in_segments(timeline, own["missing"], own["scale"]),
                self._missing_alone(timeline, self._tables["alone"][places, at]),
                self._filled(timeline, own["alone"]),
                self._broken_ties(timeline, own["strengths"], own["greater"]),
            )
            yield from ((timeline.feature, each) for test in tests for each in test)

    def _broken_ties(self, timeline: Timeline, strengths: Floats, greater: Floats) -> Iterator[Deviation]:
        """Weather loosens one tie. A shuffled or misjoined column loses them all, or one that was all but exact."""
        usual, tonight = _quantile(strengths[:-1], thresholds.NEARLY_ALWAYS), strengths[-1]
        noise = 1 / math.sqrt(self._tonight.rows)
        is_adrift = not (tonight > thresholds.CHANCE_TIE * noise).any()
        is_tied = (usual > (thresholds.TIE if is_adrift else thresholds.EXACT_TIE)) & (
            tonight < usual * thresholds.BROKEN_TIE
        )
        for other in sorted(self._timelines.keys() & set(np.flatnonzero(is_tied)), key=lambda at: -usual[at])[:3]:
            partner = self._timelines[other]
            wording = Wording(
                f"association with {partner.name}",
                f"The association of {timeline.name} with {partner.name}, from 0 to 1, is",
                "size",
            )
            values = strengths[:, other]
            series = FigureSeries(timeline, wording, values.round(2), values, noise / 2, thresholds.ASSOCIATION, -1)
            if found := [each._replace(partner=partner.feature, is_tie=not is_adrift) for each in departures(series)]:
                yield from found
                break
        was_less = _quantile(1 - greater[:-1], 1 - thresholds.NEARLY_ALWAYS) < thresholds.ORDER_SHARE
        is_swapped = (
            was_less & (greater[-1] < thresholds.ORDER_SHARE) & (_quantile(strengths[:-1], 0.5) > thresholds.CLOSE_TIE)
        )
        for other in self._timelines.keys() & set(np.flatnonzero(is_swapped)):
            partner, shares = self._timelines[other], 1 - greater[:, other]
            wording = Wording(
                f"above {partner.name}",
                f"{timeline.name} is above {partner.name} in",
                "share",
                " of the records in which they differ",
            )
            series = FigureSeries(timeline, wording, shares, shares, noise / 2, thresholds.ORDER, 1)
            yield from (each._replace(partner=partner.feature) for each in departures(series))

    def _missing_alone(self, timeline: Timeline, alone: Floats) -> Iterator[Deviation]:
        """A cancelled order lacks several features at once. A fault takes one away without the others."""
        rows = np.array([timeline.patterns[date].rows for date in timeline.dates])
        lacking = rows * (1 - timeline.each(lambda night: night.present) / timeline.records)
        if (
            not timeline.current.present
            or lacking[:-1].sum() < thresholds.JOINT_ABSENCES
            or not np.median(lacking[:-1])
        ):
            return
        accepted = timeline.are_accepted[:-1]
        is_broken = (np.nansum(alone[:-1][~accepted], 0) == 0) & ~(alone[:-1][accepted] > alone[-1] / 2).any(0)
        is_broken &= alone[-1] >= max(thresholds.DUE_RECORDS, lacking[-1] / 4)
        is_broken &= np.count_nonzero(alone[:-1] == 0, 0) >= MIN_NIGHTS
        for other in sorted(self._timelines.keys() & set(np.flatnonzero(is_broken)))[:1]:
            name, shares = self._timelines[other].name, alone[:, other] / np.maximum(rows, 1)
            wording = Wording(
                f"missing beside {name}",
                f"{timeline.name} is missing although {name} is there in",
                "share",
                " of records",
            )
            known = np.flatnonzero(~np.isnan(shares))
            found, suspects = (
                timeline.at(known).change(wording, shares[known]),
                Suspects(timeline.feature.name, "missing"),
            )
            yield found._replace(suspects=suspects, partner=self._timelines[other].feature, is_tie=True)

    def _filled(self, timeline: Timeline, alone: Floats) -> Iterator[Deviation]:
        """It always had the nulls of another feature, and now has none although that one does."""
        lacking = np.subtract(timeline.records, timeline.each(lambda night: night.present))
        if lacking[-1] or not lacking[:-1].all():
            return
        is_broken = (np.nansum(alone[:-1], 0) == 0) & (alone[-1] >= thresholds.FILLED_RECORDS)
        for other in sorted(self._timelines.keys() & set(np.flatnonzero(is_broken))):
            partner = self._timelines[other]
            if sum(partner.records[:-1]) - sum(each.present for each in partner.earlier) >= thresholds.JOINT_ABSENCES:
                words, figure = timeline.change(*missing_shares(timeline))[:2]
                yield Deviation(
                    f"{words} It was always missing where {partner.name} is, so its nulls seem to have been filled.",
                    figure,
                )
                return

    def _in_segments(self, timeline: Timeline, missing: Floats, scale: Floats) -> Iterator[Deviation]:
        tonight, name = self._tonight, timeline.feature.name
        sizes, absent = np.array(tonight.sizes), "NaN in or missing" if timeline.current.nans else "missing"
        usual = _quantile(missing[:-1], 0.5)
        for at in np.flatnonzero(
            (missing[-1] == 1) & (usual < thresholds.MAJORITY) & (sizes >= thresholds.DUE_RECORDS)
        ):
            peers = np.array([each[0] == tonight.segments[at][0] for each in tonight.segments]) & (
                usual < thresholds.MAJORITY
            )
            if np.average(missing[-1, peers], weights=sizes[peers]) > 1 - thresholds.VERY_RARE:
                continue  # It is not this segment's doing.
            worst = np.nan_to_num(missing[:-1, peers][~timeline.are_accepted[:-1]]).max(1, initial=0)
            has_outages = not len(worst) or np.quantile(worst, 1 - thresholds.NEARLY_ALWAYS) > thresholds.SEGMENT_GAPS
            where = self._where(timeline, at)
            wording = Wording(
                f"missing {where}", f"{timeline.name} is {absent} from", "share", f" of the records {where}"
            )
            series = FigureSeries(timeline, wording, missing[:, at], missing[:, at], 0, thresholds.SEGMENT_MISSING, 1)
            for found in departures(replace(series, suspects=Suspects(name, "missing", (), tonight.segments[at]))):
                yield found._replace(
                    excess=thresholds.NOTE_EXCESS if has_outages else found.excess, segment_rows=sizes[at]
                )
        offs = np.abs(scale[-1] - _quantile(scale[:-1], 0.5))
        is_off = offs > thresholds.SEGMENT_SCALE.least * thresholds.NOTE_EXCESS
        is_off &= ~(np.abs(scale[:-1] - scale[-1]) < thresholds.SEGMENT_SCALE.least / 2).any(
            0
        )  # It may have two modes.
        for at in np.flatnonzero(is_off & _is_out_of_range(timeline, scale[-1])) if is_off.any() else ():
            where = self._where(timeline, at)
            wording = Wording(
                f"relative size {where}",
                f"The median of {timeline.name} {where} is",
                "size",
                " times that of all records",
            )
            margin, suspects = thresholds.SEGMENT_SCALE, Suspects(name, "present", (), tonight.segments[at])
            series = FigureSeries(
                timeline, wording, np.exp(scale[:, at]), scale[:, at], 1 / math.sqrt(sizes[at]), margin
            )
            yield from (each._replace(suspects=suspects, segment_rows=sizes[at]) for each in departures(series))

    def _where(self, timeline: Timeline, at: int) -> str:
        name, value = self._tonight.segments[at]
        by = self._timelines.get(self._tonight.names.index(name))
        share = percent(self._tonight.sizes[at] / self._tonight.rows)
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        return f"where {by.name} is {by.label(value)}" if by else f"in one segment of {share}"

    def are_close(self, one: FeatureId, other: FeatureId) -> bool:
        """Whether the two usually go together so closely that one cause moves both."""
        names = self._tonight.names
        if one.name not in names or other.name not in names:
            return False
        strengths = self._tables["strengths"][:-1, names.index(one.name), names.index(other.name), None]
        return bool(_quantile(strengths, 0.5)[0] > thresholds.CLOSE_TIE)


def _is_out_of_range(timeline: Timeline, scales: Floats) -> NDArray[np.bool_]:
    """Whether each segment's median magnitude is beyond the 1st to 99th percentiles of every earlier night."""
    numbers = percentiles([each.numbers for each in timeline.summaries])
    sizes = np.abs(numbers)
    if not timeline.current.numbers or not sizes[-1].any() or not sizes[:-1].any():
        return np.zeros(len(scales), bool)
    medians, known = np.exp(scales) * np.median(sizes[-1][sizes[-1] > 0]), sizes[:-1][sizes[:-1] > 0]
    return np.asarray(
        (medians < known.min() / 2 * (numbers.min() >= 0 or numbers.max() <= 0)) | (medians > known.max())
    )


def _shared(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> tuple[list[int], list[int]]:
    places = {each: place for place, each in enumerate(theirs)}
    found = [place for place, each in enumerate(ours) if each in places]
    return found, [places[ours[place]] for place in found]


def _quantile(nights: Floats, share: float) -> Floats:
    """For each column, over the nights that tell. It is NaN unless enough of them do."""
    counts = np.count_nonzero(~np.isnan(nights), 0)
    places = np.round(share * np.maximum(counts - 1, 0)).astype(int)
    return np.where(counts >= MIN_NIGHTS, np.sort(nights, 0)[places, np.arange(nights.shape[1])], np.nan)
