from collections.abc import Collection, Iterator, Mapping

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.rule_check import Subject
from shardwise.checks.values.content.damage import FORMAT_NAMES, holds_media
from shardwise.checks.values.content.declared import CHANNELS, FORMAT, SIZE, Outcome
from shardwise.checks.values.content.rule import ContentCheck
from shardwise.checks.verdicts import Verdict
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.decoded import BYTES, MISMATCH, UNDECODABLE, RawLayout, holds_raw, usual_fit
from shardwise.state.rules import Label
from shardwise.wording import counted, listed, printable, share

_HELD = {**FORMAT_NAMES, "raw": "raw bytes", "text": "text", "empty": "empty", "tensor": "a tensor"}
_AGREEING = (("", ""), (Outcome.AGREES.name,), (0, 0))
_SIZES = {
    Outcome.ROTATED.name: "the size that it has only after its EXIF rotation, which TensorFlow does not apply",
    Outcome.EXCHANGED.name: "its height and width exchanged",
    Outcome.DIFFERS.name: "another size than it has",
}
_ADVICE = {
    FORMAT: "Have the writer store the bytes of the encoded file, and the format that they really have",
    SIZE: "Have the writer take the size from the same image or tensor that it stores",
    CHANNELS: "Have the writer convert each image to the declared channels",
    BYTES: "Have the writer convert each array to one dtype, and take the shape from the same array that it stores",
}
_ROTATE = "Have the writer rotate the pixels with PIL.ImageOps.exif_transpose, so that any boxes fit them"


class ContentMismatch(ContentCheck):
    """Content disagrees with the format, size, channels or shape that its record declares.

    A reader that trusts the declaration fails to reshape the value, or puts boxes in the wrong place. A photo with an
    EXIF orientation is the usual cause of the latter: viewers rotate it, and TensorFlow does not.

    Declarations are found by name: `image/format`, `image/height`, `image/width` and `image/channels` beside
    `image/encoded`, `x/shape` beside `x/encoded`, `image_height` beside `image`, and so on. A name that may be about
    something else, such as a bare `height`, counts only if most records agree with it. A raw buffer's size must be the
    product of its shape and an element size that is the same in every record.
    """

    code = MISMATCH
    severity = "warning"
    grading = "warning; info for channels in ImageNet's layout, whose readers convert every image"
    fix = "Correct the writer, or drop the records with `shardwise normalize --reject`."

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        counts = self.whole.feature(features[0])
        is_media = holds_media(counts, self.decoded.totals(UNDECODABLE, features[0]))
        at_fault = _misfits(totals) if holds_raw(counts) and not is_media else []
        for topic in (FORMAT, SIZE, CHANNELS):
            records = {label: tally.total for label, tally in totals.items() if label[0] == topic}
            wrong = [label for label in records if label[2:] not in _AGREEING]
            unrelated = sum(records[label] for label in wrong if label[2] not in ("ROTATED", "EXCHANGED"))
            wrong = [label for label in wrong if label[1] or 2 * unrelated < sum(records.values())]
            # A value that is not an image at all is undecodable-content, or a placeholder.
            if topic == FORMAT and is_media:
                wrong = [label for label in wrong if label[3] in FORMAT_NAMES]
            at_fault += wrong
        return at_fault

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        present = self.whole.feature(subject[0]).present
        for topic, group in groups.items():
            assert topic is not None
            faults = self.faults(subject, topic)
            is_rotated = all(label[2] == Outcome.ROTATED.name for label in faults)
            advice = _ROTATE if is_rotated else _ADVICE[str(topic[0])]
            yield self.problem(
                f"In {share(group.hits, present)}, in {self.name(group)}, {self._say(subject, topic, faults)}.",
                self.records_of(subject, topic, group),
                subject[:1],
                fix=or_reject(f"{advice}."),
                severity="info" if topic == (CHANNELS,) and self._is_imagenet(subject, faults) else None,
            )

    def _say(self, subject: Subject, topic: Label, faults: Mapping[Label, int]) -> str:
        names = listed([feature.name for feature in subject[1:]])
        if topic == (BYTES,):
            content = self.decoded.describe(subject[0], shows_values=False) or ""
            if usual := usual_fit(self.totals[subject]):
                layout = RawLayout(subject[1:][: int(usual[3])], int(usual[2]), 0, True)
                return f"its size is not {printable(layout.describe())}, as it is in the others"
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


def _misfits(totals: Mapping[Label, Tally]) -> list[Label]:
    records = {label: tally.total for label, tally in totals.items() if label[0] == BYTES}
    if usual := usual_fit(totals):
        return [label for label in records if label != usual]
    is_meant = 2 * sum(total for label, total in records.items() if label[3] == -1) > sum(records.values())
    return [label for label in records if label[1] and not is_meant]
