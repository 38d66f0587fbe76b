from collections.abc import Iterator, Mapping
from typing import Literal

from shardwise import thresholds
from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Rewrite
from shardwise.checks.verdicts import Verdict
from shardwise.records.tally import Tally
from shardwise.state.shard import ShardProfile
from shardwise.wording import span

_Side = Literal["more", "fewer"]


class UnevenShards(Check[str, _Side]):
    """Some shards have over three times, or under a fifth of, the mean number of records in their split.

    Readers that take a shard each finish at different times, and the largest shard sets the pace of an audit.
    """

    code = "uneven-shards"
    severity = "info"
    fix = "Balance them with `shardwise reshard`."

    def observe(self, shard: ShardProfile) -> Iterator[tuple[str, _Side, Group]]:
        split, records = shard.shard.split, shard.profile.records.total
        if records and not thresholds.SMALL_SHARD <= records / self._mean(split) <= thresholds.LARGE_SHARD:
            yield split, "more" if records > self._mean(split) else "fewer", Group.of(shard, Tally(), bounds=(records,))

    def judge(self, subject: str, groups: Mapping[_Side, Group]) -> Iterator[Verdict]:
        parts = [f"{span(*group.bounds)} in {self.name(group)}" for _, group in sorted(groups.items(), reverse=True)]
        yield self.problem(
            f"The mean is {self._mean(subject):,.0f} records a shard, but there are {', and '.join(parts)}.",
            groups.get("more") or groups["fewer"],  # One huge shard makes all the others look small.
            fix=Fix(steps=(Rewrite(action="balance them"),)),
        )

    def _mean(self, split: str) -> float:
        return self.context.dataset.splits[split].records.total / self.context.dataset.shards[split]
