"""Schemas and TFDV's anomalies without the values of withheld features."""

from collections.abc import Callable, Iterator, MutableSequence
from typing import Any

from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2

from shardwise.personal import is_stand_in, masked_values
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


def masked_schema(schema: schema_pb2.Schema) -> schema_pb2.Schema:
    """A copy with stand-ins for personal data, and that lacks personal names, as the statistics do."""
    copy = schema_pb2.Schema()
    copy.CopyFrom(schema)
    _remove_personal_names(copy)
    for name, domain in _string_domains(copy):
        if (values := masked_values(domain.value, name)) != domain.value:
            domain.value[:] = dict.fromkeys(values)
    return copy


def has_personal_data(schema: schema_pb2.Schema) -> bool:
    """Whether a name is personal, or a string domain lists personal data or a stand-in."""
    return bool(without_personal_data(schema) != schema)


def without_personal_data(schema: schema_pb2.Schema) -> schema_pb2.Schema:
    """A copy that the same data passes: a domain that lists any personal data goes as a whole."""
    copy = masked_schema(schema)
    names = frozenset(name for name, domain in _string_domains(copy) if any(map(is_stand_in, domain.value)))
    remove_vocabularies(copy, Withheld(names))
    _remove(copy.string_domain, lambda domain: domain.name in names)
    return copy


def _remove_personal_names(schema: schema_pb2.Schema) -> None:
    lists = (each.struct_domain.feature for each in schema.feature if each.HasField("struct_domain"))
    for features in [*lists, schema.feature]:
        _remove(features, lambda described: FeatureId(described.name).is_personal)
    for group in schema.tensor_representation_group.values():
        for name in [name for name in group.tensor_representation if FeatureId(name).is_personal]:
            del group.tensor_representation[name]


def _remove(messages: MutableSequence[Any], is_unwanted: Callable[[Any], bool]) -> None:
    for place in reversed([place for place, each in enumerate(messages) if is_unwanted(each)]):
        del messages[place]


def _string_domains(schema: schema_pb2.Schema) -> Iterator[tuple[str, schema_pb2.StringDomain]]:
    """Each with the name of a feature that uses it."""
    described = features_of(schema)
    users = {each.domain: feature.name for feature, each in described.items()}
    yield from ((users.get(domain.name, domain.name), domain) for domain in schema.string_domain)
    yield from ((key.name, each.string_domain) for key, each in described.items() if each.HasField("string_domain"))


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
