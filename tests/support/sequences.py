"""Token sequences as the usual pipelines write them."""

from typing import NamedTuple

from tests.support.records import example, write_shards

WIDTH = 48


class Style(NamedTuple):
    """`width` 0 leaves the lists unpadded."""

    tokens: str = "input_ids"
    mask: str | None = "attention_mask"
    start: tuple = (101,)
    end: tuple = (102,)
    pad: int = 0
    is_left: bool = False
    width: int = WIDTH

    def padded(self, values, pad):
        padding = [pad] * (self.width - len(values))
        return padding + values if self.is_left else values + padding

    def record(self, words):
        ids = [*self.start, *words, *self.end][: self.width or None]
        return {self.tokens: self.padded(ids, self.pad)} | (
            {self.mask: self.padded([1] * len(ids), 0)} if self.mask else {}
        )


STYLES = {
    "BERT": Style(mask="input_mask"),
    "RoBERTa": Style(start=(0,), end=(2,), pad=1),
    "GPT-2": Style(start=(), end=(50256,), pad=50256),
    "Llama on the left": Style(start=(1,), end=(), pad=2, is_left=True),
    "T5": Style("inputs", None, start=(), end=(1,)),
    "XLNet": Style(mask="mask", start=(), end=(4, 3), pad=5, is_left=True),
    "other names": Style("doc", "doc_mask", start=(7,), end=(9,), pad=31999),
    "unpadded": Style(width=0),
}


def words(rng, count=None):
    return [rng.randrange(200, 30000) for _ in range(rng.randint(6, 30) if count is None else count)]


def write_records(folder, records):
    return write_shards(folder, [example(record) for record in records])
