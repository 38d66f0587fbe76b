"""Loads the state of the shards that need no read, and saves that of the others."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.pvalue import AsIter, TaggedOutput

from shardwise.config import Config
from shardwise.config.execution import Execution
from shardwise.inputs import Shard
from shardwise.outputs.report.notes import with_reuse
from shardwise.outputs.report.result import AuditResult
from shardwise.records.batch import Batch
from shardwise.state.incremental.folder import Index, StateFolder
from shardwise.state.incremental.groups import ShardGroup, split_of
from shardwise.state.incremental.personal import gives_away_personal_data, notes_on_unstored
from shardwise.state.incremental.reuse import Reuse, pack_if_lasting
from shardwise.state.incremental.vocabularies import Strings, merge_strings, selection, strings_in
from shardwise.state.rules import VocabularyRule
from shardwise.state.spooling import AnyProfile, ProfileSpiller, load_profile
from shardwise.state.statistics.spooling import Spooled, load_state
from shardwise.storage.spill import SpilledIfLarge
from shardwise.transforms.merging import Merge
from shardwise.transforms.read import CreateCompressed, ReadBatches
from shardwise.transforms.spilling import Spill
from shardwise.transforms.statistics import CollectStatistics, MergeStatistics, Piece

_MOST_CARRIED = 16 << 10  # Of one profile, since Flink joins a group's, which may be a thousand, in one value.


class IncrementalSteps:
    """The steps of an audit that differ under `--state`. Call each method once, in the order given here."""

    def __init__(self, pipeline: beam.Pipeline, reuse: Reuse, config: Config, scratch: str) -> None:
        self._pipeline, self._reuse, self._config = pipeline, reuse, config
        self._execution = Execution.of(config, scratch)
        groups = (*reuse.stored, *reuse.unread)
        self._labels = {shard.number: group.label for group in groups for shard in group.shards}
        self._loaded = (
            pipeline
            | "StoredGroups" >> CreateCompressed(reuse.stored, ShardGroup)
            | "LoadState" >> beam.FlatMap(_load, reuse.folder).with_outputs("pieces", "unusable", main="profiles")
        )
        self._rebuilt = self._loaded.unusable | "RebuiltShards" >> beam.FlatMap(_shards_of)

    def read(self) -> beam.PCollection[Batch]:
        reading = ReadBatches(self._reuse.shards_to_read, self._config.limits, self._execution.workers, self._rebuilt)
        batches = self._pipeline | "ReadShards" >> reading
        self._strings = (
            batches
            | "ListStrings" >> beam.Map(partial(_labelled_strings, self._reuse.vocabulary_rules), self._labels)
            | "MergeStrings" >> beam.CombinePerKey(Merge(merge_strings, capacity=8))
        )
        return batches

    def with_stored(self, profiles: beam.PCollection[AnyProfile]) -> beam.PCollection[AnyProfile]:
        """Given the profiles of the shards that were read, those of all the shards."""
        stored = self._loaded.profiles
        if scratch := self._execution.collection_scratch:
            stored |= "SpoolStored" >> beam.ParDo(Spill(partial(ProfileSpiller, scratch))).with_output_types(AnyProfile)
        return (profiles, stored) | "AllProfiles" >> beam.Flatten()

    def collect(self, batches: beam.PCollection[Batch]) -> beam.PCollection[Piece]:
        collect = CollectStatistics(self._config.statistics, partial(_label_of, self._labels))
        return batches | collect | "MergeGroups" >> MergeStatistics(self._execution.group_scratch)

    def by_split(self, pieces: beam.PCollection[Piece]) -> beam.PCollection[Piece]:
        """Given the pieces of the groups that were read, those of each whole split."""
        read = pieces | "KeyReadBySplit" >> beam.Map(_by_split)
        stored = self._loaded.pieces | "KeyStoredBySplit" >> beam.Map(_by_split)
        return (read, stored) | "MergeSplits" >> MergeStatistics(self._execution.group_scratch)

    def save(self, profiles: beam.PCollection[AnyProfile], pieces: beam.PCollection[Piece] | None) -> None:
        """Given what was made of the shards that were read."""
        unread = self._pipeline | "UnreadGroups" >> CreateCompressed(self._reuse.unread, ShardGroup)
        # Flink refuses a graph in which one output of a step goes both to a Flatten and to another step.
        rebuilt = self._loaded.unusable | "LabelRebuilt" >> beam.Map(_labelled)
        scratch = self._execution.value_scratch
        parts = {
            "groups": (unread | "LabelUnread" >> beam.Map(_labelled), rebuilt) | "ReadGroups" >> beam.Flatten(),
            "profiles": profiles | "PackProfiles" >> beam.Map(_packed_profile, self._labels, scratch),
            "strings": self._strings,
        }
        if pieces is not None:
            parts["pieces"] = pieces | "KeyByGroup" >> beam.Map(_by_group)
        saving = beam.Map(partial(_save, self._reuse.vocabulary_rules), self._reuse.folder, self._reuse.fingerprint)
        _ = parts | "JoinGroups" >> beam.CoGroupByKey() | "SaveState" >> saving

    def report(self, result: beam.PCollection[AuditResult]) -> beam.PCollection[AuditResult]:
        indexed = sum(len(group.shards) for group in self._reuse.stored)
        return result | "CountReused" >> beam.Map(_count_reused, indexed, AsIter(self._rebuilt), self._reuse.notes)


def _load(group: ShardGroup, folder: StateFolder) -> Iterator[Any]:
    if (state := folder.load(group)) is None:
        yield TaggedOutput("unusable", group)
        return
    yield from state.profiles
    yield from (TaggedOutput("pieces", ((group.label, number), piece)) for number, piece in state.statistics.items())


def _shards_of(group: ShardGroup) -> list[Shard]:
    return list(group.shards)


def _label_of(labels: dict[int, str], shard: Shard) -> str:
    return labels[shard.number]


def _labelled_strings(rules: Sequence[VocabularyRule], batch: Batch, labels: dict[int, str]) -> tuple[str, Strings]:
    return labels[batch.shard.number], strings_in(batch, rules)


def _by_split(piece: Piece) -> Piece:
    (label, number), state = piece
    return (split_of(label), number), state


def _labelled(group: ShardGroup) -> tuple[str, ShardGroup]:
    return group.label, group


def _packed_profile(
    profile: AnyProfile, labels: dict[int, str], scratch: str | None
) -> tuple[str, tuple[int, SpilledIfLarge]]:
    loaded = load_profile(profile)
    packed = b"" if gives_away_personal_data(loaded.profile) else pack_if_lasting(loaded)
    return labels[profile.shard.number], (profile.shard.number, SpilledIfLarge.of(packed, scratch, _MOST_CARRIED))


def _by_group(piece: Piece) -> tuple[str, tuple[int, Spooled]]:
    (label, number), state = piece
    return label, (number, state)


def _save(
    rules: Sequence[VocabularyRule], joined: tuple[str, dict[str, Iterable[Any]]], folder: StateFolder, fingerprint: str
) -> None:
    parts = joined[1]
    (group,), profiles = parts["groups"], {number: each.content() for number, each in parts["profiles"]}
    if all(profiles.values()):
        in_order = [profiles[shard.number] for shard in group.shards]
        strings = tuple(merge_strings(parts["strings"]))
        index = Index(fingerprint=fingerprint, keys=group.keys, strings=strings, selection=selection(rules, strings))
        folder.save(group, index, in_order, {number: load_state(state) for number, state in parts.get("pieces", ())})


def _count_reused(result: AuditResult, indexed: int, rebuilt: Iterable[Shard], notes: Sequence[str]) -> AuditResult:
    notes = [*notes, *notes_on_unstored(result.context.dataset)]
    return replace(result, report=with_reuse(result.report, indexed, rebuilt, notes))
