"""Faults that can be planted in single records, each with the sound records that it is planted among."""

import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tests.support.datasets import ANIMALS, BOX, CLASS
from tests.support.media import image, tensor
from tests.support.records import NO_KIND, delimited, entry, example, ranking_list, write_shards
from tests.support.sequences import Style, words

RECORDS, SHARDS = 480, 6
_PIXELS = np.random.default_rng(0)
_JPEG, _GREY = image(_PIXELS), image(_PIXELS, mode="L")
_PNG, _TENSOR, _SMALL_TENSOR = image(_PIXELS, "PNG"), tensor(_PIXELS), tensor(_PIXELS, (2, 4))
_MASK, _PALETTE_MASK = image(_PIXELS, "PNG", mode="1"), image(_PIXELS, "PNG", mode="P")
_BERT = Style(width=16)
SCHEMA = 'feature { name: "id" type: INT } feature { name: "age" type: INT int_domain { min: 0 max: 120 } }'
SPEC = "import tensorflow as tf\nFEATURES = {'age': tf.io.FixedLenFeature([], tf.int64)}"


class Fault(NamedTuple):
    """`plant` gives the features that replace a sound record's, None to remove one, or bytes to add to the payload.

    Where only the other records say what is right, a fault in half of them or more cannot be told from the rule.
    """

    codes: tuple[str, ...]
    sound: Callable[[random.Random], dict]
    plant: Callable[[dict], dict | bytes]
    has_reference: bool = False
    settings: dict = {}  # noqa: RUF012
    files: dict = {}  # noqa: RUF012


def _vector(rng):
    return {"vector": [rng.gauss(0, 1) for _ in range(8)]}


def _labelled(rng):
    return {"x": rng.random(), "label": rng.randrange(2)}


def _tagged(rng):
    length = rng.randint(2, 12)
    return {"words": [rng.choice(ANIMALS) for _ in range(length)], "tags": [rng.randrange(5) for _ in range(length)]}


def _ragged(rng):
    lengths = [rng.randint(1, 4) for _ in range(rng.randint(2, 4))]
    return {"w/values": [rng.random() for _ in range(sum(lengths))], "w/row_lengths": lengths}


def _detection(rng):
    classes = [rng.randrange(len(ANIMALS)) for _ in range(rng.randint(2, 4))]
    record = {CLASS + "label": [1 + each for each in classes], CLASS + "text": [ANIMALS[each] for each in classes]}
    for corner, low in {"xmin": 0, "ymin": 0, "xmax": 0.6, "ymax": 0.6}.items():
        record[BOX + corner] = [low + 0.4 * rng.random() for _ in classes]
    return record


def _classified(rng):
    label = rng.randrange(len(ANIMALS))
    return {"label": label, "label_name": ANIMALS[label]}


def _box(rng):
    return {"bbox": [low + 0.4 * rng.random() for low in (0, 0, 0.6, 0.6)]}


def _episode(rng):
    steps = rng.randint(3, 9)
    first, last = [1] + [0] * (steps - 1), [0] * (steps - 1) + [1]
    return {"steps/is_first": first, "steps/is_last": last, "steps/reward": [rng.random() for _ in range(steps)]}


def _photo(rng):
    return {"image/encoded": _JPEG, "image/height": 14, "image/width": 20}


def _age(rng):
    return {"age": rng.randrange(90)}


def _city(rng):
    return {"city": rng.choice(["Paris", "Rome", "Oslo"])}


def _tokenized(rng):
    return _BERT.record(words(rng, rng.randint(2, 9)))


def _shortened(name):
    return lambda record: {name: record[name][:-1]}


_LENGTHS = ("length-conflict", "length-outlier")
FAULTS = {
    "another kind": Fault(("type-conflict",), _labelled, lambda record: {"x": "n/a"}),
    "a short vector": Fault(_LENGTHS, _vector, lambda record: {"vector": record["vector"][:6]}),
    "no label": Fault(("presence-conflict",), _labelled, lambda record: {"label": None}),
    "NaN": Fault(("non-finite",), _vector, lambda record: {"vector": [*record["vector"][1:], float("nan")]}, True),
    "a name that is not UTF-8": Fault(
        ("invalid-name",), _age, lambda record: delimited(1, entry(b"caf\xe9", delimited(3, b"\x08\x01"))), True
    ),
    "a key with no kind": Fault(("untyped-feature",), _age, lambda record: {"note": NO_KIND}, True),
    "a stray field": Fault(("unparsable-record",), _age, lambda record: delimited(1, b"\x10\x01"), True),
    "another name": Fault(
        ("renamed-feature",), lambda rng: {"user_id": rng.randrange(99)}, lambda record: {"user_id": None, "userId": 1}
    ),
    "a ranking list": Fault(("record-type-conflict",), _age, lambda record: {"ranking": True}),
    "short row lengths": Fault(("ragged-mismatch",), _ragged, _shortened("w/values")),
    "short tags": Fault(("list-mismatch",), _tagged, _shortened("tags")),
    "a box with no class": Fault(("list-mismatch",), _detection, _shortened(CLASS + "label"), True),
    "a step with no reward": Fault(("list-mismatch",), _episode, _shortened("steps/reward"), True),
    "inverted corners": Fault(
        ("invalid-box",),
        _detection,
        lambda record: {BOX + "xmin": record[BOX + "xmax"], BOX + "xmax": record[BOX + "xmin"]},
        True,
    ),
    "an inverted bbox": Fault(("invalid-box",), _box, lambda record: {"bbox": record["bbox"][::-1]}),
    "a wrong class name": Fault(
        ("label-mismatch",), _classified, lambda record: {"label_name": ANIMALS[record["label"] - 1]}
    ),
    "a class outside the map": Fault(
        ("label-mismatch",),
        lambda rng: {"label": rng.randrange(len(ANIMALS))},
        lambda record: {"label": 9},
        True,
        files={"label_map": "\n".join(ANIMALS)},
    ),
    "no text": Fault(("degenerate-record",), _tokenized, lambda record: _BERT.record([]), True),
    "a mask of ones": Fault(("padding-mismatch",), _tokenized, lambda record: {"attention_mask": [1] * 16}, True),
    "a blank string": Fault(("blank-value",), _city, lambda record: {"city": " "}, True),
    "an e-mail address": Fault(
        ("personal-data",), _city, lambda record: {"city": f"p{record['id']}@example.org"}, True
    ),
    "another spelling": Fault(("rare-spelling",), _city, lambda record: {"city": record["city"].lower() + " "}),
    "a cut image": Fault(("undecodable-content",), _photo, lambda record: {"image/encoded": _JPEG[:-40]}, True),
    "garbage for an image": Fault(
        ("undecodable-content",), _photo, lambda record: {"image/encoded": b"\x01\xfe" * (150 + record["id"])}
    ),
    "text for an image": Fault(
        ("undecodable-content",), lambda rng: {"x": _JPEG}, lambda record: {"x": "<html>404</html>"}
    ),
    "an empty image": Fault(("undecodable-content",), _photo, lambda record: {"image/encoded": b""}, True),
    "a mask with a palette": Fault(
        ("content-mismatch",), lambda rng: {"mask": _MASK}, lambda record: {"mask": _PALETTE_MASK}, True
    ),
    "another dtype than declared": Fault(
        ("content-mismatch",),
        lambda rng: {"v": np.float32([rng.random() for _ in range(6)]).tobytes(), "v/shape": [2, 3], "v/dtype": "<f4"},
        lambda record: {"v/dtype": "float64"},
        True,
    ),
    "a wrong height": Fault(("content-mismatch",), _photo, lambda record: {"image/height": 15}, True),
    "a grey image": Fault(("content-outlier",), _photo, lambda record: {"image/encoded": _GREY}),
    "a small tensor": Fault(
        ("content-outlier", "content-conflict"), lambda rng: {"t": _TENSOR}, lambda record: {"t": _SMALL_TENSOR}
    ),
    "another image format": Fault(("content-conflict",), _photo, lambda record: {"image/encoded": _PNG}),
    "a broken rule": Fault(
        ("rule-violation",), _age, lambda record: {"age": -1}, True, {"rules": {"born": "age >= 0"}}
    ),
    "a broken schema": Fault(("schema-violation",), _age, lambda record: {"age": 200}, True, files={"schema": SCHEMA}),
    "a broken spec": Fault(("spec-mismatch",), _age, lambda record: {"age": [1, 2]}, True, files={"spec": SPEC}),
}
SPREADS = ("scattered", "in one run", "in most shards", "in every shard")


def planted_rows(count, spread, rng):
    """The first rows of one order, so that a higher count only adds to them."""
    rows, size = rng.sample(range(RECORDS), RECORDS), RECORDS // SHARDS
    if spread == "in one run":
        rows = [(rows[0] + step) % RECORDS for step in range(RECORDS)]
    elif spread == "in most shards":
        rows.sort(key=lambda row: row // size >= SHARDS - 2)
    elif spread == "in every shard":
        rows.sort(key=lambda row: (row + 7) * 37 % size)
    return set(rows[:count])


def write_planted(folder, fault, rows, seed=0):
    """Writes the shards under `data`, each record with its row as its `id`. Returns them and the audit's settings."""
    rng, payloads = random.Random(seed), []
    for row in range(RECORDS):
        record = {"id": row, **fault.sound(rng)}
        payloads.append(_serialized(record, fault.plant(record) if row in rows else {}))
    size = RECORDS // SHARDS
    data = write_shards(folder / "data", *(payloads[start : start + size] for start in range(0, RECORDS, size)))
    for key, text in fault.files.items():
        (folder / key).write_text(text)
    return data, fault.settings | {key: str(folder / key) for key in fault.files}


def _serialized(record, change):
    if isinstance(change, bytes):
        return example(record) + change
    if "ranking" in change:
        return ranking_list([{"score": 1.0}], record)
    return example({name: values for name, values in (record | change).items() if values is not None})
