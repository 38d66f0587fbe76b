from collections.abc import Collection, Iterator, Mapping

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, or_reject
from shardwise.checks.rule_check import Subject
from shardwise.checks.values.content.damage import FORMAT_NAMES
from shardwise.checks.values.content.declared import CHANNELS, FORMAT, PALETTE, SIZE, SizeAgreement
from shardwise.checks.values.content.rule import ContentCheck, counts_on
from shardwise.checks.verdicts import Verdict
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.decoded import BYTES, MISMATCH, RawLayout, usual_fit
from shardwise.state.rules import Label, RuleKey
from shardwise.wording import counted, listed, printable, share

_HELD = {**FORMAT_NAMES, "raw": "raw bytes", "text": "text", "empty": "empty", "tensor": "a tensor"}
_AGREEING = (("", ""), (SizeAgreement.AGREES.name,), (0, 0))
_TURNED = (SizeAgreement.ROTATED.name, SizeAgreement.EXCHANGED.name)
_SIZES = {
    SizeAgreement.ROTATED.name: "the size that it has only after its EXIF rotation, which TensorFlow does not apply",
    SizeAgreement.EXCHANGED.name: "its height and width exchanged",
    SizeAgreement.DIFFERS.name: "another size than it has",
}
_ADVICE = {
    FORMAT: "Have the writer store the bytes of the encoded file, and the format that they really have",
    SIZE: "Have the writer take the size from the same image or tensor that it stores",
    CHANNELS: "Have the writer convert each image to the declared channels",
    BYTES: "Have the writer convert each array to one dtype, and take the shape from the same array that it stores",
}
_ROTATE = "Have the writer rotate the pixels with PIL.ImageOps.exif_transpose, so that any boxes fit them"
_KEEP_INDEXES = "Have the writer store the indexes as a grey PNG, with PIL.Image.fromarray(numpy.asarray(mask))."


class ContentMismatch(ContentCheck):
    """Content disagrees with the format, size, channels, shape or dtype that its record declares.

    A reader that trusts the declaration fails to reshape the value, or puts boxes in the wrong place. A photo with an
    EXIF orientation is the usual cause of the latter: viewers rotate it, and TensorFlow does not.

    Declarations are found by name: `image/format`, `image/height`, `image/width` and `image/channels` beside
    `image/encoded`, `x/shape` beside `x/encoded`, `image_height` beside `image`, and so on. A name that may be about
    something else, such as a bare `height`, counts only if most records agree with it. A raw buffer's size must be the
    product of its shape and an element size: that of its declared dtype, or else one that is the same in every record.

    A mask that is a PNG with a palette is reported too. Its class ids are the palette's indexes, and TensorFlow decodes
    the colours. A mask is named as one, or has at most 64 values and stands beside another image.
    """

    code = MISMATCH
    severity = "warning"
    grading = "warning; info for channels in ImageNet's layout, whose readers convert every image"
    fix = "Correct the writer, or drop the records with `shardwise normalize --reject`."

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        wrong = [label for label in totals if self._disagrees(features[0], label, totals)]
        return [label for label in wrong if _is_believed(label, wrong, totals)]

    def _disagrees(self, feature: FeatureId, label: Label, totals: Mapping[Label, Tally]) -> bool:
        if label[0] == BYTES:
            return label != usual_fit(totals, share=0) and self.decoded.holds_buffers(feature)
        if label[0] == FORMAT and label[3] not in FORMAT_NAMES and self.decoded.holds_media(feature):
            return False  # A value that is not an image at all is undecodable-content, or a placeholder.
        return label[2:] not in _AGREEING

    def omitted(self) -> Iterator[tuple[FeatureId, str]]:
        yield from super().omitted()
        for subject, totals in self.totals.items():
            kept = (label for label in totals if RuleKey(self.code, subject, label) not in self.at_fault)
            if any(self._disagrees(subject[0], label, totals) for label in kept):
                names = listed([printable(feature.name) for feature in subject[1:]])
                yield subject[0], f"most of its values do not fit {names}, which may describe something else"

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        present = self.whole.feature(subject[0]).present
        for topic, group in groups.items():
            assert topic is not None
            if topic == (PALETTE,):
                yield self.problem(
                    f"Its masks have a palette in {share(group.hits, present)}, in {self.name(group)}. TensorFlow"
                    " decodes the palette's colours, and not the class ids that index it.",
                    self.records_of(subject, topic, group),
                    subject,
                    fix=Fix(_KEEP_INDEXES),
                )
                continue
            faults = self.faults(subject, topic)
            is_rotated = all(label[2] == SizeAgreement.ROTATED.name for label in faults)
            advice = _ROTATE if is_rotated else _ADVICE[str(topic[0])]
            yield self.problem(
                f"In {share(group.hits, present)}, in {self.name(group)}, {self._say(subject, topic, faults)}.",
                self.records_of(subject, topic, group),
                subject[:1],
                fix=or_reject(f"{advice}.", "the values may be sound, and only what is declared of them wrong"),
                topic="kind" if topic == (FORMAT,) and not any(label[1] for label in faults) else None,
                severity="info" if topic == (CHANNELS,) and self._is_imagenet(subject, faults) else None,
            )

    def _say(self, subject: Subject, topic: Label, faults: Mapping[Label, int]) -> str:
        names = listed([feature.name for feature in subject[1:]])
        if topic == (BYTES,):
            content = self.decoded.describe(subject[0], shows_values=False) or ""
            if usual := usual_fit(self.totals[subject]):
                layout = RawLayout(subject[1:][: int(usual[3])], int(usual[2]), 0, True)
                return f"its size is not {printable(layout.describe())}, as it is in the others"
            names += " and its dtype" * self.decoded.has_own_dtype(subject[0])
            return f"its size does not fit {names}. It holds {printable(content)}"

        def case(label: Label) -> str:
            if topic == (FORMAT,):
                return f"{_HELD[str(label[2])]} where the value is {_HELD[str(label[3])]}"
            if topic == (CHANNELS,):
                held = "is CMYK" if label[3] == "CMYK" else f"has {label[3]}"
                return f"{counted(int(label[2]), 'channel')} where the image {held}"
            return _SIZES[str(label[2])]

        cases = [case(label) + f" ({records:,})" * (len(faults) > 1) for label, records in faults.items()]
        return f"{names} {'declare' if len(subject) > 2 else 'declares'} {listed(cases, most=4)}"

    def _is_imagenet(self, subject: Subject, faults: Mapping[Label, int]) -> bool:
        """Its writer declares RGB whatever the file holds, because its readers ask for three channels."""
        colour_space = FeatureId(subject[1].name.removesuffix("channels") + "colorspace")
        return colour_space in self.whole.features and all(label[2] == 3 for label in faults)


def _is_believed(label: Label, wrong: Collection[Label], totals: Mapping[Label, Tally]) -> bool:
    """Whether the declaration that the label's values disagree with is about them."""
    if label[0] == PALETTE or (label[0] == BYTES and usual_fit(totals)):
        return True
    records, is_own = counts_on(str(label[0]), totals), bool(label[1])
    most = thresholds.MAJORITY * sum(records.values())
    if label[0] == BYTES:
        return is_own and sum(count for each, count in records.items() if each[3] == -1) <= most
    return is_own or sum(count for each, count in records.items() if each in wrong and each[2] not in _TURNED) < most
