"""The findings that the page has room for, each with the command that prints its record."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shardwise.checks.comparisons.conflicting_labels import ConflictingLabels
from shardwise.checks.files.fault_check import FaultCheck
from shardwise.checks.reference import paragraphs
from shardwise.checks.registry import check_for
from shardwise.config import Severity
from shardwise.outputs.report.html.text import features_of, shell_word, shown
from shardwise.outputs.stored.finding import Finding
from shardwise.outputs.stored.report import Report
from shardwise.records.faults import READ_TWICE, Fault
from shardwise.state.inventory import ShardEntry
from shardwise.wording import storable

MAX_FINDINGS_A_CODE = 25

_MAX_NAMES = 12
_MAX_MESSAGE = 1500
_MAX_CODE = 20_000
_LOSE_RECORDS = {*READ_TWICE, Fault.UNREADABLE, Fault.CHANGED}


class FixPart(NamedTuple):
    text: str
    is_code: bool


class Card(NamedTuple):
    number: int  # Its place in report.json.
    features: list[str]
    more_features: int
    message: str
    fix: list[FixPart]
    shard_count: int
    named_shards: int
    cases: int  # Its records or, if it is about copies, the fewest pairs that they make.
    damage: str | None  # Where it is, if its record cannot be printed. The command then prints the one before.
    command: str | None


class FindingSection(NamedTuple):
    """The findings of one code and severity. `total` counts those that have no card too."""

    severity: Severity
    code: str
    meaning: list[str]
    cards: list[Card]
    total: int


def sections(report: Report, inventory: Sequence[ShardEntry]) -> list[FindingSection]:
    # A finding spells bytes that are not UTF-8 as escapes, but a command needs the bytes themselves.
    real_paths = {storable(entry.path): entry.path for entry in inventory if not entry.path.isascii()}
    lost = {(at.shard, at.record) for finding in report.findings if _is_damage(finding) for at in finding.examples}
    found = []
    for (severity, code), members in itertools.groupby(
        enumerate(report.findings), lambda numbered: (numbered[1].severity, numbered[1].code)
    ):
        alike = list(members)
        cards = [
            _card(number, finding, report.root, real_paths, lost) for number, finding in alike[:MAX_FINDINGS_A_CODE]
        ]
        found.append(FindingSection(severity, code, paragraphs(check_for(code))[:-2], cards, len(alike)))
    return found


def _is_damage(finding: Finding) -> bool:
    check = check_for(finding.code)
    return issubclass(check, FaultCheck) and not _LOSE_RECORDS.isdisjoint(check.faults)


def _card(number: int, finding: Finding, root: str, real_paths: dict[str, str], lost: set[tuple[str, int]]) -> Card:
    features, damage, command = features_of(finding), None, None
    for example in finding.examples[:1]:
        record = example.record
        if _is_damage(finding):
            damage = f"Record {record:,}, at byte {example.offset:,} of {shown(example.shard.removeprefix(root))}."
            record -= 1
        if record >= 0 and (example.shard, record) not in lost:
            command = f"shardwise head {shell_word(real_paths.get(example.shard, example.shard))} --record {record}"
    return Card(
        number,
        [shown(feature.name) for feature in features[:_MAX_NAMES]],
        max(len(features) - _MAX_NAMES, 0),
        shown(finding.message, _MAX_MESSAGE),
        list(_fix_parts(finding.fix)),
        finding.shard_count,
        len(finding.shards),
        finding.count // 2 if finding.code == ConflictingLabels.code else finding.count,
        damage,
        command,
    )


def _fix_parts(fix: str) -> Iterator[FixPart]:
    """Each command is a part of its own, since they are alternatives or steps, and are copied one at a time."""
    for is_code, run in itertools.groupby(fix.split("\n")[:200], lambda line: line.startswith("  ")):
        lines = [shown(line.removeprefix("  "), _MAX_CODE if is_code else _MAX_MESSAGE) for line in run]
        are_commands = is_code and all(line.startswith("shardwise ") for line in lines)
        yield from (FixPart(text, is_code) for text in (lines if are_commands else ["\n".join(lines)]))
