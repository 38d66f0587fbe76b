"""The first matches of each finding about copies, side by side. A record that cannot be reached is passed over."""

import difflib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from shardwise.checks.comparisons.repeat_check import RepeatCheck
from shardwise.checks.context import Context
from shardwise.checks.registry import check_for
from shardwise.outputs.report.html.pictures.boxes import text_of
from shardwise.outputs.report.html.pictures.choosing import image_features
from shardwise.outputs.report.html.pictures.drawing import Drawer, Frame
from shardwise.outputs.report.html.pictures.reading import Record, RecordReader
from shardwise.outputs.report.html.text import exactly, shown
from shardwise.outputs.stored.finding import Example, Finding
from shardwise.records.columns import FeatureId
from shardwise.state.identity import Identity
from shardwise.state.inventory import ShardEntry
from shardwise.withholding import Withheld
from shardwise.wording import listed, printable, storable

MAX_FINDINGS = 8
MAX_PAIRS = 4  # Of one finding.
MAX_FEATURES = 3  # Of each kind: pictures, texts and labels.

_SIDE = 240
_MAX_PIXELS = 100_000_000  # Decoded for one finding.
_MAX_BYTES = 360_000  # Of the thumbnails of one finding.
_MAX_FRAMES = 2
_MAX_WORDS = 2000  # That are compared.
_MAX_WORD = 400  # Characters, for scripts that have no spaces.
_MAX_SHOWN = 700  # Characters of one text.
_CONTEXT = 12  # Words on each side of a difference, in a text that is too long to show whole.


class Run(NamedTuple):
    text: str
    differs: bool


class Text(NamedTuple):
    feature: str
    runs: list[Run]


class Side(NamedTuple):
    split: str
    shard: str
    record: int
    labels: list[str]
    frames: list[Frame]
    forms: list[str]
    texts: list[Text]


Pair = tuple[Side, Side]


class Pairs:
    def __init__(self, context: Context, inventory: Sequence[ShardEntry]) -> None:
        identity, whole, withheld = (
            context.plan.identity or Identity(),
            context.dataset.whole,
            Withheld.of(context.config),
        )
        inputs, images = [each for each in identity.inputs if not withheld.hides(each)], image_features(whole)
        self._images = [each for each in inputs if each in images][:MAX_FEATURES]
        self._texts = [each for each in inputs if context.plan.roles.get(each) in ("text", "tokens")][:MAX_FEATURES]
        labels = sorted(identity.labels, key=lambda each: context.plan.roles.get(each) != "label")
        is_shown = [not withheld.hides(each) and context.plan.roles.get(each) != "media" for each in labels]
        self._labels = list(itertools.compress(labels, is_shown))[:MAX_FEATURES]
        entries = inventory if self._images or self._texts else ()
        self._splits = {storable(entry.path): entry.split for entry in entries}
        self._reader, self._root = RecordReader(entries, context.config.limits), context.root

    def of_findings(self, findings: Iterable[tuple[int, Finding]]) -> dict[int, list[Pair] | None]:
        """By the findings' numbers, if their inputs can be shown. None if the page has no room."""
        about = (each for each in findings if each[1].examples and issubclass(check_for(each[1].code), RepeatCheck))
        return {
            number: list(self._pairs(finding)) if place < MAX_FINDINGS else None
            for place, (number, finding) in enumerate(about if self._images or self._texts else ())
        }

    def _pairs(self, finding: Finding) -> Iterator[Pair]:
        examples = finding.examples[: 2 * MAX_PAIRS]
        in_order = sorted(set(examples), key=lambda each: (each.shard, each.offset))
        records = {}
        for record in self._reader.at(in_order):
            shard, _, offset = record.batch.location(record.row)
            records[storable(shard), offset] = record
        drawer = Drawer(self._root, (), _SIDE, _MAX_PIXELS, _MAX_BYTES)
        for both in zip(examples[::2], examples[1::2], strict=False):
            one, other = (records.get((each.shard, each.offset)) for each in both)
            if one and other:
                personal = one.batch.original.personal | other.batch.original.personal
                features = [each for each in self._texts if each not in personal]
                left, right = self._side(both[0], one, drawer), self._side(both[1], other, drawer)
                for feature in features:
                    marked = compare(_words(one, feature), _words(other, feature))
                    for side, runs in zip((left, right), marked, strict=True):
                        side.texts.append(Text(shown(feature.name, 60), runs))
                if features or (left.frames and right.frames):
                    yield left, right

    def _side(self, at: Example, record: Record, drawer: Drawer) -> Side:
        pictures = list(filter(None, (drawer.draw(record, image, shows_faults=False) for image in self._images)))
        return Side(
            shown(self._splits[at.shard], 60),
            shown(at.shard.removeprefix(self._root)),
            at.record,
            [f"{shown(each.name, 60)}: {listed(_values(record, each), most=4) or 'none'}" for each in self._labels],
            [frame for picture in pictures for frame in picture.frames[:_MAX_FRAMES]],
            [picture.notes[0] for picture in pictures],
            [],
        )


def compare(one: list[str], other: list[str]) -> tuple[list[Run], list[Run]]:
    """Each side's words, with those marked that differ in more than their case. Long stretches that agree are cut."""
    folded = [[word.casefold() for word in words] for words in (one, other)]
    steps = difflib.SequenceMatcher(None, folded[0], folded[1]).get_opcodes()
    is_long = max(len(" ".join(one)), len(" ".join(other))) > _MAX_SHOWN and len(steps) > 1

    def runs(parts: Iterable[tuple[list[str], bool]]) -> Iterator[Run]:
        room = _MAX_SHOWN
        for words, differs in parts:
            is_cut = is_long and not differs and len(words) > 2 * _CONTEXT
            if text := " ".join([*words[:_CONTEXT], "…", *words[-_CONTEXT:]] if is_cut else words):
                yield Run(printable(text[:room]) + "…" * (len(text) > room), differs)
            if (room := room - len(text)) < 0:
                return

    return (
        list(runs((one[start:end], tag != "equal") for tag, start, end, _, _ in steps)),
        list(runs((other[start:end], tag != "equal") for tag, _, _, start, end in steps)),
    )


def _words(record: Record, feature: FeatureId) -> list[str]:
    """A run of one token, as padding is, is given once with its length."""
    tokens = itertools.chain.from_iterable(record.numbers(feature, "int64"))
    counts = ((token, len(list(run))) for token, run in itertools.groupby(tokens))
    numbers = (
        f"{token} ({count} times)" if count > 2 else f"{token} {token}" if count > 1 else str(token)
        for token, count in counts
    )
    values = (bytes(value[: 20 * _MAX_WORDS]) for step in record.blobs(feature) for value in step)
    words = (word[:_MAX_WORD] for value in values for word in value.decode(errors="surrogateescape").split())
    return list(itertools.islice(itertools.chain(numbers, words), _MAX_WORDS))


def _values(record: Record, feature: FeatureId) -> list[str]:
    numbers = [*record.numbers(feature, "int64"), *record.numbers(feature, "float")]
    texts = [text_of(value, 40) for step in record.blobs(feature) for value in step]
    return [exactly(value) for step in numbers for value in step] + texts
