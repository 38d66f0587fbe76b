from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, or_reject
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.values.classes import CODE, MAPPED, ClassPairs, Departure, MappedClasses
from shardwise.checks.values.label_maps import load_label_map
from shardwise.checks.verdicts import Verdict
from shardwise.config import Config
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.rules import TOO_MANY_LABELS, Label, RecordRule
from shardwise.state.sampling import Sample
from shardwise.withholding import Withheld
from shardwise.wording import counted, listed, nearest, printable, share, spelling_of

_RARE = 0.1  # Of the records that have the usual name of an id, or the usual id of a name.
_MAX_SHOWN = 3


class LabelMismatch(RuleCheck):
    """Class ids and class names disagree with each other, or with the label map.

    Without a map, an id should have the name that it has in other records, and a name the same id. The pairs are found
    by their names, such as `image/object/class/label` and `image/object/class/text`, or `label` and `label_name`. Ids
    that each stand for several names, as coarse classes do, are not reported.

    With `--label-map`, every id and name must be in the map, and belong together there. Readers skip a class that the
    map lacks, or fail on it. A map that fits no feature is reported here too.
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

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        if len(features) == 2:
            return () if features == self._mapped else _odd_pairs(totals)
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
        said = "A class does not match the label map" if is_mapped else "A class's id and name do not go together"
        message = f"{said} in {share(broken.hits, self.whole.records.total)}, in {self.name(broken)}."
        for label in labels[:_MAX_SHOWN] if not Withheld.of(self.context.config).hides(*self._mapped, *subject) else ():
            detail = self._against_map(Departure.of(label)) if is_mapped else self._against_others(subject, label)
            message += f" In {counted(groups[label].hits, 'record')}, {detail}." if labels[1:] else f" There, {detail}."
        fix = or_reject(f"Correct the annotations{' or the map' * is_mapped}.")
        if is_mapped and 2 * broken.hits > self.whole.records.total:
            fix = Fix(_OTHER_MAP)
        features = self._held(self._mapped if is_mapped else subject)
        yield self.problem(
            message, self.records(subject, broken), features, fix=fix, severity="error" if is_mapped else None
        )

    def _held(self, features: Subject) -> set[FeatureId]:
        return {feature for feature in features if feature in self.whole.features}

    def _against_others(self, subject: Subject, label: Label) -> str:
        (number, name), (names, numbers) = label, _usual(self.totals[subject])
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


def _usual(totals: Mapping[Label, Tally]) -> tuple[dict[str | int, str | int], dict[str | int, str | int]]:
    """The commonest name of each id, and the commonest id of each name."""
    rarest_first = sorted(totals, key=lambda label: (totals[label].total, label))
    return {label[0]: label[1] for label in rarest_first}, {label[1]: label[0] for label in rarest_first}


def _odd_pairs(totals: Mapping[Label, Tally]) -> list[Label]:
    names, numbers = _usual(totals)
    counts: dict[Label, int] = defaultdict(int, {label: tally.total for label, tally in totals.items()})
    # A name that usually has another id. It counts only if rare, or if ids and names are crossed, since two classes may
    # share a name.
    moved = [(number, name) for number, name in totals if numbers[name] != number]
    names_by_id = Counter(number for number, _ in totals)
    if not any(names_by_id[number] > 1 for number, _ in moved):
        moved = [
            (number, name) for number, name in moved if counts[number, name] <= _RARE * counts[numbers[name], name]
        ]
    # A second name for an id. It counts only if rare or merely another spelling, since an id may be a coarse class.
    second = [(number, name) for number, name in totals if numbers[name] == number and names[number] != name]
    are_rare = sum(counts[pair] for pair in second) <= _RARE / 2 * sum(counts.values())
    misnamed = [
        (number, name)
        for number, name in second
        if spelling_of(str(name)) == spelling_of(str(names[number]))
        or (are_rare and counts[number, name] <= _RARE * counts[number, names[number]])
    ]
    return [*moved, *misnamed]
