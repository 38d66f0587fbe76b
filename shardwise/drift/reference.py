"""What a split is compared with: a list of earlier summaries."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from shardwise.records.columns import FeatureId
from shardwise.summary.feature import SplitSummary
from shardwise.summary.roles import Role
from shardwise.wording import storable

UNDATED = datetime.date.min


class DatedSummary(NamedTuple):
    date: datetime.date
    summary: SplitSummary
    roles: Mapping[FeatureId, Role] = {}  # What releases before 0.3.0 stored has none.


@dataclass(frozen=True)
class DriftReference:
    """A history has a run for each night that it has learnt from. A baseline or another split is one undated run."""

    runs: Sequence[DatedSummary]
    name: str = ""  # What a message calls an undated run: "the baseline", "train".
    restarts: Mapping[FeatureId, datetime.date] = field(default_factory=dict)  # When a change was last accepted.

    @property
    def is_history(self) -> bool:
        """Nights show how much the data varies. One run does not, so the config's thresholds say it."""
        return not self.name

    def runs_for(self, feature: FeatureId) -> list[DatedSummary]:
        """Those since a change to the feature was last accepted."""
        start = self.restarts.get(feature, UNDATED)
        return [run for run in self.runs if run.date >= start]


def stored_name(feature: FeatureId) -> FeatureId:
    """As reports and nights have it, which differs only if it is not UTF-8."""
    return feature._replace(name=storable(feature.name))


def as_stored(summary: SplitSummary) -> SplitSummary:
    return replace(summary, features={stored_name(feature): each for feature, each in summary.features.items()})
