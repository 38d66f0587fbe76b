"""The shards that the page can be searched for, as the JSON that shards.js reads."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from shardwise.outputs.report.html.text import features_of, script_safe, shown
from shardwise.outputs.stored.report import Report
from shardwise.state.inventory import ShardEntry
from shardwise.wording import storable

MAX_BYTES = 2_000_000
MAX_FINDINGS = 8  # Of one shard, besides those that have a card, whose links must find it.
MAX_PATH = 400

_MAX_NAMES = 12


class ShardList(NamedTuple):
    json: str  # Safe inside a script element.
    left_out: int


def shard_list(
    report: Report, inventory: Sequence[ShardEntry], mapped: Sequence[str], carded: Collection[int]
) -> ShardList:
    """The map's shards first, then those with findings, worst first.

    Each is its name, its records (None if it is missing) and the numbers of its findings.
    """
    named: dict[str, list[int]] = defaultdict(list)
    for number, finding in enumerate(report.findings):
        for path in finding.shards:
            named[path].append(number)
    records = {storable(entry.path): entry.examples for entry in inventory}
    paths = list(dict.fromkeys([*mapped, *named, *records]))

    rows, size = [], 0
    findings: dict[int, str] = {}
    for path in paths:
        numbers = [number for at, number in enumerate(named[path]) if at < MAX_FINDINGS or number in carded]
        row = script_safe([shown(path.removeprefix(report.root), MAX_PATH), records.get(path), numbers])
        new = {number: _finding(report, number) for number in numbers if number not in findings}
        if (size := size + len(row) + sum(map(len, new.values()))) > MAX_BYTES:
            break
        rows.append(row)
        findings |= new
    return ShardList(
        f'{{"findings":{{{",".join(findings.values())}}},"shards":[{",".join(rows)}]}}', len(paths) - len(rows)
    )


def _finding(report: Report, number: int) -> str:
    finding = report.findings[number]
    names = " ".join(shown(feature.name) for feature in features_of(finding)[:_MAX_NAMES])
    return f'"{number}":{script_safe([finding.severity, finding.code, names])}'
