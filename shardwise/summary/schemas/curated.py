"""A schema that the user wrote or edited, and what it expects of each feature."""

import math
import re
from dataclasses import dataclass
from typing import Literal

from google.protobuf import text_format
from google.protobuf.message import DecodeError
from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise import storage
from shardwise.config import Config
from shardwise.errors import ShardwiseError
from shardwise.records.columns import SEQUENCE, FeatureId, Kind
from shardwise.summary.schemas.proto import FEATURE_TYPES
from shardwise.wording import span

CODE = "schema-violation"

Bounds = tuple[int, float]
ComparatorKind = Literal["drift_comparator", "skew_comparator"]

UNBOUNDED: Bounds = (0, math.inf)

_KINDS = {number: kind for kind, number in FEATURE_TYPES.items()}
_RETIRED_STAGES = {"PLANNED", "ALPHA", "DEPRECATED", "DEBUG_ONLY", "DISABLED"}
# TFDV writes this field, which the public proto lacks.
_LEGACY_FLAG = re.compile(r"^\s*generate_legacy_feature_spec:\s*\w+", re.MULTILINE)


@dataclass(frozen=True)
class Expectation:
    """Of a retired feature only the kind is expected, since tfx-bsl still fails on another."""

    kind: Kind | None
    lengths: Bounds = UNBOUNDED
    steps: Bounds = UNBOUNDED
    min_fraction: float = 0.0
    min_count: int = 0
    is_expected: bool = True  # In this split's environment.


def given_schema(config: Config) -> schema_pb2.Schema | None:
    """The config's schema, from its file or its text. Raises ShardwiseError if that cannot be used."""
    if config.schema_text is not None:
        name, schema = "that was passed", _parse(config.schema_text.encode(), "schema_text", is_text=True)
    elif config.schema_file:
        name, schema = config.schema_file, read_schema(config.schema_file)
    else:
        return None
    if not schema.feature:
        raise ShardwiseError(f"The schema {name} has no features.")
    return schema


def read_schema(path: str) -> schema_pb2.Schema:
    """The TF Metadata schema in a text or binary file."""
    content = storage.read_given(path, "schema")
    is_binary = content.startswith(b"\n") and re.search(rb"[\0-\x08\x0e-\x1f]", content)
    return _parse(content, path, is_text=not is_binary)


def _parse(content: bytes, name: str, *, is_text: bool) -> schema_pb2.Schema:
    schema = schema_pb2.Schema()
    try:
        if is_text:
            text_format.Parse(_LEGACY_FLAG.sub("", content.decode("utf-8-sig")), schema)
        else:
            schema.ParseFromString(content)
    except (text_format.ParseError, DecodeError, UnicodeDecodeError) as error:
        raise ShardwiseError(f"{name} is not a TF Metadata schema, in UTF-8 text or binary: {error}") from None
    return schema


def environment_of(schema: schema_pb2.Schema, split: str) -> str | None:
    """The schema's environment for a split: the one of its name, or one such as TRAINING for `train`."""
    named = [
        name for name in schema.default_environment if name.casefold() in (split.casefold(), f"{split}ing".casefold())
    ]
    return str(min(named, key=len)) if named else None


def features_of(schema: schema_pb2.Schema) -> dict[FeatureId, schema_pb2.Feature]:
    described = {FeatureId(feature.name): feature for feature in schema.feature if feature.name != SEQUENCE}
    for sequence in (feature for feature in schema.feature if feature.name == SEQUENCE):
        described |= {FeatureId(feature.name, True): feature for feature in sequence.struct_domain.feature}
    return described


def expectations(schema: schema_pb2.Schema, split: str = "") -> dict[FeatureId, Expectation]:
    environment = environment_of(schema, split)
    return {
        feature: _expectation(proto, feature.is_list, environment) for feature, proto in features_of(schema).items()
    }


def comparators(schema: schema_pb2.Schema, kind: ComparatorKind) -> dict[FeatureId, schema_pb2.Feature]:
    """The features, other than retired ones, that have a comparator of this kind."""
    described = features_of(schema).items()
    return {feature: proto for feature, proto in described if proto.HasField(kind) and not is_retired(proto)}


def is_retired(described: schema_pb2.Feature | schema_pb2.SparseFeature) -> bool:
    return bool(described.deprecated) or schema_pb2.LifecycleStage.Name(described.lifecycle_stage) in _RETIRED_STAGES


def _expectation(described: schema_pb2.Feature, is_list: bool, environment: str | None) -> Expectation:
    kind = _KINDS.get(described.type)
    if is_retired(described):
        return Expectation(kind)
    if environment in described.not_in_environment and environment not in described.in_environment:
        return Expectation(kind, is_expected=False)
    levels = [_bounds(count) for count in described.value_counts.value_count or [described.value_count]]
    min_fraction = described.presence.min_fraction
    if described.HasField("shape"):
        sizes = [dim.size for dim in described.shape.dim]
        sizes = [sizes[0], math.prod(sizes[1:])] if is_list and sizes else [math.prod(sizes)]
        levels, min_fraction = [(size, size) if size >= 0 else UNBOUNDED for size in sizes], 1.0
    steps, lengths = [*levels, UNBOUNDED][:2] if is_list else (UNBOUNDED, levels[0])
    return Expectation(kind, lengths, steps, min_fraction, described.presence.min_count)


def _bounds(count: schema_pb2.ValueCount) -> Bounds:
    return count.min, count.max if count.HasField("max") else math.inf


def describe_bounds(bounds: Bounds) -> str:
    return span(bounds[0], bounds[1]) if isinstance(bounds[1], int) else f"at least {bounds[0]:,}"
