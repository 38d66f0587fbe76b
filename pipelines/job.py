"""What every job does around its graph."""

import os
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.meter import Meter, OnProgress
from shardwise.storage.workspace import Workspace
from shardwise.transforms.progress import listening

if TYPE_CHECKING:
    from shardwise.pipelines.runners.runner import Runner


def check_writable(folder: str) -> None:
    """Makes no folder: for a new local one it tries the nearest parent that exists."""
    existing = folder
    while os.path.isabs(existing) and not os.path.lexists(existing):
        existing = os.path.dirname(existing)
    probe = f"{existing}/.shardwise-{uuid.uuid4().hex}"
    with _writing_to(folder):
        storage.write(probe, b"probe")
        storage.at(probe).delete([probe])


@contextmanager
def claimed(folder: Workspace, runner: "Runner") -> Iterator[None]:
    """Keeps other runs out of the folder for as long as the runner's job lasts."""
    with ExitStack() as held:
        with _writing_to(folder.path):
            held.enter_context(folder.claimed(runner.outlives_launcher, lambda: runner.has_job_running))
        yield


@contextmanager
def _writing_to(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        reason = "a file is in the way" if isinstance(error, FileExistsError | NotADirectoryError) else error.strerror
        raise ShardwiseError(f"Cannot write to {folder}: {reason or error}.") from None


@contextmanager
def running(total: int, on_progress: OnProgress | None) -> Iterator[None]:
    """Reports progress towards `total` bytes, and turns a step's failure to write into a plain message."""
    try:
        with listening(Meter(total, on_progress).advance):
            yield
    except Exception as error:
        # Beam wraps what a step raises, so the error as it was raised is the last of its type in the chain.
        for cause in reversed(list(_chain(error))):
            if isinstance(cause, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            if isinstance(cause, ShardwiseError):
                raise ShardwiseError(str(cause)) from None
            if isinstance(cause, OSError) and cause.strerror and cause.filename:
                raise ShardwiseError(f"{cause.filename}: {cause.strerror}.") from error
        raise


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
