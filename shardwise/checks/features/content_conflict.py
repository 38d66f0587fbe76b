from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.values.content.content_mismatch import ContentMismatch
from shardwise.checks.values.content.content_outlier import ContentOutlier
from shardwise.checks.values.content.damage import FORMAT_NAMES, Fault
from shardwise.checks.values.content.declared import FORMAT, SIZE
from shardwise.checks.values.content.undecodable_content import UndecodableContent
from shardwise.checks.verdicts import Verdict
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.content import Contents, Form
from shardwise.state.decoded import FAILS, UNDECODABLE
from shardwise.state.feature import FeatureProfile
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted, listed

_Held = tuple[tuple[Form, tuple[int | None, ...]], ...]  # A shard's forms, each with its shape if that matters.


class ContentConflict(Check[FeatureId, _Held | None]):
    """A bytes feature holds different things: image formats, or tensor dtypes or shapes.

    One decoding call will not serve every record. Formats and dtypes are reported wherever they are mixed. Shapes are
    reported when tensors have one shape in most shards and another elsewhere. Images may have any size, and text and
    raw buffers are not told apart, since short buffers look like text by chance. Values that
    `undecodable-content`, `content-mismatch` or `content-outlier` reports are left out.
    """

    code = "content-conflict"
    severity = "warning"
    fix = "Encode the odd records as the others are, or decode with a call that takes both, such as tf.io.decode_image."
    reads_features = True

    @cached_property
    def _suspects(self) -> set[FeatureId]:
        held = ((name, self._held(name, counts)) for name, counts in self.whole.features.items() if counts.contents)
        varied = (name for name, forms in held if len(forms) > 1 or any(None in shape for _, shape in forms))
        return {name for name in varied if not self.is_ignored(name)}

    def observe(self, shard: ShardProfile) -> Iterator[tuple[FeatureId, _Held | None, Group]]:
        for feature in shard.profile.features.keys() & self._suspects:
            for label, group in self._classify(feature, shard.profile.feature(feature), shard):
                yield feature, label, group

    def _classify(
        self, feature: FeatureId, counts: FeatureProfile, shard: ShardProfile
    ) -> Iterator[tuple[_Held | None, Group]]:
        if held := self._held(feature, counts):
            yield held, Group.of(shard, Tally.merge(seen.tally for seen in self._forms(feature, counts).values()))
        usual = _commonest(self._forms(feature, self.whole.features[feature]))
        if odd := [seen.tally for form, seen in self._forms(feature, counts).items() if form != usual]:
            yield None, Group.of(shard, Tally.merge(odd))

    def judge(self, subject: FeatureId, groups: Mapping[_Held | None, Group]) -> Iterator[Verdict]:
        forms = self._forms(subject, self.whole.features[subject])
        usual = _commonest(forms)
        if None in groups:
            said = {
                form: f"{_describe(form, seen)} in {counted(seen.tally.total, 'value')}" for form, seen in forms.items()
            }
            others = listed([words for form, words in sorted(said.items()) if form != usual])
            yield self.problem(
                f"It holds {said[usual]}, but {others} of {self.name(groups[None])}.", groups[None], [subject]
            )
            return
        shapes = {held[0][1]: group for held, group in groups.items() if held}
        commonest = max(shapes, key=lambda shape: (shapes[shape].weight, str(shape)))
        # A dimension that varies within most shards is meant to vary, as is one that is fixed only in small shards.
        odd = Group.merge(
            group
            for shape, group in shapes.items()
            if any(size is not None and size != other for size, other in zip(commonest, shape, strict=True))
        )
        if odd.shards and shapes[commonest].hits >= max(3 * shapes[commonest].shards, odd.hits // 2):
            shape = ", ".join("any" if size is None else str(size) for size in commonest)
            yield self.problem(
                f"Its tensors have the shape [{shape}] in {counted(shapes[commonest].shards, 'shard')}, but not in"
                f" {self.name(odd)}. In all it holds {_describe(usual, forms[usual])}.",
                odd,
                [subject],
                fix="Write the odd shards again with the same shape, or pad the tensors after decoding them.",
            )

    @cached_property
    def _explained(self) -> dict[FeatureId, set[str]]:
        """The formats that the checks of values report, with SIZE for odd shapes and VARIANT for unread variants."""
        by_name = {name: format for format, name in FORMAT_NAMES.items()}
        found: dict[FeatureId, set[str]] = defaultdict(set)
        for check in UndecodableContent(self.context), ContentMismatch(self.context), ContentOutlier(self.context):
            for code, (feature, *_), label in () if check.skip() else check.at_fault:
                if code == UNDECODABLE and label[0] == FAILS:
                    # A value whose header is damaged is profiled as raw.
                    found[feature] |= {"raw", "npy"}
                    found[feature] |= {by_name.get(str(label[2]), "raw")} if label[1] == Fault.FOREIGN.name else set()
                    found[feature] |= {Fault.VARIANT.name} if label[1] == Fault.VARIANT.name else set()
                elif label[0] == FORMAT and label[2] == _commonest(_forms(self.whole.feature(feature))).format:
                    found[feature].add("raw" if label[3] == "text" else str(label[3]))
                elif label[0] == SIZE:
                    found[feature].add(SIZE)
        return found

    def _forms(self, feature: FeatureId, counts: FeatureProfile) -> dict[Form, Contents]:
        explained = self._explained.get(feature, ())
        return {
            form: seen
            for form, seen in _forms(counts).items()
            if form.format not in explained and not (_is_variant(form) and Fault.VARIANT.name in explained)
        }

    def _held(self, feature: FeatureId, counts: FeatureProfile) -> _Held:
        shaped = () if SIZE in self._explained.get(feature, ()) else ("tensor", "npy")
        forms = sorted(self._forms(feature, counts).items())
        return tuple((form, seen.shape if form.format in shaped else ()) for form, seen in forms)


def _forms(counts: FeatureProfile) -> dict[Form, Contents]:
    """The forms that the feature holds, with text and raw buffers as one."""
    alike = defaultdict(list)
    for form, seen in counts.contents.items():
        if form.format != "empty":
            alike[form._replace(format="raw") if form.format == "text" else form].append(seen)
    return {form: Contents.merge(parts) for form, parts in alike.items()}


def _is_variant(form: Form) -> bool:
    return form.is_unsupported or (form.format == "wav" and form.dtype_code != 16)


def _commonest(forms: Mapping[Form, Contents]) -> Form:
    return max(forms, key=lambda form: (forms[form].tally.total, form), default=Form("empty", 0, 1))


def _describe(form: Form, seen: Contents) -> str:
    return "text or raw bytes" if form.format == "raw" else form.describe(seen.low, seen.high)
