"""Validates `--history` before an audit reads or removes anything."""

from functools import partial

from shardwise.config import Config
from shardwise.drift.history.deletion import refuse_if_deleted
from shardwise.drift.history.store import open_history
from shardwise.errors import ShardwiseError
from shardwise.inputs import Inputs, Listing, find_shards
from shardwise.outputs.stored.baseline import find_baseline
from shardwise.pipelines.job import check_writable
from shardwise.pipelines.runners.runner import Runner
from shardwise.records.columns import FeatureId, Kind
from shardwise.summary.feature import SplitSummary
from shardwise.summary.tables import with_table_schema


def find_shards_as_before(inputs: Inputs, config: Config) -> Listing:
    """As `find_records`, but splits and the kinds of a table's columns stay as the history or the baseline has them."""
    listing = _with_earlier_splits(inputs, config)
    return with_table_schema(listing, config, "read", partial(_earlier_kinds, config), config.state)


def _earlier_kinds(config: Config) -> dict[FeatureId, Kind]:
    """A night on which every price is whole has not changed its schema. A night that failed teaches nothing."""
    summaries: list[SplitSummary] = []
    if config.baseline and (baseline := find_baseline(config.baseline, config.allow_missing_baseline)):
        summaries += baseline.summaries.values()
    kinds = {feature: each.kinds[0] for split in summaries for feature, each in split.features.items() if each.kinds}
    for night in open_history(config.history, config.as_of).earlier.nights if config.history else ():
        changed = set() if night.accepted else {subject.feature for subject in night.changed}
        features = (item for split in night.splits.values() for item in split.features.items())
        kinds |= {feature: each.kinds[0] for feature, each in features if each.kinds and feature not in changed}
    return kinds


def _with_earlier_splits(inputs: Inputs, config: Config) -> Listing:
    """A lone train/ stays a split if the history or the baseline has one of that name."""
    listing = find_shards(inputs, find_splits=config.find_splits)
    hints = listing.split_hints
    if config.find_splits is not None or hints.found or not hints.likely:
        return listing
    known = set(open_history(config.history, config.as_of).latest_splits if config.history else ())
    if config.baseline and (baseline := find_baseline(config.baseline, config.allow_missing_baseline)):
        known.update(baseline.report.splits)
    return find_shards(inputs, find_splits=True) if known.issuperset(hints.likely) else listing


def with_checked_history(listing: Listing, out: str, runner: Runner) -> Config:
    """The runner's config with the night's date fixed, so that a job that runs past midnight keeps it."""
    config = runner.config
    if not config.history:
        if config.as_of:
            raise ShardwiseError("--as-of dates a night in a history. Add --history DIR.")
        if config.replace_night:
            raise ShardwiseError("--replace-night replaces a night in a history. Add --history DIR.")
        return config
    history = open_history(config.history, config.as_of)
    if listing.would_list(f"{history.folder}/nights/{history.date}.night"):
        raise ShardwiseError(
            f"--history {config.history} is inside the input, so it would be read as data. Choose another."
        )
    refuse_if_deleted(history, out, config.baseline)
    runner.preflight([history.folder])
    check_writable(history.folder)
    return config.model_copy(update={"as_of": history.date})
