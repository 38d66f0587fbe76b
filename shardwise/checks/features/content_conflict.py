from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.rule_check import Subject
from shardwise.checks.selectors import HasKey
from shardwise.checks.values.content.declared import MAX_EXACT_SIZE
from shardwise.checks.values.content.rule import ContentCheck, commonest, counts_on
from shardwise.checks.values.content.variety import FORM
from shardwise.checks.verdicts import Problem, Verdict, in_shards
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.content import Form, describe_contents
from shardwise.state.decoded import CONFLICT, DECLARED_AXIS, count_values
from shardwise.state.profile import Profile
from shardwise.state.rules import Label
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted, listed, share

_RAW: Label = (FORM, "raw", 0, 1)
_SHAPE = "shape"  # A shard's label goes on with the size that each axis has in all its values, or _VARIES.
_VARIES = -1
_RISK = "they are whole, and can be converted"


class ContentConflict(ContentCheck):
    """A bytes feature holds different things: image formats, or tensor dtypes or shapes.

    One decoding call will not serve every record. Formats and dtypes are reported wherever they are mixed. A shape is
    reported when an axis has one size in most shards and another elsewhere, as with seven channels for six. That goes
    for serialized tensors, .npy files, and raw buffers whose records declare their shape. Images may have any size, and
    text and raw buffers are not told apart, since short buffers look like text by chance. Values that do not decode
    are left to `undecodable-content`, and those that lack their declared format to `content-mismatch`.
    """

    code = CONFLICT
    severity = "warning"
    grading = "warning; info for shapes that differ only between splits"
    fix = "Encode the odd records as the others are, or decode with a call that takes both, such as tf.io.decode_image."
    explains = ("content-outlier", "content-mismatch")

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        forms = self._forms(features[0])
        return (forms.keys() - {commonest(forms)}) & totals.keys() if forms else ()

    def _forms(self, feature: FeatureId) -> dict[Label, int]:
        """The records of each form, without those that are undecodable for not being media."""
        forms = counts_on(FORM, self.totals.get((feature,), {}))
        if self.decoded.holds_media(feature):
            return {label: records for label, records in forms.items() if label[1] not in ("raw", "npy")}
        unlabelled = 0 if self.covers(feature) else count_values(self.whole.feature(feature), "raw", "text")
        return forms | {_RAW: unlabelled} if unlabelled else forms

    def omitted(self) -> Iterator[tuple[FeatureId, str]]:
        yield from super().omitted()
        for feature, counts in self.whole.features.items():
            if count_values(counts, "npy") and not self.covers(feature) and not self.is_ignored(feature):
                yield feature, "the formats of its .npy files were not compared, since the first records had none"

    def _shapes(self, profile: Profile) -> dict[FeatureId, tuple[int, ...]]:
        """The size that each axis has in all of a feature's tensors, or is declared to have in all its buffers."""
        sizes: dict[FeatureId, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        for key in profile.rules:
            if key.code == DECLARED_AXIS and self.decoded.holds_buffers(key.features[0]):
                sizes[key.features[0]][int(key.label[0])].add(int(key.label[1]))
        shapes = {
            feature: tuple(min(held) if len(held) == 1 else _VARIES for _, held in sorted(axes.items()))
            for feature, axes in sizes.items()
        }
        for feature, form in self._tensors.items():
            if seen := profile.feature(feature).contents.get(form):
                shapes[feature] = tuple(_VARIES if size is None else size for size in seen.shape)
        return shapes

    @cached_property
    def _tensors(self) -> dict[FeatureId, Form]:
        """The features that hold tensors or .npy files, each with its usual form."""
        usual = {feature: commonest(forms) for (feature,) in self.totals if (forms := self._forms(feature))}
        return {
            feature: form
            for feature, label in usual.items()
            for form in self.whole.feature(feature).contents
            if form == label[1:] and form.format in ("tensor", "npy")
        }

    @cached_property
    def _uneven(self) -> frozenset[FeatureId]:
        shapes = self._shapes(self.whole).items()
        return frozenset(feature for feature, shape in shapes if _VARIES in shape and not self.is_ignored(feature))

    def observe(self, shard: ShardProfile) -> Iterator[tuple[Subject, Label | None, Group]]:
        yield from super().observe(shard)
        for feature, shape in self._shapes(shard.profile).items() if self._uneven else ():
            if feature in self._uneven:
                yield (feature,), (_SHAPE, *shape), Group.of(shard, HasKey(feature).tally(shard))

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        if group := groups.get((FORM,)):
            others = listed([self._describe(subject[0], label) for label in self.faults(subject, (FORM,))])
            yield self.problem(
                f"It holds {self._describe(subject[0], commonest(self._forms(subject[0])))}, but {others} in"
                f" {share(group.hits, self.whole.feature(subject[0]).present)}, in {self.name(group)}.",
                self.records_of(subject, (FORM,), group),
                subject,
                fix=or_reject("Encode them as the others are, or decode with a call that takes both.", _RISK),
                topic="kind",
            )
        if shapes := {label[1:]: group for label, group in groups.items() if label and label[0] == _SHAPE}:
            yield from self._judge_shapes(subject[0], shapes)

    def _judge_shapes(self, feature: FeatureId, shapes: Mapping[Label, Group]) -> Iterator[Problem]:
        usual = max(shapes, key=lambda shape: (shapes[shape].weight, str(shape)))
        # An axis that varies within most shards is meant to vary, as is one that is fixed only in small shards.
        if shapes[usual].hits < thresholds.MIN_RECORDS_FOR_ONE_SHAPE * shapes[usual].shards:
            return
        fixed = [axis for axis, size in enumerate(usual) if size != _VARIES]
        held = {shape: [shape[axis] for axis in fixed] if len(shape) == len(usual) else [] for shape in shapes}
        others = [shape for shape in shapes if len(shape) != len(usual) or held[shape] != held[usual]]
        if feature not in self._tensors:  # A record that declares its shape may differ from its neighbours.
            others = [shape for shape in others if _VARIES not in held[shape]]
        odd = Group.merge(shapes[shape] for shape in others)
        alike = Group.merge(group for shape, group in shapes.items() if shape not in others)
        if not others or alike.hits < thresholds.USUAL_SHAPE_SHARE * (alike.hits + odd.hits):
            return
        is_mixed = any(_VARIES in held[shape] for shape in others)
        said = listed([self._say(feature, shape) for shape in sorted(others)])
        yield self.problem(
            f"Its tensors have the shape {self._say(feature, usual)} in {counted(shapes[usual].shards, 'shard')}, but"
            f" {said} in {self.name(odd)}. In all it holds {describe_contents(self.whole.feature(feature).contents)}.",
            odd.uncounted() if is_mixed else in_shards(odd, HasKey(feature)),
            [feature],
            fix=or_reject("Write the odd shards again with the same shape, or pad the tensors as you read.", _RISK),
            severity=None if odd.splits & alike.splits else "info",
            topic="length",
        )

    def _say(self, feature: FeatureId, shape: Label) -> str:
        def say(size: int) -> str:
            is_exact = feature in self._tensors or size <= MAX_EXACT_SIZE
            return "any" if size == _VARIES else str(size) if is_exact else f"a size over {MAX_EXACT_SIZE}"

        return f"[{', '.join(say(int(size)) for size in shape)}]"

    def _describe(self, feature: FeatureId, label: Label) -> str:
        contents = self.whole.feature(feature).contents.items()
        said = (form.describe(seen.low, seen.high) for form, seen in contents if form == label[1:])
        return "text or raw bytes" if label == _RAW else next(said, str(label[1]))
