from collections.abc import Iterator, Mapping

from shardwise import thresholds
from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Edit, Fix
from shardwise.checks.values.prediction import Prediction, predictions
from shardwise.checks.verdicts import Problem, Verdict
from shardwise.records.columns import FeatureId
from shardwise.state.joint_counts import Target
from shardwise.summary.role_names import label_rank, words_of
from shardwise.wording import counted, percent

_ENCODINGS = frozenset(
    ["id", "ids", "idx", "index", "name", "names", "text", "str", "string", "code", "int", "num", "number", "raw"]
) | {"encoded", "enc", "onehot", "one", "hot", "synset", "log", "scaled", "normalized", "norm", "class", "label"}


def names_the_label(feature: FeatureId, label: FeatureId) -> bool:
    """Whether it is named as a label, or as this one in another form: `species_name` beside `species_id`."""
    if label_rank(feature.name) or feature.name.removesuffix("_xf") == label.name.removesuffix("_xf"):
        return True
    own, labels = set(words_of(feature.name)), set(words_of(label.name))
    return own != labels and own ^ labels <= _ENCODINGS and bool(own & labels)


class LabelLeakage(Check[None, None]):
    """One feature all but gives the label away.

    Such a feature is usually recorded after the outcome, as a refund follows a fraud. A model learns to read it, scores
    almost perfectly in validation, and fails where the feature is not yet known.

    Each feature is tried alone: by its categories, by ranges of its numbers, and by whether a record has it at all. It
    is reported if it removes 97.5% of the errors of always predicting the commonest class, or 93% if it has no more
    values than there are classes. A label that is a quantity is cut into quarters. Ids, times, records with several
    classes, and the label's own names and encodings are left out.
    """

    code = "label-leakage"
    severity = "warning"
    grading = "info for what may be the label's own encoding, or an earlier value of a time series; otherwise warning"
    fix = "If it is not known when a prediction is made, keep it out of the model. Otherwise `ignore` it in the config."
    reads_features = True

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        plan, reported = self.context.plan.values, set()
        omitted = list(plan.uncounted)
        for target in plan.targets:
            label = target.label.feature
            for feature, _ in target.predictors:
                joint = self.whole.values.joints.get((label, feature))
                found = next((each for each in predictions(joint) if each.is_leak), None) if joint else None
                if not found or feature in reported:
                    continue
                reported.add(feature)
                if self._is_name_or_id(feature, label, found):
                    omitted.append((feature, f"it matches {label} one to one, and so is taken for its name or its id"))
                else:
                    yield self._problem(target, feature, found)
        yield from self.skipping(omitted)

    def _is_name_or_id(self, feature: FeatureId, label: FeatureId, found: Prediction) -> bool:
        """A flag of 0 and 1 is not taken for an id, since that is how outcomes are most often recorded."""
        is_text, is_label_text = (self.whole.feature(each).commonest_kind == "bytes" for each in (feature, label))
        return found.is_one_to_one and is_text != is_label_text and (is_text or found.values > 2)

    def _problem(self, target: Target, feature: FeatureId, found: Prediction) -> Problem:
        label = target.label.feature
        what = f"the quartile of {label}" if target.cuts else str(label)
        message = (
            f"{'Whether a record has it' if found.is_by_presence else 'It alone'} predicts {what} in"
            f" {percent(1 - found.errors / found.records)} of {counted(self._records(target, found), 'record')}, where"
            f" guessing the commonest class is right in {percent(1 - found.baseline / found.records)}."
        )
        doubt = ""
        if found.is_one_to_one and found.classes > 2:
            doubt = " It matches the label one to one, so it may be another encoding of it."
        elif target.cuts and not {"time", "calendar"}.isdisjoint(self.context.plan.roles.values()):
            is_near = found.errors > thresholds.SAME_QUANTITY * found.baseline
            doubt = " In a time series, an honest earlier value can do that." * is_near
        risk = "it may be known in time, or never reach the model"
        step = Edit(action=f"drop {feature}", risk=risk, feature=feature, rule=(("drop", True),))
        fix = Fix("If it is not known when a prediction is made, keep it out of the model.", steps=(step,))
        where = Group(splits=frozenset(self.context.dataset.splits))
        return self.problem(message + doubt, where, [feature], fix=fix, severity="info" if doubt else None)

    def _records(self, target: Target, found: Prediction) -> int:
        """A count that rests on a sample of the commonest class is only near the true one."""
        is_sampled = target.usual is not None
        return self.whole.feature(target.label.feature).present if is_sampled else found.records
