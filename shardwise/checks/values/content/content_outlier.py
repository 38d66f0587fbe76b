from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.rule_check import Subject
from shardwise.checks.selectors import HasKey
from shardwise.checks.values.content.damage import holds_media
from shardwise.checks.values.content.rule import ContentCheck
from shardwise.checks.values.content.variety import CHANNELS, OTHER, RATE, SIZE
from shardwise.checks.verdicts import Verdict, in_shards
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.content import Contents, describe_contents
from shardwise.state.decoded import BYTES, DTYPE, MISMATCH, OUTLIER, PIXEL, UNDECODABLE, describe_pixels, holds_raw
from shardwise.state.feature import FeatureProfile
from shardwise.state.rules import Label
from shardwise.state.shard import ShardProfile
from shardwise.withholding import Withheld
from shardwise.wording import counted, listed, share

_MIN_RECORDS = 20
_RARE = 0.05
_VERY_RARE = 0.01
_MIN_SHARD_RECORDS = 5  # To say that a shard keeps to one size.
_BY_SHARD = "shards"  # The label ("shards", split, the one size of the shard's buffers, or 0).


class ContentOutlier(ContentCheck):
    """A few values have other channels, another size or other pixel values than all the rest.

    A grey or CMYK image among colour ones breaks a batch unless the reader asks for three channels. A raw buffer or
    tensor of another size breaks a reshape. Rare means at most 5% of 20 or more records. Raw buffers are also reported
    if their size is constant within each shard but differs between shards. Sizes that their records declare are left to
    `content-mismatch`.

    With `--decode`, the pixel values of masks are counted, and a value that almost no record has is reported. A mask
    is a grey or palette PNG with at most 64 values.
    """

    code = OUTLIER
    severity = "info"
    grading = (
        "info; a warning if raw buffers or tensors have another size in at most 1% of the records, or in some shards"
        " of a split"
    )
    fix = "Convert the odd values as you read or write them, or drop the records with `shardwise normalize --reject`."

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        counts, at_fault = self.whole.feature(features[0]), self._stray_pixels(features[0])
        is_media = holds_media(counts, self.decoded.totals(UNDECODABLE, features[0]))
        for topic in (CHANNELS, RATE) if is_media else ():
            records = _records(totals, topic)
            if (total := sum(records.values())) >= _MIN_RECORDS and 2 * max(records.values()) > total:
                at_fault += [label for label in records if records[label] <= _RARE * total]
        if sizes := _records(totals, SIZE):
            usual = _commonest(sizes)
            # Values of another kind are undecodable-content or content-conflict.
            odd = [label for label in sizes if label != usual and label[1] == usual[1]]
            is_rare = sum(sizes[label] for label in odd) <= _RARE * sum(sizes.values()) >= _RARE * _MIN_RECORDS
            if is_rare and OTHER not in usual and (usual[1] != "raw" or self._holds_arrays(features[0])):
                at_fault += odd
        return at_fault

    def _holds_arrays(self, feature: FeatureId) -> bool:
        return holds_raw(self.whole.feature(feature)) and not holds_media(
            self.whole.feature(feature), self.decoded.totals(UNDECODABLE, feature)
        )

    def _stray_pixels(self, feature: FeatureId) -> list[Label]:
        """Where classes are many and some are rare by nature, no value stands far below all the others."""
        values = self.decoded.mask_values(feature)
        present = self.whole.feature(feature).present
        few = max(1, _VERY_RARE * present)
        stray = [value for value, records in values.items() if records <= few]
        is_clear = all(records <= few or records >= 5 * few for records in values.values())
        is_rare = present >= _MIN_RECORDS and sum(map(values.__getitem__, stray)) <= _RARE * present
        return [(PIXEL, value) for value in stray if is_clear and is_rare]

    @cached_property
    def _uneven(self) -> frozenset[FeatureId]:
        """Raw features of several sizes, which nothing declares and of which none is rare."""
        labels = [(key.features[0], key.label) for key in self.whole.rules if key.code == MISMATCH]
        declared = {feature for feature, label in labels if label[:2] == (BYTES, 1)}
        judged = {key.features[0] for key in self.at_fault}
        raw = {key.features[0] for key in self.whole.rules if key.code == DTYPE}
        return frozenset(
            feature
            for feature in raw - judged - declared
            if self._holds_arrays(feature) and not self.is_ignored(feature)
            if not _one_size(self.whole.feature(feature)) and not self.decoded.layout(feature)
        )

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Subject, Label | None, Group]]:
        yield from super().observe(shard)
        for feature in self._uneven:
            counts = shard.profile.feature(feature)
            if counts.present >= _MIN_SHARD_RECORDS:
                yield (feature,), (_BY_SHARD, shard.shard.split, _one_size(counts)), Group.of(shard, counts.presence)

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        labelled = {label: group for label, group in groups.items() if label}
        if subject[0] in self._uneven:
            yield from self._judge_shards(subject, labelled)
            return
        counts = self.whole.feature(subject[0])
        for topic, group in labelled.items():
            faults, where = self.faults(subject, topic), f"{share(group.hits, counts.present)}, in {self.name(group)}"
            usual = _commonest(_records(self.totals[subject], str(topic[0])))
            is_breaking = topic == (SIZE,) and usual[1] != "image" and group.hits <= max(1, _VERY_RARE * counts.present)
            if topic == (PIXEL,):
                message, advice = self._say_pixels(subject[0], faults, where), "Correct those masks"
            elif topic == (SIZE,):
                message = f"Nearly all are {_say(usual)}, but not in {where}."
                message += f" In all it holds {describe_contents(counts.contents)}."
                advice = "Resize or pad them as you read"
            else:
                odd = [_say(label) + f" ({records:,})" * (len(faults) > 1) for label, records in faults.items()]
                message = f"Most are {_say(usual)}, but it is {listed(odd, most=4)} in {where}."
                advice = "Resample them" if topic == (RATE,) else "Ask the decoder for a fixed number of channels"
            fix = or_reject(f"{advice}.")
            yield self.problem(
                message,
                self.records_of(subject, topic, group),
                subject,
                fix=fix,
                severity="warning" if is_breaking else None,
            )

    def _say_pixels(self, feature: FeatureId, faults: Mapping[Label, int], where: str) -> str:
        if Withheld.of(self.context.config).hides(feature):
            return f"Its masks have a pixel value that no others have in {where}."
        stray = listed([str(value) for value in sorted(int(label[1]) for label in faults)])
        held = describe_pixels(self.decoded.mask_values(feature))
        return f"Its masks have {stray} only in {where}. They hold the {held}."

    def _judge_shards(self, subject: Subject, groups: Mapping[Label, Group]) -> Iterator[Verdict]:
        by_size = {
            int(size): Group.merge(group for label, group in groups.items() if label[2] == size)
            for size in {label[2] for label in groups}
        }
        # One shard may hold the change from one size to another. If more do, the size is meant to vary.
        mixed = by_size.pop(0, Group())
        if len(by_size) < 2 or mixed.shards > 1:
            return
        usual = max(by_size, key=lambda size: (by_size[size].weight, size))
        odd = Group.merge([mixed, *(group for size, group in by_size.items() if size != usual)])
        others = listed([f"{size:,}" for size in sorted(by_size) if size != usual])
        follows_splits = len(groups) == len({label[1] for label in groups})
        is_bucketed = 2 * by_size[usual].shards < odd.shards  # Many sizes, and none is dominant.
        yield self.problem(
            f"Its raw buffers have {counted(usual, 'byte')} in {counted(by_size[usual].shards, 'shard')}, but {others}"
            f" in {self.name(odd)}. One dtype and shape cannot read them all.",
            in_shards(odd, HasKey(subject[0])),
            subject,
            fix="Write the odd shards again with the dtype and shape of the others, or store each buffer's shape.",
            severity="info" if follows_splits or is_bucketed else "warning",
        )


def _records(totals: Mapping[Label, Tally], topic: str) -> dict[Label, int]:
    return {label: tally.total for label, tally in totals.items() if label[0] == topic}


def _commonest(records: Mapping[Label, int]) -> Label:
    return max(records, key=lambda label: (records[label], str(label)))


def _one_size(counts: FeatureProfile) -> int:
    """The size of all the raw buffers, or 0 if they have several."""
    parts = [seen for form, seen in counts.contents.items() if form.format in ("raw", "text")]
    return (Contents.merge(parts).shape[0] or 0) if parts else 0


def _say(label: Label) -> str:
    topic, first, *rest = label
    if topic == SIZE:
        return (
            f"{rest[1]}x{rest[0]}"
            if first == "image"
            else f"{rest[0]:,} bytes"
            if first == "raw"
            else f"of shape {rest}"
        )
    return f"{first:,} Hz" if topic == RATE else "CMYK" if first == "CMYK" else f"{first}-channel"
