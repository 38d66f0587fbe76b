import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from shardwise import thresholds
from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Edit, Fix
from shardwise.checks.selectors import HasKey
from shardwise.checks.verdicts import Records, Verdict
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.feature import FeatureProfile
from shardwise.state.shard import ShardProfile
from shardwise.summary.schemas.resolution import is_lossless, resolved_kind
from shardwise.wording import counted, storable

_MAX_LETTERS = 100  # A name has a variant for each.
_Label = Literal["usual", "odd", "both"]  # The names that a shard has.


class Rename(NamedTuple):
    """Two near names that the records have room for, so that no record need have both."""

    usual: FeatureId
    odd: FeatureId
    is_evident: bool  # Without a look at which shards have which.
    is_required: bool  # Whether a reader may have found one of them in every record.
    fills_data: bool  # Whether they have as many records between them as the data has.


class RenamedFeature(Check[Rename, _Label]):
    """Two near-identical names never share a record.

    They are probably one feature that was renamed between runs of its writer. Names are near if they differ only in
    case and punctuation, or by one letter. Names that differ in a digit are taken to be different features. Optional
    features count only if they never share a shard. The records at fault are those with the rarer name.
    """

    code = "renamed-feature"
    severity = "warning"
    grading = (
        "error if every record of a shard has one of the names, so that a spec made from it fails; otherwise warning"
    )
    reads_features = True
    names_records = True
    fix = "If they are one feature, merge the names with a `rename` rule for `shardwise normalize`."
    topic = "presence"
    explains = ("schema-violation", "spec-mismatch", "schema-change")

    @cached_property
    def renames(self) -> list[Rename]:
        if self.skip() or self.whole.is_capped:
            return []
        total, complete = self.whole.records.total, self.context.dataset.ever_complete
        present = {name: count for name, count in self.whole.features.presence() if 0 < count < total}
        found = set()
        for names in _alike(name for name in present if not self.is_ignored(name)):
            for pair in itertools.combinations(names, 2) if len(names) <= thresholds.MAX_NAMES_ALIKE else ():
                odd, usual = sorted(pair, key=lambda name: (present[name], name))
                if (together := present[odd] + present[usual]) <= total:
                    is_required = together == total or not complete.isdisjoint(pair)
                    is_evident = (
                        complete.issuperset(pair)
                        or (is_required and folded(odd.name) == folded(usual.name))
                        or (together == total and not _may_be_other_words(odd.name, usual.name))
                    )
                    found.add(Rename(usual, odd, is_evident, is_required, together == total))
        return sorted(found)

    @cached_property
    def _by_name(self) -> dict[FeatureId, list[Rename]]:
        found = defaultdict(list)
        for rename in self.renames:
            found[rename.usual].append(rename)
            found[rename.odd].append(rename)
        return dict(found)

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Rename, _Label, Group]]:
        features = shard.profile.features
        for rename in {each for name in features.keys() & self._by_name.keys() for each in self._by_name[name]}:
            if rename.usual in features:
                yield rename, "usual", Group.of(shard, features[rename.usual].keyed)
            if rename.odd in features:
                yield rename, "odd", Group.of(shard, HasKey(rename.odd).tally(shard))
            if rename.usual in features and rename.odd in features:
                yield rename, "both", Group.of(shard, Tally())

    def judge(self, subject: Rename, groups: Mapping[_Label, Group]) -> Iterator[Verdict]:
        usual, odd = groups["usual"], groups["odd"]
        is_common = all(group.hits >= thresholds.COMMON_IN_SHARD * group.records for group in (usual, odd))
        is_same = folded(subject.odd.name) == folded(subject.usual.name)
        if subject.is_evident or ("both" not in groups and (is_common or is_same)):
            step = Edit(
                action=f"rename {subject.odd} to {subject.usual}",
                risk=self._risk(subject, "both" in groups),
                feature=subject.odd,
                rule=(("rename", storable(subject.usual.name)),),
            )
            yield self.problem(
                f"{subject.usual} is in {counted(usual.shards, 'shard')}, and {subject.odd} only in {self.name(odd)}"
                f" ({counted(odd.hits, 'record')}).{' No shard has both.' * ('both' not in groups)}",
                Records(HasKey(subject.odd), odd),
                [subject.usual, subject.odd],
                fix=Fix("If they are one feature, have every writer use one name.", steps=(step,)),
                severity="error" if subject.is_required else None,
            )

    def _risk(self, rename: Rename, share_a_shard: bool) -> str:
        counts = FeatureProfile.merge([self.whole.features[rename.usual], self.whole.features[rename.odd]])
        kind = resolved_kind(counts) or "bytes"
        if len(counts.kinds) > 1 and (kind == "bytes" or not is_lossless(counts, kind)):
            return "they hold different kinds"
        is_unclear = len(self._by_name[rename.odd]) > 1 and folded(rename.odd.name) != folded(rename.usual.name)
        if _may_be_other_words(rename.odd.name, rename.usual.name) or is_unclear:
            return "they may be different features"
        if any(each.odd == rename.usual for each in self._by_name[rename.usual]):
            return "that name is itself one of several"
        return "some records may have both" if share_a_shard and not rename.fills_data else ""


def _may_be_other_words(name: str, other: str) -> bool:
    """A changed letter often makes another word, as in height and weight. One that was added or moved rarely does."""
    first, second = folded(name), folded(other)
    return len(first) == len(second) and sorted(first) != sorted(second)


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


def folded(name: str) -> str:
    """The name without case or punctuation, except punctuation that separates two numbers."""
    return re.sub(r"(?<!\d)[\W_]+|[\W_]+(?![\W_]*\d)", "", name.casefold())


def _variants(name: str) -> set[str]:
    """Two names share a variant if one letter was added, dropped, changed or moved."""
    plain = folded(name)
    letters = [at for at, char in enumerate(plain) if char.isalpha()]
    if not thresholds.MIN_LETTERS_FOR_TYPO <= len(letters) <= _MAX_LETTERS:
        return {plain}
    return {plain, *(plain[:at] + plain[at + 1 :] for at in letters)}
