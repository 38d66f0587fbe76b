"""The rows of the feature table, as the JSON that table.js draws."""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypedDict

from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.comparing.binning import Described, is_blob
from shardwise.records.columns import FeatureId
from shardwise.report.html.charts import Histogram, TopValues, histogram, top_values
from shardwise.report.html.series import Series
from shardwise.report.html.text import as_stored, features_of, shown
from shardwise.report.terminal import describe_length
from shardwise.statistics.quantiles import Quantiles
from shardwise.stored.finding import SEVERITIES
from shardwise.stored.report import FeatureListSummary, FeatureSummary, Report

MAX_FEATURES = 5000
MAX_BYTES = 6_000_000

_MAX_FINDINGS = 8
_JSON = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False)


class Figures(TypedDict, total=False):
    """One feature in one series. `numbers` are its least, median, greatest, mean and deviation."""

    present: int
    kinds: str
    length: str
    covers: str  # The one kind that its statistics describe, if it has several.
    values: int
    distinct: int
    numbers: list[float | None]


class Row(TypedDict):
    name: str
    isList: bool
    kinds: str
    content: str | None
    length: str
    longest: int
    present: int
    missing: tuple[int, int, int]  # No key, no kind, an empty list.
    findings: list[tuple[str, str, int]]  # Severity, code and number.
    figures: list[Figures | None]
    histogram: Histogram | None
    top: TopValues | None
    lengths: Histogram | None
    steps: Histogram | None


class FeatureTable(NamedTuple):
    json: str  # Safe inside a script element.
    rows: int


def feature_table(
    report: Report, series: Sequence[Series], features: Sequence[FeatureId], samples: bool
) -> FeatureTable:
    """Features with findings come first. Without `samples` there is no value from the data, be it text or number."""
    findings = defaultdict(list)
    for number, finding in enumerate(report.findings):
        for feature in features_of(finding):
            findings[feature].append((str(finding.severity), finding.code, number))

    def rank(feature: FeatureId) -> tuple[int, FeatureId]:
        found = findings.get(as_stored(feature))
        return SEVERITIES.index(found[0][0]) if found else len(SEVERITIES), feature

    rows, size = [], 0
    for feature in sorted(features, key=rank)[:MAX_FEATURES]:
        row = _script_safe(_row(feature, report, series, findings[as_stored(feature)][:_MAX_FINDINGS], samples))
        if (size := size + len(row)) > MAX_BYTES:
            break
        rows.append(row)
    legend = [
        {"label": each.label, "colour": each.colour, "isBaseline": not each.profile, "records": each.summary.records}
        for each in series
    ]
    head = f'"records":{report.records},"series":{_script_safe(legend)}'
    return FeatureTable(f'{{{head},"features":[{",".join(rows)}]}}', len(rows))


def _script_safe(value: object) -> str:
    return _JSON.encode(value).replace("<", "\\u003c")


def _row(
    feature: FeatureId, report: Report, series: Sequence[Series], findings: list[tuple[str, str, int]], samples: bool
) -> Row:
    stored = as_stored(feature)
    whole = (report.feature_lists if feature.is_list else report.features)[stored.name]
    summaries = [each.feature(stored) for each in series]
    described = [each.statistics.get(feature) for each in series]
    strings = [each.string_stats if each and _is_text(each) else None for each in described]
    values = top = None
    if samples:
        percentiles = [each and Quantiles.read(each, "values") for each in described]
        if any(percentiles):
            values = histogram(percentiles, not any(each and each.type == each.FLOAT for each in described))
        top = top_values(strings) if any(strings) else None
    return Row(
        name=shown(feature.name),
        isList=feature.is_list,
        kinds=_kinds(whole),
        content=whole.content,
        length=describe_length(whole, report.record_type),
        longest=whole.max_steps if isinstance(whole, FeatureListSummary) else whole.max_length,
        present=whole.present,
        missing=(whole.missing.no_key, whole.missing.no_kind, whole.missing.empty),
        findings=findings,
        figures=[
            _figures(summary, each, text, samples) if summary else None
            for summary, each, text in zip(summaries, described, strings, strict=True)
        ],
        histogram=values,
        top=top,
        lengths=_sizes(feature, "lengths", series, summaries),
        steps=_sizes(feature, "steps", series, summaries) if feature.is_list else None,
    )


def _is_text(described: Described) -> bool:
    return described.type == described.STRING and not is_blob(described)


def _kinds(summary: FeatureSummary) -> str:
    return " + ".join(summary.kinds) or "none"


def _figures(
    summary: FeatureSummary, described: Described | None, strings: statistics_pb2.StringStatistics | None, samples: bool
) -> Figures:
    figures = Figures(present=summary.present, kinds=_kinds(summary), length=describe_length(summary))
    if described is None:
        return figures
    if summary.statistics and len(summary.kinds) > 1:
        figures["covers"] = summary.statistics.kind
    if strings:
        figures["values"], figures["distinct"] = strings.common_stats.tot_num_values, strings.unique
    elif samples and (numbers := described.num_stats).common_stats.tot_num_values:
        found = (numbers.min, numbers.median, numbers.max, numbers.mean, numbers.std_dev)
        figures["numbers"] = [number if math.isfinite(number) else None for number in found]
    return figures


def _sizes(
    feature: FeatureId,
    measure: Literal["lengths", "steps"],
    series: Sequence[Series],
    summaries: Sequence[FeatureSummary | None],
) -> Histogram | None:
    """None if there is only one size."""
    ranges = [_size_range(summary, measure) if summary else None for summary in summaries]
    if len({size for ends in ranges if ends for size in ends}) < 2:
        return None
    sides: list[Quantiles | None] = []
    for each, ends in zip(series, ranges, strict=True):
        if not ends or ends[0] == ends[1]:
            sides.append(Quantiles(ends[:1], [1.0]) if ends else None)
        elif each.profile:
            counts = each.profile.feature(feature)
            tallies = counts.steps if measure == "steps" else counts.lengths
            sizes = sorted(tallies)
            sides.append(Quantiles.of(sizes, list(itertools.accumulate(tallies[size].total for size in sizes))))
        else:
            sides.append(Quantiles.read(each.statistics[feature], measure) if feature in each.statistics else None)
    return histogram(sides, are_integers=True, are_sizes=True)


def _size_range(summary: FeatureSummary, measure: Literal["lengths", "steps"]) -> tuple[int, int] | None:
    if measure == "steps" and isinstance(summary, FeatureListSummary):
        return summary.min_steps, summary.max_steps
    return (summary.min_length, summary.max_length) if summary.kinds else None
