import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property

from tensorflow_metadata.proto.v0 import anomalies_pb2

from shardwise.checks.contracts import repairs
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Edit, Fix, or_reject
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.selectors import HasKey
from shardwise.checks.verdicts import Problem, Records, Skip, Topic, Verdict
from shardwise.config import CheckSettings, Config
from shardwise.outputs.statistics.declared import as_declared
from shardwise.outputs.statistics.protos import by_feature
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.feature import FeatureProfile
from shardwise.state.rules import Label, RecordRule
from shardwise.state.sampling import Sample
from shardwise.state.shard import ShardProfile
from shardwise.summary.schemas.allowed import (
    Allowed,
    Categories,
    MaxSize,
    Range,
    ZeroOrOne,
    allowed_values,
    invalid_domains,
)
from shardwise.summary.schemas.composites import composites
from shardwise.summary.schemas.conformance import Outside, SchemaRule, outside_domains
from shardwise.summary.schemas.curated import (
    CODE,
    Expectation,
    describe_bounds,
    expectations,
    features_of,
    given_schema,
    is_retired,
)
from shardwise.summary.schemas.unapplied import unapplied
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
    "FEATURE_TYPE_NO_UNIQUE",  # That is no fault of the data, so it is a skip.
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
    "SPARSE_FEATURE_MISSING_",
    "SPARSE_FEATURE_LENGTH_MISMATCH",
    "WEIGHTED_FEATURE_MISSING_",
    "WEIGHTED_FEATURE_LENGTH_MISMATCH",
)
_TOPICS: dict[str, Topic] = {"kind": "kind", "values": "length", "steps": "length", "unequal": "length"}
_TOPICS |= dict.fromkeys(["absent", "too_few", "unknown", "environment", "unpaired"], "presence")
_NOT_FINITE = frozenset(["nan", "infinite", "-inf", "+inf"])
_MAX_SUGGESTIONS = 100
_IF_RIGHT = "If the data is right, take the change from updated_schema.pbtxt in the audit's folder."


class SchemaViolation(RuleCheck):
    """The data breaks the schema given with `--schema`.

    A wrong kind, length or presence, a feature that the schema lacks, a value outside its domain, and a sparse or
    weighted feature whose parts do not match are located by shard and record, with or without statistics. A split is
    validated against the environment of the same name, if the schema has one. `min_fraction` and `min_domain_mass` are
    shares of a split: once one is violated, every record of that split that lacks the feature, or has an unlisted
    value, is at fault.

    Constraints on a whole split, such as `unique_constraints`, come from TFDV and need statistics. All of TFDV's
    anomalies are in `anomalies/Split-<name>/SchemaDiff.pb`. The report names each constraint that was not applied.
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
                if not self.is_ignored(feature) and not feature.is_personal:
                    yield (feature,), key.label[:1], Group.of(shard, shard.profile.feature(feature).keyed)

    def conclude(self, evidence: Mapping[Subject, Mapping[Label | None, Group]]) -> Iterator[Verdict]:
        breaches = {}
        for features, groups in evidence.items():
            for label, group in groups.items():
                if label in (("unequal",), ("unpaired",)):
                    yield self._problem_of_parts(features, str(label[0]), group)
                elif label:
                    breaches[features[0], str(label[0])] = group
        breaches |= {key: group for key, group in self._too_few() if (key[0], "absent") not in breaches}
        near = self._near_names(breaches)
        explained = {(name, "unknown") for name in near.values()}
        yield from (
            self._problem(*key, group, near.get(key)) for key, group in breaches.items() if key not in explained
        )
        yield from self._anomalies_of_splits()
        yield from self._skips()

    def _near_names(self, breaches: Mapping[tuple[FeatureId, str], Group]) -> dict[tuple[FeatureId, str], FeatureId]:
        """For features that records lack, an unknown name that those records may have in its place."""
        unknown = {feature: group for (feature, breach), group in breaches.items() if breach == "unknown"}
        found = {}
        for feature, breach in sorted(key for key in breaches if key[1] in ("absent", "too_few"))[:_MAX_SUGGESTIONS]:
            room = self.whole.records.total - self.whole.feature(feature).present
            names = [
                name.name for name, group in unknown.items() if name.is_list == feature.is_list and group.hits <= room
            ]
            if name := nearest(feature.name, names):
                found[feature, breach] = feature._replace(name=name)
                del unknown[found[feature, breach]]
        return found

    def _too_few(self) -> Iterator[tuple[tuple[FeatureId, str], Group]]:
        """No record is at fault for a `min_count`, since dropping records can never meet one."""
        short: dict[FeatureId, set[str]] = {}
        for split, expected in self._expected.items():
            profile = self.context.dataset.splits[split]
            for feature, wanted in expected.items() if profile.records.total else ():
                if wanted.min_count > profile.feature(feature).present and not self.is_ignored(feature):
                    short.setdefault(feature, set()).add(split)
        return (((feature, "too_few"), Group(splits=frozenset(splits))) for feature, splits in short.items())

    def _records(self, features: Subject, breach: str, group: Group) -> Records:
        if breach == "unknown":
            return Records(HasKey(features[0]), group)
        return self.records(features, group, (label for label in self.totals[features] if label[0] == breach))

    def _problem(self, feature: FeatureId, breach: str, group: Group, near: FeatureId | None) -> Problem:
        message, topic = self._message(feature, breach, group), _TOPICS.get(breach, "values")
        at_fault = group if breach == "too_few" else self._records((feature,), breach, group)
        if not near:
            return self.problem(message, at_fault, [feature], fix=self._fix(feature, breach, group), topic=topic)
        fix = Fix(
            "Correct the name in the schema, or in the writer.", steps=(repairs.rename_to(feature, near, self.context),)
        )
        message += f" The data has {near}, which the schema lacks."
        return self.problem(message, at_fault, [feature, near], fix=fix, topic=topic)

    def _problem_of_parts(self, parts: Subject, breach: str, group: Group) -> Problem:
        composite = next(each for each in composites(self.context.schema) if each.parts == parts and each.is_checked)
        fault = "they differ in length" if breach == "unequal" else "one is absent where another is empty"
        return self.problem(
            f"The schema's {composite.form} {composite.name} is made of {listed([part.name for part in parts])}, but"
            f" {fault} in {counted(group.hits, 'record')} of {self.name(group)}.",
            self._records(parts, breach, group),
            set(parts),
            fix=or_reject(
                "Have the writer keep them in step.", "" if breach == "unequal" else "they may mean no values"
            ),
            topic=_TOPICS[breach],
        )

    def _fix(self, feature: FeatureId, breach: str, group: Group) -> Fix:
        if breach in ("unknown", "environment"):
            # A rule would drop it from every split, also from those that should have it.
            drop = Edit(
                action=f"drop {feature}", risk="it may be a new feature", feature=feature, rule=(("drop", True),)
            )
            return Fix(f"{_IF_RIGHT} If not, stop writing the feature.", steps=(drop,) * (breach == "unknown"))
        advice = f"{_IF_RIGHT} If not, correct the code that writes the feature."
        wanted = self._expected[min(group.splits)][feature]
        if breach == "kind" and wanted.kind and (steps := repairs.cast_to(wanted.kind, feature, self.context)):
            return Fix(advice, steps=steps)
        return or_reject(advice, self._risk(feature, breach, wanted))

    def _risk(self, feature: FeatureId, breach: str, wanted: Expectation) -> str:
        """Why the schema is as likely to be wrong as the records."""
        if breach == "kind":
            return repairs.OTHER_KIND
        if breach in ("absent", "too_few"):
            is_optional = wanted.min_fraction < 1
            return (
                "the schema lets some records lack it"
                if is_optional
                else repairs.risk_of_absence(feature, self.context)
            )
        if breach == "values" and wanted.lengths[0] == wanted.lengths[1]:
            return repairs.risk_of_length(feature, wanted.lengths[0], self.context)
        if breach in ("values", "steps"):
            return "the schema's lengths may be out of date"
        if isinstance(self._allowed[feature], Categories):
            return "they may be new categories"
        return "" if self._outside[feature].reasons <= _NOT_FINITE else "the schema's domain may be out of date"

    def _skips(self) -> Iterator[Skip]:
        if not (schema := self.context.schema):
            return
        yield from self.skipping(invalid_domains(schema))
        never: dict[str, set[FeatureId]] = defaultdict(set)
        for field, features in unapplied(schema):
            never[field].update(features)
        limits = list(filter(schema.dataset_constraints.HasField, ("min_examples_count", "max_examples_count")))
        for split in self.context.dataset.splits:
            for field, held in never.items():
                yield self._skip(f"an audit does not apply {field}", split, held)
            if self.whole.is_capped:
                yield self._skip("there are more names than limits.feature_names", split)
            if limits and split not in self.context.anomalies:
                yield self._skip(f"applying {listed(limits)} needs statistics", split)
            if uncounted := list(self._uncounted(split)):
                yield self._skip(
                    "unique_constraints need a count of distinct values in the statistics", split, uncounted
                )

    def _skip(self, reason: str, split: str, features: Iterable[FeatureId] = ()) -> Skip:
        return Skip(self.code, reason, split, tuple(sorted(features)), unchecked="part of the schema")

    def _uncounted(self, split: str) -> Iterator[FeatureId]:
        """The split's features whose `unique_constraints` TFDV could not apply."""
        schema, statistics = self.context.schema, self.context.statistics.get(split)
        constrained = {
            feature
            for feature, described in features_of(schema).items()
            if described.HasField("unique_constraints") and not is_retired(described)
        }
        if constrained and statistics:
            declared = by_feature(as_declared(statistics, schema))
            constrained -= {feature for feature, described in declared if described.string_stats.unique}
        return (feature for feature in constrained if self.context.dataset.splits[split].feature(feature).present)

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
