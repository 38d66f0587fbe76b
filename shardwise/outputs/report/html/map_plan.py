"""Which shards and features the map shows. They are chosen from the findings, so no other shard costs anything."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from shardwise.checks.features.type_conflict import TypeConflict
from shardwise.outputs.report.html.text import as_stored, features_of
from shardwise.outputs.stored.finding import Finding
from shardwise.outputs.stored.report import Report
from shardwise.records.columns import FeatureId, Kind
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
    readings: list[Reading] | None  # One for each of the plan's features. None if the map has no room for the shard.
    kinds: dict[int, str]  # By the number of each type conflict in which it has an odd kind: all its kinds there.


class MapPlan(NamedTuple):
    features: list[FeatureId]
    paths: frozenset[str]  # Of shards that findings name.
    numbers: frozenset[int]  # Of shards to compare those with.
    conflicts: dict[int, tuple[FeatureId, Kind | None]]  # By their findings' numbers, each with its commonest kind.

    @staticmethod
    def of(report: Report, whole: Profile) -> "MapPlan":
        known = {as_stored(feature): feature for feature in whole.features}
        located = marked_findings(report)
        mixed = (
            (number, known[feature])
            for number, finding in enumerate(report.findings)
            if finding.code == TypeConflict.code
            for feature in filter(known.__contains__, features_of(finding))
        )
        odd = _worst(located, lambda finding: filter(known.__contains__, features_of(finding)), MAX_FEATURES)
        features = list(dict.fromkeys([*odd, *sorted(known)[: 2 * MAX_FEATURES]]))[:MAX_FEATURES]
        total = report.shard_count
        others = total if total <= MAX_ODD_SHARDS + MAX_OTHER_SHARDS else MAX_OTHER_SHARDS
        return MapPlan(
            [known[feature] for feature in features],
            frozenset(_worst(located, lambda finding: finding.shards, MAX_ODD_SHARDS)),
            frozenset(place * total // others for place in range(others)),
            {
                number: (feature, whole.feature(feature).commonest_kind)
                for number, feature in itertools.islice(mixed, MAX_FEATURES)
            },
        )

    def row(self, shard: ShardProfile) -> MapRow | None:
        """None if the page has nothing to say of the shard's features."""
        path, profile = storable(shard.shard.path), shard.profile
        records = profile.records.total
        kinds = {
            number: " and ".join(sorted(own))
            for number, (feature, commonest) in self.conflicts.items()
            if (own := profile.feature(feature).kinds.keys()) - {commonest}
        }
        if shard.shard.number not in self.numbers and path not in self.paths:
            return MapRow(path, records, None, kinds) if kinds else None
        return MapRow(path, records, [_reading(profile.feature(each), records) for each in self.features], kinds)


def marked_findings(report: Report) -> list[Finding]:
    """Those that name shards. A note on every shard says nothing of any one, so it is not marked."""
    return [
        finding
        for finding in report.findings
        if finding.shards and (finding.is_at_least("warning") or finding.shard_count < report.shard_count)
    ]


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
