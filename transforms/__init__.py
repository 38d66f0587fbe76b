"""Each stage of Shardwise's pipelines, as a PTransform for your own pipelines. The logic is in plain functions."""

from shardwise.transforms.audit_records import AuditRecords
from shardwise.transforms.check import CheckShards
from shardwise.transforms.duplicates import FindDuplicates
from shardwise.transforms.plan import PlanNormalization
from shardwise.transforms.profile import MergeProfiles, ProfileShards
from shardwise.transforms.read import ReadShards
from shardwise.transforms.rewrite import RewriteShards
from shardwise.transforms.schema import InferSchema
from shardwise.transforms.statistics import ComputeStatistics
from shardwise.transforms.write_audit import WriteAudit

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
