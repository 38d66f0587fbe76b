"""What a shard that is a table needs, beside its bytes, to become records."""

import datetime
from typing import Literal, NamedTuple, TypeAlias

from shardwise.config.rewriting import NormalizeSettings

TableFormat = Literal["parquet"]
PartitionValues: TypeAlias = tuple[tuple[str, int | datetime.date | bytes | None], ...]


class TableFile(NamedTuple):
    format: TableFormat
    rules: NormalizeSettings  # What may be lost in making records of it.
    partition: PartitionValues = ()  # The columns whose values are in its folders' names.
    is_compared: bool = False  # Whether its records are only to be compared, and not written.
