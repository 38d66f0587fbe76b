"""What fix.yaml may do to records that break a schema or a spec, which may itself be what is wrong."""

from shardwise.checks.context import Context
from shardwise.checks.features.renamed_feature import folded
from shardwise.checks.fixes import Edit
from shardwise.records.columns import FeatureId, Kind
from shardwise.summary.schemas.resolution import is_lossless
from shardwise.wording import storable

OTHER_KIND = "their kind may be the right one"


def cast_to(kind: Kind, feature: FeatureId, context: Context) -> tuple[Edit, ...]:
    """No step if a cast would round a value, or would have to read text as numbers."""
    counts = context.dataset.whole.feature(feature)
    if not is_lossless(counts, kind):
        return ()
    risk = "most records hold numbers, which may be right" if kind == "bytes" != counts.commonest_kind else ""
    return (Edit(action=f"cast {feature} to {kind}", risk=risk, feature=feature, rule=(("cast", kind),)),)


def rename_to(wanted: FeatureId, near: FeatureId, context: Context) -> Edit:
    risk = ""
    if folded(wanted.name) != folded(near.name):
        risk = "they may be different features"
    elif wanted in context.dataset.whole.features:
        risk = "some records may have both"
    rule = (("rename", storable(wanted.name)),)
    return Edit(action=f"rename {near} to {wanted}", risk=risk, feature=near, rule=rule)


def risk_of_absence(feature: FeatureId, context: Context) -> str:
    """Of dropping the records that have no value. Only without its label is a record surely of no use."""
    return "" if context.role(feature) == "label" else "the feature may be optional"


def risk_of_length(feature: FeatureId, length: int, context: Context) -> str:
    """Of dropping the records that have another length than this fixed one."""
    lengths = context.dataset.whole.feature(feature).lengths
    if 0 in lengths and (risk := risk_of_absence(feature, context)):
        return risk
    is_vector = length > 1 and lengths.keys() - {length}
    return "" if is_vector or lengths.keys() <= {0, length} else "the feature may rightly hold several values"
