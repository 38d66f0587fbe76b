from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal

from tensorflow_metadata.proto.v0 import anomalies_pb2

from shardwise.checks.check import Check, merge_alike
from shardwise.checks.evidence import Group
from shardwise.checks.features import lengths
from shardwise.profiles.feature import FeatureProfile
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.schemas.curated import Bounds, Expectation, describe_bounds, expectations
from shardwise.stored.finding import Finding
from shardwise.wording import counted, listed, nearest, printable, span

_Breach = Literal["kind", "values", "steps", "absent", "unknown", "environment"]

# TFDV's anomalies about these things are found here too, from the profiles, which say where.
_LOCATED = (
    "FEATURE_TYPE_LOW_FRACTION_PRESENT",
    "FEATURE_TYPE_LOW_NUMBER_",
    "FEATURE_TYPE_HIGH_NUMBER_",
    "FEATURE_TYPE_NO_VALUES",
    "FEATURE_TYPE_NOT_PRESENT",
    "FEATURE_TYPE_UNEXPECTED_REPEATED",
    "FEATURE_TYPE_NO_UNIQUE",  # Numbers have no count of distinct values, which is no fault of the data.
    "UNEXPECTED_DATA_TYPE",
    "INVALID_FEATURE_SHAPE",
    "SCHEMA_NEW_COLUMN",
    "SCHEMA_MISSING_COLUMN",
    "COMPARATOR_",
)
_MAX_SUGGESTIONS = 100


class SchemaViolation(Check[FeatureId, _Breach]):
    """The data breaks the schema given with `--schema`.

    A wrong kind, length or presence, and a feature that the schema lacks, are located by shard and record. Anomalies
    in values, such as a category outside its domain, come from TFDV and name the split; they need statistics. TFDV's
    anomalies are all in `anomalies/Split-<name>/SchemaDiff.pb`. A split is held to the environment of its name, if the
    schema has one.
    """

    code = "schema-violation"
    severity = "error"
    fix = "Make the data conform with `shardwise normalize --schema`, or change the schema if the data is right."

    @cached_property
    def _expected(self) -> dict[str, dict[FeatureId, Expectation]]:
        schema = self.context.schema
        return {split: expectations(schema, split) for split in self.context.dataset.splits} if schema else {}

    @cached_property
    def _too_rare(self) -> dict[str, list[FeatureId]]:
        """By split, the features that are in fewer of its records than the schema asks."""
        found = defaultdict(list)
        for split, expected in self._expected.items():
            profile = self.context.dataset.splits[split]
            for feature, wanted in expected.items():
                if profile.feature(feature).present < max(
                    wanted.min_count, wanted.min_fraction * profile.records.total
                ):
                    found[split].append(feature)
        return found

    def observe(self, shard: ShardProfile) -> Iterator[tuple[FeatureId, _Breach, Group]]:
        if not self._expected or not shard.profile.records.total:
            return
        expected = self._expected[shard.shard.split]
        for feature, counts in shard.profile.features.items():
            for breach, group in _breaches(counts, expected.get(feature), shard):
                yield feature, breach, group
        for feature in self._too_rare[shard.shard.split]:
            absence = shard.profile.feature(feature).absence
            if absence.total or expected[feature].min_fraction == 0:
                yield feature, "absent", Group.of(shard, absence)

    def conclude(self, evidence: Mapping[FeatureId, Mapping[_Breach, Group]]) -> Iterator[Finding]:
        evidence = {feature: groups for feature, groups in evidence.items() if not self.is_ignored(feature)}
        unknown = {feature.name: feature for feature, groups in evidence.items() if "unknown" in groups}
        lacking = sorted(feature for feature, groups in evidence.items() if "absent" in groups)
        near = {feature: unknown.get(nearest(feature.name, unknown) or "") for feature in lacking[:_MAX_SUGGESTIONS]}
        explained = set(near.values())
        yield from merge_alike(
            self._finding(feature, breach, group, near.get(feature) if breach == "absent" else None)
            for feature, groups in evidence.items()
            for breach, group in groups.items()
            if feature not in explained
        )
        yield from merge_alike(self._anomalies_in_values())

    def _finding(self, feature: FeatureId, breach: _Breach, group: Group, near: FeatureId | None) -> Finding:
        unit = "step" if feature.is_list and breach == "values" else "record"
        where = f"in {counted(group.hits, unit)} of {self.name(group)}"
        if breach in ("unknown", "environment"):
            scope = "" if breach == "unknown" else f" for {listed(sorted(group.splits))}"
            return self.finding(f"The schema does not have it{scope}, but it is {where}.", group, [feature])
        wanted = self._expected[min(group.splits)][feature]
        if breach == "kind":
            others = listed(sorted(self.whole.feature(feature).kinds.keys() - {wanted.kind}))
            message = f"The schema wants {wanted.kind}, but it is {others} {where}."
        elif breach == "absent":
            least = f"at least {wanted.min_fraction:.1%} of records" if wanted.min_fraction < 1 else "every record"
            least = least if wanted.min_fraction else f"at least {counted(wanted.min_count, 'record')}"
            message = f"The schema wants it in {least}, but it is absent {where}."
        else:
            allowed = describe_bounds(wanted.steps if breach == "steps" else wanted.lengths)
            message = f"The schema wants {allowed} {breach}, but there are {span(*group.bounds)} {where}."
        if near is None:
            return self.finding(message, group, [feature])
        fix = "Correct the name in the schema, or in the data with a `rename` rule for `shardwise normalize`."
        return self.finding(f"{message} The data has {near}, which the schema lacks.", group, [feature, near], fix=fix)

    def _anomalies_in_values(self) -> Iterator[Finding]:
        for split, anomalies in self.context.anomalies.items():
            for info in anomalies.anomaly_info.values():
                feature = FeatureId(info.path.step[-1], len(info.path.step) > 1)
                type_name = anomalies_pb2.AnomalyInfo.Type.Name
                reasons = [
                    each.description if self.context.config.samples else f"{each.short_description}."
                    for each in info.reason
                    if not type_name(each.type).startswith(_LOCATED)
                ]
                if reasons and not self.is_ignored(feature):
                    yield self.finding(
                        f"In {split}, TFDV finds: {printable(' '.join(reasons).strip())}",
                        Group(splits=frozenset([split])),
                        [feature],
                        fix="Widen the feature's domain in the schema if these values are right.",
                    )
            for info in [anomalies.dataset_anomaly_info] if anomalies.HasField("dataset_anomaly_info") else []:
                yield self.finding(f"In {split}, TFDV finds: {info.description}", Group(splits=frozenset([split])))


def _breaches(
    counts: FeatureProfile, wanted: Expectation | None, shard: ShardProfile
) -> Iterator[tuple[_Breach, Group]]:
    if wanted is None or not wanted.is_expected:
        yield "environment" if wanted else "unknown", Group.of(shard, counts.keyed)
        return
    if wanted.kind and (others := [tally for kind, tally in counts.kinds.items() if kind != wanted.kind]):
        yield "kind", Group.of(shard, Tally.merge(others))
    limits: dict[lengths.Axis, Bounds] = {"values": wanted.lengths, "steps": wanted.steps}
    for axis, (low, high) in limits.items():
        if odd := {size: tally for size, tally in lengths.sizes(counts, axis).items() if not low <= size <= high}:
            yield axis, Group.of(shard, Tally.merge(odd.values()), bounds=tuple(odd))
