"""Finds near copies on one thread: `FindNearCopies` without Beam."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from shardwise.duplicates.aliases import Aliases
from shardwise.duplicates.near import steps
from shardwise.duplicates.near.plan import NearPlan
from shardwise.records.decoder import DecodedRecords


def near_aliases(plan: NearPlan, batches: Iterable[DecodedRecords]) -> Aliases:
    """It holds every record's band entries and sketch."""
    entries: list[steps.Piece] = []
    sketches: list[steps.Piece] = []
    for batch in batches if plan.parts else ():
        for kept, more in zip((entries, sketches), steps.sketch(plan, batch), strict=True):
            kept += more
    pairs = (piece for bucket in _grouped(entries) for piece in steps.propose(plan, bucket))
    attached = (piece for bucket in _grouped(chain(sketches, pairs)) for piece in steps.attach(plan, bucket))
    return steps.cluster(links for bucket in _grouped(attached) for links in steps.verify(plan, bucket))


def _grouped(pieces: Iterable[steps.Piece]) -> Iterator[list[bytes]]:
    buckets = defaultdict(list)
    for bucket, piece in pieces:
        buckets[bucket].append(piece)
    while buckets:
        yield buckets.popitem()[1]
