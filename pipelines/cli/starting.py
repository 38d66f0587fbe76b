"""Loads a job, with as little of Beam as it needs. Importing all of Beam takes longer than many an audit."""

import gc
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from shardwise.config import Config

OWNS_PROCESS = "shardwise.owns_process"  # A key of click's `meta`. False if the command runs inside another program.


def prepare_beam(config: "Config") -> None:
    """Call it before the job is imported."""
    from shardwise.beam_internals import import_core_only, skip_repeated_work

    if not click.get_current_context().meta[OWNS_PROCESS] or config.runner != "direct":
        return
    if needs_core_only(config):
        import_core_only()
    skip_repeated_work()
    gc.freeze()  # What was imported stays, so no collection need look at it.


def needs_core_only(config: "Config") -> bool:
    is_local = config.runner == "direct" and not config.beam_args and "://" not in repr(config)
    loads_tensorflow = config.has_schema or config.spec or config.decode or config.statistics.stock_tfdv
    return is_local and not loads_tensorflow
