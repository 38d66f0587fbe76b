"""Schemas and TFDV's anomalies without the values of withheld features."""

from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2

from shardwise.records.columns import FeatureId
from shardwise.summary.schemas.curated import features_of
from shardwise.withholding import Withheld


def remove_vocabularies(schema: schema_pb2.Schema, withheld: Withheld) -> list[FeatureId]:
    """Remove the string domains of withheld features, and return the features that lost one.

    A feature that shares a named domain with a withheld one loses it too.
    """
    described = features_of(schema)
    names = {each.domain for feature, each in described.items() if each.HasField("domain") and withheld.hides(feature)}
    removed = []
    for feature, each in sorted(described.items()):
        is_own = each.HasField("string_domain") and withheld.hides(feature)
        if is_own or (each.HasField("domain") and each.domain in names):
            each.ClearField("domain_info")
            each.ClearField("distribution_constraints")
            removed.append(feature)
    for place, domain in reversed(list(enumerate(schema.string_domain))):
        if withheld.is_everything or domain.name in names:
            del schema.string_domain[place]
    return removed


def withheld_schema(schema: schema_pb2.Schema, withheld: Withheld) -> schema_pb2.Schema:
    copy = schema_pb2.Schema()
    copy.CopyFrom(schema)
    remove_vocabularies(copy, withheld)
    return copy


def withheld_anomalies(anomalies: anomalies_pb2.Anomalies, withheld: Withheld) -> anomalies_pb2.Anomalies:
    """A copy in which a withheld feature's anomalies have their short descriptions, which quote nothing."""
    copy = anomalies_pb2.Anomalies()
    copy.CopyFrom(anomalies)
    if copy.HasField("baseline"):
        remove_vocabularies(copy.baseline, withheld)
    for info in copy.anomaly_info.values():
        if withheld.hides(*map(FeatureId, info.path.step[-1:])):
            info.ClearField("diff_regions")
            for reason in info.reason:
                reason.description = f"{reason.short_description.rstrip('.')}."
            info.description = " ".join(reason.description for reason in info.reason)
    return copy
