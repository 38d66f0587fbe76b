"""A history that holds as one split what are now several. It is judged pooled until it knows each split well."""

from collections.abc import Sequence

from shardwise.drift.history.night import Night
from shardwise.inputs.splits import DEFAULT_SPLIT, SplitHints

NIGHTS_BY_SPLIT = 28  # Four of each weekday, and twice the longest period in which gradual drift is looked for.


def as_judged(nights: Sequence[Night], hints: SplitHints) -> list[Night]:
    """The nights by split, once enough of them have parts. Those that are known only as a pool are then left out."""
    learnt = [night for night in nights if night.is_learnt]
    names = {name for night in nights for name in night.parts.keys() - night.splits.keys()}
    has_changed_over = learnt and not names.isdisjoint(learnt[-1].splits)
    if not has_changed_over and not (hints.found and nights_by_split(learnt) >= NIGHTS_BY_SPLIT):
        return list(nights)
    divided = (night.by_split() if night.parts else night for night in nights)
    return [night for night in divided if DEFAULT_SPLIT not in night.splits or not names.isdisjoint(night.splits)]


def nights_by_split(nights: Sequence[Night]) -> int:
    """How many learnt nights were judged pooled, and also recorded by split."""
    return sum(night.is_learnt and bool(night.parts) for night in nights)
