"""The shard-by-feature map: the planned rows, marked with the findings that name them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from shardwise.config import Severity
from shardwise.outputs.report.html.map_plan import MapPlan, MapRow, Reading, marked_findings
from shardwise.outputs.report.html.shard_names import short_names
from shardwise.outputs.report.html.text import as_stored, features_of, shown
from shardwise.outputs.stored.finding import SEVERITIES, Finding
from shardwise.outputs.stored.report import Report
from shardwise.state.inventory import ShardEntry
from shardwise.wording import listed, storable

STRIP_WIDTH = 250

_MAX_PATH = 400
# A mark has a letter as well as a colour. Codes that are not here get "!".
_LETTERS = {
    "type-conflict": "T",
    "length-conflict": "L",
    "length-outlier": "L",
    "presence-conflict": "P",
    "missing-encoding": "M",
    "renamed-feature": "R",
    "content-conflict": "C",
    "non-finite": "N",
    "shard-outlier": "V",
    "schema-violation": "S",
    "invalid-box": "B",
}


class Cell(NamedTuple):
    style: str  # A severity, or how full the cell is.
    letter: str
    words: str


class ShardMapRow(NamedTuple):
    path: str  # As findings spell it.
    name: str
    short_name: str
    records: int
    severity: Severity | None
    codes: str
    file: Cell
    cells: list[Cell]


class ShardMap(NamedTuple):
    features: list[str]
    rows: list[ShardMapRow]
    letters: list[tuple[str, str]]  # Those that occur, with their codes.
    odd_shards: int  # In the whole dataset, as far as errors and warnings name them.
    strip: list[tuple[int, Severity]]  # Where those lie among all the shards, from 0 to STRIP_WIDTH.
    is_partial: bool  # Whether some error or warning has more shards than it names.


def shard_map(report: Report, plan: MapPlan, rows: Iterable[MapRow], inventory: Sequence[ShardEntry]) -> ShardMap:
    by_path = {row.path: row for row in rows if row.readings is not None}
    findings = marked_findings(report)
    worst: dict[str, Severity] = {}
    for finding in reversed(findings):
        worst.update(dict.fromkeys(finding.shards, finding.severity))

    columns = {as_stored(feature): place for place, feature in enumerate(plan.features)}
    of_shard: dict[str, list[Finding]] = defaultdict(list)
    of_cell: dict[tuple[str, int | None], Finding] = {}
    for finding in findings:
        features = features_of(finding)
        places = [columns[feature] for feature in features if feature in columns]
        for path in by_path.keys() & finding.shards:
            of_shard[path].append(finding)
            for place in places if features else [None]:
                of_cell.setdefault((path, place), finding)

    partial = [each for each in findings if each.shard_count > len(each.shards) and each.is_at_least("warning")]

    def drawn(row: MapRow, short_name: str) -> ShardMapRow:
        codes = list(dict.fromkeys(finding.code for finding in of_shard[row.path]))
        of_file = of_cell.get((row.path, None))
        return ShardMapRow(
            row.path,
            shown(row.path.removeprefix(report.root), _MAX_PATH),
            short_name,
            row.records,
            worst.get(row.path),
            listed(codes, most=2),
            _of_file(of_file) if of_file else Cell("all", "", _unmarked(row.path, codes, partial)),
            [_cell(reading, row.records, of_cell.get((row.path, at))) for at, reading in enumerate(row.readings or ())],
        )

    def rank(path: str) -> tuple[list[int], str]:
        severities = [finding.severity for finding in of_shard[path]]
        return [-severities.count(severity) for severity in SEVERITIES], path

    # A finding may also name shards that are missing, and so not in the inventory.
    severities = (worst.get(storable(entry.path), "info") for entry in inventory)
    odd = [(at, severity) for at, severity in enumerate(severities) if severity != "info"]
    strip = {(at * STRIP_WIDTH // len(inventory), severity) for at, severity in odd}
    letters = defaultdict(list)
    for code in sorted({finding.code for finding in of_cell.values()}):
        letters[_LETTERS.get(code, "!")].append(code)
    paths = sorted(by_path, key=rank)
    names = short_names([path.removeprefix(report.root) for path in paths])
    return ShardMap(
        [shown(feature.name) + " (list)" * feature.is_list for feature in plan.features],
        [drawn(by_path[path], name) for path, name in zip(paths, names, strict=True)],
        [(letter, ", ".join(codes)) for letter, codes in letters.items()],
        len(odd),
        sorted(strip, key=lambda mark: (-SEVERITIES.index(mark[1]), mark[0])),  # The gravest are drawn last, on top.
        bool(partial),
    )


def _of_file(finding: Finding) -> Cell:
    return _marked(finding, "at fault" if finding.is_at_least("warning") else "not at fault")


def _unmarked(path: str, codes: Sequence[str], partial: Sequence[Finding]) -> str:
    """Of a shard whose file no finding is about."""
    if codes:
        return f"its features have {listed(codes)}"
    if beyond := sorted({finding.code for finding in partial if finding.shards and path > finding.shards[-1]}):
        return f"unknown, since it comes after the last shard named for {listed(beyond)}"
    return "no finding singles it out"


def _cell(reading: Reading, records: int, finding: Finding | None) -> Cell:
    if finding:
        return _marked(finding, reading.words)
    if reading.present in (0, records):
        return Cell("all" if reading.present else "none", "", reading.words)
    return Cell("most" if 2 * reading.present >= records else "some", "", reading.words)


def _marked(finding: Finding, words: str) -> Cell:
    level = "note" if finding.severity == "info" else finding.severity
    return Cell(finding.severity, _LETTERS.get(finding.code, "!"), f"{words} ({level}: {finding.code})")
