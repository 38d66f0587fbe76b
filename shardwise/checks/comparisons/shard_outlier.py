from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix
from shardwise.checks.selectors import HasKey
from shardwise.checks.verdicts import Skip, Verdict, in_shards
from shardwise.drift.shard_outliers import Oddity, PeerNorm, norm_of
from shardwise.records.columns import FeatureId
from shardwise.state.dataset import MIN_PEER_RECORDS
from shardwise.state.histograms import MAX_FEATURES
from shardwise.state.shard import ShardProfile
from shardwise.thresholds import MIN_PEERS
from shardwise.wording import command_line

_Label = Oddity | Literal["too small"]  # The subject of the last is a split.

_WORDS: dict[_Label, str] = {
    "zeros": "It is always zero",
    "constant": "It has one value only",
    "larger": "Its values are much larger",
    "smaller": "Its values are much smaller",
    "different": "Its values are distributed differently",
}


class ShardOutlier(Check[FeatureId | str, _Label]):
    """A shard's values are unlike those of the other shards of its split.

    For example, a unit changed, a column became all zeros, or a shard has only one label. Each shard's coarse
    histogram, with two buckets for each power of two, is compared with that of the most typical of up to 31 shards.
    That works with up to 40% of the shards bad. Times and ids are odd only if they are constant or on another scale.
    The check needs four shards that each have the feature in 20 records. It skips a feature that the data is sorted or
    partitioned by, or in which too many shards differ, and the report lists that under `not_compared`.
    """

    code = "shard-outlier"
    severity = "warning"
    reads_features = True
    fix = "Look at the shard with `shardwise head`, and check the run that wrote it."
    names_records = True
    merges_alike = True

    @cached_property
    def _norms(self) -> dict[str, PeerNorm]:
        dataset = self.context.dataset
        return {
            split: norm_of(peers, dataset.shards[split])
            for split, peers in dataset.peers.items()
            if len(peers) >= MIN_PEERS
        }

    def observe(self, shard: ShardProfile) -> Iterator[tuple[FeatureId | str, _Label, Group]]:
        norm = self._norms.get(shard.shard.split)
        if norm and 0 < shard.profile.records.total < MIN_PEER_RECORDS:
            yield shard.shard.split, "too small", Group.of(shard, shard.profile.records)
        for feature, oddity in norm.oddities(shard.histograms.unpack()) if norm and shard.profile.records.total else ():
            counts = self.whole.feature(feature)
            # Mixed kinds are a finding of their own. The bounds of strings are those of their hashes.
            if len(counts.kinds) == 1 and not self.is_ignored(feature):
                if "bytes" in counts.kinds and oddity != "unjudged":
                    oddity = "constant" if oddity in ("zeros", "constant") else "different"
                yield feature, oddity, Group.of(shard, shard.profile.feature(feature).presence)

    def judge(self, subject: FeatureId | str, groups: Mapping[_Label, Group]) -> Iterator[Verdict]:
        if isinstance(subject, str):
            return
        by_words = defaultdict(list)
        has_no_order = self.context.role(subject) in ("label", "category")
        for oddity in sorted(groups.keys() & _WORDS.keys()):
            if oddity != "different" or not self._may_differ(subject):
                is_scale = oddity in ("larger", "smaller")
                by_words[_WORDS["different" if is_scale and has_no_order else oddity]].append(groups[oddity])
        if not by_words:
            return
        said = [f"{words} in {self.name(Group.merge(found))}" for words, found in by_words.items()]
        odd = Group.merge(group for found in by_words.values() for group in found)
        look = command_line("head", odd.paths[0])
        yield self.problem(
            " ".join(f"{each}, unlike the other shards." for each in said),
            in_shards(odd, HasKey(subject)),
            [subject],
            fix=Fix("Check the run that wrote the shard. To see its records:", (look,)),
        )

    def _may_differ(self, feature: FeatureId) -> bool:
        """A shard of such a feature is odd only if it has one value, or is on another scale."""
        return self.context.role(feature) in ("time", "calendar", "id", "group")

    def conclude(self, evidence: Mapping[FeatureId | str, Mapping[_Label, Group]]) -> Iterator[Verdict]:
        yield from super().conclude(evidence)
        for split, shards in self.context.dataset.shards.items():
            if split in self._norms:
                yield from self.skipping(self._unjudged(split, evidence), split)
            elif shards > 1:
                reason = f"it needs {MIN_PEERS} shards of {MIN_PEER_RECORDS} records"
                yield Skip(self.code, reason, split)
            if split in evidence:
                paths = evidence[split]["too small"].paths
                reason = f"a shard of fewer than {MIN_PEER_RECORDS} records is too small"
                yield Skip(self.code, reason, split, shards=paths)

    def _unjudged(
        self, split: str, evidence: Mapping[FeatureId | str, Mapping[_Label, Group]]
    ) -> Iterator[tuple[FeatureId, str]]:
        dataset, norms = self.context.dataset, dict(self._norms[split].features())
        too_rare = f"it needs {MIN_PEERS} shards with {MIN_PEER_RECORDS} records that have the feature"
        if any(histograms.packed is None or histograms.features == MAX_FEATURES for histograms in dataset.peers[split]):
            too_rare += f", among their {MAX_FEATURES:,} commonest"
        for feature in dataset.splits[split].features:
            departing = evidence.get(feature, {}).get("unjudged", Group())
            if self.is_ignored(feature):
                yield feature, "the config ignores it"
            elif feature not in norms:
                yield feature, too_rare
            elif len(self.whole.feature(feature).kinds) > 1:
                yield feature, "its kinds conflict"
            elif norms[feature] == "scattered":
                yield feature, "too many shards are unlike the others to say which are normal"
            elif self._may_differ(feature) and split in evidence.get(feature, {}).get("different", Group()).splits:
                yield feature, "it holds times or ids, which are expected to differ between shards"
            elif norms[feature] == "partitioned" or split in departing.splits:
                yield feature, "most shards have one value or a range of their own, as in sorted or partitioned data"
