"""The one rule that the content checks share, so that each value is looked into once."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import ClassVar
from weakref import WeakKeyDictionary

from packaging.version import Version

from shardwise.checks.evidence import Group
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.values.content import damage, declared, dtypes, joining, variety
from shardwise.checks.values.content.damage import DecodingFault
from shardwise.checks.verdicts import Records
from shardwise.config import Config
from shardwise.records.batch import Batch
from shardwise.records.columns import Column, FeatureId
from shardwise.records.tally import Tally
from shardwise.state.declarations import declaring_prefixes, scopes
from shardwise.state.decoded import CONFLICT, MISMATCH, OUTLIER, UNDECODABLE, DecodedContents
from shardwise.state.media import MEDIA_FORMATS, Blobs
from shardwise.state.rules import Label, RecordRule, Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.state.shard import ShardProfile
from shardwise.tfdv.loading import load_quietly

_BLOB_NAMES = (b"encoded", b"_raw", b"/raw", b"_bytes", b"image", b"img", b"jpeg", b"png", b"audio", b"wav")
_NEWER_FORMATS = {"WebP": "2.20", "JPEG XL": "2.21"}  # With the first version of TensorFlow that reads each.


@dataclass(frozen=True)
class ContentRule:
    """Images, sounds and tensors are checked wherever they are.

    Other values are labelled only in the features that are `expected` to hold blobs, or are named as if they did. That
    keeps the rule from costing anything on columns of text.
    """

    reads_personal_data: ClassVar[bool] = True

    expected: tuple[tuple[FeatureId, variety.ExpectedContent], ...] = ()
    decode: bool = False
    newer_formats: tuple[str, ...] = ()

    def covers(self, feature: FeatureId) -> bool:
        """Whether all the feature's values are labelled."""
        return feature.wire_name.endswith(_BLOB_NAMES) or feature in self._plans

    @cached_property
    def _plans(self) -> dict[FeatureId, variety.ExpectedContent]:
        return dict(self.expected)

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        keys = batch.table.keys()
        named = (FeatureId.from_wire(*key) for key in keys if key[0].endswith(_BLOB_NAMES))
        covered = {*self._plans, *named}
        features = sorted(covered.union(FeatureId.from_wire(*key) for key in batch.table.media_keys()))
        for columns in self._alike(batch, features, covered):
            blobs = Blobs(joining.joined(columns, len(batch)))
            plan = self._plans.get(blobs.feature, variety.ExpectedContent())
            for key, rows in self._label(batch, blobs, plan, blobs.feature in covered):
                yield from joining.separated(key, rows, columns, len(batch))

    def _alike(self, batch: Batch, features: list[FeatureId], covered: set[FeatureId]) -> Iterable[list[Column]]:
        """The columns that have bytes, in groups whose labels depend on nothing but their values."""
        groups: dict[Hashable, list[Column]] = defaultdict(list)
        prefixes = declaring_prefixes(batch) if features else set()
        for feature in features:
            if (column := batch.column(feature)) and len(column.data_offsets) > 1:
                is_declared = prefixes and any(scope.prefix in prefixes for scope in scopes(feature.name))
                plan = self._plans.get(feature), feature in covered, feature.is_list, variety.is_named_as_mask(feature)
                groups[feature if is_declared or len(column.data) > joining.MAX_BYTES else plan].append(column)
        return groups.values()

    def _label(
        self, batch: Batch, blobs: Blobs, expected: variety.ExpectedContent, is_covered: bool
    ) -> Iterator[tuple[RuleKey, Rows]]:
        alone = (blobs.feature,)
        limit = batch.limits.decoded_size if self.decode else None
        faults = damage.find_faults(blobs, is_covered, self.newer_formats, limit)
        for label, rows in damage.label_faults(blobs, faults):
            yield RuleKey(UNDECODABLE, alone, label), rows

        is_sound = blobs.are(*MEDIA_FORMATS) & (faults <= DecodingFault.OVER_LIMIT)
        is_buffer = blobs.are("raw", "text", "empty") & is_covered
        comparison = declared.DeclaredContent(batch, blobs, is_sound, is_buffer)
        yield from comparison.labelled()

        is_raw = is_buffer & (blobs.sizes > 0)
        labelled = [
            *variety.sizes(blobs, expected, (is_sound | is_raw | blobs.are("npy")) & ~comparison.has_size),
            *variety.channels(blobs, is_sound & ~comparison.has_other_channels),
            *(variety.pixels(blobs, faults == DecodingFault.NONE) if self.decode and expected.is_mask else ()),
        ]
        yield from ((RuleKey(OUTLIER, alone, label), rows) for label, rows in labelled)
        has_form = is_sound | is_raw | (blobs.are("npy") & is_covered)
        for label, rows in variety.forms(blobs, has_form & ~comparison.has_other_format):
            yield RuleKey(CONFLICT, alone, label), rows
        if (is_coloured := is_sound & blobs.has_colours).any() and self._holds_class_ids(blobs.feature, expected):
            yield RuleKey(MISMATCH, alone, (declared.PALETTE,)), blobs.rows_where(is_coloured)
        if is_covered:
            yield from dtypes.guessed(blobs)

    def _holds_class_ids(self, feature: FeatureId, expected: variety.ExpectedContent) -> bool:
        """A mask's name says so, or it has few values and stands beside a picture. Icons have few values too."""
        has_picture = any(other.has_images and not other.is_mask for _, other in self.expected)
        return variety.is_named_as_mask(feature) or (expected.is_mask and has_picture)


_planned: WeakKeyDictionary[Sample, ContentRule] = WeakKeyDictionary()  # So that the checks make one plan.


def _plan_rule(sample: Sample, decode: bool) -> ContentRule:
    if decode:
        load_quietly("tensorflow")
    expected = ((column.feature, variety.expect(column)) for column in sample.columns())
    installed = Version(Version(version("tensorflow")).base_version)
    newer = tuple(name for name, first in _NEWER_FORMATS.items() if installed >= Version(first))
    return ContentRule(tuple((feature, plan) for feature, plan in expected if plan), decode, newer)


class ContentCheck(RuleCheck):
    """A subject is a bytes feature, and then any that declare something of it. A label starts with its topic.

    Each topic at fault gives one finding.
    """

    config_keys = ("decode",)

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterable[RecordRule]:
        if sample not in _planned:
            _planned[sample] = _plan_rule(sample.original, config.decode)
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
            records = len(first) + sum(tally.total - len(tally.first) for tally in tallies)
            yield features, topic, Group.of(shard, Tally(min(records, shard.records), tuple(first)))

    def covers(self, feature: FeatureId) -> bool:
        return any(isinstance(rule, ContentRule) and rule.covers(feature) for rule in self.context.plan.rules)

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


def counts_on(topic: str, totals: Mapping[Label, Tally]) -> dict[Label, int]:
    """The records that have each of the topic's labels."""
    return {label: tally.total for label, tally in totals.items() if label[0] == topic}


def commonest(records: Mapping[Label, int]) -> Label:
    return max(records, key=lambda label: (records[label], str(label)))
