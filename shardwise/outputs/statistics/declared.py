"""TFDV's statistics as TFDV writes them when it is given the schema. Its validator needs them in that form."""

import copy
from typing import TypeAlias

from tensorflow_metadata.proto.v0 import schema_pb2, statistics_pb2

from shardwise.outputs.statistics.protos import by_feature
from shardwise.outputs.statistics.reading import read_feature
from shardwise.state.profile import Profile
from shardwise.summary.schemas.allowed import domain_of
from shardwise.summary.schemas.composites import Composite, PartCounts, composites
from shardwise.summary.schemas.curated import features_of
from shardwise.summary.schemas.domains import is_categorical, is_free_text

_Described: TypeAlias = statistics_pb2.FeatureNameStatistics
_Statistics: TypeAlias = statistics_pb2.DatasetFeatureStatisticsList
_TOP_VALUES, _RANKS = 20, 1000  # TFDV's defaults.


def as_declared(statistics: _Statistics, schema: schema_pb2.Schema) -> _Statistics:
    """A copy with categorical numbers, images and free text as such. Numbers too varied to count stay numbers."""
    declared = copy.deepcopy(statistics)
    given = features_of(schema)
    for feature, described in by_feature(declared):
        if (proto := given.get(feature)) is None:
            continue
        if described.HasField("num_stats") and is_categorical(proto, read_feature(described)):
            _as_categories(described)
        elif described.type == described.STRING and proto.HasField("image_domain"):
            _as_bytes(described)
        elif described.type == described.STRING and is_free_text(domain_of(schema, proto)):
            for field in ("unique", "top_values", "rank_histogram", "weighted_string_stats"):
                described.string_stats.ClearField(field)
    return declared


def with_parts(statistics: _Statistics, schema: schema_pb2.Schema, profile: Profile) -> _Statistics:
    """A copy with an entry for each sparse and weighted feature, for a split that was profiled with the schema."""
    declared = copy.deepcopy(statistics)
    whole = declared.datasets[0]
    by_path = {tuple(described.path.step): described for described in whole.features}
    for composite in composites(schema):
        if parts := composite.counts(profile):
            described = by_path.get(tuple(composite.name.path)) or whole.features.add(
                path={"step": composite.name.path}
            )
            if not any(custom.name == "missing_value" for custom in described.custom_stats):
                _describe_parts(described, composite, parts)
    return declared


def _as_categories(described: _Described) -> None:
    if not (found := read_feature(described).counts):
        return
    form = "g" if described.type == described.FLOAT else "d"
    ranked = sorted(((count, format(value, form)) for value, count in found.items()), reverse=True)
    strings = statistics_pb2.StringStatistics(common_stats=described.num_stats.common_stats, unique=len(ranked))
    strings.avg_length = sum(count * len(label) for count, label in ranked) / sum(found.values())
    for count, label in ranked[:_TOP_VALUES]:
        strings.top_values.add(value=label, frequency=count)
    for rank, (count, label) in enumerate(ranked[:_RANKS]):
        strings.rank_histogram.buckets.add(low_rank=rank, high_rank=rank, label=label, sample_count=count)
    described.string_stats.CopyFrom(strings)


def _as_bytes(described: _Described) -> None:
    strings = described.string_stats
    as_bytes = statistics_pb2.BytesStatistics(common_stats=strings.common_stats, avg_num_bytes=strings.avg_length)
    described.type = described.BYTES
    described.bytes_stats.CopyFrom(as_bytes)


def _describe_parts(described: _Described, composite: Composite, parts: list[PartCounts]) -> None:
    add, (values, *others) = described.custom_stats.add, parts
    if composite.form == "weighted_feature":
        add(name="missing_weight", num=others[0].missing)
        add(name="missing_value", num=values.missing)
        add(name="min_weight_length_diff", num=others[0].least_difference)
        add(name="max_weight_length_diff", num=others[0].greatest_difference)
        return
    add(name="missing_value", num=values.missing)
    missing, greatest, least = (add(name=name) for name in ("missing_index", "max_length_diff", "min_length_diff"))
    for index, part in zip(composite.parts[1:], others, strict=True):
        missing.rank_histogram.buckets.add(label=index.name, sample_count=part.missing)
        greatest.rank_histogram.buckets.add(label=index.name, sample_count=part.greatest_difference)
        least.rank_histogram.buckets.add(label=index.name, sample_count=part.least_difference)
