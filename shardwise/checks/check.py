"""What a check is."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar, Generic, Literal, TypeVar

from shardwise import thresholds
from shardwise.checks.context import Context
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Reject
from shardwise.checks.verdicts import Problem, Records, Skip, Topic, Verdict
from shardwise.config.section import matches
from shardwise.config.settings import CheckSettings, Severity
from shardwise.records.columns import FeatureId
from shardwise.state.shard import ShardProfile
from shardwise.wording import listed, printable

SubjectT = TypeVar("SubjectT", bound=Hashable)
LabelT = TypeVar("LabelT", bound=Hashable)


class Check(Generic[SubjectT, LabelT]):
    """One finding code. A subclass's docstring is its explanation for users.

    A check works in two steps, so that no shard is compared with another. `observe` puts one shard in labelled groups,
    knowing the merged profile. `conclude` then sees each subject's groups, merged over all the shards, and returns
    verdicts. It changes nothing.
    """

    code: ClassVar[str]
    severity: ClassVar[Severity]
    grading: ClassVar[str | None] = None  # How the severity is decided, if it varies.
    fix: ClassVar[str]  # For `explain`, and for a finding that has no fix of its own.

    # When it can run. A history serves as a baseline.
    needs: ClassVar[tuple[Literal["baseline", "history", "statistics"], ...]] = ()
    reads_features: ClassVar[bool] = False
    needs_exact_counts: ClassVar[bool] = False

    # How its findings join those of other checks. See causes.py.
    topic: ClassVar[Topic | None] = None
    explains: ClassVar[tuple[str, ...]] = ()  # The codes of vaguer checks that see the same faults.
    merges_alike: ClassVar[bool] = False  # Whether features with identical messages share one finding.

    # What `normalize` can do about them.
    names_records: ClassVar[bool] = False  # Whether they come with `Records`.
    config_keys: ClassVar[tuple[str, ...]] = ()  # Those without which `--reject` would not find the same records.
    is_certain: ClassVar[bool] = False  # Whether the records are of no use, so that any number may be dropped.
    stops_rewrites: ClassVar[bool] = False  # Whether a rewrite refuses the input until an error is dealt with.

    def __init__(self, context: Context) -> None:
        self.context = context
        self.whole = context.dataset.whole
        self.settings = context.config.checks.get(self.code, CheckSettings())

    def skip(self) -> Skip | None:
        """Why the check cannot run at all, if it cannot."""
        context, config, needs = self.context, self.context.config, self.needs
        changes = "changes since earlier runs"
        if self.settings.severity == "off":
            return Skip(self.code, "turned off in the config", unchecked=self.code)
        if context.plan.any_message and (self.reads_features or "statistics" in needs):
            return Skip(self.code, "--any-message reads no features", unchecked="features", flag="no --any-message")
        if "baseline" in needs and not (context.baseline or context.history):
            return Skip(self.code, "there is no --baseline", unchecked=changes, flag="--history")
        if "history" in needs and not context.history:
            return Skip(
                self.code, "there is no --history", unchecked="" if context.baseline else changes, flag="--history"
            )
        reasons = {
            "no statistics were computed": "statistics" in needs and not config.statistics.enabled,
            "there are more names than limits.feature_names": self.needs_exact_counts and self.whole.is_capped,
            "ranking lists are mixed with Examples": self.needs_exact_counts and self.whole.mixes_lists,
        }
        return next((Skip(self.code, reason, unchecked=self.code) for reason, holds in reasons.items() if holds), None)

    def observe(self, shard: ShardProfile) -> Iterator[tuple[SubjectT, LabelT, Group]]:
        return iter(())

    def conclude(self, evidence: Mapping[SubjectT, Mapping[LabelT, Group]]) -> Iterator[Verdict]:
        return (verdict for subject, groups in evidence.items() for verdict in self.judge(subject, groups))

    def judge(self, subject: SubjectT, groups: Mapping[LabelT, Group]) -> Iterator[Verdict]:
        """Conclude on one subject."""
        raise NotImplementedError

    def problem(
        self,
        message: str,
        at_fault: Records | Group,
        features: Iterable[FeatureId] = (),
        *,
        fix: Fix | str | None = None,
        severity: Severity | None = None,
        **more: Any,
    ) -> Problem:
        """Give `Records` if single records are at fault, and otherwise the shards. `more` are fields of `Problem`."""
        selector, where = at_fault if isinstance(at_fault, Records) else (None, at_fault)
        fix = fix if isinstance(fix, Fix) else Fix(fix or self.fix)
        chosen = None if self.settings.severity == "off" else self.settings.severity
        problem = Problem(
            self.code,
            chosen or severity or self.severity,
            message,
            fix,
            where,
            tuple(sorted(features)),
            selector,
            **{"topic": self.topic, **more},
        )
        if fix.rejects and selector:
            risk = fix.risk or self._risk_of_dropping(where.hits, severity or self.severity)
            step = Reject(action="drop those records", risk=risk, name=problem.names[0], needs=self.config_keys)
            return replace(problem, fix=replace(fix, steps=(*fix.steps, step)))
        return problem

    def _risk_of_dropping(self, records: int, severity: Severity) -> str:
        if severity == "info":
            return "this is only a note, and they may be sound"
        is_many = records > thresholds.SAFE_REJECT_SHARE * self.whole.records.total
        return "so many records may well be meant to be like that" if is_many and not self.is_certain else ""

    def skipping(self, omitted: Iterable[tuple[FeatureId, str]], split: str | None = None) -> Iterator[Skip]:
        """For features that were not judged, each with the reason: in this split, or else in each that has them."""
        by_reason = defaultdict(list)
        for feature, reason in sorted(set(omitted)):
            by_reason[reason].append(feature)
        for reason, features in by_reason.items():
            if split is not None:
                yield Skip(self.code, reason, split, tuple(features))
                continue
            for name, profile in self.context.dataset.splits.items():
                if held := tuple(feature for feature in features if feature in profile.features):
                    yield Skip(self.code, reason, name, held)

    def is_ignored(self, feature: FeatureId) -> bool:
        return matches(feature.name, self.settings.ignore)

    def name(self, group: Group) -> str:
        """The group's shards as a message names them."""
        return listed([printable(path.removeprefix(self.context.root)) for path in group.paths[:3]], group.shards)
