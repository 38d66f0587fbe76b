import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from shardwise import thresholds
from shardwise.checks.check import Check
from shardwise.checks.comparisons.matching import Matching
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Step
from shardwise.checks.verdicts import Problem, Records, Skip, Verdict
from shardwise.config import Severity
from shardwise.duplicates.repeats import Kind, Level, Matches, MatchKey, RecordPlace, Repeats
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Location
from shardwise.state.content import IMAGE_FORMATS
from shardwise.state.identity import Identity
from shardwise.wording import listed, nearest, percent, printable

CHANCE = "Records this plain can match by chance, so they may be sound."


class Judged(NamedTuple):
    """The matches that one finding counts."""

    found: Repeats
    levels: tuple[bool, ...]  # Whether those are of plain records, of telling ones, or of both.
    is_chance: bool


class RepeatCheck(Check[None, None]):
    """A check of the records that match: all of them under `--duplicates`, and otherwise those in a sample."""

    names_records = True

    @property
    def kind(self) -> Kind:
        raise NotImplementedError

    @cached_property
    def matches(self) -> Matches:
        return self.context.matches or Matches()

    @property
    def identity(self) -> Identity:
        return self.context.plan.identity or Identity()

    def skip(self) -> Skip | None:
        context = self.context
        if skip := super().skip():
            return skip
        if context.plan.samples_identities or context.all_matches or context.is_selecting:
            return None
        return Skip(self.code, "there is no --duplicates", unchecked="repeats and leaks", flag="--duplicates")

    @property
    def _counts_piles(self) -> bool:
        """A few rows of readings that each come many times are idle states. Many such rows were copied."""
        return not self.identity.may_recur or self.scaled(self.matches.piles) >= thresholds.MIN_RECORDS

    def unsampled(self) -> Iterator[Skip]:
        if self.identity.left_out and not self.identity.inputs:
            reason = "the records have only a label, and a number that starts again in each shard or split"
            for split in self.context.dataset.splits:
                yield Skip(self.code, reason, split, unchecked="repeats and leaks")
        if self.matches.piles and not self._counts_piles:
            reason = "a few rows that each come many times, under different ids, were taken for idle states or defaults"
            for split in sorted({key.split for key in self.matches.found if key.level == "piled"}):
                yield Skip(self.code, reason, split)
        if self.matches.share < 1:
            sampled = percent(self.matches.share)
            for split in self.context.dataset.splits:
                yield Skip(
                    self.code,
                    f"only a sample of {sampled} of the records was compared",
                    split,
                    unchecked=f"repeats and leaks outside a sample of {sampled}",
                    flag="--duplicates",
                )
        if self.context.config.duplicates.near and not any(map(self._may_be_near, self.identity.inputs)):
            reason = "no input is a text, a token list or an encoded image, so only exact copies were looked for"
            for split in self.context.dataset.splits:
                yield Skip(self.code, reason, split, unchecked="near copies")

    def _may_be_near(self, feature: FeatureId) -> bool:
        if self.context.plan.roles.get(feature) in ("text", "tokens"):
            return True
        return any(form.format in IMAGE_FORMATS for form in self.whole.feature(feature).contents)

    def showing(self, advice: str, step: Step) -> Fix:
        """The advice is a clause that leads to the command that prints the matches."""
        config = self.context.config
        flags = [*(f"--label={name}" for name in config.label), *(f"--group={name}" for name in config.group)]
        flags += ["--near-duplicates"] * config.duplicates.near
        also = ", with the audit's --config added" * bool(config.roles or config.duplicates.keys)
        return Fix(f"{advice}{also}:", (self.context.commands.line("head", "--finding", self.code, *flags),), (step,))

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
                    severity="error" if self.context.config.duplicates.enabled else "warning",
                    is_usage=True,
                )

    def found(self, pairs: Iterable[tuple[str, str]], levels: Collection[bool], kind: Kind | None = None) -> Repeats:
        """This check's matches for these pairs of a split and its partners' split, and for these `Judged.levels`."""
        is_telling: dict[Level, bool] = {"plain": False, "twins": self.identity.has_unique_id, "telling": True}
        is_telling |= {"piled": True} if self._counts_piles else {}
        wanted = [level for level in is_telling if is_telling[level] in levels]
        keys = [MatchKey(kind or self.kind, *pair, level) for pair in pairs for level in wanted]
        return Repeats.merge([self.matches.found.get(key, Repeats()) for key in keys])

    def judged(self, pairs: list[tuple[str, str]], among: int) -> Judged | None:
        """`among` is the number of records that could have matched. None if there is nothing to say."""
        plain, telling = self.found(pairs, [False]), self.found(pairs, [True])
        # Where most matches are beyond doubt, the few short records among them have the same cause.
        if plain.records <= telling.records or self.is_beyond_chance(plain, pairs[0]):
            both = Repeats.merge([plain, telling])._replace(pairs=telling.pairs or plain.pairs)
            return Judged(both, (False, True), False) if both.records else None
        if telling.records:
            return Judged(telling, (True,), False)
        # Data in which matches are common plainly has few possible records, and that is no news.
        is_asked = self.context.all_matches is not None
        is_rare = self.scaled(plain.records) <= thresholds.NOTED_MATCHES * among
        return Judged(plain, (False,), True) if is_asked or is_rare else None

    def is_beyond_chance(self, plain: Repeats, splits: tuple[str, str]) -> bool:
        raise NotImplementedError

    def size(self, split: str) -> int:
        return self.context.dataset.splits[split].records.total

    def scaled(self, records: int) -> int:
        return round(records / self.matches.share)

    def amount(self, found: Repeats, among: int) -> str:
        """As in "12 of 400 records", with its margin at 95% confidence if it is an estimate."""
        part, count = self.matches.share, self.scaled(found.records)
        if part == 1:
            return f"{count:,} of {max(among, count):,} records"
        margin = math.ceil(2 * math.sqrt((1 - part) * found.squares) / part)
        return f"about {min(count, among):,} (± {margin:,}) of {among:,} records"

    def report(
        self,
        what: str,
        judged: Judged,
        splits: Iterable[str],
        fix: Fix,
        at_fault: Mapping[str, bytes],
        severity: Severity | None = None,
        partners: str | None = None,
    ) -> Problem:
        """`at_fault` has the `firsts` of the records to reject, by split. The examples come in pairs."""
        found, identity, paths = judged.found, self.identity, self.matches.paths

        def locate(place: RecordPlace) -> Location:
            return Location(paths.get(place[0], ""), *place[1:])  # A rewrite shows no finding, and so needs no path.

        located = tuple(locate(place) for pair in found.pairs for place in pair)
        shards = tuple(paths.get(source, "") for source in found.sources)
        one, other = (
            f"record {at.record} of {printable(at.shard.removeprefix(self.context.root))}" for at in located[:2]
        )
        sentences = [what, f"For one, {one} matches {other}.", self._basis()]
        if found.near:
            sentences.insert(
                1, f"Of those, {found.near:,} {'is a near copy' if found.near == 1 else 'are near copies'}."
            )
        if self.matches.share < 1:
            sentences.append(f"The count is from a sample of {percent(self.matches.share)}; --duplicates is exact.")
        where = Group(len(shards), shards, frozenset(splits), hits=self.scaled(found.records), first=located)
        selector = Matching.of(self.kind, identity, self.matches.aliases, at_fault, partners)
        has_records = self.context.plan.identity and (self.context.is_selecting or not judged.is_chance)
        return self.problem(
            " ".join(sentences),
            Records(selector, where) if has_records else where,
            identity.keys or identity.contents[:3],
            fix=Fix(CHANCE) if judged.is_chance else fix,
            severity="info" if judged.is_chance else severity,
        )

    def _basis(self) -> str:
        identity = self.identity
        if not identity.inputs:
            return "Whole records were compared."
        beside = identity.context if self.kind == "shared" else ()
        inputs = [str(each) for each in identity.inputs if each not in beside]
        others = [str(each) for each in (*identity.left_out, *identity.labels, *beside) if each in self.whole.features]
        without = f", and not by {listed(others, most=4)}" if others and not identity.keys else ""
        return f"Records were compared by {listed(inputs, most=4)}{without}."
