"""Value domains for categories, from the statistics."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, TypeAlias

from tensorflow_metadata.proto.v0 import schema_pb2, statistics_pb2

from shardwise.records.columns import FeatureId
from shardwise.state.feature import FeatureProfile
from shardwise.state.profile import Profile
from shardwise.withholding import Withheld

Domain: TypeAlias = tuple[str, ...] | Literal["boolean"]
Statistics: TypeAlias = Mapping[str, statistics_pb2.DatasetFeatureStatisticsList]  # By split.
SplitStatistics: TypeAlias = tuple[str, statistics_pb2.DatasetFeatureStatisticsList]

MAX_CATEGORIES = 100  # TFDV's own default.
MAX_CATEGORY_SIZE = 256


def by_feature(
    statistics: statistics_pb2.DatasetFeatureStatisticsList,
) -> Iterator[tuple[FeatureId, statistics_pb2.FeatureNameStatistics]]:
    """Each feature's statistics over all of a split's records."""
    for described in statistics.datasets[0].features:
        # Stock TFDV also lists sparse and weighted features, which have only custom statistics.
        if described.WhichOneof("stats") not in (None, "struct_stats"):
            yield FeatureId(described.path.step[-1], len(described.path.step) > 1), described


def infer_domains(profile: Profile, statistics: Statistics, withheld: Withheld) -> dict[FeatureId, Domain]:
    """The domains that TFDV would infer, joined over the splits, except those of ids, blobs and withheld strings."""
    per_split = defaultdict(list)
    for split in statistics.values():
        for feature, described in by_feature(split):
            per_split[feature].append(described.string_stats)
    domains: dict[FeatureId, Domain] = {}
    for feature, strings in per_split.items():
        counts = profile.feature(feature)
        if list(counts.kinds) == ["int64"] and (counts.low, counts.high) == (0, 1):
            domains[feature] = "boolean"
        elif list(counts.kinds) == ["bytes"] and _is_short_text(counts) and not withheld.hides(feature):
            values = {bucket.label for split in strings for bucket in split.rank_histogram.buckets}
            is_complete = all(split.unique == len(split.rank_histogram.buckets) for split in strings)
            repeats = sum(split.common_stats.tot_num_values for split in strings) >= 2 * len(values)
            if is_complete and repeats and 0 < len(values) <= MAX_CATEGORIES:
                domains[feature] = tuple(sorted(values))
    return domains


def for_domains(statistics: statistics_pb2.DatasetFeatureStatisticsList) -> statistics_pb2.DatasetFeatureStatisticsList:
    """Only what `infer_domains` reads. The histograms of thousands of features would take hundreds of megabytes."""
    kept = statistics_pb2.DatasetFeatureStatisticsList()
    features = kept.datasets.add().features
    for _, described in by_feature(statistics):
        strings = features.add(path=described.path).string_stats
        strings.unique = described.string_stats.unique
        strings.common_stats.tot_num_values = described.string_stats.common_stats.tot_num_values
        strings.rank_histogram.buckets.extend(described.string_stats.rank_histogram.buckets[: MAX_CATEGORIES + 1])
    return kept


def set_domain(schema: schema_pb2.Schema, described: schema_pb2.Feature, feature: FeatureId, domain: Domain) -> None:
    if domain == "boolean":
        described.bool_domain.SetInParent()
    elif feature.is_list or not feature.name:
        described.string_domain.value.extend(domain)
    else:
        schema.string_domain.add(name=feature.name, value=domain)
        described.domain = feature.name


def _is_short_text(counts: FeatureProfile) -> bool:
    return all(
        form.format in ("text", "empty") and seen.high[0] <= MAX_CATEGORY_SIZE for form, seen in counts.contents.items()
    )
