"""Seeded healthy records of the common kinds, with the quirks of real writers. A record is a dict of features."""

import random

from tests.support.records import empty, example, write_shards

BOX, CLASS = "image/object/bbox/", "image/object/class/"
ANIMALS = ["cat", "dog", "hen", "fox", "owl"]
WORDS = [
    "the",
    "The",
    "a",
    "of",
    "to",
    "cat",
    "dog",
    "sat",
    "ran",
    "on",
    "under",
    "mat",
    "log",
    "and",
    "then",
    "it",
    "It",
    "was",
    "not",
    "very",
]


def written(folder, records, shards=1):
    """Consecutive runs of the records. Feature lists are under the key `lists`."""
    size = -(-len(records) // shards)
    payloads = [example(**record) for record in records]
    return write_shards(folder, *(payloads[start : start + size] for start in range(0, len(payloads), size)))


def places(finding):
    return [found.record for found in finding.examples]


def _box(rng):
    """ymin, xmin, ymax, xmax. Some touch the edge, or pass it a little."""
    low = [rng.choice([0.0, rng.uniform(0, 0.4)]) for _ in "yx"]
    return [*low, *(rng.choice([1.0, 1.002, rng.uniform(0.5, 1)]) for _ in "yx")]


def detections(count=120, seed=0, objects=(1, 2, 3)):
    """In the Object Detection API's layout."""
    rng, records = random.Random(seed), []
    for row in range(count):
        boxes = [_box(rng) for _ in range(rng.choice(objects))]
        classes = [rng.randrange(len(ANIMALS)) for _ in boxes]
        record = {"image/filename": f"{row}.jpg", "image/height": 24, "image/width": 32}
        for place, corner in enumerate(["ymin", "xmin", "ymax", "xmax"]):
            record[BOX + corner] = [box[place] for box in boxes] or empty("float")
        record[CLASS + "label"] = [1 + each for each in classes] or empty("int64")
        record[CLASS + "text"] = [ANIMALS[each] for each in classes] or empty("bytes")
        record["image/object/difficult"] = [0] * len(boxes) or empty("int64")
        record["image/object/view"] = empty("bytes")
        record["image/object/keypoint/x"] = [rng.random() for _ in range(5 * len(boxes))] or empty("float")
        record["image/object/polygon"] = [rng.random() for _ in range(rng.randrange(6, 20) * len(boxes))] or empty(
            "float"
        )
        records.append(record)
    return records


def tfds_detections(count=120, seed=0, objects=(1, 2, 3)):
    rng, records = random.Random(seed), []
    for row in range(count):
        boxes = [_box(rng) for _ in range(rng.choice(objects))]
        record = {"image/id": row, "objects/bbox": [corner for box in boxes for corner in box] or empty("float")}
        record["objects/label"] = [rng.randrange(len(ANIMALS)) for _ in boxes] or empty("int64")
        record["objects/area"] = [rng.randrange(900) for _ in boxes] or empty("int64")
        record["objects/outline/ragged_flat_values"] = [0.5, 0.25] * rng.randrange(3 * len(boxes) + 1) or empty("float")
        records.append(record)
    return records


def episodes(count=60, seed=0, steps=range(3, 12)):
    """As RLDS writes them."""
    rng, records = random.Random(seed), []
    for row in range(count):
        size = rng.choice(steps)
        records.append(
            {
                "episode_metadata/file_path": f"episode_{row}.npy",
                "steps/action": [rng.gauss(0, 1) for _ in range(7 * size)],
                "steps/discount": [1.0] * size,
                "steps/is_first": [1] + [0] * (size - 1),
                "steps/is_last": [0] * (size - 1) + [1],
                "steps/language_instruction": [f"move block {rng.randrange(9)} to the left"] * size,
                "steps/observation/state": [rng.random() for _ in range(10 * size)],
                "steps/reward": [0.0] * (size - 1) + [float(rng.random() < 0.5)],
            }
        )
    return records


def sentences(count=200, seed=0, longest=30):
    """Tagged words, with word pieces and a translation whose lengths are only near theirs."""
    rng, records = random.Random(seed), []
    for _ in range(count):
        words = rng.choices(WORDS, k=rng.randint(1, longest))
        pieces = [rng.randrange(1, 9000) for _ in words for _ in range(1 + (rng.random() < 0.15))]
        records.append(
            {
                "words": words,
                "tags": [rng.randrange(9) for _ in words],
                "input_ids": (pieces + [0] * 64)[:64],
                "input_mask": ([1] * len(pieces) + [0] * 64)[:64],
                "segment_ids": [0] * 64,
                "pieces": pieces,
                "translation": [rng.randrange(9000) for _ in range(max(1, len(words) + rng.choice([-1, 0, 0, 0, 1])))],
                "text": " ".join(words),
                "label": rng.randrange(3),
            }
        )
    return records


def table(count=300, seed=0):
    """Rows in the order of time, with optional columns and lists that mostly have one value."""
    rng, records = random.Random(seed), []
    for row in range(count):
        record = {"day": row // 40, "user_id": f"u{rng.randrange(10**6)}", "price": rng.lognormvariate(2, 1)}
        record |= {"country": rng.choices(["US", "DE", "IN", "BR"], [20, 5, 3, 1])[0], "label": int(rng.random() < 0.2)}
        for name in ("genres", "devices", "coupons"):
            record[name] = [f"{name}{rng.randrange(6)}" for _ in range(rng.choices([1, 2, 3], [88, 8, 4])[0])]
        record |= {"referrer": f"site{rng.randrange(9)}"} if rng.random() < 0.5 else {}
        records.append(record)
    return records
