"""Whether chance explains the matches among plain records: short sentences, or rows of a few categories."""

import math

from shardwise import thresholds
from shardwise.duplicates.repeats import Matches, Repeats
from shardwise.summary.copies import are_copied


def are_too_many(matches: Matches, found: Repeats, splits: tuple[str, ...], bits: float) -> bool:
    """Whether there are far more than records of so many `bits` give: within one split, between two, or in all.

    The commonest records of any data match more often than `bits` says. They come in threes and more as well as in
    pairs, so only pairs count, and they must be nearly all that there is.
    """
    sizes = [matches.plain[split] for split in splits or matches.plain]
    pairs = math.prod(sizes) if len(splits) == 2 else sum(sizes) ** 2 / 2
    expected = pairs / matches.share * 2**-bits
    return found.doubles > max(
        thresholds.MATCHES_OVER_CHANCE * expected, thresholds.COPY_EXCESS**2 * sum(matches.sizes[3:])
    )


def are_written_again(matches: Matches, found: Repeats) -> bool:
    """Whether the dataset has copies, and these are a good part of them."""
    repeated = sum(matches.sizes[2:])
    return are_copied(matches.sizes) and found.records >= thresholds.SHARE_OF_COPIES * repeated


def avoid_own_split(matches: Matches, found: Repeats, split: str, other: str) -> bool:
    """Whether pairs straddle two splits far more often than they would if the records had been dealt at random."""
    pairs, total = matches.sizes[2], sum(matches.plain.values())
    expected = 2 * matches.plain[split] * matches.plain[other] / total**2
    if not pairs or (seen := found.doubles / pairs) <= (expected := expected + thresholds.SPLIT_SLACK * (1 - expected)):
        return False
    divergence = seen * math.log(seen / expected) + (seen < 1 and (1 - seen) * math.log((1 - seen) / (1 - expected)))
    return pairs * divergence > -math.log(thresholds.CHANCE_FALSE_ALARMS)  # Chernoff's bound on the binomial's tail.
