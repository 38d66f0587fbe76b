"""Which records get a picture. A missing picture is not an error: an image may be damaged, too large or unreachable."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from shardwise.checks.context import Context
from shardwise.checks.registry import check_for
from shardwise.checks.values.classes import CODE as LABEL_MISMATCH
from shardwise.checks.values.content.content_mismatch import ContentMismatch
from shardwise.outputs.report.html.pictures.boxes import layouts, text_of, undrawn
from shardwise.outputs.report.html.pictures.drawing import Drawer, Picture
from shardwise.outputs.report.html.pictures.reading import Record, RecordReader
from shardwise.outputs.report.html.pictures.samples import Sampler
from shardwise.outputs.report.html.text import as_stored, features_of, shown
from shardwise.outputs.stored.finding import Finding
from shardwise.records.columns import FeatureId
from shardwise.state.content import IMAGE_FORMATS, describe_contents
from shardwise.state.inventory import ShardEntry
from shardwise.state.profile import Profile
from shardwise.wording import listed

MAX_FEATURES = 6
MAX_SAMPLES = 6  # Of one feature.
MAX_FINDINGS = 12
MAX_RECORDS = 4  # Of one finding.
MAX_STRIPS = 2  # Of one feature or finding.
SAMPLE_SIDE, FINDING_SIDE = 160, 240

_MAX_TRIES = 48  # For the samples of one feature.
_MAX_PIXELS = 50_000_000  # Decoded for one feature or finding.
_MAX_BYTES = 240_000  # Of the thumbnails of one feature or finding.


class Gallery(NamedTuple):
    feature: str
    content: str | None
    pictures: list[Picture]


def image_features(whole: Profile) -> list[FeatureId]:
    return sorted(
        feature
        for feature, counts in whole.features.items()
        if any(form.format in IMAGE_FORMATS for form in counts.contents)
    )


class Pictures:
    """It reads the start of a few shards, and the records of a few findings."""

    def __init__(self, context: Context, inventory: Sequence[ShardEntry]) -> None:
        self._context, self._whole, self._root = context, context.dataset.whole, context.root
        self._images = image_features(self._whole)
        self._layouts = list(layouts(context, self._images))
        self._reader = RecordReader(inventory if self._images else (), context.config.limits)
        self._inventory = inventory

    def galleries(self) -> list[Gallery]:
        if not self._images:
            return []
        sampler = Sampler(self._context, self._inventory, self._reader)
        return [
            Gallery(
                shown(each.name), describe_contents(self._whole.features[each].contents), self._samples(sampler, each)
            )
            for each in self._images[:MAX_FEATURES]
        ]

    def undrawn_boxes(self) -> str:
        features = undrawn(self._whole, self._layouts) if self._images else []
        return listed([shown(feature.name, 60) for feature in features], most=4)

    def of_findings(self, findings: Iterable[tuple[int, Finding]]) -> dict[int, list[Picture] | None]:
        """By the numbers of the findings about images, their boxes or their labels. None if the page has no room."""
        about = ((number, finding, image) for number, finding in findings if (image := self._image_of(finding)))
        return {
            number: list(_few(self._offenders(finding, image), MAX_RECORDS)) if place < MAX_FINDINGS else None
            for place, (number, finding, image) in enumerate(about)
        }

    def _samples(self, sampler: Sampler, feature: FeatureId) -> list[Picture]:
        drawer = Drawer(self._root, self._layouts, SAMPLE_SIDE, _MAX_PIXELS, _MAX_BYTES)
        drawn = (
            picture._replace(about=about)
            for record, about in islice(sampler.samples(feature, MAX_SAMPLES), _MAX_TRIES)
            if (picture := drawer.draw(record, feature, shows_faults=False))
        )
        return list(_few(drawn, MAX_SAMPLES))

    def _image_of(self, finding: Finding) -> FeatureId | None:
        if not (self._images and finding.examples and check_for(finding.code).reads_features):
            return None
        named = features_of(finding)
        candidates = [
            *(image for image in self._images if as_stored(image) in named),
            *(layout.image for layout in self._layouts if any(map(layout.has, named))),
            *self._images[: finding.code == LABEL_MISMATCH],
        ]
        return next(iter(candidates), None)

    def _offenders(self, finding: Finding, image: FeatureId) -> Iterator[Picture]:
        drawer = Drawer(self._root, self._layouts, FINDING_SIDE, _MAX_PIXELS, _MAX_BYTES)
        for record in self._reader.at(finding.examples[:MAX_RECORDS]):
            if picture := drawer.draw(record, image, shows_faults=True):
                picture.notes.extend(_values(record, feature) for feature in self._quoted(finding, image, picture))
                yield picture

    def _quoted(self, finding: Finding, image: FeatureId, picture: Picture) -> list[FeatureId]:
        """The features that say something wrong of the image, unless its boxes' labels show that already."""
        if finding.code == ContentMismatch.code:
            keys = ContentMismatch(self._context).at_fault
            return sorted({feature for key in keys if key.features[0] == image for feature in key.features[1:]})
        has_boxes = any(frame.boxes for frame in picture.frames)
        return features_of(finding) if finding.code == LABEL_MISMATCH and not has_boxes else []


def _few(pictures: Iterable[Picture], most: int) -> Iterator[Picture]:
    strips = 0
    for picture in islice(pictures, most):
        yield picture
        if (strips := strips + picture.is_strip) == MAX_STRIPS:
            return


def _values(record: Record, feature: FeatureId) -> str:
    numbers = [str(value) for step in record.numbers(feature, "int64") for value in step]
    texts = [text_of(value, 40) for step in record.blobs(feature) for value in step]
    return f"{shown(feature.name, 60)}: {listed(numbers + texts, most=4) or 'none'}"
