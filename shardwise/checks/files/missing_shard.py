from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.verdicts import Verdict
from shardwise.wording import share


class MissingShard(Check[None, None]):
    """A set of files numbered -NNNNN-of-MMMMM has a gap.

    It is reported only if the input would have included the missing file: a folder, `name@N`, a glob that would have
    matched it, or a list of all the set's existing files. Asking for one shard, or for some, is not a gap.
    """

    code = "missing-shard"
    severity = "error"
    fix = "Copy the missing files, or run their writer again. If a part is all you want, name it with a narrower glob."

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        holes = self.context.holes
        if holes:
            missing = Group.merge(Group(hole.missing, hole.paths, frozenset([hole.split])) for hole in holes)
            expected = sum(hole.total for hole in holes)
            yield self.problem(f"Missing {share(missing.shards, expected, 'shard')}: {self.name(missing)}.", missing)
