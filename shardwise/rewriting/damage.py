"""Damage stops a rewrite, unless the user has asked for it to be skipped."""

from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.outputs.stored.manifest import SkippedDamage
from shardwise.records.faults import JOINS, QUIRKS, READ_TWICE, Fault, Faults
from shardwise.wording import counted, listed, storable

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
        if not may_skip and fault is Fault.BAD_ROW:
            raise refusal(f"In {path}, {incidents.detail}")
        if not may_skip:
            where = "".join(f" at record {at.record}, byte {at.offset}" for at in incidents.tally.first[:1])
            detail = f" ({incidents.detail})" if incidents.detail else ""
            again = ". A second read gave the same bytes" if fault in READ_TWICE else ""
            raise refusal(f"{path} has {fault.value}{detail}{where}{again}")
    return damage


def damage_in_diff(path: str, faults: Faults, may_skip: bool) -> int:
    """The number of damaged places. Raises like `check_damage`, but a manifest mismatch is allowed."""
    faults = {fault: faults[fault] for fault in faults.keys() - {Fault.UNLIKE_MANIFEST}}
    try:
        return sum(incidents.tally.total for incidents in check_damage(path, faults, may_skip).values())
    except ShardwiseError as error:
        problem = str(error).partition(". Nothing was written")[0]
        way_out = ", and --skip-damaged compares the sound records" * faults.keys().isdisjoint(_NEVER_SKIPPED)
        raise ShardwiseError(
            f"{problem}, so nothing was compared. `shardwise audit` lists all the damage{way_out}."
        ) from None


def check_listing(listing: Listing, may_skip: bool) -> tuple[SkippedDamage, ...]:
    """Shards that a manifest lists but that are gone, and damaged manifests. Raises like `check_damage`.

    A shard that was added to a folder loses no record, and so is not damage. Nor is a gap in the numbering, since
    people often keep only some shards of a set. That gets a note.
    """
    damage = listing.mismatches._replace(unlisted=()).described()
    if damage and not may_skip:
        raise refusal(damage[0][0].format(listed(damage[0][1])))
    return tuple(
        SkippedDamage(shard=storable(path), fault="unlike_manifest", count=1, skipped_bytes=0, examples=[])
        for _, paths in damage
        for path in paths
    )


def missing_shards(listing: Listing) -> str:
    """A sentence, without its full stop, on the gaps in the input's numbered sets."""
    missing = [path.removeprefix(listing.root) for hole in listing.holes for path in hole.paths]
    total = sum(hole.missing for hole in listing.holes)
    return f"The input lacks {counted(total, 'numbered shard')}: {listed(missing, total)}"


def refusal(problem: str) -> ShardwiseError:
    return ShardwiseError(
        f"{problem}. Nothing was written.\n"
        "`shardwise audit` lists all the damage, and --skip-damaged keeps the intact records."
    )
