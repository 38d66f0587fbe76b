from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.comparisons.wording import describe_differences
from shardwise.checks.evidence import Group
from shardwise.comparing.differences import compare
from shardwise.stored.finding import Finding


class SplitSkew(Check[None, None]):
    """A feature is distributed differently in one split than in the largest.

    A model that is evaluated or served on such a split will not do as it did in training. The distances, thresholds and
    exemptions are those of `drift`.
    """

    code = "split-skew"
    severity = "warning"
    fix = (
        "Check that the splits come from one pipeline. If they are meant to differ, `ignore` the feature in the config."
    )
    needs = ("statistics",)

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Finding]:
        statistics = self.context.statistics
        ranked = sorted(
            statistics, key=lambda split: (self.context.dataset.splits[split].records.total, split == "train", split)
        )
        for split in ranked[:-1]:
            comparison = compare(statistics[ranked[-1]], statistics[split], self.context.config)
            said = describe_differences(comparison, lambda feature: len(self.whole.feature(feature).kinds) > 1)
            for feature, words in said.items():
                if not self.is_ignored(feature):
                    yield self.finding(
                        f"From {ranked[-1]} to {split}: {words}.", Group(splits=frozenset([split])), [feature]
                    )
