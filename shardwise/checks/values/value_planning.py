"""Plans what is counted for each class and group, and which features are counted beside the label."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress

from shardwise.checks.values.classes import MappedClasses
from shardwise.checks.values.label_leakage import LabelLeakage, names_the_label
from shardwise.checks.values.label_maps import TFDS_ENDING, load_label_map
from shardwise.checks.values.prediction import MAX_PREDICTORS, quartiles, suspects
from shardwise.config import CheckSettings, Config
from shardwise.config.section import matches
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.records.columns import FeatureId, first_names
from shardwise.state.by_value import ClassNames, ValuePlan
from shardwise.state.group_sample import GIVEN_GROUPS, GUESSED_GROUPS, GroupFeature
from shardwise.state.joint_counts import Target
from shardwise.state.sampling import Sample
from shardwise.summary.labels import class_feature, form_of
from shardwise.summary.roles import Role, given_role, sampled_roles

_MAX_LABELS = 40  # As many as CelebA has attributes.
_MAX_TARGETS = 4
_MAX_GUESSES = 4  # Of groups, and of dates.


def plan_values(listing: Listing, sample: Sample, config: Config) -> ValuePlan:
    roles = sampled_roles(sample, config)
    unseen = {FeatureId(name) for name in (*config.label, *config.group) if FeatureId(name, True) not in roles}
    roles = {feature: role for feature in unseen if (role := given_role(feature, config))} | roles
    names = dict(_tfds_names(listing, roles))
    labels = first_names((feature for feature, role in roles.items() if role == "label"), _MAX_LABELS)
    mapped = MappedClasses(load_label_map(config.label_map)).subjects(list(roles))[:1] if config.label_map else []
    known = {*names, *(feature for pair in mapped for feature in pair if feature in roles)}
    columns = {feature: sample.column(feature) for feature in sorted({*labels, *known})}
    forms = {feature: form_of(column) if column else "classes" for feature, column in columns.items()}
    classes = {
        feature: class_feature(feature, columns[feature])
        for feature, form in forms.items()
        if form in ("classes", "hot") or feature in known
    }

    targets, uncounted = [], []
    settings = config.checks.get(LabelLeakage.code, CheckSettings())
    for label in labels[:_MAX_TARGETS] if settings.severity != "off" else ():
        column = columns[label]
        cuts = quartiles(column) if column and label not in classes and forms[label] == "quantity" else ()
        if not (cuts or label in classes):
            continue
        others = {
            feature: role
            for feature, role in roles.items()
            if role != "label" and not names_the_label(feature, label) and not matches(feature.name, settings.ignore)
        }
        target = suspects(Target(class_feature(label, column), cuts), sample, others)
        reason = f"only {MAX_PREDICTORS} features are compared with the label in every record"
        uncounted += [(each.feature, reason) for each in target.predictors[MAX_PREDICTORS:]]
        if target.predictors:
            targets.append(target._replace(predictors=tuple(sorted(target.predictors[:MAX_PREDICTORS]))))
    uncounted += [(label, f"only {_MAX_TARGETS} labels are checked") for label in labels[_MAX_TARGETS:]]

    groups, dates = [], []
    if len(listing.splits) > 1:
        found = {feature for feature, role in roles.items() if role == "group"}
        given = {feature for feature in found if given_role(feature, config)}
        groups = [GroupFeature(feature, GIVEN_GROUPS) for feature in sorted(given)]
        groups += [GroupFeature(feature, GUESSED_GROUPS) for feature in first_names(found - given, _MAX_GUESSES)]
        times = filter(None, (sample.column(feature) for feature, role in roles.items() if role == "time"))
        dates = first_names((column.feature for column in times if len(column.data)), _MAX_GUESSES)
    return ValuePlan(tuple(classes.values()), tuple(groups), tuple(targets), tuple(dates), tuple(uncounted), names)


def _tfds_names(listing: Listing, roles: Mapping[FeatureId, Role]) -> Iterator[tuple[FeatureId, ClassNames]]:
    """The class names that TFDS keeps beside the shards. Nobody gave them, so an unreadable file is no error."""
    paths = [file.path for file in listing.skipped if file.path.endswith(TFDS_ENDING)]
    copies = Counter(map(posixpath.basename, paths))
    features = {feature.name.replace("/", "-") + TFDS_ENDING: feature for feature in roles} if paths else {}
    for path in paths:
        if copies[name := posixpath.basename(path)] == 1 and name in features:
            with suppress(ShardwiseError):
                yield features[name], load_label_map(path).classes
