"""A schema as TF Metadata's proto, which TFDV, TFX and Transform read."""

from collections.abc import Mapping
from functools import lru_cache

from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.records.columns import SEQUENCE, FeatureId, Kind
from shardwise.state.content import IMAGE_FORMATS
from shardwise.state.dataset import DatasetProfile
from shardwise.summary.feature import Summaries
from shardwise.summary.schemas.domains import Domain, infer_domains, set_domain
from shardwise.summary.schemas.inference import FeatureSchema, Schema, infer_schema
from shardwise.summary.schemas.representations import add_representations
from shardwise.withholding import Withheld

FEATURE_TYPES: dict[Kind, int] = {"bytes": schema_pb2.BYTES, "float": schema_pb2.FLOAT, "int64": schema_pb2.INT}


def to_proto(
    schema: Schema, dataset: DatasetProfile, domains: Mapping[FeatureId, Domain], as_ragged: bool
) -> schema_pb2.Schema:
    """A proto that the statistics of every split pass."""
    proto = schema_pb2.Schema(represent_variable_length_as_ragged=as_ragged or None)
    splits = {name: split for name, split in sorted(dataset.splits.items()) if split.records.total}
    sequence = schema_pb2.Feature(name=SEQUENCE, type=schema_pb2.STRUCT)
    for feature, inferred in schema.features.items():
        described = (sequence.struct_domain.feature if feature.is_list else proto.feature).add()
        describe_feature(described, inferred)
        in_splits = [split.feature(feature) for split in splits.values()]
        if all(counts.present for counts in in_splits):
            described.presence.min_count = 1
        if described.value_counts.value_count and any(counts.present and not counts.lengths for counts in in_splits):
            described.value_counts.value_count[1].min = 0  # TFDV takes a split with no typed step to have empty ones.
        described.not_in_environment.extend(name for name, split in splits.items() if feature not in split.features)
        if described.not_in_environment:
            proto.default_environment[:] = splits
        formats = {form.format for form in inferred.counts.contents} - {"empty"}
        if formats and formats <= IMAGE_FORMATS.keys():
            described.image_domain.SetInParent()
        elif feature in domains:
            set_domain(proto, described, feature, domains[feature])
    if sequence.struct_domain.feature:
        proto.feature.append(sequence)
    add_representations(proto, schema, as_ragged)
    return proto


def schema_of(dataset: DatasetProfile, summaries: Summaries, as_ragged: bool) -> schema_pb2.Schema:
    """The schema that parses the data as it is: `InferSchema` without Beam."""
    return to_proto(
        infer_schema(dataset.whole), dataset, infer_domains(dataset.whole, summaries, Withheld()), as_ragged
    )


def to_text(proto: schema_pb2.Schema, left_out: Mapping[FeatureId, str]) -> str:
    notes = [f"# Left out: {feature}, because {reason}.\n" for feature, reason in left_out.items()]
    return "".join(notes) + _as_text(proto.SerializeToString())


@lru_cache(maxsize=1)
def _as_text(serialized: bytes) -> str:
    """Protobuf writes text in Python, and an audit's normalized schema is mostly the same as its schema."""
    text: str = text_format.MessageToString(schema_pb2.Schema.FromString(serialized), as_utf8=False)
    return text


def describe_feature(described: schema_pb2.Feature, inferred: FeatureSchema) -> None:
    described.name = inferred.feature.name
    described.type = FEATURE_TYPES[inferred.kind]
    described.presence.min_count = 0
    if inferred.is_required:
        described.presence.min_fraction = 1.0
    if inferred.is_guess:
        described.annotation.comment.append("The type is a guess: this key never has a kind.")
        return
    shortest, longest = inferred.counts.length_range
    if inferred.feature.is_list:
        fewest, most = inferred.counts.step_range
        described.value_counts.value_count.add(min=fewest, max=most)
        described.value_counts.value_count.add(min=shortest, max=longest)
    elif inferred.fixed_length:
        described.shape.dim.add(size=inferred.fixed_length)
    else:
        described.value_count.min, described.value_count.max = shortest, longest
