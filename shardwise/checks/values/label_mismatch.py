from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, or_reject
from shardwise.checks.guesses import risk_of_guess
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.values.class_pairs import OddPairs, usual_pairs
from shardwise.checks.values.classes import CODE, DETECTION, MAPPED, ClassPairs, Departure, MappedClasses
from shardwise.checks.values.label_maps import load_label_map
from shardwise.checks.verdicts import Verdict
from shardwise.config import Config
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.rules import TOO_MANY_LABELS, Label, RecordRule, RuleKey
from shardwise.state.sampling import Sample
from shardwise.state.shard import ShardProfile
from shardwise.withholding import Withheld
from shardwise.wording import counted, listed, nearest, printable, share

_MAX_SHOWN = 3


class LabelMismatch(RuleCheck):
    """Class ids and class names disagree with each other, or with the label map.

    Without a map, an id should have the name that it has in other records, and a name the same id. The pairs are found
    by their names, such as `image/object/class/label` and `image/object/class/text`, or `label` and `label_name`. Ids
    that each stand for several names, as coarse classes do, are not reported. Where so many records disagree that
    they do not show which is right, none is blamed.

    With `--label-map`, every id and name must be in the map, and belong together there. Readers skip a class that the
    map lacks, or fail on it. A map that fits no feature is reported here too, and so is one that the Object Detection
    API refuses because id 0 is not the background.
    """

    code = CODE
    severity = "warning"
    grading = "error against a given label map; otherwise warning"
    fix = "Correct the annotations or the map, or drop those records with `--reject label-mismatch`."
    topic = "values"
    explains = ("rare-spelling",)
    config_keys = ("label_map",)

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        yield ClassPairs()
        if config.label_map:
            yield MappedClasses(load_label_map(config.label_map))

    @cached_property
    def _rule(self) -> MappedClasses | None:
        return next((rule for rule in self.context.plan.rules if isinstance(rule, MappedClasses)), None)

    @cached_property
    def _mapped(self) -> tuple[FeatureId, ...]:
        """The features that the label map is for, if any: ids, then names."""
        if not self._rule:
            return ()
        subjects = self._rule.subjects(list(self.whole.features))
        typed = (pair for pair in subjects if any(self.whole.feature(each).kinds.keys() - {"float"} for each in pair))
        return next(typed, ())

    @cached_property
    def _odd(self) -> dict[Subject, OddPairs]:
        """For each pair of features that is judged without a map."""
        return {
            features: OddPairs.of(totals)
            for features, totals in self.totals.items()
            if len(features) == 2 and features != self._mapped and TOO_MANY_LABELS not in totals
        }

    def omitted(self) -> Iterator[tuple[FeatureId, str]]:
        yield from super().omitted()
        for features, odd in self._odd.items():
            reasons = {
                "where an id's names are about equally common, only --label-map can say which is right": odd.undecided,
                "some ids have several names, or share one, too often for that to be taken for a fault": odd.excused,
            }
            yield from ((feature, reason) for reason, pairs in reasons.items() if pairs for feature in features)

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Subject, Label | None, Group]]:
        yield from super().observe(shard)
        for features, odd in self._odd.items():
            if not odd.blamed and any(RuleKey(CODE, features, pair) in shard.profile.rules for pair in odd.undecided):
                yield features, None, Group.of(shard, Tally())

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        if len(features) == 2:
            return self._odd[features].blamed if features in self._odd else ()
        if (
            not self._rule
            or features != MappedClasses.key_features(self._mapped)
            or any(map(self.is_ignored, self._mapped))
        ):
            return ()
        faults = Counter[int]()
        for label, tally in totals.items():
            faults[Departure.of(label).shift] += tally.total
        best = min(self._rule.shifts(features[0]), key=faults.__getitem__)
        return [label for label in totals if Departure.of(label).shift == best]

    def conclude(self, evidence: Mapping[Subject, Mapping[Label | None, Group]]) -> Iterator[Verdict]:
        yield from super().conclude(evidence)
        if self._rule and self._rule.label_map.refusal and self._mapped and self._mapped[0].name.startswith(DETECTION):
            message = f"The label map {self._rule.label_map.refusal}, so the Object Detection API refuses it."
            fix = "Number the classes from 1, in the map and in the records. Id 0 is for the background."
            yield self.problem(message, Group(), self._held(self._mapped), fix=fix, severity="error")
        if self._rule and not self._mapped and self.whole.records.total:
            names = listed([name for pair in MAPPED for name in pair if name], most=20)
            fix = "If the map is for another feature, call the file FEATURE.labels.txt, with a hyphen for each slash."
            yield self.problem(f"The label map fits no feature. It is for {names}.", Group(), fix=fix, severity="error")
        elif TOO_MANY_LABELS in self.totals.get(MappedClasses.key_features(self._mapped), {}):
            message = "It has thousands of ids or names that the label map lacks."
            yield self.problem(message, Group(), self._held(self._mapped), fix=_OTHER_MAP, severity="error")

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        broken, is_mapped = groups[None], len(subject) != 2
        labels = sorted(filter(None, groups), key=lambda label: (-groups[label].hits, label))
        if not labels:
            message = f"Class ids and names disagree in {self.name(broken)}. The counts do not show which are right."
            yield self.problem(message, broken, subject, fix="Give `--label-map` to find the records at fault.")
            return
        said = "A class does not match the label map" if is_mapped else "A class's id and name do not go together"
        # A record with several wrong classes is tallied under each, which only the first few locations can undo.
        has_several = not is_mapped and len(labels) > 1 and self.whole.feature(subject[0]).length_range[1] > 1
        bound = "up to " * (has_several and any(groups[label].hits > len(groups[label].first) for label in labels))
        message = f"{said} in {bound}{share(broken.hits, self.whole.records.total)}, in {self.name(broken)}."
        for label in labels[:_MAX_SHOWN] if not Withheld.of(self.context.config).hides(*self._mapped, *subject) else ():
            detail = self._against_map(Departure.of(label)) if is_mapped else self._against_others(subject, label)
            message += f" In {counted(groups[label].hits, 'record')}, {detail}." if labels[1:] else f" There, {detail}."
        risk = "" if is_mapped else risk_of_guess(*self._odd[subject].evidence, "the commoner id and name are right")
        fix = or_reject(f"Correct the annotations{' or the map' * is_mapped}.", risk)
        if is_mapped and broken.hits > thresholds.MAJORITY * self.whole.records.total:
            fix = Fix(_OTHER_MAP)
        features = self._held(self._mapped if is_mapped else subject)
        yield self.problem(
            message, self.records(subject, broken), features, fix=fix, severity="error" if is_mapped else None
        )

    def _held(self, features: Subject) -> set[FeatureId]:
        return {feature for feature in features if feature in self.whole.features}

    def _against_others(self, subject: Subject, label: Label) -> str:
        (number, name), (names, numbers) = label, usual_pairs(self.totals[subject])
        if names[number] != name:
            return f"id {number} is called {_quoted(name)}, and elsewhere {_quoted(names[number])}"
        return f"{_quoted(name)} has id {number}, and elsewhere {numbers[name]}"

    def _against_map(self, departure: Departure) -> str:
        classes = self._rule.label_map.classes if self._rule else ()
        numbers = {name: number + departure.shift for number, name in classes}
        if departure.kind == "id":
            ids = [number + departure.shift for number, _ in classes]
            return f"the id is {departure.number}, which the map lacks (its ids go from {min(ids)} to {max(ids)})"
        if departure.kind == "name":
            near = nearest(departure.name, numbers)
            return f"the name is {_quoted(departure.name)}, which the map lacks" + (
                f" (it has {_quoted(near)})" if near else ""
            )
        return f"{_quoted(departure.name)} has id {departure.number}, and in the map {numbers.get(departure.name)}"


_OTHER_MAP = "Check that this is the map that the records were written with, and that both start at the same id."


def _quoted(name: str | int) -> str:
    return f"'{printable(str(name))}'"
