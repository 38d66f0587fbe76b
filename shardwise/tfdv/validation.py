"""TFDV's verdict on a split's statistics, under a schema that the user gave."""

from typing import Any

from tensorflow_data_validation import validate_statistics
from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2, statistics_pb2

from shardwise.errors import ShardwiseError
from shardwise.outputs.statistics.declared import as_declared
from shardwise.summary.schemas.curated import ComparatorKind, environment_of
from shardwise.summary.schemas.withholding import masked_schema


def validate(
    split: str, statistics: statistics_pb2.DatasetFeatureStatisticsList, schema: schema_pb2.Schema
) -> anomalies_pb2.Anomalies:
    return _validate(as_declared(statistics, schema), schema, environment=environment_of(schema, split))


def run_comparators(
    kind: ComparatorKind,
    before: statistics_pb2.DatasetFeatureStatisticsList,
    after: statistics_pb2.DatasetFeatureStatisticsList,
    schema: schema_pb2.Schema,
) -> anomalies_pb2.Anomalies:
    """Of `after` with the previous span, or as the serving data, with the training data `before`."""
    if kind == "drift_comparator":
        return _validate(after, schema, previous_statistics=before)
    return _validate(before, schema, serving_statistics=after)


def _validate(
    statistics: statistics_pb2.DatasetFeatureStatisticsList, schema: schema_pb2.Schema, **options: Any
) -> anomalies_pb2.Anomalies:
    try:
        return validate_statistics(statistics, masked_schema(schema), **options)
    except RuntimeError as error:
        raise ShardwiseError(f"TFDV refuses the schema: {error}") from None
