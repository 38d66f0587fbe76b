from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.rule_check import Subject
from shardwise.checks.selectors import HasKey
from shardwise.checks.values.content.rule import ContentCheck, commonest, counts_on
from shardwise.checks.values.content.variety import CHANNELS, OTHER, RATE, SIZE
from shardwise.checks.verdicts import Records, Verdict, in_shards
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.content import describe_contents
from shardwise.state.decoded import (
    BYTES,
    GUESSED_DTYPE,
    MANY_VALUES,
    MISMATCH,
    OUTLIER,
    PIXEL,
    count_values,
    describe_pixels,
    one_size,
)
from shardwise.state.rules import Label
from shardwise.state.shard import ShardProfile
from shardwise.withholding import Withheld
from shardwise.wording import counted, listed, share

_BY_SHARD = "shards"  # The label ("shards", split, the one size of the shard's buffers, or 0).


class ContentOutlier(ContentCheck):
    """Some values have other channels, another size or other pixel values than most.

    A grey or CMYK image among colour ones breaks a batch unless the reader asks for three channels. A raw buffer or
    tensor of another size breaks a reshape. Sizes are compared if most of 20 or more records have the same one. Raw
    buffers are also reported if their size is constant within each shard but differs between shards. Sizes that their
    records declare are left to `content-mismatch` and `content-conflict`.

    With `--decode`, the pixel values of masks are counted, and a value that almost no record has is reported. A mask
    is a grey PNG with at most 64 values.
    """

    code = OUTLIER
    severity = "info"
    grading = (
        "info; a warning if tensors or arrays have just one other size, if they or other raw buffers have another size"
        " in at most 1% of the records, or if raw buffers do in some shards of a split"
    )
    fix = "Convert the odd values as you read or write them, or drop the records with `shardwise normalize --reject`."
    explains = ("content-conflict",)

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        at_fault = [*self._stray_pixels(features[0]), *(self._odd_sizes(features[0]) or ())]
        for topic in (CHANNELS, RATE) if self.decoded.holds_media(features[0]) else ():
            if records := counts_on(topic, totals):
                at_fault += records.keys() - {commonest(records)}
        return at_fault

    def _odd_sizes(self, feature: FeatureId) -> list[Label] | None:
        """None if the sizes differ, but none is usual."""
        sizes = counts_on(SIZE, self.decoded.totals(OUTLIER, feature))
        # Values of another kind are undecodable-content or content-conflict.
        sizes = {label: count for label, count in sizes.items() if (label[1] == "raw") == self._is_raw(feature)}
        if not sizes or (self._is_raw(feature) and not self.decoded.holds_buffers(feature)):
            return []
        usual = commonest(sizes)
        odd = [label for label in sizes if label != usual and label[1] == usual[1]]
        records = sizes[usual] + sum(sizes[label] for label in odd)
        is_usual = records >= thresholds.MIN_RECORDS and sizes[usual] > thresholds.MAJORITY * records
        return odd if not odd or (is_usual and OTHER not in usual) else None

    def _is_raw(self, feature: FeatureId) -> bool:
        counts = self.whole.feature(feature)
        return not self.decoded.holds_media(feature) and count_values(counts, "npy") < count_values(counts, "raw")

    def _breaks_a_reshape(self, feature: FeatureId) -> bool:
        """Arrays of many sizes may be meant to vary, and so may bytes that are not known to be arrays."""
        sizes, odd = counts_on(SIZE, self.decoded.totals(OUTLIER, feature)), self._odd_sizes(feature)
        if not odd or odd[0][1] == "image":
            return False
        is_rare = sum(sizes[label] for label in odd) <= max(
            1, thresholds.VERY_RARE * self.whole.feature(feature).present
        )
        return is_rare or (len(odd) == 1 and (odd[0][1] == "tensor" or bool(self.decoded.dtype(feature))))

    def _stray_pixels(self, feature: FeatureId) -> list[Label]:
        """Where classes are many and some are rare by nature, no value stands far below all the others."""
        values = self.decoded.mask_values(feature)
        present = self.whole.feature(feature).present
        few = max(1, thresholds.VERY_RARE * present)
        is_clear = all(records <= few or records >= thresholds.STRAY_PIXEL_GAP * few for records in values.values())
        is_judged = is_clear and present >= thresholds.MIN_RECORDS
        return [(PIXEL, value) for value, records in values.items() if records <= few and is_judged]

    def omitted(self) -> Iterator[tuple[FeatureId, str]]:
        yield from super().omitted()
        for (feature,), totals in self.totals.items():
            odd, present = self._odd_sizes(feature), self.whole.feature(feature).present
            if odd is None:
                yield feature, "no size is usual among its values, so none was taken for odd"
            elif odd and odd[0][1] != "image" and not self._breaks_a_reshape(feature):
                yield feature, "so many of its values differ in size that this may be meant, and is only a note"
            pixels, stray = counts_on(PIXEL, totals), self._stray_pixels(feature)
            if (PIXEL, MANY_VALUES) in pixels:
                yield feature, "it has too many pixel values for a mask, so they were not counted"
            elif any(count <= thresholds.MAJORITY * present for label, count in pixels.items() if label not in stray):
                yield feature, "pixel values that only some of its masks have were taken for classes"

    @cached_property
    def _uneven(self) -> frozenset[FeatureId]:
        """Raw features of several sizes, which nothing declares."""
        labels = [(key.features[0], key.label) for key in self.whole.rules if key.code == MISMATCH]
        declared = {feature for feature, label in labels if label[:2] == (BYTES, 1)}
        raw = {key.features[0] for key in self.whole.rules if key.code == GUESSED_DTYPE}
        return frozenset(
            feature
            for feature in raw - declared
            if self.decoded.holds_buffers(feature)
            and not self.is_ignored(feature)
            and not self._breaks_a_reshape(feature)
            if not one_size(self.whole.feature(feature), "raw", "text") and not self.decoded.layout(feature)
        )

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Subject, Label | None, Group]]:
        yield from super().observe(shard)
        for feature in self._uneven:
            counts = shard.profile.feature(feature)
            if counts.present >= thresholds.MIN_RECORDS_FOR_ONE_SHAPE:
                size = one_size(counts, "raw", "text")
                yield (feature,), (_BY_SHARD, shard.shard.split, size), Group.of(shard, counts.presence)

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        labelled = {label: group for label, group in groups.items() if label and label[0] != _BY_SHARD}
        shards = {label: group for label, group in groups.items() if label and label[0] == _BY_SHARD}
        for problem in self._judge_shards(subject, shards, labelled.get((SIZE,))):
            labelled.pop((SIZE,), None)
            yield problem
        counts = self.whole.feature(subject[0])
        for topic, group in labelled.items():
            faults, where = self.faults(subject, topic), f"{share(group.hits, counts.present)}, in {self.name(group)}"
            usual = commonest(counts_on(str(topic[0]), self.totals[subject]))
            is_breaking = topic == (SIZE,) and self._breaks_a_reshape(subject[0])
            if topic == (PIXEL,):
                message, advice = self._say_pixels(subject[0], faults, where), "Correct those masks"
            elif topic == (SIZE,):
                message = f"Most are {_say(usual)}, but not in {where}."
                message += f" In all it holds {describe_contents(counts.contents)}."
                advice = "Resize or pad them as you read"
            else:
                odd = [_say(label) + f" ({records:,})" * (len(faults) > 1) for label, records in faults.items()]
                message = f"Most are {_say(usual)}, but it is {listed(odd, most=4)} in {where}."
                advice = "Resample them" if topic == (RATE,) else "Ask the decoder for a fixed number of channels"
            fix = or_reject(f"{advice}.", "they decode, and can be converted")
            yield self.problem(
                message,
                self.records_of(subject, topic, group),
                subject,
                fix=fix,
                severity="warning" if is_breaking else None,
                topic="length" if topic == (SIZE,) else None,
            )

    def _say_pixels(self, feature: FeatureId, faults: Mapping[Label, int], where: str) -> str:
        if Withheld.of(self.context.config).hides(feature):
            return f"Its masks have a pixel value that no others have in {where}."
        stray = listed([str(value) for value in sorted(int(label[1]) for label in faults)])
        held = describe_pixels(self.decoded.mask_values(feature))
        return f"Its masks have {stray} only in {where}. They hold the {held}."

    def _judge_shards(
        self, subject: Subject, groups: Mapping[Label, Group], counted_odd: Group | None
    ) -> Iterator[Verdict]:
        """`counted_odd` has the records of another size, if one size is usual."""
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
        is_bucketed = by_size[usual].shards < thresholds.USUAL_SHAPE_SHARE * (
            by_size[usual].shards + odd.shards
        )  # Many sizes, and none is dominant.
        # A shard that holds both sizes has sound records too.
        records: Records | Group = odd.uncounted() if mixed.shards else in_shards(odd, HasKey(subject[0]))
        yield self.problem(
            f"Its raw buffers have {counted(usual, 'byte')} in {counted(by_size[usual].shards, 'shard')}, but {others}"
            f" in {self.name(odd)}. One dtype and shape cannot read them all.",
            self.records_of(subject, (SIZE,), counted_odd) if counted_odd else records,
            subject,
            fix="Write the odd shards again with the dtype and shape of the others, or store each buffer's shape.",
            severity="info" if follows_splits or is_bucketed else "warning",
        )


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
