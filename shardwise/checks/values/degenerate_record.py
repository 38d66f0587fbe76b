from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.rule_check import LeftOut, RuleCheck, Subject
from shardwise.checks.values.masked_labels import MaskedLabels, plan_masked_labels
from shardwise.checks.verdicts import Verdict
from shardwise.config import Config
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.state.empty_records import EmptyRecords, Marker, marked_rows
from shardwise.state.rules import Label, RecordRule, Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.summary import input_names as names
from shardwise.summary.empty_plan import fillers_of, last_steps_of, plan_empty_records, unjudged_inputs
from shardwise.wording import share

_MASKED = "masked"
_WHOLE, _PART = "whole", "part"  # A label is how an input is empty, and then whether the other inputs are too.

# What is wrong, and where to look for the cause.
_WORDS = {
    "padding": ("It holds only padding and special tokens", "Look for empty texts before the tokenizer."),
    "repeats": ("It is one token or a short phrase over and over", "Filter such texts out before the tokenizer."),
    "zeros": ("It holds only zeros", "Look for where the writer fills in zeros after a failure."),
    "blank picture": ("It is a picture of one colour", "Look for where the writer puts a placeholder for a picture."),
    _MASKED: ("Every label is masked", "Look for prompts that are so long that their answers are cut off."),
}


@dataclass(frozen=True)
class DegenerateRows:
    """Gives a record at most one label that is a warning. `blank-value` reports blank texts."""

    empty: EmptyRecords
    masked: MaskedLabels
    exempt: tuple[Marker, ...]

    reads_personal_data = True  # So that it shares the work on the unmasked batch. Its labels hold no value.

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        is_empty, by_input = self.empty.rows(batch)
        masked = {feature: rows for feature, rows in self.masked.find(batch).items() if rows.any()}
        if not by_input and not masked:
            return
        is_left = ~marked_rows(self.exempt, batch)
        for (feature, emptiness), rows in by_input.items():
            if emptiness in _WORDS:
                yield _key(feature, emptiness, _PART), np.flatnonzero(rows & is_left & ~is_empty)
                yield _key(feature, emptiness, _WHOLE), np.flatnonzero(rows & is_left & is_empty)
                is_left &= ~(rows & is_empty)
        for feature, rows in masked.items():
            yield _key(feature, _MASKED, _WHOLE), np.flatnonzero(rows & is_left)


def _key(feature: FeatureId, *label: str) -> RuleKey:
    return RuleKey(DegenerateRecord.code, (feature,), label)


class DegenerateRecord(RuleCheck):
    """A record has nothing to learn from.

    Its inputs are only padding and special tokens, one token or a short phrase repeated, only zeros, or with
    `--decode` a picture of one colour. Or every label is masked, which can make a mean loss NaN. Such records are not
    counted as repeats or leaks.

    Zeros are judged only in embeddings, other dense vectors and raw pixels, and not in counts, time series or multi-hot
    vectors. Records that the data marks as fillers, an episode's last step and empty segmentation masks are no fault.
    """

    code = "degenerate-record"
    severity = "warning"
    grading = "warning; info if the record's other inputs hold something"
    fix = "Find out why the writer had nothing to put there, or drop the records with `--reject degenerate-record`."
    config_keys = ("decode",)

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        empty, masked = plan_empty_records(sample, config), plan_masked_labels(sample, config)
        if empty.sequences or empty.vectors or empty.pictures or masked != MaskedLabels():
            yield DegenerateRows(empty, masked, (*fillers_of(sample, config), *last_steps_of(sample, config)))
        if beyond := unjudged_inputs(sample, config):
            yield LeftOut(cls.code, beyond, "there are too many sequences, vectors or pictures")

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        (feature,) = subject
        for label in sorted(filter(None, groups), key=str):
            emptiness, found = str(label[0]), groups[label]
            what, advice = _WORDS[emptiness]
            message = f"{what} in {share(found.hits, self.whole.records.total)}, in {self.name(found)}."
            if label[1] == _PART:
                message += " Their other inputs hold something."
                advice = f"Nothing, if that stands for a missing value. Otherwise: {advice[0].lower()}{advice[1:]}"
            else:
                message += (
                    " They add nothing to the loss." if emptiness == _MASKED else " A model learns nothing from them."
                )
            yield self.problem(
                message,
                self.records(subject, found, [label]),
                subject,
                fix=or_reject(advice, self._risk(feature, label)),
                severity="info" if label[1] == _PART else None,
            )

    def _risk(self, feature: FeatureId, label: Label) -> str:
        if any(map(names.is_of_episodes, self.whole.features)):
            return "they may be steps of episodes, which would then have gaps"
        for split, profile in self.context.dataset.splits.items():
            tally = profile.rules.get(RuleKey(self.code, (feature,), label))
            if tally and tally.total == profile.records.total:
                return f"nothing would be left of {self.context.name_splits([split])}"
        empty = next(rule.empty for rule in self.context.plan.rules if isinstance(rule, DegenerateRows))
        if sequence := next((each for each in empty.sequences if each.feature == feature), None):
            is_text = not sequence.has_few_ids and (sequence.has_frame or names.is_text(feature))
            return "" if is_text else f"{feature} may hold something other than text"
        if label[0] == "zeros" and not (names.is_embedding(feature) or names.is_picture(feature)):
            return f"zeros may be a real value of {feature}"
        return "their other features may be inputs too" if empty.has_metadata and label[0] != _MASKED else ""
