"""What a check returns: a problem with its records and its fix, or a skip with its reason."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Reject
from shardwise.checks.selectors import InShards, Selector
from shardwise.config import Severity
from shardwise.outputs.stored.finding import SEVERITIES, Figure
from shardwise.records.columns import FeatureId
from shardwise.wording import storable

# What is wrong with a feature. Two checks can see one fault only if they give it the same topic.
Topic: TypeAlias = Literal["kind", "length", "presence", "values"]


class Records(NamedTuple):
    """The records at fault: the rule that picks them out, and what it found in the shards."""

    selector: Selector
    found: Group


def in_shards(found: Group, inner: Selector | None = None) -> Records:
    """Every record of the group's shards, or those that `inner` picks there."""
    return Records(InShards(frozenset(found.paths), inner, is_whole=len(found.paths) == found.shards), found)


@dataclass(frozen=True)
class Problem:
    """A finding, before it is worded for the report. One that counts records has their `selector`."""

    code: str
    severity: Severity
    message: str
    fix: Fix
    where: Group
    features: tuple[FeatureId, ...] = ()
    selector: Selector | None = None
    topic: Topic | None = None
    rule: str = ""  # The name of the user's rule that is broken.
    is_usage: bool = False  # Whether the user's setting is at fault, so that `--reject` must stop.
    figures: tuple[Figure, ...] = ()
    unit: str = "record"  # What `where` counts. For the width of a feature list's steps, it counts steps.

    @property
    def names(self) -> tuple[str, ...]:
        """All that `--reject` and `head --finding` know it by, the most exact first."""
        by_feature = (f"{self.code}:{storable(feature.name)}" for feature in self.features)
        return (*filter(None, [self.rule]), *by_feature, self.code)

    @property
    def safe_reject(self) -> Reject | None:
        return next((step for step in self.fix.steps if isinstance(step, Reject) and not step.risk), None)

    def is_at_least(self, severity: Severity) -> bool:
        return SEVERITIES.index(self.severity) <= SEVERITIES.index(severity)


@dataclass(frozen=True)
class Skip:
    """What a check did not judge, and why. With no split, the check did not run at all."""

    code: str
    reason: str
    split: str | None = None
    features: tuple[FeatureId, ...] = ()
    shards: tuple[str, ...] = ()
    unchecked: str = ""  # If the report's one line on what was not checked should name it: "whether images decode".
    flag: str = ""  # What would have it checked: "--decode".


Verdict: TypeAlias = Problem | Skip


def problems_in(verdicts: Iterable[Verdict]) -> list[Problem]:
    return [verdict for verdict in verdicts if isinstance(verdict, Problem)]


def skips_in(verdicts: Iterable[Verdict]) -> list[Skip]:
    return [verdict for verdict in verdicts if isinstance(verdict, Skip)]
