"""What a check may look at."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2

from shardwise.checks.commands import Commands
from shardwise.config import Config
from shardwise.drift.history.judged_night import JudgedNight
from shardwise.drift.history.store import History
from shardwise.drift.schema_comparators import RunComparison
from shardwise.duplicates.repeats import Matches
from shardwise.inputs import Hole, Skipped
from shardwise.inputs.manifests import Mismatches
from shardwise.inputs.splits import DEFAULT_SPLIT, SplitHints
from shardwise.outputs.statistics.protos import Statistics
from shardwise.outputs.stored.baseline import Baseline
from shardwise.records.columns import FeatureId
from shardwise.state.dataset import DatasetProfile
from shardwise.state.feature import FeatureProfile
from shardwise.state.plan import ProfilePlan
from shardwise.state.row_sample import RowSample
from shardwise.summary.feature import Summaries
from shardwise.summary.roles import Role, given_role, role_of
from shardwise.wording import listed


@dataclass(frozen=True)
class Context:
    """Everything a check can see, except the shards. The fields from `summaries` on are set only for `conclude`."""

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
    partition: DatasetProfile | None = None  # If the history judges only tonight's new shards, their profile.
    is_selecting: bool = False  # Whether only the records that findings name are wanted.
    summaries: Summaries = field(default_factory=dict)  # Of every split, even without statistics.
    pooled_summaries: Summaries = field(default_factory=dict)  # If `needs_pooling`.
    partition_summaries: Summaries = field(default_factory=dict)
    samples: Mapping[str, RowSample] = field(default_factory=dict)  # By split, of the records that the history judges.
    statistics: Statistics = field(default_factory=dict)
    pooled_statistics: Statistics = field(default_factory=dict)  # If `needs_pooling`.
    anomalies: Mapping[str, anomalies_pb2.Anomalies] = field(default_factory=dict)  # By split.
    tonight: JudgedNight | None = None  # If there is a history.
    drift: Mapping[str, RunComparison] = field(default_factory=dict)  # By split.
    skew: Mapping[str, RunComparison] = field(default_factory=dict)  # By split, for all but the largest.
    all_matches: Matches | None = None  # If every record was compared with every other.

    @cached_property
    def matches(self) -> Matches | None:
        """The repeats, leaks and conflicting labels: all of them, or else those in the splits' samples."""
        samples = {split: each.identities for split, each in self.dataset.splits.items() if each.identities}
        return self.all_matches or (Matches.of_samples(samples) if samples else None)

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
        if self.partition and not self.baseline:
            return replace(
                self, dataset=self.partition, summaries=self.partition_summaries, partition=None
            ).as_compared()
        if not self.compares_pooled:
            return self
        dataset = self.dataset.pooled(self.split_hints)
        return replace(self, dataset=dataset, summaries=self.pooled_summaries, statistics=self.pooled_statistics)

    def role(self, feature: FeatureId) -> Role:
        sampled = self.plan.roles
        counts = FeatureProfile() if feature in sampled else self.dataset.whole.feature(feature)
        return role_of(feature, counts, sampled, self.config)

    def is_role_given(self, feature: FeatureId) -> bool:
        """Whether the user set the feature's role. Otherwise it is a guess."""
        return given_role(feature, self.config) is not None

    def name_splits(self, splits: Iterable[str]) -> str:
        """The splits as a message names them. Data without splits is called "the dataset"."""
        names = sorted(splits)
        if names == [DEFAULT_SPLIT] == list(self.dataset.splits):
            return "the dataset"
        return listed([f'"{name}"' if name == DEFAULT_SPLIT else name for name in names])
