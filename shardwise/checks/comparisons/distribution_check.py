from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

from shardwise.checks.comparisons.history_check import HistoryCheck
from shardwise.checks.evidence import Group
from shardwise.checks.verdicts import Problem, Verdict
from shardwise.drift.schema_comparators import RunComparison, why_idle
from shardwise.records.columns import FeatureId
from shardwise.summary.feature import FeatureSummary
from shardwise.summary.schemas.curated import ComparatorKind, comparators
from shardwise.wording import nearest, printable


class DistributionCheck(HistoryCheck):
    """A check of the differences between a split and one other run."""

    comparator: ClassVar[ComparatorKind]

    def report(self, split: str, comparison: RunComparison, opening: str = "") -> Iterator[Verdict]:
        """One finding for each feature that differs, and what was not compared."""
        said = {feature: [each.words for each in found] for feature, found in comparison.found.deviations.items()}
        for feature, words in comparison.breaches:
            said.setdefault(feature, []).append(words)
        breached = {feature for feature, _ in comparison.breaches}
        for feature, parts in said.items():
            message, group = opening + " ".join(parts), Group(splits=frozenset([split]))
            if feature in breached:
                fix = f"Look for a change upstream. If it is expected, change the schema's `{self.comparator}`."
                yield self.problem(message, group, [feature], fix=fix, severity="error")
            else:
                yield self.problem(message, group, [feature])
        yield from self.skipping(comparison.found.omitted, split)

    @cached_property
    def _described(self) -> dict[FeatureId, FeatureSummary]:
        """The features that have statistics."""
        splits = self.context.summaries.values()
        return {feature: each for split in splits for feature, each in split.described.items()}

    def idle_comparators(self) -> Iterator[Problem]:
        given = comparators(self.context.schema, self.comparator) if self.context.schema else {}
        for feature, proto in given.items():
            kind = self.whole.feature(feature).commonest_kind
            why = why_idle(proto, self.comparator, kind in ("int64", "float"))
            if kind and feature not in self._described:
                why = "the feature has no statistics, under `statistics.features` or `statistics.max_features`"
            if why and not self.is_ignored(feature):
                message = f"The schema's {self.comparator} can never fire: {why}."
                fix = "Correct that, or remove the comparator."
                yield self.problem(message, Group(), [feature], fix=fix, severity="error")

    def idle_settings(self) -> Iterator[Problem]:
        """Findings for drift settings that have no effect. They apply to both drift and split-skew."""
        described = {feature.name: each for feature, each in self._described.items()}
        settings = self.context.config.statistics
        if self.whole.features and not self.whole.is_capped and not any(map(settings.allows, self.whole.features)):
            message = "Nothing was compared, because `statistics.features` matches no feature."
            yield self.problem(message, Group(), fix="Correct or remove that key.", severity="error")
        for name, thresholds in self.context.config.drift.features.items():
            if name not in described:
                near = nearest(name, described)
                why = "no feature of that name has statistics." + (f" Did you mean {printable(near)}?" if near else "")
            elif thresholds.values is not None and described[name].is_blob:
                why = "it holds blobs, whose values are not compared."
            else:
                continue
            fix = "Correct or remove its entry under `drift.features`."
            yield self.problem(
                f"Its threshold can never fire: {why}", Group(), [FeatureId(name)], fix=fix, severity="error"
            )
