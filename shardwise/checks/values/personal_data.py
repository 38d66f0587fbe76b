from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.selectors import Labelled, union
from shardwise.checks.verdicts import Records, Verdict
from shardwise.config import Config
from shardwise.personal import CODE
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.rules import Label, RecordRule, Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted, listed, share

_KINDS = {"e-mail": "e-mail addresses", "phone": "phone numbers", "card": "card numbers"}
_HELD, _ALIKE, _ANY = "held", "alike", "any"
_MAX_APART = 3  # More features than this share one finding.
_WITHHELD = "No output of the audit has their values."


@dataclass(frozen=True)
class PersonalValues:
    """Labels a record with each kind and form that a feature's strings hold, or only look like.

    A label of _ANY, for each feature and for them all, counts a record once however many it holds.
    """

    reads_personal_data: ClassVar[bool] = True

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        held: dict[Subject, list[Rows]] = defaultdict(list)
        for feature, kind, form, is_held, rows in batch.personal_strings.sightings():
            yield RuleKey(PersonalData.code, (feature,), (_HELD if is_held else _ALIKE, kind, form)), rows
            for features in [(feature,), ()] if is_held else ():
                held[features].append(rows)
        yield from ((RuleKey(PersonalData.code, features, (_ANY,)), union(rows)) for features, rows in held.items())


class PersonalData(RuleCheck):
    """Text holds e-mail addresses, phone numbers or payment card numbers, which a model can learn and repeat.

    Every string of every record is searched. Such a string is shown and stored only as a stand-in, such as
    `<e-mail 3fa2>`, even if this check is off. A card number needs an issuer's prefix and a right check digit, and is
    taken for an id if most numbers like it in the feature have none, or if it is among hexadecimal ids of its length.
    Bare digits are a phone number only after a word such as "phone", or in a feature that is so named. Names and street
    addresses are not looked for.
    """

    code = CODE
    severity = "info"
    fix = (
        "Nothing, if you may train on them. `shardwise head INPUT --finding personal-data` prints the records, and"
        " `shardwise normalize --reject personal-data` drops them."
    )

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        yield PersonalValues()

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        """A batch too small to tell ids by withholds them, so the whole dataset's counts have the last word."""
        if not features:
            keys = (key for key in self.whole.rules if key.code == self.code and key.label[0] == _HELD)
            is_whole = all(key.label in self._believed(self.totals.get(key.features, {})) for key in keys)
            return totals.keys() if is_whole else ()
        believed = self._believed(totals)
        return [*believed, (_ANY,)] if believed and len(believed) == _count_held(totals) else believed

    @staticmethod
    def _believed(totals: Mapping[Label, Tally]) -> list[Label]:
        return [
            label
            for label, tally in totals.items()
            if label[0] == _HELD
            and thresholds.LOOK_ALIKES_OF_IDS * tally.total > totals.get((_ALIKE, *label[1:]), Tally()).total
        ]

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Subject, Label | None, Group]]:
        """Each subject's union: exactly where _ANY is at fault, and otherwise as the labels add up."""
        for features, label, group in super().observe(shard):
            if label == (_ANY,) or (label is None and RuleKey(self.code, features, (_ANY,)) not in self.at_fault):
                yield features, None, group

    def conclude(self, evidence: Mapping[Subject, Mapping[Label | None, Group]]) -> Iterator[Verdict]:
        if named := [
            feature for feature in self.whole.features if feature.is_personal and not self.is_ignored(feature)
        ]:
            message = (
                f"The names of {counted(len(named), 'feature')} hold personal data. The report shows stand-ins, and the"
                " schema, the feature spec and the statistics leave them out."
            )
            yield self.problem(message, Group(), named, fix="Have the writer put it in a value, or leave it out.")
        found = {features[0]: groups[None] for features, groups in evidence.items() if features}
        total = self.whole.records.total
        if len(found) <= _MAX_APART or () not in evidence:
            for feature, group in found.items():
                message = f"It holds {self._kinds([feature])} in {share(group.hits, total)}, in {self.name(group)}."
                yield self.problem(f"{message} {_WITHHELD}", self._records([feature], group), [feature])
            return
        worst, group = sorted(found, key=lambda feature: (-found[feature].hits, feature)), evidence[()][None]
        shown = listed([f"{feature} ({counted(found[feature].hits, 'record')})" for feature in worst[:_MAX_APART]])
        message = (
            f"{len(found):,} features hold {self._kinds(found)} in {share(group.hits, total)}, most often {shown}."
        )
        yield self.problem(f"{message} {_WITHHELD}", self._records(found, group), found)

    def _keys(self, features: Collection[FeatureId]) -> frozenset[RuleKey]:
        return frozenset(key for key in self.at_fault if key.label[0] == _HELD and key.features[0] in features)

    def _kinds(self, features: Collection[FeatureId]) -> str:
        kinds = {key.label[1] for key in self._keys(features)}
        return listed([words for kind, words in _KINDS.items() if kind in kinds])

    def _records(self, features: Collection[FeatureId], group: Group) -> Records:
        return Records(Labelled((PersonalValues(),), self._keys(features)), group)


def _count_held(totals: Mapping[Label, Tally]) -> int:
    return sum(label[0] == _HELD for label in totals)
