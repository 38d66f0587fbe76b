"""How often something occurs, and where it first does."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from shardwise.scanner import native

K = TypeVar("K")
V = TypeVar("V")

MAX_LOCATIONS = native.MAX_LOCATIONS


class Location(NamedTuple):
    """A record's shard, its index from 0, and the uncompressed byte at which its framing starts."""

    shard: str
    record: int
    offset: int


class Tally(NamedTuple):
    """A count and the smallest locations, which unlike the earliest seen do not depend on the order of work."""

    total: int = 0
    first: tuple[Location, ...] = ()

    @staticmethod
    def merge(tallies: Iterable["Tally"]) -> "Tally":
        total = 0
        first: tuple[Location, ...] = ()
        for count, locations in tallies:
            total += count
            if locations and (len(first) < MAX_LOCATIONS or locations[0] < first[-1]):
                first = tuple(sorted({*first, *locations})[:MAX_LOCATIONS]) if first else locations
        return Tally(total, first)


def merge_by_key(mappings: Iterable[Mapping[K, V]], merge: Callable[[Sequence[V]], V]) -> dict[K, V]:
    """One mapping, in which the values that shared a key are merged."""
    grouped = defaultdict(list)
    for mapping in mappings:
        for key, value in mapping.items():
            grouped[key].append(value)
    return {key: values[0] if len(values) == 1 else merge(values) for key, values in grouped.items()}
