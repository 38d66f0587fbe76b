from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.guesses import risk_of_guess
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.values.list_members import ANY_RATIO, ListComparison, ParallelList
from shardwise.checks.values.parallel_lists import (
    CODE,
    EMPTY,
    FEWER,
    Convention,
    ConventionalLists,
    InferredLists,
    SampledLists,
    convention_of,
    propose_groups,
)
from shardwise.checks.verdicts import Verdict
from shardwise.config import CheckSettings, Config
from shardwise.config.section import matches
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.rules import TOO_MANY_LABELS, Label, RecordRule
from shardwise.state.sampling import Sample
from shardwise.wording import listed, share


class ListMismatch(RuleCheck):
    """Parallel lists, such as boxes and their labels, differ in length in some records.

    Such lists have a fixed number of values for each box, step or token: one label, four coordinates, seven joint
    angles. Where one is short, a reader fails or pairs the wrong values.

    The conventions are the Object Detection API's `image/object/*`, TFDS's `objects/*` and RLDS's `steps/*`, whose
    standard lists are judged even if every record is wrong. Any other features, and the step counts of feature lists,
    run in parallel if their lengths vary together in 19 of 20 records, or in three of four for tags, labels, targets,
    masks, weights and scores. A list that is often empty or absent is taken to be optional. The report names the lists
    that it gives up on.
    """

    code = CODE
    severity = "error"
    grading = "error where a convention says that the lists run in parallel; warning where only the data does"
    fix = "Make the writer add to all the lists together, or drop those records with `--reject list-mismatch`."
    topic = "length"

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        ignored = config.checks.get(cls.code, CheckSettings()).ignore
        yield ConventionalLists(ignored)
        yield from propose_groups(sample, ignored)

    def is_ignored(self, feature: FeatureId) -> bool:
        return False  # The rules leave those out, so that the rest of a group is still compared.

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        return self._comparisons[features].faults.keys()

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        comparison, broken = self._comparisons[subject], groups[None]
        members, faults = comparison.members, comparison.faults
        off: dict[FeatureId, set[int]] = defaultdict(set)
        for feature, ratio in (each for lists in faults.values() for each in lists.items()):
            off[feature].add(ratio)
        convention = self._convention(subject)
        sound = [feature for feature in members if feature not in off]
        if convention:
            said = _against_items(off, members, convention[0].item)
        else:
            said = f"The length of {listed([*map(str, sorted(off))])} "
            said += f"does not match that of {listed([*map(str, sound)])}" if sound else "does not match"
        message = f"{said} in {share(broken.hits, self.whole.records.total)}, in {self.name(broken)}."
        is_certain = any(members[feature].by_convention for feature in off)
        judged = max(members[feature].judged for feature in off)
        guessed = sum(
            groups[label].hits
            for label, lists in faults.items()
            if not any(members[each].by_convention for each in lists)
        )
        risk = risk_of_guess(guessed, judged, "these lists run in parallel")
        yield self.problem(
            message if is_certain else f"{message} They run in parallel in the other records.",
            self.records(subject, broken),
            off if convention else members,
            fix=or_reject("Make the writer add to all these lists together.", risk),
            severity="error" if is_certain else "warning",
        )

    def omitted(self) -> Iterator[tuple[FeatureId, str]]:
        yield from super().omitted()
        for comparison in self._comparisons.values():
            yield from comparison.omitted
        sampled = {name for rule in self.context.plan.rules if isinstance(rule, SampledLists) for name in rule.features}
        varying = {
            feature
            for feature, counts in self.whole.features.items()
            if len((counts.steps if feature.is_list else counts.lengths).keys() - {0}) > 1
            and not convention_of(feature)
            and not matches(feature.name, self.settings.ignore)
        }
        for feature in varying - sampled if len(varying) > 1 else ():
            yield feature, "its length does not vary in the sample, so it was compared with no other list"

    def _convention(self, subject: Subject) -> tuple[Convention, str] | None:
        is_guess = any(isinstance(rule, InferredLists) and rule.members == subject for rule in self.context.plan.rules)
        return None if is_guess else convention_of(subject[0])

    @cached_property
    def _comparisons(self) -> dict[Subject, ListComparison]:
        return {
            subject: ListComparison(
                {label: tally.total for label, tally in totals.items()},
                subject,
                self._convention(subject),
                self.context.dataset,
            )
            for subject, totals in self.totals.items()
            if TOO_MANY_LABELS not in totals
        }


def _against_items(off: Mapping[FeatureId, set[int]], members: Mapping[FeatureId, ParallelList], item: str) -> str:
    alike = defaultdict(list)
    for feature, ratios in sorted(off.items()):
        usual = members[feature].ratio
        is_short = {ratio in (EMPTY, FEWER) or 0 < ratio < usual for ratio in ratios}
        way = "fewer" if is_short == {True} else "more" if is_short == {False} and usual == 1 else "more or fewer"
        items = "boxes" if item == "box" else f"{item}s"
        what = f"{way} values than there are {items}" if usual == 1 else f"{way} than {usual:,} values for each {item}"
        what = f"no whole number of values for each {item}" if usual == ANY_RATIO else what
        alike[what].append(str(feature))
    return ", and ".join(f"{listed(names)} {'have' if names[1:] else 'has'} {what}" for what, names in alike.items())
