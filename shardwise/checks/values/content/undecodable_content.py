from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, or_reject
from shardwise.checks.rule_check import Subject
from shardwise.checks.values.content.damage import DecodingFault
from shardwise.checks.values.content.rule import ContentCheck
from shardwise.checks.verdicts import Verdict
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.content import IMAGE_FORMATS
from shardwise.state.decoded import FAILS, SKIPPED, UNCHECKED, UNDECODABLE, count_values
from shardwise.state.media import MEDIA_FORMATS
from shardwise.state.rules import Label
from shardwise.wording import listed, share, size

_SAID = {
    DecodingFault.EMPTY: "an empty value",
    DecodingFault.TEXT: "text",
    DecodingFault.RAW: "bytes of no format that it reads",
    DecodingFault.FOREIGN: "{}, a format that it lacks",
    DecodingFault.VARIANT: "a kind of {} that it does not read",
    DecodingFault.OVERSIZED: "a {} with more pixels than it allows",
    DecodingFault.REFUSED: "a {} with corrupt data",
    DecodingFault.MALFORMED: "a {} with a damaged structure",
    DecodingFault.CUT_SHORT: "a {} that is cut short",
}
_VARIANTS = {
    "JPEG": "It reads 8-bit JPEG that is not lossless.",
    "BMP": "It reads BMP of 8, 24 or 32 bits, with no compression and no trailing bytes.",
    "WAV": "It reads 16-bit PCM with a plain header.",
}
_READ_ELSEWHERE = {DecodingFault.FOREIGN.name, DecodingFault.VARIANT.name, DecodingFault.OVERSIZED.name}
_ALWAYS_AN_IMAGE = "image/encoded"
_ENCODED_NAMES = ("encoded", "jpeg", "jpg", "png", "wav")


class UndecodableContent(ContentCheck):
    """An image, a sound or a serialized tensor that TensorFlow would fail to decode.

    Training stops as soon as it reaches one such value. It may be cut short, damaged, empty, or of a format that
    TensorFlow lacks, such as TIFF or 24-bit WAV. Once a feature holds images, sounds or tensors, any text or
    garbage in it is a fault, however much. Empty values are treated as placeholders if they are half of its values or
    more, except in `image/encoded`.

    By default only the structure of each value is checked. `--decode` also has TensorFlow decode every image and
    sound, which finds damage inside the compressed data.
    """

    code = UNDECODABLE
    severity = "error"
    grading = "error; a warning for values that `--decode` left out because of `limits.decoded_size`"
    fix = "Write those records again from intact files, or drop them with `shardwise normalize --reject`."
    is_certain = True

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        if not self.decoded.holds_media(features[0]):
            return ()
        is_optional = self._has_placeholders(features[0])
        faults = (label for label in totals if label[0] != UNCHECKED)
        return [label for label in faults if label[1] != DecodingFault.EMPTY.name or not is_optional]

    def _has_placeholders(self, feature: FeatureId) -> bool:
        counts = self.whole.feature(feature)
        values = sum(seen.tally.total for seen in counts.contents.values())
        return count_values(counts, "empty") >= thresholds.MAJORITY * values and feature.name != _ALWAYS_AN_IMAGE

    def _risk(self, feature: FeatureId, faults: Mapping[Label, int]) -> str:
        """Of dropping the records. Damaged files are of no use, but whole values of another kind may be."""
        if any(label[1] in _READ_ELSEWHERE for label in faults):
            return "another library may read them, and they can be converted"
        present = self.whole.feature(feature).present
        by_fault = {label[1]: records for label, records in faults.items() if not label[2]}
        empty = by_fault.pop(DecodingFault.EMPTY.name, 0)
        if empty > thresholds.VERY_RARE * present and feature.name != _ALWAYS_AN_IMAGE:
            return "an empty value may mean that a sound record has none"
        if sum(by_fault.values()) > thresholds.SAFE_REJECT_SHARE * present:
            return "so many may be file names, Base64 or raw pixels, which can be converted"
        return ""

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        present = self.whole.feature(subject[0]).present
        if group := groups.get((FAILS,)):
            faults = self.faults(subject, (FAILS,))
            causes = [
                _SAID[DecodingFault[str(fault)]].format(name) + (f" ({records:,})" if len(faults) > 1 else "")
                for (_, fault, name), records in faults.items()
            ]
            notes = [_VARIANTS[str(name)] for _, fault, name in faults if fault == DecodingFault.VARIANT.name]
            message = f"TensorFlow cannot decode it in {share(group.hits, present)}, in {self.name(group)}:"
            fix = or_reject("Write those records again from intact files, if you can.", self._risk(subject[0], faults))
            if group.hits > thresholds.MAJORITY * present:
                fix = Fix(
                    "Have the writer store whole files of a format that TensorFlow reads. If you decode them with"
                    f" another library, list the feature under checks.{self.code}.ignore in the config."
                )
            yield self.problem(
                " ".join([message, f"{listed(causes, most=6)}.", *notes]),
                self.records_of(subject, (FAILS,), group),
                subject,
                fix=fix,
            )
        if group := groups.get((SKIPPED,)):
            yield self.problem(
                f"It was not decoded in {share(group.hits, present)}, in {self.name(group)}, because a value would take"
                f" more than limits.decoded_size, {size(self.context.config.limits.decoded_size)}.",
                self.records_of(subject, (SKIPPED,), group),
                subject,
                fix=or_reject("Raise that limit if such sizes are meant.", "they may be sound, and only large"),
                severity="warning",
            )

    def conclude(self, evidence: Mapping[Subject, Mapping[Label | None, Group]]) -> Iterator[Verdict]:
        yield from super().conclude(evidence)
        if not self.context.config.decode:
            reason = "only the structure of its images or sounds was checked, since there is no --decode"
            encoded = [
                (feature, reason)
                for feature, counts in self.whole.features.items()
                if any(form.format in (*IMAGE_FORMATS, "wav") for form in counts.contents)
            ]
            for skip in self.skipping(encoded):
                yield replace(skip, unchecked="whether images and sounds decode", flag="--decode")

    def omitted(self) -> Iterator[tuple[FeatureId, str]]:
        yield from super().omitted()
        for feature, counts in self.whole.features.items():
            if counts.contents and not self.is_ignored(feature):
                yield from ((feature, reason) for reason in self._passed_over(feature))

    def _passed_over(self, feature: FeatureId) -> Iterator[str]:
        counts = self.whole.feature(feature)
        if self.decoded.holds_media(feature):
            if self._has_placeholders(feature):
                yield "half of its values or more are empty, so those were taken for placeholders"
            if count_values(counts, "empty", "text", "raw", "npy") and not self.covers(feature):
                yield "only its images, sounds and tensors were checked, since the first records had none"
            for label in self.totals.get((feature,), ()):
                yield from [f"its {label[2]} images were neither looked into nor decoded"] * (label[0] == UNCHECKED)
        elif count_values(counts, *MEDIA_FORMATS):
            yield "few of its values are images, sounds or tensors, so it was taken to hold something else"
        elif count_values(counts, "npy"):
            yield "only the headers of its .npy files were read"
        elif self.decoded.is_packed(feature):
            yield "it holds compressed data, or files of a format that is not looked into"
        elif feature.name.endswith(_ENCODED_NAMES) and not (
            self.decoded.layout(feature) or self.decoded.dtype(feature)
        ):
            yield "it is named as an encoded file, but no value is an image, a sound or a tensor"
