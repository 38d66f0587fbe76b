"""The one rule that the content checks share, so that each value is looked into once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from weakref import WeakKeyDictionary

import numpy as np
from packaging.version import Version

from shardwise.checks.evidence import Group
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.values.content import damage, declared, variety
from shardwise.checks.verdicts import Records
from shardwise.config import Config
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.decoded import DTYPE, OUTLIER, UNDECODABLE, DecodedContents
from shardwise.state.media import MEDIA_FORMATS, Blobs, Guess
from shardwise.state.rules import Label, RecordRule, Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.state.shard import ShardProfile
from shardwise.tfdv.loading import load_quietly

_BLOB_NAMES = (b"encoded", b"_raw", b"/raw", b"_bytes", b"image", b"img", b"jpeg", b"png", b"audio", b"wav")
_READS_WEBP = Version(version("tensorflow")) >= Version("2.20")
_NOT_A_DTYPE = (Guess.ZEROS, Guess.LOOSE_TENSOR)  # These say nothing either way.


@dataclass(frozen=True)
class ContentRule:
    """Images, sounds and tensors are checked wherever they are.

    Other values are labelled only in the features that are `expected` to hold blobs, or are named as if they did. That
    keeps the rule from costing anything on columns of text.
    """

    expected: tuple[tuple[FeatureId, variety.Expected], ...] = ()
    decode: bool = False
    reads_webp: bool = False

    def covers(self, feature: FeatureId) -> bool:
        """Whether all the feature's values are labelled."""
        return feature.wire_name.endswith(_BLOB_NAMES) or feature in dict(self.expected)

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        expected, keys = dict(self.expected), batch.table.keys()
        named = (FeatureId.from_wire(*key) for key in keys if key[0].endswith(_BLOB_NAMES))
        covered = {*expected, *named}
        for feature in sorted(covered.union(FeatureId.from_wire(*key) for key in batch.table.media_keys())):
            if (column := batch.column(feature)) and len(column.data_offsets) > 1:
                plan = expected.get(feature, variety.Expected())
                yield from self._label(batch, Blobs(column), plan, feature in covered)

    def _label(
        self, batch: Batch, blobs: Blobs, expected: variety.Expected, is_covered: bool
    ) -> Iterator[tuple[RuleKey, Rows]]:
        alone = (blobs.feature,)
        limit = batch.limits.decoded_size if self.decode else None
        faults = damage.find_faults(blobs, is_covered, self.reads_webp, limit)
        for label, rows in damage.label_faults(blobs, faults):
            yield RuleKey(UNDECODABLE, alone, label), rows

        is_sound = blobs.are(*MEDIA_FORMATS) & (faults == 0)
        is_buffer = blobs.are("raw", "text", "empty") & is_covered
        comparison = declared.Comparison(batch, blobs, is_sound, is_buffer)
        yield from comparison.labelled()

        is_raw = is_buffer & (blobs.sizes > 0)
        labelled = [
            *variety.sizes(blobs, expected, (is_sound | is_raw | blobs.are("npy")) & ~comparison.has_size),
            *variety.channels(blobs, is_sound & ~comparison.has_other_channels),
            *(variety.pixels(blobs, is_sound) if self.decode and expected.is_mask else ()),
        ]
        yield from ((RuleKey(OUTLIER, alone, label), rows) for label, rows in labelled)

        if is_covered and (is_raw := blobs.are("raw")).any():
            votes = np.where(blobs.guesses <= Guess.FLOAT64, blobs.guesses, Guess.NONE)
            for vote, rows in blobs.rows_by(votes, is_raw & ~np.isin(blobs.guesses, _NOT_A_DTYPE)):
                yield RuleKey(DTYPE, alone, (Guess(vote).dtype or "",)), rows


_planned: WeakKeyDictionary[Sample, ContentRule] = WeakKeyDictionary()  # So that three checks make one plan.


def _plan_rule(sample: Sample, decode: bool) -> ContentRule:
    if decode:
        load_quietly("tensorflow")
    expected = ((column.feature, variety.expect(column, decode)) for column in sample.columns())
    return ContentRule(tuple((feature, plan) for feature, plan in expected if plan), decode, _READS_WEBP)


class ContentCheck(RuleCheck):
    """A subject is a bytes feature, and then any that declare something of it. A label starts with its topic.

    Each topic at fault gives one finding.
    """

    config_keys = ("decode",)

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterable[RecordRule]:
        if sample not in _planned:
            _planned[sample] = _plan_rule(sample, config.decode)
        return [_planned[sample]]

    @cached_property
    def decoded(self) -> DecodedContents:
        return DecodedContents(self.whole)

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Subject, Label | None, Group]]:
        """A group for each topic, under a label of the topic alone."""
        by_topic = defaultdict(list)
        for key in self.at_fault.intersection(shard.profile.rules) if self.at_fault else ():
            by_topic[key.features, key.label[:1]].append(shard.profile.rules[key])
        for (features, topic), tallies in by_topic.items():
            first = sorted({location for tally in tallies for location in tally.first})
            yield features, topic, Group.of(shard, Tally(sum(tally.total for tally in tallies), tuple(first)))

    def faults(self, subject: Subject, topic: Label) -> Mapping[Label, int]:
        """The topic's labels at fault, each with its records, commonest first."""
        found = sorted(self.totals[subject].items(), key=lambda item: (-item[1].total, str(item[0])))
        return {
            label: tally.total
            for label, tally in found
            if label[:1] == topic and RuleKey(self.code, subject, label) in self.at_fault
        }

    def records_of(self, subject: Subject, topic: Label, found: Group) -> Records:
        return self.records(subject, found, self.faults(subject, topic))
