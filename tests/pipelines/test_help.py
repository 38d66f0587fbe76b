"""What a newcomer reads first: `--help`, and the start and end of an audit's output."""

import re

import click
import pytest
from rich.console import Console

from shardwise import load_report
from shardwise.outputs.report.terminal import print_report
from shardwise.pipelines import cli
from tests.support.records import example, write_shards
from tests.support.running import shardwise


def sections(command):
    found = re.findall(r"^([A-Z][\w ]+):\n((?:  .*\n)+)", shardwise(command, "--help").out, re.MULTILINE)
    return {title: re.findall(r"^  (-[\w-]+)", rows, re.MULTILINE) for title, rows in found}


@pytest.mark.parametrize("command", sorted(cli.shardwise.commands))
def test_help_has_each_flag_once_with_the_everyday_ones_first_and_the_clouds_last(command):
    flags = [each.opts[0] for each in cli.shardwise.commands[command].params if isinstance(each, click.Option)]
    found = sections(command)
    assert sorted(flag for some in found.values() for flag in some) == sorted([*flags, "-h"])
    first, *_, last = [*found.values()] * 2
    assert len(first) <= 8
    assert ("--out" in first) == ("--out" in flags)
    assert {"--runner", "--region", "--requester-pays"} & {*flags} <= {*last}


def test_an_audit_starts_with_the_verdict_and_ends_with_what_to_do(tmp_path):
    write_shards(tmp_path / "data", [example(size=1), example(size=2)], [example(size=3.0)])
    lines = shardwise("audit", tmp_path / "data", "--out", tmp_path / "audit").out.splitlines()
    assert lines[0] == "Found 1 error: type-conflict."
    assert lines[-4].startswith("Not checked: ")
    assert lines[-2].startswith(f"  shardwise normalize --config {tmp_path}/audit/fix.yaml")
    assert lines[-1] == f"Found 1 error. The full report is in {tmp_path}/audit/report.html"

    report = load_report(tmp_path / "audit").model_copy(
        update={"notes": ["To see them all, run `shardwise head data`."]}
    )
    narrow = Console(width=36)
    with narrow.capture() as captured:
        print_report(narrow, report, "audit")
    assert "To see them all, run\n  `shardwise head data`.\n" in captured.get()
