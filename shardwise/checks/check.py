"""What a check is, and what it may look at."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Generic, Literal, TypeVar

from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2

from shardwise.checks.commands import Commands
from shardwise.checks.evidence import Group
from shardwise.checks.selectors import InShards, Selector
from shardwise.comparing.differences import Comparison
from shardwise.comparing.repeats import Repeats
from shardwise.config import CheckSettings, Config, Severity
from shardwise.config.section import matches
from shardwise.history.store import History
from shardwise.history.tonight import Tonight
from shardwise.inputs import Hole, Skipped
from shardwise.inputs.manifests import Mismatches
from shardwise.inputs.splits import DEFAULT_SPLIT, SplitHints
from shardwise.profiles.dataset import DatasetProfile
from shardwise.profiles.feature import FeatureProfile
from shardwise.profiles.plan import ProfilePlan
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId
from shardwise.schemas.domains import Statistics
from shardwise.stored.baseline import Baseline
from shardwise.stored.finding import Example, Finding
from shardwise.stored.report import NotCompared
from shardwise.wording import listed, printable, storable

# Reasons to skip that are the usual state of things, and so not worth a line in the terminal.
NO_BASELINE, NO_DUPLICATES, NO_RULES = "there is no --baseline", "there is no --duplicates", "there is no --rule"
NO_HISTORY = "there is no --history"
NO_SPEC = "there is no --spec"
ANY_MESSAGE = "--any-message reads no features"
NOT_ASKED_FOR = (ANY_MESSAGE, NO_BASELINE, NO_DUPLICATES, NO_HISTORY, NO_RULES, NO_SPEC)

_REWRITE = re.compile(r"`shardwise (normalize|reshard)")

Subject = TypeVar("Subject", bound=Hashable)
Label = TypeVar("Label", bound=Hashable)


@dataclass(frozen=True)
class Context:
    """Everything a check can see, except the shards. The fields from `statistics` on are set only for `conclude`."""

    config: Config
    root: str = ""
    shard_count: int = 0
    size: int = 0
    skipped: tuple[Skipped, ...] = ()
    holes: tuple[Hole, ...] = ()
    mismatches: Mismatches = field(default_factory=Mismatches)
    split_hints: SplitHints = field(default_factory=SplitHints)
    commands: Commands = field(default_factory=Commands)
    plan: ProfilePlan = field(default_factory=ProfilePlan)
    dataset: DatasetProfile = field(default_factory=DatasetProfile)
    schema: schema_pb2.Schema | None = None  # The one that the user gave.
    baseline: Baseline | None = None
    history: History | None = None
    statistics: Statistics = field(default_factory=dict)
    pooled_statistics: Statistics = field(default_factory=dict)  # If `needs_pooling`.
    anomalies: Mapping[str, anomalies_pb2.Anomalies] = field(default_factory=dict)  # By split.
    tonight: Tonight | None = None  # If there is a history.
    drift: Mapping[str, Comparison] = field(default_factory=dict)  # By split.
    skew: Mapping[str, Comparison] = field(default_factory=dict)  # By split, for all but the largest.
    repeats: Mapping[tuple[str, str], Repeats] = field(default_factory=dict)  # By their split and their originals'.
    paths: Mapping[int, str] = field(default_factory=dict)  # Of the shards that `repeats` numbers.

    @property
    def compares_pooled(self) -> bool:
        """Whether the baseline, or without one the history, holds the splits that were found tonight as one."""
        if self.baseline:
            return self.split_hints.are_pooled_in(self.baseline.report.splits)
        return bool(self.history and self.history.is_pooled)

    @property
    def needs_pooling(self) -> bool:
        return self.compares_pooled or bool(self.history and self.history.is_pooled)

    def as_compared(self) -> "Context":
        """With tonight's data divided as the baseline's or the history's is, so that like is compared with like."""
        if not self.compares_pooled:
            return self
        return replace(self, dataset=self.dataset.pooled(self.split_hints), statistics=self.pooled_statistics)

    def name_splits(self, splits: Iterable[str]) -> str:
        """The splits as a message names them. Data without splits is called "the dataset"."""
        names = sorted(splits)
        if names == [DEFAULT_SPLIT] == list(self.dataset.splits):
            return "the dataset"
        return listed([f'"{name}"' if name == DEFAULT_SPLIT else name for name in names])


class Check(Generic[Subject, Label]):
    """One finding code. A subclass's docstring is its explanation for users.

    A check works in two steps, so that no shard is compared with another. `observe` puts one shard in labelled groups,
    knowing the merged profile. `conclude` then sees each subject's groups, merged over all the shards.
    """

    code: ClassVar[str]
    severity: ClassVar[Severity]
    grading: ClassVar[str | None] = None  # How the severity is decided, if it varies.
    fix: ClassVar[str]
    needs: ClassVar[
        tuple[Literal["baseline", "duplicates", "history", "statistics"], ...]
    ] = ()  # A history serves as a baseline.
    reads_features: ClassVar[bool] = False
    needs_exact_counts: ClassVar[bool] = False
    merges_alike: ClassVar[bool] = False  # Whether features with identical messages share one finding.
    names_records: ClassVar[bool] = False  # Whether its findings come with selectors.

    def __init__(self, context: Context) -> None:
        self.context = context
        self.whole = context.dataset.whole
        self.settings = context.config.checks.get(self.code, CheckSettings())
        self._selectors: list[Selector] = []

    @property
    def selectors(self) -> list[Selector]:
        """After `conclude`: what picks out the records that the findings name."""
        return self._selectors

    def reason_to_skip(self) -> str | None:
        config = self.context.config
        reasons = {
            "turned off in the config": self.settings.severity == "off",
            ANY_MESSAGE: self.context.plan.any_message and (self.reads_features or "statistics" in self.needs),
            NO_BASELINE: "baseline" in self.needs and not (self.context.baseline or self.context.history),
            NO_HISTORY: "history" in self.needs and not self.context.history,
            NO_DUPLICATES: "duplicates" in self.needs and not config.duplicates.enabled,
            "no statistics were computed": "statistics" in self.needs and not config.statistics.enabled,
            "there are more names than limits.feature_names": self.needs_exact_counts and self.whole.is_capped,
            "ranking lists are mixed with Examples": self.needs_exact_counts and self.whole.mixes_lists,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Subject, Label, Group]]:
        return iter(())

    def conclude(self, evidence: Mapping[Subject, Mapping[Label, Group]]) -> Iterator[Finding]:
        findings = (finding for subject, groups in evidence.items() for finding in self.judge(subject, groups))
        return merge_alike(findings) if self.merges_alike else findings

    def judge(self, subject: Subject, groups: Mapping[Label, Group]) -> Iterator[Finding]:
        """Conclude on one subject."""
        raise NotImplementedError

    def not_compared(self, evidence: Mapping[Subject, Mapping[Label, Group]]) -> Iterator[NotCompared]:
        """What the check had to leave out, although it ran."""
        return iter(())

    def by_reason(self, split: str, omitted: Iterable[tuple[FeatureId, str]]) -> Iterator[NotCompared]:
        """One entry for each reason for which features of the split were left out."""
        grouped: dict[str, list[FeatureId]] = {}
        for feature, reason in sorted(set(omitted)):
            grouped.setdefault(reason, []).append(feature)
        for reason, names in sorted(grouped.items()):
            yield NotCompared(
                code=self.code,
                split=split,
                reason=reason,
                features=tuple(storable(feature.name) for feature in names if not feature.is_list),
                feature_lists=tuple(storable(feature.name) for feature in names if feature.is_list),
            )

    def is_ignored(self, feature: FeatureId) -> bool:
        return matches(feature.name, self.settings.ignore)

    def finding(
        self,
        message: str,
        at_fault: Group,
        features: Iterable[FeatureId] = (),
        *,
        fix: str | None = None,
        severity: Severity | None = None,
        selector: Selector | None = None,
    ) -> Finding:
        self._selectors += [selector] if selector else []
        names = sorted(features)
        chosen = None if self.settings.severity == "off" else self.settings.severity
        return Finding(
            code=self.code,
            severity=chosen or severity or self.severity,
            message=message,
            fix=self._keeping_splits(fix or self.fix),
            features=tuple(storable(feature.name) for feature in names if not feature.is_list),
            feature_lists=tuple(storable(feature.name) for feature in names if feature.is_list),
            splits=tuple(sorted(at_fault.splits)),
            shards=tuple(map(storable, at_fault.paths)),
            shard_count=at_fault.shards,
            count=at_fault.hits,
            examples=tuple(
                Example(shard=storable(shard), record=record, offset=offset) for shard, record, offset in at_fault.first
            ),
        )

    def fix_by_rejecting(self, advice: str, *flags: str) -> str:
        """A fix that ends in the command that drops the records. `flags` are any that this check needs to run."""
        return f"{advice}\n{self.context.commands.rewrite('normalize', *flags, '--reject', self.code)}"

    def fix_by_accepting(self, advice: str) -> str:
        assert self.context.history
        return f"{advice} If this night is right, make it the new normal:\n  {self.context.history.accept_command}"

    def fix_for_few(self, records: int, advice: str, *flags: str) -> str:
        """The `advice`, plus the command that drops the records if they are within `max_reject_share`."""
        if records > self.context.config.rewrite.max_reject_share * self.whole.records.total:
            return f"{advice}."
        return self.fix_by_rejecting(f"{advice}, or drop those records:", *flags)

    @staticmethod
    def in_shards(group: Group, inner: Selector | None = None) -> Selector:
        """For a finding about whole shards."""
        return InShards(frozenset(group.paths), inner, is_whole=len(group.paths) == group.shards)

    def _keeping_splits(self, fix: str) -> str:
        """A suggested rewrite must read the inputs as the same splits that the audit did."""
        return _REWRITE.sub(" ".join([r"\g<0>", *self.context.split_hints.flags]), fix)

    def name(self, group: Group) -> str:
        """The group's shards as a message names them."""
        return listed([printable(path.removeprefix(self.context.root)) for path in group.paths[:3]], group.shards)


class FeatureCheck(Check[FeatureId, Label]):
    """A check of single features, which looks in shards only at those that the merged profile makes suspect."""

    reads_features = True

    def is_suspect(self, feature: FeatureId, counts: FeatureProfile) -> bool:
        raise NotImplementedError

    def classify(
        self, feature: FeatureId, counts: FeatureProfile, shard: ShardProfile
    ) -> Iterator[tuple[Label, Group]]:
        """Observe one feature in one shard."""
        raise NotImplementedError

    @cached_property
    def suspects(self) -> frozenset[FeatureId]:
        features = self.whole.features.items()
        return frozenset(
            name for name, counts in features if self.is_suspect(name, counts) and not self.is_ignored(name)
        )

    def features_to_observe(self, shard: ShardProfile) -> Iterable[FeatureId]:
        """By default the suspects whose key is in the shard."""
        return shard.profile.features.keys() & self.suspects

    def observe(self, shard: ShardProfile) -> Iterator[tuple[FeatureId, Label, Group]]:
        for feature in self.features_to_observe(shard):
            for label, group in self.classify(feature, shard.profile.feature(feature), shard):
                yield feature, label, group


def names_in(finding: Finding) -> list[FeatureId]:
    """Its features and feature lists, named as the report stores them."""
    return [*map(FeatureId, finding.features), *(FeatureId(name, True) for name in finding.feature_lists)]


def merge_alike(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Merge findings that differ only in their features."""
    alike: dict[Finding, list[Finding]] = {}
    for finding in findings:
        alike.setdefault(finding.model_copy(update={"features": (), "feature_lists": ()}), []).append(finding)
    for shared, members in alike.items():
        features = sorted(name for member in members for name in member.features)
        lists = sorted(name for member in members for name in member.feature_lists)
        yield shared.model_copy(update={"features": tuple(features), "feature_lists": tuple(lists)})
