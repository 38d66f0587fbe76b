"""Seeded healthy datasets with splits, as their owners would train on them. No check may warn of one."""

import datetime
import io
import itertools

import numpy as np
from PIL import Image

from tests.support.datasets import BOX, CLASS
from tests.support.records import empty, example, write_shard

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_LAYOUTS = (
    "{split}/part-{shard:05}.tfrecord",
    "Split-{split}/data-{shard:05}",
    "{split}-{shard:05}-of-{shards:05}.tfrec",
)


def _one_of(rng, *options):
    return options[rng.integers(len(options))]


def _words(rng, count):
    made = ("".join(rng.choice(_SYLLABLES, rng.integers(2, 5))) for _ in itertools.count())
    words = {}
    while len(words) < count:
        words[next(made)] = None
    return list(words)


def _skewed(count, exponent):
    weights = np.arange(1, count + 1) ** -float(exponent)
    return weights / weights.sum()


def _photo(rng, size, format):
    coarse = Image.fromarray(rng.integers(0, 256, (4, 4, 3), np.uint8))
    coarse.resize(size, Image.BILINEAR).save(out := io.BytesIO(), format)
    return out.getvalue()


def _cuts(rng, count):
    """The range of each split among so many things."""
    held_out = _one_of(rng, ["val"], ["eval"], ["test"], ["validation", "test"], ["dev", "test"])
    size = round(count * rng.uniform(0.2, 0.3) / len(held_out))
    ends = [0, *range(count - size * len(held_out), count + 1, size)]
    return dict(zip(["train", *held_out], itertools.starmap(slice, itertools.pairwise(ends)), strict=True))


def _at_random(rng, records):
    order = rng.permutation(len(records))
    return {split: [records[at] for at in order[cut]] for split, cut in _cuts(rng, len(records)).items()}


def _by(rng, records, key, values):
    """Each split gets the records of a run of the values."""
    runs = {split: set(values[cut]) for split, cut in _cuts(rng, len(values)).items()}
    return {split: [record for record in records if record[key] in run] for split, run in runs.items()}


def classification(rng):
    """Pictures, embeddings or a table, with a few classes or a long tail. Some are split by patient."""
    names = _words(rng, _one_of(rng, 2, 3, 10, 60))
    labels = rng.choice(len(names), rng.integers(250, 450), p=_skewed(len(names), _one_of(rng, 0, 0.7, 1.3))).tolist()
    form, format = _one_of(rng, "pictures", "embeddings", "table", "scans"), _one_of(rng, "JPEG", "PNG")
    centres, records = rng.normal(0, 1, (len(names), 24)), []
    for row, label in enumerate(labels):
        point = (centres[label] + rng.normal(0, 1, 24)).tolist()
        if form == "pictures":
            record = {"image/encoded": _photo(rng, (16, 16), format), "image/filename": f"{row:06}.{format.lower()}"}
            record |= {"image/class/label": label + 1, "image/class/text": names[label]}
        elif form == "scans":
            record = {"scan": _photo(rng, (16, 16), format), "patient_id": f"P{rng.integers(80):04}", "label": label}
        elif form == "embeddings":
            record = {"id": rng.bytes(8).hex(), "embedding": point, "label": names[label]}
        else:
            record = {"length": round(5 + point[0], 1), "mass": 40 + 3 * point[1], "visits": int(rng.poisson(2))}
            record |= {
                "region": _one_of(rng, "north", "south", "east"),
                "is_member": int(point[2] > 0),
                "target": label,
            }
            record |= {"income": round(float(rng.lognormal(10, 0.5)), 2)} if rng.random() < 0.8 else {}
        records.append(record)
    if form == "scans":
        return _by(rng, records, "patient_id", [f"P{number:04}" for number in rng.permutation(80)])
    return _at_random(rng, records)


def detection(rng):
    """In the Object Detection API's layout or in TFDS's, with pictures that have no object."""
    names, is_tfds, records = _words(rng, _one_of(rng, 1, 4, 20, 80)), rng.random() < 0.4, []
    crowd, shares = _one_of(rng, 1.0, 3.0, 6.0), _skewed(len(names), 1)
    for row in range(rng.integers(100, 180)):
        size, count = _one_of(rng, (32, 24), (24, 32), (32, 32)), rng.poisson(crowd)
        classes = rng.choice(len(names), count, p=shares).tolist()
        boxes = np.concatenate([rng.uniform(0, 0.5, (count, 2)), rng.uniform(0.55, 1.1, (count, 2)).clip(max=1)], 1)
        picture = _photo(rng, size, "JPEG")
        if is_tfds:
            record = {"image": picture, "image/filename": f"{row:012}.jpg", "image/id": row * 7 + 3}
            record |= {"objects/bbox": boxes.ravel().tolist() or empty("float")}
            record |= {"objects/label": classes or empty("int64")}
            record |= {"objects/is_crowd": (rng.random(count) < 0.05).astype(int).tolist() or empty("int64")}
        else:
            record = {"image/encoded": picture, "image/format": "jpeg", "image/source_id": str(row)}
            record |= {"image/width": size[0], "image/height": size[1]}
            for corner, values in zip(["ymin", "xmin", "ymax", "xmax"], boxes.T.tolist(), strict=True):
                record[BOX + corner] = values or empty("float")
            record[CLASS + "label"] = [each + 1 for each in classes] or empty("int64")
            record[CLASS + "text"] = [names[each] for each in classes] or empty("bytes")
        records.append(record)
    return _at_random(rng, records)


def text(rng):
    """Reviews with stock phrases among them, tagged posts, or padded token ids for BERT or for fine-tuning."""
    form, length = _one_of(rng, "reviews", "tags", "bert", "tuning"), _one_of(rng, 32, 48, 64)
    words, shares, records = _words(rng, 600), _skewed(600, 1), []
    for row in range(rng.integers(200, 350)):
        ids = rng.choice(600, int(min(rng.lognormal(2.6, 0.5) + 3, 90)), p=shares).tolist()
        sentence = " ".join(words[each] for each in ids).capitalize() + "."
        tokens = [101, *(1000 + 37 * each for each in ids[: length - 2]), 102]
        padding = [0] * (length - len(tokens))
        if form == "reviews":
            stock = rng.random() < 0.04
            record = {"text": _one_of(rng, "Great!", "Thanks", "ok") if stock else sentence, "idx": row}
            record["label"] = 1 if stock else int(rng.integers(2))
        elif form == "tags":
            tags = rng.choice(30, rng.integers(1, 4), replace=False, p=_skewed(30, 1))
            record = {"body": sentence, "labels": [words[-1 - each] for each in tags], "lang": "en"}
        elif form == "bert":
            record = {"input_ids": tokens + padding, "input_mask": [1] * len(tokens) + padding}
            record |= {"segment_ids": [0] * length, "label_ids": int(rng.integers(3)), "is_real_example": 1}
        else:
            prompt = len(tokens) // 2
            record = {"input_ids": tokens + padding, "attention_mask": [1] * len(tokens) + padding}
            record["labels"] = [-100] * prompt + tokens[prompt:] + [-100] * len(padding)
        records.append(record)
    return _at_random(rng, records)


def episodes(rng):
    """As RLDS writes them, or as SequenceExamples. They share a few instructions, and most rewards are 0."""
    tasks = [f"put the {thing} in the {place}" for thing, place in zip(_words(rng, 6), _words(rng, 6), strict=True)]
    is_rlds, is_discrete, joints, records = rng.random() < 0.6, rng.random() < 0.4, _one_of(rng, 2, 7), []
    for row in range(rng.integers(80, 140)):
        steps, success = int(rng.integers(6, 30)), rng.random() < 0.7
        moves = rng.normal(0, 0.1, (steps, joints))
        states, actions = moves.cumsum(axis=0) - moves[0], rng.integers(0, 4, (steps, 1)) if is_discrete else moves
        rewards, task = [0.0] * (steps - 1) + [float(success)], _one_of(rng, *tasks)
        if is_rlds:
            last = [0] * (steps - 1) + [1]
            record = {"steps/is_first": last[::-1], "steps/is_last": last, "steps/is_terminal": last}
            record |= {"steps/action": actions.ravel().tolist(), "steps/observation/state": states.ravel().tolist()}
            record |= {"steps/reward": rewards, "steps/discount": [1.0] * steps, "episode_id": row}
            record |= {"steps/language_instruction": [task] * steps}
        else:
            record = {"task": task, "success": int(success), "episode_id": f"ep-{row:05}"}
            record["lists"] = {"state": states.tolist(), "action": actions.tolist(), "reward": rewards}
        records.append(record)
    return _at_random(rng, records)


def time_series(rng):
    """Daily sales with quiet days, or windows of meter readings. Every store or customer is in every split."""
    key, form = _one_of(rng, "store_id", "customer_id", "household", "account_id"), _one_of(rng, "daily", "windows")
    start, days = datetime.date(2023, 1, 2) + datetime.timedelta(int(rng.integers(300))), int(rng.integers(60, 100))
    clock = _one_of(rng, "date", "timestamp", "day")
    spelt = {
        "date": lambda day: str(start + datetime.timedelta(day)),
        "timestamp": lambda day: (start.toordinal() - 719163 + day) * 86400,
        "day": int,
    }
    times, records = list(map(spelt[clock], range(days))), []
    for series in range(rng.integers(4, 9)):
        level = rng.lognormal(0.5, 1) * (1 + 0.3 * np.sin(np.arange(days + 24) * 2 * np.pi / 7))
        sales, readings = rng.poisson(level).tolist(), (level + rng.normal(0, 0.2, days + 24)).tolist()
        for day, time in enumerate(times):
            record = {key: series + 1, clock: time}
            if form == "daily":
                record |= {"weekday": day % 7, "on_promotion": int(rng.random() < 0.1), "sales_lag": sales[day]}
                record["target"] = sales[day + 1]
            else:
                record |= {"history": readings[day : day + 24], "label": readings[min(day + 24, days + 23)]}
            records.append(record)
    return _by(rng, records, clock, times)


def ratings(rng):
    """Users' ratings or clicks, split at random or by time. Users and items are in every split."""
    user, item = _one_of(
        rng, ("user_id", "movie_id"), ("userId", "itemId"), ("customer_id", "product_id"), ("user", "item")
    )
    users, items, as_text = int(rng.integers(30, 90)), int(rng.integers(60, 200)), rng.random() < 0.5
    pairs = rng.choice(
        users * items, rng.integers(400, 700), False, np.outer(_skewed(users, 0.6), _skewed(items, 0.8)).ravel()
    )
    form, has_time, titles, records = (
        _one_of(rng, "stars", "halves", "clicks"),
        rng.random() < 0.7,
        _words(rng, items),
        [],
    )
    for row, pair in enumerate(rng.permutation(pairs).tolist()):
        who, what = divmod(pair, items)
        liking = float(np.clip(3.5 + np.sin(who) / 2 + np.cos(what) / 2 + rng.normal(0, 0.9), 1, 5))
        record = {user: f"u{who}", item: f"i{what}"} if as_text else {user: who, item: what}
        if form == "clicks":
            record |= {"label": int(liking > 4), "position": int(rng.integers(10))}
        else:
            record |= {"rating": round(liking) if form == "stars" else round(2 * liking) / 2, "title": titles[what]}
        records.append(record | ({"timestamp": 1_600_000_000 + 977 * row} if has_time else {}))
    if has_time and rng.random() < 0.5:
        return _by(rng, records, "timestamp", [record["timestamp"] for record in records])
    return _at_random(rng, records)


KINDS = {kind.__name__: kind for kind in (classification, detection, text, episodes, time_series, ratings)}


def write_healthy(folder, kind, seed):
    """Writes one dataset, in one of the usual layouts, and returns its folder."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    splits, layout, compression = KINDS[kind](rng), _one_of(rng, *_LAYOUTS), _one_of(rng, "none", "none", "gzip")
    for split, records in splits.items():
        shards = int(rng.integers(1, 4)) if split == "train" else 1
        for shard, rows in enumerate(np.array_split(np.arange(len(records)), shards)):
            path = folder / layout.format(split=split, shard=shard, shards=shards)
            write_shard(path, [example(**records[row]) for row in rows], compression)
    return folder
