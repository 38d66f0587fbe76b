"""The result of `diff`."""

from typing import Literal

from shardwise.outputs.stored.finding import Example
from shardwise.outputs.stored.model import Stored


class Side(Stored):
    """`only` counts the records that the other side lacks, or has fewer copies of. `examples` are the first of them."""

    records: int
    only: int
    examples: list[Example]
    damage: int = 0  # The damaged places that were skipped.


class Difference(Stored):
    """`features` and `feature_lists` are those that were edited. A removed or added record names none."""

    format_version: Literal[1] = 1
    old: Side
    new: Side
    features: list[str]
    feature_lists: list[str]
    sampled: int | None = None  # The number of edited records that those were found from, if it was only a sample.

    @property
    def is_same(self) -> bool:
        return not self.old.only and not self.new.only
