"""All that differs between runners, as one value, so that no transform asks which runner it is on."""

from dataclasses import dataclass

from shardwise import storage
from shardwise.config.settings import Config
from shardwise.cores import available_cores

_CLOUD_WORKERS = 100  # The number of workers to plan for when the service chooses the real number.


@dataclass(frozen=True)
class Execution:
    """A scratch folder is None where the runner itself can be left to hold the data."""

    workers: int
    group_scratch: str | None = None  # For the bulk of a GroupByKey.
    collection_scratch: str | None = None  # For the bulk of a collection that several steps read.
    value_scratch: str | None = None  # For one shuffled value of megabytes, such as a merged profile.

    @staticmethod
    def of(config: Config, scratch: str | None = None) -> "Execution":
        """The local runner holds its collections in memory, and Flink needs each grouped value to fit a sort buffer."""
        if config.runner == "dataflow":
            return Execution(config.workers or _CLOUD_WORKERS)
        # A collection is read back a value at a time, which would be too slow from an object store.
        is_local = config.runner == "direct" and scratch and not storage.is_remote(scratch)
        workers = config.workers or available_cores()
        return Execution(workers, scratch, scratch if is_local else None, scratch if config.runner == "flink" else None)
