"""Compares each feature of a split with a reference. Features that came, went or changed kind are schema-change's."""

import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from shardwise.config import CheckSettings, Config
from shardwise.config.comparing import DriftSettings, FeatureThresholds
from shardwise.config.section import matches
from shardwise.drift.incidents import explained, incidents_of
from shardwise.drift.methods import counts, distances, invariants, movement
from shardwise.drift.methods.distances import Distance
from shardwise.drift.methods.nightly import against_nights
from shardwise.drift.methods.relations import Relations
from shardwise.drift.reference import DatedSummary, DriftReference
from shardwise.drift.timeline import Deviation, Timeline
from shardwise.drift.withheld import coarsened
from shardwise.records.columns import FeatureId
from shardwise.summary.feature import FeatureSummary
from shardwise.summary.patterns import RELATED_FEATURES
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
    incidents: list[list[FeatureId]] = field(default_factory=list)  # Against nights: those that failed, by cause.


def compare(
    current: DatedSummary,
    reference: DriftReference,
    config: Config,
    code: str = "drift",
    by_schema: frozenset[FeatureId] = frozenset(),
) -> SplitComparison:
    """`code` is the check whose `ignore` applies. The schema's comparators judge the values of `by_schema`."""
    ignore = config.checks.get(code, CheckSettings()).ignore
    runs = [current, *reference.runs[-_RECENT_RUNS:]]
    features = sorted({feature for run in runs for feature in run.summary.features})
    judged: dict[FeatureId, Timeline] = {}
    found: dict[FeatureId, list[Deviation]] = defaultdict(list)
    omitted: list[tuple[FeatureId, str]] = []
    measured: list[Distance] = []
    for feature in features:
        if matches(feature.name, ignore):
            omitted.append((feature, "the config ignores it"))
            continue
        own = config.drift.features.get(feature.name, FeatureThresholds())
        timeline = _timeline(feature, reference.runs_for(feature), current, reference, config)
        values, reason = _values_to_judge(timeline, is_forced=own.values is not None and not reference.is_history)
        if values and code == "split-skew" and own.values is None and _are_separate_keys(values):
            values, reason = None, "each split has values of its own that differ only in their digits, as keys do"
        if values and code == "split-skew" and own.values is None and values.role == "group":
            values, reason = None, "it names groups, which the splits are meant not to share"
        if values and values.is_learning and len(reference.runs) >= MIN_NIGHTS:
            reason = f"its values are known for under {MIN_NIGHTS} nights, so only very large changes are found"
        if reason and not (values and feature in by_schema):
            omitted.append((feature, reason))
        if reference.is_history:
            judged[feature], found[feature] = timeline, against_nights(timeline, values)
            continue
        measured += distances.of_presence(timeline, config.drift, own)
        if values and (own.values is not None or feature not in by_schema):
            measured += () if values.movement else distances.of_values(values, config.drift, own)
            found[feature] += _against_one_run(values, config.drift) if own.values is None else []
    if reference.is_history:
        return _with_relations(found, omitted, judged, [*reference.runs, current])

    measured = distances.above_noise(measured)
    exceeded = [each for each in measured if each.is_exceeded]
    found |= {each.feature: [] for each in exceeded if each.aspect == "values"}  # The other tests would repeat it.
    for distance in exceeded:
        found[distance.feature].append(distance.deviation)
    return SplitComparison({key: each[:_MAX_DEVIATIONS] for key, each in found.items() if each}, omitted, measured)


def _with_relations(
    found: dict[FeatureId, list[Deviation]],
    omitted: list[tuple[FeatureId, str]],
    timelines: dict[FeatureId, Timeline],
    runs: Sequence[DatedSummary],
) -> SplitComparison:
    tonight = runs[-1].patterns
    relations = Relations([run.patterns for run in runs], [run.date.toordinal() for run in runs], timelines)
    for feature, deviation in relations.deviations():
        found[feature].append(deviation)
    if len(tonight.names) == RELATED_FEATURES:
        reason = f"only {RELATED_FEATURES} features are compared with each other and within segments"
        said = {feature for feature, _ in omitted}
        omitted += [(each, reason) for each in timelines if each.name not in tonight.names and each not in said]
    kept = explained(found)
    return SplitComparison(kept, omitted, incidents=incidents_of(kept, relations.are_close))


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
        patterns={run.date: run.patterns for run in runs},
        accepted=frozenset(run.date for run in earlier if feature in run.changed),
        is_failing=any(feature in run.changed and not run.is_accepted for run in reference.runs[-1:]),
    )


def _role(feature: FeatureId, earlier: Sequence[DatedSummary], current: DatedSummary, config: Config) -> Role:
    """The reference's, so that a fault cannot change the role by which it is judged. The config comes first."""
    stored = [run.roles[feature] for run in earlier if feature in run.roles]
    return given_role(feature, config) or (
        statistics.mode(stored) if stored else current.roles.get(feature, "quantity")
    )


def _values_to_judge(timeline: Timeline, is_forced: bool) -> tuple[Timeline | None, str | None]:
    """The runs whose values can be compared, and why if that is only in part or not at all.

    `is_forced` says that the user gave the values a threshold.
    """
    current = timeline.current

    def has_values(summary: FeatureSummary) -> bool:
        return summary.present >= MIN_RECORDS and summary.total > 0 and summary.kind == current.kind

    if not (values := timeline.where(has_values)):
        return None, _why_without_values(timeline)
    moves = None if is_forced else movement.movement_of(values)
    values = replace(values, movement=moves)
    if values.earlier[0].is_withheld:
        values = replace(values, summaries=coarsened(*values.summaries))
    if values.reference and any(each.is_blob for each in values.summaries):
        return None, "its values are blobs"
    return values, _MOVING.get(moves or "")


def _are_separate_keys(timeline: Timeline) -> bool:
    """Splits that are made by patient or by recording rightly share none of them."""
    before, after = (each.counts.keys() for each in timeline.summaries)
    if timeline.role == "label" or timeline.current.kind != "bytes" or not after or not before.isdisjoint(after):
        return False
    patterns = [{re.sub(r"\d+", "0", str(value)) for value in side} for side in (before, after)]
    return len(before) > 1 and patterns[1] <= patterns[0]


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
