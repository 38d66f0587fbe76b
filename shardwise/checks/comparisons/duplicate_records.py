from collections.abc import Iterator, Mapping

from shardwise import thresholds
from shardwise.checks.comparisons.repeat_check import Judged, RepeatCheck
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Reject, Rewrite
from shardwise.checks.verdicts import Verdict
from shardwise.duplicates import chance
from shardwise.duplicates.repeats import Repeats
from shardwise.wording import listed

_DEDUPE = (("rewrite.dedupe", True),)
_CAUSE = "Look for a step that ran twice, or a source that was read twice."


class DuplicateRecords(RepeatCheck):
    """A split holds the same inputs more than once, whatever their ids, file names and labels.

    The count leaves out the first of each. It is exact under `--duplicates` and for up to 131,072 different records in
    a split, and otherwise an estimate. Empty records are not counted. The examples come in pairs: a repeat, then its
    original. `duplicates.keys` names the features to compare by, in place of the inputs.
    """

    code = "duplicate-records"
    kind = "repeat"
    severity = "warning"
    grading = (
        "warning; info where chance explains the matches; error if a split lacks one of `duplicates.keys` altogether,"
        " under `--duplicates`"
    )
    fix = "If they are copies, remove them with `shardwise reshard --dedupe`."

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        yield from self.absent_keys()
        yield from self.unsampled()
        for split in self.matches.plain:
            if judged := self.judged([(split, split)], self.size(split)):
                where, amount = self.context.name_splits([split]), self.amount(judged.found, self.size(split))
                verb = "repeats" if self.scaled(judged.found.records) == 1 else "repeat"
                what = f"In {where}, {amount} {verb} an earlier one."
                yield self.report(what, judged, [split], self._fix(judged, split), {split: judged.found.firsts})

    def is_beyond_chance(self, plain: Repeats, splits: tuple[str, str]) -> bool:
        matches = self.matches
        return chance.are_written_again(matches, plain) or chance.are_too_many(
            matches, plain, splits[:1], self.identity.bits
        )

    def _fix(self, judged: Judged, split: str) -> Fix:
        found, identity = judged.found, self.identity
        if identity.keys and found.altered:
            return self._fix_by_keys()
        if found.near:
            step = Reject(action="keep only the first of each", risk="near copies may be meant", name=self.code)
            return self.showing("To see them side by side, run this", step)
        telling = self.found([(split, split)], [True])
        if found.altered > telling.altered and not telling.records:
            return Fix(f"Their ids differ, so they may be separate events. If they are not: {_CAUSE.lower()}")
        if identity.may_recur and found.altered:  # --dedupe leaves these, since it cannot see how common they are.
            risk = "it would choose between their labels" if found.disputed else "equal records may be separate events"
            return Fix(_CAUSE, steps=(Reject(action="keep only the first of each", risk=risk, name=self.code),))
        dedupe = Rewrite(
            action="keep only the first of each" + " that has the same label" * bool(found.disputed),
            risk=self._risk(found, telling, split),
            settings=_DEDUPE,
        )
        return Fix(_CAUSE, steps=(dedupe,) if found.records > found.disputed or identity.keys else ())

    def _fix_by_keys(self) -> Fix:
        keys = self.identity.keys
        advice = (
            f"They share their {listed(list(map(str, keys)))} but differ in their inputs, so they are not copies. If"
            " that names a patient, a user or the like, give it as --group, and take it out of `duplicates.keys`."
        )
        if all(self.context.role(key) == "group" for key in keys):
            return Fix(advice)
        risk = "it would lose what is different in the others"
        return Fix(advice, steps=(Rewrite(action="keep only the first of each", risk=risk, settings=_DEDUPE),))

    def _risk(self, found: Repeats, telling: Repeats, split: str) -> str:
        """`--dedupe` takes every split's equal records, so it is safe only if none of them is there by chance."""
        identity, everywhere = self.identity, [(each, each) for each in self.matches.plain]
        if identity.keys and found.disputed:
            return "it would choose between their labels"
        if self.found(everywhere, [False, True]).near:
            return "it would take another split's near copies too"
        plain, sure = (self.found(everywhere, [level]).records for level in (False, True))
        if plain > sure:
            return "equal records may be separate events"
        is_piled = found.squares > thresholds.MAX_COPIES * found.records
        if is_piled and identity.may_recur and not identity.left_out:
            return "equal records may be separate events"
        if is_piled and telling.records > self.size(split) / 10:
            return "so many copies of each may be there to give it weight"
        return ""
