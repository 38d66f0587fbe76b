"""Each stage of Shardwise's pipelines, as a PTransform for your own pipelines. The logic is in plain functions."""

from importlib import import_module
from typing import TYPE_CHECKING

from shardwise.transforms.check import CheckShards
from shardwise.transforms.duplicates import FindDuplicates
from shardwise.transforms.profile import MergeProfiles, ProfileShards
from shardwise.transforms.read import ReadShards
from shardwise.transforms.schema import InferSchema
from shardwise.transforms.statistics import ComputeStatistics
from shardwise.transforms.write_audit import WriteAudit

if TYPE_CHECKING:
    from shardwise.transforms.audit_records import AuditRecords
    from shardwise.transforms.plan import PlanNormalization
    from shardwise.transforms.rewrite import RewriteShards

# These are imported on first use, which an audit of files never comes to.
_MODULES = {"AuditRecords": "audit_records", "PlanNormalization": "plan", "RewriteShards": "rewrite"}

__all__ = [
    "AuditRecords",
    "CheckShards",
    "ComputeStatistics",
    "FindDuplicates",
    "InferSchema",
    "MergeProfiles",
    "PlanNormalization",
    "ProfileShards",
    "ReadShards",
    "RewriteShards",
    "WriteAudit",
]


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
