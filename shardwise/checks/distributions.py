"""Compares each split with the baseline and with the largest split, and gathers what SchemaDiff.pb holds."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from tensorflow_metadata.proto.v0 import anomalies_pb2

from shardwise.checks.context import Context
from shardwise.config import CheckSettings
from shardwise.config.section import matches
from shardwise.drift.anomalies import add_distances
from shardwise.drift.engine import compare
from shardwise.drift.reference import UNDATED, DatedSummary, DriftReference, as_stored, stored_name
from shardwise.drift.schema_comparators import (
    RunComparison,
    add_reasons,
    apply_comparators,
    describe_breaches,
    why_idle,
)
from shardwise.outputs.statistics.declared import with_parts
from shardwise.outputs.statistics.protos import Statistics
from shardwise.records.columns import FeatureId
from shardwise.state.profile import Profile
from shardwise.summary.feature import SplitSummary
from shardwise.summary.roles import Role
from shardwise.summary.schemas.curated import ComparatorKind, comparators, expectations

_NO_NUMBERS = "the schema's comparator needs numbers that the baseline withholds, so the default threshold applied"


class _Compared(NamedTuple):
    name: str  # As a message has it.
    split: str
    summary: SplitSummary
    roles: Mapping[FeatureId, Role]
    statistics: Statistics  # Of every split, for TFDV to apply the schema's comparators to.


def with_statistics(context: Context, statistics: Statistics) -> Context:
    """The context with TFDV's anomalies and the comparisons added, from the given schema and the baseline."""
    anomalies = {split: anomalies_pb2.Anomalies() for split in statistics if context.schema or context.baseline}
    if context.schema:
        from shardwise.tfdv.validation import validate

        for split, reported in anomalies.items():
            profile = context.dataset.splits[split]
            reported.CopyFrom(validate(split, with_parts(statistics[split], context.schema, profile), context.schema))
            _forgive_lack_of_statistics(reported, profile)

    context = replace(context, statistics=statistics)
    drift, skew, compared = {}, {}, context.as_compared()
    for split, side in _sides(compared).items() if context.baseline else ():
        reported = anomalies.get(split, anomalies_pb2.Anomalies())
        if _is_on(context, "drift") and (earlier := _in_baseline(compared, split)):
            drift[split] = _compare(compared, "drift", "drift_comparator", earlier, side, reported)
            add_distances(reported, drift[split].found.distances)
    profiles, sides = context.dataset.splits, _sides(context) if len(statistics) > 1 else {}
    ranked = sorted(sides, key=lambda split: (profiles[split].records.total, split == "train", split))
    for split, side in sides.items():
        reported = anomalies.get(split, anomalies_pb2.Anomalies())
        if _is_on(context, "split-skew") and split != ranked[-1]:
            skew[split] = _compare(context, "split-skew", "skew_comparator", sides[ranked[-1]], side, reported)
    return replace(context, anomalies=anomalies, drift=drift, skew=skew)


def roles_of(context: Context) -> dict[FeatureId, Role]:
    features = {feature for split in context.summaries.values() for feature in split.features}
    return {stored_name(feature): context.role(feature) for feature in features}


def _sides(context: Context) -> dict[str, _Compared]:
    roles = roles_of(context)
    return {
        split: _Compared(split, split, as_stored(context.summaries[split]), roles, context.statistics)
        for split in context.statistics
    }


def _is_on(context: Context, code: str) -> bool:
    return context.config.checks.get(code, CheckSettings()).severity != "off"


def _in_baseline(context: Context, split: str) -> _Compared | None:
    baseline = context.baseline
    name = baseline.counterpart(split, context.dataset.splits) if baseline else None
    if not baseline or name is None or name not in baseline.statistics:
        return None
    said = "the baseline" if name == split else f"the baseline's {name}"
    return _Compared(said, name, baseline.summaries[name], baseline.roles, baseline.statistics)


def _compare(
    context: Context,
    code: str,
    kind: ComparatorKind,
    before: _Compared,
    after: _Compared,
    reported: anomalies_pb2.Anomalies,
) -> RunComparison:
    """What the schema's comparators say is also added to `reported`."""
    ignore, schema = context.config.checks.get(code, CheckSettings()).ignore, context.schema
    curated, omitted, breaches = set(), [], []
    for feature in (each for each in _curated(context, kind, before, after) if not matches(each.name, ignore)):
        was = before.summary.features.get(feature)
        if not was and feature not in after.summary.features:
            omitted.append((feature, "neither side has it"))
        elif was and was.is_withheld and was.kinds[:1] != ("bytes",):
            omitted.append((feature, _NO_NUMBERS))
        else:
            curated.add(feature)
    counts_records = schema and schema.dataset_constraints.HasField("num_examples_drift_comparator")
    if schema and (curated or (counts_records and kind == "drift_comparator")):
        summaries = before.summary, after.summary
        earlier, later = before.statistics[before.split], after.statistics[after.split]
        anomalies = apply_comparators(schema, kind, curated, earlier, later, summaries)
        breaches = list(describe_breaches(anomalies, kind))
        _add_curated(reported, anomalies)
    reference = DriftReference([DatedSummary(UNDATED, before.summary, before.roles)], before.name)
    found = compare(
        DatedSummary(UNDATED, after.summary, after.roles), reference, context.config, code, frozenset(curated)
    )
    return RunComparison(replace(found, omitted=[*found.omitted, *omitted]), breaches)


def _curated(context: Context, kind: ComparatorKind, before: _Compared, after: _Compared) -> Iterator[FeatureId]:
    """The features whose comparator can fire, and that the environments of both splits expect."""
    if context.schema and (given := comparators(context.schema, kind)):
        expected = [expectations(context.schema, side.split) for side in (before, after)]
        for feature, described in given.items():
            holds_numbers = context.dataset.whole.feature(feature).commonest_kind in ("int64", "float")
            if all(each[feature].is_expected for each in expected) and not why_idle(described, kind, holds_numbers):
                yield feature


def _add_curated(reported: anomalies_pb2.Anomalies, found: anomalies_pb2.Anomalies) -> None:
    """TFDV has one entry for a feature, whatever is said of it."""
    measured = {tuple(info.path.step): info for info in reported.drift_skew_info}
    for info in found.drift_skew_info:
        if entry := measured.get(tuple(info.path.step)):
            entry.drift_measurements.extend(info.drift_measurements)
            entry.skew_measurements.extend(info.skew_measurements)
        else:
            reported.drift_skew_info.append(info)
    for name, anomaly in found.anomaly_info.items():
        add_reasons(reported.anomaly_info[name], anomaly)
    if found.HasField("dataset_anomaly_info"):
        add_reasons(reported.dataset_anomaly_info, found.dataset_anomaly_info)


def _forgive_lack_of_statistics(reported: anomalies_pb2.Anomalies, profile: Profile) -> None:
    """Drop TFDV's anomalies for features that only seem missing, because an allow-list or a cap left out their
    statistics.
    """
    for name, info in list(reported.anomaly_info.items()):
        is_missed = any(reason.type == info.SCHEMA_MISSING_COLUMN for reason in info.reason)
        if is_missed and profile.feature(FeatureId(info.path.step[-1], len(info.path.step) > 1)).present:
            del reported.anomaly_info[name]
