"""Distinguishes a deleted history from a new one, using the reports of earlier audits."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from shardwise import storage
from shardwise.drift.history.store import History
from shardwise.errors import ShardwiseError
from shardwise.outputs.stored.report import load_report
from shardwise.wording import storable

_NEIGHBOURS = 5


def refuse_if_deleted(history: History, out: str, baseline: str | None) -> None:
    """Raises ShardwiseError if the history is empty, although an audit in or beside `out` recorded a night in it."""
    for folder in filter(None, [out, baseline, *_beside(out)] if history.is_empty else []):
        try:
            used = load_report(folder).history
        except ShardwiseError:
            continue
        if used and used.folder == storable(history.folder) and (used.nights or used.date != history.date):
            raise ShardwiseError(
                f"The history {history.given} has no nights, but the audit in {folder} recorded {used.date} there."
                " Restore the history, or to start again, give it another folder."
            )


def _beside(out: str) -> Iterator[str]:
    """The latest audits in the same local folder. Listing a store's would take a request for every thousand files."""
    if not storage.is_remote(out):
        with suppress(OSError):
            reports = sorted(Path(out).parent.glob("*/report.json"), key=lambda path: path.stat().st_mtime)
            yield from (str(path.parent) for path in reports[-_NEIGHBOURS:])
