from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.verdicts import Verdict
from shardwise.inputs.splits import DEFAULT_SPLIT
from shardwise.wording import counted, listed


class PooledSplits(Check[None, None]):
    """The names of folders or files suggest splits, and they were read as one.

    Under `--no-find-splits` nothing is compared between them, so leakage and skew go unseen, and a rewrite mixes them.
    Where splits were found, this finding counts the files whose names suggest none, and which form the split `all`.
    """

    code = "pooled-splits"
    severity = "info"
    fix = "If they are splits, leave out --no-find-splits."

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        hints, unnamed = self.context.split_hints, Group(splits=frozenset([DEFAULT_SPLIT]))
        files = self.context.dataset.files.get(DEFAULT_SPLIT)
        if hints.pooled:
            message = f"The names suggest the splits {listed(hints.pooled, most=8)}, but they were read as one."
            yield self.problem(message, unnamed)
        elif files and (hints.were_taken or self.context.config.find_splits):
            yield self.problem(
                f"Found no split in the names of {counted(files, 'file')}, read as the split {DEFAULT_SPLIT}.",
                unnamed,
                fix="Name each split with --input NAME=INPUT, or if these are not splits, add --no-find-splits.",
            )
