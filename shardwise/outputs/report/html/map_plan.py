"""Which shards and features the map shows. They are chosen from the findings, so no other shard costs anything."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from shardwise.outputs.report.html.text import as_stored, features_of
from shardwise.outputs.stored.finding import Finding
from shardwise.outputs.stored.report import Report
from shardwise.records.columns import FeatureId
from shardwise.state.feature import FeatureProfile
from shardwise.state.profile import Profile
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted, share, span, storable

T = TypeVar("T")

MAX_FEATURES = 36
MAX_ODD_SHARDS = 48
MAX_OTHER_SHARDS = 12


class Reading(NamedTuple):
    """One feature in one shard."""

    present: int
    words: str


class MapRow(NamedTuple):
    path: str  # As findings spell it.
    records: int
    readings: list[Reading]  # One for each of the plan's features.


class MapPlan(NamedTuple):
    features: list[FeatureId]
    paths: frozenset[str]  # Of shards that findings name.
    numbers: frozenset[int]  # Of shards to compare those with.

    @staticmethod
    def of(report: Report, whole: Profile) -> "MapPlan":
        known = {as_stored(feature): feature for feature in whole.features}
        located = [finding for finding in report.findings if finding.shards]
        odd = _worst(located, lambda finding: filter(known.__contains__, features_of(finding)), MAX_FEATURES)
        features = list(dict.fromkeys([*odd, *sorted(known)[: 2 * MAX_FEATURES]]))[:MAX_FEATURES]
        total = report.shard_count
        others = total if total <= MAX_ODD_SHARDS + MAX_OTHER_SHARDS else MAX_OTHER_SHARDS
        return MapPlan(
            [known[feature] for feature in features],
            frozenset(_worst(located, lambda finding: finding.shards, MAX_ODD_SHARDS)),
            frozenset(place * total // others for place in range(others)),
        )

    def row(self, shard: ShardProfile) -> MapRow | None:
        """The shard's row, if it has one."""
        path, profile = storable(shard.shard.path), shard.profile
        if shard.shard.number not in self.numbers and path not in self.paths:
            return None
        records = profile.records.total
        return MapRow(path, records, [_reading(profile.feature(feature), records) for feature in self.features])


def _worst(findings: Sequence[Finding], named: Callable[[Finding], Iterable[T]], most: int) -> list[T]:
    """What the most severe findings name. Findings of one severity take turns, so that a large one hides no other."""
    chosen: dict[T, None] = {}
    for _, alike in itertools.groupby(findings, lambda finding: finding.severity):
        for turn in itertools.zip_longest(*map(named, alike)):
            chosen.update(dict.fromkeys(name for name in turn if name is not None))
            if len(chosen) >= most:
                return list(chosen)[:most]
    return list(chosen)


def _reading(counts: FeatureProfile, records: int) -> Reading:
    if not counts.present:
        return Reading(0, "a key with no kind" if counts.marked("no_kind").total else "absent")
    low, high = counts.length_range
    length = counted(low, "value") if low == high else f"{span(low, high)} values"
    if counts.steps:
        length = f"{span(*counts.step_range)} steps of {length}"
    where = "every record" if counts.present == records else share(counts.present, records)
    return Reading(counts.present, f"{' + '.join(sorted(counts.kinds)) or 'no kind'}, {length}, in {where}")
