import math
from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix
from shardwise.checks.values.class_table import ClassTable, class_tables
from shardwise.checks.values.group_overlap import Overlap
from shardwise.checks.values.resplitting import dividing_time, risk_of_mixing, split_again
from shardwise.checks.verdicts import Problem, Verdict
from shardwise.state.class_counts import MAX_CLASSES
from shardwise.summary.labels import is_named_for_classes
from shardwise.withholding import Withheld
from shardwise.wording import counted, label, listed

_MAX_SHOWN = 10
_SHOWN_OF_MANY = 3
_MAX_SPLITS = 4


class MissingClass(Check[None, None]):
    """A split lacks classes that another has, or the data lacks classes of its label map.

    A model cannot learn a class that training lacks, and a score says nothing of a class that evaluation lacks. Often
    the data was sorted by class when it was split, or a folder was left out.

    The label map is `--label-map`, or the class names that TFDS writes beside the shards. A split with no labels is
    left alone. The report's table of classes has every count.
    """

    code = "missing-class"
    severity = "warning"
    grading = "info if the classes are so rare that chance explains it; otherwise warning"
    fix = "Add records of those classes, or split the data again with `--stratify`."
    reads_features = True
    topic = "values"
    explains = ("split-skew",)

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        for table in class_tables(self.context):
            if not any(map(self.is_ignored, table.features)):
                yield from self._between_splits(table)
                yield from self._against_map(table)
        capped = (feature for feature, counts in self.whole.values.classes.items() if counts.is_capped)
        yield from self.skipping((feature, f"it has more than {MAX_CLASSES:,} classes") for feature in capped)

    def _between_splits(self, table: ClassTable) -> Iterator[Problem]:
        if not table.is_missing.any():
            return
        context, totals = self.context, table.counts.sum(axis=1) * table.is_class
        is_labelled = table.counts[table.is_class].any(axis=0)
        sizes = np.array([context.dataset.splits[split].records.total for split in table.splits]) * is_labelled
        overlaps = [Overlap.of(context, feature) for feature, _ in context.plan.values.groups]
        # Where splits were made by group, it is groups that were drawn at random, and not records.
        apart = min((each for each in overlaps if each.is_apart), key=lambda each: each.groups, default=None)
        draws = totals * (min(apart.groups / self.whole.records.total, 1) if apart else 1)
        sentences, splits, is_sure = [], set(), False
        for place in np.flatnonzero(table.is_missing.any(axis=0)).tolist():
            missing, split = table.is_missing[:, place], table.splits[place]
            chances = (1 - sizes[place] / sizes.sum()) ** draws
            is_beyond = _is_beyond_chance(chances[totals > 0], chances[missing], len(table.splits))
            is_sure |= is_beyond
            having = [table.splits[at] for at in np.flatnonzero(table.counts[missing].any(axis=0))]
            splits |= {split} if place else {split, *having}  # Skew is reported for the smaller split.
            count = f"{int(missing.sum()):,} of the {np.count_nonzero(totals):,} classes"
            records = f"{'up to ' * self._is_multiple(table)}{counted(int(totals[missing].sum()), 'record')}"
            lacks = f"The split {split} lacks {count}{self._named(table, missing)}"
            sentences.append((not is_beyond, f"{lacks}, with {records} in {context.name_splits(having)}."))
        said = [sentence for _, sentence in sorted(sentences, key=lambda each: each[0])]
        said[_MAX_SPLITS:] = ["Other splits lack some too."] * bool(said[_MAX_SPLITS:])
        doubt = "" if is_sure else " They are so rare that chance explains it."
        if self._may_be_a_quantity(table):
            if not is_sure:
                return
            doubt = " It may be a quantity that moves with time."
        risk = risk_of_mixing(context) or "it changes which records are held out"
        is_writable = not table.features[0].is_list
        step = split_again(context, apart.feature if apart else None, table.features[0], risk)
        yield self.problem(
            " ".join(said) + doubt,
            Group(splits=frozenset(splits)),
            table.features,
            fix=Fix("If records are missing, add them.", steps=(step,) * is_writable),
            severity="info" if doubt else None,
        )

    def _against_map(self, table: ClassTable) -> Iterator[Problem]:
        totals, unused = table.counts.sum(axis=1), table.is_unused
        unknown = np.array([each not in table.mapped for each in table.classes]) & table.is_class
        is_given = table.features[0] not in self.context.plan.values.names or self.context.config.label_map
        # As many classes outside the map are the same ones under other ids or names, which is label-mismatch.
        if not unused.any() or (is_given and unknown.sum() >= unused.sum()):
            return
        if not len(seen := totals[(totals > 0) & table.is_class]):
            return
        chances = np.full(len(table.mapped), math.exp(-np.quantile(seen, thresholds.RARE_CLASSES, method="lower")))
        is_sure = _is_beyond_chance(chances, chances[: unused.sum()], 1)
        message = (
            f"No record has {int(unused.sum()):,} of the {len(table.mapped):,} classes in {table.map_name}"
            f"{self._named(table, unused)}.{' Others are so rare that chance explains it.' * (not is_sure)}"
        )
        fix = "Add records of those classes. If they are not wanted, take them out of the map."
        yield self.problem(message, Group(), table.features, fix=fix, severity=None if is_sure else "info", topic=None)

    def _is_multiple(self, table: ClassTable) -> bool:
        return table.features[0].is_list or self.whole.feature(table.features[0]).length_range[1] > 1

    def _may_be_a_quantity(self, table: ClassTable) -> bool:
        are_numbers = len(table.classes) > 2 and isinstance(table.classes[-1], int) and not table.names
        return are_numbers and not is_named_for_classes(table.features[0]) and bool(dividing_time(self.context))

    def _named(self, table: ClassTable, chosen: NDArray[np.bool_]) -> str:
        if Withheld.of(self.context.config).hides(*table.features):
            return ""
        places = np.flatnonzero(chosen)
        commonest = places[np.argsort(-table.counts[places].sum(axis=1), kind="stable")]
        commonest = commonest if len(places) <= _MAX_SHOWN else commonest[:_SHOWN_OF_MANY]
        classes = (table.classes[place] for place in sorted(commonest.tolist()))
        names = [f"{each} {label(table.names[each])}" if each in table.names else label(each) for each in classes]
        return f" ({listed(names, len(places), most=_MAX_SHOWN)})"


def _is_beyond_chance(chances: NDArray[np.float64], missing: NDArray[np.float64], tests: int) -> bool:
    """Given each class's chance of being missing, and the chances of those that are.

    The k unlikeliest that are missing are held against the number that is expected among all the classes that are no
    likelier, by Chernoff's bound.
    """
    chances, missing = np.sort(chances), np.sort(missing)
    expected = np.maximum(np.cumsum(chances)[chances.searchsorted(missing, "right") - 1], 1e-300)
    found = np.arange(1, len(missing) + 1)
    evidence = (found * np.log(found / expected) - found + expected) * (found > expected)
    return bool((evidence > np.log(tests * found / thresholds.MISSING_CLASS_FALSE_ALARMS)).any())
