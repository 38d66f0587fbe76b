"""Every check, in the order of the reference."""

from typing import Any

from shardwise.checks.check import Check
from shardwise.checks.comparisons.conflicting_labels import ConflictingLabels
from shardwise.checks.comparisons.drift import Drift
from shardwise.checks.comparisons.duplicate_records import DuplicateRecords
from shardwise.checks.comparisons.repeated_delivery import RepeatedDelivery
from shardwise.checks.comparisons.schema_change import SchemaChange
from shardwise.checks.comparisons.shard_outlier import ShardOutlier
from shardwise.checks.comparisons.split_leakage import SplitLeakage
from shardwise.checks.comparisons.split_skew import SplitSkew
from shardwise.checks.comparisons.volume_change import VolumeChange
from shardwise.checks.contracts.rule_violation import RuleViolation
from shardwise.checks.contracts.schema_violation import SchemaViolation
from shardwise.checks.contracts.spec_mismatch import SpecMismatch
from shardwise.checks.features.content_conflict import ContentConflict
from shardwise.checks.features.ids_in_names import IdsInNames
from shardwise.checks.features.invalid_name import InvalidName
from shardwise.checks.features.length_conflict import LengthConflict
from shardwise.checks.features.length_outlier import LengthOutlier
from shardwise.checks.features.missing_encoding import MissingEncoding
from shardwise.checks.features.non_finite import NonFinite
from shardwise.checks.features.presence_conflict import PresenceConflict
from shardwise.checks.features.ragged_mismatch import RaggedMismatch
from shardwise.checks.features.renamed_feature import RenamedFeature
from shardwise.checks.features.stray_text import StrayText
from shardwise.checks.features.type_conflict import TypeConflict
from shardwise.checks.features.untyped_feature import UntypedFeature
from shardwise.checks.files.corrupt_record import CorruptRecord
from shardwise.checks.files.empty_shard import EmptyShard
from shardwise.checks.files.foreign_compression import ForeignCompression
from shardwise.checks.files.index_mismatch import IndexMismatch
from shardwise.checks.files.limit_exceeded import LimitExceeded
from shardwise.checks.files.manifest_mismatch import ManifestMismatch
from shardwise.checks.files.missing_shard import MissingShard
from shardwise.checks.files.mixed_compression import MixedCompression
from shardwise.checks.files.not_example import NotExample
from shardwise.checks.files.not_tfrecord import NotTfrecord
from shardwise.checks.files.pooled_splits import PooledSplits
from shardwise.checks.files.record_type_conflict import RecordTypeConflict
from shardwise.checks.files.truncated_shard import TruncatedShard
from shardwise.checks.files.uneven_shards import UnevenShards
from shardwise.checks.files.unparsable_record import UnparsableRecord
from shardwise.checks.files.unreadable_shard import UnreadableShard
from shardwise.checks.values.blank_value import BlankValue
from shardwise.checks.values.constant_feature import ConstantFeature
from shardwise.checks.values.content.content_mismatch import ContentMismatch
from shardwise.checks.values.content.content_outlier import ContentOutlier
from shardwise.checks.values.content.undecodable_content import UndecodableContent
from shardwise.checks.values.degenerate_record import DegenerateRecord
from shardwise.checks.values.group_leakage import GroupLeakage
from shardwise.checks.values.invalid_box import InvalidBox
from shardwise.checks.values.label_leakage import LabelLeakage
from shardwise.checks.values.label_mismatch import LabelMismatch
from shardwise.checks.values.list_mismatch import ListMismatch
from shardwise.checks.values.missing_class import MissingClass
from shardwise.checks.values.padding_mismatch import PaddingMismatch
from shardwise.checks.values.personal_data import PersonalData
from shardwise.checks.values.rare_spelling import RareSpelling
from shardwise.checks.values.unshuffled import Unshuffled
from shardwise.errors import ShardwiseError
from shardwise.wording import suggestion

CHECKS: tuple[type[Check[Any, Any]], ...] = (
    TypeConflict,
    StrayText,
    LengthConflict,
    PresenceConflict,
    LengthOutlier,
    MissingEncoding,
    RenamedFeature,
    UntypedFeature,
    NonFinite,
    InvalidName,
    IdsInNames,
    ContentConflict,
    UndecodableContent,
    ContentMismatch,
    ContentOutlier,
    RaggedMismatch,
    ListMismatch,
    InvalidBox,
    LabelMismatch,
    DegenerateRecord,
    PaddingMismatch,
    BlankValue,
    ConstantFeature,
    RareSpelling,
    PersonalData,
    Unshuffled,
    SchemaViolation,
    SpecMismatch,
    RuleViolation,
    RecordTypeConflict,
    IndexMismatch,  # Before the checks whose fixes would compress the shards, which an index rules out.
    CorruptRecord,
    TruncatedShard,
    UnreadableShard,
    NotTfrecord,
    ForeignCompression,
    NotExample,
    UnparsableRecord,
    MissingShard,
    ManifestMismatch,
    EmptyShard,
    MixedCompression,
    UnevenShards,
    PooledSplits,
    LimitExceeded,
    SchemaChange,
    VolumeChange,
    RepeatedDelivery,
    Drift,
    SplitSkew,
    ShardOutlier,
    DuplicateRecords,
    SplitLeakage,
    GroupLeakage,
    LabelLeakage,
    MissingClass,
    ConflictingLabels,
)


def check_for(code: str) -> type[Check[Any, Any]]:
    by_code = {check.code: check for check in CHECKS}
    if code not in by_code:
        raise ShardwiseError(f"{code!r} is not a finding code. {suggestion(code, by_code)}")
    return by_code[code]
