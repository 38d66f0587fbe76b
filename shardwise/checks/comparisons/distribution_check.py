from collections import defaultdict
from collections.abc import Iterator
from typing import ClassVar

from shardwise.checks.comparisons.history_check import HistoryCheck
from shardwise.checks.evidence import Group
from shardwise.checks.verdicts import Problem
from shardwise.drift.binning import is_blob
from shardwise.drift.differences import Comparison
from shardwise.drift.schema_comparators import why_idle
from shardwise.records.columns import FeatureId
from shardwise.summary.schemas.curated import ComparatorKind, comparators
from shardwise.summary.schemas.domains import by_feature
from shardwise.wording import nearest, printable


class DistributionCheck(HistoryCheck):
    """A check of the differences between two sets of statistics."""

    comparator: ClassVar[ComparatorKind]

    def has_mixed_kinds(self, feature: FeatureId) -> bool:
        return len(self.whole.feature(feature).kinds) > 1

    def report(self, opening: str, split: str, comparison: Comparison) -> Iterator[Problem]:
        """One finding for each feature that differs."""
        said = defaultdict(list)
        for each in comparison.differences:
            # Statistics count the records of a rarer kind as missing, and those are a type-conflict already.
            if each.aspect != "missing" or not self.has_mixed_kinds(each.feature):
                said[each.feature].append(f"{each.words} (distance {each.distance:.3f}, above {each.threshold:.3f})")
        for feature, words in [*comparison.exact, *comparison.breaches]:
            said[feature].append(words)
        breached = {feature for feature, _ in comparison.breaches}
        for feature, parts in said.items():
            message, group = f"{opening}: {'; and '.join(parts)}.", Group(splits=frozenset([split]))
            if feature in breached:
                fix = f"Look for a change upstream. If it is expected, change the schema's `{self.comparator}`."
                yield self.problem(message, group, [feature], fix=fix, severity="error")
            else:
                yield self.problem(message, group, [feature])

    def idle_comparators(self) -> Iterator[Problem]:
        described = {feature for split in self.context.statistics.values() for feature, _ in by_feature(split)}
        given = comparators(self.context.schema, self.comparator) if self.context.schema else {}
        for feature, proto in given.items():
            kind = self.whole.feature(feature).commonest_kind
            why = why_idle(proto, self.comparator, kind in ("int64", "float"))
            if kind and feature not in described:
                why = "the feature has no statistics, under `statistics.features` or `statistics.max_features`"
            if why and not self.is_ignored(feature):
                message = f"The schema's {self.comparator} can never fire: {why}."
                fix = "Correct that, or remove the comparator."
                yield self.problem(message, Group(), [feature], fix=fix, severity="error")

    def idle_settings(self) -> Iterator[Problem]:
        """Findings for drift settings that have no effect. They apply to both drift and split-skew."""
        described = {
            feature.name: each for split in self.context.statistics.values() for feature, each in by_feature(split)
        }
        settings = self.context.config.statistics
        if self.whole.features and not self.whole.is_capped and not any(map(settings.allows, self.whole.features)):
            message = "Nothing was compared, because `statistics.features` matches no feature."
            yield self.problem(message, Group(), fix="Correct or remove that key.", severity="error")
        for name, thresholds in self.context.config.drift.features.items():
            if name not in described:
                near = nearest(name, described)
                why = "no feature of that name has statistics." + (f" Did you mean {printable(near)}?" if near else "")
            elif thresholds.values is not None and is_blob(described[name]):
                why = "it holds blobs, whose values are not compared."
            else:
                continue
            fix = "Correct or remove its entry under `drift.features`."
            yield self.problem(
                f"Its threshold can never fire: {why}", Group(), [FeatureId(name)], fix=fix, severity="error"
            )
