"""What a split is compared with: a list of earlier summaries."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from shardwise.personal import redacted
from shardwise.records.columns import FeatureId
from shardwise.summary.feature import SplitSummary
from shardwise.summary.patterns import Patterns
from shardwise.summary.roles import Role
from shardwise.wording import storable

UNDATED = datetime.date.min
WINDOW = 42  # The nights that a figure is judged against.


class DatedSummary(NamedTuple):
    date: datetime.date
    summary: SplitSummary
    roles: Mapping[FeatureId, Role] = {}  # What releases before 0.3.0 stored has none.
    patterns: Patterns = Patterns()
    changed: frozenset[FeatureId] = frozenset()  # Those that failed on this night.
    is_accepted: bool = False


@dataclass(frozen=True)
class DriftReference:
    """A history has a run for each night. A baseline or another split is one undated run."""

    runs: Sequence[DatedSummary]
    name: str = ""  # What a message calls an undated run: "the baseline", "train".

    @property
    def is_history(self) -> bool:
        """Nights show how much the data varies. One run does not, so the config's thresholds say it."""
        return not self.name

    def runs_for(self, feature: FeatureId) -> list[DatedSummary]:
        """The latest on which the feature passed or was accepted. So a lasting fault never becomes normal."""
        return [run for run in self.runs if run.is_accepted or feature not in run.changed][-WINDOW:]


def stored_name(feature: FeatureId) -> FeatureId:
    """As reports and nights have it, which differs only if it is not UTF-8 or is personal."""
    return feature._replace(name=storable(redacted(feature.name) if feature.is_personal else feature.name))


def as_stored(summary: SplitSummary) -> SplitSummary:
    return replace(summary, features={stored_name(feature): each for feature, each in summary.features.items()})
