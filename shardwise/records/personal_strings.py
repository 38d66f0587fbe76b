"""Which strings of some decoded records hold personal data."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.records.columns import FeatureId
from shardwise.scanner import native, personal


class Sighting(NamedTuple):
    feature: FeatureId
    kind: str  # "e-mail", "phone" or "card"
    form: str  # Empty unless ids can be written like that by chance.
    is_held: bool  # Otherwise the strings only look like that form.
    rows: NDArray[np.int32]


class PersonalStrings:
    """Making one searches every string of the table, which must not grow afterwards."""

    def __init__(self, table: native.Table) -> None:
        self.marks = personal.Marks(table)
        self.features = frozenset(FeatureId.from_wire(*key) for key, _, _, is_held, _ in self.marks.found if is_held)
        self._masked: native.Table | None = None

    def sightings(self) -> Iterator[Sighting]:
        for key, kind, form, is_held, rows in self.marks.found:
            yield Sighting(FeatureId.from_wire(*key), kind, form, is_held, np.frombuffer(rows, np.int32))

    def masked_table(self) -> native.Table:
        if self._masked is None:
            self._masked = self.marks.masked_table()
        return self._masked
