"""Decides which shards an audit must read."""

from collections.abc import Collection
from dataclasses import dataclass

from shardwise import storage
from shardwise.config import Config
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing, Shard
from shardwise.records.faults import Fault
from shardwise.state.incremental.code import code_digest
from shardwise.state.incremental.folder import StateFolder
from shardwise.state.incremental.groups import ShardGroup, digest, key_of, new_groups
from shardwise.state.incremental.shard_state import pack_shard
from shardwise.state.incremental.vocabularies import selection, vocabulary_rules
from shardwise.state.plan import ProfilePlan
from shardwise.state.rules import VocabularyRule
from shardwise.state.shard import ShardProfile

_PASSING_FAULTS = (Fault.UNREADABLE, Fault.CHANGED, Fault.BAD_READ)  # Another read may give something else.


@dataclass(frozen=True)
class Reuse:
    folder: StateFolder
    fingerprint: str
    stored: tuple[ShardGroup, ...]  # Those whose index says that they need no read.
    unread: tuple[ShardGroup, ...]
    notes: tuple[str, ...]
    vocabulary_rules: tuple[VocabularyRule, ...]

    @property
    def shards_to_read(self) -> list[Shard]:
        return [shard for group in self.unread for shard in group.shards]


def plan_reuse(listing: Listing, plan: ProfilePlan, config: Config, needed: Collection[int] = ()) -> Reuse:
    """Reads the indexes, and changes nothing. Raises ShardwiseError if the folder is among the inputs.

    The shards whose numbers are `needed` are read in any case.
    """
    folder = StateFolder(storage.absolute(str(config.state)))
    if listing.would_list(f"{folder.path}/group.state"):
        raise ShardwiseError(
            f"--state {config.state} is inside the input, so it would be read as data. Choose another."
        )
    settings = config.statistics.model_dump(exclude={"tfdv_options"})
    fingerprint = digest(code_digest(), plan.fingerprint, settings)
    rules, is_outdated = vocabulary_rules(plan.rules), False
    waiting = {key_of(shard): shard for shard in listing.shards}
    indexes, stored, notes = folder.indexes(), [], []
    for name, index in sorted(indexes.items()):
        if index and index.fingerprint == fingerprint and all(key in waiting for key in index.keys):
            if index.selection == selection(rules, index.strings):
                stored.append(ShardGroup(name, tuple(map(waiting.pop, index.keys)), index.keys, index.selection))
            else:
                is_outdated = True
    unread = list(new_groups(((shard, key) for key, shard in waiting.items()), fingerprint))

    if any(index and index.fingerprint != fingerprint for index in indexes.values()) and unread:
        notes.append(
            "The stored state was rebuilt, because it was made by another version, with other settings, or before the"
            " data suggested other features to check."
        )
    if is_outdated:
        notes.append("Some of the stored state was rebuilt, because the data now suggests other spellings to count.")
    if None in indexes.values():
        notes.append("Some of the stored state was damaged or of another format version, and was rebuilt.")
    if reason := _reason_to_read_all(config):
        notes.append(f"Every shard was read in spite of --state, because {reason}.")
        stored, unread = [], [*stored, *unread]
    unread += [group for group in stored if any(shard.number in needed for shard in group.shards)]
    stored = [group for group in stored if not any(shard.number in needed for shard in group.shards)]
    return Reuse(folder, fingerprint, tuple(stored), tuple(unread), tuple(notes), rules)


def _reason_to_read_all(config: Config) -> str | None:
    reasons = {
        "--near-duplicates compares every record with every other": config.duplicates.near,
        "--duplicates compares every record with every other": config.duplicates.enabled,
        "--stock-tfdv has no state that can be stored": config.statistics.stock_tfdv,
        "nothing can tell whether a rule in Python has changed": not all(
            isinstance(rule, str) for rule in config.rules.values()
        ),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def pack_if_lasting(profile: ShardProfile) -> bytes:
    """Gives nothing for a shard that had a read error, so that no state is kept for its group."""
    return b"" if profile.faults.keys() & _PASSING_FAULTS else pack_shard(profile)
