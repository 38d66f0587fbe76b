"""The result of `diff`."""

from typing import Literal

from shardwise.outputs.stored.finding import Example
from shardwise.outputs.stored.model import Stored


class Side(Stored):
    """`only` counts the records that the other side lacks, or has fewer copies of. `examples` are the first of them."""

    records: int
    only: int
    examples: list[Example]


class Difference(Stored):
    """`features` and `feature_lists` are those whose values, in any order, differ between the sides."""

    format_version: Literal[1] = 1
    old: Side
    new: Side
    features: list[str]
    feature_lists: list[str]

    @property
    def is_same(self) -> bool:
        return not self.old.only and not self.new.only
