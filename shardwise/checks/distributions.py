"""Comparisons of the statistics: TFDV's anomalies, and each split against the baseline and the largest split."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from tensorflow_metadata.proto.v0 import anomalies_pb2, statistics_pb2

from shardwise.checks.context import Context
from shardwise.config import CheckSettings
from shardwise.config.section import matches
from shardwise.drift.differences import Comparison, Remark, compare
from shardwise.drift.schema_comparators import add_reasons, apply_comparators, describe_breaches, why_idle
from shardwise.records.columns import FeatureId
from shardwise.state.profile import Profile
from shardwise.summary.schemas.curated import ComparatorKind, comparators, expectations
from shardwise.summary.schemas.domains import Statistics, by_feature
from shardwise.summary.statistics.figures import common_statistics
from shardwise.wording import storable


class _Side(NamedTuple):
    split: str
    features: Collection[FeatureId]  # With statistics or not, and named as a report stores them.
    statistics: statistics_pb2.DatasetFeatureStatisticsList


def with_statistics(context: Context, statistics: Statistics) -> Context:
    """The context with TFDV's anomalies and the comparisons added, from the given schema and the baseline."""
    anomalies = {split: anomalies_pb2.Anomalies() for split in statistics if context.schema or context.baseline}
    if context.schema:
        from shardwise.tfdv.validation import validate

        for split, reported in anomalies.items():
            reported.CopyFrom(validate(split, statistics[split], context.schema))
            _forgive_lack_of_statistics(reported, context.dataset.splits[split])

    context = replace(context, statistics=statistics)
    drift, skew, compared = {}, {}, context.as_compared()
    for split, side in _sides(compared).items():
        reported = anomalies.get(split, anomalies_pb2.Anomalies())
        if _is_on(context, "drift") and (earlier := _in_baseline(compared, split)):
            drift[split] = _compare(compared, "drift", "drift_comparator", earlier, side, reported)
            _add_drift(reported, drift[split].anomalies)
    profiles, sides = context.dataset.splits, _sides(context)
    ranked = sorted(sides, key=lambda split: (profiles[split].records.total, split == "train", split))
    for split, side in sides.items():
        reported = anomalies.get(split, anomalies_pb2.Anomalies())
        if _is_on(context, "split-skew") and split != ranked[-1]:
            skew[split] = _compare(context, "split-skew", "skew_comparator", sides[ranked[-1]], side, reported)
    return replace(context, anomalies=anomalies, drift=drift, skew=skew)


def _sides(context: Context) -> dict[str, _Side]:
    profiles = context.dataset.splits
    return {split: _Side(split, _stored_names(profiles[split]), found) for split, found in context.statistics.items()}


def _stored_names(profile: Profile) -> set[FeatureId]:
    return {FeatureId(storable(feature.name), feature.is_list) for feature in profile.features}


def _is_on(context: Context, code: str) -> bool:
    return context.config.checks.get(code, CheckSettings()).severity != "off"


def _in_baseline(context: Context, split: str) -> _Side | None:
    baseline = context.baseline
    name = baseline.counterpart(split, context.dataset.splits) if baseline else None
    if not baseline or name is None or name not in baseline.statistics:
        return None
    summary = baseline.report.splits[name]
    features = {*map(FeatureId, summary.features), *(FeatureId(each, True) for each in summary.feature_lists)}
    return _Side(name, features, baseline.statistics[name])


def _compare(
    context: Context, code: str, kind: ComparatorKind, before: _Side, after: _Side, reported: anomalies_pb2.Anomalies
) -> Comparison:
    """What the schema's comparators say is also added to `reported`."""
    ignore = context.config.checks.get(code, CheckSettings()).ignore
    first, second = dict(by_feature(before.statistics)), dict(by_feature(after.statistics))
    omitted = {}
    for feature in {*before.features, *after.features}:
        if matches(feature.name, ignore):
            omitted[feature] = "the config ignores it"
        elif feature not in before.features or feature not in after.features:
            omitted[feature] = "only one side has it"
        elif feature not in first or feature not in second:
            omitted[feature] = "it has no statistics" + (" in the baseline" if feature in second else "")
        elif not all(common_statistics(side[feature]).num_non_missing for side in (first, second)):
            omitted[feature] = "on one side or both, its key never has a kind"
        elif first[feature].type != second[feature].type:
            omitted[feature] = "its kind differs between the two sides"

    curated = {feature for feature in _curated(context, kind, before, after) if not matches(feature.name, ignore)}
    omitted |= dict.fromkeys(curated.difference(before.features, after.features), "neither side has it")
    breaches: list[Remark] = []
    schema = context.schema
    counts_records = schema and schema.dataset_constraints.HasField("num_examples_drift_comparator")
    if schema and (curated or (counts_records and kind == "drift_comparator")):
        found = apply_comparators(schema, kind, curated, before.statistics, after.statistics)
        breaches += describe_breaches(found, kind)
        _add_curated(reported, found)

    shared = {feature: described for feature, described in second.items() if feature not in omitted}
    comparison = compare(before.split, first, shared, context.config, curated)
    return replace(comparison, omitted=[*comparison.omitted, *map(Remark._make, omitted.items())], breaches=breaches)


def _curated(context: Context, kind: ComparatorKind, before: _Side, after: _Side) -> Iterator[FeatureId]:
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


def _add_drift(reported: anomalies_pb2.Anomalies, drift: anomalies_pb2.Anomalies) -> None:
    reported.drift_skew_info.extend(drift.drift_skew_info)
    for name, info in drift.anomaly_info.items():
        reported.anomaly_info[f"{name} (drift)" if name in reported.anomaly_info else name].CopyFrom(info)


def _forgive_lack_of_statistics(reported: anomalies_pb2.Anomalies, profile: Profile) -> None:
    """Drop TFDV's anomalies for features that only seem missing, because an allow-list or a cap left out their
    statistics.
    """
    for name, info in list(reported.anomaly_info.items()):
        is_missed = any(reason.type == info.SCHEMA_MISSING_COLUMN for reason in info.reason)
        if is_missed and profile.feature(FeatureId(info.path.step[-1], len(info.path.step) > 1)).present:
            del reported.anomaly_info[name]
