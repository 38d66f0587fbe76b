"""All that is known of one shard once it has been read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from shardwise.inputs import Shard
from shardwise.records.batch import Batch
from shardwise.records.chunks import Chunk, locate
from shardwise.records.compression import Compression
from shardwise.records.faults import QUIRKS, UNDECODED, Fault, Faults, merge_faults
from shardwise.records.index_file import frames_digest
from shardwise.records.tally import Tally
from shardwise.state.histograms import PackedHistograms
from shardwise.state.plan import ProfilePlan
from shardwise.state.profile import Profile
from shardwise.state.sizes import PayloadSizes

_ONLY_FOR_EXAMPLES = (Fault.MALFORMED, Fault.OTHER_MESSAGE, Fault.TOO_MANY_NAMES, *QUIRKS)


@dataclass(frozen=True)
class ShardProfile:
    """`sound` counts the records whose checksums hold, whatever their payloads are."""

    shard: Shard
    compression: Compression
    sound: Tally
    profile: Profile
    faults: Faults
    histograms: PackedHistograms
    unaccounted: int = 0  # Records that the reader counted, minus those profiled or set aside. It must end at zero.
    rule_ids: frozenset[int] | None = field(default=None, compare=False)  # Of its plan, if `ProfileShards` made it.
    framing: int = 0  # A digest of its records' offsets and sizes, if it has an index file to compare that with.

    @staticmethod
    def of(batch: Batch, plan: ProfilePlan) -> "ShardProfile":
        """The profile of a part of a shard, to be merged with the others and then settled."""
        part = ShardProfile._of_framing(batch.chunk) if plan.any_message else ShardProfile._of_features(batch, plan)
        return replace(part, framing=frames_digest(batch.chunk.frames)) if batch.shard.indexes else part

    @staticmethod
    def _of_features(batch: Batch, plan: ProfilePlan) -> "ShardProfile":
        chunk, profile, faults = batch.chunk, Profile.of(batch, plan), batch.faults()
        undecoded = [faults[fault].tally for fault in UNDECODED if fault in faults]
        sound = Tally.merge([profile.records, *undecoded])
        return ShardProfile(
            chunk.shard,
            chunk.compression,
            sound,
            profile,
            faults,
            PackedHistograms.of(batch),
            (chunk.span_records or 0) - sound.total,
        )

    @staticmethod
    def _of_framing(chunk: Chunk) -> "ShardProfile":
        sound = locate(chunk.shard.path, chunk.frames)
        profile = Profile(sound, sizes=PayloadSizes.of(chunk.frames))
        unaccounted = (chunk.span_records or 0) - sound.total
        return ShardProfile(
            chunk.shard, chunk.compression, sound, profile, chunk.faults, PackedHistograms.merge([]), unaccounted
        )

    @staticmethod
    def merge(parts: Sequence["ShardProfile"], max_names: int) -> "ShardProfile":
        """Join one or more parts of the same shard."""
        if len(parts) == 1:
            return parts[0]
        return ShardProfile(
            parts[0].shard,
            parts[0].compression,
            Tally.merge(part.sound for part in parts),
            Profile.merge([part.profile for part in parts], max_names),
            merge_faults(part.faults for part in parts),
            PackedHistograms.merge([part.histograms for part in parts], max_names),
            sum(part.unaccounted for part in parts),
            parts[0].rule_ids,
            sum(part.framing for part in parts) % 2**64,
        )

    def settled(self) -> "ShardProfile":
        """The whole shard's profile, without any features that came from parsing some other message or kind of file."""
        if self.unaccounted:
            raise RuntimeError(f"{self.shard.path}: reading and profiling differ by {self.unaccounted} records")
        if self.profile.sizes:
            return self
        if self.profile.record_type != "other":
            return replace(self, histograms=self.histograms.commonest())
        faults = {fault: found for fault, found in self.faults.items() if fault not in _ONLY_FOR_EXAMPLES}
        return replace(self, profile=Profile(), faults=faults, histograms=PackedHistograms.merge([]))

    def without_identities(self) -> "ShardProfile":
        """Their sample is most of a profile's size, and only a split's is looked at."""
        return replace(self, profile=replace(self.profile, identities=None))

    @property
    def records(self) -> int:
        """The Examples in the shard, or if it holds another message, those."""
        return self.profile.records.total or self.sound.total


def profile_shard(batches: Iterable[Batch], plan: ProfilePlan) -> ShardProfile:
    """The profile of one shard, given all its batches."""
    parts: list[ShardProfile] = []
    for batch in batches:
        parts = [ShardProfile.merge([*parts, ShardProfile.of(batch, plan)], batch.limits.feature_names)]
    return parts[0].settled()
