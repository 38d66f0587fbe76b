"""Damage stops a rewrite, unless the user has asked for it to be skipped."""

from shardwise.errors import ShardwiseError
from shardwise.inputs.manifests import Mismatches
from shardwise.outputs.stored.manifest import SkippedDamage
from shardwise.records.faults import JOINS, QUIRKS, READ_TWICE, Fault, Faults
from shardwise.wording import listed, storable

_NOT_DAMAGE = (*QUIRKS, *JOINS, Fault.TOO_MANY_NAMES, Fault.BAD_READ)
_NEVER_SKIPPED = (Fault.UNREADABLE, Fault.CHANGED)  # The records may all be sound, and a second run may get them.


def check_damage(path: str, faults: Faults, may_skip: bool) -> Faults:
    """The faults that are damage. Raises ShardwiseError if there is one that may not be skipped."""
    damage = {fault: incidents for fault, incidents in faults.items() if fault not in _NOT_DAMAGE}
    for fault, incidents in sorted(
        damage.items(), key=lambda item: (item[0] not in _NEVER_SKIPPED, item[1].tally.first)
    ):
        if fault in _NEVER_SKIPPED:
            raise ShardwiseError(f"Could not read {path}: {incidents.detail}. Nothing was written.")
        if not may_skip:
            where = "".join(f" at record {at.record}, byte {at.offset}" for at in incidents.tally.first[:1])
            detail = f" ({incidents.detail})" if incidents.detail else ""
            again = ". A second read gave the same bytes" if fault in READ_TWICE else ""
            raise refusal(f"{path} has {fault.value}{detail}{where}{again}")
    return damage


def check_sound(path: str, faults: Faults) -> None:
    """Raises ShardwiseError on damage, which would make a comparison inconclusive. A manifest mismatch is allowed."""
    try:
        check_damage(path, {fault: faults[fault] for fault in faults.keys() - {Fault.UNLIKE_MANIFEST}}, may_skip=False)
    except ShardwiseError as error:
        problem = str(error).partition(". Nothing was written")[0]
        raise ShardwiseError(f"{problem}, so nothing was compared. `shardwise audit` lists all the damage.") from None


def check_manifests(mismatches: Mismatches, may_skip: bool) -> tuple[SkippedDamage, ...]:
    """Shards that the input's manifests list but that are missing, and damaged manifests. Raises like `check_damage`.

    A shard that was added to a folder loses no record, and so is not damage.
    """
    damage = mismatches._replace(unlisted=()).described()
    if damage and not may_skip:
        raise refusal(damage[0][0].format(listed(damage[0][1])))
    return tuple(
        SkippedDamage(shard=storable(path), fault="unlike_manifest", count=1, skipped_bytes=0, examples=[])
        for _, paths in damage
        for path in paths
    )


def refusal(problem: str) -> ShardwiseError:
    return ShardwiseError(
        f"{problem}. Nothing was written.\n"
        "`shardwise audit` lists all the damage, and --skip-damaged keeps the intact records."
    )
