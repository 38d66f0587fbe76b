"""The counts for one feature or feature list."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from shardwise.records.columns import Kind
from shardwise.records.tally import Tally, merge_by_key
from shardwise.state.content import Contents, Form

# What may be true of a record. `inexact` is an integer that float32 cannot hold; `fractional`, a float that int64
# cannot. In a feature list, `no_kind` means that some step has none.
Mark = Literal["no_key", "no_kind", "nan", "infinite", "non_finite", "inexact", "fractional"]

Axis = Literal["values", "steps"]  # A feature has values. A feature list has steps, and values in each.

_NEVER = Tally()
_TIE_ORDER: tuple[Kind, ...] = ("bytes", "float", "int64")  # The kind that can hold more wins a tie.


class FeatureProfile(NamedTuple):
    """Tallies count records, except that a feature list's `lengths` count steps, and `contents` count values."""

    kinds: Mapping[Kind, Tally] = {}
    lengths: Mapping[int, Tally] = {}  # By number of values, where there is a kind.
    steps: Mapping[int, Tally] = {}  # By number of steps. Only a feature list has any.
    marks: Mapping[Mark, Tally] = {}
    contents: Mapping[Form, Contents] = {}
    low: float = math.inf  # The bounds of the finite numbers.
    high: float = -math.inf

    @staticmethod
    def merge(parts: Sequence["FeatureProfile"]) -> "FeatureProfile":
        kinds, lengths, steps, marks, contents, lows, highs = zip(FeatureProfile(), *parts, strict=True)
        return FeatureProfile(
            merge_by_key(kinds, Tally.merge),
            merge_by_key(lengths, Tally.merge),
            merge_by_key(steps, Tally.merge),
            merge_by_key(marks, Tally.merge),
            merge_by_key(contents, Contents.merge),
            min(lows),
            max(highs),
        )

    @property
    def presence(self) -> Tally:
        """The records in which a feature has a kind, or a feature list has its key."""
        return Tally.merge((self.steps or self.kinds).values())

    @property
    def present(self) -> int:
        return sum([tally.total for tally in (self.steps or self.kinds).values()])

    @property
    def keyed(self) -> Tally:
        """The records that have its key, with a kind or not."""
        return self.presence if self.steps else Tally.merge([self.presence, self.marked("no_kind")])

    @property
    def absence(self) -> Tally:
        """The records that `presence` leaves out."""
        return self.marked("no_key") if self.steps else Tally.merge([self.marked("no_key"), self.marked("no_kind")])

    @property
    def commonest_kind(self) -> Kind | None:
        held = [kind for kind in _TIE_ORDER if kind in self.kinds]
        return max(held, key=lambda kind: self.kinds[kind].total, default=None)

    @property
    def length_range(self) -> tuple[int, int]:
        return min(self.lengths, default=0), max(self.lengths, default=0)

    @property
    def step_range(self) -> tuple[int, int]:
        return min(self.steps, default=0), max(self.steps, default=0)

    @property
    def empty(self) -> Tally:
        """Where there is a kind but no value."""
        return self.lengths.get(0, _NEVER)

    def sizes(self, axis: Axis) -> Mapping[int, Tally]:
        return self.steps if axis == "steps" else self.lengths

    def marked(self, mark: Mark) -> Tally:
        return self.marks.get(mark, _NEVER)
