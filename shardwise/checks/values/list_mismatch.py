from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.rule_check import LeftOut, RuleCheck, Subject
from shardwise.checks.values.parallel_lists import (
    CODE,
    EMPTY,
    FEWER,
    MAX_CANDIDATES,
    ConventionalLists,
    InferredLists,
    Ratios,
    convention_of,
    propose_groups,
)
from shardwise.checks.verdicts import Verdict
from shardwise.config import CheckSettings, Config
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.rules import Label, RecordRule
from shardwise.state.sampling import Sample
from shardwise.wording import listed, share

# Where only the data says that a list runs in parallel:
_AGREEING_FOR_EACH_FAULT = 19
_TELLING_FOR_EACH_FAULT = 4
_MIN_TELLING = 8
# A list that is empty in more of the records than this is optional.
_RARELY_EMPTY, _RARELY_EMPTY_BY_CONVENTION = 0.02, 0.1


class _Member(NamedTuple):
    """A list that runs in parallel."""

    ratio: int
    by_convention: bool
    may_be_empty: bool


class _Comparison(NamedTuple):
    members: Mapping[FeatureId, _Member]
    faults: Mapping[Label, Mapping[FeatureId, int]]  # The lists that are off, and the ratios that they have.


class ListMismatch(RuleCheck):
    """Parallel lists, such as boxes and their labels, differ in length in some records.

    Such lists have a fixed number of values for each box, step or token: one label, four coordinates, seven joint
    angles. Where one is short, a reader fails or pairs the wrong values.

    The conventions are the Object Detection API's `image/object/*`, TFDS's `objects/*` and RLDS's `steps/*`. Any other
    features, and the step counts of feature lists, run in parallel if their lengths vary together in at least 19 of 20
    records. A list that is often empty or absent is taken to be optional.
    """

    code = CODE
    severity = "error"
    grading = "error where a convention says that the lists run in parallel; warning where only the data does"
    fix = "Make the writer add to all the lists together, or drop those records with `--reject list-mismatch`."
    topic = "length"

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        ignored = config.checks.get(cls.code, CheckSettings()).ignore
        groups, beyond = propose_groups(sample, ignored)
        yield ConventionalLists(ignored)
        yield from groups
        if beyond:
            yield LeftOut(cls.code, tuple(beyond), f"only {MAX_CANDIDATES} lists of varying length are compared")

    def is_ignored(self, feature: FeatureId) -> bool:
        return False  # The rules leave those out, so that the rest of a group is still compared.

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        return self._comparison(features).faults.keys()

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        (members, faults), broken = self._comparison(subject), groups[None]
        off: dict[FeatureId, set[int]] = defaultdict(set)
        for feature, ratio in (each for lists in faults.values() for each in lists.items()):
            off[feature].add(ratio)
        convention = None if self._is_inferred(subject) else convention_of(subject[0])
        sound = [feature for feature in members if feature not in off]
        if convention:
            said = _against_items(off, members, convention[0].item)
        else:
            said = f"The length of {listed([*map(str, sorted(off))])} "
            said += f"does not match that of {listed([*map(str, sound)])}" if sound else "does not match"
        message = f"{said} in {share(broken.hits, self.whole.records.total)}, in {self.name(broken)}."
        is_certain = any(members[feature].by_convention for feature in off)
        yield self.problem(
            message if is_certain else f"{message} They run in parallel in the other records.",
            self.records(subject, broken),
            off if convention else members,
            fix=or_reject("Make the writer add to all these lists together."),
            severity="error" if is_certain else "warning",
        )

    def _is_inferred(self, subject: Subject) -> bool:
        return any(isinstance(rule, InferredLists) and rule.members == subject for rule in self.context.plan.rules)

    @cached_property
    def _comparisons(self) -> dict[Subject, _Comparison]:
        return {}

    def _comparison(self, subject: Subject) -> _Comparison:
        if subject not in self._comparisons:
            self._comparisons[subject] = self._decide(subject)
        return self._comparisons[subject]

    def _decide(self, subject: Subject) -> _Comparison:
        totals = {label: tally.total for label, tally in self.totals[subject].items()}
        records = [(Ratios.of(label), total) for label, total in totals.items()]
        members = dict(self._members(subject, records))
        if len(members) < 2 and self._is_inferred(subject):
            return _Comparison({}, {})
        classes = self._classes(subject, records)
        faults, may_lack_items = {}, self._may_lack_items(subject, records)
        for label, (ratios, _) in zip(totals, records, strict=True):
            off = {}
            for feature, member in members.items():
                ratio = ratios.by_feature.get(feature, EMPTY)
                if ratio != member.ratio and (ratio != EMPTY or (ratios.has_items and not member.may_be_empty)):
                    off[feature] = ratio
            if ratios.has_items and ratios.by_feature.keys().isdisjoint(classes):
                off |= dict.fromkeys(classes, EMPTY)
            if off and (ratios.has_items or not may_lack_items):
                faults[label] = off
        return _Comparison(members, faults)

    def _members(self, subject: Subject, records: list[tuple[Ratios, int]]) -> Iterator[tuple[FeatureId, _Member]]:
        """The lists that do run in parallel, of those that the rule compared."""
        found = None if self._is_inferred(subject) else convention_of(subject[0])
        convention, prefix = found or (None, "")
        with_items = [(ratios, total) for ratios, total in records if ratios.has_items]
        remainders = Counter[int]()
        for ratios, total in with_items:
            remainders[ratios.remainder] += total
        # Lists can agree by chance at their most common length, so the evidence comes from the other records.
        commonest = max(sorted(remainders), key=remainders.__getitem__, default=0)
        for feature in sorted({feature for ratios, _ in with_items for feature in ratios.by_feature}):
            everywhere, telling = Counter[int](), Counter[int]()
            for ratios, total in with_items:
                everywhere[ratios.by_feature.get(feature, EMPTY)] += total
                telling[ratios.by_feature.get(feature, EMPTY)] += total * (ratios.remainder != commonest)
            empty = everywhere.pop(EMPTY, 0) / sum(total for _, total in with_items)
            telling.pop(EMPTY, 0)
            usual = max(sorted(everywhere), key=everywhere.__getitem__)
            agreeing, others = everywhere[usual], everywhere.total() - everywhere[usual]
            is_unset, name = self._is_unset_in_a_split(feature), feature.name.removeprefix(prefix)
            if convention and name in convention.counters:
                is_optional = convention.item == "step" and (is_unset or empty > _RARELY_EMPTY_BY_CONVENTION)
                yield feature, _Member(convention.counters[name], True, is_optional)
            elif convention and name in convention.classes:
                yield feature, _Member(1, True, True)
            elif usual < 1:
                continue
            elif convention and (convention.is_whole or name in convention.optional):
                if agreeing > 2 * others and 2 * telling[usual] >= telling.total():
                    is_optional = name in convention.optional or is_unset or empty > _RARELY_EMPTY_BY_CONVENTION
                    yield feature, _Member(usual, True, is_optional)
            elif (
                agreeing >= _AGREEING_FOR_EACH_FAULT * others
                and telling[usual] >= max(_MIN_TELLING, _TELLING_FOR_EACH_FAULT * (telling.total() - telling[usual]))
                and not self._indexes_another(feature, subject)
            ):
                # The Object Detection API gives a default to what is not a box or a class.
                yield feature, _Member(usual, False, bool(convention) or is_unset or empty > _RARELY_EMPTY)

    def _classes(self, subject: Subject, records: list[tuple[Ratios, int]]) -> list[FeatureId]:
        """The lists of classes, if every record with boxes needs one of them."""
        if self._is_inferred(subject) or not (found := convention_of(subject[0])):
            return []
        named = [FeatureId(found[1] + name, subject[0].is_list) for name in found[0].classes]
        classes = [
            feature
            for feature in named
            if any(feature in ratios.by_feature for ratios, _ in records if ratios.has_items)
        ]
        lacks = Counter[bool]()
        for ratios, total in records:
            lacks[ratios.by_feature.keys().isdisjoint(classes)] += total * ratios.has_items
        return classes if lacks[False] > lacks[True] and not self._is_unset_in_a_split(*classes) else []

    def _may_lack_items(self, subject: Subject, records: list[tuple[Ratios, int]]) -> bool:
        """Whether it is usual for the counters to be empty beside other lists, as with labels of whole images."""
        lacking = sum(total for ratios, total in records if not ratios.has_items)
        most = _RARELY_EMPTY if self._is_inferred(subject) else _RARELY_EMPTY_BY_CONVENTION
        return lacking > most * sum(total for _, total in records)

    def _is_unset_in_a_split(self, *features: FeatureId) -> bool:
        return any(
            split.records.total and not any(split.feature(feature).length_range[1] for feature in features)
            for split in self.context.dataset.splits.values()
        )

    def _indexes_another(self, feature: FeatureId, subject: Subject) -> bool:
        """Whether it is part of a sparse tensor, which is ragged-mismatch's to check."""
        return not feature.is_list and any(
            pair.kind == "indices" and pair.positions == feature.name and FeatureId(pair.values) in subject
            for pair, counts in self.whole.pairs.items()
            if counts.is_intended(pair.source)
        )


def _against_items(off: Mapping[FeatureId, set[int]], members: Mapping[FeatureId, _Member], item: str) -> str:
    alike = defaultdict(list)
    for feature, ratios in sorted(off.items()):
        usual = members[feature].ratio
        is_short = {ratio in (EMPTY, FEWER) or 0 < ratio < usual for ratio in ratios}
        way = "fewer" if is_short == {True} else "more" if is_short == {False} and usual == 1 else "more or fewer"
        items = "boxes" if item == "box" else f"{item}s"
        what = f"{way} values than there are {items}" if usual == 1 else f"{way} than {usual:,} values for each {item}"
        alike[what].append(str(feature))
    return ", and ".join(f"{listed(names)} {'have' if names[1:] else 'has'} {what}" for what, names in alike.items())
