"""Deals units of records to splits, so that each split gets its share of each class, and of all the records."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.records.columns import offsets_of

Floats = NDArray[np.float64]
Places = NDArray[np.intp]

_TOTAL_WEIGHT = 2  # Of a split's size, against one class's. Many rare classes would otherwise all round one way.
_PASSES = 3
_MAX_REDEALT = 20_000  # With more groups, each is too small a part to be worth a second look.
_MAX_SWAPPED = 400
_SIZE_SLACK = 0.02  # Of a split's size, which it may exceed in order to have a record of a rare class.


class Members(NamedTuple):
    """The records of each unit in each class, by unit and then class. Class 0 stands for all the records."""

    units: Places
    classes: Places
    records: NDArray[np.int64]


def balanced(members: Members, draws: NDArray[np.uint64], fixed: Floats, shares: Floats) -> Places:
    """Each unit's split. `draws` order the units at random. `fixed` has the records that each class has in each split.

    Groups go first. Single records then make up each class's shares, to within one record if there are enough.
    """
    counts, totals = fixed.copy(), fixed.sum(axis=1) + np.bincount(members.classes, members.records, len(fixed))
    targets = np.outer(totals, shares / shares.sum())
    starts = offsets_of(np.bincount(members.units))
    is_single = (np.diff(starts) == 2) & (members.records[starts[:-1]] == 1)
    splits = np.zeros(len(draws), np.intp)

    rarest = np.minimum.reduceat(np.bincount(members.classes)[members.classes], starts[:-1])
    order = np.lexsort((draws, -members.records[starts[:-1]], rarest))
    _Groups(members, starts, counts, targets, splits).deal(order[~is_single[order]])

    singles = np.flatnonzero(is_single)
    classes = members.classes[starts[singles] + 1]
    order = np.lexsort((draws[singles], classes, totals[classes]))
    ends = np.flatnonzero(np.diff(classes[order])) + 1
    is_open = np.bincount(classes, minlength=len(fixed)) > 0
    owed = (targets - counts)[1:][~is_open[1:]].sum(axis=0) * totals[0] / totals[1:].sum()
    for units in np.split(singles[order], ends) if len(singles) else ():
        own = members.classes[starts[units[0]] + 1]
        wanted = _rounded(targets[own], counts[own], owed, np.maximum(_SIZE_SLACK * targets[0], 1))
        splits[units] = np.repeat(np.arange(len(shares)), (wanted - counts[own]).astype(np.int64))
        owed += targets[own] - wanted
    return splits


def _rounded(targets: Floats, held: Floats, owed: Floats, slack: Floats) -> Floats:
    """Whole counts for one class, no lower than `held`. `owed` is what rounding the earlier classes cost each split."""
    wanted: Floats = np.maximum(np.floor(targets + 1e-9), held)
    while (spare := round(targets.sum() - wanted.sum())) < 0:
        wanted[np.argmax(np.where(wanted > held, wanted / targets, -1))] -= 1
    is_bare = (wanted == 0) & (targets >= 0.5) & (owed > -slack)
    is_untrained = (wanted == 0) & (targets == targets.max()) & (np.sum(targets == targets.max()) == 1)
    ranked = np.lexsort((owed + targets - wanted, is_bare, is_untrained, wanted < targets - 1e-9))[::-1]
    wanted[ranked[:spare]] += 1
    return wanted


class _Groups:
    """Lowers the chi-squared distance from the targets. Large groups are spread over the splits like small ones."""

    def __init__(
        self, members: Members, starts: NDArray[np.int64], counts: Floats, targets: Floats, splits: Places
    ) -> None:
        self._members, self._starts, self._counts, self._splits = members, starts, counts, splits
        self._targets, self._costs = targets, 1 / targets
        self._costs[0] *= _TOTAL_WEIGHT
        self._spare = (targets - counts).sum(axis=1)  # Of each class, the records that are yet to be dealt.

    def deal(self, units: Places) -> None:
        for unit in units.tolist():
            self._place(unit)
        for _ in range(_PASSES if len(units) <= _MAX_REDEALT else 0):
            before = self._splits.copy()
            for unit in units.tolist():
                self._add(unit, -1)
                self._place(unit)
            if len(units) <= _MAX_SWAPPED:
                self._swap(units)
            if np.array_equal(before, self._splits):
                break

    def _of(self, unit: int) -> tuple[Places, NDArray[np.int64]]:
        own = slice(self._starts[unit], self._starts[unit + 1])
        return self._members.classes[own], self._members.records[own]

    def _add(self, unit: int, sign: int) -> None:
        classes, records = self._of(unit)
        self._counts[classes, self._splits[unit]] += sign * records
        self._spare[classes] -= sign * records

    def _place(self, unit: int) -> None:
        classes, records = self._of(unit)
        counts, largest = self._counts[classes], self._targets[0].argmax()
        is_last = self._spare[classes] < records + 0.5
        is_untrained = is_last & (counts[:, largest] == 0) & (self._targets[classes, largest] > 0.5)
        if is_untrained.any() and counts[0, largest] < self._targets[0, largest]:
            self._splits[unit] = largest  # A class that is never trained on is of no use elsewhere.
        elif is_last[0] and not counts[0].all() and counts[0].any():
            self._splits[unit] = counts[0].argmin()  # No split is left empty.
        else:
            self._splits[unit] = (records @ ((counts + records[:, None] / 2) * self._costs[classes])).argmin()
        self._add(unit, 1)

    def _swap(self, units: Places) -> None:
        """With few groups, moving one overshoots, where exchanging two may not."""
        is_held = np.isin(self._members.units, units)
        classes, columns = np.unique(self._members.classes[is_held], return_inverse=True)
        units = np.sort(units)
        table = np.zeros((len(units), len(classes)))
        table[units.searchsorted(self._members.units[is_held]), columns] = self._members.records[is_held]
        costs, targets, largest = self._costs[classes], self._targets[classes], self._targets[0].argmax()
        for place, unit in enumerate(units.tolist() if table.size * len(units) <= 10**8 else ()):
            own, others, counts = self._splits[unit], self._splits[units], self._counts[classes]
            gain, excess = table - table[place], counts - targets  # What its split would gain from each exchange.
            change = (gain * (2 * excess[:, own] + gain)) @ costs[:, own]
            change += np.sum(gain * (gain - 2 * excess[:, others].T) * costs[:, others].T, axis=1)
            trained = counts[:, largest] + gain * ((own == largest) * 1 - (others == largest))[:, None]
            change[(others == own) | ((trained == 0) & (counts[:, largest] > 0)).any(axis=1)] = 0
            if change.min() < -1e-9:
                pair = [unit, int(units[change.argmin()])]
                for each in pair:
                    self._add(each, -1)
                self._splits[pair] = self._splits[pair[::-1]]
                for each in pair:
                    self._add(each, 1)
