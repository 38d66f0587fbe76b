"""Audit, understand and rewrite TFRecord datasets.

The public interface is the names here, in `shardwise.pipelines` and in `shardwise.transforms`. They are imported on
first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from shardwise.config import Config as Config
    from shardwise.config import load_config as load_config
    from shardwise.drift.history.store import accept as accept
    from shardwise.errors import ShardwiseError as ShardwiseError
    from shardwise.inputs import Listing as Listing
    from shardwise.inputs import find_shards as find_shards
    from shardwise.outputs.stored.finding import Finding as Finding
    from shardwise.outputs.stored.manifest import Manifest as Manifest
    from shardwise.outputs.stored.manifest import load_manifest as load_manifest
    from shardwise.outputs.stored.protos import load_schema as load_schema
    from shardwise.outputs.stored.protos import load_statistics as load_statistics
    from shardwise.outputs.stored.report import Report as Report
    from shardwise.outputs.stored.report import load_report as load_report
    from shardwise.reading.table import read as read
    from shardwise.records.batch import Batch as Batch

_HOMES = {
    "Batch": "records.batch",
    "Config": "config",
    "Finding": "outputs.stored.finding",
    "Listing": "inputs",
    "Manifest": "outputs.stored.manifest",
    "Report": "outputs.stored.report",
    "ShardwiseError": "errors",
    "accept": "drift.history.store",
    "find_shards": "inputs",
    "load_config": "config",
    "load_manifest": "outputs.stored.manifest",
    "load_report": "outputs.stored.report",
    "load_schema": "outputs.stored.protos",
    "load_statistics": "outputs.stored.protos",
    "read": "reading.table",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
