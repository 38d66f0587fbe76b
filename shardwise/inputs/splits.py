"""Split names: as users give them, as TFX and TFDS write them into paths, and as other names suggest them."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from shardwise.errors import ShardwiseError
from shardwise.wording import listed

DEFAULT_SPLIT = "all"

_NAME = r"\w[\w.-]*"
_TFX_FOLDER = re.compile(rf".*/Split-({_NAME})/")
_TFDS_FILE = re.compile(r".*/[a-zA-Z]\w*-([a-zA-Z][\w-]*)\.(?:tfrecord|array_record)-\d{5,}-of-\d{5,}$")

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SPLIT_KEY = re.compile(r"split|set$|fold|partition", re.IGNORECASE)
_LABELLED = {"train", "training", "trainval", "val", "valid", "validate", "validation", "minival", "eval", "evaluation"}
_LABELLED |= {"dev", "holdout"}
_MAYBE_UNLABELLED = {"test", "testing", "testdev", "serve", "serving", "predict", "inference"}
_MAYBE_UNLABELLED |= {"unlabeled", "unlabelled"}


class SplitHints(NamedTuple):
    """The splits that paths suggest for the shards that have no other split."""

    likely: tuple[str, ...] = ()
    found: frozenset[str] = frozenset()  # The splits that exist only because they were taken from these names.
    setting: bool | None = None  # Of `find_splits`, if it made a difference.

    @property
    def were_taken(self) -> bool:
        return bool(self.found)

    @property
    def pooled(self) -> tuple[str, ...]:
        """The likely splits, if --no-find-splits had them read as one."""
        return self.likely if self.setting is False else ()

    @property
    def flags(self) -> tuple[str, ...]:
        """What another command needs, to read the same inputs as the same splits."""
        return () if self.setting is None else ("--find-splits" if self.setting else "--no-find-splits",)

    def pooled_name(self, split: str) -> str:
        """The name that a split's shards have under --no-find-splits."""
        return DEFAULT_SPLIT if split in self.found else split

    def are_pooled_in(self, splits: Collection[str]) -> bool:
        """Whether an earlier audit with these splits read the found ones as one."""
        return bool(self.found) and DEFAULT_SPLIT in splits and self.found.isdisjoint(splits)


def split_in_path(path: str) -> str | None:
    match = _TFX_FOLDER.match(path) or _TFDS_FILE.match(path)
    return match[1] if match else None


def likely_splits(paths: Collection[str]) -> dict[str, str]:
    """The split that each path suggests, if any. The paths' common prefix is used only if nothing else suggests one."""
    shared = os.path.commonprefix(list(paths)).split("/")[:-1]  # noqa: RUF071
    for start in (len(shared), len(shared) - 1):
        if found := {path: split for path in paths if (split := _likely_split(path.split("/")[start:]))}:
            return found
    return {}


def are_splits(likely: Mapping[str, str], paths: Collection[str]) -> bool:
    """Whether the names that `likely_splits` gave for these paths surely divide them into splits.

    Several names do. One name does only if it sets some files apart from the rest, as in `data` and `test`. It does not
    in `bus/`, `car/` and `train/`, nor in `env=dev/` and `env=prod/`.
    """
    names = set(likely.values())
    if len(names) != 1 or len(likely) == len(paths):
        return len(names) > 1
    start = os.path.commonprefix(list(paths)).rfind("/") + 1  # noqa: RUF071
    own = min(likely)[start:]
    keys = [key for key, value in re.findall(r"([^/=]*)=([^/]*)", own) if _split_words(value)]
    if keys:
        return any(_SPLIT_KEY.search(key) for key in keys)
    others = {re.split(r"[\W\d_]", path[start:])[0] for path in paths if path not in likely}
    is_named_outright = min(names) in re.split(r"[\W\d_]", own)
    return len(others) == 1 or (is_named_outright and is_held_out(min(names)))


def may_be_unlabelled(split: str) -> bool:
    """Whether it is a test or serving split, which may rightly have other features than the training data."""
    words = _split_words(split)
    return bool(words) and words <= _MAYBE_UNLABELLED


def is_held_out(split: str) -> bool:
    """Whether it is for evaluation or serving, and not for training."""
    words = _split_words(split)
    return bool(words) and not any(word.startswith("train") for word in words)


def pooling_warning(pooled: Sequence[str]) -> str:
    return f"The input's names suggest the splits {listed(pooled, most=8)}, and --no-find-splits pools them."


def check_new_splits(hints: SplitHints, new: Collection[str]) -> None:
    """Raises ShardwiseError if --split would spread a held-out split over others, and make none to replace it."""
    if new and (lost := sorted(split for split in hints.found if is_held_out(split) and split not in new)):
        raise ShardwiseError(
            f"--split would mix the input's {listed(lost)} records into {listed(list(new))}. Give only the files to"
            " divide as the input, or to pool them all, add --no-find-splits."
        )


def check_split_name(name: str) -> str:
    """The name, if it can be part of a folder's."""
    if not re.fullmatch(_NAME, name):
        raise ShardwiseError(f"{name!r} cannot name a split. Use letters, digits, '_', '.' and '-'.")
    return name


def _likely_split(names: list[str]) -> str | None:
    """A folder keeps its qualifiers, as `bal_train` does. A file's other words are mostly the dataset's name."""
    *folders, file = names
    in_file = _split_words(file)
    for folder in reversed(folders):
        name = re.sub(r"[\W\d_]+$", "", folder.rpartition("=")[2])
        words = _split_words(name)
        # In training_data/eval.tfrecord it is the file that names the split.
        if len(words) == 1 and (name.lower() in words or in_file <= words):
            return name if re.fullmatch(_NAME, name) else min(words)
    return min(in_file) if len(in_file) == 1 else None


def _split_words(name: str) -> set[str]:
    words = {re.sub(r"(?<=.)(set|data)$", "", word.lower()) for word in _WORD.findall(name)}
    return words & (_LABELLED | _MAYBE_UNLABELLED)
