"""The summary that a rewrite prints."""

from collections import Counter

from shardwise import storage
from shardwise.outputs.stored.manifest import Manifest
from shardwise.records.faults import Fault
from shardwise.rewriting.opening import opening_line
from shardwise.wording import counted, listed, printable, size

MAX_LINES = 40


def summary(manifest: Manifest, out: str, is_dry_run: bool) -> str:
    changes = [
        (
            change.records,
            f"{change.feature}{' (feature list)' * change.is_list}: " * (change.feature is not None) + change.action,
        )
        for change in manifest.changes
    ]
    damage = [
        (each.count, f"{each.shard}: {Fault[each.fault.upper()].value}; {counted(each.skipped_bytes, 'byte')}")
        for each in manifest.damage
    ]
    lines = [
        *_section("Records that would change" if is_dry_run else "Records changed", changes),
        *_section("Records rejected", [(count, reason) for reason, count in manifest.rejections.items()]),
        *_section("Damage skipped", damage),
        *manifest.notes,
    ]
    if manifest.records_filtered:
        lines.append(f"Filtered out: {manifest.records_filtered:,}")
    if manifest.records_duplicate:
        lines.append(f"Repeats removed: {manifest.records_duplicate:,}")
    read, rejected = counted(manifest.records_read, "record"), f"{manifest.records_rejected:,}"
    if is_dry_run:
        lines.append(f"Dry run: of {read}, {manifest.records_written:,} would be written and {rejected} rejected.")
    else:
        splits = Counter[str]()
        for shard in manifest.shards:
            splits[shard.split] += shard.records
        if len(splits) > 1:
            lines.append(f"Splits: {listed([f'{name} ({records:,})' for name, records in splits.items()], most=12)}")
        stored = f"{counted(len(manifest.shards), 'shard')} ({size(sum(shard.bytes for shard in manifest.shards))})"
        lines.append(f"Read {read}, rejected {rejected}, and wrote {manifest.records_written:,} to {stored} in {out}")
        if manifest.command == "convert":
            lines += ["To open it in Python:", f"  {opening_line(manifest, storage.absolute(out))}"]
    return "\n".join(map(printable, lines))


def _section(title: str, counts: list[tuple[int, str]]) -> list[str]:
    if not counts:
        return []
    width = max(len(f"{count:,}") for count, _ in counts)
    lines = [f"  {count:>{width},}  {text}" for count, text in counts[:MAX_LINES]]
    return [f"{title}:", *lines, *[f"  and {len(counts) - MAX_LINES:,} more"] * (len(counts) > MAX_LINES), ""]
