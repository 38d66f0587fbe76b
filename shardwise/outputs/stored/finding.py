"""What a check reports."""

import datetime

from shardwise.config import Severity
from shardwise.outputs.stored.model import Stored

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


class Example(Stored):
    """A record that shows the finding. After skipped damage the offset is exact, and the index may not be."""

    shard: str
    record: int
    offset: int


class Figure(Stored):
    """A figure of tonight, its range on the `nights` that it was held to, and the night on which it began to differ."""

    name: str
    value: float
    usual_low: float
    usual_high: float
    nights: int
    since: datetime.date


class Finding(Stored):
    """One cause, however many shards show it. `shards` names the first 1,000 of the `shard_count` at fault."""

    code: str
    severity: Severity
    message: str
    fix: str
    features: tuple[str, ...] = ()
    feature_lists: tuple[str, ...] = ()
    splits: tuple[str, ...] = ()
    shards: tuple[str, ...] = ()
    shard_count: int = 0
    count: int = 0
    examples: tuple[Example, ...] = ()
    figures: tuple[Figure, ...] = ()  # Only against a history.

    def is_at_least(self, severity: Severity) -> bool:
        return SEVERITIES.index(self.severity) <= SEVERITIES.index(severity)
