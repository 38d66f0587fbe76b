"""The keys that say how to reach a cluster. docs/runners.md describes them for users."""

from typing import Self

from pydantic import model_validator

from shardwise.config.section import Section


class DataflowSettings(Section):
    """Where a Dataflow job runs, and as whom. Without an `image`, Shardwise ships itself to the stock workers."""

    project: str | None = None
    region: str | None = None
    temp_location: str | None = None
    image: str | None = None
    service_account: str | None = None


class FlinkSettings(Section):
    """Without a `master`, Flink runs embedded. A cluster starts Python from a `worker_pool` or from an `image`."""

    master: str | None = None
    worker_pool: str | None = None
    image: str | None = None
    job_server_jar: str | None = None

    @model_validator(mode="after")
    def _has_one_source_of_workers(self) -> Self:
        if self.worker_pool and self.image:
            raise ValueError("give worker_pool or image, not both")
        return self
