import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.checks.chance import log_choose
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Rewrite
from shardwise.checks.rule_check import LeftOut, RuleCheck, Subject
from shardwise.checks.values.by_row import owners, rows_by_values, value_counts
from shardwise.checks.values.conventions import is_setting
from shardwise.checks.verdicts import Problem, Verdict
from shardwise.config import CheckSettings, Config
from shardwise.config.section import matches
from shardwise.inputs.splits import is_held_out
from shardwise.records.batch import Batch
from shardwise.records.columns import Column, FeatureId
from shardwise.records.tally import Tally
from shardwise.state.rules import TOO_MANY_LABELS, Label, RecordRule, Rows, RuleKey, RuleTallies
from shardwise.state.sampling import Sample
from shardwise.state.shard import ShardProfile
from shardwise.summary.roles import Role, sampled_roles
from shardwise.wording import counted, listed

_MAX_CANDIDATES = 8
_MAX_NAME_SIZE = 100


def _classes(column: Column, records: int) -> Iterator[tuple[Rows, NDArray[np.int64], pa.Array | None]]:
    """For each kind, the rows that have one value and a number for it. Strings come with the one of each number."""
    is_single = value_counts(column, records) == 1
    if len(column.ints):
        rows = owners(value_counts(column, records, "int64"))
        yield rows[is_single[rows]], column.ints[is_single[rows]], None
    if len(column.floats):
        rows = owners(value_counts(column, records, "float"))
        is_class = is_single[rows] & (np.abs(column.floats) < 2**24) & (column.floats == np.trunc(column.floats))
        yield rows[is_class], column.floats[is_class].astype(np.int64), None
    if len(column.data_offsets) > 1:
        rows = owners(value_counts(column, records, "bytes"))
        is_class = is_single[rows] & (np.diff(column.data_offsets) <= _MAX_NAME_SIZE)
        encoded = column.values("bytes").filter(pa.array(is_class)).dictionary_encode()
        yield rows[is_class], encoded.indices.to_numpy().astype(np.int64), encoded.dictionary


@dataclass(frozen=True)
class Classes:
    """Labels a record with its class. A class's count and first place in a shard then show how the shard is ordered."""

    features: tuple[FeatureId, ...]

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        for column in filter(None, map(batch.column, self.features)):
            found: dict[Label, Rows] = {}
            for rows, numbers, names in _classes(column, len(batch)):
                for (number,), alike in rows_by_values(rows, [numbers]):
                    label = (names[number].as_py().decode(errors="surrogateescape") if names else number,)
                    found[label] = np.union1d(found[label], alike) if label in found else alike
            yield from ((RuleKey(Unshuffled.code, (column.feature,), label), rows) for label, rows in found.items())


def _looks_grouped(column: Column, records: int, is_label: bool) -> bool:
    """Whether neighbours in the sample have the same class more often than they would in shuffled data."""
    if len(column.rows) <= thresholds.MAJORITY * records:
        return False
    numbers = max((numbers for _, numbers, _ in _classes(column, records)), key=len, default=np.empty(0, np.int64))
    if len(numbers) <= thresholds.MAJORITY * records:
        return False
    if len(numbers) < thresholds.MIN_SAMPLE_FOR_ORDER:
        return is_label or bool(np.all(numbers == numbers[0]))
    same = np.mean(numbers[1:] == numbers[:-1])
    if not same or (same < thresholds.MAJORITY and not is_label):
        return False
    counts = np.unique(numbers, return_counts=True)[1]
    by_chance = np.sum(counts * (counts - 1)) / (len(numbers) * (len(numbers) - 1))
    return bool(same >= min(thresholds.GROUPED_NEIGHBOURS * by_chance, (1 + by_chance) / 2))


def _watched(roles: Mapping[FeatureId, Role]) -> set[FeatureId]:
    labels = {feature for feature, role in roles.items() if role == "label"}
    return labels or {feature for feature, role in roles.items() if role == "category" and not is_setting(feature)}


def _evidence_of_sorting(classes: list[Tally]) -> float:
    """How unlikely it is by chance that each class starts only once the earlier ones are nearly used up."""
    total = sum(tally.total for tally in classes)
    earlier, out_of_turn, evidence = 0, 0, 0.0
    for place, (start, count) in enumerate(sorted((tally.first[0].record, tally.total) for tally in classes)):
        if start < (1 - thresholds.OUT_OF_ORDER) * earlier:
            out_of_turn += count
            continue
        all_late = (total - earlier - out_of_turn) * math.log1p(-min(start, earlier) / total)
        evidence = max(evidence, -all_late - log_choose(len(classes), place))  # Any classes could have come first.
        earlier += count
    return evidence if out_of_turn <= thresholds.OUT_OF_ORDER * total else 0


class Unshuffled(RuleCheck):
    """The records are sorted by a label, within shards or across them.

    A shuffle buffer mixes only nearby records, so training sees one class at a time, and the loss jumps or never falls.
    The check looks at the label, or if there is none, at up to eight categories. Splits for evaluation are left alone,
    since their order does not matter.
    """

    code = "unshuffled"
    severity = "info"
    fix = "Shuffle the records once, with `shardwise reshard --shuffle`."
    names_records = False

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        ignored = config.checks.get(cls.code, CheckSettings()).ignore
        roles, guesses = sampled_roles(sample, config), sampled_roles(sample, Config())
        # The guesses are counted too, so that overruling one leaves the stored state as it is.
        watched = sorted(_watched(guesses) | _watched(roles), key=lambda feature: (roles[feature] != "label", feature))
        grouped = [
            column.feature
            for column in filter(None, map(sample.column, watched))
            if not column.feature.is_list and not matches(column.feature.name, ignored)
            if _looks_grouped(column, len(sample), "label" in (roles[column.feature], guesses[column.feature]))
        ]
        yield Classes(tuple(sorted(grouped[:_MAX_CANDIDATES])))
        if beyond := tuple(grouped[_MAX_CANDIDATES:]):
            yield LeftOut(cls.code, beyond, f"only {_MAX_CANDIDATES} features are checked")

    def _by_feature(self, tallies: RuleTallies) -> dict[Subject, dict[Label, Tally]]:
        found: dict[Subject, dict[Label, Tally]] = {}
        for key, tally in tallies.items():
            if key.code == self.code and key.label != TOO_MANY_LABELS:
                found.setdefault(key.features, {})[key.label] = tally
        return found

    @cached_property
    def _counts(self) -> dict[tuple[str, Subject], dict[Label, int]]:
        """The records of each class, in each split that is trained on."""
        watched = _watched(self.context.plan.roles)
        return {
            (split, features): {label: tally.total for label, tally in sorted(classes.items(), key=repr)}
            for split, profile in self.context.dataset.splits.items()
            for features, classes in self._by_feature(profile.rules).items()
            if len(classes) > 1
            and not is_held_out(split)
            and features[0] in watched
            and not self.is_ignored(features[0])
        }

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Subject, Label | None, Group]]:
        split = shard.shard.split
        for features, classes in self._by_feature(shard.profile.rules).items() if self._counts else ():
            if not (counts := self._counts.get((split, features))):
                continue
            records, total = sum(tally.total for tally in classes.values()), sum(counts.values())
            expected = np.sum(1 - (1 - np.fromiter(counts.values(), float) / total) ** records)
            if len(classes) <= thresholds.FEW_CLASSES_IN_SHARD * expected:
                way, evidence = "across", -records * math.log(sum(counts[label] for label in classes) / total)
            else:
                way, evidence = "within", _evidence_of_sorting(list(classes.values()))
            if evidence >= 1:
                yield features, (split, way), Group.of(shard, Tally(shard.records), int(evidence))

    def conclude(self, evidence: Mapping[Subject, Mapping[Label | None, Group]]) -> Iterator[Verdict]:
        """One finding, although a class's id and its name may both show the order."""
        yield from self.skipping(self.omitted())
        for (feature,), groups in sorted(evidence.items()):
            found: dict[Label, Group] = {}
            for split, profile in self.context.dataset.splits.items():
                ways = {label: group for label, group in groups.items() if label and label[0] == split}
                both = Group.merge(ways.values())
                needed = thresholds.SORTED_EVIDENCE + thresholds.SORTED_EVIDENCE_A_SHARD * both.shards
                if both.records >= thresholds.SORTED_SHARE * profile.records.total and both.total >= needed:
                    found |= ways
            if found:
                yield self._problem(feature, found)
                return

    def _problem(self, feature: FeatureId, groups: Mapping[Label, Group]) -> Problem:
        within, across = (
            Group.merge(group for label, group in groups.items() if label[1] == way) for way in ("within", "across")
        )
        parts = [f"its values come one after another in {self.name(within)}"] if within.shards else []
        parts += [f"many of its values are missing from {self.name(across)}"] if across.shards else []
        both = Group.merge([within, across])
        classes = max(len(self._counts[split, (feature,)]) for split in both.splits)
        of = f" of {listed(sorted(both.splits))}" if len(self.context.dataset.splits) > 1 else ""
        message = f"The records{of} are sorted by it ({counted(classes, 'value')}): {', and '.join(parts)}."
        may_be_a_series = not {"time", "group"}.isdisjoint(self.context.plan.roles.values())
        risk = "" if self.context.role(feature) == "label" and not may_be_a_series else "their order may be meant"
        step = Rewrite(action="shuffle them once", risk=risk, settings=(("rewrite.shuffle", True),))
        return self.problem(message, both.uncounted(), [feature], fix=Fix(steps=(step,)))
