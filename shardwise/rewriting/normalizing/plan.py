"""What to do to each feature, decided from the profile before any record is written."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.config.rewriting import FeatureRule, FillValue, NormalizeSettings, Rejection
from shardwise.errors import ShardwiseError
from shardwise.records.columns import FeatureId, Kind
from shardwise.records.refusals import Refusals
from shardwise.rewriting.choosing import RecordChoice, Spellings
from shardwise.rewriting.clusters import Clusters
from shardwise.rewriting.normalizing.casting import Scalar, parse_scalar
from shardwise.rewriting.normalizing.matching import (
    given_rules,
    joined_rule,
    rules_by_feature,
    unmatched_rules,
    with_only,
)
from shardwise.rewriting.normalizing.shard_facts import ShardFacts
from shardwise.state.dataset import DatasetProfile
from shardwise.state.feature import FeatureProfile
from shardwise.summary.schemas.curated import UNBOUNDED, Bounds, Expectation, expectations
from shardwise.summary.schemas.resolution import is_lossless, resolved_kind
from shardwise.wording import counted, nearest, storable

_YAML_NON_FINITE = re.compile(r"([-+]?)\.(inf|nan)", re.IGNORECASE)


@dataclass(frozen=True)
class FeaturePlan:
    """The steps, in order: merge `sources` as `kind`, respell, fill, pad or truncate, then reject misfits."""

    feature: FeatureId
    sources: tuple[FeatureId, ...]
    kind: Kind
    is_lossy: bool = False
    fill: tuple[Scalar, ...] | None = None  # For a feature list, of its steps that have no kind.
    lengths: Bounds = UNBOUNDED
    steps: Bounds = UNBOUNDED
    pad: Scalar | None = None
    truncates: bool = False
    length_feature: FeatureId | None = None
    rejects: frozenset[Rejection] = frozenset()
    required_in: frozenset[str] = frozenset()  # Splits.
    spellings: tuple[tuple[bytes, bytes], ...] = ()  # Each rare one, and the common one.


@dataclass(frozen=True)
class NormalizePlan:
    """Features that it does not name are left as they are."""

    features: tuple[FeaturePlan, ...] = ()
    dropped: tuple[FeatureId, ...] = ()
    drops_stray_fields: bool = False
    other_shards: frozenset[str] = frozenset()  # Those that hold some other message.
    schema: schema_pb2.Schema | None = None
    notes: tuple[str, ...] = ()
    choice: RecordChoice = field(default_factory=RecordChoice)
    writes_lists: bool = False  # Whether the records are ranking lists, as one with no keys must then stay.
    clusters: Clusters | None = None  # Under --near-duplicates.

    def of(self, name: FeatureId) -> FeaturePlan | None:
        """The plan of the feature that has this name in the input or in the output."""
        return next((plan for plan in self.features if name == plan.feature or name in plan.sources), None)


def make_plan(
    dataset: DatasetProfile,
    shards: ShardFacts,
    settings: NormalizeSettings,
    schema: schema_pb2.Schema | None,
    spellings: Spellings,
    only_by_rule: bool = False,
    may_refuse: bool = True,
    kinds: Mapping[FeatureId, Kind] | None = None,
) -> NormalizePlan:
    """Raises ShardwiseError for a rule that cannot work, and for a loss that no rule allows.

    With `only_by_rule`, a feature that has no rule is left as it is, whatever its conflicts. Without
    `may_refuse`, a record that would lose something is rejected. `kinds` are those to cast to, without a schema.
    """
    whole = dataset.whole
    if whole.is_capped:
        raise ShardwiseError("The data has more names than limits.feature_names, so no plan can cover them all.")
    by_split = {split: expectations(schema, split) for split in dataset.splits} if schema else {}
    expected = expectations(schema) if schema else {}
    present = set(whole.features)
    given = given_rules(settings, present)
    rules = rules_by_feature(given, {*present, *expected})
    rules = with_only(settings.keep, rules, present)
    notes = tuple(unmatched_rules(given, rules, present, shards.had_drops))

    of_lists = whole.record_type == "example_list"
    refusals, plans = Refusals(), []
    sources = _sources([*whole.features, *rules, *expected], rules)
    if lost := sorted(name for name, wanted in expected.items() if wanted.min_fraction and name not in sources):
        raise ShardwiseError(f"A rule drops or renames {lost[0]}, which the schema requires.")
    for target, names in sorted(sources.items()):
        kind = (kinds or {}).get(target)
        is_cast = kind and any(whole.features[name].kinds.keys() - {kind} for name in names if name in present)
        if only_by_rule and rules.keys().isdisjoint(names) and not is_cast:
            continue
        counts = FeatureProfile.merge([whole.features[name] for name in names if name in whole.features])
        rule = joined_rule(
            [rules[name] for name in names if name in rules], f"The rules for the features that become {target}"
        )
        if schema and target not in expected and counts.present:
            refusals.add(
                target, f"the schema lacks it, but it is in {counted(counts.present, 'record')}.", {"drop": True}
            )
            continue
        required_in = {
            split for split, wanted in by_split.items() if target in wanted and wanted[target].min_fraction >= 1
        }
        near = target in rules and target not in present and nearest(target.name, [storable(f.name) for f in present])
        hint = f" Did you mean {near!r}?" if near else ""
        plan = _plan_feature(
            target, tuple(names), counts, rule, expected.get(target, Expectation(kind)), frozenset(required_in), hint
        )
        if rule.respell and plan.kind == "bytes":
            plan = replace(plan, spellings=tuple(pair for name in names for pair in spellings.get(name, {}).items()))
        if of_lists and rule.fill is None:
            plan = replace(plan, fill=None)  # Unlike a step, an item can lack a feature.
        if not rule.lossy and "bytes" not in counts.kinds and not is_lossless(counts, plan.kind):
            refusals.add(
                target,
                _loss(counts, plan.kind),
                {**rule.model_dump(exclude_unset=True), "cast": plan.kind, "lossy": True},
            )
        if _has_work(plan, counts):
            plans.append(plan)
    if may_refuse:
        refusals.check()
    lengths = [plan.length_feature for plan in plans if plan.length_feature]
    _check_length_features(lengths, sources, rules, expected if schema else None)
    plans = [plan for plan in plans if plan.feature not in lengths]  # What an earlier run kept there is written anew.
    dropped = tuple(sorted(feature for feature, rule in rules.items() if rule.drop and feature in present))
    return NormalizePlan(
        tuple(plans), dropped, settings.drop_stray_fields, shards.other_messages, schema, notes, writes_lists=of_lists
    )


def _sources(features: list[FeatureId], rules: Mapping[FeatureId, FeatureRule]) -> dict[FeatureId, list[FeatureId]]:
    """The features that each output feature is made of, with the one that already has its name first."""
    sources = defaultdict(list)
    for feature in sorted(set(features)):
        rule = rules.get(feature, FeatureRule())
        if not rule.drop:
            sources[feature if rule.rename is None else feature._replace(name=rule.rename)].append(feature)
    for target, names in sources.items():
        if target in rules and target not in names:
            raise ShardwiseError(f"{names[0]} is renamed to {target}, which is itself renamed or dropped.")
        names.sort(key=lambda name: name != target)
    return sources


def _plan_feature(
    feature: FeatureId,
    sources: tuple[FeatureId, ...],
    counts: FeatureProfile,
    rule: FeatureRule,
    wanted: Expectation,
    required_in: frozenset[str],
    hint: str,
) -> FeaturePlan:
    kind = rule.cast or wanted.kind or resolved_kind(counts)
    if wanted.kind not in (None, kind):
        raise ShardwiseError(f"The rule casts {feature} to {kind}, but the schema wants {wanted.kind}.")
    if kind is None and rule.fill is not None:
        raise ShardwiseError(f"{feature} never has a kind in the data, so its `fill` rule needs a `cast`.{hint}")
    low, high = lengths = (rule.length, rule.length) if rule.length else wanted.lengths
    if low < wanted.lengths[0] or high > wanted.lengths[1]:
        raise ShardwiseError(f"The rule gives {feature} the length {low}, which the schema does not allow.")
    if (rule.pad is not None and not low) or (rule.truncate and high == math.inf):
        raise ShardwiseError(f"To pad or truncate {feature}, its rule needs a `length`.")

    def scalar(value: FillValue) -> Scalar:
        text = str(value)
        if kind == "float" and (non_finite := _YAML_NON_FINITE.fullmatch(text)):
            text = "".join(non_finite.groups())
        parsed, is_exact = parse_scalar(text.encode(), kind or "bytes")
        if parsed is None or (kind == "int64" and not is_exact):
            raise ShardwiseError(f"The rule for {feature} gives {value!r}, which is not {kind}.")
        return parsed

    fill = None if rule.fill is None else tuple(map(scalar, rule.fill))
    if fill is None and feature.is_list and "no_kind" in counts.marks and counts.empty.total:
        fill = ()  # A step cannot be absent, so of its two encodings of "no value" the typed empty list is kept.
    return FeaturePlan(
        feature,
        sources,
        kind or "bytes",
        rule.lossy,
        fill * max(low, 1) if fill and len(fill) == 1 else fill,
        lengths,
        wanted.steps,
        None if rule.pad is None else scalar(rule.pad),
        rule.truncate,
        None if rule.keep_length_as is None else feature._replace(name=rule.keep_length_as),
        frozenset(rule.reject),
        required_in,
    )


def _has_work(plan: FeaturePlan, counts: FeatureProfile) -> bool:
    def is_within(sizes: Collection[int], bounds: Bounds) -> bool:
        return all(bounds[0] <= size <= bounds[1] for size in sizes)

    return not (
        plan.sources == (plan.feature,)
        and counts.kinds.keys() <= {plan.kind}
        and not plan.spellings
        and (plan.feature.is_list or "no_kind" not in counts.marks)
        and (plan.fill, plan.length_feature, plan.rejects) == (None, None, frozenset())
        and (not plan.required_in or bool(counts.present and not counts.absence.total))
        and is_within(counts.lengths.keys(), plan.lengths)
        and is_within(counts.steps.keys(), plan.steps)
    )


def _loss(counts: FeatureProfile, kind: Kind) -> str:
    lost = counts.marked("inexact" if kind == "float" else "fractional")
    what = "integers that float32 cannot hold" if kind == "float" else "floats that are not whole"
    first = lost.first[0]
    return (
        f"a cast to {kind} would round {what}, in {counted(lost.total, 'record')}"
        f" (first: {first.shard}, record {first.record}). `cast: bytes` would keep them, as text."
    )


def _check_length_features(
    names: list[FeatureId],
    sources: Mapping[FeatureId, list[FeatureId]],
    ruled: Collection[FeatureId],
    expected: Collection[FeatureId] | None,
) -> None:
    for name in names:
        if expected is not None and name not in expected:
            raise ShardwiseError(f"A rule keeps a length as {name}, which the schema lacks.")
        if names.count(name) > 1 or name in ruled or sources.get(name, [name]) != [name]:
            raise ShardwiseError(f"A rule keeps a length as {name}, which another rule writes too.")
