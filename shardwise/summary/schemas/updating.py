"""A given schema, changed as little as it takes for the data to pass it."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.config.section import matches
from shardwise.records.columns import SEQUENCE, FeatureId
from shardwise.state.dataset import DatasetProfile
from shardwise.state.feature import FeatureProfile
from shardwise.summary.feature import Summaries
from shardwise.summary.schemas.allowed import allowed_values, domain_of
from shardwise.summary.schemas.composites import composites
from shardwise.summary.schemas.conformance import Outside, outside_domains
from shardwise.summary.schemas.curated import (
    CODE,
    UNBOUNDED,
    Bounds,
    describe_bounds,
    environment_of,
    expectations,
    features_of,
    is_retired,
)
from shardwise.summary.schemas.domains import infer_domains, is_categorical, is_free_text
from shardwise.summary.schemas.inference import FeatureSchema, infer_schema
from shardwise.summary.schemas.proto import FEATURE_TYPES, describe_feature
from shardwise.summary.schemas.representations import add_representation, represent
from shardwise.summary.schemas.widening import retype_domain, rounded_down, widen_domain
from shardwise.summary.schemas.withholding import has_personal_data, withheld_schema
from shardwise.withholding import Withheld
from shardwise.wording import listed


class UpdatedSchema(NamedTuple):
    schema: schema_pb2.Schema
    changes: list[str]  # A sentence for each feature that changed, or that no schema can fit.


def update_schema(
    given: schema_pb2.Schema,
    dataset: DatasetProfile,
    summaries: Summaries,
    ignore: Collection[str],
    withheld: Withheld,
) -> UpdatedSchema | None:
    """The dataset was profiled with the schema's SchemaRule. Features that match `ignore` stay as they are.

    Returns None if the schema would hold withheld values, since without them it would check less.
    """
    updater = _Updater(given, dataset, summaries, withheld)
    changes = []
    for feature in sorted({*updater.described, *dataset.whole.features}):
        if not matches(feature.name, ignore) and (made := list(updater.fit(feature))):
            changes.append(f"{feature}: {'; '.join(made)}.")
    changes += [f"dataset_constraints: {change}." for change in updater.fit_record_counts()]
    for composite in composites(given):
        if any(key[:2] == (CODE, composite.parts) for key in dataset.whole.rules) and composite.is_checked:
            changes.append(f"{composite.name}: no schema can fit it, because its parts do not match.")
    holds_values = updater.took_withheld_values or withheld_schema(updater.schema, withheld) != updater.schema
    return None if holds_values or has_personal_data(updater.schema) else UpdatedSchema(updater.schema, changes)


class _Updater:
    """Each of its methods edits `schema`, and yields what it changed."""

    def __init__(self, given: schema_pb2.Schema, dataset: DatasetProfile, summaries: Summaries, withheld: Withheld):
        self.schema = schema_pb2.Schema()
        self.schema.CopyFrom(given)
        self.described = features_of(self.schema)
        self._whole = dataset.whole
        self._splits = {name: split for name, split in sorted(dataset.splits.items()) if split.records.total}
        self._environments = {split: environment_of(given, split) for split in self._splits}
        self._expected = expectations(given)
        self._inferred = infer_schema(dataset.whole)
        self._domains = infer_domains(dataset.whole, summaries, withheld)
        self._outside = outside_domains(dataset.whole, dataset.splits)
        self._summaries = [split.features for split in summaries.values()]
        self._withheld = withheld
        self.took_withheld_values = False

    def fit(self, feature: FeatureId) -> Iterator[str]:
        counts, described = self._whole.feature(feature), self.described.get(feature)
        if reason := self._inferred.left_out.get(feature):
            yield f"no schema can fit it, because {reason}. Run `shardwise normalize` first"
            return
        if described is None:
            yield self._add(self._inferred.features[feature])
            return
        earlier, kind = allowed_values(self.schema, described), counts.commonest_kind
        is_retyped = kind is not None and described.type != FEATURE_TYPES[kind]
        if kind and is_retyped:
            old, described.type = schema_pb2.FeatureType.Name(described.type), FEATURE_TYPES[kind]
            yield f"changed the type from {old} to {schema_pb2.FeatureType.Name(described.type)}"
            yield from self._noting_values(feature, retype_domain(described, earlier, counts))
        if is_retired(described):
            return
        if not is_retyped:
            outside = self._outside.get(feature, Outside())
            yield from self._noting_values(feature, widen_domain(self.schema, described, counts, outside))
        yield from self._fit_environments(feature, described)
        yield from self._fit_lengths(feature, described, counts)
        yield from self._fit_presence(feature, described)
        yield from self._fit_distinct_count(feature, described)
        yield from self._fit_dense_tensors(feature, counts, is_retyped)

    def _noting_values(self, feature: FeatureId, changes_of_domain: Iterator[str]) -> Iterator[str]:
        for change in changes_of_domain:
            self.took_withheld_values |= self._withheld.hides(feature)
            yield change

    def fit_record_counts(self) -> Iterator[str]:
        limits, totals = self.schema.dataset_constraints, [split.records.total for split in self._splits.values()]
        if totals and limits.min_examples_count > min(totals):
            yield f"lowered min_examples_count from {limits.min_examples_count:,} to {min(totals):,}"
            limits.min_examples_count = min(totals)
        if totals and limits.HasField("max_examples_count") and limits.max_examples_count < max(totals):
            yield f"raised max_examples_count from {limits.max_examples_count:,} to {max(totals):,}"
            limits.max_examples_count = max(totals)

    def _add(self, inferred: FeatureSchema) -> str:
        """As if one more record lacked it, since the data that was written before it must still pass."""
        inferred = replace(inferred, records=inferred.records + 1)
        feature, siblings = inferred.feature, self.schema.feature
        if feature.is_list:
            sequence = next((each for each in siblings if each.name == SEQUENCE), None)
            siblings = (sequence or siblings.add(name=SEQUENCE, type=schema_pb2.STRUCT)).struct_domain.feature
        describe_feature(described := siblings.add(), inferred)
        if described.value_counts.value_count and self._has_untyped_split(feature):
            described.value_counts.value_count[1].min = 0
        if (domain := self._domains.get(feature)) == "boolean":
            described.bool_domain.SetInParent()
        elif domain:
            described.string_domain.value.extend(domain)
        if "" in self.schema.tensor_representation_group:
            add_representation(self.schema, inferred, self.schema.represent_variable_length_as_ragged)
        return f"added, as an optional {inferred.kind} feature"

    def _has_untyped_split(self, feature: FeatureId) -> bool:
        """TFDV treats a feature list as having empty steps in a split where no step has a kind."""
        return any((counts := split.feature(feature)).present and not counts.lengths for split in self._splits.values())

    def _expecting(self, described: schema_pb2.Feature) -> list[str]:
        """The splits whose environments have the feature."""
        excluded = set(described.not_in_environment).difference(described.in_environment)
        return [split for split, environment in self._environments.items() if environment not in excluded]

    def _is_everywhere(self, feature: FeatureId) -> bool:
        splits = [self._splits[split] for split in self._expecting(self.described[feature])]
        return all(split.feature(feature).present == split.records.total for split in splits)

    def _fit_environments(self, feature: FeatureId, described: schema_pb2.Feature) -> Iterator[str]:
        holding = {self._environments[name] for name, split in self._splits.items() if feature in split.features}
        excluded = set(described.not_in_environment).difference(described.in_environment)
        for environment in sorted(excluded.intersection(holding)):
            described.not_in_environment[:] = [each for each in described.not_in_environment if each != environment]
            yield f"added it to the environment {environment}"
        # Where an environment lacks it altogether, the other environments keep their demands.
        wanted = self._expected[feature]
        lacking = {self._environments[split] for split in self._expecting(described)} - holding
        for environment in (
            sorted(filter(None, lacking)) if holding and (wanted.min_fraction or wanted.min_count) else ()
        ):
            described.in_environment[:] = [each for each in described.in_environment if each != environment]
            if environment not in described.not_in_environment:
                described.not_in_environment.append(environment)
            yield f"left it out of the environment {environment}"

    def _fit_lengths(self, feature: FeatureId, described: schema_pb2.Feature, counts: FeatureProfile) -> Iterator[str]:
        wanted, seen = self._expected[feature], set(counts.lengths)
        if feature.is_list and self._has_untyped_split(feature):
            seen.add(0)
        lengths, steps = _covering(wanted.lengths, seen), _covering(wanted.steps, counts.steps)
        is_everywhere = self._is_everywhere(feature)
        if described.HasField("shape"):
            if is_everywhere and (lengths, steps) == (wanted.lengths, wanted.steps):
                return
            shape = [dim.size for dim in described.shape.dim]
            described.ClearField("shape")
            if is_everywhere and len(seen) == 1 and min(seen) and not feature.is_list:
                described.shape.dim.add(size=min(seen))
                yield f"changed the shape from {shape} to {list(seen)}"
                return
            yield f"replaced the shape {shape} with a count of {describe_bounds(lengths)} values"
        elif (lengths, steps) == (wanted.lengths, wanted.steps):
            return
        elif lengths != wanted.lengths:
            yield f"allowed {describe_bounds(lengths)} values, in place of {describe_bounds(wanted.lengths)}"
        if steps != wanted.steps:
            yield f"allowed {describe_bounds(steps)} steps, in place of {describe_bounds(wanted.steps)}"
        has_levels = feature.is_list and (lengths != UNBOUNDED or described.HasField("value_counts"))
        described.ClearField("shape_type")
        for low, high in [steps, lengths][: 1 + has_levels] if feature.is_list else [lengths]:
            count = described.value_counts.value_count.add() if has_levels else described.value_count
            count.min = low
            if high < math.inf:
                count.max = high

    def _fit_presence(self, feature: FeatureId, described: schema_pb2.Feature) -> Iterator[str]:
        splits = [self._splits[split] for split in self._expecting(described)]
        presence, present = described.presence, [(each.feature(feature).present, each.records.total) for each in splits]
        if (share := min((held / total for held, total in present), default=1.0)) < presence.min_fraction:
            yield f"lowered presence.min_fraction from {presence.min_fraction:g} to {rounded_down(share):g}"
            presence.min_fraction = rounded_down(share)
        if present and (fewest := min(present)[0]) < presence.min_count:
            yield f"lowered presence.min_count from {presence.min_count:,} to {fewest:,}"
            presence.min_count = fewest

    def _fit_distinct_count(self, feature: FeatureId, described: schema_pb2.Feature) -> Iterator[str]:
        found = (split[feature] for split in self._summaries if feature in split)
        is_text = not described.HasField("image_domain") and not is_free_text(domain_of(self.schema, described))
        counted = (each for each in found if (is_text if each.kind == "bytes" else is_categorical(described, each)))
        seen = [each.distinct for each in counted if each.distinct]
        if seen and described.HasField("unique_constraints"):
            limits = described.unique_constraints
            if limits.min > min(seen):
                yield f"lowered unique_constraints.min from {limits.min:,} to {min(seen):,}"
                limits.min = min(seen)
            if limits.max < max(seen):  # TFDV reads an unset max as 0.
                yield f"raised unique_constraints.max from {limits.max:,} to {max(seen):,}"
                limits.max = max(seen)

    def _fit_dense_tensors(self, feature: FeatureId, counts: FeatureProfile, is_retyped: bool) -> Iterator[str]:
        inferred = self._inferred.features.get(
            feature, FeatureSchema(feature, "bytes", counts, self._whole.records.total)
        )
        changed = []
        for name, tensor in self._dense_tensors.get(feature, ()):
            dense = tensor.dense_tensor
            has_default = dense.HasField("default_value")
            is_covered = not is_retyped if has_default else self._is_everywhere(feature)
            if not is_covered or counts.lengths.keys() - {math.prod(dim.size for dim in dense.shape.dim)}:
                tensor.Clear()
                represent(tensor, inferred, self.schema.represent_variable_length_as_ragged)
                changed.append(name)
        if changed:
            yield f"replaced the dense tensor representation {listed(sorted(changed))}"

    @cached_property
    def _dense_tensors(self) -> dict[FeatureId, list[tuple[str, schema_pb2.TensorRepresentation]]]:
        found = defaultdict(list)
        for group in self.schema.tensor_representation_group.values():
            for name, tensor in group.tensor_representation.items():
                if tensor.HasField("dense_tensor"):
                    found[FeatureId(tensor.dense_tensor.column_name)].append((name, tensor))
        return found


def _covering(bounds: Bounds, seen: Collection[int]) -> Bounds:
    return min([bounds[0], *seen]), max([bounds[1], *seen])
