"""Compares each feature of a split with a reference. Features that came, went or changed kind are schema-change's."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from shardwise import thresholds
from shardwise.config import CheckSettings, Config
from shardwise.config.comparing import DriftSettings, FeatureThresholds
from shardwise.config.section import matches
from shardwise.drift.methods import counts, distances, distributions, invariants, movement, shares, spikes
from shardwise.drift.methods.distances import Distance
from shardwise.drift.methods.series import FigureSeries, changes
from shardwise.drift.reference import DatedSummary, DriftReference
from shardwise.drift.timeline import Deviation, Timeline
from shardwise.drift.withheld import coarsened
from shardwise.records.columns import FeatureId
from shardwise.summary.feature import FeatureSummary
from shardwise.summary.roles import Role, given_role
from shardwise.thresholds import MIN_NIGHTS, MIN_RECORDS
from shardwise.withholding import Withheld
from shardwise.wording import printable

_MAX_DEVIATIONS = 3  # That one finding tells.
_RECENT_RUNS = 7  # A feature that none of these has is forgotten.
_ABSENT = FeatureSummary()
_TOO_FEW = f"one side has it in fewer than {MIN_RECORDS} records"
_MOVING = {
    "calendar": "its value follows the date, so it is only checked for continuing to do so",
    "time": "its values look like timestamps, so they are only checked for stops, jumps and spikes",
    "id": "its values look like ids, so they are only checked for stops, jumps and spikes",
}


@dataclass(frozen=True)
class SplitComparison:
    deviations: dict[FeatureId, list[Deviation]] = field(default_factory=dict)
    omitted: list[tuple[FeatureId, str]] = field(default_factory=list)  # Wholly or in part, with the reason.
    distances: list[Distance] = field(default_factory=list)  # Every one that was measured.


def compare(
    current: DatedSummary,
    reference: DriftReference,
    config: Config,
    code: str = "drift",
    by_schema: frozenset[FeatureId] = frozenset(),
    features_in_audit: int = 0,
) -> SplitComparison:
    """`code` is the check whose `ignore` applies. The schema's comparators judge the values of `by_schema`.

    The false alarms of a night are shared among `features_in_audit`, which counts those of all its splits.
    """
    ignore = config.checks.get(code, CheckSettings()).ignore
    runs = [current, *reference.runs[-_RECENT_RUNS:]]
    features = sorted({feature for run in runs for feature in run.summary.features})
    false_alarms = thresholds.NIGHT_FALSE_ALARMS / max(features_in_audit, len(features), 1)
    found: dict[FeatureId, list[Deviation]] = defaultdict(list)
    omitted: list[tuple[FeatureId, str]] = []
    measured: list[Distance] = []
    for feature in features:
        if matches(feature.name, ignore):
            omitted.append((feature, "the config ignores it"))
            continue
        own = config.drift.features.get(feature.name, FeatureThresholds())
        timeline = _timeline(feature, reference.runs_for(feature), current, reference, config)
        whole = _timeline(feature, reference.runs, current, reference, config)
        values, reason = _values_to_judge(
            timeline, whole, is_forced=own.values is not None and not reference.is_history
        )
        if reason and not (values and feature in by_schema):
            omitted.append((feature, reason))
        if reference.is_history:
            found[feature] += _against_nights(values, false_alarms) if values else []
            found[feature] += _presence_against_nights(timeline, false_alarms)
            continue
        measured += distances.of_presence(timeline, config.drift, own)
        if values and (own.values is not None or feature not in by_schema):
            measured += () if values.movement else distances.of_values(values, config.drift, own)
            found[feature] += _against_one_run(values, config.drift) if own.values is None else []

    measured = distances.above_noise(measured)
    exceeded = [each for each in measured if each.is_exceeded]
    found |= {each.feature: [] for each in exceeded if each.aspect == "values"}  # The other tests would repeat it.
    for distance in exceeded:
        found[distance.feature].append(distance.deviation)
    return SplitComparison({key: each[:_MAX_DEVIATIONS] for key, each in found.items() if each}, omitted, measured)


def _timeline(
    feature: FeatureId,
    earlier: Sequence[DatedSummary],
    current: DatedSummary,
    reference: DriftReference,
    config: Config,
) -> Timeline:
    runs = [*(run for run in earlier if run.summary.features), current]
    summaries = [run.summary.features.get(feature, _ABSENT) for run in runs]
    return Timeline(
        printable(feature.name[:200]),
        [run.date for run in runs],
        [run.summary.records for run in runs],
        summaries,
        feature,
        shows_values=not Withheld.of(config).hides(feature) and not summaries[0].is_withheld,
        reference=reference.name,
        role=_role(feature, earlier, current, config),
    )


def _role(feature: FeatureId, earlier: Sequence[DatedSummary], current: DatedSummary, config: Config) -> Role:
    """The reference's, so that a fault cannot change the role by which it is judged. The config comes first."""
    stored = [run.roles[feature] for run in earlier if feature in run.roles]
    return given_role(feature, config) or (
        statistics.mode(stored) if stored else current.roles.get(feature, "quantity")
    )


def _values_to_judge(timeline: Timeline, whole: Timeline, is_forced: bool) -> tuple[Timeline | None, str | None]:
    """The runs whose values can be compared, and why if that is only in part or not at all.

    `whole` reaches back before any acceptance. `is_forced` says that the user gave the values a threshold.
    """
    current = timeline.current

    def has_values(summary: FeatureSummary) -> bool:
        return summary.present >= MIN_RECORDS and summary.total > 0 and summary.kind == current.kind

    if not (values := timeline.where(has_values)):
        return None, _why_without_values(timeline)
    moves = None if is_forced else movement.movement_of(whole.where(has_values) or values)
    values = replace(values, movement=moves)
    if values.earlier[0].is_withheld:
        values = replace(values, summaries=coarsened(*values.summaries))
    if values.is_learning and not whole.is_learning:
        return values, f"its values are known for under {MIN_NIGHTS} nights, so only very large changes are found"
    if values.reference and any(each.is_blob for each in values.summaries):
        return None, "its values are blobs"
    return values, _MOVING.get(moves or "")


def _why_without_values(timeline: Timeline) -> str | None:
    current, earlier = timeline.current, [each for each in timeline.earlier if each is not _ABSENT]
    if not timeline.reference and not current.present:
        return None  # Its absence is judged.
    if not earlier or current is _ABSENT:
        return "only one side has it"
    if not current.present or not any(each.present for each in earlier):
        return "on one side or both, its key never has a kind"
    if not current.kind:
        return "it has no statistics"
    if all(each.kinds[:1] != current.kinds[:1] for each in earlier):
        return "its kind differs between the two sides"
    if not any(each.kind for each in earlier):
        return f"it has no statistics in {timeline.reference or 'the history'}"
    is_few = min(each.present for each in (current, *earlier)) < MIN_RECORDS
    return _TOO_FEW if is_few else "one side has no values"


def _against_one_run(timeline: Timeline, settings: DriftSettings) -> list[Deviation]:
    """What hardly moves a distance. A raised threshold says that rates are meant to differ."""
    defaults, is_text = DriftSettings(), timeline.current.kind == "bytes"
    is_raised = settings.categories > defaults.categories if is_text else settings.numbers > defaults.numbers
    tests = (
        counts.missing_classes(timeline),
        counts.changed_shares(timeline, with_rates=not is_raised),
        counts.new_spikes(timeline),
        invariants.constant_positions(timeline),
    )
    return list(itertools.islice(itertools.chain(*tests), 1))


def _against_nights(timeline: Timeline, false_alarms: float) -> list[Deviation]:
    """The changes that the first test to fire finds. The other tests would mostly repeat them."""
    if timeline.movement == "calendar":
        return list(movement.calendar_changes(timeline))
    tests = (
        invariants.became_constant(timeline),
        invariants.constant_positions(timeline),
        movement.clock_changes(timeline) if timeline.movement else (),
        invariants.scale_jump(timeline),
        counts.missing_classes(timeline),
    )
    return next(filter(None, map(list, tests)), []) or _first_changes(_value_series(timeline), false_alarms)


def _value_series(timeline: Timeline) -> Iterator[FigureSeries]:
    if timeline.is_learning:
        return
    if timeline.is_categorical:
        yield from shares.category_series(timeline)
    yield from spikes.spike_series(timeline, is_moving=bool(timeline.movement))
    if timeline.movement:
        return
    if not timeline.is_categorical:
        is_quantity = timeline.current.numbers and len(timeline.earlier[-1].counts) > thresholds.FEW_NUMBERS
        kinds = [shares.category_series(timeline), distributions.number_series(timeline)]
        yield from itertools.chain(*(reversed(kinds) if is_quantity else kinds))
    yield from distributions.position_series(timeline)
    yield from distributions.string_size_series(timeline)


def _presence_against_nights(timeline: Timeline, false_alarms: float) -> list[Deviation]:
    """Missing rates, blanks and lengths. What was in every record, or has gone, is left to schema-change."""
    if not any(each.present for each in timeline.earlier):
        return []
    was_always_there = all(
        each.present == count for each, count in zip(timeline.earlier, timeline.records, strict=False)
    )
    has_gone = not timeline.current.present and all(each.present >= MIN_RECORDS for each in timeline.earlier)
    with_missing = not was_always_there and not has_gone
    if timeline.is_learning:
        return list(invariants.blank_jumps(timeline, with_missing))
    series = [*([shares.missing_series(timeline)] if with_missing else []), *shares.blank_series(timeline)]
    blanks = [change for each in series for change in changes(each, false_alarms)]
    if not blanks and (sized := timeline.where(lambda summary: summary.present >= MIN_RECORDS)):
        return _first_changes(distributions.size_series(sized), false_alarms)
    return blanks


def _first_changes(series: Iterator[FigureSeries], false_alarms: float) -> list[Deviation]:
    return next(filter(None, (changes(each, false_alarms) for each in series)), [])
