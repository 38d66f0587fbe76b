"""Reads back the schema and the statistics that a job wrote."""

import os

from google.protobuf.message import DecodeError
from tensorflow_metadata.proto.v0 import schema_pb2, statistics_pb2

from shardwise import storage
from shardwise.errors import ShardwiseError
from shardwise.outputs.stored.report import load_report
from shardwise.summary.schemas.curated import read_schema
from shardwise.wording import listed, suggestion


def load_schema(path: str | os.PathLike[str]) -> schema_pb2.Schema:
    """The schema in the output folder of an audit or of `normalize`, or in a text or binary file."""
    given = storage.absolute(path)
    files, inner = storage.at(given), f"{given}/schema/schema.pbtxt"
    if any(files.walk(given)):
        if not files.stat(inner):
            raise ShardwiseError(f"{os.fspath(path)} has no schema/schema.pbtxt. Give the output folder of an audit.")
        return read_schema(inner)
    return read_schema(os.fspath(path))


def load_statistics(
    folder: str | os.PathLike[str], split: str | None = None
) -> statistics_pb2.DatasetFeatureStatisticsList:
    """One split's statistics from the finished audit in this folder. `split` is optional if there is only one."""
    splits = load_report(folder).splits
    if split is None:
        if len(splits) != 1:
            raise ShardwiseError(f"The audit has the splits {listed(list(splits), most=30)}. Name one with `split=`.")
        split = min(splits)
    if split not in splits:
        raise ShardwiseError(f"The audit has no split {split!r}. {suggestion(split, splits)}")
    found = read_statistics(storage.absolute(folder), split, splits[split].records, "audit")
    if found is None:
        raise ShardwiseError(f"The audit has no statistics for {split}. Was it run with --no-statistics?")
    return found


def read_statistics(
    folder: str, split: str, records: int, role: str
) -> statistics_pb2.DatasetFeatureStatisticsList | None:
    """None if there is no such file. `records` is the report's count, and `role` what an error calls the audit."""
    path = f"{folder}/statistics/Split-{split}/FeatureStats.pb"
    if not storage.at(path).stat(path):
        return None
    damaged = ShardwiseError(f"The {role}'s {path} is damaged. Restore it, or use another audit.")
    try:
        found = statistics_pb2.DatasetFeatureStatisticsList.FromString(storage.read_given(path, f"{role}'s"))
    except DecodeError:
        raise damaged from None
    if not found.datasets or found.datasets[0].num_examples != records:  # An empty file parses.
        raise damaged
    return found
