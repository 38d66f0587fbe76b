"""Loads a job, with as little of Beam as it needs. Importing all of Beam takes longer than many an audit."""

import gc
from typing import TYPE_CHECKING, Any

import click

from shardwise import beam_internals, pipelines

if TYPE_CHECKING:
    from shardwise.config import Config

OWNS_PROCESS = "shardwise.owns_process"  # A key of click's `meta`. False if the command runs inside another program.


def load_job(name: str, config: "Config") -> Any:
    """That function of `shardwise.pipelines`."""
    if not click.get_current_context().meta[OWNS_PROCESS] or config.runner != "direct":
        return getattr(pipelines, name)
    gc.disable()  # What is imported stays, so no collection need look at it.
    try:
        if needs_core_only(config):
            beam_internals.import_core_only()
        job = getattr(pipelines, name)
        beam_internals.skip_repeated_work()
        return job
    finally:
        gc.freeze()
        gc.enable()


def needs_core_only(config: "Config") -> bool:
    is_local = config.runner == "direct" and not config.beam_args and "://" not in repr(config)
    loads_tensorflow = config.has_schema or config.spec or config.decode or config.statistics.stock_tfdv
    return is_local and not loads_tensorflow
