"""Tables such as Delta Lake's, in which only a log says which of the files and rows are live."""

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.inputs.partitions import PARTITION_FOLDER
from shardwise.inputs.sources import Source
from shardwise.wording import printable

# The folder beside the data, and what the path of a file in it ends with.
_LOGS = {
    "a Delta Lake table": ("_delta_log", ".+"),
    "an Iceberg table": ("metadata", r"[^/]*\.metadata\.json(\.gz)?"),
    "a Hudi table": (".hoodie", ".+"),
    "the output of a Spark stream": ("_spark_metadata", ".+"),
}
_PATTERNS = {name: re.compile(rf"(.*)/{re.escape(log)}/{end}", re.DOTALL) for name, (log, end) in _LOGS.items()}


def refuse_logged_tables(sources: Collection[Source], tables: Collection[str]) -> None:
    """Raises ShardwiseError if one of the `tables` is a file of such a table, whose log may be above the inputs."""
    listed = (file.path for source in sources for file in source.files)
    for path in (*listed, *_logs_above(sources, tables)):
        for name, pattern in _PATTERNS.items():
            if (match := pattern.fullmatch(path)) and any(table.startswith(f"{match[1]}/") for table in tables):
                raise ShardwiseError(
                    f"{printable(match[1])} is {name}. Its files may hold deleted and replaced rows, and Shardwise"
                    " does not read the log that says which. Export the table to plain Parquet with the engine that"
                    " wrote it, and give that instead."
                )


def _logs_above(sources: Collection[Source], tables: Collection[str]) -> Iterator[str]:
    """A file of each log that the inputs' own listing would not have shown."""
    walked = tuple(f"{source.folder}/" for source in sources if source.pattern == "**")
    children: dict[str, set[str]] = {}
    for folder in {posixpath.dirname(table) for table in tables}:
        child = ""
        while re.search(r"[^/:]$", folder):
            children.setdefault(folder, set()).add(child)
            folder, child = posixpath.split(folder)
    for folder, names in sorted(children.items()):
        # A table may have thousands of partitions, and its log is in none of them.
        if PARTITION_FOLDER.fullmatch(posixpath.basename(folder)) or f"{folder}/".startswith(walked):
            continue
        for name, (log, _) in _LOGS.items():
            if log != "metadata" or "data" in names:
                with suppress(OSError):  # An access policy may cover only the input itself.
                    paths = (file.path for file in storage.at(folder).walk(f"{folder}/{log}"))
                    yield from islice(filter(_PATTERNS[name].fullmatch, paths), 1)
