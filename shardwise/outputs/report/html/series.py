"""What the charts overlay: a few splits, and the same splits of the baseline."""

from collections.abc import Mapping
from typing import NamedTuple

from shardwise.checks.context import Context
from shardwise.outputs.report.html.text import shown
from shardwise.outputs.stored.report import Report, ReportedFeature, ReportedSplit
from shardwise.outputs.stored.summaries import stored_summary
from shardwise.records.columns import FeatureId
from shardwise.state.profile import Profile
from shardwise.summary.feature import FeatureSummary

MAX_SPLITS = 4


class Series(NamedTuple):
    label: str
    colour: int  # A baseline split shares this with the current split of the same name.
    summary: ReportedSplit
    statistics: Mapping[FeatureId, FeatureSummary]
    profile: Profile | None  # A baseline has none.

    def feature(self, feature: FeatureId) -> ReportedFeature | None:
        return (self.summary.feature_lists if feature.is_list else self.summary.features).get(feature.name)


def overlaid(report: Report, context: Context) -> list[Series]:
    """The largest split first, then those that have a finding to themselves, then the rest by size."""
    splits = _by_size(report)
    odd = {finding.splits[0] for finding in report.findings if len(finding.splits) == 1}
    splits = [*splits[:1], *sorted(splits[1:], key=lambda split: split not in odd)][:MAX_SPLITS]
    series = [
        Series(
            "this audit" if list(report.splits) == ["all"] else shown(split, 40),
            colour,
            report.splits[split],
            context.summaries[split].described,
            context.dataset.splits[split],
        )
        for colour, split in enumerate(splits)
    ]
    if baseline := context.baseline:
        earlier = baseline.report.splits
        for split in [split for split in splits if split in earlier] or _by_size(baseline.report)[:1]:
            label = "baseline" if len(earlier) == len(splits) == 1 else f"baseline {shown(split, 40)}"
            colour = splits.index(split) if split in splits else 0
            described = stored_summary(baseline.report, split, baseline.statistics.get(split)).described
            series.append(Series(label, colour, earlier[split], described, None))
    return series


def _by_size(report: Report) -> list[str]:
    return sorted(report.splits, key=lambda split: (-report.splits[split].records, split != "train", split))
