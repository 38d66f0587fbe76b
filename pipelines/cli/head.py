"""shardwise head"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from shardwise.errors import ShardwiseError
from shardwise.pipelines.cli.help import Command
from shardwise.pipelines.cli.options import check_options, configure, input_options, reference_options
from shardwise.pipelines.cli.repeats import all_of
from shardwise.wording import counted, listed, printable

if TYPE_CHECKING:
    from shardwise.config import Config
    from shardwise.inputs import Listing
    from shardwise.outputs.specs.messages import MessageReader
    from shardwise.reading.numbering import SplitNumbering
    from shardwise.records.chunks import Chunk
    from shardwise.records.faults import Faults

_CHUNK_SIZE = 1 << 20


@click.command(
    cls=Command,
    everyday=["-n", "--record", "--where", "--finding", "--full", "--save"],
    short_help="Print records as JSON lines.",
)
@input_options
@click.option(
    "-n",
    "count",
    type=click.IntRange(min=0),
    metavar="N",
    help="How many records. Default: 5; 1 with --record; all with --finding.",
)
@click.option(
    "--record",
    type=click.IntRange(min=0),
    metavar="INDEX",
    help="Start at this record, from 0. The shards of a split are counted through in order.",
)
@click.option("--full", is_flag=True, help="Print every value, and binary ones as base64.")
@click.option("--save", metavar="DIR", help="Write the printed records' images, sounds and other blobs as files.")
@click.option(
    "--where", "conditions", multiple=True, metavar="SQL", help="Print only the records that meet every such condition."
)
@click.option(
    "--finding",
    "codes",
    multiple=True,
    metavar="CODE[:FEATURE]",
    help="Print the records that this finding or rule names.",
)
@click.option("--schema", metavar="FILE", help="For --finding: the schema that the audit was given.")
@click.option("--any-message", is_flag=True, default=None, help="Print fields by number, even those of Examples.")
@click.option("--descriptor-set", metavar="FILE", help="Print fields by name, from this FileDescriptorSet.")
@click.option(
    "--message", metavar="NAME", help="The message type in the descriptor set. Default: the only one that fits."
)
@check_options
@reference_options
def head(
    count: int | None, record: int | None, full: bool, conditions: Sequence[str], codes: Sequence[str], **flags: Any
) -> int:
    """Print the first records as JSON lines. Long lists and blobs are summarised in <angle brackets>.

    INPUT is a file, a folder, a glob or name@N. Messages other than Examples are printed by field number, or with
    --descriptor-set by name. With --finding, give the flags for checks that the audit had.

    Damage among the records asked for is reported on standard error, and exits 1.
    """
    from shardwise.outputs.specs.preview import json_lines
    from shardwise.reading.numbering import SplitNumbering
    from shardwise.reading.saving import BlobFolder
    from shardwise.records.batch import Batch
    from shardwise.summary.tables import find_first_records, find_records

    config, inputs = configure(flags)
    where = all_of(conditions)
    is_filtered = bool(codes) or where is not None
    left = count if count is not None else 2**63 if codes else 5 if record is None or is_filtered else 1
    is_start = record is None and not is_filtered
    listing = find_first_records(inputs, config, left) if is_start else find_records(inputs, config, "read")
    if record is not None and len(listing.splits) > 1 and not is_filtered:
        raise ShardwiseError(
            f"--record counts within one split, but the input has {listed(listing.splits)}. Name the files of one,"
            f" or add --where \"_split = '{listing.splits[0]}'\" -n 1."
        )
    reader = _reader(listing, config, full)
    folder = BlobFolder.at(config.save, listing) if config.save else None
    # With --record the range is of indexes, so that a damaged record is reported and not replaced by the next.
    start, end = record or 0, math.inf if record is None or is_filtered else record + left
    printed, is_damaged, numbering = 0, False, SplitNumbering()
    for chunk in _chunks(listing, config, where, codes, numbering, left if record is None else math.inf):
        first = 0 if record is None else numbering.first_of(chunk.shard)
        indexes = chunk.frames["index"].astype(int) + first
        frames = chunk.frames[(indexes >= start) & (indexes < end)][: min(left - printed, len(indexes))]
        batch = Batch(replace(chunk, frames=frames), config.limits)
        any_message = config.any_message or bool(config.descriptor_set)
        for line in json_lines(batch, reader, any_message, folder.save(batch) if folder else {}):
            print(line)
        if record is not None and len(frames) and not printed and (doubt := numbering.doubt(chunk.shard, listing)):
            click.echo(f"warning: {printable(doubt)}, so the count up to record {record} may be off.", err=True)
            is_damaged = True
        printed += len(frames)
        if printed == left:
            end = frames["index"].max(initial=0) + first
        is_damaged |= _warn(chunk.faults, start - first, end - first)
        if indexes.max(initial=-1) >= end or printed == left:
            break
    else:
        if not printed and not is_damaged and not _has_records(listing, config):
            raise ShardwiseError("The input has no records at all.")
        if is_filtered and not printed:
            click.echo("No record matches.", err=True)
        elif record is not None and not printed and not is_damaged:
            whole = "shard" if len(listing.shards) == 1 else "split"
            raise ShardwiseError(f"There is no record {record}: the {whole} has {counted(numbering.sound, 'record')}.")
    if folder and printed:
        click.echo(folder.summary(), err=True)
    if record is not None and left and not printed and not is_damaged and not is_filtered:
        click.echo(f"warning: record {record} is damaged. `shardwise audit` says how.", err=True)
        return 1
    return int(is_damaged)


def _has_records(listing: "Listing", config: "Config") -> bool:
    return any(len(chunk.frames) or chunk.faults for chunk in _chunks(listing, config, None, ()))


def _reader(listing: "Listing", config: "Config", full: bool) -> "MessageReader":
    from shardwise.outputs.specs.descriptors import RECORDS_TO_GUESS_FROM, message_type
    from shardwise.outputs.specs.messages import MessageReader

    if not config.descriptor_set:
        if config.message is not None:
            raise ShardwiseError("--message names a type in a descriptor set. Add --descriptor-set FILE.")
        return MessageReader(full, config.limits.nesting)
    payloads = (bytes(payload) for chunk in _chunks(listing, config, None, ()) for payload in chunk.records.payloads())
    first = list(islice(payloads, RECORDS_TO_GUESS_FROM))
    found = message_type(config.descriptor_set, config.message, first) if first or config.message else None
    return MessageReader(full, config.limits.nesting, found)


def _chunks(
    listing: "Listing",
    config: "Config",
    where: str | None,
    codes: Sequence[str],
    numbering: "SplitNumbering | None" = None,
    most: float = math.inf,
) -> Iterator["Chunk"]:
    """The chunks, cut down to the records that were asked for."""
    from shardwise.records.source import read_chunks

    chunks: Iterator[Chunk] = (
        chunk for shard in listing.shards for chunk in read_chunks(shard, config.limits, _CHUNK_SIZE)
    )
    if numbering:
        chunks = numbering.counting(chunks)
    if where is not None:
        from shardwise.checks.filtering import matching

        chunks = matching(chunks, where, config.limits)
    if codes:
        from shardwise.checks.filtering import named_by
        from shardwise.pipelines.cli.console import progress_bar

        with progress_bar("Checking") as on_progress:
            chunks = named_by(chunks, codes, listing, config, on_progress, partners=most)
    return chunks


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
