"""Value domains for categories, from the statistics."""

from collections import defaultdict
from dataclasses import replace
from typing import Literal, TypeAlias

from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise import thresholds
from shardwise.personal import is_stand_in
from shardwise.records.columns import FeatureId
from shardwise.state.feature import FeatureProfile
from shardwise.state.profile import Profile
from shardwise.summary.feature import FeatureSummary, SplitSummary, Summaries
from shardwise.withholding import Withheld

Domain: TypeAlias = tuple[str, ...] | Literal["boolean"]

MAX_CATEGORIES = 100  # TFDV's own default.
MAX_CATEGORY_SIZE = 256


def infer_domains(profile: Profile, summaries: Summaries, withheld: Withheld) -> dict[FeatureId, Domain]:
    """The domains that TFDV would infer, joined over the splits, but for ids, blobs and any withheld string."""
    per_split = defaultdict(list)
    for split in summaries.values():
        for feature, summary in split.described.items():
            per_split[feature].append(summary)
    domains: dict[FeatureId, Domain] = {}
    for feature, found in per_split.items():
        counts = profile.feature(feature)
        if list(counts.kinds) == ["int64"] and (counts.low, counts.high) == (0, 1):
            domains[feature] = "boolean"
        elif list(counts.kinds) == ["bytes"] and _is_short_text(counts) and not withheld.hides(feature):
            values = {str(value) for summary in found for value in summary.counts}
            is_complete = all(summary.has_all_values or not summary.total for summary in found)
            repeats = sum(summary.total for summary in found) >= thresholds.MIN_REPEATS_FOR_DOMAIN * len(values)
            if is_complete and repeats and 0 < len(values) <= MAX_CATEGORIES and not any(map(is_stand_in, values)):
                domains[feature] = tuple(sorted(values))
    return domains


def for_domains(split: SplitSummary) -> SplitSummary:
    """Only what `infer_domains` reads. The counts of thousands of features would take hundreds of megabytes."""
    features = {
        feature: summary
        if summary.kind == "bytes" and summary.distinct <= MAX_CATEGORIES
        else FeatureSummary(kind=summary.kind, total=summary.total)
        for feature, summary in split.described.items()
    }
    return replace(split, features=features)


def is_categorical(described: schema_pb2.Feature, summary: FeatureSummary) -> bool:
    """Whether TFDV, given this entry of a schema, takes the feature's numbers for categories."""
    if summary.kind == "float":
        return described.type == schema_pb2.FLOAT and described.float_domain.is_categorical and not summary.nans
    is_implied = described.WhichOneof("domain_info") in ("bool_domain", "natural_language_domain")
    return bool(described.type == schema_pb2.INT and (described.int_domain.is_categorical or is_implied))


def is_free_text(domain: object) -> bool:
    return isinstance(domain, schema_pb2.StringDomain) and domain.is_categorical == domain.CATEGORICAL_NO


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
