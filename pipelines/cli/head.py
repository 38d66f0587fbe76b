"""shardwise head"""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from shardwise.errors import ShardwiseError
from shardwise.pipelines.cli import beam_flags
from shardwise.pipelines.cli.options import find_splits_option, payment_options, set_up_logs
from shardwise.wording import counted, printable

if TYPE_CHECKING:
    from shardwise.records.faults import Faults

_CHUNK_SIZE = 1 << 20


@click.command(short_help="Print records as JSON lines.")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT")
@click.option("-n", "count", type=click.IntRange(min=0), metavar="N", help="How many. Default: 5, or 1 with --record.")
@click.option(
    "--record", type=click.IntRange(min=0), metavar="INDEX", help="Start at this record of one shard, from 0."
)
@click.option("--full", is_flag=True, help="Print every value, and binary ones as base64.")
@find_splits_option
@payment_options
def head(
    inputs: tuple[str, ...],
    count: int | None,
    record: int | None,
    full: bool,
    find_splits: bool | None,
    requester_pays: bool | None,
    billing_project: str | None,
) -> int:
    """Print the first records as JSON lines. Long lists and blobs are summarised in <angle brackets>.

    Damage among the records asked for is reported on standard error, and exits 1.
    """
    from shardwise.config import Limits
    from shardwise.inputs import find_shards
    from shardwise.records.batch import Batch
    from shardwise.records.source import read_chunks
    from shardwise.specs.preview import json_lines

    set_up_logs(verbose=False)
    beam_flags.from_command_line(beam_flags.Payment(bool(requester_pays), billing_project))
    shards = find_shards(inputs, find_splits=bool(find_splits)).shards
    if record is not None and len(shards) > 1:
        raise ShardwiseError(f"--record counts within one shard, but the input has {len(shards):,}. Name the file.")
    left = count if count is not None else 5 if record is None else 1
    # With --record the range is of indexes, so that a damaged record is reported and not replaced by the next.
    start, end = (0, math.inf) if record is None else (record, record + left)
    printed, is_damaged = 0, False
    for chunk in (chunk for shard in shards for chunk in read_chunks(shard, Limits(), _CHUNK_SIZE)):
        indexes = chunk.frames["index"].astype(int)
        frames = chunk.frames[(indexes >= start) & (indexes < end)][: left - printed]
        for line in json_lines(Batch(replace(chunk, frames=frames), Limits()), full):
            print(line)
        printed += len(frames)
        if printed == left:
            end = frames["index"].max(initial=0)
        is_damaged |= _warn(chunk.faults, start, end)
        if indexes.max(initial=-1) >= end or printed == left:
            break
    else:
        if record is not None and not printed and not is_damaged:
            raise ShardwiseError(
                f"There is no record {record}: the shard has {counted(chunk.span_records or 0, 'record')}."
            )
    if record is not None and left and not printed and not is_damaged:
        click.echo(f"warning: record {record} is damaged. `shardwise audit` says how.", err=True)
        return 1
    return int(is_damaged)


def _warn(faults: "Faults", start: int, end: float) -> bool:
    """Report the faults in this range of indexes, and say whether there were any."""
    from shardwise.records.faults import Fault

    found = [
        (location, fault.value, incidents.detail)
        for fault, incidents in faults.items()
        for location in incidents.tally.first
        if fault is not Fault.BAD_READ
        and (start <= location.record < end or fault in (Fault.FOREIGN, Fault.UNREADABLE))
    ]
    for (shard, record, offset), fault, detail in sorted(found):
        message = f"{shard}, record {record}, byte {offset}: {fault}{f' ({detail})' if detail else ''}"
        click.echo(f"warning: {printable(message)}", err=True)
    return bool(found)
