import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.selectors import HasKey
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId
from shardwise.stored.finding import Finding
from shardwise.wording import counted, storable

_Pair = tuple[FeatureId, FeatureId]

_MIN_LETTERS_FOR_TYPO = 5
_MAX_ALIKE = 4  # More names than this, all one letter apart, are a deliberate series and not a typo.


class RenamedFeature(Check[_Pair, tuple[bool, bool]]):
    """Two near-identical names never share a shard.

    They are probably one feature that was renamed between runs of its writer. Names are near if they differ only in
    case and punctuation, or by one letter. Names that differ in a digit are taken to be different features.
    """

    code = "renamed-feature"
    severity = "warning"
    reads_features = True
    fix = "If they are one feature, merge the names with a `rename` rule for `shardwise normalize`."
    names_records = True

    @cached_property
    def _pairs(self) -> dict[FeatureId, set[_Pair]]:
        """The candidate pairs that each feature is in."""
        optional = (
            feature
            for feature, counts in self.whole.features.items()
            if "no_key" in counts.marks and not self.whole.is_capped and not self.is_ignored(feature)
        )
        pairs = defaultdict(set)
        for names in _alike(optional):
            for pair in itertools.combinations(sorted(names), 2) if 1 < len(names) <= _MAX_ALIKE else ():
                absences = sum(self.whole.features[feature].marked("no_key").total for feature in pair)
                if absences >= self.whole.records.total:
                    pairs[pair[0]].add(pair)
                    pairs[pair[1]].add(pair)
        return dict(pairs)

    def observe(self, shard: ShardProfile) -> Iterator[tuple[_Pair, tuple[bool, bool], Group]]:
        features = shard.profile.features
        for first, second in {
            pair for feature in features.keys() & self._pairs.keys() for pair in self._pairs[feature]
        }:
            counts = features[first if first in features else second]
            yield (first, second), (first in features, second in features), Group.of(shard, counts.keyed)

    def judge(self, subject: _Pair, groups: Mapping[tuple[bool, bool], Group]) -> Iterator[Finding]:
        if (True, True) in groups:
            return
        sides = sorted(
            zip((groups[True, False], groups[False, True]), subject, strict=True), key=lambda side: side[0].weight
        )
        # Rare features can land in different shards by chance, so a looser match requires both to be common.
        is_common = all(10 * group.hits >= group.records for group, _ in sides)
        if is_common or _fold(subject[0].name) == _fold(subject[1].name):
            (odd, odd_name), (usual, usual_name) = sides
            yield self.finding(
                f"{usual_name} is in {counted(usual.shards, 'shard')}, and {odd_name} only in {self.name(odd)}"
                f" ({counted(odd.hits, 'record')}). No shard has both.",
                odd,
                subject,
                fix="If they are one feature, merge them with this in fix.yaml:\n"
                + self.context.commands.normalize_with({odd_name: {"rename": storable(usual_name.name)}}),
                selector=HasKey(odd_name),
            )


def _alike(features: Iterable[FeatureId]) -> Iterator[list[FeatureId]]:
    """Groups of near names. Those have the same digits, so only names that do are compared."""
    by_digits = defaultdict(list)
    for feature in features:
        by_digits[feature.is_list, re.sub(r"\D", "", feature.name)].append(feature)
    for candidates in by_digits.values():
        by_variant = defaultdict(list)
        for feature in candidates if len(candidates) > 1 else ():
            for variant in _variants(feature.name):
                by_variant[variant].append(feature)
        yield from by_variant.values()


def _fold(name: str) -> str:
    """The name without case or punctuation, except punctuation that separates two numbers."""
    return re.sub(r"(?<!\d)[\W_]+|[\W_]+(?![\W_]*\d)", "", name.casefold())


def _variants(name: str) -> set[str]:
    """Two names share a variant if one letter was added, dropped, changed or moved."""
    folded = _fold(name)
    letters = [at for at, char in enumerate(folded) if char.isalpha()]
    if not _MIN_LETTERS_FOR_TYPO <= len(letters) <= 100:
        return {folded}
    return {folded, *(folded[:at] + folded[at + 1 :] for at in letters)}
