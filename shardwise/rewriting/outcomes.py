"""What happens to each record of one chunk."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwise.rewriting.counts import AppliedChange


class RecordOutcomes:
    """Rows count the chunk's sound records. A record is rejected for the first reason that is found."""

    def __init__(self, records: int) -> None:
        self.is_kept = np.ones(records, bool)
        self.reasons: dict[int, str] = {}
        self.filtered = 0
        self._changed: dict[AppliedChange, list[NDArray[Any]]] = defaultdict(list)

    def reject(self, rows: NDArray[Any], reason: str) -> None:
        self.reasons.update(dict.fromkeys(rows[self.is_kept[rows]].tolist(), reason))
        self.is_kept[rows] = False

    def filter(self, rows: NDArray[Any]) -> None:
        """Leave records out because the user did not ask for them. They are counted, and written nowhere."""
        self.filtered += int(self.is_kept[rows].sum())
        self.is_kept[rows] = False

    def note(self, rows: NDArray[Any], change: AppliedChange) -> None:
        if len(rows):
            self._changed[change].append(rows)

    def changes(self) -> dict[AppliedChange, int]:
        """How many of the records that are kept had each change."""
        counts = {
            change: int(self.is_kept[np.unique(np.concatenate(rows))].sum()) for change, rows in self._changed.items()
        }
        return {change: count for change, count in counts.items() if count}
