import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from tensorflow_metadata.proto.v0 import anomalies_pb2

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, or_reject
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.selectors import HasKey
from shardwise.checks.verdicts import Problem, Records, Topic, Verdict, in_shards
from shardwise.config import CheckSettings, Config
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.feature import FeatureProfile
from shardwise.state.rules import Label, RecordRule
from shardwise.state.sampling import Sample
from shardwise.state.shard import ShardProfile
from shardwise.summary.schemas.allowed import Allowed, Categories, MaxSize, Range, ZeroOrOne, allowed_values, unchecked
from shardwise.summary.schemas.conformance import CODE, Outside, SchemaRule, outside_domains
from shardwise.summary.schemas.curated import Expectation, describe_bounds, expectations, features_of, given_schema
from shardwise.withholding import Withheld
from shardwise.wording import bound, counted, listed, nearest, printable, span

# TFDV's anomalies about these things are found here too, record by record.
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
    "INT_TYPE_",
    "FLOAT_TYPE_",
    "BOOL_TYPE_BIG_INT",
    "BOOL_TYPE_SMALL_INT",
    "BOOL_TYPE_UNEXPECTED_",
    "ENUM_TYPE_UNEXPECTED_STRING_VALUES",
    "ENUM_TYPE_INVALID_UTF8",
    "MAX_IMAGE_BYTE_SIZE_EXCEEDED",
)
_TOPICS: dict[str, Topic] = {"kind": "kind", "values": "length", "steps": "length"}
_TOPICS |= dict.fromkeys(["absent", "too_few", "unknown", "environment"], "presence")
_MAX_SUGGESTIONS = 100
_IF_RIGHT = "If the data is right, take the change from updated_schema.pbtxt in the audit's folder."


class SchemaViolation(RuleCheck):
    """The data breaks the schema given with `--schema`.

    A wrong kind, length or presence, a feature that the schema lacks, and a value outside its domain are located by
    shard and record, with or without statistics. A split is validated against the environment of the same name, if the
    schema has one. `min_fraction` and `min_domain_mass` are shares of a split: once one is violated, every record of
    that split that lacks the feature, or has an unlisted value, is at fault.

    Constraints on a whole split, such as `unique_constraints`, come from TFDV and need statistics. All of TFDV's
    anomalies are in `anomalies/Split-<name>/SchemaDiff.pb`.
    """

    code = CODE
    severity = "error"
    fix = (
        "Make the data conform with `shardwise normalize --schema`, and add `--reject schema-violation` to drop the"
        " records at fault. If the data is right, use the audit's updated_schema.pbtxt."
    )
    merges_alike = True
    config_keys = ("schema_file", "schema_text")

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterable[RecordRule]:
        if schema := given_schema(config):
            ignore = config.checks.get(cls.code, CheckSettings()).ignore
            yield SchemaRule(schema.SerializeToString(deterministic=True), ignore)

    @cached_property
    def _expected(self) -> dict[str, dict[FeatureId, Expectation]]:
        schema = self.context.schema
        return {split: expectations(schema, split) for split in self.context.dataset.splits} if schema else {}

    @cached_property
    def _outside(self) -> dict[FeatureId, Outside]:
        return outside_domains(self.whole, self.context.dataset.splits)

    @cached_property
    def _allowed(self) -> dict[FeatureId, Allowed]:
        """What the schema allows, for the features that have values outside their domains."""
        schema = self.context.schema
        described = features_of(schema) if schema else {}
        return {name: allowed for name in self._outside if (allowed := allowed_values(schema, described[name]))}

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        def is_fault(breach: str, split: str, records: int) -> bool:
            if breach == "absent":
                total = self.context.dataset.splits[split].records.total
                return (total - records) / total < self._expected[split][features[0]].min_fraction
            if breach == "unlisted" and isinstance(allowed := self._allowed[features[0]], Categories):
                return self._outside[features[0]].exceeds(allowed.min_mass, split)
            return True

        return [label for label, tally in totals.items() if is_fault(str(label[0]), str(label[1]), tally.total)]

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Subject, Label | None, Group]]:
        """By feature and breach, whatever the split."""
        for key in self.at_fault.intersection(shard.profile.rules) if self.at_fault else ():
            if key.features:
                yield key.features, key.label[:1], Group.of(shard, shard.profile.rules[key])
                continue
            for feature in shard.profile.features.keys() - self._expected[shard.shard.split].keys():
                if not self.is_ignored(feature):
                    yield (feature,), key.label[:1], Group.of(shard, shard.profile.feature(feature).keyed)

    def conclude(self, evidence: Mapping[Subject, Mapping[Label | None, Group]]) -> Iterator[Verdict]:
        breaches = {
            (features[0], str(label[0])): group
            for features, groups in evidence.items()
            for label, group in groups.items()
            if label
        }
        breaches |= {key: group for key, group in self._too_few() if (key[0], "absent") not in breaches}
        unknown = {feature.name: feature for feature, breach in breaches if breach == "unknown"}
        lacking = sorted(feature for feature, breach in breaches if breach in ("absent", "too_few"))
        near = {feature: unknown.get(nearest(feature.name, unknown) or "") for feature in lacking[:_MAX_SUGGESTIONS]}
        explained = set(near.values())
        yield from (
            self._problem(feature, breach, group, near.get(feature) if breach in ("absent", "too_few") else None)
            for (feature, breach), group in breaches.items()
            if feature not in explained
        )
        yield from self._anomalies_of_splits()
        yield from self.skipping(unchecked(self.context.schema) if self.context.schema else ())

    def _too_few(self) -> Iterator[tuple[tuple[FeatureId, str], Group]]:
        """No record is at fault for a `min_count`, since dropping records can never meet one."""
        short: dict[FeatureId, set[str]] = {}
        for split, expected in self._expected.items():
            profile = self.context.dataset.splits[split]
            for feature, wanted in expected.items() if profile.records.total else ():
                if wanted.min_count > profile.feature(feature).present and not self.is_ignored(feature):
                    short.setdefault(feature, set()).add(split)
        return (((feature, "too_few"), Group(splits=frozenset(splits))) for feature, splits in short.items())

    def _problem(self, feature: FeatureId, breach: str, group: Group, near: FeatureId | None) -> Problem:
        message, topic = self._message(feature, breach, group), _TOPICS.get(breach, "values")
        at_fault: Records | Group = group
        if breach == "unknown":
            at_fault = in_shards(group, HasKey(feature))
        elif breach != "too_few":
            at_fault = self.records((feature,), group, (each for each in self.totals[feature,] if each[0] == breach))
        if near:
            advice = "Correct the name in the schema, or in the data with a `rename` rule for `shardwise normalize`."
            message += f" The data has {near}, which the schema lacks."
            return self.problem(message, at_fault, [feature, near], fix=advice, topic=topic)
        fix = or_reject(f"{_IF_RIGHT} If not, correct the code that writes the feature.")
        if breach in ("unknown", "environment"):
            fix = Fix(
                f"{_IF_RIGHT} If not, stop writing the feature, or give `shardwise normalize` a `drop` rule for it."
            )
        return self.problem(message, at_fault, [feature], fix=fix, topic=topic)

    def _message(self, feature: FeatureId, breach: str, group: Group) -> str:
        where = f"in {counted(group.hits, 'record')} of {self.name(group)}"
        if breach in ("unknown", "environment"):
            scope = "" if breach == "unknown" else f" for {self.context.name_splits(group.splits)}"
            return f"The schema does not have it{scope}, but it is {where}."
        wanted = self._expected[min(group.splits)][feature]
        by_split = {split: self.context.dataset.splits[split].feature(feature) for split in sorted(group.splits)}
        counts = FeatureProfile.merge(list(by_split.values()))
        if breach == "kind":
            others = listed(sorted(counts.kinds.keys() - {wanted.kind}))
            return f"The schema wants {wanted.kind}, but it is {others} {where}."
        if breach == "absent":
            least = f"at least {wanted.min_fraction:.1%} of records" if wanted.min_fraction < 1 else "every record"
            return f"The schema wants it in {least}, but it is absent {where}."
        if breach == "too_few":
            held = listed(
                [f"{each.present:,} of {self.context.name_splits([split])}" for split, each in by_split.items()]
            )
            return f"The schema wants it in at least {counted(wanted.min_count, 'record')}, but it is in {held}."
        if breach in ("values", "steps"):
            low, high = bounds = wanted.steps if breach == "steps" else wanted.lengths
            sizes = counts.sizes("steps" if breach == "steps" else "values")
            odd = [size for size in sizes if not low <= size <= high]
            unit = "values a step" if feature.is_list and breach == "values" else breach
            found = span(min(odd), max(odd)) if odd else "more or fewer"
            return f"The schema wants {describe_bounds(bounds)} {unit}, but there are {found} {where}."
        allowed, outside = self._allowed[feature], self._outside[feature]
        if breach == "unlisted" and isinstance(allowed, Categories):
            worst = max(outside.mass[split] for split in group.splits)
            return (
                f"The schema wants at least {100 * allowed.min_mass:g}% of its values from {_describe(allowed)}, but"
                f" {100 * worst:.3g}% are {self._others(outside, feature)}, {where}."
            )
        found = listed(list(self._offences(allowed, outside, feature)), most=7)
        return f"The schema allows {_describe(allowed)}, but there are {found} {where}."

    def _offences(self, allowed: Allowed, outside: Outside, feature: FeatureId) -> Iterator[str]:
        reasons, counts = outside.reasons, self.whole.feature(feature)
        for reason, side, way, end in (("low", "smaller", "down", counts.low), ("high", "larger", "up", counts.high)):
            if reason in reasons:
                is_shown = self._shows(feature) and list(counts.kinds) in (["int64"], ["float"])
                shown = bound(int(end) if "int64" in counts.kinds else end) if is_shown else ""
                yield f"values {way} to {shown}" if shown else f"{side} values"
        if "unlisted" in reasons and isinstance(allowed, ZeroOrOne):
            yield "fractions"
        elif "unlisted" in reasons and isinstance(allowed, Categories) and allowed.min_mass >= 1:
            yield self._others(outside, feature)
        plain = {
            "NaNs": {"nan"},
            "infinite values": {"infinite", "-inf", "+inf"},
            "strings that are no such number": {"not_number"},
            "bytes that are not UTF-8": {"not_utf8"},
            "larger values": {"too_large"},
        }
        yield from (words for words, causes in plain.items() if causes & reasons)

    def _shows(self, feature: FeatureId) -> bool:
        return not Withheld.of(self.context.config).hides(feature)

    def _others(self, outside: Outside, feature: FeatureId) -> str:
        if not self._shows(feature) or not outside.values:
            return "other values"
        return f"other values ({listed([repr(value[:60]) for value in outside.values[:5]], len(outside.values), 5)})"

    def _anomalies_of_splits(self) -> Iterator[Verdict]:
        for split, anomalies in self.context.anomalies.items():
            group = Group(splits=frozenset([split]))
            for info in anomalies.anomaly_info.values():
                feature = FeatureId(info.path.step[-1], len(info.path.step) > 1)
                reasons = [
                    (self._shows(feature) and each.description) or f"{each.short_description.rstrip('.')}."
                    for each in info.reason
                    if not anomalies_pb2.AnomalyInfo.Type.Name(each.type).startswith(_LOCATED)
                ]
                if reasons and not self.is_ignored(feature):
                    message = f"In {split}, TFDV finds: {printable(' '.join(reasons).strip())}"
                    yield self.problem(message, group, [feature], fix=_IF_RIGHT)
            if anomalies.HasField("dataset_anomaly_info"):
                message = f"In {split}, TFDV finds: {anomalies.dataset_anomaly_info.description}"
                yield self.problem(
                    message, group, fix="Look for lost or repeated shards, or widen dataset_constraints."
                )


def _describe(allowed: Allowed) -> str:
    if isinstance(allowed, ZeroOrOne):
        return "only 0 and 1"
    if isinstance(allowed, MaxSize):
        return f"images of up to {counted(allowed.size, 'byte')}"
    if isinstance(allowed, Categories):
        return f"a list of {counted(len(allowed.values), 'string')}"
    return _describe_range(allowed)


def _describe_range(allowed: Range) -> str:
    words = ["integers" if allowed.kind == "int64" else "numbers" if allowed.allows_infinity else "finite numbers"]
    if allowed.low > -math.inf:
        words.append(f"from {bound(allowed.low)}")
    if allowed.high < math.inf:
        words.append(f"{'to' if allowed.low > -math.inf else 'up to'} {bound(allowed.high)}")
    return " ".join(words) + ("" if allowed.allows_nan else " and no NaN")
