"""What fix.yaml may do to records that break a schema or a spec, which may itself be what is wrong."""

from shardwise.checks.context import Context
from shardwise.checks.features.renamed_feature import folded
from shardwise.checks.fixes import Edit
from shardwise.records.columns import FeatureId, Kind
from shardwise.summary.schemas.resolution import is_lossless
from shardwise.wording import storable

OTHER_KIND = "their kind may be the right one"


def cast_to(kind: Kind, feature: FeatureId, context: Context) -> tuple[Edit, ...]:
    """A cast that may lose something has a risk, which also holds back any other check's cast to another kind."""
    counts = context.dataset.whole.feature(feature)
    rule: tuple[tuple[str, str | bool], ...] = (("cast", kind),)
    risk = "most records hold numbers, which may be right" if kind == "bytes" != counts.commonest_kind else ""
    if not is_lossless(counts, kind):
        if "bytes" not in counts.kinds:
            rule, risk = (*rule, ("lossy", True)), "it would round some values"
        elif counts.commonest_kind == kind:
            return ()  # Whether to read a few strings as numbers is for type-conflict to say.
        else:
            risk = "it would drop any record whose text is no such number"
    return (Edit(action=f"cast {feature} to {kind}", risk=risk, feature=feature, rule=rule),)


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
