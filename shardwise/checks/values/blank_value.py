from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.selectors import Labelled
from shardwise.checks.values.conventions import is_placeholder
from shardwise.checks.verdicts import Records, Verdict
from shardwise.config import Config
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.scanner import text_values
from shardwise.state.rules import Label, RecordRule, Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.wording import counted, listed, share

_MAX_APART = 3  # More features than this share one finding.
_ANY_FEATURE: Subject = ()  # Counts a record once, however many of its features are blank.


@dataclass(frozen=True)
class BlankStrings:
    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        is_in_any = np.zeros(len(batch), bool)
        for key, found in text_values.blank_rows(batch.table).items():
            is_in_any[rows := np.frombuffer(found, np.int32)] = True
            yield RuleKey(BlankValue.code, (FeatureId.from_wire(*key),)), rows
        yield RuleKey(BlankValue.code, _ANY_FEATURE), np.flatnonzero(is_in_any)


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
        return totals.keys() if features == _ANY_FEATURE or self._is_text(*features) else ()

    def _is_text(self, feature: FeatureId) -> bool:
        is_text = all(form.format in ("empty", "text") for form in self.whole.feature(feature).contents)
        return is_text and not self._is_unused(feature)

    def _is_unused(self, feature: FeatureId) -> bool:
        return is_placeholder(feature) and self.totals[feature,][()].total == self.whole.feature(feature).present

    def omitted(self) -> Iterator[tuple[FeatureId, str]]:
        yield from super().omitted()
        unused = (feature for features in self.totals for feature in features if self._is_unused(feature))
        yield from ((feature, "it is blank in every record, and so taken for a placeholder") for feature in unused)

    def conclude(self, evidence: Mapping[Subject, Mapping[Label | None, Group]]) -> Iterator[Verdict]:
        yield from self.skipping(self.omitted())
        blank = {features[0]: groups[None] for features, groups in evidence.items() if features}
        total = self.whole.records.total
        fix = or_reject("Nothing, if blank means that there is no value. Otherwise fix the writer.")
        # The records of any feature are those of these features only if no other feature has blanks.
        keys = frozenset(key for key in self.whole.rules if key.code == self.code and key.features)
        if len(blank) <= _MAX_APART or not keys <= self.at_fault:
            for feature, group in blank.items():
                message = f"It holds only empty or blank strings in {share(group.hits, total)}, in {self.name(group)}."
                yield self.problem(message, self.records((feature,), group), [feature], fix=fix)
            return
        worst, found = sorted(blank, key=lambda feature: (-blank[feature].hits, feature)), evidence[_ANY_FEATURE][None]
        shown = listed([f"{feature} ({counted(blank[feature].hits, 'record')})" for feature in worst[:_MAX_APART]])
        message = (
            f"At least one of {len(blank):,} features holds only empty or blank strings in {share(found.hits, total)},"
            f" most often {shown}."
        )
        yield self.problem(message, Records(Labelled((BlankStrings(),), keys), found), blank, fix=fix, rule=self.code)
