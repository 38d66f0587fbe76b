import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shardwise.checks import chance
from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Edit, Fix
from shardwise.checks.selectors import NO_ROWS, rows_of_cells
from shardwise.checks.verdicts import Verdict, in_shards
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.feature import FeatureProfile
from shardwise.state.pairs import lengths_by_row
from shardwise.state.rules import Rows
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted

_Spellings = tuple[str, ...]

_NO_KEY, _NO_KIND, _EMPTY = "no key", "a key with no kind", "an empty list"


@dataclass(frozen=True)
class _NoValue:
    feature: FeatureId

    def __call__(self, batch: Batch) -> Rows:
        column = batch.column(self.feature)
        if self.feature.is_list:
            return rows_of_cells(column, column.lengths == 0) if column else NO_ROWS
        return np.flatnonzero(lengths_by_row(batch, self.feature.name) == 0)


class MissingEncoding(Check[FeatureId, _Spellings]):
    """Shards encode "no value" differently: with no key, a key with no kind, or an empty list.

    Readers tell the three apart. A FixedLenFeature's default covers the first two and fails on an empty list, and TFDV
    counts an empty list as present. Shards that all mix the encodings in the same way are not reported.
    """

    code = "missing-encoding"
    severity = "warning"
    fix = "Write the shards with one writer. `shardwise normalize` removes keys that have no kind."
    reads_features = True
    names_records = True
    needs_exact_counts = True
    merges_alike = True

    @cached_property
    def _suspects(self) -> list[FeatureId]:
        features = self.whole.features.items()
        return [name for name, counts in features if len(_spellings(name, counts)) > 1 and not self.is_ignored(name)]

    def observe(self, shard: ShardProfile) -> Iterator[tuple[FeatureId, _Spellings, Group]]:
        for feature in self._suspects:
            # A shard that never has the key says nothing about empty lists, which may well be values.
            has_bare_keys = not feature.is_list and "no_kind" in self.whole.features[feature].marks
            is_telling = has_bare_keys or feature in shard.profile.features
            if is_telling and (used := _spellings(feature, shard.profile.feature(feature))):
                missing = Tally.merge(used.values())
                yield feature, tuple(used), Group.of(shard, missing).among(missing.total)

    def judge(self, subject: FeatureId, groups: Mapping[_Spellings, Group]) -> Iterator[Verdict]:
        if len(groups) < 2 or not self._differ(subject, groups):
            return
        usual, *others = sorted(groups, key=lambda used: (groups[used].weight, used), reverse=True)
        odd = [f"{' or '.join(used)} in {self.name(groups[used])}" for used in others]
        found = Group.merge(groups[used] for used in others)
        yield self.problem(
            f"A missing value is written as {' or '.join(usual)} in {counted(groups[usual].shards, 'shard')},"
            f" but as {', and as '.join(odd)} ({counted(found.hits, 'record')}).",
            in_shards(found, _NoValue(subject)),
            [subject],
            fix=self._fix(subject, {spelling for used in groups for spelling in used}),
        )

    def _fix(self, feature: FeatureId, spellings: set[str]) -> Fix:
        if _EMPTY in spellings and not feature.is_list:  # An empty list may be a value, so no rewrite removes it.
            return Fix("Write the shards with one writer, or read it as a RaggedFeature, to which all three are empty.")
        step = Edit(action=f"give the missing values of {feature} one encoding", feature=feature)
        return Fix("Write the shards with one writer.", steps=(step,))

    def _differ(self, feature: FeatureId, groups: Mapping[_Spellings, Group]) -> bool:
        """Whether two spellings never share a shard, or some shards avoid one more than chance allows."""
        seen = {spelling for used in groups for spelling in used}
        if any(not any(set(pair) <= set(used) for used in groups) for pair in itertools.combinations(seen, 2)):
            return True
        everything = Group.merge(groups.values())
        for spelling, tally in _spellings(feature, self.whole.features[feature]).items():
            without = Group.merge(group for used, group in groups.items() if spelling not in used)
            others = max(everything.records - tally.total, without.records)
            if without.shards and chance.is_beyond_chance(without, everything, others, 3 * len(self._suspects)):
                return True
        return False


def _spellings(feature: FeatureId, counts: FeatureProfile) -> dict[str, Tally]:
    """In a feature list it is a step that may have no value, and a step cannot lack its key."""
    found = {_NO_KEY: counts.marked("no_key"), _NO_KIND: counts.marked("no_kind"), _EMPTY: counts.empty}
    return {name: tally for name, tally in found.items() if tally.total and not (feature.is_list and name == _NO_KEY)}
