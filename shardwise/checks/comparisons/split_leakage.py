from collections.abc import Iterator, Mapping

from shardwise.checks.comparisons.repeat_check import RepeatCheck
from shardwise.checks.evidence import Group
from shardwise.checks.verdicts import Verdict
from shardwise.config import CheckSettings
from shardwise.wording import share


class SplitLeakage(RepeatCheck):
    """The same record is in two splits.

    A model that is evaluated on what it was trained on looks better than it is. This check needs `--duplicates`, and
    matches records as `duplicate-records` does. It counts the records in the smaller split. The examples come in pairs,
    one from each split.
    """

    code = "split-leakage"
    severity = "error"
    fix = "Remove the shared records from one of the splits, and fix the step that put them in both."

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        if self.context.config.checks.get("duplicate-records", CheckSettings()).severity == "off":
            yield from self.absent_keys()
        sizes = {
            name: (profile.records.total, name == "train", name)
            for name, profile in self.context.dataset.splits.items()
        }
        for (split, other), repeats in self.repeats.items():
            if sizes[split] < sizes[other]:
                what = f"{other} also holds {share(repeats.records, max(sizes[split][0], repeats.records))} of {split}."
                yield self.report(what, repeats, [split, other])
