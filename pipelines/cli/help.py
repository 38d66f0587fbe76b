"""How `--help` is laid out: the everyday commands and flags first, and the clouds' flags last."""

from collections.abc import Sequence
from typing import Any

import click

_EVERYDAY = "Options"
_SECTIONS = {
    "What to keep": ["--reject", "--where", "--keep", "--sample"],
    "Shards": ["--shards", "--shard-size", "--shuffle", "--seed", "--compression", "--layout", "--index"],
    "Splits and copies": ["--split", "--split-key", "--stratify", "--dedupe"],
    "Checks": [
        *("--schema", "--spec", "--rule", "--decode", "--label-map"),
        *("--label", "--group", "--duplicates", "--near-duplicates"),
    ],
    "Earlier audits": ["--history", "--as-of", "--replace-night", "--state", "--baseline", "--allow-missing-baseline"],
    "Inputs": ["--input", "--find-splits", "--skip-damaged", "--any-message", "--descriptor-set", "--message"],
    "Outputs": ["--rejects", "--junit", "--samples", "--statistics", "--stock-tfdv", "--variable-length"],
    "Running": ["--workers", "--scratch", "--verbose"],
    "Clusters and clouds": [
        *("--runner", "--flink-master", "--project", "--region", "--temp-location", "--image", "--wait"),
        *("--requester-pays", "--billing-project"),
    ],
}


class Command(click.Command):
    """A command whose help lists its flags in sections. The first has `everyday`, and any flag without a section."""

    def __init__(self, *arguments: Any, everyday: Sequence[str] = (), **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.everyday = everyday

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        left = {each.opts[0]: row for each in options if (row := each.get_help_record(ctx))}
        sections = {
            title: [left.pop(flag) for flag in flags if flag in left]
            for title, flags in {_EVERYDAY: self.everyday, **_SECTIONS}.items()
        }
        sections[_EVERYDAY] += left.values()
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


class Group(click.Group):
    """A group whose help lists its commands in the order given, and not by name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)
