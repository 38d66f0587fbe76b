from collections.abc import Iterator, Mapping
from dataclasses import replace

from shardwise.checks.comparisons.distribution_check import DistributionCheck
from shardwise.checks.evidence import Group
from shardwise.checks.values.resplitting import dividing_times
from shardwise.checks.verdicts import Verdict
from shardwise.drift.schema_comparators import RunComparison


class SplitSkew(DistributionCheck):
    """A feature is distributed differently in one split than in the largest.

    A model that is evaluated or served on such a split will not perform as it did in training. The distances,
    thresholds and exemptions are those of `drift`. A `skew_comparator` in the given schema replaces the threshold for
    its feature's values, with the largest split as TFDV's training data.
    """

    code = "split-skew"
    severity = "warning"
    grading = "error against the schema's comparator, and for a threshold that can never fire; otherwise warning"
    fix = (
        "Check that the splits come from one pipeline. If they are meant to differ, `ignore` the feature in the config."
    )
    needs = ("statistics",)
    topic = "values"
    comparator = "skew_comparator"

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        times = set(dividing_times(self.context)) if self.context.skew else set()
        times = {time for time in times if time.name not in self.context.config.drift.features}
        for split, comparison in self.context.skew.items():
            deviations = {
                feature: each for feature, each in comparison.found.deviations.items() if feature not in times
            }
            meant = [(time, "the splits are divided by it") for time in comparison.found.deviations.keys() & times]
            found = replace(comparison.found, deviations=deviations, omitted=[*comparison.found.omitted, *meant])
            yield from self.report(split, RunComparison(found, comparison.breaches), f"In {split}: ")
        if self.context.skew:
            yield from self.idle_comparators()
            if not self.context.drift:  # `drift` would report the same.
                yield from self.idle_settings()
