"""The constraints of a given schema that an audit never applies."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.records.columns import SEQUENCE, FeatureId
from shardwise.summary.schemas.composites import composites, sparse_features
from shardwise.summary.schemas.curated import features_of, is_retired

# By message and field. With its default options TFDV applies none of these either.
UNAPPLIED = frozenset(
    [
        *("Schema.int_domain", "Schema.float_domain", "Schema.tensor_representation_group"),
        *("Feature.mid_domain", "Feature.url_domain", "Feature.time_domain", "Feature.time_of_day_domain"),
        *("Feature.audio_domain", "Feature.video_domain", "Feature.content_chunk_domain"),
        *("Feature.group_presence", "FloatDomain.embedding_dim", "ImageDomain.minimum_supported_image_fraction"),
        *("NaturalLanguageDomain.vocabulary", "NaturalLanguageDomain.coverage"),
        *("NaturalLanguageDomain.token_constraints", "NaturalLanguageDomain.sequence_length_constraints"),
        *("SparseFeature.dense_shape", "SparseFeature.is_sorted", "SparseFeature.presence", "SparseFeature.type"),
        "SequenceMetadata.joint_group",
    ]
)


class Unapplied(NamedTuple):
    field: str
    features: tuple[FeatureId, ...] = ()  # None for a field of the whole schema.


def unapplied(schema: schema_pb2.Schema) -> Iterator[Unapplied]:
    yield from (Unapplied(field.name) for field, _ in schema.ListFields() if f"Schema.{field.name}" in UNAPPLIED)
    for feature, described in features_of(schema).items():
        if not is_retired(described):
            yield from (Unapplied(field, (feature,)) for field in _unapplied_fields(described))
            if described.HasField("struct_domain"):
                yield Unapplied(f"struct_domain outside {SEQUENCE}", (feature,))
    for (_, sparse), composite in zip(sparse_features(schema), composites(schema), strict=False):
        if composite.is_checked:
            yield from (Unapplied(f"sparse_feature.{field}", composite.parts) for field in _unapplied_fields(sparse))


def _unapplied_fields(message: Any) -> Iterator[str]:
    for field, value in message.ListFields():
        if f"{message.DESCRIPTOR.name}.{field.name}" in UNAPPLIED:
            yield field.name
        elif hasattr(value, "ListFields"):
            yield from (f"{field.name}.{inner}" for inner in _unapplied_fields(value))
