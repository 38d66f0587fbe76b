"""A feature's role, given what a check may look at."""

from typing import TYPE_CHECKING

from shardwise.records.columns import FeatureId
from shardwise.state.feature import FeatureProfile
from shardwise.summary.role_names import label_rank
from shardwise.summary.roles import Role, given_role, role_of

if TYPE_CHECKING:
    from shardwise.checks.context import Context


def role_in(context: "Context", feature: FeatureId) -> Role:
    sampled = context.plan.roles
    counts = FeatureProfile() if feature in sampled else context.dataset.whole.feature(feature)
    return role_of(feature, counts, sampled, context.config)


def is_given_in(context: "Context", feature: FeatureId) -> bool:
    return given_role(feature, context.config) is not None


def is_label(feature: FeatureId) -> bool:
    return label_rank(feature.name) > 0
