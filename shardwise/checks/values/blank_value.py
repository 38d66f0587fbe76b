from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.values.roles import may_be_constant
from shardwise.checks.verdicts import Verdict
from shardwise.config import Config
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.scanner import text_values
from shardwise.state.rules import Label, RecordRule, Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.wording import counted, listed, share

_MAX_APART = 3  # More features than this share one finding.


@dataclass(frozen=True)
class BlankStrings:
    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        for key, rows in text_values.blank_rows(batch.table).items():
            yield RuleKey(BlankValue.code, (FeatureId.from_wire(*key),)), np.frombuffer(rows, np.int32)


class BlankValue(RuleCheck):
    """A text feature holds only empty strings, or white space, in some records.

    Readers and statistics count such a record as having the feature, so a model trains on an empty instruction,
    caption or category. A list in which only some strings are empty, as with padding, is not reported. Nor is a
    placeholder that is blank in every record, such as `image/source_id`.
    """

    code = "blank-value"
    severity = "info"
    fix = "Nothing, if blank means that there is no value. Otherwise drop those records with `--reject blank-value`."

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        yield BlankStrings()

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        counts = self.whole.feature(features[0])
        is_text = all(form.format in ("empty", "text") for form in counts.contents)
        is_placeholder = totals[()].total == counts.present and may_be_constant(features[0])
        return totals.keys() if is_text and not is_placeholder else ()

    def conclude(self, evidence: Mapping[Subject, Mapping[Label | None, Group]]) -> Iterator[Verdict]:
        yield from self.skipping(self.omitted())
        blank, total = {feature: groups[None] for (feature,), groups in evidence.items()}, self.whole.records.total
        fix = or_reject("Nothing, if blank means that there is no value. Otherwise fix the writer.")
        if len(blank) <= _MAX_APART:
            for feature, group in blank.items():
                message = f"It holds only empty or blank strings in {share(group.hits, total)}, in {self.name(group)}."
                yield self.problem(message, self.records((feature,), group), [feature], fix=fix)
            return
        worst = sorted(blank, key=lambda feature: (-blank[feature].hits, feature))
        shown = listed([f"{feature} ({counted(blank[feature].hits, 'record')})" for feature in worst[:_MAX_APART]])
        message = f"{len(blank):,} features hold only empty or blank strings in some records, most often {shown}."
        records = self.records((worst[0],), blank[worst[0]])
        yield self.problem(f"{message} The records are those of {worst[0]}.", records, blank)
