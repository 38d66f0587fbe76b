from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.selectors import BreaksPair
from shardwise.checks.verdicts import Records, Verdict
from shardwise.records.columns import FeatureId
from shardwise.state.pairs import Pair
from shardwise.state.shard import ShardProfile
from shardwise.wording import nearest, printable, share

_RULES = {
    "row_lengths": "The row lengths in {guide} do not add up to the number of values in {values}",
    "row_splits": "The row splits in {guide} do not rise from 0 to the number of values in {values}",
    "indices": "{guide} does not have one index, of 0 or more, for each value in {values}",
}


class RaggedMismatch(Check[Pair, None]):
    """Row lengths, row splits or indices disagree with their values.

    Two features count as one ragged or sparse tensor if the config says so, if their names suggest it and at least half
    the records agree, or if twenty records agree for each that does not. A partitioned RaggedFeature or a SparseFeature
    fails on the others, so the spec and the schema keep the two apart. A pair in the config that names a feature which
    the data lacks is reported here too.
    """

    code = "ragged-mismatch"
    severity = "error"
    reads_features = True
    fix = "Fix the writer. If the two are unrelated, list either under `structure.forbid` in the config."
    names_records = True
    topic = "length"

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Pair, None, Group]]:
        for pair, counts in shard.profile.pairs.items():
            if counts.broken.total and self.whole.pairs[pair].is_clear(pair.grounds):
                yield pair, None, Group.of(shard, counts.broken)

    def conclude(self, evidence: Mapping[Pair, Mapping[None, Group]]) -> Iterator[Verdict]:
        declared = {name for pair in self.context.config.structure.pairs for name in (pair.values, pair.guide[0])}
        absent = {name for name in declared if FeatureId(name) not in self.whole.features}
        yield from super().conclude({pair: groups for pair, groups in evidence.items() if absent.isdisjoint(pair[:2])})
        for name in absent if self.whole.features and not self.whole.is_capped else ():
            if not self.is_ignored(FeatureId(name)):
                near = nearest(name, {feature.name for feature in self.whole.features if not feature.is_list})
                message = "`structure.pairs` names it, but no record has it as a feature."
                message += f" Did you mean {printable(near)}?" if near else ""
                fix = "Correct or remove its pair under `structure.pairs`."
                yield self.problem(message, Group(), [FeatureId(name)], fix=fix)

    def judge(self, subject: Pair, groups: Mapping[None, Group]) -> Iterator[Verdict]:
        values, guide, broken = FeatureId(subject.values), FeatureId(subject.guide), groups[None]
        # Values that another guide fits in every record only happen to fit this one in most.
        has_partner = any(
            pair.values == subject.values and not counts.broken.total for pair, counts in self.whole.pairs.items()
        )
        if (
            not self.is_ignored(values)
            and not self.is_ignored(guide)
            and (subject.grounds != "arithmetic" or not has_partner)
        ):
            rule = _RULES[subject.role].format(guide=guide, values=values)
            where = f"{share(broken.hits, self.whole.records.total)}, in {self.name(broken)}"
            advice = "If the two are unrelated, list either under `structure.forbid`. Otherwise fix the writer."
            records = Records(BreaksPair(subject), broken)
            yield self.problem(f"{rule} in {where}.", records, [values, guide], fix=or_reject(advice))
