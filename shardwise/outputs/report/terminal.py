"""The summary that an audit prints. Users' text goes in as Text, never as markup."""

import re
import textwrap
from collections import Counter

from rich.console import Console
from rich.table import Table
from rich.text import Text

from shardwise.checks.registry import check_for
from shardwise.inputs.side_files import format_by_name
from shardwise.outputs.stored.finding import SEVERITIES, Finding
from shardwise.outputs.stored.report import Report, ReportedFeature, ReportedFeatureList
from shardwise.wording import counted, listed, number, printable, size, span

MAX_FEATURES = 50
MAX_FINDINGS_A_CODE = 10
MAX_SCHEMA_UPDATES = 20

_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}
_RECORD_NOUNS = {
    "example": "Example",
    "sequence_example": "SequenceExample",
    "example_list": "ranking list",
    "other": "Example",
}


def print_report(console: Console, report: Report, out: str) -> None:
    """The verdict comes first, for a log or a mail, and again last, for a screen, below what to do next."""
    _print_wrapped(console, _verdict(report), "bold")
    # A night's output is often read as a mail, which should start with what went wrong.
    findings_lead = bool(report.history) and report.fails("warning")
    if findings_lead:
        _print_findings(console, report)
        console.print()
    _print_overview(console, report)
    if not findings_lead:
        _print_findings(console, report)
    _print_schema_updates(console, report.schema_updates, out)
    if asides := _asides(report):
        console.print()
        for aside in asides:
            _print_wrapped(console, aside, "dim")
    _print_ending(console, report, out)


def _print_overview(console: Console, report: Report) -> None:
    console.print(Text(headline(report)))
    if len(report.splits) > 1:
        splits = [f"{name} ({split.records:,})" for name, split in report.splits.items()]
        console.print(Text(f"Splits: {listed(splits, most=12)}"))
    if report.history and report.history.nights:
        console.print(f"Judged {report.history.date} against {counted(report.history.nights, 'earlier night')}.")
    if report.shards_reused:
        console.print(
            f"Read {counted(report.shards_read or 0, 'shard')}, and reused the state of {report.shards_reused:,}."
        )
    if report.features or report.feature_lists:
        console.print()
        console.print(_feature_table(report))


def _print_ending(console: Console, report: Report, out: str) -> None:
    console.print()
    if report.not_checked:
        _print_wrapped(console, f"Not checked: {'; '.join(report.not_checked)}.")
    if report.fix_command:
        console.print("To write a copy of the data with every safe fix:")
        console.print(Text(f"  {report.fix_command}"), soft_wrap=True)
    page = f"{printable(out.rstrip('/'))}/report.html"
    console.print(Text(f"{conclusion(report)} The full report is in {page}", "bold"), soft_wrap=True)


def _print_wrapped(console: Console, sentence: str, style: str = "", first: str = "", rest: str = "  ") -> None:
    """`first` and `rest` indent the lines. Flags, codes and `commands` stay whole, so that they can be copied."""
    joined = re.sub(r"`[^`]*`", lambda command: command[0].replace(" ", "\0"), sentence)
    wrapped = textwrap.TextWrapper(console.width, first, rest, break_on_hyphens=False).fill(joined)
    console.print(Text(wrapped.replace("\0", " "), style))


def _verdict(report: Report) -> str:
    codes = listed(list(dict.fromkeys(finding.code for finding in report.findings)), most=6)
    return f"{conclusion(report).removesuffix('.')}: {codes}." if codes else conclusion(report)


def headline(report: Report) -> str:
    records = counted(report.records, "record" if report.any_message else _RECORD_NOUNS[report.record_type])
    if sizes := report.payload_bytes:
        records += f" of {' to '.join(dict.fromkeys(map(size, (sizes.least, sizes.greatest))))}"
    if report.other_records:
        records += f" and {counted(report.other_records, 'other record')}"
    compressions = listed(["uncompressed" if name == "none" else name for name in report.compressions])
    stored = ", ".join(filter(None, [size(report.bytes), compressions]))
    return f"{records} in {counted(report.shard_count, 'shard')} ({stored})"


def conclusion(report: Report) -> str:
    found = Counter(finding.severity for finding in report.findings)
    parts = [counted(found[level], "note" if level == "info" else level) for level in SEVERITIES if found[level]]
    return f"Found {listed(parts)}." if parts else "Found nothing wrong."


def describe_length(summary: ReportedFeature, record_type: str = "") -> str:
    values = span(summary.min_length, summary.max_length) if summary.kinds else ""
    if isinstance(summary, ReportedFeatureList):
        unit = "items" if record_type == "example_list" else "steps"
        return f"{span(summary.min_steps, summary.max_steps)} {unit}" + (f" of {values}" if values else "")
    return values


def describe_range(summary: ReportedFeature) -> str:
    ends = [end for end in (summary.min_value, summary.max_value) if end is not None]
    words = " to ".join(dict.fromkeys(map(number, ends)))
    if words and summary.role == "label" and summary.has_class_ids:
        return f"{'class' if ends[0] == ends[-1] else 'classes'} {words}"
    return words


def describe_share(part: int, whole: int) -> str:
    """A percentage that is 0% or 100% only when that is exact."""
    if part in (0, whole):
        return "100%" if part else "0%"
    return "<0.1%" if part * 1000 < whole else f"{min(part / whole, 0.999):.1%}"


def _feature_table(report: Report) -> Table:
    worst: dict[tuple[str, bool], str] = {}
    for finding in reversed(report.findings):
        names = [(name, False) for name in finding.features] + [(name, True) for name in finding.feature_lists]
        worst.update(dict.fromkeys(names, finding.severity))
    summaries: dict[tuple[str, bool], ReportedFeature] = {(name, False): row for name, row in report.features.items()}
    summaries |= {(name, True): row for name, row in report.feature_lists.items()}
    shown = set(sorted(summaries, key=lambda key: SEVERITIES.index(worst[key]) if key in worst else 3)[:MAX_FEATURES])

    table = Table(box=None, pad_edge=False, header_style="underline")
    table.add_column("feature", overflow="fold")
    table.add_column("role")
    table.add_column("kind")
    table.add_column("length")
    table.add_column("present", justify="right")
    table.add_column("content")
    for key, summary in summaries.items():
        if key in shown:
            tokens = summary.tokens.in_words if summary.tokens else None
            table.add_row(
                Text(printable(key[0]), _STYLES.get(worst.get(key, ""), "")),
                summary.role_in_words,
                " + ".join(summary.kinds) or "none",
                describe_length(summary, report.record_type),
                describe_share(summary.present, report.records),
                Text("; ".join(filter(None, [describe_range(summary), summary.content, tokens]))),
            )
    if len(summaries) > len(shown):
        table.add_row(Text(f"and {len(summaries) - len(shown):,} more", "dim"))
    return table


def _print_findings(console: Console, report: Report) -> None:
    totals = Counter((finding.severity, finding.code) for finding in report.findings)
    printed: Counter[tuple[str, str]] = Counter()
    for finding in report.findings:
        key = (finding.severity, finding.code)
        printed[key] += 1
        if printed[key] <= MAX_FINDINGS_A_CODE:
            _print_finding(console, finding, report.root)
        elif printed[key] == totals[key]:
            console.print(Text(f"\nand {totals[key] - MAX_FINDINGS_A_CODE:,} more of {finding.code}", "dim"))


def _print_finding(console: Console, finding: Finding, root: str) -> None:
    names = listed([*finding.features, *finding.feature_lists], most=6)
    console.print()
    console.print(
        Text.assemble(
            (finding.severity, _STYLES[finding.severity]), "  ", (finding.code, "bold"), names and f"  {names}"
        )
    )
    lines = [finding.message]
    for example in finding.examples[:1]:
        shard = printable(example.shard.removeprefix(root))
        byte = "" if format_by_name(example.shard) else f", byte {example.offset}"  # A table's is not in its file.
        lines.append(f"First at {shard}, record {example.record}{byte}.")
    lines += f"Fix: {finding.fix}".split("\n")
    for line in lines:
        if line.startswith("  "):
            console.print(Text(f"  {line}"), soft_wrap=True)
        else:
            _print_wrapped(console, line, first="  ")


def _print_schema_updates(console: Console, updates: list[str], out: str) -> None:
    if not updates:
        return
    console.print()
    path = f"{printable(out.rstrip('/'))}/updated_schema.pbtxt"
    console.print(Text(f"The given schema, updated to fit this data, is in {path}", "bold"), soft_wrap=True)
    for update in updates[:MAX_SCHEMA_UPDATES]:
        _print_wrapped(console, printable(update), first="  ", rest="    ")
    if (more := len(updates) - MAX_SCHEMA_UPDATES) > 0:
        console.print(Text(f"  report.json has {counted(more, 'more change')}.", "dim"))


def _asides(report: Report) -> list[str]:
    asides = report.notes[:MAX_FINDINGS_A_CODE]
    if len(report.notes) > len(asides):
        asides.append(f"report.json has {counted(len(report.notes) - len(asides), 'more note')}.")
    if any(found.count > 1 and check_for(found.code).names_records for found in report.findings):
        asides.append("`shardwise head INPUT --finding CODE` lists every record that a finding names.")
    if report.skipped_files:
        paths = [skipped.path.removeprefix(report.root) for skipped in report.skipped_files]
        asides.append(f"Skipped {counted(len(paths), 'side file')}: {listed(paths, most=6)}.")
    return asides
