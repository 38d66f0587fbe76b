from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, or_reject
from shardwise.checks.rule_check import Subject
from shardwise.checks.values.content.damage import Fault, holds_media
from shardwise.checks.values.content.rule import ContentCheck, ContentRule
from shardwise.checks.verdicts import Verdict
from shardwise.records.tally import Tally
from shardwise.state.content import IMAGE_FORMATS
from shardwise.state.decoded import FAILS, SKIPPED, UNDECODABLE
from shardwise.state.media import MEDIA_FORMATS
from shardwise.state.rules import Label
from shardwise.wording import listed, share, size

_SAID = {
    Fault.EMPTY: "an empty value",
    Fault.TEXT: "text",
    Fault.RAW: "bytes of no format that it reads",
    Fault.FOREIGN: "{}, a format that it lacks",
    Fault.VARIANT: "a kind of {} that it does not read",
    Fault.OVERSIZED: "a {} with more pixels than it allows",
    Fault.REFUSED: "a {} with corrupt data",
    Fault.MALFORMED: "a {} with a damaged structure",
    Fault.CUT_SHORT: "a {} that is cut short",
}
_VARIANTS = {
    "JPEG": "It reads 8-bit JPEG that is not lossless.",
    "BMP": "It reads BMP of 8, 24 or 32 bits, with no compression and no trailing bytes.",
    "WAV": "It reads 16-bit PCM with a plain header.",
}


class UndecodableContent(ContentCheck):
    """An image, a sound or a serialized tensor that TensorFlow would fail to decode.

    Training stops as soon as it reaches one such value. It may be cut short, damaged, empty, or of a format that
    TensorFlow lacks, such as TIFF or 24-bit WAV. A feature is checked if most of its values are images, sounds or
    tensors. Empty values are treated as placeholders if they are half of its values or more.

    By default only the structure of each value is checked. `--decode` also has TensorFlow decode every image and
    sound, which finds damage inside the compressed data.
    """

    code = UNDECODABLE
    severity = "error"
    grading = "error; a warning for values that `--decode` left out because of `limits.decoded_size`"
    fix = "Write those records again from intact files, or drop them with `shardwise normalize --reject`."
    is_certain = True

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        counts = self.whole.feature(features[0])
        if not holds_media(counts, totals):
            return ()
        empty = sum(seen.tally.total for form, seen in counts.contents.items() if form.format == "empty")
        are_placeholders = 2 * empty >= sum(seen.tally.total for seen in counts.contents.values())
        return [label for label in totals if label[1] != Fault.EMPTY.name or not are_placeholders]

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        present = self.whole.feature(subject[0]).present
        if group := groups.get((FAILS,)):
            faults = self.faults(subject, (FAILS,))
            causes = [
                _SAID[Fault[str(fault)]].format(name) + (f" ({records:,})" if len(faults) > 1 else "")
                for (_, fault, name), records in faults.items()
            ]
            notes = [_VARIANTS[str(name)] for _, fault, name in faults if fault == Fault.VARIANT.name]
            message = f"TensorFlow cannot decode it in {share(group.hits, present)}, in {self.name(group)}:"
            fix = or_reject("Write those records again from intact files, if you can.")
            if 2 * group.hits > present:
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
        rules = [rule for rule in self.context.plan.rules if isinstance(rule, ContentRule)]
        reason = (
            "its images, sounds or tensors were checked, but not its other values, since the first records had none"
        )
        for split, profile in self.context.dataset.splits.items():
            unlabelled = [
                (feature, reason)
                for feature, counts in profile.features.items()
                if len(counts.contents) > 1
                and any(form.format not in MEDIA_FORMATS for form in counts.contents)
                and holds_media(counts, self.totals.get((feature,), {}))
                and not any(rule.covers(feature) for rule in rules)
            ]
            yield from self.skipping(unlabelled, split)
