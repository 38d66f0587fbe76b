from collections.abc import Iterator, Mapping

from shardwise.checks.comparisons.repeat_check import RepeatCheck
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Rewrite
from shardwise.checks.verdicts import Verdict
from shardwise.wording import counted


class DuplicateRecords(RepeatCheck):
    """A split holds the same record more than once.

    This check needs `--duplicates`. It compares a 128-bit hash of each record, or of the features in `duplicates.keys`,
    which ignores key order and encoding details. The count is exact, and excludes first occurrences. The examples come
    in pairs: a duplicate, then its original.
    """

    code = "duplicate-records"
    severity = "warning"
    grading = "error if a split lacks one of `duplicates.keys` altogether; otherwise warning"
    fix = "Remove the repeats with `shardwise reshard --dedupe`."

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        yield from self.absent_keys()
        for (split, other), repeats in self.repeats.items():
            if split == other:
                where = self.context.name_splits([split])
                message = f"In {where}, an earlier record is repeated {counted(repeats.records, 'time')}."
                yield self.report(message, repeats, [split], self._fix())

    def _fix(self) -> Fix:
        step = Rewrite(
            action="keep only the first of each",
            risk="equal records may be separate events",
            settings=(("rewrite.dedupe", True),),
        )
        return Fix("If they are copies, look for a step that ran twice.", steps=(step,))
