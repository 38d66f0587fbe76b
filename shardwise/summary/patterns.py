"""What a sample of whole records shows beyond each feature's distribution: formats, relations and segments."""

import contextlib
import datetime
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.records.columns import FeatureId
from shardwise.state.row_sample import CHARACTER_CLASSES, RowSample, SampledColumn
from shardwise.summary.feature import Value
from shardwise.wording import storable

_Floats: TypeAlias = NDArray[np.float64]
_Members: TypeAlias = list[tuple[Value, NDArray[np.intp]]]  # A category's commonest values, each with its rows.

STEPS = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)  # That numbers may be rounded to.
TIME_SHARES = (0.05, 0.25, 0.5, 0.75, 0.95)
RELATED_FEATURES = 48
EPOCH = datetime.date(1970, 1, 1)
DAY = 86_400

_SHAPES = 24
_SHAPE_LENGTH = 16
_RELATED_VALUES = 16  # Of a category, that its relations are measured by.
_SEGMENTS = 256
_SEGMENTS_A_FEATURE = 64
_FLOAT32_ERROR = 2e-7

_RUNS = re.compile(rb"(.)\1+")
_DATE = re.compile(rb"(\d{4})[-/](\d\d)[-/](\d\d)(?!\d)")
_TIME = re.compile(rb"(?:^|[T ])(\d\d?):(\d\d)(?!\d)")


class ValueFormat(NamedTuple):
    """How a feature's values are written. Zero is left out, since every step divides it."""

    values: int
    distinct: int
    multiples: Sequence[float] = ()  # The share of the numbers that each of STEPS divides.
    shapes: Mapping[str, int] = {}  # The commonest, as `shape_of` gives them.
    lower: float = 0.0  # The share of the texts that have a lower-case letter.
    upper: float = 0.0
    longest: int = 0
    times: Sequence[float] = ()  # At TIME_SHARES, in seconds since midnight or, if `is_dated`, since EPOCH.
    is_dated: bool = False


@dataclass(frozen=True, eq=False)
class Patterns:
    """Each table has a column for each of `names`, and NaN where too few records tell. Features go by stored name."""

    rows: int = 0  # In the sample.
    formats: Mapping[str, ValueFormat] = field(default_factory=dict)
    names: Sequence[str] = ()  # The features of one value a record that were related with each other.
    segments: Sequence[tuple[str, Value]] = ()  # The commonest values of the categories.
    sizes: Sequence[int] = ()  # Each segment's rows.
    # With a row for each of `names`:
    #   strengths  from 0 to 1: Spearman's correlation, the correlation ratio or Cramér's V, less what chance gives
    #   greater    the share of the records in which the row's number is the greater, of those in which one is
    #   alone      the number of records that lack the row's feature and have the column's
    # With a row for each segment:
    #   missing    the share of its records that lack the feature
    #   scale      the log of the median magnitude there over that of all the records
    tables: Mapping[str, _Floats] = field(default_factory=dict)


def patterns_of(sample: RowSample, scalars: Collection[FeatureId], categories: Collection[FeatureId]) -> Patterns:
    """`categories` are the features whose numbers are names. All text is taken so."""
    rows = len(sample.hashes)
    formats = {storable(key.name): found for key, each in sample.columns.items() if (found := _format(each))}
    features = [feature for feature in sample.columns if feature in scalars][:RELATED_FEATURES]
    if not features or not rows:
        return Patterns(rows, formats)
    columns, names = [sample.columns[each] for each in features], [storable(each.name) for each in features]
    numbers = np.array([np.where(np.isfinite(each.numbers), each.numbers, np.nan) for each in columns])
    present = np.array([each.is_text | ~np.isnan(each.numbers) for each in columns])
    members = {
        place: _members(each)
        for place, each in enumerate(columns)
        if each.is_text.any() or features[place] in categories
    }
    numbers[list(members)] = np.nan
    bases = [_indicators(members[at], has) if at in members else _ranks(numbers[at]) for at, has in enumerate(present)]
    ranked = [(rank, at, *each) for at, own in members.items() if len(own) > 1 for rank, each in enumerate(own)]
    segments = sorted(ranked, key=lambda each: each[:2])[:_SEGMENTS]
    greater = np.array([(row > numbers).sum(1) for row in numbers], float)
    logs = np.log(np.where(numbers == 0, np.nan, np.abs(numbers)))
    whole, shape = _medians(logs), (len(segments), len(names))
    tables = {
        "strengths": _strengths(bases, rows),
        "greater": greater / np.where(greater + greater.T >= thresholds.MIN_RECORDS, greater + greater.T, np.nan),
        "alone": (~present).astype(float) @ present.T.astype(float),
        "missing": np.reshape([1 - present[:, own].mean(1) for *_, own in segments], shape),
        "scale": np.reshape([_medians(logs[:, own], thresholds.MIXED_UNITS) - whole for *_, own in segments], shape),
    }
    named = [(names[at], value) for _, at, value, _ in segments]
    return Patterns(rows, formats, names, named, [len(own) for *_, own in segments], tables)


def shape_of(text: bytes) -> str:
    """With A, a and 9 for each run of capitals, small letters and digits, so that N14228 and N24 are both A9."""
    return _RUNS.sub(rb"\1", text.translate(CHARACTER_CLASSES))[:_SHAPE_LENGTH].decode()


def text_of(value: bytes) -> str:
    return value.decode(errors="replace")


def _medians(rows: _Floats, widest: float = np.inf) -> _Floats:
    """NaN for a row of few numbers, or whose 5th and 95th percentiles are further apart than `widest`."""
    ordered, counts = np.sort(rows, 1), (~np.isnan(rows)).sum(1)
    low, middle, high = (ordered[np.arange(len(rows)), counts * percent // 100] for percent in (5, 50, 95))
    return np.where((counts >= thresholds.SEGMENT_RECORDS) & (high - low < widest), middle, np.nan)


def _members(column: SampledColumn) -> _Members:
    is_text = column.is_text.any()
    rows = np.flatnonzero(column.is_text if is_text else np.isfinite(column.numbers))
    held = (column.texts if is_text else column.numbers)[rows]
    values, codes, counts = np.unique(held, return_inverse=True, return_counts=True)
    return [
        (text_of(values[place]) if is_text else float(values[place]), rows[codes == place])
        for place in np.argsort(-counts, kind="stable")[:_SEGMENTS_A_FEATURE]
        if counts[place] >= thresholds.SEGMENT_RECORDS
    ]


def _ranks(numbers: _Floats) -> _Floats:
    """One row of centred ranks, of length 1, or none if the numbers hardly vary."""
    is_known, ranks = ~np.isnan(numbers), np.zeros((1, len(numbers)))
    _, codes, counts = np.unique(numbers[is_known], return_inverse=True, return_counts=True)
    if len(codes) - counts.max(initial=0) < thresholds.MIN_RECORDS:
        return ranks[:0]
    ranks[0, is_known] = (counts.cumsum() - counts / 2)[codes] - len(codes) / 2
    return np.asarray(ranks / np.linalg.norm(ranks))


def _indicators(members: _Members, is_present: NDArray[np.bool_]) -> _Floats:
    """Orthonormal rows that span the centred indicators of the commonest values."""
    rows = np.zeros((min(len(members), _RELATED_VALUES), len(is_present)))
    for row, (_, own) in zip(rows, members, strict=False):
        row[own] = 1
        row[is_present] -= len(own) / is_present.sum()
    if sum(len(own) for _, own in members) < thresholds.COMMON_VALUES * is_present.sum():
        return rows[:0]
    sizes, axes = np.linalg.eigh(rows @ rows.T)
    is_kept = sizes > 1e-6
    return np.asarray((axes[:, is_kept] / np.sqrt(sizes[is_kept])).T @ rows)


def _strengths(bases: Sequence[_Floats], rows: int) -> _Floats:
    sizes = np.array([len(each) for each in bases])
    joined, owners = np.concatenate(bases), np.repeat(np.eye(len(bases)), sizes, 1)
    shared = owners @ (joined @ joined.T) ** 2 @ owners.T - np.outer(sizes, sizes) / rows
    fewer = np.minimum.outer(sizes, sizes) * (1 - np.eye(len(bases)))
    return np.asarray(np.sqrt(np.maximum(shared, 0) / np.where(fewer, fewer, np.nan)))


def _format(column: SampledColumn) -> ValueFormat | None:
    if column.is_text.any():
        found = _text_format(Counter(column.written[column.is_text].tolist()))
        return found._replace(distinct=len(set(column.texts[column.is_text].tolist())))
    numbers = np.abs(column.numbers[np.isfinite(column.numbers) & (column.numbers != 0)])
    if not len(numbers):
        return None
    steps = numbers / np.array(STEPS)[:, None]
    multiples = (np.abs(steps - steps.round()) <= steps * _FLOAT32_ERROR).mean(1)
    return ValueFormat(len(numbers), len(np.unique(numbers)), multiples.round(4).tolist())


def _text_format(texts: Counter[bytes]) -> ValueFormat:
    classes, shapes, total = Counter[bytes](), Counter[str](), texts.total()
    for text, count in texts.items():
        classes[text.translate(CHARACTER_CLASSES)] += count
    for text, count in classes.items():
        shapes[shape_of(text)] += count
    lower, upper = (sum(count for text, count in classes.items() if kind in text) / total for kind in (b"a", b"A"))
    dated, timed = (sum(count for text, count in classes.items() if form.match(text)) for form in (_DATE, _TIME))
    timed += sum(count for text, count in classes.items() if text.startswith(b"9") and b" 9" in text and b"9:9" in text)
    times = []
    known = {text: count for text, count in texts.items() if text.translate(CHARACTER_CLASSES) != text}  # No outlines.
    if known and max(dated, timed) > thresholds.MAJORITY * total:
        seconds = np.repeat(list(map(_seconds, known)), list(known.values()))
        times = np.quantile(seconds, TIME_SHARES, method="nearest").tolist()
    commonest, is_dated = dict(shapes.most_common(_SHAPES)), dated > thresholds.MAJORITY * total
    return ValueFormat(total, len(texts), (), commonest, lower, upper, max(map(len, classes)), times, is_dated)


def _seconds(text: bytes) -> int:
    date, time, days = _DATE.match(text), _TIME.search(text), 0
    with contextlib.suppress(ValueError):
        days = (datetime.date(*map(int, date.groups())) - EPOCH).days if date else 0
    return days * DAY + (int(time[1]) * 3600 + int(time[2]) * 60 if time else 0)
