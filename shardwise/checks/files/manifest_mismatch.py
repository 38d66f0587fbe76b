from collections.abc import Iterator, Mapping

from shardwise.checks.evidence import MAX_PATHS, Group
from shardwise.checks.files.fault_check import Cause, FaultCheck
from shardwise.checks.verdicts import Verdict
from shardwise.records.faults import Fault


class ManifestMismatch(FaultCheck):
    """The shards are not those that `normalize` or `reshard` wrote.

    When the input has a rewrite's manifest.json, every shard's records, size and CRC32C are compared with it, and so is
    the list of shards. This catches what the records' own checksums cannot: a shard that was replaced, added, removed,
    or cut between two records. A manifest that is itself damaged is reported too.
    """

    code = "manifest-mismatch"
    severity = "error"
    fix = "Copy the folder again, or run the rewrite again. If you changed it on purpose, remove manifest.json."
    faults = (Fault.UNLIKE_MANIFEST,)

    def conclude(self, evidence: Mapping[None, Mapping[Cause, Group]]) -> Iterator[Verdict]:
        yield from super().conclude(evidence)
        for sentence, paths in self.context.mismatches.described():
            odd = Group(len(paths), paths[:MAX_PATHS])
            yield self.problem(f"{sentence.format(self.name(odd))}.", odd)

    def describe(self, everything: Group, causes: Mapping[tuple[Fault, str], Group]) -> str:
        return " ".join(f"The manifest gives {what} for {self.name(group)}." for (_, what), group in causes.items())
