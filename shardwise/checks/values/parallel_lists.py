"""Groups of lists that run in parallel, and the rule that says how their lengths compare in each record."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.checks.rule_check import LeftOut
from shardwise.checks.values.by_row import features_containing, rows_by_values, value_counts
from shardwise.config.section import matches
from shardwise.records.batch import Batch
from shardwise.records.columns import Column, FeatureId
from shardwise.state.feature import Axis
from shardwise.state.rules import Label, RecordRule, Rows, RuleKey
from shardwise.state.sampling import Sample

CODE = "list-mismatch"

# A list's ratio is its number of values for each item, such as a box or a step, or else one of these.
EMPTY, FEWER, UNEVEN = 0, -1, -2

MAX_CANDIDATES = 500
_MODULUS = 7
_SAMPLE_ROWS = 400


class Convention(NamedTuple):
    """The lists whose names start with a prefix. The names in the other fields follow that prefix."""

    prefix: re.Pattern[str]
    item: str
    counters: Mapping[str, int]  # The lists that say how many items a record has, with their number of values per item.
    classes: tuple[str, ...] = ()  # One value per item. Any one of these lists is enough.
    optional: tuple[str, ...] = ()  # One value per item, or none at all.
    is_whole: bool = False  # Whether its reader needs every other list under the prefix to run in parallel too.
    scalars: tuple[str, ...] = ()  # One value per item, unless the records show another steady number.
    tensors: tuple[str, ...] = ()  # The same number of values for each item, in these lists and in those under them.

    def requires(self, name: str) -> bool:
        """Whether the list must run in parallel, even if it does so in no record."""
        named = (*self.counters, *self.classes, *self.optional, *self.scalars)
        return name in named or name.partition("/")[0] in self.tensors


_CORNERS = dict.fromkeys(["bbox/xmin", "bbox/xmax", "bbox/ymin", "bbox/ymax"], 1)
_ATTRIBUTES = ("area", "difficult", "group_of", "is_crowd", "mask", "truncated", "view", "weight")
_TFDS_ATTRIBUTES = ("area", "id", "is_crowd", "is_difficult", "is_truncated", "pose")
_CONVENTIONS = (
    Convention(re.compile(r"(.*/)?image/object/"), "box", _CORNERS, ("class/label", "class/text"), _ATTRIBUTES),
    Convention(re.compile(r"(.*/)?region/(?=bbox/)"), "box", _CORNERS),
    Convention(
        re.compile(r"(.*/)?(b?objects|faces)/"),
        "object",
        {"bbox": 4},
        ("label",),
        is_whole=True,
        scalars=_TFDS_ATTRIBUTES,
    ),
    Convention(
        re.compile(r"(.*/)?steps/"),
        "step",
        {"is_first": 1, "is_last": 1, "is_terminal": 1},
        is_whole=True,
        scalars=("reward", "discount"),
        tensors=("action", "observation"),
    ),
)
_PREFIX_WORDS = (b"object", b"region/", b"faces/", b"steps/")
_OWN_LENGTHS = re.compile(r"ragged_(flat_values|row_lengths_[1-9])|densepose/(?!num)")


def convention_of(feature: FeatureId) -> tuple[Convention, str] | None:
    """With the prefix that the feature has."""
    return next(((each, found[0]) for each in _CONVENTIONS if (found := each.prefix.match(feature.name))), None)


def counted_axis(feature: FeatureId, features: Container[FeatureId]) -> Axis | None:
    """The axis that by convention varies with the number of boxes or steps, if one of these features gives it."""
    if not (found := convention_of(feature)):
        return None
    convention, prefix = found
    if not any(feature._replace(name=prefix + name) in features for name in convention.counters):
        return None
    return "steps" if feature.is_list and convention.item == "step" else "values"


class Ratios(NamedTuple):
    """What a label says of a record. Lists that it leaves empty or lacks are not among `by_feature`."""

    remainder: int  # Of its number of items. It shows whether that number varies, and takes few labels.
    has_items: bool
    by_feature: Mapping[FeatureId, int]

    @staticmethod
    def of(label: Label) -> "Ratios":
        features = (FeatureId(name[1:], name[0] == "1") for name in map(str, label[2::2]))
        return Ratios(int(label[0]), bool(label[1]), dict(zip(features, map(int, label[3::2]), strict=True)))


@dataclass(frozen=True)
class ConventionalLists:
    """A key's features are its convention's counters."""

    ignored: tuple[str, ...] = ()

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        groups: dict[tuple[str, bool], tuple[Convention, list[FeatureId]]] = {}
        for feature in features_containing(batch, *_PREFIX_WORDS):
            is_wanted = not _OWN_LENGTHS.search(feature.name) and not matches(feature.name, self.ignored)
            if is_wanted and (found := convention_of(feature)):
                groups.setdefault((found[1], feature.is_list), (found[0], []))[1].append(feature)
        for (prefix, is_list), (convention, members) in groups.items():
            counters = {FeatureId(prefix + name, is_list): width for name, width in convention.counters.items()}
            by_step = convention.item == "step"
            lengths = {member: _lengths(batch.column(member), len(batch), by_step) for member in members}
            for label, rows in _labelled(lengths, counters):
                yield RuleKey(CODE, tuple(counters), label), rows


@dataclass(frozen=True)
class InferredLists:
    """A group that the sample suggests. A key's features are all its members."""

    members: tuple[FeatureId, ...]
    counters: tuple[tuple[FeatureId, int], ...]

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        lengths = {member: _lengths(batch.column(member), len(batch), by_step=True) for member in self.members}
        for label, rows in _labelled(lengths, dict(self.counters)):
            yield RuleKey(CODE, self.members, label), rows


@dataclass(frozen=True)
class SampledLists:
    """A placeholder rule that labels nothing. It records in the plan which lists the sample could put in groups."""

    features: frozenset[FeatureId] = field(repr=False)

    def __call__(self, batch: Batch) -> Iterable[tuple[RuleKey, Rows]]:
        return ()


def _lengths(column: Column | None, records: int, by_step: bool) -> NDArray[np.int64]:
    if column and column.feature.name.endswith("image/object/mask"):
        return value_counts(column, records, "bytes")  # Masks of numbers grow with the image as well.
    if not (column and column.feature.is_list and by_step):
        return value_counts(column, records)
    steps = np.zeros(records, np.int64)
    steps[column.rows] = column.steps
    return steps


def _labelled(
    lengths: Mapping[FeatureId, NDArray[np.int64]], counters: Mapping[FeatureId, int]
) -> Iterator[tuple[Label, Rows]]:
    """A record has as many items as the median of its counters says, so that one broken counter is the odd one out."""
    table = np.stack(list(lengths.values()))
    rows = np.flatnonzero(table.any(axis=0))
    table, items = table[:, rows], np.zeros(len(rows), np.int64)
    if said := [-(-lengths[counter][rows] // width) for counter, width in counters.items() if counter in lengths]:
        ordered = np.sort(said, axis=0)
        items = ordered[len(said) - 1 - np.maximum((ordered > 0).sum(axis=0) - 1, 0) // 2, np.arange(len(rows))]
    whole, rest = np.divmod(table, np.maximum(items, 1))
    ratios = np.select([table == 0, table < items, (rest > 0) | (items == 0)], [EMPTY, FEWER, UNEVEN], whole)
    names = [f"{member.is_list:d}{member.name}" for member in lengths]
    for (remainder, has_items, *each), alike in rows_by_values(rows, [items % _MODULUS, items > 0, *ratios]):
        named = (part for name, ratio in zip(names, each, strict=True) if ratio != EMPTY for part in (name, ratio))
        yield (remainder, has_items, *named), alike


def propose_groups(sample: Sample, ignored: Sequence[str]) -> Iterator[RecordRule]:
    """The groups that the sample suggests, and a record of the lists that it leaves out."""
    lists = {
        column.feature: _lengths(column, len(sample), by_step=True)
        for column in sample.columns()
        if (column.steps if column.feature.is_list else column.lengths).max() > 1
    }
    candidates = [
        feature
        for feature, lengths in lists.items()
        if _may_vary(lengths) and not matches(feature.name, ignored) and not _has_convention(feature, sample)
    ]
    spread = slice(None, None, -(-len(sample) // _SAMPLE_ROWS) or 1)
    chosen = {feature: lists[feature][spread] for feature in candidates[:MAX_CANDIDATES]}
    groups, related = _groups({name: each for name, each in chosen.items() if each.any()})
    yield from sorted(groups, key=lambda group: group.members)
    yield SampledLists(frozenset(candidates))
    yield LeftOut(CODE, tuple(sorted(related)), "in the sample, its length matches another list's in only some records")
    yield LeftOut(
        CODE, tuple(candidates[MAX_CANDIDATES:]), f"only {MAX_CANDIDATES} lists of varying length are compared"
    )


def _may_vary(lengths: NDArray[np.int64]) -> bool:
    held = lengths[lengths > 0]
    return len(held) < thresholds.MIN_RECORDS or bool(held.min() < held.max())


def _has_convention(feature: FeatureId, sample: Sample) -> bool:
    if not (found := convention_of(feature)):
        return False
    return any(sample.column(feature._replace(name=found[1] + name)) for name in found[0].counters)


def _groups(lists: Mapping[FeatureId, NDArray[np.int64]]) -> tuple[list[InferredLists], set[FeatureId]]:
    """Also the lists whose lengths agree with another's more often than by chance, but too seldom for a group."""
    groups: list[InferredLists] = []
    related: set[FeatureId] = set()
    if len(lists) < 2:
        return groups, related
    features, widths = list(lists), np.array([_width(lengths) for lengths in lists.values()])
    items = (np.stack(list(lists.values())) // widths[:, None]).astype(np.int32)
    free = np.argsort(-np.count_nonzero(items, axis=1), kind="stable")
    while len(free) > 1:
        first, others = items[free[0]], items[free]
        commonest, both = _commonest(first), (first > 0) & (others > 0)
        telling = both & ((first != commonest) | (others != commonest))
        judged = np.where(telling.any(axis=1)[:, None], telling, both)
        agrees = ((others == first) & judged).sum(axis=1) >= np.maximum(
            thresholds.PARALLEL_IN_SAMPLE * judged.sum(axis=1), 1
        )
        agrees &= both.sum(axis=1) >= thresholds.MAJORITY * np.count_nonzero(first)
        agrees[0] = True
        if len(near := free[~agrees & _are_related(first, others, both)]):
            related.update(features[place] for place in (free[0], *near))
        group, free = np.sort(free[agrees]), free[~agrees]
        if len(group) > 1:
            shared, least = int(np.gcd.reduce(widths[group])), int(widths[group].min())
            counters = tuple((features[place], least // shared) for place in group if widths[place] == least)
            groups.append(InferredLists(tuple(features[place] for place in group), counters))
    return groups, related


def _are_related(first: NDArray[np.int32], others: NDArray[np.int32], both: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """By Cohen's kappa, over the records in which both lists have values."""
    held = np.maximum(both.sum(axis=1), 1)
    ordered = np.sort(first[first > 0])
    frequency = (np.searchsorted(ordered, others, "right") - np.searchsorted(ordered, others)) / max(len(ordered), 1)
    chance, agreement = (frequency * both).sum(axis=1) / held, ((others == first) & both).sum(axis=1) / held
    return np.asarray(
        (held >= thresholds.MIN_RECORDS) & (agreement - chance > thresholds.RELATED_IN_SAMPLE * (1 - chance))
    )


def _commonest(lengths: NDArray[np.integer[Any]]) -> int:
    sizes, counts = np.unique(lengths[lengths > 0], return_counts=True)
    return int(sizes[counts.argmax()]) if len(sizes) else 1


def _width(lengths: NDArray[np.int64]) -> int:
    """A list's apparent values per item: the largest divisor of its most common length and of most other lengths."""
    commonest = _commonest(lengths)
    divisors = np.gcd(lengths[(lengths > 0) & (lengths != commonest)], commonest)
    fitting = (
        width for width in np.unique(divisors)[::-1] if (divisors % width == 0).mean() >= thresholds.PARALLEL_IN_SAMPLE
    )
    return int(next(fitting, 1))
