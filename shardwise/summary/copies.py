"""Tells copied records from chance matches, by how many records occur once, twice, three times and so on."""

from collections.abc import Sequence

from shardwise import thresholds


def are_copied(sizes: Sequence[int]) -> bool:
    """`sizes[k]` different records occur k times. The last item only serves to judge the one before it.

    Whatever the records' probabilities, independent draws make k! * sizes[k] log-convex: many pairs come with triples.
    A step that ran twice makes pairs alone.
    """
    noise = thresholds.COPY_NOISE
    return any(
        sizes[k] >= thresholds.MIN_RECORDS
        and k * sizes[k] ** 2 > thresholds.COPY_EXCESS * (k + 1) * (sizes[k - 1] + noise) * (sizes[k + 1] + noise)
        for k in range(2, len(sizes) - 1)
    )
