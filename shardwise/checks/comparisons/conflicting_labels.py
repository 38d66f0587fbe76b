from collections.abc import Iterable, Iterator, Mapping

from shardwise import thresholds
from shardwise.checks.comparisons.repeat_check import RepeatCheck
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Reject
from shardwise.checks.verdicts import Verdict
from shardwise.duplicates import chance
from shardwise.duplicates.repeats import Kind, Repeats
from shardwise.inputs.splits import is_held_out
from shardwise.wording import listed


class ConflictingLabels(RepeatCheck):
    """The same inputs have different labels, within a split or across splits.

    A model cannot learn both, and one of them is scored as its mistake. Records are matched as for
    `duplicate-records`. The count is of all the records that take part, and `--reject` drops them all, since nothing
    says which is right. A record without a label takes no part. The examples come in pairs with different labels.
    """

    code = "conflicting-labels"
    severity = "warning"
    grading = "warning; info where chance explains the matches"
    fix = "Correct the labels, or drop every such record with `shardwise normalize --reject conflicting-labels`."
    reads_features = True

    @property
    def kind(self) -> Kind:
        """A mirrored or trimmed picture rightly has other boxes."""
        return "exact conflict" if self.identity.has_shapes else "conflict"

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        pairs, total, identity = (
            [(split, split) for split in self.matches.plain],
            self.whole.records.total,
            self.identity,
        )
        if not pairs or not (judged := self.judged(pairs, total)):
            return
        if judged.found.altered and any(self.context.role(key) in ("group", "id") for key in identity.keys):
            return  # One patient's different pictures may well have different labels.
        by_split = {
            split: each.firsts for split, _ in pairs if (each := self.found([(split, split)], judged.levels)).records
        }
        labels = listed([str(each) for each in identity.labels if each in self.whole.features])
        amount = self.amount(judged.found, total)
        what = (
            f"{amount[0].upper()}{amount[1:]} have the same inputs as another record, but differ from it in {labels}."
        )
        yield self.report(what, judged, by_split, self._fix(judged.found, by_split), by_split)

    def is_beyond_chance(self, plain: Repeats, splits: tuple[str, str]) -> bool:
        return chance.are_too_many(self.matches, plain, (), self.identity.bits)

    def _fix(self, found: Repeats, splits: Iterable[str]) -> Fix:
        risk = ""
        if found.near or (self.identity.keys and found.altered):
            risk = "a small difference may be just what changes the label"
        elif held_out := sorted(filter(is_held_out, splits)):
            risk = f"it would change {listed(held_out)}, and with that the score"
        elif self.scaled(found.records) > thresholds.SAFE_REJECT_SHARE * self.whole.records.total:
            risk = "so many may be meant, as one record for each annotator or class"
        step = Reject(action="drop them all", risk=risk, name=self.code)
        return self.showing("Or correct them. To see them, run this", step)
