"""The profiles of many features, as a mapping over count tables. Each is built only when it is asked for."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from shardwise.records.columns import KIND_CODES, FeatureId, Kind
from shardwise.records.tally import Location, Tally
from shardwise.scanner.native import FORMATS, MARKS
from shardwise.state.content import Contents, Form
from shardwise.state.count_tables import FEATURE, FIELD, FIRST, LABEL, NOWHERE, TOTAL, CountTables, Field
from shardwise.state.feature import FeatureProfile

_KINDS = {code: kind for kind, code in KIND_CODES.items()}


class FeatureMap(Mapping[FeatureId, FeatureProfile]):
    """Beam pickles a profile at every step, so it travels compressed, and is unpacked only where it is looked into."""

    def __init__(self, tables: CountTables | bytes | None = None, paths: Sequence[str] = ()) -> None:
        """Packed tables come with their `paths`."""
        self._paths = list(tables.paths if isinstance(tables, CountTables) else paths)
        self._source = CountTables.empty() if tables is None else tables
        self._built: dict[FeatureId, FeatureProfile] = {}
        self._tallies: dict[bytes, Tally] = {}  # Rare features have many in common, such as their first absences.
        self._locations: dict[bytes, tuple[Location, ...]] = {}

    @cached_property
    def tables(self) -> CountTables:
        return CountTables.unpack(self._source, self._paths) if isinstance(self._source, bytes) else self._source

    @cached_property
    def packed(self) -> bytes:
        return self._source if isinstance(self._source, bytes) else self._source.pack()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self.packed, tuple(self._paths))

    @cached_property
    def _numbers(self) -> dict[FeatureId, int]:
        return dict(zip(self._features(), itertools.count()))

    def _features(self) -> Iterator[FeatureId]:
        return itertools.starmap(FeatureId.from_wire, self.tables.keys)

    @cached_property
    def _starts(self) -> tuple[list[int], list[int]]:
        """Each feature's first row in either table, and the end."""
        features = np.arange(len(self) + 1)
        tallies, bounds = (np.searchsorted(rows[:, FEATURE], features).tolist() for rows in self.tables[2:])
        return tallies, bounds

    def __len__(self) -> int:
        return len(self.tables.keys)

    def __iter__(self) -> Iterator[FeatureId]:
        return iter(self._numbers)

    def __contains__(self, feature: object) -> bool:
        return feature in self._numbers

    def __getitem__(self, feature: FeatureId) -> FeatureProfile:
        if feature not in self._built:
            number = self._numbers[feature]
            tallies, bounds = (
                rows[starts[number] : starts[number + 1]]
                for rows, starts in zip(self.tables[2:], self._starts, strict=True)
            )
            labelled = zip(tallies[:, FIELD:TOTAL].tolist(), map(self._tally, tallies[:, TOTAL:]), strict=True)
            self._built[feature] = _build(labelled, bounds.tolist())
        return self._built[feature]

    def _tally(self, numbers: NDArray[np.int64]) -> Tally:
        """From a total and its locations."""
        key = numbers.tobytes()
        if key not in self._tallies:
            total, *places = numbers.tolist()
            first_key, paths = key[numbers.itemsize :], self.tables.paths
            if first_key not in self._locations:
                triples = zip(places[::3], places[1::3], places[2::3], strict=True)
                self._locations[first_key] = tuple(
                    [Location(paths[path], record, offset) for path, record, offset in triples if path != NOWHERE]
                )
            self._tallies[key] = Tally(total, self._locations[first_key])
        return self._tallies[key]

    def __repr__(self) -> str:
        return f"FeatureMap({dict(self)})"

    @property
    def has_kinds(self) -> bool:
        return bool((self.tables.tallies[:, FIELD] == Field.KIND).any())

    def present_in(self, records: int) -> Iterator[FeatureId]:
        """The features whose `present` is this number."""
        return itertools.compress(self._features(), (self._present() == records).tolist())

    def presence(self) -> Iterator[tuple[FeatureId, int]]:
        """Each feature's `present`, without building its profile."""
        return zip(self, self._present().tolist(), strict=True)

    def _present(self) -> NDArray[np.int64]:
        tallies = self.tables.tallies
        is_list = np.array([is_list for _, is_list in self.tables.keys], bool)[tallies[:, FEATURE]]
        tallies = tallies[tallies[:, FIELD] == np.where(is_list, Field.STEPS, Field.KIND)]
        return np.bincount(tallies[:, FEATURE], tallies[:, TOTAL], len(self)).astype(np.int64)

    def outlines(self) -> Iterator[tuple[FeatureId, bytes]]:
        """Each feature's totals alone, which many features of many shards have in common. See `from_outline`."""
        totals, row_size = self.tables.tallies[:, FIELD:FIRST].tobytes(), 8 * (FIRST - FIELD)
        starts = (np.searchsorted(self.tables.tallies[:, FEATURE], np.arange(len(self) + 1)) * row_size).tolist()
        return zip(self._features(), [totals[start:end] for start, end in itertools.pairwise(starts)], strict=True)

    def cast(self, kinds: Mapping[FeatureId, Kind]) -> "FeatureMap":
        """As they would be if these features were cast to these kinds."""
        codes = np.array([KIND_CODES[kinds[feature]] if feature in kinds else 0 for feature in self], np.int64)
        tallies = self.tables.tallies
        tallies = tallies[(codes[tallies[:, FEATURE]] == 0) | (tallies[:, FIELD] != Field.CONTENT)]
        wanted = codes[tallies[:, FEATURE]] * (tallies[:, FIELD] == Field.KIND)
        tallies[:, LABEL] = np.where(wanted, wanted, tallies[:, LABEL])
        return FeatureMap(self.tables._replace(tallies=tallies).summed())


_in_use: WeakValueDictionary[tuple[bytes, tuple[str, ...]], FeatureMap] = WeakValueDictionary()


def _unpickled(packed: bytes, paths: tuple[str, ...]) -> FeatureMap:
    """Many steps get the dataset's profile as a side input. In one process they share it, and all that it has built."""
    return _in_use.setdefault((packed, paths), FeatureMap(packed, paths))


def from_outline(outline: bytes) -> FeatureProfile:
    """A profile with no locations and no bounds."""
    totals = np.frombuffer(outline, np.int64).reshape(-1, FIRST - FIELD).tolist()
    return _build((([field, label], Tally(total)) for field, label, total in totals), [])


def _build(tallies: Iterable[tuple[list[int], Tally]], bounds: Iterable[list[float]]) -> FeatureProfile:
    """Each tally comes with its field and label."""
    fields: list[dict[int, Tally]] = [{}, {}, {}, {}, {}]
    for (field, label), tally in tallies:
        fields[field][label] = tally
    kinds, lengths, steps, marks, contents = fields
    ends: dict[float, list[Any]] = {}
    for _, content, _, *low_and_high in bounds:
        ends.setdefault(content, []).append(low_and_high)
    return FeatureProfile(
        {_KINDS[code]: tally for code, tally in kinds.items()},
        lengths,
        steps,
        {MARKS[mark]: tally for mark, tally in marks.items()},
        {_form(label): _contents(tally, ends.get(label, [])) for label, tally in contents.items()},
        *ends.get(NOWHERE, [()])[0],
    )


@cache
def _form(label: int) -> Form:
    return Form(FORMATS[label & 0xFF], label >> 16, label >> 8 & 0xFF)


def _contents(tally: Tally, dims: list[list[float]]) -> Contents:
    return Contents(tally, tuple(int(low) for low, _ in dims), tuple(int(high) for _, high in dims))
