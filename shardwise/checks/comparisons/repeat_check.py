from collections.abc import Iterable, Iterator
from functools import cached_property

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix
from shardwise.checks.verdicts import Problem, Verdict
from shardwise.duplicates.repeats import RecordPlace, Repeats
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Location
from shardwise.wording import listed, nearest, printable


class RepeatCheck(Check[None, None]):
    """A check of the repeats that `--duplicates` found."""

    needs = ("duplicates",)

    @cached_property
    def _lacking(self) -> dict[str, frozenset[str]]:
        """For each of `duplicates.keys`, the splits in which no record has it."""
        return {
            key: frozenset(
                split
                for split, profile in self.context.dataset.splits.items()
                if profile.features
                and not profile.is_capped
                and not any(profile.feature(FeatureId(key, is_list)).present for is_list in (False, True))
            )
            for key in self.context.config.duplicates.keys
        }

    @property
    def repeats(self) -> dict[tuple[str, str], Repeats]:
        """The repeats in splits that have every key.

        In other splits, records were matched on the remaining keys alone.
        """
        unjudged = frozenset[str]().union(*self._lacking.values())
        return {splits: found for splits, found in self.context.repeats.items() if unjudged.isdisjoint(splits)}

    def absent_keys(self) -> Iterator[Verdict]:
        for key, splits in self._lacking.items():
            if splits:
                near = nearest(key, {feature.name for feature in self.whole.features})
                yield self.problem(
                    f"`duplicates.keys` names it, but no record of {self.context.name_splits(splits)} has it, so"
                    " repeats were not looked for there."
                    + (f" Did you mean {printable(near)}?" if near and near != key else ""),
                    Group(splits=splits),
                    [FeatureId(key)],
                    fix="Correct or remove its entry under `duplicates.keys`.",
                    severity="error",
                )

    def report(self, what: str, repeats: Repeats, splits: Iterable[str], fix: Fix | None = None) -> Problem:
        """The examples come in pairs: a record, and then its original."""

        def locate(place: RecordPlace) -> Location:
            return Location(self.context.paths[place[0]], *place[1:])

        located = tuple(locate(place) for pair in repeats.pairs for place in pair)
        paths = tuple(self.context.paths[source] for source in repeats.sources)
        copy, original = (
            f"record {at.record} of {printable(at.shard.removeprefix(self.context.root))}" for at in located[:2]
        )
        keys = self.context.config.duplicates.keys
        group = Group(len(paths), paths, frozenset(splits), hits=repeats.records, first=located)
        sameness = f"has the same {listed(keys)} as" if keys else "is a copy of"
        return self.problem(f"{what} For one, {copy} {sameness} {original}.", group, map(FeatureId, keys), fix=fix)
