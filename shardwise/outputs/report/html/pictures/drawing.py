"""One record's picture: its image with its boxes, or if it has several images, a strip of them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from shardwise.outputs.report.html.pictures.boxes import Box, BoxLayout
from shardwise.outputs.report.html.pictures.reading import Record
from shardwise.outputs.report.html.pictures.thumbnails import thumbnail
from shardwise.outputs.report.html.text import shown
from shardwise.records.columns import FeatureId
from shardwise.scanner import native
from shardwise.state.content import IMAGE_FORMATS, Form
from shardwise.state.media import FOREIGN_IMAGES, Blobs, Guess, MediaDamage
from shardwise.wording import counted, share, size

MAX_FRAMES = 8  # Of one record.
MAX_PIXELS = 25_000_000  # Of one image.
FRAME_SIDE = 112
ZOOM = 2  # A thumbnail has this many pixels for each on the page, so that it can be enlarged.

_MAX_FAULTS = 2  # The boxes whose corners a caption gives.
_MAX_NOTES = 5
_DAMAGE = {MediaDamage.CUT_SHORT: "cut short", MediaDamage.MALFORMED: "damaged"}


class Frame(NamedTuple):
    number: int  # Its place among the record's values.
    form: str
    uri: str | None  # None if it cannot be shown.
    width: int  # On the page.
    height: int
    boxes: list[Box]
    is_odd: bool  # Unlike the record's other frames.
    is_coarse: bool = False  # Whether its pixels are to be seen, and not smoothed: it is tiny, or is a mask.


class Picture(NamedTuple):
    shard: str
    record: int
    frames: list[Frame]
    is_strip: bool
    notes: list[str]
    about: str = ""  # A sample's split and class.


class _ShownValue(NamedTuple):
    number: int
    step: int
    data: memoryview
    format: str
    dims: tuple[int, ...]
    form: str


class Drawer:
    """Draws pictures until its budget of decoded pixels or of thumbnail bytes runs out."""

    def __init__(self, root: str, layouts: Sequence[BoxLayout], side: int, pixels: int, page_bytes: int) -> None:
        self._root, self._layouts, self._side = root, layouts, side
        self._pixels, self._bytes = pixels, page_bytes

    def draw(self, record: Record, feature: FeatureId, shows_faults: bool) -> Picture | None:
        """With `shows_faults`, values that cannot be shown get a frame that says what they are."""
        values = [value for value in _values(record, feature) if shows_faults or len(value.data)]
        if not values or min(self._pixels, self._bytes) <= 0:
            return None
        own = [each for each in self._layouts if each.image == feature and each.steps(record)]
        layouts = [each for each in own if _fits(each, record, values)]
        odd = _odd(values, record, layouts) if shows_faults and len(values) > 1 else set()
        frames, notes = [], []
        for value in _spread(values, odd):
            frame, said = self._frame(value, record, layouts, FRAME_SIDE if len(values) > 1 else self._side)
            if frame.uri or shows_faults:
                frames.append(frame._replace(is_odd=value.number in odd))
                notes += said
        if not frames:
            return None
        form = Counter(value.form for value in values).most_common(1)[0][0]
        count = share(len(frames), len(values), "frame") if len(frames) < len(values) else counted(len(values), "frame")
        notes = [f"{count}, {form}" if len(values) > 1 else form, *_few(list(dict.fromkeys(notes)), _MAX_NOTES)]
        notes += _few([f"frame {each.number:,} is {each.form}" for each in frames if each.form != form], _MAX_FAULTS)
        notes += ["its boxes are not drawn, since they do not say which frame they are on"] * (layouts != own)
        shard, number, _ = record.batch.location(record.row)
        return Picture(shown(shard.removeprefix(self._root)), number, frames, len(values) > 1, notes)

    def _frame(
        self, value: _ShownValue, record: Record, layouts: Sequence[BoxLayout], side: int
    ) -> tuple[Frame, list[str]]:
        height, width = value.dims[:2] if value.format in IMAGE_FORMATS else (0, 0)
        small = None
        if 0 < height * width <= MAX_PIXELS:
            # A JPEG is scaled down as it is decoded, which makes it cheaper than its size says.
            self._pixels -= height * width // (4 if value.format == "jpeg" else 1)
            small = thumbnail(bytes(value.data), value.format, height * width, ZOOM * side)
        if not small:
            return Frame(value.number, value.form, None, side, side, [], False), []
        self._bytes -= len(small.uri)
        boxes, notes = [], [small.note] * bool(small.note)
        for layout in layouts:
            found, said = layout.boxes(record, value.step, width, height)
            boxes += found
            notes += [*said, *_few([fault for box in found for fault in box.faults], _MAX_FAULTS)]
        shown_width, shown_height = (max(round(side * each / max(width, height)), 1) for each in (width, height))
        is_coarse = width < shown_width or small.uri.startswith("data:image/png")
        return Frame(value.number, value.form, small.uri, shown_width, shown_height, boxes, False, is_coarse), notes


def _few(notes: list[str], most: int) -> list[str]:
    return notes if len(notes) <= most else [*notes[:most], f"and {len(notes) - most:,} more"]


def _values(record: Record, feature: FeatureId) -> list[_ShownValue]:
    if not (column := record.batch.column(feature)):
        return []
    inspected = Blobs(column)
    values: list[_ShownValue] = []
    for step, (places, blobs) in enumerate(zip(record.steps(feature, "bytes"), record.blobs(feature), strict=True)):
        for place, data in zip(places, blobs, strict=True):
            name, dtype, dims = native.identify(data)
            form = FOREIGN_IMAGES.get(Guess(inspected.guesses[place])) or Form(name, dtype, len(dims)).describe(
                dims, dims
            )
            remarks = [
                size(len(data)) if name == "text" else "",
                _DAMAGE.get(MediaDamage(inspected.damage[place])),
                "with an EXIF orientation" if inspected.orientations[place] > 1 else "",
            ]
            values.append(
                _ShownValue(len(values), step, data, name, tuple(dims), ", ".join(filter(None, [form, *remarks])))
            )
    return values


def _fits(layout: BoxLayout, record: Record, values: Sequence[_ShownValue]) -> bool:
    """Whether each image has a step of boxes to itself. Those of a video may be for only some of its frames."""
    return layout.steps(record) == len(values) == len({value.step for value in values})


def _odd(values: Sequence[_ShownValue], record: Record, layouts: Sequence[BoxLayout]) -> set[int]:
    """The frames that are unlike the rest, or have a box at fault."""
    usual = Counter(value.form for value in values).most_common(1)[0][0]
    at_fault = {step for layout in layouts for step in layout.steps_at_fault(record)}
    return {value.number for value in values if value.form != usual or value.step in at_fault}


def _spread(values: Sequence[_ShownValue], odd: set[int]) -> list[_ShownValue]:
    """Some of the odd frames, and others at even steps from the first to the last."""
    chosen = sorted(odd)[: MAX_FRAMES // 2]
    rest = [value.number for value in values if value.number not in chosen]
    room = min(MAX_FRAMES - len(chosen), len(rest))
    chosen += [rest[place * (len(rest) - 1) // max(room - 1, 1)] for place in range(room)]
    return [value for value in values if value.number in chosen]
