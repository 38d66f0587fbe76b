"""Checks of single features, which rest on the counts that every shard's profile has."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from shardwise.checks.check import Check, LabelT
from shardwise.checks.evidence import Group
from shardwise.checks.selectors import CountedSelector
from shardwise.checks.verdicts import Records
from shardwise.records.columns import FeatureId
from shardwise.state.feature import FeatureProfile
from shardwise.state.shard import ShardProfile


class FeatureCheck(Check[FeatureId, LabelT | CountedSelector]):
    """A check that says, from the merged counts, which records of each feature may be at fault.

    It looks in shards only at those features. `judge` gets the result with `self.records(selector, groups)`.
    """

    reads_features = True
    names_records = True

    def suspect_records(self, feature: FeatureId, counts: FeatureProfile) -> Iterable[CountedSelector]:
        """Given the feature's counts in the whole dataset. Nothing means that the feature is sound."""
        raise NotImplementedError

    def classify(self, feature: FeatureId, shard: ShardProfile) -> Iterable[tuple[LabelT, Group]]:
        """Whatever else `judge` must know of a suspect feature in one shard."""
        return ()

    @cached_property
    def suspects(self) -> dict[FeatureId, tuple[CountedSelector, ...]]:
        found = ((name, tuple(self.suspect_records(name, counts))) for name, counts in self.whole.features.items())
        return {name: selectors for name, selectors in found if selectors and not self.is_ignored(name)}

    def features_to_observe(self, shard: ShardProfile) -> Iterable[FeatureId]:
        """By default the suspects whose key is in the shard."""
        return shard.profile.features.keys() & self.suspects.keys()

    def observe(self, shard: ShardProfile) -> Iterator[tuple[FeatureId, LabelT | CountedSelector, Group]]:
        for feature in self.features_to_observe(shard):
            for selector in self.suspects[feature]:
                if (tally := selector.tally(shard)).total:
                    yield feature, selector, Group.of(shard, tally)
            for label, group in self.classify(feature, shard):
                yield feature, label, group

    def records(self, feature: FeatureId, groups: Mapping[LabelT | CountedSelector, Group], place: int = 0) -> Records:
        """What one of the feature's selectors found, by its place in `suspect_records`."""
        selector = self.suspects[feature][place]
        return Records(selector, groups.get(selector, Group()))
