"""The shards that the page can be searched for, as the JSON that shards.js reads."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from shardwise.outputs.report.html.text import features_of, script_safe, shown
from shardwise.outputs.stored.report import Report
from shardwise.state.inventory import ShardEntry
from shardwise.wording import printable, storable

MAX_BYTES = 2_000_000
MAX_FINDINGS = 8  # Of one shard, besides those that have a card, whose links must find it.

_MAX_NAMES = 12


class ShardList(NamedTuple):
    json: str  # Safe inside a script element.
    left_out: int


def shard_list(
    report: Report,
    inventory: Sequence[ShardEntry],
    mapped: Sequence[str],
    carded: Collection[int],
    kinds: Mapping[str, Mapping[int, str]],
) -> ShardList:
    """The map's shards first, then those with findings, worst first.

    Each is its name, its records (None if it is missing), the numbers of its findings and, if it has any,
    its `kinds` in those that are type conflicts.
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
        name = printable(path.removeprefix(report.root))
        row = script_safe([name, records.get(path), numbers, *filter(None, [kinds.get(path)])])
        new = {number: _finding(report, number) for number in numbers if number not in findings}
        if (size := size + len(row) + sum(map(len, new.values()))) > MAX_BYTES:
            break
        rows.append(row)
        findings |= new
    head = f'"root":{script_safe(printable(report.root))},"findings":{{{",".join(findings.values())}}}'
    return ShardList(f'{{{head},"shards":[{",".join(rows)}]}}', len(paths) - len(rows))


def _finding(report: Report, number: int) -> str:
    finding = report.findings[number]
    names = " ".join(shown(feature.name) for feature in features_of(finding)[:_MAX_NAMES])
    return f'"{number}":{script_safe([finding.severity, finding.code, names])}'
