"""Opens a split of a finished audit as a summary."""

from dataclasses import replace

from shardwise.outputs.statistics.protos import StatisticsList, by_feature
from shardwise.outputs.statistics.reading import read_feature
from shardwise.outputs.stored.report import Report
from shardwise.personal import redacted
from shardwise.records.columns import FeatureId
from shardwise.summary.feature import FeatureSummary, SplitSummary
from shardwise.summary.quantiles import Quantiles


def stored_summary(report: Report, split: str, statistics: StatisticsList | None) -> SplitSummary:
    """Features are named as the report stores them. Without statistics, sizes that vary have no quantiles."""
    stored, features = report.splits[split], {}
    described = dict(by_feature(statistics)) if statistics else {}
    for is_list in (False, True):
        for name, row in (stored.feature_lists if is_list else stored.features).items():
            feature = FeatureId(name, is_list)
            summary = read_feature(described[feature]) if feature in described else FeatureSummary()
            if is_list:
                sizes = stored.feature_lists[name]
                summary = replace(summary, steps=summary.steps or _one_size(sizes.min_steps, sizes.max_steps))
            features[FeatureId(redacted(name), is_list)] = replace(
                summary,
                kinds=tuple(sorted(row.kinds, key=lambda kind: (-row.kinds[kind], kind))),
                present=row.present,
                lists=summary.lists if is_list else row.present,
                empty=row.missing.empty,
                is_fixed=row.fixed_length is not None,
                lengths=summary.lengths or (_one_size(row.min_length, row.max_length) if row.kinds else None),
            )
    return SplitSummary(stored.records, features, [part.name for part in statistics.datasets[1:]] if statistics else ())


def _one_size(least: int, greatest: int) -> Quantiles | None:
    return Quantiles([least], [1.0]) if least == greatest else None
