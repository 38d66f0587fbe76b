from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.inputs.splits import DEFAULT_SPLIT
from shardwise.stored.finding import Finding
from shardwise.wording import counted, listed


class PooledSplits(Check[None, None]):
    """The names of folders or files suggest splits, and they were read as one.

    Nothing was compared between them, so leakage and skew went unseen, and a rewrite of the same input would mix them.
    To pool them on purpose, give them one name with `--input NAME=INPUT`. With `--find-splits`, this finding counts the
    files whose names suggest no split.
    """

    code = "pooled-splits"
    severity = "info"
    fix = "Add --find-splits, here and to any rewrite of this input."

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Finding]:
        hints, unnamed = self.context.split_hints, Group(splits=frozenset([DEFAULT_SPLIT]))
        if hints.pooled:
            message = f"The names suggest the splits {listed(hints.pooled, most=8)}, but they were read as one."
            yield self.finding(message, unnamed)
        elif hints.were_taken and (files := self.context.dataset.files.get(DEFAULT_SPLIT)):
            yield self.finding(
                f"--find-splits found no split in the names of {counted(files, 'file')}, read as the split"
                f" {DEFAULT_SPLIT}.",
                unnamed,
                fix="Name each split with --input NAME=INPUT.",
            )
