"""Validates `--history` before an audit reads or removes anything."""

from shardwise.config import Config
from shardwise.errors import ShardwiseError
from shardwise.history.store import open_history
from shardwise.history.vanishing import refuse_if_vanished
from shardwise.inputs import Listing
from shardwise.pipelines.job import check_writable
from shardwise.pipelines.runners.runner import Runner


def with_checked_history(listing: Listing, out: str, runner: Runner) -> Config:
    """The runner's config with the night's date fixed, so that a job that runs past midnight keeps it."""
    config = runner.config
    if not config.history:
        if config.as_of:
            raise ShardwiseError("--as-of dates a night in a history. Add --history DIR.")
        return config
    history = open_history(config.history, config.as_of)
    if listing.would_list(f"{history.folder}/nights/{history.date}.night"):
        raise ShardwiseError(
            f"--history {config.history} is inside the input, so it would be read as data. Choose another."
        )
    refuse_if_vanished(history, out, config.baseline)
    runner.preflight([history.folder])
    check_writable(history.folder)
    return config.model_copy(update={"as_of": history.date})
