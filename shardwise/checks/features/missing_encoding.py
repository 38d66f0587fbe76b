import itertools
from collections.abc import Iterable, Iterator, Mapping

from shardwise.checks import chance
from shardwise.checks.check import FeatureCheck
from shardwise.checks.evidence import Group
from shardwise.profiles.feature import FeatureProfile
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.stored.finding import Finding
from shardwise.wording import counted

_Spellings = tuple[str, ...]

_NO_KEY, _NO_KIND, _EMPTY = "no key", "a key with no kind", "an empty list"


class MissingEncoding(FeatureCheck[_Spellings]):
    """Shards encode "no value" differently: with no key, a key with no kind, or an empty list.

    Readers tell the three apart. A FixedLenFeature's default covers the first two and fails on an empty list, and TFDV
    counts an empty list as present. Shards that all mix the encodings in the same way are not reported.
    """

    code = "missing-encoding"
    severity = "warning"
    fix = "Write the shards with one writer. `shardwise normalize` removes keys that have no kind."
    needs_exact_counts = True
    merges_alike = True

    def is_suspect(self, feature: FeatureId, counts: FeatureProfile) -> bool:
        return len(_spellings(feature, counts)) > 1

    def features_to_observe(self, shard: ShardProfile) -> Iterable[FeatureId]:
        # A shard that never has the key says nothing about empty lists, which may well be values.
        return [
            feature
            for feature in self.suspects
            if feature in shard.profile.features
            or (not feature.is_list and "no_kind" in self.whole.features[feature].marks)
        ]

    def classify(
        self, feature: FeatureId, counts: FeatureProfile, shard: ShardProfile
    ) -> Iterator[tuple[_Spellings, Group]]:
        if used := _spellings(feature, counts):
            missing = Tally.merge(used.values())
            yield tuple(used), Group.of(shard, missing)._replace(records=missing.total, largest=missing.total)

    def judge(self, subject: FeatureId, groups: Mapping[_Spellings, Group]) -> Iterator[Finding]:
        if len(groups) < 2 or not self._differ(subject, groups):
            return
        usual, *others = sorted(groups, key=lambda used: (groups[used].weight, used), reverse=True)
        odd = [f"{' or '.join(used)} in {self.name(groups[used])}" for used in others]
        at_fault = Group.merge(groups[used] for used in others)
        yield self.finding(
            f"A missing value is written as {' or '.join(usual)} in {counted(groups[usual].shards, 'shard')},"
            f" but as {', and as '.join(odd)} ({counted(at_fault.hits, 'record')}).",
            at_fault,
            [subject],
            fix=self._fix(subject, {spelling for used in groups for spelling in used}),
        )

    def _fix(self, feature: FeatureId, spellings: set[str]) -> str:
        if _EMPTY in spellings and not feature.is_list:  # An empty list may be a value, so no rewrite removes it.
            return "Write the shards with one writer, or read it as a RaggedFeature, to which all three are empty."
        return f"Give them one encoding:\n{self.context.commands.rewrite('normalize')}"

    def _differ(self, feature: FeatureId, groups: Mapping[_Spellings, Group]) -> bool:
        """Whether two spellings never share a shard, or some shards avoid one more than chance allows."""
        seen = {spelling for used in groups for spelling in used}
        if any(not any(set(pair) <= set(used) for used in groups) for pair in itertools.combinations(seen, 2)):
            return True
        everything = Group.merge(groups.values())
        for spelling, tally in _spellings(feature, self.whole.features[feature]).items():
            without = Group.merge(group for used, group in groups.items() if spelling not in used)
            others = max(everything.records - tally.total, without.records)
            if without.shards and chance.is_beyond_chance(without, everything, others, 3 * len(self.suspects)):
                return True
        return False


def _spellings(feature: FeatureId, counts: FeatureProfile) -> dict[str, Tally]:
    """In a feature list it is a step that may have no value, and a step cannot lack its key."""
    found = {_NO_KEY: counts.marked("no_key"), _NO_KIND: counts.marked("no_kind"), _EMPTY: counts.empty}
    return {name: tally for name, tally in found.items() if tally.total and not (feature.is_list and name == _NO_KEY)}
