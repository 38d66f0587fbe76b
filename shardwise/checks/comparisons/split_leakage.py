from collections.abc import Iterator, Mapping
from functools import cached_property

from shardwise import thresholds
from shardwise.checks.comparisons.repeat_check import RepeatCheck
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Reject
from shardwise.checks.values.resplitting import by_use
from shardwise.checks.verdicts import Verdict
from shardwise.config import CheckSettings
from shardwise.duplicates import chance
from shardwise.duplicates.repeats import Kind, Repeats
from shardwise.inputs.splits import is_held_out
from shardwise.wording import counted, listed, printable


class SplitLeakage(RepeatCheck):
    """The same inputs are in two splits, whatever their ids, file names and labels.

    A model that is evaluated on what it was trained on looks better than it is. Records are matched as for
    `duplicate-records`, but a picture, a sound or a long text also leaks with another source, time or caption.

    The count is of the evaluation split's records, and the examples come in pairs, one from each split. `--reject`
    drops the other side: training before validation, and validation before test. Where the names do not tell, it drops
    from the larger split.
    """

    code = "split-leakage"
    severity = "error"
    grading = "error for exact copies under `--duplicates`; info where chance explains the matches; otherwise warning"
    fix = "Drop the training side with `shardwise normalize --reject split-leakage`, and fix the step that split them."

    @cached_property
    def kind(self) -> Kind:
        """A text that comes again and again in other contexts, as an item's description does, is meant to be shared."""
        within = [(split, split) for split in self.matches.plain]
        again = self.found(within, [True], "shared").records - self.found(within, [True], "repeat").records
        is_rare = self.scaled(again) <= thresholds.NOTED_MATCHES * self.whole.records.total
        return "shared" if self.identity.context and (is_rare or self.identity.is_of_pictures) else "leak"

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        if self.context.config.checks.get("duplicate-records", CheckSettings()).severity == "off":
            yield from self.absent_keys()
            yield from self.unsampled()
        for other, split in self._sharing():
            if not (judged := self.judged([(split, other)], self.size(split))):
                continue
            found, theirs = judged.found, self.found([(other, split)], judged.levels)
            whole = self.found([(split, other)], judged.levels, "leak")
            is_sure = self.context.config.duplicates.enabled and whole.records > whole.near
            what = f"{printable(other)} also holds {self.amount(found, self.size(split))} of {printable(split)}."
            if partial := self.scaled(found.records - whole.records):
                names = [str(each) for each in self.identity.context]
                beside = " or ".join(names) if len(names) < 3 else "other features"
                what += f" For {partial:,} of them, it has another value of {beside}."
            yield self.report(
                what,
                judged,
                [split, other],
                self._fix(theirs, split, other, bool(theirs.near or partial)),
                {other: theirs.firsts},
                "error" if is_sure else "warning",
                partners=split,
            )

    def _sharing(self) -> list[tuple[str, str]]:
        """The pairs of splits that have any match, each and all in the order of their use."""
        splits = by_use(self.context)
        places = {split: place for place, split in enumerate(splits)}
        pairs = {(places[key.other], places[key.split]) for key in self.matches.found}
        return [(splits[other], splits[split]) for other, split in sorted(pairs) if other < split]

    def is_beyond_chance(self, plain: Repeats, splits: tuple[str, str]) -> bool:
        matches = self.matches
        return (
            self.identity.is_of_events
            or chance.are_too_many(matches, plain, splits, self.identity.bits)
            or chance.avoid_own_split(matches, plain, *splits)
            or chance.are_written_again(matches, plain)
        )

    def _fix(self, theirs: Repeats, split: str, other: str, are_inexact: bool) -> Fix:
        if (keys := self.identity.keys) and theirs.altered:
            return Fix(
                f"They share their {listed(list(map(str, keys)))} but differ in their inputs, so dropping them would"
                f" lose sound data. Split the data again with --split and --split-key {keys[0]}."
            )
        count, size, risk = self.scaled(theirs.records), self.size(other), ""
        if not is_held_out(split):
            risk = "the splits' names do not say which is for evaluation"
        elif count > (thresholds.SAFE_REJECT_SHARE if are_inexact else thresholds.MAJORITY) * size:
            risk = f"that is much of {printable(other)}, so a new split may serve better"
        about = "about " * (self.matches.share < 1)
        action = f"drop {about}{counted(count, 'record')} from {printable(other)}"
        step = Reject(action=action, risk=risk, name=self.code, records=count)
        return Fix(f"That leaves {printable(split)} whole. Fix the step that put them in both.", steps=(step,))
