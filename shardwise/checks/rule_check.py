"""Checks of single records, which rest on record rules."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.selectors import Labelled
from shardwise.checks.verdicts import Records, Verdict
from shardwise.config import Config
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.tally import MAX_LOCATIONS, Tally
from shardwise.state.plan import ProfilePlan
from shardwise.state.rules import TOO_MANY_LABELS, Label, RecordRule, Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.state.shard import ShardProfile

Subject: TypeAlias = tuple[FeatureId, ...]

TOO_MANY_VALUES = "there are too many distinct values to count"


@dataclass(frozen=True)
class LeftOut:
    """A placeholder rule that labels nothing.

    It records in the plan which features a check skipped because of its limits.
    """

    code: str
    features: tuple[FeatureId, ...] = field(repr=False)
    reason: str

    def __call__(self, batch: Batch) -> Iterable[tuple[RuleKey, Rows]]:
        return ()


def left_out(plan: ProfilePlan, code: str) -> Iterator[tuple[FeatureId, str]]:
    """The features that the plan left out of a check, each with the reason."""
    for rule in plan.rules:
        if isinstance(rule, LeftOut) and rule.code == code:
            yield from ((feature, rule.reason) for feature in rule.features)


class RuleCheck(Check[Subject, Label | None]):
    """A check whose rules label rows while each shard is read. It then decides which labels are faults.

    `judge` gets a group for each label at fault, and their union under None. The union may count a record once for each
    such label that it has, unless the record is among the first few of those labels.
    """

    reads_features = True
    names_records = True

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterable[RecordRule]:
        """Called once, in the launcher. Checks that give equal rules share one pass. May raise ShardwiseError."""
        raise NotImplementedError

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        """Given the whole dataset's tallies for these features. By default, every label is a fault."""
        return totals.keys()

    @cached_property
    def totals(self) -> dict[Subject, dict[Label, Tally]]:
        found: dict[Subject, dict[Label, Tally]] = defaultdict(dict)
        for key, tally in self.whole.rules.items():
            if key.code == self.code and not any(map(self.is_ignored, key.features)):
                found[key.features][key.label] = tally
        return dict(found)

    @cached_property
    def at_fault(self) -> frozenset[RuleKey]:
        """The one decision behind the findings, `normalize --reject` and `head --finding`."""
        return frozenset(
            RuleKey(self.code, features, label)
            for features, totals in self.totals.items()
            if TOO_MANY_LABELS not in totals
            for label in self.labels_at_fault(features, totals)
        )

    def records(self, features: Subject, found: Group, labels: Iterable[Label] | None = None) -> Records:
        """The records that the group counts: those with any of the features' labels at fault, or of these labels."""
        keys = (RuleKey(self.code, features, label) for label in (self.totals[features] if labels is None else labels))
        return Records(Labelled(self.context.plan.rules, self.at_fault.intersection(keys)), found)

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Subject, Label | None, Group]]:
        together = defaultdict(list)
        for key in self.at_fault.intersection(shard.profile.rules) if self.at_fault else ():
            together[key.features].append(tally := shard.profile.rules[key])
            yield key.features, key.label, Group.of(shard, tally)
        for features, tallies in together.items():
            first = sorted({location for tally in tallies for location in tally.first})
            unlocated = sum(tally.total - len(tally.first) for tally in tallies)
            yield (
                features,
                None,
                Group.of(shard, Tally(min(len(first) + unlocated, shard.records), tuple(first[:MAX_LOCATIONS]))),
            )

    def conclude(self, evidence: Mapping[Subject, Mapping[Label | None, Group]]) -> Iterator[Verdict]:
        yield from super().conclude(evidence)
        yield from self.skipping(self.omitted())

    def omitted(self) -> Iterator[tuple[FeatureId, str]]:
        """The features that were not judged, each with the reason. Add those about which the check gives up a guess."""
        for features, totals in self.totals.items():
            yield from ((feature, TOO_MANY_VALUES) for feature in features if TOO_MANY_LABELS in totals)
        yield from left_out(self.context.plan, self.code)
