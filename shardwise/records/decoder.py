"""Decodes records in memory into columns. It knows nothing of files."""

from collections.abc import Iterator
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise.config import Limits
from shardwise.records.columns import SEQUENCE, Column, FeatureId, SourceValues
from shardwise.records.faults import UNDECODED, Fault
from shardwise.records.frames import FramedRecords
from shardwise.scanner import native
from shardwise.wording import storable

RecordType = Literal["example", "sequence_example", "example_list", "other"]

# Each is some features' keys and packed arrays, as `native.Table` gives them.
RawCounts: TypeAlias = tuple[list[tuple[bytes, bool]], bytes, bytes]
RawHistograms: TypeAlias = tuple[list[tuple[bytes, bool]], bytes, bytes, bytes, bytes]

_FAULTS = [None if name == "SOUND" else Fault[name] for name in native.PARSE_RESULTS]


class DecodedRecords:
    """Decoded on first use. A row is a record that can be read as features. Locations name the records' `origin`."""

    def __init__(self, records: FramedRecords, limits: Limits, origin: str = "") -> None:
        self.records = records
        self.limits = limits
        self.origin = origin
        self._decoded: tuple[native.Table, NDArray[np.uint8]] | None = None

    def _decode(self) -> tuple[native.Table, NDArray[np.uint8]]:
        # Not a cached_property, which before Python 3.12 would let only one thread decode at a time.
        if self._decoded is None:
            (window, offset, frames), table = self.records, native.Table(self.limits.feature_names)
            fault_codes = table.decode(window, offset, frames.view(np.uint8), self.limits.nesting)
            self._decoded = table, np.frombuffer(fault_codes, np.uint8)
        return self._decoded

    @property
    def table(self) -> native.Table:
        return self._decode()[0]

    @property
    def fault_codes(self) -> NDArray[np.uint8]:
        """For each of the records, the number of its payload's fault, or 0."""
        return self._decode()[1]

    @property
    def is_decoded(self) -> NDArray[np.bool_]:
        """For each of the records, whether it is a row."""
        return np.isin(self.fault_codes, list(map(_FAULTS.index, UNDECODED)), invert=True)

    @property
    def frames(self) -> NDArray[np.void]:
        """The frames of the rows."""
        return self.records.frames if len(self) == len(self.records.frames) else self.records.frames[self.is_decoded]

    def __len__(self) -> int:
        return self.table.rows

    @property
    def first_row_over_limit(self) -> int | None:
        """The first row with a name that `limits.feature_names` left no room for."""
        return self.table.first_row_over_limit

    @property
    def type_codes(self) -> bytes:
        return self.table.types

    def raw_counts(self) -> RawCounts:
        return self.table.counts([0, len(self)], np.ascontiguousarray(self.frames).view(np.uint8))[0]

    def raw_histograms(self) -> RawHistograms:
        return self.table.histograms([0, len(self)])[0]

    def column(self, feature: FeatureId) -> Column | None:
        return Column.of(self.table, feature)

    def source_values(self, feature: FeatureId) -> SourceValues | None:
        """Only records that were made of a table's rows have any."""
        return None

    def columns(self) -> Iterator[Column]:
        return filter(None, (self.column(FeatureId.from_wire(*key)) for key in self.table.keys()))  # noqa: SIM118

    def has_kinds(self) -> bool:
        return any(column.kinds.any() for column in self.columns())

    def rows_by_type(self) -> dict[RecordType, NDArray[np.int64]]:
        """The rows of each type that occurs. A row with no keys could be of any, and is left out."""
        packed = self.type_codes
        types = np.frombuffer(packed, np.uint8)
        named = enumerate(native.RECORD_TYPES)
        return {name: np.flatnonzero(types == code) for code, name in named if name != "other" and code in packed}

    def item_counts(self) -> NDArray[np.int64]:
        """For each row, the number of its items if it is a ranking list, or else 0."""
        counts = np.zeros(len(self), np.int64)
        if native.RECORD_TYPES.index("example_list") in self.type_codes:
            counts[self.rows_by_type()["example_list"]] = np.frombuffer(self.table.item_counts, np.uint32)
        return counts

    def has_fault(self, fault: Fault) -> NDArray[np.bool_]:
        """For each of the records, whether its payload has this fault."""
        return np.asarray(self.fault_codes == _FAULTS.index(fault))

    def rows_with(self, quirk: Fault) -> NDArray[np.int64]:
        return np.flatnonzero(self.has_fault(quirk)[self.is_decoded])

    def frames_by_fault(self) -> dict[Fault, NDArray[np.void]]:
        """The records whose payloads have each fault that occurs."""
        codes = np.unique(self.fault_codes).tolist() if self.fault_codes.any() else ()
        return {fault: self.records.frames[self.fault_codes == code] for code in codes if (fault := _FAULTS[code])}

    def to_arrow(self) -> pa.RecordBatch:
        """The rows as tfx-bsl lays them out: a list column a feature, and feature lists in the struct ##SEQUENCE##.

        A feature with several kinds in this batch has its commonest under its name, and the others as NAME##KIND.
        """
        return self.rows_to_arrow(np.arange(len(self)))

    def rows_by_kinds(self) -> list[NDArray[np.int64]]:
        """The rows, in groups within which no two records give a feature different kinds."""
        groups = np.zeros(len(self), np.int64)
        for column in self.columns():
            if len(kinds := column.rows_by_kind()) > 1:
                groups <<= len(kinds)
                commonest = max(kinds, key=kinds.__getitem__)
                for bit, kind in enumerate(kinds):
                    groups[column.rows[column.holds(kind)]] |= (kind != commonest) << bit
                groups = np.unique(groups, return_inverse=True)[1]
        return [np.flatnonzero(groups == group) for group in np.unique(groups)]

    def rows_to_arrow(self, rows: NDArray[np.int64]) -> pa.RecordBatch:
        """As `to_arrow`, for some rows. A feature that only other rows have still gets a column."""
        arrays: tuple[dict[str, pa.Array], dict[str, pa.Array]] = ({}, {})
        for column in sorted(self.columns(), key=lambda column: column.feature):
            places = np.full(len(self), -1)
            places[column.rows] = np.arange(len(column.rows))
            places, overall = places[rows], column.rows_by_kind()
            counts = {kind: int(column.holds(kind)[places[places >= 0]].sum()) for kind in overall}
            kinds = sorted(overall, key=lambda kind: (-counts[kind], -overall[kind])) or ["bytes"]
            for kind in [kinds[0], *filter(counts.get, kinds[1:])]:
                name = storable(column.feature.name) + f"##{kind}" * (kind != kinds[0])
                arrays[column.feature.is_list][name] = column.to_arrow(kind).take(pa.array(places, mask=places < 0))
        features, lists = arrays
        if lists:
            features[SEQUENCE] = pa.StructArray.from_arrays(list(lists.values()), list(lists))
        return pa.RecordBatch.from_pydict(features)
