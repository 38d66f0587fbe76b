"""The rows of the feature table, as the JSON that table.js draws."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypedDict

from shardwise.outputs.report.html.charts import Chart, ChartRows, chart, top_values
from shardwise.outputs.report.html.distribution import Distribution
from shardwise.outputs.report.html.positions import Positions, positions
from shardwise.outputs.report.html.series import Series
from shardwise.outputs.report.html.text import as_stored, as_time, exactly, features_of, script_safe, shown
from shardwise.outputs.report.terminal import describe_length
from shardwise.outputs.stored.finding import SEVERITIES
from shardwise.outputs.stored.report import Missing, Report, ReportedFeature, ReportedFeatureList, ReportedTokens
from shardwise.records.columns import FeatureId
from shardwise.state.feature import FeatureProfile
from shardwise.state.profile import Profile
from shardwise.summary.feature import FeatureSummary
from shardwise.summary.quantiles import Quantiles
from shardwise.withholding import Withheld
from shardwise.wording import counted, number, percent, span

MAX_FEATURES = 5000
MAX_BYTES = 6_000_000

_MAX_FINDINGS = 8


class Figures(TypedDict, total=False):
    """One feature in one series. `numbers` are its least, median, greatest, mean and deviation."""

    present: int
    kinds: str
    length: str
    covers: str  # The one kind that its statistics describe, if it has several.
    covered: int  # The records of that kind.
    values: int
    distinct: int
    numbers: list[str]
    classes: str  # In place of `numbers`, if they are class ids.
    period: str  # If its numbers are Unix times.
    tokens: list[str]  # Its true lengths, its padding and the records that are full.


class FeatureTableRow(TypedDict):
    name: str
    isAbsent: bool  # A finding names it, but no record has its key.
    isList: bool
    kinds: str
    role: str
    content: str | None
    tokens: str | None
    length: str
    longest: int
    present: int
    missing: tuple[int, int, int]  # No key, no kind, an empty list.
    findings: list[tuple[str, str, int]]  # Severity, code and number.
    figures: list[Figures | None]
    always: str | None  # Its one number, if no record of this audit has another value.
    values: Chart | None
    top: ChartRows | None
    positions: Positions | None
    lengths: Chart | None
    steps: Chart | None


class FeatureTable(NamedTuple):
    json: str  # Safe inside a script element.
    left_out: int


def feature_table(report: Report, series: Sequence[Series], whole: Profile, withheld: Withheld) -> FeatureTable:
    """Features with findings come first. A withheld feature shows no value from the data, be it text or number."""
    findings = defaultdict(list)
    for place, finding in enumerate(report.findings):
        for feature in features_of(finding):
            findings[feature].append((str(finding.severity), finding.code, place))

    def rank(feature: FeatureId) -> tuple[int, FeatureId]:
        found = findings.get(as_stored(feature))
        return SEVERITIES.index(found[0][0]) if found else len(SEVERITIES), feature

    features = [*whole.features, *findings.keys() - map(as_stored, whole.features)]
    rows, size = [], 0
    for feature in sorted(features, key=rank)[:MAX_FEATURES]:
        samples = not withheld.hides(feature)
        row = _row(feature, report, series, findings[as_stored(feature)][:_MAX_FINDINGS], samples)
        row["always"] = _only_number(whole.feature(feature)) if samples else None
        text = script_safe(row)
        if (size := size + len(text)) > MAX_BYTES:
            break
        rows.append(text)
    legend = [
        {"label": each.label, "colour": each.colour, "isBaseline": not each.profile, "records": each.summary.records}
        for each in series
    ]
    head = f'"records":{report.records},"series":{script_safe(legend)}'
    return FeatureTable(f'{{{head},"features":[{",".join(rows)}]}}', len(features) - len(rows))


def _row(
    feature: FeatureId, report: Report, series: Sequence[Series], findings: list[tuple[str, str, int]], samples: bool
) -> FeatureTableRow:
    stored = as_stored(feature)
    found = (report.feature_lists if feature.is_list else report.features).get(stored.name)
    missing = Missing(no_key=report.records, no_kind=0, empty=0)
    whole = found or ReportedFeature(
        kinds={}, present=0, min_length=0, max_length=0, fixed_length=None, missing=missing
    )
    summaries = [each.feature(stored) for each in series]
    described = [each.statistics.get(feature) for each in series]
    strings = [each if each and _is_text(each) else None for each in described]
    moments = described[0] and described[0].positions if samples and series else None
    return FeatureTableRow(
        name=shown(feature.name),
        isAbsent=not found,
        isList=feature.is_list,
        kinds=_kinds(whole) if found else "absent",
        role=whole.role_in_words,
        content=whole.content,
        tokens=whole.tokens.in_words if whole.tokens else None,
        length=describe_length(whole, report.record_type),
        longest=whole.max_steps if isinstance(whole, ReportedFeatureList) else whole.max_length,
        present=whole.present,
        missing=(whole.missing.no_key, whole.missing.no_kind, whole.missing.empty),
        findings=findings,
        figures=[
            _figures(summary, each, text, samples, whole) if summary else None
            for summary, each, text in zip(summaries, described, strings, strict=True)
        ],
        always=None,
        values=chart([Distribution.of_values(each) if each else None for each in described]) if samples else None,
        top=top_values(strings) if samples else None,
        positions=positions(moments) if moments else None,
        lengths=_sizes(feature, "lengths", series, summaries),
        steps=_sizes(feature, "steps", series, summaries) if feature.is_list else None,
    )


def _only_number(counts: FeatureProfile) -> str | None:
    """The bounds are doubles, in which large integers that differ may look alike."""
    is_one = len(counts.kinds) == 1 and counts.low == counts.high and not counts.marked("non_finite").total
    if not is_one or abs(counts.low) >= 2**53:
        return None
    return exactly(int(counts.low) if "int64" in counts.kinds else counts.low)


def _is_text(described: FeatureSummary) -> bool:
    return described.kind == "bytes" and not described.is_blob


def _kinds(summary: ReportedFeature) -> str:
    return " + ".join(summary.kinds) or "none"


def _figures(
    summary: ReportedFeature,
    described: FeatureSummary | None,
    strings: FeatureSummary | None,
    samples: bool,
    whole: ReportedFeature,
) -> Figures:
    figures = Figures(present=summary.present, kinds=_kinds(summary), length=describe_length(summary))
    if summary.tokens:
        figures["tokens"] = _tokens(summary.tokens)
    if described is None:
        return figures
    if summary.statistics and len(summary.kinds) > 1:
        figures["covers"], figures["covered"] = summary.statistics.kind, summary.statistics.records
    if strings:
        figures["values"], figures["distinct"] = strings.total, strings.distinct
    elif samples and described.numbers:
        numbers = _numbers(described, described.numbers)
        if whole.has_class_ids:
            exact = (values := Distribution.of_values(described)) and values.is_exact and values
            figures["classes"] = " to ".join(dict.fromkeys([numbers[0], numbers[2]]))
            figures["distinct"] = len(exact.values) if exact else 0
        else:
            figures["numbers"] = numbers
        if whole.role == "time":
            figures["period"] = _period(described.numbers)
    return figures


def _period(numbers: Quantiles) -> str:
    """Empty if they are not Unix times. A sentinel at either end is passed over."""
    usual = numbers.value_at(0.5)
    times = [time for value in (*numbers.values[:2], *numbers.values[-2:]) if (time := as_time(value, usual))]
    return f"{' to '.join(dict.fromkeys([min(times), max(times)]))} UTC" if times else ""


def _tokens(tokens: ReportedTokens) -> list[str]:
    pad = "" if tokens.pad_id is None else f", id {tokens.pad_id}"
    return [
        f"{span(tokens.min_length, tokens.max_length)}, median {tokens.median_length:,}",
        f"{percent(tokens.padding_share)}, on the {tokens.padded_side}{pad}" if tokens.padded_side else "none",
        counted(tokens.full_records, "record") + ", packed" * tokens.is_packed,
    ]


def _numbers(described: FeatureSummary, numbers: Quantiles) -> list[str]:
    extremes, low, high = described.extremes, numbers.values[0], numbers.values[-1]
    median = numbers.value_at(math.nextafter(0.5, 1))  # Of two in the middle, the greater, as in TFDV.

    def said(value: float, is_a_value: bool = False) -> str:
        if not math.isfinite(value):
            return "undefined" if math.isnan(value) else f"{value}inity"
        if described.kind == "float":
            return exactly(value) if is_a_value else number(value, digits=6)
        return "≈ " * (isinstance(value, float) and abs(value) > 2**53) + number(value, digits=6)

    least = extremes.least if extremes and math.isfinite(low) else low
    greatest = extremes.greatest if extremes and math.isfinite(high) else high
    return [
        *(said(each, True) for each in (least, median, greatest)),
        said(described.mean),
        said(described.deviation),
    ]


def _sizes(
    feature: FeatureId,
    measure: Literal["lengths", "steps"],
    series: Sequence[Series],
    summaries: Sequence[ReportedFeature | None],
) -> Chart | None:
    """None if there is only one size."""
    ranges = [_size_range(summary, measure) if summary else None for summary in summaries]
    if len({size for ends in ranges if ends for size in ends}) < 2:
        return None
    sides: list[Distribution | None] = []
    for each, summary, ends in zip(series, summaries, ranges, strict=True):
        if not summary or not ends:
            sides.append(None)
        elif each.profile:
            counts = each.profile.feature(feature)
            tallies = counts.steps if measure == "steps" else counts.lengths
            sides.append(Distribution(sorted(tallies), [tallies[size].total for size in sorted(tallies)]))
        elif ends[0] == ends[1]:
            sides.append(Distribution(ends[:1], [summary.present]))
        else:
            percentiles = each.statistics[feature].quantiles(measure) if feature in each.statistics else None
            sides.append(percentiles and Distribution.of_sizes(percentiles, summary.present))
    return chart(sides)


def _size_range(summary: ReportedFeature, measure: Literal["lengths", "steps"]) -> tuple[int, int] | None:
    if measure == "steps" and isinstance(summary, ReportedFeatureList):
        return summary.min_steps, summary.max_steps
    return (summary.min_length, summary.max_length) if summary.kinds else None
