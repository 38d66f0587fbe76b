"""The `drift_comparator` and `skew_comparator` of a schema that the user gave, as TFDV applies them."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2, statistics_pb2

from shardwise.drift.engine import SplitComparison
from shardwise.drift.withheld import coarsened
from shardwise.outputs.statistics.protos import Described, by_feature, common_statistics
from shardwise.records.columns import FeatureId
from shardwise.summary.feature import FeatureSummary, SplitSummary
from shardwise.summary.schemas.curated import ComparatorKind, features_of

_FOR_CATEGORIES = ("infinity_norm", "normalized_abs_difference")
_DISTANCES = {
    "L_INFTY": "L-infinity distance",
    "JENSEN_SHANNON_DIVERGENCE": "Jensen-Shannon divergence",
    "NORMALIZED_ABSOLUTE_DIFFERENCE": "normalized absolute difference",
}


class RunComparison(NamedTuple):
    """A split against the baseline or the largest split."""

    found: SplitComparison
    breaches: list[tuple[FeatureId, str]]  # Of the given schema's comparators.

    @property
    def raised(self) -> dict[FeatureId, float]:
        """The thresholds that were used where the user's were within the sampling noise."""
        return {
            each.feature: each.noise for each in self.found.distances if each.is_set and each.noise > each.configured
        }


def why_idle(described: schema_pb2.Feature, kind: ComparatorKind, holds_numbers: bool) -> str | None:
    """Why the feature's comparator can never fire, if so. TFDV would measure nothing, or always zero."""
    comparator = getattr(described, kind)
    if comparator.jensen_shannon_divergence.HasField("threshold"):
        return None
    if not any(getattr(comparator, distance).HasField("threshold") for distance in _FOR_CATEGORIES):
        return "it has no threshold"
    if holds_numbers and not described.int_domain.is_categorical:
        return "numbers need `jensen_shannon_divergence`, or an `int_domain` with `is_categorical`"
    return None


def apply_comparators(
    schema: schema_pb2.Schema,
    kind: ComparatorKind,
    features: Collection[FeatureId],
    before: statistics_pb2.DatasetFeatureStatisticsList,
    after: statistics_pb2.DatasetFeatureStatisticsList,
    summaries: tuple[SplitSummary, SplitSummary],
) -> anomalies_pb2.Anomalies:
    """Run only TFDV's comparators, on these features and on the number of records."""
    from shardwise.tfdv.validation import run_comparators

    chosen = schema_pb2.Schema()
    chosen.CopyFrom(schema)
    categorical = set()
    for feature, described in features_of(chosen).items():
        if feature not in features:
            described.ClearField(kind)
        elif described.int_domain.is_categorical and any(map(getattr(described, kind).HasField, _FOR_CATEGORIES)):
            categorical.add(feature)
    before, after = _with_categories([before, after], summaries, features, categorical)
    found = run_comparators(kind, before, after, chosen)
    kept = anomalies_pb2.Anomalies(drift_skew_info=found.drift_skew_info)
    for name, info in found.anomaly_info.items():
        if _is_from_comparator(info):
            add_reasons(kept.anomaly_info[name], info, "COMPARATOR_")
    if _is_from_comparator(found.dataset_anomaly_info):
        add_reasons(kept.dataset_anomaly_info, found.dataset_anomaly_info, "COMPARATOR_")
    return kept


def describe_breaches(anomalies: anomalies_pb2.Anomalies, kind: ComparatorKind) -> Iterator[tuple[FeatureId, str]]:
    """Describe the comparators' anomalies without quoting any value from the data."""
    for info in anomalies.drift_skew_info:
        for each in [*info.drift_measurements, *info.skew_measurements]:
            if each.value > each.threshold:
                distance = _DISTANCES[each.Type.Name(each.type)]
                words = f"Its {distance} is {each.value:.3g}, above the {each.threshold:g} of the schema's {kind}."
                yield FeatureId(info.path.step[-1], len(info.path.step) > 1), words
    for info in anomalies.anomaly_info.values():
        if any(reason.type == info.COMPARATOR_CONTROL_DATA_MISSING for reason in info.reason):
            words = f"The schema's {kind} cannot be applied, because one side has no statistics for it."
            yield FeatureId(info.path.step[-1], len(info.path.step) > 1), words


def add_reasons(target: anomalies_pb2.AnomalyInfo, source: anomalies_pb2.AnomalyInfo, prefix: str = "") -> None:
    """Add the reasons whose type starts with the prefix, and describe them all as TFDV does."""
    target.reason.extend(reason for reason in source.reason if source.Type.Name(reason.type).startswith(prefix))
    if source.HasField("path"):
        target.path.CopyFrom(source.path)
    target.severity = max(target.severity, source.severity)
    target.description = " ".join(reason.description for reason in target.reason)
    target.short_description = target.reason[0].short_description if len(target.reason) == 1 else "Multiple errors"


def _is_from_comparator(info: anomalies_pb2.AnomalyInfo) -> bool:
    return any(info.Type.Name(reason.type).startswith("COMPARATOR_") for reason in info.reason)


def _with_categories(
    sides: Sequence[statistics_pb2.DatasetFeatureStatisticsList],
    summaries: tuple[SplitSummary, SplitSummary],
    features: Collection[FeatureId],
    integers: Collection[FeatureId],
) -> list[statistics_pb2.DatasetFeatureStatisticsList]:
    """Each whole split, with categorical integers as TFDV describes them, and withheld strings under their tags."""
    wholes = [statistics_pb2.DatasetFeatureStatisticsList(datasets=side.datasets[:1]) for side in sides]
    found = [dict(by_feature(whole)) for whole in wholes]
    for feature in (feature for feature in features if all(feature in side for side in found)):
        before, after = (summary.features[feature] for summary in summaries)
        if before.is_withheld or feature in integers:
            pair = coarsened(before, after) if before.is_withheld else (before, after)
            # Exact counts would differ from the other side's estimates even if the data were the same.
            are_counted = before.is_withheld or not any(each.unlisted for each in pair)
            for side, each in zip(found, pair, strict=True):
                counts = {str(value): float(count) for value, count in each.counts.items()}
                _describe_as_categories(side[feature], counts if are_counted else _estimated_counts(each))
    return wholes


def _estimated_counts(summary: FeatureSummary) -> dict[str, float]:
    """Estimated from the percentiles, so a value with under 1% of the total may be counted with the next."""
    if not summary.numbers:
        return {}
    steps = zip(summary.numbers.values, itertools.pairwise([0.0, *summary.numbers.shares]), strict=True)
    return {f"{value:.0f}": (up_to - below) * summary.total for value, (below, up_to) in steps}


def _describe_as_categories(described: Described, counts: Mapping[str, float]) -> None:
    strings = statistics_pb2.StringStatistics(common_stats=common_statistics(described))
    for label, count in counts.items():
        strings.rank_histogram.buckets.add(label=label, sample_count=count)
    strings.weighted_string_stats.rank_histogram.CopyFrom(strings.rank_histogram)
    described.string_stats.CopyFrom(strings)
