"""One run's scratch files and locks, in the hidden `.shardwise/` of its output folder."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from shardwise import storage
from shardwise.errors import ShardwiseError, StoreOutage
from shardwise.storage import journal
from shardwise.storage.locks import Holder, Lock, Rival

_RUN_LOCK = "folder.run-lock"
_COMMIT_LOCK = ".commit-lock"


@dataclass(frozen=True)
class Workspace:
    """The run lock refuses a second job at its start.

    The commit lock keeps the output consistent: it also blocks a second copy of one job's last step, and users' own
    pipelines, which take no run lock.
    """

    path: str  # The output folder.
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def scratch(self) -> str:
        return f"{self._hidden}/{self.run}"

    @property
    def _hidden(self) -> str:
        return f"{self.path}/.shardwise"

    @contextmanager
    def claimed(self, is_detached: bool, has_job_running: Callable[[], bool]) -> Iterator[None]:
        """Hold the folder for a job, clear up after dead runs, and afterwards after this one.

        Raises ShardwiseError if another run is writing there. A detached job that is still running keeps the folder.
        """
        lock = Lock(self._hidden, f"{self.run}/{_RUN_LOCK}", is_detached)
        is_taken = False
        try:
            if rival := lock.take():
                raise ShardwiseError(_refusal(self.path, rival))
            is_taken = True
            with self.committing():
                self.clear_scratch()
            yield
        finally:
            if has_job_running():
                lock.leave()
            else:
                self._release(lock, is_taken)

    @contextmanager
    def committing(self) -> Iterator[Lock]:
        """Wait until nothing else is changing the output, and finish or undo any change that was cut short."""
        lock = Lock(self._hidden, f"{self.run}/{uuid.uuid4().hex}{_COMMIT_LOCK}")
        try:
            while lock.take():
                pass
            journal.recover(self.path)
            yield lock
        finally:
            lock.release()
            self._prune()

    def finish(self) -> None:
        """For a job's last step, once its output is whole. Leftovers do not fail it: the next run clears them."""
        with suppress(OSError, StoreOutage):
            self.clear_scratch()
            holder = Holder.read(f"{self.scratch}/{_RUN_LOCK}")
            if holder and holder.is_detached:
                storage.at(self.path).delete([f"{self.scratch}/{_RUN_LOCK}"])

    def clear_scratch(self) -> None:
        """Remove this run's scratch files, and those of runs that have no lock. The caller is `committing`."""
        files = storage.at(self.path)
        paths = [file.path for file in files.walk(self._hidden)]
        others = {path.removesuffix(_RUN_LOCK) for path in paths if path.endswith(_RUN_LOCK)} - {f"{self.scratch}/"}
        if files.stat(f"{self.path}/{journal.JOURNAL}"):  # Some other run's files may be all that is left of an output.
            paths = [path for path in paths if path.startswith(f"{self.scratch}/")]
        files.delete(
            [
                path
                for path in paths
                if not path.startswith(tuple(others)) and not path.endswith((_RUN_LOCK, _COMMIT_LOCK))
            ]
        )

    def _is_cut_off(self) -> bool:
        """Clearing up is then left to the next run, since each of its requests would be slow to fail."""
        try:
            with suppress(OSError):
                storage.at(self.path).stat(f"{self.scratch}/{_RUN_LOCK}")
        except StoreOutage:
            return True
        return False

    def _release(self, lock: Lock, is_taken: bool) -> None:
        is_cut_off = False
        try:
            is_cut_off = self._is_cut_off()
            # After an interrupt this waits for a commit that a worker has begun. One that begins later finds no drafts.
            if is_taken and not is_cut_off:
                # What went wrong first is what the user should hear of.
                with suppress(OSError, StoreOutage), self.committing():
                    self.clear_scratch()
        finally:
            if is_cut_off:
                lock.leave()
            else:
                lock.release()
                self._prune()

    def _prune(self) -> None:
        """Not while another run has files there, since it may have just made a folder to write in."""
        files = storage.at(self.path)
        with suppress(OSError, StoreOutage):
            files.prune(self.scratch if any(files.walk(self._hidden)) else self._hidden)


def _refusal(folder: str, rival: Rival) -> str:
    holder = rival.holder
    who = "a cloud job" if holder.is_detached else f"process {holder.pid} on {holder.host or 'another machine'}"
    expires = f"its lock expires within {rival.expiry_seconds / 60:.0f} minutes, or " if rival.expiry_seconds else ""
    return (
        f"Another run is writing to {folder} ({who}). Wait for it, or choose another --out."
        f" If it has died, {expires}you can remove {rival.path}."
    )
