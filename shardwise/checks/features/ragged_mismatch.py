from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.guesses import is_believed, risk_of_guess
from shardwise.checks.rule_check import left_out
from shardwise.checks.verdicts import Records, Verdict
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.state.pairs import Pair, PairMasks
from shardwise.state.rules import Rows
from shardwise.state.shard import ShardProfile
from shardwise.wording import listed, nearest, printable, share

_PairFault = Literal["broken", "repeated"]

_RULES = {
    "row_lengths": "The row lengths in {positions} do not add up to the number of values in {values}",
    "row_splits": "The row splits in {positions} do not rise from 0 to the number of values in {values}",
    "indices": "{positions} does not have one index, of 0 or more, for each value in {values}",
}


@dataclass(frozen=True)
class BreaksPair:
    pair: Pair
    fault: _PairFault

    def __call__(self, batch: Batch) -> Rows:
        return np.flatnonzero(getattr(PairMasks.of(self.pair, batch), self.fault))


class RaggedMismatch(Check[Pair, _PairFault]):
    """Row lengths, row splits or indices disagree with their values, or an index repeats.

    Two features count as one ragged or sparse tensor if the config says so, if their names suggest it and at least half
    the records agree, or if 19 of 20 records agree. A partitioned RaggedFeature or a SparseFeature fails on the others,
    so the spec and the schema keep the two apart. A repeated index parses, but `tf.sparse.to_dense` fails on it.

    Unless the config gives the pair, indices of -1 and repeats of 0 are taken for padding, and the indices of weights
    may repeat. A pair in the config that names a feature which the data lacks is reported here too.
    """

    code = "ragged-mismatch"
    severity = "error"
    grading = "error for a pair under `structure.pairs`; warning for one that is guessed"
    reads_features = True
    fix = "Fix the writer. If the two are unrelated, list either under `structure.forbid` in the config."
    names_records = True
    topic = "length"

    @cached_property
    def _doubts(self) -> dict[tuple[Pair, _PairFault], str]:
        """Each fault that a record has, with the reason to doubt that it is one, or with "" if there is none."""
        # Values that another feature fits in every record only happen to fit a guessed one in most.
        fitted = {pair.values for pair, counts in self.whole.pairs.items() if counts.total and not counts.broken.total}
        doubts: dict[tuple[Pair, _PairFault], str] = {}
        for pair, counts in self.whole.pairs.items():
            is_chance = pair.source == "arithmetic" and pair.values in fitted
            if is_chance or any(map(self.is_ignored, _features(pair))):
                continue
            is_intended = counts.is_intended(pair.source)
            if counts.broken.total:
                doubt = "too many records disagree for these to be taken for one tensor"
                doubts[pair, "broken"] = "" if is_intended else doubt
            if counts.repeated.total and is_intended:
                # Embedding lookups add up the weights of an index that repeats.
                is_odd = is_believed(counts.repeated.total, counts.total) and not pair.values.lower().endswith(
                    "weights"
                )
                doubt = "indices repeat, so these are taken for two lists and not for a sparse tensor"
                doubts[pair, "repeated"] = "" if is_odd or pair.source == "config" else doubt
        return doubts

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Pair, _PairFault, Group]]:
        for (pair, fault), doubt in self._doubts.items():
            if not doubt and pair in shard.profile.pairs and (tally := getattr(shard.profile.pairs[pair], fault)).total:
                yield pair, fault, Group.of(shard, tally)

    def conclude(self, evidence: Mapping[Pair, Mapping[_PairFault, Group]]) -> Iterator[Verdict]:
        declared = {name for pair in self.context.config.structure.pairs for name in (pair.values, pair.positions[0])}
        absent = {name for name in declared if FeatureId(name) not in self.whole.features}
        yield from super().conclude({pair: groups for pair, groups in evidence.items() if absent.isdisjoint(pair[:2])})
        for name in absent if self.whole.features and not self.whole.is_capped else ():
            if not self.is_ignored(FeatureId(name)):
                near = nearest(name, {feature.name for feature in self.whole.features if not feature.is_list})
                message = "`structure.pairs` names it, but no record has it as a feature."
                message += f" Did you mean {printable(near)}?" if near else ""
                fix = "Correct or remove its pair under `structure.pairs`."
                yield self.problem(message, Group(), [FeatureId(name)], fix=fix)
        yield from self.skipping(self._omitted())

    def _omitted(self) -> Iterator[tuple[FeatureId, str]]:
        yield from left_out(self.context.plan, self.code)
        for (pair, _), doubt in self._doubts.items():
            yield from ((feature, doubt) for feature in _features(pair) if doubt)
        for pair, counts in self.whole.pairs.items():
            if counts.padded:
                yield FeatureId(pair.positions), "indices of -1 and repeats of 0 are taken for padding"

    def judge(self, subject: Pair, groups: Mapping[_PairFault, Group]) -> Iterator[Verdict]:
        (values, positions), is_guess = _features(subject), subject.source != "config"
        for fault, found in sorted(groups.items()):
            where = f"{share(found.hits, self.whole.records.total)}, in {self.name(found)}"
            if fault == "broken":
                message = f"{_RULES[subject.kind].format(positions=positions, values=values)} in {where}."
                risk = risk_of_guess(found.hits, self.whole.pairs[subject].total, "the two are one tensor")
            else:
                indices = listed([str(FeatureId(name)) for name in subject.dimensions])
                message = f"An index in {indices} repeats in {where}. tf.sparse.to_dense fails there."
                risk = "a reader that adds up the values of one index has no trouble with them"
            advice = "If the two are not one tensor, list either under `structure.forbid`. Otherwise fix the writer."
            yield self.problem(
                message,
                Records(BreaksPair(subject, fault), found),
                [values, positions],
                fix=or_reject(advice, risk) if is_guess else or_reject("Fix the writer."),
                severity="warning" if is_guess else "error",
            )


def _features(pair: Pair) -> tuple[FeatureId, FeatureId]:
    return FeatureId(pair.values), FeatureId(pair.positions)
