"""shardwise diff"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from shardwise.pipelines.cli.help import Command
from shardwise.pipelines.cli.options import configure, runner_options, setting_options
from shardwise.pipelines.cli.starting import load_job
from shardwise.wording import counted, listed, printable

if TYPE_CHECKING:
    from shardwise.outputs.stored.difference import Difference

_MAX_EXAMPLES = 5


@click.command(cls=Command, short_help="Say whether two datasets hold the same records.")
@click.argument("old")
@click.argument("new")
@setting_options
@runner_options
@click.option("--skip-damaged", "rewrite__skip_damaged", is_flag=True, default=None, help="Compare the sound records.")
@click.option("--scratch", metavar="DIR", help="A folder that the workers share. Default: a temporary folder.")
def diff(old: str, new: str, **flags: Any) -> int:
    """Say whether OLD and NEW hold the same records, in any order and encoding. Exit 0 if so, and 1 if not.

    Each is a file, a folder, a glob or name@N. Whatever follows `--` is passed to Beam.
    """
    from shardwise.pipelines.cli.console import progress_bar, show

    config, _ = configure(flags | {"inputs": (old, new)})
    with progress_bar("Comparing") as on_progress:
        found = load_job("diff", config)(old, new, config, on_progress=on_progress)
    show("".join(f"{printable(line)}\n" for line in _lines(found)))
    return int(not found.is_same)


def _lines(found: "Difference") -> Iterator[str]:
    sides = {"OLD": found.old, "NEW": found.new}
    yield from (
        f"Skipped {counted(side.damage, 'damaged place')} in {name}." for name, side in sides.items() if side.damage
    )
    if found.is_same:
        yield f"Both hold the same {counted(found.old.records, 'record')}."
        return
    for name, side in sides.items():
        yield f"Only in {name}: {side.only:,} of {counted(side.records, 'record')}"
        yield from (f"  {each.shard}, record {each.record}" for each in side.examples[:_MAX_EXAMPLES])
    edited, surplus = min(found.old.only, found.new.only), found.old.only - found.new.only
    if surplus:
        rest = f"the other {edited:,} taken to be edited" if edited else "none was edited"
        were = "was" if abs(surplus) == 1 else "were"
        yield f"{counted(abs(surplus), 'record')} {were} {'removed' if surplus > 0 else 'added'}, and {rest}."
    if names := [*found.features, *(f"{name} (feature list)" for name in found.feature_lists)]:
        sample = f", in a sample of {found.sampled:,} edited records" if found.sampled else ""
        yield f"Features that differ{sample}: {listed(names, most=30)}"
    elif edited:
        yield "No single feature differs. Values have moved between records, or the records are not Examples."
